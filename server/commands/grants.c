/* Roles, GRANT and REVOKE. Who may do each is checked here, when it is compiled. */
#include "server/access/paths.h"
#include "server/commands/command.h"
#include "storage/fs/links.h"
#include "storage/metastore/records.h"

typedef struct {
    const SkepAstAccess *ast;
    SkepRights *rights;
    const char *path;
    bool is_master; /* may revoke, and see, what others granted */
} Access;

static SkepPrincipal principal_at(const SkepAstAccess *ast, uint32_t i) {
    return (SkepPrincipal){ast->principals[i].name, ast->principals[i].is_role};
}

static SkepTxn begin(SkepCommand *command, SkepTxnMode mode) {
    return skep_txn_begin(command->request->server->catalog, mode, command->arena);
}

/* Checking */

static bool check_role_option(const SkepRights *rights, const char *role, GError **error) {
    SkepGrants grants = rights->role_grants;
    for (const SkepGrant *grant = grants.grants; grant < grants.grants + grants.n_grants; grant++)
        if (grant->may_pass_on && g_str_equal(grant->granted, role) && !g_str_equal(role, SKEP_ADMIN_ROLE) &&
            skep_rights_include(rights, grant->holder))
            return true;
    return rights->is_admin ||
           skep_rights_deny(rights, error, "needs SET ROLE admin, or the role %s WITH ADMIN OPTION", role);
}

/* Whether the user is that principal or holds that role, even if it is not in force. */
static bool check_holds(const Access *access, SkepPrincipal principal, GError **error) {
    const SkepRights *now = access->rights;
    const SkepRights *all = skep_rights_of_principal(now->server, now->principal, now->arena, error);
    return all &&
           (!skep_server_is_guarded(now->server) || now->is_admin || skep_rights_include(all, principal) ||
            skep_rights_deny(now, error, principal.is_role ? "does not hold the role %s" : "is not %s",
                             principal.name));
}

/* As it is spelled if that is granted, because its folder may since have become a link; else as GRANT takes
 * it. */
static const char *find_granted_path(SkepCommand *command, GError **error) {
    SkepTxn txn = begin(command, SKEP_TXN_READ);
    SkepGrants grants = skep_read_path_grants(&txn);
    const char *path = skep_fs_path(command->statement->location, command->arena, skep_txn_error(&txn));
    if (!skep_txn_end(&txn, error))
        return NULL;
    for (uint32_t i = 0; i < grants.n_grants; i++)
        if (g_str_equal(grants.grants[i].path, path))
            return path;
    const char *resolved = skep_fs_resolve(path, command->arena, NULL);
    return resolved ? resolved : path;
}

static bool find_object(SkepCommand *command, Access *access, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepPrivilege passed = access->ast->privileges;
    access->is_master = access->rights->is_admin;
    if (statement->location) {
        access->path = access->ast->action == SKEP_ACCESS_GRANT
                           ? skep_rights_need_path(access->rights, statement->location, passed, true, error)
                           : find_granted_path(command, error);
        return access->path;
    }
    if (!statement->table.name.text)
        return true;
    if (!skep_command_find_table(command, error))
        return false;
    if (command->table->temporary)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "A temporary table has no privileges");
    access->is_master = skep_rights_need_table_owner(access->rights, command->table, NULL);
    return access->ast->action != SKEP_ACCESS_GRANT ||
           skep_rights_need_table(access->rights, command->table, passed, true, error);
}

static bool is_reserved(const char *role) {
    return g_strv_contains(
        (const char *const[]){SKEP_ADMIN_ROLE, SKEP_PUBLIC_ROLE, "all", "none", "default", NULL}, role);
}

static bool check(const Access *access, GError **error) {
    const SkepAstAccess *ast = access->ast;
    const char *role = ast->roles.n ? ast->roles.items->text : "";
    switch (ast->action) {
    case SKEP_ACCESS_CREATE_ROLE:
    case SKEP_ACCESS_DROP_ROLE:
        return skep_rights_need_admin(access->rights, "CREATE ROLE and DROP ROLE", error) &&
               (!is_reserved(role) ||
                skep_fail(error, SKEP_ERROR_SEMANTIC, "The role name %s is reserved", role));
    case SKEP_ACCESS_SET_ROLE:
        return g_str_equal(role, "all") || g_str_equal(role, "none") ||
               check_holds(access, (SkepPrincipal){role, true}, error);
    case SKEP_ACCESS_SHOW_ROLES:
        return skep_rights_need_admin(access->rights, "SHOW ROLES", error);
    case SKEP_ACCESS_SHOW_ROLE_GRANT:
    case SKEP_ACCESS_SHOW_GRANT:
        return !ast->n_principals || access->is_master || check_holds(access, principal_at(ast, 0), error);
    default:
        for (uint32_t i = 0; i < ast->roles.n; i++)
            if (!check_role_option(access->rights, ast->roles.items[i].text, error))
                return false;
        return true;
    }
}

