/* A leaf gets its reader when it is first asked for.
 *
 * Each value or gap of a leaf has two levels: how many of the optional and repeated things around it are
 * there, and which of the lists around it goes on. The entries that are instances of a column are those that
 * go on no list within it, and where the list that holds it has an element. */
#include "storage/formats/parquet/group.h"

#include "common/list.h"
#include "storage/formats/parquet/column.h"
#include "storage/formats/parquet/footer.h"

typedef struct {
    uint32_t row, level;
} Place;

typedef struct {
    SkepParquetColumnReader *reader;
    SkepParquetPageIndex index;
    /* For a child of a nested column */
    Place start, end;         /* of the window that was read last */
    SkepParquetLevels levels; /* of that window, in the arena of call number `call` */
    uint64_t call;
} Leaf;

typedef struct {
    SkepReadSpec spec;
    uint32_t first_row, n_rows; /* of the window */
    uint64_t n_calls;
    Leaf leaves[]; /* by slot */
} Reader;

static const SkepParquetSchema *schema_of(const SkepReadSpec *spec) {
    return &((const SkepParquetIndex *)spec->index)->schema;
}

static void add_chunk(const SkepReadSpec *spec, const SkepParquetColumn *leaf, GArray *ranges) {
    const SkepParquetChunk *chunk =
        skep_parquet_chunk((const SkepParquetIndex *)spec->index, spec->block, leaf);
    g_array_append_val(ranges, ((SkepByteRange){chunk->offset, chunk->n_bytes}));
}

static void add_chunks(const SkepReadSpec *spec, const SkepParquetColumn *column, GArray *ranges) {
    if (!column->is_present || column->is_misshapen)
        return;
    if (!column->children)
        add_chunk(spec, column, ranges);
    else if (column->guide)
        add_chunk(spec, column->guide, ranges);
    for (uint32_t i = 0; column->children && i < column->field_type->n_children; i++)
        add_chunks(spec, &column->children[i], ranges);
}

void skep_parquet_block_ranges(const SkepReadSpec *spec, GArray *ranges) {
    for (uint32_t i = 0; i < spec->n_wanted; i++)
        add_chunks(spec, &schema_of(spec)->columns[spec->wanted[i]], ranges);
}

void *skep_parquet_reader_open(const SkepReadSpec *spec, GError **error G_GNUC_UNUSED) {
    Reader *reader = g_malloc0(sizeof(Reader) + schema_of(spec)->n_slots * sizeof(Leaf));
    reader->spec = *spec;
    return reader;
}

bool skep_parquet_reader_advance(void *state, uint32_t *n_rows, GError **error G_GNUC_UNUSED) {
    Reader *reader = state;
    const SkepReadSpec *spec = &reader->spec;
    reader->first_row += reader->n_rows;
    *n_rows = reader->n_rows =
        (uint32_t)MIN(spec->window_rows, spec->index->block_rows[spec->block] - reader->first_row);
    return true;
}

static SkepParquetPageIndex *index_of(Reader *reader, const SkepParquetColumn *column) {
    const SkepReadSpec *spec = &reader->spec;
    SkepParquetPageIndex *index = &reader->leaves[column->slot].index;
    if (!index->spec)
        *index = (SkepParquetPageIndex){
            .spec = spec,
            .column = column,
            .chunk = skep_parquet_chunk((const SkepParquetIndex *)spec->index, spec->block, column)};
    return index;
}

static Leaf *open_leaf(Reader *reader, const SkepParquetColumn *column, GError **error) {
    Leaf *leaf = &reader->leaves[column->slot];
    if (!leaf->reader)
        leaf->reader = skep_parquet_column_new(index_of(reader, column), error);
    return leaf->reader ? leaf : NULL;
}

/* Gives a child its levels for the window. Only the levels say where rows are, so those before it are
 * counted. */
static const Leaf *level_leaf(Reader *reader, const SkepParquetColumn *column, SkepArena *arena,
                              GError **error) {
    Leaf *leaf = open_leaf(reader, column, error);
    if (!leaf || leaf->call == reader->n_calls)
        return leaf;
    leaf->call = reader->n_calls;
    if (column->max_repetition == 0)
        leaf->start = (Place){reader->first_row, reader->first_row};
    else if (leaf->end.row <= reader->first_row)
        leaf->start = leaf->end;
    for (;; leaf->start = leaf->end) {
        SkepArenaMark mark = skep_arena_mark(arena);
        bool is_wanted = leaf->start.row == reader->first_row;
        uint32_t n_rows = is_wanted ? reader->n_rows : reader->spec.window_rows;
        if (!skep_parquet_column_levels(leaf->reader, leaf->start.level, n_rows, &leaf->levels, arena, error))
            return NULL;
        leaf->end = (Place){leaf->start.row + n_rows, leaf->start.level + leaf->levels.n_levels};
        if (is_wanted)
            return leaf;
        skep_arena_release(arena, mark);
    }
}

static SkepSelection find_instances(const SkepParquetLevels *levels, uint8_t repetition, uint8_t definition,
                                    SkepArena *arena) {
    int8_t *is_instance = skep_arena_array(arena, int8_t, levels->n_levels);
    for (size_t i = 0; i < levels->n_levels; i++)
        is_instance[i] =
            (int8_t)((levels->repetitions[i] <= repetition) & (levels->definitions[i] >= definition));
    uint64_t *mask = skep_bits_new(arena, levels->n_levels, false);
    skep_bits_from_bytes(mask, is_instance, levels->n_levels);
    return skep_selection_from_mask(arena, mask, levels->n_levels);
}

