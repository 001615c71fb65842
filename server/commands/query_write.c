/* The workers write and sync the files; storage/table/write.h makes them part of the table, all or none. */
#include "server/commands/query_write.h"

#include "exec/cache/table_file.h"
#include "exec/operators/file_sink.h"
#include "exec/plan/json.h"
#include "server/commands/merge.h"
#include "server/commands/table_definition.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/confine.h"
#include "storage/table/settings.h"
#include "storage/table/write.h"

/* What Hive gives one task to read. */
#define HIVE_TASK_BYTES ((uint64_t)256000000)

typedef struct {
    SkepPlan *node;     /* its sink */
    bool if_not_exists; /* write nothing if the target partition exists */
    bool is_skipped;
    SkepMergeFiles files; /* that it has staged */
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

/* Binding */

static bool add_target(const SkepRunner *runner, SkepWritePlan *plan, SkepWriteTarget target, SkepPlan *rows,
                       GError **error) {
    SkepArena *arena = runner->context->arena;
    const SkepTable *table = target.table;
    const SkepConf *conf = runner->request->conf;
    SkepBoundInsert insert = {.query = plan->query,
                              .rows = rows,
                              .table = table,
                              .n_static_keys = target.n_static_values,
                              .static_values = (const char **)target.static_values,
                              .change = target.change};
    SkepPlan *node = table ? skep_bind_sink(runner->context, &insert, error) : NULL;
    if (!node)
        return false;
    SkepFileSink *sink = &node->sink;
    sink->table = table->id ? table : NULL;
    sink->name = target.is_directory ? table->storage.location
                                     : skep_arena_printf(arena, "%s.%s", table->database, table->name);
    sink->layout = skep_layout_with_settings(sink->layout, conf, false, arena);
    if (runner->context->host)
        sink->layout = runner->context->host->equip(runner->context->host, sink->layout);
    if (sink->events.kind)
        sink->events.table_layout = skep_layout_with_settings(sink->events.table_layout, conf, false, arena);
    sink->max_partitions_key = "hive.exec.max.dynamic.partitions";
    sink->max_partitions = (uint32_t)skep_conf_int(conf, sink->max_partitions_key);
    if (target.change >= SKEP_ROWS_UPDATED) /* it makes none */
        sink->max_partitions = UINT32_MAX;
    sink->max_files = (uint32_t)skep_conf_int(conf, "hive.exec.max.created.files");
    sink->gathers_statistics = !target.is_directory && !skep_change_removes(target.change) &&
                               skep_conf_bool(conf, "hive.stats.autogather") &&
                               skep_conf_bool(conf, "hive.stats.column.autogather");
    skep_add_sink_outputs(plan->query, node);
    target.cancellable = runner->request->cancellable;
    target.user = runner->request->environment.user;
    target.is_optimistic = !skep_conf_bool(conf, "hive.txn.xlock.write");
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
    g_autoptr(SkepConf) conf = skep_conf_copy(runner->context->conf);
    SkepBindContext context = *runner->context;
    context.conf = conf;
    return skep_conf_set(conf, "hive.table.parameters.default", "", error)
               ? skep_table_define(&context, &create, &columns, error)
               : NULL;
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

static bool bind_changes(const SkepRunner *runner, const SkepStatement *statement, SkepWritePlan *plan,
                         GError **error) {
    const SkepBoundInsert *write = skep_bind_changes(runner->context, statement, error);
    if (!write)
        return false;
    for (plan->query = write->query; write; write = write->next) {
        if (!add_target(runner, plan, (SkepWriteTarget){.table = write->table, .change = write->change},
                        write->rows, error))
            return false;
        plan->clauses[plan->n_targets - 1].node->sink.events.refuses_repeats = write->refuses_repeats;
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
        skep_add_sink_outputs(plan->query, plan->query->root);
    }
    return n_sinks;
}

static SkepWritePlan *plan_new(SkepArena *arena, uint32_t n_clauses) {
    SkepWritePlan *plan = skep_arena_new0(arena, SkepWritePlan, 1);
    plan->clauses = skep_arena_new0(arena, Clause, n_clauses);
    plan->targets = skep_arena_new0(arena, SkepWriteTarget, n_clauses);
    plan->writes = skep_arena_new0(arena, SkepWrite *, n_clauses);
    return plan;
}

SkepWritePlan *skep_write_plan_of_build(const SkepRunner *runner, SkepQuery *query, SkepWriteTarget target,
                                        GError **error) {
    SkepWritePlan *plan = plan_new(runner->context->arena, 1);
    plan->query = query;
    if (!add_target(runner, plan, target, query->root, error))
        return NULL;
    SkepFileSink *sink = &plan->clauses->node->sink;
    sink->max_partitions = sink->max_files = UINT32_MAX;
    set_root(plan);
    return plan;
}

SkepWritePlan *skep_write_plan_bind(const SkepRunner *runner, const SkepStatement *statement,
                                    GError **error) {
    uint32_t n_clauses = statement->changes ? SKEP_MAX_CHANGE_WRITES : 1;
    for (const SkepStatement *clause = statement->next_insert; clause; clause = clause->next_insert)
        n_clauses++;
    SkepWritePlan *plan = plan_new(runner->context->arena, n_clauses);
    if (!(statement->changes                         ? bind_changes
          : statement->kind == SKEP_STATEMENT_INSERT ? bind_inserts
                                                     : bind_create)(runner, statement, plan, error))
        return NULL;
    set_root(plan);
    return plan;
}

SkepQuery *skep_write_plan_query(const SkepWritePlan *plan) {
    return plan->query;
}

/* Running */

/* Of the statement's transactional table, or 0 unless it has just one. */
static int64_t only_write_id(const SkepWritePlan *plan) {
    const SkepTable *table = NULL;
    int64_t id = 0;
    for (uint32_t i = 0; i < plan->n_targets; i++) {
        if (!skep_write_acid_id(plan->writes[i]))
            continue;
        if (table && table != plan->targets[i].table)
            return 0;
        table = plan->targets[i].table;
        id = skep_write_acid_id(plan->writes[i]);
    }
    return id;
}

bool skep_write_plan_begin(const SkepRunner *runner, SkepWritePlan *plan, GError **error) {
    if (!skep_writes_begin(runner->context->catalog, plan->n_targets, plan->targets, plan->writes, error))
        return false;
    for (uint32_t i = 0; i < plan->n_targets; i++) {
        SkepFileSink *sink = &plan->clauses[i].node->sink;
        sink->folder = skep_write_folder(plan->writes[i]);
        sink->write_id = skep_write_file_prefix(plan->writes[i]);
        sink->events.write = skep_write_acid_id(plan->writes[i]);
        sink->events.statement = skep_write_statement(plan->writes[i]);
    }
    if (runner->context->write_id)
        runner->context->write_id->value.integer = only_write_id(plan);
    return true;
}

void skep_write_plan_end(SkepWritePlan *plan) {
    for (uint32_t i = 0; i < plan->n_targets; i++)
        g_clear_pointer(&plan->writes[i], skep_write_free);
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

/* Hive's limit for each of its tasks. Its default, which Hive meets by adding tasks, is not applied. */
static void limit_per_node(const SkepRunner *runner, SkepWritePlan *plan) {
    static const char key[] = "hive.exec.max.dynamic.partitions.pernode";
    const SkepConf *conf = runner->request->conf;
    if (g_str_equal(skep_conf_text(conf, key), skep_setting_find(key)->fallback))
        return;
    uint64_t n_bytes = 0;
    const SkepPlan **nodes = skep_query_nodes(plan->query->arena, plan->query);
    for (uint32_t id = 0; id < plan->query->n_nodes; id++)
        if (nodes[id] && nodes[id]->kind == SKEP_PLAN_SCAN)
            n_bytes += skep_scan_stored_bytes(&nodes[id]->scan);
    uint64_t limit =
        (uint64_t)skep_conf_int(conf, key) * MAX(n_bytes / HIVE_TASK_BYTES + 1, skep_n_reducers(conf));
    for (uint32_t i = 0; i < plan->n_targets; i++) {
        SkepFileSink *sink = &plan->clauses[i].node->sink;
        if (limit < sink->max_partitions && plan->targets[i].change < SKEP_ROWS_UPDATED) {
            sink->max_partitions = (uint32_t)limit;
            sink->max_partitions_key = key;
        }
    }
}

/* A file's name has the id of its write. */
static void add_file(const SkepValue *row, void *data) {
    SkepWritePlan *plan = data;
    Clause *clause = plan->clauses;
    while (!memmem(row[0].bytes, row[0].length, clause->node->sink.write_id,
                   strlen(clause->node->sink.write_id)))
        clause++;
    skep_merge_files_add(&clause->files, row, plan->query->arena);
    if (plan->targets[clause - plan->clauses].change !=
        SKEP_ROWS_UPDATED) /* their old versions are counted */
        plan->n_rows += (int64_t)row[1].integer;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const SkepMergeFile *)a)->name, ((const SkepMergeFile *)b)->name);
}

