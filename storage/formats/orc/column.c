/* A column stores nothing for a NULL, its own or its parent's. So each level reads its PRESENT bits, asks for
 * as many values as are set, and spreads them over its rows. */
#include "storage/formats/orc/column.h"

#include "common/list.h"
#include "storage/formats/dense.h"
#include "storage/formats/orc/values.h"

/* About what one value takes while it is decoded and spread. */
#define VALUE_BYTES 48

struct SkepOrcColumnReader {
    const SkepOrcColumn *column;
    SkepOrcStripe *stripe;
    SkepOrcDecoder *present; /* NULL if there are no NULLs */
    SkepOrcValues values;
    uint32_t n_children;
    SkepOrcColumnReader **children;

    uint64_t next_row;  /* of the outermost reader */
    SkepOrcColumn root; /* what `column` points to, in a reader that only adds the NULLs of its parent */
};

typedef SkepOrcColumnReader Reader;

static bool check_readable(const SkepOrcColumn *column, GError **error) {
    if (column->state == SKEP_ORC_COLUMN_ENCRYPTED)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "it is encrypted, which is not supported");
    if (column->state != SKEP_ORC_COLUMN_MISMATCHED)
        return true;
    const ProtobufCEnumValue *kind =
        protobuf_c_enum_descriptor_get_value(&orc__kind__descriptor, (int)column->kind);
    return skep_fail(error, SKEP_ERROR_DATA, "the file's %s values cannot be read as %s",
                     column->stored ? column->stored->name
                     : kind         ? kind->name
                                    : "unknown",
                     column->type->name);
}

static bool start(Reader *reader, const SkepOrcColumn *column, uint32_t n_children, GError **error) {
    SkepOrcStripe *stripe = reader->stripe;
    reader->column = column;
    if (column->state == SKEP_ORC_COLUMN_ABSENT)
        return true;
    if (!check_readable(column, error) || !skep_orc_values_init(&reader->values, stripe, column, error))
        return false;
    SkepOrcExtent present = stripe->columns[column->id].extents[ORC__ROLE__PRESENT];
    if (present.n_bytes > 0)
        reader->present = skep_orc_decoder_new(&stripe->source, present, SKEP_ORC_CODING_BITS, false);
    reader->n_children = n_children;
    reader->children = g_new0(Reader *, n_children);
    for (uint32_t i = 0; i < n_children; i++) {
        if (!(reader->children[i] = skep_orc_column_open(stripe, &column->children[i], false, error)))
            return false;
    }
    return true;
}

Reader *skep_orc_column_open(SkepOrcStripe *stripe, const SkepOrcColumn *column, bool in_root,
                             GError **error) {
    Reader *reader = g_new0(Reader, 1);
    reader->stripe = stripe;
    reader->root = (SkepOrcColumn){.state = SKEP_ORC_COLUMN_READABLE,
                                   .id = column->parent,
                                   .kind = ORC__KIND__STRUCT,
                                   .type = column->type,
                                   .children = (SkepOrcColumn *)column};
    bool ok = in_root && stripe->columns[column->parent].extents[ORC__ROLE__PRESENT].n_bytes > 0
                  ? start(reader, &reader->root, 1, error)
                  : start(reader, column, column->type->n_children, error);
    if (ok)
        return reader;
    skep_orc_column_close(reader);
    return NULL;
}

void skep_orc_column_close(Reader *reader) {
    if (!reader)
        return;
    for (uint32_t i = 0; i < reader->n_children; i++)
        skep_orc_column_close(reader->children[i]);
    g_free((void *)reader->children);
    skep_orc_decoder_free(reader->present);
    skep_orc_values_clear(&reader->values);
    g_free(reader);
}

/* Reading */

static const SkepVector *read_rows(Reader *reader, uint32_t n_rows, SkepArena *arena, GError **error);

static const SkepVector *read_children(Reader *reader, SkepVector *parent, uint32_t n_rows, SkepArena *arena,
                                       GError **error) {
    for (uint32_t i = 0; i < reader->n_children; i++) {
        if (!(parent->children[i] = read_rows(reader->children[i], n_rows, arena, error)))
            return NULL;
    }
    return parent;
}

static const SkepVector *read_lists(Reader *reader, uint32_t n_lists, SkepArena *arena, GError **error) {
    uint64_t n_elements;
    const uint32_t *lengths = skep_orc_read_lengths(reader->values.data, n_lists, &n_elements, arena, error);
    if (!lengths || !skep_check_elements(n_elements, error))
        return NULL;
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, n_lists);
    for (uint32_t i = 0, start = 0; i < n_lists; start += lengths[i++])
        spans[i] = (SkepSpan){start, lengths[i]};
    SkepVector *lists = skep_struct_new(arena, n_lists, reader->n_children);
    lists->phys = SKEP_PHYS_LIST;
    lists->data = spans;
    return read_children(reader, lists, (uint32_t)n_elements, arena, error);
}

