/* As in Hive, no shell reads the command: it is split at spaces outside quotes. */
#include "exec/operators/script.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SCRIPT_NOT_STARTED = 20000, SCRIPT_FAILED = 20003 };

#define FOLDER_PREFIX "script-%d-" /* with the worker's number */
#define PIPE_BYTES (1 << 20)
#define KEPT_COMPLAINT_BYTES 4096
#define WAIT_MILLIS 20

/* Files are copied rather than linked, so that they can be made executable and Python finds them side by
 * side. */
static bool add_resource(const char *folder, const char *path, GError **error) {
    g_autofree char *name = g_path_get_basename(path), *target = g_build_filename(folder, name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return symlink(path, target) == 0 || skep_fail_errno(error, "Cannot give %s to the script", path);
    g_autoptr(GFile) from = g_file_new_for_path(path), to = g_file_new_for_path(target);
    g_autoptr(GError) failure = NULL;
    if (!g_file_copy(from, to, G_FILE_COPY_OVERWRITE, NULL, NULL, NULL, &failure))
        return skep_fail(error, SKEP_ERROR_IO, "Cannot give %s to the script: %s", path, failure->message);
    return chmod(target, S_IRWXU) == 0 || skep_fail_errno(error, "Cannot give %s to the script", path);
}

char *skep_script_make_folder(const SkepTransform *transform, const char *parent, GError **error) {
    g_autofree char *folder = g_strdup_printf("%s/" FOLDER_PREFIX "XXXXXX", parent, getpid());
    if (!g_mkdtemp(folder)) {
        skep_fail_errno(error, "Cannot make a folder in %s", parent);
        return NULL;
    }
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (uint32_t i = 0; i < transform->n_resources; i++) {
        const char *path = transform->resources[i];
        path = skep_fs_is_local(path) ? path : skep_fs_localize(path, parent, arena, error);
        if (!path || !add_resource(folder, path, error)) {
            skep_fs_remove(folder, NULL);
            return NULL;
        }
    }
    return g_steal_pointer(&folder);
}

void skep_script_remove_folders(const char *parent, GPid worker) {
    g_autofree char *prefix = g_strdup_printf(FOLDER_PREFIX, worker);
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        if (g_str_has_prefix(name, prefix))
            skep_fs_remove(folder, NULL);
    }
}

/* A word loses its quotes only if they enclose all of it. */
static GStrv split_command(const char *command) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *start = command, *end; *(start += strspn(start, " ")); start = end) {
        char quote = 0;
        for (end = start; *end && (quote || *end != ' '); end++)
            if (quote ? *end == quote : *end == '\'' || *end == '"')
                quote = (char)(quote ? 0 : *end);
        size_t is_quoted = end - start >= 2 && (*start == '\'' || *start == '"') && end[-1] == *start;
        g_autofree char *word = g_strndup(start + is_quoted, end - start - 2 * is_quoted);
        g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

static GStrv make_environment(const SkepTransform *transform, const char *folder) {
    GStrv environment = g_get_environ();
    for (uint32_t i = 0; i < transform->n_variables; i++)
        environment =
            g_environ_setenv(environment, transform->variables[i].key, transform->variables[i].value, TRUE);
    const char *inherited = g_environ_getenv(environment, "PATH");
    g_autofree char *path = g_strconcat(inherited ? inherited : "/usr/bin:/bin", ":", folder, NULL);
    return g_environ_setenv(environment, "PATH", path, TRUE);
}

/* Runs in the child. The threads that start scripts last as long as the worker. */
static void prepare_child(G_GNUC_UNUSED void *data) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
}

/* The death signal above reaches the script, but not its children. When the worker dies, whichever end of
 * this pair is closed first has the kernel kill the whole group. */
static bool tether(SkepScript *script, GError **error) {
    bool ok = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, script->tether) == 0;
    for (const int *end = script->tether; ok && end < script->tether + 2; end++)
        ok = fcntl(*end, F_SETOWN, -script->pid) == 0 && fcntl(*end, F_SETSIG, SIGKILL) == 0 &&
             fcntl(*end, F_SETFL, O_ASYNC) == 0;
    return ok || skep_fail_errno(error, "Cannot watch the script '%s'", script->command);
}

SkepScript *skep_script_start(const SkepTransform *transform, const char *folder, SkepBudget *budget,
                              GError **error) {
    g_auto(GStrv) words = split_command(transform->command);
    g_auto(GStrv) environment = make_environment(transform, folder);
    g_autoptr(GError) failure = NULL;
    SkepScript script = {.command = transform->command, .tether = {-1, -1}, .budget = budget};
    if (!*words || !g_spawn_async_with_pipes(folder, words, environment,
                                             G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD,
                                             prepare_child, NULL, &script.pid, &script.input, &script.output,
                                             &script.errors, &failure)) {
        skep_set_error(error, SCRIPT_NOT_STARTED, SKEP_NO_POS, "Unable to initialize custom script '%s': %s",
                       transform->command, failure ? failure->message : "the command is empty");
        return NULL;
    }
    fcntl(script.input, F_SETFL, O_NONBLOCK);
    fcntl(script.errors, F_SETFL, O_NONBLOCK);
    fcntl(script.input, F_SETPIPE_SZ, PIPE_BYTES);
    fcntl(script.output, F_SETPIPE_SZ, PIPE_BYTES);
    script.complaints = g_string_new("");
    SkepScript *started = g_memdup2(&script, sizeof script);
    if (!tether(started, error))
        g_clear_pointer(&started, skep_script_free);
    return started;
}

