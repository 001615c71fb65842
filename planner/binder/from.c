/* FROM: tables, views, common table expressions, subqueries and joins. */
#include "planner/binder/binding.h"
#include "planner/parser/parser.h"
#include "storage/table/layout.h"

#define MAX_VIEW_DEPTH 100

typedef struct {
    bool is_being_bound;
    SkepRelation shared; /* if it is computed once */
} CteState;

/* The CTEs of one WITH. As in Hive they may use one another in any order; none sees itself. */
struct SkepCteScope {
    SkepCteScope *parent;
    SkepBlock *outer;
    uint32_t n_ctes;
    const SkepAstCte *ctes;
    CteState *states;
};

struct SkepCommonSource {
    const SkepAstSource *source;
    SkepRelation shared; /* once a clause has used it */
};

typedef struct {
    SkepBinder *binder;
    SkepBlock *outer;
    SkepNames map_joins;
    GHashTable *aliases;
} From;

void skep_hint_tables(const SkepBindContext *context, const char *database, SkepHint *hint) {
    SkepTableList list;
    if (skep_catalog_tables(context->catalog, database, context->arena, &list, NULL) &&
        (!context->guard || context->guard->keep_visible(context->guard, &list)))
        for (uint32_t i = 0; i < list.n_tables; i++)
            skep_hint_consider(hint, list.tables[i].name);
}

static const char *nearest_table(SkepBinder *binder, const char *database, const char *name) {
    SkepHint hint = {.wanted = name};
    skep_hint_tables(binder->context, database, &hint);
    for (const SkepCteScope *scope = binder->ctes; scope; scope = scope->parent)
        for (uint32_t i = 0; i < scope->n_ctes; i++)
            skep_hint_consider(&hint, scope->ctes[i].name.text);
    return skep_hint_text(binder->arena, &hint);
}

SkepAccess *skep_binder_access(SkepBinder *binder, const SkepTableName *name) {
    SkepBindContext *context = binder->context;
    const char *database = name->database.text ? name->database.text : binder->database;
    for (uint32_t i = 0; i < context->n_accesses; i++) {
        const SkepTable *table = context->accesses[i].table;
        if (strcmp(table->name, name->name.text) == 0 && strcmp(table->database, database) == 0)
            return &context->accesses[i];
    }
    GError *error = NULL;
    const SkepTable *table =
        skep_catalog_table(context->catalog, database, name->name.text, binder->arena, &error);
    if (!table) {
        SkepPos pos = name->database.text ? name->database.pos : name->name.pos;
        if (g_error_matches(error, SKEP_ERROR, SKEP_ERROR_NO_TABLE))
            skep_binder_fail(binder, SKEP_ERROR_NO_TABLE, pos, "Table not found '%s'%s", name->name.spelling,
                             nearest_table(binder, database, name->name.text));
        skep_binder_adopt(binder, error, pos);
        return NULL;
    }
    SkepAccess access = {.table = table,
                         .columns =
                             skep_arena_new0(binder->arena, bool, table->n_fields + table->n_partition_keys)};
    skep_arena_append(binder->arena, context->accesses, context->n_accesses, access);
    return &context->accesses[context->n_accesses - 1];
}

static void add_scanned(SkepBinder *binder, SkepRelation *relation, uint32_t field, const SkepType *type,
                        SkepNamedColumn column) {
    SkepPlan *plan = relation->plan;
    uint32_t n_fields = plan->n_outputs;
    column.id = skep_query_add_column(binder->query, column.name, type);
    skep_arena_append(binder->arena, plan->scan.fields, n_fields, field);
    skep_arena_append(binder->arena, plan->outputs, plan->n_outputs, column.id);
    skep_arena_append(binder->arena, relation->columns, relation->n_columns, column);
}

