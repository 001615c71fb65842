/* Queries, and INSERT. */
#include "planner/parser/grammar.h"

#define SET_OPERATORS "union|intersect|except|minus"
#define TRAILING_CLAUSES "order by|sort by|cluster by|distribute by"

bool skep_grammar_starts_query(const SkepParser *parser, const SkepToken *token) {
    for (; skep_grammar_match(token, "("); token++)
        if (token->closer && !skep_grammar_match(&parser->tokens[token->closer + 1],
                                                 ")|limit|" SET_OPERATORS "|" TRAILING_CLAUSES))
            return false;
    /* MAP may also start a call, and either word may be a column's name. */
    bool is_script = skep_grammar_match(token, "map|reduce") &&
                     (is_name(token + 1) || skep_grammar_match(token + 1, "* using"));
    return is_script || skep_grammar_match(token, "select|with|from|values");
}

/* SELECT */

/* Other hints change no answer, and are ignored. */
static void hints(SkepParser *parser, SkepAstSelect *select) {
    if (parser->token->kind != SKEP_TOKEN_HINT)
        return;
    const SkepToken *hint = parser->token++;
    g_autofree char *text = g_ascii_strdown(hint->text, -1);
    for (const char *at = text; (at = strstr(at, "mapjoin")) && (at = strchr(at, '('));) {
        while (*at && *at != ')') {
            at += strspn(at, "(,` \t\r\n");
            size_t length = strcspn(at, "(,` \t\r\n)");
            const char *name = skep_arena_strndup(parser->arena, at, length);
            skep_arena_append(parser->arena, select->map_joins.items, select->map_joins.n,
                              ((SkepName){name, name, hint->pos}));
            at += length;
        }
    }
}

static void group_by(SkepParser *parser, SkepAstSelect *select) {
    select->has_group_by = true;
    if (looking_at(parser, "rollup (|cube (")) {
        select->grouping = looking_at(parser, "rollup") ? SKEP_GROUP_ROLLUP : SKEP_GROUP_CUBE;
        parser->token += 2;
        select->group_by = skep_grammar_exprs(parser);
        expect(parser, ")");
        return;
    }
    if (!looking_at(parser, "grouping sets"))
        select->group_by = skep_grammar_keys(parser);
    if (take(parser, "with rollup")) {
        select->grouping = SKEP_GROUP_ROLLUP;
    } else if (take(parser, "with cube")) {
        select->grouping = SKEP_GROUP_CUBE;
    } else if (take(parser, "grouping sets (")) {
        select->grouping = SKEP_GROUP_SETS;
        do
            skep_arena_append(parser->arena, select->sets, select->n_sets, skep_grammar_tuple(parser));
        while (take(parser, ","));
        expect(parser, ")");
    }
}

static SkepAstQuery *new_query(SkepParser *parser, SkepAstQueryKind kind, SkepPos pos) {
    SkepAstQuery *query = skep_arena_new0(parser->arena, SkepAstQuery, 1);
    query->kind = kind;
    query->pos = pos;
    return query;
}

static void select_list(SkepParser *parser, SkepAstSelect *select, bool has_aliases) {
    do {
        SkepAstSelectItem item = {.expr = skep_grammar_expr(parser)};
        if (has_aliases && looking_at(parser, "as (") && take(parser, "as"))
            item.aliases = skep_grammar_names(parser);
        else if (has_aliases && item.expr->kind != SKEP_AST_STAR)
            item.alias = skep_grammar_alias(parser);
        skep_arena_append(parser->arena, select->items, select->n_items, item);
    } while (take(parser, ","));
}

static void record_class(SkepParser *parser, const char *word, const char *usual) {
    if (take(parser, word) && !g_str_has_suffix(skep_grammar_string(parser, NULL), usual))
        skep_grammar_unsupported(parser, "A RECORDREADER or RECORDWRITER other than that of text");
}

static const SkepAstTransform *script(SkepParser *parser) {
    SkepAstTransform *transform = skep_arena_new0(parser->arena, SkepAstTransform, 1);
    transform->pos = parser->token->pos;
    skep_grammar_storage(parser, &transform->input);
    record_class(parser, "recordwriter", ".TextRecordWriter");
    expect(parser, "using");
    transform->command = skep_grammar_string(parser, NULL);
    if (take(parser, "as")) {
        bool has_parentheses = take(parser, "(");
        do {
            struct SkepAstColumn column = {.name = skep_grammar_name(parser)};
            if (is_name(parser->token) &&
                !looking_at(parser, "row format|recordreader|limit|" TRAILING_CLAUSES))
                column.type = skep_grammar_type(parser);
            skep_arena_append(parser->arena, transform->columns.items, transform->columns.n, column);
        } while (take(parser, ","));
        if (has_parentheses)
            expect(parser, ")");
    }
    skep_grammar_storage(parser, &transform->output);
    record_class(parser, "recordreader", ".TextRecordReader");
    return transform;
}

