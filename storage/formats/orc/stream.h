/* A range of an ORC file, read and decompressed a chunk at a time. Errors do not name the file. */
#pragma once

#include "storage/formats/orc/spec.h"
#include "storage/fs/fs.h"

/* More than any run takes. So many bytes past the end may be read, so a decoder checks once for each run. */
#define SKEP_ORC_RUN_BYTES 4608

typedef struct {
    SkepInput *input;
    SkepCompression compression;
    size_t chunk_bytes; /* the most that a chunk holds */
    SkepBudget *budget;
} SkepOrcSource;

typedef struct {
    uint64_t offset, n_bytes;
} SkepOrcExtent;

/* Initialise `source` and `extent`, and zero the rest. */
typedef struct {
    const SkepOrcSource *source;
    SkepOrcExtent extent;
    const uint8_t *at, *end; /* the bytes that are ready; the reader moves `at` */

    SkepBuffer plain, stored;
    SkepOrcExtent held;       /* the part of the extent that is in `stored` */
    uint64_t last, next;      /* where in the extent the last chunk started, and the next one does */
    size_t n_last, n_to_skip; /* the bytes before `end` that are the last chunk's; and of a pending seek */
} SkepOrcStream;

void skep_orc_stream_clear(SkepOrcStream *stream);

/* Makes `n_bytes` ready. Those that were ready before may move. */
bool skep_orc_stream_need(SkepOrcStream *stream, size_t n_bytes, GError **error);
/* Makes some bytes ready, and returns a place past `at` before which every run that starts is whole. */
const uint8_t *skep_orc_stream_runs(SkepOrcStream *stream, GError **error);

SKEP_INLINE size_t skep_orc_stream_n_positions(const SkepOrcStream *stream) {
    return stream->source->compression == SKEP_COMPRESSION_NONE ? 1 : 2;
}

/* Moves to a position of a row index. It reads nothing. */
void skep_orc_stream_seek(SkepOrcStream *stream, const uint64_t *positions);

/* The message that an extent holds, allocated in `heap`. */
void *skep_orc_read_message(const SkepOrcSource *source, SkepOrcExtent extent,
                            const ProtobufCMessageDescriptor *descriptor, SkepHeap *heap, GError **error);
