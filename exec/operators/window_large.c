/* One window partition that is too large for a thread, or for memory.
 *
 * It is cut, as for a sort, into ranges that each hold whole groups of peers, or only one group. A chunk is
 * the first kind of range, or a part of the second, and one thread computes it. What its frames take from
 * other chunks comes in pieces: the nearby ones as rows, if a frame has an offset, and the rest as one
 * summary for each piece, which a first pass makes. Most ranks need only the sizes of the ranges, and no such
 * pass. */
#include "exec/operators/sort.h"
#include "exec/operators/window.h"

enum { CHUNK_ROWS = 1 << 19, MOST_RANGES_FOR_SPEED = 32, NEAR_ROWS = 1 << 15, FORCED_PIECES = 16 };

typedef struct {
    uint64_t start, n_rows;
    uint32_t first_piece;
    uint64_t n_groups; /* of peers; after the survey, those in the ranges before it */
} Range;

typedef struct {
    uint32_t range;
    uint32_t first_piece, end_piece;
    SkepBuilder **summaries; /* by call */
    SkepSorter *edges;       /* the first and last row of each piece */
} Chunk;

typedef struct {
    const SkepWindowRun *window;
    const SkepWindow *spec;
    SkepArena *arena;
    SkepSortSchema order; /* by the order keys alone */
    bool needs_survey, needs_edges;

    SkepSpool *cut, *sorted;  /* the second has the ranges that the survey sorted */
    uint32_t first_partition; /* of `cut` */
    uint32_t n_ranges, n_chunks, n_pieces, piece_rows;
    Range *ranges; /* and an empty one after them */
    Chunk *chunks;
    uint64_t *piece_starts;   /* and the end of the last */
    Chunk all;                /* with the summaries and edges of every piece */
    SkepExtents *edge_frames; /* by call */
} Large;

/* What calls need */

static bool has_frame(const SkepWindowCall *call) {
    return call->aggregate || call->function->takes_frame;
}

static bool is_offset(SkepWindowFrame frame, SkepFrameBound bound) {
    return !bound.is_unbounded && (!frame.is_range || bound.offset);
}

static bool needs_summaries(const SkepWindowCall *call) {
    return has_frame(call) &&
           !(is_offset(call->frame, call->frame.start) && is_offset(call->frame, call->frame.end));
}

static bool has_range_offset(const SkepWindowCall *call) {
    return has_frame(call) && call->frame.is_range &&
           (is_offset(call->frame, call->frame.start) || is_offset(call->frame, call->frame.end));
}

/* How many rows before (side 0) or after it a row's value may depend on, one by one. */
static uint64_t reach(const SkepWindowCall *call, int side) {
    if (!has_frame(call)) {
        if (call->function->kind != (side ? SKEP_WINDOW_LEAD : SKEP_WINDOW_LAG))
            return 0;
        return call->n_args < 2                            ? 1
               : call->args[1]->kind == SKEP_EXPR_CONSTANT ? (uint64_t)call->args[1]->value.integer
                                                           : UINT32_MAX;
    }
    uint64_t most = 0;
    const SkepFrameBound bounds[] = {call->frame.start, call->frame.end};
    for (size_t i = 0; i < 2 && !call->frame.is_range; i++)
        if (!bounds[i].is_unbounded && (bounds[i].offset > 0) == side)
            most = MAX(most, side ? (uint64_t)bounds[i].offset : -(uint64_t)bounds[i].offset);
    return most;
}

static bool needs_whole_partition(const SkepWindowCall *call) {
    if (call->aggregate)
        return call->distinct && !call->aggregate->ignores_duplicates && needs_summaries(call);
    if (call->function->kind == SKEP_WINDOW_NTILE)
        return call->args[0]->kind != SKEP_EXPR_CONSTANT;
    return call->ignores_nulls && !has_frame(call);
}

static const SkepType *summary_type(const SkepWindowRun *window, uint32_t call) {
    const SkepPlan *node = window->node;
    return skep_window_summary_type(
        &node->window.calls[call],
        skep_plan_output_type(window->execution->query, node, node->children[0]->n_outputs + call));
}

