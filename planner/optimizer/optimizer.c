/* The table of passes, and the loop that runs it. */
#include "planner/optimizer/passes.h"

#define DISABLED_KEY "skep.optimizer.disabled.passes"

#ifdef __SANITIZE_ADDRESS__
#define VERIFIES_EACH_PASS true
#else
#define VERIFIES_EACH_PASS false
#endif

typedef struct {
    const char *name;
    SkepPass *run;
    SkepFalliblePass *try_run;
    bool is_required; /* no plan runs without it */
} Pass;

// clang-format off
static const Pass passes[] = {
    {.name = "extract_join_keys",    .run = skep_extract_join_keys, .is_required = true},
    {.name = "split_aggregates",     .run = skep_split_aggregates, .is_required = true},
    {.name = "inline_shared",        .run = skep_inline_shared},
    {.name = "simplify_expressions", .run = skep_simplify_expressions},
    {.name = "push_predicates",      .run = skep_push_predicates},
    {.name = "prune_columns",        .run = skep_prune_columns},
    {.name = "merge_projections",    .run = skep_merge_projections},
    {.name = "simplify_expressions", .run = skep_simplify_expressions},
    {.name = "push_predicates",      .run = skep_push_predicates},
    {.name = "push_limits",          .run = skep_push_limits},
    {.name = "match_views",          .run = skep_match_views},
    {.name = "prune_partitions"},    /* a part of list_files */
    {.name = "foresee_joins"},       /* likewise */
    {.name = "list_files",           .try_run = skep_list_files, .is_required = true},
    {.name = "use_views",            .run = skep_use_views},
    {.name = "apply_format_settings", .run = skep_apply_format_settings, .is_required = true},
    {.name = "sample_files",         .run = skep_sample_files, .is_required = true},
    {.name = "prune_files",          .run = skep_prune_files},
    {.name = "prune_columns",        .run = skep_prune_columns},
    {.name = "sample_tables"},       /* a part of gather_statistics */
    {.name = "gather_statistics",    .try_run = skep_gather_statistics, .is_required = true},
    {.name = "roll_up_groups",       .run = skep_roll_up_groups},
    {.name = "order_joins",          .run = skep_order_joins},
    {.name = "aggregate_early",      .run = skep_aggregate_early},
    {.name = "place_join_filters",   .run = skep_place_join_filters},
    {.name = "group_windows",        .run = skep_group_windows},
    {.name = "prune_columns",        .run = skep_prune_columns},
    {.name = "convert_map_joins",    .run = skep_convert_map_joins},
    {.name = "join_buckets",         .run = skep_join_buckets},
    {.name = "use_indexes",          .run = skep_use_indexes},
    {.name = "share_scans",          .run = skep_share_scans},
    {.name = "add_exchanges",        .run = skep_add_exchanges, .is_required = true},
    {.name = "separate_sets",        .run = skep_separate_sets},
};
// clang-format on

bool skep_pass_is_enabled(const SkepOptimizer *optimizer, const char *name) {
    const char *const *disabled = optimizer->disabled_passes;
    return !g_strv_contains(disabled, name) && !g_strv_contains(disabled, "optional");
}

static bool check_optional(const char *name, GError **error) {
    if (!*name || g_str_equal(name, "optional"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
        if (g_str_equal(name, passes[i].name) && !passes[i].is_required)
            return true;
    return skep_fail(error, SKEP_ERROR_SEMANTIC,
                     DISABLED_KEY " names '%.100s', which is not an optional pass", name);
}

static bool run_pass(SkepOptimizer *optimizer, const Pass *pass, GError **error) {
    int64_t start_micros = g_get_monotonic_time();
    if (pass->run)
        pass->run(optimizer);
    else if (!pass->try_run(optimizer, error))
        return false;
    /* Before the plan is verified: a long pass gives up half way if it is cancelled. */
    if (!skep_environment_check_cancelled(optimizer->context->environment, error))
        return false;
    if (optimizer->context->timings)
        g_string_append_printf(optimizer->context->timings, "%s: %.3f ms\n", pass->name,
                               (double)(g_get_monotonic_time() - start_micros) / 1000);
    bool is_physical = pass->run == skep_add_exchanges || pass == &passes[G_N_ELEMENTS(passes) - 1];
    if ((VERIFIES_EACH_PASS || pass->run == skep_add_exchanges) &&
        !skep_verify_plan(optimizer, is_physical, error)) {
        g_prefix_error(error, "Invalid plan after %s: ", pass->name);
        return false;
    }
    return true;
}

bool skep_normalize(SkepOptimizer *optimizer, GError **error) {
    for (const Pass *pass = passes; pass->run != skep_match_views; pass++)
        if (!run_pass(optimizer, pass, error))
            return false;
    return true;
}

bool skep_optimize(SkepQuery *query, const SkepOptimizerContext *context, GError **error) {
    g_autofree char *setting = g_ascii_strdown(skep_conf_text(context->conf, DISABLED_KEY), -1);
    g_auto(GStrv) disabled = g_strsplit_set(setting, ", ", -1);
    for (char **name = disabled; *name; name++)
        if (!check_optional(*name, error))
            return false;

    g_autoptr(GPtrArray) profiles = g_ptr_array_new();
    SkepOptimizer optimizer = {query, query->arena, context, (const char *const *)disabled, profiles, NULL};
    for (const Pass *pass = passes; pass < passes + G_N_ELEMENTS(passes); pass++) {
        bool runs = pass->is_required || (pass->run && skep_pass_is_enabled(&optimizer, pass->name));
        if (runs && !run_pass(&optimizer, pass, error))
            return false;
    }
    return true;
}
