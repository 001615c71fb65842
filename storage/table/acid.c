/* Names of folders and files, and the choice among the folders, which must be the one that Hive makes. */
#include "storage/table/acid.h"

#include <inttypes.h>

#define NOT_ENOUGH_HISTORY 10327
#define MAX_METADATA_BYTES 1024
#define VERSION_FILE "_orc_acid_version"
#define METADATA_FILE "_metadata_acid"

static const char *const prefixes[] = {[SKEP_FOLDER_BASE] = "base_",
                                       [SKEP_FOLDER_DELTA] = "delta_",
                                       [SKEP_FOLDER_DELETE_DELTA] = "delete_delta_"};

bool skep_table_is_transactional(const SkepTable *table) {
    return skep_properties_is_true(table->parameters, SKEP_TRANSACTIONAL_KEY) ||
           skep_properties_is_true(table->parameters, "TRANSACTIONAL");
}

bool skep_table_has_row_ids(const SkepTable *table) {
    const char *kind = skep_properties_get(table->parameters, SKEP_TRANSACTIONAL_KIND_KEY);
    return skep_table_is_transactional(table) && !(kind && g_ascii_strcasecmp(kind, "insert_only") == 0);
}

/* Names */

/* Takes `before` and a number, if they come next. The first compaction of originals once gave a negative one.
 */
static bool take_number(const char **at, const char *before, int64_t *number) {
    if (!g_str_has_prefix(*at, before))
        return false;
    const char *digits = *at + strlen(before);
    if (!g_ascii_isdigit(digits[*digits == '-']))
        return false;
    *number = g_ascii_strtoll(digits, (char **)at, 10);
    return true;
}

bool skep_acid_folder_parse(const char *name, SkepAcidFolder *folder) {
    *folder = (SkepAcidFolder){0};
    while (!take_number(&name, prefixes[folder->kind], &folder->first))
        if (++folder->kind == G_N_ELEMENTS(prefixes))
            return false;
    int64_t statement = SKEP_NO_STATEMENT;
    folder->last = folder->first;
    if (folder->kind != SKEP_FOLDER_BASE &&
        (!take_number(&name, "_", &folder->last) || folder->first < 0 || folder->last < folder->first))
        return false;
    take_number(&name, "_", &statement);
    take_number(&name, "_v", &folder->visibility);
    folder->statement = (int32_t)CLAMP(statement, SKEP_NO_STATEMENT, INT32_MAX);
    return (!*name || *name == '/') && folder->last < INT64_MAX;
}

const char *skep_acid_skip_folder(const char *path) {
    const char *slash = strchr(path, '/');
    return slash && skep_acid_folder_parse(path, &(SkepAcidFolder){0}) ? slash + 1 : path;
}

const char *skep_acid_folder_name(const SkepAcidFolder *folder, SkepArena *arena) {
    g_autoptr(GString) name = g_string_new(prefixes[folder->kind]);
    if (folder->kind != SKEP_FOLDER_BASE)
        g_string_append_printf(name, "%07" PRId64 "_", folder->first);
    g_string_append_printf(name, "%07" PRId64, folder->last);
    if (folder->kind != SKEP_FOLDER_BASE && folder->statement != SKEP_NO_STATEMENT)
        g_string_append_printf(name, "_%04d", folder->statement);
    if (folder->visibility)
        g_string_append_printf(name, "_v%07" PRId64, folder->visibility);
    return skep_arena_strdup(arena, name->str);
}

/* No reader depends on the mark, so it is not synced. */
bool skep_acid_folder_make(const SkepTable *table, const char *path, GError **error) {
    if (!skep_fs_make_folder(path, error))
        return false;
    if (!skep_table_has_row_ids(table))
        return true;
    g_autofree char *mark = g_build_filename(path, VERSION_FILE, NULL);
    g_autoptr(SkepOutput) output = skep_output_create(mark, error);
    return output && skep_output_write(output, "2", 1, error) && skep_output_finish_lazily(output, error);
}

bool skep_acid_folder_is_of_full_table(const char *path) {
    g_autofree char *mark = g_build_filename(path, VERSION_FILE, NULL);
    return skep_fs_kind(mark, NULL);
}

