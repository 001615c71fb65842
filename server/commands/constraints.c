/* Hive's rules for constraints. An expression is checked by binding a query that calls it as a macro. */
#include "server/commands/constraints.h"
#include "planner/parser/parser.h"
#include "server/commands/command.h"

enum { INVALID_FOREIGN_KEY = 10325, INVALID_CONSTRAINT = 10326, MAX_TEXT_LENGTH = 255 };

#define refuse(error, pos, ...)                                                                              \
    skep_fail_at(error, INVALID_CONSTRAINT, pos, "Invalid constraint: " __VA_ARGS__)

static bool reads_other_rows(const SkepAstExpr *expr) {
    bool found = expr->query || expr->window;
    for (uint32_t i = 0; !found && i < expr->args.n; i++)
        found = reads_other_rows(expr->args.items[i]);
    return found;
}

/* The type of an expression over the first `n_fields` of the table. A failure has no place. */
static const SkepType *expression_type(const SkepBindContext *outer, const char *text, const SkepTable *table,
                                       uint32_t n_fields, GError **error) {
    const SkepAstExpr *expr = skep_parse_expr(outer->arena, text, error);
    if (!expr)
        return NULL;
    if (reads_other_rows(expr)) {
        skep_set_error(error, INVALID_CONSTRAINT, SKEP_NO_POS, "Subqueries and windows are not allowed");
        return NULL;
    }
    g_autoptr(GHashTable) macros = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(macros, "the constraint", &(SkepMacro){n_fields, table->fields, text, {0}});
    SkepBindContext context = {.arena = outer->arena,
                               .catalog = outer->catalog,
                               .conf = outer->conf,
                               .environment = outer->environment,
                               .guard = outer->guard,
                               .macros = macros,
                               .host = outer->host};
    g_autoptr(GString) call = g_string_new("`the constraint`(");
    for (uint32_t i = 0; i < n_fields; i++)
        g_string_append(call, i ? ", NULL" : "NULL");
    /* The WHERE clause refuses aggregates. */
    const char *sql = skep_arena_printf(outer->arena, "SELECT %s) FROM (SELECT 1) t WHERE %s) IS NULL",
                                        call->str, call->str);
    const SkepAstQuery *query = skep_parse_query(outer->arena, sql, error);
    const SkepBoundQuery *bound = query ? skep_bind_query(&context, query, error) : NULL;
    return bound ? bound->types[0] : NULL;
}

static bool check_expression(SkepBindContext *context, const SkepAstConstraint *given, const SkepTable *table,
                             GError **error) {
    bool is_check = given->kind == SKEP_AST_CHECK;
    if (g_utf8_strlen(given->text, -1) > MAX_TEXT_LENGTH)
        return refuse(error, given->pos, "its expression has more than %d characters", MAX_TEXT_LENGTH);
    g_autoptr(GError) failure = NULL;
    const SkepType *type =
        expression_type(context, given->text, table, is_check ? table->n_fields : 0, &failure);
    if (!type)
        return skep_fail_at(error, failure->code, given->pos, "Invalid %s expression %s: %s",
                            is_check ? "CHECK" : "DEFAULT", given->text, failure->message);
    const SkepType *wanted =
        is_check || !given->columns.items
            ? skep_type(SKEP_TYPE_BOOLEAN)
            : table->fields[skep_table_find_field(table, given->columns.items->text)].type;
    return type == wanted || refuse(error, given->pos, "%s is of type %s, and must be of type %s",
                                    given->text, type->name, wanted->name);
}

static bool check_constraint(SkepBindContext *context, const SkepAstConstraint *given, const SkepTable *table,
                             GError **error) {
    bool is_key = given->kind < SKEP_AST_NOT_NULL;
    if (is_key && given->enabled)
        return refuse(error, given->pos, "a key cannot be enforced. Please use DISABLE or NOT ENFORCED");
    if (given->validated)
        return refuse(error, given->pos,
                      "the rows that a table has cannot be validated. Please use NOVALIDATE");
    if (given->name.text && (strlen(given->name.text) > MAX_TEXT_LENGTH || !g_str_is_ascii(given->name.text)))
        return refuse(error, given->name.pos, "its name must be at most %d ASCII characters",
                      MAX_TEXT_LENGTH);
    if (given->kind == SKEP_AST_FOREIGN_KEY && given->columns.n != given->parent_columns.n)
        return skep_fail_at(error, INVALID_FOREIGN_KEY, given->pos,
                            "A foreign key must have as many columns as the key that it refers to");
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const SkepName *name = given->columns.items; name && name < given->columns.items + given->columns.n;
         name++) {
        int64_t field = skep_table_find_field(table, name->text);
        if (field < 0)
            return skep_fail_at(error, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos,
                                "Invalid column reference '%s'", name->spelling);
        if (!g_hash_table_add(names, (char *)name->text))
            return refuse(error, name->pos, "it names %s twice", name->spelling);
        if (field >= table->n_fields && (given->enabled || given->text))
            return refuse(error, given->pos,
                          "NOT NULL, DEFAULT and CHECK are not allowed with partition columns");
    }
    return !given->text || check_expression(context, given, table, error);
}

