/* The password file: a line for each user, with a salted scrypt hash. It is read for each login, so a change
 * takes effect at once. */
#pragma once

#include "common/error.h"

typedef struct {
    char *name;
    char *hash; /* with its method, cost and salt */
    bool is_admin;
} SkepAccount;

void skep_account_free(SkepAccount *account);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepAccount, skep_account_free)

/* Of SkepAccount. A missing file has none. */
GPtrArray *skep_passwords_read(const char *path, GError **error);
SkepAccount *skep_passwords_find(const GPtrArray *accounts, const char *name);
/* Has `change` edit the accounts, under a lock, and replaces the file durably. */
bool skep_passwords_change(const char *path, bool (*change)(GPtrArray *accounts, void *data, GError **error),
                           void *data, GError **error);

bool skep_check_user_name(const char *name, GError **error);
char *skep_password_hash(const char *password, GError **error);
/* With a NULL hash it takes as long, and fails. */
bool skep_password_matches(const char *hash, const char *password);
