/* CREATE and DROP. */
#include "planner/parser/definition.h"

SkepAstProperties skep_grammar_properties(SkepParser *parser) {
    SkepAstProperties list = {0};
    expect(parser, "(");
    do {
        struct SkepAstProperty property = {.key = skep_grammar_string(parser, NULL)};
        if (!take(parser, "= null"))
            property.value = optional_string(parser, "=");
        skep_arena_append(parser->arena, list.items, list.n, property);
    } while (take(parser, ","));
    expect(parser, ")");
    return list;
}

SkepAstPartition skep_grammar_partition_keys(SkepParser *parser, bool allows_ranges) {
    SkepAstPartition partition = {.pos = parser->token->pos};
    expect(parser, "(");
    do {
        struct SkepAstPartitionKey key = {.name = skep_grammar_name(parser)};
        key.is_like = allows_ranges && take(parser, "like");
        if (allows_ranges ? key.is_like || skep_grammar_comparison(parser, &key.op) : take(parser, "=|=="))
            key.value = skep_grammar_operand(parser);
        skep_arena_append(parser->arena, partition.keys, partition.n_keys, key);
    } while (take(parser, ","));
    expect(parser, ")");
    return partition;
}

SkepAstPartition skep_grammar_partition_clause(SkepParser *parser, bool allows_ranges) {
    SkepPos pos = parser->token->pos;
    expect(parser, "partition");
    SkepAstPartition partition = skep_grammar_partition_keys(parser, allows_ranges);
    partition.pos = pos;
    return partition;
}

const SkepAstPartition *skep_grammar_partition(SkepParser *parser) {
    if (!looking_at(parser, "partition"))
        return NULL;
    SkepAstPartition partition = skep_grammar_partition_clause(parser, false);
    return skep_arena_copy(parser->arena, &partition, sizeof partition);
}

/* CREATE TABLE */

#define TABLE_CONSTRAINTS "primary key|foreign key|unique (|check ("
#define COLUMN_CONSTRAINTS "constraint|primary key|unique|check|not null|default|references"

static void find_names(const SkepAstExpr *expr, GHashTable *places) {
    if (expr->kind == SKEP_AST_NAME || expr->kind == SKEP_AST_FIELD)
        g_hash_table_add(places, g_strdup_printf("%u:%u", expr->name.pos.line, expr->name.pos.column));
    for (uint32_t i = 0; i < expr->args.n; i++)
        find_names(expr->args.items[i], places);
}

/* Its text, with the names in backticks as Hive stores them. */
static const char *check_expression(SkepParser *parser) {
    expect(parser, "(");
    const SkepToken *first = parser->token;
    const SkepAstExpr *expr = skep_grammar_expr(parser);
    if (parser->error)
        return NULL;
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    find_names(expr, places);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const SkepToken *token = first; token < parser->token; token++) {
        g_autofree char *place = g_strdup_printf("%u:%u", token->pos.line, token->pos.column);
        const char *quote = token->kind == SKEP_TOKEN_WORD && g_hash_table_contains(places, place) ? "`" : "";
        g_string_append_printf(text, "%s%s%.*s%s", token > first && token[-1].end < token->start ? " " : "",
                               quote, (int)(token->end - token->start), parser->source + token->start, quote);
    }
    expect(parser, ")");
    return skep_arena_strdup(parser->arena, text->str);
}

static void constraint_body(SkepParser *parser, SkepAstConstraint *constraint, bool is_of_column) {
    if (take(parser, "check")) {
        constraint->kind = SKEP_AST_CHECK;
        constraint->text = check_expression(parser);
    } else if (is_of_column && take(parser, "default")) {
        constraint->kind = SKEP_AST_DEFAULT;
        uint32_t start = parser->token->start;
        skep_grammar_operand(parser);
        constraint->text = skep_grammar_text_since(parser, start);
    } else if (is_of_column && take(parser, "not null")) {
        constraint->kind = SKEP_AST_NOT_NULL;
    } else {
        constraint->kind = looking_at(parser, "primary")  ? SKEP_AST_PRIMARY_KEY
                           : looking_at(parser, "unique") ? SKEP_AST_UNIQUE
                                                          : SKEP_AST_FOREIGN_KEY;
        if (!is_of_column) {
            expect(parser, "primary key|foreign key|unique");
            constraint->columns = skep_grammar_names(parser);
        } else if (constraint->kind != SKEP_AST_FOREIGN_KEY) {
            expect(parser, "primary key|unique");
        }
    }
    if (constraint->kind == SKEP_AST_FOREIGN_KEY) {
        expect(parser, "references");
        constraint->parent = skep_grammar_table_name(parser);
        constraint->parent_columns = skep_grammar_names(parser);
    }
}

