/* Listing without a lock, and keeping the result if no commit came meanwhile. Otherwise it is done again in a
 * changing transaction, which no commit can overlap. */
#include "storage/table/listing.h"
#include "storage/formats/orc/orc.h"
#include "storage/fs/archive.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/adopt.h"
#include "storage/table/confine.h"
#include "storage/table/evolved.h"
#include "storage/table/layout.h"
#include "storage/table/prelisting.h"
#include "storage/table/trash.h"

typedef struct {
    SkepTxn txn;
    SkepSteps unfinished; /* of committed intents that cannot be published */
    SkepArchive archive;
    SkepPrelisting *prelisting;
    const SkepTable *table;
    const SkepSnapshot *snapshot; /* of that table, if it is transactional */
    bool may_be_converted;        /* since the statement was compiled */
} Lister;

/* Makes a folder's files what they will be when the steps are done. */
static void overlay(Lister *lister, const char *folder, SkepFileList *list) {
    SkepTxn *txn = &lister->txn;
    g_autoptr(GHashTable) removed = g_hash_table_new(g_str_hash, g_str_equal);
    SkepFileList result = {0};
    for (uint32_t i = 0; i < lister->unfinished.n_steps; i++) {
        const SkepStep *step = &lister->unfinished.steps[i];
        SkepFileKind kind;
        SkepFileStatus file;
        if (step->action == SKEP_STEP_PRUNE || step->action == SKEP_STEP_POINT)
            continue;
        if (step->action != SKEP_STEP_ADD) {
            g_hash_table_add(removed, (char *)step->source);
            if (skep_fs_is_within(folder, step->source) || skep_fs_is_within(folder, step->target))
                skep_txn_fail(txn, SKEP_ERROR_IO, "A committed move of %s to %s cannot be finished",
                              step->source, step->target);
        } else if (skep_fs_is_within(step->target, folder) && skep_fs_moves_by_copying(folder)) {
            skep_txn_fail(txn, SKEP_ERROR_IO, "A committed move of %s to %s cannot be finished", step->source,
                          step->target); /* it may be in both places */
        } else if (skep_fs_is_within(step->target, folder) &&
                   skep_fs_stat(step->source, &kind, &file, skep_txn_error(txn)) && kind == SKEP_FS_FILE) {
            file.trash_path = step->target;
            skep_arena_append(txn->arena, result.files, result.n_files, file);
        }
    }
    for (uint32_t i = 0; i < list->n_files; i++)
        if (!g_hash_table_contains(removed, list->files[i].path))
            skep_arena_append(txn->arena, result.files, result.n_files, list->files[i]);
    *list = result;
}

/* No commit changes an archive. */
static void list_archived(Lister *lister, SkepListedPartition *listed) {
    SkepTxn *txn = &lister->txn;
    SkepArchive *archive = &lister->archive;
    SkepFileList list;
    if (!skep_archive_list(archive, listed->partition->storage.location, txn->arena, &list,
                           skep_txn_error(txn)) ||
        !skep_confine_files(txn->catalog, archive->folder, archive->stored, skep_txn_error(txn)))
        return;
    listed->files = list.files;
    for (uint32_t i = 0; i < list.n_files; i++)
        if (list.files[i].size)
            list.files[listed->n_files++] = list.files[i];
}

/* Those that are not empty, each with its place in the trash. */
static SkepFileList readable_files(SkepTxn *txn, const char *home, SkepFileList list) {
    SkepFileList kept = {.files = list.files};
    for (uint32_t i = 0; i < list.n_files; i++) {
        SkepFileStatus file = list.files[i];
        if (!file.trash_path)
            file.trash_path = skep_trash_path(home, &file, txn->arena);
        if (file.size)
            kept.files[kept.n_files++] = file;
    }
    skep_confine_files(txn->catalog, home, kept, skep_txn_error(txn));
    return kept;
}

