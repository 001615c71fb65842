/* The library's blocking calls cannot be interrupted, so this makes the asynchronous ones and waits itself.
 * Its threads write answers into the session, which outlives them, never into a caller's stack. */
#include "client/zookeeper.h"

#include <errno.h>
#include <zookeeper/zookeeper.h>

#define PENDING 1 /* the library's outcomes are ZOK or negative */
#define FOREVER INT64_MAX

struct SkepZooKeeper {
    zhandle_t *handle;
    GCancellable *stop;
    gulong stop_handler;
    int64_t patience_millis;

    GMutex lock;
    GCond changed;
    int state;
    bool has_news; /* of the session or of a watched node */
    int outcome;
    char *text;
    GPtrArray *names;
};

GPtrArray *skep_zookeeper_parse_quorum(const char *quorum, uint16_t default_port, const char **root,
                                       GError **error) {
    const char *end = strchrnul(quorum, '/');
    g_autofree char *list = g_strndup(quorum, (size_t)(end - quorum));
    g_auto(GStrv) hosts = g_strsplit(list, ",", -1);
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(g_object_unref);
    for (char **host = hosts; *host; host++) {
        if (!*g_strstrip(*host))
            continue;
        GSocketConnectable *member = g_network_address_parse(*host, default_port, error);
        if (!member)
            return NULL;
        g_ptr_array_add(members, member);
    }
    if (root)
        *root = end;
    if (members->len)
        return g_steal_pointer(&members);
    skep_set_error(error, SKEP_ERROR_SYNTAX, SKEP_NO_POS, "No host is named");
    return NULL;
}

/* On the library's threads */

static void note_event(zhandle_t *handle G_GNUC_UNUSED, int type, int state, const char *path G_GNUC_UNUSED,
                       void *data) {
    SkepZooKeeper *keeper = data;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&keeper->lock);
    if (type == ZOO_SESSION_EVENT)
        keeper->state = state;
    keeper->has_news = true;
    g_cond_signal(&keeper->changed);
}

static void note_stop(GCancellable *stop G_GNUC_UNUSED, void *keeper) {
    note_event(NULL, ZOO_NOTWATCHING_EVENT, 0, NULL, keeper);
}

static void note_data(int outcome, const char *bytes, int length, const struct Stat *stat G_GNUC_UNUSED,
                      const void *data) {
    SkepZooKeeper *keeper = (SkepZooKeeper *)data;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&keeper->lock);
    g_free(keeper->text);
    keeper->text = outcome == ZOK && length > 0 ? g_strndup(bytes, (size_t)length) : g_strdup("");
    keeper->outcome = MIN(outcome, ZOK);
    g_cond_signal(&keeper->changed);
}

static void note_path(int outcome, const char *path, const void *keeper) {
    note_data(outcome, path, outcome == ZOK && path ? (int)strlen(path) : 0, NULL, keeper);
}

static void note_names(int outcome, const struct String_vector *names, const void *data) {
    const SkepZooKeeper *keeper = data;
    for (int i = 0; outcome == ZOK && names && i < names->count; i++)
        g_ptr_array_add(keeper->names, g_strdup(names->data[i]));
    note_data(outcome, NULL, 0, NULL, keeper);
}

/* Left to itself, the library writes several lines to standard error at each attempt to connect. */
static void drop_log_line(const char *line G_GNUC_UNUSED) {}

/* Waiting */

static bool is_connected(const SkepZooKeeper *keeper) {
    return keeper->state == ZOO_CONNECTED_STATE;
}

static bool is_answered(const SkepZooKeeper *keeper) {
    return keeper->outcome != PENDING;
}

static bool has_news(const SkepZooKeeper *keeper) {
    return keeper->has_news;
}

