/* Keeping Hive's transaction tables right and small, and what SHOW reads of them. */
#pragma once

#include "storage/metastore/transaction.h"

/* In a changing transaction: sends the heartbeats of this process's transactions, and aborts those that are
 * abandoned. */
void skep_acid_tend(SkepTxn *txn, int64_t now_seconds);
/* Deletes the rows that no reader, writer or cleaner can need any more. */
bool skep_acid_trim(SkepCatalog *catalog, int64_t now_seconds, GError **error);

/* These tables know a table by its name. Both do nothing for one that has never had a write id. */
void skep_delete_txn_records(SkepTxn *txn, const SkepTable *table);
void skep_rename_txn_records(SkepTxn *txn, const SkepTable *table, const char *database, const char *name);
void skep_rename_partition_txn_records(SkepTxn *txn, const SkepTable *table, const char *from,
                                       const char *to);

/* For a metastore that was restored, while the files have moved on. Forgets the transactions that were open,
 * so that whatever they placed counts. */
void skep_forget_open_txns(SkepTxn *txn);
/* Has the ids up to these, of the table's writes and of transactions, count as used. */
void skep_raise_ids(SkepTxn *txn, const SkepTable *table, int64_t write_id, int64_t txn_id);

/* Open and aborted ones, of a user or with NULL of all: id, state ('o' or 'a'), start, last heartbeat, user,
 * host. */
SkepRows skep_read_txns(SkepTxn *txn, const char *user);
/* Lock id and number, database, table, partition, state ('a' or 'w'), the id and number of the lock that it
 * waits for, type, transaction, last heartbeat, time acquired, user, host, agent. */
SkepRows skep_read_locks(SkepTxn *txn);
