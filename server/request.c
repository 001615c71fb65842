/* A request's copy of its session's state, and its log. */
#include "server/request.h"

#include "common/hold.h"
#include "jvm/settings.h"
#include "server/access/settings.h"

#include <string.h>

#define MAX_LOG_LINES 10000

typedef struct {
    SkepRequest public;
    SkepConf *conf;
    SkepJavaSettings java;
    char *database, *text, *query_id;
    SkepHold hold;
    GMutex log_lock;
    GPtrArray *log;
} Request;

/* Hive's form: user_yyyyMMddHHmmss_uuid. */
static char *new_query_id(const char *user) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d%H%M%S");
    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *name = g_strcanon(g_strndup(user, 32), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    return g_strjoin("_", name, stamp, uuid, NULL);
}

static bool apply_overlay(SkepSession *session, SkepConf *conf, GHashTable *overlay, GError **error) {
    GHashTableIter entries;
    void *key = NULL, *value = NULL;
    g_hash_table_iter_init(&entries, overlay);
    while (g_hash_table_iter_next(&entries, &key, &value))
        if (!skep_authorize_setting(session, key, error) || !skep_conf_set(conf, key, value, error))
            return false;
    return true;
}

SkepRequest *skep_request_new(SkepSession *session, const char *text, GHashTable *overlay, GError **error) {
    g_autoptr(SkepConf) conf = skep_session_dup_conf(session);
    if (overlay && !apply_overlay(session, conf, overlay, error))
        return NULL;
    g_autofree char *substituted = skep_conf_bool(conf, "hive.variable.substitute")
                                       ? skep_conf_substitute(conf, text, error)
                                       : g_strdup(text);
    SkepHold hold = {0};
    if (!substituted ||
        !skep_hold_add(&hold, skep_conf_size(conf) + skep_statement_footprint(substituted), error))
        return NULL;

    Request *request = g_new0(Request, 1);
    request->conf = g_steal_pointer(&conf);
    request->database = skep_session_dup_database(session);
    request->text = g_steal_pointer(&substituted);
    request->hold = hold;
    request->query_id = new_query_id(skep_session_user(session));
    g_mutex_init(&request->log_lock);
    request->log = g_ptr_array_new_with_free_func(g_free);
    request->java = skep_java_settings(request->conf);
    request->public = (SkepRequest){
        .server = skep_session_server(session),
        .session = skep_session_ref(session),
        .conf = request->conf,
        .environment = {.time_zone = skep_conf_time_zone(request->conf, "hive.local.time.zone"),
                        .start_micros = g_get_real_time(),
                        .database = request->database,
                        .user = skep_session_user(session),
                        .has_extended_booleans =
                            skep_conf_bool(request->conf, "hive.lazysimple.extended_boolean_literal"),
                        .java = &request->java},
        .text = request->text,
        .query_id = request->query_id,
        .cancellable = g_cancellable_new(),
        .n_modified_rows = -1,
    };
    request->public.environment.cancellable = request->public.cancellable;
    return &request->public;
}

void skep_request_free(SkepRequest *public) {
    Request *request = (Request *)public;
    if (!request)
        return;
    g_object_unref(public->cancellable);
    g_ptr_array_unref(request->log);
    g_mutex_clear(&request->log_lock);
    g_free(request->query_id);
    g_free(request->text);
    skep_hold_clear(&request->hold);
    g_free(request->database);
    skep_conf_free(request->conf);
    skep_session_unref(public->session);
    g_free(request);
}

void skep_request_log(SkepRequest *public, SkepLogLevel level, const char *format, ...) {
    static const char *const labels[] = {"INFO  : ", "WARN  : ", "ERROR : "};
    Request *request = (Request *)public;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    g_mutex_lock(&request->log_lock);
    if (request->log->len < MAX_LOG_LINES)
        g_ptr_array_add(request->log, g_strconcat(labels[level], message, NULL));
    else if (request->log->len == MAX_LOG_LINES)
        g_ptr_array_add(request->log, g_strconcat(labels[SKEP_LOG_WARN], "The log is full", NULL));
    g_mutex_unlock(&request->log_lock);
}

const char *skep_request_log_line(SkepRequest *public, size_t index) {
    Request *request = (Request *)public;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&request->log_lock);
    return index < request->log->len ? request->log->pdata[index] : NULL;
}
