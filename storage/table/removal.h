/* Removals: what a DROP, TRUNCATE or overwrite took away, recorded in its own commit so that it can be
 * brought back while its files are in the trash. A removal has the id of its intent. Temporary tables make
 * none. */
#pragma once

#include "storage/table/intent.h"

/* As stored. */
typedef enum {
    SKEP_REMOVAL_DATABASE = 'D',
    SKEP_REMOVAL_TABLE = 'T',
    SKEP_REMOVAL_PARTITIONS = 'P',
    SKEP_REMOVAL_TRUNCATED = 'E',
    SKEP_REMOVAL_OVERWRITTEN = 'O',
    SKEP_REMOVAL_DIRECTORY = 'F',
    SKEP_REMOVAL_PATHS = 'R', /* it has the first in `database`, and their number in `n_partitions` */
} SkepRemovalKind;

/* The rows of SKEP_REMOVAL_PARTS. */
typedef enum {
    SKEP_PART_DEFINITION = 'd', /* a piece of a dump */
    SKEP_PART_PLACE = 'p',      /* a partition's name, or "", and its signature; numbered as its first move */
    SKEP_PART_MOVE = 'm',       /* a path, and its place in the trash */
} SkepRemovalPart;

typedef struct {
    const char *id;
    SkepRemovalKind kind;
    const char *database,
        *table; /* the table is NULL for a database; a directory has its path in `database` */
    int64_t table_id;
    const char *location;  /* of the table or database; NULL for a view */
    const char *partition; /* the first of those that it touched, or NULL */
    int64_t n_partitions;
    int64_t removed_seconds, expiry_seconds;
} SkepRemoval;

/* These come after the intent's moves to the trash, and before any row is deleted. */
void skep_record_dropped_database(SkepIntent *intent, SkepTxn *txn, const SkepDatabase *database);
void skep_record_dropped_table(SkepIntent *intent, SkepTxn *txn, const SkepTable *table);
void skep_record_dropped_partitions(SkepIntent *intent, SkepTxn *txn, const SkepTable *table,
                                    SkepPartitionList list);

/* Before the files of a partition, or with NULL of a table, are moved to the trash. */
void skep_record_place(SkepIntent *intent, SkepTxn *txn, const SkepTable *table,
                       const SkepPartition *partition);
/* After all of those. Without a move there is nothing to record. */
void skep_record_emptied(SkepIntent *intent, SkepTxn *txn, const SkepTable *table, SkepRemovalKind kind);
/* The same for the intent's folder, a directory that is overwritten. */
void skep_record_directory(SkepIntent *intent, SkepTxn *txn);
/* The same for files and folders that were named by their paths. */
void skep_record_paths(SkepIntent *intent, SkepTxn *txn, SkepNameList paths);
/* What an overwrite removes from one: all but the names that start with a dot. */
SkepFileList skep_list_directory_entries(SkepTxn *txn, const char *folder);

/* Where and how the files of that place are stored, in words. */
const char *skep_place_signature(SkepTxn *txn, const SkepStorage *storage);

typedef struct {
    uint32_t n_removals;
    SkepRemoval *removals;
} SkepRemovalList;

/* Those that have not expired, oldest first; or the one with that id, unless it is NULL. */
SkepRemovalList skep_read_removals(SkepTxn *txn, const char *id);
/* Its number and two texts in each row, in order. */
SkepRows skep_read_removal_parts(SkepTxn *txn, const char *id, SkepRemovalPart kind);
void skep_delete_removal(SkepTxn *txn, const char *id);
bool skep_removals_expire(SkepCatalog *catalog, int64_t now_seconds, GError **error);
