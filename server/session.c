/* A session's database, settings and attached state, behind one lock. */
#include "server/session.h"
#include "server/access/settings.h"

struct SkepSession {
    const SkepServer *server;
    SkepIdentity identity;
    GMutex lock;
    char *database;
    SkepConf *conf;
    GData *state;
};

SkepSession *skep_session_new(const SkepServer *server, const SkepIdentity *identity) {
    SkepSession *session = g_atomic_rc_box_new0(SkepSession);
    session->server = server;
    session->identity =
        (SkepIdentity){g_strdup(identity->user), g_strdup(identity->login), g_strdup(identity->address)};
    g_mutex_init(&session->lock);
    session->database = g_strdup("default");
    session->conf = skep_conf_new_layer(server->conf);
    return session;
}

SkepSession *skep_session_ref(SkepSession *session) {
    return g_atomic_rc_box_acquire(session);
}

static void clear_session(void *data) {
    SkepSession *session = data;
    g_datalist_clear(&session->state);
    skep_conf_free(session->conf);
    g_free(session->database);
    g_mutex_clear(&session->lock);
    g_free((char *)session->identity.user);
    g_free((char *)session->identity.login);
    g_free((char *)session->identity.address);
}

void skep_session_unref(SkepSession *session) {
    g_atomic_rc_box_release_full(session, clear_session);
}

const SkepServer *skep_session_server(const SkepSession *session) {
    return session->server;
}

const SkepIdentity *skep_session_identity(const SkepSession *session) {
    return &session->identity;
}

const char *skep_session_user(const SkepSession *session) {
    return session->identity.user;
}

char *skep_session_dup_database(SkepSession *session) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&session->lock);
    return g_strdup(session->database);
}

void skep_session_use(SkepSession *session, const char *database) {
    g_mutex_lock(&session->lock);
    g_free(session->database);
    session->database = g_ascii_strdown(database, -1);
    g_mutex_unlock(&session->lock);
}

SkepConf *skep_session_dup_conf(SkepSession *session) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&session->lock);
    return skep_conf_copy(session->conf);
}

bool skep_session_set(SkepSession *session, const char *name, const char *value, GError **error) {
    if (!skep_authorize_setting(session, name, error))
        return false;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&session->lock);
    return skep_conf_set(session->conf, name, value, error);
}

void skep_session_reset(SkepSession *session, const char *key) {
    g_mutex_lock(&session->lock);
    skep_conf_reset(session->conf, key);
    g_mutex_unlock(&session->lock);
}

void *skep_session_state(SkepSession *session, const char *name, void *(*create)(void),
                         GDestroyNotify destroy) {
    g_mutex_lock(&session->lock);
    void *state = g_datalist_get_data(&session->state, name);
    if (!state) {
        state = create();
        g_datalist_set_data_full(&session->state, name, state, destroy);
    }
    g_mutex_unlock(&session->lock);
    return state;
}
