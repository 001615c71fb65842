/* The table stays small: a failure costs a hash or a bind, and old counts are dropped as it grows. */
#include "server/auth/throttle.h"

#define ADDRESS_FACTOR 10
#define MIN_SWEPT_COUNTS 1024

typedef struct {
    int64_t n_failures, end; /* on the monotonic clock */
} Count;

struct SkepThrottle {
    int64_t max_failures, period_millis;
    GMutex lock;
    GHashTable *counts;
    guint n_after_sweep;
};

SkepThrottle *skep_throttle_new(int64_t max_failures, int64_t period_millis) {
    SkepThrottle *throttle = g_new(SkepThrottle, 1);
    *throttle = (SkepThrottle){max_failures, period_millis,
                               .counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&throttle->lock);
    return throttle;
}

void skep_throttle_free(SkepThrottle *throttle) {
    g_hash_table_unref(throttle->counts);
    g_mutex_clear(&throttle->lock);
    g_free(throttle);
}

static char *key_of(const char *address, const char *user) {
    g_autofree char *key = g_strdup_printf("%s %.128s", address, user);
    return g_ascii_strdown(key, -1);
}

static gboolean is_over(void *key G_GNUC_UNUSED, void *count, void *data G_GNUC_UNUSED) {
    return !count || ((Count *)count)->end <= g_get_monotonic_time();
}

static bool check(SkepThrottle *throttle, const char *key, int64_t limit, GError **error) {
    Count *count = g_hash_table_lookup(throttle->counts, key);
    return is_over(NULL, count, NULL) || count->n_failures < limit ||
           skep_fail(error, SKEP_ERROR_LIMIT,
                     "Too many failed logins (skep.server.login.max.failures): try again in %" G_GINT64_FORMAT
                     " s",
                     (count->end - g_get_monotonic_time()) / G_TIME_SPAN_SECOND + 1);
}

bool skep_throttle_check(SkepThrottle *throttle, const char *address, const char *user, GError **error) {
    g_autofree char *key = key_of(address, user);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&throttle->lock);
    return check(throttle, key, throttle->max_failures, error) &&
           check(throttle, address, throttle->max_failures * ADDRESS_FACTOR, error);
}

static void count_failure(SkepThrottle *throttle, const char *key) {
    Count *count = g_hash_table_lookup(throttle->counts, key);
    if (is_over(NULL, count, NULL)) {
        count = g_new(Count, 1);
        *count = (Count){.end = g_get_monotonic_time() + throttle->period_millis * G_TIME_SPAN_MILLISECOND};
        g_hash_table_replace(throttle->counts, g_strdup(key), count);
    }
    count->n_failures++;
}

void skep_throttle_note_failure(SkepThrottle *throttle, const char *address, const char *user) {
    g_autofree char *key = key_of(address, user);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&throttle->lock);
    count_failure(throttle, key);
    count_failure(throttle, address);
    if (g_hash_table_size(throttle->counts) > MAX(2 * throttle->n_after_sweep, MIN_SWEPT_COUNTS)) {
        g_hash_table_foreach_remove(throttle->counts, is_over, NULL);
        throttle->n_after_sweep = g_hash_table_size(throttle->counts);
    }
}
