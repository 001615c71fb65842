/* Writes rows into a staging folder, in a subfolder for each dynamic partition, and gives a row for each
 * file. This part finds each row's group.
 *
 * The first few groups are written as their rows come. The rows of any further groups, and all rows that must
 * be sorted, are set aside in shares and written afterwards; so a thousand partitions or buckets need neither
 * a thousand open files nor tiny row groups. Sorted rows, and those of small tables, keep their order. */
#include "exec/operators/file_sink.h"

#include "common/value_text.h"
#include "exec/cache/table_file.h"
#include "exec/operators/file_sink_parts.h"
#include "storage/metastore/partition_name.h"

#define ORDERED_INPUT_BYTES ((uint64_t)8 << 20)

enum { OUTPUT_PATH, OUTPUT_ROWS, OUTPUT_BYTES, OUTPUT_SUMMARY, N_OUTPUTS };

bool skep_file_sink_check_limits(const SkepFileSink *sink, size_t n_partitions, size_t n_files,
                                 GError **error) {
    if (sink->n_dynamic_keys && n_partitions > sink->max_partitions)
        return skep_fail(error, SKEP_ERROR_TOO_MANY_PARTITIONS,
                         "The statement writes more than %u dynamic partitions of %s (%s)",
                         sink->max_partitions, sink->name, sink->max_partitions_key);
    return n_files <= sink->max_files ||
           skep_fail(error, SKEP_ERROR_LIMIT,
                     "The statement creates more than %u files in %s (hive.exec.max.created.files)",
                     sink->max_files, sink->name);
}

/* Groups */

static void group_free(void *data) {
    g_free(((SkepSinkGroup *)data)->partition);
    g_free(data);
}

static SkepSinkGroup *find_group(SkepSink *sink, const char *partition, uint32_t slot, uint32_t number,
                                 GError **error) {
    g_autofree char *keys = g_strdup_printf("%u %u %s", slot, number, partition);
    g_mutex_lock(&sink->lock);
    SkepSinkGroup *group = g_hash_table_lookup(sink->groups_by_keys, keys);
    if (!group) {
        group = g_malloc0(sizeof *group + sink->execution->n_threads * sizeof group->files[0]);
        *group = (SkepSinkGroup){.partition = g_strdup(partition),
                                 .slot = slot,
                                 .number = number,
                                 .index = sink->groups->len,
                                 .last_id.row = -1};
        g_ptr_array_add(sink->groups, group);
        g_hash_table_insert(sink->groups_by_keys, g_steal_pointer(&keys), group);
        g_hash_table_add(sink->partitions, group->partition);
        if (group->index < sink->n_direct)
            sink->direct[group->index] = group;
    }
    bool ok = skep_file_sink_check_limits(sink->plan, g_hash_table_size(sink->partitions), sink->groups->len,
                                          error);
    g_mutex_unlock(&sink->lock);
    return ok ? group : NULL;
}

static const SkepType *key_type(const SkepSink *sink, uint32_t key) {
    return skep_plan_output_type(sink->execution->query, sink->node->children[0],
                                 skep_file_sink_first_key(sink->plan) + key);
}

static SkepSinkGroup *group_of_entry(SkepSink *sink, const SkepKeyTable *keys, uint32_t entry,
                                     GError **error) {
    const SkepFileSink *plan = sink->plan;
    g_autoptr(GString) name = g_string_new("");
    uint32_t k = 0, slot = 0, number = 0;
    if (skep_file_sink_takes_ids(plan) && plan->n_dynamic_keys) {
        SkepValue whole = skep_vector_value(skep_key_table_column(keys, k++), entry);
        g_string_append_len(name, whole.bytes, whole.length);
    }
    for (; !skep_file_sink_takes_ids(plan) && k < plan->n_dynamic_keys; k++) {
        SkepValue value = skep_vector_value(skep_key_table_column(keys, k), entry);
        char text[SKEP_VALUE_TEXT_BYTES];
        bool is_text = key_type(sink, k)->phys == SKEP_PHYS_STRING;
        if (value.is_null || (is_text && value.length == 0))
            skep_partition_name_append(name, plan->dynamic_keys[k], plan->default_partition,
                                       strlen(plan->default_partition));
        else if (is_text)
            skep_partition_name_append(name, plan->dynamic_keys[k], value.bytes, value.length);
        else
            skep_partition_name_append(
                name, plan->dynamic_keys[k], text,
                skep_format_scalar(text, &value, key_type(sink, k), sink->execution->environment));
    }
    if (plan->n_slots > 1)
        slot = (uint32_t)skep_vector_value(skep_key_table_column(keys, k++), entry).integer;
    if (plan->numbering != SKEP_FILES_UNNUMBERED)
        number = (uint32_t)skep_vector_value(skep_key_table_column(keys, k), entry).integer;
    return find_group(sink, name->str, slot, number, error);
}

