/* What the families of scalar functions share.
 *
 * A family is a table of SkepFunction that ends with an empty entry. An entry's `usage` is also its
 * signature: "locate(string part, string text[, int start]) -> int"     "concat(string text, ...) -> string"
 * The registry counts the arguments from it, and unless the entry has a `resolve` of its own, takes their
 * types from it too. */
#pragma once

#include "common/cast.h"
#include "common/value_text.h"
#include "exec/functions/function.h"

#define SKEP_MAX_CHAR_LENGTH 255
#define SKEP_MAX_VARCHAR_LENGTH 65535

#define SKEP_STRICT SKEP_FN_NULL_IF_ANY_NULL
#define SKEP_CHECKS_PARAMETERS (SKEP_STRICT | SKEP_FN_MAY_FAIL | SKEP_FN_FAILS_ON_PARAMETERS)

extern const SkepFunction skep_arithmetic_functions[], skep_math_functions[], skep_rounding_functions[],
    skep_string_functions[], skep_like_functions[], skep_regexp_functions[], skep_date_functions[],
    skep_cast_format_functions[], skep_json_functions[], skep_url_functions[], skep_mask_functions[],
    skep_hash_functions[], skep_xpath_functions[], skep_number_text_functions[], skep_encoding_functions[],
    skep_session_functions[];
extern const SkepFunction skep_nested_functions[], skep_array_functions[], skep_splitting_functions[],
    skep_json_read_functions[];

/* Binding */

/* Gives the arguments and the result the types that the function's `usage` names. A word that is not a type's
 * name, like "number", leaves that type for the caller to settle. */
bool skep_resolve_usage(SkepSignature *signature, GError **error);
/* Refuses argument `i`; `wanted` completes "must be ...". Returns false. */
bool skep_wrong_argument(const SkepSignature *signature, uint32_t i, const char *wanted, GError **error);
/* Makes argument `i` a number: text and NULL become DOUBLE. */
bool skep_want_number(SkepSignature *signature, uint32_t i, GError **error);

/* For mask() and its kin. A CHAR arrives as BINARY, with its padding. */
bool skep_resolve_mask(SkepSignature *signature, GError **error);

/* Running */

/* What hash() gives for a value of a primitive type that is not NULL. */
uint32_t skep_hash_code(const SkepValue *value, const SkepType *type);

/* What to multiply a row number by to index the vector's data. */
SKEP_INLINE size_t skep_stride(const SkepVector *vector) {
    return vector->shape != SKEP_SHAPE_CONSTANT;
}

/* Integers in [min, max] at their narrowest width. */
SkepVector *skep_ranged_vector(const SkepCall *call, int64_t min, int64_t max);

/* Compiles a pattern, or returns what was compiled last if its text is the same. Uses the call's state, which
 * the registry arranges to free. */
typedef struct {
    void *(*compile)(const char *text, size_t length, GError **error);
    GDestroyNotify free;
} SkepCompiler;
void *skep_compiled(const SkepCall *call, const SkepValue *text, const SkepCompiler *compiler,
                    GError **error);
void skep_compiled_free(void *state);

/* A function whose work on a value dwarfs the cost of reaching it is written for one row, and skep_map_rows()
 * runs it down the batch, skipping rows that are NULL already. */
typedef struct {
    const SkepCall *call;
    const SkepValue *args;
    SkepValue result;
    GError *error;
    GString *text; /* empty at the start of each row; see skep_return_text() */
    char *space;
    size_t space_bytes, made_bytes;
} SkepRow;

/* Returns false for a NULL, or after setting `row->error`. */
typedef bool (*SkepRowFunction)(SkepRow *row);
const SkepVector *skep_map_rows(const SkepCall *call, SkepRowFunction function, GError **error);

/* Opens the definition of `name_row`, and defines the kernel `run_name` over it. */
#define SKEP_ROW_FUNCTION(name)                                                                              \
    static bool name##_row(SkepRow *row);                                                                    \
    static const SkepVector *run_##name(const SkepCall *call, GError **error) {                              \
        return skep_map_rows(call, name##_row, error);                                                       \
    }                                                                                                        \
    static bool name##_row(SkepRow *row)

SKEP_INLINE bool skep_return_integer(SkepRow *row, SkepInt128 value) {
    row->result.integer = value;
    return true;
}

SKEP_INLINE bool skep_return_real(SkepRow *row, double value) {
    row->result.real = value;
    return true;
}

/* Part of an argument. */
SKEP_INLINE bool skep_return_slice(SkepRow *row, const char *bytes, size_t length) {
    row->result.bytes = bytes;
    row->result.length = (uint32_t)length;
    return true;
}

/* Fails if a string of this length is past the limit. */
bool skep_check_length(SkepRow *row, uint64_t length);
bool skep_row_grow(SkepRow *row, uint64_t length);

/* Where the result's bytes will go, with room for `length`; NULL if it fails. */
SKEP_INLINE char *skep_row_room(SkepRow *row, uint64_t length) {
    return (row->space && length <= row->space_bytes) || skep_row_grow(row, length) ? row->space : NULL;
}

/* Makes the result the first `length` bytes of that room, and returns them; NULL if it fails. */
SKEP_INLINE char *skep_return_space(SkepRow *row, uint64_t length) {
    char *bytes = skep_row_room(row, length);
    if (bytes && length > SKEP_STRING_INLINE_BYTES) { /* shorter ones are copied into the vector */
        row->space += length;
        row->space_bytes -= length;
    }
    skep_return_slice(row, bytes, length);
    return bytes;
}

bool skep_return_copy(SkepRow *row, const void *bytes, size_t length);
/* A copy of `row->text`. */
bool skep_return_text(SkepRow *row);

/* The bytes of the character that starts at `text`, which is before `end`. */
SKEP_INLINE size_t skep_character_bytes(const char *text, const char *end) {
    size_t length = 1;
    while (text + length < end && (text[length] & 0xC0) == 0x80)
        length++;
    return length;
}

/* Steps over one character. What is not UTF-8 reads as U+FFFD, as it does in Java. */
gunichar skep_next_character(const char **at, const char *end);

SKEP_INLINE bool skep_text_is(const SkepValue *text, const char *word) {
    return text->length == strlen(word) && memcmp(text->bytes, word, text->length) == 0;
}
