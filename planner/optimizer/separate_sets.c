/* Grouping sets and several DISTINCTs reach one aggregate as copies of each row, in which most keys are NULL.
 * If a key tells the copies apart, each kind can have tables of its own, without the keys that it lacks. */
#include "planner/optimizer/passes.h"

#define MAX_VARIANTS 128

/* What an aggregate's keys are in each kind of batch that reaches it; NULL for a key that is not known. */
typedef struct {
    SkepOptimizer *optimizer;
    uint32_t n_keys, n_variants;
    const SkepExpr **variants[MAX_VARIANTS];
    bool is_incomplete;
} Variants;

static const SkepExpr **restate(const Variants *found, const SkepPlan *node, const SkepExpr *const *keys,
                                const SkepExpr *const *definitions) {
    SkepColumnIndex outputs = skep_index_outputs(found->optimizer, node);
    const SkepExpr **restated = skep_arena_new0(found->optimizer->arena, const SkepExpr *, found->n_keys);
    for (uint32_t k = 0; k < found->n_keys; k++)
        if (keys[k] && keys[k]->kind == SKEP_EXPR_COLUMN)
            restated[k] = definitions[skep_index_find(&outputs, keys[k]->column)];
        else if (keys[k] && keys[k]->kind == SKEP_EXPR_CONSTANT)
            restated[k] = keys[k];
    return restated;
}

static void add_variant(Variants *found, const SkepExpr **keys) {
    found->is_incomplete |= found->n_variants == MAX_VARIANTS;
    if (!found->is_incomplete)
        found->variants[found->n_variants++] = keys;
}

/* None of the nodes that it passes through mixes the rows of two batches. */
static void find_variants(Variants *found, const SkepPlan *node, const SkepExpr **keys) {
    if (node->kind == SKEP_PLAN_PROJECT || node->kind == SKEP_PLAN_UNION) {
        for (uint32_t i = 0; i < node->n_children && !found->is_incomplete; i++)
            find_variants(found, node->children[i],
                          restate(found, node, keys, skep_node_definitions(found->optimizer, node, i)));
    } else if (node->kind == SKEP_PLAN_EXPAND) {
        for (size_t p = 0; p < node->expand.n_projections && !found->is_incomplete; p++)
            add_variant(found, restate(found, node, keys, node->expand.exprs + p * node->n_outputs));
    } else if (node->kind == SKEP_PLAN_VALUES && node->values.n_rows == 1) {
        add_variant(found, restate(found, node, keys, node->values.cells));
    } else {
        found->is_incomplete = true;
    }
}

static bool is_null(const SkepExpr *expr) {
    return expr && expr->kind == SKEP_EXPR_CONSTANT && expr->value.is_null;
}

/* The sets that a key's values make, or none if it is not always an integer constant. */
static SkepGroupingSets divide_by(const Variants *found, uint32_t key) {
    SkepArena *arena = found->optimizer->arena;
    SkepGroupingSets sets = {.key = key};
    for (uint32_t v = 0; v < found->n_variants; v++) {
        const SkepExpr *marker = found->variants[v][key];
        if (!marker || marker->kind != SKEP_EXPR_CONSTANT || is_null(marker) ||
            !skep_type_is_integral(marker->type))
            return (SkepGroupingSets){0};
        uint32_t s = 0;
        while (s < sets.n_sets && sets.sets[s].marker != marker->value.integer)
            s++;
        if (s == sets.n_sets)
            skep_arena_append(arena, sets.sets, sets.n_sets,
                              ((SkepGroupingSet){(int64_t)marker->value.integer,
                                                 skep_arena_new0(arena, bool, found->n_keys)}));
        for (uint32_t k = 0; k < found->n_keys; k++)
            sets.sets[s].has_key[k] |= k != key && !is_null(found->variants[v][k]);
    }
    return sets;
}

static SkepPlan *separate(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    SkepAggregate *aggregate = &node->aggregate;
    if (node->kind != SKEP_PLAN_AGGREGATE || aggregate->phase == SKEP_PHASE_FINAL || aggregate->n_keys < 2)
        return node;
    Variants found = {.optimizer = optimizer, .n_keys = aggregate->n_keys};
    find_variants(&found, node->children[0], aggregate->keys);
    for (uint32_t k = 0; k < aggregate->n_keys && !found.is_incomplete; k++) {
        SkepGroupingSets sets = divide_by(&found, k);
        if (sets.n_sets > MAX(aggregate->sets.n_sets, 1))
            aggregate->sets = sets;
    }
    return node;
}

void skep_separate_sets(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, separate, NULL);
}