/* The index of each row's group. */
static uint32_t *route_rows(SkepSink *sink, const SkepThread *thread, const SkepBatch *batch,
                            GError **error) {
    struct SkepSinkRouter *router = &sink->routers[thread->index];
    uint32_t n_keys = skep_file_sink_n_keys(sink->plan);
    if (!router->keys) {
        const SkepType **types = skep_arena_new0(thread->scratch, const SkepType *, n_keys);
        for (uint32_t k = 0; k < n_keys; k++)
            types[k] = key_type(sink, k);
        router->keys = skep_key_table_new(n_keys, types, &sink->execution->budget);
        router->groups = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    uint32_t *groups = skep_arena_array(thread->scratch, uint32_t, batch->n_rows);
    if (!skep_key_table_add(router->keys, batch->columns + skep_file_sink_first_key(sink->plan), groups,
                            thread->scratch, error))
        return NULL;
    while (router->groups->len < skep_key_table_count(router->keys)) {
        const SkepSinkGroup *group = group_of_entry(sink, router->keys, router->groups->len, error);
        if (!group)
            return NULL;
        g_array_append_val(router->groups, group->index);
    }
    for (uint32_t row = 0; row < batch->n_rows; row++)
        groups[row] = g_array_index(router->groups, uint32_t, groups[row]);
    return groups;
}

/* A destination is a direct group, or else a share. */
static bool deliver(void *data, SkepThread *thread, uint32_t destination, SkepBatch *rows, GError **error) {
    SkepSink *sink = data;
    if (destination < sink->n_direct)
        return skep_sink_write(sink, thread, sink->direct[destination], rows, error);
    return skep_spool_append(sink->shares, thread, destination - sink->n_direct, rows, error);
}

static bool check_constraints(const SkepSink *sink, const SkepBatch *batch, GError **error) {
    const SkepVector *broken = batch->columns[batch->n_columns - 1];
    for (uint32_t row = 0; sink->plan->n_constraints && row < batch->n_rows; row++)
        if (!skep_vector_is_null(broken, row))
            return skep_fail(error, SKEP_ERROR_DATA, "Either CHECK or NOT NULL constraint violated! %s",
                             sink->plan->constraints[skep_vector_value(broken, row).integer]);
    return true;
}

static bool push(SkepConsumer *consumer, SkepThread *thread, SkepBatch *batch, GError **error) {
    SkepSink *sink = (SkepSink *)consumer;
    if (!skep_batch_load_all(batch, error) || !check_constraints(sink, batch, error))
        return false;
    if (skep_file_sink_n_keys(sink->plan) == 0) {
        SkepSinkGroup *group = find_group(sink, "", 0, 0, error);
        return group && skep_sink_write(sink, thread, group, batch, error);
    }
    uint32_t *groups = route_rows(sink, thread, batch, error);
    if (!groups)
        return false;
    uint32_t n_kept = skep_file_sink_first_key(sink->plan), n_direct = sink->n_direct;
    SkepVector *places = skep_vector_new(thread->scratch, SKEP_PHYS_I32, batch->n_rows);
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        uint32_t deferred = MAX(groups[row], n_direct) - n_direct;
        ((uint32_t *)places->data)[row] = deferred / SKEP_SINK_SHARES;
        groups[row] = MIN(groups[row], n_direct) + deferred % SKEP_SINK_SHARES;
    }
    SkepBatch *placed = skep_batch_new(thread->scratch, n_kept + 1, batch->n_rows);
    memcpy(placed->columns, batch->columns, n_kept * sizeof(void *));
    placed->columns[n_kept] = places;
    return skep_split_batch(thread, placed, groups, n_direct + SKEP_SINK_SHARES, deliver, sink, error);
}

