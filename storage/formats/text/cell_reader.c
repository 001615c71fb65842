/* Parsing cells, and counting each bad value once however often its column is read. */
#include "storage/formats/text/cells.h"

#include "storage/formats/text/nested.h"
#include "storage/formats/text/timestamps.h"

SkepCellReader *skep_cell_reader_new(const SkepReadSpec *spec, GError **error) {
    g_autofree SkepCellReader *reader = g_new0(SkepCellReader, 1);
    if (!skep_text_dialect_init(&reader->dialect, spec->layout, error))
        return NULL;
    const char *formats = reader->dialect.timestamp_formats;
    if (formats && !(reader->timestamp_formats = skep_timestamp_formats_new(formats, error)))
        return NULL;
    reader->spec = spec;
    reader->counted = g_new0(uint64_t *, spec->layout->n_fields);
    return g_steal_pointer(&reader);
}

void skep_cell_reader_advance(SkepCellReader *reader) {
    for (uint32_t i = 0; i < reader->spec->n_wanted; i++)
        g_clear_pointer(&reader->counted[reader->spec->wanted[i]], g_free);
}

void skep_cell_reader_free(SkepCellReader *reader) {
    if (!reader)
        return;
    skep_cell_reader_advance(reader);
    g_clear_pointer(&reader->timestamp_formats, g_ptr_array_unref);
    g_free(reader->counted);
    g_free(reader);
}

static uint64_t *counted_rows(SkepCellReader *reader, uint32_t field) {
    if (!reader->counted[field])
        reader->counted[field] = g_new0(uint64_t, skep_bits_words(SKEP_BATCH_ROWS));
    return reader->counted[field];
}

SkepTextFields skep_cell_reader_begin(SkepCellReader *reader, uint32_t field, const char *text,
                                      uint32_t n_cells, SkepArena *arena) {
    const SkepReadSpec *spec = reader->spec;
    SkepTextFields fields = {.dialect = &reader->dialect,
                             .environment = spec->environment,
                             .timestamp_formats = reader->timestamp_formats,
                             .text = text,
                             .spans = skep_arena_array(arena, SkepSpan, n_cells),
                             .n_fields = n_cells,
                             .valid = skep_bits_new(arena, n_cells, true)};
    /* Parts do not know their rows, so they are counted on a window's first reading. */
    if (skep_type_is_nested(spec->layout->fields[field].type) && !reader->counted[field]) {
        counted_rows(reader, field);
        fields.bad_parts = &spec->bad_values[field];
    }
    return fields;
}

void skep_cell_reader_count_bad(SkepCellReader *reader, uint32_t field, const SkepTextFields *fields,
                                const uint32_t *rows) {
    skep_text_count_bad(fields, rows, counted_rows(reader, field), &reader->spec->bad_values[field]);
}

const SkepVector *skep_cell_reader_parse(SkepCellReader *reader, uint32_t field, const SkepTextFields *fields,
                                         const uint32_t *rows, SkepArena *arena) {
    const SkepVector *vector =
        skep_text_parse_any(fields, reader->spec->layout->fields[field].type, 1, arena);
    if (vector->valid)
        skep_cell_reader_count_bad(reader, field, fields, rows);
    return vector;
}

const SkepVector *skep_cell_reader_read(SkepCellReader *reader, uint32_t field, const char *text,
                                        const SkepSpan *cells, uint32_t n_rows,
                                        const SkepSelection *selection, SkepArena *arena) {
    const uint32_t *rows = selection ? selection->rows : NULL;
    SkepTextFields fields =
        skep_cell_reader_begin(reader, field, text, selection ? selection->n_rows : n_rows, arena);
    SkepNullText null = reader->dialect.null;
    for (size_t i = 0, n = fields.n_fields; i < n; i++) {
        SkepSpan cell = cells[rows ? rows[i] : i];
        if (cell.start == SKEP_NO_CELL || skep_text_is_null(&null, text + cell.start, cell.length)) {
            cell = (SkepSpan){0, 0};
            skep_bit_clear(fields.valid, i);
        }
        fields.spans[i] = cell;
    }
    return skep_cell_reader_parse(reader, field, &fields, rows, arena);
}
