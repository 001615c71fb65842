/* Estimates for everything above the scans, from the profiles of columns. Values are taken to be spread
 * evenly and columns to be independent, except within a join's key. */
#include "planner/optimizer/estimate.h"

#include "exec/expr/evaluator.h"
#include "planner/optimizer/census.h"
#include "planner/optimizer/join.h"

#include <math.h>

#define MAX_ROWS 1e30
#define DEFAULT_SELECTIVITY 0.25
#define DEFAULT_RANGE_SELECTIVITY (1.0 / 3)
#define GENERATED_ROWS 4 /* from each row, by a table function */
#define DEFAULT_STRING_BYTES 24
#define DEFAULT_NESTED_BYTES 100
/* An anti join or an outlier test is written because some rows pass it. */
#define MIN_UNMATCHED_SHARE 0.1
#define MIN_TAIL_SHARE 0.001
/* Fewer sampled rows than this say nothing of a share. */
#define MIN_EVIDENCE 5
/* A grouping is tried on the sample if it has no more keys, and seems to have more groups, than these. */
#define MAX_SAMPLED_KEYS 8
#define FEW_GROUPS 100
#define MAX_TRACED_NODES 32

void skep_set_profile(SkepOptimizer *optimizer, SkepColumnId column, SkepProfile profile) {
    if (column >= optimizer->profiles->len)
        g_ptr_array_set_size(optimizer->profiles, (int)optimizer->query->n_columns);
    optimizer->profiles->pdata[column] = skep_arena_copy(optimizer->arena, &profile, sizeof profile);
}

SkepProfile skep_profile_guess(const SkepType *type, double n_values) {
    double distinct = MAX(1, type->kind == SKEP_TYPE_BOOLEAN ? MIN(2, n_values) : n_values);
    double bytes = type->phys == SKEP_PHYS_STRING ? sizeof(SkepString) + DEFAULT_STRING_BYTES
                   : skep_type_is_nested(type)    ? DEFAULT_NESTED_BYTES
                                                  : (double)skep_phys_size(type->phys);
    return (SkepProfile){
        .domain = distinct, .least_domain = 1, .distinct = distinct, .bytes = bytes, .table_rows = distinct};
}

bool skep_value_to_double(const SkepType *type, const SkepValue *value, double *out) {
    if (value->is_null || type->phys > SKEP_PHYS_F64)
        return false;
    *out = type->phys == SKEP_PHYS_F64 ? value->real : (double)value->integer;
    return isfinite(*out);
}

/* What a cast between exact numbers multiplies by; 0 for other casts. */
static double cast_factor(const SkepType *from, const SkepType *to) {
    return skep_type_is_numeric(from) && skep_type_is_numeric(to) ? pow(10, to->scale - from->scale) : 0;
}

SkepProfile skep_profile_of(const SkepOptimizer *optimizer, const SkepExpr *expr) {
    const GPtrArray *profiles = optimizer->profiles;
    if (expr->kind == SKEP_EXPR_COLUMN && expr->column < profiles->len && profiles->pdata[expr->column])
        return *(const SkepProfile *)profiles->pdata[expr->column];
    /* A function has at most as many values as its most varied argument, which it takes after. */
    SkepProfile profile = skep_profile_guess(expr->type, 1);
    for (uint32_t i = 0; i < expr->n_args; i++) {
        SkepProfile arg = skep_profile_of(optimizer, expr->args[i]);
        if (arg.domain <= profile.domain && expr->kind != SKEP_EXPR_CAST)
            continue;
        double factor = expr->kind == SKEP_EXPR_CAST ? cast_factor(expr->args[0]->type, expr->type) : 0;
        profile = skep_profile_guess(expr->type, arg.domain);
        profile.distinct = MIN(profile.domain, arg.distinct);
        profile.least_domain = expr->kind == SKEP_EXPR_CAST ? MIN(profile.domain, arg.least_domain) : 1;
        profile.null_fraction = arg.null_fraction;
        profile.table_rows = arg.table_rows;
        profile.source = arg.source;
        profile.has_range = arg.has_range && factor > 0;
        profile.min = arg.min * factor;
        profile.max = arg.max * factor;
        profile.mean = arg.mean * factor;
    }
    return profile;
}

