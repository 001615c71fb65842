/* Plain digits are read eight at a time; every other spelling goes to the parsers of common/value_text.h. */
#include "storage/formats/text/fields.h"

#include "common/value_text.h"
#include "storage/formats/bytes.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* One to eight digits, with no branch on their number. Sets bits of `strays` if they are not digits. */
SKEP_INLINE uint64_t read_eight(const char *text, size_t length, uint64_t *strays) {
    uint64_t digits = (skep_read_u64(text) ^ EACH_BYTE('0')) << (64 - 8 * length);
    *strays |= (digits | (digits + EACH_BYTE(6))) & EACH_BYTE(0xF0);
    digits = (digits * (1 + (10 << 8)) >> 8) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * (1 + (100 << 16)) >> 16) & UINT64_C(0x0000FFFF0000FFFF);
    return digits * (1 + (UINT64_C(10000) << 32)) >> 32;
}

SKEP_INLINE uint64_t read_digits(const char *text, size_t length, uint64_t *strays) {
    if (length - 1 < 8)
        return read_eight(text, length, strays);
    if (length - 1 < 16)
        return read_eight(text, length - 8, strays) * 100000000 + read_eight(text + length - 8, 8, strays);
    *strays = 1;
    return 0;
}

/* An optional minus, digits, and either no fraction or one of exactly `scale` digits. */
SKEP_INLINE bool read_plain_number(const char *text, size_t length, size_t scale, uint64_t unit,
                                   int64_t *out) {
    size_t is_negative = *text == '-';
    text += is_negative;
    length -= is_negative;
    uint64_t strays = 0, fraction = 0;
    if (scale > 0 && (ptrdiff_t)length > (ptrdiff_t)scale && text[length - scale - 1] == '.') {
        length -= scale + 1;
        fraction = read_digits(text + length + 1, scale, &strays);
    }
    uint64_t number = read_digits(text, length, &strays) * unit + fraction;
    *out = (int64_t)((number ^ (0 - is_negative)) + is_negative);
    return !strays && length + scale <= 18;
}

/* Anything but text, by the common parsers. */
static void parse_any(const SkepTextFields *fields, const SkepType *type, size_t i, void *out, size_t width) {
    SkepValue value = {.is_null = true};
    if (skep_bit_get(fields->valid, i))
        value = skep_parse_value(fields->text + fields->spans[i].start, fields->spans[i].length, type,
                                 fields->environment);
    if (value.is_null) {
        skep_bit_clear(fields->valid, i);
        value.integer = 0;
    }
    memcpy(out, &value.integer, width); /* a double shares the union */
}

SKEP_INLINE void parse_numbers_at(const SkepTextFields *fields, const SkepType *type, size_t scale,
                                  int64_t *restrict out) {
    uint64_t unit = (uint64_t)skep_pow10((int)scale);
    uint64_t limit = type->kind == SKEP_TYPE_DECIMAL ? (uint64_t)skep_pow10(type->precision) - 1
                                                     : (UINT64_MAX >> (65 - 8 * skep_phys_size(type->phys)));
    const char *text = fields->text;
    const SkepSpan *spans = fields->spans;
    for (size_t i = 0, n = fields->n_fields; i < n; i++) {
        if (G_UNLIKELY(!read_plain_number(text + spans[i].start, spans[i].length, scale, unit, &out[i]) ||
                       (uint64_t)out[i] + limit > 2 * limit))
            parse_any(fields, type, i, &out[i], sizeof *out);
    }
}

/* Integers, and decimals of at most 18 digits. */
SKEP_INLINE void parse_numbers_body(const SkepTextFields *fields, const SkepType *type, int64_t *out) {
    if (type->kind == SKEP_TYPE_DECIMAL)
        parse_numbers_at(fields, type, (size_t)type->scale, out);
    else
        parse_numbers_at(fields, type, 0, out);
}
SKEP_DEFINE_KERNEL(parse_numbers, (const SkepTextFields *fields, const SkepType *type, int64_t *out),
                   (fields, type, out))

