/* The result cache: rows of conf/registry.c. */
// clang-format off
{.key = "hive.query.results.cache.enabled", .kind = SKEP_SETTING_BOOL, .fallback = "true",
 .summary = "Answers a repeated query from the [result cache](planner.md#the-result-cache) if its files have not changed."},
{.key = "hive.query.results.cache.max.size", .kind = SKEP_SETTING_BYTES, .fallback = "2GB", .min = INT64_MIN,
 .summary = "The scratch space that cached results may take; a negative number means no limit. Only the server's value counts."},
{.key = "hive.query.results.cache.max.entry.size", .kind = SKEP_SETTING_BYTES, .fallback = "10MB", .min = INT64_MIN,
 .summary = "The largest result that is cached; a negative number means no limit."},
