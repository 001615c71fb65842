/* A window of rows is cut into pieces, one for each page that it overlaps; a piece's rows are mapped past the
 * NULLs to values; and the values are decoded. Each step passes the selection on, so a page with no selected
 * row is never loaded. Pages are kept until a window starts after them, because strings point into them and a
 * window may be read again. */
#include "storage/formats/parquet/column.h"

#include "common/builder.h"
#include "common/list.h"
#include "storage/formats/dense.h"
#include "storage/formats/parquet/page.h"
#include "storage/formats/parquet/runs.h"
#include "storage/formats/parquet/values.h"

/* How far to decompress past a string that is not ready. */
#define STRING_STEP_BYTES 32768

/* A place among values that can only be read in order. */
typedef struct {
    uint32_t position;
    size_t offset; /* of a PLAIN string */
    SkepRuns runs; /* of dictionary codes */
} Cursor;

typedef struct Page {
    struct Page *next;
    SkepParquetPage data;
    uint32_t first_row;
    bool is_loaded;
    uint32_t counted_rows, counted_values; /* there are so many values in the first so many rows */
    Cursor start, end;                     /* of the last piece that was read */
    SkepUnpacker unpacker;
} Page;

struct SkepParquetColumnReader {
    SkepParquetPages pages;
    SkepParquetPageIndex *page_index;
    SkepParquetDecoder decoder;
    Page *first, *last;
    uint32_t n_found_rows, n_rows;

    Page *dictionary_page;
    SkepBuilder *entries;
    const SkepVector *dictionary; /* with NULLs where an entry does not fit the field */
    uint64_t dictionary_id;
};

/* Values [first, first + n_values) of a page, of which `selection` (NULL: all) picks at least one. */
typedef struct {
    Page *page;
    uint32_t first, n_values;
    const SkepSelection *selection;
} Piece;

static void page_free(Page *page) {
    if (page)
        skep_parquet_page_clear(&page->data);
    g_free(page);
}

SkepParquetColumnReader *skep_parquet_column_new(SkepParquetPageIndex *page_index, GError **error) {
    g_autofree SkepParquetColumnReader *reader = g_new0(SkepParquetColumnReader, 1);
    const SkepReadSpec *spec = page_index->spec;
    const SkepParquetColumn *leaf = page_index->column;
    const SkepParquetIndex *index = (const SkepParquetIndex *)spec->index;
    reader->page_index = page_index;
    reader->n_rows = page_index->chunk->n_levels;
    if (!skep_parquet_decoder_init(&reader->decoder, index, leaf, spec->environment, error) ||
        !skep_parquet_pages_init(&reader->pages, spec, leaf, error))
        return NULL;
    return g_steal_pointer(&reader);
}

static void drop_pages_before(SkepParquetColumnReader *reader, uint32_t row) {
    while (reader->first && reader->first->first_row + reader->first->data.n_levels <= row) {
        Page *page = reader->first;
        reader->first = page->next;
        page_free(page);
    }
}

void skep_parquet_column_free(SkepParquetColumnReader *reader) {
    if (!reader)
        return;
    drop_pages_before(reader, UINT32_MAX);
    page_free(reader->dictionary_page);
    g_clear_pointer(&reader->entries, skep_builder_free);
    g_free(reader);
}

/* Finds the next page, or with an offset index goes straight to the one that holds `row`. The chunk's first
 * page is never passed, since it may be the dictionary. */
static bool next_page(SkepParquetColumnReader *reader, uint32_t row, SkepParquetPage *data, GError **error) {
    SkepParquetPages *pages = &reader->pages;
    const SkepParquetPageEntry *entry = NULL;
    if (row > reader->n_found_rows && pages->column->max_repetition == 0 &&
        pages->next_offset > reader->page_index->chunk->offset &&
        !skep_parquet_find_page(reader->page_index, row, &entry, error))
        return false;
    if (!entry || entry->first_row <= reader->n_found_rows)
        return skep_parquet_pages_next(pages, data, error);
    pages->next_offset = entry->offset;
    reader->n_found_rows = entry->first_row;
    return skep_parquet_pages_next(pages, data, error) &&
           (data->n_levels == entry->n_rows ||
            skep_fail(error, SKEP_ERROR_CORRUPT, "its offset index does not match its pages"));
}

