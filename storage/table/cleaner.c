/* Each cleaning is a commit, under a shared lock that keeps the folder from being dropped or renamed. */
#include "storage/table/cleaner.h"
#include "storage/table/compaction.h"
#include "storage/table/trash.h"

typedef struct {
    SkepCatalog *catalog;
    SkepArena *arena;
    bool finds_obsolete; /* and not only what was aborted */
    SkepIntent *intent;  /* NULL if the place is gone */
    SkepFoundPlace found;
    SkepSnapshot snapshot;
    SkepPartitionList partitions; /* all, if the place is the whole of a partitioned table */
    SkepAcidFolderList folders;   /* to remove */
    SkepFileList files;           /* likewise */
    bool keeps_aborted_rows;
} Cleaning;

static void clear_cleaning(Cleaning *cleaning) {
    skep_intent_free(cleaning->intent);
    skep_arena_free(cleaning->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cleaning, clear_cleaning)

/* Finds the place, locks it, and reads its snapshot. */
static bool begin(Cleaning *cleaning, SkepPlace place, GCancellable *cancellable, GError **error) {
    for (;;) {
        SkepTxn txn = skep_txn_begin(cleaning->catalog, SKEP_TXN_READ, cleaning->arena);
        SkepFoundPlace found = cleaning->found = skep_find_place(&txn, place);
        g_autofree char *locked =
            found.folder ? g_build_filename(found.table_folder, place.partition, NULL) : NULL;
        bool is_locked = locked && cleaning->intent && g_str_equal(locked, cleaning->intent->folder);
        if (is_locked)
            cleaning->snapshot = cleaning->finds_obsolete ? skep_read_oldest_snapshot(&txn, found.table)
                                                          : skep_read_snapshot(&txn, NULL, found.table);
        if (is_locked && !place.partition && found.table->n_partition_keys)
            cleaning->partitions = skep_read_partitions(&txn, found.table, "");
        if (!skep_txn_end(&txn, error))
            return false;
        if (is_locked)
            return true;
        g_clear_pointer(&cleaning->intent, skep_intent_free);
        if (!locked)
            return true;
        cleaning->intent = skep_intent_begin(
            cleaning->catalog, &(SkepLockRequest){.folder = locked, .cancellable = cancellable}, error);
        if (!cleaning->intent)
            return false;
    }
}

static void add_folders(Cleaning *cleaning, SkepAcidFolderList list) {
    for (uint32_t i = 0; i < list.n_folders; i++)
        skep_arena_append(cleaning->arena, cleaning->folders.folders, cleaning->folders.n_folders,
                          list.folders[i]);
}

/* Gives whether the metastore may now be told, which is not while a step is left undone. */
static bool remove_found(Cleaning *cleaning, bool *is_done, GError **error) {
    *is_done = true;
    if (!cleaning->intent)
        return true;
    SkepIntent *intent = cleaning->intent;
    const SkepFoundPlace *found = &cleaning->found;
    SkepTxn txn = skep_intent_transaction(intent); /* fails if an earlier cleaning cannot be finished */
    if (!cleaning->folders.n_folders && !cleaning->files.n_files)
        return skep_txn_end(&txn, error);
    skep_count_commit(&txn, found->table);
    skep_trash_files(intent, &txn, skep_trash_home(found->table_folder, found->folder), cleaning->files);
    for (uint32_t i = 0; i < cleaning->folders.n_folders; i++) {
        const SkepAcidFolder *folder = &cleaning->folders.folders[i];
        g_autofree char *parent = g_path_get_dirname(folder->path);
        const char *home = skep_trash_home(found->table_folder, parent);
        skep_trash_files(intent, &txn, home, folder->files);
        skep_trash_whole_folder(intent, &txn, home, folder->path);
    }
    if (!skep_intent_commit(intent, &txn, error))
        return false;
    txn = skep_txn_begin(cleaning->catalog, SKEP_TXN_READ, cleaning->arena);
    *is_done = !skep_intents_pending(&txn, intent->folder);
    return skep_txn_end(&txn, error);
}

/* After a compaction */

static bool find_obsolete(Cleaning *cleaning, GError **error) {
    SkepAcidFolders folders;
    if (!skep_acid_read_folders(cleaning->found.folder, &cleaning->snapshot, cleaning->arena, &folders,
                                error))
        return false;
    add_folders(cleaning, folders.obsolete);
    add_folders(cleaning, folders.aborted);
    if (folders.base)
        cleaning->files = folders.originals;
    return true;
}

/* Hive marks a compaction as ready before its transaction commits, and only then notes the highest. */
static bool is_due(const SkepCompaction *compaction, int64_t bound) {
    return MAX(compaction->txn_id, compaction->next_txn_id) < bound;
}

bool skep_clean_compaction(SkepCatalog *catalog, const SkepCompaction *compaction, GCancellable *cancellable,
                           GError **error) {
    g_auto(Cleaning) cleaning = {.catalog = catalog, .arena = skep_arena_new(), .finds_obsolete = true};
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, cleaning.arena);
    int64_t bound = skep_read_cleaning_bound(&txn);
    if (!skep_txn_end(&txn, error))
        return false;
    /* Hive also queues the folders of what it has dropped without waiting, and removes those itself. */
    if (!is_due(compaction, bound) ||
        (compaction->properties && strstr(compaction->properties, "8:location")))
        return true;
    if (!begin(&cleaning, compaction->place, cancellable, error))
        return false;
    bool is_refused = cleaning.intent && skep_table_is_uncleaned(cleaning.found.table), is_done;
    if ((cleaning.intent && !is_refused && !cleaning.partitions.n_partitions &&
         !find_obsolete(&cleaning, error)) ||
        !remove_found(&cleaning, &is_done, error))
        return false;
    txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, cleaning.arena);
    if (is_done)
        skep_finish_compaction(&txn, compaction,
                               is_refused ? SKEP_COMPACTION_REFUSED : SKEP_COMPACTION_SUCCEEDED,
                               is_refused ? "The table has the property no_cleanup" : NULL);
    return skep_txn_end(&txn, error);
}