/* Each task saw only its own files. */
static bool check_limits(const SkepRunner *runner, const Clause *clause, const SkepWriteTarget *target,
                         GError **error) {
    const SkepFileSink *sink = &clause->node->sink;
    g_autoptr(GHashTable) partitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < clause->files.n_files; i++) {
        const char *name = clause->files.files[i].name, *end = name;
        for (uint32_t k = 0; k < sink->n_dynamic_keys; k++)
            end = strchr(end, '/') + 1;
        g_hash_table_add(partitions, g_strndup(name, (size_t)(end - name)));
    }
    if (sink->n_dynamic_keys && clause->files.n_files == 0 && target->change == SKEP_ROWS_ADDED &&
        !target->builder && skep_conf_bool(runner->request->conf, "hive.error.on.empty.partition"))
        return skep_fail(error, SKEP_ERROR_DATA,
                         "This query creates no partitions. To turn off this error, set "
                         "hive.error.on.empty.partition=false");
    return skep_file_sink_check_limits(sink, g_hash_table_size(partitions), clause->files.n_files, error);
}

static bool has_reducers(const SkepPlan *node) {
    bool found = node->kind == SKEP_PLAN_SORT || node->kind == SKEP_PLAN_AGGREGATE ||
                 node->kind == SKEP_PLAN_WINDOW ||
                 (node->kind == SKEP_PLAN_JOIN && node->join.strategy == SKEP_JOIN_SHUFFLE) ||
                 (node->kind == SKEP_PLAN_FILE_SINK && node->sink.numbering != SKEP_FILES_UNNUMBERED);
    for (uint32_t i = 0; !found && node->kind != SKEP_PLAN_REFERENCE && i < node->n_children; i++)
        found = has_reducers(node->children[i]);
    return found;
}

