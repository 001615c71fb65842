/* Samples are cached as one record for the table and one for each field, and a worker is asked only for the
 * fields that are missing. They only steer plans, so even a file that has just changed may be cached. */
#include "exec/dispatch/sample.h"

#include "common/codec.h"
#include "exec/dispatch/pool.h"
#include "exec/plan/json.h"
#include "storage/table/acid.h"

/* A field's record. Its two vectors are encoded by common/codec.h. */
typedef struct {
    size_t n_bytes;
    int64_t n_nulls, n_distinct;
    size_t range_bytes;          /* of a vector of the least and greatest values; 0 if they are unknown */
    _Alignas(16) char vectors[]; /* the range, then the values if there are any */
} FieldRecord;

static SkepDigest digest_files(const SkepScan *scan, const SkepEnvironment *environment) {
    SkepDigest digest = {0};
    SkepLayoutDigester digester = {0};
    skep_digest_add_text(&digest, g_time_zone_get_identifier(environment->time_zone));
    for (uint32_t p = 0; p < scan->n_partitions; p++) {
        const SkepScanPartition *partition = &scan->partitions[p];
        SkepDigest layout = skep_digest_layout(&digester, partition->layout);
        skep_digest_add(&digest, &layout, sizeof layout);
        skep_digest_add_text(&digest, partition->name);
        for (uint32_t f = 0; f < partition->n_files; f++)
            skep_digest_add_file(&digest, &partition->files[f]);
        for (uint32_t f = 0; partition->acid && f < partition->acid->deletes.n_files; f++)
            skep_digest_add_file(&digest, &partition->acid->deletes.files[f]);
    }
    return digest;
}

static SkepDigest digest_field(SkepDigest files, const SkepQuery *query, const SkepPlan *scan,
                               uint32_t output) {
    skep_digest_add_number(&files, scan->scan.fields[output]);
    skep_digest_add_text(&files, skep_plan_output_type(query, scan, output)->name);
    return files;
}

static FieldRecord *record_new(SkepArena *arena, const SkepType *type, const json_t *summary,
                               const SkepVector *values) {
    const SkepVector *range = NULL;
    if (json_array_size(summary) > 2) {
        SkepValue bounds[] = {skep_json_get_value(arena, type, json_array_get(summary, 2)),
                              skep_json_get_value(arena, type, json_array_get(summary, 3))};
        range = skep_codec_prepare(arena, skep_vector_from_values(arena, type, bounds, G_N_ELEMENTS(bounds)));
    }
    if (values)
        values = skep_codec_prepare(arena, skep_vector_flatten(arena, values));
    size_t range_bytes = range ? skep_codec_size(range) : 0;
    size_t n_bytes = sizeof(FieldRecord) + range_bytes + (values ? skep_codec_size(values) : 0);
    FieldRecord *record = g_atomic_rc_box_alloc0(n_bytes);
    *record = (FieldRecord){n_bytes, json_integer_value(json_array_get(summary, 0)),
                            json_integer_value(json_array_get(summary, 1)), range_bytes};
    if (range)
        skep_codec_write(range, record->vectors);
    if (values)
        skep_codec_write(values, record->vectors + range_bytes);
    return record;
}

/* Takes the reference, and copies the record into the arena. */
static SkepFieldSample record_read(SkepArena *arena, FieldRecord *shared) {
    const FieldRecord *record = memcpy(skep_arena_buffer(arena, shared->n_bytes), shared, shared->n_bytes);
    g_atomic_rc_box_release(shared);
    SkepFieldSample field = {.statistics = {.n_nulls = record->n_nulls, .n_distinct = record->n_distinct}};
    if (record->range_bytes) {
        const SkepVector *range = skep_codec_read(arena, record->vectors, NULL);
        field.statistics.has_range = true;
        field.statistics.min = skep_vector_value(range, 0);
        field.statistics.max = skep_vector_value(range, 1);
    }
    if (record->n_bytes > sizeof *record + record->range_bytes)
        field.values = skep_codec_read(arena, record->vectors + record->range_bytes, NULL);
    return field;
}

