/* LOAD DATA: files are checked, staged under their own names, and committed like those of an INSERT. Without
 * LOCAL, the same commit removes the sources.
 *
 * As in Hive 4, files whose rows must be dealt to buckets or partitions are read by an INSERT instead, and
 * stay where they are. */
#include "server/access/authorize.h"
#include "server/commands/merge.h"
#include "server/commands/partition_spec.h"
#include "server/commands/query_write.h"
#include "server/commands/table_code.h"
#include "server/commands/transactional.h"
#include "storage/fs/pattern.h"
#include "storage/table/acid.h"
#include "storage/table/java_layout.h"
#include "storage/table/layout.h"
#include "storage/table/settings.h"
#include "storage/table/write.h"

#define HEAD_BYTES 64
#define LOAD_INTO_SKEW_FOLDERS 10195

typedef struct {
    SkepFileList sources;
    const char **partition_values;
    SkepRunner runner;
    SkepWritePlan *insert; /* NULL if the files are taken as they are */
} Load;

static bool add_sources(SkepCommand *command, const char *path, SkepFileList *sources, GError **error) {
    const char *name = strrchr(path, '/') + 1;
    SkepFileList found;
    if ((*name == '.' || *name == '_') && skep_fs_kind(path, NULL) == SKEP_FS_FILE)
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
    bool is_pattern = !skep_fs_kind(path, NULL);
    g_auto(GStrv) matches = is_pattern ? skep_fs_glob(path, false, error) : NULL;
    if (is_pattern ? !matches : !add_sources(command, path, sources, error))
        return false;
    for (char **match = matches; match && *match; match++)
        if (strrchr(*match, '/')[1] != '_' && !add_sources(command, *match, sources, error))
            return false;
    drop_repeats(sources);
    if (!skep_authorize_sources(command, *sources, error))
        return false;
    return sources->n_files ||
           skep_fail_at(error, SKEP_ERROR_SEMANTIC, command->statement->pos,
                        "Invalid path '%s': No files matching path %s", command->statement->location,
                        skep_fs_location(path, command->arena));
}

/* Their rows' ids, and which of them count, have a meaning only in their own table. */
static bool check_are_not_events(SkepFileList files, GError **error) {
    for (uint32_t i = 0; i < files.n_files; i++) {
        g_autofree char *folder = g_path_get_dirname(files.files[i].path);
        if (g_str_has_prefix(files.files[i].path + strlen(folder), "/" SKEP_ACID_FILE_PREFIX) &&
            skep_acid_folder_parse(strrchr(folder, '/') + 1, &(SkepAcidFolder){0}))
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "%s was created by Acid write - it cannot be loaded into another table",
                             files.files[i].path);
    }
    return true;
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

/* As an INSERT */

/* Whether each file is named for a bucket of its own, which Hive trusts if it is told to. */
static bool are_buckets(const SkepCommand *command, SkepFileList files) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    for (uint32_t i = 0; i < files.n_files; i++) {
        uint32_t bucket = skep_bucket_in_name(files.files[i].path);
        if (bucket >= (uint32_t)command->table->storage.n_buckets ||
            !g_hash_table_add(seen, g_memdup2(&bucket, sizeof bucket)))
            return false;
    }
    return !skep_conf_is_strict(command->request->conf, "hive.strict.checks.bucketing");
}

static bool has_value(const SkepAstPartition *clause, const char *key) {
    for (uint32_t i = 0; clause && i < clause->n_keys; i++)
        if (clause->keys[i].value && g_str_equal(clause->keys[i].name.text, key))
            return true;
    return false;
}

static bool needs_insert(const SkepCommand *command, SkepFileList files) {
    const SkepTable *table = command->table;
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        if (!has_value(command->statement->partition, table->fields[table->n_fields + k].name))
            return true;
    return command->statement->create.storage.input_format ||
           (table->storage.n_buckets > 0 && !are_buckets(command, files));
}

/* The files as a table: the target's columns, and then the partition keys that the statement gives no value.
 */
static SkepTable *describe_sources(SkepCommand *command) {
    const SkepTable *table = command->table;
    const SkepAstStorage *storage = &command->statement->create.storage;
    SkepTable *source = skep_arena_copy(command->arena, table, sizeof *table);
    SkepField *fields = skep_arena_copy(command->arena, table->fields,
                                        (table->n_fields + table->n_partition_keys) * sizeof *fields);
    for (uint32_t i = table->n_fields; i < table->n_fields + table->n_partition_keys; i++)
        if (!has_value(command->statement->partition, table->fields[i].name))
            fields[source->n_fields++] = table->fields[i];
    source->name = skep_arena_printf(command->arena, "%s (loaded files)", table->name);
    source->fields = fields;
    source->n_partition_keys = 0;
    skep_forget_transactional(source, command->arena);
    if (storage->input_format) {
        source->storage.input_format = storage->input_format;
        source->storage.serde = storage->serde;
    }
    return source;
}

