/* The binder's entry points: the names of a result, and the targets of writes. */
#include "common/cast.h"
#include "common/value_text.h"
#include "conf/conf.h"
#include "exec/expr/evaluator.h"
#include "planner/binder/binding.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/layout.h"

static SkepBinder begin(SkepBindContext *context) {
    return (SkepBinder){.context = context,
                        .arena = context->arena,
                        .scratch = skep_arena_new(),
                        .query = skep_query_new(context->arena),
                        .database = context->environment->database,
                        .mentions = g_hash_table_new(NULL, NULL)};
}

/* Returns `result` unless binding failed. */
static const void *end(SkepBinder *binder, const void *result, GError **error) {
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
    SkepBinder binder = begin(context);
    return end(&binder, describe(&binder, skep_binder_query(&binder, NULL, query, NULL)), error);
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
    SkepBinder binder = begin(context);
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
    return end(&binder, bound, error);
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
    SkepBinder binder = begin(context);
    return end(
        &binder,
        evaluate(&binder, skep_binder_cast(&binder, constant(&binder, expr), type, expr->pos), expr->pos),
        error);
}

static const char *partition_value(SkepBinder *binder, const struct SkepAstPartitionKey *key,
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
    if (!text || strcmp(text, SKEP_DEFAULT_PARTITION) == 0)
        return SKEP_DEFAULT_PARTITION;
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
    SkepBinder binder = begin(context);
    return end(&binder, partition_value(&binder, key, type), error);
}

/* INSERT */

/* The keys of a PARTITION clause, in the table's order; NULL after an error. */
static const struct SkepAstPartitionKey **ordered_keys(SkepBinder *binder, const SkepTable *table,
                                                       const SkepAstPartition *clause) {
    const struct SkepAstPartitionKey **keys =
        skep_arena_new0(binder->arena, const struct SkepAstPartitionKey *, table->n_partition_keys);
    if (table->n_partition_keys == 0)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, clause->pos,
                         "%s.%s table is not partitioned but partition spec exists", table->database,
                         table->name);
    for (uint32_t i = 0; i < clause->n_keys && !binder->error; i++) {
        const SkepName *name = &clause->keys[i].name;
        uint32_t k = 0;
        while (k < table->n_partition_keys &&
               strcmp(table->fields[table->n_fields + k].name, name->text) != 0)
            k++;
        if (k == table->n_partition_keys || keys[k])
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, name->pos,
                             "Partition spec contains non-partition or repeated columns: '%s'",
                             name->spelling);
        else
            keys[k] = &clause->keys[i];
    }
    for (uint32_t k = 0; k < table->n_partition_keys && !binder->error; k++)
        if (!keys[k])
            skep_binder_fail(binder, SKEP_ERROR_NO_PARTITION, clause->pos,
                             "Partition not found: the PARTITION clause leaves out '%s'",
                             table->fields[table->n_fields + k].name);
    return binder->error ? NULL : keys;
}

static void bind_static_keys(SkepBinder *binder, const SkepAstPartition *clause, SkepBoundInsert *bound) {
    const SkepTable *table = bound->table;
    const struct SkepAstPartitionKey **keys = clause ? ordered_keys(binder, table, clause) : NULL;
    for (uint32_t k = 0; keys && k < table->n_partition_keys; k++) {
        if (!keys[k]->value)
            continue;
        if (bound->n_static_keys < k)
            skep_binder_fail(binder, SKEP_ERROR_DYNAMIC_BEFORE_STATIC, keys[k]->name.pos,
                             "Dynamic partition cannot be the parent of a static partition '%s'",
                             keys[k]->name.spelling);
        skep_arena_append(binder->arena, bound->static_values, bound->n_static_keys,
                          partition_value(binder, keys[k], table->fields[table->n_fields + k].type));
    }
}

static void check_dynamic_keys(SkepBinder *binder, const SkepStatement *insert,
                               const SkepBoundInsert *bound) {
    const SkepConf *conf = binder->context->conf;
    SkepPos pos = insert->partition ? insert->partition->pos : insert->table.name.pos;
    if (bound->n_static_keys == bound->table->n_partition_keys)
        return;
    if (!skep_conf_bool(conf, "hive.exec.dynamic.partition"))
        skep_binder_fail(binder, SKEP_ERROR_DYNAMIC_DISABLED, pos,
                         "Dynamic partition is disabled. Either enable it by setting "
                         "hive.exec.dynamic.partition=true or specify partition column values");
    if (bound->n_static_keys == 0 &&
        strcmp(skep_conf_choice(conf, "hive.exec.dynamic.partition.mode"), "strict") == 0)
        skep_binder_fail(binder, SKEP_ERROR_STRICT_DYNAMIC_PARTITION, pos,
                         "Dynamic partition strict mode requires at least one static partition column. To "
                         "turn this off set hive.exec.dynamic.partition.mode=nonstrict");
    if (insert->if_not_exists)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos, "Dynamic partitions do not support IF NOT EXISTS");
}

/* The columns that the plan must give, with `id` the number of the table's field. */
static SkepScope target_columns(SkepBinder *binder, const SkepBoundInsert *bound) {
    const SkepTable *table = bound->table;
    SkepRelation targets = {0};
    for (uint32_t i = 0; i < table->n_fields + table->n_partition_keys; i++)
        if (i < table->n_fields || i >= table->n_fields + bound->n_static_keys)
            skep_arena_append(binder->arena, targets.columns, targets.n_columns,
                              ((SkepNamedColumn){.name = table->fields[i].name, .id = i}));
    return (SkepScope){.n_columns = targets.n_columns, .columns = targets.columns};
}

