/* Any aggregate over any frames, through the same kernels as GROUP BY:
 *
 * - frames that are whole partitions are groups;
 * - sums and counts are differences of running totals;
 * - DISTINCT drops repeats if one end of the frames is fixed, and otherwise takes each frame's rows in turn;
 * - the rest use a tree whose level k holds the exported state of each aligned run of 2^k rows, so a frame
 * merges at most two states from each level. */
#include "common/key_table.h"
#include "exec/operators/window_calls.h"

enum { MOST_LEVELS = 32 };

typedef struct {
    const SkepWindowRows *rows;
    SkepExtents frames;
    const SkepVector *input; /* NULL for count(*) */
    SkepAccumulator *accumulator;
    SkepBuilder *out;
    const uint32_t *fresh_from; /* if set, a row counts only in frames that start here or later */
    SkepBeyond beyond;          /* each merged into one state */
} Job;

static bool feed(SkepAccumulator *accumulator, const uint32_t *groups, uint32_t n_rows,
                 const SkepVector *input, bool are_states, SkepArena *arena, GError **error) {
    SkepAccumulate kernel = are_states ? accumulator->function->merge : accumulator->function->update;
    return n_rows == 0 ||
           kernel(accumulator, &(SkepGrouping){.n_rows = n_rows, .groups = groups}, input, arena, error);
}

static bool start_groups(SkepAccumulator *accumulator, uint32_t n_groups, GError **error) {
    skep_accumulator_reset(accumulator);
    return skep_accumulator_grow(accumulator, n_groups, error);
}

/* Appends the one state that rows, or states, make together. */
static bool reduce(SkepAccumulator *accumulator, const SkepVector *input, uint32_t n_rows, bool are_states,
                   SkepArena *arena, SkepBuilder *out, GError **error) {
    const uint32_t *zeros = memset(skep_arena_array(arena, uint32_t, n_rows), 0, n_rows * sizeof(uint32_t));
    if (!start_groups(accumulator, 1, error) ||
        !feed(accumulator, zeros, n_rows, input, are_states, arena, error))
        return false;
    const SkepVector *state = accumulator->function->export(
        accumulator, &(SkepSelection){.rows = zeros, .n_rows = 1}, arena, error);
    return state && skep_builder_append(out, state, arena, error);
}

/* Merges a state, if there is one, into every group. */
static bool feed_all(const Job *job, const SkepVector *state, GError **error) {
    SkepArena *arena = job->rows->arena;
    uint32_t n = job->accumulator->n_groups;
    return !state ||
           feed(job->accumulator, skep_selection_range(arena, 0, n).rows, n,
                skep_vector_flatten(arena, skep_vector_repeat(arena, state, 0, n)), true, arena, error);
}

/* Appends the results of all groups, or of the chosen ones. */
static bool append_results(const Job *job, const SkepSelection *chosen, GError **error) {
    SkepArena *arena = job->rows->arena;
    SkepSelection all = skep_selection_range(arena, 0, job->accumulator->n_groups);
    const SkepVector *results = job->accumulator->function->finish(job->accumulator, &all, arena, error);
    return results && skep_builder_append(job->out, skep_vector_take(arena, results, chosen), arena, error);
}

static const uint32_t *number_partitions(const SkepWindowRows *rows) {
    uint32_t *numbers = skep_arena_array(rows->arena, uint32_t, rows->n_rows);
    for (uint32_t row = 0, n = 0; row < rows->n_rows; row++)
        numbers[row] = (n += rows->partitions.starts[row] == row) - 1;
    return numbers;
}

static bool by_partitions(const Job *job, GError **error) {
    uint32_t n = job->rows->n_rows;
    const uint32_t *groups = number_partitions(job->rows);
    return start_groups(job->accumulator, groups[n - 1] + 1, error) &&
           feed_all(job, job->beyond.before, error) &&
           feed(job->accumulator, groups, n, job->input, false, job->rows->arena, error) &&
           feed_all(job, job->beyond.after, error) &&
           append_results(job, &(SkepSelection){.rows = groups, .n_rows = job->rows->excerpt.n_rows}, error);
}