static bool holds_lists(const SkepType *type) {
    bool holds = type->phys == SKEP_PHYS_LIST;
    for (uint32_t i = 0; i < type->n_children; i++)
        holds |= holds_lists(type->children[i]);
    return holds;
}

bool skep_window_is_large(const SkepWindowRun *window, uint64_t n_rows) {
    bool pays = n_rows > window->fair_rows;
    for (uint32_t c = 0; c < window->node->window.n_calls; c++) {
        const SkepWindowCall *call = &window->node->window.calls[c];
        if (needs_whole_partition(call))
            return false;
        /* Each chunk would go over much of the others. */
        pays &= !has_range_offset(call) && MAX(reach(call, 0), reach(call, 1)) <= NEAR_ROWS &&
                !(call->aggregate && holds_lists(summary_type(window, c)));
    }
    return pays || n_rows > window->affordable_rows;
}

/* Ranges, chunks and pieces */

static bool is_one_group(const Large *large, uint32_t range) {
    return range % 2 || large->order.n_keys == 0;
}

static void lay_out(Large *large, uint64_t chunk_rows) {
    large->ranges = skep_arena_new0(large->arena, Range, large->n_ranges + 1);
    uint32_t chunk_pieces = MAX(chunk_rows / large->piece_rows, 1), n_starts = 0;
    uint64_t start = 0;
    for (uint32_t r = 0; r < large->n_ranges; r++) {
        uint64_t n_rows = skep_spool_size(large->cut, large->first_partition + r).n_rows;
        large->ranges[r] = (Range){start, n_rows, n_starts, n_rows > 0};
        for (uint64_t row = 0; row < n_rows; row += large->piece_rows)
            skep_arena_append(large->arena, large->piece_starts, n_starts, start + row);
        for (uint32_t first = large->ranges[r].first_piece, end; first < n_starts; first = end) {
            end = is_one_group(large, r) ? MIN(first + chunk_pieces, n_starts) : n_starts;
            skep_arena_append(large->arena, large->chunks, large->n_chunks,
                              ((Chunk){.range = r, .first_piece = first, .end_piece = end}));
        }
        start += n_rows;
    }
    large->n_pieces = n_starts;
    large->ranges[large->n_ranges] = (Range){.start = start, .first_piece = n_starts};
    skep_arena_append(large->arena, large->piece_starts, n_starts, start);
}

static bool append_rows(void *sorter, SkepThread *thread G_GNUC_UNUSED, SkepBatch *batch, GError **error) {
    return skep_sorter_append(sorter, batch, error);
}

/* The rows of some pieces, in order. Until ranges are sorted, the pieces must be a chunk's. */
static SkepBatch *load(const Large *large, uint32_t first_piece, uint32_t end_piece, bool are_sorted,
                       SkepSorter *sorter, SkepThread *thread, GError **error) {
    uint64_t first = large->piece_starts[first_piece], end = large->piece_starts[end_piece];
    for (uint32_t c = 0; c < large->order.n_columns; c++)
        skep_builder_expect(sorter->columns[c], end - first);
    bool needs_sorting = false;
    for (uint32_t r = 0; r < large->n_ranges; r++) {
        const Range *range = &large->ranges[r];
        uint64_t from = MAX(first, range->start), to = MIN(end, range->start + range->n_rows);
        if (from >= to)
            continue;
        bool is_moved = are_sorted && !is_one_group(large, r);
        if (!skep_spool_read_rows(is_moved ? large->sorted : large->cut, large->first_partition + r,
                                  from - range->start, to - from, thread, append_rows, sorter, error))
            return NULL;
        if ((needs_sorting = !are_sorted && !is_one_group(large, r)))
            skep_spool_discard(large->cut, r);
    }
    SkepSelection order;
    if (needs_sorting && !skep_sorter_sort(sorter, &order, error))
        return NULL;
    SkepBatch *rows = skep_sorter_rows(sorter, thread->scratch);
    return needs_sorting ? skep_batch_select(rows, &order) : rows;
}

/* The survey */