/* The threads of one task share a file until it is large, which is all the merging that its mappers need. */
static bool should_merge(const SkepConf *conf, const SkepPlan *sink, const SkepRunResult *result) {
    if (sink->sink.events.kind) /* an id names its file */
        return false;
    return skep_conf_bool(conf, "hive.merge.tezfiles") ||
           (has_reducers(sink) ? skep_conf_bool(conf, "hive.merge.mapredfiles")
                               : skep_conf_bool(conf, "hive.merge.mapfiles") && result->n_tasks > 1);
}

/* Merges in each folder whose files are small on average. What is merged stays behind in the staging folder.
 */
static bool merge_small_files(const SkepRunner *runner, Clause *clause, GError **error) {
    SkepArena *arena = runner->context->arena;
    const SkepFileSink *sink = &clause->node->sink;
    uint64_t small_bytes = skep_conf_bytes(runner->request->conf, "hive.merge.smallfiles.avgsize");
    SkepMergeFiles all = clause->files, small = {0}, kept = {0};
    for (uint32_t start = 0, end = 0; start < all.n_files; start = end) {
        const char *first = all.files[start].name, *slash = strrchr(first, '/');
        uint64_t n_bytes = 0;
        for (; end < all.n_files && (!slash || strncmp(first, all.files[end].name, slash + 1 - first) == 0);
             end++)
            n_bytes += all.files[end].status.size;
        SkepMergeFiles *list = end - start > 1 && n_bytes / (end - start) < small_bytes ? &small : &kept;
        for (uint32_t i = start; i < end; i++)
            skep_arena_append(arena, list->files, list->n_files, all.files[i]);
    }
    for (SkepMergeFile *file = small.files; file < small.files + small.n_files; file++)
        if (!skep_fs_stat(skep_arena_printf(arena, "%s/%s", sink->folder, file->name), &(SkepFileKind){0},
                          &file->status, error) ||
            !skep_confine_files(runner->context->catalog, sink->folder, (SkepFileList){1, &file->status},
                                error))
            return false;
    if (!skep_merge_files(runner, sink, small, &kept, error))
        return false;
    for (uint32_t i = 0; i < small.n_files; i++)
        if (!small.files[i].is_merged)
            skep_arena_append(arena, kept.files, kept.n_files, small.files[i]);
    clause->files = kept;
    return true;
}

static bool commit(const SkepRunner *runner, SkepWritePlan *plan, const SkepRunResult *result,
                   GError **error) {
    g_autoptr(GPtrArray) writes = g_ptr_array_new();
    for (uint32_t i = 0; i < plan->n_targets; i++) {
        Clause *clause = &plan->clauses[i];
        if (clause->is_skipped)
            continue;
        if (clause->files.n_files)
            qsort(clause->files.files, clause->files.n_files, sizeof(SkepMergeFile), compare_names);
        for (uint32_t f = 0; f < clause->files.n_files; f++)
            skep_write_add_summary(plan->writes[i], clause->files.files[f].name,
                                   clause->files.files[f].summary);
        if (!check_limits(runner, clause, &plan->targets[i], error) ||
            (should_merge(runner->request->conf, clause->node, result) &&
             !merge_small_files(runner, clause, error)))
            return false;
        for (uint32_t f = 0; f < clause->files.n_files; f++) {
            const SkepMergeFile *file = &clause->files.files[f];
            skep_write_add_file(plan->writes[i], file->name, file->n_rows, (int64_t)file->status.size);
        }
        skep_request_log(runner->request, SKEP_LOG_INFO, "%s %s",
                         plan->targets[i].is_directory ? "Moving data to directory" : "Loading data to table",
                         clause->node->sink.name);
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
    SkepRunner in_transaction = *runner;
    in_transaction.own = skep_write_transaction(plan->writes[0]);
    if (!skep_runner_optimize(&in_transaction, plan->query, error))
        return false;
    limit_per_node(runner, plan);
    g_autoptr(SkepRunResult) result = skep_runner_run(runner, plan->query, error);
    return result && skep_run_result_visit(result, add_file, plan, error) &&
           commit(runner, plan, result, error);
}

bool skep_write_plan_execute(const SkepRunner *runner, SkepWritePlan *plan, GError **error) {
    bool ok = skep_write_plan_begin(runner, plan, error) && write_and_commit(runner, plan, error);
    skep_write_plan_end(plan);
    if (ok)
        runner->request->n_modified_rows = plan->n_rows;
    return ok;
}
