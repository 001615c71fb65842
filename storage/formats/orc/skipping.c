/* Only a column that keeps its kind of type has bounds or filters: a conversion can reorder values, and make
 * NULLs of them. */
#include "storage/formats/orc/skipping.h"

#include "common/value_text.h"
#include "storage/formats/calendar.h"
#include "storage/formats/orc/bloom.h"
#include "storage/formats/orc/convert.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define MAX_SHORT_PRECISION 18
#define MAX_HASHES 64
#define FIRST_ZONED_MILLIS INT64_C(-2208988800000) /* Java's zones have no history before 1900 */

/* Whether stored strings are the table's as they stand. */
static bool keeps_strings(const SkepOrcColumn *column) {
    const SkepType *from = column->stored, *to = column->type;
    if (from->kind == SKEP_TYPE_VARCHAR && to->kind == SKEP_TYPE_VARCHAR)
        return from->length <= to->length;
    return (from->kind == SKEP_TYPE_STRING || from->kind == SKEP_TYPE_VARCHAR) &&
           to->kind == SKEP_TYPE_STRING;
}

static bool keeps_reals(const SkepOrcColumn *column) {
    return column->stored->phys == SKEP_PHYS_F64 &&
           (column->type == column->stored || column->type->kind == SKEP_TYPE_DOUBLE);
}

static bool set_integers(SkepBlockStatistics *out, SkepInt128 min, SkepInt128 max) {
    out->min.integer = min;
    out->max.integer = max;
    return true;
}

