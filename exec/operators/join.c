/* Every kind of join. The right side is spooled, made into a table, and the left side streamed past it. If
 * the table would not fit in memory, both sides are first partitioned by key, and the partitions joined one
 * after another. A partition that is still too large, for a hot key or for want of keys, is joined in several
 * passes over its left rows.
 *
 * A probe makes pairs of row numbers and copies no values: the columns of both sides are fetched only if
 * something above asks for them. */
#include "common/key_table.h"
#include "exec/operators/join_filter.h"
#include "exec/operators/join_table.h"
#include "exec/operators/projector.h"

enum {
    MOST_PARTITIONS = 1024,
    FORCED_PARTITIONS = 3,
    FORCED_PASSES = 2,
    FIRST_CANDIDATES = 8,
    CACHED_ROWS = 1 << 18,
    SEEN_KEYS_BYTES = 256 << 10,
    ROWS_PER_MORSEL = 16 * SKEP_BATCH_ROWS
};

/* The keys that one thread has lately spooled. */
typedef struct {
    SkepKeyTable *keys; /* NULL once repeats have proved rare */
    uint64_t n_rows;
} Seen;

/* A pair batch has the left child's columns, then the stored columns of the right, then the mark. */
typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    const SkepJoin *spec;
    SkepConsumer *out;
    bool gives_pairs, gives_left_misses, tracks_left, tracks_right;

    SkepExprSet stored;
    SkepJoinSchema schema;
    uint32_t n_left, n_pair_columns;
    SkepColumnId *pair_ids;
    bool *left_is_used;
    uint32_t *output_columns; /* in a pair batch */
    SkepProjector *right_projector, *key_projector;
    const SkepExpr *residual;
    SkepEvaluator **residuals; /* by thread */

    Seen *seen; /* by thread, if one right row of a key is as good as many */
    atomic_bool right_has_rows, right_has_null;
    uint32_t n_partitions;
    atomic_uint n_unmatchable_batches;
    SkepSpool *right_rows, *partitioned; /* the second takes whichever side is being partitioned */
    SkepJoinTable *table;
    SkepBuffer right_matched; /* a byte a row */

    /* For several passes. Each batch of left rows then ends with a column: the place of its bits in this. */
    SkepBuffer left_matched;
    SkepSpool *dealt;
    atomic_uint_fast64_t n_dealt;
    bool is_last_pass;
} Join;

/* Rows of the two sides, side by side. A side that is absent is all NULL. */
typedef struct {
    const Join *join;
    const SkepBatch *left;
    const SkepSelection *left_rows, *right_rows;
} Pairs;

static const SkepVector *load_pair_column(const SkepBatch *batch, uint32_t column,
                                          const SkepSelection *selection, GError **error) {
    const Pairs *pairs = batch->source;
    const Join *join = pairs->join;
    SkepArena *arena = batch->arena;
    if (column < join->n_left && pairs->left)
        return skep_batch_fetch(pairs->left, column,
                                skep_selection_compose(arena, pairs->left_rows, selection), error);
    if (column < join->n_left || !pairs->right_rows)
        return skep_vector_nulls(arena, join->execution->query->columns[join->pair_ids[column]].type,
                                 selection ? selection->n_rows : batch->n_rows);
    const SkepVector *stored = join->table->columns[column - join->n_left];
    const SkepSelection *rows = skep_selection_compose(arena, pairs->right_rows, selection);
    if (stored->phys != SKEP_PHYS_STRING || stored->valid)
        return skep_vector_take(arena, stored, rows);
    return skep_vector_encode(arena, skep_vector_wrap(arena, SKEP_PHYS_I32, rows->n_rows, rows->rows), stored,
                              join->table->dictionary_ids[column - join->n_left]);
}

static SkepBatch *pair_batch(SkepArena *arena, Pairs pairs) {
    const SkepSelection *rows = pairs.right_rows ? pairs.right_rows : pairs.left_rows;
    SkepBatch *batch =
        skep_batch_new(arena, pairs.join->n_pair_columns + 1, rows ? rows->n_rows : pairs.left->n_rows);
    batch->load = load_pair_column;
    batch->source = skep_arena_copy(arena, &pairs, sizeof pairs);
    return batch;
}

