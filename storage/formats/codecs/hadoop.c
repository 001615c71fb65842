/* The codecs by name, and compressing. Snappy and LZ4 come in frames: the size of the plain bytes, and then
 * one or more chunks that make them up, each after its own size. */
#include "storage/formats/codecs/hadoop.h"

#define PACKAGE "org.apache.hadoop.io.compress."
#define FRAME_BYTES ((size_t)192 << 10) /* compressed, it must fit the 256 KB that Hadoop reads it into */

static const SkepHadoopCodec codecs[] = {
    {PACKAGE "DefaultCodec", ".deflate", SKEP_COMPRESSION_ZLIB, false},
    {PACKAGE "DeflateCodec", ".deflate", SKEP_COMPRESSION_ZLIB, false},
    {PACKAGE "GzipCodec", ".gz", SKEP_COMPRESSION_GZIP, false},
    {PACKAGE "BZip2Codec", ".bz2", SKEP_COMPRESSION_BZIP2, false},
    {PACKAGE "SnappyCodec", ".snappy", SKEP_COMPRESSION_SNAPPY, true},
    {PACKAGE "Lz4Codec", ".lz4", SKEP_COMPRESSION_LZ4, true},
    {PACKAGE "ZStandardCodec", ".zst", SKEP_COMPRESSION_ZSTD, false},
};

const SkepHadoopCodec *skep_codec_by_class(const char *class_name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        if (strcmp(class_name, codecs[i].class_name) == 0)
            return &codecs[i];
    }
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "The compression codec %s is not supported",
                   class_name);
    return NULL;
}

const SkepHadoopCodec *skep_codec_by_path(const char *path) {
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < G_N_ELEMENTS(codecs); i++) {
        if (g_ascii_strcasecmp(suffix, codecs[i].suffix) == 0)
            return &codecs[i];
    }
    return NULL;
}

bool skep_output_codec(const SkepLayout *layout, const SkepHadoopCodec **codec, GError **error) {
    *codec = NULL;
    if (!skep_layout_flag(layout, SKEP_COMPRESS_OUTPUT_KEY, false))
        return true;
    const char *class_name = skep_layout_property(layout, SKEP_OUTPUT_CODEC_KEY);
    *codec = class_name ? skep_codec_by_class(class_name, error) : &codecs[0];
    return *codec != NULL;
}

bool skep_codec_compress(const SkepHadoopCodec *codec, const void *in, size_t n_in, SkepBytes *out,
                         SkepBudget *budget, GError **error) {
    SkepBytes packed = {0};
    size_t done = 0;
    bool ok;
    do {
        size_t n_plain = codec->is_framed ? MIN(n_in - done, FRAME_BYTES) : n_in;
        ok = skep_compress_quickly(codec->compression, (const uint8_t *)in + done, n_plain, &packed, budget,
                                   error);
        uint32_t sizes[] = {GUINT32_TO_BE(n_plain), GUINT32_TO_BE(packed.size)};
        if (codec->is_framed && n_plain == 0) /* such a frame has no chunk */
            ok = ok && skep_bytes_append(out, budget, sizes, sizeof *sizes, error);
        else
            ok = ok && skep_bytes_append(out, budget, sizes, codec->is_framed ? sizeof sizes : 0, error) &&
                 skep_bytes_append(out, budget, packed.buffer.data, packed.size, error);
        done += n_plain;
    } while (ok && done < n_in);
    skep_bytes_clear(&packed);
    return ok;
}