/* Adds the pages that overlap rows [start, end). */
static bool find_pages(SkepParquetColumnReader *reader, uint32_t start, uint32_t end, GError **error) {
    while (reader->n_found_rows < end) {
        SkepParquetPage data;
        if (!next_page(reader, start, &data, error))
            return false;
        bool is_dictionary = data.kind == SKEP_PARQUET_DICTIONARY_PAGE;
        if (is_dictionary ? reader->dictionary_page != NULL
                          : data.n_levels > reader->n_rows - reader->n_found_rows)
            return skep_fail(error, SKEP_ERROR_CORRUPT, "its pages hold more than the footer says");
        uint32_t first_row = reader->n_found_rows;
        reader->n_found_rows += is_dictionary ? 0 : data.n_levels;
        if (!is_dictionary && (data.n_levels == 0 || reader->n_found_rows <= start))
            continue;
        Page *page = g_new(Page, 1);
        *page = (Page){.data = data, .first_row = first_row};
        if (is_dictionary) {
            reader->dictionary_page = page;
        } else {
            *(reader->first ? &reader->last->next : &reader->first) = page;
            reader->last = page;
        }
    }
    return true;
}

/* Returns the cursor to move to the piece's start, which is the furthest that has not passed it. */
static Cursor *nearest_cursor(const Piece *piece) {
    Page *page = piece->page;
    if (page->end.position <= piece->first)
        page->start = page->end;
    return &page->start;
}

/* PLAIN values */

/* Moves the cursor to `position`. Notes where each string's bytes start, unless `starts` is NULL. */
SKEP_INLINE bool walk_strings(SkepParquetPage *page, Cursor *cursor, uint32_t position, const char **starts,
                              GError **error) {
    size_t offset = cursor->offset, n_strings = position - cursor->position;
    for (size_t i = 0; i < n_strings;) {
        const uint8_t *values = page->values;
        for (size_t n_ready = page->n_ready; i < n_strings && offset + 4 <= n_ready; i++) {
            if (starts)
                starts[i] = (const char *)values + offset + 4;
            offset += 4 + (size_t)skep_read_u32(values + offset);
        }
        size_t needed = i < n_strings ? offset + 4 : offset;
        if (needed > page->n_ready &&
            !skep_parquet_page_need(page, MAX(needed, MIN(needed + STRING_STEP_BYTES, page->value_bytes)),
                                    error))
            return false;
    }
    *cursor = (Cursor){.position = position, .offset = offset};
    return true;
}

SKEP_INLINE SkepString string_at(const char *start) {
    return skep_string(start, skep_read_u32(start - 4));
}

static const SkepVector *read_strings(const Piece *piece, SkepArena *arena, GError **error) {
    Page *page = piece->page;
    const char **starts = skep_arena_array(arena, const char *, piece->n_values);
    if (!walk_strings(&page->data, nearest_cursor(piece), piece->first, NULL, error))
        return NULL;
    page->end = page->start;
    if (!walk_strings(&page->data, &page->end, piece->first + piece->n_values, starts, error))
        return NULL;

    const uint32_t *rows = piece->selection ? piece->selection->rows : NULL;
    size_t n_rows = rows ? piece->selection->n_rows : piece->n_values;
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_STRING, (uint32_t)n_rows);
    SkepString *restrict out = vector->data;
    for (size_t i = 0; i < n_rows; i++)
        out[i] = string_at(starts[rows ? rows[i] : i]);
    return vector;
}

static const SkepVector *read_booleans(const Piece *piece, SkepArena *arena, GError **error) {
    if (!skep_parquet_page_need(&piece->page->data, (piece->first + piece->n_values + 7) / 8, error))
        return NULL;
    size_t n_before = piece->first % 8, n_bits = n_before + piece->n_values;
    uint64_t *bits = skep_arena_array(arena, uint64_t, skep_bits_words(n_bits));
    memcpy(bits, piece->page->data.values + piece->first / 8, (n_bits + 7) / 8);
    int8_t *bytes = skep_arena_array(arena, int8_t, n_bits);
    skep_bits_to_bytes(bytes, bits, n_bits);
    SkepVector *vector = skep_vector_wrap(arena, SKEP_PHYS_I8, piece->n_values, bytes + n_before);
    vector->min = 0;
    vector->max = 1;
    return skep_vector_take(arena, vector, piece->selection);
}

static const SkepVector *read_plain(SkepParquetColumnReader *reader, const Piece *piece, SkepArena *arena,
                                    GError **error) {
    const SkepParquetColumn *column = reader->pages.column;
    SkepParquetPage *data = &piece->page->data;
    size_t size = column->value_bytes;
    if (size > 0) {
        if (!skep_parquet_page_need(data, (piece->first + piece->n_values) * size, error))
            return NULL;
        return skep_parquet_decode_fixed(&reader->decoder, data->values + piece->first * size,
                                         piece->n_values, piece->selection, arena, error);
    }
    const SkepVector *stored = column->physical == SKEP_PARQUET_BOOLEAN ? read_booleans(piece, arena, error)
                                                                        : read_strings(piece, arena, error);
    return stored ? skep_parquet_decode_vector(&reader->decoder, stored, arena, error) : NULL;
}

