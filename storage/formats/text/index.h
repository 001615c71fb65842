/* Divides a text file into blocks. */
#pragma once

#include "storage/formats/text/source.h"

typedef struct {
    SkepFileIndex base;
    const SkepHadoopCodec *codec;
    bool is_encoded; /* otherwise than in UTF-8 */
    /* The records are within these, unless the file is a stream: compressed or in another encoding, and so
     * read from its start as one block, or in ranges of bzip2. */
    uint64_t start, end;
    /* A block owns the records that start in it. */
    bool starts_with_records; /* each block does */
    uint64_t *block_starts, *block_bytes;
    int64_t *block_rows;
    /* If only stretches of the file are read: block i has those from `first_stretches[i]` to the next's. */
    SkepByteRange *stretches;
    uint32_t *first_stretches;
    const char *remark; /* on the header or the last line */
} SkepTextIndex;

static inline bool skep_text_is_stream(const SkepTextIndex *index) {
    return index->codec || index->is_encoded;
}

bool skep_text_recognises(const uint8_t *head, size_t n_bytes);
SkepFileIndex *skep_text_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                   GError **error);
void skep_text_index_free(SkepFileIndex *index);

/* From the start of the records to their end. */
SkepTextSource skep_text_source_of(const SkepTextIndex *index, const SkepFileStatus *file, SkepInput *input,
                                   const SkepTextFraming *framing);
