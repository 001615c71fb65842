#include "jvm/wire.h"

#include "common/datetime.h"
#include "common/decimal.h"

#define MAX_DAYS 110000000 /* about 300,000 years, as for a cast */

typedef struct {
    const uint8_t *bytes;
    size_t at, n_bytes;
    SkepArena *arena;
    const SkepType *overflowed; /* the type of a value that was well formed but out of range */
} Decoder;

static bool take_word(Decoder *decoder, uint32_t *word) {
    if (decoder->n_bytes - decoder->at < sizeof *word)
        return false;
    memcpy(word, decoder->bytes + decoder->at, sizeof *word);
    decoder->at += sizeof *word;
    return true;
}

static const void *take_part(Decoder *decoder, uint32_t *n_bytes) {
    if (!take_word(decoder, n_bytes))
        return NULL;
    size_t start = (decoder->at + 15) / 16 * 16;
    if (start + *n_bytes > decoder->n_bytes)
        return NULL;
    decoder->at = start + *n_bytes;
    return decoder->bytes + start;
}

static const void *take_array(Decoder *decoder, uint32_t n_items, size_t item_bytes) {
    uint32_t n_bytes;
    const void *items = take_part(decoder, &n_bytes);
    return items && n_bytes == n_items * item_bytes ? items : NULL;
}

static const uint32_t *take_ends(Decoder *decoder, uint32_t n_rows, uint32_t *last) {
    const uint32_t *ends = take_array(decoder, n_rows, sizeof *ends);
    bool descends = false;
    for (uint32_t i = 1; ends && i < n_rows; i++)
        descends |= ends[i] < ends[i - 1];
    *last = ends && n_rows ? ends[n_rows - 1] : 0;
    return descends ? NULL : ends;
}

static SkepVector *take_strings(Decoder *decoder, uint32_t n_rows) {
    uint32_t n_bytes;
    const uint32_t *ends = take_ends(decoder, n_rows, &n_bytes);
    const char *bytes = ends ? take_array(decoder, n_bytes, 1) : NULL;
    if (!bytes)
        return NULL;
    SkepVector *vector = skep_vector_new(decoder->arena, SKEP_PHYS_STRING, n_rows);
    SkepString *strings = vector->data;
    for (uint32_t i = 0, start = 0; i < n_rows; start = ends[i++])
        strings[i] = skep_string(bytes + start, ends[i] - start);
    return vector;
}

static SkepVector *take_spans(Decoder *decoder, uint32_t n_rows, uint32_t *n_elements) {
    const uint32_t *ends = take_ends(decoder, n_rows, n_elements);
    if (!ends)
        return NULL;
    SkepVector *vector = skep_vector_new(decoder->arena, SKEP_PHYS_LIST, n_rows);
    SkepSpan *spans = vector->data;
    for (uint32_t i = 0, start = 0; i < n_rows; start = ends[i++])
        spans[i] = (SkepSpan){start, ends[i] - start};
    return vector;
}

static SkepVector *take_numbers(Decoder *decoder, const SkepType *type, uint32_t n_rows) {
    SkepPhys phys = MAX(type->phys, SKEP_PHYS_I64);
    uint32_t width;
    const void *data = take_word(decoder, &width) && width == skep_phys_size(phys)
                           ? take_array(decoder, n_rows, width)
                           : NULL;
    return data ? skep_vector_wrap(decoder->arena, phys, n_rows, data) : NULL;
}

/* `vector` has been narrowed. */
static bool is_in_range(const SkepType *type, const SkepVector *vector) {
    SkepInt128 most;
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
        return vector->min >= 0 && vector->max <= 1;
    case SKEP_TYPE_DECIMAL:
        most = skep_pow10(type->precision) - 1;
        break;
    case SKEP_TYPE_DATE:
        most = MAX_DAYS;
        break;
    case SKEP_TYPE_TIMESTAMP:
    case SKEP_TYPE_TIMESTAMP_LOCAL:
    case SKEP_TYPE_INTERVAL_DAY_TIME:
        most = (SkepInt128)MAX_DAYS * SKEP_NANOS_PER_DAY;
        break;
    default:
        return vector->phys <= type->phys;
    }
    if (vector->phys != SKEP_PHYS_I128)
        return vector->min >= -most && vector->max <= most;
    for (uint32_t i = 0; i < vector->n_rows; i++)
        if (skep_magnitude(((const SkepInt128 *)vector->data)[i]) > (SkepUInt128)most)
            return false;
    return true;
}

