/* ALTER TABLE ... CONCATENATE. It lists the partition while it holds the lock, and the commit replaces only
 * the files that were read, so it loses no row that another writer adds. */
#include "server/commands/merge.h"
#include "server/commands/partition_spec.h"
#include "storage/formats/serde.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/evolved.h"
#include "storage/table/layout.h"
#include "storage/table/listing.h"
#include "storage/table/settings.h"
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

static bool keep_named(void *name, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                       GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < n_partitions; i++)
        keep[i] = g_str_equal(partitions[i].name, name);
    return true;
}

/* The sink that would write the table as it is, which knows its seals and its order. */
static SkepFileSink *describe_files(SkepCommand *command, const SkepTable *table, GError **error) {
    SkepTable plain = *table;
    plain.n_partition_keys = plain.n_constraints = 0;
    SkepQuery *query = skep_query_new(command->arena);
    SkepPlan *rows = skep_plan_new(query, SKEP_PLAN_VALUES, 0, NULL);
    for (uint32_t i = 0; i < table->n_fields; i++)
        skep_arena_append(command->arena, rows->outputs, rows->n_outputs,
                          skep_query_add_column(query, table->fields[i].name, table->fields[i].type));
    SkepPlan *node = skep_bind_sink(&command->context,
                                    &(SkepBoundInsert){.query = query, .rows = rows, .table = &plain}, error);
    return node ? &node->sink : NULL;
}

/* Delimited text as its first field and the rest, so that fields which the table lacks, or cannot parse, are
 * copied too. NULL for any other layout. */
static const SkepLayout *as_unparsed(const SkepLayout *layout, SkepArena *arena) {
    if (!layout->serde || !g_str_has_suffix(layout->serde->class_name, ".LazySimpleSerDe"))
        return NULL;
    SkepProperties properties = {layout->n_properties, layout->properties};
    skep_properties_set(&properties, "escape.delim", NULL, arena);
    skep_properties_set(&properties, "serialization.last.column.takes.rest", "true", arena);
    const SkepField fields[] = {{"first", skep_type(SKEP_TYPE_STRING)},
                                {"rest", skep_type(SKEP_TYPE_STRING)}};
    SkepLayout *copy = skep_arena_copy(arena, layout, sizeof *layout);
    copy->n_fields = MIN(layout->n_fields, G_N_ELEMENTS(fields));
    copy->fields = skep_arena_copy(arena, fields, sizeof fields);
    copy->n_properties = properties.n_items;
    copy->properties = properties.items;
    return copy;
}

/* Whether the name has the id of a write. Text from elsewhere may hold what parsing it would drop. */
static bool was_written_here(const SkepFileStatus *file) {
    return g_regex_match_simple("[./][0-9a-f]{13}-[0-9a-f]{8}-[^/]*$", file->path, G_REGEX_RAW, 0);
}

/* With its own storage, and the columns by which its files are read. */
static const SkepTable *describe_partition(SkepCommand *command, const SkepListedPartition *listed,
                                           GError **error) {
    const SkepTable *table = command->table;
    if (table->n_partition_keys == 0)
        return table;
    SkepTable *own =
        skep_catalog_partition_as_table(command->catalog, table, listed->partition, command->arena, error);
    if (own && listed->layout->format != &skep_evolved_format) {
        own->n_fields = table->n_fields;
        own->fields = table->fields;
    }
    return own;
}

static bool merge_partition(SkepCommand *command, SkepWrite *write, const SkepListedPartition *listed,
                            GError **error) {
    SkepArena *arena = command->arena;
    const SkepTable *table = describe_partition(command, listed, error);
    SkepFileSink *like = table ? describe_files(command, table, error) : NULL;
    const char *folder = like ? skep_fs_path(table->storage.location, arena, error) : NULL;
    if (!folder)
        return false;
    like->name = skep_arena_printf(arena, "%s.%s", table->database, table->name);
    like->layout = skep_layout_with_settings(like->layout, command->request->conf, false, arena);
    const SkepLayout *unparsed = like->n_sort_keys ? NULL : as_unparsed(like->layout, arena);
    bool parses_text = !unparsed && like->layout->serde && !like->layout->serde->is_binary;
    if (!unparsed && listed->layout->format == &skep_evolved_format) {
        skep_request_log(
            command->request, SKEP_LOG_WARN,
            "Nothing is merged in %s, whose columns are not the table's: its files may have either", folder);
        return true;
    }
    like->layout = unparsed ? unparsed : like->layout;
    like->folder = skep_write_folder(write);
    like->write_id = skep_write_file_prefix(write);

    SkepMergeFiles files = {0}, made = {0};
    for (const SkepFileStatus *file = listed->files; file < listed->files + listed->n_files; file++)
        if (skep_fs_is_within(file->path, folder) && file->path[strlen(folder)] &&
            (!parses_text || was_written_here(file)))
            skep_arena_append(arena, files.files, files.n_files,
                              ((SkepMergeFile){.name = file->path + strlen(folder) + 1, .status = *file}));
    SkepRunner runner = {.request = command->request, .context = &command->context};
    if (!skep_merge_files(&runner, like, files, &made, error))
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
                     listed->n_files, folder, made.n_files);
    return n_merged == 0 || (!g_cancellable_set_error_if_cancelled(command->request->cancellable, error) &&
                             skep_write_commit(write, error));
}

static bool execute(SkepCommand *command, GError **error) {
    SkepWriteTarget target = {.table = command->table,
                              .n_static_values = command->table->n_partition_keys,
                              .static_values = command->details,
                              .is_rewrite = true,
                              .cancellable = command->request->cancellable};
    g_autoptr(SkepWrite) write = skep_write_begin(command->catalog, &target, error);
    SkepListing listing = {.table = command->table,
                           .prune = keep_named,
                           .prune_data = skep_partition_name(command->table, target.n_static_values,
                                                             target.static_values, command->arena)};
    return write && skep_list_tables(command->catalog, 1, &listing, command->arena, error) &&
           (listing.n_partitions == 0 || merge_partition(command, write, listing.partitions, error));
}

const SkepCommandKind skep_concatenate_command = {compile, execute, .may_block = true};
