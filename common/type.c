/* The table of interned types, and the reader of their names. */
#include "common/type.h"

#include <string.h>

// clang-format off
static const SkepType plain_types[] = {
#define PLAIN(k, p, n) [SKEP_TYPE_##k] = {.kind = SKEP_TYPE_##k, .phys = SKEP_PHYS_##p, .name = (n)}
    PLAIN(VOID, I8, "void"),            PLAIN(BOOLEAN, I8, "boolean"),
    PLAIN(TINYINT, I8, "tinyint"),      PLAIN(SMALLINT, I16, "smallint"),
    PLAIN(INT, I32, "int"),             PLAIN(BIGINT, I64, "bigint"),
    PLAIN(FLOAT, F64, "float"),         PLAIN(DOUBLE, F64, "double"),
    PLAIN(STRING, STRING, "string"),    PLAIN(BINARY, STRING, "binary"),
    PLAIN(DATE, I32, "date"),           PLAIN(TIMESTAMP, I128, "timestamp"),
    PLAIN(TIMESTAMP_LOCAL, I128, "timestamp with local time zone"),
    PLAIN(INTERVAL_YEAR_MONTH, I32, "interval_year_month"),
    PLAIN(INTERVAL_DAY_TIME, I128, "interval_day_time"),
#undef PLAIN
};
// clang-format on

static const char *const nested_names[] = {"array", "map", "struct", "uniontype"};

const SkepType *skep_type(SkepTypeKind kind) {
    g_assert(kind < G_N_ELEMENTS(plain_types) && plain_types[kind].name);
    return &plain_types[kind];
}

static const SkepType *intern(SkepType wanted) {
    static GMutex lock;
    static GHashTable *by_name;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!by_name)
        by_name = g_hash_table_new(g_str_hash, g_str_equal);
    SkepType *type = g_hash_table_lookup(by_name, wanted.name);
    if (type)
        return type;
    type = g_memdup2(&wanted, sizeof wanted);
    type->name = g_strdup(wanted.name);
    type->children = g_memdup2(wanted.children, wanted.n_children * sizeof(void *));
    if (wanted.child_names) {
        const char **names = g_new(const char *, wanted.n_children);
        for (uint32_t i = 0; i < wanted.n_children; i++)
            names[i] = g_intern_string(wanted.child_names[i]);
        type->child_names = names;
    }
    g_hash_table_insert(by_name, (char *)type->name, type);
    return type;
}

const SkepType *skep_type_decimal(int precision, int scale) {
    g_assert(precision >= 1 && precision <= SKEP_MAX_PRECISION && scale >= 0 && scale <= precision);
    char name[32];
    g_snprintf(name, sizeof name, "decimal(%d,%d)", precision, scale);
    return intern((SkepType){.kind = SKEP_TYPE_DECIMAL,
                             .phys = precision <= 18 ? SKEP_PHYS_I64 : SKEP_PHYS_I128,
                             .name = name,
                             .precision = precision,
                             .scale = scale});
}

const SkepType *skep_type_chars(SkepTypeKind kind, int length) {
    char name[32];
    g_snprintf(name, sizeof name, "%s(%d)", kind == SKEP_TYPE_CHAR ? "char" : "varchar", length);
    return intern((SkepType){.kind = kind, .phys = SKEP_PHYS_STRING, .name = name, .length = length});
}

const SkepType *skep_type_nested(SkepTypeKind kind, uint32_t n_children, const SkepType *const *children,
                                 const char *const *child_names) {
    g_autoptr(GString) name = g_string_new(nested_names[kind - SKEP_TYPE_ARRAY]);
    g_string_append_c(name, '<');
    for (uint32_t i = 0; i < n_children; i++) {
        if (i > 0)
            g_string_append_c(name, ',');
        if (kind == SKEP_TYPE_STRUCT)
            g_string_append_printf(name, "%s:", child_names[i]);
        g_string_append(name, children[i]->name);
    }
    g_string_append_c(name, '>');
    return intern((SkepType){.kind = kind,
                             .phys = kind <= SKEP_TYPE_MAP ? SKEP_PHYS_LIST : SKEP_PHYS_STRUCT,
                             .name = name->str,
                             .n_children = n_children,
                             .children = children,
                             .child_names = kind == SKEP_TYPE_STRUCT ? child_names : NULL});
}

static bool accept(const char **at, const char *word) {
    while (**at == ' ')
        (*at)++;
    size_t length = strlen(word);
    if (g_ascii_strncasecmp(*at, word, length) != 0)
        return false;
    if (g_ascii_isalpha(word[0]) && (g_ascii_isalnum((*at)[length]) || (*at)[length] == '_'))
        return false;
    *at += length;
    return true;
}

static bool read_number(const char **at, int low, int high, int *out) {
    char *end;
    int64_t number = g_ascii_strtoll(*at, &end, 10);
    if (end == *at || number < low || number > high)
        return false;
    *at = end;
    *out = (int)number;
    return true;
}

static const SkepType *read_type(const char **at, int depth);

static const SkepType *read_nested(const char **at, SkepTypeKind kind, int depth) {
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (depth > SKEP_MAX_TYPE_DEPTH || !accept(at, "<"))
        return NULL;
    do {
        if (kind == SKEP_TYPE_STRUCT) {
            const char *colon = strchr(*at, ':');
            if (!colon)
                return NULL;
            g_ptr_array_add(names, g_strstrip(g_strndup(*at, colon - *at)));
            *at = colon + 1;
        }
        const SkepType *child = read_type(at, depth + 1);
        if (!child)
            return NULL;
        g_ptr_array_add(children, (void *)child);
    } while (accept(at, ","));
    if (!accept(at, ">") || (kind == SKEP_TYPE_ARRAY && children->len != 1) ||
        (kind == SKEP_TYPE_MAP && children->len != 2))
        return NULL;
    return skep_type_nested(kind, children->len, (const SkepType *const *)children->pdata,
                            (const char *const *)names->pdata);
}

static const SkepType *read_type(const char **at, int depth) {
    if (accept(at, "decimal")) {
        int precision = 10, scale = 0;
        if (accept(at, "(") &&
            !(read_number(at, 1, SKEP_MAX_PRECISION, &precision) &&
              (!accept(at, ",") || read_number(at, 0, precision, &scale)) && accept(at, ")")))
            return NULL;
        return skep_type_decimal(precision, scale);
    }
    bool is_char = accept(at, "char");
    if (is_char || accept(at, "varchar")) {
        int length;
        if (!accept(at, "(") || !read_number(at, 1, is_char ? 255 : 65535, &length) || !accept(at, ")"))
            return NULL;
        return skep_type_chars(is_char ? SKEP_TYPE_CHAR : SKEP_TYPE_VARCHAR, length);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(nested_names); i++)
        if (accept(at, nested_names[i]))
            return read_nested(at, (SkepTypeKind)(SKEP_TYPE_ARRAY + i), depth);
    /* Backwards, so that "timestamp with local time zone" is tried before "timestamp". */
    for (size_t i = G_N_ELEMENTS(plain_types); i-- > 0;)
        if (plain_types[i].name && accept(at, plain_types[i].name))
            return &plain_types[i];
    return NULL;
}

const SkepType *skep_type_parse(const char *name, GError **error) {
    const char *at = name;
    const SkepType *type = read_type(&at, 0);
    if (type && at[strspn(at, " ")] == '\0')
        return type;
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "Invalid type '%.200s'", name);
    return NULL;
}
