#include "jvm/toolchain.h"

#include "conf/conf.h"
#include "jvm/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define INSTALL_HINT                                                                                         \
    "Install a JDK, 17 or later (on Debian: apt install default-jdk-headless), or set skep.java.home"
#define KEPT_COMPLAINT_BYTES 2000

static const char *or_variable(const char *text, const char *variable) {
    const char *value = *text ? text : g_getenv(variable);
    return value && *value ? value : NULL;
}

char *skep_java_tool(const char *home, const char *name, GError **error) {
    home = or_variable(home, "JAVA_HOME");
    g_autofree char *wanted = home ? g_build_filename(home, "bin", name, NULL) : g_strdup(name);
    char *path = g_find_program_in_path(wanted);
    if (!path)
        skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS, "This needs Java, and %s %s. " INSTALL_HINT, wanted,
                       home ? "does not exist" : "is not on the PATH");
    return path;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void skep_java_list_jars(GPtrArray *entries, const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    uint32_t first = entries->len;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, ".jar"))
            g_ptr_array_add(entries, g_build_filename(folder, name, NULL));
    if (entries->len > first)
        qsort(entries->pdata + first, entries->len - first, sizeof(char *), compare_names);
}

static GPtrArray *list_entries(const char *classpath) {
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) parts = g_strsplit(classpath, ":", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *path = g_canonicalize_filename(*part, NULL); /* Java runs in another folder */
        g_autofree char *folder = g_path_get_dirname(path);
        if (g_str_has_suffix(path, "*"))
            skep_java_list_jars(entries, folder);
        else if (**part)
            g_ptr_array_add(entries, g_steal_pointer(&path));
    }
    return entries;
}

static char *join_entries(GPtrArray *entries) {
    g_ptr_array_add(entries, NULL);
    return g_strjoinv(":", (char **)entries->pdata);
}

char *skep_java_expand_classpath(const char *classpath) {
    g_autoptr(GPtrArray) entries = list_entries(classpath);
    return join_entries(entries);
}

static char *installed_classpath(void) {
    static const char *const parts[] = {"common", "common/lib", "mapreduce", "hdfs", "hdfs/lib", "yarn"};
    const char *hive = or_variable("", "HIVE_HOME"), *hadoop = or_variable("", "HADOOP_HOME");
    GString *classpath = g_string_new("");
    if (hive)
        g_string_append_printf(classpath, "%s/lib/*", hive);
    for (size_t i = 0; hadoop && i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(classpath, ":%s/share/hadoop/%s/*", hadoop, parts[i]);
    return g_string_free(classpath, FALSE);
}

static bool find_jar(const GPtrArray *entries, const char *prefix, uint32_t *at) {
    for (*at = 0; *at < entries->len; ++*at) {
        g_autofree char *name = g_path_get_basename(entries->pdata[*at]);
        if (g_str_has_prefix(name, prefix))
            return true;
    }
    return false;
}

char *skep_java_hive_classpath(const char *classpath, GError **error) {
    g_autofree char *wanted = *classpath ? g_strdup(classpath) : installed_classpath();
    g_autoptr(GPtrArray) entries = list_entries(wanted);
    uint32_t hive, hadoop;
    bool has_hive = find_jar(entries, "hive-exec", &hive);
    if (!has_hive ||
        !(find_jar(entries, "hadoop-common", &hadoop) || find_jar(entries, "hadoop-client-api", &hadoop))) {
        skep_set_error(
            error, SKEP_ERROR_IO, SKEP_NO_POS,
            "Java code needs the jars of Hive 4 and Hadoop, and %s is not %s%s. Set skep.java.classpath "
            "to them, or start the server with HIVE_HOME and HADOOP_HOME",
            has_hive ? "hadoop-common" : "hive-exec", *wanted ? "in " : "found", wanted);
        return NULL;
    }
    /* It holds its own versions of classes that other jars have too. */
    g_ptr_array_insert(entries, 0, g_ptr_array_steal_index(entries, hive));
    return join_entries(entries);
}

GStrv skep_java_environment(void) {
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_auto(GStrv) variables = g_get_environ();
    for (char **variable = variables; *variable; variable++) {
        g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));
        if (!skep_suggests_secret(name) && !g_str_has_prefix(name, "AWS_"))
            g_strv_builder_add(kept, *variable);
    }
    return g_strv_builder_end(kept);
}

