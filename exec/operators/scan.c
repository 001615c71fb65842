/* Reads a table. A morsel is one block of a file, or a split of several small files, and each window of a
 * block is a lazy batch.
 *
 * One pass over the files may feed several SCAN nodes, its riders: the branches of a union over one table.
 * Each rider has its own columns and condition, and a block is read if any of them may want it.
 *
 * Files are taken in waves, so that a LIMIT reads few footers and a huge table does not hold all of its own.
 */
#include "exec/operators/scan.h"

#include "common/list.h"
#include "exec/cache/column_cache.h"
#include "exec/operators/block_cursor.h"
#include "exec/operators/cutoff.h"
#include "exec/operators/deal.h"
#include "exec/operators/live_rows.h"
#include "exec/operators/lookahead.h"
#include "exec/operators/sieve.h"
#include "storage/fs/requests.h"
#include "storage/table/buckets.h"

#define MAX_WAVE_FILES 2048
#define WAVE_GROWTH 8
#define SMALL_FILE_BYTES ((uint64_t)1 << 20)
#define MAX_SPLIT_BYTES ((uint64_t)4 << 20)
#define MAX_SPLIT_FILES 64
#define MIN_SPLITS_PER_THREAD 8
#define ALL_BLOCKS UINT32_MAX

typedef struct {
    uint32_t file, n_files, block;
    uint32_t first_visit; /* if the wave has remote files */
} Morsel;

/* One file of a morsel. */
typedef struct {
    uint32_t file, block;
} Visit;

typedef struct {
    const SkepPlan *node;
    SkepConsumer *out;
    bool has_condition;
    SkepCutoff *cutoff;
    uint32_t cutoff_output;
    uint32_t *places; /* of each output's field among the wanted ones */
} Rider;

typedef struct Lane Lane;

/* One rider's state on one thread. */
typedef struct {
    const Rider *rider;
    Lane *lane;
    SkepSieve *sieve;
    SkepTableFile
        file; /* borrowed, with the rider's own copy of its partition, which has the keys that it gives */
    SkepBlockStatistics *statistics; /* by output */
    bool *is_decoded;                /* those of the block that is being judged */
    bool wants_block;
} Seat;

struct Lane {
    SkepExecution *execution;
    SkepBlockCursor *cursor;
    GError *error; /* from asking the file about a window */
    SkepLiveBlock block;
    uint32_t first_row;   /* of the window, in the block */
    uint32_t first_event; /* the place of SKEP_EVENT_WRITE among the wanted fields, if ids are wanted */
    Seat seats[];
};

typedef struct {
    SkepConsumer all; /* stands for the riders' consumers together */
    SkepExecution *execution;
    const SkepPlan *node; /* the first rider's, which has the files and is charged the time */
    SkepArena *arena;
    uint32_t n_riders;
    Rider *riders;
    SkepBlockNeeds needs;
    SkepLiveRows *live_rows; /* of a table with row ids */
    uint32_t n_stored,
        n_events; /* the wanted fields: so many of the table's, then so many of an event's numbers */
    Lane **lanes; /* by thread; NULL until it needs one */

    SkepDeal deal;
    GArray *files, *morsels; /* of the current wave */
    GArray *ordinals;        /* the place of each of those files in the deal */
    GPtrArray *unindexed;
    GArray *visits; /* these two only if it has remote files */
    SkepLookahead *lookahead;
} Scan;

static const SkepBlockStatistics unknown = {.n_nulls = -1, .n_distinct = -1};

/* Lanes */

static Lane *lane_for(Scan *scan, uint32_t thread) {
    if (scan->lanes[thread])
        return scan->lanes[thread];
    Lane *lane = g_malloc0(sizeof *lane + scan->n_riders * sizeof(Seat));
    lane->execution = scan->execution;
    lane->cursor = skep_block_cursor_new(&scan->needs);
    lane->first_event = scan->n_stored;
    for (uint32_t r = 0; r < scan->n_riders; r++) {
        const SkepPlan *node = scan->riders[r].node;
        lane->seats[r] = (Seat){
            .rider = &scan->riders[r],
            .lane = lane,
            .sieve = skep_sieve_new(scan->execution, &node->scan.condition, node->n_outputs, node->outputs),
            .statistics = g_new0(SkepBlockStatistics, node->n_outputs),
            .is_decoded = g_new0(bool, node->n_outputs)};
        if (scan->riders[r].cutoff)
            skep_sieve_add_cutoff(lane->seats[r].sieve, scan->riders[r].cutoff,
                                  scan->riders[r].cutoff_output);
    }
    return scan->lanes[thread] = lane;
}

