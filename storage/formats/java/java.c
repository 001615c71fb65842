/* The format, and what a layout means to Java. */
#include "jvm/cache.h"
#include "storage/formats/codecs/hadoop.h"
#include "storage/formats/java/parts.h"

#define COMPRESSION_TYPE_KEY "mapreduce.output.fileoutputformat.compress.type"

const char *skep_java_jar_path(const SkepProperty *property) {
    return g_str_has_prefix(property->key, SKEP_JAVA_JAR_PREFIX) ? strchr(property->value, '\n') + 1 : NULL;
}

void skep_java_layout_to_texts(const SkepLayout *layout, uint32_t *n_texts, const char ***texts,
                               SkepArena *arena) {
    const char *separator = ",";
    for (uint32_t i = 0; i < layout->n_fields; i++)
        if (strchr(layout->fields[i].name, ','))
            separator = "\1";
    g_autoptr(GString) names = g_string_new(NULL), types = g_string_new(NULL);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        g_string_append_printf(names, "%s%s", i ? separator : "", layout->fields[i].name);
        g_string_append_printf(types, "%s%s", i ? ":" : "", layout->fields[i].type->name);
    }
    const SkepProperty columns[] = {{"columns", skep_arena_strdup(arena, names->str)},
                                    {"columns.types", skep_arena_strdup(arena, types->str)},
                                    {"column.name.delimiter", separator}};
    /* These come last, and so win. */
    for (uint32_t i = 0; i < layout->n_properties + G_N_ELEMENTS(columns); i++) {
        const SkepProperty *pair =
            i < layout->n_properties ? &layout->properties[i] : &columns[i - layout->n_properties];
        skep_arena_append(arena, *texts, *n_texts, pair->key);
        skep_arena_append(arena, *texts, *n_texts, pair->value);
    }
}

SkepJavaMessage skep_java_first_request(const SkepLayout *layout, uint32_t n_texts, const char *const *texts,
                                        SkepArena *arena) {
    const char **all = NULL;
    uint32_t n_all = 0;
    for (uint32_t i = 0; i < n_texts; i++)
        skep_arena_append(arena, all, n_all, texts[i]);
    skep_java_layout_to_texts(layout, &n_all, &all, arena);
    return (SkepJavaMessage){.n_texts = n_all, .texts = all};
}

static const char *localize(const char *path, SkepArena *arena, GError **error) {
    if (skep_fs_is_local(path))
        return path;
    g_autofree char *cache = skep_java_cache_folder(error);
    return cache ? skep_fs_localize(path, skep_arena_printf(arena, "%s/fetched", cache), arena, error) : NULL;
}

SkepJavaHandler *skep_java_open_classes(const SkepLayout *layout, const SkepEnvironment *environment,
                                        const char *handler_name, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char **jars = skep_arena_new0(arena, const char *, layout->n_properties);
    uint32_t n_jars = 0;
    for (uint32_t i = 0; i < layout->n_properties; i++) {
        const char *path = skep_java_jar_path(&layout->properties[i]);
        if (path && !(jars[n_jars++] = localize(path, arena, error)))
            return NULL;
    }
    return skep_java_handler_open(environment, handler_name, jars, n_jars, error);
}

/* Only the InputFormat could tell. */
static bool recognises(const uint8_t *head G_GNUC_UNUSED, size_t n_bytes G_GNUC_UNUSED) {
    return true;
}

/* Whatever an OutputFormat holds back is in the JVM's heap. */
static bool writer_flush(void *state G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return true;
}

const SkepFormat skep_java_format = {
    .name = "JAVA",
    .property_keys = (const char *const[]){SKEP_COMPRESS_OUTPUT_KEY, SKEP_OUTPUT_CODEC_KEY,
                                           COMPRESSION_TYPE_KEY, "textinputformat.record.delimiter", NULL},
    .recognises = recognises,
    .index_new = skep_java_index_new,
    .index_free = skep_java_index_free,
    .block_ranges = skep_java_block_ranges,
    .reader_open = skep_java_reader_open,
    .reader_advance = skep_java_reader_advance,
    .reader_read = skep_java_reader_read,
    .reader_offsets = skep_java_reader_offsets,
    .reader_close = skep_java_reader_close,
    .file_suffix = skep_java_file_suffix,
    .writer_open = skep_java_writer_open,
    .writer_append = skep_java_writer_append,
    .writer_flush = writer_flush,
    .writer_finish = skep_java_writer_finish,
    .writer_close = skep_java_writer_close,
};