static void need_roles(SkepTxn *txn, const SkepAstAccess *ast) {
    for (uint32_t i = 0; i < ast->roles.n; i++) {
        const char *role = ast->roles.items[i].text;
        if (ast->action != SKEP_ACCESS_CREATE_ROLE &&
            !(ast->action == SKEP_ACCESS_SET_ROLE && is_reserved(role) && !g_str_equal(role, "default")))
            skep_need_role(txn, role);
    }
    for (uint32_t i = 0; i < ast->n_principals; i++)
        if (ast->principals[i].is_role)
            skep_need_role(txn, ast->principals[i].name);
}

/* Showing */

static SkepValue text(const char *string) {
    return (SkepValue){.bytes = string ? string : "", .length = string ? (uint32_t)strlen(string) : 0};
}

static void add_grant_row(SkepResult *result, const SkepGrant *grant) {
    uint32_t n_columns;
    const SkepResultColumn *columns = skep_result_columns(result, &n_columns);
    const struct {
        const char *heading;
        SkepValue value;
    } cells[] = {
        {"database", text(grant->path ? grant->path : grant->database)},
        {"table", text(grant->table)},
        {"role", text(grant->granted)},
        {"privilege", text(grant->granted)},
        {"principal_name", text(grant->holder.name)},
        {"principal_type", text(skep_principal_type(grant->holder))},
        {"grantor", text(grant->grantor.name)},
        {"grantor_type", text(skep_principal_type(grant->grantor))},
        {"grant_option", {.integer = grant->may_pass_on}},
        {"grant_time", {.integer = (SkepInt128)grant->seconds * 1000}},
    };
    SkepValue row[G_N_ELEMENTS(cells)];
    for (uint32_t i = 0; i < n_columns; i++) {
        row[i] = text(NULL);
        for (size_t j = 0; j < G_N_ELEMENTS(cells); j++)
            if (g_str_equal(columns[i].name, cells[j].heading))
                row[i] = cells[j].value;
    }
    skep_result_add_row(result, row);
}

static SkepGrants read_grants(SkepTxn *txn, const SkepCommand *command) {
    const Access *access = command->details;
    return access->path     ? skep_read_path_grants(txn)
           : command->table ? skep_read_table_grants(txn, command->table->id)
                            : skep_read_role_grants(txn, NULL);
}

static void show_grants(SkepCommand *command, SkepTxn *txn) {
    const Access *access = command->details;
    command->result =
        skep_result_new_laid_out("database table partition column principal_name principal_type privilege "
                                 "grant_option:boolean grant_time:bigint grantor");
    const SkepGrants lists[] = {
        access->path ? (SkepGrants){0} : skep_read_table_grants(txn, command->table ? command->table->id : 0),
        command->table ? (SkepGrants){0} : skep_read_path_grants(txn)};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const SkepGrant *grant = lists[i].grants; grant < lists[i].grants + lists[i].n_grants; grant++)
            if ((!access->path || g_str_equal(grant->path, access->path)) &&
                (access->ast->n_principals
                     ? skep_principal_equal(grant->holder, principal_at(access->ast, 0))
                     : access->is_master || skep_rights_include(access->rights, grant->holder)))
                add_grant_row(command->result, grant);
}

static void show_role_grants(SkepCommand *command, SkepTxn *txn) {
    const SkepAstAccess *ast = ((const Access *)command->details)->ast;
    command->result = skep_result_new_laid_out(
        ast->roles.n
            ? "principal_name principal_type grant_option:boolean grantor grantor_type grant_time:bigint"
            : "role grant_option:boolean grant_time:bigint grantor");
    SkepGrants grants = skep_read_role_grants(txn, NULL);
    for (const SkepGrant *grant = grants.grants; grant < grants.grants + grants.n_grants; grant++)
        if (ast->roles.n ? g_str_equal(grant->granted, ast->roles.items->text)
                         : skep_principal_equal(grant->holder, principal_at(ast, 0)))
            add_grant_row(command->result, grant);
    if (ast->n_principals && !ast->principals->is_role)
        add_grant_row(command->result, &(SkepGrant){.granted = SKEP_PUBLIC_ROLE});
}

/* As in Hive, a chosen role is shown alone. */
static void show_roles(SkepCommand *command, SkepTxn *txn) {
    const Access *access = command->details;
    const char *chosen = skep_session_role(command->request->session, command->arena);
    SkepNameList all = skep_read_roles(txn);
    command->result = skep_result_new_text("role", NULL);
    for (uint32_t i = 0; i < all.n_names; i++)
        if (access->ast->action == SKEP_ACCESS_SHOW_ROLES ||
            (skep_names_contain(access->rights->roles, all.names[i]) &&
             (g_str_equal(chosen, "all") || g_str_equal(chosen, all.names[i]))))
            skep_result_add_text(command->result, all.names[i]);
}