/* After an abort */

static bool find_aborted(Cleaning *cleaning, const char *folder, uint32_t n_keys_below, GError **error) {
    if (n_keys_below) {
        SkepFileList below;
        bool ok = skep_fs_list(folder, SKEP_LIST_FOLDERS, cleaning->arena, &below, error);
        for (uint32_t i = 0; ok && i < below.n_files; i++)
            ok = find_aborted(cleaning, below.files[i].path, n_keys_below - 1, error);
        return ok;
    }
    SkepAcidFolders folders;
    if (!skep_acid_read_folders(folder, &cleaning->snapshot, cleaning->arena, &folders, error))
        return false;
    add_folders(cleaning, folders.aborted);
    /* Hive's streaming puts the rows of several writes in one folder, which only a compaction parts. */
    for (uint32_t i = 0; i < folders.deltas.n_folders; i++) {
        const SkepAcidFolder *delta = &folders.deltas.folders[i];
        cleaning->keeps_aborted_rows |=
            !delta->visibility && skep_ids_count_valid(&cleaning->snapshot.writes, delta->first,
                                                       delta->last) <= delta->last - delta->first;
    }
    return true;
}

/* Whether a search of the table's folder, one level for each key, comes to it. */
static bool is_in_search(const Cleaning *cleaning, const char *folder) {
    const char *root = cleaning->found.table_folder;
    if (!skep_fs_is_within(folder, root))
        return false;
    uint32_t depth = 0;
    for (const char *c = folder + strlen(root); *c; c++) {
        if (*c == '/' && (c[1] == '.' || c[1] == '_'))
            return false;
        depth += *c == '/';
    }
    return depth == cleaning->found.table->n_partition_keys;
}

static bool find_all_aborted(Cleaning *cleaning, GError **error) {
    const SkepFoundPlace *found = &cleaning->found;
    bool ok =
        find_aborted(cleaning, found->folder, found->partition ? 0 : found->table->n_partition_keys, error);
    for (uint32_t i = 0; ok && i < cleaning->partitions.n_partitions; i++) {
        const char *location = cleaning->partitions.partitions[i].storage.location;
        const char *folder = skep_fs_path(location ? location : "", cleaning->arena, error);
        ok = folder && (is_in_search(cleaning, folder) || find_aborted(cleaning, folder, 0, error));
    }
    return ok;
}

