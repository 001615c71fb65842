/* Compiles expressions to a graph in which equal ones are one node, and computes the nodes that are functions
 * of their arguments' values: once for constants, once per dictionary where that pays, and otherwise once a
 * row. */
#include "common/cast.h"
#include "common/hash.h"
#include "exec/expr/node.h"

/* A dictionary is worked through once the rows that used it reach this fraction of its entries. */
enum { ENTRIES_PER_ROW_SEEN = 2 };
/* Integers are treated as a dictionary if there are this many rows for each value in their range. */
enum { ROWS_PER_RANGE_VALUE = 4 };

typedef struct {
    SkepEvaluator *evaluator;
    GHashTable *nodes, *inputs;
    GHashTable *rings; /* from a first argument to one of the calls on it that may run together */
} Compiler;

static void join_siblings(const Compiler *compiler, SkepNode *node) {
    for (uint32_t i = 1; i < node->n_args; i++)
        if (!node->args[i]->constant || skep_vector_is_null(node->args[i]->constant, 0))
            return;
    SkepNode *first = g_hash_table_lookup(compiler->rings, node->args[0]);
    if (!first) {
        g_hash_table_insert(compiler->rings, node->args[0], node);
    } else if (first->expr->function == node->expr->function) {
        node->sibling = first->sibling ? first->sibling : first;
        first->sibling = node;
    }
}

static SkepNode *compile(Compiler *compiler, const SkepExpr *expr) {
    SkepNode *node = g_hash_table_lookup(compiler->nodes, expr);
    if (node)
        return node;
    SkepEvaluator *evaluator = compiler->evaluator;
    node = skep_arena_new0(evaluator->arena, SkepNode, 1);
    node->expr = expr;
    node->n_args = expr->kind == SKEP_EXPR_IN ? 1 : expr->n_args;
    node->args = skep_arena_new0(evaluator->arena, SkepNode *, node->n_args);
    node->arg_types = skep_arena_new0(evaluator->arena, const SkepType *, node->n_args);
    for (uint32_t i = 0; i < node->n_args; i++) {
        node->args[i] = compile(compiler, expr->args[i]);
        node->arg_types[i] = expr->args[i]->type;
    }
    if (expr->kind == SKEP_EXPR_COLUMN)
        node->input = GPOINTER_TO_UINT(g_hash_table_lookup(compiler->inputs, &expr->column)) - 1;
    if (expr->kind == SKEP_EXPR_CONSTANT && !skep_type_is_nested(expr->type))
        node->constant = skep_vector_constant(evaluator->arena, expr->type, &expr->value, 1);
    if (expr->kind == SKEP_EXPR_CALL && expr->function->run_together)
        join_siblings(compiler, node);
    node->number = evaluator->n_nodes;
    skep_arena_append(evaluator->arena, evaluator->nodes, evaluator->n_nodes, node);
    g_hash_table_insert(compiler->nodes, (void *)expr, node);
    return node;
}

SkepEvaluator *skep_evaluator_new(uint32_t n_exprs, const SkepExpr *const *exprs, uint32_t n_inputs,
                                  const SkepColumnId *inputs, const SkepEnvironment *environment) {
    SkepArena *arena = skep_arena_new();
    SkepEvaluator *evaluator = skep_arena_new0(arena, SkepEvaluator, 1);
    *evaluator = (SkepEvaluator){.arena = arena,
                                 .budget = {.limit_bytes = SIZE_MAX},
                                 .environment = environment,
                                 .n_roots = n_exprs,
                                 .roots = skep_arena_new0(arena, SkepNode *, n_exprs)};
    g_autoptr(GHashTable) nodes = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    g_autoptr(GHashTable) positions = g_hash_table_new(g_int_hash, g_int_equal);
    for (uint32_t i = 0; i < n_inputs; i++)
        g_hash_table_insert(positions, (void *)&inputs[i], GUINT_TO_POINTER(i + 1));
    g_autoptr(GHashTable) rings = g_hash_table_new(NULL, NULL);
    Compiler compiler = {evaluator, nodes, positions, rings};
    for (uint32_t i = 0; i < n_exprs; i++)
        evaluator->roots[i] = compile(&compiler, exprs[i]);
    return evaluator;
}

