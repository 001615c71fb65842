/* Plain numbers and dates are read by branch-free word arithmetic; every other spelling goes to the parsers
 * of common/value_text.h. */
#include "storage/formats/text/fields.h"

#include "common/value_text.h"
#include "storage/formats/bytes.h"
#include "storage/formats/text/timestamps.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Fields are parsed this many at a time, so that the words below stay in the nearest cache. */
#define STEP 512
#define LONGEST_PLAIN_SCALE 7

/* Two words from each field, copied side by side so that the loops over them vectorize. */
typedef struct {
    uint64_t heads[STEP], tails[STEP], lengths[STEP];
    uint64_t strays[STEP]; /* not 0 if the field is not in the plain spelling */
} Words;

/* The tail is a field's last `tail_bytes`, if it has that many. */
SKEP_INLINE void load_words(Words *restrict words, const char *text, const SkepSpan *spans, size_t n,
                            uint32_t tail_bytes) {
    for (size_t i = 0; i < n; i++) {
        const char *start = text + spans[i].start;
        words->heads[i] = skep_read_u64(start);
        words->tails[i] = skep_read_u64(start + MAX(spans[i].length, tail_bytes) - tail_bytes);
        words->lengths[i] = spans[i].length;
    }
}

/* The number in a word's first `length` bytes, from 1 to 8. Sets bits of `strays` unless they are digits. */
SKEP_INLINE uint64_t read_digits(uint64_t word, uint64_t length, uint64_t *strays) {
    uint64_t digits = (word ^ EACH_BYTE('0')) << ((64 - 8 * length) & 63);
    *strays |= ((digits | (digits + EACH_BYTE(6))) & EACH_BYTE(0xF0)) | (length - 1) >> 3;
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (digits & UINT32_MAX) * 10000 + (digits >> 32);
}

/* An optional minus and up to eight characters, which are followed by a point and exactly `scale` digits, or
 * by nothing. With no scale, they may be followed by eight more digits. */
SKEP_INLINE uint64_t read_numbers(Words *restrict words, size_t n, bool has_scale, uint64_t scale,
                                  uint64_t limit, int64_t *restrict out) {
    uint64_t unit = has_scale ? (uint64_t)skep_pow10((int)scale) : 100000000, any_strays = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t head = words->heads[i], tail = words->tails[i], length = words->lengths[i];
        uint64_t tail_bytes = has_scale ? scale + 1 : 8, strays = 0, tail_strays = 0;
        uint64_t has_tail = 0 - (uint64_t)((length > tail_bytes) & (!has_scale | ((tail & 0xFF) == '.')));
        uint64_t low = read_digits(has_scale ? tail >> 8 : tail, has_scale ? scale : 8, &tail_strays);
        uint64_t is_negative = 0 - (uint64_t)((head & 0xFF) == '-');
        length -= tail_bytes & has_tail;
        uint64_t high = read_digits(head ^ (is_negative & ('-' ^ '0')), length, &strays);
        uint64_t number = (has_scale | (has_tail != 0) ? high * unit : high) + (low & has_tail);
        out[i] = (int64_t)((number ^ is_negative) - is_negative);
        strays |= (tail_strays & has_tail) | (number > limit) | (is_negative & (length == 1));
        any_strays |= words->strays[i] = strays;
    }
    return any_strays;
}

/* YYYY-MM-DD, whose head is "YYYY-MM-" and whose tail is "YY-MM-DD". */
SKEP_INLINE uint64_t read_dates(Words *restrict words, size_t n, int64_t *restrict out) {
    const uint64_t zeros = UINT64_C(0x30302D30302D3030), dashes = UINT64_C(0x0000FF0000FF0000);
    uint64_t any_strays = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t digits = words->tails[i] ^ zeros, pairs = digits * 10 + (digits >> 8);
        uint64_t strays = ((digits | (digits + EACH_BYTE(6))) & EACH_BYTE(0xF0)) | (digits & dashes) |
                          (words->lengths[i] ^ 10);
        int32_t year = (int32_t)read_digits(words->heads[i], 4, &strays);
        int32_t month = (int32_t)(pairs >> 24 & 0xFF), day = (int32_t)(pairs >> 48 & 0xFF);
        out[i] = skep_days_from_civil(year, month, day);
        strays |=
            ((uint32_t)month - 1 >= 12) | ((uint32_t)day - 1 >= (uint32_t)skep_days_in_month(year, month));
        any_strays |= words->strays[i] = strays;
    }
    return any_strays;
}

