/* The schema is a tree in depth-first order. It is followed only as deep as the table's types go. The numbers
 * in each loop over fields are the ids of the specification's parquet.thrift. */
#include "storage/formats/parquet/schema.h"

#include "storage/formats/fields.h"
#include "storage/formats/parquet/options.h"

typedef struct {
    SkepCompactBinary name;
    int32_t physical, length, repetition, n_children, converted, precision, scale;
    int logical, n_bits; /* of an integer, or 0 */
    bool is_unsigned, is_instant;
    int64_t nanos_per_unit;
    uint32_t first_leaf;
    uint32_t size; /* in elements, with all that is below it */
} Element;

static void read_logical_type(SkepCompactReader *reader, Element *element) {
    for (int kind = skep_compact_struct(reader); skep_compact_next(reader, &kind);) {
        element->logical = kind;
        for (int id = skep_compact_struct(reader); skep_compact_next(reader, &id);) {
            if (kind == SKEP_PARQUET_LOGICAL_DECIMAL && id <= 2) {
                *(id == 1 ? &element->scale : &element->precision) = skep_compact_i32(reader);
            } else if (kind == SKEP_PARQUET_LOGICAL_TIMESTAMP && id == 1) {
                element->is_instant = skep_compact_bool(reader);
            } else if (kind == SKEP_PARQUET_LOGICAL_TIMESTAMP && id == 2) {
                unsigned unit = (unsigned)skep_compact_choice(reader);
                element->nanos_per_unit =
                    skep_parquet_nanos_per_unit[unit < SKEP_PARQUET_TIME_UNITS ? unit : 0];
            } else if (kind == SKEP_PARQUET_LOGICAL_INTEGER && id == 1) {
                element->n_bits = reader->at < reader->end ? *reader->at : 0; /* a single byte */
                skep_compact_skip(reader);
            } else if (kind == SKEP_PARQUET_LOGICAL_INTEGER && id == 2) {
                element->is_unsigned = !skep_compact_bool(reader);
            } else {
                skep_compact_skip(reader);
            }
        }
    }
}

static void adopt_converted_type(Element *element) {
    int converted = element->converted;
    if (converted == SKEP_PARQUET_CONVERTED_DECIMAL) {
        element->logical = SKEP_PARQUET_LOGICAL_DECIMAL;
    } else if (converted == SKEP_PARQUET_CONVERTED_DATE) {
        element->logical = SKEP_PARQUET_LOGICAL_DATE;
    } else if (converted == SKEP_PARQUET_CONVERTED_TIMESTAMP_MILLIS ||
               converted == SKEP_PARQUET_CONVERTED_TIMESTAMP_MICROS) {
        element->logical = SKEP_PARQUET_LOGICAL_TIMESTAMP;
        element->is_instant = true;
        element->nanos_per_unit = converted == SKEP_PARQUET_CONVERTED_TIMESTAMP_MILLIS ? 1000000 : 1000;
    }
    element->is_unsigned =
        converted >= SKEP_PARQUET_CONVERTED_UINT_8 && converted <= SKEP_PARQUET_CONVERTED_UINT_64;
    if (converted >= SKEP_PARQUET_CONVERTED_UINT_8 && converted <= SKEP_PARQUET_CONVERTED_INT_16)
        element->n_bits = 8 << (converted - SKEP_PARQUET_CONVERTED_UINT_8) % 4;
}

static Element read_element(SkepCompactReader *reader) {
    Element element = {.physical = -1, .converted = SKEP_PARQUET_CONVERTED_NONE};
    int32_t *const numbers[] = {
        [1] = &element.physical,  [2] = &element.length, [3] = &element.repetition, [5] = &element.n_children,
        [6] = &element.converted, [7] = &element.scale,  [8] = &element.precision,
    };
    for (int id = 0; skep_compact_next(reader, &id);) {
        if ((unsigned)id < G_N_ELEMENTS(numbers) && numbers[id])
            *numbers[id] = skep_compact_i32(reader);
        else if (id == 4)
            element.name = skep_compact_binary(reader);
        else if (id == 10)
            read_logical_type(reader, &element);
        else
            skep_compact_skip(reader);
    }
    if (!element.logical)
        adopt_converted_type(&element);
    return element;
}

