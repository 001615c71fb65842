/* Bounds that could mislead a reader are left out whole, which every reader takes for "unknown". */
#include "storage/formats/orc/summary.h"

#include "common/value_text.h"
#include "storage/formats/orc/bloom.h"
#include "storage/formats/orc/times.h"

#define MAX_BOUND_BYTES 1024

/* The halves are summed apart, so that nothing overflows and the loop vectorizes. */
SKEP_INLINE void sum_halves(const void *values, SkepPhys phys, size_t n_values, SkepInt128 *total) {
    int64_t high = 0, low = 0;
    for (size_t i = 0; i < n_values; i++) {
        high += skep_load(values, phys, i) >> 32;
        low += (uint32_t)skep_load(values, phys, i);
    }
    *total = (SkepInt128)high * ((int64_t)1 << 32) + low;
}

SKEP_INLINE void sum_integers_body(const SkepVector *values, SkepInt128 *total) {
    SKEP_WITH_WIDTH(values->phys, width, sum_halves(values->data, width, values->n_rows, total));
}
SKEP_DEFINE_KERNEL(sum_integers, (const SkepVector *values, SkepInt128 *total), (values, total))

static void bound_integers(SkepOrcSummary *summary, const SkepVector *values) {
    int64_t min, max;
    bool is_short = skep_vector_range(values, &min, &max);
    summary->min.integer = is_short ? min : skep_load_wide(values->data, values->phys, 0);
    summary->max.integer = is_short ? max : summary->min.integer;
    for (size_t i = 0; !is_short && i < values->n_rows; i++) {
        SkepInt128 value = skep_load_wide(values->data, values->phys, i);
        summary->min.integer = MIN(summary->min.integer, value);
        summary->max.integer = MAX(summary->max.integer, value);
    }
}

static void bound_reals(SkepOrcSummary *summary, const double *values, size_t n_values) {
    double min = *values, max = *values, total = 0;
    for (size_t i = 0; i < n_values; i++) {
        min = MIN(values[i], min);
        max = MAX(values[i], max);
        total += values[i];
    }
    /* Java tells the two zeros apart. */
    summary->min.real = min == 0 ? -0.0 : min;
    summary->max.real = max == 0 ? 0.0 : max;
    summary->real_total = total;
    summary->is_unbounded = __builtin_isnan(total);
}

static bool keep_bound(const SkepString *string, SkepValue *bound, SkepArena *arena) {
    if (string->length > MAX_BOUND_BYTES ||
        !g_utf8_validate_len(skep_string_bytes(string), string->length, NULL))
        return false;
    bound->bytes = skep_arena_copy(arena, skep_string_bytes(string), string->length);
    bound->length = string->length;
    return true;
}

static void bound_strings(SkepOrcSummary *summary, const SkepString *values, size_t n_values,
                          SkepArena *arena) {
    const SkepString *min = values, *max = values;
    for (size_t i = 1; i < n_values; i++) {
        if (skep_string_compare(&values[i], min) < 0)
            min = &values[i];
        else if (skep_string_compare(&values[i], max) > 0)
            max = &values[i];
    }
    summary->is_unbounded = !keep_bound(min, &summary->min, arena) || !keep_bound(max, &summary->max, arena);
}

SkepOrcSummary skep_orc_summarise(const SkepVector *values, const SkepType *type, SkepArena *arena) {
    SkepOrcSummary summary = {.n_values = values->n_rows};
    if (skep_type_is_text(type))
        bound_strings(&summary, values->data, values->n_rows, arena);
    else if (type->phys == SKEP_PHYS_F64)
        bound_reals(&summary, values->data, values->n_rows);
    else if (skep_phys_is_integer(type->phys))
        bound_integers(&summary, values);
    if (skep_type_is_integral(type) || type->kind == SKEP_TYPE_BOOLEAN)
        sum_integers(values, &summary.total);
    return summary;
}

static void set_bound(SkepValue *bound, const SkepValue *value, const SkepType *type, SkepArena *arena) {
    *bound = *value;
    if (arena && skep_type_is_text(type))
        bound->bytes = skep_arena_copy(arena, value->bytes, value->length);
}

void skep_orc_summary_add(SkepOrcSummary *summary, const SkepOrcSummary *more, const SkepType *type,
                          SkepArena *arena) {
    summary->is_unbounded |= more->is_unbounded;
    if (more->n_values > 0 && !summary->is_unbounded && !skep_type_is_nested(type) &&
        type->kind != SKEP_TYPE_BINARY) {
        if (summary->n_values == 0 || skep_value_compare(type, &more->min, &summary->min) < 0)
            set_bound(&summary->min, &more->min, type, arena);
        if (summary->n_values == 0 || skep_value_compare(type, &more->max, &summary->max) > 0)
            set_bound(&summary->max, &more->max, type, arena);
    }
    summary->n_values += more->n_values;
    summary->has_null |= more->has_null;
    summary->total += more->total;
    summary->real_total += more->real_total;
}

