/* Every kind of join. This part lays out the columns and spools the right side. If that fits in memory as one
 * table, the left side is streamed past it (join_probe.c); otherwise see join_partitions.c. */
#include "common/key_table.h"
#include "exec/operators/join_filter.h"
#include "exec/operators/join_parts.h"

enum { SEEN_KEYS_BYTES = 256 << 10 };

typedef SkepJoinRun Join;

/* The keys that one thread has lately spooled. */
typedef struct SkepSeenKeys {
    SkepKeyTable *keys; /* NULL once repeats have proved rare */
    uint64_t n_rows;
} Seen;

const uint64_t *skep_join_matchable_rows(const Join *join, const SkepBatch *rows) {
    const uint64_t *known = NULL;
    for (uint32_t k = 0; k < join->schema.n_keys; k++)
        if (!join->spec->keys[k].nulls_match)
            known = skep_bits_and(
                rows->arena, known,
                skep_vector_validity(rows->arena, rows->columns[join->schema.key_columns[k]]), rows->n_rows);
    return known;
}

static bool spool_new_keys(const Join *join, SkepThread *thread, SkepBatch *rows, GError **error) {
    Seen *seen = &join->seen[thread->index];
    uint32_t n_before = skep_key_table_count(seen->keys);
    if (!skep_batch_load_all(rows, error) ||
        !skep_key_table_add(seen->keys, rows->columns, skep_arena_array(rows->arena, uint32_t, rows->n_rows),
                            rows->arena, error))
        return false;
    seen->n_rows += rows->n_rows;
    SkepBatch *all = skep_batch_new(rows->arena, rows->n_columns, skep_key_table_count(seen->keys));
    for (uint32_t c = 0; c < all->n_columns; c++)
        all->columns[c] = skep_key_table_column(seen->keys, c);
    if (!skep_spool_append(join->right_rows, thread, 0,
                           skep_batch_slice(all, n_before, all->n_rows - n_before), error))
        return false;
    if (skep_key_table_size(seen->keys) <= SEEN_KEYS_BYTES)
        return true;
    if (seen->n_rows >= 2 * (uint64_t)all->n_rows)
        skep_key_table_reset(seen->keys);
    else
        g_clear_pointer(&seen->keys, skep_key_table_free);
    seen->n_rows = 0;
    return true;
}

static bool push_right(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    Join *join = (Join *)self;
    SkepBatch *rows = skep_projector_apply(join->right_projector, thread, batch, error);
    if (!rows)
        return false;
    for (uint32_t k = 0; k < join->schema.n_keys; k++)
        if (!skep_batch_column(rows, join->schema.key_columns[k], error))
            return false;
    const uint64_t *known = skep_join_matchable_rows(join, rows);
    if (!join->right_has_rows)
        join->right_has_rows = true;
    if (known && skep_bits_count(known, rows->n_rows) < rows->n_rows) {
        join->right_has_null = true;
        if (!join->tracks_right) {
            SkepSelection can_match = skep_selection_from_mask(
                thread->scratch, skep_bits_copy(thread->scratch, known, rows->n_rows), rows->n_rows);
            rows = skep_batch_select(rows, skep_arena_copy(thread->scratch, &can_match, sizeof can_match));
        }
    }
    return join->seen && join->seen[thread->index].keys
               ? spool_new_keys(join, thread, rows, error)
               : skep_spool_append(join->right_rows, thread, 0, rows, error);
}

bool skep_join_run_side(Join *join, uint32_t side,
                        bool (*push)(SkepConsumer *, SkepThread *, SkepBatch *, GError **),
                        SkepConsumer *next, GError **error) {
    join->consumer = (SkepConsumer){.push = push, .node = join->node, .next = next};
    return skep_run(join->execution, join->node->children[side], &join->consumer, error);
}

static bool spool_right(Join *join, GError **error) {
    SkepExecution *execution = join->execution;
    if (join->gives_pairs || join->tracks_right || join->residual || join->schema.n_keys == 0)
        return skep_join_run_side(join, 1, push_right, NULL, error);
    join->seen = skep_arena_new0(execution->arena, Seen, execution->n_threads);
    for (uint32_t t = 0; t < execution->n_threads; t++)
        join->seen[t].keys =
            skep_key_table_new(join->schema.n_columns, join->schema.types, &execution->budget);
    bool ok = skep_join_run_side(join, 1, push_right, NULL, error);
    for (uint32_t t = 0; t < execution->n_threads; t++)
        skep_key_table_free(join->seen[t].keys);
    return ok;
}

static bool run(Join *join, GError **error) {
    join->right_rows = skep_spool_new(join->execution, join->node, 1);
    if (!spool_right(join, error))
        return false;
    skep_spool_finish(join->right_rows);
    for (uint32_t i = 0; i < join->spec->n_filters; i++) {
        SkepFilterSource source = join->spec->filters[i];
        if (!skep_join_filter_publish(join->execution, join->node, source.filter, join->right_rows,
                                      join->schema.key_columns[source.key], error))
            return false;
    }
    join->n_partitions = skep_join_count_partitions(join);
    return join->n_partitions ? skep_join_run_partitions(join, error)
                              : skep_join_pass(join, join->right_rows, 0, NULL, 0, error);
}