/* Decimals get the greatest precision, because nothing makes a writer keep to the one that it declares. */
static const SkepType *stored_type(const Element *element, const SkepType *field_type) {
    static const SkepTypeKind plain_kinds[] = {
        SKEP_TYPE_BOOLEAN, SKEP_TYPE_INT,    SKEP_TYPE_BIGINT, SKEP_TYPE_TIMESTAMP,
        SKEP_TYPE_FLOAT,   SKEP_TYPE_DOUBLE, SKEP_TYPE_STRING, SKEP_TYPE_STRING,
    };
    SkepTypeKind kind = plain_kinds[element->physical];
    if (element->logical == SKEP_PARQUET_LOGICAL_UNKNOWN)
        return skep_type(SKEP_TYPE_VOID);
    if (element->logical == SKEP_PARQUET_LOGICAL_DECIMAL) {
        bool is_held = (kind == SKEP_TYPE_INT || kind == SKEP_TYPE_BIGINT || kind == SKEP_TYPE_STRING) &&
                       element->scale >= 0 && MAX(element->scale, element->precision) <= SKEP_MAX_PRECISION;
        return is_held ? skep_type_decimal(SKEP_MAX_PRECISION, element->scale) : NULL;
    }
    /* Hive reads a timestamp as the number that is stored: of an INT96, the nanoseconds of its day. */
    if (kind == SKEP_TYPE_TIMESTAMP && field_type->kind == SKEP_TYPE_BIGINT)
        return field_type;
    if (element->logical == SKEP_PARQUET_LOGICAL_TIMESTAMP && !skep_type_is_numeric(field_type))
        return kind == SKEP_TYPE_BIGINT && element->nanos_per_unit ? skep_type(SKEP_TYPE_TIMESTAMP) : NULL;
    if (element->logical == SKEP_PARQUET_LOGICAL_DATE)
        return kind == SKEP_TYPE_INT ? skep_type(SKEP_TYPE_DATE) : NULL;
    if (element->is_unsigned && kind == SKEP_TYPE_INT)
        return skep_type(SKEP_TYPE_BIGINT);
    if (element->is_unsigned && kind == SKEP_TYPE_BIGINT)
        return skep_type_decimal(SKEP_MAX_PRECISION, 0);
    if (kind == SKEP_TYPE_INT && field_type->kind == SKEP_TYPE_DATE)
        return field_type;
    return skep_type(kind);
}

static bool is_leaf(const Element *element) {
    return element->n_children == 0 && element->physical >= 0;
}

static bool is_sound(const Element *element) {
    if (element->n_children < 0 || (uint32_t)element->repetition > SKEP_PARQUET_REPEATED ||
        !element->name.bytes)
        return false;
    return !is_leaf(element) || element->physical < SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY ||
           (element->physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY && element->length > 0);
}

/* Sets each element's size, from the last to the first. Fails unless they make one tree. */
static bool measure(Element *elements, uint32_t n_elements) {
    for (uint32_t i = n_elements; i-- > 0;) {
        uint32_t end = i + 1;
        for (int32_t child = 0; child < elements[i].n_children; child++) {
            if (end == n_elements)
                return false;
            end += elements[end].size;
        }
        elements[i].size = end - i;
    }
    return n_elements > 0 && elements[0].size == n_elements;
}

/* Matching */

typedef struct {
    SkepParquetSchema *schema;
    bool is_by_position;
} Matcher;

/* The levels of what holds an element. */
typedef struct {
    unsigned definition, repetition;
    bool is_child;
    bool is_counted; /* the element's own repetition is among them: it is what a list repeats */
} Depth;

static SkepParquetColumn *new_columns(SkepParquetSchema *schema, uint32_t n_columns) {
    SkepParquetColumn *columns = g_new0(SkepParquetColumn, n_columns);
    g_ptr_array_add(schema->allocations, columns);
    schema->memory_bytes += n_columns * sizeof *columns;
    return columns;
}

