/* The table of cells. */
#include "storage/formats/serdes/split.h"

#define SPARE_CELLS                                                                                          \
    8 /* between columns, so that a record's cells do not all fall in one set of the cache                   \
       */
#define SHOWN_BYTES 60

void *skep_splitter_new(size_t n_bytes, const SkepReadSpec *spec, SkepSplit split, bool has_null_text,
                        GError **error) {
    SkepCellReader *reader = skep_cell_reader_new(spec, error);
    if (!reader)
        return NULL;
    if (!has_null_text)
        reader->dialect.null.length = SIZE_MAX;
    SkepSplitter *splitter = g_malloc0(n_bytes);
    *splitter = (SkepSplitter){.spec = spec,
                               .split = split,
                               .reader = reader,
                               .n_cut = spec->n_wanted ? spec->wanted[spec->n_wanted - 1] + 1 : 0,
                               .cells = g_new(SkepSpan *, spec->layout->n_fields)};
    return splitter;
}

bool skep_splitter_load(void *state, const SkepRecords *records, GError **error G_GNUC_UNUSED) {
    SkepSplitter *splitter = state;
    splitter->records = *records;
    splitter->is_split = false;
    skep_cell_reader_advance(splitter->reader);
    return true;
}

bool skep_splitter_split(SkepSplitter *splitter, GError **error) {
    if (splitter->is_split)
        return true;
    const SkepReadSpec *spec = splitter->spec;
    size_t stride = splitter->records.n_records + SPARE_CELLS,
           n_bytes = (spec->n_wanted + 1) * stride * sizeof(SkepSpan);
    if (!skep_buffer_reserve(&splitter->buffer, spec->budget, n_bytes, error))
        return false;
    SkepSpan *cells = memset(splitter->buffer.data, 0xFF, n_bytes); /* SKEP_NO_CELL */
    for (uint32_t field = 0; field < spec->layout->n_fields; field++)
        splitter->cells[field] = cells;
    for (uint32_t i = 0; i < spec->n_wanted; i++)
        splitter->cells[spec->wanted[i]] = cells + (i + 1) * stride;
    splitter->is_split = true;
    return splitter->split(splitter, error);
}

const SkepVector *skep_splitter_read(void *state, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error) {
    SkepSplitter *splitter = state;
    if (!skep_splitter_split(splitter, error))
        return NULL;
    return skep_cell_reader_read(splitter->reader, field, splitter->records.bytes, splitter->cells[field],
                                 splitter->records.n_records, selection, arena);
}

void skep_splitter_free(void *state) {
    SkepSplitter *splitter = state;
    if (!splitter)
        return;
    skep_cell_reader_free(splitter->reader);
    skep_buffer_clear(&splitter->buffer);
    g_free(splitter->cells);
    g_free(splitter);
}

bool skep_splitter_fail(const SkepSplitter *splitter, uint32_t record, const char *complaint,
                        GError **error) {
    SkepSpan span = splitter->records.spans[record];
    g_autofree char *shown =
        g_utf8_make_valid(splitter->records.bytes + span.start, MIN(span.length, SHOWN_BYTES));
    return skep_fail(error, SKEP_ERROR_CORRUPT, "In %s, the line that starts '%s' %s",
                     splitter->spec->file->path, shown, complaint);
}
