/* Chooses the order of joins and the side that each builds its table from, by estimated nanoseconds.
 *
 * A join's filter shrinks everything under its probe side that has the key. So the cost of a tree is not the
 * sum of its parts' costs, and each candidate is costed by a walk from its top. Dynamic programming keeps the
 * tree that is best by itself for each connected set of relations; larger graphs are joined greedily. */
#include "planner/optimizer/join.h"
#include "planner/optimizer/join_graph.h"
#include "planner/optimizer/passes.h"

#include <math.h>

#define MAX_EXHAUSTIVE_RELATIONS 12
#define MAX_EXHAUSTIVE_CANDIDATES 40000
#define MAX_COSTED_FILTERS 3

#define BUILD_NANOS 10.0
#define KEY_NANOS 2.0
#define OUTPUT_NANOS 1.5
#define PAIR_NANOS 3.0 /* without keys, every pair of rows is tested */
#define CACHED_PROBE_NANOS 2.0
#define DENSE_PROBE_NANOS 4.0
#define HASHED_PROBE_NANOS 10.0
#define CACHED_TABLE_ROWS 65536
/* Disobeying a MAPJOIN hint costs more than anything else. */
#define HINT_PENALTY_NANOS 1e15

typedef struct {
    uint32_t class;
    double build_distinct, probe_domain;
} Filter;

typedef struct Tree {
    SkepRelationSet set;
    const struct Tree *probe, *build; /* NULL for one relation */
    const SkepRelation *relation;     /* that one, or the dependent relation that this join adds */
    double rows, cost, payload_nanos;
    uint64_t classes;
    bool is_hinted, has_keys, is_dense;
    uint32_t n_filters;
    Filter filters[MAX_COSTED_FILTERS];
} Tree;

typedef struct {
    SkepOptimizer *optimizer;
    SkepJoinGraph graph;
    double
        passing[SKEP_MAX_KEY_CLASSES]; /* in a walk: the share of each class's keys that filters above keep */
} Search;

static double share_passing(const Search *search, uint64_t classes) {
    double share = 1;
    for (; classes; classes &= classes - 1)
        share *= search->passing[__builtin_ctzll(classes)];
    return share;
}

/* `filtered` has the classes whose `passing` is below 1. */
static double cost_of(Search *search, const Tree *tree, uint64_t filtered) {
    if (!filtered && tree->cost > 0)
        return tree->cost;
    if (!tree->probe)
        return tree->relation->work_nanos *
               share_passing(search, filtered & tree->relation->filtered_classes);
    const Tree *probe = tree->probe, *build = tree->build;
    double cost = cost_of(search, build, filtered & build->classes);
    double build_rows = build->rows * share_passing(search, filtered & build->classes);
    double output_rows = tree->rows * share_passing(search, filtered & tree->classes);
    double unfiltered_rows = probe->rows * share_passing(search, filtered & probe->classes);

    double before[MAX_COSTED_FILTERS];
    for (uint32_t i = 0; i < tree->n_filters; i++) {
        const Filter *filter = &tree->filters[i];
        before[i] = search->passing[filter->class];
        double share = MIN(filter->build_distinct, build_rows / before[i]) / filter->probe_domain;
        if (share < 1) {
            search->passing[filter->class] = MAX(1e-12, before[i] * share);
            filtered |= UINT64_C(1) << filter->class;
        }
    }
    cost += cost_of(search, probe, filtered & probe->classes);
    double probe_rows = probe->rows * share_passing(search, filtered & probe->classes);
    probe_rows = MAX(probe_rows, MIN(output_rows, unfiltered_rows));
    for (uint32_t i = 0; i < tree->n_filters; i++)
        search->passing[tree->filters[i].class] = before[i];

    double probe_nanos = !tree->has_keys                  ? PAIR_NANOS * MAX(1, build_rows)
                         : build_rows < CACHED_TABLE_ROWS ? CACHED_PROBE_NANOS
                         : tree->is_dense                 ? DENSE_PROBE_NANOS
                                                          : HASHED_PROBE_NANOS;
    double build_nanos =
        BUILD_NANOS + build->payload_nanos + KEY_NANOS * __builtin_popcountll(build->classes);
    if (probe->is_hinted && !build->is_hinted)
        cost += HINT_PENALTY_NANOS;
    return cost + build_rows * build_nanos + probe_rows * probe_nanos + output_rows * OUTPUT_NANOS;
}