SkepAstConstraint skep_grammar_constraint(SkepParser *parser, const SkepName *column) {
    SkepAstConstraint constraint = {.pos = parser->token->pos};
    if (take(parser, "constraint"))
        constraint.name = skep_grammar_name(parser);
    if (column)
        skep_arena_append(parser->arena, constraint.columns.items, constraint.columns.n, *column);
    constraint_body(parser, &constraint, column);
    constraint.enabled = !take(parser, "disable|not enforced");
    if (constraint.enabled)
        take(parser, "enable|enforced");
    constraint.validated = !take(parser, "novalidate") && take(parser, "validate");
    constraint.relied_on = take(parser, "rely") || (!take(parser, "norely") && constraint.enabled);
    return constraint;
}

struct SkepAstColumn skep_grammar_column(SkepParser *parser, bool needs_types) {
    struct SkepAstColumn column = {.name = skep_grammar_name(parser)};
    if (needs_types || !looking_at(parser, ",|)|comment"))
        column.type = skep_grammar_type(parser);
    if (column.type && !parser->error && strpbrk(column.name.text, ".:"))
        skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, column.name.pos,
                          "A column's name cannot hold '.' or ':', as `%s` does", column.name.spelling);
    while (looking_at(parser, COLUMN_CONSTRAINTS))
        skep_arena_append(parser->arena, column.constraints.items, column.constraints.n,
                          skep_grammar_constraint(parser, &column.name));
    column.comment = optional_string(parser, "comment");
    return column;
}

SkepAstColumns skep_grammar_columns(SkepParser *parser, bool needs_types) {
    SkepAstColumns list = {0};
    SkepAstConstraints apart = {0};
    expect(parser, "(");
    do {
        if (looking_at(parser, "constraint|" TABLE_CONSTRAINTS))
            skep_arena_append(parser->arena, apart.items, apart.n, skep_grammar_constraint(parser, NULL));
        else
            skep_arena_append(parser->arena, list.items, list.n, skep_grammar_column(parser, needs_types));
    } while (take(parser, ","));
    if (!list.n)
        skep_grammar_expected(parser, "a column");
    for (uint32_t i = 0; list.n && i < apart.n; i++) {
        SkepAstConstraints *last = &list.items[list.n - 1].constraints;
        skep_arena_append(parser->arena, last->items, last->n, apart.items[i]);
    }
    expect(parser, ")");
    return list;
}

void skep_grammar_buckets(SkepParser *parser, SkepAstCreateTable *create) {
    create->bucket_columns = skep_grammar_names(parser);
    if (take(parser, "sorted by (")) {
        do {
            struct SkepAstSortColumn column = {.name = skep_grammar_name(parser)};
            column.descending = !take(parser, "asc") && take(parser, "desc");
            take(parser, column.descending ? "nulls last" : "nulls first");
            skep_arena_append(parser->arena, create->sort_columns, create->n_sort_columns, column);
        } while (take(parser, ","));
        expect(parser, ")");
    }
    expect(parser, "into");
    create->n_buckets = (uint32_t)skep_grammar_count(parser, INT32_MAX);
    expect(parser, "buckets");
}