static void add_row_id(SkepBinder *binder, SkepRelation *relation, const SkepTable *table) {
    static const char *const names[] = {"writeid", "bucketid", "rowid"};
    const SkepType *types[G_N_ELEMENTS(names)];
    for (uint32_t i = 0; i < G_N_ELEMENTS(names); i++)
        types[i] = skep_event_number_type(SKEP_EVENT_WRITE + i);
    if (skep_table_find_field(table, "row__id") < 0)
        add_scanned(binder, relation, SKEP_FIELD_ROW_ID,
                    skep_type_nested(SKEP_TYPE_STRUCT, G_N_ELEMENTS(names), types, names),
                    (SkepNamedColumn){.name = "row__id", .is_virtual = true});
    if (skep_table_find_field(table, "row__is__deleted") < 0)
        add_scanned(binder, relation, SKEP_FIELD_IS_DELETED, skep_type(SKEP_TYPE_BOOLEAN),
                    (SkepNamedColumn){.name = "row__is__deleted", .is_virtual = true});
}

/* No statement can name it, but EXPLAIN does. */
static void add_hidden(SkepBinder *binder, SkepRelation *relation, uint32_t field, const SkepType *type) {
    add_scanned(binder, relation, field, type,
                (SkepNamedColumn){.name = skep_virtual_field_name(field), .is_virtual = true});
    relation->columns[relation->n_columns - 1].name = "";
}

/* What changes.c needs to say which row to delete. */
static void add_identity(SkepBinder *binder, SkepRelation *relation) {
    for (SkepEventNumber number = SKEP_EVENT_WRITE; number <= SKEP_EVENT_ROW; number++)
        add_hidden(binder, relation, SKEP_FIELD_EVENT + number, skep_event_number_type(number));
    add_hidden(binder, relation, SKEP_FIELD_BUCKET, skep_type(SKEP_TYPE_INT));
    add_hidden(binder, relation, SKEP_FIELD_PARTITION_NAME, skep_type(SKEP_TYPE_STRING));
}

static SkepRelation scan(SkepBinder *binder, const SkepAccess *access, const SkepAstSource *source) {
    const SkepTable *table = access->table;
    GError *error = NULL;
    if (!skep_table_layout(table, &table->storage, binder->arena, &error))
        skep_binder_adopt(binder, error, source->pos);
    SkepRelation relation = {.plan = skep_plan_new(binder->query, SKEP_PLAN_SCAN, 0, NULL)};
    relation.plan->scan =
        (SkepScan){.table = table,
                   .name = skep_arena_printf(binder->arena, "%s.%s", table->database, table->name),
                   .alias = source->alias.text,
                   .n_fields = table->n_fields,
                   .sampled_percent = source->sampled_percent,
                   .sampled_bytes = source->sampled_bytes};
    for (uint32_t i = 0; i < table->n_fields + table->n_partition_keys; i++)
        add_scanned(binder, &relation, i, table->fields[i].type,
                    (SkepNamedColumn){.name = table->fields[i].name, .is_read = &access->columns[i]});
    if (source->has_file_name)
        add_scanned(binder, &relation, SKEP_FIELD_FILE_NAME, skep_type(SKEP_TYPE_STRING),
                    (SkepNamedColumn){.name = "input__file__name", .is_virtual = true});
    if (source->has_block_offset)
        add_scanned(binder, &relation, SKEP_FIELD_BLOCK_OFFSET, skep_type(SKEP_TYPE_BIGINT),
                    (SkepNamedColumn){.name = "block__offset__inside__file", .is_virtual = true});
    if (source->has_row_id)
        add_row_id(binder, &relation, table);
    if (source->is_changed)
        add_identity(binder, &relation);
    skep_binder_spend(binder, relation.n_columns);
    return relation;
}

static SkepRelation view_query(SkepBinder *binder, const SkepTable *view) {
    GError *error = NULL;
    const SkepAstQuery *query = skep_parse_query(binder->arena, view->view_text, &error);
    if (!query) {
        skep_binder_adopt(binder, error, SKEP_NO_POS);
        return skep_binder_no_relation(binder);
    }
    const char *database = binder->database;
    SkepCteScope *ctes = g_steal_pointer(&binder->ctes);
    const SkepTable *outer = binder->view;
    binder->view = view;
    binder->database = view->database;
    binder->n_views++;
    skep_binder_spend(binder, strlen(view->view_text) / 4);
    SkepRelation relation = skep_binder_query(binder, NULL, query, NULL);
    binder->n_views--;
    binder->view = outer;
    binder->database = database;
    binder->ctes = ctes;
    return relation;
}

