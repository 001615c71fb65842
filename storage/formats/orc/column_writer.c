/* A row group comes whole, so each step is one loop over it. Dictionaries are left in the order that their
 * entries came, which readers accept, so codes are final at once and a stripe is held only compressed. */
#include "storage/formats/orc/column_writer.h"

#include "common/value_text.h"
#include "storage/formats/orc/bloom.h"
#include "storage/formats/orc/packing.h"
#include "storage/formats/orc/schema.h"
#include "storage/formats/orc/times.h"

#include <math.h>

#define BLOOM_VERSION_UTF8 1

typedef SkepOrcColumnWriter Column;

void skep_orc_column_writer_clear(Column *column) {
    for (size_t i = 0; i < SKEP_ORC_N_STREAMS; i++) {
        skep_orc_encoder_clear(&column->streams[i]);
        column->streams[i].sink = NULL;
    }
    g_clear_pointer(&column->dictionary, skep_key_table_free);
    skep_bytes_clear(&column->last_groups);
    skep_bytes_clear(&column->blooms);
    column->n_groups = 0;
    column->groups = NULL;
    column->stripe = (SkepOrcSummary){0};
}

size_t skep_orc_column_writer_size(const Column *column) {
    size_t size = column->blooms.size + (column->dictionary ? skep_key_table_size(column->dictionary) : 0);
    for (size_t i = 0; i < SKEP_ORC_N_STREAMS; i++)
        size += skep_orc_encoder_size(&column->streams[i]);
    return size;
}

static SkepOrcEncoder *open_stream(Column *column, size_t place, Orc__Role role, SkepOrcCoding coding) {
    column->streams[place] = (SkepOrcEncoder){.sink = &column->writing->sink, .role = role, .coding = coding};
    return &column->streams[place];
}

static SkepOrcCoding data_coding(const Column *column) {
    const SkepType *type = column->type;
    if (type->kind == SKEP_TYPE_BOOLEAN)
        return SKEP_ORC_CODING_BITS;
    if (type->kind == SKEP_TYPE_TINYINT || type->kind == SKEP_TYPE_UNION)
        return SKEP_ORC_CODING_BYTES;
    if (type->kind == SKEP_TYPE_DECIMAL)
        return SKEP_ORC_CODING_VARINTS;
    bool is_raw = type->phys == SKEP_PHYS_F64 || (type->phys == SKEP_PHYS_STRING && !column->dictionary);
    return is_raw ? SKEP_ORC_CODING_RAW : SKEP_ORC_CODING_V2;
}

static void open_streams(Column *column) {
    const SkepType *type = column->type;
    open_stream(column, SKEP_ORC_STREAM_PRESENT, ORC__ROLE__PRESENT, SKEP_ORC_CODING_BITS);
    if (type->kind != SKEP_TYPE_STRUCT)
        open_stream(column, SKEP_ORC_STREAM_DATA,
                    type->phys == SKEP_PHYS_LIST ? ORC__ROLE__LENGTH : ORC__ROLE__DATA, data_coding(column));
    if (type->phys == SKEP_PHYS_STRING && !column->dictionary)
        open_stream(column, SKEP_ORC_STREAM_EXTRA, ORC__ROLE__LENGTH, SKEP_ORC_CODING_V2);
    else if (type->kind == SKEP_TYPE_DECIMAL || type->kind == SKEP_TYPE_TIMESTAMP ||
             type->kind == SKEP_TYPE_TIMESTAMP_LOCAL)
        open_stream(column, SKEP_ORC_STREAM_EXTRA, ORC__ROLE__SECONDARY, SKEP_ORC_CODING_V2);
}

/* Strings */

static uint64_t total_length(const SkepVector *strings) {
    uint64_t total = 0;
    for (size_t i = 0; i < strings->n_rows; i++)
        total += ((const SkepString *)strings->data)[i].length;
    return total;
}

