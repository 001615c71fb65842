/* They are kept in the form in which they travel: a JSON object of strings. */
#include "storage/fs/settings.h"

static json_t *current;

static bool starts_with_any(const char *key, const char *const *prefixes) {
    while (*prefixes && !g_str_has_prefix(key, *prefixes))
        prefixes++;
    return *prefixes;
}

static void keep(json_t *settings, const char *prefix, const char *key, const char *value) {
    g_autofree char *name = g_strconcat(prefix, key, NULL), *trimmed = g_strstrip(g_strdup(value));
    if (*trimmed)
        json_object_set_new(settings, name, json_string(trimmed));
}

void skep_fs_configure(const SkepConf *server) {
    static const char *const key_prefixes[] = {"fs.", "dfs.", "hadoop.",
                                               "hive.server2.authentication.kerberos.", NULL};
    static const char *const variable_prefixes[] = {"AWS_", "HADOOP_USER_NAME", "KRB5", NULL};
    json_auto_t *settings = json_object();
    g_autofree const char **keys = skep_conf_keys(server);
    for (const char **key = keys; *key; key++)
        if (starts_with_any(*key, key_prefixes))
            keep(settings, "", *key, skep_conf_text(server, *key));
    g_auto(GStrv) variables = g_listenv();
    for (char **name = variables; *name; name++)
        if (starts_with_any(*name, variable_prefixes))
            keep(settings, "env:", *name, g_getenv(*name));
    skep_fs_adopt_settings(json_object_size(settings) ? settings : NULL);
}

json_t *skep_fs_settings(void) {
    return current;
}

void skep_fs_adopt_settings(json_t *settings) {
    if (settings == current || json_equal(settings, current))
        return;
    json_decref(current);
    current = json_incref(settings);
}

const char *skep_fs_setting(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *key = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return json_string_value(json_object_get(current, key));
}
