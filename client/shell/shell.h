/* The state of `skep sql`, and the running of statements and scripts in it. */
#pragma once

#include "client/job.h"
#include "client/shell/preferences.h"
#include "client/shell/splitter.h"

#include <stdio.h>

typedef struct {
    SkepPreferences preferences;
    SkepTarget target;
    SkepClient *client;
    char *database;
    uint64_t n_changes; /* of what names may mean */
    int depth;          /* of scripts */
    bool has_failed, is_leaving, has_lost_reader;
} SkepShell;

void skep_shell_clear(SkepShell *shell);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepShell, skep_shell_clear)

/* On success it replaces the connection. On a terminal it asks for a password that turns out to be needed. */
bool skep_shell_connect(SkepShell *shell, const SkepTarget *target, GError **error);
bool skep_ask_password(SkepTarget *target, GError **error);

/* Waits for the job, and prints its result. It was started at that time on the monotonic clock. */
bool skep_shell_show(SkepShell *shell, SkepJob *job, const SkepPreferences *preferences, int64_t start,
                     GError **error);

/* These report their own errors, and return whether to go on with what follows. `source` names the input in
 * messages, or is NULL. */
bool skep_shell_run_line(SkepShell *shell, SkepSplitter *splitter, const char *line, const char *source);
bool skep_shell_run_stream(SkepShell *shell, FILE *stream, const char *source);
bool skep_shell_run_file(SkepShell *shell, const char *path);
/* And this one ends the input. */
bool skep_shell_run_rest(SkepShell *shell, SkepSplitter *splitter, const char *source);