static Tree leaf_tree(const SkepJoinGraph *graph, uint32_t number) {
    const SkepRelation *relation = &graph->relations[number];
    SkepRelationSet set = skep_relation_bit(number);
    return (Tree){.set = set,
                  .relation = relation,
                  .rows = relation->join ? MAX(1, relation->plan->estimated_rows)
                                         : skep_join_graph_rows(graph, set),
                  .payload_nanos = relation->payload_nanos,
                  .classes = relation->classes,
                  .is_hinted = relation->is_hinted};
}

static const SkepRelation *dependent_of(const Tree *tree) {
    return !tree->probe && tree->relation->join ? tree->relation : NULL;
}

static bool joins_by_predicate(const SkepJoinPredicate *predicate, SkepRelationSet a, SkepRelationSet b) {
    return !(predicate->relations & ~(a | b)) && (predicate->relations & a) && (predicate->relations & b);
}

static void add_filter(const SkepKeyClass *class, uint32_t number, Tree *tree) {
    Filter filter = {.class = number, .build_distinct = INFINITY, .probe_domain = 1};
    for (uint32_t i = 0; i < class->n_members; i++) {
        const SkepKeyMember *member = &class->members[i];
        if (member->is_dependent && !(tree->relation && tree->relation->join &&
                                      (skep_relation_bit(member->relation) == tree->probe->set ||
                                       skep_relation_bit(member->relation) == tree->build->set)))
            continue;
        if (tree->build->set & skep_relation_bit(member->relation))
            filter.build_distinct = MIN(filter.build_distinct, member->distinct);
        else if (tree->probe->set & skep_relation_bit(member->relation))
            filter.probe_domain = MAX(filter.probe_domain, member->domain);
    }
    if (tree->n_filters < MAX_COSTED_FILTERS)
        tree->filters[tree->n_filters++] = filter;
}

typedef enum { PAIRING_ILLEGAL, PAIRING_CROSS, PAIRING_CONNECTED } Pairing;

/* Fills in all of `out` but its rows and cost. */
static Pairing pair(const SkepJoinGraph *graph, const Tree *probe, const Tree *build, Tree *out) {
    g_assert(probe && build);
    const SkepRelation *dependent = dependent_of(build) ? dependent_of(build) : dependent_of(probe);
    bool is_connected = false, publishes = true;
    if (dependent) {
        bool is_flipped = !dependent_of(build);
        const Tree *left = is_flipped ? build : probe;
        if ((dependent->needs & ~left->set) || dependent_of(left) ||
            (is_flipped && !skep_join_can_flip(dependent->join)))
            return PAIRING_ILLEGAL;
        is_connected = true;
        publishes = !skep_join_traits(dependent->join)->gives_unmatched[is_flipped];
    }
    *out = (Tree){.set = probe->set | build->set,
                  .probe = probe,
                  .build = build,
                  .relation = dependent,
                  .payload_nanos = probe->payload_nanos + build->payload_nanos,
                  .classes = probe->classes | build->classes,
                  .is_hinted = probe->is_hinted && build->is_hinted,
                  .has_keys = dependent && dependent->join->join.n_keys > 0};
    uint32_t n_keys = 0;
    for (uint64_t rest = probe->classes & build->classes; rest; rest &= rest - 1) {
        uint32_t number = __builtin_ctzll(rest);
        const SkepKeyClass *class = &graph->classes[number];
        if (!dependent && !((class->relations & probe->set) && (class->relations & build->set)))
            continue;
        out->has_keys = is_connected = true;
        out->is_dense = class->is_dense && n_keys++ == 0;
        if (publishes)
            add_filter(class, number, out);
    }
    for (uint32_t i = 0; !dependent && i < graph->n_predicates; i++) {
        const SkepJoinPredicate *predicate = &graph->predicates[i];
        if (!joins_by_predicate(predicate, probe->set, build->set))
            continue;
        SkepRelationSet in_probe = predicate->relations & probe->set;
        is_connected = true;
        out->has_keys |= in_probe == predicate->operands[0] || in_probe == predicate->operands[1];
    }
    return is_connected ? PAIRING_CONNECTED : PAIRING_CROSS;
}

