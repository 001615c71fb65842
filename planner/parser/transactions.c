/* SHOW and ABORT of transactions, locks and compactions, and ALTER TABLE ... COMPACT. */
#include "planner/parser/transactions.h"

#include "planner/parser/grammar.h"

#define EXPLICIT_LOCK 10271
#define INVALID_COMPACTION_TYPE 10282

static SkepAstTransactions *attach(SkepParser *parser, SkepStatement *statement, SkepStatementKind kind) {
    SkepAstTransactions *details = skep_arena_new0(parser->arena, SkepAstTransactions, 1);
    details->limit = UINT64_MAX;
    statement->kind = kind;
    statement->transactions = details;
    return details;
}

static const char *compaction_type(SkepParser *parser) {
    static const char *const types[] = {"MAJOR", "MINOR", "REBALANCE"};
    SkepPos pos = parser->token->pos;
    const char *text = skep_grammar_string(parser, NULL);
    for (size_t i = 0; text && i < G_N_ELEMENTS(types); i++)
        if (g_ascii_strcasecmp(text, types[i]) == 0)
            return types[i];
    skep_grammar_fail(parser, INVALID_COMPACTION_TYPE, pos,
                      "Invalid compaction type, supported values are 'major' and 'minor'");
    return "";
}

void skep_grammar_compact(SkepParser *parser, SkepStatement *statement) {
    SkepAstTransactions *details = attach(parser, statement, SKEP_STATEMENT_COMPACT);
    details->type = compaction_type(parser);
    if (g_str_equal(details->type, "REBALANCE"))
        skep_grammar_unsupported(parser, "A 'rebalance' compaction");
    details->waits = take(parser, "and wait");
    skep_grammar_refuse(parser, "COMPACT", "clustered|where|order by");
    details->pool = optional_string(parser, "pool");
    statement->properties = optional_properties(parser, "with overwrite tblproperties");
}

static void id(SkepParser *parser, SkepAstTransactions *details) {
    skep_arena_append(parser->arena, details->ids, details->n_ids,
                      (int64_t)skep_grammar_count(parser, INT64_MAX));
}

/* Whether the word starts a clause, and is not a table's name. */
static bool starts_filter(const SkepParser *parser) {
    return (looking_at(parser, "pool|type|status") && peek(parser, 1)->kind == SKEP_TOKEN_STRING) ||
           (looking_at(parser, "limit") && peek(parser, 1)->kind != SKEP_TOKEN_END);
}

static void scope(SkepParser *parser, SkepStatement *statement) {
    if (take(parser, "database|schema")) {
        statement->database = skep_grammar_name(parser);
    } else if (is_name(parser->token) && !starts_filter(parser)) {
        statement->table = skep_grammar_table_name(parser);
        statement->partition = skep_grammar_partition(parser);
    }
}

static void show_compactions(SkepParser *parser, SkepStatement *statement, SkepAstTransactions *details) {
    if (take(parser, "compactionid =")) {
        id(parser, details);
        return;
    }
    scope(parser, statement);
    details->pool = optional_string(parser, "pool");
    details->type = take(parser, "type") ? compaction_type(parser) : NULL;
    details->status = optional_string(parser, "status");
    for (bool more = take(parser, "order by"); more; more = take(parser, ",")) {
        struct SkepAstSortColumn key = {.name = skep_grammar_any_word(parser)};
        key.descending = looking_at(parser, "desc");
        take(parser, "asc|desc");
        skep_arena_append(parser->arena, details->order, details->n_order, key);
    }
    if (take(parser, "limit"))
        details->limit = skep_grammar_count(parser, INT32_MAX);
}

bool skep_grammar_transactions(SkepParser *parser, SkepStatement *statement) {
    static const char *const openings[] = {
        [SKEP_TRANSACTIONS_SHOW] = "show transactions",
        [SKEP_TRANSACTIONS_SHOW_LOCKS] = "show locks",
        [SKEP_TRANSACTIONS_SHOW_COMPACTIONS] = "show compactions",
        [SKEP_TRANSACTIONS_ABORT] = "abort transactions",
        [SKEP_TRANSACTIONS_ABORT_COMPACTIONS] = "abort compactions",
    };
    if (looking_at(parser, "lock|unlock"))
        skep_grammar_fail(parser, EXPLICIT_LOCK, parser->token->pos,
                          "Current transaction manager does not support explicit lock requests: each "
                          "statement takes its own locks");
    size_t action = SKEP_TRANSACTIONS_SHOW;
    while (!take(parser, openings[action]))
        if (++action == G_N_ELEMENTS(openings))
            return false;
    SkepAstTransactions *details = attach(parser, statement, SKEP_STATEMENT_TRANSACTIONS);
    details->action = action;
    if (action == SKEP_TRANSACTIONS_SHOW_LOCKS) {
        if (!looking_at(parser, "extended"))
            scope(parser, statement);
        take(parser, "extended");
    } else if (action == SKEP_TRANSACTIONS_SHOW_COMPACTIONS) {
        show_compactions(parser, statement, details);
    } else if (action != SKEP_TRANSACTIONS_SHOW) {
        do
            id(parser, details);
        while (take(parser, ",") || parser->token->kind == SKEP_TOKEN_NUMBER);
    }
    return true;
}
