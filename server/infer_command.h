/* `skep infer`: prints the statements that make a table of files. It needs no server and no home. */
#pragma once

#include "common/error.h"

/* `argv` starts with the word "infer". Wrong arguments are SKEP_ERROR_SYNTAX or a GOptionError. */
bool skep_infer_command(int argc, char **argv, GError **error);