/* The exported state of a count, or of a sum, for each frame. */
static const SkepVector *totals(const Job *job, bool is_sum) {
    SkepArena *arena = job->rows->arena;
    const SkepVector *input = job->input;
    uint32_t n = job->rows->n_rows, *counts = skep_arena_array(arena, uint32_t, (size_t)n + 1);
    const uint32_t *starts = job->frames.starts, *ends = job->frames.ends;
    counts[0] = 0;
    for (uint32_t row = 0; row < n; row++)
        counts[row + 1] = counts[row] + !(input && skep_vector_is_null(input, row));
    SkepVector *counted = skep_vector_new(arena, SKEP_PHYS_I32, n);
    for (uint32_t row = 0; row < n; row++)
        ((uint32_t *)counted->data)[row] = counts[MAX(ends[row], starts[row])] - counts[starts[row]];
    if (!is_sum)
        return counted;
    SkepVector *sums =
        skep_vector_new(arena, input->phys == SKEP_PHYS_F64 ? SKEP_PHYS_F64 : SKEP_PHYS_I128, n);
    sums->valid = skep_between(arena, counted, 1, INT32_MAX);
    if (input->phys == SKEP_PHYS_F64) {
        double *running = skep_arena_array(arena, double, n), total = 0;
        for (uint32_t row = 0; row < n; row++)
            running[row] = total = (starts[row] == row ? 0 : total) +
                                   (skep_vector_is_null(input, row) ? 0 : ((const double *)input->data)[row]);
        for (uint32_t row = 0; row < n; row++)
            ((double *)sums->data)[row] = running[MAX(ends[row], 1) - 1];
        return sums;
    }
    SkepInt128 *running = skep_arena_array(arena, SkepInt128, (size_t)n + 1);
    running[0] = 0;
    for (uint32_t row = 0; row < n; row++)
        running[row + 1] =
            running[row] + (skep_vector_is_null(input, row) ? 0 : skep_load(input->data, input->phys, row));
    for (uint32_t row = 0; row < n; row++)
        ((SkepInt128 *)sums->data)[row] = running[ends[row]] - running[starts[row]];
    return sums;
}

/* The states of one level that some frames of a batch take in, and which frames. */
typedef struct {
    uint32_t *groups, *nodes, n;
} Picks;

static bool feed_picks(const Job *job, const SkepVector *const *levels, uint32_t level, Picks picks,
                       GError **error) {
    SkepArena *arena = job->rows->arena;
    return picks.n == 0 || feed(job->accumulator, picks.groups, picks.n,
                                skep_vector_take(arena, levels[level],
                                                 &(SkepSelection){.rows = picks.nodes, .n_rows = picks.n}),
                                level > 0, arena, error);
}

static Picks picks_new(SkepArena *arena, uint32_t n) {
    return (Picks){skep_arena_array(arena, uint32_t, n), skep_arena_array(arena, uint32_t, n), 0};
}

/* Left edges go in on the way up and right edges on the way down, which keeps the rows' order. */
static bool feed_tree(const Job *job, const SkepVector *const *levels, uint32_t n_levels, uint32_t first,
                      uint32_t n, GError **error) {
    SkepArena *arena = job->rows->arena;
    uint32_t *lows = skep_arena_copy(arena, job->frames.starts + first, n * sizeof(uint32_t));
    uint32_t *highs = skep_arena_copy(arena, job->frames.ends + first, n * sizeof(uint32_t));
    Picks rights[MOST_LEVELS];
    for (uint32_t level = 0; level < n_levels; level++) {
        Picks left = picks_new(arena, n), right = picks_new(arena, n);
        for (uint32_t i = 0; i < n; i++) {
            uint32_t low = lows[i], high = highs[i], is_open = low < high;
            left.groups[left.n] = right.groups[right.n] = i;
            left.nodes[left.n] = low;
            right.nodes[right.n] = high - 1;
            left.n += is_open & low;
            right.n += is_open & high;
            lows[i] = (low + 1) / 2;
            highs[i] = high / 2;
        }
        rights[level] = right;
        if (!feed_picks(job, levels, level, left, error))
            return false;
    }
    for (uint32_t level = n_levels; level-- > 0;)
        if (!feed_picks(job, levels, level, rights[level], error))
            return false;
    return true;
}

