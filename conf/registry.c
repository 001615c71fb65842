/* Every setting that skep knows. SET -v and the table in docs/configuration.md are printed from here. */
#include "conf/conf.h"

#include <string.h>

#define SERVER_ONLY SKEP_SETTING_SERVER_ONLY
#define SECRET SKEP_SETTING_SECRET
#define FIXED SKEP_SETTING_FIXED
#define IGNORED SKEP_SETTING_IGNORED, .summary = "skep accepts this setting and does not act on it."

// clang-format off
static const SkepSetting settings[] = {
#include "conf/settings/server.inc"
#include "conf/settings/logins.inc"
#include "conf/settings/console.inc"
#include "conf/settings/discovery.inc"
#include "conf/settings/statements.inc"
#include "conf/settings/catalog.inc"
#include "conf/settings/writing.inc"
#include "conf/settings/transactions.inc"
#include "conf/settings/records.inc"
#include "conf/settings/orc.inc"
#include "conf/settings/parquet.inc"
#include "conf/settings/running.inc"
#include "conf/settings/results.inc"
#include "conf/settings/derived.inc"
#include "conf/settings/java.inc"
#include "conf/settings/ignored.inc"
};
// clang-format on

const SkepSetting *skep_settings(size_t *n_settings) {
    *n_settings = G_N_ELEMENTS(settings);
    return settings;
}

static void *index_settings(void *data G_GNUC_UNUSED) {
    GHashTable *by_key = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_hash_table_insert(by_key, (char *)settings[i].key, (void *)&settings[i]);
    return by_key;
}

const SkepSetting *skep_setting_find(const char *key) {
    static GOnce once = G_ONCE_INIT;
    return g_hash_table_lookup(g_once(&once, index_settings, NULL), key);
}

char *skep_settings_table(void) {
    GString *table = g_string_new("| Key | Default | Set by | Meaning |\n|---|---|---|---|\n");
    for (const SkepSetting *setting = settings; setting < settings + G_N_ELEMENTS(settings); setting++) {
        if (setting->flags & SKEP_SETTING_IGNORED)
            continue;
        const char *quote = *setting->fallback ? "`" : "";
        const char *setter = setting->flags & SERVER_ONLY ? "server" : "session";
        g_string_append_printf(table, "| `%s` | %s%s%s | %s | %s", setting->key, quote, setting->fallback,
                               quote, setting->flags & FIXED ? "fixed" : setter, setting->summary);
        if (setting->unit)
            g_string_append_printf(table, " A bare number is in `%s`.", setting->unit);
        if (setting->choices) {
            g_auto(GStrv) choices = g_strsplit(setting->choices, "|", -1);
            g_autofree char *list = g_strjoinv("`, `", choices);
            g_string_append_printf(table, " One of `%s`.", list);
        }
        g_string_append(table, " |\n");
    }
    return g_string_free(table, FALSE);
}
