/* A thread keeps each JVM: it starts it, reads what it prints, ends it when idle, and reaps it. The kernel
 * kills a child when the thread that started it ends, so the JVM dies with this process, and not with a
 * task's thread.
 *
 * The JVM accepts connections on its standard input. That socket has no name left in any folder, and is
 * reached through a descriptor of this process, so no one else can connect. */
#include "jvm/process.h"

#include "jvm/cache.h"
#include "jvm/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define WATCH_MILLIS 250
#define EXIT_MILLIS 2000 /* for one that has dropped a connection to finish exiting */
#define KEPT_PRINTED_BYTES 1000
#define MAX_FORWARDED_BYTES (1 << 20)

static const SkepJavaSource host_sources[] = {
#include "java_host.inc"
};
static const SkepJavaModule host = {
    .name = "host", .release = 17, .sources = host_sources, .n_sources = G_N_ELEMENTS(host_sources)};

struct SkepJvm {
    GStrv command;
    char *folder, *working_folder; /* the second is in the first, beside its temporary files */
    int folder_lock, listener, address;
    int64_t idle_millis;
    GString *printed; /* the end of it; the keeper's until the JVM has ended */
    size_t n_printed_bytes;

    /* Guarded by the lock. */
    GPid pid;
    uint32_t n_users;
    int64_t released_micros;
    bool has_ended;
    char *cause;
};

static GMutex lock;
static GCond changed;
static SkepJvm *current;

static void close_descriptor(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void free_jvm(SkepJvm *jvm) {
    if (jvm->folder_lock >= 0) {
        skep_java_cache_empty(jvm->folder);
        rmdir(jvm->folder);
    }
    close_descriptor(&jvm->folder_lock);
    close_descriptor(&jvm->listener);
    close_descriptor(&jvm->address);
    g_string_free(jvm->printed, TRUE);
    g_strfreev(jvm->command);
    g_free(jvm->folder);
    g_free(jvm->working_folder);
    g_free(jvm->cause);
    g_free(jvm);
}

static GStrv make_command(const SkepJavaSettings *settings, const char *folder, GError **error) {
    /* What Hive's own scripts open, and so what code written for it may reach into. */
    static const char *const opened[] = {"java.io",
                                         "java.lang",
                                         "java.lang.reflect",
                                         "java.net",
                                         "java.nio",
                                         "java.time",
                                         "java.util",
                                         "java.util.concurrent",
                                         "java.util.concurrent.atomic",
                                         "java.util.regex",
                                         "sun.nio.ch"};
    g_autofree char *java = skep_java_tool(settings->home, "java", error);
    g_autofree char *hive = java ? skep_java_hive_classpath(settings->classpath, error) : NULL;
    g_autofree char *jar = hive ? skep_java_compile(settings->home, &host, hive, error) : NULL;
    if (!jar)
        return NULL;
    g_auto(GStrv) options = NULL;
    if (*settings->options && !g_shell_parse_argv(settings->options, NULL, &options, NULL)) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "A quote is not closed in skep.java.options");
        return NULL;
    }
    g_autofree char *heap = g_strdup_printf("-Xmx%zuk", settings->heap_bytes >> 10);
    /* It ends by a signal, and so never deletes what it meant to on exit. */
    g_autofree char *temporary = g_strconcat("-Djava.io.tmpdir=", folder, NULL);
    g_autofree char *classpath = g_strjoin(":", jar, hive, NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(
        words, java, heap, temporary, "-XX:-UsePerfData", "-Dfile.encoding=UTF-8",
        "-Dlog4j2.loggerContextFactory=org.apache.logging.log4j.simple.SimpleLoggerContextFactory", NULL);
    /* Java refuses two collectors. This one has the cheapest writes. */
    if (!g_regex_match_simple("-XX:\\+Use\\w+GC\\b", settings->options, 0, 0))
        g_strv_builder_add(words, "-XX:+UseParallelGC");
    for (size_t i = 0; i < G_N_ELEMENTS(opened); i++) {
        g_autofree char *option = g_strdup_printf("--add-opens=java.base/%s=ALL-UNNAMED", opened[i]);
        g_strv_builder_add(words, option);
    }
    if (options)
        g_strv_builder_addv(words, (const char **)options);
    g_strv_builder_add_many(words, "-cp", classpath, "skep.Host", NULL);
    return g_strv_builder_end(words);
}