void skep_evaluator_free(SkepEvaluator *evaluator) {
    if (!evaluator)
        return;
    for (uint32_t i = 0; i < evaluator->n_nodes; i++) {
        SkepNode *node = evaluator->nodes[i];
        if (node->state && node->expr->function->free_state)
            node->expr->function->free_state(node->state);
        skep_key_table_free(node->list);
        skep_builder_free(node->memo.values);
    }
    skep_arena_free(evaluator->arena);
}

void skep_evaluator_seed(SkepEvaluator *evaluator, uint64_t seed) {
    evaluator->seed = seed;
}

static SkepCall call_details(const SkepEvaluator *evaluator, SkepNode *node, const SkepVector *const *args,
                             uint32_t n_rows, const uint64_t *valid, SkepArena *arena) {
    return (SkepCall){.n_rows = n_rows,
                      .n_args = node->n_args,
                      .args = args,
                      .arg_types = node->arg_types,
                      .result_type = node->expr->type,
                      .valid = valid,
                      .arena = arena,
                      .environment = evaluator->environment,
                      .seed = skep_hash_mix(skep_hash_mix(evaluator->seed) + node->number),
                      .state = &node->state,
                      .user = node->expr->function->user};
}

static const SkepVector *call(SkepEvaluator *evaluator, SkepNode *node, const SkepVector *const *args,
                              uint32_t n_rows, SkepArena *arena, GError **error) {
    const SkepFunction *function = node->expr->function;
    const uint64_t *valid = NULL;
    for (uint32_t i = 0; i < node->n_args && function->flags & SKEP_FN_NULL_IF_ANY_NULL; i++) {
        if (args[i]->shape != SKEP_SHAPE_CONSTANT)
            valid = skep_bits_and(arena, valid, args[i]->valid, n_rows);
        else if (skep_vector_is_null(args[i], 0))
            return skep_vector_nulls(arena, node->expr->type, n_rows);
    }
    SkepCall details = call_details(evaluator, node, args, n_rows, valid, arena);
    const SkepVector *result = function->run(&details, error);
    return result ? skep_vector_mask(arena, result, valid) : NULL;
}

/* Applies a node to its arguments, each FLAT or CONSTANT. */
static const SkepVector *apply(SkepEvaluator *evaluator, SkepNode *node, const SkepVector *const *args,
                               uint32_t n_rows, SkepArena *arena, GError **error) {
    const SkepExpr *expr = node->expr;
    if (expr->kind == SKEP_EXPR_CALL)
        return call(evaluator, node, args, n_rows, arena, error);
    if (expr->kind != SKEP_EXPR_CAST)
        return skep_node_compare(evaluator, node, args, arena, error);
    if (expr->args[0]->type->kind == SKEP_TYPE_VOID)
        return skep_vector_nulls(arena, expr->type, n_rows);
    return skep_cast(arena, args[0], expr->args[0]->type, expr->type, evaluator->environment, error);
}

static const SkepVector *with_rows(SkepArena *arena, const SkepVector *constant, uint32_t n_rows) {
    SkepVector *resized = skep_vector_alias(arena, constant);
    resized->shape = SKEP_SHAPE_CONSTANT;
    resized->n_rows = n_rows;
    return resized;
}

/* Applies a node to one argument's dictionary, or with no such argument to one row of its constants. */
static const SkepVector *apply_to_entries(SkepEvaluator *evaluator, SkepNode *node,
                                          const SkepVector *const *args, const SkepVector *dictionary,
                                          SkepArena *arena, GError **error) {
    uint32_t n_rows = dictionary ? dictionary->n_rows : 1;
    const SkepVector **entries = skep_arena_new0(arena, const SkepVector *, node->n_args);
    for (uint32_t i = 0; i < node->n_args; i++)
        entries[i] = dictionary && args[i]->shape != SKEP_SHAPE_CONSTANT ? dictionary
                                                                         : with_rows(arena, args[i], n_rows);
    return apply(evaluator, node, entries, n_rows, arena, error);
}

