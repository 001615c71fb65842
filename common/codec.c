/* A vector is a header, its bitmap if it has NULLs, its values, and then its dictionary or children. Strings
 * are offsets followed by bytes. A batch is a header, the offset of each column, and the columns. */
#include "common/codec.h"

typedef struct {
    _Alignas(16) uint64_t n_bytes;
    uint64_t values_bytes;
    int64_t min, max;
    uint32_t n_rows, n_children;
    uint8_t shape, phys, offset_phys;
    bool has_nulls;
} Header;

typedef struct {
    uint64_t n_bytes;
    uint32_t n_rows, n_columns;
    uint64_t offsets[];
} BatchHeader;

static size_t aligned(size_t n_bytes) {
    return (n_bytes + 15) & ~(size_t)15;
}

static uint32_t n_values(SkepShape shape, uint32_t n_rows) {
    return shape == SKEP_SHAPE_CONSTANT ? 1 : n_rows;
}

static size_t bitmap_bytes(const Header *header) {
    return header->has_nulls ? aligned(skep_bits_words(n_values(header->shape, header->n_rows)) * 8) : 0;
}

const SkepVector *skep_codec_prepare(SkepArena *arena, const SkepVector *vector) {
    if (vector->shape == SKEP_SHAPE_DICTIONARY && vector->dictionary->n_rows > vector->n_rows / 2)
        vector = skep_vector_flatten(arena, vector);
    if (vector->n_children == 0)
        return skep_vector_narrow(arena, vector);
    SkepVector *prepared = skep_vector_alias(arena, skep_vector_pack_list(arena, vector));
    prepared->children = skep_arena_copy(arena, prepared->children, vector->n_children * sizeof(void *));
    for (uint32_t i = 0; i < vector->n_children; i++)
        prepared->children[i] = skep_codec_prepare(arena, prepared->children[i]);
    return prepared;
}

/* All but the total size. */
static Header header_of(const SkepVector *vector) {
    size_t n = n_values(vector->shape, vector->n_rows);
    Header header = {.values_bytes = aligned(n * skep_phys_size(vector->phys)),
                     .min = vector->min,
                     .max = vector->max,
                     .n_rows = vector->n_rows,
                     .n_children = vector->n_children,
                     .shape = vector->shape,
                     .phys = vector->phys,
                     .has_nulls = vector->valid && skep_bits_count(vector->valid, n) < n};
    if (vector->phys == SKEP_PHYS_STRING) {
        size_t n_bytes = 0;
        for (size_t i = 0; i < n; i++)
            n_bytes += ((const SkepString *)vector->data)[i].length;
        header.offset_phys = skep_phys_for_range(0, (int64_t)n_bytes);
        header.values_bytes = aligned((n + 1) * skep_phys_size(header.offset_phys) + n_bytes);
    }
    return header;
}

size_t skep_codec_size(const SkepVector *prepared) {
    Header header = header_of(prepared);
    size_t n_bytes = sizeof header + bitmap_bytes(&header) + header.values_bytes;
    if (prepared->shape == SKEP_SHAPE_DICTIONARY)
        n_bytes += skep_codec_size(prepared->dictionary);
    for (uint32_t i = 0; i < prepared->n_children; i++)
        n_bytes += skep_codec_size(prepared->children[i]);
    return n_bytes;
}

SKEP_INLINE void write_strings(char *out, const char *end, SkepPhys offset_phys, const SkepString *strings,
                               size_t n) {
    char *bytes = out + (n + 1) * skep_phys_size(offset_phys);
    size_t at = 0;
    for (size_t i = 0; i < n; i++) {
        skep_store(out, offset_phys, i, (int64_t)at);
        uint32_t length = strings[i].length;
        if (length <= SKEP_STRING_INLINE_BYTES && (size_t)(end - bytes) - at >= SKEP_STRING_INLINE_BYTES)
            memcpy(bytes + at, strings[i].inline_bytes, SKEP_STRING_INLINE_BYTES);
        else
            memcpy(bytes + at, skep_string_bytes(&strings[i]), length);
        at += length;
    }
    skep_store(out, offset_phys, n, (int64_t)at);
}

size_t skep_codec_write(const SkepVector *prepared, void *out) {
    Header header = header_of(prepared);
    size_t n = n_values(prepared->shape, prepared->n_rows);
    char *at = (char *)out + sizeof header;
    if (header.has_nulls)
        memcpy(at, prepared->valid, skep_bits_words(n) * 8);
    at += bitmap_bytes(&header);
    if (prepared->phys == SKEP_PHYS_STRING) {
        SKEP_WITH_WIDTH(header.offset_phys, width,
                        write_strings(at, at + header.values_bytes, width, prepared->data, n));
    } else if (header.values_bytes) {
        memcpy(at, prepared->data, n * skep_phys_size(prepared->phys));
    }
    at += header.values_bytes;
    if (prepared->shape == SKEP_SHAPE_DICTIONARY)
        at += skep_codec_write(prepared->dictionary, at);
    for (uint32_t i = 0; i < prepared->n_children; i++)
        at += skep_codec_write(prepared->children[i], at);
    header.n_bytes = at - (char *)out;
    memcpy(out, &header, sizeof header);
    return header.n_bytes;
}

