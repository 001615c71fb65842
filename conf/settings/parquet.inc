/* Parquet files: rows of conf/registry.c. */
// clang-format off
{.key = "parquet.compression", .kind = SKEP_SETTING_CHOICE, .fallback = "snappy",
 .choices = "uncompressed|snappy|gzip|zstd|lz4|lz4_raw",
 .summary = "The codec of new Parquet files, unless the table has a property of this name."},
{.key = "hive.parquet.timestamp.skip.conversion", .kind = SKEP_SETTING_BOOL, .flags = FIXED, .fallback = "true",
 .summary = "Leaves the timestamps in other engines' Parquet files unshifted."},
{.key = "parquet.column.index.access", .kind = SKEP_SETTING_BOOL, .flags = FIXED, .fallback = "false",
 .summary = "Matches the columns of every Parquet table by position."},
