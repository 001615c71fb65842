/* UPDATE, DELETE and MERGE. */
#include "planner/parser/changes.h"

#include "planner/parser/grammar.h"

enum { CONDITION_REQUIRED = 10404, TOO_MANY_DELETES = 10405, TOO_MANY_UPDATES = 10406 };

const SkepAstChange *skep_ast_change(const SkepAstChanges *changes, SkepAstChangeKind kind) {
    for (uint32_t i = 0; i < changes->n_clauses; i++)
        if (changes->clauses[i].kind == kind)
            return &changes->clauses[i];
    return NULL;
}

static SkepAstChanges *target(SkepParser *parser, SkepStatement *statement) {
    SkepAstSource *table = skep_arena_new0(parser->arena, SkepAstSource, 1);
    table->pos = parser->token->pos;
    statement->kind = SKEP_STATEMENT_CHANGE_ROWS;
    statement->table = table->table = skep_grammar_table_name(parser);
    SkepName alias = looking_at(parser, "set") ? (SkepName){0} : skep_grammar_alias(parser);
    table->alias = alias.text ? alias : table->table.name;
    table->has_file_name = parser->names_file_name;
    table->has_block_offset = parser->names_block_offset;
    table->has_row_id = parser->names_row_id;
    table->is_changed = true;
    SkepAstChanges *changes = skep_arena_new0(parser->arena, SkepAstChanges, 1);
    changes->target = table;
    statement->changes = changes;
    return changes;
}

static void assignments(SkepParser *parser, const SkepAstChanges *changes, SkepAstChange *update) {
    expect(parser, "set");
    do {
        SkepName column = skep_grammar_name(parser);
        if (g_strcmp0(column.text, changes->target->alias.text) == 0 && take(parser, "."))
            column = skep_grammar_name(parser);
        expect(parser, "=");
        skep_arena_append(parser->arena, update->columns.items, update->columns.n, column);
        skep_arena_append(parser->arena, update->values.items, update->values.n, skep_grammar_expr(parser));
    } while (take(parser, ","));
}

static void only_clause(SkepParser *parser, SkepStatement *statement, SkepAstChangeKind kind) {
    SkepAstChanges *changes = target(parser, statement);
    SkepAstChange clause = {.kind = kind, .pos = statement->pos};
    if (kind == SKEP_CHANGE_UPDATE)
        assignments(parser, changes, &clause);
    skep_arena_append(parser->arena, changes->clauses, changes->n_clauses, clause);
    if (take(parser, "where"))
        changes->where = skep_grammar_expr(parser);
}

void skep_grammar_update(SkepParser *parser, SkepStatement *statement) {
    only_clause(parser, statement, SKEP_CHANGE_UPDATE);
}

void skep_grammar_delete(SkepParser *parser, SkepStatement *statement) {
    skep_grammar_refuse(parser, "DELETE", "archive|archives");
    expect(parser, "from");
    only_clause(parser, statement, SKEP_CHANGE_DELETE);
}

static SkepAstChange when_clause(SkepParser *parser, const SkepAstChanges *changes) {
    SkepAstChange clause = {.pos = parser->token->pos};
    expect(parser, "when");
    bool is_matched = !take(parser, "not");
    expect(parser, "matched");
    if (take(parser, "and"))
        clause.condition = skep_grammar_expr(parser);
    expect(parser, "then");
    if (is_matched) {
        clause.kind = looking_at(parser, "delete") ? SKEP_CHANGE_DELETE : SKEP_CHANGE_UPDATE;
        expect(parser, "update|delete");
        if (clause.kind == SKEP_CHANGE_UPDATE)
            assignments(parser, changes, &clause);
        return clause;
    }
    clause.kind = SKEP_CHANGE_INSERT;
    expect(parser, "insert");
    if (looking_at(parser, "("))
        clause.columns = skep_grammar_names(parser);
    expect(parser, "values");
    expect(parser, "(");
    clause.values = skep_grammar_exprs(parser);
    expect(parser, ")");
    return clause;
}

void skep_grammar_merge(SkepParser *parser, SkepStatement *statement) {
    parser->token += parser->token->kind == SKEP_TOKEN_HINT;
    expect(parser, "into");
    SkepAstChanges *changes = target(parser, statement);
    expect(parser, "using");
    changes->source = skep_grammar_from(parser);
    expect(parser, "on");
    changes->on = skep_grammar_expr(parser);
    do {
        SkepAstChange clause = when_clause(parser, changes);
        bool deletes = clause.kind == SKEP_CHANGE_DELETE;
        if (skep_ast_change(changes, clause.kind))
            skep_grammar_fail(parser, deletes ? TOO_MANY_DELETES : TOO_MANY_UPDATES, clause.pos,
                              "MERGE statement can have at most 1 WHEN MATCHED ... %s clause",
                              deletes ? "DELETE" : "UPDATE");
        if (clause.kind != SKEP_CHANGE_INSERT && changes->n_clauses && !changes->clauses[0].condition)
            skep_grammar_fail(
                parser, CONDITION_REQUIRED, changes->clauses[0].pos,
                "MERGE statement with both UPDATE and DELETE clauses requires \"AND <boolean>\" "
                "on the 1st WHEN MATCHED clause");
        skep_arena_append(parser->arena, changes->clauses, changes->n_clauses, clause);
    } while (looking_at(parser, "when") && !skep_ast_change(changes, SKEP_CHANGE_INSERT));
}
