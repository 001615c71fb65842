/* A chunk has a dictionary for all of its pages or for none, so that a reader's codes hold throughout. */
#include "storage/formats/parquet/staging.h"

#define VALUES_PER_ENTRY 4 /* the fewest for which a dictionary pays */
#define GROUPS_BETWEEN_TRIES 8
#define MAX_PAGE_BYTES ((size_t)1 << 30)

bool skep_parquet_staging_init(SkepParquetStaging *staging, GError **error) {
    staging->pages = g_array_new(false, false, sizeof(SkepParquetStagedPage));
    staging->dictionary.budget = staging->budget;
    return skep_parquet_choose_form(staging->field.type, staging->options, &staging->form) ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                     "Column %s holds the type %s, which cannot be written as Parquet", staging->field.name,
                     staging->field.type->name);
}

static bool is_coded(const SkepParquetStaging *staging) {
    return staging->n_plain_groups == 0 && staging->options->dictionary_bytes > 0 &&
           staging->form.physical != SKEP_PARQUET_BOOLEAN;
}

static size_t measure(const SkepParquetStaging *staging, const SkepVector *values, SkepArena *arena) {
    size_t size = staging->form.value_bytes;
    return size ? size * values->n_rows : skep_parquet_measure(values, arena);
}

static bool append_plain(const SkepParquetStaging *staging, const SkepVector *values, size_t n_bytes,
                         SkepBytes *out, SkepArena *arena, GError **error) {
    uint8_t *room = skep_bytes_room(out, staging->budget, n_bytes, error);
    if (!room)
        return false;
    skep_parquet_put_plain(staging->form, values, room, arena);
    out->size += n_bytes;
    return true;
}

/* Dictionaries */

/* A page's bounds are those of the entries that it uses. */
static void bound_coded_pages(SkepParquetStaging *staging, SkepArena *arena) {
    uint32_t n_entries = skep_parquet_dictionary_count(&staging->dictionary);
    const uint32_t *codes = staging->values.buffer.data;
    for (guint i = 0; i < staging->pages->len; i++) {
        SkepParquetStagedPage *page = skep_parquet_staged_page(staging, i);
        size_t start = page->start.n_values, n_codes = page->end.n_values - start;
        if (n_codes == 0)
            continue;
        SkepArenaMark mark = skep_arena_mark(arena);
        SkepSelection used = {codes + start, (uint32_t)n_codes, NULL};
        if (n_entries < n_codes) {
            int8_t *is_used = memset(skep_arena_buffer(arena, n_entries), 0, n_entries);
            for (size_t k = 0; k < n_codes; k++)
                is_used[codes[start + k]] = 1;
            uint64_t *mask = skep_bits_new(arena, n_entries, false);
            skep_bits_from_bytes(mask, is_used, n_entries);
            used = skep_selection_from_mask(arena, mask, n_entries);
        }
        skep_parquet_bounds_add(&page->bounds, staging->form,
                                skep_parquet_dictionary_values(&staging->dictionary, &used, arena));
        skep_arena_release(arena, mark);
    }
}

static void clear_dictionary(SkepParquetStaging *staging) {
    skep_parquet_dictionary_clear(&staging->dictionary);
    skep_bytes_clear(&staging->entries);
}

/* Turns the codes into PLAIN values. */
static bool drop_dictionary(SkepParquetStaging *staging, SkepArena *arena, GError **error) {
    bound_coded_pages(staging, arena);
    SkepBytes codes = staging->values;
    staging->values = (SkepBytes){0};
    bool ok = true;
    for (size_t start = 0; ok && start < staging->total.n_values; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(arena);
        SkepSelection some = {(const uint32_t *)codes.buffer.data + start,
                              (uint32_t)MIN(staging->total.n_values - start, SKEP_BATCH_ROWS), NULL};
        const SkepVector *values = skep_parquet_dictionary_values(&staging->dictionary, &some, arena);
        ok = append_plain(staging, values, measure(staging, values, arena), &staging->values, arena, error);
        skep_arena_release(arena, mark);
    }
    skep_bytes_clear(&codes);
    clear_dictionary(staging);
    staging->n_plain_groups = GROUPS_BETWEEN_TRIES;
    return ok;
}

