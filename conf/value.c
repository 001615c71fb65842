/* Reads the text of settings: numbers with units, choices and time zones. */
#include "conf/value.h"

#include "common/datetime.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *names;
    double factor;
} Unit;

static const Unit no_units[] = {{"", 1}, {0}};
static const Unit byte_units[] = {
    {"|b|bytes", 1},
    {"k|kb|kib", 0x1p10},
    {"m|mb|mib", 0x1p20},
    {"g|gb|gib", 0x1p30},
    {"t|tb|tib", 0x1p40},
    {"p|pb|pib", 0x1p50},
    {0},
};
static const Unit time_units[] = {
    {"ns|nsec", 1e-6},
    {"us|usec", 1e-3},
    {"ms|msec", 1},
    {"s|sec|second|seconds", 1e3},
    {"m|min|minute|minutes", 60e3},
    {"h|hour|hours", 3600e3},
    {"d|day|days", 86400e3},
    {0},
};

static bool is_among(const char *word, const char *choices) {
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    return *choices ? g_strv_contains((const char *const *)words, word) : !*word;
}

/* A container's limit counts, because the kernel kills what goes past it. */
static double machine_memory_bytes(void) {
    double n_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    g_autofree char *text = NULL;
    double limit = 0;
    if (g_file_get_contents("/sys/fs/cgroup/memory.max", &text, NULL, NULL))
        limit = g_ascii_strtod(text, NULL);
    return limit > 0 ? MIN(limit, n_bytes) : n_bytes;
}

/* Returns 0 for a unit that the setting does not take. */
static double unit_factor(const SkepSetting *setting, const char *name) {
    const Unit *units = no_units;
    if (setting->kind == SKEP_SETTING_BYTES) {
        if (strcmp(name, "%") == 0)
            return machine_memory_bytes() / 100;
        units = byte_units;
    } else if (setting->kind == SKEP_SETTING_DURATION) {
        if (!*name)
            name = setting->unit ? setting->unit : "s";
        units = time_units;
    }
    for (; units->names; units++)
        if (is_among(name, units->names))
            return units->factor;
    return 0;
}

static bool parse_number(const SkepSetting *setting, const char *word, int64_t *number) {
    size_t n_digits = strspn(word, setting->kind == SKEP_SETTING_INT ? "+-0123456789" : "+-0123456789.");
    char *end = NULL;
    double amount = g_ascii_strtod(word, &end);
    if (n_digits == 0 || end != word + n_digits)
        return false;
    double factor = unit_factor(setting, end + strspn(end, " "));
    amount *= factor;
    /* Scripts write Java's largest long for "no limit", and a double rounds that up. */
    *number = amount >= 0x1p63 ? INT64_MAX : (int64_t)MAX(amount, -0x1p63);
    return factor != 0;
}

static GTimeZone *parse_time_zone(const char *text) {
    if (g_ascii_strcasecmp(text, "local") == 0)
        return g_time_zone_new_local();
    GTimeZone *zone = skep_time_zone_find(text, strlen(text));
    return zone ? g_time_zone_ref(zone) : NULL;
}

static bool refuse(const SkepSetting *setting, const char *text, const char *expected, GError **error) {
    return skep_fail(error, SKEP_ERROR_SEMANTIC, "Invalid value '%s' for %s: expected %s", text, setting->key,
                     expected);
}

static bool interpret(const SkepSetting *setting, SkepSettingValue *value, GError **error) {
    static const char *const number_forms[] = {[SKEP_SETTING_INT] = "a whole number",
                                               [SKEP_SETTING_BYTES] = "a size such as 256MB",
                                               [SKEP_SETTING_DURATION] = "a duration such as 30s"};
    if (setting->kind == SKEP_SETTING_TEXT)
        return true;
    const char *text = g_strstrip(value->text);
    g_autofree char *word = g_ascii_strdown(text, -1);
    switch (setting->kind) {
    case SKEP_SETTING_BOOL:
        value->number = strcmp(word, "true") == 0;
        /* Hive takes any text, which is harmless where the value has no effect. */
        return is_among(word, "true|false") || (setting->flags & SKEP_SETTING_IGNORED) ||
               refuse(setting, text, "true or false", error);
    case SKEP_SETTING_CHOICE:
        value->choice = g_steal_pointer(&word);
        return is_among(value->choice, setting->choices) || refuse(setting, text, setting->choices, error);
    case SKEP_SETTING_TIME_ZONE:
        value->time_zone = parse_time_zone(text);
        return value->time_zone || refuse(setting, text, "a time zone such as Europe/Paris", error);
    default:
        if (!parse_number(setting, word, &value->number))
            return refuse(setting, text, number_forms[setting->kind], error);
        bool too_small = value->number < setting->min;
        if (!too_small && (!setting->max || value->number <= setting->max))
            return true;
        g_autofree char *bound = g_strdup_printf("at %s %" G_GINT64_FORMAT, too_small ? "least" : "most",
                                                 too_small ? setting->min : setting->max);
        return refuse(setting, text, bound, error);
    }
}

SkepSettingValue *skep_setting_value_parse(const SkepSetting *setting, const char *text, GError **error) {
    g_autoptr(SkepSettingValue) value = g_atomic_rc_box_new0(SkepSettingValue);
    value->text = g_strdup(text);
    return !setting || interpret(setting, value, error) ? g_steal_pointer(&value) : NULL;
}

static void clear_value(void *data) {
    SkepSettingValue *value = data;
    g_free(value->text);
    g_free(value->choice);
    g_clear_pointer(&value->time_zone, g_time_zone_unref);
}

void skep_setting_value_unref(SkepSettingValue *value) {
    g_atomic_rc_box_release_full(value, clear_value);
}

bool skep_setting_value_equal(const SkepSetting *setting, const SkepSettingValue *a,
                              const SkepSettingValue *b) {
    if (setting->kind == SKEP_SETTING_TEXT || setting->kind == SKEP_SETTING_TIME_ZONE)
        return g_ascii_strcasecmp(a->text, b->text) == 0;
    return a->number == b->number && g_strcmp0(a->choice, b->choice) == 0;
}