static SkepRelation view(SkepBinder *binder, SkepAccess access, SkepPos pos) {
    const SkepTable *table = access.table;
    if (binder->n_views == MAX_VIEW_DEPTH) {
        skep_binder_fail(binder, SKEP_ERROR_LIMIT, pos,
                         "Views refer to one another in a cycle, or more than %d deep", MAX_VIEW_DEPTH);
        return skep_binder_no_relation(binder);
    }
    SkepRelation relation = view_query(binder, table);
    uint32_t n_fields = table->n_fields + table->n_partition_keys;
    if (relation.n_columns != n_fields)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos, "Its query now gives %u columns, not %u,",
                         relation.n_columns, n_fields);
    if (binder->error && binder->n_views == 0) {
        /* The error's own place is in text that the user cannot see. */
        g_autoptr(GError) inner = g_steal_pointer(&binder->error);
        skep_binder_fail(binder, inner->code, pos, "%s in definition of VIEW %s", inner->message,
                         table->name);
    }
    for (uint32_t i = 0; i < n_fields && !binder->error; i++) {
        relation.columns[i].name = table->fields[i].name;
        relation.columns[i].is_read = &access.columns[i];
    }
    return relation;
}

static SkepRelation renamed(SkepBinder *binder, SkepRelation relation, SkepNames names) {
    if (names.n > relation.n_columns)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, names.items[0].pos, "%u names are given for %u columns",
                         names.n, relation.n_columns);
    for (uint32_t i = 0; i < MIN(names.n, relation.n_columns); i++)
        relation.columns[i].name = names.items[i].text;
    return relation;
}

/* Common table expressions */

void skep_binder_push_ctes(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query) {
    SkepCteScope scope = {binder->ctes, outer, query->n_ctes, query->ctes,
                          skep_arena_new0(binder->arena, CteState, query->n_ctes)};
    binder->ctes = skep_arena_copy(binder->arena, &scope, sizeof scope);
}

/* Anything less is cheaper to repeat, with each use's filters and columns pushed into it. */
static bool is_worth_sharing(const SkepPlan *plan) {
    for (uint32_t i = 0; i < plan->n_children && plan->kind != SKEP_PLAN_REFERENCE; i++)
        if (is_worth_sharing(plan->children[i]))
            return true;
    return plan->kind == SKEP_PLAN_JOIN || plan->kind == SKEP_PLAN_AGGREGATE ||
           plan->kind == SKEP_PLAN_WINDOW;
}

static SkepRelation cte(SkepBinder *binder, SkepCteScope *scope, uint32_t number) {
    const SkepAstCte *ast = &scope->ctes[number];
    CteState *state = &scope->states[number];
    SkepRelation *shared = &state->shared;
    if (!shared->plan) {
        SkepCteScope *here = binder->ctes;
        binder->ctes = scope;
        state->is_being_bound = true;
        SkepRelation relation =
            renamed(binder, skep_binder_query(binder, scope->outer, ast->query, NULL), ast->columns);
        state->is_being_bound = false;
        binder->ctes = here;
        if (ast->n_mentions < 2 || binder->error || !is_worth_sharing(relation.plan) ||
            skep_binder_free_columns(binder, relation.plan).n)
            return relation;
        *shared = relation;
        shared->plan = skep_binder_share(binder, relation.plan);
    }
    return skep_binder_relation(binder, skep_binder_reference(binder, shared->plan), shared->columns);
}

