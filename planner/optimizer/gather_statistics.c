/* Gives every scan its rows and the profiles of its columns, and then estimates the nodes above. What the
 * metastore holds comes first, then footers and a sample of rows, then the sizes of the files. */
#include "common/datetime.h"
#include "exec/cache/table_file.h"
#include "exec/expr/evaluator.h"
#include "planner/optimizer/census.h"
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/passes.h"
#include "planner/optimizer/stored_statistics.h"
#include "storage/metastore/catalog.h"

#include <math.h>

#define GUESSED_BYTES_PER_FIELD 8
/* Fewer passing rows than these in a sample give only a bound. */
#define MIN_PASSING 4
/* How often a value may recur, unseen by a scattered sample, in rows that lie together. */
#define MAX_HIDDEN_RUN 16
/* A sample covers this many places in a table, and can miss what lies between two of them. */
#define SAMPLED_PLACES 16
#define SKETCH_ERROR 0.1        /* three standard deviations */
#define SAMPLED_BLOCKS_ROWS 1e6 /* about how many rows those places hold */

typedef struct {
    SkepOptimizer *optimizer;
    SkepPlan *scan;
    double n_rows;
    SkepProfile *profiles; /* by output */
    bool *is_clustered;
    SkepBatch *sample; /* has the scan's outputs, NULL where not sampled; NULL if there is none */
} Survey;

static double string_bytes(double average_length) {
    return sizeof(SkepString) + (average_length > SKEP_STRING_INLINE_BYTES ? average_length : 0);
}

/* The most values that a column can have. */
static double room_for_values(const SkepProfile *profile, const SkepType *type, double n_rows) {
    double most = n_rows * (1 - profile->null_fraction);
    if (profile->has_range && skep_phys_is_integer(type->phys))
        most = MIN(most, profile->max - profile->min + 1);
    return MAX(1, most);
}

static void profile_from_sample(Survey *survey, uint32_t output, const SkepFieldSample *field) {
    const SkepType *type = skep_plan_output_type(survey->optimizer->query, survey->scan, output);
    const SkepVector *values = field->values;
    SkepProfile *profile = &survey->profiles[output];
    profile->has_range = field->statistics.has_range &&
                         skep_value_to_double(type, &field->statistics.min, &profile->min) &&
                         skep_value_to_double(type, &field->statistics.max, &profile->max);
    if (!values)
        return;
    SkepCensus census = skep_census_take(1, &values);
    profile->sample = values;
    profile->null_fraction = 1 - census.n_values / values->n_rows;
    if (type->phys == SKEP_PHYS_STRING)
        profile->bytes = string_bytes(census.n_bytes / MAX(1, census.n_values));
    bool has_footer_range = profile->has_range;
    for (uint32_t row = 0; !has_footer_range && type->phys <= SKEP_PHYS_F64 && row < values->n_rows; row++) {
        SkepValue value = skep_vector_value(values, row);
        double number;
        if (!skep_value_to_double(type, &value, &number))
            continue;
        profile->min = profile->has_range ? MIN(profile->min, number) : number;
        profile->max = profile->has_range ? MAX(profile->max, number) : number;
        profile->has_range = true;
    }

    double most = room_for_values(profile, type, survey->n_rows), coverage = values->n_rows / survey->n_rows;
    double seen =
        fmin(most, fmax(skep_census_extrapolate(&census, coverage), (double)field->statistics.n_distinct));
    survey->is_clustered[output] =
        census.n_distinct >= SAMPLED_PLACES / 2.0 && census.n_runs <= 1.2 * census.n_distinct;
    profile->domain = profile->least_domain = seen;
    if (coverage >= 1)
        return;
    if (!skep_census_is_telling(&census)) {
        profile->domain = most;
        profile->least_domain =
            MIN(most, MAX(MIN(seen / 3, survey->n_rows / MAX_HIDDEN_RUN), census.n_distinct));
    } else if (profile->has_range && skep_phys_is_integer(type->phys) &&
               (survey->is_clustered[output] || seen > most / 2)) {
        /* Runs of equal values hide those between the sampled places, each of which is about as long. */
        double by_runs =
            survey->is_clustered[output] ? seen * MAX(1, survey->n_rows / SAMPLED_BLOCKS_ROWS) : most;
        profile->domain = MIN(most, by_runs);
        profile->least_domain = seen > most / 2 ? profile->domain : seen;
    }
    if (survey->is_clustered[output])
        profile->sampled_share = MIN(1, census.n_distinct / profile->domain);
}

