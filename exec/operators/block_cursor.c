/* A field of a block comes from the column cache if it is there. If not it comes from the file: whole, to be
 * added to the cache, or else only for the rows and windows that someone asks for. A block with every field
 * in the cache opens no file. */
#include "exec/operators/block_cursor.h"

#include "exec/cache/column_cache.h"

/* Stands in for a field when none is wanted, so that the cache can remember how many rows a block of text
 * has. */
#define ROW_COUNT_FIELD UINT32_MAX
/* A guess, for asking the cache for room. */
#define CACHED_BYTES_PER_VALUE 4
/* Such a file is read in one call, footer and all. */
#define TINY_FILE_BYTES ((uint64_t)128 << 10)
/* A shared field is decoded once for all its consumers when one wants at least this fraction of it. */
#define SHARED_READ_DIVISOR 8

/* Where one wanted field of the current block comes from. */
typedef struct {
    uint32_t field;
    SkepChunkReader cached;   /* if it has a chunk */
    SkepChunkWriter *writer;  /* kept from block to block */
    const SkepVector *whole;  /* the current window, if all of it has been read */
    SkepBadValues bad_values; /* over all blocks */
} Source;

struct SkepBlockCursor {
    const SkepBlockNeeds *needs;
    SkepExecution *execution;
    SkepColumnCache *cache;
    SkepArena *block_arena, *window_arena;
    uint32_t *missing;               /* the wanted fields that are not cached */
    SkepBadValues *block_bad_values; /* by field of the table */

    const SkepTableFile *file;
    SkepInput *input; /* of `file`, if it has been opened */
    SkepBuffer tiny_file;
    SkepChunkKey key;
    SkepReadSpec spec;
    void *reader;
    int64_t n_rows; /* in the block; -1 if only the reader knows */
    uint32_t n_windows, n_window_rows;
    bool is_filling, reached_end;

    uint32_t n_sources;
    Source sources[];
};

SkepBlockCursor *skep_block_cursor_new(const SkepBlockNeeds *needs) {
    uint32_t n_sources = MAX(needs->n_wanted, 1);
    SkepBlockCursor *cursor = g_malloc(sizeof *cursor + n_sources * sizeof(Source));
    *cursor =
        (SkepBlockCursor){.needs = needs,
                          .execution = needs->execution,
                          .cache = needs->execution->task->cache,
                          .block_arena = skep_arena_new(),
                          .missing = g_new0(uint32_t, n_sources),
                          .block_bad_values = g_new0(SkepBadValues, needs->n_fields + SKEP_N_EVENT_NUMBERS),
                          .n_sources = n_sources};
    for (uint32_t i = 0; i < n_sources; i++)
        cursor->sources[i] = (Source){.field = needs->n_wanted ? needs->wanted[i] : ROW_COUNT_FIELD};
    return cursor;
}

static void stop_filling(SkepBlockCursor *cursor) {
    for (uint32_t i = 0; i < cursor->n_sources; i++)
        g_clear_pointer(&cursor->sources[i].writer, skep_chunk_writer_free);
    cursor->is_filling = false;
}

void skep_block_cursor_free(SkepBlockCursor *cursor) {
    stop_filling(cursor);
    skep_block_cursor_leave(cursor);
    skep_buffer_clear(&cursor->tiny_file);
    skep_arena_free(cursor->block_arena);
    g_clear_pointer(&cursor->window_arena, skep_arena_free);
    g_free(cursor->missing);
    g_free(cursor->block_bad_values);
    g_free(cursor);
}

static void add_bad_values(SkepBadValues *total, const SkepBadValues *more) {
    if (!total->count && more->count)
        memcpy(total->example, more->example, sizeof total->example);
    total->count += more->count;
    if (!total->remark)
        total->remark = more->remark;
}

void skep_block_cursor_count_bad_values(const SkepBlockCursor *cursor, uint32_t place, SkepBadValues *total) {
    add_bad_values(total, &cursor->sources[place].bad_values);
}

