/* Calls: the forms that the executor has nodes for, aggregates, and the registry's functions. */
#include "common/cast.h"
#include "common/decimal.h"
#include "planner/binder/binding.h"
#include "planner/parser/parser.h"

#define MAX_MACRO_DEPTH 20

bool skep_binder_check_count(SkepBinder *binder, const char *name, uint32_t n_args, uint32_t min,
                             uint32_t max, SkepPos pos) {
    if (n_args < min || n_args > max)
        skep_binder_fail(binder, SKEP_ERROR_ARGUMENT_COUNT, pos,
                         "Arguments length mismatch '%s': it takes %s %u, and got %u", name,
                         min == max     ? "exactly"
                         : n_args < min ? "at least"
                                        : "at most",
                         n_args < min ? min : max, n_args);
    return !binder->error;
}

void skep_binder_convert_arguments(SkepBinder *binder, const char *name, SkepExprList args,
                                   const SkepType *const *types, SkepPos pos) {
    for (uint32_t i = 0; i < args.n && !binder->error; i++) {
        if (skep_cast_is_allowed(args.items[i]->type, types[i]))
            args.items[i] = skep_binder_convert(binder, args.items[i], types[i]);
        else
            skep_binder_fail(binder, SKEP_ERROR_ARGUMENT_TYPE, pos,
                             "Argument type mismatch '%s': argument %u must be %s, not %s", name, i + 1,
                             types[i]->name, args.items[i]->type->name);
    }
}

const SkepType *skep_binder_resolve(SkepBinder *binder, const char *name,
                                    bool (*resolve)(SkepSignature *signature, GError **error),
                                    SkepExprList args, SkepPos pos) {
    g_autofree const SkepType **types = g_new0(const SkepType *, args.n + 1);
    g_autofree const SkepValue **constants = g_new0(const SkepValue *, args.n + 1);
    for (uint32_t i = 0; i < args.n; i++) {
        types[i] = args.items[i]->type;
        constants[i] = args.items[i]->kind == SKEP_EXPR_CONSTANT ? &args.items[i]->value : NULL;
    }
    SkepSignature signature = {.name = name, .n_args = args.n, .args = types, .constants = constants};
    GError *error = NULL;
    if (!resolve(&signature, &error))
        skep_binder_adopt(binder, error, pos);
    skep_binder_convert_arguments(binder, name, args, types, pos);
    return binder->error ? NULL : signature.result;
}

static void consider_forms(SkepHint *hint);

static const char *nearest_function(SkepBinder *binder, const char *name) {
    SkepHint hint = {.wanted = name};
    size_t n;
    const SkepFunction *const *scalars = skep_function_list(&n);
    for (size_t i = 0; i < n; i++)
        skep_hint_consider(&hint, scalars[i]->name);
    const SkepAggregateFunction *const *aggregates = skep_aggregate_list(&n);
    for (size_t i = 0; i < n; i++)
        skep_hint_consider(&hint, aggregates[i]->name);
    const SkepWindowFunction *windows = skep_window_function_list(&n);
    for (size_t i = 0; i < n; i++)
        skep_hint_consider(&hint, windows[i].name);
    const SkepTableFunction *tables = skep_table_function_list(&n);
    for (size_t i = 0; i < n; i++)
        skep_hint_consider(&hint, tables[i].name);
    consider_forms(&hint);
    return skep_hint_text(binder->arena, &hint);
}

static void fail_misplaced_table_function(SkepBinder *binder, const char *name, SkepPos pos) {
    skep_binder_fail(binder, SKEP_ERROR_MISPLACED_TABLE_FUNCTION, pos,
                     "UDTF's are not supported outside the SELECT clause, nor nested in expressions: "
                     "'%s' must be the only item, or in a LATERAL VIEW",
                     name);
}

void skep_binder_no_such_function(SkepBinder *binder, const char *name, SkepPos pos) {
    if (skep_table_function_find(name))
        fail_misplaced_table_function(binder, name, pos);
    else if (skep_is_hive_function(name))
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, pos, "The function %s is not supported", name);
    else if (!binder->error)
        skep_binder_fail(binder, SKEP_ERROR_NO_FUNCTION, pos, "Invalid function %s%s", name,
                         nearest_function(binder, name));
}