static const SkepVector *read_unions(Reader *reader, uint32_t n_rows, SkepArena *arena, GError **error) {
    const SkepVector *tags = skep_orc_decode_integers(reader->values.data, n_rows, arena, error);
    if (!tags)
        return NULL;
    if (tags->min < 0 || tags->max >= reader->n_children) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "the tag of a union is damaged");
        return NULL;
    }
    SkepVector *unions = skep_struct_new(arena, n_rows, reader->n_children + 1);
    unions->children[reader->n_children] = tags;
    for (uint32_t i = 0; i < reader->n_children; i++) {
        const uint64_t *has_tag = skep_orc_rows_with_tag(tags, i, arena);
        const SkepVector *values =
            read_rows(reader->children[i], (uint32_t)skep_bits_count(has_tag, n_rows), arena, error);
        if (!values)
            return NULL;
        unions->children[i] =
            skep_vector_spread(arena, values, reader->column->type->children[i], has_tag, n_rows);
    }
    return unions;
}

static const SkepVector *read_values(Reader *reader, uint32_t n_values, SkepArena *arena, GError **error) {
    if (n_values == 0 || reader->column->state == SKEP_ORC_COLUMN_ABSENT)
        return skep_vector_nulls(arena, reader->column->type, n_values);
    if (reader->column == &reader->root)
        return read_rows(reader->children[0], n_values, arena, error);
    switch (reader->column->kind) {
    case ORC__KIND__STRUCT:
        return read_children(reader, skep_struct_new(arena, n_values, reader->n_children), n_values, arena,
                             error);
    case ORC__KIND__LIST:
    case ORC__KIND__MAP:
        return read_lists(reader, n_values, arena, error);
    case ORC__KIND__UNION:
        return read_unions(reader, n_values, arena, error);
    default:
        return skep_orc_values_read(&reader->values, n_values, arena, error);
    }
}

static const SkepVector *read_rows(Reader *reader, uint32_t n_rows, SkepArena *arena, GError **error) {
    if (n_rows > SKEP_BATCH_ROWS &&
        !skep_orc_stripe_charge(reader->stripe, (size_t)n_rows * VALUE_BYTES, error))
        return NULL;
    if (!reader->present || n_rows == 0)
        return read_values(reader, n_rows, arena, error);
    const uint64_t *valid = skep_orc_decode_bits(reader->present, n_rows, arena, error);
    const SkepVector *values =
        valid ? read_values(reader, (uint32_t)skep_bits_count(valid, n_rows), arena, error) : NULL;
    return values ? skep_vector_spread(arena, values, reader->column->type, valid, n_rows) : NULL;
}

/* Seeking */

/* Goes over the reader's tree. It clears `*is_indexed` if some stream has no position for the group, and
 * moves the streams there only if `moves`. */
static bool visit_group(Reader *reader, uint64_t group, bool moves, bool *is_indexed, GError **error) {
    SkepOrcDecoder *decoders[] = {reader->present, reader->values.data, reader->values.extra};
    if (decoders[0] || decoders[1]) {
        const Orc__RowIndex *index = skep_orc_row_index(reader->stripe, reader->column->id, error);
        if (!index)
            return false;
        const Orc__RowGroup *entry = group < index->n_groups ? index->groups[group] : NULL;
        size_t n_used = 0;
        for (size_t i = 0; entry && i < G_N_ELEMENTS(decoders); i++) {
            if (moves && decoders[i] && !skep_orc_decoder_seek(decoders[i], entry->positions + n_used, error))
                return false;
            n_used += decoders[i] ? skep_orc_decoder_n_positions(decoders[i]) : 0;
        }
        *is_indexed &= entry && n_used == entry->n_positions;
    }
    for (uint32_t i = 0; i < reader->n_children; i++) {
        if (!visit_group(reader->children[i], group, moves, is_indexed, error))
            return false;
    }
    return true;
}

/* Seeks to the row's group if it can, and decodes from there. */
static bool move_to(Reader *reader, uint64_t row, SkepArena *arena, GError **error) {
    SkepOrcStripe *stripe = reader->stripe;
    uint64_t group_rows = stripe->index->group_rows, group = group_rows ? row / group_rows : 0;
    bool is_indexed = group * group_rows > reader->next_row;
    if ((is_indexed && !visit_group(reader, group, false, &is_indexed, error)) ||
        (is_indexed && !visit_group(reader, group, true, &is_indexed, error)))
        return false;
    if (is_indexed)
        reader->next_row = group * group_rows;
    while (reader->next_row < row) {
        SkepArenaMark mark = skep_arena_mark(arena);
        size_t charged_bytes = stripe->charged_bytes;
        uint32_t n_rows = (uint32_t)MIN(row - reader->next_row, SKEP_BATCH_ROWS);
        if (!read_rows(reader, n_rows, arena, error))
            return false;
        reader->next_row += n_rows;
        skep_orc_stripe_refund(stripe, charged_bytes);
        skep_arena_release(arena, mark);
    }
    return true;
}

const SkepVector *skep_orc_column_read(Reader *reader, uint64_t first_row, uint32_t n_rows, SkepArena *arena,
                                       GError **error) {
    if (!move_to(reader, first_row, arena, error))
        return NULL;
    reader->next_row += n_rows;
    return read_rows(reader, n_rows, arena, error);
}
