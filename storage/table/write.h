/* The one way that rows enter a table: INSERT, CREATE TABLE AS SELECT, LOAD DATA and CONCATENATE.
 *
 * Begin, put durable files in the staging folder, add each, and commit. Whatever happens, and whenever the
 * process dies, the table ends up with all of the write or none of it. One thread at a time. */
#pragma once

#include "storage/metastore/transaction.h"

#include <gio/gio.h>

typedef struct SkepWrite SkepWrite;
struct SkepAcidTxn;

/* Which part of a statement a write is. All but the first belong to an UPDATE, DELETE or MERGE. */
typedef enum {
    SKEP_ROWS_ADDED,
    SKEP_ROWS_MERGED_IN, /* by WHEN NOT MATCHED */
    SKEP_ROWS_UPDATED,   /* the new versions of rows */
    SKEP_ROWS_REPLACED,  /* the ids of their old versions, and of any rows that are deleted beside them */
    SKEP_ROWS_DELETED,   /* ids */
} SkepRowChange;

static inline bool skep_change_removes(SkepRowChange change) {
    return change >= SKEP_ROWS_REPLACED;
}

typedef struct {
    const char *partition, *path; /* the path is where it is staged */
    int64_t n_rows;
} SkepWrittenFile;

/* What makes a write the build of an index or a materialized view, which no other may change. */
typedef struct SkepBuilder SkepBuilder;
struct SkepBuilder {
    /* An overwrite also drops those of these partitions, or with NULL of all, that get no file. */
    const SkepNameList *replaced;
    /* Called in the commit point's transaction, with the table as stored. Files come by partition. */
    void (*record)(SkepBuilder *builder, SkepTxn *txn, const SkepTable *table, uint32_t n_files,
                   const SkepWrittenFile *files);
};

typedef struct {
    const SkepTable *table; /* borrowed; if its id is 0, the commit creates it */
    /* The values of the leading partition keys, as canonical text; the other keys are dynamic. */
    uint32_t n_static_values;
    const char *const *static_values;
    /* Replaces the partitions that get files, and the table or a wholly static partition even if it gets
     * none. */
    bool overwrite;
    /* The table only describes a folder, which is overwritten: all in it but names that start with a dot goes
     * to its trash, and the files are named 000000_0, 000001_0... as in Hive. */
    bool is_directory;
    /* The new files hold the rows of those that they replace, stored as their partition stores them. It waits
     * as an overwrite does. */
    bool is_rewrite;
    SkepRowChange change;
    const char *user; /* these two are for a transactional table: see SkepAcidRequest */
    bool is_optimistic;
    SkepBuilder *builder; /* may be NULL, like the next */
    GCancellable *cancellable;
} SkepWriteTarget;

/* Fails for a view or an index, and for a table that is not just the files in its folders. */
bool skep_write_check_table(const SkepTable *table, GError **error);

/* Waits for the lock: an overwrite excludes other writes to its partitions. Begin before listing the
 * statement's inputs, so that an overwrite that reads its own table loses no other statement's rows. */
SkepWrite *skep_write_begin(SkepCatalog *catalog, const SkepWriteTarget *target, GError **error);

/* The same for all the targets of one statement. The caller frees the writes, even after a failure. */
bool skep_writes_begin(SkepCatalog *catalog, uint32_t n_writes, const SkepWriteTarget *targets,
                       SkepWrite **writes, GError **error);

const SkepLayout *skep_write_layout(const SkepWrite *write);
/* The staging folder, and what the name of each file must hold so that it is never used again. */
const char *skep_write_folder(const SkepWrite *write);
const char *skep_write_file_prefix(const SkepWrite *write);

/* The statement's transaction, or NULL if it writes no transactional table. */
const struct SkepAcidTxn *skep_write_transaction(const SkepWrite *write);
/* What goes in the ids of the rows of such a table. The commit puts the files in the base or delta that these
 * name, and if the table has row ids, drops from their names all from the first dot on. A file whose rows
 * were not counted is there taken for a plain one, and named like 000000_0. */
int64_t skep_write_acid_id(const SkepWrite *write);
uint32_t skep_write_statement(const SkepWrite *write);

/* `path` is relative to the staging folder: "k2=v2/k3=v3/FILE", with a part for each dynamic key only (see
 * storage/metastore/partition_name.h), and perhaps the folder of a skewed value. `n_rows` is -1 if unknown.
 * Staged files that are not added are dropped. */
void skep_write_add_file(SkepWrite *write, const char *path, int64_t n_rows, int64_t n_bytes);
/* Borrows the column statistics (storage/metastore/summary.h) of the rows that were written to such a path,
 * even if they have since been merged into another file. Give them for all files or for none. */
void skep_write_add_summary(SkepWrite *write, const char *path, SkepValue summary);
/* Has the commit make a partition even if it gets no file. `name` has all the keys. `stored_as`, which
 * is borrowed, describes its files if the table does not, and is otherwise NULL. */
void skep_write_add_partition(SkepWrite *write, const char *name, const SkepTable *stored_as);
/* In a rewrite of a wholly static partition: has the commit trash this file, and fail if it has changed. */
void skep_write_replace(SkepWrite *write, const SkepFileStatus *file);
/* Has the commit also take away a file outside the table: the source of a LOAD DATA. */
void skep_write_consume(SkepWrite *write, const char *path);

bool skep_write_commit(SkepWrite *write, GError **error);
/* All or none, in one transaction. Fails if one overwrites a folder that another writes. */
bool skep_writes_commit(uint32_t n_writes, SkepWrite *const *writes, GError **error);
/* Undoes a write that did not commit. */
void skep_write_free(SkepWrite *write);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepWrite, skep_write_free)