static SkepValue parse_field(const SkepTextFields *fields, const SkepType *type, SkepSpan span) {
    const char *text = fields->text + span.start;
    if (type->kind == SKEP_TYPE_BOOLEAN && fields->environment->has_extended_booleans && span.length == 1) {
        char letter = g_ascii_toupper(*text);
        return (SkepValue){.is_null = !letter || !strchr("TF10", letter),
                           .integer = letter == 'T' || letter == '1'};
    }
    SkepValue value = {0};
    if (type->kind == SKEP_TYPE_TIMESTAMP && fields->timestamp_formats &&
        skep_timestamp_formats_parse(fields->timestamp_formats, text, span.length, &value.integer))
        return value;
    return skep_parse_value(text, span.length, type, fields->environment);
}

static void parse_any(const SkepTextFields *fields, const SkepType *type, size_t i, void *out, size_t width) {
    SkepValue value = skep_bit_get(fields->valid, i) ? parse_field(fields, type, fields->spans[i])
                                                     : (SkepValue){.is_null = true};
    if (fields->dialect->revise && skep_bit_get(fields->valid, i))
        value = fields->dialect->revise(value, fields->text + fields->spans[i].start, fields->spans[i].length,
                                        type);
    if (value.is_null) {
        skep_bit_clear(fields->valid, i);
        value.integer = 0;
    }
    memcpy(out, &value.integer, width); /* a double shares the union */
}

static bool has_plain_spelling(const SkepType *type) {
    return skep_type_is_integral(type) || type->kind == SKEP_TYPE_DATE ||
           (type->kind == SKEP_TYPE_DECIMAL && type->precision <= 18 && type->scale <= LONGEST_PLAIN_SCALE);
}

SKEP_INLINE void parse_plain_body(const SkepTextFields *fields, const SkepType *type, int64_t *out) {
    bool is_decimal = type->kind == SKEP_TYPE_DECIMAL;
    uint32_t scale = is_decimal ? (uint32_t)type->scale : 0;
    uint64_t limit = is_decimal ? (uint64_t)skep_pow10(type->precision) - 1
                                : UINT64_MAX >> (65 - 8 * skep_phys_size(type->phys));
    Words words;
    for (size_t done = 0; done < fields->n_fields; done += STEP, out += STEP) {
        size_t n = MIN(fields->n_fields - done, STEP);
        load_words(&words, fields->text, fields->spans + done, n, scale > 0 ? scale + 1 : 8);
        uint64_t any_strays = type->kind == SKEP_TYPE_DATE ? read_dates(&words, n, out)
                              : scale > 0                  ? read_numbers(&words, n, true, scale, limit, out)
                                                           : read_numbers(&words, n, false, 0, limit, out);
        for (size_t i = 0; any_strays && i < n; i++) {
            if (words.strays[i])
                parse_any(fields, type, done + i, &out[i], sizeof *out);
        }
    }
}
SKEP_DEFINE_KERNEL(parse_plain, (const SkepTextFields *fields, const SkepType *type, int64_t *out),
                   (fields, type, out))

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
    bool is_plain = has_plain_spelling(type);
    SkepVector *vector = skep_vector_new(arena, is_plain ? SKEP_PHYS_I64 : type->phys, fields->n_fields);
    if (is_plain) {
        parse_plain(fields, type, vector->data);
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

void skep_text_count_bad(const SkepTextFields *fields, const uint32_t *rows, uint64_t *counted,
                         SkepBadValues *bad) {
    for (size_t word = 0; word < skep_bits_words(fields->n_fields); word++) {
        for (uint64_t nulls = ~fields->valid[word] & skep_bits_live(word, fields->n_fields); nulls;
             nulls &= nulls - 1) {
            size_t i = word * 64 + (size_t)__builtin_ctzll(nulls), row = rows ? rows[i] : i;
            SkepSpan span = fields->spans[i];
            if (span.length == 0 || (counted && skep_bit_get(counted, row)))
                continue;
            if (counted)
                skep_bit_set(counted, row);
            if (bad->count++ == 0) {
                g_autofree char *example =
                    g_utf8_make_valid(fields->text + span.start, MIN(span.length, sizeof bad->example));
                const char *end;
                g_utf8_validate_len(example, MIN(strlen(example), sizeof bad->example - 1), &end);
                g_strlcpy(bad->example, example, (size_t)(end - example) + 1);
            }
        }
    }
}
