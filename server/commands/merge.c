/* A merge is a sink over a scan. The scan has a partition for each file to make, whose keys are that file's
 * slot and number. */
#include "server/commands/merge.h"
#include "storage/formats/java/java.h"

#include "storage/table/buckets.h"

#define NO_BUCKET UINT32_MAX

void skep_add_sink_outputs(SkepQuery *query, SkepPlan *node) {
    SkepColumnId outputs[4];
    outputs[0] = skep_query_add_column(query, "path", skep_type(SKEP_TYPE_STRING));
    outputs[1] = skep_query_add_column(query, "rows", skep_type(SKEP_TYPE_BIGINT));
    outputs[2] = skep_query_add_column(query, "bytes", skep_type(SKEP_TYPE_BIGINT));
    outputs[3] = skep_query_add_column(query, "summary", skep_type(SKEP_TYPE_BINARY));
    skep_plan_set_outputs(query, node, G_N_ELEMENTS(outputs), outputs);
}

void skep_merge_files_add(SkepMergeFiles *files, const SkepValue *row, SkepArena *arena) {
    SkepMergeFile file = {
        .name = skep_arena_strndup(arena, row[0].bytes, row[0].length),
        .n_rows = (int64_t)row[1].integer,
        .status.size = (uint64_t)row[2].integer,
        .summary = {.bytes = skep_arena_copy(arena, row[3].bytes, row[3].length), .length = row[3].length}};
    skep_arena_append(arena, files->files, files->n_files, file);
}

/* Choosing the files */

typedef struct {
    SkepMergeFile *file;
    SkepFileSlot slot;
    uint32_t bucket;
} Candidate;

uint32_t skep_bucket_in_name(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    size_t n_digits = strspn(name, G_CSET_DIGITS);
    uint64_t number = g_ascii_strtoull(name, NULL, 10);
    return n_digits && name[n_digits] == '_' && g_ascii_isdigit(name[n_digits + 1]) && number < INT32_MAX
               ? (uint32_t)number
               : NO_BUCKET;
}

static Candidate classify(const SkepFileSink *like, SkepMergeFile *file, SkepArena *arena) {
    const char *slash = strrchr(file->name, '/');
    Candidate candidate = {
        .file = file,
        .slot = {skep_arena_strndup(arena, file->name, slash ? (size_t)(slash - file->name) : 0), ""},
        .bucket = like->numbering == SKEP_FILES_BY_BUCKET ? skep_bucket_in_name(file->name) : 0};
    for (uint32_t i = 0; i < like->n_slots && !*candidate.slot.seal; i++)
        if (skep_file_has_seal(file->name, like->slots[i].seal))
            candidate.slot.seal = like->slots[i].seal;
    return candidate;
}

static int compare_kinds(const Candidate *a, const Candidate *b) {
    int order = strcmp(a->slot.folder, b->slot.folder);
    order = order ? order : strcmp(a->slot.seal, b->slot.seal);
    return order ? order : (a->bucket > b->bucket) - (a->bucket < b->bucket);
}

static int compare_candidates(const void *a, const void *b) {
    int order = compare_kinds(a, b);
    return order ? order : strcmp(((const Candidate *)a)->file->name, ((const Candidate *)b)->file->name);
}

static void add_merge(SkepScan *scan, SkepFileSink *sink, const Candidate *candidates, uint32_t n_candidates,
                      SkepArena *arena) {
    SkepFileStatus *files = skep_arena_new0(arena, SkepFileStatus, n_candidates);
    for (uint32_t i = 0; i < n_candidates; i++) {
        files[i] = candidates[i].file->status;
        candidates[i].file->is_merged = true;
    }
    SkepValue *keys = skep_arena_new0(arena, SkepValue, 2);
    keys[0].integer = sink->n_slots;
    keys[1].integer = sink->numbering == SKEP_FILES_BY_BUCKET ? candidates->bucket : scan->n_partitions;
    skep_arena_append(arena, sink->slots, sink->n_slots, candidates->slot);
    skep_arena_append(
        arena, scan->partitions, scan->n_partitions,
        ((SkepScanPartition){
            .name = "", .layout = sink->layout, .keys = keys, .n_files = n_candidates, .files = files}));
}

