/* The workers write and sync the files; storage/table/write.h makes them part of the table, all or none. */
#include "server/commands/query_write.h"

#include "exec/operators/file_sink.h"
#include "server/commands/table_definition.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/layout.h"
#include "storage/table/write.h"

typedef struct {
    SkepPlan *node;     /* its sink */
    bool if_not_exists; /* write nothing if the target partition exists */
    bool is_skipped;
    GHashTable *partitions; /* that it has written */
} Clause;

/* The arrays have one of each for each target. */
struct SkepWritePlan {
    SkepQuery *query;
    uint32_t n_targets;
    Clause *clauses;
    SkepWriteTarget *targets;
    SkepWrite **writes;
    int64_t n_rows;
};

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

/* Binding */

static void add_sink_outputs(SkepQuery *query, SkepPlan *node) {
    SkepColumnId outputs[3];
    outputs[0] = skep_query_add_column(query, "path", skep_type(SKEP_TYPE_STRING));
    outputs[1] = skep_query_add_column(query, "rows", skep_type(SKEP_TYPE_BIGINT));
    outputs[2] = skep_query_add_column(query, "bytes", skep_type(SKEP_TYPE_BIGINT));
    skep_plan_set_outputs(query, node, G_N_ELEMENTS(outputs), outputs);
}

static bool add_target(const SkepRunner *runner, SkepWritePlan *plan, SkepWriteTarget target, SkepPlan *rows,
                       GError **error) {
    SkepArena *arena = runner->context->arena;
    const SkepTable *table = target.table;
    const SkepConf *conf = runner->request->conf;
    const SkepLayout *layout = table ? skep_table_layout(table, &table->storage, arena, error) : NULL;
    if (!layout)
        return false;
    uint32_t n_dynamic = table->n_partition_keys - target.n_static_values;
    SkepPlan *node = skep_plan_new(plan->query, SKEP_PLAN_FILE_SINK, 1, &rows);
    node->sink = (SkepFileSink){
        .table = table->id ? table : NULL,
        .name = target.is_directory ? table->storage.location
                                    : skep_arena_printf(arena, "%s.%s", table->database, table->name),
        .layout = with_session_defaults(layout, conf, arena),
        .n_dynamic_keys = n_dynamic,
        .dynamic_keys = skep_arena_new0(arena, const char *, n_dynamic),
        .max_partitions = (uint32_t)skep_conf_int(conf, "hive.exec.max.dynamic.partitions")};
    for (uint32_t k = 0; k < n_dynamic; k++)
        node->sink.dynamic_keys[k] = table->fields[table->n_fields + target.n_static_values + k].name;
    add_sink_outputs(plan->query, node);
    target.cancellable = runner->request->cancellable;
    plan->clauses[plan->n_targets].node = node;
    plan->targets[plan->n_targets++] = target;
    return true;
}

/* A table that is never stored, which says how the directory's files are written. */
static const SkepTable *describe_directory(const SkepRunner *runner, const SkepStatement *clause,
                                           const SkepBoundInsert *insert, GError **error) {
    SkepArena *arena = runner->context->arena;
    SkepBoundQuery columns = {.n_columns = insert->rows->n_outputs,
                              .names = skep_arena_new0(arena, const char *, insert->rows->n_outputs),
                              .types = skep_arena_new0(arena, const SkepType *, insert->rows->n_outputs)};
    for (uint32_t i = 0; i < columns.n_columns; i++) {
        columns.names[i] = skep_arena_printf(arena, "_col%u", i);
        columns.types[i] = skep_plan_output_type(insert->query, insert->rows, i);
    }
    SkepStatement create = {.kind = SKEP_STATEMENT_CREATE_TABLE,
                            .table.name = {"directory", "directory", clause->table.name.pos},
                            .location = clause->location,
                            .create.storage = clause->create.storage};
    if (!create.create.storage.stored_as.text && !create.create.storage.input_format)
        create.create.storage.stored_as.text = "textfile";
    return skep_table_define(runner->context, &create, &columns, error);
}

static bool bind_inserts(const SkepRunner *runner, const SkepStatement *clause, SkepWritePlan *plan,
                         GError **error) {
    const SkepBoundInsert *insert = skep_bind_insert(runner->context, clause, error);
    if (!insert)
        return false;
    plan->query = insert->query;
    for (; insert && clause; insert = insert->next, clause = clause->next_insert) {
        plan->clauses[plan->n_targets].if_not_exists = clause->if_not_exists && insert->n_static_keys;
        SkepWriteTarget target = {.table = insert->table ? insert->table
                                                         : describe_directory(runner, clause, insert, error),
                                  .n_static_values = insert->n_static_keys,
                                  .static_values = insert->static_values,
                                  .overwrite = clause->overwrite,
                                  .is_directory = !insert->table};
        if (!add_target(runner, plan, target, insert->rows, error))
            return false;
    }
    return true;
}

static bool bind_create(const SkepRunner *runner, const SkepStatement *create, SkepWritePlan *plan,
                        GError **error) {
    const SkepBoundQuery *bound = skep_bind_create_as(runner->context, create, error);
    if (!bound)
        return false;
    plan->query = bound->query;
    SkepWriteTarget target = {.table = skep_table_define(runner->context, create, bound, error)};
    return add_target(runner, plan, target, bound->query->root, error);
}