static bool write_strings(SkepOrcEncoder *data, SkepOrcEncoder *extra, const SkepVector *values,
                          SkepArena *arena, GError **error) {
    uint8_t *at = skep_orc_encoder_room(data, total_length(values), error);
    if (!at)
        return false;
    int64_t *lengths = skep_arena_array(arena, int64_t, values->n_rows);
    const SkepString *strings = values->data;
    for (size_t i = 0; i < values->n_rows; at += lengths[i++]) {
        lengths[i] = strings[i].length;
        if (lengths[i] <= SKEP_STRING_INLINE_BYTES)
            memcpy(at, strings[i].inline_bytes, SKEP_STRING_INLINE_BYTES);
        else if (lengths[i] <= SKEP_PADDING_BYTES)
            memcpy(at, strings[i].pointer, SKEP_PADDING_BYTES);
        else
            memcpy(at, strings[i].pointer, strings[i].length);
    }
    return skep_orc_encoder_commit(data, at, error) &&
           skep_orc_encode_integers(extra, lengths, values->n_rows, false, error);
}

/* Sets the strings' codes. The stripe's first group decides whether it has a dictionary at all. */
static bool find_codes(Column *column, const SkepVector *values, uint32_t *codes, GError **error) {
    const SkepOrcWriting *writing = column->writing;
    if (column->n_groups == 0 && column->may_be_coded && values->n_rows > 0)
        column->dictionary = skep_key_table_new(1, &column->type, writing->sink.budget);
    for (uint32_t first = 0; column->dictionary && first < values->n_rows; first += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(writing->scratch);
        const SkepVector *piece =
            skep_vector_slice(writing->scratch, values, first, MIN(values->n_rows - first, SKEP_BATCH_ROWS));
        if (!skep_key_table_add(column->dictionary, &piece, codes + first, writing->scratch, error))
            return false;
        skep_arena_release(writing->scratch, mark);
    }
    if (column->n_groups == 0 && column->dictionary &&
        skep_key_table_count(column->dictionary) > writing->options.dictionary_share * values->n_rows)
        g_clear_pointer(&column->dictionary, skep_key_table_free);
    return true;
}

/* Returns the group's distinct strings. */
static const SkepVector *write_codes(Column *column, const SkepVector *values, const uint32_t *codes,
                                     GError **error) {
    SkepArena *arena = column->writing->scratch;
    size_t n_new = skep_key_table_count(column->dictionary) * sizeof(uint32_t) - column->last_groups.size;
    uint8_t *room = skep_bytes_room(&column->last_groups, column->writing->sink.budget, n_new, error);
    if (!room)
        return NULL;
    memset(room, 0, n_new);
    column->last_groups.size += n_new;
    uint32_t *last_groups = column->last_groups.buffer.data, group = (uint32_t)column->n_groups + 1;
    uint32_t *firsts = skep_arena_array(arena, uint32_t, values->n_rows), n_firsts = 0;
    for (uint32_t i = 0; i < values->n_rows; i++) {
        if (last_groups[codes[i]] != group) {
            last_groups[codes[i]] = group;
            firsts[n_firsts++] = i;
        }
    }
    int64_t *wide = skep_arena_array(arena, int64_t, values->n_rows);
    skep_convert_width(wide, SKEP_PHYS_I64, codes, SKEP_PHYS_I32, values->n_rows);
    return skep_orc_encode_integers(&column->streams[SKEP_ORC_STREAM_DATA], wide, values->n_rows, false,
                                    error)
               ? skep_vector_take(arena, values, &(SkepSelection){firsts, n_firsts, NULL})
               : NULL;
}

/* As Hive stores them. */
static const SkepVector *padded(const Column *column, const SkepVector *values) {
    return column->type->kind == SKEP_TYPE_CHAR && values->n_rows > 0
               ? skep_format_vector(column->writing->scratch, values, column->type, NULL)
               : values;
}

/* Other values */

static bool write_reals(SkepOrcEncoder *data, const SkepVector *values, bool is_single, GError **error) {
    size_t n_bytes = values->n_rows * (is_single ? sizeof(float) : sizeof(double));
    uint8_t *room = skep_orc_encoder_room(data, n_bytes, error);
    if (!room)
        return false;
    if (!is_single)
        memcpy(room, values->data, n_bytes);
    for (size_t i = 0; is_single && i < values->n_rows; i++)
        memcpy(room + i * sizeof(float), &(float){(float)((const double *)values->data)[i]}, sizeof(float));
    return skep_orc_encoder_commit(data, room + n_bytes, error);
}

