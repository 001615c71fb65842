/* Who sent an HTTP request, and whether a web page could have made a browser send it. */
#pragma once

#include "thrift/door.h"
#include "thrift/http.h"

/* Fails for a Host that is not this server, as after DNS rebinding, and for a request from another site. */
bool skep_http_check_site(const SkepHttp *http, const SkepVisit *visit, GError **error);

/* By Basic, Negotiate or a cookie. If the server needs no login, `*user` may stay NULL. It adds the reply's
 * cookie or, if it fails, its challenges. */
bool skep_http_log_in(SkepHttp *http, const SkepVisit *visit, char **user, GError **error);
