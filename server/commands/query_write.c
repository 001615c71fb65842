/* The workers write and sync the files; storage/table/write.h makes them part of the table, all or none. */
#include "server/commands/query_write.h"

#include "exec/operators/file_sink.h"
#include "server/commands/table_definition.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/layout.h"

/* A property of the format that is also a setting, such as the codec, defaults to the session's value. */
static const SkepLayout *with_session_defaults(const SkepLayout *layout, const SkepConf *conf,
                                               SkepArena *arena) {
    SkepProperties properties = {layout->n_properties, layout->properties};
    for (const char *const *key = layout->format->property_keys; key && *key; key++)
        if (skep_setting_find(*key) && !skep_layout_property(layout, *key))
            skep_properties_set(&properties, *key, skep_conf_text(conf, *key), arena);
    SkepLayout *copy = skep_arena_copy(arena, layout, sizeof *layout);
    copy->n_properties = properties.n_items;
    copy->properties = properties.items;
    return copy;
}

static bool add_sink(const SkepRunner *runner, const SkepWritePlan *plan, GError **error) {
    SkepQuery *query = plan->query;
    const SkepTable *table = plan->target.table;
    const SkepConf *conf = runner->request->conf;
    const SkepLayout *layout = skep_table_layout(table, &table->storage, query->arena, error);
    if (!layout)
        return false;
    uint32_t n_dynamic = table->n_partition_keys - plan->target.n_static_values;
    SkepPlan *node = skep_plan_new(query, SKEP_PLAN_FILE_SINK, 1, &query->root);
    node->sink =
        (SkepFileSink){.table = table->id ? table : NULL,
                       .name = skep_arena_printf(query->arena, "%s.%s", table->database, table->name),
                       .layout = with_session_defaults(layout, conf, query->arena),
                       .n_dynamic_keys = n_dynamic,
                       .dynamic_keys = skep_arena_new0(query->arena, const char *, n_dynamic),
                       .max_partitions = (uint32_t)skep_conf_int(conf, "hive.exec.max.dynamic.partitions")};
    for (uint32_t k = 0; k < n_dynamic; k++)
        node->sink.dynamic_keys[k] = table->fields[table->n_fields + plan->target.n_static_values + k].name;
    SkepColumnId outputs[3];
    outputs[0] = skep_query_add_column(query, "path", skep_type(SKEP_TYPE_STRING));
    outputs[1] = skep_query_add_column(query, "rows", skep_type(SKEP_TYPE_BIGINT));
    outputs[2] = skep_query_add_column(query, "bytes", skep_type(SKEP_TYPE_BIGINT));
    skep_plan_set_outputs(query, node, G_N_ELEMENTS(outputs), outputs);
    query->root = node;
    return true;
}

bool skep_write_plan_bind(const SkepRunner *runner, const SkepStatement *statement, SkepWritePlan *plan,
                          GError **error) {
    if (statement->kind == SKEP_STATEMENT_INSERT) {
        const SkepBoundInsert *insert = skep_bind_insert(runner->context, statement, error);
        if (!insert || !skep_table_check_writable(insert->table, error))
            return false;
        *plan = (SkepWritePlan){.query = insert->query,
                                .target = {.table = insert->table,
                                           .n_static_values = insert->n_static_keys,
                                           .static_values = insert->static_values,
                                           .overwrite = statement->overwrite},
                                .if_not_exists = statement->if_not_exists && insert->n_static_keys};
    } else {
        const SkepBoundQuery *bound = skep_bind_create_as(runner->context, statement, error);
        const SkepTable *table = bound ? skep_table_define(runner->context, statement, bound, error) : NULL;
        if (!table)
            return false;
        *plan = (SkepWritePlan){.query = bound->query, .target.table = table};
    }
    plan->target.cancellable = runner->request->cancellable;
    return add_sink(runner, plan, error);
}

SkepWrite *skep_write_plan_begin(const SkepRunner *runner, const SkepWritePlan *plan, GError **error) {
    SkepWrite *write = skep_write_begin(runner->context->catalog, &plan->target, error);
    if (write) {
        plan->query->root->sink.folder = skep_write_folder(write);
        plan->query->root->sink.file_prefix = skep_write_file_prefix(write);
    }
    return write;
}

static bool target_exists(const SkepRunner *runner, const SkepWriteTarget *target, bool *exists,
                          GError **error) {
    SkepArena *arena = runner->context->arena;
    const char *name =
        skep_partition_name(target->table, target->n_static_values, target->static_values, arena);
    SkepPartitionList found;
    if (!skep_catalog_partitions(runner->context->catalog, target->table, name, arena, &found, error))
        return false;
    *exists = found.n_partitions > 0;
    if (*exists)
        skep_request_log(runner->request, SKEP_LOG_INFO, "Partition %s already exists, so nothing is written",
                         name);
    return true;
}

typedef struct {
    SkepWrite *write;
    SkepArena *arena;
    GHashTable *partitions;
    int64_t n_rows;
} Written;

static void add_file(const SkepValue *row, void *data) {
    Written *written = data;
    const char *path = skep_arena_strndup(written->arena, row[0].bytes, row[0].length);
    skep_write_add_file(written->write, path, (int64_t)row[1].integer, (int64_t)row[2].integer);
    written->n_rows += (int64_t)row[1].integer;
    if (strchr(path, '/'))
        g_hash_table_add(written->partitions, g_path_get_dirname(path));
}

bool skep_write_plan_execute(const SkepRunner *runner, const SkepWritePlan *plan, GError **error) {
    g_autoptr(SkepWrite) write = skep_write_plan_begin(runner, plan, error);
    bool exists = false;
    if (!write || (plan->if_not_exists && !target_exists(runner, &plan->target, &exists, error)))
        return false;
    if (exists) {
        runner->request->n_modified_rows = 0;
        return true;
    }
    if (!skep_runner_optimize(runner, plan->query, error))
        return false;
    g_autoptr(SkepRunResult) result = skep_runner_run(runner, plan->query, error);
    g_autoptr(GHashTable) partitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Written written = {.write = write, .arena = runner->context->arena, .partitions = partitions};
    if (!result || !skep_run_result_visit(result, add_file, &written, error))
        return false;

    const SkepFileSink *sink = &plan->query->root->sink;
    if (g_hash_table_size(partitions) > sink->max_partitions) /* each task saw only its own */
        return skep_file_sink_refuse_partitions(sink, error);
    skep_request_log(runner->request, SKEP_LOG_INFO, "Loading data to table %s", sink->name);
    if (g_cancellable_set_error_if_cancelled(runner->request->cancellable, error) ||
        !skep_write_commit(write, error))
        return false;
    runner->request->n_modified_rows = written.n_rows;
    return true;
}
