/* Reading partitions. */
#include "storage/metastore/partition_name.h"
#include "storage/metastore/records.h"

/* Those within `prefix` in which it is followed by nothing, or by a character below `end`. */
static SkepPartitionList read_within(SkepTxn *txn, const SkepTable *table, const char *prefix, char end) {
    /* One row for each serde parameter of each partition. */
#define PARTITIONS                                                                                           \
    "SELECT P.PART_ID, P.PART_NAME, P.CREATE_TIME, R.PARAM_KEY, R.PARAM_VALUE, " SKEP_STORAGE_COLUMNS        \
    " FROM PARTITIONS P LEFT JOIN SDS S ON S.SD_ID = P.SD_ID " SKEP_JOIN_SERDE                               \
    " LEFT JOIN SERDE_PARAMS R ON R.SERDE_ID = S.SERDE_ID WHERE P.TBL_ID = %ld "
    SkepRows rows =
        *prefix ? skep_txn_run(txn, PARTITIONS "AND P.PART_NAME >= %s AND P.PART_NAME < %s ORDER BY 2, 4",
                               table->id, prefix, skep_arena_printf(txn->arena, "%s%c", prefix, end))
                : skep_txn_run(txn, PARTITIONS "ORDER BY 2, 4", table->id);
    SkepPartitionList list = {0};
    SkepProperty *parameters = skep_arena_new0(txn->arena, SkepProperty, rows.n_rows);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        if (*prefix && !skep_fs_is_within(row[1], prefix))
            continue;
        int64_t id = skep_cell_integer(row[0]);
        if (!list.n_partitions || list.partitions[list.n_partitions - 1].id != id) {
            SkepPartition partition = {.id = id,
                                       .name = row[1],
                                       .values = skep_partition_name_parse(table, row[1], txn->arena),
                                       .create_seconds = skep_cell_integer(row[2]),
                                       .storage = skep_parse_storage(row + 5),
                                       .temporary = table->temporary};
            if (!partition.values) {
                skep_txn_fail(txn, SKEP_ERROR_METASTORE, "Partition %s does not have the keys of table %s.%s",
                              row[1], table->database, table->name);
                return (SkepPartitionList){0};
            }
            partition.storage.serde_parameters.items = parameters;
            skep_arena_append(txn->arena, list.partitions, list.n_partitions, partition);
        }
        if (row[4]) {
            *parameters++ = (SkepProperty){.key = row[3], .value = row[4]};
            list.partitions[list.n_partitions - 1].storage.serde_parameters.n_items++;
        }
    }
    return list;
}

SkepPartitionList skep_read_partitions(SkepTxn *txn, const SkepTable *table, const char *prefix) {
    return read_within(txn, table, prefix, '/' + 1);
}

SkepPartition *skep_read_partition(SkepTxn *txn, const SkepTable *table, const char *name) {
    SkepPartitionList list = read_within(txn, table, name, ' ' + 1);
    return list.n_partitions && g_str_equal(list.partitions[0].name, name) ? list.partitions : NULL;
}

bool skep_catalog_partitions(SkepCatalog *catalog, const SkepTable *table, const char *prefix,
                             SkepArena *arena, SkepPartitionList *out, GError **error) {
    catalog = skep_catalog_holding(catalog, table->temporary);
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    *out = skep_read_partitions(&txn, table, prefix);
    return skep_txn_end(&txn, error);
}

bool skep_catalog_partition_parameters(SkepCatalog *catalog, const SkepPartition *partition, SkepArena *arena,
                                       SkepProperties *out, GError **error) {
    catalog = skep_catalog_holding(catalog, partition->temporary);
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    *out = skep_read_parameters(&txn, &skep_partition_parameters, partition->id);
    return skep_txn_end(&txn, error);
}

SkepTable *skep_catalog_partition_as_table(SkepCatalog *catalog, const SkepTable *table,
                                           const SkepPartition *partition, SkepArena *arena, GError **error) {
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_READ, arena);
    SkepTable *copy = skep_read_partition_as_table(&txn, table, partition);
    return skep_txn_end(&txn, error) ? copy : NULL;
}
