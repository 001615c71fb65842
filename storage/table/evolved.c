/* The stored layout travels in properties, which are part of a plan and of the cache's keys already. */
#include "storage/table/evolved.h"
#include "common/cast.h"
#include "storage/formats/orc/orc.h"
#include "storage/table/layout.h"

#define FORMAT_KEY "skep.stored.format"
#define COLUMN_PREFIX                                                                                        \
    "skep.stored.column." /* and its number; the value is the type, a newline and the name */

typedef struct {
    SkepFileIndex base;
    SkepArena *arena;
    SkepLayout stored;
    SkepFileIndex *stored_index;
    bool *is_unchanged; /* for each of the table's fields */
} Index;

typedef struct {
    const SkepLayout *layout;
    SkepReadSpec stored_spec;
    void *stored_reader;
    uint32_t n_rows;
} Reader;

const SkepLayout *skep_layout_evolve(const SkepLayout *stored, const SkepTable *table, SkepArena *arena) {
    if (stored->n_fields == table->n_fields &&
        skep_fields_equal(stored->n_fields, stored->fields, table->fields))
        return stored;
    /* ORC converts from each file's own schema, by its own rules. */
    if (skep_table_has_one_schema(table, stored->format) || stored->format == &skep_orc_format) {
        SkepLayout *layout = skep_arena_copy(arena, stored, sizeof *stored);
        layout->n_fields = table->n_fields;
        layout->fields = table->fields;
        return layout;
    }
    SkepProperty *added = skep_arena_new0(arena, SkepProperty, stored->n_fields + 1);
    for (uint32_t i = 0; i < stored->n_fields; i++) {
        /* What no cast can convert, such as a struct that gained fields, the format reads as the new type. */
        const SkepType *type = stored->fields[i].type;
        if (i < table->n_fields && !skep_cast_is_allowed(type, table->fields[i].type))
            type = table->fields[i].type;
        added[i] = (SkepProperty){skep_arena_printf(arena, COLUMN_PREFIX "%010u", i),
                                  skep_arena_printf(arena, "%s\n%s", type->name, stored->fields[i].name)};
    }
    added[stored->n_fields] = (SkepProperty){FORMAT_KEY, stored->format->name};
    SkepProperties properties = {stored->n_properties, stored->properties};
    skep_properties_merge(&properties, stored->n_fields + 1, added, arena);
    SkepLayout layout = {.format = &skep_evolved_format,
                         .serde = stored->serde,
                         .n_fields = table->n_fields,
                         .fields = table->fields,
                         .n_properties = properties.n_items,
                         .properties = properties.items};
    return skep_arena_copy(arena, &layout, sizeof layout);
}

const SkepFormat *skep_layout_stored_format(const SkepLayout *layout) {
    return layout->format == &skep_evolved_format
               ? skep_format_of_plan(skep_layout_property(layout, FORMAT_KEY))
               : layout->format;
}

/* Gives its format. */
static const SkepFormat *unpack_layout(const SkepLayout *layout, SkepArena *arena, SkepLayout *stored,
                                       GError **error) {
    SkepField *fields = NULL;
    SkepProperty *properties = NULL;
    for (uint32_t i = 0; i < layout->n_properties; i++) {
        char *key = skep_arena_strdup(arena, layout->properties[i].key);
        char *value = skep_arena_strdup(arena, layout->properties[i].value);
        if (!g_str_has_prefix(key, COLUMN_PREFIX)) {
            skep_arena_append(arena, properties, stored->n_properties, ((SkepProperty){key, value}));
            continue;
        }
        const SkepType *type = skep_type_parse(strsep(&value, "\n"), error);
        if (!type)
            return NULL;
        skep_arena_append(arena, fields, stored->n_fields, ((SkepField){value, type}));
    }
    stored->serde = layout->serde;
    stored->fields = fields;
    stored->properties = properties;
    stored->format = skep_layout_stored_format(layout);
    return stored->format;
}

static void index_free(SkepFileIndex *base) {
    Index *index = (Index *)base;
    index->stored.format->index_free(index->stored_index);
    skep_arena_free(index->arena);
}

static SkepFileIndex *index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                GError **error) {
    SkepArena *arena = skep_arena_new();
    Index *index = skep_arena_new0(arena, Index, 1);
    index->arena = arena;
    const SkepFormat *format = unpack_layout(layout, arena, &index->stored, error);
    index->stored_index = format ? format->index_new(&index->stored, file, input, error) : NULL;
    if (!index->stored_index) {
        skep_arena_free(arena);
        return NULL;
    }
    index->is_unchanged = skep_arena_new0(arena, bool, layout->n_fields);
    for (uint32_t i = 0; i < MIN(layout->n_fields, index->stored.n_fields); i++)
        index->is_unchanged[i] = layout->fields[i].type == index->stored.fields[i].type;
    index->base = *index->stored_index;
    index->base.memory_bytes += skep_arena_size(arena);
    return &index->base;
}

