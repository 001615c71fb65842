/* Asking an index where the rows are that may pass a scan's condition. */
#pragma once

#include "planner/optimizer/build_record.h"
#include "planner/optimizer/rewrite.h"
#include "storage/metastore/derived.h"

/* The field of `table` that each of the index's keys is. NULL, if one is gone or has another type. */
const uint32_t *skep_index_fields(const SkepIndex *index, const SkepTable *table, SkepArena *arena,
                                  GError **error);
SkepDigest skep_index_meaning(const SkepIndex *index, const uint32_t *fields);

/* What an index knows of one file. */
typedef struct {
    uint32_t n_offsets;
    uint64_t *offsets; /* of its rows, or of their groups; ascending, without repeats */
} SkepIndexHits;

typedef struct {
    const SkepIndex *index;
    const uint32_t *fields;
    SkepExprList conjuncts; /* of the scan, over indexed columns alone */
} SkepIndexProbe;

/* For each partition of the scan and each of its files, the hits, or NULL for a file that is not as it was
 * when the index was built. The whole is NULL if the index cannot be read, or scanning would be quicker. */
SkepIndexHits ***skep_look_up(SkepOptimizer *optimizer, const SkepPlan *scan, const SkepIndexProbe *probe);
