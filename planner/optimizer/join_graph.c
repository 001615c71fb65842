/* Takes a tree of joins apart, and estimates the rows of any set of its relations. */
#include "planner/optimizer/join_graph.h"

#include "planner/optimizer/join.h"

#include <math.h>

#define MAX_LOG_ROWS 69.0
#define MIN_SHARE 1e-30
/* An integer key whose range is at most this many times its values is dense. */
#define MAX_DENSE_SPREAD 16

typedef struct {
    SkepOptimizer *optimizer;
    SkepRewrite prepare;
    SkepJoinGraph graph;
    uint32_t n_promised;   /* the relations that the joins opened so far will make */
    GHashTable *relations; /* from a column to one more than its relation */
    SkepExprList conditions;
} Builder;

static SkepPlan *skip_filters(SkepPlan *node) {
    node = skep_skip_selections(node);
    while (node->kind == SKEP_PLAN_FILTER && !skep_node_is_pinned(node))
        node = skep_skip_selections(node->children[0]);
    return node;
}

bool skep_starts_join_graph(SkepPlan *node) {
    node = skip_filters(node);
    return node->kind == SKEP_PLAN_JOIN && node->join.kind != SKEP_JOIN_FULL && !skep_node_is_pinned(node);
}

static void own_column(Builder *builder, SkepColumnId column, uint32_t relation) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep integers in a table
    g_hash_table_insert(builder->relations, GUINT_TO_POINTER(column), GUINT_TO_POINTER(relation + 1));
}

static SkepRelationSet owner_of(const Builder *builder, SkepColumnId column) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): as above
    uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(builder->relations, GUINT_TO_POINTER(column)));
    return found ? skep_relation_bit(found - 1) : 0;
}

static SkepRelationSet relations_of(const Builder *builder, const SkepExpr *expr) {
    SkepRelationSet set = expr->kind == SKEP_EXPR_COLUMN ? owner_of(builder, expr->column) : 0;
    for (uint32_t i = 0; i < expr->n_args; i++)
        set |= relations_of(builder, expr->args[i]);
    return set;
}

static double conjunct_nanos(const SkepExpr *expr) {
    double nanos = expr->kind != SKEP_EXPR_CALL                                    ? 0.2
                   : expr->n_args && expr->args[0]->type->phys == SKEP_PHYS_STRING ? 15
                                                                                   : 1;
    for (uint32_t i = 0; i < (expr->kind == SKEP_EXPR_IN ? 1 : expr->n_args); i++)
        nanos += conjunct_nanos(expr->args[i]);
    return nanos;
}

/* Roughly the time that a subtree takes, all of which a join filter at its scans would shrink. */
static double work_nanos(const SkepOptimizer *optimizer, const SkepPlan *node) {
    double nanos = node->estimated_rows;
    if (node->kind == SKEP_PLAN_SCAN && node->n_outputs) {
        double table_rows =
            skep_profile_of(optimizer, skep_query_column(optimizer->query, node->outputs[0])).table_rows;
        for (uint32_t i = 0; i < node->scan.condition.n_conjuncts; i++)
            nanos += table_rows * conjunct_nanos(node->scan.condition.conjuncts[i]);
    } else if (node->kind == SKEP_PLAN_AGGREGATE) {
        nanos = 20 * node->estimated_rows + 2 * (1 + node->n_outputs) * node->children[0]->estimated_rows;
    } else if (node->kind == SKEP_PLAN_JOIN) {
        nanos += 10 * node->children[1]->estimated_rows;
    }
    for (uint32_t i = 0; i < node->n_children && node->kind != SKEP_PLAN_REFERENCE; i++)
        nanos += work_nanos(optimizer, node->children[i]);
    return nanos;
}

static uint32_t add_relation(Builder *builder, SkepPlan *node) {
    SkepOptimizer *optimizer = builder->optimizer;
    node = builder->prepare(optimizer, node, NULL);
    uint32_t number = builder->graph.n_relations;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        own_column(builder, node->outputs[i], number);
    SkepRelation relation = {.plan = node,
                             .log_rows = log(MAX(1, node->estimated_rows)),
                             .work_nanos = work_nanos(optimizer, node),
                             .is_hinted = skep_is_hinted(node)};
    skep_arena_append(optimizer->arena, builder->graph.relations, builder->graph.n_relations, relation);
    return number;
}

