/* Cuts text into windows of records for a serde. A record is a line, or runs on while quotes are open, or
 * ends with the table's own delimiter. */
#pragma once

#include "storage/formats/text/source.h"

/* Initialise the first two members, and leave the rest zero. */
typedef struct {
    SkepTextSource source;
    SkepBudget *budget;

    SkepBytes text;
    uint64_t text_offset; /* in the source */
    size_t position;      /* of the next record, in the text */
    bool is_started, is_exhausted;
    uint32_t n_records;
    SkepSpan spans[SKEP_BATCH_ROWS];
} SkepTextRecords;

/* Moves on to the next `n_records`, at most SKEP_BATCH_ROWS; fewer only at the end. */
bool skep_text_records_advance(SkepTextRecords *records, uint32_t n_records, GError **error);
/* Passes a header, in which blank lines count. */
bool skep_text_records_skip(SkepTextRecords *records, uint32_t n_records, GError **error);
/* Passes what there is of a line before the source's first line end. Call it first. */
bool skep_text_records_skip_fragment(SkepTextRecords *records, GError **error);
void skep_text_records_clear(SkepTextRecords *records);

/* Where in the source the record after the window starts. */
static inline uint64_t skep_text_records_offset(const SkepTextRecords *records) {
    return records->text_offset + records->position;
}