static void start_notes(const Large *large, Chunk *chunk) {
    SkepBudget *budget = &large->window->execution->budget;
    chunk->edges = skep_sorter_new(&large->order, budget);
    chunk->summaries = g_new0(SkepBuilder *, large->spec->n_calls);
    for (uint32_t c = 0; c < large->spec->n_calls; c++)
        if (needs_summaries(&large->spec->calls[c]))
            chunk->summaries[c] = skep_builder_new(summary_type(large->window, c), budget);
}

static void clear_notes(const Large *large, Chunk *chunk) {
    for (uint32_t c = 0; chunk->summaries && c < large->spec->n_calls; c++)
        skep_builder_free(chunk->summaries[c]);
    g_clear_pointer(&chunk->summaries, g_free);
    g_clear_pointer(&chunk->edges, skep_sorter_free);
}

static bool note_piece(const Large *large, const Chunk *chunk, SkepBatch *piece, GError **error) {
    const SkepWindowRun *window = large->window;
    const SkepPlan *node = window->node;
    SkepWindowRows rows = {.execution = window->execution, .arena = piece->arena, .n_rows = piece->n_rows};
    for (uint32_t c = 0; c < large->spec->n_calls; c++) {
        const SkepWindowCall *call = &large->spec->calls[c];
        SkepBatch *args = skep_batch_rearrange(piece, window->arg_columns[c], call->n_args);
        const SkepType *type =
            skep_plan_output_type(window->execution->query, node, node->children[0]->n_outputs + c);
        if (chunk->summaries[c] &&
            !(skep_batch_load_all(args, error) &&
              skep_window_summarize(&rows, call, args->columns, type, chunk->summaries[c], error)))
            return false;
    }
    uint32_t *edges = skep_arena_array(piece->arena, uint32_t, 2);
    edges[0] = 0;
    edges[1] = piece->n_rows - 1;
    return !large->needs_edges ||
           skep_sorter_append(chunk->edges,
                              skep_batch_select(piece, &(SkepSelection){.rows = edges, .n_rows = 2}), error);
}