static bool emit_pairs(const Join *join, SkepThread *thread, const SkepBatch *pairs, GError **error) {
    return skep_emit(join->execution, join->node, join->out, thread,
                     skep_batch_rearrange(pairs, join->output_columns, join->node->n_outputs), error);
}

/* NULL if it is every row. */
static const SkepSelection *select_rows(SkepArena *arena, uint64_t *mask, uint32_t n_rows) {
    if (skep_bits_count(mask, n_rows) == n_rows)
        return NULL;
    SkepSelection rows = skep_selection_from_mask(arena, mask, n_rows);
    return skep_arena_copy(arena, &rows, sizeof rows);
}

/* One left batch on its way past the table. */
typedef struct {
    const Join *join;
    SkepThread *thread;
    const SkepBatch *left;
    const SkepVector *const *keys;
    uint64_t *matched;
} Probe;

static void keep_pairs(SkepArena *arena, Pairs *pairs, const SkepSelection *kept) {
    pairs->left_rows = skep_selection_compose(arena, pairs->left_rows, kept);
    pairs->right_rows = skep_selection_compose(arena, pairs->right_rows, kept);
}

static void drop_unequal_keys(const Probe *probe, Pairs *pairs) {
    SkepArena *arena = probe->thread->scratch;
    const Join *join = probe->join;
    for (uint32_t k = 0; k < join->schema.n_keys; k++) {
        const SkepVector *right =
            skep_vector_take(arena, join->table->columns[join->schema.key_columns[k]], pairs->right_rows);
        uint64_t *equal = skep_compare(arena, SKEP_COMPARE_NOT_DISTINCT,
                                       skep_vector_take(arena, probe->keys[k], pairs->left_rows), right);
        keep_pairs(arena, pairs, select_rows(arena, equal, right->n_rows));
    }
}

static bool drop_failed_residuals(const Probe *probe, Pairs *pairs, GError **error) {
    const Join *join = probe->join;
    SkepArena *arena = probe->thread->scratch;
    SkepEvaluator **evaluator = &join->residuals[probe->thread->index];
    if (!*evaluator)
        *evaluator = skep_evaluator_new(1, &join->residual, join->n_pair_columns, join->pair_ids,
                                        join->execution->environment);
    skep_evaluator_seed(*evaluator, skep_thread_seed(join->execution, probe->thread, join->node->id));
    uint64_t *passed = skep_evaluator_test(*evaluator, 0, pair_batch(arena, *pairs), error);
    if (passed)
        keep_pairs(arena, pairs, select_rows(arena, passed, pairs->right_rows->n_rows));
    return passed != NULL;
}

static bool fail_on_second_match(GError **error) {
    return skep_fail(error, SKEP_ERROR_CARDINALITY, "Scalar subquery expression returns more than one row");
}

static bool note_left_matches(const Probe *probe, const Pairs *pairs, GError **error) {
    bool repeated = false;
    for (uint32_t i = 0; i < pairs->right_rows->n_rows; i++) {
        uint32_t row = pairs->left_rows ? pairs->left_rows->rows[i] : i;
        repeated |= skep_bit_get(probe->matched, row);
        skep_bit_set(probe->matched, row);
    }
    return !repeated || probe->join->spec->kind != SKEP_JOIN_SINGLE || fail_on_second_match(error);
}

/* Returns whether it was noted already. Looking first keeps threads from fighting over the cache line. */
SKEP_INLINE bool note_right_match(const Join *join, uint32_t row) {
    atomic_char *flag = (atomic_char *)join->right_matched.data + row;
    if (atomic_load_explicit(flag, memory_order_relaxed))
        return true;
    atomic_store_explicit(flag, 1, memory_order_relaxed);
    return false;
}

/* Takes pairs that the index found, and keeps those that really match. */
static bool take_candidates(const Probe *probe, Pairs pairs, GError **error) {
    const Join *join = probe->join;
    if (!skep_check_cancelled(join->execution, error))
        return false;
    SkepArenaMark mark = skep_arena_mark(probe->thread->scratch);
    if (!join->table->is_exact)
        drop_unequal_keys(probe, &pairs);
    if (join->residual && pairs.right_rows->n_rows && !drop_failed_residuals(probe, &pairs, error))
        return false;
    if (probe->matched && !note_left_matches(probe, &pairs, error))
        return false;
    for (uint32_t i = 0; join->tracks_right && i < pairs.right_rows->n_rows; i++)
        note_right_match(join, pairs.right_rows->rows[i]);
    if (join->gives_pairs &&
        !emit_pairs(join, probe->thread, pair_batch(probe->thread->scratch, pairs), error))
        return false;
    skep_arena_release(probe->thread->scratch, mark);
    return true;
}