/* Sets the spans of a list, and returns how many elements it has. */
static uint32_t find_spans(const SkepParquetColumn *column, const SkepParquetLevels *levels,
                           const SkepSelection *instances, SkepSpan *spans, SkepArena *arena) {
    SkepSelection elements =
        find_instances(levels, column->max_repetition + 1, column->max_definition + 1, arena);
    for (uint32_t row = 0, end = 0; row < instances->n_rows; row++) {
        uint32_t start = end,
                 next = row + 1 < instances->n_rows ? instances->rows[row + 1] : levels->n_levels;
        while (end < elements.n_rows && elements.rows[end] < next)
            end++;
        spans[row] = (SkepSpan){start, end - start};
    }
    return elements.n_rows;
}

static const SkepVector *fail_misshapen(const SkepParquetColumn *column, GError **error) {
    skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "the file's values are nested otherwise than %s",
                   column->field_type->name);
    return NULL;
}

/* `definition` is the level at which the list that holds the column has an element, or 0. */
static const SkepVector *assemble(Reader *reader, const SkepParquetColumn *column, uint8_t definition,
                                  uint32_t n_rows, SkepArena *arena, GError **error) {
    const SkepType *type = column->field_type;
    if (column->is_misshapen)
        return fail_misshapen(column, error);
    if (!column->is_present || n_rows == 0)
        return skep_vector_nulls(arena, type, n_rows);
    const Leaf *leaf = level_leaf(reader, column->guide, arena, error);
    if (!leaf)
        return NULL;
    const SkepParquetLevels *levels = &leaf->levels;
    SkepSelection instances = find_instances(levels, column->max_repetition, definition, arena);
    if (instances.n_rows != n_rows) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "its parts disagree about its shape");
        return NULL;
    }
    if (!skep_type_is_nested(type))
        return skep_parquet_column_read(leaf->reader, leaf->start.level, levels->n_levels,
                                        n_rows < levels->n_levels ? &instances : NULL, arena, error);

    SkepVector *vector = skep_struct_new(arena, n_rows, type->n_children);
    uint64_t *valid = skep_bits_new(arena, n_rows, false);
    for (uint32_t row = 0; row < n_rows; row++)
        valid[row / 64] |= (uint64_t)(levels->definitions[instances.rows[row]] >= column->max_definition)
                           << row % 64;
    vector->valid = skep_bits_count(valid, n_rows) < n_rows ? valid : NULL;
    if (type->phys == SKEP_PHYS_LIST) {
        vector->phys = SKEP_PHYS_LIST;
        vector->data = skep_arena_array(arena, SkepSpan, n_rows);
        n_rows = find_spans(column, levels, &instances, vector->data, arena);
        definition = column->max_definition + 1;
    }
    for (uint32_t i = 0; i < type->n_children; i++) {
        if (!(vector->children[i] = assemble(reader, &column->children[i], definition, n_rows, arena, error)))
            return NULL;
    }
    return vector;
}

static const SkepVector *read_column(Reader *reader, const SkepParquetColumn *column,
                                     const SkepSelection *selection, SkepArena *arena, GError **error) {
    uint32_t n_selected = selection ? selection->n_rows : reader->n_rows;
    if (n_selected == 0 || !column->is_present)
        return skep_vector_nulls(arena, column->field_type, n_selected);
    if (column->guide == column) {
        const Leaf *leaf = open_leaf(reader, column, error);
        return leaf ? skep_parquet_column_read(leaf->reader, reader->first_row, reader->n_rows, selection,
                                               arena, error)
                    : NULL;
    }
    reader->n_calls++;
    const SkepVector *all = assemble(reader, column, 0, reader->n_rows, arena, error);
    return all ? skep_vector_take(arena, all, selection) : NULL;
}

static bool name_column(const Reader *reader, uint32_t field, GError **error) {
    g_prefix_error(error,
                   "Cannot read column %s of Parquet file %s: ", reader->spec.layout->fields[field].name,
                   reader->spec.file->path);
    return false;
}

const SkepVector *skep_parquet_reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                           SkepArena *arena, GError **error) {
    Reader *reader = state;
    const SkepVector *vector =
        read_column(reader, &schema_of(&reader->spec)->columns[field], selection, arena, error);
    if (!vector)
        name_column(reader, field, error);
    return vector;
}

bool skep_parquet_reader_bounds(void *state, uint32_t field, SkepBlockStatistics *out, GError **error) {
    Reader *reader = state;
    const SkepParquetColumn *column = &schema_of(&reader->spec)->columns[field];
    return column->guide != column ||
           skep_parquet_bound_rows(index_of(reader, column), reader->first_row, reader->n_rows, out, error) ||
           name_column(reader, field, error);
}

bool skep_parquet_reader_may_hold(void *state, uint32_t field, uint32_t n_values, const SkepValue *values,
                                  bool *may_hold, GError **error) {
    Reader *reader = state;
    const SkepParquetColumn *column = &schema_of(&reader->spec)->columns[field];
    return column->guide != column ||
           skep_parquet_may_hold(index_of(reader, column), n_values, values, may_hold, error) ||
           name_column(reader, field, error);
}

const SkepVector *skep_parquet_reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    uint64_t offset = ((const SkepParquetIndex *)reader->spec.index)->block_offsets[reader->spec.block];
    return skep_vector_constant(arena, skep_type(SKEP_TYPE_BIGINT), &(SkepValue){.integer = (int64_t)offset},
                                selection ? selection->n_rows : reader->n_rows);
}

void skep_parquet_reader_close(void *state) {
    Reader *reader = state;
    for (uint32_t slot = 0; reader && slot < schema_of(&reader->spec)->n_slots; slot++) {
        skep_parquet_column_free(reader->leaves[slot].reader);
        skep_parquet_page_index_clear(&reader->leaves[slot].index);
    }
    g_free(reader);
}
