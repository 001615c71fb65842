/* ALTER TABLE ... CONCATENATE. It lists the partition while it holds the lock, and the commit replaces only
 * the files that were read, so it loses no row that another writer adds. */
#include "server/commands/compact.h"
#include "server/commands/merge.h"
#include "server/commands/partition_spec.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/layout.h"
#include "storage/table/listing.h"
#include "storage/table/write.h"

#define NOT_MANAGED 30034

static bool compile(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_altered(command, error) || !skep_write_check_table(command->table, error))
        return false;
    /* The files of another's table may hold more than the table shows. */
    if (!skep_table_owns_files(command->table))
        return skep_fail_at(error, NOT_MANAGED, statement->table.name.pos,
                            "Concatenate/Merge can only be performed on managed tables, and on external ones "
                            "with external.table.purge");
    if (!statement->partition)
        return command->table->n_partition_keys == 0 ||
               skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "source table %s is partitioned but no partition desc found: CONCATENATE takes "
                            "one partition at a time",
                            command->table->name);
    command->details = (void *)skep_partition_spec_values(command, statement->partition, error);
    return command->details &&
           skep_partition_spec_select(command, statement->partition, true, &command->partitions, error);
}

static bool merge_partition(SkepCommand *command, SkepWrite *write, const SkepListedPartition *listed,
                            GError **error) {
    SkepMergeFiles files = {0}, made = {0};
    SkepRunner runner = {.request = command->request, .context = &command->context};
    if (!skep_merge_partition(&runner, command->table, listed, skep_write_folder(write),
                              skep_write_file_prefix(write), &files, &made, error))
        return false;
    uint32_t n_merged = 0;
    for (uint32_t i = 0; i < files.n_files; i++) {
        n_merged += files.files[i].is_merged;
        if (files.files[i].is_merged)
            skep_write_replace(write, &files.files[i].status);
    }
    for (const SkepMergeFile *file = made.files; file < made.files + made.n_files; file++)
        skep_write_add_file(write, file->name, file->n_rows, (int64_t)file->status.size);
    skep_request_log(command->request, SKEP_LOG_INFO, "Merging %u of the %u files in %s into %u", n_merged,
                     listed->n_files, listed->partition->storage.location, made.n_files);
    return n_merged == 0 || (!g_cancellable_set_error_if_cancelled(command->request->cancellable, error) &&
                             skep_write_commit(write, error));
}

static bool execute(SkepCommand *command, GError **error) {
    if (skep_table_is_transactional(command->table))
        return skep_compact_and_wait(command, SKEP_COMPACTION_MAJOR, error);
    SkepWriteTarget target = {.table = command->table,
                              .n_static_values = command->table->n_partition_keys,
                              .static_values = command->details,
                              .is_rewrite = true,
                              .cancellable = command->request->cancellable};
    g_autoptr(SkepWrite) write = skep_write_begin(command->catalog, &target, error);
    SkepListing listing = {.table = command->table};
    const char *name =
        skep_partition_name(command->table, target.n_static_values, target.static_values, command->arena);
    return write && skep_list_partition(command->catalog, &listing, name, command->arena, error) &&
           (listing.n_partitions == 0 || merge_partition(command, write, listing.partitions, error));
}

const SkepCommandKind skep_concatenate_command = {compile, execute, .may_block = true};