static int await(SkepZooKeeper *keeper, bool (*is_done)(const SkepZooKeeper *), int64_t deadline) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&keeper->lock);
    while (!g_cancellable_is_cancelled(keeper->stop)) {
        if (keeper->state == ZOO_EXPIRED_SESSION_STATE || keeper->state == ZOO_AUTH_FAILED_STATE)
            return keeper->state == ZOO_AUTH_FAILED_STATE ? ZAUTHFAILED : ZSESSIONEXPIRED;
        if (is_done(keeper))
            return ZOK;
        if (g_get_monotonic_time() >= deadline)
            return ZOPERATIONTIMEOUT;
        if (deadline == FOREVER)
            g_cond_wait(&keeper->changed, &keeper->lock);
        else
            g_cond_wait_until(&keeper->changed, &keeper->lock, deadline);
    }
    return ZCLOSING;
}

static int64_t deadline_after(int64_t millis) {
    return g_get_monotonic_time() + millis * G_TIME_SPAN_MILLISECOND;
}

typedef enum { MAKE_LASTING, MAKE_EPHEMERAL, READ, WATCH, LIST } Verb;

static int send_request(SkepZooKeeper *keeper, Verb verb, const char *path, const char *data) {
    g_mutex_lock(&keeper->lock);
    keeper->outcome = PENDING;
    keeper->has_news = false;
    g_mutex_unlock(&keeper->lock);
    if (verb == LIST)
        return zoo_aget_children(keeper->handle, path, 0, note_names, keeper);
    if (verb == READ || verb == WATCH)
        return zoo_aget(keeper->handle, path, verb == WATCH, note_data, keeper);
    return zoo_acreate(keeper->handle, path, data, (int)strlen(data), &ZOO_OPEN_ACL_UNSAFE,
                       verb == MAKE_LASTING ? ZOO_PERSISTENT : ZOO_EPHEMERAL_SEQUENTIAL, note_path, keeper);
}

/* A request whose answer was lost is sent again, unless that might make a second node. */
static int call(SkepZooKeeper *keeper, Verb verb, const char *path, const char *data) {
    int64_t deadline = deadline_after(keeper->patience_millis);
    for (;;) {
        int outcome = await(keeper, is_connected, deadline);
        if (outcome == ZOK)
            outcome = send_request(keeper, verb, path, data);
        if (outcome == ZOK)
            outcome = await(keeper, is_answered, deadline);
        if (outcome == ZOK)
            outcome = keeper->outcome;
        bool is_lost = outcome == ZCONNECTIONLOSS || outcome == ZOPERATIONTIMEOUT;
        if (!is_lost || verb == MAKE_EPHEMERAL || g_get_monotonic_time() >= deadline)
            return outcome;
    }
}

static bool check(int outcome, const char *action, const char *path, GError **error) {
    if (outcome == ZNOAUTH || outcome == ZSESSIONCLOSEDREQUIRESASLAUTH)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "Cannot %s %s without a login, and SASL to ZooKeeper is not supported", action,
                         path);
    if (outcome == ZBADARGUMENTS)
        return skep_fail(error, SKEP_ERROR_SYNTAX, "%s is not a path that ZooKeeper takes", path);
    return outcome == ZOK ||
           skep_fail(error, SKEP_ERROR_IO, "Cannot %s %s: %s", action, path, zerror(outcome));
}

/* The library wants a port for each host, and no brackets. */
static char *spell_quorum(const SkepZooKeeperOptions *options, GError **error) {
    const char *root = NULL;
    g_autoptr(GPtrArray) members =
        skep_zookeeper_parse_quorum(options->quorum, options->default_port, &root, error);
    if (!members)
        return NULL;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < members->len; i++)
        g_string_append_printf(text, "%s%s:%d", i ? "," : "",
                               g_network_address_get_hostname(members->pdata[i]),
                               g_network_address_get_port(members->pdata[i]));
    return g_string_free(g_string_append(text, root), FALSE);
}