static void lane_free(const Scan *scan, Lane *lane) {
    for (uint32_t r = 0; r < scan->n_riders; r++) {
        skep_sieve_free(lane->seats[r].sieve);
        g_free(lane->seats[r].statistics);
        g_free(lane->seats[r].is_decoded);
    }
    skep_block_cursor_free(lane->cursor);
    g_free(lane);
}

static bool is_satisfied(Scan *scan) {
    for (uint32_t r = 0; r < scan->n_riders; r++)
        if (!skep_consumer_is_satisfied(scan->riders[r].out))
            return false;
    scan->all.satisfied = true;
    return true;
}

/* Skipping */

static bool is_stored(const Seat *seat, uint32_t output) {
    return seat->rider->node->scan.fields[output] < seat->rider->node->scan.n_fields;
}

static const SkepBlockStatistics *known_statistics(void *seat, uint32_t output) {
    return &((Seat *)seat)->statistics[output];
}

/* Tests a partition's keys alone, which spares even the footers of those that a join filter rules out. */
static bool partition_may_pass(Seat *seat, const SkepScanPartition *partition) {
    const SkepPlan *node = seat->rider->node;
    if (!seat->rider->has_condition || !*partition->name)
        return true;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        seat->statistics[i] =
            !skep_scan_is_key(&node->scan, i)
                ? unknown
                : skep_key_statistics(&partition->keys[node->scan.fields[i] - node->scan.n_fields], 1);
    return skep_sieve_may_pass(seat->sieve,
                               &(SkepRowsSummary){.n_rows = 1, .statistics = known_statistics, .data = seat});
}

typedef struct {
    Seat *seat;
    uint32_t block;
} BlockSummary;

static const SkepBlockStatistics *block_statistics(void *data, uint32_t output) {
    const BlockSummary *summary = data;
    Seat *seat = summary->seat;
    if (!seat->is_decoded[output])
        seat->statistics[output] =
            skep_table_file_statistics(&seat->file, summary->block, &seat->rider->node->scan, output);
    seat->is_decoded[output] = true;
    return &seat->statistics[output];
}

static bool block_may_pass(Seat *seat, uint32_t block) {
    const SkepPlan *node = seat->rider->node;
    const SkepTableFile *file = &seat->file;
    if (seat->rider->cutoff) {
        SkepBlockStatistics keys =
            skep_table_file_statistics(file, block, &node->scan, seat->rider->cutoff_output);
        if (skep_cutoff_excludes(seat->rider->cutoff, &keys))
            return false;
    }
    if (!seat->rider->has_condition)
        return true;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        seat->is_decoded[i] = false;
    return skep_sieve_may_pass(
        seat->sieve,
        &(SkepRowsSummary){.n_rows = file->index->block_rows ? file->index->block_rows[block] : -1,
                           .statistics = block_statistics,
                           .data = &(BlockSummary){seat, block}});
}

static const SkepBlockStatistics *window_statistics(void *data, uint32_t output) {
    Seat *seat = data;
    Lane *lane = seat->lane;
    seat->statistics[output] = unknown;
    if (is_stored(seat, output) && !lane->error &&
        !skep_block_cursor_bounds(lane->cursor, seat->rider->places[output], &seat->statistics[output],
                                  &lane->error))
        return &unknown;
    return &seat->statistics[output];
}

static bool window_may_hold(void *data, uint32_t output, uint32_t n_values, const SkepValue *values) {
    Seat *seat = data;
    Lane *lane = seat->lane;
    bool may_hold = true;
    if (is_stored(seat, output) && !lane->error)
        skep_block_cursor_may_hold(lane->cursor, seat->rider->places[output], n_values, values, &may_hold,
                                   &lane->error);
    return may_hold;
}

static bool window_may_pass(Seat *seat) {
    return !seat->rider->has_condition || !skep_block_cursor_can_skip(seat->lane->cursor) ||
           skep_sieve_may_pass(seat->sieve, &(SkepRowsSummary){.n_rows = -1,
                                                               .statistics = window_statistics,
                                                               .may_hold = window_may_hold,
                                                               .data = seat});
}

/* One block */