static SkepRelationSet add_dependent(Builder *builder, SkepPlan *join, SkepRelationSet left) {
    uint32_t number = add_relation(builder, join->children[1]);
    SkepRelation *relation = &builder->graph.relations[number];
    join->children[1] = relation->plan;
    relation->join = join;
    relation->log_rows = log(fmax(MIN_SHARE, skep_estimate_fanout(builder->optimizer, join)));
    SkepExprList condition = skep_join_condition(builder->optimizer, join);
    for (uint32_t i = 0; i < condition.n; i++)
        relation->needs |= relations_of(builder, condition.items[i]) & left;
    /* A scalar subquery may fail on a row, so it must not meet rows that other joins would have removed. */
    if (join->join.kind == SKEP_JOIN_SINGLE)
        relation->needs = left;
    if (!relation->needs)
        relation->needs = left & -left;
    if (join->join.kind == SKEP_JOIN_MARK)
        own_column(builder, join->join.mark, number);
    return skep_relation_bit(number);
}

static SkepRelationSet take_apart(Builder *builder, SkepPlan *node) {
    SkepOptimizer *optimizer = builder->optimizer;
    if (!skep_starts_join_graph(node) || builder->n_promised == SKEP_MAX_RELATIONS)
        return skep_relation_bit(add_relation(builder, node));
    for (node = skep_skip_selections(node); node->kind == SKEP_PLAN_FILTER;
         node = skep_skip_selections(node->children[0]))
        for (uint32_t i = 0; i < node->filter.n_conjuncts; i++)
            skep_exprs_add_operands(optimizer, &builder->conditions, SKEP_EXPR_AND,
                                    node->filter.conjuncts[i]);
    builder->n_promised++;
    skep_join_face_left(node);
    SkepRelationSet left = take_apart(builder, node->children[0]);
    if (node->join.kind != SKEP_JOIN_INNER)
        return left | add_dependent(builder, node, left);
    SkepExprList condition = skep_join_condition(optimizer, node);
    for (uint32_t i = 0; i < condition.n; i++)
        skep_exprs_add(optimizer, &builder->conditions, condition.items[i]);
    return left | take_apart(builder, node->children[1]);
}

static bool is_single(SkepRelationSet set) {
    return set && !(set & (set - 1));
}

static void add_member(Builder *builder, SkepKeyClass *class, SkepKeyMember member) {
    skep_arena_append(builder->optimizer->arena, class->members, class->n_members, member);
    if (!member.is_dependent)
        class->relations |= skep_relation_bit(member.relation);
}

/* The class of an expression over one relation, made if need be; NULL if there is no room. */
static SkepKeyClass *class_of(Builder *builder, const SkepExpr *expr, SkepRelationSet relation) {
    SkepJoinGraph *graph = &builder->graph;
    SkepKeyClass *vacant = NULL;
    for (SkepKeyClass *class = graph->classes; class < graph->classes + graph->n_classes; class ++) {
        if (class->n_members == 0)
            vacant = class;
        for (uint32_t i = 0; i < class->n_members; i++)
            if (!class->members[i].is_dependent && skep_expr_equal(class->members[i].expr, expr))
                return class;
    }
    if (!vacant && graph->n_classes == SKEP_MAX_KEY_CLASSES)
        return NULL;
    SkepKeyClass *class = vacant ? vacant : &graph->classes[graph->n_classes++];
    add_member(builder, class, (SkepKeyMember){.expr = expr, .relation = __builtin_ctzll(relation)});
    return class;
}

/* False if the equality cannot be expressed by a class, in which each relation has one member at most. */
static bool equate(Builder *builder, const SkepExpr *equality, const SkepRelationSet operands[2]) {
    SkepKeyClass *classes[2];
    for (uint32_t i = 0; i < 2; i++)
        if (equality->comparison != SKEP_COMPARE_EQ || !is_single(operands[i]) ||
            builder->graph.relations[__builtin_ctzll(operands[i])].join)
            return false;
    for (uint32_t i = 0; i < 2; i++) {
        classes[i] = class_of(builder, equality->args[i], operands[i]);
        if (!classes[i])
            return false;
    }
    if (classes[0] == classes[1])
        return true;
    if (classes[0]->relations & classes[1]->relations)
        return false;
    for (uint32_t i = 0; i < classes[1]->n_members; i++)
        add_member(builder, classes[0], classes[1]->members[i]);
    *classes[1] = (SkepKeyClass){0};
    return true;
}

