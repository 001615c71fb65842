/* ROLES, ROLE_MAP, TBL_PRIVS and SKEP_PATH_PRIVS. */
#include "storage/metastore/grants.h"

#include "storage/metastore/records.h"

#define GRANT_COLUMNS "PRINCIPAL_NAME, PRINCIPAL_TYPE, GRANTOR, GRANTOR_TYPE, GRANT_OPTION"
#define GRANT_VALUES(grant)                                                                                  \
    (grant)->holder.name, skep_principal_type((grant)->holder), (grant)->grantor.name,                       \
        skep_principal_type((grant)->grantor), (int)(grant)->may_pass_on
#define FOR_USER "(PRINCIPAL_TYPE = 'ROLE' OR PRINCIPAL_NAME = %s)"
/* Other authorizers, such as Ranger, leave rows here too. Those from before Hive 3 name none. */
#define TABLE_GRANTS                                                                                         \
    "SELECT TBL_GRANT_ID, " GRANT_COLUMNS ", P.CREATE_TIME, TBL_PRIV, T.TBL_ID, D.NAME, TBL_NAME "           \
    "FROM TBL_PRIVS P JOIN TBLS T ON T.TBL_ID = P.TBL_ID JOIN DBS D ON D.DB_ID = T.DB_ID "                   \
    "WHERE D.CTLG_NAME = 'hive' AND TBL_PRIV IS NOT NULL AND coalesce(AUTHORIZER, 'SQL') = 'SQL'"
#define TABLE_GRANT_ORDER " ORDER BY D.NAME, TBL_NAME, PRINCIPAL_TYPE, PRINCIPAL_NAME, TBL_PRIV"

SkepPrincipal skep_principal(const char *name, const char *type) {
    bool is_role = g_strcmp0(type, "ROLE") == 0;
    return (SkepPrincipal){name && (is_role || !type || g_str_equal(type, "USER")) ? name : "", is_role};
}

bool skep_principal_equal(SkepPrincipal a, SkepPrincipal b) {
    return *a.name && a.is_role == b.is_role &&
           (a.is_role ? g_ascii_strcasecmp : strcmp)(a.name, b.name) == 0;
}

static bool is_built_in(const char *role) {
    return g_str_equal(role, SKEP_ADMIN_ROLE) || g_str_equal(role, SKEP_PUBLIC_ROLE);
}

SkepNameList skep_read_roles(SkepTxn *txn) {
    SkepRows rows = skep_txn_run(
        txn, "SELECT ROLE_NAME FROM ROLES WHERE ROLE_NAME IS NOT NULL UNION SELECT '" SKEP_ADMIN_ROLE
             "' UNION SELECT '" SKEP_PUBLIC_ROLE "' ORDER BY 1");
    return (SkepNameList){rows.n_rows, rows.cells};
}

static int64_t role_id(SkepTxn *txn, const char *role) {
    return skep_rows_integer(skep_txn_run(txn, "SELECT ROLE_ID FROM ROLES WHERE ROLE_NAME = %s", role));
}

void skep_need_role(SkepTxn *txn, const char *role) {
    if (!is_built_in(role) && !role_id(txn, role))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Role %s does not exist", role);
}

void skep_insert_role(SkepTxn *txn, const char *role, const char *owner) {
    if (role_id(txn, role))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Role %s already exists", role);
    skep_txn_run(txn,
                 "INSERT INTO ROLES (ROLE_ID, ROLE_NAME, OWNER_NAME, CREATE_TIME) VALUES (%ld, %s, %s, %ld)",
                 skep_next_id(txn, "MRole", "ROLES", "ROLE_ID"), role, owner, skep_now_seconds());
}

void skep_delete_role(SkepTxn *txn, const char *role) {
    static const char *const tables[] = {"ROLE_MAP",       "GLOBAL_PRIVS",   "DB_PRIVS",
                                         "TBL_PRIVS",      "TBL_COL_PRIVS",  "PART_PRIVS",
                                         "PART_COL_PRIVS", "SKEP_PATH_PRIVS"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables) - !txn->catalog->has_path_grants; i++) {
        g_autofree char *sql = g_strdup_printf(
            "DELETE FROM %s WHERE PRINCIPAL_TYPE = 'ROLE' AND PRINCIPAL_NAME = %%s", tables[i]);
        skep_txn_run(txn, sql, role);
    }
    int64_t id = role_id(txn, role);
    skep_txn_run(txn, "DELETE FROM ROLE_MAP WHERE ROLE_ID = %ld", id);
    skep_txn_run(txn, "DELETE FROM ROLES WHERE ROLE_ID = %ld", id);
}

