/* Building plans. */
#include "exec/plan/plan.h"

const char *skep_virtual_field_name(uint32_t field) {
    static const char *const names[] = {"BLOCK__OFFSET__INSIDE__FILE",
                                        "ROW__OPERATION",
                                        "ROW__ID.writeid",
                                        "ROW__ID.bucketid",
                                        "ROW__ID.rowid",
                                        "ROW__AUTHOR",
                                        "ROW__BUCKET",
                                        "ROW__ID",
                                        "ROW__IS__DELETED",
                                        "PARTITION__NAME",
                                        "INPUT__FILE__NAME"};
    G_STATIC_ASSERT(G_N_ELEMENTS(names) == SKEP_FIELD_FILE_NAME - SKEP_FIELD_BLOCK_OFFSET + 1);
    return names[field - SKEP_FIELD_BLOCK_OFFSET];
}

void skep_file_sink_take_ids(SkepFileSink *sink, bool has_fields, SkepArena *arena) {
    SkepLayout *layout = skep_arena_copy(arena, sink->events.table_layout, sizeof *layout);
    layout->n_fields = has_fields ? layout->n_fields : 0;
    sink->layout = layout;
    sink->numbering = SKEP_FILES_BY_BUCKET;
    sink->n_sort_columns = SKEP_N_EVENT_NUMBERS - SKEP_EVENT_WRITE;
    while (sink->n_sort_keys < SKEP_EVENT_AUTHOR - SKEP_EVENT_WRITE)
        skep_arena_append(arena, sink->sort_keys, sink->n_sort_keys,
                          (SkepFileSortKey){.column = layout->n_fields + sink->n_sort_keys});
    skep_arena_append(arena, sink->slots, sink->n_slots, ((SkepFileSlot){"", ""}));
}

SkepQuery *skep_query_new(SkepArena *arena) {
    SkepQuery *query = skep_arena_new0(arena, SkepQuery, 1);
    query->arena = arena;
    return query;
}

SkepColumnId skep_query_add_column(SkepQuery *query, const char *name, const SkepType *type) {
    SkepField field = {skep_arena_strdup(query->arena, name), type};
    skep_arena_append(query->arena, query->columns, query->n_columns, field);
    return query->n_columns - 1;
}

void skep_query_add_user_function(SkepQuery *query, struct SkepUserFunction *function) {
    for (uint32_t i = 0; i < query->n_user_functions; i++)
        if (query->user_functions[i] == function)
            return;
    skep_arena_append(query->arena, query->user_functions, query->n_user_functions, function);
}

const SkepExpr *skep_query_column(const SkepQuery *query, SkepColumnId column) {
    return skep_expr_column(query->arena, column, query->columns[column].type);
}

bool skep_plan_passes_columns(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_FILTER || node->kind == SKEP_PLAN_SORT || node->kind == SKEP_PLAN_LIMIT ||
           node->kind == SKEP_PLAN_SHARED || node->kind == SKEP_PLAN_EXCHANGE;
}

SkepPlan *skep_plan_new(SkepQuery *query, SkepPlanKind kind, uint32_t n_children, SkepPlan *const *children) {
    SkepPlan *plan = skep_arena_new0(query->arena, SkepPlan, 1);
    plan->kind = kind;
    plan->id = query->n_nodes++;
    plan->n_children = n_children;
    plan->children = skep_arena_copy(query->arena, children, n_children * sizeof(void *));
    if (skep_plan_passes_columns(plan) && n_children)
        skep_plan_set_outputs(query, plan, children[0]->n_outputs, children[0]->outputs);
    return plan;
}

void skep_plan_set_outputs(SkepQuery *query, SkepPlan *plan, uint32_t n_outputs,
                           const SkepColumnId *outputs) {
    plan->n_outputs = n_outputs;
    plan->outputs = skep_arena_copy(query->arena, outputs, n_outputs * sizeof *outputs);
}

bool skep_plan_holds_rows(const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_JOIN || node->kind == SKEP_PLAN_SORT || node->kind == SKEP_PLAN_WINDOW ||
        node->kind == SKEP_PLAN_FILE_SINK ||
        (node->kind == SKEP_PLAN_AGGREGATE && node->aggregate.n_keys > 0))
        return true;
    return node->n_children > 0 && skep_plan_holds_rows(node->children[0]);
}
