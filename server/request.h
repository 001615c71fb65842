/* One statement as a client sent it: what it may read, and where it reports. The operation makes it, and it
 * outlives the statement. Its fields are fixed, except the atomic ones; its functions suit any thread. */
#pragma once

#include "common/environment.h"
#include "server/session.h"

#include <gio/gio.h>
#include <stdatomic.h>

typedef struct {
    const SkepServer *server;
    SkepSession *session;
    const SkepConf *conf;        /* the session's when the statement came, with the client's overlay */
    SkepEnvironment environment; /* database, user, time zone and start */
    const char *text;            /* valid UTF-8 without NULs; variables are already substituted */
    const char *query_id;        /* unique, and safe in a file's name */

    /* Cancelled on the client's word, on a timeout, and when the session or the server ends. A statement that
     * gives up because of it fails with any error; the operation knows the real cause. */
    GCancellable *cancellable;

    struct SkepRecord *record; /* see history.h; only for the thread that runs the statement */

    /* Set by the statement. */
    atomic_uint_fast64_t n_steps, n_steps_done; /* progress, in any unit, such as blocks scanned */
    atomic_int_fast64_t n_modified_rows;        /* stays -1 unless it writes rows */
} SkepRequest;

/* `overlay` maps keys to values, and may be NULL. */
SkepRequest *skep_request_new(SkepSession *session, const char *text, GHashTable *overlay, GError **error);
void skep_request_free(SkepRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepRequest, skep_request_free)

typedef enum { SKEP_LOG_INFO, SKEP_LOG_WARN, SKEP_LOG_ERROR } SkepLogLevel;

/* Adds a line to the log that the client fetches. */
void skep_request_log(SkepRequest *request, SkepLogLevel level, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Line number `index` of that log, which lasts as long as the request, or NULL past its end. */
const char *skep_request_log_line(SkepRequest *request, size_t index);
