/* The walk follows the table's types, so no tangle in a file's can make it deep or long. */
#include "storage/formats/orc/schema.h"

#include "storage/formats/fields.h"
#include "storage/formats/orc/convert.h"
#include "storage/formats/orc/events.h"

/* Of a decimal from Hive 0.11 or 0.12, which had no precision. */
#define UNBOUNDED_SCALE 10
#define MAX_TEXT_LENGTH 65535

static const SkepTypeKind type_kinds[] = {
    [ORC__KIND__BOOLEAN] = SKEP_TYPE_BOOLEAN,
    [ORC__KIND__BYTE] = SKEP_TYPE_TINYINT,
    [ORC__KIND__SHORT] = SKEP_TYPE_SMALLINT,
    [ORC__KIND__INT] = SKEP_TYPE_INT,
    [ORC__KIND__LONG] = SKEP_TYPE_BIGINT,
    [ORC__KIND__FLOAT] = SKEP_TYPE_FLOAT,
    [ORC__KIND__DOUBLE] = SKEP_TYPE_DOUBLE,
    [ORC__KIND__STRING] = SKEP_TYPE_STRING,
    [ORC__KIND__BINARY] = SKEP_TYPE_BINARY,
    [ORC__KIND__TIMESTAMP] = SKEP_TYPE_TIMESTAMP,
    [ORC__KIND__LIST] = SKEP_TYPE_ARRAY,
    [ORC__KIND__MAP] = SKEP_TYPE_MAP,
    [ORC__KIND__STRUCT] = SKEP_TYPE_STRUCT,
    [ORC__KIND__UNION] = SKEP_TYPE_UNION,
    [ORC__KIND__DECIMAL] = SKEP_TYPE_DECIMAL,
    [ORC__KIND__DATE] = SKEP_TYPE_DATE,
    [ORC__KIND__VARCHAR] = SKEP_TYPE_VARCHAR,
    [ORC__KIND__CHAR] = SKEP_TYPE_CHAR,
    [ORC__KIND__INSTANT] = SKEP_TYPE_TIMESTAMP_LOCAL,
};

bool skep_orc_kind_of(const SkepType *type, Orc__Kind *kind) {
    for (*kind = 0; *kind < G_N_ELEMENTS(type_kinds); ++*kind) {
        if (type_kinds[*kind] == type->kind)
            return true;
    }
    return false;
}

typedef struct {
    const Orc__Footer *footer;
    SkepOrcSchema *schema;
} Matcher;

static bool check_types(const Orc__Footer *footer, GError **error) {
    for (size_t id = 0; id < footer->n_types; id++) {
        const Orc__Type *type = footer->types[id];
        bool is_sound = type->kind != ORC__KIND__STRUCT || type->n_names == type->n_children;
        if (type->kind == ORC__KIND__DECIMAL && type->precision > 0)
            is_sound = type->precision <= SKEP_MAX_PRECISION && type->scale <= type->precision;
        for (size_t i = 0; i < type->n_children; i++)
            is_sound &= type->children[i] > id && type->children[i] < footer->n_types;
        if (!is_sound)
            return skep_orc_damaged(error, "the type of its column %zu is damaged", id);
    }
    return footer->n_types > 0 || footer->n_stripes == 0 || skep_orc_damaged(error, "it has no types");
}

static const SkepType *stored_type(const Orc__Type *type) {
    SkepTypeKind kind = type->kind < G_N_ELEMENTS(type_kinds) ? type_kinds[type->kind] : SKEP_TYPE_ARRAY;
    if (kind == SKEP_TYPE_DECIMAL)
        return type->precision ? skep_type_decimal((int)type->precision, (int)type->scale)
                               : skep_type_decimal(SKEP_MAX_PRECISION, UNBOUNDED_SCALE);
    if (kind == SKEP_TYPE_CHAR || kind == SKEP_TYPE_VARCHAR)
        return skep_type_chars(kind,
                               type->length ? (int)MIN(type->length, MAX_TEXT_LENGTH) : MAX_TEXT_LENGTH);
    return kind < SKEP_TYPE_ARRAY ? skep_type(kind) : NULL;
}

static bool is_encrypted(const Orc__Footer *footer, uint32_t id) {
    for (size_t i = 0; footer->encryption && i < footer->encryption->n_variants; i++) {
        if (footer->encryption->variants[i]->column == id || footer->encryption->variants[i]->column == 0)
            return true;
    }
    return false;
}