/* Each row has an id, GRANT_COLUMNS, a time and what is granted; then a path, or a table's id and names. */
static SkepGrants parse_grants(SkepTxn *txn, SkepRows rows) {
    enum { N_COMMON = 8 };
    SkepGrants list = {rows.n_rows, skep_arena_new0(txn->arena, SkepGrant, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i), **object = row + N_COMMON;
        bool has_table = rows.n_columns > N_COMMON + 1;
        list.grants[i] = (SkepGrant){.id = skep_cell_integer(row[0]),
                                     .holder = skep_principal(row[1], row[2]),
                                     .grantor = skep_principal(row[3], row[4]),
                                     .may_pass_on = skep_cell_integer(row[5]),
                                     .seconds = skep_cell_integer(row[6]),
                                     .granted = row[7] ? row[7] : "",
                                     .path = rows.n_columns == N_COMMON + 1 ? object[0] : NULL,
                                     .table_id = has_table ? skep_cell_integer(object[0]) : 0,
                                     .database = has_table ? object[1] : NULL,
                                     .table = has_table ? object[2] : NULL};
    }
    return list;
}

SkepGrants skep_read_role_grants(SkepTxn *txn, const char *user) {
    return parse_grants(
        txn, skep_txn_run(txn,
                          "SELECT ROLE_GRANT_ID, " GRANT_COLUMNS ", ADD_TIME, ROLE_NAME "
                          "FROM ROLE_MAP M JOIN ROLES R ON R.ROLE_ID = M.ROLE_ID WHERE %d = 1 OR " FOR_USER
                          " ORDER BY ROLE_NAME, PRINCIPAL_NAME",
                          !user, user));
}

SkepGrants skep_read_table_grants(SkepTxn *txn, int64_t table_id) {
    return parse_grants(
        txn, table_id ? skep_txn_run(txn, TABLE_GRANTS " AND P.TBL_ID = %ld" TABLE_GRANT_ORDER, table_id)
                      : skep_txn_run(txn, TABLE_GRANTS TABLE_GRANT_ORDER));
}

SkepGrants skep_read_table_grants_for(SkepTxn *txn, const char *user) {
    return parse_grants(txn, skep_txn_run(txn, TABLE_GRANTS " AND " FOR_USER, user));
}

SkepGrants skep_read_path_grants(SkepTxn *txn) {
    if (!txn->catalog->has_path_grants)
        return (SkepGrants){0};
    return parse_grants(
        txn, skep_txn_run(txn, "SELECT PATH_GRANT_ID, " GRANT_COLUMNS ", CREATE_TIME, PATH_PRIV, PATH "
                               "FROM SKEP_PATH_PRIVS ORDER BY PATH, PRINCIPAL_NAME, PATH_PRIV"));
}

