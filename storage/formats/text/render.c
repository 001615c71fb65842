/* Numbers and dates are spelt by word arithmetic, straight into their strings; the rest by
 * common/value_text.h. */
#include "storage/formats/text/render.h"

#include "common/value_text.h"

#define ZEROS UINT64_C(0x3030303030303030)
#define EIGHT_DIGITS 100000000
#define QUICK_DIGITS 14 /* which leave room in 16 bytes for a sign and a point */
#define DATE_BYTES 10

/* The eight digits of a number, from 0 to 9, with the first in the lowest byte. */
SKEP_INLINE uint64_t spread_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007F0000007F);
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return tens | (pairs - tens * 10) << 8;
}

SKEP_INLINE SkepString inline_string(uint64_t head, uint64_t tail, uint64_t length) {
    return (SkepString){.words = {length | head << 32, head >> 32 | tail << 32}};
}

/* Magnitudes under 10^6, and a scale under 6: so the sign and the point fit one word too. */
SKEP_INLINE void render_small_body(const int32_t *values, size_t n, uint64_t scale,
                                   SkepString *restrict out) {
    uint64_t fraction = scale ? UINT64_MAX << (64 - 8 * scale) : UINT64_MAX;
    uint64_t whole = ~fraction >> 8, point = scale ? (uint64_t)('.' ^ '0') << (56 - 8 * scale) : 0;
    uint64_t units = UINT64_C(1) << (scale ? 48 - 8 * scale : 56);
    for (size_t i = 0; i < n; i++) {
        uint64_t is_negative = values[i] < 0;
        uint64_t digits = spread_digits(is_negative ? 0 - (uint32_t)values[i] : (uint32_t)values[i]);
        digits = (digits & fraction) | (digits >> 8 & whole) | point;
        uint64_t first = (digits | units) & (0 - (digits | units));
        uint64_t spare_bits = (((uint64_t)(63 - __builtin_clzll(first)) & 56) - 8 * is_negative) & 63;
        uint64_t text = (digits ^ ZEROS) >> spare_bits ^ ((0 - is_negative) & ('-' ^ '0'));
        out[i] = inline_string(text, 0, 8 - spare_bits / 8);
    }
}
SKEP_DEFINE_KERNEL(render_small, (const int32_t *values, size_t n, uint64_t scale, SkepString *restrict out),
                   (values, n, scale, out))

/* The same in two words, for up to QUICK_DIGITS. A long one is kept in its slot. */
static void render_large(const int64_t *values, size_t n, unsigned scale, SkepString *restrict out,
                         SkepUInt128 *slots) {
    const SkepUInt128 one = 1, zeros = (SkepUInt128)ZEROS << 64 | ZEROS;
    SkepUInt128 fraction = ~(SkepUInt128)0 << (scale ? 128 - 8 * scale : 0), whole = ~fraction >> 8;
    SkepUInt128 point = scale ? (SkepUInt128)('.' ^ '0') << (120 - 8 * scale) : 0,
                units = one << (scale ? 112 - 8 * scale : 120);
    for (size_t i = 0; i < n; i++) {
        bool is_negative = values[i] < 0;
        uint64_t magnitude = is_negative ? 0 - (uint64_t)values[i] : (uint64_t)values[i];
        SkepUInt128 digits = (SkepUInt128)spread_digits(magnitude % EIGHT_DIGITS) << 64 |
                             spread_digits((uint32_t)(magnitude / EIGHT_DIGITS));
        digits = (digits & fraction) | (digits >> 8 & whole) | point;
        uint64_t head = (uint64_t)(digits | units), tail = (uint64_t)((digits | units) >> 64);
        unsigned n_spare =
            ((unsigned)(head ? __builtin_ctzll(head) : 64 + __builtin_ctzll(tail)) / 8 - is_negative) & 15;
        SkepUInt128 text = (digits ^ zeros) >> 8 * n_spare ^ (is_negative ? '-' ^ '0' : 0);
        out[i] = inline_string((uint64_t)text, (uint64_t)(text >> 64), 16 - n_spare);
        if (out[i].length > SKEP_STRING_INLINE_BYTES) {
            slots[i] = text;
            out[i].pointer = (const char *)&slots[i];
        }
    }
}

