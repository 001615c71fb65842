/* Hive's type for a schema, and a schema for Hive's columns. */
#include "storage/formats/avro/types.h"

#include "storage/fs/relative.h"

#include <jansson.h>

#define MAX_SCHEMA_BYTES ((uint64_t)64 << 20)
enum { MAX_CHAR_LENGTH = 255, MAX_VARCHAR_LENGTH = 65535, MAX_ALTERNATIVES = 127 };

/* Avro to Hive */

static const SkepType *fail_type(const char *what, const char *name, GError **error) {
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "Invalid Avro schema: %s%s", what, name);
    return NULL;
}

static const SkepType *primitive_type(const SkepAvroSchema *schema, GError **error) {
    static const SkepTypeKind kinds[] = {
        [SKEP_AVRO_NULL] = SKEP_TYPE_VOID,    [SKEP_AVRO_BOOLEAN] = SKEP_TYPE_BOOLEAN,
        [SKEP_AVRO_INT] = SKEP_TYPE_INT,      [SKEP_AVRO_LONG] = SKEP_TYPE_BIGINT,
        [SKEP_AVRO_FLOAT] = SKEP_TYPE_FLOAT,  [SKEP_AVRO_DOUBLE] = SKEP_TYPE_DOUBLE,
        [SKEP_AVRO_BYTES] = SKEP_TYPE_BINARY, [SKEP_AVRO_STRING] = SKEP_TYPE_STRING,
        [SKEP_AVRO_FIXED] = SKEP_TYPE_BINARY, [SKEP_AVRO_ENUM] = SKEP_TYPE_STRING};
    const char *logical = schema->logical_type;
    if (schema->kind == SKEP_AVRO_BYTES && g_ascii_strcasecmp(logical, "decimal") == 0) {
        if (schema->precision < 1 || schema->precision > SKEP_MAX_PRECISION ||
            schema->scale > schema->precision)
            return fail_type("a decimal needs a precision from 1 to 38, and a scale no greater", "", error);
        return skep_type_decimal(schema->precision, MAX(schema->scale, 0));
    }
    bool is_char = g_ascii_strcasecmp(logical, "char") == 0;
    if (schema->kind == SKEP_AVRO_STRING && (is_char || g_ascii_strcasecmp(logical, "varchar") == 0)) {
        if (schema->max_length < 1 || schema->max_length > (is_char ? MAX_CHAR_LENGTH : MAX_VARCHAR_LENGTH))
            return fail_type("maxLength is missing or out of range for a ", logical, error);
        return skep_type_chars(is_char ? SKEP_TYPE_CHAR : SKEP_TYPE_VARCHAR, schema->max_length);
    }
    if (schema->kind == SKEP_AVRO_INT && strcmp(logical, "date") == 0)
        return skep_type(SKEP_TYPE_DATE);
    if (schema->kind == SKEP_AVRO_LONG && strcmp(logical, "timestamp-millis") == 0)
        return skep_type(SKEP_TYPE_TIMESTAMP);
    return skep_type(kinds[schema->kind]);
}

typedef struct {
    const SkepAvroSchema *path[SKEP_MAX_TYPE_DEPTH];
    uint32_t depth, n_nodes;
    SkepArena *arena;
} Mapper;

static const SkepType *map_type(Mapper *mapper, const SkepAvroSchema *schema, GError **error) {
    schema = skep_avro_without_null(schema);
    if (++mapper->n_nodes > SKEP_AVRO_MAX_NODES || mapper->depth == SKEP_MAX_TYPE_DEPTH)
        return fail_type("it is too large or too deep", "", error);
    if (schema->kind < SKEP_AVRO_RECORD)
        return primitive_type(schema, error);
    if (schema->null_branch >= 0 && schema->n_members == 1)
        return skep_type(SKEP_TYPE_VOID);
    for (uint32_t i = 0; i < mapper->depth; i++) {
        if (mapper->path[i] == schema)
            return fail_type("Hive has no type for the recursive record ", schema->name, error);
    }
    if (schema->kind == SKEP_AVRO_UNION && schema->n_members > MAX_ALTERNATIVES)
        return fail_type("a union has too many branches", "", error);
    const SkepType **children = skep_arena_new0(mapper->arena, const SkepType *, schema->n_members + 1);
    const char **names = skep_arena_new0(mapper->arena, const char *, schema->n_members);
    uint32_t n_children = 0;
    if (schema->kind == SKEP_AVRO_MAP)
        children[n_children++] = skep_type(SKEP_TYPE_STRING);
    mapper->path[mapper->depth++] = schema;
    for (uint32_t i = 0; i < schema->n_members; i++) {
        if ((int)i != schema->null_branch &&
            !(children[n_children++] = map_type(mapper, schema->members[i].schema, error)))
            return NULL;
        if (schema->kind == SKEP_AVRO_RECORD) {
            g_autofree char *name = g_ascii_strdown(schema->members[i].name, -1);
            names[i] = skep_arena_strdup(mapper->arena, name);
        }
    }
    mapper->depth--;
    if (schema->kind == SKEP_AVRO_RECORD)
        return skep_type_nested(SKEP_TYPE_STRUCT, n_children, children, names);
    return skep_type_nested(schema->kind == SKEP_AVRO_ARRAY ? SKEP_TYPE_ARRAY
                            : schema->kind == SKEP_AVRO_MAP ? SKEP_TYPE_MAP
                                                            : SKEP_TYPE_UNION,
                            n_children, children, NULL);
}