static void profile_from_analysis(Survey *survey, uint32_t output, const SkepSummary *known,
                                  double analyzed_rows) {
    const SkepType *type = skep_plan_output_type(survey->optimizer->query, survey->scan, output);
    SkepProfile *profile = &survey->profiles[output];
    profile->null_fraction = CLAMP((double)known->n_nulls / analyzed_rows, 0, 1);
    if (type->phys == SKEP_PHYS_STRING)
        profile->bytes = string_bytes(skep_summary_average_length(known));
    if (known->has_range && !profile->has_range && skep_value_to_double(type, &known->min, &profile->min) &&
        skep_value_to_double(type, &known->max, &profile->max)) {
        double unit = type->kind == SKEP_TYPE_TIMESTAMP ? SKEP_NANOS_PER_SECOND : 1;
        profile->has_range = true;
        profile->min *= unit;
        profile->max *= unit;
    }
    if (!skep_type_has_sketch(type))
        return;
    /* A column of mostly different values grows and shrinks with its table. */
    double distinct = (double)skep_summary_distinct(known);
    if (distinct > analyzed_rows / 10)
        distinct *= survey->n_rows / analyzed_rows;
    profile->domain = profile->least_domain = fmax(1, fmin(distinct, survey->n_rows));
    /* The sketch cannot tell a key from a column that is nearly one, and keys are far more common. */
    double most = room_for_values(profile, type, survey->n_rows);
    if (distinct > most * (1 - SKETCH_ERROR) && distinct < most * (1 + SKETCH_ERROR))
        profile->domain = profile->least_domain = most;
}

static uint32_t count_set(const Survey *survey, const uint64_t *bits) {
    return (uint32_t)skep_bits_count(bits, survey->sample->n_rows);
}

/* The columns of one conjunct. */
typedef struct {
    const Survey *survey;
    SkepColumnIndex outputs;
    uint32_t n_columns, output; /* 0, 1 or more; and the last */
    bool all_sampled, any_clustered;
} ConjunctColumns;

static void note_column(const SkepExpr *column, void *data) {
    ConjunctColumns *columns = data;
    const Survey *survey = columns->survey;
    uint32_t output = skep_index_find(&columns->outputs, column->column);
    columns->n_columns += columns->n_columns == 0 || output != columns->output;
    columns->output = output;
    columns->all_sampled &= survey->sample && survey->sample->columns[output];
    columns->any_clustered |= survey->is_clustered[output];
}

/* NULL if it cannot be run here. */
static const uint64_t *test_on_sample(const Survey *survey, const SkepExpr *conjunct) {
    const SkepPlan *scan = survey->scan;
    if (conjunct->flags || !survey->sample)
        return NULL;
    g_autoptr(SkepEvaluator) evaluator = skep_evaluator_new(1, &conjunct, scan->n_outputs, scan->outputs,
                                                            survey->optimizer->context->environment);
    const uint64_t *passing = skep_evaluator_test(evaluator, 0, survey->sample, NULL);
    return passing ? skep_bits_copy(survey->optimizer->arena, passing, survey->sample->n_rows) : NULL;
}

/* What the conjuncts on one column, or all of a scan's, leave. */
typedef struct {
    const uint64_t *passing; /* of the sample, by those that ran on it */
    double tested, untested; /* shares, supposing independence */
} Filtering;

static void add_conjunct(const Survey *survey, Filtering *filtering, const uint64_t *passing, double share) {
    if (passing)
        filtering->passing =
            skep_bits_and(survey->optimizer->arena, filtering->passing, passing, survey->sample->n_rows);
    *(passing ? &filtering->tested : &filtering->untested) *= share;
}