static SkepFileList list_transactional(Lister *lister, const char *home, const char *folder,
                                       SkepListedPartition *listed) {
    SkepTxn *txn = &lister->txn;
    bool has_row_ids = skep_table_has_row_ids(lister->table);
    for (uint32_t i = 0; i < lister->unfinished.n_steps; i++) {
        const SkepStep *step = &lister->unfinished.steps[i];
        if (skep_fs_is_within(folder, step->target) ||
            (skep_fs_is_within(step->target, folder) &&
             !skep_fs_is_within(step->target, skep_trash_folder(home, txn->arena))))
            skep_txn_fail(txn, SKEP_ERROR_IO, "A committed move of %s to %s cannot be finished", step->source,
                          step->target);
    }
    if (has_row_ids && listed->layout && listed->layout->format != &skep_orc_format)
        skep_txn_fail(txn, SKEP_ERROR_UNSUPPORTED,
                      "%s is part of a full transactional table, and is not stored as ORC", folder);
    SkepAcidFolders *folders = skep_arena_new0(txn->arena, SkepAcidFolders, 1);
    SkepFileList rows, deletes;
    if (!skep_txn_ok(txn) ||
        !skep_acid_read_folders(folder, lister->snapshot, txn->arena, folders, &txn->error) ||
        !skep_acid_gather_files(folders, txn->arena, &rows, &deletes, &txn->error))
        return (SkepFileList){0};
    if (deletes.n_files && !has_row_ids)
        skep_txn_fail(txn, SKEP_ERROR_CORRUPT, "%s deletes rows of an insert-only table",
                      deletes.files->path);
    rows = readable_files(txn, home, rows);
    listed->folders = folders;
    if (has_row_ids)
        listed->acid = skep_acid_view_new(folder, folders, &lister->snapshot->writes, rows,
                                          readable_files(txn, home, deletes), txn->arena);
    return rows;
}

static bool has_acid_folders(const char *folder, SkepFileList list) {
    size_t length = strlen(folder);
    for (const SkepFileStatus *file = list.files; file < list.files + list.n_files; file++)
        if (file->path[length] && skep_acid_folder_parse(file->path + length + 1, &(SkepAcidFolder){0}))
            return true;
    return false;
}

static void list_files(Lister *lister, const char *table_folder, SkepListedPartition *listed) {
    SkepTxn *txn = &lister->txn;
    const char *location = listed->partition->storage.location;
    if (location && !lister->snapshot && skep_archive_is_location(location)) {
        list_archived(lister, listed);
        return;
    }
    const char *folder = skep_fs_path(location ? location : "", txn->arena, skep_txn_error(txn));
    if (!folder)
        return;
    const char *home = skep_trash_home(table_folder, folder);
    SkepFileList list;
    if (lister->snapshot) {
        list = list_transactional(lister, home, folder, listed);
    } else {
        if (!skep_prelisting_take(lister->prelisting, txn, folder, &list))
            return;
        lister->may_be_converted |= lister->unfinished.n_steps || has_acid_folders(folder, list);
        if (lister->unfinished.n_steps)
            overlay(lister, folder, &list);
        list = readable_files(txn, home, list);
    }
    listed->n_files = list.n_files;
    listed->files = list.files;
}

typedef struct {
    const SkepTable *stored; /* has the columns of the partitions that were last seen */
    GPtrArray *known;        /* few */
} Layouts;

static const SkepLayout *shared_layout(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                                       Layouts *layouts) {
    if (layouts->stored->storage.columns_id != partition->storage.columns_id) {
        const SkepTable *stored = skep_read_partition_as_table(txn, table, partition);
        layouts->stored = stored ? stored : table;
    }
    SkepArenaMark mark = skep_arena_mark(txn->arena);
    SkepTable read_as = *table;
    read_as.n_fields = layouts->stored->n_fields;
    read_as.fields = layouts->stored->fields;
    const SkepLayout *layout =
        skep_table_layout(&read_as, &partition->storage, txn->arena, skep_txn_error(txn));
    if (!layout)
        return NULL;
    layout = skep_layout_evolve(layout, table, txn->arena);
    for (guint i = layouts->known->len; i-- > 0;) {
        if (skep_layout_equal(layout, layouts->known->pdata[i])) {
            skep_arena_release(txn->arena, mark);
            return layouts->known->pdata[i];
        }
    }
    g_ptr_array_add(layouts->known, (void *)layout);
    return layout;
}

