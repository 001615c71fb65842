/* Each block has a jvm/host/TableReader.java. A reply of its has a window of rows, or else one text: the
 * offset of bytes that it needs first. */
#include "storage/formats/java/parts.h"

#include <inttypes.h>

#define BLOCK_BYTES (32 << 20)
#define MAX_BLOCKS 4096 /* for each of which the InputFormat lists all the file's splits */
#define FIRST_FETCH_BYTES (64 << 10)
#define MAX_FETCH_BYTES (1 << 20)

typedef struct {
    const SkepReadSpec *spec;
    SkepJavaHandler *handler;
    SkepArena *arena;
    SkepArenaMark window_mark;
    SkepJavaMessage request, reply; /* the reply's last column has the offsets */
    SkepBuffer bytes;
    size_t fetch_bytes;
    bool has_ended;
} Reader;

static const char *find_option(const SkepLayout *layout, const char *key) {
    g_autofree char *setting = g_strconcat(SKEP_JAVA_SETTING_PREFIX, key, NULL);
    const char *value = skep_layout_property(layout, key);
    return value ? value : skep_layout_property(layout, setting);
}

static uint64_t number_of(const char *text) {
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static uint64_t choose_block_bytes(const SkepLayout *layout, uint64_t size) {
    if (number_of(skep_layout_property(layout, "skip.header.line.count")) ||
        number_of(skep_layout_property(layout, "skip.footer.line.count")))
        return MAX(size, 1);
    uint64_t wanted = number_of(find_option(layout, SKEP_JAVA_SPLIT_KEY));
    return MAX(wanted ? MIN(wanted, BLOCK_BYTES) : BLOCK_BYTES, size / MAX_BLOCKS + 1);
}

SkepFileIndex *skep_java_index_new(const SkepLayout *layout, const SkepFileStatus *file,
                                   SkepInput *input G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    uint64_t block_bytes = choose_block_bytes(layout, file->size);
    uint32_t n_blocks = (uint32_t)((file->size + block_bytes - 1) / block_bytes);
    size_t memory_bytes = sizeof(SkepFileIndex) + n_blocks * sizeof(uint64_t);
    SkepFileIndex *index = g_malloc(memory_bytes);
    uint64_t *sizes = (uint64_t *)(index + 1);
    for (uint32_t i = 0; i < n_blocks; i++)
        sizes[i] = MIN(block_bytes, file->size - i * block_bytes);
    *index = (SkepFileIndex){.n_blocks = n_blocks, .block_bytes = sizes, .memory_bytes = memory_bytes};
    return index;
}

void skep_java_index_free(SkepFileIndex *index) {
    g_free(index);
}

void skep_java_block_ranges(const SkepReadSpec *spec, GArray *ranges) {
    const uint64_t *sizes = spec->index->block_bytes;
    g_array_append_val(ranges, ((SkepByteRange){spec->block * sizes[0], sizes[spec->block]}));
}

static const char *spell(SkepArena *arena, uint64_t number) {
    return skep_arena_printf(arena, "%" PRIu64, number);
}

static void prepare(Reader *reader) {
    const SkepReadSpec *spec = reader->spec;
    SkepArena *arena = reader->arena;
    const SkepType **types = skep_arena_new0(arena, const SkepType *, spec->n_wanted + 1);
    g_autoptr(GString) wanted = g_string_new(NULL);
    for (uint32_t i = 0; i < spec->n_wanted; i++) {
        types[i] = spec->layout->fields[spec->wanted[i]].type;
        g_string_append_printf(wanted, "%s%u", i ? "," : "", spec->wanted[i]);
    }
    types[spec->n_wanted] = skep_type(SKEP_TYPE_BIGINT);
    const char *texts[] = {skep_fs_location(spec->file->path, arena),
                           spell(arena, spec->file->size),
                           spell(arena, spec->block),
                           spell(arena, spec->index->n_blocks),
                           spell(arena, spec->index->block_bytes[0]),
                           spell(arena, spec->window_rows),
                           skep_arena_strdup(arena, wanted->str)};
    reader->request = skep_java_first_request(spec->layout, G_N_ELEMENTS(texts), texts, arena);
    reader->request.n_columns = spec->n_wanted;
    reader->request.types = types;
    reader->reply = (SkepJavaMessage){.n_columns = spec->n_wanted + 1, .types = types};
    reader->window_mark = skep_arena_mark(arena);
}

static bool blame_file(const SkepReadSpec *spec, GError **error) {
    g_prefix_error(error, "Cannot read %s: ", spec->file->path);
    return false;
}

void *skep_java_reader_open(const SkepReadSpec *spec, GError **error) {
    SkepJavaHandler *handler = skep_java_open_classes(spec->layout, spec->environment, "TableReader", error);
    if (!handler) {
        blame_file(spec, error);
        return NULL;
    }
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){
        .spec = spec, .handler = handler, .arena = skep_arena_new(), .fetch_bytes = FIRST_FETCH_BYTES};
    prepare(reader);
    return reader;
}

