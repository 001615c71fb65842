/* Tables of this format can be defined, and not yet read or written. */
#include "storage/formats/avro/avro.h"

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

const SkepFormat skep_avro_format = {
    .name = "AVRO",
    .input_format = "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
    .serde = "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
    .recognises = recognises,
    .index_new = index_new,
    .writer_open = writer_open,
};