static const SkepVector *load_event_number(const Lane *lane, const SkepBatch *batch, SkepEventNumber number,
                                           const SkepSelection *selection, GError **error) {
    return lane->block.is_unnumbered
               ? skep_live_block_number(&lane->block, number, lane->first_row, batch->n_rows, selection,
                                        batch->arena)
               : skep_block_cursor_read(lane->cursor, lane->first_event + number - SKEP_EVENT_WRITE,
                                        selection, batch->arena, error);
}

static bool is_of_id(uint32_t field) {
    return field >= SKEP_FIELD_EVENT && field <= SKEP_FIELD_ROW_ID;
}

static const SkepVector *load_id(const Lane *lane, const SkepBatch *batch, uint32_t field,
                                 const SkepSelection *selection, GError **error) {
    if (field != SKEP_FIELD_ROW_ID) {
        const SkepVector *numbers = load_event_number(
            lane, batch, field == SKEP_FIELD_BUCKET ? SKEP_EVENT_BUCKET : field - SKEP_FIELD_EVENT, selection,
            error);
        return numbers && field == SKEP_FIELD_BUCKET ? skep_unpack_buckets(numbers, batch->arena) : numbers;
    }
    SkepVector *ids =
        skep_struct_new(batch->arena, selection ? selection->n_rows : batch->n_rows, SKEP_EVENT_ROW);
    for (uint32_t i = 0; i < ids->n_children; i++) {
        const SkepVector *numbers = load_event_number(lane, batch, SKEP_EVENT_WRITE + i, selection, error);
        if (!numbers)
            return NULL;
        ids->children[i] = skep_vector_flatten(batch->arena, numbers);
    }
    return ids;
}

static const SkepVector *load_column(const SkepBatch *batch, uint32_t column, const SkepSelection *selection,
                                     GError **error) {
    const Seat *seat = batch->source;
    const Lane *lane = seat->lane;
    const SkepPlan *node = seat->rider->node;
    if (is_stored(seat, column))
        return skep_block_cursor_read(lane->cursor, seat->rider->places[column], selection, batch->arena,
                                      error);
    if (is_of_id(node->scan.fields[column]) && seat->file.partition->acid)
        return load_id(lane, batch, node->scan.fields[column], selection, error);
    if (node->scan.fields[column] == SKEP_FIELD_BLOCK_OFFSET)
        return skep_block_cursor_offsets(lane->cursor, selection, batch->arena);
    return skep_table_file_constant(&seat->file, lane->execution->query, node, column,
                                    selection ? selection->n_rows : batch->n_rows, batch->arena);
}

static bool push_window(Seat *seat, SkepThread *thread, uint32_t n_rows, GError **error) {
    const Rider *rider = seat->rider;
    bool may_pass = window_may_pass(seat);
    if (seat->lane->error) {
        g_propagate_error(error, g_steal_pointer(&seat->lane->error));
        return false;
    }
    if (!may_pass) {
        seat->lane->execution->task->profile[rider->node->id].n_skipped_rows += n_rows;
        return true;
    }
    SkepArenaMark mark = skep_arena_mark(thread->scratch);
    SkepBatch *batch = skep_batch_new(thread->scratch, rider->node->n_outputs, n_rows);
    batch->load = load_column;
    batch->source = seat;
    const uint64_t *live = seat->lane->block.live;
    if (rider->has_condition || rider->cutoff || live)
        batch = skep_sieve_apply_among(
            seat->sieve, thread, batch,
            live ? skep_bits_copy(thread->scratch,
                                  skep_bits_slice(thread->scratch, live, seat->lane->first_row, n_rows),
                                  n_rows)
                 : NULL,
            error);
    bool ok = batch && skep_emit(seat->lane->execution, rider->node, rider->out, thread, batch, error);
    skep_arena_release(thread->scratch, mark);
    return ok;
}

