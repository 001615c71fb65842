/* The words that may finish one that is being typed. Names are asked of the server when first needed, and
 * kept until a statement may have changed them. */
#pragma once

#include "client/shell/shell.h"

typedef struct SkepCompleter SkepCompleter;

SkepCompleter *skep_completer_new(SkepShell *shell);
void skep_completer_free(SkepCompleter *completer);

/* `text` is the whole statement, and the word ends at byte `cursor`. Gives sorted, owned strings, each to
 * replace the `*n_typed` bytes before the cursor. A function's ends in a parenthesis, and a database's may
 * end in a dot. */
GPtrArray *skep_complete(SkepCompleter *completer, const char *text, size_t cursor, size_t *n_typed);