static SkepNameList name_list(SkepNames names, SkepArena *arena) {
    SkepNameList list = {0};
    for (uint32_t i = 0; i < names.n; i++)
        skep_arena_append(arena, list.names, list.n_names, names.items[i].text);
    return list;
}

static void gather(SkepAstConstraints list, GPtrArray *all) {
    for (uint32_t i = 0; i < list.n; i++)
        g_ptr_array_add(all, &list.items[i]);
}

static GPtrArray *given_constraints(const SkepStatement *statement) {
    const SkepAstCreateTable *create = &statement->create;
    GPtrArray *all = g_ptr_array_new();
    for (uint32_t i = 0; i < create->columns.n; i++)
        gather(create->columns.items[i].constraints, all);
    for (uint32_t i = 0; i < create->partition_keys.n; i++)
        gather(create->partition_keys.items[i].constraints, all);
    gather(create->constraints, all);
    return all;
}

bool skep_constraints_are_given(const SkepStatement *statement) {
    g_autoptr(GPtrArray) given = given_constraints(statement);
    return given->len;
}

bool skep_constraints_define(SkepBindContext *context, const SkepStatement *statement, const SkepTable *table,
                             uint32_t *n_constraints, const SkepConstraint **constraints, GError **error) {
    G_STATIC_ASSERT((int)SKEP_AST_CHECK == (int)SKEP_CONSTRAINT_CHECK);
    g_autoptr(GPtrArray) list = given_constraints(statement);
    SkepConstraint *all = skep_arena_new0(context->arena, SkepConstraint, list->len);
    *constraints = all;
    *n_constraints = 0;
    for (guint i = 0; i < list->len; i++) {
        const SkepAstConstraint *given = list->pdata[i];
        if (!check_constraint(context, given, table, error))
            return false;
        /* A session's catalog cannot refer to the shared one, and nothing enforces a foreign key. */
        if (given->kind == SKEP_AST_FOREIGN_KEY && table->temporary)
            continue;
        const char *parent_database = given->parent.database.text;
        all[(*n_constraints)++] = (SkepConstraint){
            .kind = (SkepConstraintKind)given->kind,
            .name = given->name.text,
            .columns = name_list(given->columns, context->arena),
            .expression = given->text,
            .enabled = given->enabled,
            .relied_on = given->relied_on,
            .parent_database = parent_database ? parent_database : context->environment->database,
            .parent_table = given->parent.name.text,
            .parent_columns = name_list(given->parent_columns, context->arena)};
    }
    /* Hive does not look at what ADD CONSTRAINT adds. */
    return table->kind != SKEP_TABLE_EXTERNAL || statement->create.constraints.n ||
           skep_properties_is_true(table->parameters, "TRANSLATED_TO_EXTERNAL") ||
           skep_constraints_check_external(*n_constraints, all, error);
}

bool skep_constraints_check_kept(SkepBindContext *context, const SkepTable *table, const char *renamed,
                                 GError **error) {
    for (uint32_t i = 0; i < table->n_constraints; i++) {
        const SkepConstraint *check = &table->constraints[i];
        const char *column = check->columns.n_names ? check->columns.names[0] : NULL;
        bool goes_with_column =
            column && skep_table_find_field(table, column) < 0 && g_strcmp0(column, renamed) != 0;
        if (check->kind == SKEP_CONSTRAINT_CHECK && check->enabled && check->expression &&
            !goes_with_column && !expression_type(context, check->expression, table, table->n_fields, NULL))
            return refuse(error, SKEP_NO_POS,
                          "CHECK (%s) needs the columns as they are. First DROP CONSTRAINT %s",
                          check->expression, check->name);
    }
    return true;
}

bool skep_constraints_check_external(uint32_t n_constraints, const SkepConstraint *constraints,
                                     GError **error) {
    for (uint32_t i = 0; i < n_constraints; i++)
        if (constraints[i].enabled || constraints[i].expression)
            return refuse(error, SKEP_NO_POS,
                          "an external table can have no DEFAULT, CHECK or enabled NOT NULL");
    return true;
}
