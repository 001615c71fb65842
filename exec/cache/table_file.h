/* The files of a scan with their indexes (footers), which each worker keeps between queries. */
#pragma once

#include "exec/cache/identity.h"
#include "exec/plan/plan.h"

typedef struct {
    const SkepScanPartition *partition;
    const SkepFileStatus *status;
    SkepDigest digest;          /* of its identity and layout */
    bool is_settled;            /* so what is read from it may be cached */
    const SkepFileIndex *index; /* NULL until found or loaded */
    struct SkepHeldIndex *held;
} SkepTableFile;

/* Finds the index if it is cached. Release the file in either case. */
SkepTableFile skep_table_file(const SkepScanPartition *partition, uint32_t file,
                              SkepLayoutDigester *digester);
/* Reads the index, unless it was found. Different files may be loaded by different threads. */
bool skep_table_file_load(SkepTableFile *file, GError **error);
/* The same for a file that is open and has no index yet. */
bool skep_table_file_load_from(SkepTableFile *file, SkepInput *input, GError **error);
void skep_table_file_release(SkepTableFile *file);

/* What the file says of one of a scan's outputs in a block. For a partition key it is exact. */
SkepBlockStatistics skep_table_file_statistics(const SkepTableFile *file, uint32_t block,
                                               const SkepScan *scan, uint32_t output);
/* The same for a partition key over `n_rows` rows (-1 if unknown). */
SkepBlockStatistics skep_key_statistics(const SkepValue *key, int64_t n_rows);

/* An output that is the same throughout the file: a partition key, or a name. Any other is NULL. */
const SkepVector *skep_table_file_constant(const SkepTableFile *file, const SkepQuery *query,
                                           const SkepPlan *node, uint32_t output, uint32_t n_rows,
                                           SkepArena *arena);

/* The distinct fields that a SCAN node reads from files, ascending. */
uint32_t *skep_scan_wanted_fields(SkepArena *arena, const SkepPlan *node, uint32_t *n_wanted);
/* The size of all its files. */
uint64_t skep_scan_stored_bytes(const SkepScan *scan);