/* Whether a NULL argument gives NULL, and the node may be run on values that no row has. */
static bool suits_dictionaries(const SkepExpr *expr) {
    if (skep_type_is_nested(expr->type))
        return false;
    if (expr->kind == SKEP_EXPR_COMPARE)
        return expr->comparison != SKEP_COMPARE_NOT_DISTINCT;
    return expr->kind != SKEP_EXPR_CALL || (expr->function->flags & SKEP_FN_NULL_IF_ANY_NULL && !expr->flags);
}

static bool memo_pays(const SkepEvaluator *evaluator, SkepDictionaryMemo *memo, const SkepVector *input) {
    if (memo->dictionary_id != input->dictionary_id) {
        if (memo->run_number == evaluator->n_runs)
            return false; /* a result of this run still points to the old values */
        memo->dictionary_id = input->dictionary_id;
        memo->n_rows_seen = memo->values_id = 0;
    }
    memo->n_rows_seen += input->n_rows;
    return memo->n_rows_seen * ENTRIES_PER_ROW_SEEN >= input->dictionary->n_rows;
}

static const SkepVector *apply_through_memo(SkepEvaluator *evaluator, SkepNode *node,
                                            const SkepVector *const *args, const SkepVector *input,
                                            SkepArena *arena, GError **error) {
    SkepDictionaryMemo *memo = &node->memo;
    if (!memo->values)
        memo->values = skep_builder_new(node->expr->type, &evaluator->budget);
    if (!memo->values_id) {
        SkepArenaMark mark = skep_arena_mark(arena);
        const SkepVector *values = apply_to_entries(evaluator, node, args, input->dictionary, arena, error);
        skep_builder_reset(memo->values);
        if (!values || !skep_builder_append(memo->values, values, arena, error))
            return NULL;
        skep_arena_release(arena, mark);
        memo->values_id = skep_dictionary_id_new();
    }
    memo->run_number = evaluator->n_runs;
    const SkepVector *values = skep_builder_vector(memo->values);
    SkepVector *result = skep_vector_encode(arena, input, values, memo->values_id);
    if (values->valid) {
        const SkepVector *codes = skep_vector_resize(arena, skep_vector_codes(arena, input), SKEP_PHYS_I32);
        SkepSelection entries = {.rows = codes->data, .n_rows = codes->n_rows};
        return skep_vector_mask(arena, skep_vector_take(arena, values, &entries), input->valid);
    }
    return values->phys == SKEP_PHYS_STRING ? result : skep_vector_flatten(arena, result);
}

/* Integers that lie close together, such as a batch's dates, as codes into their range. */
static const SkepVector *as_dictionary(SkepArena *arena, const SkepVector *vector) {
    int64_t min, max;
    if (vector->shape != SKEP_SHAPE_FLAT || vector->phys > SKEP_PHYS_I64 ||
        !skep_vector_range(vector, &min, &max) ||
        (uint64_t)max - (uint64_t)min >= vector->n_rows / ROWS_PER_RANGE_VALUE)
        return vector;
    uint64_t span = max - min;
    SkepVector *entries = skep_vector_new(arena, SKEP_PHYS_I64, span + 1),
               *codes = skep_vector_new(arena, SKEP_PHYS_I32, vector->n_rows);
    for (uint64_t i = 0; i <= span; i++)
        ((int64_t *)entries->data)[i] = min + (int64_t)i;
    for (uint32_t row = 0; row < vector->n_rows; row++)
        ((uint32_t *)codes->data)[row] =
            MIN((uint64_t)skep_load(vector->data, vector->phys, row) - min, span);
    codes->valid = vector->valid;
    return skep_vector_encode(arena, codes, skep_vector_narrow(arena, entries), skep_dictionary_id_new());
}

/* Users' code is slow, but may fail on an entry that no row has. So it runs on the first row with each code,
 * or with NULL. Finds those rows and each row's place among them, and tells whether they are fewer. */
