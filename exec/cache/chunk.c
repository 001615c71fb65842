/* A chunk is its header, its windows and dictionaries in the order they came, and a table of where they are:
 * a Window for each window, then an offset for each dictionary. */
#include "exec/cache/chunk.h"

#include "common/codec.h"

#include <xxhash.h>

#define MAX_CHUNK_BYTES ((size_t)256 << 20)
#define ALIGNMENT 64
#define PREFETCHED_BYTES 2048

/* Flat strings get a dictionary until it outgrows these. */
#define MAX_ENTRIES 4096
#define MAX_ENTRY_BYTES 256
#define N_SLOTS ((size_t)MAX_ENTRIES * 2)

typedef struct {
    uint32_t offset;
    uint32_t dictionary; /* counted from 1; 0 if the window holds values */
} Window;

typedef struct {
    uint16_t slots[N_SLOTS]; /* an entry's number + 1 */
    SkepString entries[MAX_ENTRIES + SKEP_PADDING_BYTES / sizeof(SkepString)];
    uint32_t n_entries;
} Interner;

struct SkepChunkWriter {
    SkepBudget *budget;
    SkepBuffer bytes;
    size_t n_bytes;
    uint64_t n_rows;
    GArray *windows, *dictionaries;

    uint64_t given_id; /* of the last dictionary that came with a window, and its number here */
    uint32_t given_number;

    SkepBuffer interner;
    SkepHeap entry_bytes;
    uint32_t own_number; /* of the interner's dictionary, once a window uses it */
    bool too_many_values;
};

