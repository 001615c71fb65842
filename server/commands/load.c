/* LOAD DATA: files are checked, staged under their own names, and committed like those of an INSERT. Without
 * LOCAL, the same commit removes the sources. */
#include "server/commands/partition_spec.h"
#include "storage/table/layout.h"
#include "storage/table/write.h"

#include <glob.h>

#define HEAD_BYTES 64

typedef struct {
    SkepFileList sources;
    const char **partition_values;
} Load;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

static bool add_sources(SkepCommand *command, const char *path, SkepFileList *sources, GError **error) {
    const char *name = strrchr(path, '/') + 1;
    SkepFileList found;
    if ((*name == '.' || *name == '_') && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true; /* the table would not show it */
    if (!skep_fs_list(path, SKEP_LIST_DATA, command->arena, &found, error))
        return false;
    for (uint32_t i = 0; i < found.n_files; i++)
        skep_arena_append(command->arena, sources->files, sources->n_files, found.files[i]);
    return true;
}

/* A glob may match a file twice, or both a folder and a file in it. */
static void drop_repeats(SkepFileList *sources) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < sources->n_files; i++)
        if (g_hash_table_add(seen, g_canonicalize_filename(sources->files[i].path, NULL)))
            sources->files[n_kept++] = sources->files[i];
    sources->n_files = n_kept;
}

static bool find_sources(SkepCommand *command, SkepFileList *sources, GError **error) {
    const char *path = skep_fs_path(command->statement->location, command->arena, error);
    if (!path)
        return false;
    g_auto(glob_t) matches = {0};
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        if (!add_sources(command, path, sources, error))
            return false;
    } else if (glob(path, GLOB_BRACE, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++)
            if (strrchr(matches.gl_pathv[i], '/')[1] != '_' &&
                !add_sources(command, matches.gl_pathv[i], sources, error))
                return false;
    }
    drop_repeats(sources);
    return sources->n_files || skep_fail_at(error, SKEP_ERROR_SEMANTIC, command->statement->pos,
                                            "Invalid path '%s': No files matching path file:%s",
                                            command->statement->location, path);
}

static bool check_format(const SkepFileStatus *file, const SkepFormat *format, GError **error) {
    uint8_t head[HEAD_BYTES];
    size_t n_bytes = MIN(file->size, sizeof head);
    g_autoptr(SkepInput) input = skep_input_open(file, error);
    return input && skep_input_read(input, 0, head, n_bytes, error) &&
           (!n_bytes || format->recognises(head, n_bytes) ||
            skep_fail(error, SKEP_ERROR_SEMANTIC,
                      "Wrong file format: the table is stored as %s, and %s is not. Nothing was loaded",
                      format->name, file->path));
}

static bool compile(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_table(command, error) || !skep_table_check_writable(command->table, error))
        return false;
    const SkepTable *table = command->table;
    Load *load = command->details = skep_arena_new0(command->arena, Load, 1);
    if (statement->partition) {
        load->partition_values = skep_partition_spec_values(command, statement->partition, error);
        if (!load->partition_values)
            return false;
    } else if (table->n_partition_keys) {
        return skep_fail_at(error, SKEP_ERROR_UNSUPPORTED, statement->table.name.pos,
                            "LOAD DATA into a partitioned table without a PARTITION clause is not supported");
    }
    const SkepLayout *layout = skep_table_layout(table, &table->storage, command->arena, error);
    if (!layout || !find_sources(command, &load->sources, error))
        return false;
    for (uint32_t i = 0; i < load->sources.n_files; i++)
        if (!check_format(&load->sources.files[i], layout->format, error))
            return false;
    return true;
}

static bool stage(SkepCommand *command, SkepWrite *write, const SkepFileStatus *source, GError **error) {
    const char *name =
        skep_arena_printf(command->arena, "%s%s", skep_write_folder(write), strrchr(source->path, '/'));
    const char *staged = skep_fs_free_name(name, command->arena);
    bool local = command->statement->local;
    if (!(local ? skep_fs_copy : skep_fs_link)(source->path, staged, error))
        return false;
    skep_write_add_file(write, strrchr(staged, '/') + 1, -1, (int64_t)source->size);
    if (!local)
        skep_write_consume(write, source->path);
    return true;
}

static bool execute(SkepCommand *command, GError **error) {
    const Load *load = command->details;
    SkepRequest *request = command->request;
    SkepWriteTarget target = {.table = command->table,
                              .n_static_values = command->table->n_partition_keys,
                              .static_values = load->partition_values,
                              .overwrite = command->statement->overwrite,
                              .cancellable = request->cancellable};
    g_autoptr(SkepWrite) write = skep_write_begin(command->catalog, &target, error);
    if (!write)
        return false;
    request->n_steps = load->sources.n_files;
    for (uint32_t i = 0; i < load->sources.n_files; i++, request->n_steps_done++)
        if (!stage(command, write, &load->sources.files[i], error) ||
            g_cancellable_set_error_if_cancelled(request->cancellable, error))
            return false;
    skep_request_log(request, SKEP_LOG_INFO, "Loading data to table %s.%s", target.table->database,
                     target.table->name);
    return skep_write_commit(write, error);
}

const SkepCommandKind skep_load_command = {compile, execute, .may_block = true};
