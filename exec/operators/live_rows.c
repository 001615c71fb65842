/* Ids are read by a reader of their own, so that a scan's columns neither wait for them nor share the cache
 * with them. */
#include "exec/operators/live_rows.h"

#include "exec/cache/lru.h"
#include "exec/operators/id_set.h"

#define BITMAP_CACHE_BYTES ((size_t)128 << 20)

/* A block whose rows all live has no bits. */
typedef struct {
    size_t n_bits;
    uint64_t bits[];
} Bitmap;

static SkepLru bitmaps = {.limit_bytes = BITMAP_CACHE_BYTES, .release = g_atomic_rc_box_release};

/* What is found out about a partition, each part when it is first needed. */
typedef struct {
    GMutex lock;
    bool has_digest, is_settled, has_deletes;
    SkepDigest digest; /* of its view */
    SkepIdSet deleted;
    GHashTable *first_ids; /* from the path of an unnumbered file to a SkepRowId */
} Partition;

struct SkepLiveRows {
    SkepExecution *execution;
    const SkepScan *scan;
    Partition partitions[];
};

SkepLiveRows *skep_live_rows_new(SkepExecution *execution, const SkepScan *scan) {
    SkepLiveRows *rows = g_malloc0(sizeof *rows + scan->n_partitions * sizeof(Partition));
    *rows = (SkepLiveRows){execution, scan};
    for (uint32_t p = 0; p < scan->n_partitions; p++)
        rows->partitions[p].deleted.heap.budget = &execution->budget;
    return rows;
}

void skep_live_rows_trim(SkepLiveRows *rows) {
    for (Partition *partition = rows->partitions; partition < rows->partitions + rows->scan->n_partitions;
         partition++) {
        skep_id_set_clear(&partition->deleted);
        partition->has_deletes = false;
    }
}

void skep_live_rows_free(SkepLiveRows *rows) {
    skep_live_rows_trim(rows);
    for (uint32_t p = 0; p < rows->scan->n_partitions; p++)
        g_clear_pointer(&rows->partitions[p].first_ids, g_hash_table_unref);
    g_free(rows);
}

/* Ids */

const SkepVector *skep_live_block_number(const SkepLiveBlock *block, SkepEventNumber number,
                                         uint64_t first_row, uint32_t n_rows, const SkepSelection *selection,
                                         SkepArena *arena) {
    const SkepRowId *id = &block->first_id;
    uint32_t n_selected = selection ? selection->n_rows : n_rows;
    if (number != SKEP_EVENT_ROW)
        return skep_vector_constant(
            arena, skep_event_number_type(number),
            &(SkepValue){.integer = number == SKEP_EVENT_BUCKET ? id->bucket : id->write}, n_selected);
    SkepVector *numbers = skep_vector_new(arena, SKEP_PHYS_I64, n_selected);
    numbers->min = id->row + (int64_t)first_row;
    numbers->max = numbers->min + n_rows;
    for (uint32_t i = 0; i < n_selected; i++)
        ((int64_t *)numbers->data)[i] = numbers->min + (selection ? selection->rows[i] : i);
    return numbers;
}

const SkepVector *skep_unpack_buckets(const SkepVector *packed, SkepArena *arena) {
    if (packed->shape != SKEP_SHAPE_DICTIONARY && packed->min == packed->max)
        return skep_vector_constant(arena, skep_type(SKEP_TYPE_INT),
                                    &(SkepValue){.integer = skep_bucket_unpack(packed->min)}, packed->n_rows);
    const int64_t *values = skep_id_numbers(arena, packed);
    SkepVector *buckets = skep_vector_new(arena, SKEP_PHYS_I16, packed->n_rows);
    for (uint32_t i = 0; i < packed->n_rows; i++)
        ((int16_t *)buckets->data)[i] = (int16_t)skep_bucket_unpack(values[i]);
    return skep_vector_narrow(arena, buckets);
}