/* Dictionaries */

static bool load_dictionary(SkepParquetColumnReader *reader, SkepArena *arena, GError **error) {
    Page *page = reader->dictionary_page;
    if (!page || page->data.n_levels == 0)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "a page needs a dictionary, and there is none");
    if (!skep_parquet_page_load(&reader->pages, &page->data, error))
        return false;
    uint32_t n_entries = page->data.n_values;
    reader->entries = skep_builder_new(reader->pages.column->field_type, reader->pages.budget);
    skep_builder_expect(reader->entries, MIN(n_entries, page->data.value_bytes));
    for (uint32_t first = 0; first < n_entries; first += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(arena);
        Piece piece = {page, first, MIN(n_entries - first, SKEP_BATCH_ROWS), NULL};
        const SkepVector *entries = read_plain(reader, &piece, arena, error);
        if (!entries || !skep_builder_append(reader->entries, entries, arena, error))
            return false;
        skep_arena_release(arena, mark);
    }
    skep_parquet_page_clear(&page->data);
    reader->dictionary = skep_builder_vector(reader->entries);
    reader->dictionary_id = skep_dictionary_id_new();
    return true;
}

static bool start_codes(SkepParquetColumnReader *reader, Page *page, SkepArena *arena, GError **error) {
    SkepParquetPage *data = &page->data;
    if ((!reader->dictionary && !load_dictionary(reader, arena, error)) ||
        !skep_parquet_page_need(data, MAX(data->value_bytes, 1), error))
        return false;
    if (data->values[0] > 32)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "dictionary codes claim %d bits", data->values[0]);
    skep_unpacker_init(&page->unpacker, data->values[0],
                       skep_phys_for_range(0, reader->dictionary->n_rows - 1));
    page->end.runs = (SkepRuns){.at = data->values + 1, .end = data->values + data->value_bytes};
    return true;
}

SKEP_INLINE void find_greatest_body(const void *codes, SkepPhys phys, size_t n_codes, uint32_t *greatest) {
    uint8_t of_8 = 0;
    uint16_t of_16 = 0;
    uint32_t of_32 = 0;
    for (size_t i = 0; phys == SKEP_PHYS_I8 && i < n_codes; i++)
        of_8 = MAX(of_8, ((const uint8_t *)codes)[i]);
    for (size_t i = 0; phys == SKEP_PHYS_I16 && i < n_codes; i++)
        of_16 = MAX(of_16, ((const uint16_t *)codes)[i]);
    for (size_t i = 0; phys == SKEP_PHYS_I32 && i < n_codes; i++)
        of_32 = MAX(of_32, ((const uint32_t *)codes)[i]);
    *greatest = of_8 | of_16 | of_32;
}
SKEP_DEFINE_KERNEL(find_greatest, (const void *codes, SkepPhys phys, size_t n_codes, uint32_t *greatest),
                   (codes, phys, n_codes, greatest))

/* Unpacking every code and then selecting costs less than finding the selected ones in their runs. */
static const SkepVector *read_codes(const Piece *piece, uint32_t n_entries, SkepArena *arena,
                                    GError **error) {
    Page *page = piece->page;
    SkepVector *codes = skep_vector_new(arena, page->unpacker.lanes, piece->n_values);
    Cursor *start = nearest_cursor(piece);
    bool ok = skep_runs_read(&start->runs, &page->unpacker, NULL, piece->first - start->position);
    start->position = piece->first;
    page->end = (Cursor){.position = piece->first + piece->n_values, .runs = start->runs};
    uint32_t greatest = UINT32_MAX;
    if (ok && skep_runs_read(&page->end.runs, &page->unpacker, codes->data, piece->n_values))
        find_greatest(codes->data, codes->phys, codes->n_rows, &greatest);
    if (greatest >= n_entries) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "the dictionary codes of a page are damaged");
        return NULL;
    }
    codes->min = 0;
    codes->max = n_entries - 1;
    return skep_vector_take(arena, codes, piece->selection);
}

