/* The dispatcher with real workers, which are this program run as `worker`, over a text table of 0, 1, 2, ...
 */
#include "exec/dispatch/pool.h"
#include "exec/dispatch/sample.h"
#include "exec/worker/worker.h"
#include "storage/formats/serdes/serdes.h"
#include "tests/unit/unit.h"

#include <signal.h>

#define N_FILES 20
#define FILE_ROWS 5000
#define N_ROWS ((int64_t)N_FILES * FILE_ROWS)
#define SETTLING_MICROS 50000

typedef struct {
    char *folder;
    SkepArena *arena;
    SkepDispatcher *pool;
    SkepEnvironment environment;
    SkepRunOptions options;
    SkepField field;
    SkepLayout layout;
    SkepScanPartition partition;
    SkepQuery *query;
} Fixture;

static void list_files(Fixture *f) {
    SkepFileList list;
    skep_fs_list(skep_arena_printf(f->arena, "%s/table", f->folder), SKEP_LIST_DATA, f->arena, &list, NULL);
    f->partition =
        (SkepScanPartition){.name = "", .layout = &f->layout, .n_files = list.n_files, .files = list.files};
}

static void write_file(const Fixture *f, int number, const char *text) {
    FILE *file = fopen(skep_arena_printf(f->arena, "%s/table/%02d", f->folder, number), "w");
    CU_ASSERT_TRUE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static Fixture *fixture_new(void) {
    Fixture *f = g_new0(Fixture, 1);
    f->folder = g_dir_make_tmp("skep-dispatch-XXXXXX", NULL);
    f->arena = skep_arena_new();
    f->pool = skep_dispatcher_start(
        &(SkepPoolSettings){.scratch_folder = skep_arena_printf(f->arena, "%s/scratch", f->folder),
                            .n_threads = 2,
                            .max_queries = 2,
                            .cache_bytes = 64 << 20},
        NULL);
    f->environment =
        (SkepEnvironment){.time_zone = g_time_zone_new_utc(), .database = "default", .user = "u"};
    f->options = (SkepRunOptions){
        .environment = &f->environment, .use_cache = true, .cancellable = g_cancellable_new()};
    f->field = (SkepField){"n", skep_type(SKEP_TYPE_BIGINT)};
    f->layout = (SkepLayout){.format = skep_format_by_name("textfile", NULL),
                             .serde = &skep_lazy_simple_serde,
                             .n_fields = 1,
                             .fields = &f->field};
    skep_fs_make_folder(skep_arena_printf(f->arena, "%s/table", f->folder), NULL);
    for (int file = 0; file < N_FILES; file++) {
        g_autoptr(GString) text = g_string_new("");
        for (int row = 0; row < FILE_ROWS; row++)
            g_string_append_printf(text, "%d\n", file * FILE_ROWS + row);
        write_file(f, file, text->str);
    }
    g_usleep(SETTLING_MICROS);
    list_files(f);

    f->query = skep_query_new(f->arena);
    SkepPlan *scan = f->query->root = skep_plan_new(f->query, SKEP_PLAN_SCAN, 0, NULL);
    skep_plan_set_outputs(f->query, scan, 1,
                          (SkepColumnId[]){skep_query_add_column(f->query, "n", f->field.type)});
    scan->scan = (SkepScan){.name = "default.t",
                            .n_fields = 1,
                            .fields = skep_arena_new0(f->arena, uint32_t, 1),
                            .n_partitions = 1,
                            .partitions = &f->partition};
    return f;
}

static void fixture_free(Fixture *f) {
    SkepFileList left;
    CU_ASSERT_TRUE(skep_fs_list(f->pool->settings.scratch_folder, SKEP_LIST_ENTRIES, f->arena, &left, NULL));
    CU_ASSERT_TRUE(left.n_files == 0 && f->pool->n_running == 0 && f->pool->granted_bytes == 0);
    skep_dispatcher_stop(f->pool);
    skep_fs_remove(f->folder, NULL);
    g_object_unref(f->options.cancellable);
    g_time_zone_unref(f->environment.time_zone);
    skep_arena_free(f->arena);
    g_free(f->folder);
    g_free(f);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fixture, fixture_free)

/* The sum of the result, or minus the error's code. */
static int64_t run_sum(const Fixture *f) {
    g_autoptr(GError) error = NULL;
    g_autoptr(SkepRunResult) result = skep_dispatcher_run(f->pool, f->query, &f->options, &error);
    if (!result)
        return -error->code;
    int64_t sum = 0;
    for (uint32_t i = 0; i < result->n_files; i++) {
        size_t n_records;
        const SkepBatchRecord *records = skep_batch_file_records(result->files[i], &n_records);
        for (size_t r = 0; r < n_records; r++) {
            const SkepVector *column = skep_batch_column(
                skep_batch_file_read(result->files[i], &records[r], f->arena, NULL), 0, NULL);
            for (uint32_t row = 0; row < column->n_rows; row++)
                sum += (int64_t)skep_vector_value(column, row).integer;
        }
    }
    return sum;
}

#define WHOLE_SUM (N_ROWS * (N_ROWS - 1) / 2)

static pid_t next_worker(const Fixture *f) {
    return ((const SkepProcess *)g_queue_peek_head(&f->pool->idle))->pid;
}

static void stages_give_the_fused_answer(void) {
    g_autoptr(Fixture) f = fixture_new();
    SkepPlan *hash = skep_plan_new(f->query, SKEP_PLAN_EXCHANGE, 1, &f->query->root);
    hash->exchange =
        (SkepExchange){SKEP_EXCHANGE_HASH, 1, (const SkepExpr *[]){skep_query_column(f->query, 0)}};
    SkepPlan *filter = skep_plan_new(f->query, SKEP_PLAN_FILTER, 1, &hash);
    SkepPlan *gather = skep_plan_new(f->query, SKEP_PLAN_EXCHANGE, 1, &filter);
    f->query->root = skep_plan_new(f->query, SKEP_PLAN_FILTER, 1, &gather);
    for (f->options.n_workers = 1; f->options.n_workers <= 3; f->options.n_workers++)
        CU_ASSERT_EQUAL(run_sum(f), WHOLE_SUM);
    g_autoptr(SkepRunResult) result = skep_dispatcher_run(f->pool, f->query, &f->options, NULL);
    CU_ASSERT_TRUE(result->n_stages == 3 && result->n_tasks == 4 + 4 + 1);
    CU_ASSERT_EQUAL(result->profile[filter->id].n_rows, N_ROWS);
}

static void a_warm_scan_opens_no_file(void) {
    g_autoptr(Fixture) f = fixture_new();
    CU_ASSERT_EQUAL(run_sum(f), WHOLE_SUM);
    skep_fs_remove(skep_arena_printf(f->arena, "%s/table", f->folder), NULL);
    CU_ASSERT_EQUAL(run_sum(f), WHOLE_SUM);
    f->options.use_cache = false;
    CU_ASSERT_EQUAL(run_sum(f), -SKEP_ERROR_IO);
}

static void a_rewritten_file_is_read_again(void) {
    g_autoptr(Fixture) f = fixture_new();
    int64_t others = WHOLE_SUM - FILE_ROWS * (FILE_ROWS - 1) / 2;
    for (int value = 10; value < 60; value++) {
        write_file(f, 0, skep_arena_printf(f->arena, "%d\n", value));
        list_files(f);
        CU_ASSERT_EQUAL(run_sum(f), others + value);
    }
}

static void a_worker_killed_while_idle_costs_nothing(void) {
    g_autoptr(Fixture) f = fixture_new();
    CU_ASSERT_EQUAL(run_sum(f), WHOLE_SUM);
    size_t room = skep_ledger_room(f->pool->ledger);
    for (int round = 0; round < 5; round++) {
        kill(next_worker(f), SIGKILL);
        CU_ASSERT_EQUAL(run_sum(f), WHOLE_SUM);
    }
    CU_ASSERT_TRUE(room < f->pool->settings.cache_bytes && room == skep_ledger_room(f->pool->ledger));
}

static void *cancel_soon(void *cancellable) {
    g_usleep(SETTLING_MICROS);
    g_cancellable_cancel(cancellable);
    return NULL;
}

static void a_worker_that_ignores_a_cancel_is_replaced(void) {
    g_autoptr(Fixture) f = fixture_new();
    pid_t stopped = next_worker(f);
    kill(stopped, SIGSTOP);
    GThread *thread = g_thread_new("cancel", cancel_soon, f->options.cancellable);
    CU_ASSERT_EQUAL(run_sum(f), -SKEP_ERROR_CANCELLED);
    g_thread_join(thread);
    g_cancellable_reset(f->options.cancellable);
    CU_ASSERT_EQUAL(run_sum(f), WHOLE_SUM);
    CU_ASSERT_NOT_EQUAL(next_worker(f), stopped);
}

static void a_query_waits_for_a_place_until_it_is_cancelled(void) {
    g_autoptr(Fixture) f = fixture_new();
    SkepShare first, second;
    skep_pool_admit(f->pool, &f->options, SKEP_ARRIVAL_ONCE, &first, NULL);
    skep_pool_admit(f->pool, &f->options, SKEP_ARRIVAL_ONCE, &second, NULL);
    CU_ASSERT_TRUE(second.memory_bytes > 0 &&
                   first.memory_bytes + second.memory_bytes <= f->pool->settings.memory_bytes);
    GThread *thread = g_thread_new("cancel", cancel_soon, f->options.cancellable);
    CU_ASSERT_EQUAL(run_sum(f), -SKEP_ERROR_CANCELLED);
    g_thread_join(thread);
    g_cancellable_reset(f->options.cancellable);
    skep_pool_leave(f->pool, &first);
    CU_ASSERT_EQUAL(run_sum(f), WHOLE_SUM);
    skep_pool_leave(f->pool, &second);
}

static guint n_waiting(SkepDispatcher *pool) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->lock);
    return pool->waiting.length;
}