bool skep_acid_mark_base(const char *path, bool is_compacted, GError **error) {
    g_autofree char *mark = g_build_filename(path, METADATA_FILE, NULL);
    g_autofree char *text = g_strdup_printf("{\"thisFileVersion\":\"0\",\"dataFormat\":\"%s\"}",
                                            is_compacted ? "compacted" : "truncated");
    g_autoptr(SkepOutput) output = skep_output_create(mark, error);
    return output && skep_output_write(output, text, strlen(text), error) &&
           skep_output_finish(output, error);
}

uint32_t skep_original_bucket(const char *path) {
    const char *at = strrchr(path, '/') + 1;
    int64_t bucket, attempt, copy;
    if (!take_number(&at, "", &bucket) || !take_number(&at, "_", &attempt))
        return UINT32_MAX;
    take_number(&at, "_copy_", &copy);
    return *at || bucket < 0 || bucket >= SKEP_MAX_ACID_BUCKETS ? UINT32_MAX : (uint32_t)bucket;
}

bool skep_original_first_id(const SkepAcidView *view, const char *path, SkepRowId *id, GError **error) {
    uint32_t bucket = skep_original_bucket(path);
    SkepAcidFolder folder;
    if (!skep_acid_folder_parse(path + strlen(view->folder) + 1, &folder))
        folder = (SkepAcidFolder){0};
    if (bucket == UINT32_MAX || folder.statement >= SKEP_MAX_ACID_STATEMENTS)
        return skep_fail(error, SKEP_ERROR_DATA,
                         "The rows of %s cannot be given ids: in a transactional table a file without events "
                         "must be named like 000000_0 or 000000_0_copy_1. INSERT OVERWRITE the partition "
                         "with its own rows first",
                         path);
    *id = (SkepRowId){folder.last, skep_bucket_pack(bucket, MAX(folder.statement, 0)), 0};
    return true;
}

/* Choosing */

typedef struct {
    const SkepSnapshot *snapshot;
    SkepArena *arena;
    SkepAcidFolders *out;
    SkepAcidFolderList bases, deltas; /* that the snapshot could read */
    const char *unusable_base;        /* compacted, with writes that the snapshot must not see */
    GError *error;
} Choice;

static void add_folder(const Choice *choice, SkepAcidFolderList *list, const SkepAcidFolder *folder) {
    skep_arena_append(choice->arena, list->folders, list->n_folders, *folder);
}

/* Hive 3 says so in a file, and later ones in the name. */
static bool is_compacted(Choice *choice, const SkepAcidFolder *base) {
    if (base->visibility > 0)
        return true;
    g_autofree char *path = g_build_filename(base->path, METADATA_FILE, NULL);
    SkepFileKind kind;
    SkepFileStatus status;
    char text[MAX_METADATA_BYTES + 1] = "";
    if (choice->error || !skep_fs_stat(path, &kind, &status, &choice->error) || kind != SKEP_FS_FILE)
        return false;
    g_autoptr(SkepInput) input = skep_input_open(&status, &choice->error);
    return input && skep_input_read(input, 0, text, MIN(status.size, MAX_METADATA_BYTES), &choice->error) &&
           strstr(text, "\"compacted\"");
}

/* An overwrite counts once it has committed, and a compaction once every write in it is settled. */
static void consider_base(Choice *choice, const SkepAcidFolder *base) {
    const SkepValidIds *writes = &choice->snapshot->writes;
    bool is_settled = base->last <= writes->high && base->last < writes->min_open;
    bool is_committed = base->last <= 0 || skep_ids_valid(writes, base->last);
    if (is_settled == is_committed ? is_settled : is_compacted(choice, base) ? is_settled : is_committed)
        add_folder(choice, &choice->bases, base);
    else if (is_compacted(choice, base))
        choice->unusable_base = base->path;
    else if (skep_ids_aborted(writes, base->last))
        add_folder(choice, &choice->out->aborted, base);
}

static bool are_all_aborted(const SkepValidIds *writes, const SkepAcidFolder *delta) {
    int64_t id = delta->first;
    while (id <= delta->last && skep_ids_aborted(writes, id))
        id++;
    return id > delta->last;
}

