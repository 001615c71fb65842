/* IMPORT: an export's files are copied and committed like those of a LOAD DATA, with the table if that is
 * new. IMPORT EXTERNAL without a LOCATION copies nothing, and reads them where they are. */
#include "server/access/authorize.h"
#include "server/commands/export_metadata.h"
#include "server/commands/partition_spec.h"
#include "server/commands/transactional.h"
#include "storage/table/acid.h"
#include "storage/table/change.h"
#include "storage/table/java_layout.h"
#include "storage/table/layout.h"
#include "storage/table/write.h"

enum { PARTITION_EXISTS = 10118, DATA_EXISTS = 10119, INCOMPATIBLE = 10120 };

typedef struct {
    const char *root;
    const char **folders;        /* in the export, one for each of the command's partitions */
    const SkepTable **stored_as; /* likewise; NULL for one that is stored as the table is */
    bool is_in_place;
} Import;

/* Those that describe the exported table's files or history. */
static const char *const stale_properties[] = {
    "COLUMN_STATS_ACCURATE", "numFiles",  "numFilesErasureCoded",  "numRows",
    "rawDataSize",           "totalSize", "transient_lastDdlTime", "last_modified_by",
    "last_modified_time"};

static bool define_table(SkepCommand *command, SkepTable *table, GError **error) {
    const SkepStatement *statement = command->statement;
    const Import *import = command->details;
    SkepArena *arena = command->arena;
    table->database = command->database->name;
    table->owner = command->request->environment.user;
    for (size_t i = 0; i < G_N_ELEMENTS(stale_properties); i++)
        skep_properties_set(&table->parameters, stale_properties[i], NULL, arena);
    if (statement->create.external) { /* so that dropping it can never remove the export */
        const SkepProperty external[] = {
            {"EXTERNAL", "TRUE"}, {"external.table.purge", NULL}, {"TRANSLATED_TO_EXTERNAL", NULL}};
        skep_properties_merge(&table->parameters, G_N_ELEMENTS(external), external, arena);
        skep_forget_transactional(table, arena);
    }
    table->kind =
        skep_properties_is_true(table->parameters, "EXTERNAL") ? SKEP_TABLE_EXTERNAL : SKEP_TABLE_MANAGED;
    const char *location = skep_table_default_location(command->database, table->name, arena, error);
    if (location && statement->location)
        location = statement->location;
    else if (location && import->is_in_place && !table->n_partition_keys)
        location = skep_arena_printf(arena, "%s/data", import->root);
    table->storage.location = location ? skep_normal_location(location, arena, error) : NULL;
    return table->storage.location;
}

static bool same_sorting(const SkepTable *a, const SkepTable *b) {
    bool same = a->n_sort_columns == b->n_sort_columns;
    for (uint32_t i = 0; same && i < a->n_sort_columns; i++)
        same = g_str_equal(a->sort_columns[i].name, b->sort_columns[i].name) &&
               a->sort_columns[i].descending == b->sort_columns[i].descending;
    return same;
}

static bool has_new_hash(const SkepTable *table) {
    return skep_properties_count(table->parameters, "bucketing_version") == 2;
}

/* What would make the files of `exported` read differently in `table`, or NULL. Columns that were added to a
 * table after a partition was made are no such thing. */
static const char *find_difference(const SkepTable *table, const SkepTable *exported, bool is_partition,
                                   SkepArena *arena) {
    if ((is_partition ? exported->n_fields > table->n_fields : exported->n_fields != table->n_fields) ||
        !skep_fields_equal(exported->n_fields, table->fields, exported->fields))
        return "Column Schema";
    if (table->n_partition_keys != exported->n_partition_keys ||
        !skep_fields_equal(table->n_partition_keys, table->fields + table->n_fields,
                           exported->fields + exported->n_fields))
        return "Partition Schema";
    if (!g_str_equal(table->storage.input_format, exported->storage.input_format) ||
        !g_str_equal(table->storage.serde, exported->storage.serde))
        return "Table format or Serde class";
    SkepTable located = *exported;
    located.storage.location = table->storage.location;
    SkepTable plain = *table;
    skep_forget_transactional(&plain, arena);
    skep_forget_transactional(&located, arena);
    const SkepLayout *own = skep_table_layout(&plain, &plain.storage, arena, NULL);
    const SkepLayout *other = skep_table_layout(&located, &located.storage, arena, NULL);
    if (!own || !other || !skep_layout_equal(own, other))
        return "Table Serde format";
    if (table->storage.n_buckets > 0 || (!is_partition && exported->storage.n_buckets > 0)) {
        if (table->storage.n_buckets != exported->storage.n_buckets ||
            has_new_hash(table) != has_new_hash(exported) ||
            !skep_names_equal(table->bucket_columns, exported->bucket_columns))
            return "Table bucketing spec";
        if (!same_sorting(table, exported))
            return "Table sorting spec";
    }
    return NULL;
}