static size_t aligned(size_t n_bytes) {
    return (n_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void start_chunk(SkepChunkWriter *writer) {
    writer->n_bytes = aligned(sizeof(SkepChunk));
    writer->n_rows = writer->given_id = writer->own_number = 0;
    writer->too_many_values = false;
    g_array_set_size(writer->windows, 0);
    g_array_set_size(writer->dictionaries, 0);
    skep_buffer_clear(&writer->interner);
    skep_heap_clear(&writer->entry_bytes);
}

SkepChunkWriter *skep_chunk_writer_new(SkepBudget *budget) {
    SkepChunkWriter *writer = g_new0(SkepChunkWriter, 1);
    writer->budget = writer->entry_bytes.budget = budget;
    writer->windows = g_array_new(FALSE, FALSE, sizeof(Window));
    writer->dictionaries = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    start_chunk(writer);
    return writer;
}

void skep_chunk_writer_free(SkepChunkWriter *writer) {
    if (!writer)
        return;
    start_chunk(writer);
    skep_buffer_clear(&writer->bytes);
    g_array_unref(writer->windows);
    g_array_unref(writer->dictionaries);
    g_free(writer);
}

/* Returns the offset of `n_bytes` more, or 0 if there is no room. */
static uint32_t extend(SkepChunkWriter *writer, size_t n_bytes) {
    size_t offset = writer->n_bytes, end = aligned(offset + n_bytes);
    if (end > MAX_CHUNK_BYTES ||
        !skep_buffer_grow(&writer->bytes, writer->budget, end, MIN(offset, writer->bytes.capacity), NULL))
        return 0;
    writer->n_bytes = end;
    return (uint32_t)offset;
}

static uint32_t write_vector(SkepChunkWriter *writer, const SkepVector *vector, SkepArena *scratch) {
    const SkepVector *prepared = skep_codec_prepare(scratch, vector);
    uint32_t offset = extend(writer, skep_codec_size(prepared));
    if (offset)
        skep_codec_write(prepared, (char *)writer->bytes.data + offset);
    return offset;
}

static size_t first_slot(const SkepString *string) {
    uint64_t rest = string->length <= SKEP_STRING_INLINE_BYTES ? string->words[1]
                                                               : XXH3_64bits(string->pointer, string->length);
    uint64_t mixed = string->words[0] * UINT64_C(0x9E3779B97F4A7C15) + rest;
    return ((mixed ^ mixed >> 32) * UINT64_C(0xD6E8FEB86659FD93) >> 40) % N_SLOTS;
}

/* The string's code, or -1 if the dictionary cannot take it. */
static int32_t intern(SkepChunkWriter *writer, const SkepString *string, uint32_t max_entries) {
    Interner *interner = writer->interner.data;
    size_t slot = first_slot(string);
    for (; interner->slots[slot]; slot = (slot + 1) % N_SLOTS)
        if (skep_string_equal(&interner->entries[interner->slots[slot] - 1], string))
            return interner->slots[slot] - 1;
    if (interner->n_entries >= max_entries || string->length > MAX_ENTRY_BYTES)
        return -1;
    SkepString entry = *string;
    if (entry.length > SKEP_STRING_INLINE_BYTES) {
        char *copy = skep_heap_alloc(&writer->entry_bytes, entry.length, 1, NULL);
        if (!copy)
            return -1;
        entry.pointer = memcpy(copy, string->pointer, entry.length);
    }
    interner->entries[interner->n_entries++] = entry;
    interner->slots[slot] = (uint16_t)interner->n_entries;
    return (int32_t)interner->n_entries - 1;
}

/* Codes for flat strings, or NULL if they are not worth a dictionary. */
static const SkepVector *intern_window(SkepChunkWriter *writer, const SkepVector *window,
                                       SkepArena *scratch) {
    if (writer->too_many_values ||
        (!writer->interner.data &&
         !skep_buffer_zeroed(&writer->interner, writer->budget, sizeof(Interner), NULL)))
        return NULL;
    uint32_t max_entries = (uint32_t)MIN(MAX_ENTRIES, (writer->n_rows + window->n_rows) * 3 / 4);
    SkepVector *codes = skep_vector_new(scratch, SKEP_PHYS_I16, window->n_rows);
    codes->valid = window->valid;
    const SkepString *strings = window->data;
    for (uint32_t row = 0; row < window->n_rows; row++) {
        int32_t code = skep_vector_is_null(window, row) ? 0 : intern(writer, &strings[row], max_entries);
        if (code < 0) {
            writer->too_many_values = true;
            return NULL;
        }
        ((int16_t *)codes->data)[row] = (int16_t)code;
    }
    return ((Interner *)writer->interner.data)->n_entries ? codes : NULL;
}

/* The codes of a dictionary vector, with 0 for each NULL, which stays in bounds however it is narrowed. */
static const SkepVector *plain_codes(const SkepVector *window, SkepArena *scratch) {
    SkepVector *codes = skep_vector_codes(scratch, window);
    if (codes->valid) {
        size_t n_bytes = codes->n_rows * skep_phys_size(codes->phys);
        codes->data = memcpy(skep_arena_buffer(scratch, n_bytes), codes->data, n_bytes);
        for (uint32_t row = 0; row < codes->n_rows; row++)
            if (!skep_bit_get(codes->valid, row))
                skep_store(codes->data, codes->phys, row, 0);
    }
    return codes;
}

static uint32_t add_dictionary(SkepChunkWriter *writer, uint32_t offset) {
    return g_array_append_val(writer->dictionaries, offset)->len;
}

static bool append_window(SkepChunkWriter *writer, const SkepVector *vector, SkepArena *scratch) {
    Window window = {0};
    if (vector->shape == SKEP_SHAPE_DICTIONARY && vector->dictionary->phys != SKEP_PHYS_STRING) {
        vector = skep_vector_flatten(scratch, vector);
    } else if (vector->shape == SKEP_SHAPE_DICTIONARY) {
        if (vector->dictionary_id != writer->given_id) {
            uint32_t offset = write_vector(writer, vector->dictionary, scratch);
            if (!offset)
                return false;
            writer->given_id = vector->dictionary_id;
            writer->given_number = add_dictionary(writer, offset);
        }
        window.dictionary = writer->given_number;
        vector = plain_codes(vector, scratch);
    } else if (vector->shape == SKEP_SHAPE_FLAT && vector->phys == SKEP_PHYS_STRING) {
        const SkepVector *codes = intern_window(writer, vector, scratch);
        if (codes) {
            if (!writer->own_number)
                writer->own_number = add_dictionary(writer, 0);
            window.dictionary = writer->own_number;
            vector = codes;
        }
    }
    window.offset = write_vector(writer, vector, scratch);
    g_array_append_val(writer->windows, window);
    writer->n_rows += vector->n_rows;
    return window.offset != 0;
}

bool skep_chunk_writer_append(SkepChunkWriter *writer, const SkepVector *window, SkepArena *scratch) {
    SkepArenaMark mark = skep_arena_mark(scratch);
    bool ok = append_window(writer, window, scratch);
    skep_arena_release(scratch, mark);
    return ok;
}

const SkepChunk *skep_chunk_writer_finish(SkepChunkWriter *writer, const SkepBadValues *bad_values,
                                          SkepArena *scratch) {
    if (writer->own_number) {
        const Interner *interner = writer->interner.data;
        SkepArenaMark mark = skep_arena_mark(scratch);
        uint32_t offset = write_vector(
            writer, skep_vector_wrap(scratch, SKEP_PHYS_STRING, interner->n_entries, interner->entries),
            scratch);
        skep_arena_release(scratch, mark);
        if (!offset)
            return NULL;
        g_array_index(writer->dictionaries, uint32_t, writer->own_number - 1) = offset;
    }
    size_t window_bytes = writer->windows->len * sizeof(Window);
    size_t dictionary_bytes = writer->dictionaries->len * sizeof(uint32_t);
    uint32_t table_offset = extend(writer, window_bytes + dictionary_bytes);
    if (!table_offset)
        return NULL;
    char *table = (char *)writer->bytes.data + table_offset;
    if (window_bytes)
        memcpy(table, writer->windows->data, window_bytes);
    if (dictionary_bytes)
        memcpy(table + window_bytes, writer->dictionaries->data, dictionary_bytes);
    SkepChunk *chunk = writer->bytes.data;
    *chunk = (SkepChunk){.n_rows = writer->n_rows,
                         .n_bytes = (uint32_t)writer->n_bytes,
                         .n_windows = writer->windows->len,
                         .table_offset = table_offset,
                         .bad_values = *bad_values};
    start_chunk(writer);
    return chunk;
}

const SkepVector *skep_chunk_read(SkepChunkReader *reader, uint32_t window, const SkepSelection *selection,
                                  SkepArena *arena) {
    const char *base = (const char *)reader->chunk;
    const Window *windows = (const Window *)(base + reader->chunk->table_offset);
    /* The processor's own prefetcher starts late, since a scan hops between columns. */
    if (window + 2 < reader->chunk->n_windows) {
        uint32_t start = windows[window + 1].offset,
                 end = MIN(windows[window + 2].offset, start + PREFETCHED_BYTES);
        for (uint32_t at = start; at < end; at += ALIGNMENT)
            __builtin_prefetch(base + at, 0, 2);
    }
    const SkepVector *vector = skep_codec_read(arena, base + windows[window].offset, selection);
    uint32_t number = windows[window].dictionary;
    if (!number)
        return vector;
    if (number != reader->dictionary_number) {
        const uint32_t *offsets = (const uint32_t *)(windows + reader->chunk->n_windows);
        reader->dictionary = skep_codec_read(reader->dictionary_arena, base + offsets[number - 1], NULL);
        reader->dictionary_number = number;
        reader->dictionary_id = skep_dictionary_id_new();
    }
    return skep_vector_encode(arena, skep_vector_flatten(arena, vector), reader->dictionary,
                              reader->dictionary_id);
}
