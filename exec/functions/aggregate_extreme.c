/* min and max. */
#include "common/compare.h"
#include "exec/functions/aggregate_family.h"
#include "exec/functions/value_lists.h"

typedef struct __attribute__((packed, aligned(8))) {
    union __attribute__((packed)) {
        SkepInt128 wide;
        int64_t narrow; /* for a type of at most 64 bits */
        double real;
        SkepString string;
        uint32_t kept; /* a nested value's place among the accumulator's */
    };
    uint32_t capacity; /* of the bytes that a long string points to */
    bool has_value;
} Extreme;

static bool resolve(SkepSignature *signature, GError **error) {
    signature->result = signature->args[0];
    return signature->result->kind != SKEP_TYPE_MAP ||
           skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE, "Cannot support comparison of map<> type");
}

static size_t state_size(const SkepType *input_type G_GNUC_UNUSED) {
    return sizeof(Extreme);
}

SKEP_INLINE void offer_integer(Extreme *state, int64_t value, bool is_max) {
    int64_t best = is_max ? MAX(value, state->narrow) : MIN(value, state->narrow);
    state->narrow = state->has_value ? best : value;
    state->has_value = true;
}

static bool offer_string(Extreme *state, const SkepString *value, bool is_max, SkepHeap *heap,
                         GError **error) {
    SkepString best = state->string;
    if (state->has_value && skep_string_compare(is_max ? value : &best, is_max ? &best : value) <= 0)
        return true;
    state->has_value = true;
    state->string = *value;
    if (value->length <= SKEP_STRING_INLINE_BYTES) {
        state->capacity = 0;
        return true;
    }
    char *bytes = (char *)best.pointer;
    if (value->length > state->capacity) {
        state->capacity = MAX(value->length, MIN(state->capacity, UINT32_MAX / 2) * 2);
        if (!(bytes = skep_heap_alloc(heap, state->capacity, 1, error)))
            return false;
    }
    state->string.pointer = memcpy(bytes, value->pointer, value->length);
    return true;
}

SKEP_INLINE bool offer_rows(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *input,
                            SkepPhys phys, bool is_max, GError **error) {
    for (size_t w = 0; w < skep_bits_words(input->n_rows); w++) {
        for (uint64_t word = skep_known_rows(input, w); word; word &= word - 1) {
            size_t i = w * 64 + __builtin_ctzll(word);
            Extreme *state = (Extreme *)accumulator->states.data + groups[i];
            if (phys == SKEP_PHYS_STRING) {
                if (!offer_string(state, (const SkepString *)input->data + i, is_max, &accumulator->heap,
                                  error))
                    return false;
            } else if (phys == SKEP_PHYS_F64) {
                double value = ((const double *)input->data)[i];
                int64_t offered = skep_double_as_ordered(value), held = skep_double_as_ordered(state->real);
                state->real =
                    !state->has_value || (is_max ? offered > held : offered < held) ? value : state->real;
                state->has_value = true;
            } else if (phys == SKEP_PHYS_I128) {
                SkepInt128 value = skep_load_wide(input->data, input->phys, i);
                state->wide = !state->has_value || (is_max ? value > state->wide : value < state->wide)
                                  ? value
                                  : state->wide;
                state->has_value = true;
            } else {
                offer_integer(state, skep_load(input->data, phys, i), is_max);
            }
        }
    }
    return true;
}

/* As in Hive, a NULL inside a value loses either way. */
static bool offer_nested(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *input,
                         bool is_max, SkepArena *arena, GError **error) {
    SkepBuilder *kept = skep_value_lists(accumulator, accumulator->result_type, false)->values;
    const SkepVector *values = skep_builder_vector(kept);
    for (uint32_t i = 0; i < input->n_rows; i++) {
        Extreme *state = (Extreme *)accumulator->states.data + groups[i];
        if (skep_vector_is_null(input, i) ||
            (state->has_value && (is_max ? skep_row_order(input, i, values, state->kept) <= 0
                                         : skep_row_order_nulls_last(input, i, values, state->kept) >= 0)))
            continue;
        *state = (Extreme){.kept = values->n_rows, .has_value = true};
        if (!skep_builder_append(kept, skep_vector_slice(arena, input, i, 1), arena, error))
            return false;
    }
    return true;
}

