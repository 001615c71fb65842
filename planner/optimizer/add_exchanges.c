/* Cuts the plan into stages, each of which gives the right answer when run as any number of tasks.
 *
 * A subtree is whole if its stage will run as one task: because a GATHER feeds it, or because it streams from
 * nothing but VALUES. */
#include "exec/cache/table_file.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

/* Past this, sorting each task's rows first would only sort most of them twice. */
#define MAX_TASK_TOP_ROWS 100000
#define MIN_DIVIDED_SCRIPT_BYTES ((uint64_t)16 << 20)

static SkepPlan *exchange(SkepOptimizer *optimizer, SkepPlan *child, SkepExchangeKind kind,
                          SkepExprList keys) {
    SkepPlan *node = skep_plan_new(optimizer->query, SKEP_PLAN_EXCHANGE, 1, &child);
    node->exchange = (SkepExchange){kind, keys.n, keys.items};
    node->estimated_rows = child->estimated_rows;
    return node;
}

/* Brings rows with equal keys together: without keys, all rows. */
static SkepPlan *shuffle(SkepOptimizer *optimizer, SkepPlan *child, SkepExprList keys) {
    return exchange(optimizer, child, keys.n ? SKEP_EXCHANGE_HASH : SKEP_EXCHANGE_GATHER, keys);
}

/* A copy of a node with one child, for each task to run on its own rows. */
static SkepPlan *copy_for_tasks(SkepOptimizer *optimizer, const SkepPlan *node) {
    SkepPlan *copy = skep_plan_new(optimizer->query, node->kind, 1, node->children);
    SkepPlan fresh = *copy;
    *copy = *node;
    copy->id = fresh.id;
    copy->children = fresh.children;
    return copy;
}

static void split_aggregate(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepQuery *query = optimizer->query;
    SkepAggregate *final = &node->aggregate;
    SkepPlan *partial = copy_for_tasks(optimizer, node);
    partial->aggregate.phase = SKEP_PHASE_PARTIAL;
    skep_plan_set_outputs(query, partial, node->n_outputs, node->outputs);

    SkepExprList keys = {0};
    for (uint32_t i = 0; i < final->n_keys; i++)
        skep_exprs_add(optimizer, &keys, skep_query_column(query, node->outputs[i]));
    final->phase = SKEP_PHASE_FINAL;
    final->keys = keys.items;
    final->calls = skep_arena_copy(optimizer->arena, final->calls, final->n_calls * sizeof *final->calls);
    for (uint32_t i = 0; i < final->n_calls; i++) {
        SkepAggregateCall *call = &final->calls[i];
        SkepColumnId states = skep_query_add_column(
            query, call->function->name,
            skep_aggregate_state_type(call->function, call->input_type, call->result_type));
        partial->outputs[final->n_keys + i] = states;
        call->arg = skep_query_column(query, states);
    }
    node->children[0] = shuffle(optimizer, partial, keys);
}

static SkepPlan *shuffle_side(SkepOptimizer *optimizer, SkepPlan *join, uint32_t side) {
    SkepExprList keys = {0};
    for (uint32_t k = 0; k < join->join.n_keys; k++) {
        const SkepExpr **key = side ? &join->join.keys[k].right : &join->join.keys[k].left;
        /* The exchange and the join must see the same value. */
        if ((*key)->flags & SKEP_FN_VOLATILE)
            *key = skep_compute_below(optimizer, &join->children[side], *key);
        skep_exprs_add(optimizer, &keys, *key);
    }
    return shuffle(optimizer, join->children[side], keys);
}

static bool distribute(SkepOptimizer *optimizer, SkepPlan *node);

static bool distribute_join(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepJoin *join = &node->join;
    if (join->n_buckets)
        return false;
    bool left_is_whole = distribute(optimizer, node->children[0]);
    distribute(optimizer, node->children[1]);
    if (join->null_aware || (join->n_keys == 0 && !skep_join_tracks_right(node)))
        join->strategy = SKEP_JOIN_MAP;
    if (join->strategy == SKEP_JOIN_MAP) {
        node->children[1] =
            exchange(optimizer, node->children[1], SKEP_EXCHANGE_BROADCAST, (SkepExprList){0});
        return left_is_whole;
    }
    join->strategy = SKEP_JOIN_SHUFFLE;
    for (uint32_t side = 0; side < 2; side++)
        node->children[side] = shuffle_side(optimizer, node, side);
    return join->n_keys == 0;
}

