/* From JSON to a schema. jansson bounds the depth. */
#include "storage/formats/avro/schema.h"

#include <jansson.h>

static const char *const kind_names[] = {"null",   "boolean", "int",  "long",   "float", "double", "bytes",
                                         "string", "fixed",   "enum", "record", "array", "map",    "union"};

typedef struct {
    SkepArena *arena;
    GHashTable *named; /* by full name */
    GError **error;
} Parser;

static SkepAvroSchema *parse(Parser *parser, const json_t *json, const char *space);

const char *skep_avro_kind_name(SkepAvroKind kind) {
    return kind_names[kind];
}

int skep_avro_find_member(const SkepAvroSchema *schema, const char *name) {
    for (uint32_t i = 0; i < schema->n_members; i++) {
        if (strcmp(schema->members[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}

static bool fail(const Parser *parser, const char *what, const char *name) {
    return skep_fail(parser->error, SKEP_ERROR_SEMANTIC, "Invalid Avro schema: %s%s", what, name);
}

static const char *text_of(const Parser *parser, const json_t *object, const char *key) {
    return skep_arena_strdup(parser->arena, json_string_value(json_object_get(object, key)));
}

/* Old versions of Hive wrote numbers as strings. */
static int count_of(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    gint64 count = json_is_integer(value) ? json_integer_value(value) : -1;
    if (json_is_string(value))
        g_ascii_string_to_signed(json_string_value(value), 10, 0, INT32_MAX, &count, NULL);
    return count >= 0 && count <= INT32_MAX ? (int)count : -1;
}

static const char *const *aliases_of(const Parser *parser, const json_t *object) {
    const json_t *list = json_object_get(object, "aliases");
    const char **aliases = skep_arena_new0(parser->arena, const char *, json_array_size(list) + 1);
    for (size_t i = 0, n = 0; i < json_array_size(list); i++) {
        if (json_is_string(json_array_get(list, i)))
            aliases[n++] = skep_arena_strdup(parser->arena, json_string_value(json_array_get(list, i)));
    }
    return aliases;
}

static const char *full_name(const Parser *parser, const char *name, const char *space) {
    return *space && !strchr(name, '.') ? skep_arena_printf(parser->arena, "%s.%s", space, name) : name;
}

static SkepAvroSchema *schema_new(const Parser *parser, SkepAvroKind kind, const json_t *json) {
    const char *logical_type = text_of(parser, json, "logicalType");
    SkepAvroSchema schema = {.kind = kind,
                             .name = kind_names[kind],
                             .null_branch = -1,
                             .takes_no_bytes = kind == SKEP_AVRO_NULL,
                             .logical_type = logical_type ? logical_type : "",
                             .precision = count_of(json, "precision"),
                             .scale = count_of(json, "scale"),
                             .max_length = count_of(json, "maxLength")};
    return skep_arena_copy(parser->arena, &schema, sizeof schema);
}

static SkepAvroMember *add_members(const Parser *parser, SkepAvroSchema *schema, size_t n_members) {
    SkepAvroMember *members = skep_arena_new0(parser->arena, SkepAvroMember, n_members);
    schema->n_members = (uint32_t)n_members;
    schema->members = members;
    return members;
}

static const char *dump(const json_t *json, SkepArena *arena) {
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY, length = json_dumpb(json, NULL, 0, flags);
    char *text = skep_arena_alloc(arena, length + 1);
    json_dumpb(json, text, length, flags);
    return text;
}

static bool parse_fields(Parser *parser, SkepAvroSchema *record, const json_t *fields) {
    if (!json_is_array(fields))
        return fail(parser, "no fields are given for ", record->name);
    const char *dot = strrchr(record->name, '.');
    const char *space =
        dot ? skep_arena_strndup(parser->arena, record->name, (size_t)(dot - record->name)) : "";
    SkepAvroMember *members = add_members(parser, record, json_array_size(fields));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    bool takes_no_bytes = true;
    for (uint32_t i = 0; i < record->n_members; i++) {
        const json_t *field = json_array_get(fields, i), *fallback = json_object_get(field, "default");
        SkepAvroMember *member = &members[i];
        *member = (SkepAvroMember){.name = text_of(parser, field, "name"),
                                   .doc = text_of(parser, field, "doc"),
                                   .aliases = aliases_of(parser, field),
                                   .default_json = fallback ? dump(fallback, parser->arena) : NULL};
        if (!member->name)
            return fail(parser, "a field has no name in ", record->name);
        if (!g_hash_table_add(names, (void *)member->name))
            return fail(parser, "two fields are called ", member->name);
        if (!(member->schema = parse(parser, json_object_get(field, "type"), space)))
            return false;
        takes_no_bytes &= member->schema->takes_no_bytes;
    }
    record->takes_no_bytes = takes_no_bytes;
    return true;
}

static bool parse_symbols(const Parser *parser, SkepAvroSchema *schema, const json_t *json) {
    const json_t *symbols = json_object_get(json, "symbols");
    SkepAvroMember *members = add_members(parser, schema, json_array_size(symbols));
    bool ok = json_is_array(symbols);
    for (uint32_t i = 0; ok && i < schema->n_members; i++) {
        members[i].name = skep_arena_strdup(parser->arena, json_string_value(json_array_get(symbols, i)));
        ok = members[i].name != NULL;
    }
    schema->default_symbol = text_of(parser, json, "default");
    return ok || fail(parser, "a list of symbols is needed for ", schema->name);
}

static bool parse_named(Parser *parser, SkepAvroSchema *schema, const json_t *json, const char *space) {
    const char *name = text_of(parser, json, "name"), *own_space = text_of(parser, json, "namespace");
    if (!name)
        return fail(parser, "a name is needed for each ", schema->name);
    schema->name = full_name(parser, name, own_space ? own_space : space);
    schema->aliases = aliases_of(parser, json);
    if (!g_hash_table_insert(parser->named, (void *)schema->name, schema))
        return fail(parser, "two types are called ", schema->name);
    if (schema->kind == SKEP_AVRO_RECORD)
        return parse_fields(parser, schema, json_object_get(json, "fields"));
    if (schema->kind == SKEP_AVRO_ENUM)
        return parse_symbols(parser, schema, json);
    int size = count_of(json, "size");
    schema->size = (uint32_t)size;
    schema->takes_no_bytes = size == 0;
    return size >= 0 || fail(parser, "a size is needed for ", schema->name);
}

static bool parse_branches(Parser *parser, SkepAvroSchema *schema, const json_t *json, const char *space) {
    SkepAvroMember *members = add_members(parser, schema, json_array_size(json));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < schema->n_members; i++) {
        const SkepAvroSchema *branch = members[i].schema = parse(parser, json_array_get(json, i), space);
        if (!branch)
            return false;
        if (branch->kind == SKEP_AVRO_UNION)
            return fail(parser, "a union holds a union", "");
        if (!g_hash_table_add(names, (void *)branch->name))
            return fail(parser, "a union has two branches of the type ", branch->name);
        if (branch->kind == SKEP_AVRO_NULL)
            schema->null_branch = (int)i;
    }
    return schema->n_members > 0 || fail(parser, "a union has no branches", "");
}

static SkepAvroSchema *find_named(const Parser *parser, const char *name, const char *space) {
    SkepAvroSchema *schema = g_hash_table_lookup(parser->named, full_name(parser, name, space));
    if (!schema && !(schema = g_hash_table_lookup(parser->named, name)))
        fail(parser, "no type is called ", name);
    return schema;
}

static SkepAvroSchema *parse(Parser *parser, const json_t *json, const char *space) {
    if (json_is_array(json)) {
        SkepAvroSchema *schema = schema_new(parser, SKEP_AVRO_UNION, NULL);
        return parse_branches(parser, schema, json, space) ? schema : NULL;
    }
    const char *type = json_string_value(json_is_object(json) ? json_object_get(json, "type") : json);
    if (!type) {
        fail(parser, "a type is missing", "");
        return NULL;
    }
    SkepAvroKind kind = SKEP_AVRO_NULL, last = json_is_object(json) ? SKEP_AVRO_MAP : SKEP_AVRO_STRING;
    while (kind <= last && strcmp(strcmp(type, "error") == 0 ? "record" : type, kind_names[kind]) != 0)
        kind++;
    if (kind > last)
        return find_named(parser, type, space);
    SkepAvroSchema *schema = schema_new(parser, kind, json);
    if (kind >= SKEP_AVRO_ARRAY) {
        SkepAvroMember *part = add_members(parser, schema, 1);
        part->schema =
            parse(parser, json_object_get(json, kind == SKEP_AVRO_MAP ? "values" : "items"), space);
        return part->schema ? schema : NULL;
    }
    return kind < SKEP_AVRO_FIXED || parse_named(parser, schema, json, space) ? schema : NULL;
}

/* Comments become spaces, so that errors keep their places. */
static void blank_comments(char *text) {
    bool is_quoted = false;
    for (char *at = text; *at; at++) {
        if (is_quoted && at[0] == '\\' && at[1]) {
            at++;
        } else if (*at == '"') {
            is_quoted = !is_quoted;
        } else if (!is_quoted && at[0] == '/' && (at[1] == '/' || at[1] == '*')) {
            const char *close = at[1] == '*' ? strstr(at + 2, "*/") : NULL;
            if (at[1] == '*' && !close)
                return;
            for (const char *end = close ? close + 2 : at + strcspn(at, "\r\n"); at < end; at++)
                *at = *at == '\n' ? '\n' : ' ';
            at--;
        }
    }
}

const SkepAvroSchema *skep_avro_schema_parse(const char *text, size_t length, SkepArena *arena,
                                             const char **canonical, GError **error) {
    g_autofree char *plain = g_strndup(text, length);
    blank_comments(plain);
    json_error_t problem;
    json_t *json = json_loads(plain + (g_str_has_prefix(plain, "\xEF\xBB\xBF") ? 3 : 0),
                              JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, &problem);
    if (!json) {
        /* jansson's own message quotes the text, which may be that of any file that a URL names. */
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "Invalid Avro schema: it is not JSON at line %d, column %d", problem.line,
                       problem.column);
        return NULL;
    }
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    const SkepAvroSchema *schema = parse(&(Parser){arena, named, error}, json, "");
    if (schema && canonical)
        *canonical = dump(json, arena);
    json_decref(json);
    return schema;
}