static bool find_first_rows(const SkepVector *input, SkepArena *arena, SkepSelection *firsts,
                            SkepSelection *places) {
    uint32_t n_entries = input->dictionary->n_rows, n_firsts = 0;
    if (n_entries > input->n_rows)
        return false;
    uint32_t *numbers = skep_arena_new0(arena, uint32_t, n_entries + 1); /* of first rows, from 1 */
    uint32_t *rows = skep_arena_array(arena, uint32_t, input->n_rows),
             *place = skep_arena_array(arena, uint32_t, input->n_rows);
    for (uint32_t row = 0; row < input->n_rows; row++) {
        uint32_t *number =
            &numbers[skep_vector_is_null(input, row) ? n_entries : skep_load(input->data, input->phys, row)];
        if (!*number) {
            rows[n_firsts] = row;
            *number = ++n_firsts;
        }
        place[row] = *number - 1;
    }
    *firsts = (SkepSelection){.rows = rows, .n_rows = n_firsts};
    *places = (SkepSelection){.rows = place, .n_rows = input->n_rows};
    return n_firsts < input->n_rows;
}

static const SkepVector *apply_to_rows(SkepEvaluator *evaluator, SkepNode *node, const SkepVector **args,
                                       const SkepSelection *rows, SkepArena *arena, GError **error) {
    for (uint32_t i = 0; i < node->n_args; i++)
        args[i] = skep_vector_flatten(arena, skep_vector_take(arena, args[i], rows));
    return apply(evaluator, node, args, rows->n_rows, arena, error);
}

/* Gives the node's value, and leaves each sibling its own. */
static const SkepVector *call_siblings(SkepEvaluator *evaluator, SkepNode *node, const SkepVector *shared,
                                       SkepFrame frame, GError **error) {
    SkepArena *arena = frame.batch->arena;
    SkepCall *calls = NULL;
    uint32_t n_calls = 0;
    for (SkepNode *next = node; n_calls == 0 || next != node; next = next->sibling) {
        const SkepVector **args = skep_arena_new0(arena, const SkepVector *, next->n_args);
        for (uint32_t i = 0; i < next->n_args; i++)
            args[i] = i == 0 ? shared : with_rows(arena, next->args[i]->constant, shared->n_rows);
        skep_arena_append(arena, calls, n_calls,
                          call_details(evaluator, next, args, shared->n_rows, shared->valid, arena));
    }
    const SkepVector **results = skep_arena_new0(arena, const SkepVector *, n_calls);
    if (!node->expr->function->run_together(calls, n_calls, results, error))
        return NULL;
    for (uint32_t i = 0; i < n_calls; i++, node = node->sibling) {
        node->value = results[i];
        node->frame_number = frame.number;
    }
    return results[0];
}

static const SkepVector *compute(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, GError **error) {
    SkepArena *arena = frame.batch->arena;
    uint32_t n_rows = frame.batch->n_rows, n_varying = 0;
    const SkepVector **args = skep_arena_new0(arena, const SkepVector *, node->n_args), *varying = NULL;
    for (uint32_t i = 0; i < node->n_args; i++) {
        if (!(args[i] = skep_node_value(evaluator, node->args[i], frame, error)))
            return NULL;
        if (args[i]->shape != SKEP_SHAPE_CONSTANT) {
            varying = args[i];
            n_varying++;
        }
    }
    if (!varying && !(node->expr->flags & SKEP_FN_VOLATILE) && !skep_type_is_nested(node->expr->type)) {
        const SkepVector *one = apply_to_entries(evaluator, node, args, NULL, arena, error);
        return one ? with_rows(arena, skep_vector_flatten(arena, one), n_rows) : NULL;
    }
    /* A memo outlives the batch, so the other arguments must be literals, not a partition's key. */
    uint32_t n_literals = 0;
    for (uint32_t i = 0; i < node->n_args; i++)
        n_literals += node->args[i]->constant != NULL;
    if (n_varying == 1 && n_literals + 1 == node->n_args && suits_dictionaries(node->expr)) {
        /* Making text costs far more than a look-up; making numbers often does not. */
        if (node->expr->type->phys == SKEP_PHYS_STRING)
            varying = as_dictionary(arena, varying);
        if (varying->shape == SKEP_SHAPE_DICTIONARY && memo_pays(evaluator, &node->memo, varying))
            return apply_through_memo(evaluator, node, args, varying, arena, error);
    }
    SkepSelection firsts, places;
    if (n_varying == 1 && varying->shape == SKEP_SHAPE_DICTIONARY && node->expr->kind == SKEP_EXPR_CALL &&
        node->expr->function->user && !(node->expr->flags & SKEP_FN_VOLATILE) &&
        find_first_rows(varying, arena, &firsts, &places)) {
        const SkepVector *values = apply_to_rows(evaluator, node, args, &firsts, arena, error);
        return values ? skep_vector_take(arena, values, &places) : NULL;
    }
    for (uint32_t i = 0; i < node->n_args; i++)
        if (args[i]->shape == SKEP_SHAPE_DICTIONARY)
            args[i] = skep_vector_flatten(arena, args[i]);
    if (node->sibling && frame.number == evaluator->whole_frame && varying &&
        varying->shape == SKEP_SHAPE_FLAT)
        return call_siblings(evaluator, node, varying, frame, error);
    return apply(evaluator, node, args, n_rows, arena, error);
}

