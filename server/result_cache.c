/* An entry shares the scratch files that the query's result already is, so keeping it copies nothing. */
#include "server/result_cache.h"

#include "common/datetime.h"
#include "exec/cache/lru.h"
#include "exec/plan/json.h"

#define MAX_FILES 1000 /* each holds a descriptor */

struct SkepResultCache {
    SkepLru entries;
};

typedef struct {
    GPtrArray *files, *warnings;
    uint64_t n_bytes; /* of the files */
} Entry;

static void clear_entry(void *data) {
    Entry *entry = data;
    g_ptr_array_unref(entry->files);
    g_ptr_array_unref(entry->warnings);
}

static void release_entry(void *entry) {
    g_atomic_rc_box_release_full(entry, clear_entry);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, release_entry)

SkepResultCache *skep_result_cache_new(int64_t limit_bytes) {
    SkepResultCache *cache = g_new0(SkepResultCache, 1);
    cache->entries = (SkepLru){.limit_bytes = (size_t)(limit_bytes < 0 ? INT64_MAX : limit_bytes),
                               .release = release_entry};
    return cache;
}

void skep_result_cache_free(SkepResultCache *cache) {
    skep_lru_clear(&cache->entries);
    g_free(cache);
}

/* Keys */

static bool has_settled_files(const SkepScan *scan) {
    for (uint32_t p = 0; p < scan->n_partitions; p++)
        for (uint32_t f = 0; f < scan->partitions[p].n_files; f++)
            if (!skep_file_is_settled(&scan->partitions[p].files[f]))
                return false;
    return true;
}

/* A query of no table is often a test of the server's health, and so must run. */
static bool is_decided_by_files(const SkepQuery *query) {
    const SkepPlan **nodes = skep_query_nodes(query->arena, query);
    bool reads_table = false;
    for (uint32_t id = 0; id < query->n_nodes; id++) {
        bool is_scan = nodes[id] && nodes[id]->kind == SKEP_PLAN_SCAN;
        if (is_scan ? !has_settled_files(&nodes[id]->scan)
                    : nodes[id] && nodes[id]->kind == SKEP_PLAN_TRANSFORM)
            return false;
        reads_table |= is_scan;
    }
    return reads_table;
}

/* Walking it costs a fraction of printing it. */
static void digest_json(SkepDigest *digest, json_t *json) {
    double real = json_real_value(json);
    uint64_t head[] = {json_typeof(json), (uint64_t)json_integer_value(json), json_array_size(json),
                       json_object_size(json), 0};
    memcpy(&head[4], &real, sizeof real);
    skep_digest_add(digest, head, sizeof head);
    if (json_is_string(json))
        skep_digest_add(digest, json_string_value(json), json_string_length(json));
    for (size_t i = 0; i < head[2]; i++)
        digest_json(digest, json_array_get(json, i));
    for (void *member = json_object_iter(json); member; member = json_object_iter_next(json, member)) {
        skep_digest_add_text(digest, json_object_iter_key(member));
        digest_json(digest, json_object_iter_value(member));
    }
}

/* Users share nothing, so that none can tell what another has asked. The ways of running count too: whoever
 * sets one wants to see it at work. */
static void make_key(const SkepQuery *query, const SkepRunOptions *options, SkepDigest *key) {
    const SkepEnvironment *environment = options->environment;
    uint64_t numbers[] = {environment->has_extended_booleans,
                          options->n_workers,
                          options->spark != NULL,
                          options->max_threads,
                          options->memory_limit_bytes,
                          options->failing_charge,
                          options->batch_rows,
                          options->isa_cap,
                          options->use_cache,
                          options->force_spill};
    skep_digest_add(key, numbers, sizeof numbers);
    /* It decides the century of a date that has two digits for its year. */
    skep_digest_add_number(
        key, (uint64_t)skep_civil_from_days((int32_t)(environment->start_micros / G_TIME_SPAN_DAY)).year);
    skep_digest_add_text(key, g_time_zone_get_identifier(environment->time_zone));
    skep_digest_add_text(key, environment->user);
    skep_digest_add_text(key, environment->database);
    json_auto_t *plan = skep_query_to_json(query);
    digest_json(key, plan);
}

/* Running */

typedef struct {
    const SkepRunOptions *options;
    GPtrArray *warnings;
} Listener;

static void hear_warning(const char *line, void *data) {
    const Listener *listener = data;
    g_ptr_array_add(listener->warnings, g_strdup(line));
    listener->options->log(line, listener->options->data);
}

static void hear_progress(uint64_t n_blocks_done, uint64_t n_blocks_found, void *data) {
    const Listener *listener = data;
    listener->options->progress(n_blocks_done, n_blocks_found, listener->options->data);
}

static SkepRunResult *replay(const Entry *entry, const SkepQuery *query, const SkepRunOptions *options) {
    SkepRunResult *result = g_new0(SkepRunResult, 1);
    result->profile = g_new0(SkepNodeProfile, query->n_nodes);
    result->files = g_new0(SkepBatchFile *, entry->files->len);
    for (; result->n_files < entry->files->len; result->n_files++)
        result->files[result->n_files] = skep_batch_file_share(entry->files->pdata[result->n_files]);
    for (guint i = 0; i < entry->warnings->len; i++)
        options->log(entry->warnings->pdata[i], options->data);
    return result;
}

static void keep(SkepResultCache *cache, SkepDigest key, const SkepRunResult *result, GPtrArray *warnings,
                 int64_t max_entry_bytes) {
    g_autoptr(Entry) entry = g_atomic_rc_box_new0(Entry);
    entry->files = g_ptr_array_new_with_free_func((GDestroyNotify)skep_batch_file_close);
    entry->warnings = g_ptr_array_ref(warnings);
    size_t limit_bytes = cache->entries.limit_bytes, n_charged = 0;
    for (uint32_t i = 0; i < result->n_files; i++) {
        g_ptr_array_add(entry->files, skep_batch_file_share(result->files[i]));
        entry->n_bytes += skep_batch_file_size(result->files[i]);
        n_charged += MAX(skep_batch_file_size(result->files[i]), limit_bytes / MAX_FILES);
    }
    for (guint i = 0; i < warnings->len; i++)
        n_charged += strlen(warnings->pdata[i]);
    if (entry->n_bytes <= (uint64_t)max_entry_bytes && n_charged < limit_bytes)
        skep_lru_put(&cache->entries, key, entry, n_charged);
}

SkepRunResult *skep_result_cache_run(SkepResultCache *cache, SkepDispatcher *dispatcher,
                                     const SkepQuery *query, const SkepRunOptions *options,
                                     int64_t max_entry_bytes, GError **error) {
    if (!is_decided_by_files(query))
        return skep_dispatcher_run(dispatcher, query, options, error);
    SkepDigest key = {0};
    make_key(query, options, &key);
    g_autoptr(Entry) entry = skep_lru_get(&cache->entries, key);
    if (entry && entry->n_bytes <= options->result_limit_bytes)
        return replay(entry, query, options);

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    SkepRunOptions heard = *options;
    heard.log = hear_warning;
    heard.progress = hear_progress;
    heard.data = &(Listener){options, warnings};
    SkepRunResult *result = skep_dispatcher_run(dispatcher, query, &heard, error);
    if (result)
        keep(cache, key, result, warnings, max_entry_bytes);
    return result;
}