static bool scan_block(Scan *scan, Lane *lane, SkepThread *thread, const SkepTableFile *file, uint32_t block,
                       GError **error) {
    const int64_t *block_rows = file->index->block_rows;
    bool is_wanted = false;
    for (Seat *seat = lane->seats; seat < lane->seats + scan->n_riders; seat++) {
        is_wanted |= seat->wants_block = block_may_pass(seat, block);
        if (!seat->wants_block && block_rows)
            scan->execution->task->profile[seat->rider->node->id].n_skipped_rows += block_rows[block];
    }
    if (!is_wanted)
        return true;
    if (scan->live_rows &&
        !skep_live_block_open(scan->live_rows, file, block, scan->n_events > 0, &lane->block, error))
        return false;
    bool ok = skep_block_cursor_open(lane->cursor, block, error);
    lane->first_row = 0;
    for (uint32_t n_rows = 1; ok && n_rows > 0 && !is_satisfied(scan); lane->first_row += n_rows) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        ok = skep_block_cursor_advance(lane->cursor, &n_rows, thread->scratch, error);
        for (Seat *seat = lane->seats; ok && n_rows > 0 && seat < lane->seats + scan->n_riders; seat++)
            if (seat->wants_block && !skep_consumer_is_satisfied(seat->rider->out))
                ok = push_window(seat, thread, n_rows, error);
        skep_arena_release(thread->scratch, mark);
    }
    skep_block_cursor_close(lane->cursor, thread->scratch);
    skep_live_block_close(&lane->block);
    return ok;
}

static SkepTableFile *file_at(const Scan *scan, uint32_t number) {
    return &g_array_index(scan->files, SkepTableFile, number);
}

static void seat_file(const Scan *scan, Lane *lane, const SkepTableFile *file) {
    for (Seat *seat = lane->seats; seat < lane->seats + scan->n_riders; seat++) {
        seat->file = *file;
        seat->file.partition =
            &seat->rider->node->scan.partitions[file->partition - scan->node->scan.partitions];
    }
}

static bool may_want_block(const Scan *scan, Lane *lane, uint32_t block) {
    for (Seat *seat = lane->seats; seat < lane->seats + scan->n_riders; seat++)
        if (block_may_pass(seat, block))
            return true;
    return false;
}

typedef struct {
    const Scan *scan;
    Lane *lane;
} Scout;

/* A small file whose footer is not known is fetched whole. */
static SkepInput *request_visit(void *data, size_t number, size_t *n_bytes) {
    const Scan *scan = ((Scout *)data)->scan;
    Lane *lane = ((Scout *)data)->lane;
    Visit visit = g_array_index(scan->visits, Visit, number);
    const SkepTableFile *file = file_at(scan, visit.file);
    if (skep_fs_is_local(file->status->path))
        return NULL;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(SkepByteRange));
    bool is_whole = visit.block == ALL_BLOCKS;
    uint32_t end = !file->index ? 0 : is_whole ? file->index->n_blocks : visit.block + 1;
    seat_file(scan, lane, file);
    for (uint32_t block = is_whole ? 0 : visit.block; block < end; block++)
        if (may_want_block(scan, lane, block))
            skep_block_cursor_foresee(lane->cursor, file, block, ranges);
    if (!file->index || (ranges->len && file->status->size <= SMALL_FILE_BYTES / 4))
        g_array_append_val(ranges, ((SkepByteRange){0, file->status->size}));
    SkepInput *input = ranges->len ? skep_input_open(file->status, NULL) : NULL;
    if (input)
        *n_bytes =
            skep_input_expect(input, ranges->len, (SkepByteRange *)ranges->data, &scan->execution->budget);
    return input;
}

static bool run_morsel(void *data, SkepThread *thread, size_t number, GError **error) {
    Scan *scan = data;
    Lane *lane = lane_for(scan, thread->index);
    Morsel morsel = g_array_index(scan->morsels, Morsel, number);
    for (uint32_t f = morsel.file; f < morsel.file + morsel.n_files && !is_satisfied(scan); f++) {
        SkepTableFile *file = file_at(scan, f);
        SkepInput *input = scan->lookahead
                               ? skep_lookahead_take(scan->lookahead, morsel.first_visit + f - morsel.file,
                                                     request_visit, &(Scout){scan, lane})
                               : NULL;
        if (!skep_block_cursor_enter(lane->cursor, file, input, error))
            return false;
        seat_file(scan, lane, file);
        bool is_whole = morsel.block == ALL_BLOCKS;
        uint32_t end = is_whole ? file->index->n_blocks : morsel.block + 1;
        for (uint32_t block = is_whole ? 0 : morsel.block; block < end; block++)
            if (!scan_block(scan, lane, thread, file, block, error))
                return false;
    }
    scan->execution->task->n_blocks_done++;
    return true;
}

/* Waves of files */

/* A few small files may still hold many rows, in blocks that threads should share. */
static bool joins_a_split(const Scan *scan, const SkepFileStatus *file) {
    const SkepScan *plan = &scan->node->scan;
    return file->size <= SMALL_FILE_BYTES && (plan->n_partitions > MIN_SPLITS_PER_THREAD ||
                                              plan->partitions[0].n_files > MIN_SPLITS_PER_THREAD);
}