static bool append_coded(SkepParquetStaging *staging, const SkepVector *values, SkepArena *arena,
                         GError **error) {
    SkepParquetDictionary *dictionary = &staging->dictionary;
    size_t n_bytes = values->n_rows * sizeof(uint32_t);
    uint32_t n_before = skep_parquet_dictionary_count(dictionary);
    uint32_t *codes = (uint32_t *)skep_bytes_room(&staging->values, staging->budget, n_bytes, error);
    if (!codes || !skep_parquet_dictionary_add(dictionary, values, codes, arena, error))
        return false;
    staging->values.size += n_bytes;
    uint32_t n_entries = skep_parquet_dictionary_count(dictionary);
    if (n_entries == n_before)
        return true;
    SkepSelection added = skep_selection_range(arena, n_before, n_entries - n_before);
    const SkepVector *entries = skep_parquet_dictionary_values(dictionary, &added, arena);
    n_bytes = measure(staging, entries, arena);
    if (n_entries > MAX(staging->options->group_rows, staging->total.n_values) / VALUES_PER_ENTRY ||
        staging->entries.size + n_bytes > staging->options->dictionary_bytes)
        return drop_dictionary(staging, arena, error);
    return append_plain(staging, entries, n_bytes, &staging->entries, arena, error);
}

/* Pages */

static SkepParquetStagedPage *page_for(SkepParquetStaging *staging, uint32_t n_rows) {
    guint n_pages = staging->pages->len;
    SkepParquetStagedPage *last = n_pages ? skep_parquet_staged_page(staging, n_pages - 1) : NULL;
    if (last && last->end.n_rows - last->start.n_rows + n_rows <= staging->options->page_rows &&
        last->end.n_bytes - last->start.n_bytes < staging->options->page_bytes)
        return last;
    g_array_append_vals(staging->pages, &(SkepParquetStagedPage){.start = staging->total}, 1);
    return skep_parquet_staged_page(staging, n_pages);
}

bool skep_parquet_staging_append(SkepParquetStaging *staging, uint32_t n_rows,
                                 const SkepParquetLevels *levels, const SkepVector *values, SkepArena *arena,
                                 GError **error) {
    size_t n_bytes = values->n_rows ? measure(staging, values, arena) : 0;
    if (n_bytes > MAX_PAGE_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT, "A value of column %s takes over 1 GB",
                         staging->field.name);
    SkepParquetStagedPage *page = page_for(staging, n_rows);
    SkepParquetCut total = staging->total;
    page->end = staging->total = (SkepParquetCut){total.n_rows + n_rows, total.n_levels + levels->n_levels,
                                                  total.n_values + values->n_rows, total.n_bytes + n_bytes};
    if (!skep_bytes_append(&staging->definitions, staging->budget, levels->definitions, levels->n_levels,
                           error) ||
        !skep_bytes_append(&staging->repetitions, staging->budget, levels->repetitions,
                           staging->max_repetition ? levels->n_levels : 0, error))
        return false;
    if (values->n_rows == 0)
        return true;
    if (is_coded(staging))
        return append_coded(staging, values, arena, error);
    values = skep_vector_flatten(arena, values);
    skep_parquet_bounds_add(&page->bounds, staging->form, values);
    return append_plain(staging, values, n_bytes, &staging->values, arena, error);
}

bool skep_parquet_staging_finish(SkepParquetStaging *staging, SkepArena *arena, GError **error) {
    if (skep_parquet_dictionary_count(&staging->dictionary) > staging->total.n_values / VALUES_PER_ENTRY)
        return drop_dictionary(staging, arena, error);
    if (is_coded(staging))
        bound_coded_pages(staging, arena);
    return true;
}

void skep_parquet_staging_reset(SkepParquetStaging *staging) {
    skep_bytes_clear(&staging->values);
    skep_bytes_clear(&staging->definitions);
    skep_bytes_clear(&staging->repetitions);
    clear_dictionary(staging);
    g_array_set_size(staging->pages, 0);
    staging->total = (SkepParquetCut){0};
    staging->n_plain_groups -= staging->n_plain_groups > 0;
}

void skep_parquet_staging_clear(SkepParquetStaging *staging) {
    skep_parquet_staging_reset(staging);
    g_ptr_array_unref(staging->path);
    g_array_unref(staging->pages);
}