double skep_thin_distinct(double distinct, double n_rows, double n_kept) {
    if (n_kept >= n_rows || distinct <= 1)
        return MAX(1, MIN(distinct, n_kept));
    distinct = MIN(distinct, n_rows);
    return MAX(1, -distinct * expm1(n_rows / distinct * log1p(-n_kept / n_rows)));
}

static double column_distinct(const SkepOptimizer *optimizer, const SkepPlan *node, const SkepExpr *column) {
    uint32_t position = skep_output_position(node, column->column);
    double distinct = skep_profile_of(optimizer, column).distinct;
    if (node->kind == SKEP_PLAN_PROJECT && position != SKEP_NO_COLUMN)
        return skep_estimate_distinct(optimizer, node->children[0], node->project.exprs[position]);
    if (node->kind != SKEP_PLAN_JOIN && node->kind != SKEP_PLAN_FILTER)
        return distinct;
    for (uint32_t side = 0; side < node->n_children; side++) {
        const SkepPlan *child = node->children[side];
        if (skep_output_position(child, column->column) == SKEP_NO_COLUMN)
            continue;
        distinct = skep_thin_distinct(column_distinct(optimizer, child, column), child->estimated_rows,
                                      node->estimated_rows);
        if (node->kind == SKEP_PLAN_FILTER || skep_join_traits(node)->gives_unmatched[side])
            break;
        for (uint32_t k = 0; k < node->join.n_keys; k++)
            if (skep_expr_equal(skep_join_key_side(&node->join.keys[k], side), column)) {
                const SkepExpr *partner = skep_join_key_side(&node->join.keys[k], !side);
                return fmin(distinct, skep_estimate_distinct(optimizer, node->children[!side], partner));
            }
    }
    return distinct;
}

double skep_estimate_distinct(const SkepOptimizer *optimizer, const SkepPlan *node, const SkepExpr *expr) {
    double distinct = expr->kind == SKEP_EXPR_COLUMN ? column_distinct(optimizer, node, expr)
                                                     : skep_profile_of(optimizer, expr).distinct;
    return MAX(1, MIN(distinct, node->estimated_rows));
}

static const SkepExpr *definition_of(const SkepExpr *column, void *optimizer) {
    return skep_profile_of(optimizer, column).definition;
}

static const SkepExpr *trace_to_sources(SkepOptimizer *optimizer, const SkepExpr *expr) {
    return skep_expr_substitute(optimizer->arena, expr, definition_of, optimizer);
}

/* The keys of a grouping that come from one table. */
typedef struct {
    const SkepOptimizer *optimizer;
    const SkepPlan *source;
    double table_rows, combinations, most;
    double least; /* the values of the most varied key that is a column */
    SkepExprList keys;
    /* The sampled columns that the keys read. */
    bool is_sampled;
    uint32_t n_columns;
    SkepColumnId columns[MAX_SAMPLED_KEYS];
    const SkepVector *samples[MAX_SAMPLED_KEYS];
} KeyFamily;

static void add_family_column(const SkepExpr *column, void *data) {
    KeyFamily *family = data;
    for (uint32_t i = 0; i < family->n_columns; i++)
        if (family->columns[i] == column->column)
            return;
    SkepProfile profile = skep_profile_of(family->optimizer, column);
    family->is_sampled &=
        profile.sample && profile.source == family->source && family->n_columns < MAX_SAMPLED_KEYS;
    if (!family->is_sampled)
        return;
    family->columns[family->n_columns] = column->column;
    family->samples[family->n_columns++] = profile.sample;
}

/* The sample shows what columns' own counts cannot: that keys go together, or that a function has few values.
 */