static bool fetch_index(void *data, size_t number, GError **error) {
    return skep_table_file_load(((Scan *)data)->unindexed->pdata[number], error);
}

static bool load_index(void *data, G_GNUC_UNUSED SkepThread *thread, size_t number, GError **error) {
    return fetch_index(data, number, error);
}

static bool has_remote_files(const Scan *scan) {
    for (uint32_t i = 0; i < scan->files->len; i++)
        if (!skep_fs_is_local(file_at(scan, i)->status->path))
            return true;
    return false;
}

/* The files of a split are indexed as they are read, so each is opened once. */
static bool load_indexes(Scan *scan, GError **error) {
    g_ptr_array_set_size(scan->unindexed, 0);
    for (uint32_t i = 0; i < scan->files->len; i++)
        if (!file_at(scan, i)->index && !joins_a_split(scan, file_at(scan, i)->status))
            g_ptr_array_add(scan->unindexed, file_at(scan, i));
    if (has_remote_files(scan))
        return skep_requests_for_each(scan->unindexed->len, fetch_index, scan, error);
    return skep_run_morsels(scan->execution, scan->node, NULL, scan->unindexed->len, load_index, scan, error);
}

static Morsel split_from(const Scan *scan, uint32_t first) {
    uint32_t n_splits = scan->execution->n_threads * MIN_SPLITS_PER_THREAD;
    uint32_t end = MIN(scan->files->len, first + CLAMP(scan->files->len / n_splits, 1, MAX_SPLIT_FILES));
    Morsel split = {.file = first, .block = ALL_BLOCKS};
    for (uint64_t n_bytes = 0; first + split.n_files < end && n_bytes < MAX_SPLIT_BYTES; split.n_files++) {
        const SkepFileStatus *file = file_at(scan, first + split.n_files)->status;
        if (!joins_a_split(scan, file))
            break;
        n_bytes += file->size;
    }
    return split;
}

static SkepBlockStatistics promise_of(const Scan *scan, const Morsel *morsel) {
    const SkepTableFile *file = file_at(scan, morsel->file);
    return morsel->block == ALL_BLOCKS ? unknown
                                       : skep_table_file_statistics(file, morsel->block, &scan->node->scan,
                                                                    scan->riders->cutoff_output);
}

static int compare_promise(const void *a, const void *b, void *data) {
    const Scan *scan = data;
    SkepBlockStatistics x = promise_of(scan, a), y = promise_of(scan, b);
    return skep_cutoff_compare(scan->riders->cutoff, &x, &y);
}

static void list_morsels(Scan *scan) {
    g_array_set_size(scan->morsels, 0);
    for (uint32_t f = 0; f < scan->files->len;) {
        Morsel split = split_from(scan, f);
        if (split.n_files > 0) {
            g_array_append_val(scan->morsels, split);
            f += split.n_files;
            continue;
        }
        const SkepTableFile *file = file_at(scan, f);
        uint64_t ordinal = g_array_index(scan->ordinals, uint64_t, f);
        for (Morsel morsel = {.file = f, .n_files = 1}; morsel.block < file->index->n_blocks; morsel.block++)
            if (skep_deal_has_block(&scan->deal, file->status, ordinal, morsel.block, file->index->n_blocks))
                g_array_append_val(scan->morsels, morsel);
        f++;
    }
    if (scan->riders->cutoff && !scan->node->scan.n_buckets)
        g_array_sort_with_data(scan->morsels, compare_promise, scan);
    scan->execution->task->n_blocks_found += scan->morsels->len;
}

static void start_lookahead(Scan *scan) {
    scan->visits = g_array_new(FALSE, FALSE, sizeof(Visit));
    for (guint m = 0; m < scan->morsels->len; m++) {
        Morsel *morsel = &g_array_index(scan->morsels, Morsel, m);
        morsel->first_visit = scan->visits->len;
        for (uint32_t f = 0; f < morsel->n_files; f++)
            g_array_append_val(scan->visits, ((Visit){morsel->file + f, morsel->block}));
    }
    scan->lookahead = skep_lookahead_new(scan->visits->len, scan->execution->n_threads,
                                         scan->all.may_stop || scan->riders->cutoff);
}

