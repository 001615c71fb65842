/* `skep user`: manages the password file. */
#pragma once

#include "common/error.h"

/* `words` are those after "user". With none that it knows, it fails with SKEP_ERROR_SYNTAX. */
bool skep_user_command(const char *password_path, char *const *words, bool is_admin, GError **error);