static double sampled_combinations(KeyFamily *family) {
    SkepExprList keys = family->keys;
    bool is_one_column = keys.n == 1 && keys.items[0]->kind == SKEP_EXPR_COLUMN;
    family->is_sampled = family->source && keys.n <= MAX_SAMPLED_KEYS && !is_one_column &&
                         family->combinations > MAX(FEW_GROUPS, family->least);
    for (uint32_t i = 0; i < keys.n && family->is_sampled; i++) {
        family->is_sampled = !keys.items[i]->flags && !skep_type_is_nested(keys.items[i]->type);
        skep_expr_visit_columns(keys.items[i], add_family_column, family);
    }
    if (!family->is_sampled || family->n_columns == 0)
        return INFINITY;
    SkepArena *arena = family->optimizer->arena;
    SkepArenaMark mark = skep_arena_mark(arena);
    SkepBatch *batch = skep_batch_new(arena, family->n_columns, family->samples[0]->n_rows);
    for (uint32_t i = 0; i < family->n_columns; i++)
        batch->columns[i] = family->samples[i];
    g_autoptr(SkepEvaluator) evaluator = skep_evaluator_new(
        keys.n, keys.items, family->n_columns, family->columns, family->optimizer->context->environment);
    const SkepVector *values[MAX_SAMPLED_KEYS];
    double combinations = INFINITY;
    if (skep_evaluator_run(evaluator, batch, values, NULL)) {
        for (uint32_t i = 0; i < keys.n; i++)
            values[i] = skep_vector_flatten(arena, values[i]);
        SkepCensus census = skep_census_take(keys.n, values);
        /* The sample stands only for the part of the table that has the values it saw of a clustered key. */
        double part = 1;
        for (uint32_t i = 0; i < keys.n; i++) {
            double share = keys.items[i]->kind == SKEP_EXPR_COLUMN
                               ? skep_profile_of(family->optimizer, keys.items[i]).sampled_share
                               : 0;
            part = share > 0 ? fmin(part, share) : part;
        }
        if (skep_census_is_telling(&census))
            combinations =
                fmax(family->least,
                     skep_census_extrapolate(&census, batch->n_rows / family->table_rows / part) / part);
    }
    skep_arena_release(arena, mark);
    return combinations;
}

double skep_estimate_groups(SkepOptimizer *optimizer, const SkepPlan *input, SkepExprList keys) {
    KeyFamily *families = skep_arena_new0(optimizer->arena, KeyFamily, keys.n + 1);
    uint32_t n_families = 0;
    double largest = 1, product = 1, n_rows = MAX(1, input->estimated_rows);
    for (uint32_t i = 0; i < keys.n; i++) {
        SkepProfile profile = skep_profile_of(optimizer, keys.items[i]);
        double distinct = skep_estimate_distinct(optimizer, input, keys.items[i]);
        KeyFamily *family = profile.source ? families : &families[n_families];
        while (family < &families[n_families] && family->source != profile.source)
            family++;
        if (family == &families[n_families])
            families[n_families++] =
                (KeyFamily){.optimizer = optimizer,
                            .source = profile.source,
                            .table_rows = profile.table_rows,
                            .combinations = 1,
                            .most = profile.source ? profile.source->estimated_rows : n_rows};
        const SkepExpr *key = trace_to_sources(optimizer, keys.items[i]);
        if (key->kind == SKEP_EXPR_COLUMN) {
            family->least = MAX(family->least, distinct);
            /* A key that is unique in its table decides all the others from there. */
            if (profile.domain >= profile.table_rows)
                family->most = MIN(family->most, distinct);
        }
        family->combinations = MIN(family->combinations * distinct, family->most);
        skep_exprs_add(optimizer, &family->keys, key);
    }
    for (uint32_t i = 0; i < n_families; i++) {
        double combinations = fmin(families[i].combinations, sampled_combinations(&families[i]));
        product = MIN(product * combinations, MAX_ROWS);
        largest = MAX(largest, combinations);
    }
    return fmin(n_rows, fmax(largest, -product * expm1(-n_rows / product)));
}

