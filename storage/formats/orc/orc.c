/* Gathers the parts of the format. */
#include "storage/formats/orc/orc.h"

#include "storage/formats/orc/reader.h"
#include "storage/formats/orc/stripe.h"
#include "storage/formats/orc/tail.h"
#include "storage/formats/orc/writer.h"

static bool recognises(const uint8_t *head, size_t n_bytes) {
    return n_bytes == 0 ||
           (n_bytes >= SKEP_ORC_MAGIC_BYTES && memcmp(head, SKEP_ORC_MAGIC, SKEP_ORC_MAGIC_BYTES) == 0);
}

const SkepFormat skep_orc_format = {
    .name = "ORC",
    .input_format = "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
    .serde = "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
    .property_keys = skep_orc_property_keys,
    .recognises = recognises,
    .statistics = skep_orc_block_statistics,
    .index_new = skep_orc_index_new,
    .index_free = skep_orc_index_free,
    .block_ranges = skep_orc_block_ranges,
    .reader_open = skep_orc_reader_open,
    .reader_advance = skep_orc_reader_advance,
    .reader_read = skep_orc_reader_read,
    .reader_bounds = skep_orc_reader_bounds,
    .reader_may_hold = skep_orc_reader_may_hold,
    .reader_offsets = skep_orc_reader_offsets,
    .reader_close = skep_orc_reader_close,
    .writer_open = skep_orc_writer_open,
    .writer_append = skep_orc_writer_append,
    .writer_flush = skep_orc_writer_flush,
    .writer_finish = skep_orc_writer_finish,
    .writer_close = skep_orc_writer_close,
};