/* Files */

static bool open_input(SkepBlockCursor *cursor, GError **error) {
    const SkepFileStatus *status = cursor->file->status;
    if (cursor->input)
        return true;
    cursor->input = skep_input_open(status, error);
    if (!cursor->input || status->size > TINY_FILE_BYTES)
        return cursor->input != NULL;
    g_autoptr(SkepInput) stored = g_steal_pointer(&cursor->input);
    if (!skep_buffer_reserve(&cursor->tiny_file, &cursor->execution->budget, status->size, error) ||
        !skep_input_read(stored, 0, cursor->tiny_file.data, status->size, error))
        return false;
    cursor->input = skep_input_from_memory(status, cursor->tiny_file.data);
    return true;
}

static SkepDigest cache_source(const SkepExecution *execution, const SkepTableFile *file) {
    SkepDigest source = file->digest;
    skep_digest_add_text(&source, g_time_zone_get_identifier(execution->environment->time_zone));
    skep_digest_add_number(&source, execution->environment->has_extended_booleans);
    skep_digest_add_number(&source, execution->task->settings.batch_rows);
    return source;
}

void skep_block_cursor_foresee(const SkepBlockCursor *cursor, const SkepTableFile *file, uint32_t block,
                               GArray *ranges) {
    const SkepFormat *format = file->partition->layout->format;
    if (!format->block_ranges || (!cursor->needs->n_wanted && file->index->block_rows))
        return;
    g_autoptr(GArray) missing = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), cursor->n_sources);
    SkepChunkKey key = {.source = cache_source(cursor->execution, file), .block = block};
    for (uint32_t i = 0; i < cursor->n_sources; i++) {
        key.field = cursor->sources[i].field;
        if (!cursor->cache || !skep_column_cache_find(cursor->cache, &key))
            g_array_append_val(missing, key.field);
    }
    SkepReadSpec spec = {.index = file->index,
                         .block = block,
                         .wanted = (const uint32_t *)missing->data,
                         .n_wanted = MIN(missing->len, cursor->needs->n_wanted)};
    if (missing->len)
        format->block_ranges(&spec, ranges);
}

bool skep_block_cursor_enter(SkepBlockCursor *cursor, SkepTableFile *file, SkepInput *input, GError **error) {
    if (cursor->file == file && skep_fs_is_local(file->status->path))
        return true;
    skep_block_cursor_leave(cursor);
    cursor->file = file;
    cursor->input = input;
    cursor->key.source = cache_source(cursor->execution, file);
    return file->index ||
           (open_input(cursor, error) && skep_table_file_load_from(file, cursor->input, error));
}

void skep_block_cursor_leave(SkepBlockCursor *cursor) {
    g_clear_pointer(&cursor->input, skep_input_close);
    cursor->file = NULL;
}

/* Blocks */

/* Looks each wanted field up in the cache, and returns how many are not there. */
static uint32_t find_chunks(SkepBlockCursor *cursor) {
    uint32_t n_missing = 0;
    for (Source *source = cursor->sources; source < cursor->sources + cursor->n_sources; source++) {
        cursor->key.field = source->field;
        const SkepChunk *chunk = cursor->cache ? skep_column_cache_find(cursor->cache, &cursor->key) : NULL;
        source->cached = (SkepChunkReader){.chunk = chunk, .dictionary_arena = cursor->block_arena};
        if (chunk) {
            cursor->n_rows = (int64_t)chunk->n_rows;
            add_bad_values(&source->bad_values, &chunk->bad_values);
        } else {
            cursor->missing[n_missing++] = source->field;
        }
    }
    return n_missing;
}

