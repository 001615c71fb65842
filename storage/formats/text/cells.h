/* LazySimpleSerDe's spelling of one column's values, for whatever finds or lays out the cells: a line, a
 * record, or RCFile's ColumnarSerDe. The layout's properties are those of skep_lazy_simple_keys. */
#pragma once

#include "storage/formats/text/fields.h"

/* The start of a cell that a row lacks, which is NULL. */
#define SKEP_NO_CELL UINT32_MAX

typedef struct SkepCellReader {
    const SkepReadSpec *spec;
    SkepTextDialect dialect; /* another serde may change it */
    GPtrArray *timestamp_formats;
    uint64_t **counted; /* by field: NULL, or the rows of the window whose bad value has been counted */
} SkepCellReader;

/* The spec is borrowed. */
SkepCellReader *skep_cell_reader_new(const SkepReadSpec *spec, GError **error);
/* Call it for each new window. */
void skep_cell_reader_advance(SkepCellReader *reader);
/* `cells` has a span of the padded UTF-8 `text` for each of the window's `n_rows`. Finds the NULLs and counts
 * bad values. The result may point into the text. */
const SkepVector *skep_cell_reader_read(SkepCellReader *reader, uint32_t field, const char *text,
                                        const SkepSpan *cells, uint32_t n_rows,
                                        const SkepSelection *selection, SkepArena *arena);
void skep_cell_reader_free(SkepCellReader *reader);

/* The steps of reading, for callers that find cells in their own way. Between the first two, they set each
 * span, and clear the bits of NULLs. A caller that parses for itself takes the last in place of the second.
 */
SkepTextFields skep_cell_reader_begin(SkepCellReader *reader, uint32_t field, const char *text,
                                      uint32_t n_cells, SkepArena *arena);
const SkepVector *skep_cell_reader_parse(SkepCellReader *reader, uint32_t field, const SkepTextFields *fields,
                                         const uint32_t *rows, SkepArena *arena);
void skep_cell_reader_count_bad(SkepCellReader *reader, uint32_t field, const SkepTextFields *fields,
                                const uint32_t *rows);

typedef struct SkepCellWriter SkepCellWriter;

/* `is_joined`: the cells will lie between field delimiters, so they must not hold one. */
SkepCellWriter *skep_cell_writer_new(const SkepWriteSpec *spec, bool is_joined, GError **error);
/* A vector of any shape as one string a row: escaped, and with NULLs spelt out. They last as long as the
 * arena and the vector. */
const SkepString *skep_cell_writer_render(SkepCellWriter *writer, uint32_t field, const SkepVector *vector,
                                          SkepArena *arena, GError **error);
void skep_cell_writer_free(SkepCellWriter *writer);