static int compare_ids(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static bool hides_writes(const SkepAcidView *view) {
    return view->n_hidden || view->last_write < INT64_MAX;
}

static void strike_hidden(const SkepAcidView *view, const int64_t *authors, uint32_t n_rows, uint64_t *bits) {
    for (uint32_t row = 0; row < n_rows;) {
        int64_t author = authors[row];
        bool is_hidden =
            author > view->last_write ||
            (view->n_hidden && bsearch(&author, view->hidden, view->n_hidden, sizeof author, compare_ids));
        for (; row < n_rows && authors[row] == author; row++)
            if (is_hidden)
                skep_bit_clear(bits, row);
    }
}

/* Reading a block's ids */

/* `counted` has a bit for each row, which is clear if its event's write is hidden. */
typedef bool (*IdVisitor)(void *data, uint64_t first_row, const SkepIds *ids, uint64_t *counted,
                          GError **error);

typedef struct {
    const SkepTableFile *file;
    const SkepLiveBlock *block;
    void *reader; /* NULL for an unnumbered block */
    SkepArena *arena;
    uint64_t first_row;
    uint32_t n_rows;
} Window;

static const int64_t *read_numbers(const Window *window, SkepEventNumber number, GError **error) {
    const SkepLayout *layout = window->file->partition->layout;
    const SkepVector *values = window->reader
                                   ? layout->format->reader_read(window->reader, layout->n_fields + number,
                                                                 NULL, window->arena, error)
                                   : skep_live_block_number(window->block, number, window->first_row,
                                                            window->n_rows, NULL, window->arena);
    if (values && values->valid && skep_bits_count(values->valid, values->n_rows) < values->n_rows) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "An event in %s has no %s",
                       window->file->status->path, skep_event_field_name(number));
        return NULL;
    }
    return values ? skep_id_numbers(window->arena, values) : NULL;
}

static bool visit_window(const Window *window, IdVisitor visit, void *data, GError **error) {
    const SkepAcidView *view = window->file->partition->acid;
    uint64_t *counted = skep_bits_new(window->arena, window->n_rows, true);
    if (hides_writes(view)) {
        const int64_t *authors = read_numbers(window, SKEP_EVENT_AUTHOR, error);
        if (!authors)
            return false;
        strike_hidden(view, authors, window->n_rows, counted);
    }
    SkepIds ids = {.n_rows = window->n_rows};
    return (ids.writes = read_numbers(window, SKEP_EVENT_WRITE, error)) &&
           (ids.buckets = read_numbers(window, SKEP_EVENT_BUCKET, error)) &&
           (ids.rows = read_numbers(window, SKEP_EVENT_ROW, error)) &&
           visit(data, window->first_row, &ids, counted, error);
}

static bool visit_ids(SkepExecution *execution, const SkepTableFile *file, uint32_t number,
                      const SkepLiveBlock *block, IdVisitor visit, void *data, GError **error) {
    const SkepLayout *layout = file->partition->layout;
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(SkepInput) input = block->is_unnumbered ? NULL : skep_input_open(file->status, error);
    SkepReadSpec spec = {.layout = layout,
                         .file = file->status,
                         .index = file->index,
                         .input = input,
                         .block = number,
                         .window_rows = SKEP_BATCH_ROWS,
                         .environment = execution->environment,
                         .budget = &execution->budget};
    Window window = {file, block, input ? layout->format->reader_open(&spec, error) : NULL, arena, 0, 0};
    bool ok = block->is_unnumbered || window.reader;
    for (uint64_t n_rows = file->index->block_rows[number]; ok && window.first_row < n_rows;
         window.first_row += window.n_rows) {
        window.n_rows = (uint32_t)MIN(n_rows - window.first_row, SKEP_BATCH_ROWS);
        ok = skep_check_cancelled(execution, error) &&
             (!window.reader || layout->format->reader_advance(window.reader, &window.n_rows, error)) &&
             visit_window(&window, visit, data, error);
        skep_arena_reset(arena);
    }
    if (window.reader)
        layout->format->reader_close(window.reader);
    return ok;
}

/* A partition's parts. Each is made under its lock. */

static SkepScanPartition with_files(const SkepScanPartition *partition, SkepFileList files) {
    SkepScanPartition other = *partition;
    other.n_files = files.n_files;
    other.files = files.files;
    return other;
}

static bool add_deleted(void *set, G_GNUC_UNUSED uint64_t first_row, const SkepIds *ids, uint64_t *counted,
                        GError **error) {
    return skep_id_set_add(set, ids, counted, error);
}

