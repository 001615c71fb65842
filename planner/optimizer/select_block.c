/* Flattening a plan into a block, and the digests of what does not flatten. */
#include "planner/optimizer/select_block.h"

#include "planner/optimizer/join.h"
#include "storage/metastore/catalog.h"

#define MAX_DEFINITION_NODES 1000

/* Digests. A column's says how it is computed, whatever its id, and a subtree's says which rows it has. So
 * neither changes when other columns are pruned. */

typedef struct {
    GHashTable *columns; /* from an id to its digest */
    bool skips_sorts;
} Digester;

static void add_digest(SkepDigest *digest, SkepDigest part) {
    skep_digest_add(digest, &part, sizeof part);
}

static SkepDigest column_digest(const Digester *digester, SkepColumnId column) {
    const SkepDigest *found = g_hash_table_lookup(digester->columns, GUINT_TO_POINTER(column));
    return found ? *found : (SkepDigest){0};
}

static void set_column(const Digester *digester, SkepColumnId column, SkepDigest digest) {
    g_hash_table_insert(digester->columns, GUINT_TO_POINTER(column), g_memdup2(&digest, sizeof digest));
}

static SkepDigest expr_digest(const Digester *digester, const SkepExpr *expr) {
    if (expr->kind == SKEP_EXPR_COLUMN)
        return column_digest(digester, expr->column);
    SkepDigest digest = {0};
    const SkepValue *value = &expr->value;
    skep_digest_add_number(&digest, expr->kind);
    skep_digest_add_text(&digest, expr->type->name);
    if (expr->kind == SKEP_EXPR_CALL)
        skep_digest_add_text(&digest, expr->function->name);
    else if (expr->kind == SKEP_EXPR_COMPARE)
        skep_digest_add_number(&digest, expr->comparison);
    else if (expr->kind == SKEP_EXPR_CONSTANT && !value->is_null && expr->type->phys == SKEP_PHYS_STRING)
        skep_digest_add(&digest, value->bytes, value->length);
    else if (expr->kind == SKEP_EXPR_CONSTANT && !value->is_null)
        skep_digest_add(&digest, &value->integer, skep_phys_size(expr->type->phys));
    for (uint32_t i = 0; i < expr->n_args; i++)
        add_digest(&digest, expr_digest(digester, expr->args[i]));
    return digest;
}

/* In any order. */
static void add_set(const Digester *digester, SkepDigest *digest, uint32_t n_exprs,
                    const SkepExpr *const *exprs) {
    SkepDigest sum = {0};
    for (uint32_t i = 0; i < n_exprs; i++) {
        SkepDigest part = expr_digest(digester, exprs[i]);
        sum = (SkepDigest){sum.low + part.low, sum.high + part.high};
    }
    add_digest(digest, sum);
}

static bool digest_scan(const Digester *digester, const SkepPlan *node, SkepDigest *digest) {
    const SkepScan *scan = &node->scan;
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        SkepDigest column = {0};
        if (scan->fields[i] >= scan->n_fields + scan->table->n_partition_keys)
            return false;
        skep_digest_add_number(&column, scan->fields[i]);
        skep_digest_add_text(&column, scan->table->fields[scan->fields[i]].name);
        skep_digest_add_text(&column, scan->table->fields[scan->fields[i]].type->name);
        set_column(digester, node->outputs[i], column);
    }
    skep_digest_add_number(digest, (uint64_t)scan->table->id);
    return !scan->table->temporary && !scan->listed && scan->sampled_percent == 0 && !scan->sampled_bytes;
}

static void digest_join(const Digester *digester, const SkepPlan *node, SkepDigest *digest) {
    const SkepJoin *join = &node->join;
    for (uint32_t side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < node->children[side]->n_outputs; i++) {
            SkepDigest column = column_digest(digester, node->children[side]->outputs[i]);
            skep_digest_add_number(&column, side);
            set_column(digester, node->children[side]->outputs[i], column);
        }
    }
    skep_digest_add_number(digest, (uint64_t)join->kind * 2 + join->null_aware);
    for (const SkepJoinKey *key = join->keys; key < join->keys + join->n_keys; key++) {
        add_digest(digest, expr_digest(digester, key->left));
        add_digest(digest, expr_digest(digester, key->right));
        skep_digest_add_number(digest, key->nulls_match);
    }
    add_set(digester, digest, join->n_conjuncts, join->conjuncts);
    if (join->kind == SKEP_JOIN_MARK)
        set_column(digester, join->mark, *digest);
}