static bool should_fill(const SkepBlockCursor *cursor, uint32_t n_missing) {
    if (!cursor->cache || cursor->needs->may_stop || !cursor->file->is_settled ||
        skep_memory_is_tight(cursor->execution))
        return false;
    size_t field_bytes = cursor->n_rows >= 0 ? (size_t)cursor->n_rows * CACHED_BYTES_PER_VALUE
                                             : cursor->file->index->block_bytes[cursor->key.block] /
                                                   MAX(cursor->needs->n_fields, 1);
    return skep_column_cache_admits(cursor->cache, field_bytes * n_missing);
}

bool skep_block_cursor_open(SkepBlockCursor *cursor, uint32_t block, GError **error) {
    SkepExecution *execution = cursor->execution;
    const SkepTableFile *file = cursor->file;
    cursor->key.block = block;
    cursor->n_rows = file->index->block_rows ? file->index->block_rows[block] : -1;
    cursor->n_windows = 0;
    cursor->reached_end = false;
    uint32_t n_missing = find_chunks(cursor);
    bool only_counts = cursor->needs->n_wanted == 0;
    if (!cursor->needs->wants_offsets && (n_missing == 0 || (only_counts && cursor->n_rows >= 0)))
        return true;
    const SkepFormat *format = file->partition->layout->format;
    if (!open_input(cursor, error))
        return false;
    cursor->is_filling = n_missing && should_fill(cursor, n_missing);
    cursor->spec = (SkepReadSpec){.layout = file->partition->layout,
                                  .file = file->status,
                                  .index = file->index,
                                  .input = cursor->input,
                                  .block = block,
                                  .window_rows = execution->task->settings.batch_rows,
                                  .n_wanted = only_counts ? 0 : n_missing,
                                  .wanted = cursor->missing,
                                  .bad_values = cursor->block_bad_values,
                                  .environment = execution->environment,
                                  .budget = &execution->budget};
    cursor->reader = format->reader_open(&cursor->spec, error);
    return cursor->reader != NULL;
}

/* If the whole block was read for the cache, its chunks go there. */
void skep_block_cursor_close(SkepBlockCursor *cursor, SkepArena *scratch) {
    for (uint32_t i = 0; cursor->reader && i < cursor->n_sources; i++) {
        Source *source = &cursor->sources[i];
        if (source->cached.chunk)
            continue;
        SkepBadValues bad_values = {0};
        if (source->field != ROW_COUNT_FIELD) {
            bad_values = cursor->block_bad_values[source->field];
            cursor->block_bad_values[source->field] = (SkepBadValues){0};
            add_bad_values(&source->bad_values, &bad_values);
            bad_values.remark = NULL; /* a chunk goes to other processes */
        }
        if (!cursor->is_filling)
            continue;
        if (!source->writer) /* the block has no rows */
            source->writer = skep_chunk_writer_new(&cursor->execution->budget);
        const SkepChunk *chunk =
            cursor->reached_end ? skep_chunk_writer_finish(source->writer, &bad_values, scratch) : NULL;
        cursor->key.field = source->field;
        if (chunk)
            skep_column_cache_add(cursor->cache, &cursor->key, chunk);
        else
            stop_filling(cursor);
    }
    if (cursor->reader)
        cursor->spec.layout->format->reader_close(g_steal_pointer(&cursor->reader));
    cursor->is_filling = false;
    skep_arena_reset(cursor->block_arena);
}

/* Windows */

static const SkepVector *read_file(SkepBlockCursor *cursor, const Source *source,
                                   const SkepSelection *selection, SkepArena *arena, GError **error) {
    return cursor->spec.layout->format->reader_read(cursor->reader, source->field, selection, arena, error);
}

