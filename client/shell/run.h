/* A whole run of `skep sql`. */
#pragma once

#include "client/shell/arguments.h"

/* Connects to `url`, does what the arguments ask, and gives the exit status. */
int skep_shell_run(const SkepShellArguments *arguments, const char *url);