static const SkepVector *read_coded(const SkepParquetColumnReader *reader, const Piece *piece,
                                    SkepArena *arena, GError **error) {
    const SkepVector *dictionary = reader->dictionary;
    const SkepVector *codes = read_codes(piece, dictionary->n_rows, arena, error);
    if (!codes)
        return NULL;
    if (dictionary->valid) {
        SkepSelection entries = {skep_vector_resize(arena, codes, SKEP_PHYS_I32)->data, codes->n_rows, NULL};
        return skep_vector_take(arena, dictionary, &entries);
    }
    const SkepVector *coded = skep_vector_encode(arena, codes, dictionary, reader->dictionary_id);
    return dictionary->phys == SKEP_PHYS_STRING ? coded : skep_vector_flatten(arena, coded);
}

/* Rows and NULLs */

static const SkepVector *read_values(SkepParquetColumnReader *reader, const Piece *piece, SkepArena *arena,
                                     GError **error) {
    return skep_parquet_page_is_coded(&piece->page->data) ? read_coded(reader, piece, arena, error)
                                                          : read_plain(reader, piece, arena, error);
}

static uint32_t count_values_before(Page *page, uint32_t row) {
    const uint64_t *valid = page->data.valid + page->counted_rows / 64;
    uint32_t n_whole = row / 64 * 64 - page->counted_rows;
    page->counted_values += (uint32_t)skep_bits_count(valid, n_whole);
    page->counted_rows += n_whole;
    return page->counted_values + (uint32_t)skep_bits_count(valid + n_whole / 64, row % 64);
}

/* A NULL reads a neighbouring value, and is then masked. */
static const SkepVector *read_with_nulls(SkepParquetColumnReader *reader, const Piece *rows, SkepArena *arena,
                                         GError **error) {
    const SkepSelection *selection = rows->selection;
    uint32_t n_selected = selection ? selection->n_rows : rows->n_values;
    const uint64_t *valid = skep_bits_slice(arena, rows->page->data.valid, rows->first, rows->n_values);
    Piece values = {rows->page, count_values_before(rows->page, rows->first),
                    (uint32_t)skep_bits_count(valid, rows->n_values), selection};
    if (values.n_values == rows->n_values)
        return read_values(reader, &values, arena, error);
    if (values.n_values == 0)
        return skep_vector_nulls(arena, reader->pages.column->field_type, n_selected);

    uint32_t *ranks = skep_arena_array(arena, uint32_t, skep_bits_words(rows->n_values) * 64);
    skep_rank_rows(valid, rows->n_values, values.n_values - 1, ranks);
    SkepVector *ranked = skep_vector_wrap(arena, SKEP_PHYS_I32, rows->n_values, ranks);
    ranked->valid = valid;
    const SkepVector *picked = skep_vector_take(arena, ranked, selection);
    values.selection = &(SkepSelection){picked->data, n_selected, NULL};
    const SkepVector *vector = read_values(reader, &values, arena, error);
    return vector && picked->valid ? skep_vector_mask(arena, vector, picked->valid) : vector;
}

static bool load_page(SkepParquetColumnReader *reader, Page *page, SkepArena *arena, GError **error) {
    if (page->is_loaded)
        return true;
    page->is_loaded = true;
    bool has_values = reader->pages.column->type->kind != SKEP_TYPE_VOID;
    return skep_parquet_page_load(&reader->pages, &page->data, error) &&
           (!has_values || !skep_parquet_page_is_coded(&page->data) || page->data.n_values == 0 ||
            start_codes(reader, page, arena, error));
}

/* Here the piece counts rows, not values. */
static const SkepVector *read_rows(SkepParquetColumnReader *reader, const Piece *rows, SkepArena *arena,
                                   GError **error) {
    Page *page = rows->page;
    if (!load_page(reader, page, arena, error))
        return NULL;
    return page->data.valid ? read_with_nulls(reader, rows, arena, error)
                            : read_values(reader, rows, arena, error);
}

/* Windows that span pages */

static bool ascends(const SkepSelection *selection) {
    for (uint32_t i = 1; !selection->mask && i < selection->n_rows; i++) {
        if (selection->rows[i] < selection->rows[i - 1])
            return false;
    }
    return true;
}

/* Takes from the front of an ascending selection its rows before `end`, counted from `start`. */
static SkepSelection split_selection(SkepSelection *rest, uint32_t start, uint32_t end, SkepArena *arena) {
    uint32_t n_rows = 0;
    while (n_rows < rest->n_rows && rest->rows[n_rows] < end)
        n_rows++;
    uint32_t *rows = skep_arena_array(arena, uint32_t, n_rows);
    for (uint32_t i = 0; i < n_rows; i++)
        rows[i] = rest->rows[i] - start;
    rest->rows = n_rows ? rest->rows + n_rows : rest->rows; /* which may be NULL */
    rest->n_rows -= n_rows;
    if (!rest->mask)
        return (SkepSelection){rows, n_rows, NULL};
    uint32_t n_bits = end - start, last = (n_bits - 1) / 64;
    uint64_t *mask = skep_bits_copy(arena, skep_bits_slice(arena, rest->mask, start, n_bits), n_bits);
    mask[last] &= skep_bits_live(last, n_bits);
    return (SkepSelection){rows, n_rows, mask};
}

