/* The plan of a write: which file each row goes to, and in what order. */
#pragma once

#include "storage/formats/format.h"

struct SkepTable;

/* A kind of file that every partition may get: that of one skewed value, say. */
typedef struct {
    const char *folder; /* below the partition's, or "" */
    const char *seal;   /* for the name (storage/table/buckets.h), or "" */
} SkepFileSlot;

typedef enum {
    SKEP_FILES_UNNUMBERED, /* as many files as suit the threads */
    SKEP_FILES_BY_REDUCER, /* one for each number */
    SKEP_FILES_BY_BUCKET,  /* likewise, with a name from which Hive takes the number */
} SkepFileNumbering;

typedef struct {
    uint32_t column; /* among the fields, followed by the sort columns */
    bool descending, nulls_first;
} SkepFileSortKey;

/* How the rows of a table with row ids become its events (storage/formats/orc/events.h). */
typedef struct {
    enum {
        SKEP_EVENTS_NONE,
        SKEP_EVENTS_INSERTS, /* it numbers the rows */
        /* In these two the sort columns are a row's id and one more, the number is the id's bucket, and the
         * only other key is the partition's whole name. Deletes have no fields. */
        SKEP_EVENTS_DELETES, /* the one more is a BOOLEAN, without which the row is only checked */
        SKEP_EVENTS_COPIED,  /* the one more is the write that made the event */
    } kind;
    const SkepLayout *table_layout;
    int64_t write; /* set just before the plan runs, like the next */
    uint32_t statement;
    bool refuses_repeats; /* of an id */
} SkepEventSink;

/* Its child gives, in this order:
 * - the table's fields;
 * - `n_sort_columns` that only serve to sort;
 * - the keys, which choose the file: the dynamic partition keys, then the slot (INT) if there are several,
 *   then the number (INT) if files are numbered;
 * - if there are constraints, the one that the row breaks (INT), or NULL.
 *
 * It gives one row for each file written: path (STRING, relative to `folder`), rows and bytes (BIGINT),
 * and the statistics of its columns (BINARY; see storage/metastore/summary.h). */
typedef struct {
    const struct SkepTable *table; /* only in the server; NULL for a table that does not exist yet */
    const char *name;
    const SkepLayout *layout;
    const char *folder;   /* for staging; set just before the plan runs, like the next */
    const char *write_id; /* in each file's name, so that no name is used twice; NULL for just its bucket */
    uint32_t n_dynamic_keys;
    const char **dynamic_keys;
    const char *default_partition; /* the value for NULL and for empty text */
    uint32_t n_slots;              /* at least one */
    SkepFileSlot *slots;
    SkepFileNumbering numbering; /* if they are numbered, each task needs all the rows of its keys */
    uint32_t n_sort_columns, n_sort_keys;
    SkepFileSortKey *sort_keys; /* of each numbered file */
    bool keeps_order;           /* of its input, whatever that costs */
    bool gathers_statistics;
    uint32_t n_constraints;
    const char **constraints; /* the message for each */
    uint32_t max_partitions, max_files;
    const char *max_partitions_key; /* the setting that gave the limit */
    SkepEventSink events;
} SkepFileSink;

static inline uint32_t skep_file_sink_first_key(const SkepFileSink *sink) {
    return sink->layout->n_fields + sink->n_sort_columns;
}

static inline bool skep_file_sink_takes_ids(const SkepFileSink *sink) {
    return sink->events.kind >= SKEP_EVENTS_DELETES;
}

/* Sets all that follows from `events`, for a kind that takes ids. */
void skep_file_sink_take_ids(SkepFileSink *sink, bool has_fields, SkepArena *arena);

static inline uint32_t skep_file_sink_n_keys(const SkepFileSink *sink) {
    return (skep_file_sink_takes_ids(sink) ? sink->n_dynamic_keys > 0 : sink->n_dynamic_keys) +
           (sink->n_slots > 1) + (sink->numbering != SKEP_FILES_UNNUMBERED);
}
