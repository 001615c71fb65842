/* One column of a file that is being written: its streams, dictionary, statistics and Bloom filters. */
#pragma once

#include "common/key_table.h"
#include "storage/formats/orc/encoder.h"
#include "storage/formats/orc/options.h"
#include "storage/formats/orc/summary.h"

/* What a file's columns share. */
typedef struct {
    SkepOrcWriteOptions options;
    SkepOrcSink sink;
    SkepArena *file_arena, *stripe_arena, *scratch;
} SkepOrcWriting;

/* The streams with positions come first, in the order of those. */
enum {
    SKEP_ORC_STREAM_PRESENT,
    SKEP_ORC_STREAM_DATA,
    SKEP_ORC_STREAM_EXTRA,
    SKEP_ORC_STREAM_ENTRIES,
    SKEP_ORC_STREAM_ROW_INDEX,
    SKEP_ORC_STREAM_BLOOM,
    SKEP_ORC_N_STREAMS,
};

typedef struct SkepOrcColumnWriter {
    SkepOrcWriting *writing;
    const SkepType *type; /* an empty STRUCT for column 0 */
    uint32_t id;
    struct SkepOrcColumnWriter **children;
    bool has_bloom, may_be_coded;

    SkepOrcEncoder streams[SKEP_ORC_N_STREAMS]; /* one that is not in use has no sink */
    SkepKeyTable *dictionary;                   /* if the stripe's strings are coded */
    SkepBytes last_groups;                      /* for each entry, 1 + the last row group that used it */
    SkepBytes blooms;                           /* the stripe's, end to end */
    size_t n_groups;
    SkepOrcSummary *groups, stripe, file;
} SkepOrcColumnWriter;

/* Frees what it holds of a stripe. */
void skep_orc_column_writer_clear(SkepOrcColumnWriter *column);
size_t skep_orc_column_writer_size(const SkepOrcColumnWriter *column);

/* Adds a row group to the column and to those within it. */
bool skep_orc_column_writer_add(SkepOrcColumnWriter *column, const SkepVector *rows, GError **error);
/* Finishes its own streams, and returns their encoding in the stripe's arena. */
Orc__Encoding *skep_orc_column_writer_finish(SkepOrcColumnWriter *column, GError **error);
