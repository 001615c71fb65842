/* The web console: rows of conf/registry.c. */
// clang-format off
{.key = "hive.server2.webui.port", .kind = SKEP_SETTING_INT, .flags = SERVER_ONLY, .fallback = "10002", .min = INT32_MIN, .max = 65535,
 .summary = "The port of the [console](console.md); 0 or less turns it off. If it is not set, and the server's own port is, the console shares that one."},
{.key = "hive.server2.webui.max.historic.queries", .kind = SKEP_SETTING_INT, .flags = SERVER_ONLY, .fallback = "500", .min = INT32_MIN, .max = 10000,
 .summary = "How many statements that have ended the console keeps."},