static bool load_deletes(SkepExecution *execution, const SkepScanPartition *plan, Partition *partition,
                         GError **error) {
    SkepScanPartition deletes = with_files(plan, plan->acid->deletes);
    SkepLayoutDigester digester = {0};
    bool ok = true;
    for (uint32_t f = 0; ok && !partition->has_deletes && f < deletes.n_files; f++) {
        SkepTableFile file = skep_table_file(&deletes, f, &digester);
        ok = skep_table_file_load(&file, error);
        for (uint32_t b = 0; ok && b < file.index->n_blocks; b++)
            ok = visit_ids(execution, &file, b, &(SkepLiveBlock){0}, add_deleted, &partition->deleted, error);
        skep_table_file_release(&file);
    }
    partition->has_deletes = ok;
    return ok;
}

static int64_t count_rows(const SkepFileIndex *index, uint32_t n_blocks) {
    int64_t n_rows = 0;
    for (uint32_t b = 0; b < n_blocks; b++)
        n_rows += index->block_rows[b];
    return n_rows;
}

/* The files of one write and bucket are numbered as if they were one, in the order of their paths. */
static bool number_files(const SkepScanPartition *plan, Partition *partition, GError **error) {
    if (partition->first_ids)
        return true;
    SkepScanPartition files = with_files(plan, plan->acid->unnumbered);
    SkepLayoutDigester digester = {0};
    g_autoptr(GHashTable) first_ids = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (uint32_t f = 0; f < files.n_files; f++) {
        SkepRowId id;
        if (!skep_original_first_id(plan->acid, files.files[f].path, &id, NULL))
            continue;
        char *series = g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT, id.write, id.bucket);
        const int64_t *n_before = g_hash_table_lookup(counts, series);
        id.row = n_before ? *n_before : 0;
        g_hash_table_insert(first_ids, (char *)files.files[f].path, g_memdup2(&id, sizeof id));
        SkepTableFile file = skep_table_file(&files, f, &digester);
        bool ok = skep_table_file_load(&file, error);
        id.row += ok ? count_rows(file.index, file.index->n_blocks) : 0;
        g_hash_table_insert(counts, series, g_memdup2(&id.row, sizeof id.row));
        skep_table_file_release(&file);
        if (!ok)
            return false;
    }
    partition->first_ids = g_steal_pointer(&first_ids);
    return true;
}

static void digest_view(const SkepAcidView *view, Partition *partition) {
    if (partition->has_digest)
        return;
    partition->has_digest = partition->is_settled = true;
    skep_digest_add_number(&partition->digest, (uint64_t)view->last_write);
    skep_digest_add(&partition->digest, view->hidden, view->n_hidden * sizeof *view->hidden);
    for (uint32_t f = 0; f < view->deletes.n_files; f++) {
        skep_digest_add_file(&partition->digest, &view->deletes.files[f]);
        partition->is_settled &= skep_file_is_settled(&view->deletes.files[f]);
    }
}

/* One block */

static SkepBlockStatistics number_statistics(const SkepTableFile *file, uint32_t block,
                                             SkepEventNumber number) {
    const SkepLayout *layout = file->partition->layout;
    return layout->format->statistics(file->index, block, layout->n_fields + number);
}

/* Before Hive 3 a delta held updates and deletes among its inserts. Hive too wants those compacted first. */
static bool check_holds_inserts(const SkepTableFile *file, uint32_t block, GError **error) {
    SkepBlockStatistics operations = number_statistics(file, block, SKEP_EVENT_OPERATION);
    SkepAcidFolder folder;
    return !operations.has_range || operations.max.integer == SKEP_OPERATION_INSERT ||
           !skep_acid_folder_parse(file->status->path + strlen(file->partition->acid->folder) + 1, &folder) ||
           folder.kind != SKEP_FOLDER_DELTA ||
           skep_fail(
               error, SKEP_ERROR_UNSUPPORTED,
               "%s is a delta of Hive 2, which is not supported: that Hive must compact the table first",
               file->status->path);
}

static bool find_first_id(Partition *partition, const SkepTableFile *file, uint32_t block, SkepRowId *id,
                          GError **error) {
    if (!skep_original_first_id(file->partition->acid, file->status->path, id, error) ||
        !number_files(file->partition, partition, error))
        return false;
    *id = *(const SkepRowId *)g_hash_table_lookup(partition->first_ids, file->status->path);
    id->row += count_rows(file->index, block);
    return true;
}

typedef struct {
    const SkepIdSet *deleted;
    Bitmap *bitmap;
} Striker;

static bool strike_deleted(void *data, uint64_t first_row, const SkepIds *ids, uint64_t *counted,
                           G_GNUC_UNUSED GError **error) {
    const Striker *striker = data;
    skep_id_set_strike(striker->deleted, ids, counted);
    memcpy(striker->bitmap->bits + first_row / 64, counted, skep_bits_words(ids->n_rows) * sizeof *counted);
    return true;
}

