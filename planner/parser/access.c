/* Roles, GRANT and REVOKE. */
#include "planner/parser/access.h"

#include "planner/parser/grammar.h"

#define MAX_NAME_BYTES 128

static const char *const privilege_names[] = {"SELECT", "INSERT", "UPDATE", "DELETE"};

const char *skep_privilege_name(SkepPrivilege privilege) {
    return privilege_names[g_bit_nth_lsf(privilege, -1)];
}

SkepPrivilege skep_privileges_named(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(privilege_names); i++)
        if (g_ascii_strcasecmp(name, privilege_names[i]) == 0)
            return 1 << i;
    return g_ascii_strcasecmp(name, "ALL") == 0 ? SKEP_PRIVILEGE_ALL : 0;
}

static SkepName principal_name(SkepParser *parser) {
    SkepName name = skep_grammar_any_word(parser);
    if (!parser->error && (!*name.text || strlen(name.text) > MAX_NAME_BYTES))
        skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, name.pos,
                          "The name of a user or role has 1 to %d bytes", MAX_NAME_BYTES);
    return name;
}

static void role(SkepParser *parser, SkepAstAccess *access) {
    skep_arena_append(parser->arena, access->roles.items, access->roles.n, principal_name(parser));
}

static void principal(SkepParser *parser, SkepAstAccess *access) {
    skep_grammar_refuse(parser, "A privilege or role of a", "group");
    bool is_role = looking_at(parser, "role");
    expect(parser, "user|role");
    SkepName name = principal_name(parser);
    skep_arena_append(parser->arena, access->principals, access->n_principals,
                      ((struct SkepAstPrincipal){is_role ? name.text : name.spelling, is_role}));
}

static void object(SkepParser *parser, SkepStatement *statement) {
    if (looking_at(parser, "uri") && peek(parser, 1)->kind == SKEP_TOKEN_STRING) {
        statement->location = optional_string(parser, "uri");
        return;
    }
    skep_grammar_refuse(parser, "A privilege on a", "database");
    take(parser, "table");
    statement->table = skep_grammar_table_name(parser);
    if (looking_at(parser, "partition|("))
        skep_grammar_unsupported(parser, "A privilege on a partition or a column");
}

static void privileges(SkepParser *parser, SkepStatement *statement, SkepAstAccess *access) {
    do {
        access->privileges |= looking_at(parser, "select|insert|update|delete|all")
                                  ? skep_privileges_named(parser->token->text)
                                  : 0;
        expect(parser, "select|insert|update|delete|all privileges|all");
        if (looking_at(parser, "("))
            skep_grammar_unsupported(parser, "A privilege on a column");
    } while (take(parser, ","));
    expect(parser, "on");
    SkepPos pos = parser->token->pos;
    object(parser, statement);
    if (statement->location && access->privileges == SKEP_PRIVILEGE_ALL)
        access->privileges = SKEP_PRIVILEGE_ALL_ON_PATH;
    if (statement->location && (access->privileges & ~SKEP_PRIVILEGE_ALL_ON_PATH))
        skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, pos,
                          "The privileges on a URI are SELECT, INSERT and ALL");
}

static void grant_or_revoke(SkepParser *parser, SkepStatement *statement, SkepAstAccess *access) {
    bool grants = access->action == SKEP_ACCESS_GRANT;
    bool is_of_roles = !looking_at(parser, "select|insert|update|delete|all|grant option");
    if (!grants)
        access->option = take(parser, is_of_roles ? "admin option for" : "grant option for");
    if (is_of_roles) {
        skep_grammar_refuse(parser, "The privilege", "alter|create|drop|lock|show_database");
        take(parser, "role");
        do
            role(parser, access);
        while (take(parser, ","));
    } else {
        privileges(parser, statement, access);
    }
    expect(parser, grants ? "to" : "from");
    do
        principal(parser, access);
    while (take(parser, ","));
    if (grants)
        access->option = take(parser, is_of_roles ? "with admin option" : "with grant option");
}

static void show_grant(SkepParser *parser, SkepStatement *statement, SkepAstAccess *access) {
    if (looking_at(parser, "user|role|group"))
        principal(parser, access);
    if (take(parser, "on") && !take(parser, "all"))
        object(parser, statement);
}

bool skep_grammar_access(SkepParser *parser, SkepStatement *statement) {
    static const char *const openings[] = {
        [SKEP_ACCESS_CREATE_ROLE] = "create role",
        [SKEP_ACCESS_DROP_ROLE] = "drop role",
        [SKEP_ACCESS_SET_ROLE] = "set role",
        [SKEP_ACCESS_GRANT] = "grant",
        [SKEP_ACCESS_REVOKE] = "revoke",
        [SKEP_ACCESS_SHOW_ROLES] = "show roles",
        [SKEP_ACCESS_SHOW_CURRENT_ROLES] = "show current roles",
        [SKEP_ACCESS_SHOW_ROLE_GRANT] = "show role grant",
        [SKEP_ACCESS_SHOW_PRINCIPALS] = "show principals",
        [SKEP_ACCESS_SHOW_GRANT] = "show grant",
    };
    SkepAstAccess access = {0};
    while (!take(parser, openings[access.action]))
        if (++access.action == G_N_ELEMENTS(openings))
            return false;
    if (access.action == SKEP_ACCESS_GRANT || access.action == SKEP_ACCESS_REVOKE)
        grant_or_revoke(parser, statement, &access);
    else if (access.action == SKEP_ACCESS_SHOW_GRANT)
        show_grant(parser, statement, &access);
    else if (access.action == SKEP_ACCESS_SHOW_ROLE_GRANT)
        principal(parser, &access);
    else if (access.action != SKEP_ACCESS_SHOW_ROLES && access.action != SKEP_ACCESS_SHOW_CURRENT_ROLES)
        role(parser, &access);
    statement->kind = SKEP_STATEMENT_ACCESS;
    statement->access = skep_arena_copy(parser->arena, &access, sizeof access);
    return true;
}
