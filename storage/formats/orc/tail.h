/* What the end of an ORC file says: its stripes, cut into blocks; its types; and its statistics. */
#pragma once

#include "storage/formats/orc/schema.h"
#include "storage/formats/orc/stream.h"

typedef struct {
    uint64_t offset, n_rows;
    SkepOrcExtent footer;
} SkepOrcStripeInfo;

typedef struct {
    uint32_t stripe;
    uint64_t first_row; /* in the stripe; the start of a row group */
} SkepOrcBlock;

typedef struct {
    SkepFileIndex base;
    SkepCompression compression;
    size_t chunk_bytes;
    uint32_t group_rows; /* 0 if there is no row index */
    uint32_t n_columns;  /* of the file, at every depth */
    uint32_t writer, writer_version;
    bool has_sound_blooms;
    bool is_hybrid; /* its days before 15 October 1582 are in the Julian calendar */

    SkepOrcSchema schema;
    SkepOrcStripeInfo *stripes;
    SkepOrcBlock *blocks;
    SkepBlockStatistics *statistics; /* by stripe and then field, or NULL */
    GStringChunk *bounds;            /* of strings */
} SkepOrcIndex;

SkepFileIndex *skep_orc_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                  GError **error);
void skep_orc_index_free(SkepFileIndex *index);
/* The file's own columns; see skep_orc_schema_describe(). */
bool skep_orc_read_fields(const SkepFileStatus *file, SkepInput *input, SkepArena *arena, uint32_t *n_fields,
                          SkepField **fields, GError **error);
SkepBlockStatistics skep_orc_block_statistics(const SkepFileIndex *index, uint32_t block, uint32_t field);