static double range_selectivity(const SkepOptimizer *optimizer, const SkepExpr *expr) {
    SkepProfile profile = skep_profile_of(optimizer, expr->args[0]);
    double bound, above;
    if (expr->args[1]->kind != SKEP_EXPR_CONSTANT ||
        !skep_value_to_double(expr->args[1]->type, &expr->args[1]->value, &bound))
        return DEFAULT_RANGE_SELECTIVITY;
    if (profile.has_range && profile.max > profile.min)
        above = (profile.max - bound) / (profile.max - profile.min);
    else if (profile.mean > 0)
        above = exp(-bound / profile.mean); /* totals have a long tail */
    else
        return DEFAULT_RANGE_SELECTIVITY;
    bool wants_above = expr->comparison == SKEP_COMPARE_GT || expr->comparison == SKEP_COMPARE_GE;
    return (1 - profile.null_fraction) * fmin(1, fmax(wants_above ? above : 1 - above, MIN_TAIL_SHARE));
}

double skep_estimate_selectivity(const SkepOptimizer *optimizer, const SkepExpr *expr) {
    double share = 1;
    switch (expr->kind) {
    case SKEP_EXPR_CONSTANT:
        return !expr->value.is_null && expr->value.integer;
    case SKEP_EXPR_AND:
        for (uint32_t i = 0; i < expr->n_args; i++)
            share *= skep_estimate_selectivity(optimizer, expr->args[i]);
        return share;
    case SKEP_EXPR_OR:
        for (uint32_t i = 0; i < expr->n_args; i++)
            share *= 1 - skep_estimate_selectivity(optimizer, expr->args[i]);
        return 1 - share;
    case SKEP_EXPR_NOT:
        return fmax(MIN_UNMATCHED_SHARE, 1 - skep_estimate_selectivity(optimizer, expr->args[0]));
    case SKEP_EXPR_IS_NULL:
        return fmax(0.01, skep_profile_of(optimizer, expr->args[0]).null_fraction);
    case SKEP_EXPR_IN:
        return fmin(1, (expr->n_args - 1) / skep_profile_of(optimizer, expr->args[0]).distinct);
    case SKEP_EXPR_COMPARE:
        if (!skep_expr_is_equality(expr) && expr->comparison != SKEP_COMPARE_NE)
            return range_selectivity(optimizer, expr);
        share /= fmax(skep_profile_of(optimizer, expr->args[0]).distinct,
                      skep_profile_of(optimizer, expr->args[1]).distinct);
        return expr->comparison == SKEP_COMPARE_NE ? fmax(MIN_UNMATCHED_SHARE, 1 - share) : share;
    default:
        return DEFAULT_SELECTIVITY;
    }
}

static double selectivity_of_all(const SkepOptimizer *optimizer, uint32_t n,
                                 const SkepExpr *const *conjuncts) {
    double share = 1;
    for (uint32_t i = 0; i < n; i++)
        share *= skep_estimate_selectivity(optimizer, conjuncts[i]);
    return share;
}

/* A calendar spans centuries and its facts a few years, so it matters which part of it a filter keeps. */
static void confine_key(SkepKeyEstimate *key, double low, double high) {
    const SkepProfile *profile = &key->profile;
    double share = (high - low + 1) / (profile->max - profile->min + 1);
    if (share > 0.9)
        return;
    uint32_t n_inside = 0, n_passing = 0, n_passing_inside = 0;
    const SkepVector *sample = profile->sample;
    bool is_readable = sample && sample->phys < SKEP_PHYS_I128;
    for (uint32_t row = 0; is_readable && row < sample->n_rows; row++) {
        double value = (double)skep_load(sample->data, sample->phys, row);
        bool is_inside = value >= low && value <= high && !skep_vector_is_null(sample, row);
        bool passes = !profile->passing || skep_bit_get(profile->passing, row);
        n_inside += is_inside;
        n_passing += passes;
        n_passing_inside += passes && is_inside;
    }
    if (is_readable && n_inside >= MIN_EVIDENCE)
        share = (double)n_inside / sample->n_rows;
    double inside = share;
    if (is_readable && profile->passing)
        inside = n_passing ? (n_passing_inside + share) / (n_passing + 1) : 1;
    key->inside *= inside;
    key->domain = MAX(1, key->domain * (profile->is_narrowed ? inside : share));
}