/* Messages */

static char *spell(const SkepValue *value, const SkepType *type, SkepArena *arena) {
    char text[SKEP_VALUE_TEXT_BYTES];
    return skep_arena_strndup(arena, text, skep_orc_spell_decimal(text, value->integer, type->scale));
}

static ProtobufCBinaryData copy_bound(const SkepValue *bound, SkepArena *arena) {
    return (ProtobufCBinaryData){bound->length, skep_arena_copy(arena, bound->bytes, bound->length)};
}

static void add_bounds(Orc__Statistics *out, const SkepOrcSummary *summary, const SkepType *type,
                       SkepArena *arena) {
    const SkepValue *min = &summary->min, *max = &summary->max;
    if (skep_type_is_integral(type)) {
        out->integers = skep_orc_message(arena, Orc__Integers, ORC__INTEGERS__INIT);
        SKEP_ORC_SET(out->integers, min, (int64_t)min->integer);
        SKEP_ORC_SET(out->integers, max, (int64_t)max->integer);
        if (skep_fits_int64(summary->total))
            SKEP_ORC_SET(out->integers, sum, (int64_t)summary->total);
    } else if (type->phys == SKEP_PHYS_F64) {
        out->reals = skep_orc_message(arena, Orc__Reals, ORC__REALS__INIT);
        SKEP_ORC_SET(out->reals, min, min->real);
        SKEP_ORC_SET(out->reals, max, max->real);
        SKEP_ORC_SET(out->reals, sum, summary->real_total);
    } else if (skep_type_is_text(type)) {
        out->strings = skep_orc_message(arena, Orc__Strings, ORC__STRINGS__INIT);
        SKEP_ORC_SET(out->strings, min, copy_bound(min, arena));
        SKEP_ORC_SET(out->strings, max, copy_bound(max, arena));
        SKEP_ORC_SET(out->strings, n_bytes, (int64_t)summary->total);
    } else if (type->kind == SKEP_TYPE_BINARY) {
        out->binaries = skep_orc_message(arena, Orc__Binaries, ORC__BINARIES__INIT);
        SKEP_ORC_SET(out->binaries, n_bytes, (int64_t)summary->total);
    } else if (type->kind == SKEP_TYPE_BOOLEAN) {
        out->booleans = skep_orc_message(arena, Orc__Booleans, ORC__BOOLEANS__INIT);
        out->booleans->n_trues = 1;
        out->booleans->trues =
            skep_arena_copy(arena, &(uint64_t){(uint64_t)summary->total}, sizeof(uint64_t));
    } else if (type->kind == SKEP_TYPE_DECIMAL) {
        out->decimals = skep_orc_message(arena, Orc__Decimals, ORC__DECIMALS__INIT);
        out->decimals->min = spell(min, type, arena);
        out->decimals->max = spell(max, type, arena);
    } else if (type->kind == SKEP_TYPE_DATE) {
        out->dates = skep_orc_message(arena, Orc__Dates, ORC__DATES__INIT);
        SKEP_ORC_SET(out->dates, min, (int32_t)min->integer);
        SKEP_ORC_SET(out->dates, max, (int32_t)max->integer);
    } else if (!skep_type_is_nested(type)) {
        out->timestamps = skep_orc_message(arena, Orc__Timestamps, ORC__TIMESTAMPS__INIT);
        SKEP_ORC_SET(out->timestamps, min_millis, skep_orc_millis(min->integer));
        SKEP_ORC_SET(out->timestamps, max_millis, skep_orc_millis(max->integer));
        SKEP_ORC_SET(out->timestamps, min_nanos,
                     skep_moment(min->integer).nanos % SKEP_ORC_NANOS_PER_MILLI + 1);
        SKEP_ORC_SET(out->timestamps, max_nanos,
                     skep_moment(max->integer).nanos % SKEP_ORC_NANOS_PER_MILLI + 1);
    }
}

Orc__Statistics *skep_orc_summary_message(const SkepOrcSummary *summary, const SkepType *type,
                                          SkepArena *arena) {
    Orc__Statistics *out = skep_orc_message(arena, Orc__Statistics, ORC__STATISTICS__INIT);
    SKEP_ORC_SET(out, n_values, summary->n_values);
    SKEP_ORC_SET(out, has_null, summary->has_null);
    if (summary->n_values > 0 && !summary->is_unbounded)
        add_bounds(out, summary, type, arena);
    return out;
}
