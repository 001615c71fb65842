/* Each file has a jvm/host/TableWriter.java, which is given rows and answers with the file's next bytes. */
#include "storage/formats/text/writer.h"
#include "storage/formats/codecs/hadoop.h"
#include "storage/formats/java/parts.h"

typedef struct {
    const SkepWriteSpec *spec;
    SkepJavaHandler *handler;
    SkepArena *arena;
    const SkepType **types;
} Writer;

const char *skep_java_file_suffix(const SkepLayout *layout) {
    static const char *const plain_text[] = {"org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
                                             "org.apache.hadoop.hive.ql.io.IgnoreKeyTextOutputFormat", NULL};
    return g_strv_contains(plain_text, skep_layout_property(layout, SKEP_JAVA_OUTPUT_KEY))
               ? skep_text_file_suffix(layout)
               : NULL;
}

static bool exchange(Writer *writer, SkepJavaMessage request, GError **error) {
    const SkepType *binary = skep_type(SKEP_TYPE_BINARY);
    SkepJavaMessage reply = {.n_columns = 1, .types = &binary};
    request.n_columns = writer->spec->layout->n_fields;
    request.types = writer->types;
    if (!skep_java_handler_call(writer->handler, &request, writer->arena, &reply, error)) {
        g_prefix_error(error, "Cannot write %s: ", writer->spec->path);
        return false;
    }
    SkepValue bytes = reply.n_rows ? skep_vector_value(reply.columns[0], 0) : (SkepValue){.is_null = true};
    bool ok = bytes.is_null || !bytes.length ||
              skep_output_write(writer->spec->output, bytes.bytes, bytes.length, error);
    skep_arena_reset(writer->arena);
    return ok;
}

void *skep_java_writer_open(const SkepWriteSpec *spec, GError **error) {
    const SkepLayout *layout = spec->layout;
    /* Any user may set the codec, so it must be one of ours, and not a class of their choice. */
    if (!skep_output_codec(layout, &(const SkepHadoopCodec *){NULL}, error))
        return NULL;
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){.spec = spec,
                       .handler = skep_java_open_classes(layout, spec->environment, "TableWriter", error),
                       .arena = skep_arena_new(),
                       .types = g_new(const SkepType *, layout->n_fields)};
    for (uint32_t i = 0; i < layout->n_fields; i++)
        writer->types[i] = layout->fields[i].type;
    const char *location = skep_fs_location(spec->path, writer->arena);
    if (!writer->handler ||
        !exchange(writer, skep_java_first_request(layout, 1, &location, writer->arena), error))
        g_clear_pointer(&writer, skep_java_writer_close);
    return writer;
}

bool skep_java_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    uint32_t n_fields = writer->spec->layout->n_fields;
    const SkepVector **columns = skep_arena_new0(writer->arena, const SkepVector *, n_fields);
    for (uint32_t i = 0; i < n_fields; i++)
        if (!(columns[i] = skep_batch_column(batch, i, error)))
            return false;
    return !batch->n_rows ||
           exchange(writer, (SkepJavaMessage){.n_rows = batch->n_rows, .columns = columns}, error);
}

bool skep_java_writer_finish(void *state, GError **error) {
    return exchange(state, (SkepJavaMessage){0}, error);
}

void skep_java_writer_close(void *state) {
    Writer *writer = state;
    skep_java_handler_free(writer->handler);
    skep_arena_free(writer->arena);
    g_free(writer->types);
    g_free(writer);
}
