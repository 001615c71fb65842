/* Automatic compaction: Hive's thresholds, applied to the partitions that were written lately. */
#include "storage/table/compaction.h"

#define THRESHOLD_PREFIX "compactorthreshold.hive.compactor."

/* NULL if it is not set. Hive takes the key in either case. */
static const char *no_auto_compaction(SkepProperties properties) {
    const char *value = skep_properties_get(properties, "no_auto_compaction");
    return value ? value : skep_properties_get(properties, "NO_AUTO_COMPACTION");
}

/* The database's word counts before the table's. */
static bool is_exempt(SkepTxn *txn, const SkepTable *table) {
    const SkepDatabase *database = skep_read_database(txn, table->database);
    const char *value = database ? no_auto_compaction(database->parameters) : NULL;
    value = value ? value : no_auto_compaction(table->parameters);
    return value && g_ascii_strcasecmp(value, "true") == 0;
}

static bool keeps_failing(SkepCompactionList history, const SkepCompactionThresholds *thresholds) {
    int64_t n_failures = 0;
    while (n_failures < history.n_compactions &&
           history.compactions[n_failures].state == SKEP_COMPACTION_FAILED)
        n_failures++;
    return n_failures && n_failures >= thresholds->max_failures &&
           history.compactions->ended > g_get_real_time() / 1000 - thresholds->retry_millis;
}

static bool awaits_cleaning(SkepCompactionList history) {
    for (uint32_t i = 0; i < history.n_compactions; i++)
        if (history.compactions[i].state == SKEP_COMPACTION_READY)
            return true;
    return false;
}

static double size_of(SkepFileList files) {
    double n_bytes = 0;
    for (uint32_t i = 0; i < files.n_files; i++)
        n_bytes += (double)files.files[i].size;
    return n_bytes;
}

static double threshold(const SkepTable *table, const char *key, double fallback) {
    const char *text = skep_properties_get(table->parameters, key);
    char *end;
    double value = text ? g_ascii_strtod(text, &end) : 0;
    return text && end != text ? value : fallback;
}

static SkepCompactionType called_for(const SkepTable *table, const SkepAcidFolders *folders,
                                     const SkepCompactionThresholds *thresholds) {
    double base_bytes = size_of(folders->base ? folders->base->files : folders->originals), delta_bytes = 0;
    for (uint32_t i = 0; i < folders->deltas.n_folders; i++)
        delta_bytes += size_of(folders->deltas.folders[i].files);
    if (base_bytes > 0 && delta_bytes > base_bytes * threshold(table, THRESHOLD_PREFIX "delta.pct.threshold",
                                                               thresholds->max_delta_share))
        return SKEP_COMPACTION_MAJOR;
    if (folders->deltas.n_folders <=
        threshold(table, THRESHOLD_PREFIX "delta.num.threshold", (double)thresholds->max_deltas))
        return SKEP_COMPACTION_NONE;
    return folders->base ? SKEP_COMPACTION_MINOR : SKEP_COMPACTION_MAJOR;
}

/* After an overwrite or TRUNCATE: one that leaves the base alone, and hands the partition to the cleaner. */
static SkepCompactionType called_for_by_leftovers(const SkepAcidFolders *folders) {
    if (!folders->obsolete.n_folders && !(folders->base && folders->originals.n_files))
        return SKEP_COMPACTION_NONE;
    return folders->deltas.n_folders ? SKEP_COMPACTION_MINOR : SKEP_COMPACTION_MAJOR;
}

/* Sets `*is_deferred` if it is to be looked at again, even if it is not written again. */
static bool consider(SkepCatalog *catalog, SkepPlace place, const SkepCompactionThresholds *thresholds,
                     bool *is_deferred, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepFoundPlace found = skep_find_place(&txn, place);
    if (!found.folder || (found.table->n_partition_keys && !found.partition) || is_exempt(&txn, found.table))
        return skep_txn_end(&txn, error);
    SkepSnapshot snapshot = skep_settled_snapshot(&txn, NULL, found.table);
    SkepCompactionList history = skep_read_compactions(&txn, &place);
    if (!skep_txn_end(&txn, error))
        return false;
    if (keeps_failing(history, thresholds))
        return true;
    SkepAcidFolders folders;
    if (!skep_acid_read_folders(found.folder, &snapshot, arena, &folders, error))
        return false;
    SkepCompaction request = {.place = place, .type = called_for(found.table, &folders, thresholds)};
    if (!request.type && !awaits_cleaning(history) && !skep_table_is_uncleaned(found.table))
        request.type = called_for_by_leftovers(&folders);
    if (!request.type)
        return true;
    txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    const SkepCompaction *queued = skep_request_compaction(&txn, &request, false);
    *is_deferred |= queued && queued->state == SKEP_COMPACTION_WORKING;
    return skep_txn_end(&txn, error);
}

void skep_initiate_compactions(SkepCatalog *catalog, const SkepCompactionThresholds *thresholds,
                               int64_t *since, GCancellable *cancellable, GError **failure) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    int64_t next = *since;
    SkepPlaceList written = skep_read_written_places(&txn, &next);
    if (written.n_places)
        skep_thin_written_places(&txn);
    if (!skep_txn_end(&txn, failure))
        return;
    bool is_deferred = false;
    for (uint32_t i = 0; i < written.n_places && !g_cancellable_is_cancelled(cancellable); i++) {
        GError *error = NULL;
        consider(catalog, written.places[i], thresholds, &is_deferred, &error);
        skep_note_failure(error, failure);
    }
    if (!is_deferred)
        *since = next;
}
