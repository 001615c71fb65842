/* The parser's entry points, and the short statements. */
#include "planner/parser/definition.h"
#include "storage/metastore/partition_name.h"

static SkepStatement *statement_rule(SkepParser *parser);

/* SHOW and DESCRIBE */

static const char *pattern(SkepParser *parser) {
    if (take(parser, "like") || parser->token->kind == SKEP_TOKEN_STRING || is_name(parser->token))
        return is_name(parser->token) ? skep_grammar_name(parser).spelling
                                      : skep_grammar_string(parser, NULL);
    return NULL;
}

static SkepName optional_database(SkepParser *parser) {
    return take(parser, "in|from") ? skep_grammar_name(parser) : (SkepName){0};
}

static void show_listing(SkepParser *parser, SkepStatement *statement, SkepStatementKind kind) {
    statement->kind = kind;
    if (kind != SKEP_STATEMENT_SHOW_DATABASES && kind != SKEP_STATEMENT_SHOW_FUNCTIONS)
        statement->database = optional_database(parser);
    if (kind == SKEP_STATEMENT_SHOW_TABLES && take(parser, "where")) {
        const SkepToken *column = parser->token;
        if (!g_str_equal(skep_grammar_name(parser).text, "table_type"))
            skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, column->pos,
                              "SHOW TABLES can only filter by `table_type`");
        expect(parser, "=");
        statement->text = skep_grammar_string(parser, NULL);
    } else if (kind != SKEP_STATEMENT_SHOW_FUNCTIONS || looking_at(parser, "like")) {
        statement->pattern = pattern(parser);
    }
}

static void show_columns(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_SHOW_COLUMNS;
    statement->sorted = take(parser, "sorted");
    expect(parser, "columns in|columns from");
    statement->table = skep_grammar_table_name(parser);
    if (!statement->table.database.text)
        statement->table.database = optional_database(parser);
    statement->pattern = pattern(parser);
}

static bool is_default_partition(const SkepToken *token) {
    return token->kind == SKEP_TOKEN_STRING && g_str_equal(token->text, SKEP_DEFAULT_PARTITION);
}

/* The text of the WHERE clause just read. Whatever a key's type, its default partition both equals that name
 * and IS NULL, so a key that is tested in either way is wrapped to suit. */
static const char *partition_condition(SkepParser *parser, const SkepToken *where) {
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t copied = where->start;
    for (const SkepToken *first = where + 1; first < parser->token && !parser->error; first++) {
        const SkepToken *last = skep_grammar_match(first + 1, ".") ? first + 2 : first;
        if (!is_name(first) || skep_grammar_match(last + 1, "("))
            continue;
        bool is_compared = (skep_grammar_match(last + 1, "=|==|<>|!=") && is_default_partition(last + 2)) ||
                           (skep_grammar_match(first - 1, "=|==|<>|!=") && is_default_partition(first - 2));
        if (is_compared || skep_grammar_match(last + 1, "is null|is not null")) {
            g_string_append_printf(text, "%.*s %s(CAST(%.*s AS STRING), '" SKEP_DEFAULT_PARTITION "')",
                                   (int)(first->start - copied), parser->source + copied,
                                   is_compared ? "nvl" : "nullif", (int)(last->end - first->start),
                                   parser->source + first->start);
            copied = last->end;
        }
        first = last;
    }
    const char *rest = skep_grammar_text_since(parser, copied);
    return rest ? skep_arena_printf(parser->arena, "%s%s", text->str, rest) : NULL;
}

/* The text of each clause is kept, to become part of a query over the partitions. */
static void partition_filter(SkepParser *parser, SkepStatement *statement) {
    const SkepToken *where = parser->token;
    if (take(parser, "where")) {
        skep_grammar_expr(parser);
        statement->where_text = partition_condition(parser, where);
    }
    uint32_t start = parser->token->start;
    if (take(parser, "order by")) {
        skep_grammar_sort_keys(parser, &(SkepAstOrder){0});
        statement->order_text = skep_grammar_text_since(parser, start);
    }
    start = parser->token->start;
    if (take(parser, "limit")) {
        skep_grammar_count(parser, INT32_MAX);
        statement->limit_text = skep_grammar_text_since(parser, start);
    }
}

