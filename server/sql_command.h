/* `skep sql`. */
#pragma once

#include "common/error.h"

/* Takes the words after `sql`, and gives the exit status. It sets an error only if the shell could not start,
 * and that is SKEP_ERROR_SYNTAX if the words are wrong. */
int skep_sql_command(char **words, GError **error);
