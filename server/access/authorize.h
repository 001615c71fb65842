/* The one place that decides whether a statement may run. With authorization off, each function passes. */
#pragma once

#include "server/commands/command.h"

/* Before it is compiled: checks what it names, replaces its locations by where they really lead, and gives
 * the binder a guard for what only binding can find. */
bool skep_authorize_statement(SkepCommand *command, GError **error);
/* After: checks that compiling found those same tables, and what it learned from files. */
bool skep_authorize_compiled(SkepCommand *command, GError **error);
/* For a function, such as reflect, that runs whatever code the statement names. */
bool skep_authorize_code(SkepCommand *command, const char *function, GError **error);
/* What to call it for a table. A property can name a class or a file, so changing one counts too. */
#define SKEP_JAVA_DEED "defining or altering a table with a custom SerDe or InputFormat"
/* For LOAD and IMPORT, of the files that they have listed. */
bool skep_authorize_sources(SkepCommand *command, SkepFileList files, GError **error);
