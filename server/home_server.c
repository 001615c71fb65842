/* Each shell holds a shared lock on a file in the home, which the kernel gives up when the shell dies. A
 * private server waits for the exclusive lock, then stops, and keeps that lock to its end: so a shell that
 * comes meanwhile waits, and starts another. */
#include "server/home_server.h"

#include "server/serve.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHELLS_LOCK_NAME "shells.lock"
#define LOG_NAME "private-server.log"
#define REPORT_DESCRIPTOR 3
#define POLL_MICROS 1000
#define PATIENCE_MICROS (30 * G_TIME_SPAN_SECOND)

struct SkepHomeServer {
    char *url;
    int lock;
    pid_t child; /* 0 if there is none */
    int report;  /* the pipe on which it says why it failed */
};

static int open_in_home(const SkepHome *home, const char *name, int flags) {
    return open(skep_home_path(home, name), flags | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
}

static bool lock_file(int file, int command, short kind) {
    return TEMP_FAILURE_RETRY(fcntl(file, command, &(struct flock){.l_type = kind, .l_whence = SEEK_SET})) ==
           0;
}

static void *outlast_shells(void *lock) {
    lock_file(GPOINTER_TO_INT(lock), F_OFD_SETLKW, F_WRLCK);
    kill(getpid(), SIGINT);
    return NULL;
}

/* Out of reach of the terminal's Ctrl-C, and holding none of the shell's pipes open. */
static void detach(const SkepHome *home, int report) {
    setsid();
    signal(SIGINT, SIG_DFL);
    dup2(report, REPORT_DESCRIPTOR);
    fcntl(REPORT_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC),
        log = open_in_home(home, LOG_NAME, O_WRONLY | O_APPEND);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(log < 0 ? nothing : log, STDERR_FILENO);
    closefrom(REPORT_DESCRIPTOR + 1);
}

static bool serve_privately(SkepHome *home, SkepConf *conf, GError **error) {
    static const char *const settings[][2] = {
        {"hive.server2.thrift.bind.host", "127.0.0.1"},
        {"hive.server2.thrift.port", "0"},
        {"hive.server2.transport.mode", "binary"},
        {"hive.server2.use.SSL", "false"},
        {"hive.server2.webui.port", "0"},
        {"hive.server2.support.dynamic.service.discovery", "false"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (!skep_conf_set(conf, settings[i][0], settings[i][1], error))
            return false;
    int lock = open_in_home(home, SHELLS_LOCK_NAME, O_RDWR);
    g_thread_unref(g_thread_new(
        "shells", outlast_shells,
        GINT_TO_POINTER(lock))); // NOLINT(performance-no-int-to-ptr): GLib's way to pass a number
    return skep_serve(home, conf, error);
}

static bool start(SkepHomeServer *server, SkepHome *home, SkepConf *conf, GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return skep_fail_errno(error, "Cannot start a server");
    pid_t child = fork();
    if (child == 0) {
        detach(home, ends[1]);
        bool has_served = serve_privately(home, conf, error);
        if (!has_served)
            dprintf(REPORT_DESCRIPTOR, "%s", (*error)->message);
        skep_home_free(home);
        _exit(has_served ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (child < 0)
        skep_fail_errno(error, "Cannot start a server");
    close(ends[1]);
    server->child = MAX(child, 0);
    server->report = ends[0];
    return child > 0;
}

static bool fail_as_reported(const SkepHomeServer *server, const SkepHome *home, GError **error) {
    char cause[PIPE_BUF] = "";
    return read(server->report, cause, sizeof cause - 1) > 0
               ? skep_fail(error, SKEP_ERROR_IO, "%s", cause)
               : skep_fail(error, SKEP_ERROR_IO, "The private server ended at its start; see %s",
                           skep_home_path(home, LOG_NAME));
}

/* Of two shells that start a server at once, one finds the home taken, and uses the other's. */
static bool await_url(SkepHomeServer *server, SkepHome *home, SkepConf *conf, GError **error) {
    for (int64_t deadline = g_get_monotonic_time() + PATIENCE_MICROS;; g_usleep(POLL_MICROS)) {
        if (server->child && waitpid(server->child, NULL, WNOHANG) != 0)
            server->child = 0;
        pid_t holder = skep_home_find_server(home, &server->url);
        if (server->url && (!server->child || server->child == holder))
            return true;
        g_clear_pointer(&server->url, g_free);
        if (server->child)
            continue;
        if (!holder &&
            !(server->report < 0 ? start(server, home, conf, error) : fail_as_reported(server, home, error)))
            return false;
        if (holder && g_get_monotonic_time() > deadline)
            return skep_fail(
                error, SKEP_ERROR_TIMEOUT,
                "Process %d has the home, and has not said where it listens; give its URL with -u", holder);
    }
}

SkepHomeServer *skep_home_server_reach(SkepHome *home, SkepConf *conf, GError **error) {
    g_autoptr(SkepHomeServer) server =
        g_memdup2(&(SkepHomeServer){.lock = open_in_home(home, SHELLS_LOCK_NAME, O_RDWR), .report = -1},
                  sizeof(SkepHomeServer));
    if (server->lock < 0 || !lock_file(server->lock, F_OFD_SETLKW, F_RDLCK)) {
        skep_fail_errno(error, "Cannot lock %s", skep_home_path(home, SHELLS_LOCK_NAME));
        return NULL;
    }
    return await_url(server, home, conf, error) ? g_steal_pointer(&server) : NULL;
}

void skep_home_server_free(SkepHomeServer *server) {
    if (server->child && lock_file(server->lock, F_OFD_SETLK, F_WRLCK) && kill(server->child, SIGINT) == 0)
        TEMP_FAILURE_RETRY(waitpid(server->child, NULL, 0));
    if (server->lock >= 0)
        close(server->lock);
    if (server->report >= 0)
        close(server->report);
    g_free(server->url);
    g_free(server);
}

const char *skep_home_server_url(const SkepHomeServer *server) {
    return server->url;
}

bool skep_home_server_is_own(const SkepHomeServer *server) {
    return server->child != 0;
}