static void match_leaf(const Matcher *matcher, SkepParquetColumn *column, const Element *element) {
    static const uint8_t value_bytes[] = {0, 4, 8, 12, 4, 8, 0};
    bool is_fixed = element->physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY;
    column->guide = matcher->schema->leaves->pdata[element->first_leaf] = column;
    column->physical = element->physical;
    column->value_bytes = is_fixed ? (uint32_t)element->length : value_bytes[element->physical];
    column->type = column->field_type->kind == SKEP_TYPE_VOID ? column->field_type
                                                              : stored_type(element, column->field_type);
    column->is_unsigned = element->is_unsigned;
    column->is_instant = element->is_instant;
    column->nanos_per_unit = element->nanos_per_unit;
}

/* A group none of whose children are wanted still has a shape, which its first leaf gives. */
static const SkepParquetColumn *borrow_guide(const Matcher *matcher, const Element *element, Depth depth) {
    while (element->n_children > 0 && depth.definition < UINT8_MAX) {
        element++;
        depth.definition += element->repetition != SKEP_PARQUET_REQUIRED;
        depth.repetition += element->repetition == SKEP_PARQUET_REPEATED;
    }
    if (!is_leaf(element))
        return NULL;
    SkepParquetColumn *guide = new_columns(matcher->schema, 1);
    *guide = (SkepParquetColumn){.field_type = skep_type(SKEP_TYPE_VOID),
                                 .max_definition = (uint8_t)depth.definition,
                                 .max_repetition = (uint8_t)depth.repetition,
                                 .is_child = true};
    match_leaf(matcher, guide, element);
    return guide;
}

static void match(const Matcher *matcher, SkepParquetColumn *column, const Element *element, Depth depth);

/* Of names that differ only in case, the first is taken. */
static void match_fields(const Matcher *matcher, SkepParquetColumn *columns, const char *const *names,
                         uint32_t n_columns, const Element *group, Depth depth) {
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < n_columns; i++)
        g_hash_table_insert(by_name, skep_fold_name(names[i], strlen(names[i])), &columns[i]);
    const Element *element = group + 1;
    for (uint32_t i = 0; i < (uint32_t)group->n_children; i++, element += element->size) {
        g_autofree char *name = skep_fold_name((const char *)element->name.bytes, element->name.length);
        SkepParquetColumn *column = !matcher->is_by_position ? g_hash_table_lookup(by_name, name)
                                    : i < n_columns          ? &columns[i]
                                                             : NULL;
        if (column && !column->is_present)
            match(matcher, column, element, depth);
    }
}

/* Older writers repeat a list's elements themselves, and newer ones a group that wraps each. */
static bool is_wrapper(const Element *repeated) {
    static const char suffix[] = "_tuple";
    size_t length = repeated->name.length, suffix_length = sizeof suffix - 1;
    return repeated->n_children == 1 && repeated[1].repetition != SKEP_PARQUET_REPEATED &&
           !(length == 5 && memcmp(repeated->name.bytes, "array", length) == 0) &&
           !(length >= suffix_length &&
             memcmp(repeated->name.bytes + length - suffix_length, suffix, suffix_length) == 0);
}

/* `repeated` is what a list or map repeats, and `is_bare` if no group of its own holds it. */
static bool match_repeated(const Matcher *matcher, SkepParquetColumn *column, const Element *repeated,
                           bool is_bare, Depth depth) {
    depth.definition++;
    depth.repetition++;
    if (column->field_type->kind == SKEP_TYPE_ARRAY) {
        depth.is_counted = is_bare || !is_wrapper(repeated);
        match(matcher, &column->children[0], repeated + !depth.is_counted, depth);
        return true;
    }
    /* A list of structs is a map from their first fields to their second. */
    if (is_wrapper(repeated) && repeated[1].n_children >= 2)
        depth.definition += (++repeated)->repetition == SKEP_PARQUET_OPTIONAL;
    if (repeated->n_children == 0)
        return false;
    match(matcher, &column->children[0], repeated + 1, depth);
    if (repeated->n_children >= 2)
        match(matcher, &column->children[1], repeated + 1 + repeated[1].size, depth);
    return true;
}

