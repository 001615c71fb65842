/* Events go from a scan straight to a sink that sorts them by their ids. An insert-only table's small files
 * are merged as by CONCATENATE, and its others copied. */
#include "server/commands/compact_files.h"

#include "server/commands/merge.h"
#include "storage/table/settings.h"

typedef struct {
    const SkepRunner *runner;
    const SkepTable *table;
    const SkepListedPartition *listed;
} Job;

/* A sink over a scan that gives no column yet. */
static SkepQuery *copying_query(const Job *job, SkepFileList files, const SkepAcidView *view,
                                const char *folder) {
    SkepArena *arena = job->runner->context->arena;
    const SkepConf *conf = job->runner->request->conf;
    SkepQuery *query = skep_query_new(arena);
    SkepPlan *scan = skep_plan_new(query, SKEP_PLAN_SCAN, 0, NULL);
    scan->scan = (SkepScan){.name = skep_arena_printf(arena, "%s.%s", job->table->database, job->table->name),
                            .n_fields = job->table->n_fields};
    skep_arena_append(
        arena, scan->scan.partitions, scan->scan.n_partitions,
        ((SkepScanPartition){.name = "",
                             .layout = skep_layout_with_settings(job->listed->layout, conf, true, arena),
                             .n_files = files.n_files,
                             .files = files.files,
                             .acid = view}));
    query->root = skep_plan_new(query, SKEP_PLAN_FILE_SINK, 1, &scan);
    query->root->sink =
        (SkepFileSink){.name = scan->scan.name,
                       .layout = skep_layout_with_settings(job->listed->layout, conf, false, arena),
                       .folder = folder,
                       .max_files = UINT32_MAX};
    skep_add_sink_outputs(query, query->root);
    return query;
}

static void scan_fields(SkepQuery *query) {
    const SkepLayout *layout = query->root->sink.layout;
    for (uint32_t i = 0; i < layout->n_fields; i++)
        skep_add_scanned(query, query->root->children[0], i, layout->fields[i].type);
}

static bool run(const Job *job, const SkepQuery *query, GError **error) {
    SkepRunner alone = {
        .request = job->runner->request, .context = job->runner->context, .is_ready_made = true};
    g_autoptr(SkepRunResult) result = skep_runner_run(&alone, query, error);
    return result != NULL;
}

static SkepFileList listed_files(const SkepListedPartition *listed) {
    return (SkepFileList){listed->n_files, (SkepFileStatus *)listed->files};
}

bool skep_write_live_rows(const SkepRunner *runner, const SkepTable *table, const SkepListedPartition *listed,
                          const char *folder, GError **error) {
    Job job = {runner, table, listed};
    SkepQuery *query = copying_query(&job, listed_files(listed), listed->acid, folder);
    SkepFileSink *sink = &query->root->sink;
    sink->numbering = SKEP_FILES_BY_BUCKET;
    skep_arena_append(query->arena, sink->slots, sink->n_slots, ((SkepFileSlot){"", ""}));
    scan_fields(query);
    skep_add_scanned(query, query->root->children[0], SKEP_FIELD_BUCKET, skep_type(SKEP_TYPE_INT));
    return run(&job, query, error);
}

static bool copy_events(const Job *job, SkepFileList files, const SkepAcidView *view, bool are_deletes,
                        const char *folder, GError **error) {
    SkepQuery *query = copying_query(job, files, view, folder);
    SkepFileSink *sink = &query->root->sink;
    SkepPlan *scan = query->root->children[0];
    sink->events = (SkepEventSink){.kind = SKEP_EVENTS_COPIED, .table_layout = sink->layout};
    skep_file_sink_take_ids(sink, !are_deletes, query->arena);
    scan_fields(query);
    for (SkepEventNumber number = SKEP_EVENT_WRITE; number < SKEP_N_EVENT_NUMBERS; number++)
        skep_add_scanned(query, scan, SKEP_FIELD_EVENT + number, skep_event_number_type(number));
    skep_add_scanned(query, scan, SKEP_FIELD_BUCKET, skep_type(SKEP_TYPE_INT));
    return run(job, query, error);
}