struct SkepAstSkewedValue skep_grammar_skewed_value(SkepParser *parser) {
    struct SkepAstSkewedValue value = {.pos = parser->token->pos};
    bool is_list = take(parser, "(");
    do {
        const SkepAstExpr *constant = skep_grammar_operand(parser);
        if (constant->kind != SKEP_AST_LITERAL || !constant->text ||
            strlen(constant->text) < constant->length)
            skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, constant->pos,
                              "A skewed value must be a number or a string; put a negative number in quotes");
        skep_arena_append(parser->arena, value.texts, value.n_texts, constant->text);
    } while (is_list && take(parser, ","));
    if (is_list)
        expect(parser, ")");
    return value;
}

SkepAstSkew skep_grammar_skew(SkepParser *parser) {
    SkepAstSkew skew = {.columns = skep_grammar_names(parser)};
    expect(parser, "on (");
    do
        skep_arena_append(parser->arena, skew.values, skew.n_values, skep_grammar_skewed_value(parser));
    while (take(parser, ","));
    expect(parser, ")");
    skew.as_directories = take(parser, "stored as directories");
    return skew;
}

static const char *delimiter(SkepParser *parser, const char *phrase) {
    if (!take(parser, phrase))
        return NULL;
    uint32_t length;
    const char *text = skep_grammar_string(parser, &length);
    return length && !*text ? "0" : text;
}

void skep_grammar_storage(SkepParser *parser, SkepAstStorage *storage) {
    if (take(parser, "row format delimited")) {
        storage->delimited = true;
        storage->field_delimiter = delimiter(parser, "fields terminated by");
        storage->escape = delimiter(parser, "escaped by");
        storage->collection_delimiter = delimiter(parser, "collection items terminated by");
        storage->map_key_delimiter = delimiter(parser, "map keys terminated by");
        storage->line_delimiter = delimiter(parser, "lines terminated by");
        storage->null_format = optional_string(parser, "null defined as");
    } else if ((storage->serde = optional_string(parser, "row format serde"))) {
        storage->serde_properties = optional_properties(parser, "with serdeproperties");
    }
    skep_grammar_refuse(parser, "", "stored by");
    if ((storage->input_format = optional_string(parser, "stored as inputformat"))) {
        expect(parser, "outputformat");
        storage->output_format = skep_grammar_string(parser, NULL);
    } else if (take(parser, "stored as")) {
        storage->stored_as = skep_grammar_name(parser);
    }
}

static void create_table(SkepParser *parser, SkepStatement *statement) {
    SkepAstCreateTable *create = &statement->create;
    statement->kind = SKEP_STATEMENT_CREATE_TABLE;
    create->temporary = take(parser, "temporary");
    create->transactional = take(parser, "transactional");
    create->external = take(parser, "external");
    create->managed = !create->external && take(parser, "managed");
    expect(parser, "table");
    statement->if_not_exists = take(parser, "if not exists");
    statement->table = skep_grammar_table_name(parser);
    if (take(parser, "like")) {
        if (is_name(peek(parser, 1)) && peek(parser, 2)->kind == SKEP_TOKEN_STRING)
            skep_grammar_refuse(parser, "CREATE TABLE LIKE", "file");
        create->like = skep_grammar_table_name(parser);
    } else {
        if (looking_at(parser, "("))
            create->columns = skep_grammar_columns(parser, true);
        statement->comment = optional_string(parser, "comment");
        skep_grammar_refuse(parser, "", "partitioned by spec");
        if (take(parser, "partitioned by"))
            create->partition_keys = skep_grammar_columns(parser, create->columns.n > 0);
        if (take(parser, "clustered by"))
            skep_grammar_buckets(parser, create);
        if (take(parser, "skewed by"))
            create->skew = skep_grammar_skew(parser);
        skep_grammar_refuse(parser, "", "write ordered|write locally");
    }
    skep_grammar_storage(parser, &create->storage);
    statement->location = optional_string(parser, "location");
    statement->properties = optional_properties(parser, "tblproperties");
    if (!create->like.name.text && take(parser, "as"))
        statement->query = skep_grammar_query(parser);
}

/* Views and databases */

const char *skep_grammar_text_since(SkepParser *parser, uint32_t start) {
    return parser->error
               ? NULL
               : skep_arena_strndup(parser->arena, parser->source + start, parser->token[-1].end - start);
}

