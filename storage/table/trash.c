/* Putting files in the trash, and emptying it. An entry's age is that of its last move, its change time. */
#include "storage/table/trash.h"
#include "storage/table/removal.h"

#include <xxhash.h>

#define TRASH_NAME ".skep-trash"
#define STAMP_INFIX ".moved-"

const char *skep_trash_name(const SkepFileStatus *file, SkepArena *arena) {
    uint64_t identity[] = {XXH3_64bits(file->path, strlen(file->path)), file->size, file->inode,
                           (uint64_t)file->change_nanos};
    return skep_arena_printf(arena, "%016lx", XXH3_64bits(identity, sizeof identity));
}

const char *skep_trash_home(const char *table_folder, const char *partition_folder) {
    return skep_fs_is_within(partition_folder, table_folder) ? table_folder : partition_folder;
}

const char *skep_trash_folder(const char *home, SkepArena *arena) {
    return skep_arena_printf(arena, "%s/" TRASH_NAME, home);
}

static bool is_entry(const char *path) {
    g_autofree char *parent = g_path_get_dirname(path);
    return g_str_has_suffix(parent, "/" TRASH_NAME);
}

bool skep_trash_stamp(const char *target, GError **error) {
    if (!skep_fs_moves_keep_times(target) || !is_entry(target))
        return true;
    g_autofree char *stamp = g_strdup_printf("%s" STAMP_INFIX "%" G_GINT64_FORMAT, target, g_get_real_time());
    return skep_fs_make_folder(stamp, error);
}

bool skep_trash_is_file_path(const char *path) {
    return is_entry(path) && !strchr(strrchr(path, '/'), '-');
}

const char *skep_trash_path(const char *home, const SkepFileStatus *file, SkepArena *arena) {
    return skep_arena_printf(arena, "%s/%s", skep_trash_folder(home, arena), skep_trash_name(file, arena));
}

bool skep_trash_is_forbidden(SkepTxn *txn, const char *folder, int64_t database_id) {
    if (txn->catalog->shared) {
        SkepTxn shared = skep_txn_begin(txn->catalog->shared, SKEP_TXN_READ, txn->arena);
        bool is_forbidden = skep_trash_is_forbidden(&shared, folder, 0);
        if (!skep_txn_end(&shared, skep_txn_error(txn)) || is_forbidden)
            return true;
    }
    SkepArenaMark mark = skep_arena_mark(txn->arena);
    SkepNameList locations = skep_read_database_locations(txn, database_id);
    bool forbidden = skep_fs_may_be_within(skep_catalog_warehouse(txn->catalog), folder);
    for (uint32_t i = 0; i < locations.n_names && !forbidden; i++) {
        const char *path = skep_fs_path(locations.names[i], txn->arena, NULL);
        forbidden = path && skep_fs_may_be_within(path, folder);
    }
    skep_arena_release(txn->arena, mark);
    return forbidden;
}

/* Emptying it would empty whatever it points to. */
static bool check_is_no_link(const char *folder, GError **error) {
    return !g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ||
           skep_fail(error, SKEP_ERROR_IO, "The trash folder %s is a symbolic link", folder);
}

void skep_trash_register(SkepTxn *txn, const char *home) {
    /* A session's own folder goes when it ends; any other is left to the server's janitor. */
    if (txn->catalog->shared) {
        if (skep_fs_is_within(home, skep_catalog_warehouse(txn->catalog)))
            return;
        SkepTxn shared = skep_txn_begin(txn->catalog->shared, SKEP_TXN_CHANGE, txn->arena);
        skep_trash_register(&shared, home);
        g_autoptr(GError) error = NULL;
        if (!skep_txn_end(&shared, &error))
            skep_txn_fail(txn, error->code, "%s", error->message);
        return;
    }
    const char *folder = skep_trash_folder(home, txn->arena);
    check_is_no_link(folder, skep_txn_error(txn));
    if (!skep_txn_run(txn, "SELECT 1 FROM SKEP_TRASH WHERE FOLDER = %s", folder).n_rows)
        skep_txn_run(txn, "INSERT INTO SKEP_TRASH (FOLDER, DUE) VALUES (%s, %ld)", folder,
                     skep_now_seconds() + txn->catalog->options.trash_seconds);
}

/* On S3, the same bytes may have had the same name in the same second, and so the same identity. Had they
 * been written by a statement, the name would be its own. */