const SkepExpr *skep_binder_apply(SkepBinder *binder, const char *name, SkepExprList args, SkepPos pos) {
    const SkepFunction *function = skep_function_find(name);
    if (!function)
        skep_binder_no_such_function(binder, name, pos);
    if (!function ||
        !skep_binder_check_count(binder, name, args.n, function->min_args, function->max_args, pos))
        return no_expr(binder);
    const SkepType *type = skep_binder_resolve(binder, function->name, function->resolve, args, pos);
    if (!type)
        return no_expr(binder);
    binder->context->is_unrepeatable |= (function->flags & SKEP_FN_VOLATILE) ||
                                        ((function->flags & SKEP_FN_AMBIENT) && args.n == function->min_args);
    return skep_binder_fold(binder, skep_expr_call(binder->arena, function, type, args.n, args.items));
}

const SkepExpr *skep_binder_bucket(SkepBinder *binder, const char *hash, SkepExprList keys,
                                   uint32_t n_buckets, SkepPos pos) {
    const SkepExpr *code = skep_binder_apply(binder, hash, keys, pos);
    code = skep_binder_apply(binder, "&",
                             EXPR_LIST(code, skep_binder_integer(binder, SKEP_TYPE_INT, INT32_MAX)), pos);
    return skep_binder_apply(binder, "%",
                             EXPR_LIST(code, skep_binder_integer(binder, SKEP_TYPE_INT, n_buckets)), pos);
}

/* Special forms */

static const SkepExpr *if_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    return skep_binder_choice(binder, SKEP_EXPR_CASE, args, pos);
}

static const SkepExpr *coalesce_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    return skep_binder_choice(binder, SKEP_EXPR_COALESCE, args, pos);
}

/* Unlike COALESCE, it gives an integer literal all the digits of its type. */
static const SkepExpr *nvl_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    for (uint32_t i = 1; i < args.n && args.items[0]->type->kind == SKEP_TYPE_DECIMAL; i++)
        if (skep_type_is_integral(args.items[i]->type))
            args.items[i] =
                skep_binder_convert(binder, args.items[i], skep_decimal_type_of(args.items[i]->type));
    return coalesce_form(binder, args, pos);
}

static const SkepExpr *nullif_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    const SkepExpr *equal = skep_binder_compare(binder, SKEP_AST_EQ, args.items[0], args.items[1], pos);
    const SkepExpr *value = skep_binder_repeat(binder, args.items[0]);
    return if_form(binder, EXPR_LIST(equal, no_expr(binder), value), pos);
}

static const SkepExpr *not_distinct_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    return skep_binder_compare(binder, SKEP_AST_NOT_DISTINCT, args.items[0], args.items[1], pos);
}

static const SkepExpr *is_null_form(SkepBinder *binder, SkepExprList args, SkepPos pos G_GNUC_UNUSED) {
    return skep_binder_test(binder, SKEP_EXPR_IS_NULL, args.items[0]);
}

static const SkepExpr *has_truth(SkepBinder *binder, const SkepExpr *expr, bool truth, SkepPos pos) {
    const SkepExpr *wanted = skep_expr_boolean(binder->arena, truth);
    return skep_binder_compare(binder, SKEP_AST_NOT_DISTINCT,
                               skep_binder_cast(binder, expr, wanted->type, pos), wanted, pos);
}

static const SkepExpr *is_true_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    return has_truth(binder, args.items[0], true, pos);
}

static const SkepExpr *is_false_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    return has_truth(binder, args.items[0], false, pos);
}

/* In Hive one NULL pattern makes the answer NULL, whatever the others say. */
static const SkepExpr *like_each(SkepBinder *binder, SkepExprKind and_or, SkepExprList args, SkepPos pos) {
    SkepExprList tests = {0};
    const SkepType *type = args.items[0]->type;
    if (!skep_type_is_text(type) && type->kind != SKEP_TYPE_VOID)
        skep_binder_fail(binder, SKEP_ERROR_ARGUMENT_TYPE, pos,
                         "Argument type mismatch: LIKE ANY and LIKE ALL take text, not %s", type->name);
    for (uint32_t i = 1; i < args.n; i++) {
        const SkepExpr *pattern = args.items[i];
        if (pattern->kind == SKEP_EXPR_CONSTANT && pattern->value.is_null)
            return skep_expr_null(binder->arena, skep_type(SKEP_TYPE_BOOLEAN));
        add_expr(binder, &tests,
                 skep_binder_apply(binder, "like",
                                   EXPR_LIST(skep_binder_repeat(binder, args.items[0]), pattern), pos));
    }
    return skep_binder_logic(binder, and_or, tests);
}

static const SkepExpr *like_any_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    return like_each(binder, SKEP_EXPR_OR, args, pos);
}

