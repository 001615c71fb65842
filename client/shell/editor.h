/* The prompt: line editing, history and completion, by libedit. */
#pragma once

#include "client/shell/shell.h"

/* Until the user leaves. */
void skep_shell_converse(SkepShell *shell);