static bool start(SkepZooKeeper *keeper, const SkepZooKeeperOptions *options, GError **error) {
    g_autofree char *quorum = spell_quorum(options, error);
    if (!quorum)
        return false;
    keeper->handle =
        zookeeper_init2(quorum, note_event, options->session_millis, NULL, keeper, 0, drop_log_line);
    if (!keeper->handle)
        return skep_fail(error, SKEP_ERROR_IO, "%s",
                         errno == EINVAL || errno == ENOENT ? "A host is unknown, or the path is not valid"
                                                            : g_strerror(errno));
    if (await(keeper, is_connected, deadline_after(options->connect_millis)) != ZOK)
        return skep_fail(error, SKEP_ERROR_IO, "No answer within %g s",
                         (double)options->connect_millis / 1000);
    keeper->patience_millis = zoo_recv_timeout(keeper->handle); /* as the ensemble has limited it */
    return true;
}

SkepZooKeeper *skep_zookeeper_open(const SkepZooKeeperOptions *options, GError **error) {
    g_autoptr(SkepZooKeeper) keeper = g_new0(SkepZooKeeper, 1);
    g_mutex_init(&keeper->lock);
    g_cond_init(&keeper->changed);
    keeper->names = g_ptr_array_new_with_free_func(g_free);
    if ((keeper->stop = options->stop))
        keeper->stop_handler = g_cancellable_connect(keeper->stop, G_CALLBACK(note_stop), keeper, NULL);
    return start(keeper, options, error) ? g_steal_pointer(&keeper) : NULL;
}

void skep_zookeeper_free(SkepZooKeeper *keeper) {
    g_cancellable_disconnect(keeper->stop, keeper->stop_handler);
    if (keeper->handle)
        zookeeper_close(keeper->handle);
    g_ptr_array_unref(keeper->names);
    g_free(keeper->text);
    g_cond_clear(&keeper->changed);
    g_mutex_clear(&keeper->lock);
    g_free(keeper);
}

bool skep_zookeeper_make_path(SkepZooKeeper *keeper, const char *path, GError **error) {
    /* It reads first, since making a node that exists fails for want of the right to make it. */
    int outcome = call(keeper, READ, path, NULL);
    if (outcome == ZNONODE) {
        g_autofree char *parent = g_path_get_dirname(path);
        if (!g_str_equal(parent, path) && !skep_zookeeper_make_path(keeper, parent, error))
            return false;
        outcome = call(keeper, MAKE_LASTING, path, "");
    }
    return outcome == ZNODEEXISTS || check(outcome, "make", path, error);
}

char *skep_zookeeper_add_ephemeral(SkepZooKeeper *keeper, const char *prefix, const char *data,
                                   GError **error) {
    return check(call(keeper, MAKE_EPHEMERAL, prefix, data), "make", prefix, error)
               ? g_steal_pointer(&keeper->text)
               : NULL;
}

/* A session that expires may first be told that its node is deleted, so only an answer is believed. */
bool skep_zookeeper_await_deletion(SkepZooKeeper *keeper, const char *path, GError **error) {
    int outcome = ZOK;
    while (outcome == ZOK) {
        outcome = call(keeper, WATCH, path, NULL);
        if (outcome == ZOK)
            outcome = await(keeper, has_news, FOREVER);
    }
    return outcome == ZNONODE || check(outcome, "watch", path, error);
}

GPtrArray *skep_zookeeper_read_children(SkepZooKeeper *keeper, const char *path, GError **error) {
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(keeper->names, 0);
    int outcome = call(keeper, LIST, path, NULL);
    for (guint i = 0; (outcome == ZOK || outcome == ZNONODE) && i < keeper->names->len; i++) {
        g_autofree char *child = g_strjoin("/", path, keeper->names->pdata[i], NULL);
        if ((outcome = call(keeper, READ, child, NULL)) == ZOK)
            g_ptr_array_add(texts, g_steal_pointer(&keeper->text));
    }
    return outcome == ZNONODE || check(outcome, "read", path, error) ? g_steal_pointer(&texts) : NULL;
}
