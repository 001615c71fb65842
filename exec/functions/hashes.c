/* hash() and murmur_hash(), the two hashes by which Hive has put rows in buckets. */
#include "exec/functions/scalar.h"

#include <math.h>

enum { MURMUR_SEED = 104729, MAX_KEY_BYTES = 32 };

static uint32_t fold(uint64_t bits) {
    return (uint32_t)(bits ^ bits >> 32);
}

static uint32_t rotate(uint32_t bits, int distance) {
    return bits << distance | bits >> (32 - distance);
}

static uint32_t murmur_block(uint32_t block) {
    return rotate(block * 0xCC9E2D51, 15) * 0x1B873593;
}

/* MurmurHash3's 32-bit hash, except that Hive reads the last bytes as signed. */
static uint32_t murmur(const char *bytes, uint32_t length) {
    uint32_t hash = MURMUR_SEED, i = 0, block;
    for (; i + 4 <= length; i += 4) {
        memcpy(&block, bytes + i, 4);
        hash = rotate(hash ^ murmur_block(GUINT32_FROM_LE(block)), 13) * 5 + 0xE6546B64;
    }
    for (block = 0; i < length; i++)
        block ^= (uint32_t)(int8_t)bytes[i] << i % 4 * 8;
    hash ^= murmur_block(block) ^ length;
    hash = (hash ^ hash >> 16) * 0x85EBCA6B;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35;
    return hash ^ hash >> 16;
}

static SkepDecimal without_fraction_zeros(SkepDecimal value) {
    SkepDecimal trimmed = skep_decimal_trim(value);
    return trimmed.scale < 0 ? (SkepDecimal){trimmed.unscaled * skep_pow10(-trimmed.scale), 0} : trimmed;
}

static uint32_t hash_decimal(SkepDecimal value) {
    SkepDecimal trimmed = without_fraction_zeros(value);
    uint32_t hash = 0;
    for (int shift = 96; shift >= 0; shift -= 32)
        hash = hash * 31 + (uint32_t)(skep_magnitude(trimmed.unscaled) >> shift);
    return (trimmed.unscaled < 0 ? -hash : hash) * 31 + trimmed.scale;
}

static uint64_t bits_of_real(double real, bool is_single) {
    union {
        double real;
        float single;
        uint64_t bits;
        uint32_t single_bits;
    } value = {.real = isnan(real) ? NAN : real + 0.0}; /* one NaN, and one zero */
    if (!is_single)
        return value.bits;
    value.single = (float)value.real;
    return value.single_bits;
}

/* The 64 bits of a BIGINT or DOUBLE, or Java's hashCode() of anything else that is not text. */
static uint64_t code_of(const SkepValue *value, const SkepType *type) {
    SkepInt128 number = value->integer;
    switch (type->kind) {
    case SKEP_TYPE_BIGINT:
        return (uint64_t)number;
    case SKEP_TYPE_DECIMAL:
        return hash_decimal((SkepDecimal){number, type->scale});
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
        return bits_of_real(value->real, type->kind == SKEP_TYPE_FLOAT);
    case SKEP_TYPE_TIMESTAMP:
        return fold((uint64_t)skep_timestamp_seconds(number) << 30 | skep_moment(number).nanos);
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        return (uint32_t)(fold(skep_timestamp_seconds(number)) + 51 * (uint32_t)skep_moment(number).nanos);
    case SKEP_TYPE_INTERVAL_DAY_TIME:
        return (uint32_t)((17 * 37 + fold((int64_t)(number / SKEP_NANOS_PER_SECOND))) * 37 +
                          (uint32_t)(number % SKEP_NANOS_PER_SECOND));
    default:
        return (uint32_t)number;
    }
}

static char *put_big_endian(char *at, SkepInt128 number, int n_bytes) {
    while (n_bytes-- > 0)
        *at++ = (char)(number >> 8 * n_bytes);
    return at;
}

/* Hadoop's variable-length integer. */
static char *put_vint(char *at, int64_t number) {
    if (number >= -112 && number <= 127)
        return put_big_endian(at, number, 1);
    uint64_t bits = number < 0 ? ~number : number;
    int n_bytes = 8 - __builtin_clzll(bits) / 8;
    return put_big_endian(put_big_endian(at, (number < 0 ? -120 : -112) - n_bytes, 1), bits, n_bytes);
}

/* As TimestampWritable holds it: 31 bits of seconds, then if needed the nanoseconds' digits in reverse and
 * the rest of the seconds. */
static char *put_timestamp(char *at, SkepInt128 timestamp) {
    int64_t seconds = skep_timestamp_seconds(timestamp), high = seconds >> 31, reversed = 0;
    for (int32_t i = 0, nanos = skep_moment(timestamp).nanos; i < SKEP_NANO_DIGITS; i++, nanos /= 10)
        reversed = reversed * 10 + nanos % 10;
    at = put_big_endian(at, (seconds & INT32_MAX) | (high || reversed ? INT32_MIN : 0), 4);
    return high ? put_vint(put_vint(at, ~reversed), high) : reversed ? put_vint(at, reversed) : at;
}