static void show(SkepParser *parser, SkepStatement *statement) {
    if (take(parser, "databases|schemas")) {
        show_listing(parser, statement, SKEP_STATEMENT_SHOW_DATABASES);
    } else if (looking_at(parser, "tables|extended tables")) {
        statement->extended = take(parser, "extended");
        expect(parser, "tables");
        show_listing(parser, statement, SKEP_STATEMENT_SHOW_TABLES);
    } else if (take(parser, "table extended")) {
        show_listing(parser, statement, SKEP_STATEMENT_SHOW_TABLE_STATUS);
        statement->partition = skep_grammar_partition(parser);
    } else if (take(parser, "conf")) {
        statement->kind = SKEP_STATEMENT_SHOW_CONF;
        statement->text = skep_grammar_string(parser, NULL);
    } else if (take(parser, "create database|create schema")) {
        statement->kind = SKEP_STATEMENT_SHOW_CREATE_DATABASE;
        statement->database = skep_grammar_name(parser);
    } else if (take(parser, "views")) {
        show_listing(parser, statement, SKEP_STATEMENT_SHOW_VIEWS);
    } else if (take(parser, "materialized views")) {
        show_listing(parser, statement, SKEP_STATEMENT_SHOW_MATERIALIZED_VIEWS);
    } else if (take(parser, "functions")) {
        show_listing(parser, statement, SKEP_STATEMENT_SHOW_FUNCTIONS);
    } else if (looking_at(parser, "columns|sorted columns")) {
        show_columns(parser, statement);
    } else if (take(parser, "partitions")) {
        statement->kind = SKEP_STATEMENT_SHOW_PARTITIONS;
        statement->table = skep_grammar_table_name(parser);
        statement->partition = skep_grammar_partition(parser);
        partition_filter(parser, statement);
    } else if (take(parser, "tblproperties")) {
        statement->kind = SKEP_STATEMENT_SHOW_PROPERTIES;
        statement->table = skep_grammar_table_name(parser);
        if (take(parser, "(")) {
            statement->text = skep_grammar_string(parser, NULL);
            expect(parser, ")");
        }
    } else if (take(parser, "create table")) {
        statement->kind = SKEP_STATEMENT_SHOW_CREATE_TABLE;
        statement->table = skep_grammar_table_name(parser);
    } else {
        skep_grammar_refuse(parser, "SHOW",

                            "connectors|catalogs|resource|processlist");
        skep_grammar_expected(parser, "a thing to show, such as TABLES");
    }
}

const char *skep_grammar_function_name(SkepParser *parser) {
    if (parser->token->kind == SKEP_TOKEN_SYMBOL)
        return parser->token++->text;
    if (parser->token->kind == SKEP_TOKEN_STRING) {
        g_autofree char *lower = g_ascii_strdown(skep_grammar_string(parser, NULL), -1);
        return skep_arena_strdup(parser->arena, lower);
    }
    const char *name = skep_grammar_any_word(parser).text;
    if (!take(parser, "."))
        return name;
    return skep_arena_printf(parser->arena, "%s.%s", name, skep_grammar_any_word(parser).text);
}

/* Takes a word that could also be the name of the table to describe. */
static bool take_before_name(SkepParser *parser, const char *words) {
    const SkepToken *next = peek(parser, 1);
    return next->kind != SKEP_TOKEN_END && !skep_grammar_match(next, ".|;") && take(parser, words);
}

