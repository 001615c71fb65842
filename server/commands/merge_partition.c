/* Which of a partition's files can be merged without losing anything, and under which layout. */
#include "server/commands/merge.h"
#include "storage/formats/serde.h"
#include "storage/table/evolved.h"
#include "storage/table/java_layout.h"
#include "storage/table/settings.h"

/* The sink that would write the table as it is, which knows its seals and its order. */
static SkepFileSink *describe_files(SkepBindContext *context, const SkepTable *table, GError **error) {
    SkepTable plain = *table;
    plain.n_partition_keys = plain.n_constraints = 0;
    SkepQuery *query = skep_query_new(context->arena);
    SkepPlan *rows = skep_plan_new(query, SKEP_PLAN_VALUES, 0, NULL);
    for (uint32_t i = 0; i < table->n_fields; i++)
        skep_arena_append(context->arena, rows->outputs, rows->n_outputs,
                          skep_query_add_column(query, table->fields[i].name, table->fields[i].type));
    SkepPlan *node =
        skep_bind_sink(context, &(SkepBoundInsert){.query = query, .rows = rows, .table = &plain}, error);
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
static const SkepTable *describe_partition(SkepBindContext *context, const SkepTable *table,
                                           const SkepListedPartition *listed, GError **error) {
    if (table->n_partition_keys == 0)
        return table;
    SkepTable *own =
        skep_catalog_partition_as_table(context->catalog, table, listed->partition, context->arena, error);
    if (own && listed->layout->format != &skep_evolved_format) {
        own->n_fields = table->n_fields;
        own->fields = table->fields;
    }
    return own;
}

/* Below the partition's folder, and below its base or delta if it is in one. NULL if it lies elsewhere. */
static const char *name_below(const SkepListedPartition *listed, const char *folder, const char *path) {
    if (!skep_fs_is_within(path, folder) || !path[strlen(folder)])
        return NULL;
    const char *name = path + strlen(folder) + 1;
    return listed->folders ? skep_acid_skip_folder(name) : name;
}

bool skep_merge_partition(const SkepRunner *runner, const SkepTable *table, const SkepListedPartition *listed,
                          const char *staging, const char *file_prefix, SkepMergeFiles *files,
                          SkepMergeFiles *made, GError **error) {
    SkepArena *arena = runner->context->arena;
    table = describe_partition(runner->context, table, listed, error);
    SkepFileSink *like = table ? describe_files(runner->context, table, error) : NULL;
    const char *folder = like ? skep_fs_path(table->storage.location, arena, error) : NULL;
    if (!folder)
        return false;
    if (skep_storage_needs_java(&table->storage))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "Merging the files of a custom SerDe or InputFormat is not supported: %s", folder);
    like->name = skep_arena_printf(arena, "%s.%s", table->database, table->name);
    like->layout = skep_layout_with_settings(like->layout, runner->request->conf, false, arena);
    const SkepLayout *unparsed = like->n_sort_keys ? NULL : as_unparsed(like->layout, arena);
    bool parses_text = !unparsed && like->layout->serde && !like->layout->serde->is_binary;
    bool has_other_columns = !unparsed && listed->layout->format == &skep_evolved_format;
    if (has_other_columns)
        skep_request_log(
            runner->request, SKEP_LOG_WARN,
            "Nothing is merged in %s, whose columns are not the table's: its files may have either", folder);
    like->layout = unparsed ? unparsed : like->layout;
    like->folder = staging;
    like->write_id = file_prefix;

    SkepMergeFiles spared = {0};
    for (const SkepFileStatus *file = listed->files; file < listed->files + listed->n_files; file++) {
        const char *name = name_below(listed, folder, file->path);
        SkepMergeFiles *list =
            name && !has_other_columns && (!parses_text || was_written_here(file)) ? files : &spared;
        skep_arena_append(
            arena, list->files, list->n_files,
            ((SkepMergeFile){.name = name ? name : strrchr(file->path, '/') + 1, .status = *file}));
    }
    if (!skep_merge_files(runner, like, *files, made, error))
        return false;
    for (uint32_t i = 0; i < spared.n_files; i++)
        skep_arena_append(arena, files->files, files->n_files, spared.files[i]);
    return true;
}