const SkepType *skep_avro_hive_type(const SkepAvroSchema *schema, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    return map_type(&(Mapper){.arena = arena}, schema, error);
}

/* Hive to Avro. Every value may be null. */

typedef struct {
    uint32_t n_records;
    const SkepType *refused;
} Maker;

static json_t *make_nullable(Maker *maker, const SkepType *type);

static json_t *make_field(Maker *maker, const char *name, const SkepType *type) {
    return json_pack("{ss so sn}", "name", name, "type", make_nullable(maker, type), "default");
}

static json_t *make_record(Maker *maker, const SkepType *type) {
    json_t *fields = json_array();
    for (uint32_t i = 0; i < type->n_children; i++)
        json_array_append_new(fields, make_field(maker, type->child_names[i], type->children[i]));
    return json_pack("{ss so so}", "type", "record", "name", json_sprintf("record_%u", maker->n_records++),
                     "fields", fields);
}

static json_t *make_schema(Maker *maker, const SkepType *type) {
    switch (type->kind) {
    case SKEP_TYPE_TINYINT:
    case SKEP_TYPE_SMALLINT:
        return json_string("int");
    case SKEP_TYPE_BIGINT:
        return json_string("long");
    case SKEP_TYPE_BINARY:
        return json_string("bytes");
    case SKEP_TYPE_BOOLEAN:
    case SKEP_TYPE_INT:
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
    case SKEP_TYPE_STRING:
        return json_string(type->name);
    case SKEP_TYPE_CHAR:
    case SKEP_TYPE_VARCHAR:
        return json_pack("{ss ss si}", "type", "string", "logicalType",
                         type->kind == SKEP_TYPE_CHAR ? "char" : "varchar", "maxLength", type->length);
    case SKEP_TYPE_DECIMAL:
        return json_pack("{ss ss si si}", "type", "bytes", "logicalType", "decimal", "precision",
                         type->precision, "scale", type->scale);
    case SKEP_TYPE_DATE:
        return json_pack("{ss ss}", "type", "int", "logicalType", "date");
    case SKEP_TYPE_TIMESTAMP:
        return json_pack("{ss ss}", "type", "long", "logicalType", "timestamp-millis");
    case SKEP_TYPE_ARRAY:
        return json_pack("{ss so}", "type", "array", "items", make_nullable(maker, type->children[0]));
    case SKEP_TYPE_STRUCT:
        return make_record(maker, type);
    case SKEP_TYPE_MAP:
        if (type->children[0]->kind == SKEP_TYPE_STRING)
            return json_pack("{ss so}", "type", "map", "values", make_nullable(maker, type->children[1]));
        break;
    default:
        break;
    }
    maker->refused = type;
    return json_null();
}

static json_t *make_nullable(Maker *maker, const SkepType *type) {
    if (type->kind == SKEP_TYPE_VOID)
        return json_string("null");
    json_t *branches = json_pack("[s]", "null");
    if (type->kind != SKEP_TYPE_UNION)
        json_array_append_new(branches, make_schema(maker, type));
    for (uint32_t i = 0; type->kind == SKEP_TYPE_UNION && i < type->n_children; i++)
        json_array_append_new(branches, make_schema(maker, type->children[i]));
    return branches;
}

static bool is_avro_name(const char *name) {
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char_validated(at, -1);
        if (letter != '_' && !(at == name ? g_unichar_isalpha(letter) : g_unichar_isalnum(letter)))
            return false;
    }
    return *name;
}

/* Other readers refuse a file with any other. */
static bool check_names(const char *name, const SkepType *type, GError **error) {
    if (name && !is_avro_name(name))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "Avro cannot hold the name '%s': use letters, digits and _, and no digit first",
                         name);
    for (uint32_t i = 0; i < type->n_children; i++) {
        if (!check_names(type->kind == SKEP_TYPE_STRUCT ? type->child_names[i] : NULL, type->children[i],
                         error))
            return false;
    }
    return true;
}

