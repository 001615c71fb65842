/* Hive's escaping of partition names. */
#include "storage/metastore/partition_name.h"

void skep_path_escape(GString *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (g_ascii_iscntrl(text[i]) || strchr("\"#%'*/:=?\\{[]^", text[i]))
            g_string_append_printf(out, "%%%02X", text[i]);
        else
            g_string_append_c(out, text[i]);
    }
}

void skep_partition_name_append(GString *name, const char *key, const char *value, size_t value_length) {
    if (name->len)
        g_string_append_c(name, '/');
    skep_path_escape(name, key, strlen(key));
    g_string_append_c(name, '=');
    if (value && value_length)
        skep_path_escape(name, value, value_length);
    else
        g_string_append(name, SKEP_DEFAULT_PARTITION);
}

char *skep_partition_name(const SkepTable *table, uint32_t n_values, const char *const *values,
                          SkepArena *arena) {
    g_autoptr(GString) name = g_string_new(NULL);
    for (uint32_t i = 0; i < n_values; i++)
        skep_partition_name_append(name, table->fields[table->n_fields + i].name, values[i],
                                   values[i] ? strlen(values[i]) : 0);
    return skep_arena_strdup(arena, name->str);
}

/* As in Hive, a '%' that no two hexadecimal digits follow stands for itself. NULL if the text holds a NUL. */
static char *unescape(const char *text, const char *end, SkepArena *arena) {
    char *plain = skep_arena_alloc(arena, (size_t)(end - text) + 1), *out = plain;
    for (; text < end; text++, out++) {
        *out = *text;
        if (*text == '%' && end - text > 2 && g_ascii_isxdigit(text[1]) && g_ascii_isxdigit(text[2])) {
            *out = (char)(g_ascii_xdigit_value(text[1]) << 4 | g_ascii_xdigit_value(text[2]));
            text += 2;
        }
        if (!*out)
            return NULL;
    }
    return plain;
}

const char *skep_partition_name_decode(const char *name, SkepArena *arena) {
    const char *plain = unescape(name, name + strlen(name), arena);
    return plain ? plain : name;
}

const char **skep_partition_name_parse(const SkepTable *table, const char *name, SkepArena *arena) {
    const char **values = skep_arena_new0(arena, const char *, table->n_partition_keys);
    for (uint32_t i = 0; i < table->n_partition_keys; i++) {
        if (i > 0 && *name++ != '/')
            return NULL;
        const char *end = strchrnul(name, '/'), *equals = memchr(name, '=', (size_t)(end - name));
        const char *key = equals ? unescape(name, equals, arena) : NULL;
        const char *value = equals ? unescape(equals + 1, end, arena) : NULL;
        if (!key || !value || !*value ||
            g_ascii_strcasecmp(key, table->fields[table->n_fields + i].name) != 0)
            return NULL;
        values[i] = g_str_equal(value, SKEP_DEFAULT_PARTITION) ? NULL : value;
        name = end;
    }
    return *name ? NULL : values;
}

const char *skep_skew_folder(const SkepSkew *skew, uint32_t value, SkepArena *arena) {
    g_autoptr(GString) name = g_string_new(NULL);
    for (uint32_t i = 0; i < skew->columns.n_names; i++) {
        if (value < skew->n_values) {
            const char *text = skew->values[value].texts[i];
            skep_partition_name_append(name, skew->columns.names[i], text, strlen(text));
        } else {
            g_string_append_printf(name, "%sHIVE_DEFAULT_LIST_BUCKETING_DIR_NAME", i ? "/" : "");
        }
    }
    return skep_arena_strdup(arena, name->str);
}
