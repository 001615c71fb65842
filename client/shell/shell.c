/* Results go to standard output, and everything else to standard error. */
#include "client/shell/shell.h"

#include "client/shell/commands.h"
#include "client/shell/interrupt.h"
#include "client/shell/printer.h"
#include "client/shell/terminal.h"

#include <openssl/ui.h>
#include <unistd.h>

#define MAX_STATEMENT_BYTES ((size_t)256 << 20)
#define MAX_PASSWORD_BYTES 1024
#define MAX_DEPTH 32
#define BAR_CELLS 30
#define CLEAR_LINE "\r\033[K"

void skep_shell_clear(SkepShell *shell) {
    skep_interrupts_aim(NULL);
    g_clear_pointer(&shell->client, skep_client_free);
    skep_target_clear(&shell->target);
    g_clear_pointer(&shell->database, g_free);
}

/* Connecting */

bool skep_ask_password(SkepTarget *target, GError **error) {
    char password[MAX_PASSWORD_BYTES] = "";
    return UI_UTIL_read_pw_string(password, sizeof password, "Password: ", false) == 0
               ? skep_target_set(target, "password", password, error)
               : skep_fail(error, SKEP_ERROR_DENIED, "No password was given");
}

static SkepClient *log_in(SkepTarget *target, GError **error) {
    GError *refusal = NULL;
    SkepClient *client = skep_client_open(target, &refusal);
    if (client)
        return client;
    if (!g_str_equal(skep_failure_sqlstate(refusal), SKEP_STATE_LOGIN_REFUSED) || target->password ||
        target->principal || !isatty(STDIN_FILENO)) {
        g_propagate_error(error, refusal);
        return NULL;
    }
    g_error_free(refusal);
    return skep_ask_password(target, error) ? skep_client_open(target, error) : NULL;
}

bool skep_shell_connect(SkepShell *shell, const SkepTarget *target, GError **error) {
    SkepTarget copy;
    skep_target_copy(target, &copy);
    if (!copy.user)
        copy.user = g_strdup(g_get_user_name());
    skep_interrupts_aim(NULL);
    SkepClient *client = log_in(&copy, error);
    if (client) {
        skep_shell_clear(shell);
        shell->client = client;
        shell->target = copy;
        shell->database = g_strdup(copy.database ? copy.database : "default");
        shell->n_changes++;
    } else {
        skep_target_clear(&copy);
    }
    skep_interrupts_aim(shell->client);
    return client != NULL;
}

/* One job */

static double seconds_since(int64_t start) {
    return (double)(g_get_monotonic_time() - start) / G_TIME_SPAN_SECOND;
}

static void draw_progress(double fraction_done, int64_t start) {
    char bar[BAR_CELLS + 1] = "";
    if (fraction_done < 0) {
        fprintf(stderr, CLEAR_LINE "Running  %.1f s", seconds_since(start));
        return;
    }
    memset(bar, '=', (size_t)(fraction_done * BAR_CELLS));
    fprintf(stderr, CLEAR_LINE "[%-*s] %3d%%  %.1f s", BAR_CELLS, bar, (int)(fraction_done * 100),
            seconds_since(start));
}

static void show_log(SkepJob *job) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    skep_job_read_log(job, lines, NULL); /* a server may keep none */
    for (guint i = 0; i < lines->len; i++)
        skep_say("%s", (const char *)lines->pdata[i]);
}

static bool watch(SkepJob *job, const SkepPreferences *preferences, int64_t start, GError **error) {
    bool has_bar =
        !preferences->is_silent && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    for (bool is_drawn = false;; is_drawn = has_bar) {
        SkepJobProgress progress = {0};
        bool is_well = skep_job_poll(job, &progress, error);
        if (is_drawn)
            fputs(CLEAR_LINE, stderr);
        if (preferences->is_verbose)
            show_log(job);
        if (!is_well || progress.is_finished)
            return is_well;
        if (has_bar)
            draw_progress(progress.fraction_done, start);
    }
}

bool skep_shell_show(SkepShell *shell, SkepJob *job, const SkepPreferences *preferences, int64_t start,
                     GError **error) {
    /* Starting the job forgot one that came just before. */
    if (skep_interrupts_pending())
        skep_client_interrupt(shell->client);
    bool has_rows = skep_job_has_rows(job);
    uint64_t n_rows = 0;
    if (!watch(job, preferences, start, error) ||
        (has_rows && !skep_print_result(job, preferences, &n_rows, error)))
        return false;
    if (!has_rows)
        n_rows = (uint64_t)MAX(skep_job_n_modified(job), 0);
    g_autofree char *count = n_rows ? g_strdup_printf("%" G_GUINT64_FORMAT, n_rows) : g_strdup("No"),
                    *time = g_strdup_printf(" (%.3f seconds)", seconds_since(start));
    if (!preferences->is_silent)
        skep_say("%s row%s %s%s", count, n_rows == 1 ? "" : "s", has_rows ? "selected" : "affected",
                 preferences->shows_time ? time : "");
    return true;
}

static void note_database(SkepShell *shell, const char *name) {
    name += *name == '`';
    g_free(shell->database);
    shell->database = g_ascii_strdown(name, (gssize)strcspn(name, "` \t\n-/"));
}

