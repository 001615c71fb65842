/* One pass of a join: a table of right rows, and left rows streamed past it.
 *
 * A probe makes pairs of row numbers and copies no values: the columns of both sides are fetched only if
 * something above asks for them. */
#include "exec/operators/join_parts.h"

enum { FIRST_CANDIDATES = 8, CACHED_ROWS = 1 << 18, ROWS_PER_MORSEL = 16 * SKEP_BATCH_ROWS };

typedef SkepJoinRun Join;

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

static bool probe_spooled(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Join *join = data;
    for (uint32_t c = join->n_left; c < batch->n_columns; c++)
        if (!skep_batch_column(batch, c, error))
            return false;
    return probe_batch(join, thread, batch, batch->columns + join->n_left, error);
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

bool skep_join_pass(Join *join, SkepSpool *right_rows, uint32_t right_partition, const SkepSpool *left_rows,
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
                         : skep_join_run_side(join, 0, push_left, join->out, error)) &&
              skep_run_morsels(execution, join->node, join->out, n_morsels, emit_right_rows, join, error);
    join->table = NULL;
    return ok;
}