/* The operator */

/* Order costs the pipeline all but one of its threads. */
static bool should_keep_order(const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SCAN)
        return skep_scan_stored_bytes(&node->scan) <= ORDERED_INPUT_BYTES;
    if (node->kind == SKEP_PLAN_SORT || node->kind == SKEP_PLAN_AGGREGATE || node->kind == SKEP_PLAN_JOIN ||
        node->kind == SKEP_PLAN_REFERENCE)
        return node->kind == SKEP_PLAN_SORT;
    for (uint32_t i = 0; i < node->n_children; i++)
        if (!should_keep_order(node->children[i]))
            return false;
    return true;
}

static bool finish_direct_file(void *data, G_GNUC_UNUSED SkepThread *thread, size_t number, GError **error) {
    SkepSink *sink = data;
    return skep_sink_finish_file(sink, sink->files->pdata[number], error);
}

static bool emit_files(const SkepSink *sink, SkepConsumer *out, GError **error) {
    SkepThread *thread = &sink->execution->threads[0];
    bool ok = true;
    for (uint32_t i = 0; ok && i < sink->files->len; i++) {
        const SkepSinkFile *file = sink->files->pdata[i];
        size_t length = g_bytes_get_size(file->summary);
        const char *summary = length ? g_bytes_get_data(file->summary, NULL) : "";
        SkepValue values[] = {[OUTPUT_PATH] = {.bytes = file->path, .length = (uint32_t)strlen(file->path)},
                              [OUTPUT_ROWS] = {.integer = file->n_rows},
                              [OUTPUT_BYTES] = {.integer = file->n_bytes},
                              [OUTPUT_SUMMARY] = {.bytes = summary, .length = (uint32_t)length}};
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepBatch *batch = skep_batch_new(thread->scratch, N_OUTPUTS, 1);
        for (uint32_t c = 0; c < N_OUTPUTS; c++)
            batch->columns[c] = skep_vector_constant(
                thread->scratch, skep_plan_output_type(sink->execution->query, sink->node, c), &values[c], 1);
        ok = skep_emit(sink->execution, sink->node, out, thread, batch, error);
        skep_arena_release(thread->scratch, mark);
    }
    return ok;
}

bool skep_run_file_sink(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    const SkepFileSink *plan = &node->sink;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(skep_sink_file_free);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) groups_by_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) partitions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) open_files = g_hash_table_new(NULL, NULL);
    g_autoptr(SkepSpool) shares = skep_spool_new(execution, node, SKEP_SINK_SHARES);
    g_autoptr(GPtrArray) sealed_files = g_ptr_array_new();
    SkepSink sink = {
        .consumer = {.push = push,
                     .node = node,
                     .needs_order = plan->keeps_order || should_keep_order(node->children[0])},
        .execution = execution,
        .node = node,
        .plan = plan,
        .written = plan->events.kind ? skep_orc_event_layout(plan->events.table_layout, execution->arena)
                                     : plan->layout,
        .attempt = g_random_int(),
        .routers = skep_arena_new0(execution->arena, struct SkepSinkRouter, execution->n_threads),
        .n_direct = plan->n_sort_keys ? 0 : SKEP_SINK_DIRECT_GROUPS,
        .shares = shares,
        .partitions = partitions,
        .groups_by_keys = groups_by_keys,
        .open_files = open_files,
        .groups = groups,
        .files = files,
        .sealed_files = sealed_files};
    bool ok = skep_run(execution, node->children[0], &sink.consumer, error) &&
              skep_run_morsels(execution, node, NULL, files->len, finish_direct_file, &sink, error) &&
              skep_sink_write_shares(&sink, error) && skep_sink_settle(&sink, 0, error) &&
              emit_files(&sink, out, error);
    for (uint32_t i = 0; i < execution->n_threads; i++) {
        g_clear_pointer(&sink.routers[i].keys, skep_key_table_free);
        g_clear_pointer(&sink.routers[i].groups, g_array_unref);
    }
    return ok;
}