static bool feed_distinct(const Job *job, uint32_t first, uint32_t n, GError **error) {
    SkepArena *arena = job->rows->arena;
    Picks picks = picks_new(arena, SKEP_BATCH_ROWS);
    SkepArenaMark mark = skep_arena_mark(arena);
    for (uint32_t i = 0; i < n; i++) {
        if (!skep_check_cancelled(job->rows->execution, error))
            return false;
        uint32_t start = job->frames.starts[first + i], end = job->frames.ends[first + i];
        for (uint32_t row = start; row < end; row++) {
            picks.groups[picks.n] = i;
            picks.nodes[picks.n] = row;
            picks.n += job->fresh_from[row] <= start;
            if (picks.n < SKEP_BATCH_ROWS)
                continue;
            if (!feed_picks(job, &job->input, 0, picks, error))
                return false;
            picks.n = 0;
            skep_arena_release(arena, mark);
        }
    }
    return feed_picks(job, &job->input, 0, picks, error);
}

/* Finishes the frames a batch at a time: from a state for each, from the tree, or from their distinct rows.
 */
static bool finish_frames(const Job *job, const SkepVector *states, const SkepVector *const *levels,
                          uint32_t n_levels, GError **error) {
    SkepArena *arena = job->rows->arena;
    const uint32_t *own_groups = skep_selection_range(arena, 0, SKEP_BATCH_ROWS).rows;
    uint32_t end = job->rows->excerpt.start + job->rows->excerpt.n_rows;
    for (uint32_t first = job->rows->excerpt.start; first < end; first += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(arena);
        uint32_t n = MIN(SKEP_BATCH_ROWS, end - first);
        if (!skep_check_cancelled(job->rows->execution, error) || !start_groups(job->accumulator, n, error) ||
            !feed_all(job, job->beyond.before, error) ||
            !(states ? feed(job->accumulator, own_groups, n, skep_vector_slice(arena, states, first, n), true,
                            arena, error)
              : job->fresh_from ? feed_distinct(job, first, n, error)
                                : feed_tree(job, levels, n_levels, first, n, error)) ||
            !feed_all(job, job->beyond.after, error) || !append_results(job, NULL, error))
            return false;
        skep_arena_release(arena, mark);
    }
    return true;
}

static bool by_tree(const Job *job, GError **error) {
    SkepArena *arena = job->rows->arena;
    SkepAccumulator *accumulator = job->accumulator;
    uint32_t n = job->rows->n_rows, widest = 1, *halves = skep_arena_array(arena, uint32_t, n);
    for (uint32_t row = 0; row < n; row++) {
        widest = MAX(widest, MAX(job->frames.ends[row], job->frames.starts[row]) - job->frames.starts[row]);
        halves[row] = row / 2;
    }
    uint32_t n_levels = g_bit_storage(widest);
    const SkepVector *levels[MOST_LEVELS] = {job->input};
    g_autoptr(GPtrArray) builders = g_ptr_array_new_with_free_func((GDestroyNotify)skep_builder_free);
    for (uint32_t level = 1; level < n_levels; level++) {
        SkepArenaMark mark = skep_arena_mark(arena);
        SkepBuilder *builder = skep_builder_new(accumulator->state_type, accumulator->heap.budget);
        g_ptr_array_add(builders, builder);
        SkepSelection all = skep_selection_range(arena, 0, n >> level);
        if (!start_groups(accumulator, all.n_rows, error) ||
            !feed(accumulator, halves, 2 * all.n_rows,
                  skep_vector_slice(arena, levels[level - 1], 0, 2 * all.n_rows), level > 1, arena, error))
            return false;
        const SkepVector *states = accumulator->function->export(accumulator, &all, arena, error);
        if (!states || !skep_builder_append(builder, states, arena, error))
            return false;
        levels[level] = skep_builder_vector(builder);
        skep_arena_release(arena, mark);
    }
    return finish_frames(job, NULL, levels, n_levels, error);
}