static void close_pipe(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void skep_script_close_input(SkepScript *script) {
    close_pipe(&script->input);
}

/* The script has not been reaped, so its number still names its group. */
void skep_script_free(SkepScript *script) {
    if (!script)
        return;
    kill(-script->pid, SIGKILL);
    kill(script->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(script->pid, NULL, 0));
    close_pipe(&script->input);
    close_pipe(&script->output);
    close_pipe(&script->errors);
    close_pipe(&script->tether[0]);
    close_pipe(&script->tether[1]);
    skep_buffer_clear(&script->printed);
    g_string_free(script->complaints, TRUE);
    g_free(script);
}

static bool read_output(SkepScript *script, GError **error) {
    if (!skep_buffer_grow(&script->printed, script->budget, script->n_printed + PIPE_BYTES / 16,
                          script->n_printed, error))
        return false;
    ssize_t n = TEMP_FAILURE_RETRY(read(script->output, (char *)script->printed.data + script->n_printed,
                                        script->printed.capacity - script->n_printed));
    if (n < 0)
        return skep_fail_errno(error, "Cannot read from the script '%s'", script->command);
    if (n == 0)
        close_pipe(&script->output);
    script->n_printed += n;
    return true;
}

/* Takes at most a pipe's worth, since a script may never stop. */
static void read_errors(SkepScript *script) {
    char piece[KEPT_COMPLAINT_BYTES];
    for (size_t total = 0; script->errors >= 0 && total < PIPE_BYTES;) {
        ssize_t n = TEMP_FAILURE_RETRY(read(script->errors, piece, sizeof piece));
        if (n == 0)
            close_pipe(&script->errors);
        if (n <= 0)
            return;
        total += n;
        GString *kept = g_string_append_len(script->complaints, piece, n);
        if (kept->len > KEPT_COMPLAINT_BYTES)
            g_string_erase(kept, 0, (gssize)(kept->len - KEPT_COMPLAINT_BYTES));
    }
}

bool skep_script_exchange(SkepScript *script, const char **bytes, size_t *n_bytes, GError **error) {
    struct pollfd pipes[] = {{.fd = *n_bytes ? script->input : -1, .events = POLLOUT},
                             {.fd = script->output, .events = POLLIN},
                             {.fd = script->errors, .events = POLLIN}};
    /* With no pipe left to signal its end, the script is about to exit. */
    bool is_silent = pipes[0].fd < 0 && pipes[1].fd < 0 && pipes[2].fd < 0;
    if (poll(pipes, G_N_ELEMENTS(pipes), is_silent ? 1 : WAIT_MILLIS) < 0 && errno != EINTR)
        return skep_fail_errno(error, "Cannot wait for the script '%s'", script->command);
    ssize_t n_written = pipes[0].revents ? write(script->input, *bytes, *n_bytes) : 0;
    if (n_written < 0 && errno == EPIPE)
        close_pipe(&script->input);
    else if (n_written < 0 && errno != EAGAIN && errno != EINTR)
        return skep_fail_errno(error, "Cannot write to the script '%s'", script->command);
    size_t n_done = script->input < 0 ? *n_bytes : (size_t)MAX(n_written, 0);
    *bytes += n_done;
    *n_bytes -= n_done;
    if (pipes[2].revents)
        read_errors(script);
    return !pipes[1].revents || read_output(script, error);
}

bool skep_script_check_exit(SkepScript *script, bool *has_exited, GError **error) {
    siginfo_t end = {0};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, script->pid, &end, WEXITED | WNOHANG | WNOWAIT)) != 0)
        return skep_fail_errno(error, "Cannot wait for the script '%s'", script->command);
    *has_exited = end.si_pid != 0;
    if (!*has_exited)
        return true;
    read_errors(script);
    if (end.si_code == CLD_EXITED && end.si_status == 0)
        return true;
    g_autofree char *complaints = g_utf8_make_valid(script->complaints->str, (gssize)script->complaints->len);
    g_strstrip(complaints);
    return skep_fail(error, SCRIPT_FAILED, "The script '%s' %s %d%s%s", script->command,
                     end.si_code == CLD_EXITED ? "exited with status" : "ended on signal", end.si_status,
                     *complaints ? ": " : "", complaints);
}