/* Pairs each found row with at most `quota` of its candidates, and moves its cursor past them. */
static bool follow_duplicates(const Probe *probe, const SkepSelection *found, uint32_t *cursors,
                              uint32_t quota, GError **error) {
    const Join *join = probe->join;
    const uint32_t *next = join->table->next;
    uint32_t capacity = join->execution->task->settings.batch_rows, n = 0;
    uint32_t *left = skep_arena_array(probe->thread->scratch, uint32_t, capacity);
    uint32_t *right = skep_arena_array(probe->thread->scratch, uint32_t, capacity);
    SkepSelection left_rows = {.rows = left}, right_rows = {.rows = right};
    Pairs pairs = {join, probe->left, &left_rows, &right_rows};
    for (uint32_t i = 0, n_found = found ? found->n_rows : probe->left->n_rows; i < n_found; i++) {
        uint32_t row = found ? found->rows[i] : i, match = cursors[row];
        for (uint32_t n_taken = 0; match != SKEP_NO_ROW && n_taken < quota; match = next[match], n_taken++) {
            left[n] = row;
            right[n++] = match;
            if (n < capacity)
                continue;
            left_rows.n_rows = right_rows.n_rows = n;
            n = 0;
            if (!take_candidates(probe, pairs, error))
                return false;
            if (skep_consumer_is_satisfied(join->out))
                return true;
        }
        cursors[row] = match;
    }
    left_rows.n_rows = right_rows.n_rows = n;
    return n == 0 || take_candidates(probe, pairs, error);
}

/* The same for all candidates, one step along every row's chain at a time, so that cache misses overlap. */
static bool follow_duplicates_abreast(const Probe *probe, const SkepSelection *found, const uint32_t *firsts,
                                      GError **error) {
    const Join *join = probe->join;
    SkepArena *arena = probe->thread->scratch;
    const uint32_t *next = join->table->next;
    uint32_t n_open = found ? found->n_rows : probe->left->n_rows,
             capacity = MAX(join->execution->task->settings.batch_rows, n_open);
    uint32_t *left = skep_arena_array(arena, uint32_t, (size_t)2 * capacity),
             *right = skep_arena_array(arena, uint32_t, (size_t)2 * capacity);
    for (uint32_t i = 0; i < n_open; i++) {
        left[i] = found ? found->rows[i] : i;
        right[i] = firsts[left[i]];
    }
    /* The last `n_open` of the `n` pairs are the latest step, from which the next is appended. */
    for (uint32_t n = n_open; n_open > 0 && !skep_consumer_is_satisfied(join->out);) {
        uint32_t end = n;
        for (uint32_t i = n - n_open; i < n; i++) {
            left[end] = left[i];
            right[end] = next[right[i]];
            end += right[end] != SKEP_NO_ROW;
        }
        n_open = end - n;
        if (end > capacity || n_open == 0) {
            if (!take_candidates(probe,
                                 (Pairs){join, probe->left, &(SkepSelection){.rows = left, .n_rows = n},
                                         &(SkepSelection){.rows = right, .n_rows = n}},
                                 error))
                return false;
            memmove(left, left + n, n_open * sizeof *left);
            memmove(right, right + n, n_open * sizeof *right);
            end = n_open;
        }
        n = end;
    }
    return true;
}

static uint64_t *rows_with_candidates(SkepArena *arena, const uint32_t *cursors, uint32_t n_rows) {
    return skep_between(arena, skep_vector_wrap(arena, SKEP_PHYS_I32, n_rows, cursors), 0, INT32_MAX);
}

/* Where one match settles a left row, tries twice as many candidates in each round, of the rows still open.
 */
