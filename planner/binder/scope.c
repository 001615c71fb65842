/* What a column's name means: a column of this block, a name in its select list, or a column further out. */
#include "conf/conf.h"
#include "planner/binder/binding.h"

#define NONE UINT32_MAX
#define SEARCHES_BEFORE_INDEX 16
#define MAX_NAMES_SUGGESTED 40

static void build_index(SkepBinder *binder, SkepScope *scope) {
    scope->n_buckets = scope->n_columns + 1;
    scope->buckets = skep_arena_new0(binder->arena, uint32_t, scope->n_buckets);
    scope->chain = skep_arena_new0(binder->arena, uint32_t, scope->n_columns);
    memset(scope->buckets, 0xFF, scope->n_buckets * sizeof(uint32_t));
    for (uint32_t i = scope->n_columns; i-- > 0;) {
        uint32_t *bucket = &scope->buckets[g_str_hash(scope->columns[i].name) % scope->n_buckets];
        scope->chain[i] = *bucket;
        *bucket = i;
    }
}

static uint32_t next_candidate(const SkepScope *scope, const char *name, uint32_t previous) {
    if (!scope->buckets)
        return previous + 1 < scope->n_columns ? previous + 1 : NONE;
    return previous == NONE ? scope->buckets[g_str_hash(name) % scope->n_buckets] : scope->chain[previous];
}

uint32_t skep_scope_next(SkepBinder *binder, SkepScope *scope, const char *name, uint32_t previous) {
    if (previous == NONE && ++scope->n_searches == SEARCHES_BEFORE_INDEX)
        build_index(binder, scope);
    uint32_t i = next_candidate(scope, name, previous);
    while (i != NONE && strcmp(scope->columns[i].name, name) != 0)
        i = next_candidate(scope, name, i);
    return i;
}

const SkepExpr *skep_binder_use_column(SkepBinder *binder, const SkepNamedColumn *column) {
    if (column->is_read)
        *column->is_read = true;
    return column_expr(binder, column->id);
}

/* `table` may be NULL, and then a table's name could be what was meant. */
const char *skep_binder_nearest_column(SkepBinder *binder, const SkepScope *scope, const char *table,
                                       const SkepName *name) {
    SkepHint hint = {.wanted = name->text};
    for (uint32_t i = 0; i < scope->n_columns && !binder->error; i++) {
        const SkepNamedColumn *column = &scope->columns[i];
        if (!table || g_strcmp0(column->table, table) == 0)
            skep_hint_consider(&hint, column->name);
        if (!table && column->table)
            skep_hint_consider(&hint, column->table);
    }
    return skep_hint_text(binder->arena, &hint);
}

void skep_binder_no_such_column(SkepBinder *binder, const SkepScope *scope, const SkepName *name) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < MIN(scope->n_columns, MAX_NAMES_SUGGESTED); i++)
        if (*scope->columns[i].name)
            g_string_append_printf(names, "%s%s", i ? ", " : "", scope->columns[i].name);
    skep_binder_fail(binder, SKEP_ERROR_NO_COLUMN, name->pos,
                     "Invalid table alias or column reference '%s': (possible column names are: %s%s)%s",
                     name->spelling, names->str, scope->n_columns > MAX_NAMES_SUGGESTED ? ", ..." : "",
                     skep_binder_nearest_column(binder, scope, NULL, name));
}

static void fail_ambiguous(SkepBinder *binder, const SkepName *name) {
    skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, name->pos,
                     "Column %s Found in more than One Tables/Subqueries", name->spelling);
}

