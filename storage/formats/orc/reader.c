/* Nothing is read until a field is asked for. A window of it is then decoded whole and kept, because streams
 * only go forward, and selecting afterwards costs less than finding rows in their runs. */
#include "storage/formats/orc/reader.h"

#include "storage/formats/orc/column.h"
#include "storage/formats/orc/events.h"
#include "storage/formats/orc/skipping.h"

typedef struct {
    SkepOrcColumnReader *column;
    const SkepVector *window; /* if `end_row` is the current window's */
    uint64_t end_row;
} Field;

typedef struct {
    SkepReadSpec spec;
    const SkepOrcIndex *index;
    SkepOrcStripe *stripe;
    SkepArena *arena;                      /* of the window */
    uint64_t first_row, end_row, last_end; /* in the stripe: of the window, and the end of the block */
    Field fields[];
} Reader;

void *skep_orc_reader_open(const SkepReadSpec *spec, GError **error G_GNUC_UNUSED) {
    const SkepOrcIndex *index = (const SkepOrcIndex *)spec->index;
    Reader *reader = g_malloc0(sizeof(Reader) + index->schema.n_fields * sizeof(Field));
    reader->spec = *spec;
    reader->index = index;
    reader->arena = skep_arena_new();
    reader->end_row = index->blocks[spec->block].first_row;
    reader->last_end = reader->end_row + (uint64_t)index->base.block_rows[spec->block];
    return reader;
}

bool skep_orc_reader_advance(void *state, uint32_t *n_rows, GError **error G_GNUC_UNUSED) {
    Reader *reader = state;
    reader->first_row = reader->end_row;
    *n_rows = (uint32_t)MIN(reader->spec.window_rows, reader->last_end - reader->first_row);
    reader->end_row += *n_rows;
    skep_arena_reset(reader->arena);
    if (reader->stripe)
        skep_orc_stripe_refund(reader->stripe, 0);
    return true;
}

static bool open_stripe(Reader *reader, GError **error) {
    if (!reader->stripe)
        reader->stripe = skep_orc_stripe_open(&reader->spec, error);
    return reader->stripe != NULL;
}

static bool name_failure(const Reader *reader, uint32_t field, GError **error) {
    const SkepLayout *layout = reader->spec.layout;
    g_prefix_error(error, "Cannot read column %s of ORC file %s: ",
                   field < layout->n_fields ? layout->fields[field].name
                                            : skep_event_field_name(field - layout->n_fields),
                   reader->spec.file->path);
    return false;
}

static bool decode_window(Reader *reader, const SkepOrcColumn *column, Field *field, GError **error) {
    if (!open_stripe(reader, error))
        return false;
    if (!field->column)
        field->column = skep_orc_column_open(reader->stripe, column, reader->index->schema.has_root, error);
    if (!field->column)
        return false;
    field->window =
        skep_orc_column_read(field->column, reader->first_row,
                             (uint32_t)(reader->end_row - reader->first_row), reader->arena, error);
    field->end_row = reader->end_row;
    return field->window != NULL;
}

const SkepVector *skep_orc_reader_read(void *state, uint32_t number, const SkepSelection *selection,
                                       SkepArena *arena, GError **error) {
    Reader *reader = state;
    Field *field = &reader->fields[number];
    const SkepOrcColumn *column = &reader->index->schema.fields[number];
    uint32_t n_selected = selection ? selection->n_rows : (uint32_t)(reader->end_row - reader->first_row);
    if (n_selected == 0 || column->state == SKEP_ORC_COLUMN_ABSENT)
        return skep_vector_nulls(arena, column->type, n_selected);
    if (field->end_row != reader->end_row && !decode_window(reader, column, field, error)) {
        name_failure(reader, number, error);
        return NULL;
    }
    return skep_vector_take(arena, field->window, selection);
}

const SkepVector *skep_orc_reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    const SkepOrcStripeInfo *stripe =
        &reader->index->stripes[reader->index->blocks[reader->spec.block].stripe];
    return skep_vector_constant(
        arena, skep_type(SKEP_TYPE_BIGINT), &(SkepValue){.integer = (int64_t)stripe->offset},
        selection ? selection->n_rows : (uint32_t)(reader->end_row - reader->first_row));
}

