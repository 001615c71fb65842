/* Any text is parsed. A query is also bound, which folds its constants, against the tables that the seeds
 * made. */
#include "planner/binder/binder.h"
#include "planner/parser/parser.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes) {
    const SkepServer *server = fuzzed_server();
    if (!g_utf8_validate_len((const char *)bytes, n_bytes, NULL))
        return -1; /* the wire admits no such statement */
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autofree char *text = g_strndup(n_bytes ? (const char *)bytes : "", n_bytes);
    g_autoptr(GError) error = NULL;
    const SkepStatement *statement = (n_bytes % 16 ? skep_parse : skep_parse_standard)(arena, text, &error);
    g_assert(!statement != !error);
    if (!statement || statement->kind != SKEP_STATEMENT_QUERY || strcasestr(text, "in_file"))
        return 0;
    SkepEnvironment environment = {.time_zone = skep_conf_time_zone(server->conf, "hive.local.time.zone"),
                                   .database = "default",
                                   .user = "fuzzer"};
    SkepBindContext context = {
        .arena = arena, .catalog = server->catalog, .conf = server->conf, .environment = &environment};
    const SkepBoundQuery *bound = skep_bind_query(&context, statement->query, &error);
    g_assert(!bound != !error);
    return 0;
}
