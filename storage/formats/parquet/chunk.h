/* Writes staged leaves as column chunks, and gathers what the end of the file will say of them. */
#pragma once

#include "storage/formats/parquet/staging.h"

/* What describes a chunk. Each is a Thrift struct. */
enum {
    SKEP_PARQUET_COLUMN_INDEX,
    SKEP_PARQUET_OFFSET_INDEX,
    SKEP_PARQUET_METADATA,
    SKEP_PARQUET_DESCRIPTIONS
};

/* Initialise it with its output and budget, and empty strings. */
typedef struct {
    SkepOutput *output;
    SkepBudget *budget;
    uint64_t offset;
    uint64_t plain_bytes; /* that the pages so far have before compression, with their headers */
    GString *descriptions[SKEP_PARQUET_DESCRIPTIONS]; /* of all chunks, end to end */
    SkepBytes page, compressed;
} SkepParquetChunkWriter;

bool skep_parquet_write_bytes(SkepParquetChunkWriter *writer, const void *bytes, size_t n_bytes,
                              GError **error);
/* The leaf is finished. It gets no column index if a page has values and no bounds. */
bool skep_parquet_write_chunk(SkepParquetChunkWriter *writer, const SkepParquetStaging *leaf, GError **error);
