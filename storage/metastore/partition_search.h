/* Finding partitions by the values of their keys, in a time that does not grow with the table. */
#pragma once

#include "storage/metastore/transaction.h"

/* What one partition key must be. Without values, it may be anything. */
typedef struct {
    uint32_t n_values;
    const char **values; /* it equals one of them in its own type: for an INT, "1" also finds 01 */
    bool are_prefixes;   /* of a text key: it starts with one of them */
} SkepKeyFilter;

/* Every partition that passes the filters, one for each key, and perhaps others: the caller tests each. They
 * are sorted by name, and have only their `id`, `name` and `values`. `filters` may be NULL. */
SkepPartitionList skep_search_partitions(SkepTxn *txn, const SkepTable *table, const SkepKeyFilter *filters);
bool skep_catalog_search_partitions(SkepCatalog *catalog, const SkepTable *table,
                                    const SkepKeyFilter *filters, SkepArena *arena, SkepPartitionList *out,
                                    GError **error);

/* False too if the metastore cannot say. */
bool skep_catalog_has_more_partitions(SkepCatalog *catalog, const SkepTable *table, int64_t n_partitions,
                                      SkepArena *arena);

/* Reads the rest of some that were found in the same transaction. */
void skep_complete_partitions(SkepTxn *txn, const SkepTable *table, SkepPartitionList list);
