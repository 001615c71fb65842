/* Builds a materialized view, in full or from what its sources have gained.
 *
 * A join of tables that have gained rows gains a part for each of them: its new rows, joined to the old rows
 * of the tables before it and to all rows of those after it. A view without groups has those parts appended.
 * One with groups is replaced by the roll-up of its old rows and the parts'. */
#include "server/commands/build.h"
#include "server/commands/materialized_views.h"
#include "server/commands/query_run.h"
#include "server/commands/quoting.h"
#include "storage/metastore/derived.h"

typedef struct {
    SkepBuilder builder;
    SkepCommand *command;
    const SkepViewDefinition *view;
    const SkepBuildRecord *built; /* the last build's, or NULL */
    SkepViewState state;
    bool appends;
} ViewBuild;

static void record_view(SkepBuilder *builder, SkepTxn *txn, const SkepTable *table, uint32_t n_files,
                        const SkepWrittenFile *files) {
    ViewBuild *build = (ViewBuild *)builder;
    SkepBuildRecord *record = &build->state.record;
    if (build->appends) {
        const char *now = *skep_read_build_records(txn, table, (SkepNameList){1, (const char *[]){""}});
        if (g_strcmp0(now, skep_record_to_text(build->built, txn->arena)) != 0)
            skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Another statement has rebuilt %s.%s meanwhile",
                          table->database, table->name);
        record->own = build->built->own;
        record->n_rows = build->built->n_rows;
    }
    SkepReading reading = skep_build_reading(build->command);
    for (uint32_t i = 0; i < n_files; i++)
        skep_build_add_file(record, &reading, txn, table, &files[i]);
    skep_store_build_record(txn, table, "", skep_record_to_text(record, txn->arena));
    skep_store_view_sources(txn, table, build->view->n_sources, build->view->sources);
    if (!build->view->table->id)
        skep_store_rewrite_enabled(txn, table, build->view->table->is_rewrite_enabled);
}

/* Its place among the listings. Any table that is not a source is the view itself. */
static uint32_t source_of(const ViewBuild *build, const SkepScan *scan) {
    uint32_t i = 0;
    while (i < build->view->n_sources && build->view->sources[i] != scan->table)
        i++;
    return i;
}

static void read_all_files(const ViewBuild *build, const GPtrArray *scans) {
    for (uint32_t i = 0; i < scans->len; i++) {
        SkepScan *scan = scans->pdata[i];
        scan->listed = &build->state.listings[source_of(build, scan)];
    }
}

/* The files that the last build read, or else the others. */
static const SkepListing *some_files(const ViewBuild *build, const SkepListing *all, bool were_read) {
    SkepArena *arena = build->command->arena;
    SkepReading reading = skep_build_reading(build->command);
    SkepListing *some = skep_arena_new0(arena, SkepListing, 1);
    some->table = all->table;
    for (const SkepListedPartition *whole = all->partitions; whole < all->partitions + all->n_partitions;
         whole++) {
        SkepDigest place = skep_listed_place_digest(&reading, all->table, whole);
        SkepListedPartition part = *whole;
        SkepFileList files = {0};
        for (const SkepFileStatus *file = whole->files; file < whole->files + whole->n_files; file++)
            if ((skep_record_find(build->built, skep_source_identity(place, file)) != NULL) == were_read)
                skep_arena_append(arena, files.files, files.n_files, *file);
        part.n_files = files.n_files;
        part.files = files.files;
        if (part.n_files)
            skep_arena_append(arena, some->partitions, some->n_partitions, part);
    }
    return some;
}

