/* FROM: tables, subqueries, lateral views and joins. */
#include "planner/parser/grammar.h"

#include <float.h>
#include <math.h>

enum { SKEP_ERROR_BAD_BUCKET = 10061 };

SkepName skep_grammar_alias(SkepParser *parser) {
    if (take(parser, "as"))
        return skep_grammar_any_word(parser);
    bool is_clause =
        looking_at(parser, "sort by|cluster by|distribute by|anti join|semi join|qualify|map|reduce") ||
        (looking_at(parser, "limit") && peek(parser, 1)->kind == SKEP_TOKEN_NUMBER);
    return is_name(parser->token) && !is_clause ? skep_grammar_name(parser) : (SkepName){0};
}

/* 10 PERCENT, or a size such as 100M, which is a word to the lexer. */
static void sample_files(SkepParser *parser, SkepAstSource *source) {
    static const char units[] = "bkmg";
    const SkepToken *amount = parser->token;
    char *unit = NULL;
    double number = amount->kind == SKEP_TOKEN_NUMBER || amount->kind == SKEP_TOKEN_WORD
                        ? g_ascii_strtod(amount->text, &unit)
                        : 0;
    if (amount->kind == SKEP_TOKEN_NUMBER && skep_grammar_match(amount + 1, "percent")) {
        if (number > 100)
            skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, amount->pos,
                              "Sampling percentage should be between 0 and 100");
        source->sampled_percent = MAX(number, FLT_MIN);
        parser->token += 2;
    } else if (unit && g_ascii_isdigit(*amount->text) && strlen(unit) == 1 && strchr(units, *unit)) {
        source->sampled_bytes =
            (uint64_t)CLAMP(ldexp(number, 10 * (int)(strchr(units, *unit) - units)), 1, 0x1p62);
        parser->token++;
    } else {
        skep_grammar_expected(parser, "a BUCKET, a number of ROWS, a PERCENT, or a size such as 100M");
    }
}

static void sample(SkepParser *parser, SkepAstSource *source) {
    if (take(parser, "tablesample ( bucket")) {
        source->bucket = (uint32_t)skep_grammar_count(parser, INT32_MAX);
        expect(parser, "out of");
        source->n_buckets = (uint32_t)skep_grammar_count(parser, INT32_MAX);
        if (source->bucket == 0 || source->bucket > source->n_buckets)
            skep_grammar_fail(parser, SKEP_ERROR_BAD_BUCKET, source->pos,
                              "The bucket in a sample clause must be from 1 to the number of buckets");
        if (take(parser, "on"))
            source->bucket_keys = skep_grammar_exprs(parser);
        expect(parser, ")");
    } else if (skep_grammar_match(peek(parser, 3), "rows") && take(parser, "tablesample (")) {
        source->is_sampled = true;
        source->n_sampled_rows = skep_grammar_count(parser, INT64_MAX);
        expect(parser, "rows )");
    } else if (take(parser, "tablesample (")) {
        sample_files(parser, source);
        expect(parser, ")");
    }
}

static void table_source(SkepParser *parser, SkepAstSource *source) {
    source->table = skep_grammar_table_name(parser);
    if (!source->table.database.text)
        g_ptr_array_add(parser->tables, (void *)source->table.name.text);
    if (looking_at(parser, "("))
        skep_grammar_unsupported(parser, peek(parser, 1)->kind == SKEP_TOKEN_STRING
                                             ? "A list of table properties in FROM"
                                             : "A table function");
    if (looking_at(parser, "."))
        skep_grammar_unsupported(parser, "A metadata table");
    source->has_file_name = parser->names_file_name;
    source->has_block_offset = parser->names_block_offset;
    source->has_row_id = parser->names_row_id;
    sample(parser, source);
    skep_grammar_refuse(parser, "", "for system_time|for system_version");
    SkepName given = skep_grammar_alias(parser);
    source->alias = given.text ? given : source->table.name;
}

static SkepAstSource *new_source(SkepParser *parser, SkepAstSource source) {
    return skep_arena_copy(parser->arena, &source, sizeof source);
}

static const SkepAstSource *single_source(SkepParser *parser);

/* noop(ON t PARTITION BY a ORDER BY b) is (SELECT * FROM t DISTRIBUTE BY a SORT BY b). Its variants differ
 * only in how Hive runs them. */
static void partitioned_function(SkepParser *parser, SkepAstSource *source) {
    static const SkepAstExpr star = {.kind = SKEP_AST_STAR};
    skep_grammar_refuse(parser, "", "matchpath");
    if (!looking_at(parser, "noop|noopstreaming|noopwithmap|noopwithmapstreaming"))
        skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, source->pos, "Unknown Table Function %s",
                          parser->token->text);
    skep_grammar_any_word(parser);
    expect(parser, "( on");
    SkepAstQuery query = {.kind = SKEP_QUERY_SELECT, .pos = source->pos};
    skep_arena_append(parser->arena, query.select.items, query.select.n_items,
                      ((SkepAstSelectItem){.expr = &star}));
    query.select.from = single_source(parser);
    skep_grammar_partitioning(parser, &query.order);
    expect(parser, ")");
    source->kind = SKEP_SOURCE_QUERY;
    source->query = skep_arena_copy(parser->arena, &query, sizeof query);
    source->alias = skep_grammar_alias(parser);
}