static double filtered_share(const Survey *survey, const Filtering *filtering) {
    if (!filtering->passing)
        return filtering->untested;
    double n_sampled = survey->sample->n_rows, n_passing = count_set(survey, filtering->passing);
    bool is_enough = n_passing >= MIN_PASSING || n_sampled >= survey->n_rows;
    return filtering->untested *
           (is_enough ? n_passing / n_sampled : MIN(filtering->tested, (n_passing + 1) / n_sampled));
}

static void apply_condition(Survey *survey) {
    SkepOptimizer *optimizer = survey->optimizer;
    SkepPlan *scan = survey->scan;
    Filtering all = {NULL, 1, 1};
    Filtering *own = skep_arena_new0(optimizer->arena, Filtering, scan->n_outputs);
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        own[i] = all;
        survey->profiles[i].distinct = survey->profiles[i].domain;
        skep_set_profile(optimizer, scan->outputs[i], survey->profiles[i]);
    }
    SkepColumnIndex outputs = skep_index_outputs(optimizer, scan);
    for (uint32_t i = 0; i < scan->scan.condition.n_conjuncts; i++) {
        const SkepExpr *conjunct = scan->scan.condition.conjuncts[i];
        ConjunctColumns columns = {.survey = survey, .outputs = outputs, .all_sampled = true};
        skep_expr_visit_columns(conjunct, note_column, &columns);
        const uint64_t *passing = columns.all_sampled ? test_on_sample(survey, conjunct) : NULL;
        double share = passing ? (double)count_set(survey, passing) / survey->sample->n_rows : 0;
        if (share == 0) {
            double unseen = !passing                ? 1
                            : columns.any_clustered ? 1.0 / SAMPLED_PLACES
                                                    : 0.5 / survey->sample->n_rows;
            share = fmin(unseen, skep_estimate_selectivity(optimizer, conjunct));
            if (columns.any_clustered)
                passing = NULL;
        }
        add_conjunct(survey, &all, passing, share);
        if (columns.n_columns == 1)
            add_conjunct(survey, &own[columns.output], passing, share);
    }

    scan->estimated_rows = fmax(1, survey->n_rows * filtered_share(survey, &all));
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        SkepProfile *profile = &survey->profiles[i];
        double share = filtered_share(survey, &own[i]);
        if (share < 1) {
            double of_values = fmin(1, share / fmax(1e-9, 1 - profile->null_fraction));
            profile->is_narrowed = true;
            profile->domain = MAX(1, profile->domain * of_values);
            profile->least_domain = MAX(1, profile->least_domain * of_values);
            profile->null_fraction = 0;
        }
        profile->passing = all.passing;
        profile->distinct = skep_thin_distinct(profile->domain, survey->n_rows * share, scan->estimated_rows);
        skep_set_profile(optimizer, scan->outputs[i], *profile);
    }
}

/* Samples the outputs whose flag is set; `positions` gets the output of each field of the result. */
static const SkepSample *take_sample(Survey *survey, const bool *wanted, uint32_t *positions,
                                     uint32_t *n_fields, GError **error) {
    SkepOptimizer *optimizer = survey->optimizer;
    const SkepPlan *scan = survey->scan;
    SkepPlan part = *scan;
    part.outputs = skep_arena_new0(optimizer->arena, SkepColumnId, scan->n_outputs);
    part.scan.fields = skep_arena_new0(optimizer->arena, uint32_t, scan->n_outputs);
    part.scan.condition = (SkepCondition){0};
    part.n_outputs = 0;
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        if (!wanted[i])
            continue;
        positions[part.n_outputs] = i;
        part.outputs[part.n_outputs] = scan->outputs[i];
        part.scan.fields[part.n_outputs++] = scan->scan.fields[i];
    }
    *n_fields = part.n_outputs;
    return optimizer->context->sample(optimizer->query, &part, optimizer->context->sample_data, error);
}

