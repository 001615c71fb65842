/* The aggregates of column statistics, whose state is a SkepSummary. */
#include "exec/functions/aggregate_family.h"
#include "storage/metastore/summary.h"

static bool resolve(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    signature->result = skep_type(SKEP_TYPE_BINARY);
    return (g_str_equal(signature->name, "compute_stats") ? skep_type_has_summary
                                                          : skep_type_has_sketch)(type) ||
           skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE, "%s does not take %s", signature->name, type->name);
}

static size_t state_size(const SkepType *input_type G_GNUC_UNUSED) {
    return sizeof(SkepSummary);
}

/* A batch comes from one partition, so for ANALYZE it is one run. */
static bool update(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                   SkepArena *arena, GError **error G_GNUC_UNUSED) {
    SkepSummary *summaries = accumulator->states.data;
    for (uint32_t start = 0, end = 0; start < grouping->n_rows; start = end) {
        while (end < grouping->n_rows && grouping->groups[end] == grouping->groups[start])
            end++;
        skep_summary_add(&summaries[grouping->groups[start]], accumulator->input_type,
                         skep_vector_slice(arena, input, start, end - start), arena);
    }
    return true;
}

static bool merge(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                  SkepArena *arena G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    SkepSummary *summaries = accumulator->states.data;
    for (uint32_t i = 0; i < grouping->n_rows; i++)
        if (!skep_vector_is_null(input, i))
            skep_summary_read(&summaries[grouping->groups[i]], accumulator->input_type,
                              skep_vector_value(input, i).bytes);
    return true;
}

static const SkepVector *emit(const SkepAccumulator *accumulator, const SkepSelection *groups,
                              bool only_sketch, SkepArena *arena) {
    SkepVector *out = skep_vector_new(arena, SKEP_PHYS_STRING, groups->n_rows);
    for (uint32_t i = 0; i < groups->n_rows; i++) {
        const SkepSummary *summary = (const SkepSummary *)accumulator->states.data + groups->rows[i];
        char bytes[SKEP_SUMMARY_MAX_BYTES];
        size_t n_bytes = !only_sketch        ? (size_t)(skep_summary_write(summary, bytes) - bytes)
                         : summary->is_known ? skep_sketch_write(&summary->sketch, (uint8_t *)bytes)
                                             : 0;
        ((SkepString *)out->data)[i] =
            skep_string(memcpy(skep_arena_buffer(arena, n_bytes), bytes, n_bytes), (uint32_t)n_bytes);
    }
    return out;
}

static const SkepVector *emit_summary(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                      SkepArena *arena, GError **error G_GNUC_UNUSED) {
    return emit(accumulator, groups, false, arena);
}

static const SkepVector *emit_sketch(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                     SkepArena *arena, GError **error G_GNUC_UNUSED) {
    return emit(accumulator, groups, true, arena);
}

// clang-format off
#define KERNELS .min_args = 1, .max_args = 1, .resolve = resolve, .state_type = skep_state_is_result, \
    .state_size = state_size, .update = update, .merge = merge, .export = emit_summary, .is_never_null = true
const SkepAggregateFunction skep_summary_aggregates[] = {
    {.name = "compute_stats", KERNELS, .finish = emit_summary, .usage = "compute_stats(x)",
     .summary = "The statistics of a column, as bytes that only ANALYZE reads.",
     .example = "compute_stats(1) IS NULL", .result = "false"},
    {.name = "compute_bit_vector_hll", KERNELS, .finish = emit_sketch, .usage = "compute_bit_vector_hll(x)",
     .summary = "The HyperLogLog sketch of the values of x, as the metastore holds it.",
     .example = "hex(compute_bit_vector_hll(CAST(NULL AS INT)))", .result = "484C4CA00100"},
    {0},
};
// clang-format on
