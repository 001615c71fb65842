/* Writes the groups that were set aside, a share to a thread.
 *
 * A share of a few groups whose rows need no order is read in long runs, with a file open for each group. Any
 * other is sorted by group and then by the sort keys, and its files are written one after another. */
#include "exec/operators/file_sink_parts.h"
#include "exec/operators/sort.h"

#define MAX_OPEN_GROUPS 64
#define MAX_RUN_BYTES ((size_t)16 << 20)

typedef struct {
    SkepConsumer consumer; /* of its sorted rows */
    SkepSink *sink;
    const SkepSortSchema *schema;
    uint32_t number, n_groups;
    enum { IN_RUNS, SORTED_IN_MEMORY, SORTED_ON_DISK } method;
    SkepSorter *run;        /* only holds the rows */
    SkepSinkGroup *current; /* whose sorted rows are coming */
} Share;

static SkepSinkGroup *group_at(const Share *share, uint32_t place) {
    return share->sink->groups->pdata[share->sink->n_direct + share->number + place * SKEP_SINK_SHARES];
}

static const uint32_t *places_of(SkepBatch *batch, GError **error) {
    const SkepVector *places = skep_batch_column(batch, batch->n_columns - 1, error);
    return places ? skep_vector_resize(batch->arena, skep_vector_flatten(batch->arena, places), SKEP_PHYS_I32)
                        ->data
                  : NULL;
}

static bool write_place(void *data, SkepThread *thread, uint32_t place, SkepBatch *rows, GError **error) {
    const Share *share = data;
    bool ok = true;
    for (uint32_t start = 0; ok && start < rows->n_rows; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        ok =
            skep_sink_write(share->sink, thread, group_at(share, place),
                            skep_batch_slice(rows, start, MIN(rows->n_rows - start, SKEP_BATCH_ROWS)), error);
        skep_arena_release(thread->scratch, mark);
    }
    return ok;
}

static bool finish_group(const Share *share, SkepSinkGroup *group, GError **error) {
    return !group || !group->files[0] || skep_sink_finish_file(share->sink, group->files[0], error);
}

/* In runs */

static bool write_run(Share *share, SkepThread *thread, GError **error) {
    if (skep_sorter_count(share->run) == 0)
        return true;
    SkepBatch *run = skep_sorter_rows(share->run, thread->scratch);
    const uint32_t *places = places_of(run, error);
    bool ok = places && skep_split_batch(thread, run, places, share->n_groups, write_place, share, error);
    for (uint32_t c = 0; c < share->schema->n_columns; c++)
        skep_builder_reset(share->run->columns[c]);
    return ok;
}

static bool extend_run(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Share *share = data;
    const SkepExecution *execution = share->sink->execution;
    return skep_sorter_append(share->run, batch, error) &&
           (skep_sorter_size(share->run) <
                MIN(MAX_RUN_BYTES, execution->budget.limit_bytes / 32 / execution->n_threads) ||
            write_run(share, thread, error));
}

static bool write_in_runs(Share *share, SkepThread *thread, GError **error) {
    g_autoptr(SkepSorter) run = skep_sorter_new(share->schema, &share->sink->execution->budget);
    share->run = run;
    bool ok = skep_spool_read(share->sink->shares, share->number, thread, extend_run, share, error) &&
              write_run(share, thread, error);
    skep_spool_discard(share->sink->shares, share->number);
    for (uint32_t place = 0; ok && place < share->n_groups; place++)
        ok = finish_group(share, group_at(share, place), error);
    return ok;
}

/* Sorted */

static bool write_sorted(SkepConsumer *consumer, SkepThread *thread, SkepBatch *batch, GError **error) {
    Share *share = (Share *)consumer;
    const uint32_t *places = places_of(batch, error);
    for (uint32_t start = 0, end = 0; places && start < batch->n_rows; start = end) {
        while (end < batch->n_rows && places[end] == places[start])
            end++;
        SkepSinkGroup *group = group_at(share, places[start]);
        if (group != share->current && !finish_group(share, share->current, error))
            return false;
        share->current = group;
        if (!write_place(share, thread, places[start], skep_batch_slice(batch, start, end - start), error))
            return false;
    }
    return places != NULL;
}