static const SkepVector *evaluate(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, GError **error) {
    SkepBatch *batch = frame.batch;
    switch (node->expr->kind) {
    case SKEP_EXPR_COLUMN:
        if (node->input < batch->n_columns)
            return skep_batch_column(batch, node->input, error);
        skep_set_error(error, SKEP_ERROR_INTERNAL, SKEP_NO_POS, "Column %u is not among an operator's inputs",
                       node->expr->column);
        return NULL;
    case SKEP_EXPR_CONSTANT:
        return node->constant ? with_rows(batch->arena, node->constant, batch->n_rows)
                              : skep_vector_nulls(batch->arena, node->expr->type, batch->n_rows);
    case SKEP_EXPR_AND:
    case SKEP_EXPR_OR:
    case SKEP_EXPR_NOT:
    case SKEP_EXPR_IS_NULL:
        return skep_node_logic(evaluator, node, frame, error);
    case SKEP_EXPR_CASE:
    case SKEP_EXPR_COALESCE:
        return skep_node_choose(evaluator, node, frame, error);
    default:
        return compute(evaluator, node, frame, error);
    }
}

const SkepVector *skep_node_value(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, GError **error) {
    if (node->frame_number != frame.number) {
        node->value = evaluate(evaluator, node, frame, error);
        node->frame_number = frame.number;
    }
    return node->value;
}

SkepFrame skep_frame_select(SkepEvaluator *evaluator, SkepFrame frame, const SkepSelection *rows) {
    if (rows->n_rows == frame.batch->n_rows)
        return frame;
    return (SkepFrame){skep_batch_select(frame.batch, rows), ++evaluator->n_frames};
}

static SkepFrame begin_run(SkepEvaluator *evaluator, SkepBatch *batch) {
    evaluator->n_runs++;
    evaluator->whole_frame = ++evaluator->n_frames;
    return (SkepFrame){batch, evaluator->whole_frame};
}

bool skep_evaluator_run(SkepEvaluator *evaluator, SkepBatch *batch, const SkepVector **out, GError **error) {
    SkepFrame frame = begin_run(evaluator, batch);
    for (uint32_t i = 0; i < evaluator->n_roots; i++)
        if (!(out[i] = skep_node_value(evaluator, evaluator->roots[i], frame, error)))
            return false;
    return true;
}

uint64_t *skep_evaluator_test(SkepEvaluator *evaluator, uint32_t index, SkepBatch *batch, GError **error) {
    return skep_node_test(evaluator, evaluator->roots[index], begin_run(evaluator, batch), true, error);
}

bool skep_expr_evaluate(SkepArena *arena, const SkepExpr *expr, const SkepEnvironment *environment,
                        SkepValue *out, GError **error) {
    if (!skep_environment_check_cancelled(environment, error))
        return false;
    g_autoptr(SkepEvaluator) evaluator = skep_evaluator_new(1, &expr, 0, NULL, environment);
    const SkepVector *result;
    if (!skep_evaluator_run(evaluator, skep_batch_new(evaluator->arena, 0, 1), &result, error))
        return false;
    *out = skep_vector_value(result, 0);
    if (!out->is_null && expr->type->phys == SKEP_PHYS_STRING)
        out->bytes = skep_arena_strndup(arena, out->bytes, out->length);
    return true;
}