static bool seek_first_matches(const Probe *probe, uint32_t *cursors, GError **error) {
    SkepArena *arena = probe->thread->scratch;
    uint32_t n_rows = probe->left->n_rows;
    for (uint32_t quota = probe->join->residual ? FIRST_CANDIDATES : 1;; quota *= 2) {
        uint64_t *open = rows_with_candidates(arena, cursors, n_rows);
        for (size_t w = 0; w < skep_bits_words(n_rows); w++)
            open[w] &= ~probe->matched[w];
        if (skep_bits_count(open, n_rows) == 0 || skep_consumer_is_satisfied(probe->join->out))
            return true;
        if (!follow_duplicates(probe, select_rows(arena, open, n_rows), cursors, quota, error))
            return false;
    }
}

/* Where only the right rows' matches count, one left row of each key is enough: the one that is first to
 * match the key's first candidate. */
static void drop_repeated_keys(const Probe *probe, const SkepSelection *found, uint32_t *cursors) {
    SkepSelection all = {.rows = cursors, .n_rows = probe->left->n_rows};
    Pairs firsts = {probe->join, probe->left, found,
                    skep_selection_compose(probe->thread->scratch, &all, found)};
    drop_unequal_keys(probe, &firsts);
    for (uint32_t i = 0; i < firsts.right_rows->n_rows; i++)
        if (note_right_match(probe->join, firsts.right_rows->rows[i]))
            cursors[firsts.left_rows ? firsts.left_rows->rows[i] : i] = SKEP_NO_ROW;
}

static bool find_matches(Probe *probe, GError **error) {
    const Join *join = probe->join;
    const SkepJoinTable *table = join->table;
    SkepArena *arena = probe->thread->scratch;
    uint32_t n_rows = probe->left->n_rows;
    uint32_t *first = skep_join_table_find(table, probe->keys, n_rows, arena);
    uint64_t *hits = rows_with_candidates(arena, first, n_rows);
    bool hits_match = table->is_exact && !join->residual;
    if (hits_match && (table->is_unique || join->spec->kind != SKEP_JOIN_SINGLE)) {
        if (join->gives_pairs || join->tracks_right) {
            probe->matched = NULL;
        } else {
            probe->matched = hits;
            return true;
        }
    } else {
        probe->matched = join->tracks_left ? skep_bits_new(arena, n_rows, false) : NULL;
    }
    const SkepSelection *found = select_rows(arena, hits, n_rows);
    bool ok = true;
    if (table->is_unique) {
        SkepSelection all = {.rows = first, .n_rows = n_rows};
        ok = take_candidates(
            probe, (Pairs){join, probe->left, found, skep_selection_compose(arena, &all, found)}, error);
    } else if (hits_match && !join->gives_pairs) {
        for (uint32_t i = 0; i < n_rows; i++)
            for (uint32_t row = first[i]; row != SKEP_NO_ROW && !note_right_match(join, row);)
                row = table->next[row];
    } else if (!join->gives_pairs && probe->matched) {
        ok = seek_first_matches(probe, first, error);
    } else {
        bool drops = !join->gives_pairs && !join->residual;
        if (drops)
            drop_repeated_keys(probe, found, first);
        ok = !drops && table->n_rows > CACHED_ROWS
                 ? follow_duplicates_abreast(probe, found, first, error)
                 : follow_duplicates(probe, found, first, UINT32_MAX, error);
    }
    if (!probe->matched)
        probe->matched = hits;
    return ok;
}

/* The rows for which IN is not NULL; NULL if that is all of them. */
static const uint64_t *decided_rows(const Probe *probe) {
    const Join *join = probe->join;
    if (!join->spec->null_aware || !join->right_has_rows)
        return NULL;
    return join->right_has_null ? probe->matched
                                : skep_vector_validity(probe->thread->scratch, probe->keys[0]);
}

static bool carry_matches(Probe *probe, GError **error) {
    const SkepBatch *left = probe->left;
    uint64_t *earlier = (uint64_t *)probe->join->left_matched.data +
                        skep_vector_value(left->columns[left->n_columns - 1], 0).integer;
    uint64_t repeated = 0;
    for (size_t w = 0; w < skep_bits_words(left->n_rows); w++) {
        repeated |= earlier[w] & probe->matched[w] & skep_bits_live(w, left->n_rows);
        earlier[w] = probe->matched[w] |= earlier[w];
    }
    return !repeated || probe->join->spec->kind != SKEP_JOIN_SINGLE || fail_on_second_match(error);
}

