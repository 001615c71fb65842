/* Who sent an HTTP request, and whether a web page could have made a browser send it. */
#pragma once

#include "thrift/door.h"
#include "thrift/http.h"

/* Fails for a Host that is not this server, as after DNS rebinding. */
bool skep_http_check_host(const SkepHttp *http, const SkepVisit *visit, GError **error);
/* The same, and for a request from another site. */
bool skep_http_check_site(const SkepHttp *http, const SkepVisit *visit, GError **error);

typedef struct {
    const char *cookie_name;
    SkepCookieUse cookie_use;
    bool has_form; /* the page asks for the password, so the browser is not to */
} SkepHttpRealm;

/* By Basic, Negotiate or a cookie. If the server needs no login, `*user` may stay NULL. It adds the reply's
 * cookie or its challenges, and gives HTTP_STATUS_OK or the status that goes with the error. */
enum http_status skep_http_log_in(SkepHttp *http, const SkepVisit *visit, const SkepHttpRealm *realm,
                                  char **user, GError **error);
