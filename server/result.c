/* A result is a list of pieces, each a batch in memory or in a file. Rows added one by one gather in
 * `pending` until they fill a batch or someone reads. */
#include "server/result.h"

#include "common/codec.h"

typedef struct {
    uint32_t n_rows;
    const void *encoded; /* in memory, or else: */
    const SkepBatchFile *file;
    const SkepBatchRecord *record;
} Piece;

struct SkepResult {
    SkepArena *arena;
    uint32_t n_columns;
    SkepResultColumn *columns;
    GArray *pieces;
    GPtrArray *files;
    GArray *pending; /* of SkepValue, row after row */
    SkepArena *pending_arena;

    guint next_piece;
    uint32_t next_row; /* within that piece */
    uint64_t position;
};

static atomic_uint_fast64_t spooled_bytes;

uint64_t skep_results_spooled_bytes(void) {
    return spooled_bytes;
}

static void close_file(void *file) {
    spooled_bytes -= skep_batch_file_size(file);
    skep_batch_file_close(file);
}

SkepResult *skep_result_new(uint32_t n_columns, const SkepResultColumn *columns) {
    SkepResult *result = g_new0(SkepResult, 1);
    result->arena = skep_arena_new();
    result->n_columns = n_columns;
    result->columns = skep_arena_new0(result->arena, SkepResultColumn, n_columns);
    for (uint32_t i = 0; i < n_columns; i++)
        result->columns[i] =
            (SkepResultColumn){skep_arena_strdup(result->arena, columns[i].name), columns[i].type};
    result->pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    result->files = g_ptr_array_new_with_free_func(close_file);
    result->pending = g_array_new(FALSE, FALSE, sizeof(SkepValue));
    return result;
}

SkepResult *skep_result_new_text(const char *first_name, ...) {
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(SkepResultColumn));
    va_list names;
    va_start(names, first_name);
    for (const char *name = first_name; name; name = va_arg(names, const char *)) {
        SkepResultColumn column = {name, skep_type(SKEP_TYPE_STRING)};
        g_array_append_val(columns, column);
    }
    va_end(names);
    return skep_result_new(columns->len, (const SkepResultColumn *)columns->data);
}

SkepResult *skep_result_new_laid_out(const char *layout) {
    g_auto(GStrv) words = g_strsplit(layout, " ", -1);
    guint n_columns = g_strv_length(words);
    SkepResultColumn columns[n_columns];
    for (guint i = 0; i < n_columns; i++) {
        char *type = words[i];
        columns[i].name = strsep(&type, ":");
        columns[i].type = type ? skep_type_parse(type, NULL) : skep_type(SKEP_TYPE_STRING);
    }
    return skep_result_new(n_columns, columns);
}

void skep_result_free(SkepResult *result) {
    if (!result)
        return;
    g_clear_pointer(&result->pending_arena, skep_arena_free);
    g_array_unref(result->pending);
    g_ptr_array_unref(result->files);
    g_array_unref(result->pieces);
    skep_arena_free(result->arena);
    g_free(result);
}

const SkepResultColumn *skep_result_columns(const SkepResult *result, uint32_t *n_columns) {
    *n_columns = result->n_columns;
    return result->columns;
}

static bool store_batch(SkepResult *result, SkepBatch *batch, GError **error) {
    if (batch->n_rows == 0)
        return true;
    SkepBatch *prepared = skep_codec_prepare_batch(batch, error);
    if (!prepared)
        return false;
    void *encoded = skep_arena_buffer(result->arena, skep_codec_batch_size(prepared));
    skep_codec_write_batch(prepared, encoded);
    Piece piece = {.n_rows = batch->n_rows, .encoded = encoded};
    g_array_append_val(result->pieces, piece);
    return true;
}

static void store_pending(SkepResult *result) {
    if (result->pending->len == 0)
        return;
    g_autoptr(SkepArena) arena = g_steal_pointer(&result->pending_arena);
    uint32_t n_rows = result->pending->len / result->n_columns;
    SkepBatch *batch = skep_batch_new(arena, result->n_columns, n_rows);
    SkepValue *values = skep_arena_new0(arena, SkepValue, n_rows);
    for (uint32_t column = 0; column < result->n_columns; column++) {
        for (uint32_t row = 0; row < n_rows; row++)
            values[row] = g_array_index(result->pending, SkepValue, (size_t)row * result->n_columns + column);
        batch->columns[column] = skep_vector_from_values(arena, result->columns[column].type, values, n_rows);
    }
    store_batch(result, batch, NULL); /* only loading a column can fail */
    g_array_set_size(result->pending, 0);
}