/* `table` may be NULL. */
static const SkepExpr *find_column(SkepBlock *block, const char *table, const SkepName *name) {
    SkepBinder *binder = block->binder;
    const SkepNamedColumn *found = NULL, *key = NULL;
    uint32_t n_found = 0, n_keys = 0;
    for (uint32_t i = NONE; (i = skep_scope_next(binder, &block->scope, name->text, i)) != NONE;) {
        const SkepNamedColumn *column = &block->scope.columns[i];
        if (table ? g_strcmp0(column->table, table) != 0 : column->needs_table)
            continue;
        found = n_found++ ? found : column;
        if (block->groups && skep_groups_have_key(block->groups, column_expr(binder, column->id))) {
            key = column;
            n_keys++;
        }
    }
    if (n_keys == 1) /* after GROUP BY, the others are gone */
        found = key;
    else if (n_found > 1 && !(block->is_join_condition && table))
        fail_ambiguous(binder, name);
    if (!found)
        return NULL;
    const SkepExpr *expr = skep_binder_use_column(binder, found);
    block->n_references++;
    if (block->groups)
        g_hash_table_insert(binder->mentions, (void *)expr, (void *)name);
    return expr;
}

static const SkepExpr *find_item(SkepBlock *block, const SkepName *name, bool is_qualified) {
    const SkepExpr *found = NULL;
    for (uint32_t i = NONE; (i = skep_scope_next(block->binder, &block->aliases, name->text, i)) != NONE;) {
        if ((block->aliases.columns[i].table != NULL) != is_qualified)
            continue;
        if (found && !skep_expr_equal(found, block->aliased[i]))
            fail_ambiguous(block->binder, name);
        found = block->aliased[i];
    }
    return found;
}

/* An item called `a` wins over one written `t.a`. */
static const SkepExpr *find_alias(SkepBlock *block, const SkepName *name) {
    const SkepExpr *found = find_item(block, name, false);
    found = found ? found : find_item(block, name, true);
    return found ? skep_binder_repeat(block->binder, found) : NULL;
}

/* ORDER BY looks in the select list first. HAVING looks there unless the name is a grouping column. */
static const SkepExpr *find_here(SkepBlock *block, const SkepName *name) {
    const SkepExpr *alias = block->aliased ? find_alias(block, name) : NULL;
    if (alias && block->prefers_aliases)
        return alias;
    if (!alias)
        return find_column(block, NULL, name);
    for (uint32_t i = NONE; (i = skep_scope_next(block->binder, &block->scope, name->text, i)) != NONE;) {
        const SkepExpr *column = column_expr(block->binder, block->scope.columns[i].id);
        if (skep_groups_have_key(block->groups, column))
            return column;
    }
    return alias;
}

static const SkepExpr *unqualified(SkepBlock *block, const SkepAstExpr *ast) {
    const SkepName *name = &ast->name;
    const SkepExpr *expr = find_here(block, name);
    for (SkepBlock *outer = block->outer; outer && !expr; outer = outer->outer)
        expr = find_column(outer, NULL, name);
    if (expr)
        return expr;
    if (strcmp(name->text, "grouping__id") == 0 && block->groups)
        return skep_binder_grouping(block, ast);
    if (strcmp(name->text, "current_user") == 0)
        return skep_binder_apply(block->binder, name->text, (SkepExprList){0}, name->pos);
    return NULL;
}

static bool has_table(const SkepBlock *block, const char *table) {
    for (uint32_t i = 0; i < block->scope.n_columns; i++)
        if (g_strcmp0(block->scope.columns[i].table, table) == 0)
            return true;
    return false;
}

/* NULL if there is no such table. */
static const SkepExpr *qualified(SkepBlock *block, const char *table, const SkepName *name) {
    for (; block; block = block->outer) {
        const SkepExpr *expr = find_column(block, table, name);
        if (expr)
            return expr;
        /* A STRUCT column may have its table's name. */
        uint32_t namesake = skep_scope_next(block->binder, &block->scope, table, NONE);
        if (namesake != NONE &&
            skep_type_is_nested(block->binder->query->columns[block->scope.columns[namesake].id].type))
            return NULL;
        if (has_table(block, table)) {
            skep_binder_fail(block->binder, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos,
                             "Invalid column reference '%s'%s", name->spelling,
                             skep_binder_nearest_column(block->binder, &block->scope, table, name));
            return no_expr(block->binder);
        }
    }
    return NULL;
}