/* A folder is locked for as long as it is in use. */
static void remove_abandoned(const char *parent) {
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
            skep_java_cache_empty(folder);
            rmdir(folder);
        }
        close_descriptor(&fd);
    }
}

static bool make_folder(SkepJvm *jvm, GError **error) {
    g_autofree char *cache = skep_java_cache_folder(error);
    g_autofree char *parent = cache ? g_build_filename(cache, "running", NULL) : NULL;
    int parent_lock = parent ? skep_java_cache_lock(parent, error) : -1;
    if (parent_lock < 0)
        return false;
    remove_abandoned(parent);
    g_autofree char *name = g_uuid_string_random();
    jvm->folder = g_build_filename(parent, name, NULL);
    jvm->folder_lock = skep_java_cache_lock(jvm->folder, error);
    close(parent_lock);
    jvm->working_folder = g_build_filename(jvm->folder, "working", NULL);
    return jvm->folder_lock >= 0 && (mkdir(jvm->working_folder, S_IRWXU) == 0 ||
                                     skep_fail_errno(error, "Cannot make %s", jvm->working_folder));
}

/* Through a descriptor, since a socket's path must be short. */
static struct sockaddr_un address_of(int fd, const char *suffix) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s", fd, suffix);
    return address;
}

static bool listen_privately(SkepJvm *jvm, GError **error) {
    struct sockaddr_un address = address_of(jvm->folder_lock, "/socket");
    return ((jvm->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) >= 0 &&
            bind(jvm->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(jvm->listener, SOMAXCONN) == 0 &&
            (jvm->address = open(address.sun_path, O_PATH | O_CLOEXEC)) >= 0 &&
            unlink(address.sun_path) == 0) ||
           skep_fail_errno(error, "Cannot make a socket for the JVM in %s", jvm->folder);
}

int skep_jvm_connect(const SkepJvm *jvm) {
    struct sockaddr_un address = address_of(jvm->address, "");
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) != 0)
        close_descriptor(&fd);
    return fd;
}

const char *skep_jvm_folder(const SkepJvm *jvm) {
    return jvm->working_folder;
}

static void prepare_child(void *parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != *(pid_t *)parent)
        _exit(1);
}

/* Returns the pipe that it prints to, or -1 with the cause set. */
static int spawn(SkepJvm *jvm) {
    g_auto(GStrv) environment = skep_java_environment();
    g_autoptr(GError) failure = NULL;
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) != 0 ||
        !g_spawn_async_with_fds(jvm->working_folder, jvm->command, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                prepare_child, &(pid_t){getpid()}, &jvm->pid, jvm->listener, ends[1], ends[1],
                                &failure)) {
        jvm->cause = g_strdup_printf("Cannot start Java: %s", failure ? failure->message : g_strerror(errno));
        close_descriptor(&ends[0]);
    }
    close_descriptor(&ends[1]);
    close_descriptor(&jvm->listener);
    return ends[0];
}

/* False at the end. */
static bool read_printed(SkepJvm *jvm, int output) {
    char piece[1 << 14];
    ssize_t n = TEMP_FAILURE_RETRY(read(output, piece, sizeof piece));
    if (n <= 0)
        return false;
    if (jvm->n_printed_bytes < MAX_FORWARDED_BYTES)
        fwrite(piece, 1, n, stderr);
    jvm->n_printed_bytes += n;
    if (g_string_append_len(jvm->printed, piece, n)->len > KEPT_PRINTED_BYTES)
        g_string_erase(jvm->printed, 0, (gssize)(jvm->printed->len - KEPT_PRINTED_BYTES));
    return true;
}

static void kill_locked(SkepJvm *jvm) {
    if (current == jvm)
        current = NULL;
    if (!jvm->has_ended)
        kill(jvm->pid, SIGKILL);
}