static bool probe_batch(const Join *join, SkepThread *thread, const SkepBatch *left,
                        const SkepVector *const *keys, GError **error) {
    SkepArena *arena = thread->scratch;
    Probe probe = {.join = join, .thread = thread, .left = left, .keys = keys};
    if (!find_matches(&probe, error))
        return false;
    if (join->left_matched.data && !carry_matches(&probe, error))
        return false;
    if (!join->tracks_left || !join->is_last_pass)
        return true;
    Pairs alone = {.join = join, .left = left};
    if (join->spec->kind == SKEP_JOIN_MARK) {
        SkepBatch *marked = pair_batch(arena, alone);
        marked->columns[join->n_pair_columns] =
            skep_vector_from_bits(arena, probe.matched, decided_rows(&probe), left->n_rows);
        return emit_pairs(join, thread, marked, error);
    }
    uint64_t *kept = probe.matched;
    if (join->gives_left_misses)
        kept = (uint64_t *)skep_bits_and(arena, skep_bits_not(arena, kept, left->n_rows),
                                         decided_rows(&probe), left->n_rows);
    alone.left_rows = select_rows(arena, kept, left->n_rows);
    return emit_pairs(join, thread, pair_batch(arena, alone), error);
}

static bool push_left(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Join *join = (Join *)self;
    const SkepBatch *keys = skep_projector_load(join->key_projector, thread, batch, error);
    return keys && probe_batch(join, thread, batch, keys->columns, error);
}

/* A spooled left row is its columns, its keys, and room for its place among `left_matched`. */
static bool spool_left(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Join *join = (Join *)self;
    const SkepBatch *keys = skep_projector_load(join->key_projector, thread, batch, error);
    if (!keys)
        return false;
    SkepBatch *rows = skep_batch_new(thread->scratch, join->n_left + keys->n_columns + 1, batch->n_rows);
    const SkepVector *unused = skep_vector_nulls(thread->scratch, skep_type(SKEP_TYPE_VOID), batch->n_rows);
    for (uint32_t c = 0; c < join->n_left; c++)
        if (!(rows->columns[c] = join->left_is_used[c] ? skep_batch_column(batch, c, error) : unused))
            return false;
    memcpy(rows->columns + join->n_left, keys->columns, keys->n_columns * sizeof(void *));
    rows->columns[rows->n_columns - 1] = unused;
    const uint32_t *partitions = skep_partition_rows(thread->scratch, keys->n_columns, keys->columns,
                                                     batch->n_rows, SKEP_SEED_JOIN, join->n_partitions);
    return skep_spool_scatter(join->partitioned, thread, partitions, rows, error);
}

static bool probe_spooled(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Join *join = data;
    for (uint32_t c = join->n_left; c < batch->n_columns; c++)
        if (!skep_batch_column(batch, c, error))
            return false;
    return probe_batch(join, thread, batch, batch->columns + join->n_left, error);
}

/* The right rows that no NULL key keeps from matching; NULL if that is all of them. */
static const uint64_t *matchable_rows(const Join *join, const SkepBatch *rows) {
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
    const uint64_t *known = matchable_rows(join, rows);
    const SkepSelection *can_match =
        known
            ? select_rows(thread->scratch, skep_bits_copy(thread->scratch, known, rows->n_rows), rows->n_rows)
            : NULL;
    if (!join->right_has_rows)
        join->right_has_rows = true;
    if (can_match) {
        join->right_has_null = true;
        if (!join->tracks_right)
            rows = skep_batch_select(rows, can_match);
    }
    return join->seen && join->seen[thread->index].keys
               ? spool_new_keys(join, thread, rows, error)
               : skep_spool_append(join->right_rows, thread, 0, rows, error);
}

static bool partition_right(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Join *join = data;
    const SkepVector **keys = skep_arena_new0(thread->scratch, const SkepVector *, join->schema.n_keys);
    for (uint32_t k = 0; k < join->schema.n_keys; k++)
        if (!(keys[k] = skep_batch_column(batch, join->schema.key_columns[k], error)))
            return false;
    uint32_t *partitions = skep_partition_rows(thread->scratch, join->schema.n_keys, keys, batch->n_rows,
                                               SKEP_SEED_JOIN, join->n_partitions);
    /* Rows that match nothing may go anywhere, and there can be too many for one partition. */
    const uint64_t *known = matchable_rows(join, batch);
    uint32_t anywhere = known ? join->n_unmatchable_batches++ % join->n_partitions : 0;
    for (uint32_t i = 0; known && i < batch->n_rows; i++)
        partitions[i] = skep_bit_get(known, i) ? partitions[i] : anywhere;
    return skep_spool_scatter(join->partitioned, thread, partitions, batch, error);
}