void skep_estimate_keys(uint32_t n_keys, SkepKeyEstimate *keys) {
    double low = -INFINITY, high = INFINITY;
    for (uint32_t i = 0; i < n_keys; i++)
        if (keys[i].profile.has_range) {
            low = MAX(low, keys[i].profile.min);
            high = MIN(high, keys[i].profile.max);
        }
    for (uint32_t i = 0; i < n_keys; i++) {
        keys[i].inside = MAX(0.01, 1 - keys[i].profile.null_fraction);
        keys[i].domain = keys[i].profile.domain;
        if (keys[i].profile.has_range && low <= high)
            confine_key(&keys[i], low, high);
    }
    /* Where a domain is in doubt, suppose a foreign key into the smallest table. */
    const SkepKeyEstimate *parent = keys;
    for (uint32_t i = 1; i < n_keys; i++)
        if (keys[i].profile.table_rows < parent->profile.table_rows)
            parent = &keys[i];
    for (uint32_t i = 0; i < n_keys; i++) {
        double least = keys[i].domain * keys[i].profile.least_domain / keys[i].profile.domain;
        keys[i].domain = CLAMP(parent->domain, least, keys[i].domain);
    }
}

double skep_composite_domain(double product_of_domains, double largest_domain, double smaller_table_rows) {
    return MIN(product_of_domains, MAX(largest_domain, smaller_table_rows));
}

/* The share of all pairs of rows whose keys are equal. */
static double key_selectivity(const SkepOptimizer *optimizer, const SkepJoin *join) {
    double inside = 1, product = 1, largest = 1, table_rows[2] = {1, 1};
    for (uint32_t k = 0; k < join->n_keys; k++) {
        SkepKeyEstimate pair[2];
        for (uint32_t side = 0; side < 2; side++) {
            pair[side].profile = skep_profile_of(optimizer, skep_join_key_side(&join->keys[k], side));
            table_rows[side] = MAX(table_rows[side], pair[side].profile.table_rows);
        }
        skep_estimate_keys(2, pair);
        double domain = MAX(pair[0].domain, pair[1].domain);
        inside *= pair[0].inside * pair[1].inside;
        product = MIN(product * domain, MAX_ROWS);
        largest = MAX(largest, domain);
    }
    return inside / skep_composite_domain(product, largest, MIN(table_rows[0], table_rows[1]));
}

typedef struct {
    double per_row; /* the matches of a row of one side */
    double share;   /* the rows that have any */
} Matches;

static Matches estimate_matches(const SkepOptimizer *optimizer, const SkepPlan *node, uint32_t side) {
    const SkepJoin *join = &node->join;
    const SkepPlan *other = node->children[!side];
    double by_keys = key_selectivity(optimizer, join);
    double by_conjuncts = selectivity_of_all(optimizer, join->n_conjuncts, join->conjuncts);
    double n_rows = MAX(1, other->estimated_rows), n_keys = 1;
    for (uint32_t k = 0; k < join->n_keys; k++)
        n_keys = fmin(n_rows, n_keys * skep_estimate_distinct(optimizer, other,
                                                              skep_join_key_side(&join->keys[k], !side)));
    return (Matches){n_rows * by_keys * by_conjuncts,
                     MIN(1, n_keys * by_keys) * (1 - pow(1 - by_conjuncts, n_rows / n_keys))};
}

/* The rows that a join gives for each row of a side whose columns it gives, without the other's unmatched. */
static double fanout_of_side(const SkepOptimizer *optimizer, const SkepPlan *node, uint32_t side) {
    if (node->join.kind == SKEP_JOIN_MARK || node->join.kind == SKEP_JOIN_SINGLE)
        return 1;
    const SkepJoinTraits *traits = skep_join_traits(node);
    Matches matches = estimate_matches(optimizer, node, side);
    if (traits->gives_columns[!side])
        return matches.per_row + (traits->gives_unmatched[side] ? 1 - matches.share : 0);
    return traits->gives_unmatched[side] ? MAX(MIN_UNMATCHED_SHARE, 1 - matches.share) : matches.share;
}