SKEP_INLINE void render_dates_body(const int32_t *days, size_t n, SkepString *restrict out) {
    for (size_t i = 0; i < n; i++) {
        SkepCivil date = skep_civil_from_days(days[i]);
        uint64_t text =
            spread_digits((uint32_t)date.year * 10000 + (uint32_t)date.month * 100 + (uint32_t)date.day) ^
            ZEROS;
        uint64_t head = (text & UINT32_MAX) | (text >> 32 & 0xFFFF) << 40 | UINT64_C(0x2D00002D00000000);
        out[i] = inline_string(head, text >> 48, DATE_BYTES);
    }
}
SKEP_DEFINE_KERNEL(render_dates, (const int32_t *days, size_t n, SkepString *restrict out), (days, n, out))

/* NULL if the values are not all of those that are quick to spell. */
static const SkepVector *render_quickly(SkepArena *arena, const SkepVector *vector, const SkepType *type) {
    int scale = type->kind == SKEP_TYPE_DECIMAL ? type->scale : 0;
    int64_t min, max, limit = (int64_t)skep_pow10(QUICK_DIGITS);
    vector = skep_vector_flatten(arena, vector);
    if (!skep_vector_range(vector, &min, &max) || min <= -limit || max >= limit || scale >= QUICK_DIGITS ||
        (type->kind == SKEP_TYPE_DATE &&
         (min < skep_days_from_civil(0, 1, 1) || max > skep_days_from_civil(9999, 12, 31))))
        return NULL;
    SkepVector *strings = skep_vector_new(arena, SKEP_PHYS_STRING, vector->n_rows);
    strings->valid = vector->valid;
    bool is_small = min > -1000000 && max < 1000000 && scale < 6;
    SkepPhys phys = is_small || type->kind == SKEP_TYPE_DATE ? SKEP_PHYS_I32 : SKEP_PHYS_I64;
    const void *values = skep_vector_resize(arena, vector, phys)->data;
    if (type->kind == SKEP_TYPE_DATE)
        render_dates(values, vector->n_rows, strings->data);
    else if (is_small)
        render_small(values, vector->n_rows, (uint64_t)scale, strings->data);
    else
        render_large(values, vector->n_rows, (unsigned)scale, strings->data,
                     skep_arena_array(arena, SkepUInt128, vector->n_rows));
    return strings;
}

static const SkepVector *encode_base64(const SkepVector *binary, SkepArena *arena) {
    SkepVector *encoded = skep_vector_new(arena, SKEP_PHYS_STRING, binary->n_rows);
    encoded->valid = binary->valid;
    for (uint32_t i = 0; i < binary->n_rows; i++) {
        const SkepString *value = (const SkepString *)binary->data + i;
        char *text = skep_arena_buffer(arena, ((size_t)value->length / 3 + 2) * 4);
        int state = 0, saved = 0;
        size_t length = g_base64_encode_step((const guchar *)skep_string_bytes(value), value->length, false,
                                             text, &state, &saved);
        length += g_base64_encode_close(false, text + length, &state, &saved);
        ((SkepString *)encoded->data)[i] = skep_string(text, (uint32_t)length);
    }
    return encoded;
}

const SkepVector *skep_text_render(SkepArena *arena, const SkepVector *vector, const SkepType *type,
                                   bool has_base64, const SkepEnvironment *environment) {
    const SkepVector *strings = NULL;
    if (skep_type_is_integral(type) || type->kind == SKEP_TYPE_DECIMAL || type->kind == SKEP_TYPE_DATE)
        strings = render_quickly(arena, vector, type);
    if (!strings)
        strings = skep_format_vector(arena, vector, type, environment);
    return type->kind == SKEP_TYPE_BINARY && has_base64 ? encode_base64(strings, arena) : strings;
}

bool skep_text_may_render(char byte) {
    return g_ascii_isalnum(byte) || (byte && strchr("+-.:/_ ", byte));
}

SkepString skep_text_keep(SkepArena *arena, const char *bytes, size_t length) {
    if (length == 0)
        return (SkepString){.words = {0, 0}};
    char brief[SKEP_STRING_INLINE_BYTES] = {0};
    return skep_string(
        memcpy(length > sizeof brief ? skep_arena_buffer(arena, length) : brief, bytes, length),
        (uint32_t)length);
}

