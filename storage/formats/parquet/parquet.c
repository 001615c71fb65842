/* Gathers the parts of the format. */
#include "storage/formats/parquet/parquet.h"

#include "storage/formats/parquet/group.h"
#include "storage/formats/parquet/options.h"
#include "storage/formats/parquet/statistics.h"
#include "storage/formats/parquet/writer.h"

static bool recognises(const uint8_t *head, size_t n_bytes) {
    return n_bytes == 0 || (n_bytes >= SKEP_PARQUET_MAGIC_BYTES &&
                            memcmp(head, SKEP_PARQUET_MAGIC, SKEP_PARQUET_MAGIC_BYTES) == 0);
}

const SkepFormat skep_parquet_format = {
    .name = "PARQUET",
    .input_format = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    .serde = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
    .property_keys = skep_parquet_property_keys,
    .recognises = recognises,
    .index_new = skep_parquet_index_new,
    .index_free = skep_parquet_index_free,
    .statistics = skep_parquet_statistics,
    .block_ranges = skep_parquet_block_ranges,
    .reader_open = skep_parquet_reader_open,
    .reader_advance = skep_parquet_reader_advance,
    .reader_read = skep_parquet_reader_read,
    .reader_bounds = skep_parquet_reader_bounds,
    .reader_may_hold = skep_parquet_reader_may_hold,
    .reader_offsets = skep_parquet_reader_offsets,
    .reader_close = skep_parquet_reader_close,
    .writer_open = skep_parquet_writer_open,
    .writer_append = skep_parquet_writer_append,
    .writer_flush = skep_parquet_writer_flush,
    .writer_finish = skep_parquet_writer_finish,
    .writer_close = skep_parquet_writer_close,
};
