/* Indexes and materialized views: rows of conf/registry.c. */
// clang-format off
{.key = "hive.optimize.index.filter", .kind = SKEP_SETTING_BOOL, .fallback = "true",
 .summary = "Queries use [indexes](indexes.md) where that is cheaper."},
{.key = "hive.optimize.index.filter.compact.minsize", .kind = SKEP_SETTING_BYTES, .fallback = "4MB",
 .summary = "A scan of fewer bytes than this uses no index."},
{.key = "hive.materializedview.rewriting", .kind = SKEP_SETTING_BOOL, .fallback = "true",
 .summary = "Queries read fresh [materialized views](materialized-views.md) where that is cheaper."},
{.key = "hive.materializedview.rebuild.incremental", .kind = SKEP_SETTING_BOOL, .fallback = "true",
 .summary = "REBUILD computes only what new files add, if it can."},
{.key = "hive.materializedview.fileformat", .kind = SKEP_SETTING_CHOICE, .choices = "none|textfile|sequencefile|rcfile|orc|parquet", .fallback = "ORC",
 .summary = "The format of a materialized view that has no STORED AS; `none` means that of a table."},