static bool match_nested(const Matcher *matcher, SkepParquetColumn *column, const Element *element,
                         bool is_bare, Depth depth) {
    const SkepType *type = column->field_type;
    column->children = new_columns(matcher->schema, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++)
        column->children[i].field_type = type->children[i];
    if (type->phys == SKEP_PHYS_LIST) {
        bool holds_repeated = element->n_children == 1 && element[1].repetition == SKEP_PARQUET_REPEATED;
        if (!(is_bare || holds_repeated) ||
            !match_repeated(matcher, column, element + !is_bare, is_bare, depth))
            return false;
    } else if (type->kind == SKEP_TYPE_STRUCT && !is_bare && !is_leaf(element)) {
        match_fields(matcher, column->children, type->child_names, type->n_children, element, depth);
    } else {
        return false;
    }
    for (uint32_t i = 0; i < type->n_children && !column->guide; i++)
        column->guide = column->children[i].guide;
    if (!column->guide) {
        depth.definition += is_bare;
        depth.repetition += is_bare;
        column->guide = borrow_guide(matcher, element, depth);
    }
    return column->guide != NULL;
}

static void match(const Matcher *matcher, SkepParquetColumn *column, const Element *element, Depth depth) {
    bool is_bare = !depth.is_counted && element->repetition == SKEP_PARQUET_REPEATED;
    bool is_nested = skep_type_is_nested(column->field_type);
    if (is_nested && !is_bare && element->logical == SKEP_PARQUET_LOGICAL_UNKNOWN)
        return; /* it holds only NULLs */
    depth.definition += !depth.is_counted && element->repetition == SKEP_PARQUET_OPTIONAL;
    column->is_present = true;
    column->is_child = depth.is_child;
    column->max_definition = (uint8_t)depth.definition;
    column->max_repetition = (uint8_t)depth.repetition;
    if (is_nested)
        column->is_misshapen = !match_nested(matcher, column, element, is_bare,
                                             (Depth){depth.definition, depth.repetition, true, false});
    else if (is_leaf(element) && !is_bare)
        match_leaf(matcher, column, element);
    else
        column->is_misshapen = true;
}

void skep_parquet_schema_init(SkepParquetSchema *schema, const SkepLayout *layout) {
    *schema = (SkepParquetSchema){.leaves = g_ptr_array_new(),
                                  .allocations = g_ptr_array_new_with_free_func(g_free)};
    schema->columns = new_columns(schema, layout->n_fields);
    for (uint32_t field = 0; field < layout->n_fields; field++)
        schema->columns[field].field_type = layout->fields[field].type;
}

/* Adds a NULL to `leaves` for each of the file's. */
static GArray *read_elements(SkepCompactReader *reader, GPtrArray *leaves) {
    GArray *elements = g_array_new(false, false, sizeof(Element));
    for (uint32_t n_left = skep_compact_structs(reader); n_left > 0 && !reader->failed; n_left--) {
        Element element = read_element(reader);
        skep_compact_require(reader, is_sound(&element));
        element.first_leaf = leaves->len;
        if (elements->len > 0 && is_leaf(&element))
            g_ptr_array_add(leaves, NULL);
        g_array_append_val(elements, element);
    }
    skep_compact_require(reader, measure((Element *)elements->data, elements->len));
    return elements;
}

void skep_parquet_schema_read(SkepParquetSchema *schema, const SkepLayout *layout,
                              SkepCompactReader *reader) {
    g_autoptr(GArray) elements = read_elements(reader, schema->leaves);
    if (reader->failed)
        return;

    Matcher matcher = {schema, skep_parquet_read_options(layout).is_by_position};
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t field = 0; field < layout->n_fields; field++)
        g_ptr_array_add(names, (void *)layout->fields[field].name);
    match_fields(&matcher, schema->columns, (const char *const *)names->pdata, names->len,
                 (Element *)elements->data, (Depth){0});
    for (guint leaf = 0; leaf < schema->leaves->len; leaf++) {
        SkepParquetColumn *column = schema->leaves->pdata[leaf];
        if (column)
            column->slot = schema->n_slots++;
    }
}