/* From names to the places of their children's numbers: as each is spelt, and failing that in lower case. */
static GHashTable *index_names(const Orc__Type *type) {
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = type->n_names; i-- > 0;)
        g_hash_table_insert(names, skep_fold_name(type->names[i], strlen(type->names[i])),
                            &type->children[i]);
    for (size_t i = type->n_names; i-- > 0;)
        g_hash_table_insert(names, g_strdup(type->names[i]), &type->children[i]);
    return names;
}

/* `names` is NULL to go by position. */
static const uint32_t *find_child(const Orc__Type *parent, GHashTable *names, uint32_t i, const char *name) {
    if (!names)
        return i < parent->n_children ? &parent->children[i] : NULL;
    g_autofree char *lower = skep_fold_name(name, strlen(name));
    const uint32_t *id = g_hash_table_lookup(names, name);
    return id ? id : g_hash_table_lookup(names, lower);
}

/* Structs within `n_levels` of this column go by position. */
static SkepOrcColumn match(const Matcher *matcher, const uint32_t *id, const SkepType *type, int n_levels) {
    matcher->schema->memory_bytes += sizeof(SkepOrcColumn);
    if (!id)
        return (SkepOrcColumn){.type = type};
    const Orc__Type *stored = matcher->footer->types[*id];
    SkepOrcColumn column = {.state = SKEP_ORC_COLUMN_MISMATCHED,
                            .id = *id,
                            .kind = stored->kind,
                            .stored = stored_type(stored),
                            .type = type};
    Orc__Kind kind;
    if (is_encrypted(matcher->footer, *id)) {
        column.state = SKEP_ORC_COLUMN_ENCRYPTED;
    } else if (!skep_type_is_nested(type)) {
        if (column.stored && skep_orc_can_convert(column.stored, type))
            column.state = SKEP_ORC_COLUMN_READABLE;
    } else if (skep_orc_kind_of(type, &kind) && kind == stored->kind &&
               (kind == ORC__KIND__STRUCT || stored->n_children == type->n_children)) {
        g_autoptr(GHashTable) names = kind == ORC__KIND__STRUCT && n_levels <= 0 ? index_names(stored) : NULL;
        column.state = SKEP_ORC_COLUMN_READABLE;
        column.children = g_new(SkepOrcColumn, type->n_children);
        for (uint32_t i = 0; i < type->n_children; i++)
            column.children[i] =
                match(matcher, find_child(stored, names, i, names ? type->child_names[i] : NULL),
                      type->children[i], n_levels - 1);
    }
    return column;
}

/* Hive once wrote _col0, _col1 and so on. */
static bool has_real_names(const Orc__Type *root) {
    for (size_t i = 0; i < root->n_names; i++) {
        const char *name = root->names[i];
        if (!g_str_has_prefix(name, "_col") || !name[4] || name[4 + strspn(name + 4, "0123456789")])
            return true;
    }
    return false;
}

/* Its rows are events that insert, update and delete the table's. A table that declares them may read them.
 */
static bool holds_transactions(const Orc__Type *root, const SkepLayout *layout) {
    bool matches = root->kind == ORC__KIND__STRUCT && root->n_names == SKEP_N_EVENT_NUMBERS + 1;
    for (uint32_t i = 0; matches && i < root->n_names; i++)
        matches = g_ascii_strcasecmp(root->names[i], skep_event_field_name(i)) == 0;
    return matches &&
           (skep_layout_property(layout, SKEP_ORC_EVENTS_KEY) || layout->n_fields != root->n_names ||
            g_ascii_strcasecmp(layout->fields[0].name, root->names[0]) != 0);
}