double skep_estimate_fanout(const SkepOptimizer *optimizer, const SkepPlan *join) {
    return fanout_of_side(optimizer, join, 0);
}

static double join_rows(const SkepOptimizer *optimizer, const SkepPlan *node) {
    uint32_t side = skep_join_tracks_right(node);
    double n_rows = node->children[side]->estimated_rows * fanout_of_side(optimizer, node, side);
    if (node->join.kind == SKEP_JOIN_FULL)
        n_rows += node->children[0]->estimated_rows * (1 - estimate_matches(optimizer, node, 0).share);
    return n_rows;
}

static SkepProfile call_profile(const SkepOptimizer *optimizer, const SkepPlan *node,
                                const SkepAggregateCall *call) {
    SkepProfile profile = skep_profile_guess(call->result_type, node->estimated_rows);
    double group_rows = node->children[0]->estimated_rows / node->estimated_rows;
    if (g_str_equal(call->function->name, "count")) {
        profile.mean = group_rows;
        profile.domain = profile.distinct = MIN(profile.domain, 4 * group_rows);
    } else if (g_str_equal(call->function->name, "sum")) {
        SkepProfile term = skep_profile_of(optimizer, call->arg);
        if (term.has_range && term.min >= 0)
            profile.mean = group_rows * (term.min + term.max) / 2;
        profile.least_domain = sqrt(profile.domain); /* totals seldom coincide */
    }
    return profile;
}

static void estimate_aggregate(SkepOptimizer *optimizer, SkepPlan *node) {
    const SkepAggregate *aggregate = &node->aggregate;
    node->estimated_rows = skep_estimate_groups(optimizer, node->children[0],
                                                (SkepExprList){aggregate->n_keys, aggregate->keys});
    for (uint32_t i = 0; i < aggregate->n_keys; i++) {
        const SkepExpr *key = aggregate->keys[i];
        if (skep_expr_is_column(key, node->outputs[i]))
            continue;
        SkepProfile profile = skep_profile_of(optimizer, key);
        profile.distinct = skep_estimate_distinct(optimizer, node->children[0], key);
        skep_set_profile(optimizer, node->outputs[i], profile);
    }
    for (uint32_t i = 0; i < aggregate->n_calls; i++)
        skep_set_profile(optimizer, node->outputs[aggregate->n_keys + i],
                         call_profile(optimizer, node, &aggregate->calls[i]));
}

static SkepProfile column_profile(const SkepOptimizer *optimizer, SkepColumnId column) {
    SkepExpr expr = {
        .kind = SKEP_EXPR_COLUMN, .type = optimizer->query->columns[column].type, .column = column};
    return skep_profile_of(optimizer, &expr);
}

/* Each branch is taken to draw on the same values, unless it has only one. */
static void merge_profile(SkepProfile *whole, SkepProfile part, bool is_first) {
    if (!is_first) {
        part.domain = part.domain == 1 ? whole->domain + 1 : MAX(whole->domain, part.domain);
        part.distinct = part.distinct == 1 ? whole->distinct + 1 : MAX(whole->distinct, part.distinct);
        part.least_domain = MAX(whole->least_domain, part.least_domain);
        part.has_range &= whole->has_range;
        part.min = MIN(whole->min, part.min);
        part.max = MAX(whole->max, part.max);
        part.table_rows += whole->table_rows;
        part.sample = NULL;
        part.definition = NULL;
    }
    *whole = part;
}

static void estimate_branches(SkepOptimizer *optimizer, SkepPlan *node) {
    bool is_union = node->kind == SKEP_PLAN_UNION;
    size_t n_branches = is_union ? node->n_children : node->expand.n_projections;
    node->estimated_rows = 0;
    for (size_t b = 0; b < n_branches; b++)
        node->estimated_rows += node->children[is_union ? b : 0]->estimated_rows;
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        SkepProfile whole = {0};
        for (size_t b = 0; b < n_branches; b++)
            merge_profile(&whole,
                          is_union ? column_profile(optimizer, node->children[b]->outputs[i])
                                   : skep_profile_of(optimizer, node->expand.exprs[b * node->n_outputs + i]),
                          b == 0);
        whole.source = whole.source ? node : NULL;
        skep_set_profile(optimizer, node->outputs[i], whole);
    }
}

