/* A listing costs three queries, however many tables there are. */
#include "server/access/visible.h"

#include "server/access/rights.h"
#include "server/commands/session_state.h"

static char *full_name(const char *database, const char *table, SkepArena *arena) {
    return skep_arena_printf(arena, "%s.%s", database, table);
}

static void add_names(GHashTable *names, const char *database, const char *table, SkepArena *arena) {
    g_hash_table_add(names, (char *)database);
    if (table)
        g_hash_table_add(names, full_name(database, table, arena));
}

/* Sets `*names` to a set of "database" and "database.table", unless the session sees everything. */
static bool find_visible(SkepSession *session, SkepPrivilege any_of, SkepArena *arena, GHashTable **names,
                         GError **error) {
    const SkepServer *server = skep_session_server(session);
    if (!skep_server_is_guarded(server))
        return true;
    const SkepRights *rights = skep_rights_of_session(session, arena, error);
    if (!rights || rights->is_admin)
        return rights;
    *names = g_hash_table_new(g_str_hash, g_str_equal);
    SkepTxn txn = skep_txn_begin(server->catalog, SKEP_TXN_READ, arena);
    const SkepGrants lists[] = {skep_read_owners(&txn),
                                skep_read_table_grants_for(&txn, rights->principal.name)};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const SkepGrant *grant = lists[i].grants; grant < lists[i].grants + lists[i].n_grants; grant++)
            if ((!grant->granted || (skep_privileges_named(grant->granted) & any_of)) &&
                skep_rights_include(rights, grant->holder))
                add_names(*names, grant->database, grant->table, arena);
    SkepTableList own = {0};
    SkepCatalog *catalog = skep_session_catalog(session);
    if (!skep_txn_end(&txn, error) ||
        (catalog != server->catalog && !skep_catalog_temporary_tables(catalog, arena, &own, error)))
        return false;
    for (uint32_t i = 0; i < own.n_tables; i++)
        g_hash_table_add(*names, full_name(own.tables[i].database, own.tables[i].name, arena));
    return true;
}

bool skep_keep_visible_databases(SkepSession *session, SkepNameList *databases, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GHashTable) names = NULL;
    if (!find_visible(session, SKEP_PRIVILEGE_ALL, arena, &names, error))
        return false;
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < databases->n_names; i++)
        if (!names || g_hash_table_contains(names, databases->names[i]))
            databases->names[n_kept++] = databases->names[i];
    databases->n_names = n_kept;
    return true;
}

bool skep_keep_visible_tables(SkepSession *session, SkepTableList *tables, bool to_describe, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GHashTable) names = NULL;
    if (!find_visible(session, to_describe ? SKEP_PRIVILEGE_SELECT : SKEP_PRIVILEGE_ALL, arena, &names,
                      error))
        return false;
    uint32_t n_kept = 0;
    for (const SkepTableSummary *table = tables->tables; table < tables->tables + tables->n_tables; table++)
        if (!names || g_hash_table_contains(names, full_name(table->database, table->name, arena)))
            tables->tables[n_kept++] = *table;
    tables->n_tables = n_kept;
    return true;
}