static bool emit_right_rows(void *data, SkepThread *thread, size_t morsel, GError **error) {
    const Join *join = data;
    uint32_t start = morsel * ROWS_PER_MORSEL, n_rows = MIN(ROWS_PER_MORSEL, join->table->n_rows - start),
             n = 0;
    const char *matched = join->right_matched.data, wanted = (char)(join->spec->kind == SKEP_JOIN_RIGHT_SEMI);
    uint32_t *rows = skep_arena_array(thread->scratch, uint32_t, n_rows);
    for (uint32_t row = start; row < start + n_rows; row++) {
        rows[n] = row;
        n += matched[row] == wanted;
    }
    SkepBatch *alone = pair_batch(
        thread->scratch, (Pairs){.join = join, .right_rows = &(SkepSelection){.rows = rows, .n_rows = n}});
    return skep_emit_rows(join->execution, join->node, join->out, thread,
                          skep_batch_rearrange(alone, join->output_columns, join->node->n_outputs), NULL,
                          error);
}

static bool run_side(Join *join, uint32_t side,
                     bool (*push)(SkepConsumer *, SkepThread *, SkepBatch *, GError **), GError **error) {
    join->consumer =
        (SkepConsumer){.push = push, .node = join->node, .next = push == push_left ? join->out : NULL};
    return skep_run(join->execution, join->node->children[side], &join->consumer, error);
}

/* Joins a partition of right rows to one of `left_rows`, or with none to the whole left child. */
static bool join_pass(Join *join, SkepSpool *right_rows, uint32_t right_partition, const SkepSpool *left_rows,
                      uint32_t partition, GError **error) {
    SkepExecution *execution = join->execution;
    g_autoptr(SkepJoinTable) table =
        skep_join_table_new(execution, join->node, &join->schema, right_rows, right_partition, error);
    skep_spool_discard(right_rows, right_partition);
    if (!table || (join->tracks_right &&
                   !skep_buffer_zeroed(&join->right_matched, &execution->budget, table->n_rows, error)))
        return false;
    if (table->n_rows == 0 && !join->gives_left_misses && join->spec->kind != SKEP_JOIN_MARK)
        return true;
    join->table = table;
    size_t n_morsels = join->tracks_right ? (table->n_rows + ROWS_PER_MORSEL - 1) / ROWS_PER_MORSEL : 0;
    bool ok = (left_rows ? skep_spool_run(left_rows, partition, join->out, probe_spooled, join, error)
                         : run_side(join, 0, push_left, error)) &&
              skep_run_morsels(execution, join->node, join->out, n_morsels, emit_right_rows, join, error);
    join->table = NULL;
    return ok;
}

static bool deal_right(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Join *join = data;
    uint32_t *passes = skep_arena_array(thread->scratch, uint32_t, batch->n_rows);
    uint64_t first = atomic_fetch_add(&join->n_dealt, batch->n_rows);
    for (uint32_t i = 0, n_passes = skep_spool_n_partitions(join->dealt); i < batch->n_rows; i++)
        passes[i] = (first + i) % n_passes;
    return skep_spool_scatter(join->dealt, thread, passes, batch, error);
}

static bool number_left(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Join *join = data;
    SkepBatch *numbered = skep_batch_rearrange(
        batch, skep_selection_range(thread->scratch, 0, batch->n_columns).rows, batch->n_columns);
    SkepValue place = {.integer = atomic_fetch_add(&join->n_dealt, skep_bits_words(batch->n_rows))};
    numbered->columns[batch->n_columns - 1] =
        skep_vector_constant(thread->scratch, skep_type(SKEP_TYPE_BIGINT), &place, batch->n_rows);
    return skep_spool_append(join->dealt, thread, 0, numbered, error);
}