static const SkepVector *read_pages(SkepParquetColumnReader *reader, uint32_t first_row, uint32_t n_rows,
                                    const SkepSelection *selection, SkepArena *arena, GError **error) {
    const SkepVector **parts = NULL;
    uint32_t n_parts = 0, done = 0;
    SkepSelection rest = selection ? *selection : (SkepSelection){0};
    for (Page *page = reader->first; done < n_rows; page = page->next) {
        uint32_t first = first_row + done - page->first_row,
                 n = MIN(page->data.n_levels - first, n_rows - done);
        SkepSelection selected = split_selection(&rest, done, done + n, arena);
        done += n;
        if (selection && selected.n_rows == 0)
            continue;
        const SkepVector *part =
            read_rows(reader, &(Piece){page, first, n, selection ? &selected : NULL}, arena, error);
        if (!part)
            return NULL;
        skep_arena_append(arena, parts, n_parts, part);
    }
    return skep_vector_concat(arena, parts, n_parts);
}

const SkepVector *skep_parquet_column_read(SkepParquetColumnReader *reader, uint32_t first_row,
                                           uint32_t n_rows, const SkepSelection *selection, SkepArena *arena,
                                           GError **error) {
    if (reader->pages.column->type->kind == SKEP_TYPE_VOID)
        return skep_vector_nulls(arena, reader->pages.column->field_type,
                                 selection ? selection->n_rows : n_rows);
    drop_pages_before(reader, first_row);
    if (!find_pages(reader, first_row, first_row + n_rows, error))
        return NULL;
    Page *page = reader->first;
    if (!page->next)
        return read_rows(reader, &(Piece){page, first_row - page->first_row, n_rows, selection}, arena,
                         error);
    if (!selection || ascends(selection))
        return read_pages(reader, first_row, n_rows, selection, arena, error);
    const SkepVector *all = read_pages(reader, first_row, n_rows, NULL, arena, error);
    return all ? skep_vector_take(arena, all, selection) : NULL;
}

/* Finds where the table's row after the next `n_rows` starts, or else the end. */
static bool pass_rows(SkepParquetColumnReader *reader, uint32_t first_level, uint32_t n_rows, uint32_t *end,
                      SkepArena *arena, GError **error) {
    uint32_t n_started = 0;
    *end = first_level;
    drop_pages_before(reader, first_level);
    for (Page *page = NULL; *end < reader->n_rows;) {
        if (!find_pages(reader, first_level, *end + 1, error))
            return false;
        page = page ? page->next : reader->first;
        if (!load_page(reader, page, arena, error))
            return false;
        const uint8_t *repetitions = page->data.repetitions.data;
        for (uint32_t i = *end - page->first_row; i < page->data.n_levels; i++, ++*end) {
            n_started += repetitions[i] == 0;
            if (n_started > n_rows)
                return true;
        }
    }
    return n_started == n_rows ||
           skep_fail(error, SKEP_ERROR_CORRUPT, "its levels hold fewer rows than the footer says");
}

bool skep_parquet_column_levels(SkepParquetColumnReader *reader, uint32_t first_level, uint32_t n_rows,
                                SkepParquetLevels *levels, SkepArena *arena, GError **error) {
    uint32_t end;
    if (!pass_rows(reader, first_level, n_rows, &end, arena, error) ||
        !skep_check_elements(end - first_level, error))
        return false;
    uint8_t *repetitions = skep_arena_buffer(arena, end - first_level),
            *definitions = skep_arena_buffer(arena, end - first_level);
    *levels = (SkepParquetLevels){end - first_level, repetitions, definitions};
    for (const Page *page = reader->first; page && first_level < end; page = page->next) {
        uint32_t first = first_level - page->first_row,
                 n = MIN(page->data.n_levels - first, end - first_level);
        repetitions = mempcpy(repetitions, (const uint8_t *)page->data.repetitions.data + first, n);
        definitions = mempcpy(definitions, (const uint8_t *)page->data.definitions.data + first, n);
        first_level += n;
    }
    return levels->repetitions[0] == 0 ||
           skep_fail(error, SKEP_ERROR_CORRUPT, "its levels start within a row");
}
