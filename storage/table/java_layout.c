/* Nobody knows which properties a class heeds, so it gets all but those that change with the rows. */
#include "storage/table/java_layout.h"

#include "storage/formats/java/java.h"
#include "storage/metastore/transaction.h"
#include "storage/table/acid.h"

static bool is_bookkeeping(const char *key) {
    static const char *const keys[] = {"COLUMN_STATS_ACCURATE",
                                       "EXTERNAL",
                                       "TRANSLATED_TO_EXTERNAL",
                                       "bucketing_version",
                                       "comment",
                                       "external.table.purge",
                                       "last_modified_by",
                                       "last_modified_time",
                                       "numFiles",
                                       "numFilesErasureCoded",
                                       "numPartitions",
                                       "numRows",
                                       "rawDataSize",
                                       "totalSize",
                                       "transactional",
                                       "transient_lastDdlTime",
                                       NULL};
    return g_strv_contains(keys, key) || g_str_has_prefix(key, "skep.");
}

/* They decide by other files which of a folder's count, and here each file is read by itself. */
static bool looks_beyond_files(const char *input_format) {
    static const char *const words[] = {"Symlink",   "Symbolic", "Hoodie",      "Iceberg",
                                        "io.delta.", ".paimon.", ".carbondata."};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strstr(input_format, words[i]))
            return true;
    return false;
}

static void add_all(SkepProperties *out, SkepProperties from, SkepArena *arena) {
    SkepProperty *kept = NULL;
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < from.n_items; i++)
        if (!is_bookkeeping(from.items[i].key))
            skep_arena_append(arena, kept, n_kept, from.items[i]);
    skep_properties_merge(out, n_kept, kept, arena);
}

bool skep_java_properties(const SkepTable *table, const SkepStorage *storage, SkepProperties *out,
                          SkepArena *arena, GError **error) {
    if (looks_beyond_files(storage->input_format))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The input format %s of %s.%s is not supported",
                         storage->input_format, table->database, table->name);
    if (skep_table_is_transactional(table))
        return skep_fail(
            error, SKEP_ERROR_UNSUPPORTED,
            "%s.%s is transactional, which is not supported with the input format %s and the serde %s",
            table->database, table->name, storage->input_format, storage->serde);
    add_all(out, table->storage.serde_parameters, arena);
    add_all(out, table->parameters, arena);
    if (table->n_partition_keys)
        add_all(out, storage->serde_parameters, arena);
    const SkepProperty classes[] = {
        {SKEP_JAVA_TABLE_KEY, skep_arena_printf(arena, "%s.%s", table->database, table->name)},
        {SKEP_JAVA_SERDE_KEY, storage->serde},
        {SKEP_JAVA_INPUT_KEY, storage->input_format},
        {SKEP_JAVA_OUTPUT_KEY, storage->output_format ? storage->output_format : ""}};
    skep_properties_merge(out, G_N_ELEMENTS(classes), classes, arena);
    return true;
}

bool skep_storage_needs_java(const SkepStorage *storage) {
    return skep_format_by_classes(storage->input_format, storage->serde, NULL) == &skep_java_format;
}

bool skep_table_needs_java(SkepCatalog *catalog, const SkepTable *table, bool *out, GError **error) {
    if ((*out = skep_storage_needs_java(&table->storage)) || !table->n_partition_keys)
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_READ, arena);
    SkepRows rows =
        skep_txn_run(&txn,
                     "SELECT S.INPUT_FORMAT, D.SLIB FROM PARTITIONS P JOIN SDS S ON S.SD_ID = P.SD_ID "
                     "JOIN SERDES D ON D.SERDE_ID = S.SERDE_ID WHERE P.TBL_ID = %ld GROUP BY 1, 2",
                     table->id);
    for (size_t i = 0; i < rows.n_rows; i++)
        *out |= skep_storage_needs_java(
            &(SkepStorage){.input_format = rows.cells[2 * i], .serde = rows.cells[2 * i + 1]});
    return skep_txn_end(&txn, error);
}