static void add_condition(Builder *builder, const SkepExpr *expr, SkepRelationSet all) {
    SkepJoinGraph *graph = &builder->graph;
    SkepJoinPredicate predicate = {.expr = expr, .relations = relations_of(builder, expr)};
    if (skep_expr_is_equality(expr)) {
        SkepRelationSet operands[] = {relations_of(builder, expr->args[0]),
                                      relations_of(builder, expr->args[1])};
        if (operands[0] && operands[1] && !(operands[0] & operands[1])) {
            if (equate(builder, expr, operands))
                return;
            memcpy(predicate.operands, operands, sizeof operands);
        }
    }
    if (!predicate.relations)
        predicate.relations = all;
    /* The columns of a dependent relation exist only once it has been joined. */
    if (is_single(predicate.relations))
        predicate.relations |= graph->relations[__builtin_ctzll(predicate.relations)].needs;
    predicate.log_selectivity = log(fmax(MIN_SHARE, skep_estimate_selectivity(builder->optimizer, expr)));
    skep_arena_append(builder->optimizer->arena, graph->predicates, graph->n_predicates, predicate);
}

static void add_dependent_keys(Builder *builder, uint32_t relation) {
    const SkepPlan *join = builder->graph.relations[relation].join;
    for (uint32_t k = 0; join && !join->join.null_aware && k < join->join.n_keys; k++) {
        const SkepJoinKey *key = &join->join.keys[k];
        SkepRelationSet left = relations_of(builder, key->left);
        SkepKeyClass *class =
            is_single(left) && !key->nulls_match ? class_of(builder, key->left, left) : NULL;
        if (class)
            add_member(builder, class,
                       (SkepKeyMember){.expr = key->right, .relation = relation, .is_dependent = true});
    }
}

static void estimate_class(Builder *builder, uint32_t number) {
    SkepOptimizer *optimizer = builder->optimizer;
    SkepKeyClass *class = &builder->graph.classes[number];
    SkepKeyEstimate *keys = skep_arena_new0(optimizer->arena, SkepKeyEstimate, class->n_members);
    for (uint32_t i = 0; i < class->n_members; i++)
        keys[i].profile = skep_profile_of(optimizer, class->members[i].expr);
    skep_estimate_keys(class->n_members, keys);
    for (uint32_t i = 0; i < class->n_members; i++) {
        SkepKeyMember *member = &class->members[i];
        SkepRelation *relation = &builder->graph.relations[member->relation];
        const SkepProfile *profile = &keys[i].profile;
        member->domain = keys[i].domain;
        member->distinct =
            fmin(skep_estimate_distinct(optimizer, relation->plan, member->expr),
                 fmin(member->domain, fmax(1, relation->plan->estimated_rows * keys[i].inside)));
        member->log_domain = log(member->domain);
        member->log_inside = log(keys[i].inside);
        member->table_rows = profile->table_rows;
        class->is_dense |= profile->has_range && skep_phys_is_integer(member->expr->type->phys) &&
                           profile->max - profile->min <= MAX_DENSE_SPREAD * profile->domain;
        relation->classes |= UINT64_C(1) << number;
        if (profile->source)
            relation->filtered_classes |= UINT64_C(1) << number;
    }
}

static void find_composite(Builder *builder, uint32_t earlier, uint32_t later) {
    SkepJoinGraph *graph = &builder->graph;
    SkepRelationSet pair = skep_relation_bit(earlier) | skep_relation_bit(later);
    double product = 1, largest = 1, table_rows[2] = {1, 1};
    for (uint64_t rest = graph->relations[earlier].classes & graph->relations[later].classes; rest;
         rest &= rest - 1) {
        const SkepKeyClass *class = &graph->classes[__builtin_ctzll(rest)];
        double domain = 1;
        for (uint32_t i = 0; i < class->n_members && (class->relations & pair) == pair; i++) {
            const SkepKeyMember *member = &class->members[i];
            if (member->is_dependent || !(pair & skep_relation_bit(member->relation)))
                continue;
            domain = MAX(domain, member->domain);
            table_rows[member->relation == later] =
                MAX(table_rows[member->relation == later], member->table_rows);
        }
        product = MIN(product * domain, 1 / MIN_SHARE);
        largest = MAX(largest, domain);
    }
    SkepCompositeKey composite = {
        earlier, later,
        log(product / skep_composite_domain(product, largest, MIN(table_rows[0], table_rows[1])))};
    if (composite.log_factor > 0)
        skep_arena_append(builder->optimizer->arena, graph->composites, graph->n_composites, composite);
}