static const SkepExpr *like_all_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    return like_each(binder, SKEP_EXPR_AND, args, pos);
}

/* The function also gets the write id, and a number that tells this statement from any other. */
static const SkepExpr *surrogate_key_form(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    enum { WRITE_BITS = 24, TASK_BITS = 16, MAX_BITS = 62 };
    int64_t bits[] = {WRITE_BITS, TASK_BITS};
    for (uint32_t i = 0; i < args.n; i++) {
        const SkepExpr *arg = args.items[i];
        bool is_number =
            arg->kind == SKEP_EXPR_CONSTANT && skep_type_is_integral(arg->type) && !arg->value.is_null;
        bits[i] = is_number ? (int64_t)CLAMP(arg->value.integer, 0, MAX_BITS) : 0;
    }
    if (args.n == 1 || bits[0] < 1 || bits[1] < 1 || bits[0] + bits[1] > MAX_BITS + 1)
        skep_binder_fail(
            binder, SKEP_ERROR_WRONG_ARGUMENTS, pos,
            "surrogate_key takes no arguments, or two positive constants that add up to at most %d",
            MAX_BITS + 1);
    SkepBindContext *context = binder->context;
    if (!context->write_id) {
        context->write_id = (SkepExpr *)skep_binder_integer(binder, SKEP_TYPE_BIGINT, 0);
        context->statement_mark =
            skep_binder_integer(binder, SKEP_TYPE_BIGINT, g_get_real_time() ^ (int64_t)g_random_int() << 31);
    }
    const SkepExpr *all[] = {skep_binder_integer(binder, SKEP_TYPE_INT, bits[0]), context->write_id,
                             context->statement_mark};
    return skep_expr_call(binder->arena, skep_function_find("surrogate_key"), skep_type(SKEP_TYPE_BIGINT),
                          G_N_ELEMENTS(all), all);
}

static const struct Form {
    const char *name;
    uint32_t min_args, max_args;
    const SkepExpr *(*bind)(SkepBinder *binder, SkepExprList args, SkepPos pos);
    bool is_negated;
    SkepTypeKind cast; /* what it casts to, if it has no `bind` */
} forms[] = {
    {"if", 3, 3, if_form, false, 0},
    {"coalesce", 1, UINT32_MAX, coalesce_form, false, 0},
    {"nvl", 1, UINT32_MAX, nvl_form, false, 0},
    {"nullif", 2, 2, nullif_form, false, 0},
    {"likeany", 2, UINT32_MAX, like_any_form, false, 0},
    {"likeall", 2, UINT32_MAX, like_all_form, false, 0},
    {"is_not_distinct_from", 2, 2, not_distinct_form, false, 0},
    {"isnull", 1, 1, is_null_form, false, 0},
    {"isnotnull", 1, 1, is_null_form, true, 0},
    {"istrue", 1, 1, is_true_form, false, 0},
    {"isnottrue", 1, 1, is_true_form, true, 0},
    {"isfalse", 1, 1, is_false_form, false, 0},
    {"isnotfalse", 1, 1, is_false_form, true, 0},
    {"in_file", 2, 2, skep_binder_in_file, false, 0},
    {"surrogate_key", 0, 2, surrogate_key_form, false, 0},
    {"udftoboolean", 1, 1, NULL, false, SKEP_TYPE_BOOLEAN},
    {"udftobyte", 1, 1, NULL, false, SKEP_TYPE_TINYINT},
    {"udftoshort", 1, 1, NULL, false, SKEP_TYPE_SMALLINT},
    {"udftointeger", 1, 1, NULL, false, SKEP_TYPE_INT},
    {"udftolong", 1, 1, NULL, false, SKEP_TYPE_BIGINT},
    {"udftofloat", 1, 1, NULL, false, SKEP_TYPE_FLOAT},
    {"udftodouble", 1, 1, NULL, false, SKEP_TYPE_DOUBLE},

};

static void consider_forms(SkepHint *hint) {
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        skep_hint_consider(hint, forms[i].name);
}

static const SkepExpr *special_form(SkepBinder *binder, const struct Form *form, SkepExprList args,
                                    SkepPos pos) {
    if (!skep_binder_check_count(binder, form->name, args.n, form->min_args, form->max_args, pos) ||
        (!form->bind && !args.items))
        return no_expr(binder);
    const SkepExpr *expr = form->bind ? form->bind(binder, args, pos)
                                      : skep_binder_cast(binder, args.items[0], skep_type(form->cast), pos);
    return form->is_negated ? skep_binder_test(binder, SKEP_EXPR_NOT, expr) : expr;
}