static bool distribute_union(SkepOptimizer *optimizer, SkepPlan *node) {
    bool *is_whole = skep_arena_new0(optimizer->arena, bool, node->n_children);
    bool all_whole = true;
    for (uint32_t i = 0; i < node->n_children; i++) {
        is_whole[i] = distribute(optimizer, node->children[i]);
        all_whole &= is_whole[i];
    }
    /* Beside branches that run as many tasks, a whole one needs a stage of its own. */
    for (uint32_t i = 0; !all_whole && i < node->n_children; i++) {
        if (!is_whole[i])
            continue;
        SkepExprList keys = {0};
        skep_exprs_add(optimizer, &keys, skep_expr_boolean(optimizer->arena, true));
        node->children[i] = shuffle(optimizer, node->children[i], keys);
    }
    return all_whole;
}

/* As with Hive's mappers, only a large table that is read as it lies is divided among copies of a script. */
static bool distribute_transform(SkepOptimizer *optimizer, SkepPlan *node) {
    const SkepPlan *source = node->children[0];
    while (source->kind == SKEP_PLAN_FILTER || source->kind == SKEP_PLAN_PROJECT ||
           source->kind == SKEP_PLAN_GENERATE)
        source = source->children[0];
    node->transform.takes_all_rows |=
        source->kind != SKEP_PLAN_SCAN || skep_scan_stored_bytes(&source->scan) < MIN_DIVIDED_SCRIPT_BYTES;
    if (!distribute(optimizer, node->children[0]) && node->transform.takes_all_rows)
        node->children[0] = shuffle(optimizer, node->children[0], (SkepExprList){0});
    return node->transform.takes_all_rows;
}

/* Returns whether the node is whole. */
static bool distribute(SkepOptimizer *optimizer, SkepPlan *node) {
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
        return node->scan.is_fetched;
    case SKEP_PLAN_REFERENCE:
        return false;
    case SKEP_PLAN_VALUES:
        return true;
    case SKEP_PLAN_JOIN:
        return distribute_join(optimizer, node);
    case SKEP_PLAN_UNION:
        return distribute_union(optimizer, node);
    case SKEP_PLAN_TRANSFORM:
        return distribute_transform(optimizer, node);
    default:
        break;
    }
    if (distribute(optimizer, node->children[0]))
        return true;
    if (node->kind == SKEP_PLAN_AGGREGATE) {
        split_aggregate(optimizer, node);
        return node->aggregate.n_keys == 0;
    }
    if (node->kind == SKEP_PLAN_WINDOW) {
        SkepExprList keys = {node->window.n_partition_keys, node->window.partition_keys};
        node->children[0] = shuffle(optimizer, node->children[0], keys);
        return keys.n == 0;
    }
    if (node->kind == SKEP_PLAN_FILE_SINK && node->sink.numbering != SKEP_FILES_UNNUMBERED) {
        SkepExprList columns = skep_columns_of(optimizer, node->children[0]);
        SkepExprList keys = {skep_file_sink_n_keys(&node->sink),
                             columns.items + skep_file_sink_first_key(&node->sink)};
        node->children[0] = shuffle(optimizer, node->children[0], keys);
    }
    if (node->kind != SKEP_PLAN_SORT && node->kind != SKEP_PLAN_LIMIT)
        return false;
    SkepPlan *input = node->children[0];
    if (node->kind == SKEP_PLAN_LIMIT) {
        input = copy_for_tasks(optimizer, node);
        input->limit.count = skep_limit_reach(node);
        input->limit.offset = 0;
    } else if (node->sort.limit <= MAX_TASK_TOP_ROWS) {
        input = copy_for_tasks(optimizer, node);
    }
    node->children[0] = shuffle(optimizer, input, (SkepExprList){0});
    return true;
}

static SkepPlan *distribute_tree(SkepOptimizer *optimizer, SkepPlan *root, void *data G_GNUC_UNUSED) {
    distribute(optimizer, root);
    return root;
}

/* A look at a table's first rows needs no second stage. */
static void mark_fetch(SkepPlan *node) {
    bool has_limit = false;
    for (; node->kind == SKEP_PLAN_LIMIT || node->kind == SKEP_PLAN_PROJECT; node = node->children[0])
        has_limit |= node->kind == SKEP_PLAN_LIMIT && skep_limit_reach(node) <= MAX_TASK_TOP_ROWS;
    if (node->kind == SKEP_PLAN_SCAN)
        node->scan.is_fetched = has_limit && node->scan.condition.n_conjuncts == 0;
}

void skep_add_exchanges(SkepOptimizer *optimizer) {
    mark_fetch(optimizer->query->root);
    skep_rewrite_trees(optimizer, distribute_tree, NULL);
}