void skep_grammar_view_query(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_CREATE_VIEW;
    uint32_t start = parser->token->start;
    statement->query = skep_grammar_query(parser);
    statement->text = skep_grammar_text_since(parser, start);
}

static void create_view(SkepParser *parser, SkepStatement *statement) {
    statement->if_not_exists = !statement->or_replace && take(parser, "if not exists");
    statement->table = skep_grammar_table_name(parser);
    if (looking_at(parser, "("))
        statement->create.columns = skep_grammar_columns(parser, false);
    statement->comment = optional_string(parser, "comment");
    if (take(parser, "partitioned on"))
        statement->create.partition_keys = skep_grammar_columns(parser, false);
    statement->properties = optional_properties(parser, "tblproperties");
    expect(parser, "as");
    skep_grammar_view_query(parser, statement);
}

static void create_database(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_CREATE_DATABASE;
    statement->if_not_exists = take(parser, "if not exists");
    statement->database = skep_grammar_name(parser);
    statement->comment = optional_string(parser, "comment");
    statement->location = optional_string(parser, "location");
    statement->managed_location = optional_string(parser, "managedlocation");
    statement->properties = optional_properties(parser, "with dbproperties");
}

static void create_function(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_CREATE_FUNCTION;
    statement->create.temporary = take(parser, "temporary");
    bool is_macro = looking_at(parser, "macro");
    parser->token++;
    statement->text = skep_grammar_function_name(parser);
    if (!is_macro) {
        expect(parser, "as");
        statement->class_name = skep_grammar_string(parser, NULL);
        for (bool has_more = take(parser, "using"); has_more; has_more = take(parser, ",")) {
            struct SkepAstProperty resource = {.key = looking_at(parser, "jar")    ? "jar"
                                                      : looking_at(parser, "file") ? "file"
                                                                                   : "archive"};
            expect(parser, "jar|file|archive");
            resource.value = skep_grammar_string(parser, NULL);
            skep_arena_append(parser->arena, statement->properties.items, statement->properties.n, resource);
        }
        return;
    }
    if (!take(parser, "( )"))
        statement->create.columns = skep_grammar_columns(parser, true);
    uint32_t start = parser->token->start;
    skep_grammar_expr(parser);
    statement->body = skep_grammar_text_since(parser, start);
}

void skep_grammar_create(SkepParser *parser, SkepStatement *statement) {
    skep_grammar_refuse(parser, "CREATE", SKEP_OTHER_OBJECTS);
    statement->or_replace = looking_at(parser, "or replace view");
    if (take(parser, "database|schema"))
        create_database(parser, statement);
    else if (take(parser, "view|or replace view"))
        create_view(parser, statement);
    else if (looking_at(parser, "function|temporary function|temporary macro"))
        create_function(parser, statement);
    else
        create_table(parser, statement);
}

void skep_grammar_drop(SkepParser *parser, SkepStatement *statement) {
    skep_grammar_refuse(parser, "DROP", SKEP_OTHER_OBJECTS);
    statement->create.temporary = looking_at(parser, "temporary");
    if (take(parser, "function|temporary function|temporary macro")) {
        statement->kind = SKEP_STATEMENT_DROP_FUNCTION;
        statement->if_exists = take(parser, "if exists");
        statement->text = skep_grammar_function_name(parser);
        return;
    }
    statement->kind = looking_at(parser, "table")  ? SKEP_STATEMENT_DROP_TABLE
                      : looking_at(parser, "view") ? SKEP_STATEMENT_DROP_VIEW
                                                   : SKEP_STATEMENT_DROP_DATABASE;
    expect(parser, "table|view|database|schema");
    statement->if_exists = take(parser, "if exists");
    if (statement->kind == SKEP_STATEMENT_DROP_DATABASE) {
        statement->database = skep_grammar_name(parser);
        statement->cascade = !take(parser, "restrict") && take(parser, "cascade");
    } else {
        statement->table = skep_grammar_table_name(parser);
        statement->purge = statement->kind == SKEP_STATEMENT_DROP_TABLE && take(parser, "purge");
    }
}
