/* The statistics of columns, gathered from vectors by a write or by ANALYZE. They may be stale, so they only
 * steer plans. One thread at a time. */
#pragma once

#include "storage/formats/format.h"
#include "storage/metastore/sketch.h"

/* All zeros describes no rows. */
typedef struct {
    bool is_known, has_range;
    bool lacks_sketch;  /* some of its rows are not in the sketch */
    SkepValue min, max; /* of numbers and dates; of timestamps in whole seconds */
    int64_t n_nulls, n_trues, n_falses;
    int64_t max_length;           /* in characters, or for BINARY in bytes */
    int64_t n_rows, total_length; /* of the rows seen since it left the metastore */
    int64_t stored_distinct;      /* of the others */
    double stored_average_length;
    SkepSketch sketch;
} SkepSummary;

/* Whether Hive keeps statistics for a column of the type; and whether they count its distinct values. */
bool skep_type_has_summary(const SkepType *type);
bool skep_type_has_sketch(const SkepType *type);

void skep_summary_add(SkepSummary *summary, const SkepType *type, const SkepVector *values,
                      SkepArena *scratch);
void skep_summary_merge(SkepSummary *summary, const SkepType *type, const SkepSummary *other);
int64_t skep_summary_distinct(const SkepSummary *summary);
/* As in Hive, a NULL counts as empty. */
double skep_summary_average_length(const SkepSummary *summary);

/* As bytes for another of skep's processes. Reading merges them in. Both return where the bytes end. */
enum { SKEP_SUMMARY_MAX_BYTES = sizeof(SkepSummary) + SKEP_SKETCH_MAX_BYTES };
char *skep_summary_write(const SkepSummary *summary, char *out);
const char *skep_summary_read(SkepSummary *summary, const SkepType *type, const char *bytes);

/* A summary for each field of a file that is being written. */
typedef struct SkepSummarizer SkepSummarizer;

/* NULL if the budget is short: statistics are never worth failing a write for. The rest accept that NULL. */
SkepSummarizer *skep_summarizer_new(uint32_t n_fields, const SkepField *fields, SkepBudget *budget);
/* The batch's first columns are the fields, and are loaded. Leaves nothing in `scratch`. */
void skep_summarizer_add(SkepSummarizer *summarizer, const SkepBatch *batch, SkepArena *scratch);
/* Frees it, and gives the bytes of each summary in turn; no bytes for a NULL. */
GBytes *skep_summarizer_finish(SkepSummarizer *summarizer);
void skep_summarizer_free(SkepSummarizer *summarizer);