const SkepString *skep_text_spell_nulls(SkepArena *arena, const SkepVector *strings, const char *null_text) {
    if (!strings->valid)
        return strings->data;
    SkepString null = skep_text_word(arena, null_text);
    SkepString *cells = skep_arena_array(arena, SkepString, strings->n_rows);
    for (uint32_t row = 0; row < strings->n_rows; row++)
        cells[row] = *(skep_bit_get(strings->valid, row) ? (const SkepString *)strings->data + row : &null);
    return cells;
}

/* Joining */

#define BLIND_BYTES 32

/* Most cells are short, and copying a fixed size needs no call and no branch. */
SKEP_INLINE char *put_bytes(char *out, const char *bytes, size_t length) {
    memcpy(out, bytes, BLIND_BYTES);
    for (size_t done = BLIND_BYTES; G_UNLIKELY(done < length); done += BLIND_BYTES)
        memcpy(out + done, bytes + done, BLIND_BYTES);
    return out + length;
}

SKEP_INLINE char *put_cell(char *out, const SkepString *cell) {
    uintptr_t is_long = 0 - (uintptr_t)(cell->length > SKEP_STRING_INLINE_BYTES);
    uintptr_t bytes = (cell->words[1] & is_long) | ((uintptr_t)cell->inline_bytes & ~is_long);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a branch on the length could not be predicted
    return put_bytes(out, (const char *)bytes, cell->length);
}

SKEP_INLINE void join_rows(const SkepTextColumn *columns, uint32_t n_columns, uint32_t n_rows, bool is_plain,
                           char *start, SkepSpan *spans) {
    char *out = start;
    for (uint32_t row = 0; row < n_rows; row++) {
        uint32_t first = (uint32_t)(out - start);
        for (const SkepTextColumn *column = columns; column < columns + n_columns; column++) {
            if (is_plain) {
                out = put_cell(out, &column->cells[row]);
                *out++ = *column->after.inline_bytes;
                continue;
            }
            bool is_quoted = column->quote && (!column->quoted || skep_bit_get(column->quoted, row));
            out = put_cell(out, &column->before);
            *out = column->quote;
            out = put_cell(out + is_quoted, &column->cells[row]);
            *out = column->quote;
            out = put_cell(out + is_quoted, &column->after);
        }
        spans[row] = (SkepSpan){first, (uint32_t)(out - start) - first - 1};
    }
}

SKEP_INLINE void join_body(const SkepTextColumn *columns, uint32_t n_columns, uint32_t n_rows, char *out,
                           SkepSpan *spans) {
    bool is_plain = true;
    for (uint32_t i = 0; i < n_columns; i++)
        is_plain &= !columns[i].quote && columns[i].before.length == 0 && columns[i].after.length == 1;
    if (is_plain)
        join_rows(columns, n_columns, n_rows, true, out, spans);
    else
        join_rows(columns, n_columns, n_rows, false, out, spans);
}
SKEP_DEFINE_KERNEL(join,
                   (const SkepTextColumn *columns, uint32_t n_columns, uint32_t n_rows, char *out,
                    SkepSpan *spans),
                   (columns, n_columns, n_rows, out, spans))

bool skep_text_join(const SkepTextColumn *columns, uint32_t n_columns, uint32_t n_rows, SkepArena *arena,
                    SkepRecords *out, GError **error) {
    size_t n_bytes = 0;
    for (const SkepTextColumn *column = columns; column < columns + n_columns; column++) {
        n_bytes += ((size_t)column->before.length + column->after.length + (column->quote ? 2 : 0)) * n_rows;
        for (uint32_t row = 0; row < n_rows; row++)
            n_bytes += column->cells[row].length;
    }
    /* Padded, for the copies. */
    columns =
        memcpy(skep_arena_array(arena, SkepTextColumn, n_columns), columns, n_columns * sizeof *columns);
    if (n_bytes > UINT32_MAX)
        return skep_fail(error, SKEP_ERROR_LIMIT, "%u rows take over 4 GB as text", n_rows);
    char *bytes = skep_arena_buffer(arena, n_bytes);
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, n_rows);
    join(columns, n_columns, n_rows, bytes, spans);
    *out = (SkepRecords){bytes, spans, n_rows};
    return true;
}
