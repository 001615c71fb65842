/* Running file sinks, and merging small files into larger ones: those that a write has just staged, or for
 * CONCATENATE those of a partition. */
#pragma once

#include "server/commands/query_run.h"
#include "storage/table/listing.h"

/* A file of a partition or of a staging folder. */
typedef struct {
    const char *name; /* relative to that folder */
    SkepFileStatus status;
    int64_t n_rows;    /* -1 if unknown */
    SkepValue summary; /* of its columns; empty if there is none */
    bool is_merged;    /* into another, which replaces it */
} SkepMergeFile;

typedef struct {
    uint32_t n_files;
    SkepMergeFile *files;
} SkepMergeFiles;

/* Gives a FILE_SINK, or a UNION of them, its outputs. */
void skep_add_sink_outputs(SkepQuery *query, SkepPlan *node);
/* Has a SCAN give one more column. */
void skep_add_scanned(SkepQuery *query, SkepPlan *scan, uint32_t field, const SkepType *type);
/* Appends the file that one row of those describes. Of its status, only the size is set. */
void skep_merge_files_add(SkepMergeFiles *files, const SkepValue *row, SkepArena *arena);

/* As Hive reads it, from a name that starts like 000003_0; or UINT32_MAX. */
uint32_t skep_bucket_in_name(const char *path);

/* Merges files that lie in the same folder, and have the same seal and bucket, up to
 * hive.merge.size.per.task. `like` says how they are stored and arranged, and where to stage. Marks those
 * that were merged, and appends the new ones to `made`. */
bool skep_merge_files(const SkepRunner *runner, const SkepFileSink *like, SkepMergeFiles files,
                      SkepMergeFiles *made, GError **error);
/* The same for a partition's files, as far as that loses nothing. `files`, which starts empty, gets all of
 * them. */
bool skep_merge_partition(const SkepRunner *runner, const SkepTable *table, const SkepListedPartition *listed,
                          const char *staging, const char *file_prefix, SkepMergeFiles *files,
                          SkepMergeFiles *made, GError **error);