/* NULL if the graph needs a cross join, or has too many ways to be joined. */
static const Tree *search_exhaustively(Search *search) {
    const SkepJoinGraph *graph = &search->graph;
    SkepArena *arena = search->optimizer->arena;
    size_t n_sets = (size_t)1 << graph->n_relations, n_candidates = 0;
    Tree **best = skep_arena_new0(arena, Tree *, n_sets);
    for (size_t set = 1; set < n_sets; set++) {
        Tree candidate;
        if (!(set & (set - 1))) {
            candidate = leaf_tree(graph, __builtin_ctzll(set));
            best[set] = skep_arena_copy(arena, &candidate, sizeof candidate);
            continue;
        }
        for (size_t build = (set - 1) & set; build; build = (build - 1) & set) {
            if (!best[build] || !best[set ^ build] ||
                pair(graph, best[set ^ build], best[build], &candidate) != PAIRING_CONNECTED)
                continue;
            if (++n_candidates > MAX_EXHAUSTIVE_CANDIDATES)
                return NULL;
            candidate.rows = best[set] ? best[set]->rows : skep_join_graph_rows(graph, set);
            candidate.cost = cost_of(search, &candidate, 0);
            if (!best[set])
                best[set] = skep_arena_copy(arena, &candidate, sizeof candidate);
            else if (candidate.cost < best[set]->cost)
                *best[set] = candidate;
        }
    }
    return best[n_sets - 1];
}

typedef struct {
    Pairing pairing;
    Tree tree;
} Choice;

/* The cheaper way to join two trees. */
static Choice choose_sides(Search *search, const Tree *a, const Tree *b) {
    Choice best = {PAIRING_ILLEGAL};
    for (uint32_t is_swapped = 0; is_swapped < 2; is_swapped++) {
        Choice choice;
        choice.pairing = pair(&search->graph, is_swapped ? b : a, is_swapped ? a : b, &choice.tree);
        if (choice.pairing == PAIRING_ILLEGAL)
            continue;
        choice.tree.rows =
            best.pairing ? best.tree.rows : skep_join_graph_rows(&search->graph, choice.tree.set);
        choice.tree.cost = cost_of(search, &choice.tree, 0);
        if (!best.pairing || choice.tree.cost < best.tree.cost)
            best = choice;
    }
    return best;
}

/* Joins, again and again, the two trees whose result is smallest. */
static const Tree *search_greedily(Search *search) {
    SkepArena *arena = search->optimizer->arena;
    size_t n = search->graph.n_relations, last = 0;
    const Tree *trees[SKEP_MAX_RELATIONS] = {0};             /* NULL once joined into an earlier one */
    Choice *choices = skep_arena_new0(arena, Choice, n * n); /* for trees a < b, at a * n + b */
    for (size_t b = 0; b < n; b++) {
        Tree leaf = leaf_tree(&search->graph, b);
        trees[b] = skep_arena_copy(arena, &leaf, sizeof leaf);
        for (size_t a = 0; a < b; a++)
            choices[a * n + b] = choose_sides(search, trees[a], trees[b]);
    }
    for (size_t n_joins = 1; n_joins < n; n_joins++) {
        size_t best = 0;
        for (size_t i = 1; i < n * n; i++)
            if (trees[i / n] && trees[i % n] &&
                (choices[i].pairing > choices[best].pairing ||
                 (choices[i].pairing == choices[best].pairing &&
                  choices[i].tree.rows < choices[best].tree.rows)))
                best = i;
        last = best / n;
        trees[last] = skep_arena_copy(arena, &choices[best].tree, sizeof(Tree));
        trees[best % n] = NULL;
        for (size_t other = 0; other < n; other++)
            if (trees[other] && other != last)
                choices[MIN(last, other) * n + MAX(last, other)] =
                    choose_sides(search, trees[last], trees[other]);
    }
    return trees[last];
}

