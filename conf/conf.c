/* The layers of settings, and the substitution of variables. A layer is one table: settings under their keys,
 * and variables under their names with the prefix kept ("hivevar:x"). */
#include "conf/conf.h"

#include "conf/value.h"

#include <string.h>

#define MAX_SUBSTITUTION_DEPTH 40
#define MAX_SESSION_BYTES (8 << 20)
#define ENTRY_OVERHEAD_BYTES 256

struct SkepConf {
    const SkepConf *server; /* NULL in the server's own layer */
    GHashTable *values;
    size_t n_bytes;       /* of the values */
    GHashTable *defaults; /* only in the server's layer */
};

static GHashTable *value_table_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)skep_setting_value_unref);
}

static void add_default(SkepConf *conf, const char *key, const SkepSetting *setting, const char *text) {
    SkepSettingValue *value = skep_setting_value_parse(setting, text, NULL);
    g_assert(value);
    g_hash_table_insert(conf->defaults, g_strdup(key), value);
}

SkepConf *skep_conf_new(void) {
    SkepConf *conf = skep_conf_new_layer(NULL);
    conf->defaults = value_table_new();
    size_t n_settings = 0;
    const SkepSetting *settings = skep_settings(&n_settings);
    for (size_t i = 0; i < n_settings; i++)
        add_default(conf, settings[i].key, &settings[i], settings[i].fallback);
    /* The Java properties that Hive's own template and common scripts refer to. */
    add_default(conf, "system:user.name", NULL, g_get_user_name());
    add_default(conf, "system:user.home", NULL, g_get_home_dir());
    add_default(conf, "system:java.io.tmpdir", NULL, g_get_tmp_dir());
    return conf;
}

SkepConf *skep_conf_new_layer(const SkepConf *server) {
    SkepConf *conf = g_new0(SkepConf, 1);
    conf->server = server;
    conf->values = value_table_new();
    return conf;
}

static void share_value(void *key, void *value, void *table) {
    g_hash_table_insert(table, g_strdup(key), g_atomic_rc_box_acquire(value));
}

SkepConf *skep_conf_copy(const SkepConf *conf) {
    SkepConf *copy = skep_conf_new_layer(conf->server);
    g_hash_table_foreach(conf->values, share_value, copy->values);
    copy->n_bytes = conf->n_bytes;
    copy->defaults = conf->defaults ? g_hash_table_ref(conf->defaults) : NULL;
    return copy;
}

void skep_conf_free(SkepConf *conf) {
    if (!conf)
        return;
    g_hash_table_unref(conf->values);
    g_clear_pointer(&conf->defaults, g_hash_table_unref);
    g_free(conf);
}

const char *skep_conf_key(const char *name) {
    return g_str_has_prefix(name, "hiveconf:") ? name + strlen("hiveconf:") : name;
}

static bool is_variable(const char *key) {
    return g_str_has_prefix(key, "hivevar:") || g_str_has_prefix(key, "system:");
}

static const SkepSettingValue *find(const SkepConf *conf, const char *key) {
    const SkepSettingValue *value = g_hash_table_lookup(conf->values, key);
    if (value)
        return value;
    return conf->server ? find(conf->server, key) : g_hash_table_lookup(conf->defaults, key);
}

size_t skep_conf_size(const SkepConf *conf) {
    return conf->n_bytes;
}

/* `value` may be NULL, for no entry. */
static size_t entry_size(const char *key, const SkepSettingValue *value) {
    return value ? ENTRY_OVERHEAD_BYTES + strlen(key) + strlen(value->text) : 0;
}

/* Whether the key starts with an item of one of the server's lists. */
static bool is_listed(const SkepConf *conf, const char *list_key, const char *key) {
    const char *list = find(conf->server ? conf->server : conf, list_key)->text;
    for (size_t length; *(list += strspn(list, ", \t\r\n")); list += length)
        if (strncmp(key, list, length = strcspn(list, ", \t\r\n")) == 0)
            return true;
    return false;
}

/* Only the server's values of these are used, so a session's would be passed over, and it would reach other
 * data than it meant, or write it unencrypted. */
