/* What the transports ask of the server: how it is set up, who may come in, and who answers their calls. */
#pragma once

#include "thrift/http.h"
#include "thrift/kerberos.h"

#include <hs_cli.h>
#include <openssl/types.h>
#include <stdatomic.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsCliHandler, g_object_unref)

/* SASL's security layers, numbered as in RFC 4752. */
typedef enum { SKEP_QOP_AUTH = 1, SKEP_QOP_INTEGRITY = 2, SKEP_QOP_PRIVACY = 4 } SkepQop;

/* A cookie is good only for what it was given for. */
typedef enum { SKEP_COOKIE_FOR_CALLS, SKEP_COOKIE_FOR_PAGES } SkepCookieUse;

/* Fixed while the server runs. Its functions suit any thread. */
typedef struct SkepDoor SkepDoor;
struct SkepDoor {
    size_t max_message_bytes;
    SSL_CTX *tls; /* if set, nothing is served without it */

    bool needs_login; /* otherwise a client's name is taken on its word */
    /* Gives the user's name as the server spells it. NULL if passwords are not taken. */
    char *(*check_password)(const SkepDoor *door, const char *address, const char *user, const char *password,
                            GError **error);
    const SkepKeytab *keytab, *http_keytab; /* NULL if Kerberos is not taken */
    SkepQop qop;
    /* Told of a ticket that is not accepted. `user` may be NULL. */
    void (*note_refusal)(const SkepDoor *door, const char *address, const char *user, const GError *error);

    /* A cookie stands for a login over HTTP. The second gives its user, or NULL. */
    char *(*make_cookie)(const SkepDoor *door, SkepCookieUse use, const char *user);
    char *(*check_cookie)(const SkepDoor *door, SkepCookieUse use, const char *cookie);
    int64_t cookie_seconds; /* 0 for no cookies */

    const char *http_path;         /* without slashes at its ends */
    const char *const *http_hosts; /* the server's names, in lower case */
    int64_t http_idle_seconds;
};

typedef struct {
    const char *user;     /* NULL if the transport gives none */
    const char *acts_for; /* the other user that it asks to be, or NULL */
    bool is_http;         /* so its sessions outlive the connection */
} SkepLogin;

#define SKEP_LOGIN_SECONDS 20

/* One connection. */
typedef struct SkepVisit SkepVisit;
struct SkepVisit {
    const SkepDoor *door;
    int socket;
    const char *address, *local_address; /* the IP addresses of the two ends */
    const char *refusal;                 /* if set, the client is told this and not served */
    /* Makes the object that answers the calls. */
    HsCliHandler *(*make_handler)(const SkepLogin *login, void *data);
    /* Answers an HTTP request, whose head has been read, that is not a call. May be NULL. */
    bool (*answer_page)(SkepVisit *visit, SkepHttp *http, GError **error);
    bool has_only_pages;
    void *data;

    /* Kept up by the transport. Once this time on the monotonic clock has passed, the server sets `is_late`
     * and ends the socket's reading, and a moment later its writing; 0 is never. */
    atomic_int_fast64_t deadline;
    atomic_bool has_logged_in, is_late;
};

static inline void skep_visit_allow(SkepVisit *visit, int64_t seconds) {
    visit->deadline = seconds > 0 ? g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND : 0;
}

/* After reading has failed: if the deadline was the cause, makes the error say so and returns true. */
static inline bool skep_visit_blame_deadline(const SkepVisit *visit, GError **error) {
    if (!visit->is_late)
        return false;
    g_clear_error(error);
    if (visit->has_logged_in)
        skep_set_error(error, SKEP_ERROR_TIMEOUT, SKEP_NO_POS,
                       "The request did not arrive whole within hive.server2.thrift.http.max.idle.time");
    else
        skep_set_error(error, SKEP_ERROR_TIMEOUT, SKEP_NO_POS, "The login took more than %d seconds",
                       SKEP_LOGIN_SECONDS);
    return true;
}