static void consider(Choice *choice, const SkepAcidFolder *folder) {
    const SkepSnapshot *snapshot = choice->snapshot;
    if (folder->visibility > 0 && !skep_ids_valid(&snapshot->txns, folder->visibility)) {
        if (skep_ids_aborted(&snapshot->txns, folder->visibility))
            add_folder(choice, &choice->out->aborted, folder);
    } else if (folder->kind == SKEP_FOLDER_BASE) {
        consider_base(choice, folder);
    } else if (skep_ids_count_valid(&snapshot->writes, folder->first, folder->last) > 0) {
        add_folder(choice, &choice->deltas, folder);
    } else if (are_all_aborted(&snapshot->writes, folder)) {
        add_folder(choice, &choice->out->aborted, folder);
    }
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* Of those that start alike, the one that covers most comes first, and a later compaction before an earlier.
 */
static int compare_folders(const void *first, const void *second) {
    const SkepAcidFolder *a = first, *b = second;
    int order = compare_numbers(a->first, b->first);
    order = order ? order : compare_numbers(b->last, a->last);
    order = order ? order : compare_numbers(a->statement, b->statement);
    order = order ? order : compare_numbers(a->kind, b->kind);
    return order ? order : compare_numbers(b->visibility, a->visibility);
}

static void choose_base(Choice *choice) {
    const SkepAcidFolder *best = choice->bases.folders, *end = best + choice->bases.n_folders;
    for (const SkepAcidFolder *base = best; base < end; base++)
        if (base->last > best->last || (base->last == best->last && base->visibility > best->visibility))
            best = base;
    for (const SkepAcidFolder *base = choice->bases.folders; base < end; base++)
        if (base != best)
            add_folder(choice, &choice->out->obsolete, base);
    choice->out->base = best;
}

/* Another statement of the same write, or the deletes of the same compaction. */
static bool goes_with(const SkepAcidFolder *taken, const SkepAcidFolder *delta) {
    return delta->last == taken->last &&
           (taken->statement != SKEP_NO_STATEMENT ||
            (delta->first == taken->first && delta->statement == SKEP_NO_STATEMENT &&
             delta->kind != taken->kind));
}

static void choose_deltas(Choice *choice) {
    SkepAcidFolders *out = choice->out;
    SkepAcidFolderList deltas = choice->deltas;
    qsort(deltas.folders, deltas.n_folders, sizeof *deltas.folders, compare_folders);
    int64_t covered = out->base ? MAX(out->base->last, 0) : 0;
    const SkepAcidFolder *taken = NULL;
    for (const SkepAcidFolder *delta = deltas.folders; delta < deltas.folders + deltas.n_folders; delta++) {
        if (delta->last <= covered && !(taken && goes_with(taken, delta))) {
            add_folder(choice, &out->obsolete, delta);
        } else if (delta->last <= covered ||
                   skep_ids_count_valid(&choice->snapshot->writes, covered + 1, delta->last) > 0) {
            add_folder(choice, &out->deltas, delta);
            covered = delta->last;
            taken = delta;
        }
    }
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const SkepFileStatus *)a)->path, ((const SkepFileStatus *)b)->path);
}

/* An entry that is neither hidden nor a folder of the layout is an original, or holds some. */
static bool read_entry(Choice *choice, const char *path, SkepFileList files, GError **error) {
    const char *name = strrchr(path, '/') + 1;
    SkepFileList *originals = &choice->out->originals;
    SkepAcidFolder folder;
    if (skep_acid_folder_parse(name, &folder) && !(files.n_files && g_str_equal(files.files->path, path))) {
        folder.path = path;
        folder.files = files;
        consider(choice, &folder);
        if (choice->error)
            g_propagate_error(error, choice->error);
        return !choice->error;
    }
    for (uint32_t i = 0; i < files.n_files; i++)
        skep_arena_append(choice->arena, originals->files, originals->n_files, files.files[i]);
    return true;
}