static bool write_values(Column *column, const SkepVector *values, GError **error) {
    SkepOrcEncoder *data = &column->streams[SKEP_ORC_STREAM_DATA], *extra = data + 1;
    SkepArena *arena = column->writing->scratch;
    const SkepType *type = column->type;
    size_t n_values = values->n_rows;
    if (type->phys == SKEP_PHYS_STRING)
        return write_strings(data, extra, values, arena, error);
    if (type->phys == SKEP_PHYS_F64)
        return write_reals(data, values, type->kind == SKEP_TYPE_FLOAT, error);
    if (type->kind == SKEP_TYPE_BOOLEAN) {
        uint64_t *bits = skep_bits_new(arena, n_values, false);
        skep_bits_from_bytes(bits, skep_vector_resize(arena, values, SKEP_PHYS_I8)->data, n_values);
        return skep_orc_encode_bits(data, bits, n_values, error);
    }
    if (data->coding == SKEP_ORC_CODING_BYTES)
        return skep_orc_encode_bytes(data, skep_vector_resize(arena, values, SKEP_PHYS_I8)->data, n_values,
                                     error);
    if (!extra->sink)
        return skep_orc_encode_integers(data, skep_vector_resize(arena, values, SKEP_PHYS_I64)->data,
                                        n_values, true, error);

    int64_t *extras = skep_arena_array(arena, int64_t, n_values);
    if (type->kind != SKEP_TYPE_DECIMAL) {
        int64_t *seconds = skep_arena_array(arena, int64_t, n_values);
        skep_orc_split_timestamps(values, seconds, extras);
        return skep_orc_encode_integers(data, seconds, n_values, true, error) &&
               skep_orc_encode_integers(extra, extras, n_values, false, error);
    }
    for (size_t i = 0; i < n_values; i++)
        extras[i] = type->scale;
    uint8_t *room = skep_orc_encoder_room(data, n_values * SKEP_ORC_PACKED_VARINT_BYTES, error);
    return room && skep_orc_encoder_commit(data, skep_orc_pack_varints(room, values), error) &&
           skep_orc_encode_integers(extra, extras, n_values, true, error);
}

/* Nested values */

static const SkepVector *keep_rows(const SkepVector *vector, const uint64_t *kept, SkepArena *arena) {
    if (!kept || skep_bits_count(kept, vector->n_rows) == vector->n_rows)
        return vector;
    SkepSelection rows =
        skep_selection_from_mask(arena, skep_bits_copy(arena, kept, vector->n_rows), vector->n_rows);
    return skep_vector_take(arena, vector, &rows);
}

static bool write_nested(Column *column, const SkepVector *values, GError **error) {
    SkepArena *arena = column->writing->scratch;
    const SkepVector *tags = NULL;
    if (column->type->kind == SKEP_TYPE_UNION) {
        tags = skep_vector_flatten(arena, values->children[column->type->n_children]);
        if (!write_values(column, tags, error))
            return false;
    } else if (values->phys == SKEP_PHYS_LIST) {
        values = skep_vector_pack_list(arena, values);
        int64_t *lengths = skep_arena_array(arena, int64_t, values->n_rows);
        for (size_t i = 0; i < values->n_rows; i++)
            lengths[i] = ((const SkepSpan *)values->data)[i].length;
        if (!skep_orc_encode_integers(&column->streams[SKEP_ORC_STREAM_DATA], lengths, values->n_rows, false,
                                      error))
            return false;
    }
    for (uint32_t i = 0; i < column->type->n_children; i++) {
        const uint64_t *has_tag = tags ? skep_orc_rows_with_tag(tags, i, arena) : NULL;
        if (!skep_orc_column_writer_add(column->children[i], keep_rows(values->children[i], has_tag, arena),
                                        error))
            return false;
    }
    return true;
}

/* Bloom filters, of the size and with the number of hashes that are best for a group of distinct values */

static size_t bloom_words(const SkepOrcWriteOptions *options) {
    return (size_t)(-(double)options->group_rows * log(options->bloom_fpp) / (M_LN2 * M_LN2)) / 64 + 1;
}