static SkepRelation named_source(SkepBinder *binder, const SkepAstSource *source) {
    const SkepTableName *name = &source->table;
    for (SkepCteScope *scope = binder->ctes; scope && !name->database.text; scope = scope->parent)
        for (uint32_t i = 0; i < scope->n_ctes; i++)
            if (!scope->states[i].is_being_bound && strcmp(scope->ctes[i].name.text, name->name.text) == 0)
                return cte(binder, scope, i);
    SkepAccess *access = skep_binder_access(binder, name);
    if (!access)
        return skep_binder_no_relation(binder);
    SkepBindGuard *guard = binder->context->guard;
    GError *refusal = NULL;
    if (guard && !guard->may_read_table(guard, binder->view, access->table, &refusal)) {
        skep_binder_adopt(binder, refusal, source->pos);
        return skep_binder_no_relation(binder);
    }
    access->read = true;
    if (!name->database.text)
        skep_binder_note_shorthand(binder, name->name.pos, (SkepRelation){0});
    return access->table->kind == SKEP_TABLE_VIEW ? view(binder, *access, source->pos)
                                                  : scan(binder, access, source);
}

static void claim_alias(From *from, const SkepName *alias) {
    if (alias->text && !g_hash_table_add(from->aliases, (void *)alias->text))
        skep_binder_fail(from->binder, SKEP_ERROR_AMBIGUOUS_TABLE, alias->pos, "Ambiguous table alias '%s'",
                         alias->spelling);
}

static SkepExprList own_bucket_keys(SkepBinder *binder, const SkepTable *table, const SkepRelation *rows) {
    SkepExprList keys = {0};
    for (uint32_t k = 0; table && table->storage.n_buckets > 0 && k < table->bucket_columns.n_names; k++)
        for (uint32_t i = 0; i < rows->n_columns; i++)
            if (g_ascii_strcasecmp(rows->columns[i].name, table->bucket_columns.names[k]) == 0)
                add_expr(binder, &keys, skep_binder_use_column(binder, &rows->columns[i]));
    return keys;
}

static SkepPlan *sample_bucket(SkepBinder *binder, const SkepAstSource *source, const SkepRelation *rows) {
    const SkepTable *table = rows->plan->kind == SKEP_PLAN_SCAN ? rows->plan->scan.table : NULL;
    const char *hash =
        table && skep_properties_count(table->parameters, "bucketing_version") == 2 ? "murmur_hash" : "hash";
    SkepBlock block = new_block(binder, NULL, rows);
    SkepExprList keys = source->bucket_keys.n ? skep_binder_exprs(&block, source->bucket_keys)
                                              : own_bucket_keys(binder, table, rows);
    if (!keys.n)
        skep_binder_fail(binder, SKEP_ERROR_NO_BUCKET_KEYS, source->pos,
                         "Sampling expression needed for non-bucketed table %s", source->table.name.spelling);
    const SkepExpr *bucket = skep_binder_bucket(binder, hash, keys, source->n_buckets, source->pos);
    const SkepExpr *wanted = skep_binder_integer(binder, SKEP_TYPE_INT, source->bucket - 1);
    g_autoptr(GHashTable) values = column_table_new();
    return skep_binder_join_subqueries(
        binder, rows->plan, block.subqueries,
        EXPR_LIST(skep_binder_compare(binder, SKEP_AST_EQ, bucket, wanted, source->pos)), values);
}

static SkepRelation single_source(From *from, const SkepAstSource *source) {
    SkepBinder *binder = from->binder;
    const SkepName *alias = &source->alias;
    claim_alias(from, alias);
    if (binder->error)
        return skep_binder_no_relation(binder);
    SkepRelation relation =
        source->kind == SKEP_SOURCE_QUERY
            ? renamed(binder, skep_binder_query(binder, from->outer, source->query, NULL), source->columns)
            : named_source(binder, source);
    if ((source->sampled_percent > 0 || source->sampled_bytes) && relation.plan->kind != SKEP_PLAN_SCAN)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, source->pos,
                         "Only a table can be sampled by percent or size");
    if (source->is_sampled)
        relation.plan = skep_binder_limit(binder, relation.plan, 0, source->n_sampled_rows);
    for (uint32_t i = 0; i < relation.n_columns; i++)
        relation.columns[i].table = alias->text;
    if (source->n_buckets)
        relation.plan = sample_bucket(binder, source, &relation);
    for (uint32_t i = 0; i < from->map_joins.n; i++)
        relation.plan->prefers_build |= g_strcmp0(from->map_joins.items[i].text, alias->text) == 0;
    return relation;
}