static const char *make_table_schema(const SkepLayout *layout, SkepArena *arena, GError **error) {
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        if (!check_names(layout->fields[i].name, layout->fields[i].type, error))
            return NULL;
    }
    Maker maker = {0};
    json_t *fields = json_array();
    for (uint32_t i = 0; i < layout->n_fields && !maker.refused; i++)
        json_array_append_new(fields, make_field(&maker, layout->fields[i].name, layout->fields[i].type));
    const char *name = skep_layout_property(layout, "avro.schema.name");
    json_t *record = json_pack("{ss ss ss* ss* so}", "type", "record", "name", name ? name : "baseRecord",
                               "namespace", skep_layout_property(layout, "avro.schema.namespace"), "doc",
                               skep_layout_property(layout, "avro.schema.doc"), "fields", fields);
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    json_decref(record);
    if (maker.refused) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "Avro cannot hold the type %s%s",
                       maker.refused->name,
                       maker.refused->kind == SKEP_TYPE_MAP ? ": the keys of a map must be strings" : "");
        return NULL;
    }
    return skep_arena_strdup(arena, text ? text : "");
}

/* A table's schema */

static const char *read_schema(const SkepFileStatus *file, SkepArena *arena, GError **error) {
    g_autoptr(SkepInput) input = skep_input_open(file, error);
    char *text = skep_arena_alloc(arena, file->size + 1);
    const char *canonical = NULL;
    if (input && skep_input_read(input, 0, text, file->size, error) &&
        !skep_avro_schema_parse(text, file->size, arena, &canonical, error))
        g_prefix_error(error, "%s: ", file->path);
    return canonical;
}

/* Each of a table's partitions asks, so the last file is remembered by its identity. */
static const char *schema_at(const char *url, SkepArena *arena, GError **error) {
    static GMutex lock;
    static char *last_identity, *last_schema;
    const char *path = skep_fs_path(skep_qualify_location(url, arena), arena, error);
    SkepFileKind kind;
    SkepFileStatus file;
    if (!path || !skep_fs_stat(path, &kind, &file, error))
        return NULL;
    if (kind != SKEP_FS_FILE || file.size > MAX_SCHEMA_BYTES) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, SKEP_AVRO_URL_KEY " names %s, which %s", url,
                       kind == SKEP_FS_FILE ? "is over 64 MB" : "is not a file");
        return NULL;
    }
    g_autofree char *identity =
        g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %s", file.inode,
                        file.size, file.change_nanos, path);
    g_mutex_lock(&lock);
    const char *schema =
        g_strcmp0(identity, last_identity) == 0 ? skep_arena_strdup(arena, last_schema) : NULL;
    g_mutex_unlock(&lock);
    if (schema || !(schema = read_schema(&file, arena, error)))
        return schema;
    g_mutex_lock(&lock);
    g_free(last_identity);
    g_free(last_schema);
    last_identity = g_steal_pointer(&identity);
    last_schema = g_strdup(schema);
    g_mutex_unlock(&lock);
    return schema;
}

/* "none" turns a property off. */
static const char *schema_property(const SkepLayout *layout, const char *key) {
    const char *value = skep_layout_property(layout, key);
    return value && *value && strcmp(value, "none") != 0 ? value : NULL;
}

bool skep_avro_given_schema(const SkepLayout *layout, SkepArena *arena, const char **text, GError **error) {
    const char *url = schema_property(layout, SKEP_AVRO_URL_KEY);
    *text = schema_property(layout, SKEP_AVRO_LITERAL_KEY);
    return *text || !url || (*text = schema_at(url, arena, error)) != NULL;
}

const SkepAvroSchema *skep_avro_table_schema(const SkepLayout *layout, const char *given, SkepArena *arena,
                                             const char **canonical, GError **error) {
    const char *text = given ? given : make_table_schema(layout, arena, error);
    if (!text)
        return NULL;
    const SkepAvroSchema *schema = skep_avro_schema_parse(text, strlen(text), arena, canonical, error);
    if (schema && schema->kind != SKEP_AVRO_RECORD) {
        fail_type("a table needs a record, and this is of the type ", schema->name, error);
        return NULL;
    }
    return schema && skep_avro_hive_type(schema, error) ? schema : NULL;
}

/* Names. The keys in lower case start with a space, which no Avro name has. */

static char *name_key(const char *name, bool in_any_case) {
    g_autofree char *spaced = g_strconcat(" ", name, NULL);
    return in_any_case ? g_ascii_strdown(spaced, -1) : g_strdup(name);
}

GHashTable *skep_avro_names_new(const SkepAvroSchema *record) {
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t number = record->n_members; number > 0; number--) {
        const char *name = record->members[number - 1].name;
        g_hash_table_insert(names, name_key(name, false), GUINT_TO_POINTER(number));
        g_hash_table_insert(names, name_key(name, true), GUINT_TO_POINTER(number));
    }
    return names;
}

int skep_avro_names_find(GHashTable *names, const char *name, bool in_any_case) {
    g_autofree char *key = name_key(name, in_any_case);
    return (int)GPOINTER_TO_UINT(g_hash_table_lookup(names, key)) - 1;
}
