/* The column cache's unit: one field of one block, as the windows in which it was read, each encoded by
 * common/codec.h. Strings with few values are windows of codes, with each dictionary stored once. A chunk
 * holds offsets and no pointers, and starts on a 64-byte boundary. */
#pragma once

#include "storage/formats/format.h"

typedef struct {
    uint64_t n_rows;
    uint32_t n_bytes; /* with this header; a multiple of 64 */
    uint32_t n_windows;
    uint32_t table_offset;
    SkepBadValues bad_values; /* found in reading it, to be reported by every scan */
} SkepChunk;

/* Builds chunks, one after another. One thread. It reports no errors: a chunk that does not fit in the budget
 * is simply not cached. */
typedef struct SkepChunkWriter SkepChunkWriter;

SkepChunkWriter *skep_chunk_writer_new(SkepBudget *budget);
/* Also gives up a chunk that was being written. */
void skep_chunk_writer_free(SkepChunkWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepChunkWriter, skep_chunk_writer_free)

/* Appends a window of any shape. `scratch` is left as it was. After false, only free is legal. */
bool skep_chunk_writer_append(SkepChunkWriter *writer, const SkepVector *window, SkepArena *scratch);
/* The chunk, which lasts until the next append starts another; or NULL, and then only free is legal. */
const SkepChunk *skep_chunk_writer_finish(SkepChunkWriter *writer, const SkepBadValues *bad_values,
                                          SkepArena *scratch);

/* Initialise it with the first two. */
typedef struct {
    const SkepChunk *chunk;
    SkepArena *dictionary_arena; /* lasts as long as the reader */
    uint32_t dictionary_number;
    const SkepVector *dictionary;
    uint64_t dictionary_id;
} SkepChunkReader;

/* The selected rows (NULL: all) of a window. Numbers and the bytes of strings stay in the chunk. */
const SkepVector *skep_chunk_read(SkepChunkReader *reader, uint32_t window, const SkepSelection *selection,
                                  SkepArena *arena);
