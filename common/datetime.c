/* Month arithmetic and time zones. */
#include "common/datetime.h"

enum { MAX_ZONE_NAME_BYTES = 64, MAX_OFFSET_SECONDS = 18 * 3600 };

int32_t skep_add_months(int32_t days, int32_t months) {
    SkepCivil date = skep_civil_from_days(days);
    int64_t total = (int64_t)date.year * 12 + date.month - 1 + months;
    int32_t year = (int32_t)skep_floor_divide(total, 12), month = (int32_t)(total - (int64_t)year * 12) + 1;
    return skep_days_from_civil(year, month, MIN(date.day, skep_days_in_month(year, month)));
}

static int64_t offset_at(GTimeZone *zone, int64_t utc_seconds) {
    return g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, utc_seconds));
}

SkepInt128 skep_utc_to_local(GTimeZone *zone, SkepInt128 nanos) {
    return zone ? nanos + (SkepInt128)offset_at(zone, skep_timestamp_seconds(nanos)) * SKEP_NANOS_PER_SECOND
                : nanos;
}

SkepInt128 skep_local_to_utc(GTimeZone *zone, SkepInt128 nanos) {
    if (!zone)
        return nanos;
    int64_t local = skep_timestamp_seconds(nanos);
    int64_t before = offset_at(zone, local - SKEP_SECONDS_PER_DAY);
    int64_t after = offset_at(zone, local + SKEP_SECONDS_PER_DAY);
    bool has_changed = before != after && offset_at(zone, local - before) != before &&
                       offset_at(zone, local - after) == after;
    return nanos - (SkepInt128)(has_changed ? after : before) * SKEP_NANOS_PER_SECOND;
}

/* "+1", "-08", "+0530" or "+05:30". */
static GTimeZone *zone_from_offset(const char *text) {
    char *end;
    if (!g_ascii_isdigit(text[1]))
        return NULL;
    uint64_t hours = g_ascii_strtoull(text + 1, &end, 10), minutes = 0;
    if (end - text == 5) {
        minutes = hours % 100;
        hours /= 100;
    } else if (*end == ':' && g_ascii_isdigit(end[1])) {
        minutes = g_ascii_strtoull(end + 1, &end, 10);
    }
    if (*end || end - text > 6 || minutes > 59 || hours * 3600 + minutes * 60 > MAX_OFFSET_SECONDS)
        return NULL;
    return g_time_zone_new_offset((int32_t)(hours * 3600 + minutes * 60) * (*text == '-' ? -1 : 1));
}

static GTimeZone *zone_new(const char *name) {
    /* Those of Java's three-letter names that the zone database lacks and people still use. */
    static const char *const short_names[][2] = {{"PST", "America/Los_Angeles"},
                                                 {"CST", "America/Chicago"},
                                                 {"AST", "America/Anchorage"},
                                                 {"IST", "Asia/Kolkata"},
                                                 {"JST", "Asia/Tokyo"},
                                                 {"CTT", "Asia/Shanghai"},
                                                 {"ECT", "Europe/Paris"},
                                                 {"AET", "Australia/Sydney"},
                                                 {"BET", "America/Sao_Paulo"},
                                                 {"NST", "Pacific/Auckland"},
                                                 {"Z", "UTC"},
                                                 {"UT", "UTC"}};
    for (size_t i = 0; i < G_N_ELEMENTS(short_names); i++)
        if (strcmp(name, short_names[i][0]) == 0)
            return g_time_zone_new_identifier(short_names[i][1]);
    const char *offset = g_str_has_prefix(name, "GMT") || g_str_has_prefix(name, "UTC") ? name + 3 : name;
    if (*offset == '+' || *offset == '-')
        return zone_from_offset(offset);
    /* GLib would also take a file's path, or a POSIX rule such as "ABC1" with its many spellings. */
    if (!g_ascii_isupper(*name) || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/_+-")])
        return NULL;
    const char *folder = g_getenv("TZDIR");
    g_autofree char *path = g_build_filename(folder ? folder : "/usr/share/zoneinfo", name, NULL);
    bool is_known = strcmp(name, "UTC") == 0 || g_file_test(path, G_FILE_TEST_IS_REGULAR);
    return is_known ? g_time_zone_new_identifier(name) : NULL;
}

GTimeZone *skep_time_zone_find(const char *name, size_t length) {
    static GMutex lock;
    static GHashTable *by_name;
    char key[MAX_ZONE_NAME_BYTES + 1] = {0};
    if (length == 0 || length > MAX_ZONE_NAME_BYTES || memchr(name, 0, length))
        return NULL;
    memcpy(key, name, length);
    g_mutex_lock(&lock);
    if (!by_name)
        by_name = g_hash_table_new(g_str_hash, g_str_equal);
    GTimeZone *zone = g_hash_table_lookup(by_name, key);
    if (!zone && (zone = zone_new(key)) != NULL)
        g_hash_table_insert(by_name, g_strdup(key), zone);
    g_mutex_unlock(&lock);
    return zone;
}
