/* ORC files: rows of conf/registry.c. */
// clang-format off
{.key = "orc.compress", .kind = SKEP_SETTING_CHOICE, .fallback = "zlib", .choices = "none|zlib|snappy|lz4|zstd",
 .summary = "The codec of new ORC files, unless the table has a property of this name."},
