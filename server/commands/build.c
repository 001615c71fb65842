/* Binding, running and recording a build. */
#include "server/commands/build.h"

#include "common/cast.h"
#include "planner/parser/parser.h"
#include "server/commands/query_write.h"
#include "server/commands/table_definition.h"
#include "storage/table/buckets.h"
#include "storage/table/layout.h"

#define SETTLING_STEP_MICROS 5000
#define MAX_SETTLING_MICROS (4 * G_TIME_SPAN_SECOND) /* a file from the future would never settle */

SkepTable *skep_build_define(SkepCommand *command, SkepStatement create, const SkepBoundQuery *query,
                             GError **error) {
    create.kind = SKEP_STATEMENT_CREATE_TABLE;
    SkepTable *table = skep_table_define(&command->context, &create, query, error);
    if (!table)
        return NULL;
    SkepProperties *properties = &table->storage.serde_parameters;
    if (g_str_has_suffix(table->storage.serde, ".LazySimpleSerDe") &&
        !skep_properties_get(*properties, "escape.delim")) {
        skep_properties_set(properties, "escape.delim", "\\", command->arena);
        skep_properties_set(properties, "serialization.escape.crlf", "true", command->arena);
    }
    skep_properties_set(&table->parameters, "EXTERNAL", NULL, command->arena);
    table->kind = SKEP_TABLE_MANAGED;
    return table;
}

SkepQuery *skep_build_bind(SkepCommand *command, const char *sql, GError **error) {
    g_autoptr(GError) failure = NULL;
    const SkepAstQuery *text = skep_parse_query(command->arena, sql, &failure);
    const SkepBoundQuery *bound = text ? skep_bind_query(&command->context, text, &failure) : NULL;
    if (!bound)
        skep_set_error(error, failure->code, SKEP_NO_POS, "%s", failure->message);
    return bound ? bound->query : NULL;
}

static void add_scans(SkepPlan *node, GPtrArray *scans, GHashTable *seen) {
    if (!g_hash_table_add(seen, node))
        return;
    if (node->kind == SKEP_PLAN_SCAN)
        g_ptr_array_add(scans, &node->scan);
    for (uint32_t i = 0; i < node->n_children; i++)
        add_scans(node->children[i], scans, seen);
}

GPtrArray *skep_build_scans(SkepPlan *node) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *scans = g_ptr_array_new();
    add_scans(node, scans, seen);
    return scans;
}

SkepReading skep_build_reading(const SkepCommand *command) {
    return (SkepReading){.conf = command->request->conf,
                         .environment = &command->request->environment,
                         .arena = command->arena};
}

/* A file that has only just changed could change again, after it is read, and keep its identity. */
static void wait_until_settled(const SkepCommand *command, SkepQuery *query) {
    g_autoptr(GPtrArray) scans = skep_build_scans(query->root);
    int64_t deadline = g_get_monotonic_time() + MAX_SETTLING_MICROS;
    for (uint32_t s = 0; s < scans->len; s++) {
        const SkepListing *listing = ((SkepScan *)scans->pdata[s])->listed;
        for (uint32_t p = 0; p < listing->n_partitions; p++)
            for (uint32_t f = 0; f < listing->partitions[p].n_files; f++)
                while (!skep_file_is_settled(&listing->partitions[p].files[f]) &&
                       g_get_monotonic_time() < deadline &&
                       !g_cancellable_is_cancelled(command->request->cancellable))
                    g_usleep(SETTLING_STEP_MICROS);
    }
}

/* The types of its sources may have changed since the table was defined. */
static bool convert_columns(SkepQuery *query, const SkepTable *table, GError **error) {
    const SkepPlan *rows = query->root;
    if (rows->n_outputs != table->n_fields + table->n_partition_keys)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "The columns of %s.%s have been altered",
                         table->database, table->name);
    SkepPlan *node = skep_plan_new(query, SKEP_PLAN_PROJECT, 1, &query->root);
    skep_plan_set_outputs(query, node, rows->n_outputs, rows->outputs);
    node->project.exprs = skep_arena_new0(query->arena, const SkepExpr *, rows->n_outputs);
    for (uint32_t i = 0; i < rows->n_outputs; i++) {
        const SkepField *field = &table->fields[i];
        const SkepExpr *column = skep_query_column(query, rows->outputs[i]);
        if (!skep_cast_is_allowed(column->type, field->type))
            return skep_fail(error, SKEP_ERROR_INSERT_MISMATCH, "Cannot convert column %s from %s to %s.",
                             field->name, column->type->name, field->type->name);
        node->project.exprs[i] = skep_expr_cast(query->arena, column, field->type);
        node->outputs[i] = skep_query_add_column(query, field->name, field->type);
    }
    query->root = node;
    return true;
}

static void sort_rows(SkepQuery *query, uint32_t n_keys, const SkepFileSortKey *keys) {
    SkepPlan *node = query->root = skep_plan_new(query, SKEP_PLAN_SORT, 1, &query->root);
    node->sort.limit = SKEP_NO_LIMIT;
    for (uint32_t k = 0; k < n_keys; k++) {
        SkepSortKey key = {.expr = skep_query_column(query, node->outputs[keys[k].column])};
        skep_arena_append(query->arena, node->sort.keys, node->sort.n_keys, key);
    }
}

bool skep_build_run(SkepCommand *command, SkepQuery *query, SkepWriteTarget target, SkepNameList sorted_by,
                    GError **error) {
    const SkepTable *table = target.table;
    uint32_t n_keys = 0;
    SkepFileSortKey *keys = NULL;
    for (uint32_t i = 0; i < sorted_by.n_names; i++) {
        SkepFileSortKey key = {.column = skep_table_field(table, sorted_by.names[i])};
        if (key.column != UINT32_MAX)
            skep_arena_append(command->arena, keys, n_keys, key);
    }
    wait_until_settled(command, query);
    if (!convert_columns(query, table, error))
        return false;
    /* A sink sorts only rows that it has to route. */
    if (n_keys && !table->n_partition_keys)
        sort_rows(query, n_keys, keys);
    SkepRunner runner = {.request = command->request, .context = &command->context};
    SkepWritePlan *plan = skep_write_plan_of_build(&runner, query, target, error);
    if (!plan)
        return false;
    SkepFileSink *sink = &query->root->sink;
    if (table->n_partition_keys && !sink->n_sort_keys && !skep_table_has_row_ids(table)) {
        sink->n_sort_keys = n_keys;
        sink->sort_keys = keys;
    }
    sink->gathers_statistics &= !table->is_index;
    return skep_write_plan_execute(&runner, plan, error);
}

void skep_build_add_file(SkepBuildRecord *record, SkepReading *reading, SkepTxn *txn, const SkepTable *table,
                         const SkepWrittenFile *file) {
    const SkepLayout *layout = skep_table_layout(table, &table->storage, txn->arena, skep_txn_error(txn));
    record->n_rows += (uint64_t)MAX(file->n_rows, 0);
    if (layout)
        skep_record_add_own(record, skep_place_digest(reading, table, file->partition, layout, NULL),
                            file->path, skep_txn_error(txn));
}
