/* Roles in force, and privileges on tables and databases. */
#include "server/access/rights.h"

#include "server/auth/gate.h"
#include "storage/metastore/derived.h"

bool skep_server_is_guarded(const SkepServer *server) {
    return skep_gate_door(server->gate)->needs_login;
}

/* The session's role */

typedef struct {
    GMutex lock;
    char *role;
} Choice;

static void *choice_new(void) {
    Choice *choice = g_new0(Choice, 1);
    g_mutex_init(&choice->lock);
    choice->role = g_strdup("all");
    return choice;
}

static void choice_free(void *data) {
    Choice *choice = data;
    g_mutex_clear(&choice->lock);
    g_free(choice->role);
    g_free(choice);
}

static Choice *lock_choice(SkepSession *session) {
    Choice *choice = skep_session_state(session, "role", choice_new, choice_free);
    g_mutex_lock(&choice->lock);
    return choice;
}

const char *skep_session_role(SkepSession *session, SkepArena *arena) {
    Choice *choice = lock_choice(session);
    const char *role = skep_arena_strdup(arena, choice->role);
    g_mutex_unlock(&choice->lock);
    return role;
}

void skep_session_set_role(SkepSession *session, const char *role) {
    Choice *choice = lock_choice(session);
    g_free(choice->role);
    choice->role = g_strdup(role);
    g_mutex_unlock(&choice->lock);
}

/* Roles */

/* Adds those of `principal`, and then those of each role in the list. It does not go through `except`. */
static void add_roles(SkepNameList *roles, SkepGrants grants, SkepPrincipal principal, const char *except,
                      SkepArena *arena) {
    for (uint32_t next = 0;; principal = (SkepPrincipal){roles->names[next++], true}) {
        for (const SkepGrant *grant = grants.grants; grant < grants.grants + grants.n_grants; grant++)
            if (skep_principal_equal(grant->holder, principal) && g_strcmp0(grant->granted, except) != 0 &&
                !skep_names_contain(*roles, grant->granted))
                skep_arena_append(arena, roles->names, roles->n_names, grant->granted);
        if (next == roles->n_names)
            return;
    }
}

SkepNameList skep_roles_below(SkepGrants grants, SkepPrincipal principal, SkepArena *arena) {
    SkepNameList roles = {0};
    add_roles(&roles, grants, principal, NULL, arena);
    return roles;
}

static void put_in_force(SkepRights *rights, SkepPrincipal holder, const char *except) {
    rights->roles = (SkepNameList){0};
    skep_arena_append(rights->arena, rights->roles.names, rights->roles.n_names, SKEP_PUBLIC_ROLE);
    if (holder.is_role && !skep_names_contain(rights->roles, holder.name))
        skep_arena_append(rights->arena, rights->roles.names, rights->roles.n_names, holder.name);
    add_roles(&rights->roles, rights->role_grants, holder, except, rights->arena);
}

static SkepRights *rights_new(const SkepServer *server, SkepPrincipal principal, SkepArena *arena,
                              GError **error) {
    SkepTxn txn = skep_txn_begin(server->catalog, SKEP_TXN_READ, arena);
    SkepRights rights = {.server = server,
                         .arena = arena,
                         .principal = principal,
                         .role_grants = skep_read_role_grants(&txn, principal.name)};
    return skep_txn_end(&txn, error) ? skep_arena_copy(arena, &rights, sizeof rights) : NULL;
}

SkepRights *skep_rights_of_principal(const SkepServer *server, SkepPrincipal principal, SkepArena *arena,
                                     GError **error) {
    SkepRights *rights = rights_new(server, principal, arena, error);
    if (!rights)
        return NULL;
    put_in_force(rights, principal, NULL);
    if (!principal.is_role && !skep_names_contain(rights->roles, SKEP_ADMIN_ROLE) &&
        skep_gate_is_admin(server->gate, principal.name))
        skep_arena_append(arena, rights->roles.names, rights->roles.n_names, SKEP_ADMIN_ROLE);
    rights->is_admin = skep_names_contain(rights->roles, SKEP_ADMIN_ROLE);
    return rights;
}