/* A query that is only a scan, without a condition, of some of the node's outputs. */
static SkepQuery *bare_scan(SkepArena *arena, const SkepQuery *query, const SkepPlan *scan,
                            const GArray *outputs) {
    SkepQuery *bare = skep_query_new(arena);
    SkepPlan *node = bare->root = skep_plan_new(bare, SKEP_PLAN_SCAN, 0, NULL);
    node->scan = scan->scan;
    node->scan.condition = (SkepCondition){0};
    node->scan.fields = skep_arena_new0(arena, uint32_t, outputs->len);
    node->outputs = skep_arena_new0(arena, SkepColumnId, outputs->len);
    for (; node->n_outputs < outputs->len; node->n_outputs++) {
        uint32_t output = g_array_index(outputs, uint32_t, node->n_outputs);
        node->scan.fields[node->n_outputs] = scan->scan.fields[output];
        node->outputs[node->n_outputs] =
            skep_query_add_column(bare, "", skep_plan_output_type(query, scan, output));
    }
    return bare;
}

static bool sample_missing(SkepDispatcher *pool, const SkepQuery *query, const SkepPlan *scan,
                           SkepRunOptions options, SkepDigest files, const GArray *missing,
                           SkepSample *sample, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    json_auto_t *summary = NULL;
    options.n_workers = 1;
    options.progress = NULL;
    options.memory_limit_bytes = 0;
    g_autoptr(SkepRunResult) result =
        skep_pool_run(pool, bare_scan(arena, query, scan, missing), &options, &summary, error);
    if (!result)
        return false;
    size_t n_batches;
    const SkepBatchRecord *records = skep_batch_file_records(result->files[0], &n_batches);
    SkepBatch *rows = n_batches ? skep_batch_file_read(result->files[0], records, arena, error) : NULL;
    if (n_batches && (!rows || !skep_batch_load_all(rows, error)))
        return false;

    for (uint32_t i = 0; i < missing->len; i++) {
        uint32_t output = g_array_index(missing, uint32_t, i);
        FieldRecord *record =
            record_new(arena, skep_plan_output_type(query, scan, output),
                       json_array_get(json_object_get(summary, "fields"), i), rows ? rows->columns[i] : NULL);
        skep_lru_put(&pool->samples, digest_field(files, query, scan, output), record, record->n_bytes);
        sample->fields[output] = record_read(query->arena, record);
    }
    sample->n_rows = (double)skep_message_integer(summary, "rows");
    sample->is_exact = skep_message_integer(summary, "exact");
    sample->n_bytes = skep_message_integer(summary, "bytes");
    sample->n_sampled = rows ? rows->n_rows : 0;
    SkepSample *table = g_atomic_rc_box_dup(sizeof *sample, sample);
    skep_lru_put(&pool->samples, files, table, sizeof *table);
    g_atomic_rc_box_release(table);
    return true;
}

const SkepSample *skep_sample_scan(SkepDispatcher *dispatcher, const SkepQuery *query, const SkepPlan *scan,
                                   const SkepRunOptions *options, GError **error) {
    SkepDigest files = digest_files(&scan->scan, options->environment);
    SkepSample *sample = skep_arena_new0(query->arena, SkepSample, 1);
    SkepSample *table = skep_lru_get(&dispatcher->samples, files);
    bool knows_table = table != NULL;
    if (table) {
        *sample = *table;
        g_atomic_rc_box_release(table);
    }
    sample->fields = skep_arena_new0(query->arena, SkepFieldSample, scan->n_outputs);
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        FieldRecord *record = skep_lru_get(&dispatcher->samples, digest_field(files, query, scan, i));
        if (record)
            sample->fields[i] = record_read(query->arena, record);
        else
            g_array_append_val(missing, i);
    }
    if (knows_table && missing->len == 0)
        return sample;
    return sample_missing(dispatcher, query, scan, *options, files, missing, sample, error) ? sample : NULL;
}