static uint32_t bloom_hashes(const SkepOrcWriteOptions *options) {
    return (uint32_t)fmax(1, round(-log2(options->bloom_fpp)));
}

static bool add_bloom(Column *column, const SkepVector *values, GError **error) {
    const SkepOrcWriting *writing = column->writing;
    uint32_t n_bits = (uint32_t)bloom_words(&writing->options) * 64,
             n_hashes = bloom_hashes(&writing->options);
    uint64_t *bits = (uint64_t *)skep_bytes_room(&column->blooms, writing->sink.budget, n_bits / 8, error);
    if (!bits)
        return false;
    memset(bits, 0, n_bits / 8);
    column->blooms.size += n_bits / 8;
    for (uint32_t row = 0; row < values->n_rows; row++) {
        SkepValue value = skep_vector_value(values, row);
        uint64_t hash = skep_orc_bloom_hash(column->type, &value);
        for (uint32_t i = 1; i <= n_hashes; i++)
            skep_bit_set(bits, skep_orc_bloom_bit(hash, i, n_bits));
    }
    return true;
}

/* Row groups */

static bool start_group(Column *column, const SkepVector *rows, GError **error) {
    if (column->n_groups == 0)
        open_streams(column);
    for (size_t i = 0; i <= SKEP_ORC_STREAM_EXTRA; i++) {
        if (column->streams[i].sink && !skep_orc_encoder_mark(&column->streams[i], error))
            return false;
    }
    return skep_orc_encode_bits(&column->streams[SKEP_ORC_STREAM_PRESENT], rows->valid, rows->n_rows, error);
}

bool skep_orc_column_writer_add(Column *column, const SkepVector *rows, GError **error) {
    const SkepOrcWriting *writing = column->writing;
    const SkepType *type = column->type;
    SkepArenaMark mark = skep_arena_mark(writing->scratch);
    rows = skep_vector_flatten(writing->scratch, rows);
    const SkepVector *values = padded(column, keep_rows(rows, rows->valid, writing->scratch)),
                     *distinct = values;
    uint32_t *codes = skep_arena_array(writing->scratch, uint32_t, values->n_rows);
    if (!find_codes(column, values, codes, error) || !start_group(column, rows, error))
        return false;
    bool ok = skep_type_is_nested(type) ? write_nested(column, values, error)
              : column->dictionary      ? (distinct = write_codes(column, values, codes, error)) != NULL
                                        : values->n_rows == 0 || write_values(column, values, error);
    if (!ok || (column->has_bloom && !add_bloom(column, distinct, error)))
        return false;

    SkepOrcSummary summary = {0};
    if (values->n_rows > 0 && !skep_type_is_nested(type))
        summary = skep_orc_summarise(distinct, type, writing->stripe_arena);
    summary.n_values = values->n_rows;
    summary.has_null = values->n_rows < rows->n_rows;
    if (type->phys == SKEP_PHYS_STRING)
        summary.total = total_length(values);
    skep_arena_append(writing->stripe_arena, column->groups, column->n_groups, summary);
    skep_orc_summary_add(&column->stripe, &summary, type, NULL);
    skep_arena_release(writing->scratch, mark);
    return true;
}

/* The end of a stripe */

static bool write_dictionary(Column *column, GError **error) {
    SkepArena *arena = column->writing->scratch;
    SkepOrcEncoder *bytes =
        open_stream(column, SKEP_ORC_STREAM_ENTRIES, ORC__ROLE__DICTIONARY_DATA, SKEP_ORC_CODING_RAW);
    SkepOrcEncoder *lengths =
        open_stream(column, SKEP_ORC_STREAM_EXTRA, ORC__ROLE__LENGTH, SKEP_ORC_CODING_V2);
    const SkepVector *entries = skep_key_table_column(column->dictionary, 0);
    for (uint32_t first = 0; first < entries->n_rows; first += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(arena);
        const SkepVector *piece =
            skep_vector_slice(arena, entries, first, MIN(entries->n_rows - first, SKEP_BATCH_ROWS));
        if (!write_strings(bytes, lengths, piece, arena, error))
            return false;
        skep_arena_release(arena, mark);
    }
    return true;
}

