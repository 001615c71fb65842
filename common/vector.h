/* A column of values. The SQL type travels beside a vector, never in it.
 *
 * Invariants:
 * (1) A vector is immutable once handed on, and borrows all that it points to. Its buffers are padded.
 * (2) An integer type may come at any width that holds its values, and the width may change from batch to
 * batch. (3) `min` and `max` are true bounds of the non-NULL integers, worked out from the values and never
 * taken from a file's word. They need not be tight. At 128 bits they mean nothing. (4) The slot of a NULL
 * holds any number, but a readable string, a span in bounds, or a code in bounds. (5) A dictionary is FLAT,
 * not empty, and has no NULLs; its entries need not be distinct or used. Two dictionaries with the same
 * `dictionary_id` have the same entries, so work on them can be remembered. (6) Nested vectors are FLAT. A
 * STRUCT's children have its rows; a LIST's (two for a MAP) have the elements.
 *
 * Functions that take an arena put their result there, or return their argument if it will do. */
#pragma once

#include "common/bits.h"
#include "common/string.h"
#include "common/type.h"

/* The most rows in a batch. Dictionaries, list elements and hash-table columns are longer vectors. */
#define SKEP_BATCH_ROWS 4096

typedef __int128 SkepInt128;
typedef unsigned __int128 SkepUInt128;

typedef struct {
    uint32_t start, length;
} SkepSpan;

typedef enum {
    SKEP_SHAPE_FLAT,
    SKEP_SHAPE_CONSTANT,   /* `data` and `valid` describe one row, which stands for all */
    SKEP_SHAPE_DICTIONARY, /* `data` holds codes; `phys`, `min` and `max` describe the codes (at most 32 bits)
                            */
} SkepShape;

typedef struct SkepVector {
    SkepShape shape;
    SkepPhys phys;
    uint32_t n_rows;
    uint32_t n_children;
    void *data;
    const uint64_t *valid; /* a clear bit is a NULL; no bitmap means no NULLs */
    int64_t min, max;
    const struct SkepVector *dictionary;
    uint64_t dictionary_id;
    const struct SkepVector **children;
} SkepVector;

/* Some rows of a vector, in any order and possibly repeated. Functions take NULL for "all rows". */
typedef struct {
    const uint32_t *rows; /* padded */
    uint32_t n_rows;
    const uint64_t
        *mask; /* if set, the same rows as a bitmap: `rows` then ascends, and spare bits are clear */
} SkepSelection;

/* One value of a primitive type: a literal, a bound, a partition's key. */
typedef struct {
    bool is_null;
    union {
        SkepInt128 integer;
        double real;
        struct {
            const char *bytes; /* borrowed; need not be padded */
            uint32_t length;
        };
    };
} SkepValue;

/* FLAT, with room for its values, no NULLs, and the whole range of its width. */
SkepVector *skep_vector_new(SkepArena *arena, SkepPhys phys, uint32_t n_rows);
/* The same over values that exist already. */
SkepVector *skep_vector_wrap(SkepArena *arena, SkepPhys phys, uint32_t n_rows, const void *data);
/* A header that may be changed, over the same buffers. */
SkepVector *skep_vector_alias(SkepArena *arena, const SkepVector *vector);
/* Copies the value; integers get their narrowest width. */
SkepVector *skep_vector_constant(SkepArena *arena, const SkepType *type, const SkepValue *value,
                                 uint32_t n_rows);
/* All NULL, for any type. */
SkepVector *skep_vector_nulls(SkepArena *arena, const SkepType *type, uint32_t n_rows);
/* FLAT, from values of a primitive type, which are copied. */
SkepVector *skep_vector_from_values(SkepArena *arena, const SkepType *type, const SkepValue *values,
                                    uint32_t n_rows);
/* A FLAT BOOLEAN. `valid` is borrowed and may be NULL. */
SkepVector *skep_vector_from_bits(SkepArena *arena, const uint64_t *truth, const uint64_t *valid,
                                  uint32_t n_rows);
/* Joins FLAT integer codes, with their NULLs, to a dictionary; and takes them off again. */
SkepVector *skep_vector_encode(SkepArena *arena, const SkepVector *codes, const SkepVector *dictionary,
                               uint64_t dictionary_id);
SkepVector *skep_vector_codes(SkepArena *arena, const SkepVector *vector);
/* Never 0, and never the same twice in a process. */
uint64_t skep_dictionary_id_new(void);

/* The selected rows, in the same shape. */
const SkepVector *skep_vector_take(SkepArena *arena, const SkepVector *vector,
                                   const SkepSelection *selection);
/* Rows [start, start + n_rows), in the same shape. */
const SkepVector *skep_vector_slice(SkepArena *arena, const SkepVector *vector, uint32_t start,
                                    uint32_t n_rows);
/* One row of a FLAT vector, `n_rows` times: a constant, unless it is nested. */
const SkepVector *skep_vector_repeat(SkepArena *arena, const SkepVector *vector, uint32_t row,
                                     uint32_t n_rows);