static SkepPartitionList wanted_partitions(SkepTxn *txn, const SkepListing *listing) {
    const SkepTable *table = listing->table;
    if (!table->n_partition_keys) {
        SkepPartition whole = {.name = "", .storage = table->storage, .temporary = table->temporary};
        return (SkepPartitionList){1, skep_arena_copy(txn->arena, &whole, sizeof whole)};
    }
    if (!listing->prune) {
        SkepPartitionList all = skep_read_partitions(txn, table, "");
        skep_read_partition_details(txn, table, all);
        return all;
    }
    SkepPartitionList found = skep_search_partitions(txn, table, listing->key_filters);
    bool *keep = skep_arena_new0(txn->arena, bool, found.n_partitions);
    memset(keep, true, found.n_partitions);
    if (found.n_partitions && skep_txn_ok(txn))
        listing->prune(listing->prune_data, found.n_partitions, found.partitions, keep, &txn->error);
    SkepPartitionList kept = {.partitions = found.partitions};
    for (uint32_t i = 0; i < found.n_partitions; i++)
        if (keep[i])
            kept.partitions[kept.n_partitions++] = found.partitions[i];
    skep_complete_partitions(txn, table, kept);
    return kept;
}

static bool ask_alike(const SkepListing *a, const SkepListing *b) {
    return a->table == b->table && !a->prune && !b->prune && a->own == b->own && a->snapshot == b->snapshot;
}

/* The listings before it, from `first` on, have been answered. */
static void list_table(Lister *lister, const SkepListing *first, SkepListing *listing, const char *folder) {
    for (const SkepListing *earlier = first; earlier < listing; earlier++) {
        if (ask_alike(earlier, listing)) {
            *listing = *earlier;
            return;
        }
    }
    SkepTxn *txn = &lister->txn;
    SkepPartitionList wanted = wanted_partitions(txn, listing);
    lister->table = listing->table;
    lister->snapshot = listing->snapshot;
    lister->may_be_converted = false;
    if (!listing->snapshot && skep_table_is_transactional(listing->table)) {
        SkepSnapshot snapshot = skep_read_snapshot(txn, listing->own, listing->table);
        lister->snapshot = skep_arena_copy(txn->arena, &snapshot, sizeof snapshot);
    }
    listing->n_partitions = wanted.n_partitions;
    listing->partitions = skep_arena_new0(txn->arena, SkepListedPartition, wanted.n_partitions);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    Layouts layouts = {listing->table, known};
    for (uint32_t i = 0; i < wanted.n_partitions && listing->table->n_partition_keys && !lister->snapshot;
         i++)
        skep_prelisting_want(lister->prelisting, txn, wanted.partitions[i].storage.location);
    skep_prelisting_fetch(lister->prelisting, txn);
    for (uint32_t i = 0; i < wanted.n_partitions && skep_txn_ok(txn); i++) {
        SkepListedPartition *listed = &listing->partitions[i];
        listed->partition = &wanted.partitions[i];
        listed->layout = shared_layout(txn, listing->table, listed->partition, &layouts);
        list_files(lister, folder, listed);
    }
    /* Read as plain files, its folders would give the rows of replaced and aborted writes too. */
    const SkepTable *now = lister->may_be_converted ? skep_reread_table(txn, listing->table) : NULL;
    if (now)
        skep_check_unconverted(txn, listing->table, now);
}

static bool is_repeated(const SkepListing *first, const SkepListing *listing) {
    while (first < listing && first->table != listing->table)
        first++;
    return first < listing;
}

static void list_all(Lister *lister, uint32_t n_listings, SkepListing *listings, const char *const *folders) {
    g_auto(SkepPrelisting) prelisting = {0};
    lister->prelisting = &prelisting;
    for (uint32_t i = 0; i < n_listings; i++)
        if (!skep_fs_is_local(folders[i]) && !listings[i].table->n_partition_keys &&
            !skep_table_is_transactional(listings[i].table) && !is_repeated(listings, &listings[i]))
            skep_prelisting_want(&prelisting, &lister->txn, folders[i]);
    skep_prelisting_fetch(&prelisting, &lister->txn);
    for (uint32_t i = 0; i < n_listings; i++)
        list_table(lister, listings, &listings[i], folders[i]);
    lister->prelisting = NULL;
}