SkepExprList skep_binder_arguments(SkepBlock *block, const SkepAstExpr *call) {
    SkepExprList args = {0};
    for (uint32_t i = 0; i < call->args.n; i++) {
        const SkepAstExpr *arg = call->args.items[i];
        if (!skep_binder_is_star(block->binder, arg)) {
            add_expr(block->binder, &args, skep_binder_expr(block, arg));
            continue;
        }
        SkepRelation star = skep_binder_star(block, arg);
        for (uint32_t k = 0; k < star.n_columns; k++)
            add_expr(block->binder, &args, skep_binder_use_column(block->binder, &star.columns[k]));
    }
    return args;
}

/* The body is bound over stand-ins for the parameters, which the arguments then replace. */
static const SkepExpr *expand_macro(SkepBinder *binder, const SkepMacro *macro, const SkepAstExpr *call,
                                    SkepExprList args) {
    if (binder->n_macros == MAX_MACRO_DEPTH)
        skep_binder_fail(binder, SKEP_ERROR_LIMIT, call->pos,
                         "Macros call one another in a cycle, or more than %d deep", MAX_MACRO_DEPTH);
    if (!skep_binder_check_count(binder, call->name.text, args.n, macro->n_parameters, macro->n_parameters,
                                 call->pos))
        return no_expr(binder);
    SkepRelation parameters = {0};
    g_autoptr(GHashTable) values = column_table_new();
    for (uint32_t i = 0; i < args.n; i++) {
        const SkepField *parameter = &macro->parameters[i];
        SkepNamedColumn column = {.name = parameter->name,
                                  .id =
                                      skep_query_add_column(binder->query, parameter->name, parameter->type)};
        skep_arena_append(binder->arena, parameters.columns, parameters.n_columns, column);
        g_hash_table_insert(values, column_key(column.id),
                            (void *)skep_binder_cast(binder, args.items[i], parameter->type, call->pos));
    }
    GError *error = NULL;
    const SkepAstExpr *body = skep_parse_expr(binder->arena, macro->body, &error);
    if (!body) {
        skep_binder_adopt(binder, error, call->pos);
        return no_expr(binder);
    }
    SkepBlock block = new_block(binder, NULL, &parameters);
    binder->n_macros++;
    const SkepExpr *expr = skep_binder_expr(&block, body);
    binder->n_macros--;
    if (block.subqueries.n)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, call->pos, "A macro cannot hold a subquery");
    return skep_binder_repeat(binder, skep_binder_substitute(binder, expr, values));
}

/* Descending, a percentile is negated, which an array cannot be; so each fraction gets a call of its own. */
static const SkepExpr *percentile_of_each(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    SkepAstExprs fractions = ast->args.items[0]->args;
    SkepExprList results = {0};
    for (uint32_t i = 0; i < fractions.n; i++) {
        SkepAstExpr *one = skep_arena_copy(binder->arena, ast, sizeof *ast);
        one->args.items = &fractions.items[i];
        add_expr(binder, &results, skep_binder_expr(block, one));
    }
    return skep_binder_apply(binder, "array", results, ast->pos);
}

static bool wants_descending_percentiles(const SkepAstExpr *ast) {
    return ast->within_group.n_keys && ast->within_group.keys[0].descending && ast->args.n == 1 &&
           g_str_has_prefix(ast->name.text, "percentile_") && ast->args.items[0]->kind == SKEP_AST_CALL &&
           g_str_equal(ast->args.items[0]->name.text, "array");
}

/* Calls that a setting changes */

/* An integer literal counts only its own digits. */
static const SkepExpr *as_decimal(SkepBinder *binder, const SkepExpr *integer) {
    if (integer->kind != SKEP_EXPR_CONSTANT || integer->value.is_null)
        return skep_binder_convert(binder, integer, skep_decimal_type_of(integer->type));
    const char *digits =
        skep_arena_printf(binder->arena, "%" G_GINT64_FORMAT, (gint64)integer->value.integer);
    return skep_binder_decimal(binder, digits, strlen(digits));
}

static const SkepExpr *mask_by_sha512(SkepBinder *binder, const SkepExpr *text, const SkepType *type,
                                      SkepPos pos) {
    if (text->type->kind == SKEP_TYPE_CHAR)
        text =
            skep_binder_apply(binder, "rpad",
                              EXPR_LIST(text, skep_binder_integer(binder, SKEP_TYPE_INT, text->type->length),
                                        skep_binder_string(binder, " ")),
                              pos);
    const SkepExpr *bits = skep_binder_integer(binder, SKEP_TYPE_INT, 512);
    return skep_binder_convert(binder, skep_binder_apply(binder, "sha2", EXPR_LIST(text, bits), pos), type);
}