static bool run_statement(SkepShell *shell, const SkepPiece *piece, GError **error) {
    SkepPreferences preferences = shell->preferences;
    if (piece->is_vertical)
        preferences.format = skep_output_format_find("vertical", NULL);
    int64_t start = g_get_monotonic_time();
    g_autoptr(SkepJob) job = skep_job_execute(shell->client, piece->text, preferences.timeout_seconds, error);
    shell->n_changes += job && !skep_job_has_rows(job);
    if (!job || !skep_shell_show(shell, job, &preferences, start, error))
        return false;
    const char *database = skep_after_word(piece->text, "use");
    if (database)
        note_database(shell, database);
    return true;
}

/* Scripts */

/* Returns whether to go on. */
static bool report(SkepShell *shell, const GError *error, const char *source, size_t line) {
    bool is_of_output = error->domain == G_FILE_ERROR;
    shell->has_failed = true;
    shell->is_leaving |= is_of_output;
    shell->has_lost_reader |= is_of_output && error->code == G_FILE_ERROR_PIPE;
    g_autofree char *place = source ? g_strdup_printf("%s:%zu: ", source, line) : g_strdup("");
    if (error->domain != SKEP_ERROR && !is_of_output)
        skep_say("Error: %s%s (state=%s,code=%d)", place, error->message, skep_failure_sqlstate(error),
                 skep_failure_number(error));
    else if (!shell->has_lost_reader)
        skep_say("Error: %s%s", place, error->message);
    return shell->preferences.goes_on_after_errors && !skep_client_is_broken(shell->client);
}

static bool run_piece(SkepShell *shell, const SkepPiece *piece, const char *source) {
    g_autoptr(GError) error = NULL;
    bool goes_on = piece->is_command || skep_is_shell_statement(piece->text)
                       ? skep_shell_command(shell, piece->text, &error)
                       : run_statement(shell, piece, &error);
    if (error)
        goes_on = report(shell, error, source, piece->line);
    return goes_on && !shell->is_leaving && !skep_interrupts_pending();
}

bool skep_shell_run_line(SkepShell *shell, SkepSplitter *splitter, const char *line, const char *source) {
    skep_splitter_feed(splitter, line);
    for (;;) {
        g_auto(SkepPiece) piece = {0};
        if (!skep_splitter_next(splitter, &piece))
            return true;
        if (!run_piece(shell, &piece, source))
            return false;
    }
}

bool skep_shell_run_rest(SkepShell *shell, SkepSplitter *splitter, const char *source) {
    g_auto(SkepPiece) piece = {0};
    if (skep_splitter_finish(splitter, &piece))
        return run_piece(shell, &piece, source);
    if (!splitter->quote)
        return true;
    g_autoptr(GError) error =
        g_error_new(SKEP_ERROR, SKEP_ERROR_SYNTAX, "The comment that starts here has no end");
    return report(shell, error, source, splitter->first_line);
}

typedef struct {
    FILE *stream;
    GString *line;
    int previous;
} Reader;

/* A line ends in LF, CR or both. False at the end of the input, and on an error. */
static bool read_line(Reader *reader, size_t max_bytes, GError **error) {
    GString *line = g_string_truncate(reader->line, 0);
    int c = getc_unlocked(reader->stream);
    if (c == '\n' && reader->previous == '\r')
        c = getc_unlocked(reader->stream);
    for (; c != EOF && c != '\n' && c != '\r' && c != '\0'; c = getc_unlocked(reader->stream))
        if (g_string_append_c(line, (char)c)->len > max_bytes)
            return skep_fail(error, SKEP_ERROR_LIMIT, "The statement is larger than %zu bytes",
                             MAX_STATEMENT_BYTES);
    reader->previous = c;
    if (ferror(reader->stream))
        return !skep_interrupts_pending() && skep_fail_errno(error, "Cannot read the script");
    if (c == '\0' || !g_utf8_validate_len(line->str, line->len, NULL))
        return skep_fail(error, SKEP_ERROR_SYNTAX, "The line is not UTF-8 text; save the script as UTF-8");
    return c != EOF || line->len > 0;
}

bool skep_shell_run_stream(SkepShell *shell, FILE *stream, const char *source) {
    g_auto(SkepSplitter) splitter = {0};
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Reader reader = {.stream = stream, .line = line};
    while (read_line(&reader,
                     MAX_STATEMENT_BYTES -
                         MIN(splitter.statement ? splitter.statement->len : 0, MAX_STATEMENT_BYTES),
                     &error))
        if (!skep_shell_run_line(shell, &splitter, line->str, source))
            return false;
    if (error)
        return report(shell, error, source, splitter.n_lines + 1);
    return !skep_interrupts_pending() && skep_shell_run_rest(shell, &splitter, source);
}

bool skep_shell_run_file(SkepShell *shell, const char *path) {
    g_autoptr(GError) error = NULL;
    FILE *stream = shell->depth < MAX_DEPTH ? fopen(path, "re") : NULL;
    if (!stream) {
        if (shell->depth < MAX_DEPTH)
            skep_fail_errno(&error, "Cannot open %s", path);
        else
            skep_set_error(&error, SKEP_ERROR_LIMIT, SKEP_NO_POS, "Scripts nest more than %d deep at %s",
                           MAX_DEPTH, path);
        /* Even with --force, or a script that runs itself twice would take for ever. */
        return report(shell, error, NULL, 0) && shell->depth < MAX_DEPTH;
    }
    shell->depth++;
    bool goes_on = skep_shell_run_stream(shell, stream, path);
    shell->depth--;
    fclose(stream);
    return goes_on;
}
