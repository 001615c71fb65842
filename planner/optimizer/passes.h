/* The passes, in the order of the table in optimizer.c. Each is in the file of its name. */
#pragma once

#include "planner/optimizer/rewrite.h"

typedef void SkepPass(SkepOptimizer *optimizer);
typedef bool SkepFalliblePass(SkepOptimizer *optimizer, GError **error);

SkepPass skep_extract_join_keys; /* in join.c */
SkepPass skep_split_aggregates, skep_inline_shared, skep_merge_projections, skep_simplify_expressions,
    skep_push_predicates, skep_push_limits, skep_prune_columns;
SkepFalliblePass skep_list_files, skep_gather_statistics;
SkepPass skep_apply_format_settings, skep_sample_files, skep_prune_files, skep_roll_up_groups,
    skep_order_joins, skep_aggregate_early, skep_place_join_filters, skep_convert_map_joins,
    skep_join_buckets, skep_share_scans, skep_group_windows, skep_add_exchanges, skep_separate_sets;

SkepPass skep_match_views, skep_use_views, skep_use_indexes;

/* Runs the passes that come before match_views, which need no files. */
bool skep_normalize(SkepOptimizer *optimizer, GError **error);
/* skep_list_files() for these scans alone. */
bool skep_list_scans(SkepOptimizer *optimizer, SkepPlanList scans, GError **error);
/* The same expression, with constants folded and logic in its plainest form. */
const SkepExpr *skep_simplify(SkepOptimizer *optimizer, const SkepExpr *expr);
/* skep_order_joins() for one subtree. The result has the same columns. */
SkepPlan *skep_order_joins_under(SkepOptimizer *optimizer, SkepPlan *node);

/* Visits the scans under one side of a join whose rows may be dropped if they cannot match by `key`, each
 * with that key in its own terms. In place_join_filters.c. */
typedef void (*SkepKeyVisitor)(const SkepPlan *scan, const SkepExpr *key, void *data);
void skep_trace_join_key(SkepOptimizer *optimizer, SkepPlan *side, const SkepExpr *key, SkepKeyVisitor visit,
                         void *data);

/* Whether skep.optimizer.disabled.passes leaves an optional pass on. */
bool skep_pass_is_enabled(const SkepOptimizer *optimizer, const char *name);

/* Fails with SKEP_ERROR_INTERNAL if the plan breaks a rule of exec/plan/plan.h. */
bool skep_verify_plan(SkepOptimizer *optimizer, bool is_physical, GError **error);

/* What split_aggregates does to one AGGREGATE with calls, for a pass that makes one later. */
SkepPlan *skep_split_aggregate(SkepOptimizer *optimizer, SkepPlan *node);
