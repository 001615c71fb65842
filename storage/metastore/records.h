/* Databases, tables and partitions as rows of Hive's schema, inside a transaction. This is all that knows
 * those tables. What is read lives in the transaction's arena, and names are in lower case. */
#pragma once

#include "storage/metastore/transaction.h"

/* A table of keys and values, and the column that says whose they are. */
typedef struct {
    const char *table, *id_column;
} SkepParameterTable;

extern const SkepParameterTable skep_database_parameters, skep_table_parameters, skep_partition_parameters,
    skep_serde_parameters;

/* Of SDS S and its serde. */
#define SKEP_STORAGE_COLUMNS                                                                                 \
    "S.SD_ID, S.SERDE_ID, S.CD_ID, S.LOCATION, S.INPUT_FORMAT, S.OUTPUT_FORMAT, E.SLIB, S.NUM_BUCKETS"
#define SKEP_JOIN_SERDE "LEFT JOIN SERDES E ON E.SERDE_ID = S.SERDE_ID"
SkepStorage skep_parse_storage(const char **cells);

/* NULL if it is missing, or on an error. */
SkepDatabase *skep_read_database(SkepTxn *txn, const char *name);
SkepTable *skep_read_table(SkepTxn *txn, const char *database, const char *name);
SkepPartition *skep_read_partition(SkepTxn *txn, const SkepTable *table, const char *name);
/* Fills in their own bucket and sort columns and skew, if the table has any. */
void skep_read_partition_details(SkepTxn *txn, const SkepTable *table, SkepPartitionList list);
/* As skep_catalog_partition_as_table(). */
SkepTable *skep_read_partition_as_table(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition);
/* The same, but a missing one fails the transaction. */
SkepDatabase *skep_need_database(SkepTxn *txn, const char *name);
/* The same for the database of a new table. A catalog of temporary tables gets the row when it first needs
 * it. */
SkepDatabase *skep_need_home(SkepTxn *txn, const char *name);
/* Fails the transaction with SKEP_ERROR_TABLE_EXISTS if the name is taken. */
void skep_need_free_name(SkepTxn *txn, const char *database, const char *name);
/* The table as it is now. Fails the transaction if it was dropped, replaced or moved since it was read. */
SkepTable *skep_reread_table(SkepTxn *txn, const SkepTable *table);

/* Counts the changes to the table's files and partitions. Fails as skep_reread_table() does. */
int64_t skep_read_commit_number(SkepTxn *txn, const SkepTable *table);
void skep_count_commit(SkepTxn *txn, const SkepTable *table);

/* As skep_catalog_tables() and skep_catalog_partitions(). */
SkepTableList skep_read_tables(SkepTxn *txn, const char *database);
SkepPartitionList skep_read_partitions(SkepTxn *txn, const SkepTable *table, const char *prefix);
SkepNameList skep_read_database_locations(SkepTxn *txn, int64_t except_id);
SkepProperties skep_read_parameters(SkepTxn *txn, const SkepParameterTable *where, int64_t id);

/* skew.c. The ids are those of a SkepStorage. */
const SkepSkew *skep_read_skew(SkepTxn *txn, int64_t storage_id);
/* Does nothing for NULL. */
void skep_insert_skew(SkepTxn *txn, int64_t storage_id, const SkepSkew *skew);
void skep_delete_skew(SkepTxn *txn, int64_t storage_id);
/* Replaces only the locations of the values. */
void skep_store_skewed_locations(SkepTxn *txn, int64_t storage_id, const SkepSkew *skew);

/* constraints.c */
void skep_read_constraints(SkepTxn *txn, SkepTable *table);
/* One without a name gets one. Fails if a name is taken, or a foreign key refers to no key. */
void skep_insert_constraints(SkepTxn *txn, const SkepTable *table, uint32_t n_constraints,
                             const SkepConstraint *constraints);
void skep_delete_constraint(SkepTxn *txn, const SkepTable *table, const char *name);
/* Points the constraints on the columns of `old` at those of `changed`, and drops those whose columns are
 * gone. */
void skep_move_constraints(SkepTxn *txn, const SkepTable *old, const SkepTable *changed);

/* The next id of one of Hive's model classes, such as "MTable", whose rows are in `table`. */
int64_t skep_next_id(SkepTxn *txn, const char *model, const char *table, const char *id_column);

/* These set the ids. */
void skep_insert_database(SkepTxn *txn, SkepDatabase *database);
/* Fails with SKEP_ERROR_TABLE_EXISTS if the name is taken. */
void skep_insert_table(SkepTxn *txn, SkepTable *table);
/* Stored like the table, at `location` or, if that is NULL, below the table's. */
SkepPartition *skep_insert_partition(SkepTxn *txn, const SkepTable *table, const char *name,
                                     const char *location);
/* The same for many, in far fewer statements. `locations` may be NULL. */
SkepPartition *skep_insert_partitions(SkepTxn *txn, const SkepTable *table, SkepNameList names,
                                      const char *const *locations);

/* A NULL value removes the key. */
void skep_store_parameter(SkepTxn *txn, const SkepParameterTable *where, int64_t id, const char *key,
                          const char *value);
/* Replaces the counts, and withdraws the claim that they are exact, on which Hive would answer queries. */
void skep_store_basic_statistics(SkepTxn *txn, const SkepParameterTable *where, int64_t id,
                                 SkepBasicStatistics statistics);
/* Records that it was changed now. */
void skep_store_change_time(SkepTxn *txn, const SkepParameterTable *where, int64_t id);
/* Replaces the storage and columns of `old`, a table or a partition as a table, by those of `changed`, which
 * gets the id of its columns. Those of `like`, which may be NULL, are shared if they are the same. */
void skep_store_storage(SkepTxn *txn, const SkepTable *old, SkepTable *changed, const SkepTable *like);
/* The owner, and the types and comments of the partition keys. */
void skep_store_table_header(SkepTxn *txn, const SkepTable *table);
/* All but its name. */
void skep_store_database(SkepTxn *txn, const SkepDatabase *database);
/* Makes it the partition of that name of `table`. */
void skep_store_partition_name(SkepTxn *txn, const SkepPartition *partition, const SkepTable *table,
                               const char *name);
void skep_store_location(SkepTxn *txn, const SkepStorage *storage, const char *location);
void skep_store_table_kind(SkepTxn *txn, const SkepTable *table, SkepTableKind kind);
void skep_store_table_name(SkepTxn *txn, const SkepTable *table, const SkepDatabase *database,
                           const char *name);

/* A database must have no tables. */
void skep_delete_database(SkepTxn *txn, const SkepDatabase *database);
void skep_delete_table(SkepTxn *txn, const SkepTable *table);
/* It reorders the list. */
void skep_delete_partitions(SkepTxn *txn, SkepPartitionList list);
/* Of a partition, or with NULL of the table as a whole. */
void skep_delete_column_statistics(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition);