static const SkepExpr *field(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    const SkepAstExpr *owner = ast->args.items[0];
    /* table.column, or database.table.column */
    bool may_be_table =
        owner->kind == SKEP_AST_NAME ||
        (owner->kind == SKEP_AST_FIELD && owner->args.items[0]->kind == SKEP_AST_NAME &&
         !has_table(block, owner->args.items[0]->name.text) &&
         skep_scope_next(binder, &block->scope, owner->args.items[0]->name.text, NONE) == NONE);
    const SkepExpr *expr = may_be_table ? qualified(block, owner->name.text, &ast->name) : NULL;
    if (expr)
        return expr;
    expr = skep_binder_expr(block, owner);
    if (skep_type_is_nested(expr->type))
        return skep_binder_apply(binder, ".", EXPR_LIST(expr, skep_binder_string(binder, ast->name.text)),
                                 ast->name.pos);
    skep_binder_fail(binder, SKEP_ERROR_NOT_A_STRUCT, ast->name.pos,
                     ". Operator is only supported on struct or list of struct types '%s'",
                     ast->name.spelling);
    return no_expr(binder);
}

const SkepExpr *skep_binder_name(SkepBlock *block, const SkepAstExpr *ast) {
    const SkepExpr *expr = ast->kind == SKEP_AST_FIELD ? field(block, ast) : unqualified(block, ast);
    if (expr)
        return expr;
    skep_binder_no_such_column(block->binder, &block->scope, &ast->name);
    return no_expr(block->binder);
}

bool skep_binder_is_star(const SkepBinder *binder, const SkepAstExpr *ast) {
    if (!ast->is_quoted)
        return ast->kind == SKEP_AST_STAR;
    const char *quoting = skep_conf_text(binder->context->conf, "hive.support.quoted.identifiers");
    const char *end = ast->name.text + strspn(ast->name.text, G_CSET_a_2_z G_CSET_DIGITS "_");
    return *end && quoting && g_ascii_strcasecmp(quoting, "none") == 0 && !binder->n_views;
}

static GRegex *name_pattern(SkepBinder *binder, const SkepName *name) {
    g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", name->spelling);
    GRegex *pattern = g_regex_new(whole, G_REGEX_CASELESS, 0, NULL);
    if (!pattern)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, name->pos, "'%s' is not a regular expression",
                         name->spelling);
    return pattern;
}

SkepRelation skep_binder_star(SkepBlock *block, const SkepAstExpr *star) {
    SkepBinder *binder = block->binder;
    g_autoptr(GRegex) pattern = star->kind == SKEP_AST_STAR ? NULL : name_pattern(binder, &star->name);
    const char *table = star->kind == SKEP_AST_STAR    ? star->name.text
                        : star->kind == SKEP_AST_FIELD ? star->args.items[0]->name.text
                                                       : NULL;
    SkepRelation named = {0};
    for (uint32_t i = 0; i < block->scope.n_columns && skep_binder_spend(binder, 1); i++) {
        const SkepNamedColumn *column = &block->scope.columns[i];
        bool is_wanted = table ? g_strcmp0(column->table, table) == 0 : !column->is_left_out_of_star;
        if (is_wanted && !column->is_virtual && (!pattern || g_regex_match(pattern, column->name, 0, NULL)))
            skep_arena_append(binder->arena, named.columns, named.n_columns, *column);
    }
    if (!named.n_columns && pattern)
        skep_binder_fail(binder, SKEP_ERROR_NO_QUALIFIED_COLUMN, star->name.pos,
                         "Invalid column reference '%s': no column matches it", star->name.spelling);
    else if (!named.n_columns && table)
        skep_binder_fail(binder, SKEP_ERROR_NO_ALIAS, star->pos, "Invalid table alias '%s'",
                         star->name.spelling);
    else if (!named.n_columns)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, star->pos, "'*' needs a FROM clause");
    block->n_references++;
    return named;
}