static bool run_wave(Scan *scan, GError **error) {
    bool ok = load_indexes(scan, error);
    if (ok) {
        list_morsels(scan);
        if (has_remote_files(scan))
            start_lookahead(scan);
        ok = skep_run_morsels(scan->execution, scan->node, &scan->all, scan->morsels->len, run_morsel, scan,
                              error);
    }
    g_clear_pointer(&scan->lookahead, skep_lookahead_free);
    g_clear_pointer(&scan->visits, g_array_unref);
    for (uint32_t i = 0; i < scan->execution->n_threads; i++)
        if (scan->lanes[i])
            skep_block_cursor_leave(scan->lanes[i]->cursor);
    if (scan->live_rows)
        skep_live_rows_trim(scan->live_rows);
    g_array_set_size(scan->files, 0);
    g_array_set_size(scan->ordinals, 0);
    return ok;
}

static bool wants_partition(Scan *scan, uint32_t partition) {
    for (uint32_t r = 0; r < scan->n_riders; r++)
        if (partition_may_pass(&lane_for(scan, 0)->seats[r],
                               &scan->riders[r].node->scan.partitions[partition]))
            return true;
    return false;
}

static bool wants_file(const Scan *scan, const SkepFileStatus *file, uint64_t ordinal) {
    uint32_t n_buckets = scan->node->scan.n_buckets;
    if (n_buckets)
        return skep_file_bucket(file->path) % n_buckets == scan->execution->bucket;
    return joins_a_split(scan, file) ? skep_deal_has_block(&scan->deal, file, ordinal, 0, 1)
                                     : skep_deal_meets_file(&scan->deal, file, ordinal);
}

static bool run_waves(Scan *scan, GError **error) {
    const SkepScan *plan = &scan->node->scan;
    SkepLayoutDigester digester = {0};
    uint32_t wave_files = scan->all.may_stop ? 1 : MAX_WAVE_FILES;
    uint64_t next_ordinal = 0;
    scan->deal = skep_deal(scan->execution->task, plan);
    for (uint32_t p = 0; p < plan->n_partitions; p++) {
        const SkepScanPartition *partition = &plan->partitions[p];
        bool is_wanted = wants_partition(scan, p);
        for (uint32_t f = 0; f < partition->n_files; f++) {
            uint64_t ordinal = next_ordinal;
            next_ordinal += skep_deal_step(&scan->deal, &partition->files[f]);
            if (is_satisfied(scan))
                return true;
            if (!is_wanted || !wants_file(scan, &partition->files[f], ordinal))
                continue;
            SkepTableFile file = skep_table_file(partition, f, &digester);
            g_array_append_val(scan->files, file);
            g_array_append_val(scan->ordinals, ordinal);
            if (scan->files->len < wave_files)
                continue;
            if (!run_wave(scan, error))
                return false;
            wave_files = MIN(wave_files * WAVE_GROWTH, MAX_WAVE_FILES);
        }
    }
    return run_wave(scan, error);
}

/* The scan */

static void add_rider(Scan *scan, const SkepScanRider *given) {
    const SkepCondition *condition = &given->node->scan.condition;
    scan->riders[scan->n_riders++] =
        (Rider){.node = given->node,
                .out = given->out,
                .has_condition = condition->n_conjuncts || condition->n_probes,
                .places = skep_arena_new0(scan->arena, uint32_t, given->node->n_outputs)};
    Rider *rider = &scan->riders[scan->n_riders - 1];
    rider->cutoff = skep_cutoff_find(scan->execution, given->node, &rider->cutoff_output);
    bool may_stop = false;
    for (const SkepConsumer *consumer = given->out; consumer; consumer = consumer->next) {
        may_stop |= consumer->may_stop;
        scan->all.needs_order |= consumer->needs_order;
    }
    scan->all.may_stop &= may_stop;
}