void skep_java_reader_close(void *state) {
    Reader *reader = state;
    skep_java_handler_free(reader->handler);
    skep_buffer_clear(&reader->bytes);
    skep_arena_free(reader->arena);
    g_free(reader);
}

static bool call(Reader *reader, const SkepJavaMessage *request, GError **error) {
    return skep_java_handler_call(reader->handler, request, reader->arena, &reader->reply, error) ||
           blame_file(reader->spec, error);
}

/* The first are small, for the sake of a format that only looks at a header. */
static bool give_bytes(Reader *reader, GError **error) {
    const SkepReadSpec *spec = reader->spec;
    uint64_t offset = number_of(reader->reply.texts[0]);
    if (offset >= spec->file->size)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "The JVM asked for bytes past the end of %s",
                         spec->file->path);
    size_t n_bytes = MIN(reader->fetch_bytes, spec->file->size - offset);
    reader->fetch_bytes = MIN(2 * reader->fetch_bytes, MAX_FETCH_BYTES);
    if (!skep_buffer_reserve(&reader->bytes, spec->budget, n_bytes, error) ||
        !skep_input_read(spec->input, offset, reader->bytes.data, n_bytes, error))
        return false;
    skep_arena_release(reader->arena, reader->window_mark);
    const SkepType *type = skep_type(SKEP_TYPE_BINARY);
    SkepValue value = {.bytes = (const char *)reader->bytes.data, .length = (uint32_t)n_bytes};
    const SkepVector *column = skep_vector_from_values(reader->arena, type, &value, 1);
    return call(reader, &(SkepJavaMessage){.n_rows = 1, .n_columns = 1, .types = &type, .columns = &column},
                error);
}

bool skep_java_reader_advance(void *state, uint32_t *n_rows, GError **error) {
    Reader *reader = state;
    *n_rows = 0;
    if (reader->has_ended)
        return true;
    skep_arena_release(reader->arena, reader->window_mark);
    bool ok = call(reader, &reader->request, error);
    reader->request = (SkepJavaMessage){0};
    while (ok && reader->reply.n_texts)
        ok = give_bytes(reader, error);
    if (!ok)
        return false;
    if (reader->reply.n_rows > reader->spec->window_rows)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "The JVM sent too many rows of %s",
                         reader->spec->file->path);
    *n_rows = reader->reply.n_rows;
    reader->has_ended = *n_rows < reader->spec->window_rows;
    return true;
}

const SkepVector *skep_java_reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                        SkepArena *arena, GError **error G_GNUC_UNUSED) {
    const Reader *reader = state;
    uint32_t place = 0;
    while (reader->spec->wanted[place] != field)
        place++;
    const SkepVector *values = skep_vector_take(arena, reader->reply.columns[place], selection);
    return skep_type_is_integral(reader->reply.types[place]) ? skep_vector_narrow(arena, values) : values;
}

const SkepVector *skep_java_reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    return skep_vector_take(arena, reader->reply.columns[reader->spec->n_wanted], selection);
}