static bool sort_in_memory(Share *share, SkepThread *thread, GError **error) {
    SkepSink *sink = share->sink;
    g_autoptr(SkepSorter) sorter = skep_sorter_new(share->schema, &sink->execution->budget);
    if (!skep_spool_load(sink->shares, share->number, thread, 0, share->schema->n_columns, sorter->columns,
                         error))
        return false;
    skep_spool_discard(sink->shares, share->number);
    SkepSelection order;
    if (!skep_sorter_sort(sorter, &order, error))
        return false;
    const SkepBatch *rows = skep_sorter_rows(sorter, thread->scratch);
    for (uint32_t start = 0; start < order.n_rows; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepSelection part = {.rows = order.rows + start,
                              .n_rows = MIN(order.n_rows - start, SKEP_BATCH_ROWS)};
        if (!skep_check_cancelled(sink->execution, error) ||
            !write_sorted(&share->consumer, thread, skep_batch_select(rows, &part), error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    return finish_group(share, share->current, error);
}

static bool move_rows(void *spool, SkepThread *thread, SkepBatch *batch, GError **error) {
    return skep_spool_append(spool, thread, 0, batch, error);
}

/* As ORDER BY does, on all threads. */
static bool sort_on_disk(Share *share, GError **error) {
    SkepSink *sink = share->sink;
    g_autoptr(SkepSpool) rows = skep_spool_new(sink->execution, sink->node, 1);
    if (!skep_spool_drain(sink->shares, share->number, NULL, move_rows, rows, error))
        return false;
    skep_spool_finish(rows);
    return skep_sort_spool(sink->execution, sink->node, share->schema, g_steal_pointer(&rows),
                           &share->consumer, error) &&
           finish_group(share, share->current, error);
}

/* All shares */

static bool write_share(void *shares, SkepThread *thread, size_t number, GError **error) {
    Share *share = (Share *)shares + number;
    return share->method == SORTED_ON_DISK ||
           (share->method == IN_RUNS ? write_in_runs : sort_in_memory)(share, thread, error);
}

static SkepSortSchema describe_rows(const SkepSink *sink) {
    const SkepFileSink *plan = sink->plan;
    SkepArena *arena = sink->execution->arena;
    uint32_t place = skep_file_sink_first_key(plan), n_keys = plan->n_sort_keys + 1;
    const SkepType **types = skep_arena_new0(arena, const SkepType *, place + 1);
    for (uint32_t c = 0; c < place; c++)
        types[c] = skep_plan_output_type(sink->execution->query, sink->node->children[0], c);
    types[place] = skep_type(SKEP_TYPE_INT);
    uint32_t *columns = skep_arena_new0(arena, uint32_t, n_keys);
    SkepDirection *directions = skep_arena_new0(arena, SkepDirection, n_keys);
    columns[0] = place;
    for (uint32_t k = 1; k < n_keys; k++) {
        const SkepFileSortKey *key = &plan->sort_keys[k - 1];
        columns[k] = key->column;
        directions[k] = (SkepDirection){key->descending, key->nulls_first};
    }
    return (SkepSortSchema){place + 1, n_keys, types, columns, directions};
}

static bool fits_in_memory(const Share *share, uint32_t n_shares) {
    const SkepExecution *execution = share->sink->execution;
    uint64_t n_bytes = skep_spool_loaded_bytes(share->sink->shares, share->number, share->schema->n_columns,
                                               share->schema->types, SKEP_SORT_ROW_BYTES);
    return n_bytes * MIN(execution->n_threads, n_shares) <= skep_memory_share(execution) &&
           skep_spool_size(share->sink->shares, share->number).n_rows <= INT32_MAX &&
           !(execution->task->settings.force_spill && share->number == 0);
}

bool skep_sink_write_shares(SkepSink *sink, GError **error) {
    uint32_t n_groups = MAX(sink->groups->len, sink->n_direct) - sink->n_direct;
    uint32_t n_shares = MIN(n_groups, SKEP_SINK_SHARES);
    if (n_shares == 0)
        return true;
    skep_spool_finish(sink->shares);
    SkepSortSchema schema = describe_rows(sink);
    Share *shares = skep_arena_new0(sink->execution->arena, Share, n_shares);
    for (uint32_t i = 0; i < n_shares; i++) {
        Share *share = &shares[i];
        *share = (Share){.consumer = {.push = write_sorted, .node = sink->node, .needs_order = true},
                         .sink = sink,
                         .schema = &schema,
                         .number = i,
                         .n_groups = (n_groups - i - 1) / SKEP_SINK_SHARES + 1};
        if (sink->plan->n_sort_keys || share->n_groups > MAX_OPEN_GROUPS)
            share->method = fits_in_memory(share, n_shares) ? SORTED_IN_MEMORY : SORTED_ON_DISK;
    }
    bool ok = skep_run_morsels(sink->execution, sink->node, NULL, n_shares, write_share, shares, error);
    for (uint32_t i = 0; ok && i < n_shares; i++)
        ok = shares[i].method != SORTED_ON_DISK || sort_on_disk(&shares[i], error);
    return ok;
}
