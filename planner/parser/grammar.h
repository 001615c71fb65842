/* What the parts of the recursive-descent parser share.
 *
 * The first error sticks, and moves the parser to the end of the text. From there nothing matches, so every
 * rule ends and returns a harmless node: callers need not check for failure. */
#pragma once

#include "planner/parser/lexer.h"
#include "planner/parser/parser.h"

#include <string.h>

typedef struct {
    SkepArena *arena;
    const char *source;
    const SkepToken *tokens, *token, *end;
    uint32_t depth;
    GPtrArray *tables; /* the names in FROM clauses so far, until a CTE claims them */
    bool names_file_name, names_block_offset, names_row_id; /* the virtual columns */
    GError *error;
} SkepParser;

void skep_grammar_fail(SkepParser *parser, int code, SkepPos pos, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Reports that the next token is not `wanted`. */
void skep_grammar_expected(SkepParser *parser, const char *wanted);
void skep_grammar_unsupported(SkepParser *parser, const char *feature);
/* Fails as unsupported if one of the phrases, which `|` separates, comes next. */
void skep_grammar_refuse(SkepParser *parser, const char *prefix, const char *phrases);

void skep_grammar_check_chain(SkepParser *parser, uint32_t length);

/* A phrase is words and symbols in lower case with spaces between, and `|` separates alternatives. Returns
 * the number of tokens of the first that matches at `token`, or 0. */
uint32_t skep_grammar_match(const SkepToken *token, const char *phrases);

static inline bool looking_at(const SkepParser *parser, const char *phrases) {
    return skep_grammar_match(parser->token, phrases) != 0;
}

static inline bool take(SkepParser *parser, const char *phrases) {
    uint32_t n_tokens = skep_grammar_match(parser->token, phrases);
    parser->token += n_tokens;
    return n_tokens != 0;
}

static inline void expect(SkepParser *parser, const char *phrases) {
    if (!take(parser, phrases))
        skep_grammar_expected(parser, phrases);
}

static inline const SkepToken *peek(const SkepParser *parser, uint32_t ahead) {
    return parser->end - parser->token > ahead ? parser->token + ahead : parser->end;
}

static inline bool is_name(const SkepToken *token) {
    return token->kind == SKEP_TOKEN_QUOTED || (token->kind == SKEP_TOKEN_WORD && !token->is_reserved);
}

SkepName skep_grammar_name(SkepParser *parser);
SkepName skep_grammar_any_word(SkepParser *parser);   /* a name, or a reserved word */
SkepNames skep_grammar_names(SkepParser *parser);     /* in parentheses */
SkepNames skep_grammar_name_list(SkepParser *parser); /* without */
SkepTableName skep_grammar_table_name(SkepParser *parser);
/* Adjacent strings are joined. `length` may be NULL, and then a NUL byte is an error. */
const char *skep_grammar_string(SkepParser *parser, uint32_t *length);
uint64_t skep_grammar_count(SkepParser *parser, uint64_t max);

/* types.c */
const SkepType *skep_grammar_type(SkepParser *parser);
/* The type that one word names, or NULL. */
const SkepType *skep_grammar_simple_type(const char *word);

/* expression.c */
const SkepAstExpr *skep_grammar_expr(SkepParser *parser);
SkepAstExprs skep_grammar_exprs(SkepParser *parser);
/* One expression, or the members of (a, b) or (). */
SkepAstExprs skep_grammar_tuple(SkepParser *parser);
/* An expression without comparisons or logic. */
const SkepAstExpr *skep_grammar_operand(SkepParser *parser);
/* A call that the statement implies. */
const SkepAstExpr *skep_grammar_call(SkepParser *parser, const char *name, SkepAstExprs args, SkepPos pos);
bool skep_grammar_comparison(SkepParser *parser, SkepAstComparison *op);

/* window.c */
const SkepAstWindow *skep_grammar_window(SkepParser *parser); /* after OVER */
SkepAstExprs skep_grammar_keys(SkepParser *parser);
void skep_grammar_sort_keys(SkepParser *parser, SkepAstOrder *order);
bool skep_grammar_cluster_by(SkepParser *parser, SkepAstOrder *order); /* if it comes */
/* PARTITION BY and ORDER BY in any of their spellings, each if it comes. */
void skep_grammar_partitioning(SkepParser *parser, SkepAstOrder *order);

/* source.c */
const SkepAstSource *skep_grammar_from(SkepParser *parser);
/* `source` with the LATERAL VIEWs that come next. */
const SkepAstSource *skep_grammar_lateral_views(SkepParser *parser, const SkepAstSource *source);
SkepName skep_grammar_alias(SkepParser *parser); /* none if none comes */

/* query.c */
bool skep_grammar_starts_query(const SkepParser *parser, const SkepToken *token);
const SkepAstQuery *skep_grammar_query(SkepParser *parser);
/* A query or an INSERT, which can start alike. */
void skep_grammar_query_statement(SkepParser *parser, SkepStatement *statement);

/* definition.c. The statements' rules start after their first word. */
const SkepAstPartition *skep_grammar_partition(SkepParser *parser);     /* NULL if none comes */
void skep_grammar_storage(SkepParser *parser, SkepAstStorage *storage); /* ROW FORMAT and STORED AS */
void skep_grammar_create(SkepParser *parser, SkepStatement *statement);
void skep_grammar_drop(SkepParser *parser, SkepStatement *statement);
SkepAstPartition skep_grammar_partition_clause(SkepParser *parser, bool allows_ranges);
SkepAstProperties skep_grammar_properties(SkepParser *parser);
struct SkepAstColumn skep_grammar_column(SkepParser *parser, bool needs_types);
SkepAstColumns skep_grammar_columns(SkepParser *parser, bool needs_types);
void skep_grammar_buckets(SkepParser *parser, SkepAstCreateTable *create); /* after CLUSTERED BY */
/* The source from that offset to the end of the last token taken. */
const char *skep_grammar_text_since(SkepParser *parser, uint32_t start);
void skep_grammar_view_query(SkepParser *parser, SkepStatement *statement);

/* What Hive can also create, alter and drop. */
#define SKEP_OTHER_OBJECTS                                                                                   \
    "connector|catalog|scheduled query|resource plan|trigger|pool|"                                          \
    "remote database|user mapping|group mapping|application mapping"

static inline const char *optional_string(SkepParser *parser, const char *phrase) {
    return take(parser, phrase) ? skep_grammar_string(parser, NULL) : NULL;
}

static inline SkepAstProperties optional_properties(SkepParser *parser, const char *phrase) {
    return take(parser, phrase) ? skep_grammar_properties(parser) : (SkepAstProperties){0};
}

/* access.c: a statement about roles or privileges, if one comes. */
bool skep_grammar_access(SkepParser *parser, SkepStatement *statement);

/* derived.c: likewise for indexes and materialized views. */
bool skep_grammar_derived(SkepParser *parser, SkepStatement *statement);

/* changes.c */
void skep_grammar_update(SkepParser *parser, SkepStatement *statement);
void skep_grammar_delete(SkepParser *parser, SkepStatement *statement);
void skep_grammar_merge(SkepParser *parser, SkepStatement *statement);

/* transactions.c */
bool skep_grammar_transactions(SkepParser *parser, SkepStatement *statement); /* if one comes */
void skep_grammar_compact(SkepParser *parser, SkepStatement *statement);      /* after COMPACT */

/* alter.c */
void skep_grammar_alter(SkepParser *parser, SkepStatement *statement);

/* parser.c */
const char *skep_grammar_function_name(SkepParser *parser); /* in lower case, perhaps with its database */
