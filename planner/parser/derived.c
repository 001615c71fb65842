/* The statements about indexes and materialized views. */
#include "planner/parser/grammar.h"

static void storage_clauses(SkepParser *parser, SkepStatement *statement) {
    skep_grammar_storage(parser, &statement->create.storage);
    statement->location = optional_string(parser, "location");
    statement->properties = optional_properties(parser, "tblproperties");
}

static void create_view(SkepParser *parser, SkepStatement *statement) {
    statement->if_not_exists = take(parser, "if not exists");
    statement->table = skep_grammar_table_name(parser);
    statement->derived.enables_rewrite = !take(parser, "disable rewrite");
    statement->comment = optional_string(parser, "comment");
    if (take(parser, "partitioned on"))
        statement->create.partition_keys = skep_grammar_columns(parser, false);
    if (take(parser, "clustered on")) {
        statement->derived.distributed_on = statement->derived.sorted_on = skep_grammar_names(parser);
    } else if (take(parser, "distributed on")) {
        statement->derived.distributed_on = skep_grammar_names(parser);
        expect(parser, "sorted on");
        statement->derived.sorted_on = skep_grammar_names(parser);
    }
    storage_clauses(parser, statement);
    expect(parser, "as");
    skep_grammar_view_query(parser, statement);
    statement->kind = SKEP_STATEMENT_CREATE_MATERIALIZED_VIEW;
}

static void alter_view(SkepParser *parser, SkepStatement *statement) {
    statement->table = skep_grammar_table_name(parser);
    statement->kind =
        looking_at(parser, "rebuild") ? SKEP_STATEMENT_REBUILD_VIEW : SKEP_STATEMENT_SET_REWRITE;
    statement->derived.enables_rewrite = looking_at(parser, "enable");
    expect(parser, "rebuild|enable rewrite|disable rewrite");
}

static void drop_view(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_DROP_MATERIALIZED_VIEW;
    statement->if_exists = take(parser, "if exists");
    statement->table = skep_grammar_table_name(parser);
}

static void index_on_table(SkepParser *parser, SkepStatement *statement) {
    statement->derived.index = skep_grammar_name(parser);
    expect(parser, "on table|on");
    statement->table = skep_grammar_table_name(parser);
}

static void create_index(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_CREATE_INDEX;
    statement->if_not_exists = take(parser, "if not exists");
    index_on_table(parser, statement);
    statement->column_names = skep_grammar_names(parser);
    expect(parser, "as");
    statement->class_name = skep_grammar_string(parser, NULL);
    statement->derived.is_deferred = take(parser, "with deferred rebuild");
    statement->derived.index_properties = optional_properties(parser, "idxproperties");
    if (take(parser, "in table"))
        statement->new_name = skep_grammar_table_name(parser);
    storage_clauses(parser, statement);
    statement->comment = optional_string(parser, "comment");
}

static void alter_index(SkepParser *parser, SkepStatement *statement) {
    index_on_table(parser, statement);
    if (take(parser, "set idxproperties")) {
        statement->kind = SKEP_STATEMENT_SET_INDEX_PROPERTIES;
        statement->derived.index_properties = skep_grammar_properties(parser);
        return;
    }
    statement->kind = SKEP_STATEMENT_REBUILD_INDEX;
    statement->partition = skep_grammar_partition(parser);
    expect(parser, "rebuild");
}

static void drop_index(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_DROP_INDEX;
    statement->if_exists = take(parser, "if exists");
    index_on_table(parser, statement);
}

static void show_indexes(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_SHOW_INDEXES;
    statement->formatted = skep_grammar_match(parser->token - 2, "formatted");
    expect(parser, "on");
    statement->table = skep_grammar_table_name(parser);
    if (!statement->table.database.text && take(parser, "in|from"))
        statement->table.database = skep_grammar_name(parser);
}

bool skep_grammar_derived(SkepParser *parser, SkepStatement *statement) {
    static const struct {
        const char *phrases;
        void (*rule)(SkepParser *parser, SkepStatement *statement);
    } rules[] = {
        {"create materialized view", create_view},
        {"alter materialized view", alter_view},
        {"drop materialized view", drop_view},
        {"create index", create_index},
        {"alter index", alter_index},
        {"drop index", drop_index},
        {"show index|show indexes|show formatted index|show formatted indexes", show_indexes},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (take(parser, rules[i].phrases)) {
            rules[i].rule(parser, statement);
            return true;
        }
    }
    return false;
}