static char *digest_of(const SkepJavaModule *module, const char *classpath) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)&module->release, sizeof module->release);
    for (size_t i = 0; i < module->n_sources; i++)
        g_checksum_update(sum, module->sources[i].bytes, (gssize)module->sources[i].n_bytes);
    g_autoptr(GPtrArray) entries = list_entries(classpath);
    for (uint32_t i = 0; i < entries->len; i++) {
        struct stat status = {0};
        stat(entries->pdata[i], &status);
        g_autofree char *identity =
            g_strdup_printf("%s %jd\n", (const char *)entries->pdata[i], (intmax_t)status.st_size);
        g_checksum_update(sum, (const guchar *)identity, -1);
    }
    return g_strndup(g_checksum_get_string(sum), 32);
}

static bool run_tool(const char *home, const char *name, GStrvBuilder *arguments, const char *folder,
                     GError **error) {
    g_autofree char *program = skep_java_tool(home, name, error), *complaints = NULL;
    if (!program)
        return false;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_auto(GStrv) rest = g_strv_builder_end(arguments);
    g_strv_builder_add_many(command, program, "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", NULL);
    g_strv_builder_addv(command, (const char **)rest);
    g_auto(GStrv) words = g_strv_builder_end(command), environment = skep_java_environment();
    g_autoptr(GError) failure = NULL;
    int status;
    if (g_spawn_sync(folder, words, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &complaints,
                     &status, &failure) &&
        g_spawn_check_wait_status(status, &failure))
        return true;
    const char *cause = complaints && *complaints ? complaints : failure->message;
    g_autofree char *shown = g_utf8_make_valid(cause, (gssize)MIN(strlen(cause), KEPT_COMPLAINT_BYTES));
    return skep_fail(error, SKEP_ERROR_IO, "%s failed: %s", program, g_strstrip(shown));
}

static bool build_jar(const char *home, const SkepJavaModule *module, const char *classpath,
                      const char *folder, const char *jar, GError **error) {
    g_autofree char *release = g_strdup_printf("%d", module->release);
    g_autofree char *built = g_build_filename(folder, "built.jar", NULL);
    g_autoptr(GStrvBuilder) javac = g_strv_builder_new(), pack = g_strv_builder_new();
    /* The last option spares each first use of "a" + b the making of a class. */
    g_strv_builder_add_many(javac, "--release", release, "-encoding", "UTF-8", "-nowarn", "-proc:none",
                            "-implicit:none", "-cp", classpath, "-d", "classes", "-XDstringConcat=inline",
                            NULL);
    for (const SkepJavaSource *source = module->sources; source < module->sources + module->n_sources;
         source++) {
        g_autofree char *path = g_build_filename(folder, source->name, NULL);
        if (!g_file_set_contents_full(path, (const char *)source->bytes, (gssize)source->n_bytes,
                                      G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL))
            return skep_fail_errno(error, "Cannot write %s", path);
        g_strv_builder_add(javac, source->name);
    }
    g_strv_builder_add_many(pack, "--create", "--file", built, "-C", "classes", ".", NULL);
    if (!run_tool(home, "javac", javac, folder, error) || !run_tool(home, "jar", pack, folder, error))
        return false;
    int fd = open(built, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0 && rename(built, jar) == 0) ||
              skep_fail_errno(error, "Cannot write %s", jar);
    if (fd >= 0)
        close(fd);
    return ok;
}

/* The lock spares the others the work. A compiler may outlive a killed process, so each attempt has a folder
 * of its own. */
static bool build_once(const char *home, const SkepJavaModule *module, const char *classpath,
                       const char *cache, const char *jar, GError **error) {
    g_autofree char *attempts = g_build_filename(cache, "building", NULL);
    g_autofree char *folder = g_build_filename(attempts, "XXXXXX", NULL);
    int lock = skep_java_cache_lock(attempts, error);
    if (lock < 0)
        return false;
    bool ok = g_file_test(jar, G_FILE_TEST_EXISTS) ||
              (g_mkdtemp(folder) ? build_jar(home, module, classpath, folder, jar, error)
                                 : skep_fail_errno(error, "Cannot make a folder in %s", attempts));
    skep_java_cache_empty(attempts);
    close(lock);
    return ok;
}

char *skep_java_compile(const char *home, const SkepJavaModule *module, const char *classpath,
                        GError **error) {
    g_autofree char *cache = skep_java_cache_folder(error);
    if (!cache)
        return NULL;
    g_autofree char *expanded = skep_java_expand_classpath(classpath), *digest = digest_of(module, expanded);
    g_autofree char *jar = g_strdup_printf("%s/%s-%s.jar", cache, module->name, digest);
    if (!g_file_test(jar, G_FILE_TEST_EXISTS) && !build_once(home, module, expanded, cache, jar, error))
        return NULL;
    return g_steal_pointer(&jar);
}
