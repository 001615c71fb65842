/* What the parts of the file sink share. A group is the rows that have the same keys: the same partition,
 * slot and number. */
#pragma once

#include "common/key_table.h"
#include "exec/operators/spool.h"
#include "storage/metastore/summary.h"
#include "storage/table/acid.h"

/* The groups that are set aside are dealt to this many shares, in turn. */
#define SKEP_SINK_SHARES 64
#define SKEP_SINK_DIRECT_GROUPS 8

typedef struct {
    GMutex lock; /* guards all but the paths */
    char *path;  /* relative to the staging folder */
    char *full_path;
    SkepWriteSpec spec;
    SkepOutput *sealed; /* its output, once written and until durable */
    void *writer;
    SkepSummarizer *summarizer; /* may be NULL */
    GBytes *summary;            /* once it is finished */
    uint64_t n_rows, n_buffered_rows, n_bytes;
    uint32_t bucket; /* in the ids of its events */
} SkepSinkFile;

typedef struct {
    char *partition;
    uint32_t slot, number;
    uint32_t index; /* in the order they were met */
    atomic_uint_fast64_t n_rows;
    uint32_t n_files;
    SkepRowId last_id;               /* of the sorted deletes so far */
    _Atomic(SkepSinkFile *) files[]; /* by thread, once it has rows; the first is the shared one */
} SkepSinkGroup;

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    const SkepFileSink *plan;
    const SkepLayout *written; /* the plan's, or that of its events */
    uint32_t attempt;          /* random, so that a task that is run again uses new names */
    struct SkepSinkRouter {
        SkepKeyTable *keys; /* that the thread has met */
        GArray *groups;     /* the index of each */
    } * routers;
    uint32_t n_direct; /* the first so many groups are written as their rows come */
    SkepSinkGroup *direct[SKEP_SINK_DIRECT_GROUPS];
    SkepSpool *shares; /* a row there has the fields, the sort columns, and its group's place in the share */
    atomic_uint_fast64_t n_buffered_rows;

    GMutex lock; /* guards the rest */
    GHashTable *partitions, *groups_by_keys, *open_files;
    GPtrArray *groups, *files, *sealed_files;
} SkepSink;

/* file_sink_files.c */

/* Writes the table's fields, which are the batch's first columns. */
bool skep_sink_write(SkepSink *sink, SkepThread *thread, SkepSinkGroup *group, SkepBatch *batch,
                     GError **error);
/* Waits until the remote files that were finished are durable, if there are so many. */
bool skep_sink_settle(SkepSink *sink, uint32_t min_files, GError **error);
/* Closes it. A local file is then durable. */
bool skep_sink_finish_file(SkepSink *sink, SkepSinkFile *file, GError **error);
void skep_sink_file_free(void *file);

/* file_sink_events.c. Both take loaded batches that start with the fields and the sort columns. */

/* The rows to delete, of a group's next sorted ones. */
SkepBatch *skep_sink_choose_deletes(const SkepSink *sink, SkepSinkGroup *group, SkepBatch *batch,
                                    GError **error);
/* For appending to the file next. */
SkepBatch *skep_sink_make_events(const SkepSink *sink, const SkepSinkFile *file, const SkepBatch *batch);

/* file_sink_shares.c */

bool skep_sink_write_shares(SkepSink *sink, GError **error);
