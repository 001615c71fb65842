/* What the decoders share. When a window is first read, each record is split into cells, and those of the
 * wanted fields are noted; a column is then parsed from its cells. A decoder starts with this, and sets
 * `split`. */
#pragma once

#include "storage/formats/serde.h"
#include "storage/formats/text/cells.h"

typedef struct SkepSplitter SkepSplitter;

/* Sets `cells[field][record]` for each field below `n_cut` that the record has. */
typedef bool (*SkepSplit)(SkepSplitter *splitter, GError **error);

struct SkepSplitter {
    const SkepReadSpec *spec;
    SkepSplit split;
    SkepCellReader *reader;
    SkepRecords records;
    uint32_t n_cut;   /* one past the last wanted field */
    SkepSpan **cells; /* by field; those that are not wanted share one array */
    SkepBuffer buffer;
    bool is_split;
};

/* A zeroed decoder of `n_bytes`. `has_null_text` is whether the serde heeds serialization.null.format. */
void *skep_splitter_new(size_t n_bytes, const SkepReadSpec *spec, SkepSplit split, bool has_null_text,
                        GError **error);
bool skep_splitter_split(SkepSplitter *splitter, GError **error);

/* These suit SkepSerde. */
bool skep_splitter_load(void *splitter, const SkepRecords *records, GError **error);
const SkepVector *skep_splitter_read(void *splitter, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error);
void skep_splitter_free(void *splitter);

/* An error that names the file and shows the start of a record. */
bool skep_splitter_fail(const SkepSplitter *splitter, uint32_t record, const char *complaint, GError **error);

SKEP_INLINE SkepSpan skep_span_within(const char *text, const char *start, const char *stop) {
    return (SkepSpan){(uint32_t)(start - text), (uint32_t)(stop - start)};
}
