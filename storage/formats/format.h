/* The scan contract: what the executor asks of every file format. The scan operator knows no format, and a
 * format knows no predicate and no cache.
 *
 * A file is a list of blocks (row groups, stripes, ranges of text), each the unit of scheduling, skipping and
 * caching. A reader moves through a block one window of rows at a time, and decodes a column only when it is
 * asked for, and as far as it can only the selected rows. That is how filters, join filters and late
 * materialisation reach into a file: the scan reads one column, tests it, and asks for the next under a
 * smaller selection or not at all. */
#pragma once

#include "common/batch.h"
#include "common/environment.h"
#include "common/memory.h"
#include "storage/fs/fs.h"

typedef struct SkepFormat SkepFormat;
typedef struct SkepSerde SkepSerde;

typedef struct {
    const char *name;
    const SkepType *type;
} SkepField;

typedef struct {
    const char *key, *value;
} SkepProperty;

/* How the files of a table or partition are read and written. Read-only, and shared between threads. */
typedef struct {
    const SkepFormat *format;
    uint32_t n_fields; /* the table's columns, without partition keys */
    const SkepField *fields;
    uint32_t n_properties; /* the serde and table properties that the format heeds, sorted by key */
    const SkepProperty *properties;
    const SkepSerde *serde; /* of a format that holds records (see serde.h); otherwise NULL */
} SkepLayout;

/* What a file says of one field in one block. It may skip blocks and steer plans, and nothing else. */
typedef struct {
    bool has_range;
    SkepValue min, max; /* in the field's type; strings are borrowed from the index */
    int64_t n_nulls;    /* -1 if unknown */
    int64_t n_distinct; /* -1 if unknown */
} SkepBlockStatistics;

/* A file's table of contents under one layout. A format extends it. It is immutable, holds no descriptor,
 * borrows neither the layout nor the status, and is kept between queries by the file's identity. */
typedef struct {
    uint32_t n_blocks;
    const int64_t *block_rows;   /* NULL if rows cannot be counted without reading them */
    const uint64_t *block_bytes; /* as stored */
    size_t memory_bytes;         /* that this index occupies */
} SkepFileIndex;

/* Fields that did not parse and were read as NULL. */
typedef struct {
    uint64_t count;
    char example[64];
    const char *remark; /* a constant: what else the log should say of the files, whatever the count */
} SkepBadValues;

/* All borrowed for the life of the reader. */
typedef struct {
    const SkepLayout *layout;
    const SkepFileStatus *file;
    const SkepFileIndex *index;
    SkepInput *input;
    uint32_t block;
    uint32_t window_rows; /* at most SKEP_BATCH_ROWS */
    uint32_t n_wanted;    /* the only fields that may be read, ascending; none for count(*) */
    const uint32_t *wanted;
    SkepBadValues *bad_values; /* one per field of the layout, added to by the reader */
    const SkepEnvironment *environment;
    SkepBudget *budget;
} SkepReadSpec;

typedef struct {
    const SkepLayout *layout;
    const char *path;
    SkepOutput *output; /* borrowed; the caller finishes it */
    const SkepEnvironment *environment;
    SkepBudget *budget;
    bool is_verbatim; /* for a script: without an escape character, text may hold delimiters and line ends */
} SkepWriteSpec;

/* A reader or writer is used by one thread. After an error, only closing is legal. */
struct SkepFormat {
    const char *name;                                 /* as in STORED AS */
    const char *input_format, *output_format, *serde; /* Hive's class names */
    const char *const *property_keys;                 /* that it heeds; ends with NULL */

    /* Optional: the columns, if the properties define them, as an Avro schema does. Leaves `*n_fields` 0 if
     * they do not. `comments` gets one for each field, or NULL in its place. */
    bool (*derive_fields)(const SkepLayout *layout, SkepArena *arena, uint32_t *n_fields, SkepField **fields,
                          const char ***comments, GError **error);

    /* Whether a file could be of this format, from its first bytes; LOAD DATA refuses one that is not. */
    bool (*recognises)(const uint8_t *head, size_t n_bytes);

    SkepFileIndex *(*index_new)(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                GError **error);
    void (*index_free)(SkepFileIndex *index);
    /* Optional. */
    SkepBlockStatistics (*statistics)(const SkepFileIndex *index, uint32_t block, uint32_t field);

    /* Optional: appends the SkepByteRanges that a reader will surely or probably read first, so that those of
     * a remote file can be fetched ahead. Of the spec it uses only the index, the block and the wanted
     * fields. */
    void (*block_ranges)(const SkepReadSpec *spec, GArray *ranges);
    void *(*reader_open)(const SkepReadSpec *spec, GError **error);
    /* Moves to the next window: `window_rows` rows, fewer only for the last, and then 0. Cheap if nothing was
     * read. */
    bool (*reader_advance)(void *reader, uint32_t *n_rows, GError **error);
    /* The selected rows (NULL: all) of a field in the current window, in the field's type, as narrow as is
     * cheap, with strings as a dictionary where the file has one. It may be called again for the same field.
     * The result lives in the arena, or in the reader until it advances; a dictionary, until the reader
     * closes. */
    const SkepVector *(*reader_read)(void *reader, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error);
    /* Optional: bounds on a field in the current window, from a finer index than the block's. Strings are
     * borrowed until the reader closes. `out` comes in as unknown; `n_nulls` is 0 if the window surely has no
     * NULL, and otherwise -1. It is asked only of fields that a condition tests, before anything is read. */
    bool (*reader_bounds)(void *reader, uint32_t field, SkepBlockStatistics *out, GError **error);
    /* Optional, and asked likewise: clears `*may_hold` if a Bloom filter shows that the field has none of the
     * values, which are of its type and not NULL, in the current window. */
    bool (*reader_may_hold)(void *reader, uint32_t field, uint32_t n_values, const SkepValue *values,
                            bool *may_hold, GError **error);
    /* Where in the file each selected row, or the group that holds it, starts, as a BIGINT. */
    const SkepVector *(*reader_offsets)(void *reader, const SkepSelection *selection, SkepArena *arena);
    void (*reader_close)(void *reader);

    /* Optional: what the name of a new file must end with, such as ".gz"; NULL for nothing. */
    const char *(*file_suffix)(const SkepLayout *layout);
    void *(*writer_open)(const SkepWriteSpec *spec, GError **error);
    /* One column per field, of the field's type and in any shape. */
    bool (*writer_append)(void *writer, SkepBatch *batch, GError **error);
    /* Writes out what it has buffered, to give memory back. */
    bool (*writer_flush)(void *writer, GError **error);
    bool (*writer_finish)(void *writer, GError **error);
    void (*writer_close)(void *writer);
};

/* By STORED AS name, in any case. Fails with SKEP_ERROR_UNSUPPORTED for a format of Hive's that is not built.
 */
const SkepFormat *skep_format_by_name(const char *name, GError **error);
/* Any format, by its `name`. */
const SkepFormat *skep_format_of_plan(const char *name);
/* If either class is not one of ours, Java runs both. Two of ours that do not go together are an error. */
const SkepFormat *skep_format_by_classes(const char *input_format, const char *serde, GError **error);

/* The value of a property, or NULL. */
const char *skep_layout_property(const SkepLayout *layout, const char *key);