static void select_clause(SkepParser *parser, SkepAstSelect *select) {
    bool is_script = take(parser, "map|reduce");
    if (!is_script) {
        expect(parser, "select");
        hints(parser, select);
    }
    bool is_transform = !is_script && take(parser, "transform (");
    if (!is_script && !is_transform && !take(parser, "all"))
        select->distinct = take(parser, "distinct");
    select_list(parser, select, !is_script);
    if (is_transform)
        expect(parser, ")");
    if (is_script || is_transform)
        select->transform = script(parser);
}

static void named_windows(SkepParser *parser, SkepAstSelect *select) {
    do {
        struct SkepAstNamedWindow named = {.name = skep_grammar_name(parser)};
        for (uint32_t i = 0; i < select->n_windows; i++)
            if (strcmp(select->windows[i].name.text, named.name.text) == 0)
                skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, named.name.pos,
                                  "Duplicate definition of window %s is not allowed", named.name.spelling);
        expect(parser, "as");
        named.window = skep_grammar_window(parser);
        skep_arena_append(parser->arena, select->windows, select->n_windows, named);
        skep_grammar_check_chain(parser, select->n_windows);
    } while (take(parser, ","));
}

/* `from` is set if FROM came first. */
static SkepAstQuery *select_query(SkepParser *parser, const SkepAstSource *from) {
    SkepAstQuery *query = new_query(parser, SKEP_QUERY_SELECT, parser->token->pos);
    SkepAstSelect *select = &query->select;
    select_clause(parser, select);
    if (from)
        select->from = skep_grammar_lateral_views(parser, from);
    else if (take(parser, "from"))
        select->from = skep_grammar_from(parser);
    if (take(parser, "where"))
        select->where = skep_grammar_expr(parser);
    if (take(parser, "group by"))
        group_by(parser, select);
    if (take(parser, "having"))
        select->having = skep_grammar_expr(parser);
    if (take(parser, "window"))
        named_windows(parser, select);
    if (take(parser, "qualify"))
        select->qualify = skep_grammar_expr(parser);
    return query;
}

static SkepAstExprs values_row(SkepParser *parser, SkepNames *names) {
    SkepAstExprs row = {0};
    bool has_parentheses = take(parser, "(");
    do {
        skep_arena_append(parser->arena, row.items, row.n, skep_grammar_expr(parser));
        if (names)
            skep_arena_append(parser->arena, names->items, names->n,
                              has_parentheses ? skep_grammar_alias(parser) : (SkepName){0});
    } while (has_parentheses && take(parser, ","));
    if (has_parentheses)
        expect(parser, ")");
    return row;
}

static SkepAstQuery *values_query(SkepParser *parser, SkepPos pos) {
    SkepAstQuery *query = new_query(parser, SKEP_QUERY_VALUES, pos);
    do
        skep_arena_append(parser->arena, query->rows, query->n_rows,
                          values_row(parser, query->n_rows ? NULL : &query->row_names));
    while (take(parser, ","));
    return query;
}

/* Set operations and what follows them */

static SkepAstQuery *over(SkepParser *parser, SkepAstQueryKind kind, const SkepAstQuery *operand) {
    SkepAstQuery *query = new_query(parser, kind, operand->pos);
    skep_arena_append(parser->arena, query->operands, query->n_operands, operand);
    return query;
}

static SkepAstQuery *query_operand(SkepParser *parser, const SkepAstSource *from) {
    SkepPos pos = parser->token->pos;
    if (from)
        return select_query(parser, from);
    if (take(parser, "values"))
        return values_query(parser, pos);
    if (!take(parser, "("))
        return select_query(parser, take(parser, "from") ? skep_grammar_from(parser) : NULL);
    SkepAstQuery *query = over(parser, SKEP_QUERY_NESTED, skep_grammar_query(parser));
    expect(parser, ")");
    return query;
}

static void trailing_clauses(SkepParser *parser, SkepAstQuery *query) {
    query->is_order_total = take(parser, "order by");
    if (query->is_order_total) {
        skep_grammar_sort_keys(parser, &query->order);
    } else if (!skep_grammar_cluster_by(parser, &query->order)) {
        if (take(parser, "distribute by"))
            query->order.partition = skep_grammar_keys(parser);
        if (take(parser, "sort by"))
            skep_grammar_sort_keys(parser, &query->order);
    }
    if (looking_at(parser, TRAILING_CLAUSES))
        skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, parser->token->pos,
                          "A query takes ORDER BY, or CLUSTER BY, or DISTRIBUTE BY and then SORT BY");
    query->has_limit = take(parser, "limit");
    if (!query->has_limit)
        return;
    query->limit = skep_grammar_count(parser, INT64_MAX);
    if (take(parser, ",")) {
        query->offset = query->limit;
        query->limit = skep_grammar_count(parser, INT64_MAX);
    } else if (take(parser, "offset")) {
        query->offset = skep_grammar_count(parser, INT64_MAX);
    }
}

