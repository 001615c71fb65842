/* Column statistics, in TAB_COL_STATS. A range goes in the pair of columns that Hive uses for the type. */
#include "storage/metastore/records.h"

#include <math.h>

#define MAX_STORED_MAGNITUDE 1e48 /* Hive declares its doubles with 49 whole digits */
#define MAX_STORED_INTEGER 0x1.fffffffffffffp62

static double cell_real(const char *cell) {
    return cell ? g_ascii_strtod(cell, NULL) : 0;
}

SkepColumnStatistics *skep_catalog_column_statistics(SkepCatalog *catalog, const SkepTable *table,
                                                     SkepArena *arena, GError **error) {
    catalog = skep_catalog_holding(catalog, table->temporary);
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepRows rows =
        skep_txn_run(&txn,
                     "SELECT COLUMN_NAME, NUM_NULLS, NUM_DISTINCTS, "
                     "coalesce(LONG_LOW_VALUE, DOUBLE_LOW_VALUE, BIG_DECIMAL_LOW_VALUE), "
                     "coalesce(LONG_HIGH_VALUE, DOUBLE_HIGH_VALUE, BIG_DECIMAL_HIGH_VALUE), "
                     "AVG_COL_LEN, MAX_COL_LEN, NUM_TRUES, NUM_FALSES FROM TAB_COL_STATS WHERE TBL_ID = %ld",
                     table->id);
    if (!skep_txn_end(&txn, error))
        return NULL;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < rows.n_rows; i++)
        g_hash_table_insert(by_name, (char *)skep_row(rows, i)[0], skep_row(rows, i));
    SkepColumnStatistics *columns = skep_arena_new0(arena, SkepColumnStatistics, table->n_fields);
    for (uint32_t i = 0; i < table->n_fields; i++) {
        const char **row = g_hash_table_lookup(by_name, table->fields[i].name);
        if (row)
            columns[i] = (SkepColumnStatistics){
                .known = true,
                .n_nulls = skep_cell_integer(row[1]),
                .n_distinct = row[2] ? skep_cell_integer(row[2]) : -1,
                .has_range = row[3] && row[4] && table->fields[i].type->kind != SKEP_TYPE_TIMESTAMP,
                .min = cell_real(row[3]),
                .max = cell_real(row[4]),
                .average_length = cell_real(row[5]),
                .max_length = skep_cell_integer(row[6]),
                .n_trues = skep_cell_integer(row[7]),
                .n_falses = skep_cell_integer(row[8])};
    }
    return columns;
}

/* Numbers go to the database as text, so that any may be NULL. */
static const char *real_text(bool present, const char *format, double value, SkepArena *arena) {
    char text[128];
    return present ? skep_arena_strdup(arena, g_ascii_formatd(text, sizeof text, format, value)) : NULL;
}

static const char *count_text(bool present, int64_t count, SkepArena *arena) {
    return present && count >= 0 ? skep_arena_printf(arena, "%ld", count) : NULL;
}

static void store_range(SkepTxn *txn, int64_t id, const SkepType *type, double min, double max) {
    const char *family = "DOUBLE", *format = "%.17g";
    if (type->kind == SKEP_TYPE_DECIMAL) {
        family = "BIG_DECIMAL";
        format = skep_arena_printf(txn->arena, "%%.%df", type->scale);
    } else if (skep_type_is_integral(type) || type->kind == SKEP_TYPE_DATE) {
        family = "LONG";
        format = "%.0f";
        min = fmin(min, MAX_STORED_INTEGER);
        max = fmin(max, MAX_STORED_INTEGER);
    } else if (!skep_type_is_numeric(type)) {
        return;
    }
    g_autofree char *sql =
        g_strdup_printf("UPDATE TAB_COL_STATS SET %s_LOW_VALUE = %%s, %s_HIGH_VALUE = %%s WHERE CS_ID = %%ld",
                        family, family);
    if (fabs(min) < MAX_STORED_MAGNITUDE && fabs(max) < MAX_STORED_MAGNITUDE)
        skep_txn_run(txn, sql, real_text(true, format, min, txn->arena),
                     real_text(true, format, max, txn->arena), id);
}

static void store_column(SkepTxn *txn, const SkepTable *table, const SkepField *field,
                         const SkepColumnStatistics *column) {
    SkepArena *arena = txn->arena;
    bool has_engine = txn->catalog->hive_version >= 40, has_names = txn->catalog->hive_version < 41;
    bool has_lengths = field->type->phys == SKEP_PHYS_STRING,
         is_boolean = field->type->kind == SKEP_TYPE_BOOLEAN;
    int64_t id = skep_next_id(txn, "MTableColumnStatistics", "TAB_COL_STATS", "CS_ID");
    skep_txn_run(txn, "DELETE FROM TAB_COL_STATS WHERE TBL_ID = %ld AND COLUMN_NAME = %s", table->id,
                 field->name);
    g_autofree char *sql = g_strconcat(
        "INSERT INTO TAB_COL_STATS (CS_ID, TBL_ID, COLUMN_NAME, COLUMN_TYPE, LAST_ANALYZED, NUM_NULLS, "
        "NUM_DISTINCTS, AVG_COL_LEN, MAX_COL_LEN, NUM_TRUES, NUM_FALSES",
        has_engine ? ", ENGINE" : "", has_names ? ", CAT_NAME, DB_NAME, TABLE_NAME" : "",
        ") VALUES (%ld, %ld, %s, %s, %ld, %ld, %s, %s, %s, %s, %s", has_engine ? ", 'hive'" : "",
        has_names ? ", 'hive', %s, %s)" : ")", NULL);
    skep_txn_run(
        txn, sql, id, table->id, field->name, field->type->name, skep_now_seconds(), column->n_nulls,
        count_text(true, column->n_distinct, arena),
        real_text(has_lengths && isfinite(column->average_length), "%.4f", column->average_length, arena),
        count_text(has_lengths, column->max_length, arena), count_text(is_boolean, column->n_trues, arena),
        count_text(is_boolean, column->n_falses, arena), table->database, table->name);
    if (column->has_range)
        store_range(txn, id, field->type, column->min, column->max);
}

bool skep_catalog_store_statistics(SkepCatalog *catalog, const SkepTable *table, const char *partition,
                                   SkepBasicStatistics basic, const SkepColumnStatistics *columns,
                                   GError **error) {
    catalog = skep_catalog_holding(catalog, table->temporary);
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    skep_reread_table(&txn, table);
    const SkepPartition *stored = *partition ? skep_read_partition(&txn, table, partition) : NULL;
    if (stored)
        skep_store_basic_statistics(&txn, &skep_partition_parameters, stored->id, basic);
    else if (!*partition)
        skep_store_basic_statistics(&txn, &skep_table_parameters, table->id, basic);
    for (uint32_t i = 0; columns && i < table->n_fields; i++)
        if (columns[i].known && !skep_type_is_nested(table->fields[i].type))
            store_column(&txn, table, &table->fields[i], &columns[i]);
    return skep_txn_end(&txn, error);
}
