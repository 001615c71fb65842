/* Column statistics where Hive keeps them: a partition's in PART_COL_STATS, and those of a table without
 * partitions in TAB_COL_STATS. An array of summaries has one for each of the table's n_fields. A NULL
 * partition, or one named "", is the table. */
#pragma once

#include "storage/metastore/summary.h"
#include "storage/metastore/transaction.h"

/* Merges what is stored into `summaries`, for the fields that are `wanted`, or with NULL for all. A row that
 * was stored for another type is passed over. */
void skep_read_summaries(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                         const bool *wanted, SkepSummary *summaries);
/* Replaces what is stored for those that are known. */
void skep_store_summaries(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                          const SkepSummary *summaries);

/* For a commit. Each of `files` is from skep_summarizer_finish(). If the partition keeps older rows, only the
 * columns that have statistics for those get new ones. */
void skep_store_written_statistics(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                                   uint32_t n_files, const SkepValue *files, bool keeps_rows);
/* ALTER TABLE ... UPDATE STATISTICS FOR COLUMN, with Hive's keys: numDVs, lowValue and so on. */
void skep_store_stated_statistics(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                                  uint32_t field, SkepProperties stated);

/* The least or greatest value, as Hive shows it. */
const char *skep_summary_bound_text(const SkepValue *bound, const SkepType *type, SkepArena *arena);
