/* EXPORT: a table's files as of one moment, and then the _metadata file that makes the folder an export. */
#include "server/commands/compact_files.h"
#include "server/commands/export_metadata.h"
#include "server/commands/partition_spec.h"
#include "storage/table/layout.h"
#include "storage/table/listing.h"

enum { COPY_BYTES = 1 << 20 };

static bool check_is_empty(const char *folder, SkepArena *arena, GError **error) {
    SkepFileList entries;
    if (!skep_fs_list(folder, SKEP_LIST_ENTRIES, arena, &entries, error))
        return false;
    for (uint32_t i = 0; i < entries.n_files; i++)
        if (strrchr(entries.files[i].path, '/')[1] != '.')
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "Invalid path: the target is not an empty directory: %s", folder);
    return true;
}

static bool compile(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_table(command, error))
        return false;
    if (command->table->view_text)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "A view cannot be exported");
    char *folder = command->details = skep_fs_path(statement->location, command->arena, error);
    if (!folder || !skep_table_check_is_folder(command->table, error))
        return false;
    const char *own = skep_fs_path(command->table->storage.location, command->arena, NULL);
    if (own && skep_fs_is_within(folder, own))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "Invalid path: %s is in the table's own folder", folder);
    return check_is_empty(folder, command->arena, error) &&
           (!statement->partition ||
            skep_partition_spec_select(command, statement->partition, true, &command->partitions, error));
}

static bool keep_named(void *names, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                       GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < n_partitions; i++)
        keep[i] = g_hash_table_contains(names, partitions[i].name);
    return true;
}

/* Through an input, which follows a file that an overwrite has since moved. */
static bool copy_file(SkepCommand *command, const SkepFileStatus *file, const char *target, GError **error) {
    g_autoptr(SkepInput) input = skep_input_open(file, error);
    g_autoptr(SkepOutput) output = input ? skep_output_create(target, error) : NULL;
    g_autoptr(SkepArena) arena = skep_arena_new();
    char *buffer = skep_arena_alloc(arena, MIN(file->size, COPY_BYTES));
    for (uint64_t offset = 0; output && offset < file->size; offset += COPY_BYTES) {
        size_t n_bytes = MIN(file->size - offset, COPY_BYTES);
        if (g_cancellable_set_error_if_cancelled(command->request->cancellable, error) ||
            !skep_input_read(input, offset, buffer, n_bytes, error) ||
            !skep_output_write(output, buffer, n_bytes, error))
            return false;
    }
    return output && skep_output_finish(output, error);
}

static bool copy_partition(SkepCommand *command, const SkepListedPartition *listed, const char *root,
                           GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepPartition *partition = listed->partition;
    const char *from = skep_fs_path(partition->storage.location, arena, error);
    const char *to = skep_arena_printf(arena, "%s/%s", root, *partition->name ? partition->name : "data");
    if (!from || !skep_fs_make_folder(to, error))
        return false;
    if (listed->acid)
        return skep_write_live_rows(&(SkepRunner){.request = command->request, .context = &command->context},
                                    command->table, listed, to, error) &&
               skep_fs_sync_folder(to, error);
    for (const SkepFileStatus *file = listed->files; file < listed->files + listed->n_files; file++) {
        bool is_below = skep_fs_is_within(file->path, from) && !g_str_equal(file->path, from);
        const char *name = is_below ? file->path + strlen(from) : strrchr(file->path, '/');
        if (listed->folders)
            name = skep_acid_skip_folder(name + 1) - 1;
        if (!copy_file(command, file, skep_fs_free_name(skep_arena_printf(arena, "%s%s", to, name), arena),
                       error))
            return false;
    }
    return skep_fs_sync_folder(to, error);
}

static bool add_partition(SkepCommand *command, const SkepPartition *partition, SkepExport *export,
                          GError **error) {
    SkepTable *own =
        skep_catalog_partition_as_table(command->catalog, command->table, partition, command->arena, error);
    SkepExportedPartition exported = {partition->name, own};
    skep_arena_append(command->arena, export->partitions, export->n_partitions, exported);
    return own && skep_catalog_partition_parameters(command->catalog, partition, command->arena,
                                                    &own->parameters, error);
}

static bool write_export(SkepCommand *command, const SkepListing *listing, const char *folder,
                         GError **error) {
    SkepTable table = *command->table;
    SkepExport export = {.table = &table};
    command->request->n_steps = listing->n_partitions;
    for (uint32_t i = 0; i < listing->n_partitions; i++, command->request->n_steps_done++)
        if (!copy_partition(command, &listing->partitions[i], folder, error) ||
            (table.n_partition_keys &&
             !add_partition(command, listing->partitions[i].partition, &export, error)))
            return false;
    g_autofree char *metadata = skep_export_format(&export);
    g_autoptr(SkepOutput) output =
        skep_output_create(skep_arena_printf(command->arena, "%s/_metadata", folder), error);
    return output && skep_output_write(output, metadata, strlen(metadata), error) &&
           skep_output_finish(output, error);
}

/* It is made in a hidden folder, so that a failure leaves the target as empty as it was. */
static bool execute(SkepCommand *command, GError **error) {
    SkepArena *arena = command->arena;
    const char *folder = command->details;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < command->partitions.n_names; i++)
        g_hash_table_add(names, (char *)command->partitions.names[i]);
    SkepListing listing = {.table = command->table,
                           .prune = command->statement->partition ? keep_named : NULL,
                           .prune_data = names};
    g_autofree char *uuid = g_uuid_string_random();
    const char *staging = skep_arena_printf(arena, "%s/.skep-export-%s", folder, uuid);
    SkepFileList entries = {0};
    bool ok = skep_list_tables(command->catalog, 1, &listing, arena, error) &&
              write_export(command, &listing, staging, error) && check_is_empty(folder, arena, error) &&
              skep_fs_list(staging, SKEP_LIST_ENTRIES, arena, &entries, error);
    for (int is_last = false; is_last <= true; is_last++) {
        for (uint32_t i = 0; ok && i < entries.n_files; i++) {
            const char *name = strrchr(entries.files[i].path, '/');
            if (g_str_equal(name, "/_metadata") == is_last)
                ok = skep_fs_move(entries.files[i].path, skep_arena_printf(arena, "%s%s", folder, name),
                                  error);
        }
        ok = ok && skep_fs_sync_folder(folder, error);
    }
    skep_fs_remove(staging, NULL);
    return ok;
}

const SkepCommandKind skep_export_command = {compile, execute, .may_block = true};