static void find_containment(Builder *builder, const SkepKeyClass *class, const SkepKeyMember *key) {
    SkepJoinGraph *graph = &builder->graph;
    SkepRelationSet own = skep_relation_bit(key->relation);
    if (key->is_dependent || graph->relations[key->relation].plan->estimated_rows < key->table_rows ||
        skep_profile_of(builder->optimizer, key->expr).domain < key->table_rows / 2)
        return;
    SkepContainment best = {.facts = class->relations & ~own};
    for (const SkepKeyClass *other = graph->classes; other < graph->classes + graph->n_classes; other++) {
        for (uint32_t i = 0; other != class && (other->relations & own) && i < other->n_members; i++) {
            const SkepKeyMember *filter = &other->members[i];
            double log_factor = fmin(-key->log_inside, log(fmax(1, filter->table_rows)) -
                                                           graph->relations[filter->relation].log_rows);
            if (!filter->is_dependent && !(class->relations & skep_relation_bit(filter->relation)) &&
                log_factor > best.log_factor) {
                best.filtering = own | skep_relation_bit(filter->relation);
                best.log_factor = log_factor;
            }
        }
    }
    if (best.log_factor > 1)
        skep_arena_append(builder->optimizer->arena, graph->containments, graph->n_containments, best);
}

SkepJoinGraph skep_join_graph_new(SkepOptimizer *optimizer, SkepPlan *root, SkepRewrite prepare) {
    g_autoptr(GHashTable) relations = g_hash_table_new(NULL, NULL);
    Builder builder = {.optimizer = optimizer, .prepare = prepare, .n_promised = 1, .relations = relations};
    SkepJoinGraph *graph = &builder.graph;
    graph->classes = skep_arena_new0(optimizer->arena, SkepKeyClass, SKEP_MAX_KEY_CLASSES);
    SkepRelationSet all = take_apart(&builder, root);
    for (uint32_t i = 0; i < builder.conditions.n; i++)
        add_condition(&builder, builder.conditions.items[i], all);
    for (uint32_t i = 0; i < graph->n_relations; i++)
        add_dependent_keys(&builder, i);
    for (uint32_t i = 0; i < graph->n_classes; i++)
        estimate_class(&builder, i);
    for (const SkepKeyClass *class = graph->classes; class < graph->classes + graph->n_classes; class ++)
        for (uint32_t i = 0; i < class->n_members; i++)
            find_containment(&builder, class, &class->members[i]);
    for (uint32_t later = 1; later < graph->n_relations; later++)
        for (uint32_t earlier = 0; earlier < later; earlier++)
            find_composite(&builder, earlier, later);
    for (uint32_t i = 0; i < root->n_outputs; i++) {
        SkepRelationSet owner = owner_of(&builder, root->outputs[i]);
        double bytes = skep_column_bytes(optimizer, root->outputs[i]);
        graph->relations[__builtin_ctzll(owner)].payload_nanos += bytes < sizeof(SkepString) ? 3 : bytes / 2;
    }
    return *graph;
}

static double class_log_selectivity(const SkepKeyClass *class, SkepRelationSet set) {
    if (!(class->relations & set) || is_single(class->relations & set))
        return 0;
    double sum = 0, smallest = INFINITY;
    for (uint32_t i = 0; i < class->n_members; i++) {
        const SkepKeyMember *member = &class->members[i];
        if (member->is_dependent || !(set & skep_relation_bit(member->relation)))
            continue;
        sum += member->log_inside - member->log_domain;
        smallest = MIN(smallest, member->log_domain);
    }
    return sum + smallest;
}

double skep_join_graph_rows(const SkepJoinGraph *graph, SkepRelationSet set) {
    double log_rows = 0;
    for (SkepRelationSet rest = set; rest; rest &= rest - 1)
        log_rows += graph->relations[__builtin_ctzll(rest)].log_rows;
    for (uint32_t i = 0; i < graph->n_classes; i++)
        log_rows += class_log_selectivity(&graph->classes[i], set);
    for (uint32_t i = 0; i < graph->n_predicates; i++)
        if (!(graph->predicates[i].relations & ~set))
            log_rows += graph->predicates[i].log_selectivity;
    for (uint32_t i = 0; i < graph->n_containments; i++)
        if (!(graph->containments[i].filtering & ~set) && (graph->containments[i].facts & set))
            log_rows += graph->containments[i].log_factor;
    /* Each relation is corrected once, or three on one composite key would count it three times. */
    SkepRelationSet corrected = 0;
    for (uint32_t i = 0; i < graph->n_composites; i++) {
        const SkepCompositeKey *composite = &graph->composites[i];
        SkepRelationSet later = skep_relation_bit(composite->later);
        if ((set & ~corrected & later) && (set & skep_relation_bit(composite->earlier))) {
            log_rows += composite->log_factor;
            corrected |= later;
        }
    }
    return exp(CLAMP(log_rows, 0, MAX_LOG_ROWS));
}
