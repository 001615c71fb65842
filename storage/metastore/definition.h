/* All the rows that define a database, a table or some partitions, saved before they are deleted so that they
 * can be put back. They keep their ids, which are never given out twice. */
#pragma once

#include "storage/metastore/records.h"

/* Each appends a dump. */
void skep_save_database(SkepTxn *txn, int64_t id, GString *out);
void skep_save_table(SkepTxn *txn, int64_t id, GString *out);
void skep_save_partitions(SkepTxn *txn, SkepPartitionList list, GString *out);

/* Inserts them again, and changes `dump`. `database` is the name of the one that they belong in. Fails the
 * transaction if a name is taken. A foreign key whose other table is gone is left out. */
void skep_put_back_definition(SkepTxn *txn, char *dump, const char *database);