SKEP_INLINE void read_strings(SkepString *restrict out, const char *offsets, SkepPhys offset_phys,
                              size_t n_stored, const uint32_t *rows, size_t n) {
    const char *bytes = offsets + (n_stored + 1) * skep_phys_size(offset_phys);
    for (size_t i = 0; i < n; i++) {
        size_t row = rows ? rows[i] : i;
        int64_t start = skep_load(offsets, offset_phys, row);
        out[i] = skep_string(bytes + start, skep_load(offsets, offset_phys, row + 1) - start);
    }
}

/* Turns the offsets that `stored` points to into the selected strings. */
static const SkepVector *take_strings(SkepArena *arena, SkepVector *stored, SkepPhys offset_phys,
                                      const SkepSelection *selection) {
    const char *offsets = stored->data;
    size_t n_stored = n_values(stored->shape, stored->n_rows);
    stored->phys = SKEP_PHYS_STRUCT; /* has no values, so taking it takes only the NULLs */
    SkepVector *out = skep_vector_alias(arena, skep_vector_take(arena, stored, selection));
    size_t n = n_values(out->shape, out->n_rows);
    const uint32_t *rows = selection && out->shape == SKEP_SHAPE_FLAT ? selection->rows : NULL;
    out->phys = SKEP_PHYS_STRING;
    out->data = skep_arena_array(arena, SkepString, n);
    SKEP_WITH_WIDTH(offset_phys, width, read_strings(out->data, offsets, width, n_stored, rows, n));
    return out;
}

const SkepVector *skep_codec_read(SkepArena *arena, const void *encoded, const SkepSelection *selection) {
    const Header *header = encoded;
    const char *values = (const char *)(header + 1) + bitmap_bytes(header),
               *rest = values + header->values_bytes;
    SkepVector *vector = skep_vector_alias(arena, &(SkepVector){.shape = header->shape,
                                                                .phys = header->phys,
                                                                .n_rows = header->n_rows,
                                                                .n_children = header->n_children,
                                                                .data = (void *)values,
                                                                .min = header->min,
                                                                .max = header->max});
    if (header->has_nulls)
        vector->valid = (const uint64_t *)(header + 1);
    if (header->phys == SKEP_PHYS_STRING)
        return take_strings(arena, vector, header->offset_phys, selection);
    if (header->shape == SKEP_SHAPE_DICTIONARY) {
        vector->dictionary = skep_codec_read(arena, rest, NULL);
        vector->dictionary_id = skep_dictionary_id_new();
    }
    if (header->n_children)
        vector->children = skep_arena_new0(arena, const SkepVector *, header->n_children);
    for (uint32_t i = 0; i < header->n_children; i++) {
        vector->children[i] = skep_codec_read(arena, rest, NULL);
        rest += ((const Header *)rest)->n_bytes;
    }
    return skep_vector_take(arena, vector, selection);
}

static size_t batch_header_bytes(uint32_t n_columns) {
    return aligned(sizeof(BatchHeader) + n_columns * sizeof(uint64_t));
}

SkepBatch *skep_codec_prepare_batch(SkepBatch *batch, GError **error) {
    SkepBatch *prepared = skep_batch_new(batch->arena, batch->n_columns, batch->n_rows);
    for (uint32_t i = 0; i < batch->n_columns; i++) {
        const SkepVector *column = skep_batch_fetch(batch, i, NULL, error);
        if (!column)
            return NULL;
        prepared->columns[i] = skep_codec_prepare(batch->arena, column);
    }
    return prepared;
}

size_t skep_codec_batch_size(const SkepBatch *prepared) {
    size_t n_bytes = batch_header_bytes(prepared->n_columns);
    for (uint32_t i = 0; i < prepared->n_columns; i++)
        n_bytes += skep_codec_size(prepared->columns[i]);
    return n_bytes;
}

size_t skep_codec_write_batch(const SkepBatch *prepared, void *out) {
    BatchHeader *header = out;
    header->n_rows = prepared->n_rows;
    header->n_columns = prepared->n_columns;
    size_t n_bytes = batch_header_bytes(prepared->n_columns);
    for (uint32_t i = 0; i < prepared->n_columns; i++) {
        header->offsets[i] = n_bytes;
        n_bytes += skep_codec_write(prepared->columns[i], (char *)out + n_bytes);
    }
    return header->n_bytes = n_bytes;
}

size_t skep_codec_encoded_size(const void *encoded) {
    return *(const uint64_t *)encoded; /* both headers start with it */
}

static const SkepVector *load_column(const SkepBatch *batch, uint32_t column, const SkepSelection *selection,
                                     GError **error G_GNUC_UNUSED) {
    const BatchHeader *header = batch->source;
    return skep_codec_read(batch->arena, (const char *)header + header->offsets[column], selection);
}

SkepBatch *skep_codec_read_batch(SkepArena *arena, const void *encoded) {
    const BatchHeader *header = encoded;
    SkepBatch *batch = skep_batch_new(arena, header->n_columns, header->n_rows);
    batch->load = load_column;
    batch->source = (void *)encoded;
    return batch;
}