/* Commit numbers only grow, so their sum changes if any does. */
static int64_t sum_commit_numbers(SkepTxn *txn, uint32_t n_listings, const SkepListing *listings) {
    int64_t sum = 0;
    for (uint32_t i = 0; i < n_listings; i++)
        sum += skep_read_commit_number(txn, listings[i].table);
    return sum;
}

static bool list_in(SkepCatalog *catalog, uint32_t n_listings, SkepListing *listings, SkepArena *arena,
                    GError **error) {
    if (!n_listings)
        return true;
    const char **folders = skep_arena_new0(arena, const char *, n_listings);
    for (uint32_t i = 0; i < n_listings; i++) {
        const SkepTable *table = listings[i].table;
        if (!skep_table_layout(table, &table->storage, arena, error))
            return false;
        folders[i] = skep_fs_path(table->storage.location, arena, error);
        if (!folders[i])
            return false;
    }

    Lister lister = {.txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena)};
    int64_t before = sum_commit_numbers(&lister.txn, n_listings, listings);
    bool settled = true;
    for (uint32_t i = 0; i < n_listings && settled; i++)
        settled = !skep_intents_pending(&lister.txn, folders[i]);
    if (settled)
        list_all(&lister, n_listings, listings, folders);
    /* A failure too may be due to a commit: a cleaner takes away the folders that an old snapshot needs. */
    g_autoptr(GError) failure = NULL;
    if (!skep_txn_end(&lister.txn, &failure) || settled) {
        lister.txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
        int64_t after = sum_commit_numbers(&lister.txn, n_listings, listings);
        if (!skep_txn_end(&lister.txn, error))
            return false;
        if (after == before && failure)
            g_propagate_error(error, g_error_copy(failure));
        if (after == before)
            return !failure;
    }

    lister.txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    skep_intents_settle(&lister.txn, NULL, skep_now_seconds(), &lister.unfinished);
    sum_commit_numbers(&lister.txn, n_listings, listings); /* fails if a table is gone */
    list_all(&lister, n_listings, listings, folders);
    return skep_txn_end(&lister.txn, error);
}

bool skep_list_tables(SkepCatalog *catalog, uint32_t n_listings, SkepListing *listings, SkepArena *arena,
                      GError **error) {
    SkepListing *part = skep_arena_new0(arena, SkepListing, n_listings);
    for (int temporary = 0; temporary < 2; temporary++) {
        uint32_t n = 0;
        for (uint32_t i = 0; i < n_listings; i++)
            if (listings[i].table->temporary == temporary)
                part[n++] = listings[i];
        if (!list_in(skep_catalog_holding(catalog, temporary), n, part, arena, error))
            return false;
        for (uint32_t i = n_listings; i-- > 0;)
            if (listings[i].table->temporary == temporary)
                listings[i] = part[--n];
    }
    return true;
}

static bool keep_named(void *name, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                       GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < n_partitions; i++)
        keep[i] = g_str_equal(partitions[i].name, name);
    return true;
}

bool skep_list_partition(SkepCatalog *catalog, SkepListing *listing, const char *name, SkepArena *arena,
                         GError **error) {
    uint32_t n_keys = listing->table->n_partition_keys;
    const char **values = n_keys ? skep_partition_name_parse(listing->table, name, arena) : NULL;
    SkepKeyFilter *filters = skep_arena_new0(arena, SkepKeyFilter, n_keys);
    for (uint32_t i = 0; values && i < n_keys; i++)
        filters[i] = (SkepKeyFilter){.n_values = values[i] != NULL, .values = &values[i]};
    listing->key_filters = filters;
    listing->prune = keep_named;
    listing->prune_data = (void *)name;
    return skep_list_tables(catalog, 1, listing, arena, error);
}