/* INSERT ... SELECT * FROM a table that the binder knows already, and that is in no catalog. */
static const SkepStatement *spell_insert(SkepCommand *command, const SkepTable *source) {
    SkepArena *arena = command->arena;
    SkepBindContext *context = &command->context;
    skep_arena_append(
        arena, context->accesses, context->n_accesses,
        ((SkepAccess){.table = source, .columns = skep_arena_new0(arena, bool, source->n_fields)}));
    SkepPos pos = command->statement->pos;
    SkepName name = {source->name, source->name, pos};
    SkepAstSource from = {.table = {{source->database, source->database, pos}, name}, .alias = name};
    SkepAstExpr star = {.kind = SKEP_AST_STAR, .pos = pos};
    SkepAstSelectItem item = {.expr = skep_arena_copy(arena, &star, sizeof star)};
    SkepAstQuery query = {.pos = pos,
                          .select = {.n_items = 1,
                                     .items = skep_arena_copy(arena, &item, sizeof item),
                                     .from = skep_arena_copy(arena, &from, sizeof from)}};
    SkepStatement insert = {.kind = SKEP_STATEMENT_INSERT,
                            .pos = pos,
                            .table = command->statement->table,
                            .partition = command->statement->partition,
                            .overwrite = command->statement->overwrite,
                            .query = skep_arena_copy(arena, &query, sizeof query)};
    return skep_arena_copy(arena, &insert, sizeof insert);
}

static bool check_formats(SkepFileList files, const SkepLayout *layout, GError **error) {
    for (uint32_t i = 0; layout && i < files.n_files; i++)
        if (!check_format(&files.files[i], layout->format, error))
            return false;
    return layout != NULL;
}

static bool compile_insert(SkepCommand *command, Load *load, GError **error) {
    const SkepTable *source = describe_sources(command);
    const SkepLayout *layout = skep_table_layout(source, &source->storage, command->arena, error);
    g_autoptr(SkepConf) conf = skep_conf_copy(command->context.conf);
    if (!check_formats(load->sources, layout, error) ||
        (skep_storage_needs_java(&source->storage) && command->statement->create.storage.input_format &&
         !skep_authorize_code(command, SKEP_JAVA_DEED, error)) ||
        !skep_conf_set(conf, "hive.exec.dynamic.partition.mode", "nonstrict", error))
        return false;
    load->runner =
        (SkepRunner){.request = command->request, .context = &command->context, .is_ready_made = true};
    command->context.conf = conf;
    load->insert = skep_write_plan_bind(&load->runner, spell_insert(command, source), error);
    command->context.conf = command->request->conf;
    if (!load->insert)
        return false;
    SkepScanPartition files = {
        .name = "",
        .layout = skep_equip_layout(command, skep_layout_with_settings(layout, conf, true, command->arena))};
    SkepFileStatus *filled = NULL;
    for (uint32_t i = 0; i < load->sources.n_files; i++)
        if (load->sources.files[i].size)
            skep_arena_append(command->arena, filled, files.n_files, load->sources.files[i]);
    files.files = filled;
    SkepPlan *scan = skep_write_plan_query(load->insert)->root;
    while (scan->n_children)
        scan = scan->children[0];
    skep_arena_append(command->arena, scan->scan.partitions, scan->scan.n_partitions, files);
    return true;
}

/* The command */

static bool compile(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_table(command, error) || !skep_write_check_table(command->table, error))
        return false;
    const SkepTable *table = command->table;
    Load *load = command->details = skep_arena_new0(command->arena, Load, 1);
    if (table->storage.skew && table->storage.skew->as_directories)
        return skep_fail_at(error, LOAD_INTO_SKEW_FOLDERS, statement->table.name.pos,
                            "A stored-as-directories table cannot be used as target for LOAD");
    if (!find_sources(command, &load->sources, error) || !check_are_not_events(load->sources, error))
        return false;
    if (needs_insert(command, load->sources))
        return compile_insert(command, load, error);
    if (statement->partition &&
        !(load->partition_values = skep_partition_spec_values(command, statement->partition, error)))
        return false;
    return check_formats(load->sources, skep_table_layout(table, &table->storage, command->arena, error),
                         error);
}

static bool stage(SkepCommand *command, SkepWrite *write, const SkepFileStatus *source, GError **error) {
    const char *name =
        skep_arena_printf(command->arena, "%s%s", skep_write_folder(write), strrchr(source->path, '/'));
    const char *staged = skep_fs_free_name(name, command->arena);
    bool local = command->statement->local;
    if (!(local ? skep_fs_copy : skep_fs_link)(source, staged, error))
        return false;
    skep_write_add_file(write, strrchr(staged, '/') + 1, -1, (int64_t)source->size);
    if (!local)
        skep_write_consume(write, source->path);
    return true;
}

static bool execute(SkepCommand *command, GError **error) {
    const Load *load = command->details;
    if (load->insert)
        return skep_write_plan_execute(&load->runner, load->insert, error);
    SkepRequest *request = command->request;
    SkepWriteTarget target = {.table = command->table,
                              .n_static_values = command->table->n_partition_keys,
                              .static_values = load->partition_values,
                              .overwrite = command->statement->overwrite,
                              .cancellable = request->cancellable,
                              .user = request->environment.user};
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