/* Makes the root from the sinks that are not skipped, and returns how many those are. */
static uint32_t set_root(SkepWritePlan *plan) {
    SkepPlan **sinks = skep_arena_new0(plan->query->arena, SkepPlan *, plan->n_targets);
    uint32_t n_sinks = 0;
    for (uint32_t i = 0; i < plan->n_targets; i++)
        if (!plan->clauses[i].is_skipped)
            sinks[n_sinks++] = plan->clauses[i].node;
    plan->query->root = sinks[0];
    if (n_sinks > 1) {
        plan->query->root = skep_plan_new(plan->query, SKEP_PLAN_UNION, n_sinks, sinks);
        add_sink_outputs(plan->query, plan->query->root);
    }
    return n_sinks;
}

SkepWritePlan *skep_write_plan_bind(const SkepRunner *runner, const SkepStatement *statement,
                                    GError **error) {
    SkepArena *arena = runner->context->arena;
    uint32_t n_clauses = 1;
    for (const SkepStatement *clause = statement->next_insert; clause; clause = clause->next_insert)
        n_clauses++;
    SkepWritePlan *plan = skep_arena_new0(arena, SkepWritePlan, 1);
    plan->clauses = skep_arena_new0(arena, Clause, n_clauses);
    plan->targets = skep_arena_new0(arena, SkepWriteTarget, n_clauses);
    plan->writes = skep_arena_new0(arena, SkepWrite *, n_clauses);
    if (!(statement->kind == SKEP_STATEMENT_INSERT ? bind_inserts : bind_create)(runner, statement, plan,
                                                                                 error))
        return NULL;
    set_root(plan);
    return plan;
}

SkepQuery *skep_write_plan_query(const SkepWritePlan *plan) {
    return plan->query;
}

/* Running */

bool skep_write_plan_begin(const SkepRunner *runner, SkepWritePlan *plan, GError **error) {
    if (!skep_writes_begin(runner->context->catalog, plan->n_targets, plan->targets, plan->writes, error))
        return false;
    for (uint32_t i = 0; i < plan->n_targets; i++) {
        plan->clauses[i].node->sink.folder = skep_write_folder(plan->writes[i]);
        plan->clauses[i].node->sink.write_id = skep_write_file_prefix(plan->writes[i]);
        plan->clauses[i].partitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    return true;
}

void skep_write_plan_end(SkepWritePlan *plan) {
    for (uint32_t i = 0; i < plan->n_targets; i++) {
        g_clear_pointer(&plan->writes[i], skep_write_free);
        g_clear_pointer(&plan->clauses[i].partitions, g_hash_table_unref);
    }
}

static bool skip_if_exists(const SkepRunner *runner, const SkepWriteTarget *target, Clause *clause,
                           GError **error) {
    SkepArena *arena = runner->context->arena;
    const char *name =
        skep_partition_name(target->table, target->n_static_values, target->static_values, arena);
    SkepPartitionList found;
    if (!skep_catalog_partitions(runner->context->catalog, target->table, name, arena, &found, error))
        return false;
    clause->is_skipped = found.n_partitions > 0;
    if (clause->is_skipped)
        skep_request_log(runner->request, SKEP_LOG_INFO,
                         "Partition %s already exists, so nothing is written to it", name);
    return true;
}

/* A file's name starts with the prefix of its write. */
static void add_file(const SkepValue *row, void *data) {
    SkepWritePlan *plan = data;
    g_autofree char *path = g_strndup(row[0].bytes, row[0].length);
    const char *slash = strrchr(path, '/');
    uint32_t i = 0;
    while (!g_str_has_prefix(slash ? slash + 1 : path, skep_write_file_prefix(plan->writes[i])))
        i++;
    skep_write_add_file(plan->writes[i], path, (int64_t)row[1].integer, (int64_t)row[2].integer);
    plan->n_rows += (int64_t)row[1].integer;
    if (slash)
        g_hash_table_add(plan->clauses[i].partitions, g_path_get_dirname(path));
}

static bool commit(const SkepRunner *runner, const SkepWritePlan *plan, GError **error) {
    g_autoptr(GPtrArray) writes = g_ptr_array_new();
    for (uint32_t i = 0; i < plan->n_targets; i++) {
        const SkepFileSink *sink = &plan->clauses[i].node->sink;
        if (plan->clauses[i].is_skipped)
            continue;
        if (g_hash_table_size(plan->clauses[i].partitions) >
            sink->max_partitions) /* each task saw only its own */
            return skep_file_sink_refuse_partitions(sink, error);
        skep_request_log(runner->request, SKEP_LOG_INFO, "%s %s",
                         plan->targets[i].is_directory ? "Moving data to directory" : "Loading data to table",
                         sink->name);
        g_ptr_array_add(writes, plan->writes[i]);
    }
    return !g_cancellable_set_error_if_cancelled(runner->request->cancellable, error) &&
           skep_writes_commit(writes->len, (SkepWrite **)writes->pdata, error);
}

static bool write_and_commit(const SkepRunner *runner, SkepWritePlan *plan, GError **error) {
    for (uint32_t i = 0; i < plan->n_targets; i++)
        if (plan->clauses[i].if_not_exists &&
            !skip_if_exists(runner, &plan->targets[i], &plan->clauses[i], error))
            return false;
    if (set_root(plan) == 0)
        return true;
    if (!skep_runner_optimize(runner, plan->query, error))
        return false;
    g_autoptr(SkepRunResult) result = skep_runner_run(runner, plan->query, error);
    return result && skep_run_result_visit(result, add_file, plan, error) && commit(runner, plan, error);
}

bool skep_write_plan_execute(const SkepRunner *runner, SkepWritePlan *plan, GError **error) {
    bool ok = skep_write_plan_begin(runner, plan, error) && write_and_commit(runner, plan, error);
    skep_write_plan_end(plan);
    if (ok)
        runner->request->n_modified_rows = plan->n_rows;
    return ok;
}
