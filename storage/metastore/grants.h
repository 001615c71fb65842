/* Roles and privileges, as Hive's SQL-standard authorizer stores them, and skep's grants of paths. This only
 * keeps them; server/access/ decides by them. Roles are named in lower case, and users as they are spelled.
 */
#pragma once

#include "storage/metastore/transaction.h"

/* These two exist even if the metastore has no row for them. */
#define SKEP_ADMIN_ROLE "admin"
#define SKEP_PUBLIC_ROLE "public"

typedef struct {
    const char *name;
    bool is_role;
} SkepPrincipal;

/* From a name and "USER" or "ROLE". A missing name, or any other type, gives one that is no one. */
SkepPrincipal skep_principal(const char *name, const char *type);
bool skep_principal_equal(SkepPrincipal a, SkepPrincipal b);

static inline const char *skep_principal_type(SkepPrincipal principal) {
    return principal.is_role ? "ROLE" : "USER";
}

static inline SkepPrincipal skep_table_owner(const SkepTable *table) {
    return skep_principal(table->owner, table->is_owned_by_role ? "ROLE" : "USER");
}

/* Of a role, or of one privilege on a table or a path. */
typedef struct {
    int64_t id;
    SkepPrincipal holder, grantor;
    bool may_pass_on; /* the ADMIN or GRANT OPTION */
    int64_t seconds;
    const char *granted; /* the role, or the privilege in upper case */
    int64_t table_id;
    const char *database, *table, *path;
} SkepGrant;

typedef struct {
    uint32_t n_grants;
    SkepGrant *grants;
} SkepGrants;

/* Sorted. */
SkepNameList skep_read_roles(SkepTxn *txn);
/* Fails the transaction if there is no such role. */
void skep_need_role(SkepTxn *txn, const char *role);
void skep_insert_role(SkepTxn *txn, const char *role, const char *owner);
/* With all that was granted to it, and every grant of it. */
void skep_delete_role(SkepTxn *txn, const char *role);

/* The roles granted to any role or to `user`; with NULL, to anyone. */
SkepGrants skep_read_role_grants(SkepTxn *txn, const char *user);
/* On that table; with 0, on all. */
SkepGrants skep_read_table_grants(SkepTxn *txn, int64_t table_id);
/* Only those to any role or to `user`. */
SkepGrants skep_read_table_grants_for(SkepTxn *txn, const char *user);
SkepGrants skep_read_path_grants(SkepTxn *txn);

void skep_insert_grant(SkepTxn *txn, const SkepGrant *grant);
/* Of one that was read. */
void skep_delete_grant(SkepTxn *txn, const SkepGrant *grant);

/* skep gives an owner every privilege anyway. Hive does so only by rows that it adds with the table, so these
 * do the same, while authorization is on. */
void skep_insert_owner_grants(SkepTxn *txn, const SkepTable *table);
void skep_delete_owner_grants(SkepTxn *txn, const SkepTable *table);

/* The databases and tables, with only their names, ids and owners. A database has no `table`. They come as
 * grants to those owners. */
SkepGrants skep_read_owners(SkepTxn *txn);
/* Whether a database, table or partition is located at or below `folder`. */
bool skep_folder_is_in_use(SkepTxn *txn, const char *folder);