const SkepVector *skep_vector_flatten(SkepArena *arena, const SkepVector *vector);
/* Vectors of one type, at least one, end to end. Codes stay codes if all have the same dictionary. */
const SkepVector *skep_vector_concat(SkepArena *arena, const SkepVector *const *parts, uint32_t n_parts);
/* The same for vectors of one length: the first row of each, then the second of each, and so on. */
const SkepVector *skep_vector_interleave(SkepArena *arena, const SkepVector *const *parts, uint32_t n_parts);
/* A LIST whose children hold just its elements, in row order. Any other vector is returned as it is. */
const SkepVector *skep_vector_pack_list(SkepArena *arena, const SkepVector *vector);
/* Values, and the rows of a larger vector that they are for; NULL if they are all of it. */
typedef struct {
    const SkepVector *values;
    const SkepSelection *rows;
} SkepPiece;
/* One vector from pieces that are held alike, of any type and shape, and between them cover each row once. */
const SkepVector *skep_vector_assemble(SkepArena *arena, const SkepPiece *pieces, uint32_t n_pieces,
                                       uint32_t n_rows);
/* Integers at another width, which must hold them. A dictionary is flattened; a constant stays one. */
const SkepVector *skep_vector_resize(SkepArena *arena, const SkepVector *vector, SkepPhys phys);
/* FLAT integers with their exact range, at the narrowest width. Any other vector is returned as it is. */
const SkepVector *skep_vector_narrow(SkepArena *arena, const SkepVector *vector);
/* The rows whose bit in `valid` is clear become NULL too. A constant is flattened. */
const SkepVector *skep_vector_mask(SkepArena *arena, const SkepVector *vector, const uint64_t *valid);
/* One bit a row whatever the shape, or NULL if no row is NULL. */
const uint64_t *skep_vector_validity(SkepArena *arena, const SkepVector *vector);

/* The exact range of the non-NULL values of FLAT integers. False if there are none, or one needs 128 bits. */
bool skep_vector_range(const SkepVector *vector, int64_t *min, int64_t *max);
/* Copies integers from one width to another that holds them. */
void skep_convert_width(void *out, SkepPhys to, const void *in, SkepPhys from, size_t n_values);
/* The narrowest width that holds [min, max]. */
SkepPhys skep_phys_for_range(int64_t min, int64_t max);

SKEP_INLINE bool skep_vector_is_null(const SkepVector *vector, uint32_t row) {
    return vector->valid && !skep_bit_get(vector->valid, vector->shape == SKEP_SHAPE_CONSTANT ? 0 : row);
}

/* Element `i` of an array of at most 64 bits. With a constant `phys` these compile to one load or store,
 * which is how one kernel body serves every width. */
SKEP_INLINE int64_t skep_load(const void *data, SkepPhys phys, size_t i) {
    switch (phys) {
    case SKEP_PHYS_I8:
        return ((const int8_t *)data)[i];
    case SKEP_PHYS_I16:
        return ((const int16_t *)data)[i];
    case SKEP_PHYS_I32:
        return ((const int32_t *)data)[i];
    default:
        return ((const int64_t *)data)[i];
    }
}

SKEP_INLINE void skep_store(void *data, SkepPhys phys, size_t i, int64_t value) {
    switch (phys) {
    case SKEP_PHYS_I8:
        ((int8_t *)data)[i] = (int8_t)value;
        break;
    case SKEP_PHYS_I16:
        ((int16_t *)data)[i] = (int16_t)value;
        break;
    case SKEP_PHYS_I32:
        ((int32_t *)data)[i] = (int32_t)value;
        break;
    case SKEP_PHYS_I128:
        ((SkepInt128 *)data)[i] = value;
        break;
    default:
        ((int64_t *)data)[i] = value;
    }
}

SKEP_INLINE SkepInt128 skep_load_wide(const void *data, SkepPhys phys, size_t i) {
    return phys == SKEP_PHYS_I128 ? ((const SkepInt128 *)data)[i] : skep_load(data, phys, i);
}

/* Runs the statement with `name` a compile-time constant equal to `phys`, a width of at most 64 bits:
 *   SKEP_WITH_WIDTH(vector->phys, width, sum_rows(vector->data, width, n_rows)); */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a statement
#define SKEP_WIDTH_CASE(constant, name, ...)                                                                 \
    {                                                                                                        \
        const SkepPhys name = constant;                                                                      \
        __VA_ARGS__;                                                                                         \
        break;                                                                                               \
    }
#define SKEP_WITH_WIDTH(phys, name, ...)                                                                     \
    switch (phys) {                                                                                          \
    case SKEP_PHYS_I8:                                                                                       \
        SKEP_WIDTH_CASE(SKEP_PHYS_I8, name, __VA_ARGS__)                                                     \
    case SKEP_PHYS_I16:                                                                                      \
        SKEP_WIDTH_CASE(SKEP_PHYS_I16, name, __VA_ARGS__)                                                    \
    case SKEP_PHYS_I32:                                                                                      \
        SKEP_WIDTH_CASE(SKEP_PHYS_I32, name, __VA_ARGS__)                                                    \
    default:                                                                                                 \
        SKEP_WIDTH_CASE(SKEP_PHYS_I64, name, __VA_ARGS__)                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* One row of a primitive vector of any shape, for plans and messages rather than loops. Strings are borrowed.
 */
SkepValue skep_vector_value(const SkepVector *vector, uint32_t row);
/* Orders two non-NULL values of a type. NaN is greatest and equals itself; the two zeros are equal. */
int skep_value_compare(const SkepType *type, const SkepValue *a, const SkepValue *b);
