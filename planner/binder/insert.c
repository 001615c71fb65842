/* INSERT: its target, its PARTITION clause, and which value goes to which column. */
#include "common/cast.h"
#include "conf/conf.h"
#include "planner/binder/entry.h"
#include "storage/table/write.h"

#define MISMATCH "Cannot insert into target table because column number/types are different"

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
        skep_arena_append(
            binder->arena, bound->static_values, bound->n_static_keys,
            skep_binder_partition_value(binder, keys[k], table->fields[table->n_fields + k].type));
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

SkepScope skep_binder_target_columns(SkepBinder *binder, const SkepBoundInsert *bound) {
    const SkepTable *table = bound->table;
    SkepRelation targets = {0};
    for (uint32_t i = 0; i < table->n_fields + table->n_partition_keys; i++)
        if (i < table->n_fields || i >= table->n_fields + bound->n_static_keys)
            skep_arena_append(binder->arena, targets.columns, targets.n_columns,
                              ((SkepNamedColumn){.name = table->fields[i].name, .id = i}));
    return (SkepScope){.n_columns = targets.n_columns, .columns = targets.columns};
}

uint32_t *skep_binder_match_columns(SkepBinder *binder, const SkepTable *table, SkepScope *targets,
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

const SkepAstExpr **skep_binder_find_defaults(SkepBinder *binder, const SkepTable *table,
                                              SkepScope *targets) {
    const SkepAstExpr **defaults = skep_arena_new0(binder->arena, const SkepAstExpr *, targets->n_columns);
    for (uint32_t i = 0; i < table->n_constraints; i++) {
        const SkepConstraint *constraint = &table->constraints[i];
        if (constraint->kind != SKEP_CONSTRAINT_DEFAULT || !constraint->enabled ||
            !constraint->columns.n_names)
            continue;
        uint32_t target = skep_scope_next(binder, targets, constraint->columns.names[0], UINT32_MAX);
        if (target != UINT32_MAX)
            defaults[target] = skep_binder_parse_constraint(binder, constraint);
    }
    return defaults;
}

bool skep_binder_is_default(const SkepAstExpr *ast) {
    return ast->kind == SKEP_AST_NAME && !ast->is_quoted && g_str_equal(ast->name.text, "default");
}

const SkepExpr *skep_binder_stored_value(SkepBinder *binder, const SkepExpr *expr, const SkepField *field,
                                         const SkepName *name, SkepPos pos) {
    if (!skep_cast_is_allowed(expr->type, field->type) ||
        (skep_type_is_nested(expr->type) && !skep_type_is_nested(field->type)))
        skep_binder_fail(binder, SKEP_ERROR_INSERT_MISMATCH, name->pos,
                         MISMATCH " '%s': Cannot convert column %s from %s to %s.", name->spelling,
                         field->name, expr->type->name, field->type->name);
    return skep_binder_cast(binder, expr, field->type, pos);
}

void skep_binder_check_external(SkepBinder *binder, const SkepTable *target, SkepPos pos) {
    if (target->kind == SKEP_TABLE_EXTERNAL &&
        !skep_conf_bool(binder->context->conf, "hive.insert.into.external.tables"))
        skep_binder_fail(
            binder, SKEP_ERROR_EXTERNAL_TARGET, pos,
            "Inserting into an external table is not allowed, by hive.insert.into.external.tables");
}

/* Replaces the word DEFAULT in the rows of a VALUES. Where it stays, it is NULL. */
static const SkepAstQuery *with_defaults(SkepBinder *binder, const SkepAstQuery *query, uint32_t n_targets,
                                         const uint32_t *sources, const SkepAstExpr *const *defaults) {
    SkepAstQuery *copy = skep_arena_copy(binder->arena, query, sizeof *query);
    copy->rows = skep_arena_copy(binder->arena, query->rows, query->n_rows * sizeof *query->rows);
    for (uint32_t r = 0; r < copy->n_rows; r++) {
        SkepAstExprs *row = &copy->rows[r];
        row->items = skep_arena_copy(binder->arena, row->items, row->n * sizeof(void *));
        for (uint32_t i = 0; i < n_targets; i++)
            if (defaults[i] && sources[i] < row->n && skep_binder_is_default(row->items[sources[i]]))
                row->items[sources[i]] = defaults[i];
    }
    return copy;
}

static SkepPlan *bind_rows(SkepBinder *binder, const SkepStatement *insert, const SkepBoundInsert *bound) {
    const SkepName *name = &insert->table.name;
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    SkepScope targets = skep_binder_target_columns(binder, bound);
    const uint32_t *sources =
        skep_binder_match_columns(binder, bound->table, &targets, insert->column_names, types);
    const SkepAstExpr **defaults = skep_binder_find_defaults(binder, bound->table, &targets);
    const SkepAstQuery *query = insert->query;
    if (query->kind == SKEP_QUERY_VALUES && bound->table->n_constraints)
        query = with_defaults(binder, query, targets.n_columns, sources, defaults);
    SkepRelation rows = skep_binder_query(binder, NULL, query, types);
    if (rows.n_columns != types->len)
        skep_binder_fail(binder, SKEP_ERROR_INSERT_MISMATCH, name->pos,
                         MISMATCH " '%s': Table insclause-0 has %u columns, but query has %u columns.",
                         name->spelling, types->len, rows.n_columns);
    SkepExprList exprs = {0};
    for (uint32_t i = 0; i < targets.n_columns && !binder->error; i++) {
        const SkepField *field = &bound->table->fields[targets.columns[i].id];
        const SkepExpr *expr = sources[i] != UINT32_MAX ? column_expr(binder, rows.columns[sources[i]].id)
                               : defaults[i] ? skep_binder_expr(&(SkepBlock){.binder = binder}, defaults[i])
                                             : no_expr(binder);
        add_expr(binder, &exprs, skep_binder_stored_value(binder, expr, field, name, insert->query->pos));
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
    if (!skep_write_check_table(bound->table, &refusal))
        skep_binder_adopt(binder, refusal, insert->table.name.pos);
    skep_binder_check_external(binder, bound->table, insert->table.name.pos);
    bind_static_keys(binder, insert->partition, bound);
    check_dynamic_keys(binder, insert, bound);
    bound->rows = bind_rows(binder, insert, bound);
}

const SkepBoundInsert *skep_bind_insert(SkepBindContext *context, const SkepStatement *insert,
                                        GError **error) {
    SkepBinder binder = skep_binder_begin(context, NULL);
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
    return skep_binder_end(&binder, first, error);
}