static bool has_valid_tags(const SkepType *type, const SkepVector *vector) {
    const SkepVector *tags = vector->children[type->n_children];
    return tags->min >= 0 && tags->max < type->n_children;
}

static const SkepVector *take_column(Decoder *decoder, const SkepType *type, uint32_t n_rows) {
    uint32_t n_bitmap_bytes, n_child_rows = n_rows;
    const uint64_t *valid = take_part(decoder, &n_bitmap_bytes);
    if (!valid || n_rows > decoder->n_bytes * 8 ||
        (n_bitmap_bytes && n_bitmap_bytes != (n_rows + UINT64_C(7)) / 8))
        return NULL;
    SkepVector *vector = type->phys == SKEP_PHYS_STRING ? take_strings(decoder, n_rows)
                         : type->phys == SKEP_PHYS_LIST ? take_spans(decoder, n_rows, &n_child_rows)
                         : type->phys == SKEP_PHYS_STRUCT
                             ? skep_vector_new(decoder->arena, type->phys, n_rows)
                             : take_numbers(decoder, type, n_rows);
    if (!vector)
        return NULL;
    vector->valid = n_bitmap_bytes ? valid : NULL;
    if (type->kind == SKEP_TYPE_VOID)
        return skep_vector_flatten(decoder->arena, skep_vector_nulls(decoder->arena, type, n_rows));
    if (skep_phys_is_integer(type->phys)) {
        const SkepVector *narrow = skep_vector_narrow(decoder->arena, vector);
        if (is_in_range(type, narrow))
            return narrow;
        decoder->overflowed = type;
        return NULL;
    }
    if (!skep_type_is_nested(type))
        return vector;
    vector->n_children = skep_type_n_vectors(type);
    vector->children = skep_arena_new0(decoder->arena, const SkepVector *, vector->n_children);
    for (uint32_t i = 0; i < vector->n_children; i++)
        if (!(vector->children[i] = take_column(decoder, skep_type_of_vector(type, i), n_child_rows)))
            return NULL;
    return type->kind != SKEP_TYPE_UNION || has_valid_tags(type, vector) ? vector : NULL;
}

static bool take_message(Decoder *decoder, SkepJavaMessage *reply) {
    uint32_t n_columns, length;
    if (!take_word(decoder, &reply->n_texts) || !take_word(decoder, &reply->n_rows) ||
        !take_word(decoder, &n_columns) || reply->n_texts > decoder->n_bytes / 4 ||
        (reply->n_rows && n_columns != reply->n_columns))
        return false;
    const char **texts = skep_arena_new0(decoder->arena, const char *, reply->n_texts);
    for (uint32_t i = 0; i < reply->n_texts; i++) {
        const char *bytes = take_part(decoder, &length);
        if (!bytes)
            return false;
        g_autofree char *text = g_utf8_make_valid(bytes, length);
        texts[i] = skep_arena_strdup(decoder->arena, text);
    }
    reply->texts = texts;
    const SkepVector **columns =
        reply->n_rows ? skep_arena_new0(decoder->arena, const SkepVector *, n_columns) : NULL;
    for (uint32_t i = 0; columns && i < n_columns; i++)
        if (!(columns[i] = take_column(decoder, reply->types[i], reply->n_rows)))
            return false;
    reply->columns = columns;
    return true;
}

bool skep_java_decode(const uint8_t *bytes, size_t n_bytes, SkepArena *arena, SkepJavaMessage *reply,
                      GError **error) {
    Decoder decoder = {.bytes = bytes, .n_bytes = n_bytes, .arena = arena};
    if (take_message(&decoder, reply))
        return true;
    if (decoder.overflowed)
        return skep_fail(error, SKEP_ERROR_OVERFLOW, "Java gave a value that is out of the range of %s",
                         decoder.overflowed->name);
    return skep_fail(error, SKEP_ERROR_CORRUPT, "The JVM sent a damaged reply");
}
