/* Statements store their locations resolved, so a link that is found later was made later. */
#include "storage/table/confine.h"

#include "storage/fs/links.h"

static bool is_trusted(const SkepCatalog *catalog, const char *path) {
    return skep_fs_is_within(path, skep_catalog_warehouse(catalog)) ||
           (catalog->shared ? is_trusted(catalog->shared, path) : !catalog->options.is_guarded);
}

static bool refuse(const char *path, GError **error) {
    return skep_fail(
        error, SKEP_ERROR_DENIED,
        "Permission denied: %s is reached through a symbolic link, which is followed only within a "
        "table's own folder",
        path);
}

bool skep_confine_folder(const SkepCatalog *catalog, const char *folder, GError **error) {
    if (is_trusted(catalog, folder))
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char *resolved = skep_fs_resolve(folder, arena, error);
    return resolved && (g_str_equal(resolved, folder) || refuse(folder, error));
}

bool skep_confine_files(const SkepCatalog *catalog, const char *folder, SkepFileList files, GError **error) {
    if (is_trusted(catalog, folder))
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (uint32_t i = 0; i < files.n_files; i++, skep_arena_reset(arena)) {
        const char *resolved = skep_fs_resolve_file(&files.files[i], arena, error);
        if (!resolved || !skep_fs_is_within(resolved, folder))
            return resolved && refuse(files.files[i].path, error);
    }
    return true;
}

static bool confine_parent(const SkepCatalog *catalog, const char *path, GError **error) {
    if (is_trusted(catalog, path))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    return skep_confine_folder(catalog, parent, error);
}

bool skep_confine_step(const SkepCatalog *catalog, SkepStep step, GError **error) {
    if (!confine_parent(catalog, step.source, error))
        return false;
    if (step.action == SKEP_STEP_CONSUME || step.action == SKEP_STEP_PRUNE)
        return true;
    if (!is_trusted(catalog, step.source) && is_trusted(catalog, step.target))
        return skep_fail(error, SKEP_ERROR_DENIED,
                         "Permission denied: %s cannot be moved into the warehouse, where links are trusted; "
                         "copy its rows with INSERT",
                         step.source);
    return confine_parent(catalog, step.target, error);
}