typedef struct {
    Fixture *fixture;
    SkepArrival arrival;
    SkepShare share;
} Visit;

static void *pass_through(void *data) {
    Visit *visit = data;
    SkepDispatcher *pool = visit->fixture->pool;
    if (skep_pool_admit(pool, &visit->fixture->options, visit->arrival, &visit->share, NULL))
        skep_pool_leave(pool, &visit->share);
    return NULL;
}

static void a_query_keeps_its_place_after_a_trial(void) {
    g_autoptr(Fixture) f = fixture_new();
    f->pool->settings.max_waiting = 1;
    SkepShare first, second;
    skep_pool_admit(f->pool, &f->options, SKEP_ARRIVAL_ONCE, &first, NULL);
    skep_pool_admit(f->pool, &f->options, SKEP_ARRIVAL_ONCE, &second, NULL);
    Visit visits[] = {{f, SKEP_ARRIVAL_ONCE, {0}}, {f, SKEP_ARRIVAL_AGAIN, {0}}};
    GThread *threads[2];
    for (guint i = 0; i < 2; i++) {
        threads[i] = g_thread_new("visit", pass_through, &visits[i]);
        for (int tries = 0; tries < 10000 && n_waiting(f->pool) == i; tries++)
            g_usleep(1000);
    }
    skep_pool_leave(f->pool, &first);
    for (guint i = 0; i < 2; i++)
        g_thread_join(threads[i]);
    skep_pool_leave(f->pool, &second);
    CU_ASSERT_EQUAL(visits[1].share.number, 3);
    CU_ASSERT_EQUAL(visits[0].share.number, 4);
}