/* A member of the class in the tree, from as near its streaming relation as possible, so that no table has to
 * store it. */
static const SkepExpr *key_in(const SkepKeyClass *class, const Tree *tree) {
    while (tree->probe)
        tree = class->relations & tree->probe->set ? tree->probe : tree->build;
    const SkepKeyMember *member = class->members;
    while (member->is_dependent || skep_relation_bit(member->relation) != tree->set)
        member++;
    return member->expr;
}

static SkepPlan *assemble(const Search *search, const Tree *tree) {
    SkepOptimizer *optimizer = search->optimizer;
    const SkepJoinGraph *graph = &search->graph;
    SkepExprList conjuncts = {0};
    for (uint32_t i = 0; i < graph->n_predicates; i++) {
        const SkepJoinPredicate *predicate = &graph->predicates[i];
        if (tree->probe ? joins_by_predicate(predicate, tree->probe->set, tree->build->set)
                        : predicate->relations == tree->set)
            skep_exprs_add(optimizer, &conjuncts, predicate->expr);
    }
    SkepPlan *node = tree->relation ? tree->relation->plan : NULL;
    if (tree->probe) {
        SkepPlan *children[] = {assemble(search, tree->probe), assemble(search, tree->build)};
        if (tree->relation) {
            node = tree->relation->join;
            if (dependent_of(tree->probe))
                skep_join_flip(node);
            memcpy(node->children, children, sizeof children);
        } else {
            node = skep_plan_new(optimizer->query, SKEP_PLAN_JOIN, 2, children);
            for (const SkepKeyClass *class = graph->classes; class < graph->classes + graph->n_classes;
                 class ++)
                if ((class->relations & tree->probe->set) && (class->relations & tree->build->set))
                    skep_exprs_add(optimizer, &conjuncts,
                                   skep_expr_compare(optimizer->arena, SKEP_COMPARE_EQ,
                                                     key_in(class, tree->probe), key_in(class, tree->build)));
            skep_join_set_condition(optimizer, node, conjuncts);
            conjuncts.n = 0;
        }
        skep_node_refresh_outputs(optimizer, node);
        node->estimated_rows = tree->rows;
    }
    node = skep_filter_new(optimizer, node, conjuncts);
    if (conjuncts.n)
        node->estimated_rows = tree->rows;
    return node;
}

/* A join that cannot move still builds from its smaller side. */
static void choose_build_side(SkepPlan *join) {
    bool is_hinted[] = {skep_is_hinted(join->children[0]), skep_is_hinted(join->children[1])};
    bool flips = is_hinted[0] != is_hinted[1]
                     ? is_hinted[0]
                     : join->children[0]->estimated_rows < join->children[1]->estimated_rows;
    if (flips && skep_join_can_flip(join))
        skep_join_flip(join);
}

static SkepPlan *order(SkepOptimizer *optimizer, SkepPlan *node, void *data) {
    if (!skep_environment_check_cancelled(optimizer->context->environment, NULL))
        return node;
    if (!skep_starts_join_graph(node)) {
        skep_rewrite_children(optimizer, node, order, data);
        skep_estimate_node(optimizer, node);
        if (node->kind == SKEP_PLAN_JOIN)
            choose_build_side(node);
        return node;
    }
    uint32_t n_outputs = node->n_outputs;
    const SkepColumnId *outputs = node->outputs;
    Search search = {.optimizer = optimizer, .graph = skep_join_graph_new(optimizer, node, order)};
    for (uint32_t i = 0; i < SKEP_MAX_KEY_CLASSES; i++)
        search.passing[i] = 1;
    const Tree *tree =
        search.graph.n_relations <= MAX_EXHAUSTIVE_RELATIONS ? search_exhaustively(&search) : NULL;
    return skep_select(optimizer, assemble(&search, tree ? tree : search_greedily(&search)), n_outputs,
                       outputs);
}

SkepPlan *skep_order_joins_under(SkepOptimizer *optimizer, SkepPlan *node) {
    return order(optimizer, node, NULL);
}

void skep_order_joins(SkepOptimizer *optimizer) {
    skep_rewrite_trees(optimizer, order, NULL);
}