/* As in Hive, all set operators bind equally, from the left. */
static SkepAstQuery *query_body(SkepParser *parser, const SkepAstSource *from) {
    SkepAstQuery *query = query_operand(parser, from);
    for (uint32_t n_operators = 0; looking_at(parser, SET_OPERATORS);) {
        SkepAstQueryKind kind = looking_at(parser, "union")       ? SKEP_QUERY_UNION
                                : looking_at(parser, "intersect") ? SKEP_QUERY_INTERSECT
                                                                  : SKEP_QUERY_EXCEPT;
        parser->token++;
        bool all = take(parser, "all");
        if (!all)
            take(parser, "distinct");
        if (query->kind != kind || query->all != all || kind != SKEP_QUERY_UNION) {
            skep_grammar_check_chain(parser, ++n_operators);
            query = over(parser, kind, query);
            query->all = all;
        }
        skep_arena_append(parser->arena, query->operands, query->n_operands, query_operand(parser, NULL));
    }
    trailing_clauses(parser, query);
    return query;
}

/* A WITH clause, and where its scope starts among the tables that the statement names. */
typedef struct {
    uint32_t n_ctes;
    SkepAstCte *ctes;
    uint32_t first_table;
} With;

static SkepAstCte *find_cte(const With *with, const char *name) {
    for (uint32_t i = 0; i < with->n_ctes; i++)
        if (strcmp(with->ctes[i].name.text, name) == 0)
            return &with->ctes[i];
    return NULL;
}

static With with_clause(SkepParser *parser) {
    With with = {.first_table = parser->tables->len};
    if (!take(parser, "with"))
        return with;
    do {
        SkepAstCte cte = {.name = skep_grammar_name(parser)};
        if (find_cte(&with, cte.name.text))
            skep_grammar_fail(parser, SKEP_ERROR_AMBIGUOUS_TABLE, cte.name.pos, "Ambiguous table alias '%s'",
                              cte.name.spelling);
        if (looking_at(parser, "("))
            cte.columns = skep_grammar_names(parser);
        expect(parser, "as");
        expect(parser, "(");
        cte.query = skep_grammar_query(parser);
        expect(parser, ")");
        skep_arena_append(parser->arena, with.ctes, with.n_ctes, cte);
        skep_grammar_check_chain(parser, with.n_ctes);
    } while (take(parser, ","));
    return with;
}

/* Gives the query its CTEs, which claim the tables named after them. */
static const SkepAstQuery *close_with(SkepParser *parser, SkepAstQuery *query, With with) {
    for (uint32_t i = parser->tables->len; with.n_ctes && i-- > with.first_table;) {
        SkepAstCte *cte = find_cte(&with, parser->tables->pdata[i]);
        if (cte) {
            cte->n_mentions++;
            g_ptr_array_remove_index_fast(parser->tables, i);
        }
    }
    query->n_ctes = with.n_ctes;
    query->ctes = with.ctes;
    return query;
}

const SkepAstQuery *skep_grammar_query(SkepParser *parser) {
    With with = with_clause(parser);
    return close_with(parser, query_body(parser, NULL), with);
}

/* INSERT */

static void insert_target(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_INSERT;

    statement->overwrite = looking_at(parser, "overwrite");
    expect(parser, "into|overwrite");
    statement->local = statement->overwrite && looking_at(parser, "local directory");
    if (statement->overwrite && take(parser, "directory|local directory")) {
        statement->table.name.pos = parser->token->pos;
        statement->location = skep_grammar_string(parser, NULL);
        skep_grammar_storage(parser, &statement->create.storage);
        return;
    }
    take(parser, "table");
    statement->table = skep_grammar_table_name(parser);
    statement->partition = skep_grammar_partition(parser);
    statement->if_not_exists = statement->overwrite && take(parser, "if not exists");
    if (looking_at(parser, "(") && is_name(peek(parser, 1)))
        statement->column_names = skep_grammar_names(parser);
}

void skep_grammar_query_statement(SkepParser *parser, SkepStatement *statement) {
    With with = with_clause(parser);
    const SkepAstSource *from = take(parser, "from") ? skep_grammar_from(parser) : NULL;
    if (take(parser, "insert"))
        insert_target(parser, statement);
    SkepAstQuery *query = !from && looking_at(parser, "with")
                              ? over(parser, SKEP_QUERY_NESTED, skep_grammar_query(parser))
                              : query_body(parser, from);
    for (SkepStatement *last = statement;
         from && last->kind == SKEP_STATEMENT_INSERT && looking_at(parser, "insert");) {
        SkepStatement *next = skep_arena_new0(parser->arena, SkepStatement, 1);
        next->pos = parser->token++->pos;
        insert_target(parser, next);
        next->query = query_body(parser, from);
        statement->common_source = from;
        last->next_insert = next;
        last = next;
    }
    statement->query = close_with(parser, query, with);
    if (from && looking_at(parser, "insert|select"))
        skep_grammar_unsupported(parser, "A FROM with several clauses that are not all INSERT");
}
