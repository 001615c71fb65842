/* Two tables under one lock. Closing takes entries out under the lock and frees them after it, because
 * cancelling a statement or dropping a session runs other modules' code. */
#include "server/service/service.h"

#include <malloc.h>
#include <string.h>
#include <sys/random.h>

#define ID_PART_BYTES 16
#define SWEEP_SECONDS 60
/* A client that has not asked about its result for this long does not hold up a shutdown. */
#define FETCHING_MICROS (2 * G_TIME_SPAN_SECOND)

typedef struct {
    uint8_t guid[ID_PART_BYTES], secret[ID_PART_BYTES];
} Key;

/* A session, or an operation. */
typedef struct Entry {
    Key key;
    int64_t last_use; /* on the monotonic clock */
    const char *close_reason;

    SkepSession *session;
    HsVersion version;
    uint64_t connection;    /* 0 if it has none open */
    GHashTable *operations; /* a set of entries */

    SkepOperation *operation;
    struct Entry *owner;
} Entry;

struct SkepService {
    const SkepServer *server;
    SkepThreads background;
    guint sweeper;
    GMutex lock;
    GHashTable *sessions, *operations;
    bool is_draining;
};

static guint hash_key(const void *key) {
    guint hash = 0;
    memcpy(&hash, key, sizeof hash);
    return hash;
}

static gboolean equal_keys(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Key)) == 0;
}

static void free_entry(void *data) {
    Entry *entry = data;
    if (entry->operation) {
        skep_operation_cancel(entry->operation, entry->close_reason);
        skep_operation_unref(entry->operation);
    } else {
        g_hash_table_unref(entry->operations);
        skep_session_unref(entry->session);
    }
    g_free(entry);
}

/* Takes the lock, and returns a list for the entries that are closed before unlock(). */
static GPtrArray *lock(SkepService *service) {
    g_mutex_lock(&service->lock);
    return g_ptr_array_new_with_free_func(free_entry);
}

static void unlock(SkepService *service, GPtrArray *closed) {
    g_mutex_unlock(&service->lock);
    g_ptr_array_unref(closed);
}

static void close_entry(SkepService *service, Entry *entry, const char *reason, GPtrArray *closed) {
    if (entry->operation) {
        g_hash_table_remove(entry->owner->operations, entry);
    } else {
        g_autoptr(GList) operations = g_hash_table_get_keys(entry->operations);
        for (const GList *operation = operations; operation; operation = operation->next)
            close_entry(service, operation->data, reason, closed);
    }
    g_hash_table_remove(entry->operation ? service->operations : service->sessions, &entry->key);
    entry->close_reason = reason;
    g_ptr_array_add(closed, entry);
}

/* Closes the entries of `table` that `chooses` picks. */
static void close_chosen(SkepService *service, GHashTable *table,
                         bool (*chooses)(Entry *entry, const void *data), const void *data,
                         const char *reason) {
    GPtrArray *closed = lock(service);
    g_autoptr(GList) entries = g_hash_table_get_values(table);
    for (const GList *entry = entries; entry; entry = entry->next)
        if (!chooses || chooses(entry->data, data))
            close_entry(service, entry->data, reason, closed);
    unlock(service, closed);
}

static void touch(Entry *entry) {
    for (int64_t now = g_get_monotonic_time(); entry; entry = entry->owner)
        entry->last_use = now;
}

static bool is_idle(Entry *entry, const void *limit_millis) {
    if (entry->operation && skep_operation_status(entry->operation, 0).state == HS_OPERATION_STATE_RUNNING)
        touch(entry);
    int64_t limit = *(const int64_t *)limit_millis;
    return limit > 0 && !entry->connection &&
           (g_get_monotonic_time() - entry->last_use) / G_TIME_SPAN_MILLISECOND > limit;
}

static int64_t idle_millis(const SkepService *service, bool of_session) {
    return skep_conf_millis(service->server->conf, of_session ? "hive.server2.idle.session.timeout"
                                                              : "hive.server2.idle.operation.timeout");
}

/* Operations go first, so that those that still run keep their sessions. */
static gboolean sweep(void *data) {
    SkepService *service = data;
    close_chosen(service, service->operations, is_idle, &(int64_t){idle_millis(service, false)}, "when idle");
    close_chosen(service, service->sessions, is_idle, &(int64_t){idle_millis(service, true)}, "when idle");
    malloc_trim(0); /* or each of the allocator's arenas stays as large as its worst burst made it */
    return G_SOURCE_CONTINUE;
}