static void kill_if_idle(SkepJvm *jvm) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!jvm->n_users && (g_get_monotonic_time() - jvm->released_micros) / 1000 >= jvm->idle_millis)
        kill_locked(jvm);
}

/* Returns once it has ended, leaving it to be reaped so that its number is not reused yet. */
static siginfo_t watch(SkepJvm *jvm, int output) {
    siginfo_t end = {0};
    while (waitid(P_PID, jvm->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid) {
        if (poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, output < 0 ? 10 : WATCH_MILLIS) > 0 &&
            !read_printed(jvm, output))
            close_descriptor(&output);
        kill_if_idle(jvm);
    }
    if (poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, 0) > 0)
        read_printed(jvm, output);
    close_descriptor(&output);
    return end;
}

static char *describe_end(const SkepJvm *jvm, const siginfo_t *end) {
    if (end->si_code != CLD_EXITED)
        return g_strdup_printf("The JVM was killed by signal %d (%s)", end->si_status,
                               g_strsignal(end->si_status));
    g_autofree char *printed = g_strstrip(g_utf8_make_valid(jvm->printed->str, (gssize)jvm->printed->len));
    return g_strdup_printf(
        "The JVM exited with status %d, as when code calls System.exit or Java cannot start%s%s",
        end->si_status, *printed ? ". It last printed: " : "", printed);
}

static void *keep(void *data) {
    SkepJvm *jvm = data;
    g_mutex_lock(&lock);
    int output = spawn(jvm);
    if (output >= 0) {
        g_cond_broadcast(&changed);
        g_mutex_unlock(&lock);
        siginfo_t end = watch(jvm, output);
        g_mutex_lock(&lock);
        TEMP_FAILURE_RETRY(waitpid(jvm->pid, NULL, 0));
        jvm->cause = jvm->cause ? jvm->cause : describe_end(jvm, &end);
    }
    jvm->has_ended = true;
    current = current == jvm ? NULL : current;
    g_cond_broadcast(&changed);
    while (jvm->n_users)
        g_cond_wait(&changed, &lock);
    g_mutex_unlock(&lock);
    free_jvm(jvm);
    return NULL;
}

static SkepJvm *start(const SkepJavaSettings *settings, GError **error) {
    SkepJvm *jvm = g_new(SkepJvm, 1);
    *jvm = (SkepJvm){.folder_lock = -1,
                     .listener = -1,
                     .address = -1,
                     .idle_millis = settings->idle_millis,
                     .printed = g_string_new("")};
    GThread *keeper = make_folder(jvm, error) &&
                              (jvm->command = make_command(settings, jvm->folder, error)) &&
                              listen_privately(jvm, error)
                          ? g_thread_try_new("skep-jvm", keep, jvm, error)
                          : NULL;
    if (!keeper) {
        free_jvm(jvm);
        return NULL;
    }
    g_thread_unref(keeper);
    return jvm;
}

SkepJvm *skep_jvm_acquire(const SkepJavaSettings *settings, bool *is_new, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if ((*is_new = !current) && !(current = start(settings, error)))
        return NULL;
    SkepJvm *jvm = current;
    jvm->n_users++;
    while (!jvm->pid && !jvm->has_ended)
        g_cond_wait(&changed, &lock);
    return jvm;
}

void skep_jvm_release(SkepJvm *jvm) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (--jvm->n_users)
        return;
    skep_java_cache_empty(jvm->working_folder);
    jvm->released_micros = g_get_monotonic_time();
    g_cond_broadcast(&changed);
}

bool skep_jvm_fail(SkepJvm *jvm, const char *cause, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    int64_t deadline = g_get_monotonic_time() + EXIT_MILLIS * G_TIME_SPAN_MILLISECOND;
    while (!cause && !jvm->cause && g_cond_wait_until(&changed, &lock, deadline))
        continue;
    if (!jvm->cause)
        jvm->cause = g_strdup(cause ? cause : "The JVM dropped its connection");
    kill_locked(jvm);
    return skep_fail(error, SKEP_ERROR_DATA, "%s", jvm->cause);
}
