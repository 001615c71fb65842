/* Permanent functions, in FUNCS, and their resources, in FUNC_RU. */
#include "storage/metastore/records.h"

bool skep_catalog_functions(SkepCatalog *catalog, SkepArena *arena, SkepProperties *out, GError **error) {
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, false), SKEP_TXN_READ, arena);
    SkepRows rows = skep_txn_run(&txn, "SELECT D.NAME, F.FUNC_NAME, F.CLASS_NAME FROM FUNCS F JOIN DBS D ON "
                                       "D.DB_ID = F.DB_ID WHERE D.CTLG_NAME = 'hive'");
    SkepProperty *items = skep_arena_new0(arena, SkepProperty, rows.n_rows);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        items[i] = (SkepProperty){skep_arena_printf(arena, "%s.%s", row[0], row[1]), row[2]};
    }
    *out = (SkepProperties){0};
    skep_properties_merge(out, rows.n_rows, items, arena);
    return skep_txn_end(&txn, error);
}

bool skep_catalog_function(SkepCatalog *catalog, const char *database, const char *name, SkepArena *arena,
                           SkepFunctionDefinition *out, GError **error) {
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, false), SKEP_TXN_READ, arena);
    SkepRows rows =
        skep_txn_run(&txn,
                     "SELECT F.CLASS_NAME, R.RESOURCE_TYPE, R.RESOURCE_URI FROM FUNCS F JOIN DBS D ON "
                     "D.DB_ID = F.DB_ID LEFT JOIN FUNC_RU R ON R.FUNC_ID = F.FUNC_ID WHERE "
                     "D.CTLG_NAME = 'hive' AND D.NAME = %s AND F.FUNC_NAME = %s ORDER BY R.INTEGER_IDX",
                     database, name);
    *out = (SkepFunctionDefinition){0};
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        out->class_name = row[0];
        if (row[1] && row[2])
            skep_arena_append(
                arena, out->resources, out->n_resources,
                ((struct SkepFunctionResource){(int)g_ascii_strtoll(row[1], NULL, 10), row[2]}));
    }
    return skep_txn_end(&txn, error);
}

bool skep_catalog_store_function(SkepCatalog *catalog, const char *database, const char *name,
                                 const SkepFunctionDefinition *definition, const char *owner,
                                 GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, false), SKEP_TXN_CHANGE, arena);
    const SkepDatabase *home = skep_need_database(&txn, database);
    int64_t home_id = home ? home->id : 0;
    SkepRows old =
        skep_txn_run(&txn, "SELECT FUNC_ID FROM FUNCS WHERE DB_ID = %ld AND FUNC_NAME = %s", home_id, name);
    if (!definition) {
        skep_txn_run(&txn, "DELETE FROM FUNC_RU WHERE FUNC_ID = %ld", skep_rows_integer(old));
        skep_txn_run(&txn, "DELETE FROM FUNCS WHERE FUNC_ID = %ld", skep_rows_integer(old));
    } else if (old.n_rows) {
        skep_txn_fail(&txn, SKEP_ERROR_SEMANTIC, "Function %s.%s already exists", database, name);
    } else {
        int64_t id = skep_next_id(&txn, "MFunction", "FUNCS", "FUNC_ID");
        skep_txn_run(
            &txn,
            "INSERT INTO FUNCS (FUNC_ID, DB_ID, FUNC_NAME, FUNC_TYPE, CLASS_NAME, OWNER_NAME, OWNER_TYPE, "
            "CREATE_TIME) VALUES (%ld, %ld, %s, 1, %s, %s, 'USER', %ld)",
            id, home_id, name, definition->class_name, owner, skep_now_seconds());
        for (uint32_t i = 0; i < definition->n_resources; i++)
            skep_txn_run(
                &txn,
                "INSERT INTO FUNC_RU (FUNC_ID, RESOURCE_TYPE, RESOURCE_URI, INTEGER_IDX) VALUES (%ld, %ld, "
                "%s, %ld)",
                id, (int64_t)definition->resources[i].kind, definition->resources[i].location, (int64_t)i);
    }
    return skep_txn_end(&txn, error);
}
