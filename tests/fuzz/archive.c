/* The input is the _index of a Hadoop archive, whose members are then listed and read. */
#include "storage/fs/archive.h"
#include "tests/fuzz/fuzz.h"

static void put(const char *path, const void *bytes, size_t n_bytes) {
    bool ok = g_file_set_contents_full(path, bytes, (gssize)n_bytes, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    g_assert(ok);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes) {
    static const char part[100] = "rows";
    if (n_bytes == 0)
        return -1;
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char *master = skep_arena_printf(arena, "%zu \n0 0 0 %zu \n", n_bytes % 3 + 1, n_bytes);
    g_mkdir_with_parents("data.har", 0700);
    put("data.har/_masterindex", master, strlen(master));
    put("data.har/_index", bytes, n_bytes);
    put("data.har/part-0", part, sizeof part);
    g_autofree char *folder = g_get_current_dir();
    g_autoptr(GError) error = NULL;
    SkepFileList files;
    bool ok = skep_archive_list(&(SkepArchive){0}, skep_arena_printf(arena, "har:%s/data.har", folder), arena,
                                &files, &error);
    for (uint32_t i = 0; ok && i < files.n_files; i++) {
        g_autoptr(SkepInput) input = skep_input_open(&files.files[i], &error);
        ok = input && skep_input_read(input, 0, skep_arena_alloc(arena, files.files[i].size + 1),
                                      files.files[i].size, &error);
    }
    g_assert(ok == !error);
    return 0;
}