static bool compile(SkepCommand *command, GError **error) {
    Access *access = command->details = skep_arena_new0(command->arena, Access, 1);
    const SkepAstAccess *ast = access->ast = command->statement->access;
    access->rights = skep_rights_of_session(command->request->session, command->arena, error);
    if (!access->rights || !find_object(command, access, error) || !check(access, error))
        return false;
    SkepTxn txn = begin(command, SKEP_TXN_READ);
    need_roles(&txn, ast);
    if (ast->action == SKEP_ACCESS_SHOW_GRANT)
        show_grants(command, &txn);
    else if (ast->action == SKEP_ACCESS_SHOW_ROLE_GRANT || ast->action == SKEP_ACCESS_SHOW_PRINCIPALS)
        show_role_grants(command, &txn);
    else if (ast->action == SKEP_ACCESS_SHOW_ROLES || ast->action == SKEP_ACCESS_SHOW_CURRENT_ROLES)
        show_roles(command, &txn);
    command->does_nothing = command->result;
    return skep_txn_end(&txn, error);
}

/* Changing */

static bool is_same_right(const SkepGrant *a, const SkepGrant *b) {
    return skep_principal_equal(a->holder, b->holder) && g_str_equal(a->granted, b->granted) &&
           g_strcmp0(a->path, b->path) == 0;
}

/* Granting again changes nothing, unless it adds the option. */
static void grant_one(SkepTxn *txn, SkepGrants stored, SkepGrant grant, bool is_role) {
    if (is_role && g_str_equal(grant.granted, SKEP_PUBLIC_ROLE))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Everyone has the role public, so it cannot be granted");
    if (is_role && grant.holder.is_role &&
        (g_str_equal(grant.granted, grant.holder.name) ||
         skep_names_contain(skep_roles_below(stored, (SkepPrincipal){grant.granted, true}, txn->arena),
                            grant.holder.name)))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Granting the role %s to %s would make a cycle",
                      grant.granted, grant.holder.name);
    for (const SkepGrant *old = stored.grants; old < stored.grants + stored.n_grants; old++) {
        if (is_same_right(old, &grant) && skep_principal_equal(old->grantor, grant.grantor)) {
            grant.may_pass_on |= old->may_pass_on;
            skep_delete_grant(txn, old);
        }
    }
    skep_insert_grant(txn, &grant);
}

/* Returns whether there was any. With `may_pass_on`, only the option goes. */
static bool revoke_one(SkepTxn *txn, SkepGrants stored, SkepGrant grant, bool of_any_grantor) {
    bool found = false;
    for (const SkepGrant *old = stored.grants; old < stored.grants + stored.n_grants; old++) {
        if (!is_same_right(old, &grant) ||
            !(of_any_grantor || skep_principal_equal(old->grantor, grant.grantor)))
            continue;
        found = true;
        skep_delete_grant(txn, old);
        SkepGrant kept = *old;
        kept.may_pass_on = false;
        if (grant.may_pass_on)
            skep_insert_grant(txn, &kept);
    }
    return found;
}

static void change_for(SkepCommand *command, SkepTxn *txn, SkepPrincipal holder) {
    const Access *access = command->details;
    const SkepAstAccess *ast = access->ast;
    SkepNameList granted = {0};
    for (uint32_t i = 0; i < ast->roles.n; i++)
        skep_arena_append(command->arena, granted.names, granted.n_names, ast->roles.items[i].text);
    for (unsigned privilege = 1; privilege <= ast->privileges; privilege <<= 1)
        if (ast->privileges & privilege)
            skep_arena_append(command->arena, granted.names, granted.n_names, skep_privilege_name(privilege));
    bool has_changed = ast->action == SKEP_ACCESS_GRANT;
    for (uint32_t i = 0; i < granted.n_names; i++) {
        SkepArenaMark mark = skep_arena_mark(command->arena);
        SkepGrant grant = {.holder = holder,
                           .grantor = access->rights->principal,
                           .may_pass_on = ast->option,
                           .granted = granted.names[i],
                           .table_id = command->table ? command->table->id : 0,
                           .path = access->path};
        if (ast->action == SKEP_ACCESS_GRANT)
            grant_one(txn, read_grants(txn, command), grant, ast->roles.n);
        else
            has_changed |=
                revoke_one(txn, read_grants(txn, command), grant, access->is_master || ast->roles.n);
        skep_arena_release(command->arena, mark);
    }
    if (!has_changed)
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "%s has no such grant that %s can revoke", holder.name,
                      access->rights->principal.name);
}

static bool execute(SkepCommand *command, GError **error) {
    const SkepAstAccess *ast = ((const Access *)command->details)->ast;
    if (ast->action == SKEP_ACCESS_SET_ROLE) {
        skep_session_set_role(command->request->session, ast->roles.items->text);
        return true;
    }
    SkepTxn txn = begin(command, SKEP_TXN_CHANGE);
    need_roles(&txn, ast);
    if (command->table)
        skep_reread_table(&txn, command->table);
    if (ast->action == SKEP_ACCESS_CREATE_ROLE)
        skep_insert_role(&txn, ast->roles.items->text, command->request->environment.user);
    if (ast->action == SKEP_ACCESS_DROP_ROLE)
        skep_delete_role(&txn, ast->roles.items->text);
    for (uint32_t i = 0; i < ast->n_principals; i++)
        change_for(command, &txn, principal_at(ast, i));
    return skep_txn_end(&txn, error);
}

const SkepCommandKind skep_access_command = {compile, execute, .may_block = false};