void skep_parquet_schema_clear(SkepParquetSchema *schema) {
    g_ptr_array_unref(schema->leaves);
    g_ptr_array_unref(schema->allocations);
}

/* Describing: the types under which the matching above reads all of a file */

static const SkepType *describe_leaf(const Element *element) {
    const SkepType *type = stored_type(element, skep_type(SKEP_TYPE_STRING));
    if (!type)
        return NULL;
    if (element->logical == SKEP_PARQUET_LOGICAL_DECIMAL)
        return skep_type_decimal(MAX(MAX(element->precision, element->scale), 1), element->scale);
    if (type->kind == SKEP_TYPE_DECIMAL) /* an unsigned INT64 */
        return skep_type_decimal(20, 0);
    if (element->physical == SKEP_PARQUET_INT32 && (element->n_bits == 8 || element->n_bits == 16))
        return skep_type(SKEP_TYPE_TINYINT + (element->n_bits == 16) + element->is_unsigned);
    bool is_text =
        element->logical == SKEP_PARQUET_LOGICAL_STRING || element->logical == SKEP_PARQUET_LOGICAL_ENUM ||
        element->logical == SKEP_PARQUET_LOGICAL_JSON || element->converted == SKEP_PARQUET_CONVERTED_UTF8 ||
        element->converted == SKEP_PARQUET_CONVERTED_ENUM ||
        element->converted == SKEP_PARQUET_CONVERTED_JSON;
    return type->kind == SKEP_TYPE_STRING && !is_text ? skep_type(SKEP_TYPE_BINARY) : type;
}

static const SkepType *describe(SkepArena *arena, const Element *element, bool is_counted, int depth);

static SkepField *describe_children(SkepArena *arena, const Element *group, int depth) {
    SkepField *fields = skep_arena_new0(arena, SkepField, group->n_children);
    const Element *element = group + 1;
    for (int32_t i = 0; i < group->n_children; i++, element += element->size)
        fields[i] =
            (SkepField){skep_arena_strndup(arena, (const char *)element->name.bytes, element->name.length),
                        describe(arena, element, false, depth + 1)};
    return fields;
}

static const SkepType *array_of(const SkepType *element) {
    return element ? skep_type_nested(SKEP_TYPE_ARRAY, 1, &element, NULL) : NULL;
}

static const SkepType *describe(SkepArena *arena, const Element *element, bool is_counted, int depth) {
    if (depth > SKEP_MAX_TYPE_DEPTH)
        return NULL;
    if (!is_counted && element->repetition == SKEP_PARQUET_REPEATED)
        return array_of(describe(arena, element, true, depth + 1));
    if (element->n_children == 0)
        return is_leaf(element) ? describe_leaf(element) : NULL;
    const Element *inner = element + 1;
    bool holds_repeated = element->n_children == 1 && inner->repetition == SKEP_PARQUET_REPEATED;
    bool is_map = element->logical == SKEP_PARQUET_LOGICAL_MAP ||
                  element->converted == SKEP_PARQUET_CONVERTED_MAP ||
                  element->converted == SKEP_PARQUET_CONVERTED_MAP_KEY_VALUE;
    bool is_list =
        element->logical == SKEP_PARQUET_LOGICAL_LIST || element->converted == SKEP_PARQUET_CONVERTED_LIST;
    if (holds_repeated && (is_list || (is_map && inner->n_children != 2)))
        return array_of(describe(arena, inner + is_wrapper(inner), !is_wrapper(inner), depth + 1));
    is_map &= holds_repeated;
    return skep_type_of_fields(is_map ? SKEP_TYPE_MAP : SKEP_TYPE_STRUCT,
                               (uint32_t)element[is_map].n_children,
                               describe_children(arena, &element[is_map], depth));
}

SkepField *skep_parquet_schema_describe(SkepCompactReader *reader, SkepArena *arena, uint32_t *n_fields) {
    g_autoptr(GPtrArray) leaves = g_ptr_array_new();
    g_autoptr(GArray) elements = read_elements(reader, leaves);
    if (reader->failed)
        return NULL;
    const Element *root = (Element *)elements->data;
    *n_fields = (uint32_t)root->n_children;
    return describe_children(arena, root, 0);
}
