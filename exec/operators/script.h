/* A child process that runs a user's script, with pipes to its input, output and errors. It has a process
 * group of its own, which is killed when it is freed. Nothing here blocks for longer than a moment. One
 * thread at a time. */
#pragma once

#include "exec/plan/plan.h"

typedef struct {
    const char *command;
    GPid pid;
    int input, output, errors; /* each -1 once closed */
    int tether[2];
    SkepBudget *budget;
    SkepBuffer printed; /* the output that the caller has not yet taken */
    size_t n_printed;
    GString *complaints; /* the end of what it wrote as errors */
} SkepScript;

/* Makes a private folder in `parent` for scripts to run in, holding the transform's resources. */
char *skep_script_make_folder(const SkepTransform *transform, const char *parent, GError **error);
/* Removes those that a dead worker has left. */
void skep_script_remove_folders(const char *parent, GPid worker);

SkepScript *skep_script_start(const SkepTransform *transform, const char *folder, SkepBudget *budget,
                              GError **error);
void skep_script_free(SkepScript *script);

/* Waits briefly for the pipes, writes what it can of `*bytes`, moving past that, and reads what there is. If
 * the script has closed its input, the bytes are dropped. */
bool skep_script_exchange(SkepScript *script, const char **bytes, size_t *n_bytes, GError **error);
void skep_script_close_input(SkepScript *script);
/* Sets whether it has exited, and fails with its errors if that was not with status 0. */
bool skep_script_check_exit(SkepScript *script, bool *has_exited, GError **error);
