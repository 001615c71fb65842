/* An archive is a folder. Its part files hold other files end to end, and each line of `_index` is
 * "NAME file PART OFFSET LENGTH ..." or "NAME dir ...". `_masterindex` has the version, and then lines that
 * each end with the offset at which a run of the index ends. */
#include "storage/fs/archive.h"

#include <stdlib.h>

#define MAX_INDEX_BYTES (256 << 20)
#define LAST_VERSION 3

enum { NAME, KIND, PART, OFFSET, LENGTH, N_WORDS };

bool skep_archive_is_location(const char *location) {
    return g_str_has_prefix(location, "har:");
}

/* The authority is that of the file system below, after its scheme and a dash. */
static const char *stored_path(const char *location, SkepArena *arena, GError **error) {
    static const char *const prefixes[] = {"har://file-localhost", "har://file-", "har://", "har:"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        const char *path = g_str_has_prefix(location, prefixes[i]) ? location + strlen(prefixes[i]) : "";
        if (path[0] == '/' && path[1] != '/')
            return skep_fs_path(path, arena, error);
    }
    const char *below = g_str_has_prefix(location, "har://") ? location + strlen("har://") : "";
    int length = (int)strcspn(below, "-/");
    if (below[length] == '-')
        return skep_fs_path(skep_arena_printf(arena, "%.*s://%s", length, below, below + length + 1), arena,
                            error);
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                   "The location of an archive must name the file system below it: %s", location);
    return NULL;
}

static bool fail_damaged(const SkepArchive *archive, const char *cause, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "The archive %s is damaged: %s", archive->folder, cause);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const SkepFileStatus *)a)->path, ((const SkepFileStatus *)b)->path);
}

static const SkepFileStatus *find_stored(const SkepArchive *archive, const char *name) {
    g_autofree char *path = g_build_filename(archive->folder, name, NULL);
    return archive->stored.n_files ? bsearch(&(SkepFileStatus){.path = path}, archive->stored.files,
                                             archive->stored.n_files, sizeof(SkepFileStatus), compare_paths)
                                   : NULL;
}

static char *read_index(const SkepArchive *archive, const char *name, SkepArena *arena, GError **error) {
    const SkepFileStatus *file = find_stored(archive, name);
    if (!file) {
        skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS, "The archive %s has no %s", archive->folder, name);
        return NULL;
    }
    if (file->size > MAX_INDEX_BYTES) {
        skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS, "%s is larger than %d MB", file->path,
                       MAX_INDEX_BYTES >> 20);
        return NULL;
    }
    char *text = skep_arena_new0(arena, char, file->size + 1);
    g_autoptr(SkepInput) input = skep_input_open(file, error);
    return input && skep_input_read(input, 0, text, file->size, error) ? text : NULL;
}

static bool parse_count(const char *text, uint64_t *out) {
    return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, out, NULL);
}

static bool add_member(SkepArchive *archive, const char *line, uint64_t version, SkepArena *arena,
                       GError **error) {
    g_auto(GStrv) words = g_strsplit(line, " ", N_WORDS + 1);
    bool is_whole = g_strv_length(words) >= N_WORDS;
    if (is_whole && g_str_equal(words[KIND], "dir"))
        return true;
    g_autofree char *name = !is_whole      ? NULL
                            : version == 1 ? g_strdup(words[NAME])
                                           : g_uri_unescape_string(g_strdelimit(words[NAME], "+", ' '), NULL);
    uint64_t offset, n_bytes;
    if (!name || *name != '/' || !parse_count(words[OFFSET], &offset) ||
        !parse_count(words[LENGTH], &n_bytes))
        return fail_damaged(archive, "a line of _index is malformed", error);
    const SkepFileStatus *part = find_stored(archive, words[PART]);
    if (!part || offset + n_bytes > part->size)
        return fail_damaged(archive, "a part file is missing or cut short", error);
    SkepFileStatus member = *part;
    member.path = skep_arena_printf(arena, "%s%s", archive->folder, name);
    member.size = n_bytes;
    member.part_path = part->path;
    member.part_offset = offset;
    skep_arena_append(arena, archive->members.files, archive->members.n_files, member);
    return true;
}

static bool read_members(SkepArchive *archive, SkepArena *arena, GError **error) {
    if (!skep_fs_list(archive->folder, SKEP_LIST_ENTRIES, arena, &archive->stored, error))
        return false;
    g_autoptr(SkepArena) scratch = skep_arena_new();
    char *master = read_index(archive, "_masterindex", scratch, error);
    char *index = master ? read_index(archive, "_index", scratch, error) : NULL;
    if (!index)
        return false;
    uint64_t version = g_ascii_strtoull(master, NULL, 10), index_bytes;
    const char *last_word = strrchr(g_strchomp(master), ' ');
    if (version < 1 || version > LAST_VERSION)
        return fail_damaged(archive, "_masterindex has no known version", error);
    if (!last_word || !parse_count(last_word + 1, &index_bytes) || index_bytes != strlen(index))
        return fail_damaged(archive, "_index is not as long as _masterindex says", error);
    char *rest = NULL;
    for (const char *line = strtok_r(index, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!add_member(archive, line, version, arena, error))
            return false;
    if (archive->members.n_files > 1)
        qsort(archive->members.files, archive->members.n_files, sizeof(SkepFileStatus), compare_paths);
    return true;
}

static uint32_t first_not_before(SkepFileList list, const char *path) {
    uint32_t low = 0, high = list.n_files;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(list.files[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool skep_archive_list(SkepArchive *archive, const char *location, SkepArena *arena, SkepFileList *out,
                       GError **error) {
    *out = (SkepFileList){0};
    const char *path = stored_path(location, arena, error);
    if (!path)
        return false;
    const char *prefix = skep_arena_printf(arena, "%s/", path), *suffix = g_strrstr(prefix, ".har/");
    if (!suffix)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "%s has no folder named *.har", location);
    const char *folder = skep_arena_strndup(arena, prefix, (size_t)(suffix - prefix) + strlen(".har"));
    if (g_strcmp0(folder, archive->folder) != 0) {
        SkepArchive next = {.folder = folder};
        if (!read_members(&next, arena, error))
            return false;
        *archive = next;
    }
    SkepFileList all = archive->members;
    for (uint32_t i = first_not_before(all, prefix);
         i < all.n_files && g_str_has_prefix(all.files[i].path, prefix); i++) {
        const char *below = all.files[i].path + strlen(path);
        if (!strstr(below, "/.") && !strstr(below, "/_"))
            skep_arena_append(arena, out->files, out->n_files, all.files[i]);
    }
    return true;
}
