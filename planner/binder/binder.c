/* The binder's entry points: queries, with the names of their results, and constants. */
#include "common/cast.h"
#include "common/value_text.h"
#include "conf/conf.h"
#include "exec/expr/evaluator.h"
#include "planner/binder/entry.h"
#include "storage/metastore/partition_name.h"

SkepBinder skep_binder_begin(SkepBindContext *context, SkepQuery *query) {
    return (SkepBinder){.context = context,
                        .arena = context->arena,
                        .scratch = skep_arena_new(),
                        .query = query ? query : skep_query_new(context->arena),
                        .database = context->environment->database,
                        .mentions = g_hash_table_new(NULL, NULL)};
}

const void *skep_binder_end(SkepBinder *binder, const void *result, GError **error) {
    g_hash_table_unref(binder->mentions);
    skep_arena_free(binder->scratch);
    if (!binder->error)
        return result;
    g_propagate_error(error, binder->error);
    return NULL;
}

/* Results */

static const char *label(SkepBinder *binder, const char *table, const char *name) {
    return table ? skep_arena_printf(binder->arena, "%s.%s", table, name) : name;
}

/* As in Hive, a second `a` becomes `a_1`, while `t.a` and `u.a` both stay. */
static SkepBoundQuery *describe(SkepBinder *binder, SkepRelation relation) {
    bool shows_tables = skep_conf_bool(binder->context->conf, "hive.resultset.use.unique.column.names");
    uint32_t n = relation.n_columns;
    SkepBoundQuery bound = {binder->query, n, skep_arena_new0(binder->arena, const char *, n),
                            skep_arena_new0(binder->arena, const char *, n),
                            skep_arena_new0(binder->arena, const SkepType *, n)};
    uint32_t *n_repeats = skep_arena_new0(binder->arena, uint32_t, n);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < n; i++) {
        const SkepNamedColumn *column = &relation.columns[i];
        const char *name = column->name, *full = label(binder, column->table, name);
        for (uint32_t *count = g_hash_table_lookup(taken, full); g_hash_table_contains(taken, full);) {
            name = skep_arena_printf(binder->arena, "%s_%u", column->name, ++*count);
            full = label(binder, column->table, name);
        }
        g_hash_table_insert(taken, (void *)full, &n_repeats[i]);
        bound.names[i] = name;
        bound.labels[i] = shows_tables ? full : name;
        bound.types[i] = binder->query->columns[column->id].type;
    }
    binder->query->root = relation.plan;
    return skep_arena_copy(binder->arena, &bound, sizeof bound);
}

const SkepBoundQuery *skep_bind_query(SkepBindContext *context, const SkepAstQuery *query, GError **error) {
    SkepBinder binder = skep_binder_begin(context, NULL);
    return skep_binder_end(&binder, describe(&binder, skep_binder_query(&binder, NULL, query, NULL)), error);
}

static SkepRelation partition_keys_last(SkepBinder *binder, SkepRelation relation, SkepAstColumns keys) {
    for (uint32_t i = 0; i < keys.n; i++) {
        const SkepName *name = &keys.items[i].name;
        uint32_t at = skep_scope_next(
            binder, &(SkepScope){.n_columns = relation.n_columns - i, .columns = relation.columns},
            name->text, UINT32_MAX);
        if (at == UINT32_MAX || keys.items[i].type) {
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, name->pos,
                             "PARTITIONED BY in CREATE TABLE AS takes names from the query, each once and "
                             "without a type: '%s'",
                             name->spelling);
            return relation;
        }
        SkepNamedColumn key = relation.columns[at];
        memmove(&relation.columns[at], &relation.columns[at + 1], (relation.n_columns - at - 1) * sizeof key);
        relation.columns[relation.n_columns - 1] = key;
    }
    SkepExprList exprs = {0};
    for (uint32_t i = 0; i < relation.n_columns; i++)
        add_expr(binder, &exprs, column_expr(binder, relation.columns[i].id));
    return skep_binder_relation(binder, skep_binder_project(binder, relation.plan, exprs), relation.columns);
}

