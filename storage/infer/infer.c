/* The files are listed as a query would list them, so the two agree on what is hidden. */
#include "storage/infer/infer.h"

#include "storage/formats/fields.h"
#include "storage/formats/orc/orc.h"
#include "storage/formats/parquet/parquet.h"
#include "storage/formats/text/text.h"
#include "storage/infer/guess.h"
#include "storage/metastore/partition_name.h"

#define HEAD_BYTES 256
#define NOT_IN_NAMES ".:"

void skep_inferred_note(SkepInferred *table, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    skep_arena_append(table->arena, table->notes.names, table->notes.n_names,
                      skep_arena_strdup(table->arena, note));
}

bool skep_inferred_is_key(const SkepInferred *table, const char *name) {
    for (uint32_t i = 0; i < table->n_keys; i++)
        if (g_str_equal(table->keys[i].name, name))
            return true;
    return false;
}

const char *skep_infer_fold(SkepArena *arena, const char *name) {
    g_autofree char *lower = skep_fold_name(name, strlen(name));
    return skep_arena_strdup(arena, lower);
}

bool skep_infer_is_column_name(const char *name) {
    return *name && !strpbrk(name, NOT_IN_NAMES);
}

const char *skep_inferred_choose_name(SkepInferred *table, GHashTable *taken, const char *wanted,
                                      uint32_t position) {
    char *stem = *wanted ? g_strdelimit(skep_arena_strdup(table->arena, wanted), NOT_IN_NAMES, '_')
                         : skep_arena_printf(table->arena, "_c%u", position);
    char *name = stem;
    uint32_t n_uses = GPOINTER_TO_UINT(g_hash_table_lookup(taken, stem));
    while (g_hash_table_contains(taken, name) || skep_inferred_is_key(table, name))
        name = skep_arena_printf(table->arena, "%s_%u", stem, ++n_uses);
    g_hash_table_insert(taken, name, NULL);
    g_hash_table_insert(taken, stem, GUINT_TO_POINTER(n_uses));
    if (*wanted && !g_str_equal(name, wanted))
        skep_inferred_note(table, "Column %u, '%s', is named '%s'", position + 1, wanted, name);
    return name;
}

/* These keep the files of deleted rows beside the others, and a log that says which are which. */
static bool check_has_no_log(const char *path, GError **error) {
    static const struct {
        const char *folder, *kind;
    } logs[] = {{"_delta_log", "Delta Lake"}, {".hoodie", "Hudi"}};
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++) {
        g_autofree char *log = g_build_filename(path, logs[i].folder, NULL);
        if (skep_fs_kind(log, NULL) == SKEP_FS_FOLDER)
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "%s is a %s table, which is not supported", path,
                             logs[i].kind);
    }
    return true;
}

static bool list_files(const char *path, SkepArena *arena, SkepFileList *files, GError **error) {
    SkepFileKind kind;
    if (!skep_fs_stat(path, &kind, NULL, error))
        return false;
    if (kind == SKEP_FS_ABSENT)
        return skep_fail(error, SKEP_ERROR_IO, "%s does not exist", path);
    if (!check_has_no_log(path, error) || !skep_fs_list(path, SKEP_LIST_DATA, arena, files, error))
        return false;
    uint32_t n_listed = files->n_files;
    files->n_files = 0;
    for (uint32_t i = 0; i < n_listed; i++)
        if (files->files[i].size > 0)
            files->files[files->n_files++] = files->files[i];
    return files->n_files > 0 ||
           skep_fail(error, SKEP_ERROR_SEMANTIC,
                     "%s holds no data; empty files, and names that start with '.' or '_', do not count",
                     path);
}

static const SkepFormat *format_of(const SkepFileStatus *file, GError **error) {
    static const SkepFormat *const formats[] = {&skep_text_format, &skep_parquet_format, &skep_orc_format};
    uint8_t head[HEAD_BYTES];
    size_t n_bytes = MIN(file->size, sizeof head);
    g_autoptr(SkepInput) input = skep_input_open(file, error);
    if (!input || !skep_input_read(input, 0, head, n_bytes, error))
        return NULL;
    /* Text goes first, since it may start with "ORC" and knows how to tell. */
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i]->recognises(head, n_bytes))
            return formats[i];
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "%s is not Parquet, ORC or delimited text",
                   file->path);
    return NULL;
}