/* Joins */

static SkepNamedColumn *using_column(SkepBinder *binder, SkepNamedColumn *columns, uint32_t n_columns,
                                     const SkepName *name) {
    for (uint32_t i = 0; i < n_columns; i++)
        if (!columns[i].is_left_out_of_star && strcmp(columns[i].name, name->text) == 0)
            return &columns[i];
    skep_binder_fail(binder, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos,
                     "Invalid column reference '%s' in USING", name->spelling);
    return NULL;
}

/* As in Hive, `*` shows a USING column once, first, and from the left side unless the join is RIGHT. */
static SkepExprList using_conjuncts(SkepBinder *binder, const SkepAstSource *source, SkepRelation *both,
                                    uint32_t n_left) {
    SkepExprList conjuncts = {0};
    for (uint32_t i = 0; i < source->columns.n; i++) {
        const SkepName *name = &source->columns.items[i];
        SkepNamedColumn *left = using_column(binder, both->columns + i, n_left - i, name);
        SkepNamedColumn *right = using_column(binder, both->columns + n_left, both->n_columns - n_left, name);
        if (!left || !right)
            break;
        add_expr(binder, &conjuncts,
                 skep_binder_compare(binder, SKEP_AST_EQ, skep_binder_use_column(binder, left),
                                     skep_binder_use_column(binder, right), name->pos));
        SkepNamedColumn moved = source->join == SKEP_AST_JOIN_RIGHT ? *right : *left;
        if (source->join == SKEP_AST_JOIN_RIGHT)
            *right = *left;
        right->is_left_out_of_star = true;
        right->needs_table = source->join != SKEP_AST_JOIN_FULL;
        memmove(both->columns + i + 1, both->columns + i, (size_t)(left - both->columns - i) * sizeof moved);
        both->columns[i] = moved;
    }
    return conjuncts;
}

static bool uses_side(SkepBinder *binder, const SkepSubquery *subquery, const SkepPlan *side,
                      GHashTable *values) {
    g_autoptr(GHashTable) outputs = skep_binder_output_set(side);
    SkepExprList used = skep_binder_free_columns(binder, subquery->plan);
    for (uint32_t i = 0; i < subquery->operands.n; i++)
        add_expr(binder, &used, skep_binder_substitute(binder, subquery->operands.items[i], values));
    return skep_binder_reads(skep_binder_logic(binder, SKEP_EXPR_AND, used), outputs);
}

/* Outside an inner join, a subquery in ON is computed on the one side that it uses. */
static SkepPlan *join_with_subqueries(SkepBlock *block, SkepJoinKind kind, SkepPlan *left, SkepPlan *right,
                                      SkepExprList conjuncts) {
    SkepBinder *binder = block->binder;
    g_autoptr(GHashTable) values = column_table_new();
    if (kind == SKEP_JOIN_INNER)
        return skep_binder_join_subqueries(binder,
                                           skep_binder_join(binder, kind, left, right, (SkepExprList){0}),
                                           block->subqueries, conjuncts, values);
    for (uint32_t i = 0; i < block->subqueries.n && !binder->error; i++) {
        SkepSubquery subquery = block->subqueries.items[i];
        if (subquery.use == SKEP_JOIN_SEMI || subquery.use == SKEP_JOIN_ANTI) {
            const SkepExpr *value = column_expr(binder, subquery.value);
            add_expr(binder, &conjuncts,
                     subquery.use == SKEP_JOIN_ANTI ? skep_binder_test(binder, SKEP_EXPR_NOT, value) : value);
            subquery.use = SKEP_JOIN_MARK;
        }
        SkepPlan **side = uses_side(binder, &subquery, left, values) ? &left : &right;
        if (side == &left && uses_side(binder, &subquery, right, values))
            skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, subquery.ast->pos,
                             "A subquery that uses both sides of an outer join is not supported in ON");
        *side = skep_binder_join_subquery(binder, *side, &subquery, values);
    }
    for (uint32_t i = 0; i < conjuncts.n; i++)
        conjuncts.items[i] = skep_binder_substitute(binder, conjuncts.items[i], values);
    return skep_binder_join(binder, kind, left, right, conjuncts);
}