bool skep_acid_read_folders(const char *partition_folder, const SkepSnapshot *snapshot, SkepArena *arena,
                            SkepAcidFolders *out, GError **error) {
    *out = (SkepAcidFolders){0};
    Choice choice = {.snapshot = snapshot, .arena = arena, .out = out};
    SkepFileList entries;
    if (!skep_fs_list(partition_folder, SKEP_LIST_ENTRIES, arena, &entries, error))
        return false;
    uint32_t n_shown = 0;
    const char **shown = skep_arena_new0(arena, const char *, entries.n_files);
    for (uint32_t i = 0; i < entries.n_files; i++)
        if (!strchr("._", strrchr(entries.files[i].path, '/')[1]))
            shown[n_shown++] = entries.files[i].path;
    SkepFileList *files = skep_arena_new0(arena, SkepFileList, n_shown);
    if (!skep_fs_list_each(n_shown, shown, SKEP_LIST_DATA, arena, files, error))
        return false;
    for (uint32_t i = 0; i < n_shown; i++)
        if (!read_entry(&choice, shown[i], files[i], error))
            return false;
    if (out->originals.n_files)
        qsort(out->originals.files, out->originals.n_files, sizeof(SkepFileStatus), compare_paths);
    if (choice.bases.n_folders)
        choose_base(&choice);
    if (choice.deltas.n_folders)
        choose_deltas(&choice);
    return out->base || !choice.unusable_base ||
           skep_fail(
               error, NOT_ENOUGH_HISTORY,
               "Not enough history is available: %s holds writes that the snapshot, which ends at write "
               "%" PRId64 ", must not see",
               choice.unusable_base, snapshot->writes.high);
}

/* Reading */

/* While Hive's streaming ingest has a file open, another beside it says how much of it can be read. */
static bool append_files(SkepFileList *list, SkepFileList files, SkepArena *arena, GError **error) {
    for (uint32_t i = 0; i < files.n_files; i++) {
        if (g_str_has_suffix(files.files[i].path, "_flush_length"))
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                             "Reading a delta that streaming ingest has not closed is not supported: %s",
                             files.files[i].path);
        skep_arena_append(arena, list->files, list->n_files, files.files[i]);
    }
    return true;
}

bool skep_acid_gather_files(const SkepAcidFolders *folders, SkepArena *arena, SkepFileList *rows,
                            SkepFileList *deletes, GError **error) {
    *rows = *deletes = (SkepFileList){0};
    bool ok = append_files(rows, folders->base ? folders->base->files : folders->originals, arena, error);
    for (uint32_t i = 0; ok && i < folders->deltas.n_folders; i++) {
        const SkepAcidFolder *delta = &folders->deltas.folders[i];
        ok = append_files(delta->kind == SKEP_FOLDER_DELTA ? rows : deletes, delta->files, arena, error);
    }
    if (rows->n_files)
        qsort(rows->files, rows->n_files, sizeof *rows->files, compare_paths);
    return ok;
}

/* It names only the writes that could be in its files, so that most views name none. */
const SkepAcidView *skep_acid_view_new(const char *folder, const SkepAcidFolders *folders,
                                       const SkepValidIds *writes, SkepFileList rows, SkepFileList deletes,
                                       SkepArena *arena) {
    SkepAcidView view = {.folder = folder, .last_write = INT64_MAX, .deletes = deletes};
    int64_t first = INT64_MAX, last = 0, *hidden = NULL;
    for (uint32_t i = 0; i < folders->deltas.n_folders; i++) {
        const SkepAcidFolder *delta = &folders->deltas.folders[i];
        if (delta->first < delta->last) {
            first = MIN(first, delta->first);
            last = MAX(last, delta->last);
        }
    }
    if (last > writes->high)
        view.last_write = writes->high;
    for (uint32_t i = 0; last && i < writes->n_invalid; i++)
        if (writes->invalid[i] >= first && writes->invalid[i] <= last)
            skep_arena_append(arena, hidden, view.n_hidden, writes->invalid[i]);
    view.hidden = hidden;
    for (uint32_t i = 0; i < rows.n_files; i++)
        if (skep_original_bucket(rows.files[i].path) != UINT32_MAX)
            skep_arena_append(arena, view.unnumbered.files, view.unnumbered.n_files, rows.files[i]);
    return skep_arena_copy(arena, &view, sizeof view);
}
