/* The sketches of a scan's partitions are merged. That costs two queries for each, so a scan of many is
 * described by its table's statistics, if it has any, or else by a sample of its rows. */
#include "planner/optimizer/stored_statistics.h"

#include "storage/metastore/records.h"
#include "storage/metastore/statistics.h"

#define MAX_MERGED_PARTITIONS 16

static SkepStoredStatistics counts_in(SkepProperties parameters) {
    return (SkepStoredStatistics){(double)skep_properties_count(parameters, "numRows"),
                                  (double)skep_properties_count(parameters, "totalSize"), NULL};
}

/* False unless each has a count of rows. A column is known if it is in all that have rows. */
static bool merge_partitions(SkepTxn *txn, const SkepScan *scan, const bool *wanted,
                             SkepStoredStatistics *out) {
    const SkepTable *table = scan->table;
    bool *is_known = skep_arena_copy(txn->arena, wanted, table->n_fields * sizeof *wanted);
    SkepStoredStatistics total = {.summaries = skep_arena_new0(txn->arena, SkepSummary, table->n_fields)};
    for (uint32_t p = 0; p < scan->n_partitions; p++) {
        if (scan->partitions[p].n_files == 0)
            continue;
        const SkepPartition *partition = skep_read_partition(txn, table, scan->partitions[p].name);
        if (!partition)
            return false;
        SkepStoredStatistics counts =
            counts_in(skep_read_parameters(txn, &skep_partition_parameters, partition->id));
        if (counts.n_rows < 0 || counts.n_bytes < 0)
            return false;
        total.n_rows += counts.n_rows;
        total.n_bytes += counts.n_bytes;
        for (uint32_t i = 0; i < table->n_fields; i++)
            total.summaries[i].is_known = false;
        skep_read_summaries(txn, table, partition, is_known, total.summaries);
        for (uint32_t i = 0; i < table->n_fields; i++)
            is_known[i] = total.summaries[i].is_known;
    }
    *out = total;
    return true;
}

bool skep_stored_statistics(SkepOptimizer *optimizer, const SkepScan *scan, const bool *wanted,
                            SkepStoredStatistics *out, GError **error) {
    const SkepTable *table = scan->table;
    *out = counts_in(table->parameters);
    bool can_merge = table->n_partition_keys && scan->n_partitions <= MAX_MERGED_PARTITIONS;
    if (!wanted || (!can_merge && out->n_rows <= 0))
        return true;
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(optimizer->context->catalog, table->temporary),
                                 SKEP_TXN_READ, optimizer->arena);
    if (!(can_merge && merge_partitions(&txn, scan, wanted, out)) && out->n_rows > 0) {
        out->summaries = skep_arena_new0(optimizer->arena, SkepSummary, table->n_fields);
        skep_read_summaries(&txn, table, NULL, wanted, out->summaries);
    }
    return skep_txn_end(&txn, error);
}