static bool chooses_storage(const char *key) {
    return g_str_has_prefix(key, "fs.s3a.") &&
           g_regex_match_simple("\\.(endpoint|access\\.key|secret\\.key|session\\.token)$|encryption", key, 0,
                                0);
}

bool skep_conf_set(SkepConf *conf, const char *name, const char *text, GError **error) {
    const char *key = skep_conf_key(name);
    const SkepSetting *setting = skep_setting_find(key);
    if (!*key || g_str_has_prefix(key, "env:"))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "'%s' cannot be set", name);
    if (!setting && g_str_has_prefix(key, "skep."))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "There is no setting %s", key);
    g_autoptr(SkepSettingValue) value = skep_setting_value_parse(setting, text, error);
    if (!value)
        return false;

    unsigned flags = setting ? setting->flags : 0;
    if (conf->server && is_listed(conf, "hive.conf.restricted.list", key))
        return skep_fail(error, SKEP_ERROR_DENIED, "Cannot modify %s at runtime (hive.conf.restricted.list)",
                         key);
    if (conf->server && !setting && chooses_storage(key))
        return skep_fail(error, SKEP_ERROR_DENIED, "Cannot modify %s at runtime: give it to the server", key);
    bool server_only = conf->server && (flags & SKEP_SETTING_SERVER_ONLY);
    if (server_only || (flags & SKEP_SETTING_FIXED)) {
        /* Repeating the value in force is harmless, except that it would let a session guess a secret. */
        if (!(flags & SKEP_SETTING_SECRET) && skep_setting_value_equal(setting, value, find(conf, key)))
            return true;
        if (server_only)
            return skep_fail(error, SKEP_ERROR_DENIED, "Cannot modify %s at runtime", key);
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "%s=%s is not supported: it can only be '%s'", key,
                         text, setting->fallback);
    }
    size_t n_bytes =
        conf->n_bytes - entry_size(key, g_hash_table_lookup(conf->values, key)) + entry_size(key, value);
    if (conf->server && n_bytes > MAX_SESSION_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT,
                         "A session's settings and variables may take at most %d bytes", MAX_SESSION_BYTES);
    conf->n_bytes = n_bytes;
    g_hash_table_insert(conf->values, g_strdup(key), g_steal_pointer(&value));
    return true;
}

static gboolean forget_setting(void *key, void *value, void *conf) {
    if (!is_variable(key))
        ((SkepConf *)conf)->n_bytes -= entry_size(key, value);
    return !is_variable(key);
}

void skep_conf_reset(SkepConf *conf, const char *key) {
    if (key) {
        conf->n_bytes -=
            entry_size(skep_conf_key(key), g_hash_table_lookup(conf->values, skep_conf_key(key)));
        g_hash_table_remove(conf->values, skep_conf_key(key));
    } else {
        g_hash_table_foreach_remove(conf->values, forget_setting, conf);
    }
}

const char *skep_conf_text(const SkepConf *conf, const char *key) {
    const SkepSettingValue *value = find(conf, key);
    return value ? value->text : NULL;
}

bool skep_conf_is_set(const SkepConf *conf, const char *key) {
    return g_hash_table_contains(conf->values, key);
}

const char **skep_conf_keys(const SkepConf *conf) {
    return (const char **)g_hash_table_get_keys_as_array(conf->values, NULL);
}

static const SkepSettingValue *registered(const SkepConf *conf, const char *key) {
    const SkepSettingValue *value = find(conf, key);
    if (!value)
        g_error("%s is not in the registry of settings", key);
    return value;
}

bool skep_conf_bool(const SkepConf *conf, const char *key) {
    return registered(conf, key)->number != 0;
}

int64_t skep_conf_int(const SkepConf *conf, const char *key) {
    return registered(conf, key)->number;
}

size_t skep_conf_bytes(const SkepConf *conf, const char *key) {
    int64_t n_bytes = skep_conf_int(conf, key);
    return (size_t)MAX(n_bytes, 0);
}

int64_t skep_conf_millis(const SkepConf *conf, const char *key) {
    return skep_conf_int(conf, key);
}

const char *skep_conf_choice(const SkepConf *conf, const char *key) {
    return registered(conf, key)->choice;
}

GTimeZone *skep_conf_time_zone(const SkepConf *conf, const char *key) {
    return registered(conf, key)->time_zone;
}

