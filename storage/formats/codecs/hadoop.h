/* Hadoop's compression codecs, as text files, SequenceFiles and RCFiles use them. What each makes of a buffer
 * is a whole stream, and streams laid end to end are a stream too. */
#pragma once

#include "storage/formats/compression.h"
#include "storage/formats/serde.h"

typedef struct {
    const char *class_name;
    const char *suffix; /* of a text file: ".gz" */
    SkepCompression compression;
    bool is_framed; /* in blocks that follow their sizes */
} SkepHadoopCodec;

/* Settings, which a format that calls skep_output_codec() lists among its property keys. */
#define SKEP_COMPRESS_OUTPUT_KEY "hive.exec.compress.output"
#define SKEP_OUTPUT_CODEC_KEY "mapreduce.output.fileoutputformat.compress.codec"

/* Fails with SKEP_ERROR_UNSUPPORTED. */
const SkepHadoopCodec *skep_codec_by_class(const char *class_name, GError **error);
/* NULL if the name ends in no codec's suffix. */
const SkepHadoopCodec *skep_codec_by_path(const char *path);
/* The codec for new files; NULL if they are not compressed. */
bool skep_output_codec(const SkepLayout *layout, const SkepHadoopCodec **codec, GError **error);

/* Appends to `out`. The input is under 1 GB. */
bool skep_codec_compress(const SkepHadoopCodec *codec, const void *in, size_t n_in, SkepBytes *out,
                         SkepBudget *budget, GError **error);

/* Decompresses, for one thread. It is worth keeping between buffers. Input must be padded. */
typedef struct SkepInflater SkepInflater;

/* `path` is borrowed, and named in errors. */
SkepInflater *skep_inflater_new(const SkepHadoopCodec *codec, const char *path, SkepBudget *budget);
void skep_inflater_free(SkepInflater *inflater);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepInflater, skep_inflater_free)

/* Appends all that a whole stream holds, and fails if that would take `out` past 2 GB. */
bool skep_inflate_all(SkepInflater *inflater, const void *in, size_t n_in, SkepBytes *out, GError **error);
/* Appends a piece, and says how much input that used. If it neither uses nor appends, it needs more input, or
 * with `is_last` has finished. */
bool skep_inflate_piece(SkepInflater *inflater, const void *in, size_t n_in, bool is_last, size_t *n_used,
                        SkepBytes *out, GError **error);
/* For bzip2, which can be read from any block: as skep_bzip2_join(). */
size_t skep_inflater_join(SkepInflater *inflater, const void *in, size_t n_in);