static bool survey_sample(Survey *survey, const bool *wanted, bool rows_are_known, GError **error) {
    SkepArena *arena = survey->optimizer->arena;
    uint32_t n_fields, *positions = skep_arena_new0(arena, uint32_t, survey->scan->n_outputs);
    const SkepSample *sample = take_sample(survey, wanted, positions, &n_fields, error);
    if (!sample)
        return false;
    if (sample->is_exact || !rows_are_known)
        survey->n_rows = MAX(1, sample->n_rows);
    if (sample->n_sampled)
        survey->sample = skep_batch_new(arena, survey->scan->n_outputs, sample->n_sampled);
    for (uint32_t i = 0; i < survey->scan->n_outputs; i++)
        survey->profiles[i] = skep_profile_guess(
            skep_plan_output_type(survey->optimizer->query, survey->scan, i), survey->n_rows);
    for (uint32_t i = 0; i < n_fields; i++) {
        profile_from_sample(survey, positions[i], &sample->fields[i]);
        if (survey->sample)
            survey->sample->columns[positions[i]] = sample->fields[i].values;
    }
    return true;
}

/* `steering` flags the columns that estimates depend on, and is NULL if nothing depends on estimates. */
static bool survey_scan(SkepOptimizer *optimizer, SkepPlan *scan, const bool *steering, GError **error) {
    const SkepTable *table = scan->scan.table;
    double n_bytes = (double)skep_scan_stored_bytes(&scan->scan);
    bool *wanted_fields = steering ? skep_arena_new0(optimizer->arena, bool, table->n_fields) : NULL;
    for (uint32_t i = 0; steering && i < scan->n_outputs; i++)
        if (scan->scan.fields[i] < table->n_fields)
            wanted_fields[scan->scan.fields[i]] = true;
    SkepStoredStatistics stored;
    if (!skep_stored_statistics(optimizer, &scan->scan, wanted_fields, &stored, error))
        return false;
    double analyzed_rows = stored.n_rows, analyzed_bytes = stored.n_bytes;
    bool is_analyzed = analyzed_rows > 0;
    Survey survey = {optimizer,
                     scan,
                     n_bytes / (GUESSED_BYTES_PER_FIELD * MAX(1, table->n_fields)),
                     skep_arena_new0(optimizer->arena, SkepProfile, scan->n_outputs),
                     skep_arena_new0(optimizer->arena, bool, scan->n_outputs),
                     NULL};
    if (is_analyzed)
        survey.n_rows = analyzed_rows * (analyzed_bytes > 0 ? n_bytes / analyzed_bytes : 1);
    survey.n_rows = MAX(1, survey.n_rows);

    const SkepSummary *analysis = is_analyzed ? stored.summaries : NULL;
    bool *wanted = skep_arena_new0(optimizer->arena, bool, scan->n_outputs);
    bool *is_known = skep_arena_new0(optimizer->arena, bool, scan->n_outputs);
    bool wants_sample = !is_analyzed || scan->scan.condition.n_conjuncts > 0;
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        const SkepType *type = skep_plan_output_type(optimizer->query, scan, i);
        survey.profiles[i] = skep_profile_guess(type, survey.n_rows);
        is_known[i] =
            analysis && scan->scan.fields[i] < table->n_fields && analysis[scan->scan.fields[i]].is_known;
        wanted[i] = steering && steering[scan->outputs[i]] && !skep_type_is_nested(type) &&
                    scan->scan.fields[i] < SKEP_FIELD_BLOCK_OFFSET;
        wants_sample |= wanted[i]; /* only a sample shows how columns go together */
    }
    if (steering && wants_sample && n_bytes > 0 && optimizer->context->sample &&
        skep_pass_is_enabled(optimizer, "sample_tables") &&
        !survey_sample(&survey, wanted, is_analyzed, error))
        return false;
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        if (analysis && is_known[i])
            profile_from_analysis(&survey, i, &analysis[scan->scan.fields[i]], analyzed_rows);
        survey.profiles[i].table_rows = survey.n_rows;
        survey.profiles[i].source = scan;
    }
    apply_condition(&survey);
    return true;
}