SkepService *skep_service_new(const SkepServer *server) {
    SkepService *service = g_new0(SkepService, 1);
    service->server = server;
    skep_threads_init(&service->background);
    g_mutex_init(&service->lock);
    service->sessions = g_hash_table_new(hash_key, equal_keys);
    service->operations = g_hash_table_new(hash_key, equal_keys);
    int64_t seconds = SWEEP_SECONDS;
    for (int of_session = 0; of_session <= 1; of_session++)
        if (idle_millis(service, of_session) > 0)
            seconds = MIN(seconds, idle_millis(service, of_session) / 1000 + 1);
    service->sweeper = g_timeout_add_seconds((guint)seconds, sweep, service);
    return service;
}

static gboolean is_busy(void *key G_GNUC_UNUSED, void *value, void *data G_GNUC_UNUSED) {
    const Entry *entry = value;
    SkepOperationStatus status = skep_operation_status(entry->operation, 0);
    return status.state == HS_OPERATION_STATE_RUNNING ||
           g_get_real_time() - status.end_micros < FETCHING_MICROS ||
           g_get_monotonic_time() - entry->last_use < FETCHING_MICROS;
}

bool skep_service_drain(SkepService *service) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&service->lock);
    service->is_draining = true;
    return g_hash_table_find(service->operations, is_busy, NULL) != NULL;
}

void skep_service_stop(SkepService *service) {
    skep_service_drain(service);
    close_chosen(service, service->sessions, NULL, NULL, "because the server is stopping");
}

void skep_service_free(SkepService *service) {
    skep_service_stop(service);
    skep_threads_clear(&service->background);
    g_source_remove(service->sweeper);
    g_hash_table_unref(service->operations);
    g_hash_table_unref(service->sessions);
    g_mutex_clear(&service->lock);
    g_free(service);
}

const SkepServer *skep_service_server(const SkepService *service) {
    return service->server;
}

bool skep_service_is_draining(SkepService *service) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&service->lock);
    return service->is_draining;
}

size_t skep_service_n_sessions(SkepService *service) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&service->lock);
    return g_hash_table_size(service->sessions);
}

SkepThreads *skep_service_background(SkepService *service) {
    return &service->background;
}

/* Clients match the text of these errors. Another user's handle is as good as unknown. */
static Entry *find(const SkepCaller *caller, GHashTable *table, const HsHandleId *id, GError **error) {
    Entry *entry = NULL;
    if (id->guid && id->guid->len == ID_PART_BYTES && id->secret && id->secret->len == ID_PART_BYTES) {
        Key key;
        memcpy(key.guid, id->guid->data, ID_PART_BYTES);
        memcpy(key.secret, id->secret->data, ID_PART_BYTES);
        entry = g_hash_table_lookup(table, &key);
    }
    if (entry && g_strcmp0(skep_session_identity((entry->owner ? entry->owner : entry)->session)->login,
                           caller->login) != 0)
        entry = NULL;
    if (!entry)
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "Invalid %sHandle: it is closed or unknown",
                       table == caller->service->sessions ? "Session" : "Operation");
    touch(entry);
    return entry;
}

static Entry *add(GHashTable *table, HsHandleId *id) {
    Entry *entry = g_new0(Entry, 1);
    if (TEMP_FAILURE_RETRY(getrandom(&entry->key, sizeof entry->key, 0)) != sizeof entry->key)
        g_error("The kernel gives no random bytes");
    id->guid = g_byte_array_append(g_byte_array_new(), entry->key.guid, ID_PART_BYTES);
    id->secret = g_byte_array_append(g_byte_array_new(), entry->key.secret, ID_PART_BYTES);
    touch(entry);
    g_hash_table_insert(table, &entry->key, entry);
    return entry;
}

/* A limit of 0 is none. */
static bool check_count(const SkepService *service, size_t count, const char *key, const char *what,
                        GError **error) {
    int64_t limit = skep_conf_int(service->server->conf, key);
    if (service->is_draining)
        return skep_fail(error, SKEP_ERROR_CANCELLED, "The server is stopping");
    return limit <= 0 || count < (size_t)limit ||
           skep_fail(error, SKEP_ERROR_LIMIT, "The limit of %" G_GINT64_FORMAT " %s is reached (%s)", limit,
                     what, key);
}