static const SkepExpr *apply_as_set(SkepBinder *binder, const char *name, SkepExprList args, SkepPos pos) {
    const SkepConf *conf = binder->context->conf;
    if (g_str_equal(name, "/") && args.n == 2 && skep_type_is_integral(args.items[0]->type) &&
        skep_type_is_integral(args.items[1]->type) &&
        !g_str_equal(skep_conf_choice(conf, "hive.compat"), "0.12"))
        args.items[0] = as_decimal(binder, args.items[0]);
    static const char *const with_patterns[] = {"date_format", "from_unixtime", "unix_timestamp", NULL};
    const SkepFunction *function = skep_function_find(name);
    if (function && g_strv_contains(with_patterns, function->name) && args.n > 0 &&
        g_str_equal(skep_conf_choice(conf, "hive.datetime.formatter"), "simple"))
        name = skep_arena_printf(binder->arena, "simple_%s", function->name);
    const SkepExpr *call = skep_binder_apply(binder, name, args, pos);
    if (g_str_equal(name, "mask_hash") && skep_type_is_text(call->type) && !binder->error &&
        g_str_equal(skep_conf_choice(conf, "hive.masking.algo"), "sha512"))
        return mask_by_sha512(binder, args.items[0], call->type, pos);
    return call;
}

static SkepExprList plain_arguments(SkepBlock *block, const SkepAstExpr *ast) {
    if (ast->distinct || ast->within_group.n_keys || ast->ignores_nulls)
        skep_binder_fail(block->binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "%s is not an aggregate, and takes only plain arguments", ast->name.text);
    return skep_binder_arguments(block, ast);
}

static const SkepExpr *call_user_code(SkepBlock *block, const SkepAstExpr *ast, SkepUserShape shape) {
    SkepBinder *binder = block->binder;
    if (ast->window)
        return skep_binder_window_call(block, ast);
    if (shape == SKEP_USER_AGGREGATE)
        return skep_binder_aggregate(block, NULL, ast);
    if (shape == SKEP_USER_TABLE)
        fail_misplaced_table_function(binder, ast->name.text, ast->pos);
    SkepExprList args = plain_arguments(block, ast);
    const SkepUserFunction *function = skep_binder_user_function(binder, ast, args);
    return function ? skep_expr_call(binder->arena, &function->scalar, function->signature.result, args.n,
                                     args.items)
                    : no_expr(binder);
}

const SkepExpr *skep_binder_call(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    ast = skep_binder_unalias(binder, ast);
    if (ast->kind != SKEP_AST_CALL)
        return skep_binder_expr(block, ast);
    const char *name = ast->name.text;
    const SkepMacro *macro =
        binder->context->macros ? g_hash_table_lookup(binder->context->macros, name) : NULL;
    if (macro && macro->body && !ast->window && !ast->distinct)
        return expand_macro(binder, macro, ast, skep_binder_arguments(block, ast));
    const SkepUserManual *user = skep_binder_user_code(binder, ast);
    if (user)
        return call_user_code(block, ast, user->shape);
    if (wants_descending_percentiles(ast))
        return percentile_of_each(block, ast);
    const SkepWindowFunction *ranking = skep_window_function_find(name);
    if (ranking && ast->within_group.n_keys)
        return skep_binder_hypothetical(block, ranking->kind, ast);
    if (ranking || ast->window)
        return skep_binder_mirror(binder, ast, skep_binder_window_call(block, ast));
    const SkepAggregateFunction *aggregate = skep_aggregate_find(name);
    if (aggregate)
        return skep_binder_mirror(binder, ast, skep_binder_aggregate(block, aggregate, ast));
    if (strcmp(name, "grouping") == 0 && skep_binder_check_count(binder, name, ast->args.n, 1, 63, ast->pos))
        return skep_binder_grouping(block, ast);
    const struct Form *form = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(forms) && !form; i++)
        form = strcmp(name, forms[i].name) == 0 ? &forms[i] : NULL;
    if (!form && !skep_function_find(name))
        skep_binder_no_such_function(binder, name, ast->pos);
    SkepExprList args = plain_arguments(block, ast);
    return form ? special_form(binder, form, args, ast->pos) : apply_as_set(binder, name, args, ast->pos);
}