static bool check_existing(SkepCommand *command, const SkepTable *exported, GError **error) {
    const SkepTable *table = command->table;
    const Import *import = command->details;
    if (!skep_write_check_table(table, error))
        return false;
    if (command->statement->create.external &&
        (!table->n_partition_keys || table->kind != SKEP_TABLE_EXTERNAL ||
         (import->is_in_place && skep_table_owns_files(table))))
        return skep_fail(error, INCOMPATIBLE,
                         "External table cannot overwrite existing table. Drop existing table first.");
    const char *difference = find_difference(table, exported, false, command->arena);
    if (!difference && command->statement->location &&
        g_strcmp0(skep_normal_location(command->statement->location, command->arena, NULL),
                  table->storage.location) != 0) {
        if (table->n_partition_keys)
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                             "IMPORT into an existing table at another LOCATION is not supported");
        difference = "Location";
    }
    return !difference ||
           skep_fail(error, INCOMPATIBLE,
                     "The existing table is not compatible with the Export/Import spec. %s does not match",
                     difference);
}

/* Only a table's schema file is checked against the user's rights, so a partition may name no other. */
static bool check_own_storage(SkepCommand *command, const SkepExportedPartition *partition, GError **error) {
    SkepTable located = *partition->as_table;
    located.storage.location = command->table->storage.location;
    SkepProperties own = located.storage.serde_parameters;
    for (const SkepProperty *item = own.items; item < own.items + own.n_items; item++)
        if (g_ascii_strcasecmp(item->key, "avro.schema.url") == 0 &&
            g_strcmp0(item->value,
                      skep_properties_get(command->table->storage.serde_parameters, item->key)) != 0)
            return skep_fail(
                error, SKEP_ERROR_UNSUPPORTED,
                "Importing the partition %s, which has its own avro.schema.url, is not supported",
                partition->name);
    return skep_table_layout(&located, &located.storage, command->arena, error) &&
           (!skep_storage_needs_java(&located.storage) ||
            skep_authorize_code(command, SKEP_JAVA_DEED, error));
}

static bool choose_partitions(SkepCommand *command, const SkepExport *export, GError **error) {
    const SkepAstPartition *spec = command->statement->partition;
    Import *import = command->details;
    SkepArena *arena = command->arena;
    const char *wanted = spec ? skep_partition_spec_name(command, spec, error) : NULL;
    if (spec && !wanted)
        return false;
    SkepNameList *names = &command->partitions;
    import->folders = skep_arena_new0(arena, const char *, export->n_partitions + 1);
    import->stored_as = skep_arena_new0(arena, const SkepTable *, export->n_partitions + 1);
    if (!command->table->n_partition_keys) {
        import->folders[0] = skep_arena_printf(arena, "%s/data", import->root);
        skep_arena_append(arena, names->names, names->n_names, "");
    }
    for (uint32_t i = 0; i < export->n_partitions; i++) {
        const SkepExportedPartition *partition = &export->partitions[i];
        if (wanted && !g_str_equal(wanted, partition->name))
            continue;
        if (find_difference(command->table, partition->as_table, true, arena)) {
            if (!check_own_storage(command, partition, error))
                return false;
            import->stored_as[names->n_names] = partition->as_table;
        }
        import->folders[names->n_names] = skep_arena_printf(arena, "%s/%s", import->root, partition->name);
        skep_arena_append(arena, names->names, names->n_names, partition->name);
    }
    return !wanted || names->n_names ||
           skep_fail_at(error, SKEP_ERROR_NO_PARTITION, spec->pos, "Partition not found in the export: %s",
                        wanted);
}