static bool write_row_index(Column *column, GError **error) {
    SkepArena *arena = column->writing->scratch;
    Orc__RowIndex index = ORC__ROW_INDEX__INIT;
    for (size_t number = 0; number < column->n_groups; number++) {
        Orc__RowGroup *group = skep_orc_message(arena, Orc__RowGroup, ORC__ROW_GROUP__INIT);
        group->statistics = skep_orc_summary_message(&column->groups[number], column->type, arena);
        group->positions = skep_arena_new0(arena, uint64_t, SKEP_ORC_STREAM_ENTRIES * SKEP_ORC_MAX_POSITIONS);
        for (const SkepOrcEncoder *stream = column->streams;
             stream < column->streams + SKEP_ORC_STREAM_ENTRIES; stream++) {
            if (stream->marks.size > 0)
                group->n_positions +=
                    skep_orc_encoder_positions(stream, number, group->positions + group->n_positions);
        }
        skep_arena_append(arena, index.groups, index.n_groups, group);
    }
    return skep_orc_encode_message(
        open_stream(column, SKEP_ORC_STREAM_ROW_INDEX, ORC__ROLE__ROW_INDEX, SKEP_ORC_CODING_RAW),
        &index.base, error);
}

static bool write_bloom_index(Column *column, GError **error) {
    SkepArena *arena = column->writing->scratch;
    Orc__BloomIndex index = ORC__BLOOM_INDEX__INIT;
    size_t n_bytes = column->blooms.size / column->n_groups;
    for (size_t number = 0; number < column->n_groups; number++) {
        Orc__Bloom *bloom = skep_orc_message(arena, Orc__Bloom, ORC__BLOOM__INIT);
        ProtobufCBinaryData bits = {n_bytes, (uint8_t *)column->blooms.buffer.data + number * n_bytes};
        SKEP_ORC_SET(bloom, n_hashes, bloom_hashes(&column->writing->options));
        SKEP_ORC_SET(bloom, bits, bits);
        skep_arena_append(arena, index.groups, index.n_groups, bloom);
    }
    return skep_orc_encode_message(
        open_stream(column, SKEP_ORC_STREAM_BLOOM, ORC__ROLE__BLOOM_UTF8, SKEP_ORC_CODING_RAW), &index.base,
        error);
}

static Orc__Encoding *describe_encoding(const Column *column) {
    Orc__Encoding *encoding =
        skep_orc_message(column->writing->stripe_arena, Orc__Encoding, ORC__ENCODING__INIT);
    bool has_integers =
        column->streams[SKEP_ORC_STREAM_EXTRA].sink ||
        (column->streams[SKEP_ORC_STREAM_DATA].sink && data_coding(column) == SKEP_ORC_CODING_V2);
    SKEP_ORC_SET(encoding, scheme,
                 column->dictionary ? ORC__SCHEME__DICTIONARY_V2
                 : has_integers     ? ORC__SCHEME__DIRECT_V2
                                    : ORC__SCHEME__DIRECT);
    if (column->dictionary)
        SKEP_ORC_SET(encoding, n_entries, skep_key_table_count(column->dictionary));
    if (column->has_bloom)
        SKEP_ORC_SET(encoding, bloom_version, BLOOM_VERSION_UTF8);
    return encoding;
}

Orc__Encoding *skep_orc_column_writer_finish(Column *column, GError **error) {
    const SkepOrcWriting *writing = column->writing;
    if (!column->stripe.has_null) {
        skep_orc_encoder_clear(&column->streams[SKEP_ORC_STREAM_PRESENT]);
        column->streams[SKEP_ORC_STREAM_PRESENT].sink = NULL;
    }
    bool ok = !column->dictionary || write_dictionary(column, error);
    for (size_t i = 0; ok && i < SKEP_ORC_STREAM_ROW_INDEX; i++)
        ok = !column->streams[i].sink || skep_orc_encoder_finish(&column->streams[i], error);
    ok = ok && (!writing->options.has_index || write_row_index(column, error)) &&
         (!column->has_bloom || write_bloom_index(column, error));
    skep_arena_reset(writing->scratch);
    skep_orc_summary_add(&column->file, &column->stripe, column->type, writing->file_arena);
    return ok ? describe_encoding(column) : NULL;
}