SKEP_INLINE bool update(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                        bool is_max, SkepArena *arena, GError **error) {
    SkepPhys held = accumulator->result_type->phys;
    if (held >= SKEP_PHYS_LIST)
        return offer_nested(accumulator, grouping->groups, input, is_max, arena, error);
    if (held == SKEP_PHYS_STRING)
        return offer_rows(accumulator, grouping->groups, input, SKEP_PHYS_STRING, is_max, error);
    if (held == SKEP_PHYS_F64)
        return offer_rows(accumulator, grouping->groups, input, SKEP_PHYS_F64, is_max, error);
    int64_t min, max;
    if (held == SKEP_PHYS_I128) {
        if (grouping->n_masks == 1 && skep_vector_range(input, &min, &max))
            input = skep_vector_wrap(arena, SKEP_PHYS_I64, 1, is_max ? &max : &min);
        return offer_rows(accumulator, grouping->groups, input, SKEP_PHYS_I128, is_max, error);
    }
    if (grouping->n_masks != 1) {
        SKEP_WITH_WIDTH(input->phys, width,
                        offer_rows(accumulator, grouping->groups, input, width, is_max, error));
    } else if (skep_vector_range(input, &min, &max)) {
        offer_integer((Extreme *)accumulator->states.data + grouping->mask_groups[0], is_max ? max : min,
                      is_max);
    }
    return true;
}

/* The state of a type of at most 64 bits has only those. */
static const SkepVector *fit(const SkepAccumulator *accumulator, const SkepVector *input, SkepArena *arena) {
    bool is_too_wide = input->phys == SKEP_PHYS_I128 && accumulator->result_type->phys < SKEP_PHYS_I128;
    return is_too_wide ? skep_vector_resize(arena, input, SKEP_PHYS_I64) : input;
}

static bool update_min(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                       SkepArena *arena, GError **error) {
    return update(accumulator, grouping, fit(accumulator, input, arena), false, arena, error);
}

static bool update_max(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                       SkepArena *arena, GError **error) {
    return update(accumulator, grouping, fit(accumulator, input, arena), true, arena, error);
}

static const SkepVector *emit_nested(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                     SkepArena *arena) {
    if (!accumulator->values || skep_builder_vector(accumulator->values->values)->n_rows == 0)
        return skep_vector_nulls(arena, accumulator->result_type, groups->n_rows);
    uint32_t *rows = skep_arena_array(arena, uint32_t, groups->n_rows);
    uint64_t *valid = skep_bits_new(arena, groups->n_rows, false);
    for (uint32_t i = 0; i < groups->n_rows; i++) {
        const Extreme *state = (const Extreme *)accumulator->states.data + groups->rows[i];
        rows[i] = state->kept;
        valid[i / 64] |= (uint64_t)state->has_value << i % 64;
    }
    SkepSelection best = {.rows = rows, .n_rows = groups->n_rows};
    return skep_vector_mask(
        arena, skep_vector_take(arena, skep_builder_vector(accumulator->values->values), &best), valid);
}

static const SkepVector *emit(const SkepAccumulator *accumulator, const SkepSelection *groups,
                              SkepArena *arena, GError **error G_GNUC_UNUSED) {
    if (skep_type_is_nested(accumulator->result_type))
        return emit_nested(accumulator, groups, arena);
    SkepVector *out =
        skep_vector_new(arena, MAX(accumulator->result_type->phys, SKEP_PHYS_I64), groups->n_rows);
    uint64_t *valid = skep_bits_new(arena, groups->n_rows, true);
    bool is_wide = skep_phys_size(out->phys) == 16;
    for (size_t i = 0; i < groups->n_rows; i++) {
        const Extreme *state = (const Extreme *)accumulator->states.data + groups->rows[i];
        if (is_wide)
            ((SkepInt128 *)out->data)[i] = state->wide;
        else
            ((int64_t *)out->data)[i] = state->narrow;
        if (!state->has_value) {
            skep_bit_clear(valid, i);
            out->valid = valid;
        }
    }
    return skep_vector_narrow(arena, out);
}

// clang-format off
const SkepAggregateFunction skep_extreme_aggregates[] = {
    {.name = "min", .min_args = 1, .max_args = 1, .resolve = resolve, .state_type = skep_state_is_result,
     .state_size = state_size, .update = update_min, .merge = update_min, .export = emit, .finish = emit,
     .ignores_duplicates = true, .usage = "min(x)", .summary = "The least x.", .example = "min('a')", .result = "a"},
    {.name = "max", .min_args = 1, .max_args = 1, .resolve = resolve, .state_type = skep_state_is_result,
     .state_size = state_size, .update = update_max, .merge = update_max, .export = emit, .finish = emit,
     .ignores_duplicates = true, .usage = "max(x)", .summary = "The greatest x.", .example = "max(7)", .result = "7"},
    {0},
};
// clang-format on