static bool compile(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    Import *import = command->details = skep_arena_new0(command->arena, Import, 1);
    import->root = skep_fs_path(statement->text, command->arena, error);
    import->is_in_place = statement->create.external && !statement->location;
    SkepExport export;
    if (!import->root || !skep_export_read(skep_arena_printf(command->arena, "%s/_metadata", import->root),
                                           command->context.guard, command->arena, &export, error))
        return false;
    SkepTableName name = statement->table;
    if (!name.name.text)
        name.name = (SkepName){export.table->name, export.table->name, statement->pos};
    export.table->name = name.name.text;
    if (!skep_find_database(&command->context, &name.database, false, &command->database, error) ||
        !skep_find_table(&command->context, &name, true, &command->table, error) ||
        !define_table(command, export.table, error) ||
        !skep_table_layout(export.table, &export.table->storage, command->arena, error) ||
        (skep_storage_needs_java(&export.table->storage) &&
         !skep_authorize_code(command, SKEP_JAVA_DEED, error)))
        return false;
    if (command->table && !check_existing(command, export.table, error))
        return false;
    if (!command->table)
        command->table = export.table;
    return choose_partitions(command, &export, error);
}

/* An import adds only to what is empty. */
static bool check_is_free(SkepCommand *command, const char *name, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepPartitionList found = {0};
    if (*name && command->table->id &&
        !skep_catalog_partitions(command->catalog, command->table, name, arena, &found, error))
        return false;
    if (found.n_partitions)
        return skep_fail(error, PARTITION_EXISTS, "Partition already exists: %s", name);
    const char *folder =
        skep_fs_path(skep_arena_printf(arena, "%s/%s", command->table->storage.location, name), arena, error);
    SkepFileList files;
    return folder && skep_fs_list(folder, SKEP_LIST_DATA, arena, &files, error) &&
           (!files.n_files ||
            skep_fail(error, DATA_EXISTS, "Table exists and contains data files: %s", folder));
}

static bool stage(SkepCommand *command, SkepWrite *write, const char *name, const char *folder,
                  GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepFileList files;
    if (!skep_fs_list(folder, SKEP_LIST_DATA, arena, &files, error) ||
        !skep_authorize_sources(command, files, error))
        return false;
    const char *staging = skep_write_folder(write);
    bool keeps_folders = command->table->storage.skew && command->table->storage.skew->as_directories;
    for (const SkepFileStatus *file = files.files; file < files.files + files.n_files; file++) {
        const char *below = keeps_folders ? file->path + strlen(folder) : strrchr(file->path, '/');
        g_autofree char *path = g_build_filename(staging, name, below, NULL);
        const char *staged = skep_fs_free_name(path, arena);
        if (g_cancellable_set_error_if_cancelled(command->request->cancellable, error) ||
            !skep_fs_copy(file, staged, error))
            return false;
        skep_write_add_file(write, staged + strlen(staging) + 1, -1, (int64_t)file->size);
    }
    return true;
}

static bool import_in_place(SkepCommand *command, GError **error) {
    const Import *import = command->details;
    SkepNameList names = command->table->n_partition_keys ? command->partitions : (SkepNameList){0};
    for (uint32_t i = 0; i < names.n_names; i++)
        import->folders[i] = skep_fs_location(import->folders[i], command->arena);
    return skep_attach_partitions(command->catalog, command->table, names, import->folders, import->stored_as,
                                  error);
}

static bool execute(SkepCommand *command, GError **error) {
    const Import *import = command->details;
    SkepRequest *request = command->request;
    SkepNameList names = command->partitions;
    /* One that is missing would be a silent loss of rows. */
    for (uint32_t i = 0; i < names.n_names; i++)
        if (skep_fs_kind(import->folders[i], NULL) != SKEP_FS_FOLDER)
            return skep_fail(error, SKEP_ERROR_IO, "The export is incomplete: %s is missing",
                             import->folders[i]);
    if (import->is_in_place)
        return import_in_place(command, error);
    /* An overwrite's lock keeps other writes out of the folders that are found empty. */
    SkepWriteTarget target = {.table = command->table,
                              .overwrite = true,
                              .user = request->environment.user,
                              .cancellable = request->cancellable};
    g_autoptr(SkepWrite) write = skep_write_begin(command->catalog, &target, error);
    if (!write)
        return false;
    request->n_steps = names.n_names;
    for (uint32_t i = 0; i < names.n_names; i++, request->n_steps_done++) {
        if (!check_is_free(command, names.names[i], error) ||
            !stage(command, write, names.names[i], import->folders[i], error))
            return false;
        if (*names.names[i])
            skep_write_add_partition(write, names.names[i], import->stored_as[i]);
    }
    return skep_write_commit(write, error);
}

const SkepCommandKind skep_import_command = {compile, execute, .may_block = true};