static void describe(SkepParser *parser, SkepStatement *statement) {
    if (take_before_name(parser, "database|schema")) {
        statement->kind = SKEP_STATEMENT_DESCRIBE_DATABASE;
        statement->extended = take_before_name(parser, "extended");
        statement->database = skep_grammar_name(parser);
        return;
    }
    if (take_before_name(parser, "function")) {
        statement->kind = SKEP_STATEMENT_DESCRIBE_FUNCTION;
        statement->extended = take_before_name(parser, "extended");
        statement->text = skep_grammar_function_name(parser);
        return;
    }
    statement->kind = SKEP_STATEMENT_DESCRIBE_TABLE;
    statement->formatted = take_before_name(parser, "formatted");
    statement->extended = !statement->formatted && take_before_name(parser, "extended");
    statement->table = skep_grammar_table_name(parser);
    statement->partition = skep_grammar_partition(parser);
    if (is_name(parser->token)) {
        SkepNames *names = &statement->column_names;
        skep_arena_append(parser->arena, names->items, names->n, skep_grammar_name(parser));
        while (take(parser, ".")) {
            /* $elem$, $key$ and $value$ come without their dollars. */
            bool is_special = take(parser, "$");
            skep_arena_append(parser->arena, names->items, names->n, skep_grammar_any_word(parser));
            if (is_special)
                expect(parser, "$");
        }
    }
}

/* Data */

static void load(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_LOAD;
    expect(parser, "data");
    statement->local = take(parser, "local");
    expect(parser, "inpath");
    statement->location = skep_grammar_string(parser, NULL);
    statement->overwrite = take(parser, "overwrite");
    expect(parser, "into table");
    statement->table = skep_grammar_table_name(parser);
    statement->partition = skep_grammar_partition(parser);
    SkepAstStorage *storage = &statement->create.storage;
    if ((storage->input_format = optional_string(parser, "inputformat"))) {
        expect(parser, "serde");
        storage->serde = skep_grammar_string(parser, NULL);
    }
}

static void truncate_table(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_TRUNCATE;
    take(parser, "table");
    statement->table = skep_grammar_table_name(parser);
    statement->partition = skep_grammar_partition(parser);
    if (take(parser, "columns"))
        statement->column_names = skep_grammar_names(parser);
    statement->force = take(parser, "force");
}

static void msck(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_MSCK;
    statement->repair = take(parser, "repair");
    expect(parser, "table");
    statement->table = skep_grammar_table_name(parser);
    statement->adds = !looking_at(parser, "drop partitions");
    statement->drops = take(parser, "drop partitions|sync partitions");
    if (!statement->drops)
        take(parser, "add partitions");
    if (looking_at(parser, "(")) {
        SkepAstPartition filter = skep_grammar_partition_keys(parser, true);
        statement->partition = skep_arena_copy(parser->arena, &filter, sizeof filter);
    }
}

static void export_table(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_EXPORT;
    expect(parser, "table");
    statement->table = skep_grammar_table_name(parser);
    statement->partition = skep_grammar_partition(parser);
    expect(parser, "to");
    statement->location = skep_grammar_string(parser, NULL);
    skep_grammar_refuse(parser, "EXPORT", "for replication|for metadata replication");
}

static void import_table(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_IMPORT;
    statement->create.external = looking_at(parser, "external table");
    if (take(parser, "table|external table")) {
        statement->table = skep_grammar_table_name(parser);
        statement->partition = skep_grammar_partition(parser);
    }
    expect(parser, "from");
    statement->text = skep_grammar_string(parser, NULL);
    statement->location = optional_string(parser, "location");
}

static void analyze(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_ANALYZE;
    expect(parser, "table");
    statement->table = skep_grammar_table_name(parser);
    statement->partition = skep_grammar_partition(parser);
    skep_grammar_refuse(parser, "ANALYZE TABLE", "cache metadata");
    expect(parser, "compute statistics");
    statement->noscan = take(parser, "noscan");
    statement->for_columns = !statement->noscan && take(parser, "for columns");
    if (statement->for_columns && is_name(parser->token))
        statement->column_names = skep_grammar_name_list(parser);
}