static void add_value(SkepResult *result, uint32_t column, SkepValue value) {
    if (!result->pending_arena)
        result->pending_arena = skep_arena_new();
    if (!value.is_null && result->columns[column].type->phys == SKEP_PHYS_STRING)
        value.bytes = skep_arena_copy(result->pending_arena, value.bytes, value.length);
    g_array_append_val(result->pending, value);
    if (result->pending->len == result->n_columns * SKEP_BATCH_ROWS)
        store_pending(result);
}

void skep_result_add_row(SkepResult *result, const SkepValue *values) {
    for (uint32_t column = 0; column < result->n_columns; column++)
        add_value(result, column, values[column]);
}

void skep_result_add_text(SkepResult *result, ...) {
    va_list texts;
    va_start(texts, result);
    for (uint32_t column = 0; column < result->n_columns; column++) {
        const char *text = va_arg(texts, const char *);
        add_value(result, column,
                  (SkepValue){.is_null = !text, .bytes = text, .length = text ? (uint32_t)strlen(text) : 0});
    }
    va_end(texts);
}

void skep_result_add_file(SkepResult *result, SkepBatchFile *file) {
    store_pending(result);
    g_ptr_array_add(result->files, file);
    spooled_bytes += skep_batch_file_size(file);
    size_t n_records = 0;
    const SkepBatchRecord *records = skep_batch_file_records(file, &n_records);
    for (size_t i = 0; i < n_records; i++) {
        Piece piece = {.n_rows = (uint32_t)records[i].n_rows, .file = file, .record = &records[i]};
        if (piece.n_rows > 0)
            g_array_append_val(result->pieces, piece);
    }
}

bool skep_result_add_batch(SkepResult *result, SkepBatch *batch, GError **error) {
    store_pending(result);
    return store_batch(result, batch, error);
}

/* Within one piece. */
static void advance(SkepResult *result, uint32_t n_rows) {
    result->position += n_rows;
    result->next_row += n_rows;
    if (result->next_row == g_array_index(result->pieces, Piece, result->next_piece).n_rows) {
        result->next_piece++;
        result->next_row = 0;
    }
}

SkepBatch *skep_result_next(SkepResult *result, uint64_t max_rows, SkepArena *arena, GError **error) {
    store_pending(result);
    if (result->next_piece == result->pieces->len)
        return skep_batch_new(arena, result->n_columns, 0);
    const Piece *piece = &g_array_index(result->pieces, Piece, result->next_piece);
    SkepBatch *batch = piece->encoded ? skep_codec_read_batch(arena, piece->encoded)
                                      : skep_batch_file_read(piece->file, piece->record, arena, error);
    if (!batch)
        return NULL;
    uint32_t n_rows = (uint32_t)MIN(max_rows, piece->n_rows - result->next_row);
    if (n_rows < piece->n_rows)
        batch = skep_batch_slice(batch, result->next_row, n_rows);
    if (!skep_batch_load_all(batch, error))
        return NULL;
    advance(result, n_rows);
    return batch;
}

void skep_result_seek(SkepResult *result, uint64_t position) {
    store_pending(result);
    if (position < result->position)
        result->position = result->next_piece = result->next_row = 0;
    while (result->position < position && result->next_piece < result->pieces->len) {
        uint32_t n_left = g_array_index(result->pieces, Piece, result->next_piece).n_rows - result->next_row;
        advance(result, (uint32_t)MIN(n_left, position - result->position));
    }
}

uint64_t skep_result_n_rows(const SkepResult *result) {
    uint64_t n_rows = result->pending->len ? result->pending->len / result->n_columns : 0;
    for (guint i = 0; i < result->pieces->len; i++)
        n_rows += g_array_index(result->pieces, Piece, i).n_rows;
    return n_rows;
}