bool skep_orc_schema_init(SkepOrcSchema *schema, const SkepLayout *layout, const Orc__Footer *footer,
                          GError **error) {
    uint32_t n_numbers = skep_layout_property(layout, SKEP_ORC_EVENTS_KEY) ? SKEP_N_EVENT_NUMBERS : 0;
    *schema = (SkepOrcSchema){.n_fields = layout->n_fields + n_numbers};
    schema->fields = g_new0(SkepOrcColumn, schema->n_fields);
    if (!check_types(footer, error))
        return false;
    if (footer->n_types == 0)
        return true;
    const Orc__Type *root = footer->types[0];
    schema->holds_events = holds_transactions(root, layout);
    if (schema->holds_events && !n_numbers)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "it holds the events of a transactional table, and only such a table can read it");
    for (uint32_t i = 0; i < n_numbers; i++)
        schema->fields[layout->n_fields + i] =
            match(&(Matcher){footer, schema}, schema->holds_events ? &root->children[i] : NULL,
                  skep_event_number_type(i), 0);
    uint32_t parent = schema->holds_events ? root->children[SKEP_N_EVENT_NUMBERS] : 0;
    root = footer->types[parent];
    if (parent && root->kind != ORC__KIND__STRUCT)
        return skep_orc_damaged(error, "its events have no rows");
    schema->has_root = root->kind == ORC__KIND__STRUCT;
    int n_levels = skep_orc_read_options(layout).n_positional_levels;
    if (n_levels == 0 && !has_real_names(root))
        n_levels = 1;
    g_autoptr(GHashTable) names = schema->has_root && n_levels == 0 ? index_names(root) : NULL;
    static const uint32_t root_id = 0;
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepField *field = &layout->fields[i];
        const uint32_t *id = schema->has_root ? find_child(root, names, i, field->name)
                             : i == 0         ? &root_id
                                              : NULL;
        schema->fields[i] = match(&(Matcher){footer, schema}, id, field->type, n_levels - 1);
        schema->fields[i].parent = parent;
    }
    return true;
}

typedef struct {
    const Orc__Footer *footer;
    SkepArena *arena;
    bool *is_seen; /* by id: in a sound file each type has one parent */
} Describer;

static const SkepType *describe(const Describer *describer, uint32_t id, int depth);

static SkepField *describe_children(const Describer *describer, const Orc__Type *type, int depth) {
    SkepField *fields = skep_arena_new0(describer->arena, SkepField, type->n_children);
    for (size_t i = 0; i < type->n_children; i++)
        fields[i] = (SkepField){i < type->n_names ? skep_arena_strdup(describer->arena, type->names[i]) : "",
                                describe(describer, type->children[i], depth + 1)};
    return fields;
}

static const SkepType *describe(const Describer *describer, uint32_t id, int depth) {
    const Orc__Type *type = describer->footer->types[id];
    if (describer->is_seen[id] || depth > SKEP_MAX_TYPE_DEPTH || type->kind >= G_N_ELEMENTS(type_kinds) ||
        (type->kind == ORC__KIND__LIST && type->n_children != 1) ||
        (type->kind == ORC__KIND__MAP && type->n_children != 2))
        return NULL;
    describer->is_seen[id] = true;
    const SkepType *stored = stored_type(type);
    if (stored) /* no CHAR is so long */
        return stored->kind == SKEP_TYPE_CHAR && stored->length > UINT8_MAX ? skep_type(SKEP_TYPE_STRING)
                                                                            : stored;
    return skep_type_of_fields(type_kinds[type->kind], (uint32_t)type->n_children,
                               describe_children(describer, type, depth));
}

bool skep_orc_schema_describe(const Orc__Footer *footer, SkepArena *arena, uint32_t *n_fields,
                              SkepField **fields, GError **error) {
    *n_fields = 0;
    if (!check_types(footer, error))
        return false;
    if (footer->n_types == 0)
        return true;
    const Orc__Type *root = footer->types[0];
    if (holds_transactions(root, &(SkepLayout){0}))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "it belongs to a transactional table, which only its metastore can describe");
    Describer describer = {footer, arena, skep_arena_new0(arena, bool, footer->n_types)};
    bool has_root = root->kind == ORC__KIND__STRUCT;
    *n_fields = has_root ? (uint32_t)root->n_children : 1;
    *fields = has_root ? describe_children(&describer, root, 0)
                       : skep_arena_copy(arena, &(SkepField){"_col0", describe(&describer, 0, 1)},
                                         sizeof(SkepField));
    return true;
}

static void free_columns(SkepOrcColumn *columns, uint32_t n_columns) {
    for (uint32_t i = 0; i < n_columns; i++) {
        if (columns[i].children)
            free_columns(columns[i].children, columns[i].type->n_children);
    }
    g_free(columns);
}

void skep_orc_schema_clear(SkepOrcSchema *schema) {
    free_columns(schema->fields, schema->n_fields);
}

uint64_t *skep_orc_rows_with_tag(const SkepVector *tags, uint32_t tag, SkepArena *arena) {
    uint64_t *rows = skep_bits_new(arena, tags->n_rows, false);
    for (size_t i = 0; i < tags->n_rows; i++)
        rows[i / 64] |= (uint64_t)(skep_load(tags->data, tags->phys, i) == tag) << i % 64;
    return rows;
}
