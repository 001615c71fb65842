/* Which files a write makes: rows of conf/registry.c. */
// clang-format off
{.key = "hive.insert.into.external.tables", .kind = SKEP_SETTING_BOOL, .fallback = "true",
 .summary = "INSERT may write to an external table."},
{.key = "hive.exec.dynamic.partition", .kind = SKEP_SETTING_BOOL, .fallback = "true",
 .summary = "Lets an INSERT take partition values from its rows."},
{.key = "hive.exec.dynamic.partition.mode", .kind = SKEP_SETTING_CHOICE, .fallback = "nonstrict", .choices = "strict|nonstrict|nostrict",
 .summary = "With `strict`, such an INSERT must give its first partition key a value."},
{.key = "hive.exec.max.dynamic.partitions", .kind = SKEP_SETTING_INT, .fallback = "1000", .max = INT32_MAX,
 .summary = "The most partitions that one INSERT may write."},
{.key = "hive.exec.default.partition.name", .flags = FIXED, .fallback = "__HIVE_DEFAULT_PARTITION__",
 .summary = "The name of the partition for NULL."},