static void choose_fields(Scan *scan) {
    SkepBlockNeeds *needs = &scan->needs;
    *needs = (SkepBlockNeeds){
        .execution = scan->execution, .n_fields = scan->node->scan.n_fields, .may_stop = scan->all.may_stop};
    uint32_t *n_uses = skep_arena_new0(scan->arena, uint32_t, needs->n_fields);
    for (const Rider *rider = scan->riders; rider < scan->riders + scan->n_riders; rider++) {
        for (uint32_t i = 0; i < rider->node->n_outputs; i++) {
            uint32_t field = rider->node->scan.fields[i];
            needs->wants_offsets |= field == SKEP_FIELD_BLOCK_OFFSET;
            if (scan->live_rows && is_of_id(field))
                scan->n_events =
                    MAX(scan->n_events,
                        field == SKEP_FIELD_EVENT + SKEP_EVENT_AUTHOR ? SKEP_EVENT_AUTHOR : SKEP_EVENT_ROW);
            if (field < needs->n_fields)
                n_uses[field]++;
        }
    }
    uint32_t *wanted = skep_arena_new0(scan->arena, uint32_t, needs->n_fields + scan->n_events);
    uint32_t *places = skep_arena_new0(scan->arena, uint32_t, needs->n_fields);
    bool *is_shared = skep_arena_new0(scan->arena, bool, needs->n_fields + scan->n_events);
    for (uint32_t field = 0; field < needs->n_fields; field++) {
        if (n_uses[field] == 0)
            continue;
        is_shared[needs->n_wanted] = n_uses[field] > 1;
        wanted[needs->n_wanted] = field;
        places[field] = needs->n_wanted++;
    }
    scan->n_stored = needs->n_wanted;
    for (uint32_t i = 0; i < scan->n_events; i++)
        wanted[needs->n_wanted++] = needs->n_fields + SKEP_EVENT_WRITE + i;
    needs->wanted = wanted;
    needs->is_shared = is_shared;
    for (const Rider *rider = scan->riders; rider < scan->riders + scan->n_riders; rider++)
        for (uint32_t i = 0; i < rider->node->n_outputs; i++)
            if (rider->node->scan.fields[i] < needs->n_fields)
                rider->places[i] = places[rider->node->scan.fields[i]];
}

static void log_bad_values(const Scan *scan) {
    const SkepTask *task = scan->execution->task;
    const char *remark = NULL;
    for (uint32_t i = 0; task->log && i < scan->n_stored; i++) {
        SkepBadValues total = {0};
        for (uint32_t t = 0; t < scan->execution->n_threads; t++)
            if (scan->lanes[t])
                skep_block_cursor_count_bad_values(scan->lanes[t]->cursor, i, &total);
        if (total.remark && total.remark != remark) {
            remark = total.remark;
            g_autofree char *line = g_strdup_printf("Table %s: %s", scan->node->scan.name, remark);
            task->log(line, task->log_data);
        }
        if (!total.count)
            continue;
        const SkepField *field = &scan->node->scan.partitions[0].layout->fields[scan->needs.wanted[i]];
        g_autofree char *line = g_strdup_printf("%s.%s: %" G_GUINT64_FORMAT
                                                " %s not be read as %s and became NULL, such as '%.*s'",
                                                scan->node->scan.name, field->name, total.count,
                                                total.count == 1 ? "value could" : "values could",
                                                field->type->name, (int)sizeof total.example, total.example);
        task->log(line, task->log_data);
    }
}

bool skep_scan_for_riders(SkepExecution *execution, uint32_t n_riders, const SkepScanRider *riders,
                          GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(SkepTableFile));
    g_autoptr(GArray) morsels = g_array_new(FALSE, FALSE, sizeof(Morsel));
    g_autoptr(GArray) ordinals = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GPtrArray) unindexed = g_ptr_array_new();
    g_array_set_clear_func(files, (GDestroyNotify)skep_table_file_release);
    const SkepScan *plan = &riders[0].node->scan;
    g_autoptr(SkepLiveRows) live_rows =
        plan->n_partitions && plan->partitions[0].acid ? skep_live_rows_new(execution, plan) : NULL;
    Scan scan = {.all.may_stop = true,
                 .live_rows = live_rows,
                 .execution = execution,
                 .node = riders[0].node,
                 .arena = arena,
                 .riders = skep_arena_new0(arena, Rider, n_riders),
                 .lanes = skep_arena_new0(arena, Lane *, execution->n_threads),
                 .files = files,
                 .morsels = morsels,
                 .ordinals = ordinals,
                 .unindexed = unindexed};
    for (uint32_t r = 0; r < n_riders; r++)
        add_rider(&scan, &riders[r]);
    choose_fields(&scan);

    bool ok = run_waves(&scan, error);
    if (execution->task->cache)
        skep_column_cache_flush(execution->task->cache);
    log_bad_values(&scan);
    for (uint32_t i = 0; i < execution->n_threads; i++)
        if (scan.lanes[i])
            lane_free(&scan, scan.lanes[i]);
    return ok;
}