static SkepDigest output_digest(const Digester *digester, const SkepPlan *node, uint32_t output) {
    const SkepAggregate *aggregate = &node->aggregate;
    if (node->kind == SKEP_PLAN_PROJECT)
        return expr_digest(digester, node->project.exprs[output]);
    const SkepAggregateCall *call =
        output < aggregate->n_keys ? NULL : &aggregate->calls[output - aggregate->n_keys];
    const SkepExpr *input = call ? call->arg : aggregate->keys[output];
    SkepDigest digest = input ? expr_digest(digester, input) : (SkepDigest){0};
    skep_digest_add_text(&digest, call ? call->function->name : "");
    skep_digest_add_text(&digest, call ? call->result_type->name : "");
    skep_digest_add_number(&digest, call && call->distinct);
    return digest;
}

/* All are computed before any is set, since an output may keep the id of an input. */
static void digest_outputs(const Digester *digester, const SkepPlan *node) {
    SkepDigest *digests = g_new(SkepDigest, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++)
        digests[i] = output_digest(digester, node, i);
    for (uint32_t i = 0; i < node->n_outputs; i++)
        set_column(digester, node->outputs[i], digests[i]);
    g_free(digests);
}

static bool digest_node(const Digester *digester, SkepPlan *node, SkepDigest *digest) {
    bool is_sort = node->kind == SKEP_PLAN_SORT && node->sort.limit == SKEP_NO_LIMIT && digester->skips_sorts;
    if ((!is_sort && node->kind != SKEP_PLAN_SCAN && node->kind != SKEP_PLAN_FILTER &&
         node->kind != SKEP_PLAN_PROJECT && node->kind != SKEP_PLAN_JOIN &&
         node->kind != SKEP_PLAN_AGGREGATE) ||
        skep_node_is_pinned(node))
        return false;
    *digest = (SkepDigest){0};
    skep_digest_add_number(digest, node->kind);
    SkepDigest child = {0};
    for (uint32_t i = 0; i < node->n_children; i++) {
        if (!digest_node(digester, node->children[i], &child))
            return false;
        add_digest(digest, child);
    }
    if (node->kind == SKEP_PLAN_SCAN && !digest_scan(digester, node, digest))
        return false;
    if (node->kind == SKEP_PLAN_SCAN)
        add_set(digester, digest, node->scan.condition.n_conjuncts, node->scan.condition.conjuncts);
    else if (node->kind == SKEP_PLAN_FILTER)
        add_set(digester, digest, node->filter.n_conjuncts, node->filter.conjuncts);
    else if (node->kind == SKEP_PLAN_JOIN)
        digest_join(digester, node, digest);
    else if (node->kind == SKEP_PLAN_AGGREGATE)
        add_set(digester, digest, node->aggregate.n_keys, node->aggregate.keys);
    else
        *digest = child;
    if (node->kind == SKEP_PLAN_PROJECT || node->kind == SKEP_PLAN_AGGREGATE)
        digest_outputs(digester, node);
    return true;
}

bool skep_digest_rows(SkepPlan *node, SkepDigest *out) {
    g_autoptr(GHashTable) columns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Digester digester = {columns, true};
    if (!digest_node(&digester, node, out))
        return false;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        add_digest(out, column_digest(&digester, node->outputs[i]));
    return true;
}

/* Flattening */

typedef struct {
    SkepOptimizer *optimizer;
    SkepSelectBlock *block;
    bool skips_sorts, is_too_large;
    GHashTable *definitions; /* from the id of a computed column to its expression */
} Flattener;

static const SkepExpr *definition_of(const SkepExpr *column, void *definitions) {
    return g_hash_table_lookup(definitions, GUINT_TO_POINTER(column->column));
}

static const SkepExpr *inlined(Flattener *flattener, const SkepExpr *expr) {
    const SkepExpr *result =
        skep_expr_substitute(flattener->optimizer->arena, expr, definition_of, flattener->definitions);
    flattener->is_too_large |=
        skep_expr_fits(expr, MAX_DEFINITION_NODES) && !skep_expr_fits(result, MAX_DEFINITION_NODES);
    return flattener->is_too_large ? expr : result;
}

static void add_inlined(Flattener *flattener, SkepExprList *list, uint32_t n_exprs,
                        const SkepExpr *const *exprs) {
    for (uint32_t i = 0; i < n_exprs; i++)
        skep_exprs_add(flattener->optimizer, list, inlined(flattener, exprs[i]));
}

static void define_columns(Flattener *flattener, const SkepColumnId *columns, SkepExprList exprs) {
    for (uint32_t i = 0; i < exprs.n; i++)
        g_hash_table_insert(flattener->definitions, GUINT_TO_POINTER(columns[i]), (void *)exprs.items[i]);
}

