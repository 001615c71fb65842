/* Queries, and INSERT. */
#include "planner/parser/grammar.h"

#define SET_OPERATORS "union|intersect|except|minus"
#define TRAILING_CLAUSES "order by|sort by|cluster by|distribute by"

bool skep_grammar_starts_query(const SkepParser *parser, const SkepToken *token) {
    for (; skep_grammar_match(token, "("); token++)
        if (token->closer && !skep_grammar_match(&parser->tokens[token->closer + 1],
                                                 ")|limit|" SET_OPERATORS "|" TRAILING_CLAUSES))
            return false;
    return skep_grammar_match(token, "select|with|from|values");
}

static SkepName alias(SkepParser *parser) {
    if (take(parser, "as"))
        return skep_grammar_any_word(parser);
    bool is_clause = looking_at(parser, TRAILING_CLAUSES "|anti join|semi join|qualify|map|reduce") ||
                     (looking_at(parser, "limit") && peek(parser, 1)->kind == SKEP_TOKEN_NUMBER);
    return is_name(parser->token) && !is_clause ? skep_grammar_name(parser) : (SkepName){0};
}

/* FROM */

static SkepAstSource *joined_sources(SkepParser *parser);

/* Hive takes so many rows of each split, and a table is one split here. */
static void sample(SkepParser *parser, SkepAstSource *source) {
    if (!skep_grammar_match(peek(parser, 3), "rows") || !take(parser, "tablesample ("))
        return;
    source->is_sampled = true;
    source->n_sampled_rows = skep_grammar_count(parser, INT64_MAX);
    expect(parser, "rows )");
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
    sample(parser, source);
    skep_grammar_refuse(parser, "", "tablesample|for system_time|for system_version");
    SkepName given = alias(parser);
    source->alias = given.text ? given : source->table.name;
}