/* Reads the current window of each field that is not cached, and appends it to that field's chunk. */
static bool fill_window(SkepBlockCursor *cursor, SkepArena *arena, GError **error) {
    if (skep_memory_is_tight(cursor->execution))
        stop_filling(cursor);
    for (uint32_t i = 0; cursor->is_filling && i < cursor->n_sources; i++) {
        Source *source = &cursor->sources[i];
        if (source->cached.chunk)
            continue;
        source->whole = source->field == ROW_COUNT_FIELD
                            ? skep_vector_nulls(arena, skep_type(SKEP_TYPE_BOOLEAN), cursor->n_window_rows)
                            : read_file(cursor, source, NULL, arena, error);
        if (!source->whole)
            return false;
        if (!source->writer)
            source->writer = skep_chunk_writer_new(&cursor->execution->budget);
        if (!skep_chunk_writer_append(source->writer, source->whole, arena))
            stop_filling(cursor);
    }
    return true;
}

bool skep_block_cursor_advance(SkepBlockCursor *cursor, uint32_t *n_rows, SkepArena *scratch,
                               GError **error) {
    uint64_t window_rows = cursor->execution->task->settings.batch_rows;
    uint64_t start = cursor->n_windows++ * window_rows, n_known = MAX(cursor->n_rows, 0);
    uint32_t n_expected = (uint32_t)MIN(window_rows, n_known - MIN(start, n_known));
    *n_rows = n_expected;
    if (!cursor->reader)
        return true;
    for (uint32_t i = 0; i < cursor->n_sources; i++)
        cursor->sources[i].whole = NULL;
    if (cursor->window_arena)
        skep_arena_reset(cursor->window_arena);
    if (!cursor->spec.layout->format->reader_advance(cursor->reader, n_rows, error))
        return false;
    if (cursor->n_rows >= 0 && *n_rows != n_expected)
        return skep_fail(error, SKEP_ERROR_IO, "The file %s changed while it was being read",
                         cursor->file->status->path);
    cursor->n_window_rows = *n_rows;
    cursor->reached_end = *n_rows == 0;
    return cursor->reached_end || !cursor->is_filling || fill_window(cursor, scratch, error);
}

const SkepVector *skep_block_cursor_read(SkepBlockCursor *cursor, uint32_t place,
                                         const SkepSelection *selection, SkepArena *arena, GError **error) {
    Source *source = &cursor->sources[place];
    if (source->cached.chunk)
        return skep_chunk_read(&source->cached, cursor->n_windows - 1, selection, arena);
    if (!source->whole && cursor->needs->is_shared[place] &&
        (!selection || selection->n_rows >= cursor->n_window_rows / SHARED_READ_DIVISOR)) {
        if (!cursor->window_arena)
            cursor->window_arena = skep_arena_new();
        if (!(source->whole = read_file(cursor, source, NULL, cursor->window_arena, error)))
            return NULL;
    }
    return source->whole ? skep_vector_take(arena, source->whole, selection)
                         : read_file(cursor, source, selection, arena, error);
}

const SkepVector *skep_block_cursor_offsets(SkepBlockCursor *cursor, const SkepSelection *selection,
                                            SkepArena *arena) {
    return cursor->spec.layout->format->reader_offsets(cursor->reader, selection, arena);
}

bool skep_block_cursor_can_skip(const SkepBlockCursor *cursor) {
    return cursor->reader && !cursor->is_filling &&
           (cursor->spec.layout->format->reader_bounds || cursor->spec.layout->format->reader_may_hold);
}

bool skep_block_cursor_bounds(SkepBlockCursor *cursor, uint32_t place, SkepBlockStatistics *out,
                              GError **error) {
    const SkepFormat *format = cursor->spec.layout->format;
    const Source *source = &cursor->sources[place];
    return source->cached.chunk || !format->reader_bounds ||
           format->reader_bounds(cursor->reader, source->field, out, error);
}

bool skep_block_cursor_may_hold(SkepBlockCursor *cursor, uint32_t place, uint32_t n_values,
                                const SkepValue *values, bool *may_hold, GError **error) {
    const SkepFormat *format = cursor->spec.layout->format;
    const Source *source = &cursor->sources[place];
    return source->cached.chunk || !format->reader_may_hold ||
           format->reader_may_hold(cursor->reader, source->field, n_values, values, may_hold, error);
}