static void explain(SkepParser *parser, SkepStatement *statement) {
    static const struct {
        const char *words;
        SkepExplainFlags flag;
    } options[] = {
        {"dependency", SKEP_EXPLAIN_DEPENDENCY},
        {"formatted", SKEP_EXPLAIN_FORMATTED},
        {"extended", SKEP_EXPLAIN_EXTENDED},
        {"logical|cbo", SKEP_EXPLAIN_LOGICAL},
        {"analyze", SKEP_EXPLAIN_ANALYZE},
        /* Every plan is vectorized and costed, so these change nothing. */
        {"vectorization|only|summary|operator|expression|detail|cost|joincost|reoptimization|debug", 0},
    };
    statement->kind = SKEP_STATEMENT_EXPLAIN;
    for (size_t i = 0; i < G_N_ELEMENTS(options) && !looking_at(parser, "analyze table");) {
        bool is_given = take(parser, options[i].words);
        statement->explain |= is_given ? options[i].flag : 0;
        i = is_given ? 0 : i + 1;
    }
    skep_grammar_refuse(parser, "EXPLAIN", "ast|authorization|locks|ddl|rewrite");
    if (looking_at(parser, "explain"))
        skep_grammar_expected(parser, "a statement to explain");
    statement->explained = statement_rule(parser);
}

static void use(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_USE;
    statement->database = skep_grammar_name(parser);
}

static void reload(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_RELOAD_FUNCTIONS;
    take(parser, "function|functions");
}

/* Statements */

static void refuse_other_statements(SkepParser *parser) {
    skep_grammar_refuse(parser, "",
                        "start transaction|commit|"
                        "rollback|kill|repl|prepare|execute|add "
                        "archive|add|list|compile|optimize|"
                        "enable|disable|replace");
}

static SkepStatement *new_statement(SkepParser *parser) {
    SkepStatement *statement = skep_arena_new0(parser->arena, SkepStatement, 1);
    statement->pos = parser->token->pos;
    return statement;
}

static SkepStatement *statement_rule(SkepParser *parser) {
    static const struct {
        const char *word;
        void (*rule)(SkepParser *parser, SkepStatement *statement);
    } rules[] = {
        {"create", skep_grammar_create},
        {"drop", skep_grammar_drop},
        {"alter", skep_grammar_alter},
        {"show", show},
        {"describe|desc", describe},
        {"use", use},
        {"load", load},
        {"update", skep_grammar_update},
        {"delete", skep_grammar_delete},
        {"merge", skep_grammar_merge},
        {"truncate", truncate_table},
        {"msck", msck},
        {"export", export_table},
        {"import", import_table},
        {"reload", reload},
        {"analyze", analyze},
        {"explain", explain},
    };
    SkepStatement *statement = new_statement(parser);
    if (skep_grammar_access(parser, statement) || skep_grammar_transactions(parser, statement) ||
        skep_grammar_derived(parser, statement))
        return statement;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (take(parser, rules[i].word)) {
            rules[i].rule(parser, statement);
            return statement;
        }
    }
    refuse_other_statements(parser);
    if (!looking_at(parser, "select|with|from|values|insert|map|reduce|("))
        skep_grammar_expected(parser, "a statement");
    skep_grammar_query_statement(parser, statement);
    return statement;
}

/* What follows these words is not SQL, though it may have comments. */
static const struct {
    const char *words;
    SkepStatementKind kind;
} plain_statements[] = {
    {"set", SKEP_STATEMENT_SET},
    {"reset", SKEP_STATEMENT_RESET},
    {"dfs", SKEP_STATEMENT_DFS},
    {"add file|add files", SKEP_STATEMENT_ADD_FILES},
    {"delete file|delete files", SKEP_STATEMENT_DELETE_FILES},
    {"list file|list files", SKEP_STATEMENT_LIST_FILES},
    {"add jar|add jars", SKEP_STATEMENT_ADD_JARS},
    {"delete jar|delete jars", SKEP_STATEMENT_DELETE_JARS},
    {"list jar|list jars", SKEP_STATEMENT_LIST_JARS},
};