static SkepAstSource *single_source(SkepParser *parser) {
    SkepAstSource *source = skep_arena_new0(parser->arena, SkepAstSource, 1);
    source->pos = parser->token->pos;
    skep_grammar_refuse(parser, "", "uniquejoin|lateral|unnest (");
    if (!take(parser, "(|table (")) {
        table_source(parser, source);
    } else if (skep_grammar_starts_query(parser, parser->token)) {
        source->kind = SKEP_SOURCE_QUERY;
        source->query = skep_grammar_query(parser);
        expect(parser, ")");
        source->alias = alias(parser);
        if (source->alias.text && looking_at(parser, "("))
            source->columns = skep_grammar_names(parser);
    } else {
        source = joined_sources(parser);
        expect(parser, ")");
    }
    skep_grammar_refuse(parser, "", "lateral view|tablesample");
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
static SkepAstSource *joined_sources(SkepParser *parser) {
    SkepAstSource *left = single_source(parser);
    SkepAstJoinKind kind;
    for (uint32_t n_joins = 1; join_kind(parser, &kind); n_joins++) {
        skep_grammar_check_chain(parser, n_joins);
        SkepAstSource *join = skep_arena_new0(parser->arena, SkepAstSource, 1);
        *join = (SkepAstSource){.kind = SKEP_SOURCE_JOIN, .pos = left->pos, .join = kind, .left = left};
        join->right = single_source(parser);
        if (take(parser, "on"))
            join->on = skep_grammar_expr(parser);
        else if (take(parser, "using"))
            join->columns = skep_grammar_names(parser);
        left = join;
    }
    skep_grammar_refuse(parser, "", "lateral view");
    return left;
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

/* The members of a grouping set, or the keys in GROUP BY (a, b). */
static SkepAstExprs grouping_set(SkepParser *parser) {
    SkepAstExprs set = {0};
    if (take(parser, "( )"))
        return set;
    const SkepAstExpr *expr = skep_grammar_expr(parser);
    if (expr->kind == SKEP_AST_ROW)
        return expr->args;
    skep_arena_append(parser->arena, set.items, set.n, expr);
    return set;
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
    if (!looking_at(parser, "grouping sets")) {
        do {
            SkepAstExprs keys = grouping_set(parser);
            for (uint32_t i = 0; i < keys.n; i++)
                skep_arena_append(parser->arena, select->group_by.items, select->group_by.n, keys.items[i]);
        } while (take(parser, ","));
    }
    if (take(parser, "with rollup")) {
        select->grouping = SKEP_GROUP_ROLLUP;
    } else if (take(parser, "with cube")) {
        select->grouping = SKEP_GROUP_CUBE;
    } else if (take(parser, "grouping sets (")) {
        select->grouping = SKEP_GROUP_SETS;
        do
            skep_arena_append(parser->arena, select->sets, select->n_sets, grouping_set(parser));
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

/* `from` is set if FROM came first. */
static SkepAstQuery *select_query(SkepParser *parser, const SkepAstSource *from) {
    SkepAstQuery *query = new_query(parser, SKEP_QUERY_SELECT, parser->token->pos);
    SkepAstSelect *select = &query->select;
    skep_grammar_refuse(parser, "", "map|reduce|lateral view");
    expect(parser, "select");
    hints(parser, select);
    skep_grammar_refuse(parser, "", "transform (");
    select->distinct = take(parser, "distinct");
    if (!select->distinct)
        take(parser, "all");
    do {
        SkepAstSelectItem item = {.expr = skep_grammar_expr(parser)};
        if (looking_at(parser, "as ("))
            skep_grammar_unsupported(parser, "A table-generating function");
        if (item.expr->kind != SKEP_AST_STAR)
            item.alias = alias(parser);
        skep_arena_append(parser->arena, select->items, select->n_items, item);
    } while (take(parser, ","));
    select->from = !from && take(parser, "from") ? joined_sources(parser) : from;
    skep_grammar_refuse(parser, "", "lateral view");
    if (take(parser, "where"))
        select->where = skep_grammar_expr(parser);
    if (take(parser, "group by"))
        group_by(parser, select);
    if (take(parser, "having"))
        select->having = skep_grammar_expr(parser);
    skep_grammar_refuse(parser, "", "window|qualify");
    return query;
}

static SkepAstExprs values_row(SkepParser *parser, SkepNames *names) {
    SkepAstExprs row = {0};
    bool has_parentheses = take(parser, "(");
    do {
        skep_arena_append(parser->arena, row.items, row.n, skep_grammar_expr(parser));
        if (names)
            skep_arena_append(parser->arena, names->items, names->n,
                              has_parentheses ? alias(parser) : (SkepName){0});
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
        return select_query(parser, take(parser, "from") ? joined_sources(parser) : NULL);
    SkepAstQuery *query = over(parser, SKEP_QUERY_NESTED, skep_grammar_query(parser));
    expect(parser, ")");
    return query;
}

static void sort_keys(SkepParser *parser, SkepAstQuery *query, bool is_cluster) {
    do {
        SkepAstExprs keys = grouping_set(parser);
        SkepAstSortKey key = {.nulls = is_cluster ? SKEP_NULLS_FIRST : SKEP_NULLS_DEFAULT};
        if (!is_cluster && !take(parser, "asc"))
            key.descending = take(parser, "desc");
        if (take(parser, "nulls first"))
            key.nulls = SKEP_NULLS_FIRST;
        else if (take(parser, "nulls last"))
            key.nulls = SKEP_NULLS_LAST;
        for (uint32_t i = 0; i < keys.n; i++) {
            key.expr = keys.items[i];
            skep_arena_append(parser->arena, query->order, query->n_order, key);
        }
    } while (take(parser, ","));
}

static void trailing_clauses(SkepParser *parser, SkepAstQuery *query) {
    bool is_cluster = looking_at(parser, "cluster by");
    if (take(parser, "order by|cluster by"))
        sort_keys(parser, query, is_cluster);
    while (!is_cluster && take(parser, query->distribute_by.n ? "," : "distribute by")) {
        SkepAstExprs keys = grouping_set(parser);
        for (uint32_t i = 0; i < keys.n; i++)
            skep_arena_append(parser->arena, query->distribute_by.items, query->distribute_by.n,
                              keys.items[i]);
    }
    if (!query->n_order && take(parser, "sort by"))
        sort_keys(parser, query, false);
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
    const SkepAstSource *from = take(parser, "from") ? joined_sources(parser) : NULL;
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