/* A bucket becomes one file, however large. */
static void choose_merges(SkepScan *scan, SkepFileSink *sink, const SkepFileSink *like, SkepMergeFiles files,
                          uint64_t target_bytes, SkepArena *arena) {
    Candidate *candidates = skep_arena_new0(arena, Candidate, files.n_files);
    uint32_t n = 0;
    if (like->numbering == SKEP_FILES_BY_BUCKET)
        target_bytes = UINT64_MAX;
    for (uint32_t i = 0; i < files.n_files; i++) {
        candidates[n] = classify(like, &files.files[i], arena);
        n += candidates[n].bucket != NO_BUCKET && files.files[i].status.size < target_bytes;
    }
    qsort(candidates, n, sizeof *candidates, compare_candidates);
    for (uint32_t start = 0, end = 0; start < n; start = end) {
        for (uint64_t n_bytes = 0;
             end < n && n_bytes < target_bytes && compare_kinds(&candidates[start], &candidates[end]) == 0;
             end++)
            n_bytes += candidates[end].file->status.size;
        if (end - start > 1)
            add_merge(scan, sink, candidates + start, end - start, arena);
    }
}

/* Running */

void skep_add_scanned(SkepQuery *query, SkepPlan *scan, uint32_t field, const SkepType *type) {
    uint32_t n_fields = scan->n_outputs;
    skep_arena_append(query->arena, scan->scan.fields, n_fields, field);
    skep_arena_append(query->arena, scan->outputs, scan->n_outputs, skep_query_add_column(query, "", type));
}

typedef struct {
    SkepMergeFiles *files;
    SkepArena *arena;
} Collector;

static void collect(const SkepValue *row, void *data) {
    const Collector *collector = data;
    skep_merge_files_add(collector->files, row, collector->arena);
}

bool skep_merge_files(const SkepRunner *runner, const SkepFileSink *like, SkepMergeFiles files,
                      SkepMergeFiles *made, GError **error) {
    if (like->layout->format == &skep_java_format) /* a SerDe need not give back what it was given */
        return true;
    SkepArena *arena = runner->context->arena;
    bool has_buckets = like->numbering == SKEP_FILES_BY_BUCKET;
    SkepQuery *query = skep_query_new(arena);
    SkepPlan *scan = skep_plan_new(query, SKEP_PLAN_SCAN, 0, NULL);
    query->root = skep_plan_new(query, SKEP_PLAN_FILE_SINK, 1, &scan);
    SkepFileSink *sink = &query->root->sink;
    *sink = (SkepFileSink){.name = like->name,
                           .layout = like->layout,
                           .folder = like->folder,
                           .write_id = like->write_id,
                           .numbering = has_buckets ? SKEP_FILES_BY_BUCKET : SKEP_FILES_BY_REDUCER,
                           .n_sort_keys = has_buckets ? like->n_sort_keys : 0,
                           .sort_keys = like->sort_keys,
                           .keeps_order = !has_buckets,
                           .max_files = UINT32_MAX};
    uint32_t n_fields = sink->layout->n_fields;
    scan->scan = (SkepScan){.name = like->name, .n_fields = n_fields};
    choose_merges(&scan->scan, sink, like, files,
                  skep_conf_bytes(runner->request->conf, "hive.merge.size.per.task"), arena);
    if (sink->n_slots == 0)
        return true;
    for (uint32_t i = 0; i < n_fields; i++)
        skep_add_scanned(query, scan, i, sink->layout->fields[i].type);
    if (sink->n_slots > 1)
        skep_add_scanned(query, scan, n_fields, skep_type(SKEP_TYPE_INT));
    skep_add_scanned(query, scan, n_fields + 1, skep_type(SKEP_TYPE_INT));
    skep_add_sink_outputs(query, query->root);

    SkepRunner alone = {.request = runner->request, .context = runner->context, .is_ready_made = true};
    g_autoptr(SkepRunResult) result = skep_runner_run(&alone, query, error);
    return result && skep_run_result_visit(result, collect, &(Collector){made, arena}, error);
}