static bool survey_chunk(void *data, SkepThread *thread, size_t number, GError **error) {
    const Large *large = data;
    Chunk *chunk = &large->chunks[number];
    g_autoptr(SkepSorter) sorter = skep_sorter_new(&large->order, &large->window->execution->budget);
    SkepBatch *rows = load(large, chunk->first_piece, chunk->end_piece, false, sorter, thread, error);
    if (!rows)
        return false;
    start_notes(large, chunk);
    bool is_moved = !is_one_group(large, chunk->range);
    for (uint32_t start = 0; start < rows->n_rows; start += large->piece_rows) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepBatch *piece = skep_batch_slice(rows, start, MIN(large->piece_rows, rows->n_rows - start));
        if ((is_moved && !(skep_batch_load_all(piece, error) &&
                           skep_spool_append(large->sorted, thread, chunk->range, piece, error))) ||
            !note_piece(large, chunk, piece, error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    if (is_moved) {
        const uint32_t *starts = skep_window_describe(large->window, rows).peers.starts;
        for (uint32_t row = 1; row < rows->n_rows; row++)
            large->ranges[chunk->range].n_groups += starts[row] == row;
    }
    return true;
}

static bool gather_notes(Large *large, GError **error) {
    start_notes(large, &large->all);
    for (Chunk *chunk = large->chunks; chunk < large->chunks + large->n_chunks; chunk++) {
        for (uint32_t c = 0; c < large->spec->n_calls; c++)
            if (chunk->summaries[c] &&
                !skep_builder_append(large->all.summaries[c], skep_builder_vector(chunk->summaries[c]),
                                     large->arena, error))
                return false;
        if (large->needs_edges &&
            !skep_sorter_append(large->all.edges, skep_sorter_rows(chunk->edges, large->arena), error))
            return false;
        clear_notes(large, chunk);
    }
    return true;
}

static bool survey(Large *large, GError **error) {
    const SkepWindowRun *window = large->window;
    large->sorted = skep_spool_new(window->execution, window->node, large->n_ranges);
    if (!skep_run_morsels(window->execution, window->node, NULL, large->n_chunks, survey_chunk, large,
                          error) ||
        !gather_notes(large, error))
        return false;
    skep_spool_finish(large->sorted);
    for (uint64_t r = 0, n_before = 0; r < large->n_ranges; r++) {
        n_before += large->ranges[r].n_groups;
        large->ranges[r].n_groups = n_before - large->ranges[r].n_groups;
    }
    if (!large->needs_edges)
        return true;
    /* The frames of the edges, among the edges, tell which pieces the frames of the rows reach. */
    SkepWindowRows edges = skep_window_describe(window, skep_sorter_rows(large->all.edges, large->arena));
    large->edge_frames = skep_arena_new0(large->arena, SkepExtents, large->spec->n_calls);
    for (uint32_t c = 0; c < large->spec->n_calls; c++)
        if (has_range_offset(&large->spec->calls[c]))
            large->edge_frames[c] = skep_window_frames(&edges, large->spec->calls[c].frame);
    return true;
}

/* Chunks */

/* Widens [*first, *end) to the pieces whose rows a call needs for the chunk. */
static void take_in_reach(const Large *large, const Chunk *chunk, uint32_t c, uint32_t *first,
                          uint32_t *end) {
    const SkepWindowCall *call = &large->spec->calls[c];
    const uint64_t *starts = large->piece_starts;
    while (*first > 0 && starts[chunk->first_piece] - starts[*first] < reach(call, 0))
        --*first;
    while (*end < large->n_pieces && starts[*end] - starts[chunk->end_piece] < reach(call, 1))
        ++*end;
    for (int is_end = 0; is_end < 2 && large->edge_frames && has_range_offset(call); is_end++) {
        if (!is_offset(call->frame, is_end ? call->frame.end : call->frame.start))
            continue;
        const uint32_t *edges = is_end ? large->edge_frames[c].ends : large->edge_frames[c].starts;
        *first = MIN(*first, edges[(size_t)2 * chunk->first_piece] / 2);
        *end = MAX(*end, (edges[(size_t)2 * chunk->end_piece - 1] + 1) / 2);
    }
}

static const SkepVector *summaries_of(const Large *large, uint32_t call, uint32_t first, uint32_t end,
                                      SkepArena *arena) {
    return first < end
               ? skep_vector_slice(arena, skep_builder_vector(large->all.summaries[call]), first, end - first)
               : NULL;
}

static SkepWindowExcerpt place(const Large *large, const Chunk *chunk, uint32_t first, uint32_t end,
                               SkepArena *arena) {
    const uint64_t *starts = large->piece_starts;
    const Range *range = &large->ranges[chunk->range];
    uint32_t first_peer = MIN(range->first_piece, first), end_peer = MAX(range[1].first_piece, end);
    SkepWindowExcerpt excerpt = {.start = starts[chunk->first_piece] - starts[first],
                                 .n_rows = starts[chunk->end_piece] - starts[chunk->first_piece],
                                 .n_before = starts[first],
                                 .n_after = starts[large->n_pieces] - starts[end],
                                 .n_peers_before = starts[first] - starts[first_peer],
                                 .n_peers_after = starts[end_peer] - starts[end],
                                 .n_groups_before = range->n_groups,
                                 .beyond = skep_arena_new0(arena, SkepBeyond, large->spec->n_calls)};
    for (uint32_t c = 0; c < large->spec->n_calls; c++) {
        SkepWindowFrame frame = large->spec->calls[c].frame;
        if (!needs_summaries(&large->spec->calls[c]))
            continue;
        if (!is_offset(frame, frame.start))
            excerpt.beyond[c].before =
                summaries_of(large, c, frame.start.is_unbounded ? 0 : first_peer, first, arena);
        if (!is_offset(frame, frame.end))
            excerpt.beyond[c].after =
                summaries_of(large, c, end, frame.end.is_unbounded ? large->n_pieces : end_peer, arena);
    }
    return excerpt;
}

static void find_reach(const Large *large, const Chunk *chunk, uint32_t *first, uint32_t *end) {
    *first = chunk->first_piece;
    *end = chunk->end_piece;
    for (uint32_t c = 0; c < large->spec->n_calls; c++)
        take_in_reach(large, chunk, c, first, end);
}

static bool run_chunk(void *data, SkepThread *thread, size_t number, GError **error) {
    const Large *large = data;
    const Chunk *chunk = &large->chunks[number];
    uint32_t first, end;
    find_reach(large, chunk, &first, &end);
    g_autoptr(SkepSorter) sorter = skep_sorter_new(&large->order, &large->window->execution->budget);
    SkepBatch *rows = load(large, first, end, large->needs_survey, sorter, thread, error);
    SkepWindowExcerpt excerpt = place(large, chunk, first, end, thread->scratch);
    return rows && skep_window_emit(large->window, thread, rows, &excerpt, error);
}

/* If a chunk reaches so far that it takes the memory of several threads, one runs at a time. */
static bool run_chunks(Large *large, GError **error) {
    const SkepWindowRun *window = large->window;
    SkepConsumer pace = {.next = window->out};
    for (const Chunk *chunk = large->chunks; chunk < large->chunks + large->n_chunks; chunk++) {
        uint32_t first, end;
        find_reach(large, chunk, &first, &end);
        pace.needs_order |=
            large->piece_starts[end] - large->piece_starts[first] > 2 * window->affordable_rows;
    }
    pace.needs_order &= !window->execution->task->settings.force_spill;
    return skep_run_morsels(window->execution, window->node, &pace, large->n_chunks, run_chunk, large, error);
}

static Large begin(const SkepWindowRun *window, SkepArena *arena) {
    const SkepWindow *spec = &window->node->window;
    Large large = {.window = window, .spec = spec, .arena = arena, .order = window->schema, .n_ranges = 1};
    large.order.n_keys = spec->n_order_keys;
    large.order.key_columns += spec->n_partition_keys;
    large.order.directions += spec->n_partition_keys;
    for (const SkepWindowCall *call = spec->calls; call < spec->calls + spec->n_calls; call++) {
        large.needs_edges |= has_range_offset(call);
        large.needs_survey |= has_frame(call) || call->function->kind == SKEP_WINDOW_DENSE_RANK ||
                              reach(call, 0) || reach(call, 1);
    }
    return large;
}

bool skep_window_run_large(const SkepWindowRun *window, SkepSpool *rows, uint32_t partition, GError **error) {
    SkepExecution *execution = window->execution;
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(SkepSpool) cut = NULL;
    Large large = begin(window, arena);
    uint64_t n_rows = skep_spool_size(rows, partition).n_rows;
    uint64_t chunk_rows = CLAMP(window->affordable_rows / 2, 1, CHUNK_ROWS);
    uint64_t n_wanted = MAX(2 * n_rows / window->affordable_rows, (uint64_t)4 * execution->n_threads);
    n_wanted = MAX(n_wanted, MIN(n_rows / CHUNK_ROWS, MOST_RANGES_FOR_SPEED));
    large.piece_rows = MIN(chunk_rows, SKEP_BATCH_ROWS);
    if (execution->task->settings.force_spill) {
        large.piece_rows = CLAMP(n_rows / FORCED_PIECES, 1, SKEP_BATCH_ROWS);
        chunk_rows = (uint64_t)2 * large.piece_rows;
        n_wanted = 4;
    }
    if (large.order.n_keys) {
        cut = skep_cut_ranges(execution, window->node, &large.order, rows, partition, n_wanted, error);
        if (!cut)
            return false;
        large.n_ranges = skep_spool_n_partitions(cut);
    }
    large.cut = cut ? cut : rows;
    large.first_partition = cut ? 0 : partition;
    lay_out(&large, chunk_rows);
    bool ok = (!large.needs_survey || survey(&large, error)) && run_chunks(&large, error);
    for (uint32_t i = 0; i < large.n_chunks; i++)
        clear_notes(&large, &large.chunks[i]);
    clear_notes(&large, &large.all);
    skep_spool_free(large.sorted);
    skep_spool_discard(rows, partition);
    return ok;
}