static SkepSpool *deal(Join *join, SkepSpool *from, uint32_t partition, SkepBatchVisitor visit,
                       uint32_t n_partitions, GError **error) {
    g_autoptr(SkepSpool) dealt = join->dealt = skep_spool_new(join->execution, join->node, n_partitions);
    join->n_dealt = 0;
    if (!skep_spool_drain(from, partition, NULL, visit, join, error))
        return NULL;
    skep_spool_finish(dealt);
    return g_steal_pointer(&dealt);
}

/* How many times over a partition of right rows would fill the memory that a table may have. */
static double overfill(const Join *join, uint32_t partition) {
    uint64_t n_bytes = skep_spool_loaded_bytes(join->right_rows, partition, join->schema.n_columns,
                                               join->schema.types, SKEP_JOIN_INDEX_ROW_BYTES);
    return (double)n_bytes / (double)MIN(skep_memory_share(join->execution) + 1,
                                         SKEP_JOIN_TABLE_ROWS * SKEP_JOIN_INDEX_ROW_BYTES / 4);
}

static bool join_partition(Join *join, uint32_t partition, GError **error) {
    SkepExecution *execution = join->execution;
    double wanted = execution->task->settings.force_spill ? FORCED_PASSES : overfill(join, partition) / 2 + 1;
    uint32_t n_passes =
        MIN((uint64_t)MIN(wanted, MOST_PARTITIONS), skep_spool_size(join->right_rows, partition).n_rows);
    if (n_passes <= 1)
        return join_pass(join, join->right_rows, partition, join->partitioned, partition, error);
    g_autoptr(SkepSpool) right = deal(join, join->right_rows, partition, deal_right, n_passes, error);
    g_autoptr(SkepSpool) numbered = NULL;
    bool ok = right && (!join->tracks_left ||
                        ((numbered = deal(join, join->partitioned, partition, number_left, 1, error)) &&
                         skep_buffer_zeroed(&join->left_matched, &execution->budget,
                                            (join->n_dealt + 1) * sizeof(uint64_t), error)));
    for (uint32_t pass = 0; ok && pass < n_passes; pass++) {
        join->is_last_pass = pass + 1 == n_passes;
        ok = join_pass(join, right, pass, numbered ? numbered : join->partitioned, numbered ? 0 : partition,
                       error);
    }
    skep_buffer_clear(&join->left_matched);
    return ok;
}

static bool join_partitions(Join *join, GError **error) {
    join->partitioned = skep_spool_new(join->execution, join->node, join->n_partitions);
    if (!skep_spool_drain(join->right_rows, 0, NULL, partition_right, join, error))
        return false;
    skep_spool_free(join->right_rows);
    join->right_rows = join->partitioned;
    skep_spool_finish(join->right_rows);
    join->partitioned = skep_spool_new(join->execution, join->node, join->n_partitions);
    if (!run_side(join, 0, spool_left, error))
        return false;
    skep_spool_finish(join->partitioned);
    for (uint32_t p = 0; p < join->n_partitions && !skep_consumer_is_satisfied(join->out); p++) {
        if (!join_partition(join, p, error))
            return false;
        skep_spool_discard(join->partitioned, p);
    }
    return true;
}

/* 0 if the left side can stream past one table. */
static uint32_t count_partitions(const Join *join) {
    if (join->execution->task->settings.force_spill)
        return join->schema.n_keys ? FORCED_PARTITIONS : 1;
    double times = overfill(join, 0);
    if (join->schema.n_keys == 0)
        return times > 2;
    /* Spooling the left side will take more memory, so aim lower than what is free now. */
    return times <= 1 ? 0 : (uint32_t)MIN(times * 3 + 1, MOST_PARTITIONS);
}

static bool spool_right(Join *join, GError **error) {
    SkepExecution *execution = join->execution;
    if (join->gives_pairs || join->tracks_right || join->residual || join->schema.n_keys == 0)
        return run_side(join, 1, push_right, error);
    join->seen = skep_arena_new0(execution->arena, Seen, execution->n_threads);
    for (uint32_t t = 0; t < execution->n_threads; t++)
        join->seen[t].keys =
            skep_key_table_new(join->schema.n_columns, join->schema.types, &execution->budget);
    bool ok = run_side(join, 1, push_right, error);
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
    join->n_partitions = count_partitions(join);
    return join->n_partitions ? join_partitions(join, error)
                              : join_pass(join, join->right_rows, 0, NULL, 0, error);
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