static void a_sample_is_uniform_and_kept(void) {
    g_autoptr(Fixture) f = fixture_new();
    for (int round = 0; round < 2; round++) {
        const SkepSample *sample = skep_sample_scan(f->pool, f->query, f->query->root, &f->options, NULL);
        g_assert_nonnull(sample);
        CU_ASSERT_TRUE(sample->is_exact && sample->n_rows == N_ROWS && sample->n_sampled == SKEP_BATCH_ROWS);
        const SkepVector *values = sample->fields->values;
        SkepInt128 median = skep_vector_value(values, SKEP_BATCH_ROWS / 2).integer;
        CU_ASSERT_TRUE(median > N_ROWS * 45 / 100 && median < N_ROWS * 55 / 100);
        for (uint32_t row = 1; row < values->n_rows; row++)
            CU_ASSERT_TRUE(skep_vector_value(values, row - 1).integer <
                           skep_vector_value(values, row).integer);
        CU_ASSERT_EQUAL(f->pool->n_admitted, 1);
    }
}

#define main run_tests
static SKEP_UNIT_MAIN(SKEP_TEST(stages_give_the_fused_answer), SKEP_TEST(a_warm_scan_opens_no_file),
                      SKEP_TEST(a_rewritten_file_is_read_again),
                      SKEP_TEST(a_worker_killed_while_idle_costs_nothing),
                      SKEP_TEST(a_worker_that_ignores_a_cancel_is_replaced),
                      SKEP_TEST(a_query_waits_for_a_place_until_it_is_cancelled),
                      SKEP_TEST(a_query_keeps_its_place_after_a_trial),
                      SKEP_TEST(a_sample_is_uniform_and_kept))
#undef main

    int main(int argc, char **argv) {
    return argc > 1 && g_str_equal(argv[1], "worker") ? skep_worker_main(false) : run_tests();
}