static bool copy_plain_files(const Job *job, SkepFileList files, const char *folder, GError **error) {
    SkepArena *arena = job->runner->context->arena;
    SkepListedPartition part = *job->listed;
    part.n_files = files.n_files;
    part.files = files.files;
    SkepMergeFiles old = {0}, made = {0};
    const char *prefix = skep_arena_printf(arena, "%013lx-%08x-", g_get_real_time(), g_random_int());
    if (!skep_merge_partition(job->runner, job->table, &part, folder, prefix, &old, &made, error))
        return false;
    for (const SkepMergeFile *file = old.files; file < old.files + old.n_files; file++) {
        if (file->is_merged)
            continue;
        const char *target = skep_fs_free_name(skep_arena_printf(arena, "%s/%s", folder, file->name), arena);
        if (!skep_fs_copy(&file->status, target, error))
            return false;
    }
    return true;
}

static bool make_folder(const Job *job, SkepAcidFolder folder, SkepFileList files, const SkepAcidView *view,
                        const char *staging, SkepNameList *made, GError **error) {
    SkepArena *arena = job->runner->context->arena;
    if (files.n_files == 0 && folder.kind != SKEP_FOLDER_BASE)
        return true;
    const char *name = skep_acid_folder_name(&folder, arena),
               *path = skep_arena_printf(arena, "%s/%s", staging, name);
    skep_arena_append(arena, made->names, made->n_names, name);
    return skep_acid_folder_make(job->table, path, error) &&
           (folder.kind != SKEP_FOLDER_BASE || skep_acid_mark_base(path, true, error)) &&
           (view ? copy_events(job, files, view, folder.kind == SKEP_FOLDER_DELETE_DELTA, path, error)
                 : copy_plain_files(job, files, path, error)) &&
           skep_fs_sync_folder(path, error);
}

static SkepFileList files_in_deltas(const SkepListedPartition *listed, SkepArena *arena) {
    const SkepAcidFolders *folders = listed->folders;
    SkepFileList older = folders->base ? folders->base->files : folders->originals, files = {0};
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < older.n_files; i++)
        g_hash_table_add(paths, (char *)older.files[i].path);
    for (uint32_t i = 0; i < listed->n_files; i++)
        if (!g_hash_table_contains(paths, listed->files[i].path))
            skep_arena_append(arena, files.files, files.n_files, listed->files[i]);
    return files;
}

bool skep_compact_files(const SkepRunner *runner, const SkepTable *table, const SkepListedPartition *listed,
                        bool is_major, int64_t visibility, const char *staging, SkepNameList *made,
                        GError **error) {
    Job job = {runner, table, listed};
    const SkepAcidFolders *folders = listed->folders;
    SkepAcidFolder folder = {.first = INT64_MAX,
                             .last = folders->base ? MAX(folders->base->last, 0) : 0,
                             .statement = SKEP_NO_STATEMENT,
                             .visibility = visibility};
    for (uint32_t i = 0; i < folders->deltas.n_folders; i++) {
        folder.first = MIN(folder.first, folders->deltas.folders[i].first);
        folder.last = MAX(folder.last, folders->deltas.folders[i].last);
    }
    if (listed->acid) /* its rows of later writes are left out */
        folder.last = MIN(folder.last, listed->acid->last_write);
    *made = (SkepNameList){0};
    if (is_major)
        return make_folder(&job, folder, listed_files(listed), listed->acid, staging, made, error);

    /* The deletes may be of the base's rows, so they are kept, and not applied. */
    SkepAcidView unapplied = listed->acid ? *listed->acid : (SkepAcidView){0};
    SkepFileList deletes = unapplied.deletes;
    unapplied.deletes = (SkepFileList){0};
    const SkepAcidView *view = listed->acid ? &unapplied : NULL;
    SkepAcidFolder of_deletes = folder;
    folder.kind = SKEP_FOLDER_DELTA;
    of_deletes.kind = SKEP_FOLDER_DELETE_DELTA;
    return make_folder(&job, folder, files_in_deltas(listed, runner->context->arena), view, staging, made,
                       error) &&
           make_folder(&job, of_deletes, deletes, view, staging, made, error);
}
