/* The mask() family, which hides text, integers and dates. A value of any other type is hidden as NULL. */
#include "exec/functions/scalar.h"

enum { UNMASKED = -1, DEFAULT_COUNT = 4 };

/* The optional arguments, in order. */
typedef enum { UPPER, LOWER, DIGIT, OTHER, NUMBER, DAY, MONTH, YEAR, N_OPTIONS } Option;

typedef enum { ALL, FIRST, LAST, ALL_BUT_FIRST, ALL_BUT_LAST } Extent;

typedef struct {
    Extent extent;
    int64_t count;
    int64_t options[N_OPTIONS];
} Mask;

bool skep_resolve_mask(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    for (uint32_t i = 0; i < signature->n_args; i++)
        if (skep_type_is_nested(signature->args[i]))
            return skep_wrong_argument(signature, i, "of a primitive type", error);
    signature->result = type;
    if (type->length > 0)
        signature->result = skep_type_chars(
            type->kind, type->kind == SKEP_TYPE_CHAR ? SKEP_MAX_CHAR_LENGTH : SKEP_MAX_VARCHAR_LENGTH);
    if (type->kind == SKEP_TYPE_DECIMAL)
        signature->result = skep_type_decimal(SKEP_MAX_PRECISION, 18);
    if (type->kind == SKEP_TYPE_CHAR) /* whose padding counts */
        signature->args[0] = skep_type(SKEP_TYPE_BINARY);
    return true;
}

/* Leaves `*out` alone unless the argument gives a value in [low, high]. */
static void read_option(const SkepRow *row, uint32_t i, bool is_character, int64_t low, int64_t high,
                        int64_t *out) {
    if (i >= row->call->n_args || row->args[i].is_null)
        return;
    const SkepValue *given = &row->args[i];
    const char *at = given->bytes;
    int64_t value = INT64_MIN;
    bool is_text = skep_type_is_text(row->call->arg_types[i]) && given->length > 0;
    if (skep_type_is_integral(row->call->arg_types[i]))
        value = (int64_t)given->integer;
    else if (is_text && is_character)
        value = skep_next_character(&at, at + given->length);
    else if (is_text && !skep_parse_integer_general(at, given->length, &value))
        return;
    if (value >= low && value <= high)
        *out = value;
}

static Mask read_mask(const SkepRow *row, Extent extent) {
    static const int64_t highest[] = {0xFFFF, 0xFFFF, 0xFFFF, 0xFFFF, 9, 31, 11, 9999};
    Mask mask = {extent, DEFAULT_COUNT, {'X', 'x', 'n', UNMASKED, 1, 1, 0, 0}};
    if (extent != ALL)
        read_option(row, 1, false, INT32_MIN, INT32_MAX, &mask.count);
    for (Option option = 0; option < N_OPTIONS; option++)
        read_option(row, 1 + (extent != ALL) + option, option < NUMBER, option == NUMBER ? 0 : UNMASKED,
                    highest[option], &mask.options[option]);
    return mask;
}

static bool hides(const Mask *mask, int64_t i, int64_t length) {
    bool counts_from_end = mask->extent == LAST || mask->extent == ALL_BUT_LAST;
    bool is_counted = (counts_from_end ? length - 1 - i : i) < mask->count;
    return mask->extent == ALL || is_counted == (mask->extent <= LAST);
}

static bool mask_text(SkepRow *row, const Mask *mask) {
    const char *at = row->args[0].bytes, *end = at + row->args[0].length;
    for (int64_t i = 0, length = (int64_t)skep_utf8_length(at, end - at); at < end; i++) {
        gunichar character = skep_next_character(&at, end);
        int64_t shown = mask->options[g_unichar_isupper(character)   ? UPPER
                                      : g_unichar_islower(character) ? LOWER
                                      : g_unichar_isdigit(character) ? DIGIT
                                                                     : OTHER];
        g_string_append_unichar(row->text,
                                shown != UNMASKED && hides(mask, i, length) ? (gunichar)shown : character);
    }
    return skep_return_copy(row, row->text->str,
                            skep_text_kept_bytes(row->text->str, row->text->len, row->call->result_type));
}

static bool mask_integer(SkepRow *row, const Mask *mask) {
    SkepInt128 value = row->args[0].integer, masked = 0;
    char digits[SKEP_VALUE_TEXT_BYTES];
    int64_t length = (int64_t)skep_format_decimal(digits, (SkepInt128)skep_magnitude(value), 0);
    for (int64_t i = 0; i < length; i++)
        masked = masked * 10 + (hides(mask, i, length) ? mask->options[NUMBER] : digits[i] - '0');
    return skep_return_integer(row, value < 0 ? -masked : masked);
}

static bool mask_date(SkepRow *row, const Mask *mask) {
    SkepCivil date = skep_civil_from_days((int32_t)row->args[0].integer);
    const int64_t *options = mask->options;
    int32_t year = options[YEAR] == UNMASKED ? date.year : (int32_t)options[YEAR];
    int32_t month = options[MONTH] == UNMASKED ? date.month : (int32_t)options[MONTH] + 1;
    int32_t day = options[DAY] == UNMASKED ? date.day : (int32_t)options[DAY];
    return skep_return_integer(
        row, skep_days_from_civil(year, month, CLAMP(day, 1, skep_days_in_month(year, month))));
}

static bool apply_mask(SkepRow *row, Extent extent) {
    const SkepType *type = row->call->result_type;
    if (row->args[0].is_null)
        return false;
    Mask mask = read_mask(row, extent);
    if (skep_type_is_text(type))
        return mask_text(row, &mask);
    return skep_type_is_integral(type) ? mask_integer(row, &mask)
                                       : type->kind == SKEP_TYPE_DATE && mask_date(row, &mask);
}

SKEP_ROW_FUNCTION(mask) {
    return apply_mask(row, ALL);
}

SKEP_ROW_FUNCTION(mask_first_n) {
    return apply_mask(row, FIRST);
}

SKEP_ROW_FUNCTION(mask_last_n) {
    return apply_mask(row, LAST);
}

SKEP_ROW_FUNCTION(mask_show_first_n) {
    return apply_mask(row, ALL_BUT_FIRST);
}

SKEP_ROW_FUNCTION(mask_show_last_n) {
    return apply_mask(row, ALL_BUT_LAST);
}

// clang-format off
#define PARTIAL_MASK(function) \
    .name = #function, .resolve = skep_resolve_mask, .run = run_##function, \
    .usage = #function "(any value[, int n[, any option, ...]]) -> any", .example = #function "('1234-abcd', 2)"
const SkepFunction skep_mask_functions[] = {
    {.name = "mask", .resolve = skep_resolve_mask, .run = run_mask,
     .usage = "mask(any value[, any option, ...]) -> any",
     .summary = "Hides text, an integer or a date. The options replace capitals (X), small letters (x), digits "
                "(n), other characters (-1, which keeps them), an integer's digits (1), the day (1), the month "
                "(0, January) and the year (0).",
     .example = "mask('Ab-12')", .result = "Xx-nn"},
    {PARTIAL_MASK(mask_first_n), .summary = "Masks the first n characters, by default 4.",
     .result = "nn34-abcd"},
    {PARTIAL_MASK(mask_last_n), .summary = "Masks the last n characters, by default 4.", .result = "1234-abxx"},
    {PARTIAL_MASK(mask_show_first_n), .summary = "Masks all but the first n characters, by default 4.",
     .result = "12nn-xxxx"},
    {PARTIAL_MASK(mask_show_last_n), .summary = "Masks all but the last n characters, by default 4.",
     .result = "nnnn-xxcd"},
    {0}};
// clang-format on