static SkepRelation any_source(From *from, const SkepAstSource *source);

void skep_binder_share_source(SkepBinder *binder, const SkepAstSource *source) {
    binder->common = skep_arena_new0(binder->arena, struct SkepCommonSource, 1);
    binder->common->source = source;
}

static SkepRelation common_source(From *from) {
    SkepBinder *binder = from->binder;
    SkepRelation *shared = &binder->common->shared;
    if (!shared->plan) {
        struct SkepCommonSource *common = g_steal_pointer(&binder->common);
        *shared = any_source(from, common->source);
        binder->common = common;
        SkepExprList exprs = {0};
        for (uint32_t i = 0; i < shared->n_columns; i++)
            add_expr(binder, &exprs, column_expr(binder, shared->columns[i].id));
        shared->plan = skep_binder_share(binder, skep_binder_project(binder, shared->plan, exprs));
    }
    SkepRelation relation = {.plan = skep_binder_reference(binder, shared->plan)};
    for (uint32_t i = 0; i < shared->n_columns; i++) {
        SkepNamedColumn column = shared->columns[i];
        column.id = relation.plan->outputs[i];
        skep_arena_append(binder->arena, relation.columns, relation.n_columns, column);
    }
    return relation;
}

/* The tables of a UNIQUEJOIN so far, fully joined. */
typedef struct {
    SkepRelation rows;
    SkepExprList keys;               /* of whichever table has the row */
    SkepExprList present, preserved; /* for each table, whether it has the row */
} UniqueJoin;

static void add_unique(From *from, const SkepAstSource *source, UniqueJoin *join) {
    SkepBinder *binder = from->binder;
    if (source->left)
        add_unique(from, source->left, join);
    SkepRelation table = single_source(from, source->right);
    SkepBlock block = new_block(binder, NULL, &table);
    SkepExprList keys = skep_binder_exprs(&block, source->keys), conjuncts = {0};
    if (block.subqueries.n)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, source->pos,
                         "A key of a UNIQUEJOIN cannot be a subquery");
    SkepPlan *plan = skep_binder_project(binder, table.plan, skep_binder_outputs(binder, table.plan));
    skep_plan_set_outputs(binder->query, plan, table.plan->n_outputs, table.plan->outputs);
    const SkepExpr *is_present =
        skep_binder_carry(binder, plan, EXPR_LIST(skep_expr_boolean(binder->arena, true))).items[0];
    keys = skep_binder_carry(binder, plan, keys);
    add_expr(binder, &join->present, is_present);
    if (source->is_preserved)
        add_expr(binder, &join->preserved, is_present);
    for (uint32_t i = 0; i < join->keys.n && i < keys.n; i++) {
        add_expr(binder, &conjuncts,
                 skep_binder_compare(binder, SKEP_AST_EQ, skep_binder_repeat(binder, join->keys.items[i]),
                                     keys.items[i], source->pos));
        keys.items[i] = skep_binder_choice(binder, SKEP_EXPR_COALESCE,
                                           EXPR_LIST(join->keys.items[i], keys.items[i]), source->pos);
    }
    join->keys = keys;
    join->rows.plan =
        source->left ? skep_binder_join(binder, SKEP_JOIN_FULL, join->rows.plan, plan, conjuncts) : plan;
    for (uint32_t i = 0; i < table.n_columns; i++)
        skep_arena_append(binder->arena, join->rows.columns, join->rows.n_columns, table.columns[i]);
}

/* Keeps the keys that every table has, or that a PRESERVE table has. */
static SkepRelation unique_join(From *from, const SkepAstSource *source) {
    SkepBinder *binder = from->binder;
    UniqueJoin join = {0};
    add_unique(from, source, &join);
    const SkepExpr *is_kept = join.preserved.n ? skep_binder_logic(binder, SKEP_EXPR_OR, join.preserved)
                                               : skep_binder_logic(binder, SKEP_EXPR_AND, join.present);
    join.rows.plan = skep_binder_filter(binder, join.rows.plan, EXPR_LIST(is_kept));
    return join.rows;
}

