/* Indexes are kept in one table for the process. A scan holds references, so eviction never disturbs it. */
#include "exec/cache/table_file.h"

#include "exec/cache/lru.h"
#include "storage/formats/text/text.h"

#define INDEX_CACHE_BYTES ((size_t)256 << 20)

typedef struct SkepHeldIndex {
    const SkepFormat *format;
    SkepFileIndex *index;
} HeldIndex;

static void clear_index(void *data) {
    HeldIndex *held = data;
    held->format->index_free(held->index);
}

static void release_index(void *held) {
    g_atomic_rc_box_release_full(held, clear_index);
}

static SkepLru indexes = {.limit_bytes = INDEX_CACHE_BYTES, .release = release_index};

SkepTableFile skep_table_file(const SkepScanPartition *partition, uint32_t file,
                              SkepLayoutDigester *digester) {
    SkepTableFile found = {.partition = partition,
                           .status = &partition->files[file],
                           .digest = skep_digest_layout(digester, partition->layout),
                           .is_settled = skep_file_is_settled(&partition->files[file])};
    /* What one lookup reads of a file is not worth keeping. */
    found.is_settled &= !skep_layout_property(partition->layout, SKEP_TEXT_RANGES_KEY);
    skep_digest_add_file(&found.digest, found.status);
    found.held = skep_lru_get(&indexes, found.digest);
    found.index = found.held ? found.held->index : NULL;
    return found;
}

bool skep_table_file_load(SkepTableFile *file, GError **error) {
    if (file->index)
        return true;
    g_autoptr(SkepInput) input = skep_input_open(file->status, error);
    return input && skep_table_file_load_from(file, input, error);
}

bool skep_table_file_load_from(SkepTableFile *file, SkepInput *input, GError **error) {
    const SkepLayout *layout = file->partition->layout;
    SkepFileIndex *index = layout->format->index_new(layout, file->status, input, error);
    if (!index)
        return false;
    file->index = index;
    file->held = g_atomic_rc_box_new(HeldIndex);
    *file->held = (HeldIndex){layout->format, index};
    if (file->is_settled)
        skep_lru_put(&indexes, file->digest, file->held, index->memory_bytes);
    return true;
}

void skep_table_file_release(SkepTableFile *file) {
    g_clear_pointer(&file->held, release_index);
    file->index = NULL;
}

SkepBlockStatistics skep_key_statistics(const SkepValue *key, int64_t n_rows) {
    if (key->is_null)
        return (SkepBlockStatistics){.n_nulls = n_rows};
    return (SkepBlockStatistics){.has_range = true, .min = *key, .max = *key, .n_distinct = 1};
}

SkepBlockStatistics skep_table_file_statistics(const SkepTableFile *file, uint32_t block,
                                               const SkepScan *scan, uint32_t output) {
    const SkepFormat *format = file->partition->layout->format;
    uint32_t field = scan->fields[output];
    if (skep_scan_is_key(scan, output))
        return skep_key_statistics(&file->partition->keys[field - scan->n_fields],
                                   file->index->block_rows ? file->index->block_rows[block] : -1);
    if (format->statistics && field < scan->n_fields)
        return format->statistics(file->index, block, field);
    return (SkepBlockStatistics){.n_nulls = -1, .n_distinct = -1};
}

const SkepVector *skep_table_file_constant(const SkepTableFile *file, const SkepQuery *query,
                                           const SkepPlan *node, uint32_t output, uint32_t n_rows,
                                           SkepArena *arena) {
    SkepValue value = {.is_null = true};
    if (skep_scan_is_key(&node->scan, output)) {
        value = file->partition->keys[node->scan.fields[output] - node->scan.n_fields];
    } else if (node->scan.fields[output] == SKEP_FIELD_FILE_NAME) {
        const char *location = skep_fs_location(file->status->path, arena);
        value = (SkepValue){.bytes = location, .length = (uint32_t)strlen(location)};
    } else if (node->scan.fields[output] == SKEP_FIELD_PARTITION_NAME) {
        value =
            (SkepValue){.bytes = file->partition->name, .length = (uint32_t)strlen(file->partition->name)};
    } else if (node->scan.fields[output] == SKEP_FIELD_IS_DELETED) {
        value = (SkepValue){.integer = false};
    } else {
        return skep_vector_nulls(arena, skep_plan_output_type(query, node, output), n_rows);
    }
    return skep_vector_constant(arena, skep_plan_output_type(query, node, output), &value, n_rows);
}

uint32_t *skep_scan_wanted_fields(SkepArena *arena, const SkepPlan *node, uint32_t *n_wanted) {
    const SkepScan *scan = &node->scan;
    uint64_t *is_wanted = skep_bits_new(arena, scan->n_fields, false);
    for (uint32_t i = 0; i < node->n_outputs; i++)
        if (scan->fields[i] < scan->n_fields)
            skep_bit_set(is_wanted, scan->fields[i]);
    uint32_t *wanted = skep_arena_array(arena, uint32_t, scan->n_fields);
    *n_wanted = skep_bits_to_rows(is_wanted, scan->n_fields, wanted);
    return wanted;
}

uint64_t skep_scan_stored_bytes(const SkepScan *scan) {
    uint64_t n_bytes = 0;
    for (uint32_t p = 0; p < scan->n_partitions; p++)
        for (uint32_t f = 0; f < scan->partitions[p].n_files; f++)
            n_bytes += scan->partitions[p].files[f].size;
    return n_bytes;
}