/* Java puts a replacement character for bytes that are not UTF-8, which spoils the order. */
static bool read_string(bool is_exact, ProtobufCBinaryData exact, bool is_near, ProtobufCBinaryData near,
                        SkepValue *out) {
    ProtobufCBinaryData bound = is_exact ? exact : near;
    *out = (SkepValue){.bytes = bound.len ? (const char *)bound.data : "", .length = (uint32_t)bound.len};
    return (is_exact || is_near) &&
           !memmem(out->bytes, out->length, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
}

static bool read_decimals(const SkepOrcIndex *index, const SkepOrcColumn *column, const Orc__Decimals *stored,
                          SkepBlockStatistics *out) {
    bool has_wrong_max = index->writer == SKEP_ORC_WRITER_JAVA && /* ORC-517 */
                         index->writer_version == SKEP_ORC_VERSION_UTC &&
                         column->stored->precision <= MAX_SHORT_PRECISION;
    return !has_wrong_max && stored->min && stored->max &&
           skep_parse_decimal(stored->min, strlen(stored->min), column->type, &out->min.integer) &&
           skep_parse_decimal(stored->max, strlen(stored->max), column->type, &out->max.integer);
}

/* Writers round them in several ways, can be a second out before 1970, and hours out near a change of clocks.
 */
static bool read_timestamps(const Orc__Timestamps *stored, bool is_utc, SkepBlockStatistics *out) {
    SkepInt128 margin = !is_utc ? 2 * 3600 * 1000 : stored->min_millis <= 1000 ? 2000 : 1;
    return stored->has_min_millis && stored->has_max_millis && stored->min_millis >= FIRST_ZONED_MILLIS &&
           set_integers(out, (stored->min_millis - margin) * SKEP_ORC_NANOS_PER_MILLI,
                        (stored->max_millis + margin) * SKEP_ORC_NANOS_PER_MILLI);
}

static bool read_range(const SkepOrcIndex *index, const SkepOrcColumn *column, const Orc__Statistics *stored,
                       bool is_utc, SkepBlockStatistics *out) {
    const SkepType *from = column->stored, *to = column->type;
    bool is_mended = index->writer_version >= SKEP_ORC_VERSION_STATISTICS;
    const Orc__Integers *integers = stored->integers;
    const Orc__Reals *reals = stored->reals;
    const Orc__Strings *strings = stored->strings;
    const Orc__Dates *dates = stored->dates;
    if (integers && skep_type_is_integral(from) && skep_type_is_integral(to))
        return integers->has_min && integers->has_max && skep_orc_holds(to, integers->min) &&
               skep_orc_holds(to, integers->max) && set_integers(out, integers->min, integers->max);
    if (reals && keeps_reals(column)) {
        out->min.real = reals->min;
        out->max.real = reals->max;
        /* The bounds leave NaN out, and only the sum shows it. */
        return reals->has_min && reals->has_max && reals->has_sum && !__builtin_isnan(reals->sum) &&
               reals->min <= reals->max;
    }
    if (strings && keeps_strings(column))
        return is_mended &&
               read_string(strings->has_min, strings->min, strings->has_below, strings->below, &out->min) &&
               read_string(strings->has_max, strings->max, strings->has_above, strings->above, &out->max);
    if (from->kind != to->kind)
        return false;
    if (to->kind == SKEP_TYPE_BOOLEAN && stored->booleans && stored->booleans->n_trues == 1)
        return set_integers(out, stored->booleans->trues[0] == stored->n_values,
                            stored->booleans->trues[0] > 0);
    if (to->kind == SKEP_TYPE_DECIMAL && stored->decimals)
        return is_mended && read_decimals(index, column, stored->decimals, out);
    if (to->kind == SKEP_TYPE_DATE && dates)
        return dates->has_min && dates->has_max &&
               (!index->is_hybrid || dates->min >= SKEP_FIRST_GREGORIAN_DAY) &&
               set_integers(out, dates->min, dates->max);
    return (to->kind == SKEP_TYPE_TIMESTAMP || to->kind == SKEP_TYPE_TIMESTAMP_LOCAL) && stored->timestamps &&
           index->writer_version >= SKEP_ORC_VERSION_UTC &&
           read_timestamps(stored->timestamps, is_utc || index->writer == SKEP_ORC_WRITER_SKEP, out);
}

SkepBlockStatistics skep_orc_believe(const SkepOrcIndex *index, const SkepOrcColumn *column,
                                     const Orc__Statistics *stored, uint64_t n_rows, bool is_utc) {
    SkepBlockStatistics out = {.n_nulls = column->state == SKEP_ORC_COLUMN_ABSENT ? (int64_t)n_rows : -1,
                               .n_distinct = -1};
    if (column->state != SKEP_ORC_COLUMN_READABLE || !column->stored || !stored || !stored->has_n_values ||
        stored->n_values > n_rows)
        return out;
    out.has_range = stored->n_values > 0 && read_range(index, column, stored, is_utc, &out) &&
                    skep_value_compare(column->type, &out.min, &out.max) <= 0;
    bool adds_no_nulls = out.has_range || stored->n_values == 0 || column->type->phys == SKEP_PHYS_STRING ||
                         (column->stored == column->type && column->type->kind != SKEP_TYPE_DECIMAL);
    bool is_consistent = !stored->has_has_null || stored->has_null == (stored->n_values < n_rows);
    if (adds_no_nulls && is_consistent)
        out.n_nulls = (int64_t)(n_rows - stored->n_values);
    out.has_range &= is_consistent;
    return out;
}

/* Bloom filters */

/* The C++ library hashed numbers otherwise until 1.7.1 (ORC-1024), and before 1.6.11 gave no version. */
bool skep_orc_has_sound_blooms(const Orc__Footer *footer) {
    if (footer->writer == SKEP_ORC_WRITER_CPP)
        return footer->software && !g_str_has_prefix(footer->software, "1.6.") &&
               !g_str_has_prefix(footer->software, "1.7.0");
    return footer->writer == SKEP_ORC_WRITER_JAVA || footer->writer == SKEP_ORC_WRITER_SKEP;
}

bool skep_orc_bloom_applies(const SkepOrcIndex *index, const SkepOrcColumn *column, Orc__Role role) {
    const SkepType *from = column->stored, *to = column->type;
    if (!index->has_sound_blooms || column->state != SKEP_ORC_COLUMN_READABLE || !from)
        return false;
    bool is_cpp = index->writer == SKEP_ORC_WRITER_CPP; /* it differs on TINYINT and DECIMAL */
    bool is_utf8 = role == ORC__ROLE__BLOOM_UTF8 || index->writer_version >= SKEP_ORC_VERSION_UTF8_BLOOM;
    if (skep_type_is_integral(from))
        return skep_type_is_integral(to) && !(is_cpp && from->kind == SKEP_TYPE_TINYINT);
    if (from->kind == SKEP_TYPE_DECIMAL)
        return from == to && is_utf8 && !is_cpp;
    return keeps_reals(column) || (keeps_strings(column) && is_utf8) ||
           (from == to && from->kind == SKEP_TYPE_DATE);
}

bool skep_orc_bloom_may_hold(const SkepOrcIndex *index, const SkepOrcColumn *column, const Orc__Bloom *bloom,
                             const SkepValue *value) {
    const uint8_t *bits = bloom->has_bits ? bloom->bits.data : (const uint8_t *)bloom->words;
    size_t n_bits = 64 * (bloom->has_bits ? bloom->bits.len / 8 : bloom->n_words);
    const SkepType *type = column->type;
    bool has_other_spellings =
        type->phys == SKEP_PHYS_F64
            ? value->real == 0 || __builtin_isnan(value->real)
            : type->kind == SKEP_TYPE_DATE && index->is_hybrid && value->integer < SKEP_FIRST_GREGORIAN_DAY;
    if (has_other_spellings || n_bits == 0 || n_bits > INT32_MAX)
        return true;
    uint64_t hash = skep_orc_bloom_hash(type, value);
    for (uint32_t i = 1; i <= MIN(bloom->n_hashes, MAX_HASHES); i++) {
        uint32_t bit = skep_orc_bloom_bit(hash, i, (uint32_t)n_bits);
        if (!(bits[bit / 8] >> bit % 8 & 1))
            return false;
    }
    return true;
}
