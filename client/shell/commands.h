/* The ! commands, under beeline's names. Any start of a name that is no other's will do. */
#pragma once

#include "client/shell/shell.h"

/* `text` comes without the mark. It may fail without an error, if a script has reported its own. */
bool skep_shell_command(SkepShell *shell, const char *text, GError **error);
/* Whether it is one of the commands that the hive program took as statements: source, quit and exit. */
bool skep_is_shell_statement(const char *text);
/* NULL past the last. */
const char *skep_command_name(size_t index);
