/* Tables of this format can be defined, and not yet read or written. */
#include "storage/formats/sequence/sequence.h"

static SkepFileIndex *index_new(const SkepLayout *layout, const SkepFileStatus *file G_GNUC_UNUSED,
                                SkepInput *input G_GNUC_UNUSED, GError **error) {
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "Reading %s is not supported",
                   layout->format->name);
    return NULL;
}

static void *writer_open(const SkepWriteSpec *spec, GError **error) {
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "Writing %s is not supported",
                   spec->layout->format->name);
    return NULL;
}

static bool recognises(const uint8_t *head G_GNUC_UNUSED, size_t n_bytes G_GNUC_UNUSED) {
    return false;
}

const SkepFormat skep_sequence_format = {
    .name = "SEQUENCEFILE",
    .input_format = "org.apache.hadoop.mapred.SequenceFileInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
    .serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    .recognises = recognises,
    .index_new = index_new,
    .writer_open = writer_open,
};