bool skep_suggests_secret(const char *text) {
    static const char *const signs[] = {"password", "passwd",     "secret",    "credential",   "token",
                                        ".key",     "_key",       "accesskey", "apikey",       "bindpw",
                                        "_pwd",     "azure.sas.", "zk.auth",   "keystore.pass"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strcasestr(text, signs[i]))
            return true;
    return false;
}

/* A site's file also holds the credentials of things that skep knows nothing about. */
static bool is_secret(const SkepConf *conf, const char *key) {
    const SkepSetting *setting = skep_setting_find(key);
    if (is_listed(conf, "hive.conf.hidden.list", key))
        return true;
    if (setting)
        return setting->flags & SKEP_SETTING_SECRET;
    if (conf->server && g_hash_table_contains(conf->values, key))
        return false;
    return skep_suggests_secret(key);
}

const char *skep_conf_show(const SkepConf *conf, const char *name) {
    const char *key = skep_conf_key(name);
    return is_secret(conf, key) ? NULL : skep_conf_text(conf, key);
}

static void add_key(void *key, void *value G_GNUC_UNUSED, void *keys) {
    g_hash_table_add(keys, key);
}

GPtrArray *skep_conf_list(const SkepConf *conf, bool with_defaults) {
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    const SkepConf *server = conf->server ? conf->server : conf;
    g_hash_table_foreach(conf->values, add_key, keys);
    g_hash_table_foreach(server->values, add_key, keys);
    if (with_defaults)
        g_hash_table_foreach(server->defaults, add_key, keys);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(keys), (GCompareFunc)strcmp);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (const GList *key = sorted; key; key = key->next) {
        const char *text = skep_conf_show(conf, key->data);
        if (text)
            g_ptr_array_add(lines, g_strconcat(key->data, "=", text, NULL));
    }
    return lines;
}

/* A bare name is a variable in a statement, and another key in a site's file. */
static const char *resolve(const SkepConf *conf, const char *name, size_t length) {
    const char *prefix = conf->server && !memchr(name, ':', length) ? "hivevar:" : "";
    g_autofree char *full_name = g_strdup_printf("%s%.*s", prefix, (int)length, name);
    return skep_conf_show(conf, full_name);
}

/* Replaces the innermost references. Returns NULL if there are none, and stops early past `limit_bytes`. */
static GString *substitute_once(const SkepConf *conf, const char *text, size_t limit_bytes) {
    GString *out = NULL;
    const char *copied = text;
    for (const char *at = strchr(text, '$'); at && (!out || out->len <= limit_bytes);
         at = strchr(at + 1, '$')) {
        size_t length = at[1] == '{' ? strcspn(at + 2, "}$ ") : 0;
        const char *value = length && at[2 + length] == '}' ? resolve(conf, at + 2, length) : NULL;
        if (!value)
            continue;
        out = g_string_append_len(out ? out : g_string_new(NULL), copied, at - copied);
        g_string_append(out, value);
        copied = at + length + 3;
    }
    return out ? g_string_append(out, copied) : NULL;
}

char *skep_conf_substitute(const SkepConf *conf, const char *text, GError **error) {
    size_t limit_bytes = skep_conf_bytes(conf, "hive.server2.thrift.max.message.size");
    g_autofree char *current = g_strdup(text);
    for (int depth = 0; depth <= MAX_SUBSTITUTION_DEPTH; depth++) {
        g_autoptr(GString) next = substitute_once(conf, current, limit_bytes);
        if (!next)
            return g_steal_pointer(&current);
        if (next->len > limit_bytes) {
            skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS,
                           "With its variables substituted, the text is longer than %zu bytes", limit_bytes);
            return NULL;
        }
        g_free(current);
        current = g_string_free(g_steal_pointer(&next), FALSE);
    }
    skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS, "Variable substitution depth is deeper than %d",
                   MAX_SUBSTITUTION_DEPTH);
    return NULL;
}

bool skep_conf_is_strict(const SkepConf *conf, const char *key) {
    const char *mode = skep_conf_text(conf, "hive.mapred.mode");
    return mode && *mode ? g_ascii_strcasecmp(mode, "strict") == 0 : skep_conf_bool(conf, key);
}