/* Cutting a path of dfs short would name another. */
static bool starts_comment(const char *at, SkepStatementKind kind) {
    return at[0] == '-' && at[1] == '-' && (kind != SKEP_STATEMENT_DFS || g_ascii_isspace(at[-1]));
}

static SkepStatement *plain_statement(SkepParser *parser, const char *words, SkepStatementKind kind) {
    SkepStatement *statement = new_statement(parser);
    statement->kind = kind;
    expect(parser, words);
    const char *at = parser->source + parser->token[-1].end;
    char *text = skep_arena_alloc(parser->arena, strlen(at) + 1), *out = text;
    for (char quote = 0; *at;) {
        if (!quote && starts_comment(at, kind)) {
            at += strcspn(at, "\n");
            continue;
        }
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        *out++ = *at++;
    }
    if (g_str_has_suffix(g_strchomp(text), ";"))
        *strrchr(text, ';') = 0;
    statement->text = g_strstrip(text);
    return statement;
}

static SkepStatement *parse(SkepArena *arena, const char *text, bool only_query, GError **error) {
    g_autoptr(GError) lexical_error = NULL;
    g_autoptr(GArray) tokens = skep_lex(arena, text, &lexical_error);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    const SkepToken *first = &g_array_index(tokens, SkepToken, 0);
    SkepParser parser = {.arena = arena,
                         .source = text,
                         .tokens = first,
                         .token = first,
                         .end = first + tokens->len - 1,
                         .tables = tables};
    for (const SkepToken *token = first; token < parser.end; token++) {
        parser.names_file_name |= g_ascii_strcasecmp(token->text, "input__file__name") == 0;
        parser.names_block_offset |= g_ascii_strcasecmp(token->text, "block__offset__inside__file") == 0;
        parser.names_row_id |= g_ascii_strcasecmp(token->text, "row__id") == 0 ||
                               g_ascii_strcasecmp(token->text, "row__is__deleted") == 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(plain_statements) && !only_query && !looking_at(&parser, "set role");
         i++)
        if (looking_at(&parser, plain_statements[i].words))
            return plain_statement(&parser, plain_statements[i].words, plain_statements[i].kind);
    refuse_other_statements(&parser);
    if (lexical_error && !parser.error) {
        g_propagate_error(error, g_steal_pointer(&lexical_error));
        return NULL;
    }
    SkepStatement *statement = only_query ? new_statement(&parser) : statement_rule(&parser);
    if (only_query)
        statement->query = skep_grammar_query(&parser);
    take(&parser, ";");
    if (parser.token != parser.end)
        skep_grammar_expected(&parser, "the end of the statement");
    if (!parser.error)
        return statement;
    g_propagate_error(error, parser.error);
    return NULL;
}

const SkepStatement *skep_parse(SkepArena *arena, const char *text, GError **error) {
    return parse(arena, text, false, error);
}

const SkepAstExpr *skep_parse_expr(SkepArena *arena, const char *text, GError **error) {
    const SkepAstQuery *query =
        skep_parse_query(arena, skep_arena_printf(arena, "select (%s\n)", text), error);
    return query ? query->select.items[0].expr : NULL;
}

const SkepStatement *skep_parse_standard(SkepArena *arena, const char *text, GError **error) {
    /* What follows SET and its like is not SQL, and keeps its quotes. */
    const SkepStatement *statement = skep_parse(arena, text, NULL);
    for (size_t i = 0; statement && i < G_N_ELEMENTS(plain_statements); i++)
        if (statement->kind == plain_statements[i].kind)
            return statement;
    text = skep_with_backticks(arena, text, error);
    return text ? skep_parse(arena, text, error) : NULL;
}

const SkepAstQuery *skep_parse_query(SkepArena *arena, const char *text, GError **error) {
    const SkepStatement *statement = parse(arena, text, true, error);
    return statement ? statement->query : NULL;
}
