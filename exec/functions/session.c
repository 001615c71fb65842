/* Functions about the session, the server and the query itself. */
#include "exec/functions/nested.h"

#include <grp.h>
#include <pwd.h>

enum { ACCOUNT_BYTES = 1 << 20, MAX_GROUPS = 1 << 16 };

static bool return_string(SkepRow *row, const char *text) {
    return text && skep_return_copy(row, text, strlen(text));
}

SKEP_ROW_FUNCTION(current_database) {
    return return_string(row, row->call->environment->database);
}

SKEP_ROW_FUNCTION(current_user) {
    return return_string(row, row->call->environment->user);
}

static bool resolve_groups(SkepSignature *signature, GError **error G_GNUC_UNUSED) {
    signature->result = skep_array_type(skep_type(SKEP_TYPE_STRING));
    return true;
}

/* As in Hadoop, the groups are those of the system's account of that name. */
static const SkepVector *run_current_groups(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    const char *user = call->environment->user;
    char *room = skep_arena_buffer(call->arena, ACCOUNT_BYTES);
    gid_t *ids = skep_arena_array(call->arena, gid_t, MAX_GROUPS);
    struct passwd account, *known = NULL;
    int n_ids = MAX_GROUPS;
    if (!user || getpwnam_r(user, &account, room, ACCOUNT_BYTES, &known) != 0 || !known ||
        getgrouplist(user, account.pw_gid, ids, &n_ids) < 0)
        n_ids = 0;
    SkepValue *names = skep_arena_array(call->arena, SkepValue, n_ids);
    SkepSpan span = {0};
    for (int i = 0; i < n_ids; i++) {
        struct group group, *named = NULL;
        if (getgrgid_r(ids[i], &group, room, ACCOUNT_BYTES, &named) == 0 && named)
            names[span.length++] = (SkepValue){.bytes = skep_arena_printf(call->arena, "%s", group.gr_name),
                                               .length = strlen(group.gr_name)};
    }
    const SkepVector *groups = skep_list_new(
        call->arena, 1, skep_arena_copy(call->arena, &span, sizeof span), NULL,
        skep_vector_from_values(call->arena, skep_type(SKEP_TYPE_STRING), names, span.length), NULL);
    return skep_vector_repeat(call->arena, groups, 0, call->n_rows);
}

SKEP_ROW_FUNCTION(current_catalog) {
    return return_string(row, "hive");
}

/* Clients choose their dialect by the number, which is that of the Hive whose answers skep gives. */
SKEP_ROW_FUNCTION(version) {
    return return_string(row, "4.1.0 rskep-" SKEP_VERSION);
}

SKEP_ROW_FUNCTION(buildversion) {
    return return_string(row, "4.1.0 from skep " SKEP_VERSION);
}

SKEP_ROW_FUNCTION(current_authorizer) {
    return return_string(row, NULL);
}

SKEP_ROW_FUNCTION(type_name) {
    return return_string(row, row->call->arg_types[0]->name);
}

SKEP_ROW_FUNCTION(uuid) {
    g_autofree char *uuid = g_uuid_string_random();
    return return_string(row, uuid);
}

SKEP_ROW_FUNCTION(assert_true) {
    if (row->args[0].is_null || !row->args[0].integer)
        return skep_fail(&row->error, SKEP_ERROR_DATA, "ASSERT_TRUE(): assertion failed.");
    return false;
}

/* The binder gives it the bits for the write id, that id, and a mark of the statement. A worker runs one
 * statement at a time, and counts its keys in the remaining bits. */
static const SkepVector *run_surrogate_key(const SkepCall *call, GError **error) {
    static GMutex lock;
    static int64_t counted_mark;
    static uint64_t n_counted;
    int write_bits = (int)skep_vector_value(call->args[0], 0).integer;
    uint64_t write = (uint64_t)skep_vector_value(call->args[1], 0).integer;
    int64_t mark = (int64_t)skep_vector_value(call->args[2], 0).integer;
    g_mutex_lock(&lock);
    uint64_t first = mark == counted_mark ? n_counted : 0;
    counted_mark = mark;
    n_counted = first + call->n_rows;
    g_mutex_unlock(&lock);
    if (write == 0 || write >> write_bits || (first + call->n_rows) >> (64 - write_bits)) {
        skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "surrogate_key %s",
                       write ? "has run out of bits"
                             : "has no write id: the statement must write to one transactional table");
        return NULL;
    }
    SkepVector *keys = skep_vector_new(call->arena, SKEP_PHYS_I64, call->n_rows);
    for (uint32_t i = 0; i < call->n_rows; i++)
        ((uint64_t *)keys->data)[i] = write << (64 - write_bits) | (first + i);
    return keys;
}

// clang-format off
const SkepFunction skep_session_functions[] = {
    {.name = "current_database", .run = run_current_database, .usage = "current_database() -> string",
     .summary = "The session's database.", .example = "current_database()", .result = "default"},
    {.name = "current_user", .run = run_current_user, .usage = "current_user() -> string",
     .summary = "The session's user.", .example = "current_user() IS NULL", .result = "false"},
    {.name = "current_groups", .flags = SKEP_FN_AMBIENT, .resolve = resolve_groups, .run = run_current_groups,
     .usage = "current_groups() -> array", .summary = "The groups of the system account with the user's name, if any.",
     .example = "size(current_groups()) >= 0", .result = "true"},
    {.name = "current_catalog", .run = run_current_catalog, .usage = "current_catalog() -> string",
     .summary = "The metastore's catalog.", .example = "current_catalog()", .result = "hive"},
    {.name = "version", .run = run_version, .usage = "version() -> string",
     .summary = "The version of Hive that skep follows, then skep's own.",
     .example = "substr(version(), 1, 5)", .result = "4.1.0"},
    {.name = "buildversion", .run = run_buildversion, .usage = "buildversion() -> string",
     .summary = "The same two versions, in the form of Hive's build string.",
     .example = "substr(buildversion(), 1, 10)", .result = "4.1.0 from"},
    {.name = "current_authorizer", .run = run_current_authorizer, .usage = "current_authorizer() -> string",
     .summary = "NULL, as in a Hive that has no authorization plug-in.",
     .example = "current_authorizer()", .result = "NULL"},
    {.name = "typeof", .run = run_type_name, .usage = "typeof(any value) -> string",
     .summary = "The name of a value's type.", .example = "typeof(1.5)", .result = "decimal(2,1)"},
    {.name = "uuid", .flags = SKEP_FN_VOLATILE, .run = run_uuid, .usage = "uuid() -> string",
     .summary = "A random UUID.", .example = "length(uuid())", .result = "36"},
    {.name = "surrogate_key", .flags = SKEP_FN_VOLATILE | SKEP_FN_MAY_FAIL, .run = run_surrogate_key,
     .usage = "surrogate_key([int write_bits, int task_bits]) -> bigint",
     .summary = "A number that no other row written to the transactional table gets: the write id, then a count.",
     .example = "typeof(if(FALSE, surrogate_key(), NULL))", .result = "bigint"},
    {.name = "assert_true", .flags = SKEP_FN_MAY_FAIL, .run = run_assert_true,
     .usage = "assert_true(boolean condition) -> void",
     .summary = "Fails the query unless the condition is true.",
     .example = "assert_true(1 < 2)", .result = "NULL"},
    {0}};
// clang-format on