static void add_relation(Flattener *flattener, SkepPlan *node) {
    g_autoptr(GHashTable) columns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Digester digester = {columns, flattener->skips_sorts};
    SkepArena *arena = flattener->optimizer->arena;
    SkepBlockRelation relation = {.node = node,
                                  .columns = skep_arena_new0(arena, SkepDigest, node->n_outputs)};
    if (node->kind == SKEP_PLAN_SCAN && !skep_node_is_pinned(node)) {
        relation.has_digest = digest_scan(&digester, node, &relation.digest);
        add_inlined(flattener, &flattener->block->conjuncts, node->scan.condition.n_conjuncts,
                    node->scan.condition.conjuncts);
    } else {
        relation.has_digest = digest_node(&digester, node, &relation.digest);
    }
    for (uint32_t i = 0; i < node->n_outputs; i++)
        relation.columns[i] = column_digest(&digester, node->outputs[i]);
    skep_arena_append(arena, flattener->block->relations, flattener->block->n_relations, relation);
}

/* Whether the node only passes on, filters or computes from the rows of its one child. */
static bool is_transparent(const Flattener *flattener, SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SORT)
        return flattener->skips_sorts && node->sort.limit == SKEP_NO_LIMIT;
    return (node->kind == SKEP_PLAN_PROJECT || node->kind == SKEP_PLAN_FILTER) && !skep_node_is_pinned(node);
}

/* After its child. */
static void absorb(Flattener *flattener, const SkepPlan *node, SkepExprList *conjuncts) {
    SkepExprList exprs = {0};
    if (node->kind == SKEP_PLAN_FILTER)
        add_inlined(flattener, conjuncts, node->filter.n_conjuncts, node->filter.conjuncts);
    if (node->kind == SKEP_PLAN_PROJECT)
        add_inlined(flattener, &exprs, node->n_outputs, node->project.exprs);
    define_columns(flattener, node->outputs, exprs);
}

static void flatten(Flattener *flattener, SkepPlan *node) {
    SkepExprList *conjuncts = &flattener->block->conjuncts;
    if (is_transparent(flattener, node)) {
        flatten(flattener, node->children[0]);
        absorb(flattener, node, conjuncts);
    } else if (node->kind == SKEP_PLAN_JOIN && node->join.kind == SKEP_JOIN_INNER &&
               !skep_node_is_pinned(node)) {
        flatten(flattener, node->children[0]);
        flatten(flattener, node->children[1]);
        SkepExprList condition = skep_join_condition(flattener->optimizer, node);
        add_inlined(flattener, conjuncts, condition.n, condition.items);
    } else {
        add_relation(flattener, node);
    }
}

static bool flatten_grouped(Flattener *flattener, SkepPlan *node) {
    SkepOptimizer *optimizer = flattener->optimizer;
    SkepSelectBlock *block = flattener->block;
    if (is_transparent(flattener, node)) {
        if (!flatten_grouped(flattener, node->children[0]))
            return false;
        absorb(flattener, node, &block->having);
        return true;
    }
    if (node->kind != SKEP_PLAN_AGGREGATE || skep_node_is_pinned(node))
        return false;
    const SkepAggregate *aggregate = &node->aggregate;
    flatten(flattener, node->children[0]);
    add_inlined(flattener, &block->keys, aggregate->n_keys, aggregate->keys);
    block->calls = skep_arena_new0(optimizer->arena, SkepAggregateCall, aggregate->n_calls);
    for (uint32_t i = 0; i < aggregate->n_calls; i++) {
        block->calls[i] = aggregate->calls[i];
        block->calls[i].arg = aggregate->calls[i].arg ? inlined(flattener, aggregate->calls[i].arg) : NULL;
        skep_exprs_add(optimizer, &block->results,
                       skep_query_column(optimizer->query, node->outputs[aggregate->n_keys + i]));
    }
    define_columns(flattener, node->outputs, block->keys);
    block->aggregate = node;
    return block->is_grouped = true;
}

const SkepSelectBlock *skep_select_block(SkepOptimizer *optimizer, SkepPlan *node, SkepBlockFlags flags) {
    g_autoptr(GHashTable) definitions = g_hash_table_new(NULL, NULL);
    SkepSelectBlock *block = skep_arena_new0(optimizer->arena, SkepSelectBlock, 1);
    Flattener flattener = {optimizer, block, flags & SKEP_BLOCK_UNORDERED, false, definitions};
    if (!(flags & SKEP_BLOCK_GROUPED))
        flatten(&flattener, node);
    else if (!flatten_grouped(&flattener, node))
        return NULL;
    add_inlined(&flattener, &block->outputs, node->n_outputs, skep_columns_of(optimizer, node).items);
    return flattener.is_too_large ? NULL : block;
}
