/* What one principal may do, as the metastore says now. It is read for each statement, so a REVOKE counts
 * from the next one. It lives in the arena that it was given, and suits one thread at a time. */
#pragma once

#include "planner/parser/access.h"
#include "server/session.h"
#include "storage/metastore/grants.h"

typedef struct {
    const SkepServer *server;
    SkepArena *arena;
    SkepPrincipal principal;
    SkepGrants role_grants; /* to it, and to any role */
    SkepNameList roles;     /* in force, with `public` */
    bool is_admin;          /* and so may do anything; everyone is while authorization is off */
    SkepGrants *paths;      /* all grants of paths, once they have been needed */
} SkepRights;

bool skep_server_is_guarded(const SkepServer *server);

/* Under the session's current role. */
SkepRights *skep_rights_of_session(SkepSession *session, SkepArena *arena, GError **error);
/* Under every role that it holds, `admin` too. */
SkepRights *skep_rights_of_principal(const SkepServer *server, SkepPrincipal principal, SkepArena *arena,
                                     GError **error);

/* What SET ROLE chose: a role, "none", or "all", which leaves out `admin`. */
const char *skep_session_role(SkepSession *session, SkepArena *arena);
void skep_session_set_role(SkepSession *session, const char *role);

/* The roles that `grants` give to `principal`, at any depth. */
SkepNameList skep_roles_below(SkepGrants grants, SkepPrincipal principal, SkepArena *arena);

/* Whether it is that principal, or has that role in force. */
bool skep_rights_include(const SkepRights *rights, SkepPrincipal principal);
/* Those of `wanted` that none of `grants` gives it. */
SkepPrivilege skep_rights_lack(const SkepRights *rights, SkepGrants grants, SkepPrivilege wanted,
                               bool to_pass_on);

/* These fail with SKEP_ERROR_DENIED and say what is missing. `deed` is such as "CREATE ROLE". */
bool skep_rights_deny(const SkepRights *rights, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool skep_rights_deny_privileges(const SkepRights *rights, SkepPrivilege missing, bool to_pass_on,
                                 const char *object, GError **error);
bool skep_rights_need_admin(const SkepRights *rights, const char *deed, GError **error);
bool skep_rights_need_table(const SkepRights *rights, const SkepTable *table, SkepPrivilege wanted,
                            bool to_pass_on, GError **error);
bool skep_rights_need_table_owner(const SkepRights *rights, const SkepTable *table, GError **error);
bool skep_rights_need_database_owner(const SkepRights *rights, const SkepDatabase *database, GError **error);