static void profile_output(SkepOptimizer *optimizer, SkepColumnId output, const SkepExpr *expr) {
    if (skep_expr_is_column(expr, output))
        return;
    SkepProfile profile = skep_profile_of(optimizer, expr);
    const SkepExpr *definition = trace_to_sources(optimizer, expr);
    if (expr->kind != SKEP_EXPR_COLUMN && skep_expr_fits(definition, MAX_TRACED_NODES))
        profile.definition = definition;
    skep_set_profile(optimizer, output, profile);
}

static void guess_last_outputs(SkepOptimizer *optimizer, const SkepPlan *node, uint32_t n_outputs) {
    for (uint32_t i = node->n_outputs - n_outputs; i < node->n_outputs; i++)
        skep_set_profile(
            optimizer, node->outputs[i],
            skep_profile_guess(skep_plan_output_type(optimizer->query, node, i), node->estimated_rows));
}

void skep_estimate_node(SkepOptimizer *optimizer, SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SCAN)
        return;
    if (node->kind == SKEP_PLAN_VALUES) {
        node->estimated_rows = node->values.n_rows;
        guess_last_outputs(optimizer, node, node->n_outputs);
        return;
    }
    if (node->kind == SKEP_PLAN_REFERENCE)
        node->children[0]->estimated_rows = node->children[0]->children[0]->estimated_rows;
    node->estimated_rows = node->children[0]->estimated_rows;
    switch (node->kind) {
    case SKEP_PLAN_WINDOW:
    case SKEP_PLAN_GENERATE:
        node->estimated_rows *= node->kind == SKEP_PLAN_GENERATE ? GENERATED_ROWS : 1;
        guess_last_outputs(optimizer, node, skep_node_added_columns(node));
        break;
    case SKEP_PLAN_TRANSFORM:
        guess_last_outputs(optimizer, node, node->n_outputs);
        break;
    case SKEP_PLAN_FILTER:
        node->estimated_rows *=
            selectivity_of_all(optimizer, node->filter.n_conjuncts, node->filter.conjuncts);
        break;
    case SKEP_PLAN_PROJECT:
        for (uint32_t i = 0; i < node->n_outputs; i++)
            profile_output(optimizer, node->outputs[i], node->project.exprs[i]);
        break;
    case SKEP_PLAN_EXPAND:
    case SKEP_PLAN_UNION:
        estimate_branches(optimizer, node);
        break;
    case SKEP_PLAN_JOIN:
        node->estimated_rows = join_rows(optimizer, node);
        break;
    case SKEP_PLAN_AGGREGATE:
        estimate_aggregate(optimizer, node);
        break;
    case SKEP_PLAN_SORT:
        node->estimated_rows = MIN(node->estimated_rows, (double)node->sort.limit);
        break;
    case SKEP_PLAN_LIMIT:
        node->estimated_rows =
            MIN(node->estimated_rows - (double)node->limit.offset, (double)node->limit.count);
        break;
    case SKEP_PLAN_REFERENCE:
        for (uint32_t i = 0; i < node->n_outputs; i++) {
            SkepProfile profile = column_profile(optimizer, node->reference.columns[i]);
            profile.source = NULL;
            skep_set_profile(optimizer, node->outputs[i], profile);
        }
        break;
    default:
        break;
    }
    node->estimated_rows = CLAMP(node->estimated_rows, 1, MAX_ROWS);
}

double skep_estimate_row_bytes(const SkepOptimizer *optimizer, const SkepPlan *node) {
    double bytes = 0;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        bytes += skep_column_bytes(optimizer, node->outputs[i]);
    return bytes;
}

double skep_column_bytes(const SkepOptimizer *optimizer, SkepColumnId column) {
    return column_profile(optimizer, column).bytes;
}