/* Such a window is grouped first if its rows have many peers. */
static bool has_range_offset(const SkepPlan *node) {
    for (uint32_t c = 0; c < node->window.n_calls; c++) {
        SkepWindowFrame frame = node->window.calls[c].frame;
        if (frame.is_range && (frame.start.offset || frame.end.offset))
            return true;
    }
    return false;
}

/* Flags the columns that are tested, joined on or grouped by, and those that they are made from. */
static void flag_steering(SkepOptimizer *optimizer, SkepPlan *node, bool *steering) {
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
    case SKEP_PLAN_FILTER:
    case SKEP_PLAN_JOIN:
        skep_node_flag_columns(node, steering);
        break;
    case SKEP_PLAN_WINDOW:
        if (has_range_offset(node))
            skep_node_flag_columns(node, steering);
        break;
    case SKEP_PLAN_AGGREGATE:
        for (uint32_t i = 0; i < node->n_outputs; i++) {
            uint32_t n_keys = node->aggregate.n_keys;
            const SkepExpr *expr =
                i < n_keys ? node->aggregate.keys[i] : node->aggregate.calls[i - n_keys].arg;
            if (expr && (i < n_keys || steering[node->outputs[i]]))
                skep_expr_flag_columns(expr, steering);
        }
        break;
    case SKEP_PLAN_EXPAND:
        for (size_t i = 0; i < (size_t)node->expand.n_projections * node->n_outputs; i++)
            if (steering[node->outputs[i % node->n_outputs]])
                skep_expr_flag_columns(node->expand.exprs[i], steering);
        break;
    case SKEP_PLAN_PROJECT:
    case SKEP_PLAN_UNION:
    case SKEP_PLAN_REFERENCE:
        for (uint32_t child = 0; child < node->n_children; child++) {
            const SkepExpr **definitions = skep_node_definitions(optimizer, node, child);
            for (uint32_t i = 0; i < node->n_outputs; i++)
                if (definitions[i] && steering[node->outputs[i]])
                    skep_expr_flag_columns(definitions[i], steering);
        }
        break;
    default:
        break;
    }
    for (uint32_t i = 0; i < node->n_children && node->kind != SKEP_PLAN_REFERENCE; i++)
        flag_steering(optimizer, node->children[i], steering);
}

static SkepPlan *estimate(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    skep_estimate_node(optimizer, node);
    return node;
}

/* Whether estimates can change the plan. */
static bool has_choices(SkepOptimizer *optimizer) {
    SkepPlanList windows = skep_nodes_of_kind(optimizer, SKEP_PLAN_WINDOW);
    for (uint32_t i = 0; i < windows.n; i++)
        for (uint32_t c = 0; c < windows.items[i]->window.n_calls; c++)
            if (windows.items[i]->window.calls[c].aggregate)
                return true;
    return skep_nodes_of_kind(optimizer, SKEP_PLAN_JOIN).n > 0 ||
           skep_nodes_of_kind(optimizer, SKEP_PLAN_EXPAND).n > 0;
}

bool skep_gather_statistics(SkepOptimizer *optimizer, GError **error) {
    bool *steering = NULL;
    if (optimizer->context->explains || has_choices(optimizer)) {
        steering = skep_arena_new0(optimizer->arena, bool, optimizer->query->n_columns + 1);
        flag_steering(optimizer, optimizer->query->root, steering);
        SkepPlanList shared = skep_nodes_of_kind(optimizer, SKEP_PLAN_SHARED);
        for (uint32_t i = shared.n; i-- > 0;)
            flag_steering(optimizer, shared.items[i], steering);
    }
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    for (uint32_t i = 0; i < scans.n; i++)
        if (!skep_environment_check_cancelled(optimizer->context->environment, error) ||
            !survey_scan(optimizer, scans.items[i], steering, error))
            return false;
    skep_rewrite_nodes(optimizer, estimate, NULL);
    return true;
}