/* Skipping. A window can overlap several row groups. */

static bool has_groups(const Reader *reader, const SkepOrcColumn *column) {
    return reader->index->group_rows > 0 && column->state == SKEP_ORC_COLUMN_READABLE && column->stored;
}

static uint64_t first_group(const Reader *reader) {
    return reader->first_row / reader->index->group_rows;
}

static uint64_t last_group(const Reader *reader) {
    return (reader->end_row - 1) / reader->index->group_rows;
}

static void widen(SkepBlockStatistics *bounds, const SkepBlockStatistics *more, const SkepType *type) {
    if (!bounds->has_range || skep_value_compare(type, &more->min, &bounds->min) < 0)
        bounds->min = more->min;
    if (!bounds->has_range || skep_value_compare(type, &more->max, &bounds->max) > 0)
        bounds->max = more->max;
    bounds->has_range = true;
}

bool skep_orc_reader_bounds(void *state, uint32_t field, SkepBlockStatistics *out, GError **error) {
    Reader *reader = state;
    const SkepOrcColumn *column = &reader->index->schema.fields[field];
    if (!has_groups(reader, column))
        return true;
    const Orc__RowIndex *index =
        open_stripe(reader, error) ? skep_orc_row_index(reader->stripe, column->id, error) : NULL;
    if (!index)
        return name_failure(reader, field, error);
    if (last_group(reader) >= index->n_groups)
        return true;
    uint64_t group_rows = reader->index->group_rows;
    bool is_bounded = true, may_have_nulls = false;
    for (uint64_t group = first_group(reader); group <= last_group(reader); group++) {
        uint64_t n_rows = MIN(group_rows, reader->stripe->n_rows - group * group_rows);
        SkepBlockStatistics known = skep_orc_believe(reader->index, column, index->groups[group]->statistics,
                                                     n_rows, !reader->stripe->clock.zone);
        if (known.has_range)
            widen(out, &known, column->type);
        is_bounded &= known.has_range || known.n_nulls == (int64_t)n_rows;
        may_have_nulls |= known.n_nulls != 0;
    }
    out->has_range &= is_bounded;
    out->n_nulls = may_have_nulls ? -1 : 0;
    return true;
}

bool skep_orc_reader_may_hold(void *state, uint32_t field, uint32_t n_values, const SkepValue *values,
                              bool *may_hold, GError **error) {
    Reader *reader = state;
    const SkepOrcColumn *column = &reader->index->schema.fields[field];
    if (!has_groups(reader, column))
        return true;
    if (!open_stripe(reader, error))
        return name_failure(reader, field, error);
    bool is_utf8 = reader->stripe->columns[column->id].extents[ORC__ROLE__BLOOM_UTF8].n_bytes > 0;
    Orc__Role role = is_utf8 ? ORC__ROLE__BLOOM_UTF8 : ORC__ROLE__BLOOM;
    if (!skep_orc_bloom_applies(reader->index, column, role))
        return true;
    const Orc__BloomIndex *index = skep_orc_bloom_index(reader->stripe, column->id, role, error);
    if (!index)
        return name_failure(reader, field, error);
    if (last_group(reader) >= index->n_groups)
        return true;
    for (uint64_t group = first_group(reader); group <= last_group(reader); group++) {
        for (uint32_t i = 0; i < n_values; i++) {
            if (skep_orc_bloom_may_hold(reader->index, column, index->groups[group], &values[i]))
                return true;
        }
    }
    *may_hold = false;
    return true;
}

void skep_orc_reader_close(void *state) {
    Reader *reader = state;
    if (!reader)
        return;
    for (uint32_t i = 0; i < reader->index->schema.n_fields; i++)
        skep_orc_column_close(reader->fields[i].column);
    skep_orc_stripe_close(reader->stripe);
    skep_arena_free(reader->arena);
    g_free(reader);
}
