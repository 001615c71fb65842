/* A file system without owners and modes is described as Hadoop describes S3. */
#include "storage/fs/driver.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool describe_plainly(const char *path, bool inside, SkepArena *arena, SkepDetailsList *out,
                             GError **error) {
    SkepFileList files = {1, &(SkepFileStatus){.path = path}};
    if (inside && !skep_fs_list(path, SKEP_LIST_ENTRIES, arena, &files, error))
        return false;
    for (SkepFileStatus *file = files.files; file < files.files + files.n_files; file++) {
        SkepFileKind kind = SKEP_FS_FILE;
        if (!file->size && !skep_fs_stat(file->path, &kind, file, error))
            return false;
        SkepFileDetails details = {.status = *file,
                                   .is_folder = kind == SKEP_FS_FOLDER,
                                   .modified_nanos = file->change_nanos,
                                   .mode = kind == SKEP_FS_FOLDER ? ACCESSPERMS : DEFFILEMODE,
                                   .n_replicas = 1,
                                   .owner = g_get_user_name(),
                                   .group = g_get_user_name()};
        if (kind != SKEP_FS_ABSENT)
            skep_arena_append(arena, out->entries, out->n_entries, details);
    }
    return true;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const SkepFileDetails *)a)->status.path, ((const SkepFileDetails *)b)->status.path);
}

bool skep_fs_describe(const char *path, bool inside, SkepArena *arena, SkepDetailsList *out, GError **error) {
    const SkepFsDriver *driver = skep_fs_driver(path);
    *out = (SkepDetailsList){0};
    if (!(driver->describe ? driver->describe : describe_plainly)(path, inside, arena, out, error))
        return false;
    if (out->n_entries > 1)
        qsort(out->entries, out->n_entries, sizeof *out->entries, compare_paths);
    return true;
}

bool skep_fs_alter(const char *path, const SkepFileChange *change, GError **error) {
    const SkepFsDriver *driver = skep_fs_driver(path);
    return !driver->alter || driver->alter(path, change, error);
}

/* The union of the bits of the letters at `*at`, which it passes. */
static uint32_t take_letters(const char **at, const char *letters, const uint32_t *bits) {
    uint32_t all = 0;
    for (const char *letter; **at && (letter = strchr(letters, **at)); (*at)++)
        all |= bits[letter - letters];
    return all;
}

uint32_t skep_fs_changed_mode(const char *change, uint32_t mode, bool is_folder) {
    guint64 number;
    if (g_ascii_string_to_unsigned(change, 8, 0, S_ISVTX | ACCESSPERMS, &number, NULL))
        return strlen(change) >= strlen("755") ? (uint32_t)number : SKEP_NO_MODE;
    uint32_t searchable = is_folder || mode & 0111 ? 0111 : 0;
    for (const char *at = change;; at++) {
        uint32_t whose = take_letters(
            &at, "ugoa", (const uint32_t[]){S_IRWXU, S_IRWXG, S_IRWXO | S_ISVTX, ACCESSPERMS | S_ISVTX});
        char action = *at++;
        if (!action || !strchr("+-=", action))
            return SKEP_NO_MODE;
        whose = whose ? whose : ACCESSPERMS | S_ISVTX;
        uint32_t bits =
            whose & take_letters(&at, "rwxXt", (const uint32_t[]){0444, 0222, 0111, searchable, S_ISVTX});
        mode = action == '-' ? mode & ~bits : (action == '=' ? mode & ~whose : mode) | bits;
        if (*at != ',')
            return *at ? SKEP_NO_MODE : mode;
    }
}
