/* The driver works in the private folder, which holds its settings, its output, its socket, and the copy of
 * this program that it ships. Settings go in a file because a command line is public. */
#include "exec/dispatch/spark_driver.h"

#include "exec/dispatch/run.h"
#include "jvm/toolchain.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MICROS (20 * G_TIME_SPAN_MILLISECOND)
#define STOP_MICROS (10 * G_TIME_SPAN_SECOND)
#define QUOTED_BYTES 1500
#define OUTPUT_NAME "driver.log"
#define SETTINGS_NAME "spark.properties"
#define PROGRAM_NAME "skep-worker" /* these two are also in the Java sources */
#define SOCKET_NAME "socket"

static const SkepJavaSource sources[] = {
#include "spark_launcher.inc"
};
static const SkepJavaModule launcher = {"spark", 17, sources, G_N_ELEMENTS(sources)};

SkepSpark *skep_spark_new(const SkepConf *server_conf, const char *folder) {
    SkepSpark *spark = g_new0(SkepSpark, 1);
    spark->conf = server_conf;
    spark->folder = g_canonicalize_filename(folder, NULL);
    return spark;
}

static bool is_running(SkepSpark *spark) {
    if (spark->pid && waitpid(spark->pid, NULL, WNOHANG) != 0) {
        close(spark->lifeline);
        spark->pid = 0;
    }
    return spark->pid != 0;
}

void skep_spark_free(SkepSpark *spark) {
    if (is_running(spark)) {
        close(spark->lifeline);
        spark->lifeline = -1;
    }
    for (int64_t deadline = g_get_monotonic_time() + STOP_MICROS; is_running(spark); g_usleep(POLL_MICROS))
        if (g_get_monotonic_time() > deadline)
            kill(-spark->pid, SIGKILL);
    skep_fs_remove(spark->folder, NULL);
    g_free(spark->folder);
    g_free(spark);
}

static char *find_home(const SkepConf *conf, GError **error) {
    const char *home = skep_conf_text(conf, "skep.spark.home");
    home = *home ? home : g_getenv("SPARK_HOME");
    g_autofree char *submit = home ? g_build_filename(home, "bin", "spark-submit", NULL) : NULL;
    if (submit && g_file_test(submit, G_FILE_TEST_IS_EXECUTABLE))
        return g_canonicalize_filename(home, NULL);
    skep_set_error(
        error, SKEP_ERROR_IO, SKEP_NO_POS,
        "The server has a spark.master, but %s%s. Install Apache Spark 4 and set skep.spark.home or "
        "SPARK_HOME to its folder, or SET hive.execution.engine=tez to run on this machine",
        submit ? "there is no " : "Spark is not found", submit ? submit : "");
    return NULL;
}

/* As java.util.Properties reads it. */
static void append_escaped(GString *out, const char *text) {
    for (; *text; text++)
        if ((unsigned char)*text <= ' ' || strchr("\\=:#!", *text))
            g_string_append_printf(out, "\\u%04x", *text);
        else
            g_string_append_c(out, *text);
}

static bool write_settings(const SkepSpark *spark, GError **error) {
    g_autoptr(GString) text = g_string_new("spark.app.name=skep\n");
    g_autofree const char **keys = skep_conf_keys(spark->conf);
    for (const char **key = keys; *key; key++) {
        if (!g_str_has_prefix(*key, "spark."))
            continue;
        append_escaped(text, *key);
        g_string_append_c(text, '=');
        append_escaped(text, skep_conf_text(spark->conf, *key));
        g_string_append_c(text, '\n');
    }
    g_autofree char *path = g_build_filename(spark->folder, SETTINGS_NAME, NULL);
    return g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE,
                                    S_IRUSR | S_IWUSR, error);
}

/* Executors run the server's own build, even after an upgrade has replaced the file. */
static bool copy_program(const SkepSpark *spark, GError **error) {
    g_autoptr(GFile) from = g_file_new_for_path("/proc/self/exe"),
                     to = g_file_new_build_filename(spark->folder, PROGRAM_NAME, NULL);
    return g_file_copy(from, to, G_FILE_COPY_OVERWRITE, NULL, NULL, NULL, error);
}

/* A terminal or a service manager signals the server's whole group, and it is for the server to wind down. */
static void prepare_child(G_GNUC_UNUSED void *data) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    setpgid(0, 0);
}