/* The bytes that Hive gives to MurmurHash. */
static char *put_key(char *at, const SkepValue *value, const SkepType *type) {
    uint64_t code = code_of(value, type);
    switch (type->kind) {
    case SKEP_TYPE_DECIMAL: {
        SkepInt128 unscaled = without_fraction_zeros((SkepDecimal){value->integer, type->scale}).unscaled;
        int n_bytes = 1;
        while ((unscaled < 0 ? ~unscaled : unscaled) >> (8 * n_bytes - 1) != 0)
            n_bytes++;
        return put_big_endian(at, unscaled, n_bytes);
    }
    case SKEP_TYPE_FLOAT: /* Hive takes the bits, reads them as a number, and takes its bits again */
        return put_big_endian(at, bits_of_real((float)(int32_t)code, true), 4);
    case SKEP_TYPE_DOUBLE:
        return put_big_endian(at, bits_of_real((double)(int64_t)code, false), 8);
    case SKEP_TYPE_TIMESTAMP:
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        return put_timestamp(at, value->integer);
    default:
        return put_big_endian(at, code,
                              type->kind == SKEP_TYPE_SMALLINT ? 2
                              : type->kind == SKEP_TYPE_BIGINT ? 8
                                                               : 4);
    }
}

static uint32_t hash_primitive(const SkepValue *value, const SkepType *type, bool is_murmur) {
    if (type->phys == SKEP_PHYS_STRING) {
        if (is_murmur)
            return murmur(value->bytes, value->length);
        uint32_t hash = type->kind != SKEP_TYPE_STRING;
        for (uint32_t i = 0; i < value->length; i++)
            hash = hash * 31 + (uint32_t)(int8_t)value->bytes[i];
        return hash;
    }
    if (!is_murmur || type->phys == SKEP_PHYS_I8)
        return fold(code_of(value, type));
    char bytes[MAX_KEY_BYTES];
    return murmur(bytes, (uint32_t)(put_key(bytes, value, type) - bytes));
}

uint32_t skep_hash_code(const SkepValue *value, const SkepType *type) {
    return hash_primitive(value, type, false);
}

static uint32_t hash_value(const SkepVector *vector, uint32_t row, const SkepType *type, bool is_murmur) {
    if (skep_vector_is_null(vector, row))
        return 0;
    if (!skep_type_is_nested(type)) {
        SkepValue value = skep_vector_value(vector, row);
        return hash_primitive(&value, type, is_murmur);
    }
    const SkepVector **children = vector->children;
    if (type->kind == SKEP_TYPE_UNION) {
        uint32_t tag = (uint32_t)skep_vector_value(children[type->n_children], row).integer;
        return hash_value(children[tag], row, type->children[tag], is_murmur);
    }
    uint32_t hash = 0;
    if (type->kind == SKEP_TYPE_STRUCT) {
        for (uint32_t i = 0; i < type->n_children; i++)
            hash = hash * 31 + hash_value(children[i], row, type->children[i], is_murmur);
        return hash;
    }
    SkepSpan span = ((const SkepSpan *)vector->data)[row];
    for (uint32_t i = span.start; i < span.start + span.length; i++) {
        uint32_t item = hash_value(children[0], i, type->children[0], is_murmur);
        hash = type->kind == SKEP_TYPE_ARRAY
                   ? hash * 31 + item
                   : hash + (item ^ hash_value(children[1], i, type->children[1], is_murmur));
    }
    return hash;
}

static const SkepVector *hash_arguments(const SkepCall *call, bool is_murmur) {
    uint32_t *hashes = skep_arena_array(call->arena, uint32_t, call->n_rows);
    memset(hashes, 0, call->n_rows * sizeof *hashes);
    for (uint32_t arg = 0; arg < call->n_args; arg++)
        for (uint32_t row = 0; row < call->n_rows; row++)
            hashes[row] =
                hashes[row] * 31 + hash_value(call->args[arg], row, call->arg_types[arg], is_murmur);
    return skep_vector_wrap(call->arena, SKEP_PHYS_I32, call->n_rows, hashes);
}

static const SkepVector *run_hash(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return hash_arguments(call, false);
}

static const SkepVector *run_murmur_hash(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return hash_arguments(call, true);
}

// clang-format off
const SkepFunction skep_hash_functions[] = {
    {.name = "hash", .run = run_hash, .usage = "hash(any value, ...) -> int",
     .summary = "Hive's 32-bit hash of its arguments, as in bucketing version 1.",
     .example = "hash(1, 'a')", .result = "128"},
    {.name = "murmur_hash", .run = run_murmur_hash, .usage = "murmur_hash(any value, ...) -> int",
     .summary = "Hive's 32-bit hash of its arguments, as in bucketing version 2.",
     .example = "murmur_hash(1, 2)", .result = "2051117767"},
    {0}};
// clang-format on
