/* The commit: a change is seen whole or not at all, whichever system call it dies or fails at, and whatever
 * runs beside it. This program replaces the calls that change or sync the disk, also for SQLite. */
#include "storage/table/janitor.h"
#include "tests/unit/metastore.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_DONE, EXIT_REFUSED, EXIT_UNHARMED, EXIT_CRASHED };

static int calls_until_fault; /* 0: none */
static bool fault_kills, renames_fail;

static bool faults(void) {
    if (!calls_until_fault || --calls_until_fault)
        return false;
    if (fault_kills)
        _exit(EXIT_CRASHED);
    errno = EIO;
    return true;
}

/* A sync that would succeed is left out: the faults are of processes, not of the machine. */
int fsync(int fd G_GNUC_UNUSED) {
    return faults() ? -1 : 0;
}

int fdatasync(int fd) {
    return fsync(fd);
}

int mkdir(const char *path, mode_t mode) {
    return faults() ? -1 : mkdirat(AT_FDCWD, path, mode);
}

int rename(const char *from, const char *to) {
    errno = EIO;
    return renames_fail || faults() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int remove(const char *path) {
    return fault_kills && faults() ? -1 : unlink(path) == 0 ? 0 : rmdir(path);
}

/* `files` is like "day=1/a b": each file holds its own name. */
static bool stage(SkepWrite *write, const char *files) {
    g_auto(GStrv) paths = g_strsplit(files, " ", -1);
    for (char **path = paths; *path; path++) {
        g_autofree char *name = g_path_get_basename(*path);
        g_autofree char *staged = g_build_filename(skep_write_folder(write), *path, NULL);
        if (!put_file(staged, name))
            return false;
        skep_write_add_file(write, *path, 1, (int64_t)strlen(name));
    }
    return true;
}

static SkepWrite *begin(const SkepTable *table, bool overwrite) {
    return skep_write_begin(world.catalog, &(SkepWriteTarget){.table = table, .overwrite = overwrite}, NULL);
}

static bool write_files(const SkepTable *table, bool overwrite, const char *files) {
    g_autoptr(SkepWrite) write = begin(table, overwrite);
    return write && stage(write, files) && skep_write_commit(write, NULL);
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* What a reader finds, in the form that stage() takes. */
static char *read_listing(const SkepListing *listing) {
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < listing->n_partitions; i++) {
        const SkepListedPartition *listed = &listing->partitions[i];
        for (uint32_t j = 0; j < listed->n_files; j++) {
            char contents[32] = {0};
            g_autoptr(GError) error = NULL;
            g_autoptr(SkepInput) input = skep_input_open(&listed->files[j], &error);
            if (!input || !skep_input_read(input, 0, contents, listed->files[j].size, &error))
                return g_strdup(error->message);
            g_ptr_array_add(found, g_build_path("/", listed->partition->name, contents, NULL));
        }
    }
    g_ptr_array_sort(found, compare_texts);
    g_ptr_array_add(found, NULL);
    return g_strjoinv(" ", (char **)found->pdata);
}

static SkepListing list(const SkepTable *table) {
    SkepListing listing = {.table = table};
    MUST(skep_list_tables(world.catalog, 1, &listing, world.arena, &world.error));
    return listing;
}

static const char *contents(const char *name) {
    const SkepTable *table = find_table(name);
    if (!table)
        return "absent";
    SkepListing listing = list(table);
    g_autofree char *found = read_listing(&listing);
    return text("%s", found);
}

static uint32_t count_entries(const char *name, SkepListMode mode, const char *containing) {
    SkepFileList entries;
    MUST(skep_fs_list(text("%s/%s", world.options.warehouse, name), mode, world.arena, &entries,
                      &world.error));
    uint32_t count = 0;
    for (uint32_t i = 0; i < entries.n_files; i++)
        count += strstr(entries.files[i].path, containing) != NULL;
    return count;
}

/* Each change starts from a table of "day=1/a day=1/b day=2/c", and has a second name to use. */

static bool append(const SkepTable *table, const char *other G_GNUC_UNUSED) {
    return write_files(table, false, "day=1/a day=3/y");
}

static bool overwrite(const SkepTable *table, const char *other G_GNUC_UNUSED) {
    return write_files(table, true, "day=1/a day=1/x day=3/y");
}

static bool create_as(const SkepTable *table G_GNUC_UNUSED, const char *other) {
    return write_files(define_table(other, true), false, "day=1/x day=2/y");
}

static bool load_by_moving(const SkepTable *table, const char *other) {
    g_autoptr(SkepWrite) write = begin(define_table(other, false), false);
    const char *source = text("%s/%s/day=2/c", world.options.warehouse, table->name);
    SkepFileStatus file = {0};
    if (!write || !skep_fs_stat(source, &(SkepFileKind){0}, &file, NULL) || !file.path ||
        !skep_fs_link(&file, text("%s/c", skep_write_folder(write)), NULL))
        return false;
    skep_write_add_file(write, "c", -1, 1);
    skep_write_consume(write, source);
    return skep_write_commit(write, NULL);
}

static bool drop_partition(const SkepTable *table, const char *other G_GNUC_UNUSED) {
    return skep_drop_partitions(world.catalog, table, NAMES("day=1"), SKEP_DROP_TO_TRASH, NULL, NULL);
}

static bool truncate_table(const SkepTable *table, const char *other G_GNUC_UNUSED) {
    return skep_truncate_table(world.catalog, table, NULL, NULL, NULL);
}

static bool rename_table(const SkepTable *table, const char *other) {
    const SkepDatabase *database = skep_catalog_database(world.catalog, "default", world.arena, NULL);
    return database && skep_rename_table(world.catalog, table, database, other, NULL, NULL);
}

static bool rename_partitions(const SkepTable *table, const char *other G_GNUC_UNUSED) {
    return skep_move_partitions(world.catalog, table, NAMES("day=1", "day=2"), table, NAMES("day=8", "day=9"),
                                NULL, NULL);
}

static bool drop_table(const SkepTable *table, const char *other G_GNUC_UNUSED) {
    return skep_drop_table(world.catalog, table, false, NULL, NULL);
}

#define FILES "day=1/a day=1/b day=2/c"

typedef struct {
    bool (*run)(const SkepTable *table, const char *other);
    const char *after; /* the table, and the one of the other name */
} Change;

static const Change changes[] = {
    {append, "day=1/a day=1/a day=1/b day=2/c day=3/y; absent"},
    {overwrite, "day=1/a day=1/x day=2/c day=3/y; absent"},
    {create_as, FILES "; day=1/x day=2/y"},
    {load_by_moving, "day=1/a day=1/b; c"},
    {drop_partition, "day=2/c; absent"},
    {truncate_table, "; absent"},
    {rename_table, "absent; " FILES},
    {rename_partitions, "day=8/a day=8/b day=9/c; absent"},
    {drop_table, "absent; absent"},
};

static int run_in_child(const Change *change, const SkepTable *table, const char *other, int call,
                        bool kills) {
    skep_catalog_close(world.catalog);
    pid_t child = fork();
    if (!child) {
        close(STDERR_FILENO); /* for its warnings */
        open_catalog();
        calls_until_fault = call;
        fault_kills = kills;
        bool done = change->run(table, other);
        _exit(!done ? EXIT_REFUSED : calls_until_fault ? EXIT_UNHARMED : EXIT_DONE);
    }
    int status;
    MUST(waitpid(child, &status, 0) == child && WIFEXITED(status));
    open_catalog();
    return WEXITSTATUS(status);
}

/* The folder, as Hive would read it, has just what skep reads. */
static void check_is_tidy(const char *name) {
    const SkepTable *table = find_table(name);
    SkepListing listing = table ? list(table) : (SkepListing){0};
    uint32_t n_files = 0;
    for (uint32_t i = 0; i < listing.n_partitions; i++)
        n_files += listing.partitions[i].n_files;
    CU_ASSERT_EQUAL(count_entries(name, SKEP_LIST_DATA, ""), n_files);
    CU_ASSERT_EQUAL(count_entries(name, SKEP_LIST_ENTRIES, "staging"), 0);
}

static void check_each_fault(const Change *change, bool kills) {
    static int n_tables;
    int status = EXIT_DONE, n_before = 0, n_after = 0;
    for (int call = 1; status != EXIT_UNHARMED; call++) {
        const char *name = text("t%d", ++n_tables), *other = text("other%d", n_tables);
        const SkepTable *table = create_table(define_table(name, true));
        MUST(write_files(table, false, FILES));
        status = run_in_child(change, table, other, call, kills);

        const char *second = contents(other), *found = text("%s; %s", contents(name), second);
        bool is_before = g_str_equal(found, FILES "; absent"), is_after = g_str_equal(found, change->after);
        if (!(status == EXIT_CRASHED ? is_before || is_after : status == EXIT_REFUSED ? is_before : is_after))
            g_error("A fault at call %d (status %d) left \"%s\" on the way to \"%s\"", call, status, found,
                    change->after);
        n_before += is_before;
        n_after += is_after;
        MUST(skep_janitor_sweep(world.catalog, skep_now_seconds(), &world.error));
        CU_ASSERT_STRING_EQUAL(text("%s; %s", contents(name), contents(other)), found);
        CU_ASSERT_EQUAL(run_sql("SELECT count(*) FROM SKEP_INTENTS"), 0);
        check_is_tidy(name);
        check_is_tidy(other);
    }
    CU_ASSERT(n_after > 1 && (n_before > 0 || world.catalog->driver != &skep_sqlite_driver));
}

ON_EACH_METASTORE(a_crash_at_any_step_leaves_old_or_new) {
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        check_each_fault(&changes[i], true);
}

ON_EACH_METASTORE(a_failure_at_any_step_is_reported_truly) {
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        check_each_fault(&changes[i], false);
}

static void count_warning(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                          const char *message G_GNUC_UNUSED, void *count) {
    ++*(int *)count;
}

ON_EACH_METASTORE(readers_overlay_what_cannot_be_published) {
    const SkepTable *table = create_table(define_table("t", true));
    MUST(write_files(table, false, FILES));
    renames_fail = true;
    int n_warnings = 0;
    guint handler = g_log_set_handler(NULL, G_LOG_LEVEL_WARNING, count_warning, &n_warnings);
    CU_ASSERT(overwrite(table, NULL) && n_warnings == 1);
    SkepListing early = list(table);
    CU_ASSERT_STRING_EQUAL(contents("t"), "day=1/a day=1/x day=2/c day=3/y");
    CU_ASSERT_FALSE(append(table, NULL));
    g_log_remove_handler(NULL, handler);
    renames_fail = false;
    CU_ASSERT_STRING_EQUAL(contents("t"), "day=1/a day=1/x day=2/c day=3/y");
    g_autofree char *followed = read_listing(&early);
    CU_ASSERT_STRING_EQUAL(followed, "day=1/a day=1/x day=2/c day=3/y");
    check_is_tidy("t");
}

ON_EACH_METASTORE(a_reader_follows_files_until_the_trash_expires) {
    const SkepTable *table = create_table(define_table("t", true));
    MUST(write_files(table, false, FILES));
    SkepListing early = list(table);
    MUST(overwrite(table, NULL) && drop_partition(table, NULL) && truncate_table(table, NULL));
    MUST(skep_janitor_sweep(world.catalog, skep_now_seconds() + 3000, &world.error));
    g_autofree char *followed = read_listing(&early);
    CU_ASSERT_STRING_EQUAL(followed, FILES);
    MUST(skep_janitor_sweep(world.catalog, skep_now_seconds() + 4000, &world.error));
    g_autofree char *lost = read_listing(&early);
    CU_ASSERT_PTR_NOT_NULL(strstr(lost, "changed or removed"));
    CU_ASSERT_EQUAL(count_entries("t", SKEP_LIST_ENTRIES, "trash"), 0);
    CU_ASSERT_EQUAL(run_sql("SELECT count(*) FROM SKEP_TRASH"), 0);
}

ON_EACH_METASTORE(the_trash_is_never_a_link) {
    const SkepTable *table = create_table(define_table("t", false));
    MUST(write_files(table, false, "a") && write_files(table, true, "b"));
    const char *trash = text("%s/t/.skep-trash", world.options.warehouse),
               *kept = text("%s/kept/k", world.home);
    MUST(put_file(kept, "k") && skep_fs_remove(trash, NULL) &&
         symlink(text("%s/kept", world.home), trash) == 0);
    FAILS(skep_truncate_table(world.catalog, table, NULL, NULL, &world.error), SKEP_ERROR_IO);
    FAILS(skep_janitor_sweep(world.catalog, skep_now_seconds() + 4000, &world.error), SKEP_ERROR_IO);
    CU_ASSERT(g_file_test(kept, G_FILE_TEST_EXISTS));
}

ON_EACH_METASTORE(a_write_whose_lease_ended_cannot_commit) {
    const SkepTable *table = create_table(define_table("t", false));
    g_autoptr(SkepWrite) write = begin(table, false);
    MUST(write && stage(write, "a"));
    MUST(skep_janitor_sweep(world.catalog, skep_now_seconds() + 1000, &world.error));
    CU_ASSERT_EQUAL(count_entries("t", SKEP_LIST_ENTRIES, "staging"), 1);
    run_sql("UPDATE SKEP_INTENTS SET HOLDER_HOST = 'elsewhere', LEASE_END = 0");
    MUST(write_files(table, true, "b"));
    FAILS(skep_write_commit(write, &world.error), SKEP_ERROR_METASTORE);
    CU_ASSERT_STRING_EQUAL(contents("t"), "b");
}

ON_EACH_METASTORE(an_overwrite_excludes_writes_to_its_partition) {
    const SkepTable *table = create_table(define_table("t", true));
    g_autoptr(GCancellable) impatient = g_cancellable_new();
    g_cancellable_cancel(impatient);
    SkepWriteTarget target = {table, 1, (const char *[]){"1"}, .overwrite = true, .cancellable = impatient};
    g_autoptr(SkepWrite) first = skep_write_begin(world.catalog, &target, NULL);
    target.overwrite = false;
    FAILS(skep_write_begin(world.catalog, &target, &world.error), SKEP_ERROR_CANCELLED);
    FAILS(skep_drop_table(world.catalog, table, false, impatient, &world.error), SKEP_ERROR_CANCELLED);
    target.static_values = (const char *[]){"10"};
    g_autoptr(SkepWrite) second = skep_write_begin(world.catalog, &target, NULL);
    g_autoptr(SkepWrite) third = skep_write_begin(world.catalog, &target, NULL);
    CU_ASSERT(first && second && third);
}

ON_EACH_METASTORE(no_name_is_too_long_to_publish) {
    const SkepTable *table = create_table(define_table("t", false));
    const char *name = text("%0*d.gz", NAME_MAX - 3, 0);
    for (int i = 0; i < 2; i++) {
        g_autoptr(SkepWrite) write = begin(table, false);
        MUST(write && put_file(text("%s/%s", skep_write_folder(write), name), "a"));
        skep_write_add_file(write, name, 1, 1);
        MUST(skep_write_commit(write, &world.error));
    }
    CU_ASSERT_EQUAL(count_entries("t", SKEP_LIST_DATA, ".gz"), 2);
    FAILS(skep_fs_check_move(world.home, text("%s/absent/x%s/a", world.home, name), &world.error),
          SKEP_ERROR_IO);
}

ON_EACH_METASTORE(row_counts_are_exact_or_absent) {
    const SkepTable *table = create_table(define_table("t", false));
    MUST(write_files(table, false, "a b") && write_files(table, false, "c"));
    CU_ASSERT_EQUAL(skep_properties_count(find_table("t")->parameters, "numRows"), 3);
    MUST(put_file(text("%s/t/stray", world.options.warehouse), "s") && write_files(table, false, "d"));
    CU_ASSERT_EQUAL(skep_properties_count(find_table("t")->parameters, "numRows"), -1);
    CU_ASSERT_EQUAL(skep_properties_count(find_table("t")->parameters, "numFiles"), 5);
    MUST(write_files(table, true, "e"));
    CU_ASSERT_EQUAL(skep_properties_count(find_table("t")->parameters, "numRows"), 1);
}

static const char *const generations[] = {"day=1/a day=1/b day=2/c", "day=1/x day=2/y day=2/z"};
static atomic_int n_writers;

static void *keep_overwriting(void *table) {
    bool ok = true;
    for (int i = 0; i < 40; i++)
        ok = write_files(table, true, generations[i % 2]) && ok;
    n_writers--;
    return GINT_TO_POINTER(ok);
}

ON_EACH_METASTORE(readers_never_see_half_a_write) {
    SkepTable *table = create_table(define_table("t", true));
    MUST(write_files(table, false, generations[0]));
    n_writers = 2;
    GThread *writers[] = {g_thread_new(NULL, keep_overwriting, table),
                          g_thread_new(NULL, keep_overwriting, table)};
    while (n_writers) {
        SkepArenaMark mark = skep_arena_mark(world.arena);
        const char *found = contents("t");
        if (!g_str_equal(found, generations[0]) && !g_str_equal(found, generations[1]))
            g_error("A reader found \"%s\"", found);
        skep_arena_release(world.arena, mark);
    }
    CU_ASSERT(g_thread_join(writers[0]) && g_thread_join(writers[1]));
}

SKEP_UNIT_MAIN(SKEP_TEST(a_crash_at_any_step_leaves_old_or_new),
               SKEP_TEST(a_failure_at_any_step_is_reported_truly),
               SKEP_TEST(readers_overlay_what_cannot_be_published),
               SKEP_TEST(a_reader_follows_files_until_the_trash_expires),
               SKEP_TEST(the_trash_is_never_a_link), SKEP_TEST(a_write_whose_lease_ended_cannot_commit),
               SKEP_TEST(an_overwrite_excludes_writes_to_its_partition),
               SKEP_TEST(no_name_is_too_long_to_publish), SKEP_TEST(row_counts_are_exact_or_absent),
               SKEP_TEST(readers_never_see_half_a_write))