SkepRights *skep_rights_of_session(SkepSession *session, SkepArena *arena, GError **error) {
    const SkepServer *server = skep_session_server(session);
    SkepPrincipal user = {skep_session_user(session), false};
    const char *role = skep_session_role(session, arena);
    bool takes_all = g_str_equal(role, "all");
    SkepRights *rights = (takes_all ? rights_new : skep_rights_of_principal)(server, user, arena, error);
    if (!rights)
        return NULL;
    bool is_open = !skep_server_is_guarded(server);
    /* The role may have been revoked since it was chosen. */
    bool holds_it =
        is_open ? !takes_all && !g_str_equal(role, "none") : skep_names_contain(rights->roles, role);
    put_in_force(rights,
                 takes_all  ? user
                 : holds_it ? (SkepPrincipal){role, true}
                            : (SkepPrincipal){"", false},
                 SKEP_ADMIN_ROLE);
    rights->is_admin = is_open || skep_names_contain(rights->roles, SKEP_ADMIN_ROLE);
    return rights;
}

bool skep_rights_include(const SkepRights *rights, SkepPrincipal principal) {
    bool found = skep_principal_equal(rights->principal, principal);
    for (uint32_t i = 0; !found && i < rights->roles.n_names; i++)
        found = skep_principal_equal((SkepPrincipal){rights->roles.names[i], true}, principal);
    return found;
}

/* Privileges */

SkepPrivilege skep_rights_lack(const SkepRights *rights, SkepGrants grants, SkepPrivilege wanted,
                               bool to_pass_on) {
    for (const SkepGrant *grant = grants.grants; grant < grants.grants + grants.n_grants; grant++)
        if ((grant->may_pass_on || !to_pass_on) && skep_rights_include(rights, grant->holder))
            wanted &= ~skep_privileges_named(grant->granted);
    return wanted;
}

bool skep_rights_deny(const SkepRights *rights, GError **error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);
    return skep_fail(error, SKEP_ERROR_DENIED, "Permission denied: %s %s %s",
                     rights->principal.is_role ? "role" : "user", rights->principal.name, reason);
}

bool skep_rights_deny_privileges(const SkepRights *rights, SkepPrivilege missing, bool to_pass_on,
                                 const char *object, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned privilege = 1; privilege <= missing; privilege <<= 1)
        if (missing & privilege)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", skep_privilege_name(privilege));
    return skep_rights_deny(rights, error, "does not have %s%s on %s", names->str,
                            to_pass_on ? " WITH GRANT OPTION" : "", object);
}

bool skep_rights_need_admin(const SkepRights *rights, const char *deed, GError **error) {
    return rights->is_admin || skep_rights_deny(rights, error, "needs SET ROLE admin for %s", deed);
}

/* A temporary table is its session's alone, and its id is not one of the metastore's. */
static bool owns(const SkepRights *rights, const SkepTable *table) {
    return rights->is_admin || table->temporary || skep_rights_include(rights, skep_table_owner(table));
}

bool skep_rights_need_table(const SkepRights *rights, const SkepTable *table, SkepPrivilege wanted,
                            bool to_pass_on, GError **error) {
    if (rights->is_admin || (!table->is_index && owns(rights, table)))
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(rights->server->catalog, SKEP_TXN_READ, arena);
    /* An index shows its table's values, so it has its table's privileges and none of its own. */
    const SkepTable *indexed = table->is_index ? skep_read_indexed_table(&txn, table) : NULL;
    table = indexed ? indexed : table;
    if (owns(rights, table))
        wanted = 0;
    else if (table->id)
        wanted = skep_rights_lack(rights, skep_read_table_grants(&txn, table->id), wanted, to_pass_on);
    return skep_txn_end(&txn, error) &&
           (!wanted || skep_rights_deny_privileges(
                           rights, wanted, to_pass_on,
                           skep_arena_printf(arena, "%s.%s", table->database, table->name), error));
}

bool skep_rights_need_table_owner(const SkepRights *rights, const SkepTable *table, GError **error) {
    return owns(rights, table) ||
           skep_rights_deny(rights, error, "does not own %s.%s", table->database, table->name);
}

bool skep_rights_need_database_owner(const SkepRights *rights, const SkepDatabase *database, GError **error) {
    return rights->is_admin ||
           skep_rights_include(rights, skep_principal(database->owner, database->owner_type)) ||
           skep_rights_deny(rights, error, "does not own the database %s", database->name);
}
