/* The command line of `skep sql`. */
#pragma once

#include "client/shell/preferences.h"
#include "client/target.h"

typedef struct {
    const char *text; /* statements, or a path */
    bool is_file;
} SkepScript;

/* Start with all zeros. It borrows from the command line. */
typedef struct {
    SkepPreferences preferences;
    const char *home, *user, *database, *password_file;
    char *url, *password;
    GArray *first_scripts, *scripts; /* of -i; of -e and -f */
    GPtrArray *settings, *variables; /* key, value, key, value... */
    bool asks_password, wants_help;
} SkepShellArguments;

extern const char skep_shell_usage[];

/* The words after `sql`. It blanks passwords in them, so that a list of processes does not show those. */
bool skep_shell_arguments_parse(SkepShellArguments *arguments, char **words, GError **error);
void skep_shell_arguments_clear(SkepShellArguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepShellArguments, skep_shell_arguments_clear)
