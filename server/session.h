/* A client's session, and what all sessions share. A session may run several statements at once, so every
 * function here is safe from any thread. */
#pragma once

#include "conf/conf.h"

/* Fixed while the server runs. */
typedef struct {
    const SkepConf *conf;
    const char *scratch_folder; /* this server's own: private, and emptied when it starts and stops */
    struct SkepCatalog *catalog;
    struct SkepDispatcher *dispatcher;
    struct SkepSpark *spark;
    struct SkepResultCache *results;
    const struct SkepGate *gate;
    struct SkepHistory *history; /* NULL if there is no console */
} SkepServer;

typedef struct SkepSession SkepSession;

typedef struct {
    const char *user;    /* whom the session acts as */
    const char *login;   /* who proved their name to open it: the same, or a proxy; NULL if no one had to */
    const char *address; /* that it was opened from */
} SkepIdentity;

SkepSession *skep_session_new(const SkepServer *server, const SkepIdentity *identity);
SkepSession *skep_session_ref(SkepSession *session);
void skep_session_unref(SkepSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepSession, skep_session_unref)

const SkepServer *skep_session_server(const SkepSession *session);
const SkepIdentity *skep_session_identity(const SkepSession *session);
const char *skep_session_user(const SkepSession *session);

/* A copy of the current database's name. */
char *skep_session_dup_database(SkepSession *session);
/* The caller has checked that it exists. */
void skep_session_use(SkepSession *session, const char *database);

/* A copy of its settings and variables as they are now. */
SkepConf *skep_session_dup_conf(SkepSession *session);
/* skep_conf_set() and skep_conf_reset() on the session's own layer, if it may change that setting. */
bool skep_session_set(SkepSession *session, const char *name, const char *value, GError **error);
void skep_session_reset(SkepSession *session, const char *key);

/* State that lives as long as the session, such as its temporary tables: made by `create` when `name` is
 * first asked for, and given to `destroy` at the end. It does its own locking. */
void *skep_session_state(SkepSession *session, const char *name, void *(*create)(void),
                         GDestroyNotify destroy);
