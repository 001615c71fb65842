/* dfs -cat, -text, -head and -tail. The files are joined, and then cut into rows at line ends. */
#include "server/commands/dfs/dfs.h"
#include "storage/formats/codecs/hadoop.h"

#define END_BYTES 1024 /* that -head and -tail show */

typedef struct {
    SkepBudget budget;
    SkepBytes text, packed;
} Contents;

static void clear_contents(Contents *contents) {
    skep_bytes_clear(&contents->text);
    skep_bytes_clear(&contents->packed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, clear_contents)

static bool is_verb(const SkepDfs *dfs, const char *name) {
    return g_str_equal(dfs->verb->name, name);
}

static bool starts_with(const SkepBytes *bytes, const char *magic) {
    return bytes->size >= strlen(magic) && memcmp(bytes->buffer.data, magic, strlen(magic)) == 0;
}

static bool unpack(const SkepDfsItem *item, Contents *contents, GError **error) {
    const SkepBytes *packed = &contents->packed;
    const SkepHadoopCodec *codec = skep_codec_by_path(starts_with(packed, "\x1f\x8b") ? ".gz" : item->path);
    if (starts_with(packed, "SEQ\x06") || starts_with(packed, "Obj\x01"))
        return skep_fail(
            error, SKEP_ERROR_UNSUPPORTED,
            "dfs -text of a SequenceFile or an Avro file is not supported: read %s through a table",
            item->shown);
    if (!codec)
        return skep_bytes_append(&contents->text, &contents->budget, packed->buffer.data, packed->size,
                                 error);
    g_autoptr(SkepInflater) inflater = skep_inflater_new(codec, item->path, &contents->budget);
    return skep_inflate_all(inflater, packed->buffer.data, packed->size, &contents->text, error);
}

static bool add_file(SkepDfs *dfs, const SkepDfsItem *item, Contents *contents, GError **error) {
    if (item->details->is_folder)
        return skep_dfs_fail(dfs, item->shown, "Is a directory", error);
    uint64_t size = item->details->status.size;
    uint64_t n_bytes = is_verb(dfs, "head") || is_verb(dfs, "tail") ? MIN(size, END_BYTES) : size;
    if (contents->text.size + n_bytes > SKEP_DFS_MAX_OUTPUT_BYTES)
        return skep_dfs_fail_output(dfs, error);
    if (!n_bytes)
        return true;
    contents->packed.size = 0;
    SkepBytes *into = is_verb(dfs, "text") ? &contents->packed : &contents->text;
    g_autoptr(SkepInput) input = skep_input_open(&item->details->status, error);
    uint8_t *room = input ? skep_bytes_room(into, &contents->budget, n_bytes, error) : NULL;
    if (!room || !skep_input_read(input, is_verb(dfs, "tail") ? size - n_bytes : 0, room, n_bytes, error))
        return false;
    into->size += n_bytes;
    return into == &contents->text || unpack(item, contents, error);
}

static bool print_lines(SkepDfs *dfs, const SkepBytes *text, GError **error) {
    const char *bytes = text->buffer.data;
    for (size_t start = 0, end = 0; start < text->size; start = ++end) {
        while (end < text->size && bytes[end] != '\n' && bytes[end] != '\r')
            end++;
        g_autofree char *line = g_utf8_make_valid(bytes + start, (gssize)(end - start));
        if (!skep_dfs_print(dfs, error, "%s", line))
            return false;
        end += end + 1 < text->size && bytes[end] == '\r' && bytes[end + 1] == '\n';
    }
    return true;
}

static bool show(SkepDfs *dfs, GError **error) {
    /* Room for both buffers while they double. */
    g_auto(Contents) contents = {.budget.limit_bytes = 6 * SKEP_DFS_MAX_OUTPUT_BYTES};
    g_autoptr(GError) failure = NULL;
    SkepDfsItems items = {0};
    bool ok = skep_dfs_expand(dfs, 0, dfs->arguments.n_names, 0, &items, &failure);
    for (uint32_t i = 0; ok && i < items.n_items; i++)
        ok = !g_cancellable_set_error_if_cancelled(dfs->command->request->cancellable, &failure) &&
             add_file(dfs, &items.items[i], &contents, &failure);
    if (g_error_matches(failure, SKEP_ERROR, SKEP_ERROR_MEMORY))
        return skep_dfs_fail_output(dfs, error);
    if (!ok)
        g_propagate_error(error, g_steal_pointer(&failure));
    return ok && print_lines(dfs, &contents.text, error);
}

// clang-format off
const SkepDfsVerb skep_dfs_reading_verbs[] = {
    {.name = "cat", .options = "", .min_arguments = 1, .run = show},
    {.name = "text", .options = "", .min_arguments = 1, .run = show},
    {.name = "head", .options = "", .min_arguments = 1, .max_arguments = 1, .run = show},
    {.name = "tail", .options = "", .min_arguments = 1, .max_arguments = 1, .run = show},
    {0},
};
// clang-format on