static size_t count_sessions_of(const SkepService *service, const char *user) {
    size_t count = 0;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, service->sessions);
    for (Entry *entry; g_hash_table_iter_next(&entries, NULL, (void **)&entry);)
        count += g_str_equal(skep_session_user(entry->session), user);
    return count;
}

bool skep_service_add_session(const SkepCaller *caller, SkepSession *session, HsVersion version,
                              HsHandleId *id, GError **error) {
    SkepService *service = caller->service;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&service->lock);
    if (!check_count(service, g_hash_table_size(service->sessions), "skep.server.max.sessions", "sessions",
                     error) ||
        !check_count(service, count_sessions_of(service, skep_session_user(session)),
                     "hive.server2.limit.connections.per.user", "sessions for one user", error))
        return false;
    Entry *entry = add(service->sessions, id);
    entry->session = skep_session_ref(session);
    entry->version = version;
    entry->connection = caller->connection;
    entry->operations = g_hash_table_new(NULL, NULL);
    return true;
}

/* pyhive never closes the last statement of a cursor, so a session may leave many behind. The one that has
 * been left longest makes way. */
static void close_oldest_finished(SkepService *service, Entry *session, GPtrArray *closed) {
    Entry *oldest = NULL;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, session->operations);
    for (Entry *entry; g_hash_table_iter_next(&entries, (void **)&entry, NULL);)
        if ((!oldest || entry->last_use < oldest->last_use) &&
            skep_operation_status(entry->operation, 0).state != HS_OPERATION_STATE_RUNNING)
            oldest = entry;
    if (oldest)
        close_entry(service, oldest, "when idle", closed);
}

bool skep_service_add_operation(const SkepCaller *caller, const HsHandleId *session, SkepOperation *operation,
                                HsHandleId *id, GError **error) {
    static const char key[] = "skep.server.max.operations.per.session";
    SkepService *service = caller->service;
    GPtrArray *closed = lock(service);
    Entry *owner = find(caller, service->sessions, session, error);
    if (owner && g_hash_table_size(owner->operations) >= skep_conf_int(service->server->conf, key))
        close_oldest_finished(service, owner, closed);
    bool ok = owner && check_count(service, g_hash_table_size(owner->operations), key,
                                   "running statements in one session", error);
    if (ok) {
        Entry *entry = add(service->operations, id);
        entry->operation = skep_operation_ref(operation);
        entry->owner = owner;
        g_hash_table_add(owner->operations, entry);
    }
    unlock(service, closed);
    return ok;
}

SkepSession *skep_service_session(const SkepCaller *caller, const HsHandleId *id, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&caller->service->lock);
    const Entry *entry = find(caller, caller->service->sessions, id, error);
    return entry ? skep_session_ref(entry->session) : NULL;
}

SkepOperation *skep_service_operation(const SkepCaller *caller, const HsHandleId *id, HsVersion *version,
                                      GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&caller->service->lock);
    const Entry *entry = find(caller, caller->service->operations, id, error);
    if (entry && version)
        *version = entry->owner->version;
    return entry ? skep_operation_ref(entry->operation) : NULL;
}

static bool close_by_id(const SkepCaller *caller, GHashTable *table, const HsHandleId *id, GError **error) {
    GPtrArray *closed = lock(caller->service);
    Entry *entry = find(caller, table, id, error);
    if (entry)
        close_entry(caller->service, entry, "because the client closed it", closed);
    unlock(caller->service, closed);
    return entry != NULL;
}

bool skep_service_close_session(const SkepCaller *caller, const HsHandleId *id, GError **error) {
    return close_by_id(caller, caller->service->sessions, id, error);
}

bool skep_service_close_operation(const SkepCaller *caller, const HsHandleId *id, GError **error) {
    return close_by_id(caller, caller->service->operations, id, error);
}

typedef struct {
    uint64_t connection;
    bool closes;
} Parting;

/* A session that is kept starts to be idle. */
static bool part(Entry *entry, const void *data) {
    const Parting *parting = data;
    if (entry->connection != parting->connection)
        return false;
    entry->connection = 0;
    touch(entry);
    return parting->closes;
}

void skep_service_disconnect(SkepService *service, uint64_t connection) {
    Parting parting = {connection,
                       skep_conf_bool(service->server->conf, "hive.server2.close.session.on.disconnect")};
    close_chosen(service, service->sessions, part, &parting, "because its connection ended");
}