static SkepRelation lateral_view(From *from, const SkepAstSource *source) {
    SkepBinder *binder = from->binder;
    SkepRelation rows = any_source(from, source->left);
    /* It may repeat an alias to its left, as in `t LATERAL VIEW explode(a) t AS x`. */
    if (source->alias.text)
        g_hash_table_add(from->aliases, (void *)source->alias.text);
    SkepBlock block = new_block(binder, from->outer, &rows);
    SkepExprList args = skep_binder_arguments(&block, source->on);
    g_autoptr(GHashTable) values = column_table_new();
    rows.plan = skep_binder_join_subqueries(binder, rows.plan, block.subqueries, (SkepExprList){0}, values);
    for (uint32_t i = 0; i < args.n; i++)
        args.items[i] = skep_binder_substitute(binder, args.items[i], values);
    SkepRelation made = skep_binder_generate(binder, rows.plan, source->on, args, source->columns);
    if (binder->error)
        return rows;
    rows.plan = made.plan;
    rows.plan->generate.is_outer = source->join == SKEP_AST_JOIN_LEFT;
    for (uint32_t i = 0; i < made.n_columns; i++) {
        made.columns[i].table = source->alias.text;
        skep_arena_append(binder->arena, rows.columns, rows.n_columns, made.columns[i]);
    }
    return rows;
}

static SkepRelation any_source(From *from, const SkepAstSource *source) {
    if (from->binder->common && source == from->binder->common->source)
        return common_source(from);
    static const SkepJoinKind kinds[] = {
        [SKEP_AST_JOIN_INNER] = SKEP_JOIN_INNER, [SKEP_AST_JOIN_LEFT] = SKEP_JOIN_LEFT,
        [SKEP_AST_JOIN_RIGHT] = SKEP_JOIN_RIGHT, [SKEP_AST_JOIN_FULL] = SKEP_JOIN_FULL,
        [SKEP_AST_JOIN_SEMI] = SKEP_JOIN_SEMI,   [SKEP_AST_JOIN_ANTI] = SKEP_JOIN_ANTI};
    SkepBinder *binder = from->binder;
    if (source->kind == SKEP_SOURCE_UNIQUE)
        return unique_join(from, source);
    if (source->kind == SKEP_SOURCE_LATERAL)
        return lateral_view(from, source);
    if (source->kind != SKEP_SOURCE_JOIN)
        return single_source(from, source);
    SkepRelation both = any_source(from, source->left), right = any_source(from, source->right);
    if (binder->error)
        return both;
    uint32_t n_left = both.n_columns;
    for (uint32_t i = 0; i < right.n_columns; i++)
        skep_arena_append(binder->arena, both.columns, both.n_columns, right.columns[i]);
    SkepBlock block = new_block(binder, from->outer, &both);
    block.is_join_condition = true;
    SkepExprList conjuncts = source->on ? skep_binder_conjuncts(&block, source->on)
                                        : using_conjuncts(binder, source, &both, n_left);
    SkepJoinKind kind = kinds[source->join];
    both.plan = block.subqueries.n ? join_with_subqueries(&block, kind, both.plan, right.plan, conjuncts)
                                   : skep_binder_join(binder, kind, both.plan, right.plan, conjuncts);
    if (kind == SKEP_JOIN_SEMI || kind == SKEP_JOIN_ANTI)
        both.n_columns = n_left;
    return both;
}

SkepRelation skep_binder_from(SkepBinder *binder, SkepBlock *outer, const SkepAstSelect *select) {
    if (!select->from)
        return (SkepRelation){.plan = skep_binder_values(binder, 1, (SkepExprList){0})};
    g_autoptr(GHashTable) aliases = g_hash_table_new(g_str_hash, g_str_equal);
    return any_source(&(From){binder, outer, select->map_joins, aliases}, select->from);
}