static SkepBlockStatistics statistics(const SkepFileIndex *base, uint32_t block, uint32_t field) {
    const Index *index = (const Index *)base;
    if (index->is_unchanged[field] && index->stored.format->statistics)
        return index->stored.format->statistics(index->stored_index, block, field);
    return (SkepBlockStatistics){.n_nulls = -1, .n_distinct = -1};
}

static bool is_as_stored(const Reader *reader, uint32_t field) {
    const SkepLayout *stored = reader->stored_spec.layout;
    return field < stored->n_fields && stored->fields[field].type == reader->layout->fields[field].type;
}

static bool reader_bounds(void *state, uint32_t field, SkepBlockStatistics *out, GError **error) {
    const Reader *reader = state;
    const SkepFormat *format = reader->stored_spec.layout->format;
    return !format->reader_bounds || !is_as_stored(reader, field) ||
           format->reader_bounds(reader->stored_reader, field, out, error);
}

static bool reader_may_hold(void *state, uint32_t field, uint32_t n_values, const SkepValue *values,
                            bool *may_hold, GError **error) {
    const Reader *reader = state;
    const SkepFormat *format = reader->stored_spec.layout->format;
    return !format->reader_may_hold || !is_as_stored(reader, field) ||
           format->reader_may_hold(reader->stored_reader, field, n_values, values, may_hold, error);
}

static void reader_close(void *state) {
    Reader *reader = state;
    if (reader->stored_reader)
        reader->stored_spec.layout->format->reader_close(reader->stored_reader);
    g_free(reader);
}

static SkepReadSpec as_stored(SkepReadSpec spec) {
    const Index *index = (const Index *)spec.index;
    spec.layout = &index->stored;
    spec.index = index->stored_index;
    while (spec.n_wanted && spec.wanted[spec.n_wanted - 1] >= index->stored.n_fields)
        spec.n_wanted--;
    return spec;
}

static void block_ranges(const SkepReadSpec *spec, GArray *ranges) {
    SkepReadSpec stored = as_stored(*spec);
    if (stored.layout->format->block_ranges)
        stored.layout->format->block_ranges(&stored, ranges);
}

static void *reader_open(const SkepReadSpec *spec, GError **error) {
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){.layout = spec->layout, .stored_spec = as_stored(*spec)};
    reader->stored_reader = reader->stored_spec.layout->format->reader_open(&reader->stored_spec, error);
    if (!reader->stored_reader)
        g_clear_pointer(&reader, reader_close);
    return reader;
}

static bool reader_advance(void *state, uint32_t *n_rows, GError **error) {
    Reader *reader = state;
    bool ok =
        reader->stored_spec.layout->format->reader_advance(reader->stored_reader, &reader->n_rows, error);
    *n_rows = reader->n_rows;
    return ok;
}

static const SkepVector *reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error) {
    const Reader *reader = state;
    const SkepLayout *stored = reader->stored_spec.layout;
    const SkepType *type = reader->layout->fields[field].type;
    if (field >= stored->n_fields)
        return skep_vector_nulls(arena, type, selection ? selection->n_rows : reader->n_rows);
    const SkepVector *vector =
        stored->format->reader_read(reader->stored_reader, field, selection, arena, error);
    if (!vector || stored->fields[field].type == type)
        return vector;
    const SkepType *from = stored->fields[field].type;
    const SkepEnvironment *environment = reader->stored_spec.environment;
    vector = skep_vector_flatten(arena, vector);
    if (from->kind == SKEP_TYPE_TIMESTAMP && skep_type_is_integral(type)) {
        /* Here Hive wraps the seconds around, where CAST gives NULL. */
        vector = skep_cast(arena, vector, from, skep_type(SKEP_TYPE_BIGINT), environment, error);
        from = skep_type(SKEP_TYPE_BIGINT);
    }
    return skep_cast(arena, vector, from, type, environment, error);
}

static const SkepVector *reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    return reader->stored_spec.layout->format->reader_offsets(reader->stored_reader, selection, arena);
}

const SkepFormat skep_evolved_format = {.name = "ALTERED",
                                        .index_new = index_new,
                                        .index_free = index_free,
                                        .statistics = statistics,
                                        .block_ranges = block_ranges,
                                        .reader_open = reader_open,
                                        .reader_advance = reader_advance,
                                        .reader_read = reader_read,
                                        .reader_bounds = reader_bounds,
                                        .reader_may_hold = reader_may_hold,
                                        .reader_offsets = reader_offsets,
                                        .reader_close = reader_close};