/* The writes are all of one place. */
static bool clean_aborted(SkepCatalog *catalog, uint32_t n_writes, const SkepAbortedWrite *writes,
                          GCancellable *cancellable, GError **error) {
    g_auto(Cleaning) cleaning = {.catalog = catalog, .arena = skep_arena_new()};
    bool is_done;
    if (!begin(&cleaning, writes->place, cancellable, error) ||
        (cleaning.intent && !find_all_aborted(&cleaning, error)) || !remove_found(&cleaning, &is_done, error))
        return false;
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, cleaning.arena);
    for (uint32_t i = 0; is_done && !cleaning.keeps_aborted_rows && i < n_writes; i++)
        skep_forget_aborted_write(&txn, &writes[i]);
    return skep_txn_end(&txn, error);
}

static bool is_same_place(SkepPlace a, SkepPlace b) {
    return g_str_equal(a.database, b.database) && g_str_equal(a.table, b.table) &&
           g_strcmp0(a.partition, b.partition) == 0;
}

/* `*writes` becomes those that are left. */
static uint32_t take_same_place(SkepAbortedWrites *writes) {
    uint32_t n = 1;
    while (n < writes->n_writes && is_same_place(writes->writes[n].place, writes->writes->place))
        n++;
    *writes = (SkepAbortedWrites){writes->n_writes - n, writes->writes + n};
    return n;
}

void skep_clean(SkepCatalog *catalog, int64_t hive_age_millis, GCancellable *cancellable, GError **failure) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepCompactionList ready = skep_read_queue(&txn, SKEP_COMPACTION_READY);
    SkepAbortedWrites aborted = skep_read_aborted_writes(&txn, hive_age_millis);
    int64_t bound = skep_read_cleaning_bound(&txn);
    GError *error = NULL;
    if (!skep_txn_end(&txn, &error)) {
        skep_note_failure(error, failure);
        return;
    }
    for (uint32_t i = 0; i < ready.n_compactions && !g_cancellable_is_cancelled(cancellable); i++) {
        if (is_due(&ready.compactions[i], bound))
            skep_clean_compaction(catalog, &ready.compactions[i], cancellable, &error);
        skep_note_failure(g_steal_pointer(&error), failure);
    }
    while (aborted.n_writes && !g_cancellable_is_cancelled(cancellable)) {
        const SkepAbortedWrite *first = aborted.writes;
        clean_aborted(catalog, take_same_place(&aborted), first, cancellable, &error);
        skep_note_failure(g_steal_pointer(&error), failure);
    }
}

/* Before DDL */

static bool is_among(SkepPlace place, const SkepAcidRequest *request) {
    for (uint32_t i = 0; i < request->n_targets; i++)
        if (g_str_equal(place.table, request->targets[i].table->name) &&
            g_str_equal(place.database, request->targets[i].table->database))
            return true;
    return false;
}

bool skep_lock_and_clean(SkepCatalog *catalog, uint32_t n_tables, const SkepTable *const *tables,
                         GCancellable *cancellable, SkepAcidTxn **acid, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepAcidRequest request = {.cancellable = cancellable};
    SkepAcidTarget *targets = skep_arena_new0(arena, SkepAcidTarget, n_tables);
    request.targets = targets;
    for (uint32_t i = 0; i < n_tables; i++)
        if (tables[i] && skep_table_is_transactional(tables[i]))
            targets[request.n_targets++] = (SkepAcidTarget){.table = tables[i], .operation = SKEP_ACID_ALTER};
    if (!request.n_targets || !skep_acid_check_schema(catalog, NULL))
        return true;
    *acid = skep_acid_begin(catalog, &request, error);
    if (!*acid)
        return false;
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepAbortedWrites aborted = skep_read_aborted_writes(&txn, 0);
    if (!skep_txn_end(&txn, error))
        return false;
    /* A table that cannot be read can still be dropped. */
    while (aborted.n_writes) {
        const SkepAbortedWrite *first = aborted.writes;
        uint32_t n_writes = take_same_place(&aborted);
        g_autoptr(GError) failure = NULL;
        if (is_among(first->place, &request) &&
            !clean_aborted(catalog, n_writes, first, cancellable, &failure))
            g_warning("%s", failure->message);
    }
    return true;
}