static const SkepAstSource *single_source(SkepParser *parser) {
    SkepAstSource *source = new_source(parser, (SkepAstSource){.pos = parser->token->pos});
    skep_grammar_refuse(parser, "", "unnest (");
    if (is_name(parser->token) && skep_grammar_match(peek(parser, 1), "( on")) {
        partitioned_function(parser, source);
        return source;
    }
    if (!take(parser, "(|table (")) {
        table_source(parser, source);
        return source;
    }
    if (!skep_grammar_starts_query(parser, parser->token)) {
        const SkepAstSource *joins = skep_grammar_from(parser);
        expect(parser, ")");
        return joins;
    }
    source->kind = SKEP_SOURCE_QUERY;
    source->query = skep_grammar_query(parser);
    expect(parser, ")");
    source->alias = skep_grammar_alias(parser);
    if (source->alias.text && looking_at(parser, "("))
        source->columns = skep_grammar_names(parser);
    return source;
}

/* LATERAL TABLE (VALUES rows) is inline(array(rows)). */
static void lateral_table(SkepParser *parser, SkepAstSource *view) {
    SkepAstExprs rows = {0}, array = {0};
    expect(parser, "( values");
    do
        skep_arena_append(parser->arena, rows.items, rows.n,
                          skep_grammar_call(parser, "struct", skep_grammar_tuple(parser), view->pos));
    while (take(parser, ","));
    expect(parser, ")");
    skep_arena_append(parser->arena, array.items, array.n,
                      skep_grammar_call(parser, "array", rows, view->pos));
    view->on = skep_grammar_call(parser, "inline", array, view->pos);
    view->alias = skep_grammar_alias(parser);
    if (looking_at(parser, "("))
        view->columns = skep_grammar_names(parser);
}

static void lateral_view(SkepParser *parser, SkepAstSource *view) {
    view->join = take(parser, "outer") ? SKEP_AST_JOIN_LEFT : SKEP_AST_JOIN_INNER;
    view->on = skep_grammar_operand(parser);
    if (view->on->kind != SKEP_AST_CALL)
        skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, view->on->pos,
                          "LATERAL VIEW needs a call of a table function");
    view->alias = skep_grammar_name(parser);
    if (!take(parser, "as"))
        return;
    do
        skep_arena_append(parser->arena, view->columns.items, view->columns.n, skep_grammar_name(parser));
    while (is_name(peek(parser, 1)) && take(parser, ","));
}

const SkepAstSource *skep_grammar_lateral_views(SkepParser *parser, const SkepAstSource *source) {
    for (uint32_t n_views = 1; take(parser, "lateral|, lateral"); n_views++) {
        skep_grammar_check_chain(parser, n_views);
        SkepAstSource *view = new_source(
            parser, (SkepAstSource){.kind = SKEP_SOURCE_LATERAL, .pos = parser->token->pos, .left = source});
        bool is_table = looking_at(parser, "table");
        expect(parser, "view|table");
        (is_table ? lateral_table : lateral_view)(parser, view);
        source = view;
    }
    return source;
}

static bool join_kind(SkepParser *parser, SkepAstJoinKind *kind) {
    static const char *const phrases[] = {
        [SKEP_AST_JOIN_INNER] = ",|join|inner join|cross join",
        [SKEP_AST_JOIN_LEFT] = "left join|left outer join",
        [SKEP_AST_JOIN_RIGHT] = "right join|right outer join",
        [SKEP_AST_JOIN_FULL] = "full join|full outer join",
        [SKEP_AST_JOIN_SEMI] = "left semi join|semi join",
        [SKEP_AST_JOIN_ANTI] = "left anti join|anti join",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (take(parser, phrases[i])) {
            *kind = (SkepAstJoinKind)i;
            return true;
        }
    }
    return false;
}

/* As in Hive, a comma binds as tightly as JOIN. */
static const SkepAstSource *unique_join(SkepParser *parser) {
    const SkepAstSource *tables = NULL;
    uint32_t n_tables = 0;
    do {
        skep_grammar_check_chain(parser, ++n_tables);
        SkepAstSource *next = new_source(
            parser, (SkepAstSource){.kind = SKEP_SOURCE_UNIQUE, .pos = parser->token->pos, .left = tables});
        next->is_preserved = take(parser, "preserve");
        SkepAstSource *table = new_source(parser, (SkepAstSource){.pos = parser->token->pos});
        table->table = skep_grammar_table_name(parser);
        table->alias = is_name(parser->token) ? skep_grammar_name(parser) : table->table.name;
        next->right = table;
        expect(parser, "(");
        next->keys = skep_grammar_exprs(parser);
        expect(parser, ")");
        if (tables && tables->keys.n != next->keys.n)
            skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, next->pos,
                              "Tables with different number of keys in UNIQUEJOIN");
        tables = next;
    } while (take(parser, ","));
    return tables;
}

const SkepAstSource *skep_grammar_from(SkepParser *parser) {
    if (take(parser, "uniquejoin"))
        return unique_join(parser);
    const SkepAstSource *left = skep_grammar_lateral_views(parser, single_source(parser));
    SkepAstJoinKind kind;
    for (uint32_t n_joins = 1; join_kind(parser, &kind); n_joins++) {
        skep_grammar_check_chain(parser, n_joins);
        SkepAstSource *join = new_source(
            parser, (SkepAstSource){.kind = SKEP_SOURCE_JOIN, .pos = left->pos, .join = kind, .left = left});
        bool is_comma = skep_grammar_match(parser->token - 1, ",");
        join->right = skep_grammar_lateral_views(parser, single_source(parser));
        if (!is_comma && take(parser, "on"))
            join->on = skep_grammar_expr(parser);
        else if (take(parser, "using"))
            join->columns = skep_grammar_names(parser);
        left = skep_grammar_lateral_views(parser, join);
    }
    return left;
}