static bool find_format(SkepFileList files, SkepInferred *table, GError **error) {
    for (uint32_t i = 0; i < files.n_files; i++) {
        const SkepFormat *format = format_of(&files.files[i], error);
        if (!format)
            return false;
        if (table->format && format != table->format)
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "A table's files must be of one format, but %s is %s and %s is %s",
                             files.files[0].path, table->format->name, files.files[i].path, format->name);
        table->format = format;
    }
    return true;
}

/* Partitions */

/* The key=value folders with which a file's path starts below the root, as a partition's name. */
static const char *partition_of(const char *root, const SkepFileStatus *file, SkepArena *arena) {
    const char *start = file->path + strlen(root), *end = start += *start == '/';
    for (const char *at = start, *slash; (slash = strchr(at, '/')); at = slash + 1) {
        const char *equals = memchr(at, '=', (size_t)(slash - at));
        if (!equals || equals == at)
            break;
        end = slash;
    }
    return skep_arena_strndup(arena, start, (size_t)(end - start));
}

static bool name_keys(const char *partition, SkepInferred *table, GError **error) {
    g_auto(GStrv) parts = g_strsplit(partition, "/", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *key = g_uri_unescape_segment(*part, strchr(*part, '='), NULL);
        const char *name = key && g_utf8_validate(key, -1, NULL) ? skep_infer_fold(table->arena, key) : NULL;
        if (!name || !skep_infer_is_column_name(name) || skep_inferred_is_key(table, name))
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "The folder %s has a key that is repeated, or that no column can be named",
                             partition);
        skep_arena_append(table->arena, table->keys, table->n_keys, ((SkepField){.name = name}));
    }
    return true;
}

/* A number such as 01 stays text, as its folder spells it. */
static const SkepType *key_type(const SkepGuess *guess) {
    const SkepType *type = skep_guess_type(guess);
    return type->kind == SKEP_TYPE_BIGINT || type->kind == SKEP_TYPE_DATE ? type
                                                                          : skep_type(SKEP_TYPE_STRING);
}

static bool find_keys(const char *root, SkepFileList files, SkepInferred *table, GError **error) {
    SkepArena *arena = table->arena;
    if (!name_keys(partition_of(root, files.files, arena), table, error))
        return false;
    SkepGuess *guesses = skep_arena_new0(arena, SkepGuess, table->n_keys);
    SkepTable keys = {.n_partition_keys = table->n_keys, .fields = table->keys};
    for (const SkepFileStatus *file = files.files; file < files.files + files.n_files; file++) {
        const char *partition = partition_of(root, file, arena);
        const char **values = skep_partition_name_parse(&keys, partition, arena);
        if (!values && strstr(skep_arena_printf(arena, "%s/", partition), "=/"))
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "%s is in a partition with no value; NULL is spelt " SKEP_DEFAULT_PARTITION,
                             file->path);
        if (!values)
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "A table's files must lie under the same partition keys, but %s and %s do not",
                             files.files->path, file->path);
        for (uint32_t k = 0; k < table->n_keys; k++)
            if (values[k])
                skep_guess_add(&guesses[k], values[k], strlen(values[k]));
    }
    for (uint32_t k = 0; k < table->n_keys; k++)
        table->keys[k].type = key_type(&guesses[k]);
    return true;
}

bool skep_infer(const char *path, const SkepInferHints *hints, SkepInferred *table, GError **error) {
    SkepFileList files;
    if (!list_files(path, table->arena, &files, error) || !find_format(files, table, error) ||
        !find_keys(path, files, table, error))
        return false;
    table->is_one_file = g_str_equal(files.files->path, path);
    bool ok = table->format == &skep_text_format ? skep_infer_from_text(files, hints, table, error)
                                                 : skep_infer_from_footers(files, table, error);
    return ok && (table->n_fields > 0 ||
                  skep_fail(error, SKEP_ERROR_SEMANTIC, "%s has no column that a table can read", path));
}