static bool may_have_twin(const char *path) {
    return skep_fs_moves_by_copying(path) &&
           !g_regex_match_simple("/[0-9a-f]{13}-[0-9a-f]{8}-[^/]*$", path, 0, 0);
}

void skep_trash_files(SkepIntent *intent, SkepTxn *txn, const char *home, SkepFileList files) {
    for (uint32_t i = 0; i < files.n_files; i++) {
        const SkepFileStatus *file = &files.files[i];
        const char *target = skep_trash_path(home, file, txn->arena);
        if (may_have_twin(file->path) && skep_fs_kind(target, skep_txn_error(txn)))
            target = skep_arena_printf(txn->arena, "%s-%s", target, intent->id);
        skep_intent_add_step(intent, txn, (SkepStep){SKEP_STEP_MOVE, file->path, target});
    }
    if (files.n_files)
        skep_trash_register(txn, home);
}

const char *skep_trash_whole_folder(SkepIntent *intent, SkepTxn *txn, const char *home, const char *folder) {
    SkepFileKind kind;
    if (!skep_fs_stat(folder, &kind, NULL, skep_txn_error(txn)) || kind == SKEP_FS_ABSENT)
        return NULL;
    g_autofree char *parent = g_path_get_dirname(folder), *name = g_path_get_basename(folder);
    g_autofree char *label = g_str_to_ascii(name, "C");
    home = home ? home : parent;
    const char *target = skep_arena_printf(txn->arena, "%s/%s-%u-%.64s", skep_trash_folder(home, txn->arena),
                                           intent->id, intent->n_steps, g_strdelimit(label, "/", '_'));
    skep_intent_add_step(intent, txn, (SkepStep){SKEP_STEP_MOVE, folder, target});
    skep_trash_register(txn, home);
    return target;
}

static bool is_due(const SkepCatalog *catalog, SkepFileStatus entry, int64_t now_seconds) {
    SkepFileKind kind;
    return (entry.change_nanos || skep_fs_stat(entry.path, &kind, &entry, NULL)) &&
           entry.change_nanos / 1000000000 + catalog->options.trash_seconds <= now_seconds;
}

static bool expire_folder(SkepCatalog *catalog, const char *folder, int64_t now_seconds, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GError) failure = NULL;
    SkepFileList entries = {0};
    if (check_is_no_link(folder, &failure))
        skep_fs_list(folder, SKEP_LIST_ENTRIES, arena, &entries, &failure);
    /* Backwards, so that a stamp comes before its entry. */
    g_autoptr(GHashTable) stamped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = entries.n_files; i-- > 0;) {
        const char *path = entries.files[i].path, *infix = g_strrstr(path, STAMP_INFIX);
        if (is_due(catalog, entries.files[i], now_seconds) && !g_hash_table_contains(stamped, path))
            skep_fs_remove(path, failure ? NULL : &failure);
        else if (infix)
            g_hash_table_add(stamped, g_strndup(path, (size_t)(infix - path)));
    }

    /* Looked at again under the lock, because a commit may be about to add to it. */
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    skep_intents_settle(&txn, NULL, now_seconds, NULL);
    if (skep_txn_ok(&txn))
        skep_fs_remove_if_empty(folder);
    if (skep_fs_kind(folder, skep_txn_error(&txn)) || skep_intents_pending(&txn, folder))
        skep_txn_run(&txn, "UPDATE SKEP_TRASH SET DUE = %ld WHERE FOLDER = %s",
                     now_seconds + catalog->options.trash_seconds / 4, folder);
    else
        skep_txn_run(&txn, "DELETE FROM SKEP_TRASH WHERE FOLDER = %s", folder);
    if (!skep_txn_end(&txn, error))
        return false;
    return !failure || skep_fail(error, SKEP_ERROR_IO, "%s", failure->message);
}

bool skep_trash_expire(SkepCatalog *catalog, int64_t now_seconds, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepRows due = skep_txn_run(&txn, "SELECT FOLDER FROM SKEP_TRASH WHERE DUE <= %ld", now_seconds);
    /* A step knows that it was done by finding its target, so nothing expires while one may be repeated. */
    if (due.n_rows && skep_intents_pending(&txn, NULL))
        due.n_rows = 0;
    bool ok = skep_txn_end(&txn, error) && skep_removals_expire(catalog, now_seconds, error);
    for (uint32_t i = 0; ok && i < due.n_rows; i++)
        ok = expire_folder(catalog, due.cells[i], now_seconds, error);
    return ok;
}