/* For each target, the number of the query's column that fills it, or UINT32_MAX. `types` gets their types.
 */
static uint32_t *match_columns(SkepBinder *binder, const SkepTable *table, SkepScope *targets,
                               SkepNames names, GPtrArray *types) {
    uint32_t *sources = skep_arena_new0(binder->arena, uint32_t, targets->n_columns);
    memset(sources, 0xFF, targets->n_columns * sizeof *sources);
    for (uint32_t i = 0; i < (names.n ? names.n : targets->n_columns); i++) {
        uint32_t target = names.n ? skep_scope_next(binder, targets, names.items[i].text, UINT32_MAX) : i;
        if (names.n && (target == UINT32_MAX || sources[target] != UINT32_MAX)) {
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, names.items[i].pos,
                             "'%s' in insert schema specification is repeated, or is not found among regular "
                             "columns of %s.%s nor dynamic partition columns%s",
                             names.items[i].spelling, table->database, table->name,
                             skep_binder_nearest_column(binder, targets, NULL, &names.items[i]));
            break;
        }
        sources[target] = i;
        g_ptr_array_add(types, (void *)table->fields[targets->columns[target].id].type);
    }
    return sources;
}

static SkepPlan *bind_rows(SkepBinder *binder, const SkepStatement *insert, const SkepBoundInsert *bound) {
    const SkepName *name = &insert->table.name;
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    SkepScope targets = target_columns(binder, bound);
    const uint32_t *sources = match_columns(binder, bound->table, &targets, insert->column_names, types);
    SkepRelation rows = skep_binder_query(binder, NULL, insert->query, types);
    const char *mismatch = "Cannot insert into target table because column number/types are different";
    if (rows.n_columns != types->len)
        skep_binder_fail(binder, SKEP_ERROR_INSERT_MISMATCH, name->pos,
                         "%s '%s': Table insclause-0 has %u columns, but query has %u columns.", mismatch,
                         name->spelling, types->len, rows.n_columns);
    SkepExprList exprs = {0};
    for (uint32_t i = 0; i < targets.n_columns && !binder->error; i++) {
        const SkepField *field = &bound->table->fields[targets.columns[i].id];
        const SkepExpr *expr =
            sources[i] == UINT32_MAX ? no_expr(binder) : column_expr(binder, rows.columns[sources[i]].id);
        if (!skep_cast_is_allowed(expr->type, field->type) ||
            (skep_type_is_nested(expr->type) && !skep_type_is_nested(field->type)))
            skep_binder_fail(binder, SKEP_ERROR_INSERT_MISMATCH, name->pos,
                             "%s '%s': Cannot convert column %s from %s to %s.", mismatch, name->spelling,
                             field->name, expr->type->name, field->type->name);
        add_expr(binder, &exprs, skep_binder_cast(binder, expr, field->type, insert->query->pos));
    }
    return skep_binder_relation(binder, skep_binder_project(binder, rows.plan, exprs), targets.columns).plan;
}

/* No format has a type for a bare NULL. */
static SkepPlan *directory_rows(SkepBinder *binder, const SkepAstQuery *query) {
    SkepRelation rows = skep_binder_query(binder, NULL, query, NULL);
    SkepExprList exprs = skep_binder_outputs(binder, rows.plan);
    for (uint32_t i = 0; i < exprs.n; i++)
        if (exprs.items[i]->type->kind == SKEP_TYPE_VOID)
            exprs.items[i] = skep_expr_null(binder->arena, skep_type(SKEP_TYPE_STRING));
    return skep_binder_project(binder, rows.plan, exprs);
}

static void bind_clause(SkepBinder *binder, const SkepStatement *insert, SkepBoundInsert *bound) {
    bound->query = binder->query;
    if (insert->location) {
        bound->rows = directory_rows(binder, insert->query);
        return;
    }
    SkepAccess *access = skep_binder_access(binder, &insert->table);
    if (!access)
        return;
    access->written = true;
    bound->table = access->table;
    GError *refusal = NULL;
    if (!skep_table_check_writable(bound->table, &refusal))
        skep_binder_adopt(binder, refusal, insert->table.name.pos);
    if (bound->table->kind == SKEP_TABLE_EXTERNAL &&
        !skep_conf_bool(binder->context->conf, "hive.insert.into.external.tables"))
        skep_binder_fail(
            binder, SKEP_ERROR_EXTERNAL_TARGET, insert->table.name.pos,
            "Inserting into an external table is not allowed, by hive.insert.into.external.tables");
    bind_static_keys(binder, insert->partition, bound);
    check_dynamic_keys(binder, insert, bound);
    bound->rows = bind_rows(binder, insert, bound);
}

const SkepBoundInsert *skep_bind_insert(SkepBindContext *context, const SkepStatement *insert,
                                        GError **error) {
    SkepBinder binder = begin(context);
    if (insert->next_insert) {
        skep_binder_push_ctes(&binder, NULL, insert->query);
        skep_binder_share_source(&binder, insert->common_source);
    }
    const SkepBoundInsert *first = NULL, **link = &first;
    for (; insert && !binder.error; insert = insert->next_insert) {
        SkepBoundInsert *bound = skep_arena_new0(context->arena, SkepBoundInsert, 1);
        bind_clause(&binder, insert, bound);
        *link = bound;
        link = &bound->next;
    }
    return end(&binder, first, error);
}