SKEP_INLINE void parse_dates_body(const SkepTextFields *fields, int32_t *restrict out) {
    const char *text = fields->text;
    const SkepSpan *spans = fields->spans;
    for (size_t i = 0, n = fields->n_fields; i < n; i++) {
        if (G_UNLIKELY(spans[i].length == 0 ||
                       !skep_parse_date(text + spans[i].start, spans[i].length, &out[i]))) {
            skep_bit_clear(fields->valid, i);
            out[i] = 0;
        }
    }
}
SKEP_DEFINE_KERNEL(parse_dates, (const SkepTextFields *fields, int32_t *out), (fields, out))

/* An escape keeps the next byte as it is, except that it turns r and n into line ends. */
static SkepString unescape(const char *text, uint32_t length, char escape, SkepArena *arena) {
    char *out = skep_arena_buffer(arena, length);
    uint32_t n_out = 0;
    for (uint32_t i = 0; i < length; i++) {
        char byte = text[i];
        if (byte == escape && i + 1 < length) {
            byte = text[++i];
            byte = (char)(byte == 'r' ? '\r' : byte == 'n' ? '\n' : byte);
        }
        out[n_out++] = byte;
    }
    return skep_string(out, n_out);
}

/* What is not Base64 stands for itself. The padding may be left off. */
static SkepString decode_binary(const char *text, uint32_t length, SkepArena *arena) {
    uint32_t n_digits = 0;
    while (n_digits < length &&
           (g_ascii_isalnum(text[n_digits]) || text[n_digits] == '+' || text[n_digits] == '/'))
        n_digits++;
    uint32_t n_padding = (0 - n_digits) % 4;
    if (n_digits == 0 || n_padding == 3 ||
        (n_digits < length &&
         (length != n_digits + n_padding || memcmp(text + n_digits, "==", n_padding) != 0)))
        return skep_string(text, length);
    char *padded = memcpy(skep_arena_buffer(arena, n_digits + 3), text, n_digits);
    memcpy(padded + n_digits, &"=="[2 - n_padding], n_padding + 1);
    gsize n_decoded;
    g_base64_decode_inplace(padded, &n_decoded);
    return skep_string(padded, (uint32_t)n_decoded);
}

static void parse_strings(const SkepTextFields *fields, const SkepType *type, SkepString *restrict out,
                          SkepArena *arena) {
    const SkepTextDialect *dialect = fields->dialect;
    const char *text = fields->text;
    const SkepSpan *spans = fields->spans;
    size_t n = fields->n_fields;
    for (size_t i = 0; i < n; i++)
        out[i] = skep_string(text + spans[i].start, spans[i].length);
    if (type->kind == SKEP_TYPE_BINARY) {
        for (size_t i = 0; dialect->has_base64 && i < n; i++)
            out[i] = decode_binary(text + spans[i].start, spans[i].length, arena);
        return;
    }
    for (size_t i = 0; dialect->has_escape && i < n; i++) {
        if (memchr(text + spans[i].start, dialect->escape, spans[i].length))
            out[i] = unescape(text + spans[i].start, spans[i].length, dialect->escape, arena);
    }
    for (size_t i = 0; type->kind != SKEP_TYPE_STRING && i < n; i++) {
        const char *bytes = skep_string_bytes(&out[i]);
        uint32_t length = out[i].length;
        if (length > (uint32_t)type->length || (length > 0 && bytes[length - 1] == ' '))
            out[i] = skep_string(bytes, (uint32_t)skep_text_kept_bytes(bytes, length, type));
    }
}

const SkepVector *skep_text_parse_fields(const SkepTextFields *fields, const SkepType *type,
                                         SkepArena *arena) {
    bool is_number =
        skep_type_is_integral(type) || (type->kind == SKEP_TYPE_DECIMAL && type->precision <= 18);
    SkepVector *vector = skep_vector_new(arena, is_number ? SKEP_PHYS_I64 : type->phys, fields->n_fields);
    if (is_number) {
        parse_numbers(fields, type, vector->data);
    } else if (type->kind == SKEP_TYPE_DATE) {
        parse_dates(fields, vector->data);
    } else if (type->phys == SKEP_PHYS_STRING) {
        parse_strings(fields, type, vector->data, arena);
    } else {
        size_t width = skep_phys_size(type->phys);
        for (size_t i = 0; i < fields->n_fields; i++)
            parse_any(fields, type, i, (char *)vector->data + i * width, width);
    }
    if (skep_bits_count(fields->valid, fields->n_fields) < fields->n_fields)
        vector->valid = fields->valid;
    return skep_vector_narrow(arena, vector);
}