/* `scans` are those of the view's query. Every copy of its text binds to as many, in the same order. */
static SkepQuery *bind_increment(const ViewBuild *build, const GPtrArray *scans, GError **error) {
    const SkepTable *table = build->view->table;
    SkepArena *arena = build->command->arena;
    const SkepListing **old = skep_arena_new0(arena, const SkepListing *, scans->len);
    g_autoptr(GPtrArray) listings = g_ptr_array_new();
    g_autoptr(GString) sql = g_string_new(NULL);
    if (!build->appends) {
        g_string_printf(sql, "SELECT * FROM %s.%s", skep_quote_name(table->database, arena),
                        skep_quote_name(table->name, arena));
        g_ptr_array_add(listings, &build->state.listings[build->view->n_sources]);
    }
    for (uint32_t grown = 0; grown < scans->len; grown++) {
        const SkepListing *all = ((SkepScan *)scans->pdata[grown])->listed;
        const SkepListing *gained = some_files(build, all, false);
        old[grown] = some_files(build, all, true);
        if (!gained->n_partitions)
            continue;
        g_string_append_printf(sql, "%sSELECT * FROM (%s\n) part", sql->len ? " UNION ALL " : "",
                               table->view_text);
        for (uint32_t i = 0; i < scans->len; i++)
            g_ptr_array_add(listings, (void *)(i < grown    ? old[i]
                                               : i == grown ? gained
                                                            : ((SkepScan *)scans->pdata[i])->listed));
    }
    SkepQuery *query = skep_build_bind(build->command, sql->str, error);
    if (!query)
        return NULL;
    g_autoptr(GPtrArray) bound = skep_build_scans(query->root);
    for (uint32_t i = 0; i < bound->len; i++) {
        SkepScan *scan = bound->pdata[i];
        scan->listed = bound->len == listings->len ? listings->pdata[i] : NULL;
        if (!scan->listed || scan->listed->table->id != scan->table->id) {
            skep_set_error(error, SKEP_ERROR_NO_TABLE, SKEP_NO_POS, "%s was replaced while the statement ran",
                           scan->name);
            return NULL;
        }
    }
    return query;
}

static void note_row(const SkepValue *row G_GNUC_UNUSED, void *is_found) {
    *(bool *)is_found = true;
}

/* Old and new groups cannot be merged if a sum of either may have overflowed. */
static bool check_sums(const ViewBuild *build, const GPtrArray *scans, bool *is_incremental, GError **error) {
    SkepQuery *query = bind_increment(build, scans, error);
    if (!query || !skep_view_seek_null_sums(build->view, query))
        return query;
    SkepRunner runner = {.request = build->command->request, .context = &build->command->context};
    g_autoptr(SkepRunResult) result =
        skep_runner_optimize(&runner, query, error) ? skep_runner_run(&runner, query, error) : NULL;
    bool is_found = false;
    bool ok = result && skep_run_result_visit(result, note_row, &is_found, error);
    *is_incremental = !is_found;
    return ok;
}

bool skep_view_build(SkepCommand *command, const SkepViewDefinition *view, GError **error) {
    const SkepTable *table = view->table;
    bool may_reuse = table->id && view->block &&
                     skep_conf_bool(command->request->conf, "hive.materializedview.rebuild.incremental");
    ViewBuild build = {.builder.record = record_view,
                       .command = command,
                       .view = view,
                       .built = may_reuse ? skep_view_record(&command->context, table) : NULL};
    SkepQuery *query = skep_build_bind(command, table->view_text, error);
    if (!query || !skep_view_survey(&command->context, NULL, view, build.built, &build.state, error))
        return false;
    bool is_fresh = build.state.freshness == SKEP_VIEW_FRESH;
    bool is_incremental = may_reuse && build.state.freshness == SKEP_VIEW_BEHIND && view->is_incremental;
    g_autoptr(GPtrArray) scans = skep_build_scans(query->root);
    read_all_files(&build, scans);
    build.appends = is_incremental && !view->block->is_grouped;
    if (is_incremental && !build.appends && !check_sums(&build, scans, &is_incremental, error))
        return false;
    skep_request_log(command->request, SKEP_LOG_INFO, "Materialized view %s.%s %s", table->database,
                     table->name,
                     is_fresh         ? "is up to date"
                     : is_incremental ? "is rebuilt incrementally"
                                      : "is built in full");
    if (is_fresh)
        return true;
    if (is_incremental && !(query = bind_increment(&build, scans, error)))
        return false;
    if (is_incremental && !build.appends)
        skep_view_merge_groups(&command->context, view, query);
    SkepWriteTarget target = {
        .table = table, .overwrite = table->id && !build.appends, .builder = &build.builder};
    return skep_build_run(command, query, target,
                          skep_view_listed_columns(table, SKEP_SORTED_ON_KEY, command->arena), error);
}