/* For each row, one past the last row of its partition that had its value; 0 if none had. */
static const uint32_t *find_repeats(const SkepWindowRows *rows, const SkepVector *input, const SkepType *type,
                                    GError **error) {
    SkepArena *arena = rows->arena;
    g_autoptr(SkepKeyTable) seen =
        skep_key_table_new(2, (const SkepType *[]){skep_type(SKEP_TYPE_INT), type}, &rows->execution->budget);
    const SkepVector *keys[] = {skep_vector_wrap(arena, SKEP_PHYS_I32, rows->n_rows, rows->partitions.starts),
                                input};
    uint32_t *numbers = skep_arena_array(arena, uint32_t, rows->n_rows);
    if (!skep_key_table_add(seen, keys, numbers, arena, error))
        return NULL;
    uint32_t *latest = skep_arena_new0(arena, uint32_t, rows->n_rows);
    for (uint32_t row = 0; row < rows->n_rows; row++) {
        uint32_t number = numbers[row];
        numbers[row] = latest[number];
        latest[number] = row + 1;
    }
    return numbers;
}

/* The rows that are the first, or else the last, to have their value in their partition. */
static const uint64_t *one_of_each(const SkepWindowRows *rows, const uint32_t *repeats, bool keeps_first) {
    uint64_t *dropped = skep_bits_new(rows->arena, rows->n_rows, false);
    for (uint32_t row = 0; row < rows->n_rows; row++)
        if (repeats[row])
            skep_bit_set(dropped, keeps_first ? row : repeats[row] - 1);
    return skep_bits_not(rows->arena, dropped, rows->n_rows);
}

static bool merge_beyond(const Job *job, const SkepVector *states, SkepBuilder **holder,
                         const SkepVector **merged, GError **error) {
    if (!states)
        return true;
    *holder = skep_builder_new(job->accumulator->state_type, &job->rows->execution->budget);
    if (!reduce(job->accumulator, states, states->n_rows, true, job->rows->arena, *holder, error))
        return false;
    *merged = skep_builder_vector(*holder);
    return true;
}

bool skep_window_summarize_aggregate(const SkepWindowRows *rows, const SkepWindowCall *call,
                                     const SkepVector *input, const SkepType *result_type, SkepBuilder *out,
                                     GError **error) {
    g_auto(SkepAccumulator) accumulator = skep_accumulator(
        call->aggregate, input ? call->args[0]->type : NULL, result_type, &rows->execution->budget);
    return reduce(&accumulator, input, rows->n_rows, false, rows->arena, out, error);
}

bool skep_window_aggregate(const SkepWindowRows *rows, const SkepWindowCall *call, const SkepVector *input,
                           SkepExtents frames, const SkepType *result_type, SkepBuilder *out,
                           GError **error) {
    const SkepType *input_type = input ? call->args[0]->type : NULL;
    bool from_start = call->frame.start.is_unbounded;
    const uint32_t *repeats = NULL;
    if (input && call->distinct && !call->aggregate->ignores_duplicates &&
        !(repeats = find_repeats(rows, input, input_type, error)))
        return false;
    /* A list must have each value where it first comes. */
    if (repeats && (from_start || (call->frame.end.is_unbounded && !skep_type_is_nested(result_type))))
        input =
            skep_vector_mask(rows->arena, input, one_of_each(rows, g_steal_pointer(&repeats), from_start));
    g_auto(SkepAccumulator) accumulator =
        skep_accumulator(call->aggregate, input_type, result_type, &rows->execution->budget);
    Job job = {rows, frames, input, &accumulator, out, repeats, {0}};
    g_autoptr(SkepBuilder) before = NULL, after = NULL;
    if (!merge_beyond(&job, rows->beyond.before, &before, &job.beyond.before, error) ||
        !merge_beyond(&job, rows->beyond.after, &after, &job.beyond.after, error))
        return false;
    if (job.fresh_from)
        return finish_frames(&job, NULL, NULL, 0, error);
    if (frames.starts == rows->partitions.starts && frames.ends == rows->partitions.ends)
        return by_partitions(&job, error);
    if (!input || call->aggregate == skep_aggregate_find("count"))
        return finish_frames(&job, totals(&job, false), NULL, 0, error);
    /* A difference of floating-point totals would lose digits. */
    if (call->aggregate == skep_aggregate_find("sum") &&
        (input->phys <= SKEP_PHYS_I64 || (input->phys == SKEP_PHYS_F64 && from_start)))
        return finish_frames(&job, totals(&job, true), NULL, 0, error);
    return by_tree(&job, error);
}