void skep_insert_grant(SkepTxn *txn, const SkepGrant *grant) {
    if (grant->path && !txn->catalog->has_path_grants) {
        skep_txn_fail(
            txn, SKEP_ERROR_METASTORE,
            "The metastore has no table for grants of paths: run `skep metastore init`, and restart");
    } else if (grant->path) {
        int64_t last = skep_rows_integer(skep_txn_run(txn, "SELECT max(PATH_GRANT_ID) FROM SKEP_PATH_PRIVS"));
        skep_txn_run(txn,
                     "INSERT INTO SKEP_PATH_PRIVS (PATH_GRANT_ID, " GRANT_COLUMNS
                     ", CREATE_TIME, PATH_PRIV, PATH) "
                     "VALUES (%ld, %s, %s, %s, %s, %d, %ld, %s, %s)",
                     last + 1, GRANT_VALUES(grant), skep_now_seconds(), grant->granted, grant->path);
    } else if (grant->table_id) {
        skep_txn_run(txn,
                     "INSERT INTO TBL_PRIVS (TBL_GRANT_ID, " GRANT_COLUMNS ", CREATE_TIME, TBL_PRIV, TBL_ID, "
                     "AUTHORIZER) VALUES (%ld, %s, %s, %s, %s, %d, %ld, %s, %ld, 'SQL')",
                     skep_next_id(txn, "MTablePrivilege", "TBL_PRIVS", "TBL_GRANT_ID"), GRANT_VALUES(grant),
                     skep_now_seconds(), grant->granted, grant->table_id);
    } else {
        if (is_built_in(grant->granted) && !role_id(txn, grant->granted))
            skep_insert_role(txn, grant->granted, grant->granted);
        skep_txn_run(txn,
                     "INSERT INTO ROLE_MAP (ROLE_GRANT_ID, " GRANT_COLUMNS ", ADD_TIME, ROLE_ID) "
                     "VALUES (%ld, %s, %s, %s, %s, %d, %ld, %ld)",
                     skep_next_id(txn, "MRoleMap", "ROLE_MAP", "ROLE_GRANT_ID"), GRANT_VALUES(grant),
                     skep_now_seconds(), role_id(txn, grant->granted));
    }
}

void skep_delete_grant(SkepTxn *txn, const SkepGrant *grant) {
    skep_txn_run(txn,
                 grant->path       ? "DELETE FROM SKEP_PATH_PRIVS WHERE PATH_GRANT_ID = %ld"
                 : grant->table_id ? "DELETE FROM TBL_PRIVS WHERE TBL_GRANT_ID = %ld"
                                   : "DELETE FROM ROLE_MAP WHERE ROLE_GRANT_ID = %ld",
                 grant->id);
}

void skep_insert_owner_grants(SkepTxn *txn, const SkepTable *table) {
    static const char *const privileges[] = {"INSERT", "SELECT", "UPDATE", "DELETE"};
    SkepPrincipal owner = skep_table_owner(table);
    if (!txn->catalog->options.is_guarded || table->temporary || !*owner.name)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(privileges); i++)
        skep_insert_grant(txn, &(SkepGrant){.holder = owner,
                                            .grantor = owner,
                                            .may_pass_on = true,
                                            .granted = privileges[i],
                                            .table_id = table->id});
}

void skep_delete_owner_grants(SkepTxn *txn, const SkepTable *table) {
    skep_txn_run(
        txn,
        "DELETE FROM TBL_PRIVS WHERE TBL_ID = %ld AND PRINCIPAL_NAME = %s AND PRINCIPAL_TYPE = %s AND "
        "GRANTOR = PRINCIPAL_NAME",
        table->id, table->owner, skep_principal_type(skep_table_owner(table)));
}

SkepGrants skep_read_owners(SkepTxn *txn) {
    SkepRows rows = skep_txn_run(
        txn,
        "SELECT OWNER_NAME, OWNER_TYPE, 0, NAME, NULL FROM DBS WHERE CTLG_NAME = 'hive' UNION ALL "
        "SELECT T.OWNER, T.OWNER_TYPE, TBL_ID, D.NAME, TBL_NAME FROM TBLS T JOIN DBS D ON D.DB_ID = T.DB_ID "
        "WHERE D.CTLG_NAME = 'hive'");
    SkepGrants list = {rows.n_rows, skep_arena_new0(txn->arena, SkepGrant, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        list.grants[i] = (SkepGrant){.holder = skep_principal(row[0], row[1]),
                                     .table_id = skep_cell_integer(row[2]),
                                     .database = row[3],
                                     .table = row[4]};
    }
    return list;
}

bool skep_folder_is_in_use(SkepTxn *txn, const char *folder) {
    /* A location may be spelled in several ways, but each has the path in it. */
    const char *name = folder + skep_fs_root_length(folder);
    SkepRows rows = skep_txn_run(txn,
                                 "SELECT LOCATION FROM SDS WHERE instr(LOCATION, %s) > 0 UNION ALL "
                                 "SELECT DB_LOCATION_URI FROM DBS WHERE instr(DB_LOCATION_URI, %s) > 0",
                                 name, name);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char *path = skep_fs_path(rows.cells[i], txn->arena, NULL);
        if (path && skep_fs_may_be_within(path, folder))
            return true;
    }
    return false;
}