static bool submit(SkepSpark *spark, const char *home, const char *jar, GError **error) {
    const char *java_home = skep_conf_text(spark->conf, "skep.java.home");
    g_auto(GStrv) environment = g_environ_setenv(skep_java_environment(), "SPARK_HOME", home, TRUE);
    if (*java_home)
        environment = g_environ_setenv(environment, "JAVA_HOME", java_home, TRUE);
    g_autofree char *program = g_build_filename(home, "bin", "spark-submit", NULL);
    g_autofree char *memory = g_strdup_printf("%zu", skep_conf_bytes(spark->conf, "skep.spark.task.memory"));
    g_autofree char *output_path = g_build_filename(spark->folder, OUTPUT_NAME, NULL);
    // clang-format off
    const char *words[] = {program, "--deploy-mode", "client", "--properties-file", SETTINGS_NAME,
                           "--load-spark-defaults", "--class", "skep.spark.Driver", jar, memory, NULL};
    // clang-format on
    int output = open(output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (output < 0)
        return skep_fail_errno(error, "Cannot write %s", output_path);
    bool ok = g_spawn_async_with_pipes_and_fds(spark->folder, words, (const char *const *)environment,
                                               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES,
                                               prepare_child, NULL, -1, output, output, NULL, NULL, 0,
                                               &spark->pid, &spark->lifeline, NULL, NULL, error);
    close(output);
    return ok;
}

static bool start(SkepSpark *spark, GError **error) {
    g_autofree char *home = find_home(spark->conf, error);
    g_autofree char *classpath = home ? g_build_filename(home, "jars", "*", NULL) : NULL;
    g_autofree char *jar =
        home ? skep_java_compile(skep_conf_text(spark->conf, "skep.java.home"), &launcher, classpath, error)
             : NULL;
    if (!jar)
        return false;
    if (g_mkdir_with_parents(spark->folder, S_IRWXU) != 0)
        return skep_fail_errno(error, "Cannot make the folder %s", spark->folder);
    g_autofree char *old_socket = g_build_filename(spark->folder, SOCKET_NAME, NULL);
    unlink(old_socket);
    return write_settings(spark, error) && copy_program(spark, error) && submit(spark, home, jar, error);
}

/* By way of a descriptor, since a socket's path may have only 107 bytes. */
static int try_to_connect(const SkepSpark *spark) {
    int folder = open(spark->folder, O_PATH | O_CLOEXEC),
        ours = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, folder);
    if (ours >= 0 && connect(ours, (struct sockaddr *)&address, sizeof address) != 0) {
        close(ours);
        ours = -1;
    }
    if (folder >= 0)
        close(folder);
    return ours;
}

/* The end of the driver's output, without the frames of stack traces. */
static char *last_words(const SkepSpark *spark) {
    g_autofree char *path = g_build_filename(spark->folder, OUTPUT_NAME, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *text = file ? g_mapped_file_get_contents(file) : NULL;
    g_autoptr(GString) words = g_string_new("");
    for (size_t end = text ? g_mapped_file_get_length(file) : 0, start = 0; end && words->len < QUOTED_BYTES;
         end = start) {
        const char *newline = memrchr(text, '\n', end - 1);
        start = newline ? (size_t)(newline + 1 - text) : 0;
        if (text[start] != '\t')
            g_string_prepend_len(words, text + start, (gssize)MIN(end - start, QUOTED_BYTES));
    }
    return g_strstrip(g_utf8_make_valid(words->str, (gssize)words->len));
}

GError *skep_spark_lost_error(const SkepSpark *spark) {
    g_autofree char *words = last_words(spark);
    g_printerr("skep: the Spark driver has ended. Its output ends:\n%s\n", words);
    return g_error_new_literal(SKEP_ERROR, SKEP_ERROR_IO,
                               "The Spark driver has ended, and the next query will start another. Check "
                               "that the cluster at spark.master is up. The server's log says why");
}

int skep_spark_connect(SkepSpark *spark, GCancellable *cancellable, GError **error) {
    bool has_started = false;
    for (; !g_cancellable_is_cancelled(cancellable); g_usleep(POLL_MICROS)) {
        int ours = try_to_connect(spark);
        if (ours >= 0)
            return ours;
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spark->lock);
        if (is_running(spark))
            continue;
        if (has_started) {
            g_autofree char *words = last_words(spark);
            skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS,
                           "The Spark driver did not start. Its output ends:\n%s", words);
            return -1;
        }
        if (!start(spark, error))
            return -1;
        has_started = true;
    }
    g_propagate_error(error, skep_cancelled_error());
    return -1;
}