/* Returns where a column of either child lies in a pair batch, arranging to keep it. */
static uint32_t use_column(Join *join, SkepColumnId column) {
    SkepExecution *execution = join->execution;
    uint32_t position = skep_column_position(join->n_left, join->node->children[0]->outputs, column);
    if (position != SKEP_NO_COLUMN) {
        join->left_is_used[position] = true;
        return position;
    }
    const SkepExpr *expr = skep_expr_column(execution->arena, column, execution->query->columns[column].type);
    return join->n_left + skep_expr_set_add(&join->stored, execution->arena, expr);
}

static void use_residual_column(const SkepExpr *column, void *join) {
    use_column(join, column->column);
}

static void lay_out(Join *join) {
    SkepArena *arena = join->execution->arena;
    const SkepPlan *node = join->node, *left = node->children[0];
    const SkepJoin *spec = join->spec;
    join->n_left = left->n_outputs;
    join->left_is_used = skep_arena_new0(arena, bool, join->n_left);
    uint32_t *key_columns = skep_arena_new0(arena, uint32_t, spec->n_keys);
    const SkepExpr **left_keys = skep_arena_new0(arena, const SkepExpr *, spec->n_keys);
    for (uint32_t k = 0; k < spec->n_keys; k++) {
        key_columns[k] = skep_expr_set_add(&join->stored, arena, spec->keys[k].right);
        left_keys[k] = spec->keys[k].left;
    }
    if (spec->n_conjuncts) {
        join->residual = skep_expr_new(arena, SKEP_EXPR_AND, skep_type(SKEP_TYPE_BOOLEAN), spec->n_conjuncts,
                                       spec->conjuncts);
        skep_expr_visit_columns(join->residual, use_residual_column, join);
    }
    join->output_columns = skep_arena_new0(arena, uint32_t, node->n_outputs);
    uint32_t mark = spec->kind == SKEP_JOIN_MARK
                        ? skep_column_position(node->n_outputs, node->outputs, spec->mark)
                        : SKEP_NO_COLUMN;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        if (i != mark)
            join->output_columns[i] = use_column(join, node->outputs[i]);
    const SkepExprSet *stored = &join->stored;
    join->n_pair_columns = join->n_left + stored->n_exprs;
    if (mark != SKEP_NO_COLUMN)
        join->output_columns[mark] = join->n_pair_columns;
    join->pair_ids = skep_arena_new0(arena, SkepColumnId, join->n_pair_columns);
    for (uint32_t c = 0; c < join->n_left; c++)
        join->pair_ids[c] = left->outputs[c];
    for (uint32_t c = 0; c < stored->n_exprs; c++)
        join->pair_ids[join->n_left + c] =
            stored->exprs[c]->kind == SKEP_EXPR_COLUMN ? stored->exprs[c]->column : SKEP_NO_COLUMN;
    join->schema = (SkepJoinSchema){stored->n_exprs, spec->n_keys, stored->types,
                                    key_columns,     spec->keys,   spec->strategy == SKEP_JOIN_BUCKET_MERGE};
    join->right_projector =
        skep_projector_new(join->execution, node->children[1], stored->n_exprs, stored->exprs);
    join->key_projector = skep_projector_new(join->execution, left, spec->n_keys, left_keys);
    join->residuals = skep_arena_new0(arena, SkepEvaluator *, join->execution->n_threads);
}

static bool join_sides(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    SkepJoinKind kind = node->join.kind;
    Join join = {.execution = execution, .node = node, .spec = &node->join, .out = out, .is_last_pass = true};
    join.gives_pairs = kind <= SKEP_JOIN_FULL || kind == SKEP_JOIN_SINGLE;
    join.gives_left_misses = kind == SKEP_JOIN_LEFT || kind == SKEP_JOIN_FULL || kind == SKEP_JOIN_ANTI ||
                             kind == SKEP_JOIN_SINGLE;
    join.tracks_left = join.gives_left_misses || kind == SKEP_JOIN_SEMI || kind == SKEP_JOIN_MARK;
    join.tracks_right = kind == SKEP_JOIN_RIGHT || kind == SKEP_JOIN_FULL || kind == SKEP_JOIN_RIGHT_SEMI ||
                        kind == SKEP_JOIN_RIGHT_ANTI;
    lay_out(&join);
    bool ok = run(&join, error);
    for (uint32_t i = 0; i < node->join.n_filters; i++)
        g_clear_pointer(&execution->join_filters[node->join.filters[i].filter], skep_join_filter_free);
    for (uint32_t i = 0; i < execution->n_threads; i++)
        skep_evaluator_free(join.residuals[i]);
    skep_projector_free(join.right_projector);
    skep_projector_free(join.key_projector);
    skep_spool_free(join.right_rows);
    skep_spool_free(join.partitioned);
    skep_buffer_clear(&join.right_matched);
    return ok;
}

bool skep_run_join(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    if (!node->join.n_buckets)
        return join_sides(execution, node, out, error);
    for (uint32_t bucket = execution->task->index;
         bucket < node->join.n_buckets && !skep_consumer_is_satisfied(out);
         bucket += execution->task->n_tasks) {
        execution->bucket = bucket;
        if (!join_sides(execution, node, out, error))
            return false;
    }
    return true;
}