static size_t bitmap_bytes(size_t n_bits) {
    return sizeof(Bitmap) + skep_bits_words(n_bits) * sizeof(uint64_t) + SKEP_PADDING_BYTES;
}

static bool may_have_dead_rows(const SkepIdSet *deleted, const SkepTableFile *file, uint32_t number,
                               const SkepLiveBlock *block) {
    if (hides_writes(file->partition->acid))
        return true;
    if (block->is_unnumbered)
        return skep_id_set_may_have_writes(deleted, block->first_id.write, block->first_id.write);
    SkepBlockStatistics writes = number_statistics(file, number, SKEP_EVENT_WRITE);
    return !writes.has_range ||
           skep_id_set_may_have_writes(deleted, (int64_t)writes.min.integer, (int64_t)writes.max.integer);
}

static Bitmap *make_bitmap(SkepExecution *execution, Partition *partition, const SkepTableFile *file,
                           uint32_t number, const SkepLiveBlock *block, GError **error) {
    g_mutex_lock(&partition->lock);
    bool ok = load_deletes(execution, file->partition, partition, error);
    g_mutex_unlock(&partition->lock);
    size_t n_rows = ok && may_have_dead_rows(&partition->deleted, file, number, block)
                        ? file->index->block_rows[number]
                        : 0;
    if (!ok || !skep_budget_charge(&execution->budget, bitmap_bytes(n_rows), error))
        return NULL;
    Bitmap *bitmap = g_atomic_rc_box_alloc0(bitmap_bytes(n_rows));
    bitmap->n_bits = n_rows;
    ok = n_rows == 0 || visit_ids(execution, file, number, block, strike_deleted,
                                  &(Striker){&partition->deleted, bitmap}, error);
    skep_budget_refund(&execution->budget, bitmap_bytes(n_rows));
    if (ok && skep_bits_count(bitmap->bits, n_rows) < n_rows)
        return bitmap;
    g_atomic_rc_box_release(bitmap);
    return ok ? g_atomic_rc_box_new0(Bitmap) : NULL;
}

bool skep_live_block_open(SkepLiveRows *rows, const SkepTableFile *file, uint32_t block, bool wants_ids,
                          SkepLiveBlock *out, GError **error) {
    const SkepAcidView *view = file->partition->acid;
    Partition *partition = &rows->partitions[file->partition - rows->scan->partitions];
    bool is_filtered = view->deletes.n_files || hides_writes(view);
    *out = (SkepLiveBlock){.is_unnumbered = !skep_orc_holds_events(file->index)};
    bool has_original_name = skep_original_bucket(file->status->path) != UINT32_MAX;
    if (has_original_name && !out->is_unnumbered)
        return skep_fail(error, SKEP_ERROR_CORRUPT,
                         "%s is named as a plain file, and holds the events of a transactional table",
                         file->status->path);
    is_filtered &= has_original_name || !out->is_unnumbered; /* no event can name a row that has no id */
    g_mutex_lock(&partition->lock);
    digest_view(view, partition);
    bool ok = out->is_unnumbered ? !(wants_ids || is_filtered) ||
                                       find_first_id(partition, file, block, &out->first_id, error)
                                 : check_holds_inserts(file, block, error);
    g_mutex_unlock(&partition->lock);
    if (!ok || !is_filtered)
        return ok;

    SkepDigest key = partition->digest;
    skep_digest_add_file(&key, file->status);
    skep_digest_add_number(&key, block);
    skep_digest_add_number(&key, (uint64_t)out->first_id.row);
    Bitmap *bitmap = skep_lru_get(&bitmaps, key);
    if (!bitmap) {
        if (!(bitmap = make_bitmap(rows->execution, partition, file, block, out, error)))
            return false;
        if (partition->is_settled && file->is_settled)
            skep_lru_put(&bitmaps, key, bitmap, bitmap_bytes(bitmap->n_bits));
    }
    if (bitmap->n_bits)
        out->live = bitmap->bits;
    else
        g_atomic_rc_box_release(bitmap);
    return true;
}

void skep_live_block_close(SkepLiveBlock *block) {
    if (block->live)
        g_atomic_rc_box_release((char *)block->live - offsetof(Bitmap, bits));
    *block = (SkepLiveBlock){0};
}