const SkepBoundQuery *skep_bind_create_as(SkepBindContext *context, const SkepStatement *create,
                                          GError **error) {
    SkepBinder binder = skep_binder_begin(context, NULL);
    SkepPos pos = create->query->pos;
    if (create->create.columns.n)
        skep_binder_fail(
            &binder, SKEP_ERROR_SEMANTIC, create->create.columns.items[0].name.pos,
            "CREATE TABLE AS SELECT command cannot specify the list of columns for the target table");
    SkepRelation relation = skep_binder_query(&binder, NULL, create->query, NULL);
    if (create->create.partition_keys.n)
        relation = partition_keys_last(&binder, relation, create->create.partition_keys);
    const SkepBoundQuery *bound = describe(&binder, relation);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < bound->n_columns && !binder.error; i++) {
        if (!g_hash_table_add(names, (void *)bound->names[i]))
            skep_binder_fail(&binder, SKEP_ERROR_DUPLICATE_COLUMN, pos, "Duplicate column name: %s",
                             bound->names[i]);
        if (bound->types[i]->kind == SKEP_TYPE_VOID)
            skep_binder_fail(&binder, SKEP_ERROR_VOID_COLUMN, pos,
                             "CREATE-TABLE-AS-SELECT creates a VOID type, please use CAST to specify the "
                             "type, near field: %s",
                             bound->names[i]);
    }
    return skep_binder_end(&binder, bound, error);
}

/* Constants */

static const SkepExpr *evaluate(SkepBinder *binder, const SkepExpr *expr, SkepPos pos) {
    SkepValue value = {.is_null = true};
    GError *error = NULL;
    if (skep_type_is_nested(expr->type) || (expr->flags & SKEP_FN_UNBOUNDED))
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos, "A simple constant is needed here");
    if (!binder->error &&
        !skep_expr_evaluate(binder->arena, expr, binder->context->environment, &value, &error))
        skep_binder_adopt(binder, error, pos);
    return skep_expr_constant(binder->arena, expr->type,
                              binder->error ? (SkepValue){.is_null = true} : value);
}

static const SkepExpr *constant(SkepBinder *binder, const SkepAstExpr *ast) {
    SkepBlock block = {.binder = binder};
    const SkepExpr *expr = skep_binder_expr(&block, ast);
    if (block.subqueries.n)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos, "A constant is needed here, not a subquery");
    return evaluate(binder, expr, ast->pos);
}

const SkepExpr *skep_bind_constant(SkepBindContext *context, const SkepAstExpr *expr, const SkepType *type,
                                   GError **error) {
    SkepBinder binder = skep_binder_begin(context, NULL);
    return skep_binder_end(
        &binder,
        evaluate(&binder, skep_binder_cast(&binder, constant(&binder, expr), type, expr->pos), expr->pos),
        error);
}

const char *skep_binder_default_partition(const SkepBinder *binder) {
    return skep_arena_strdup(binder->arena,
                             skep_conf_text(binder->context->conf, "hive.exec.default.partition.name"));
}

const char *skep_binder_partition_value(SkepBinder *binder, const struct SkepAstPartitionKey *key,
                                        const SkepType *type) {
    const SkepAstExpr *ast = key->value;
    const SkepEnvironment *environment = binder->context->environment;
    if (!ast) {
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, key->name.pos, "Partition column %s needs a value",
                         key->name.spelling);
        return NULL;
    }
    /* A number keeps its spelling, so that hr=08 names the folder hr=08 when the key is text. */
    const SkepExpr *given = ast->kind == SKEP_AST_LITERAL && !ast->type
                                ? skep_binder_string(binder, ast->text)
                                : constant(binder, ast);
    const char *text = skep_format_value(binder->arena, &given->value, given->type, environment);
    const char *for_null = skep_binder_default_partition(binder);
    if (!text || g_str_equal(text, for_null) || g_str_equal(text, SKEP_DEFAULT_PARTITION))
        return text ? text : for_null;
    const SkepExpr *value = skep_binder_convert(binder, skep_binder_string(binder, text), type);
    if (value->kind == SKEP_EXPR_CONSTANT && !value->value.is_null &&
        (given->type->phys != SKEP_PHYS_STRING || strlen(text) >= given->value.length))
        return skep_format_value(binder->arena, &value->value, type, environment);
    skep_binder_fail(binder, SKEP_ERROR_PARTITION_VALUE, ast->pos,
                     "Cannot add partition column %s of type %s as it cannot be converted to type %s",
                     key->name.spelling, given->type->name, type->name);
    return NULL;
}

const char *skep_bind_partition_value(SkepBindContext *context, const struct SkepAstPartitionKey *key,
                                      const SkepType *type, GError **error) {
    SkepBinder binder = skep_binder_begin(context, NULL);
    return skep_binder_end(&binder, skep_binder_partition_value(&binder, key, type), error);
}
