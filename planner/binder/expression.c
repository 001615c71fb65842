/* Expressions: the dispatch on their kind, casts, logic and CASE. */
#include "common/cast.h"
#include "common/decimal.h"
#include "conf/conf.h"
#include "exec/expr/evaluator.h"
#include "planner/binder/binding.h"

/* Constants are folded as they are bound, because a function's type and the form of a comparison depend on
 * which operands are constant. An error is left for the query to raise, if it gets that far. */
const SkepExpr *skep_binder_fold(SkepBinder *binder, const SkepExpr *expr) {
    if (binder->error || expr->flags || skep_type_is_nested(expr->type))
        return expr;
    for (uint32_t i = 0; i < expr->n_args; i++)
        if (expr->args[i]->kind != SKEP_EXPR_CONSTANT)
            return expr;
    SkepValue value;
    g_autoptr(GError) ignored = NULL;
    if (!skep_expr_evaluate(binder->arena, expr, binder->context->environment, &value, &ignored))
        return expr;
    return skep_expr_constant(binder->arena, expr->type, value);
}

/* Long IN lists and VALUES convert many constants, so this calls the cast without making an evaluator. */
const SkepExpr *skep_binder_convert(SkepBinder *binder, const SkepExpr *expr, const SkepType *type) {
    if (expr->type == type || expr->kind != SKEP_EXPR_CONSTANT)
        return skep_expr_cast(binder->arena, expr, type);
    if (expr->value.is_null || binder->error)
        return skep_expr_null(binder->arena, type);
    skep_arena_reset(binder->scratch);
    GError *error = NULL;
    const SkepVector *input = skep_vector_constant(binder->scratch, expr->type, &expr->value, 1);
    const SkepVector *result =
        skep_cast(binder->scratch, input, expr->type, type, binder->context->environment, &error);
    if (result)
        return skep_expr_constant(binder->arena, type, skep_vector_value(result, 0));
    skep_binder_adopt(binder, error, SKEP_NO_POS);
    return skep_expr_null(binder->arena, type);
}

bool skep_binder_check_time_cast(SkepBinder *binder, const SkepType *from, const SkepType *to, int code,
                                 SkepPos pos) {
    bool is_refused = skep_cast_mixes_time_and_number(from, to) && from->kind != SKEP_TYPE_BOOLEAN &&
                      to->kind != SKEP_TYPE_BOOLEAN &&
                      skep_conf_bool(binder->context->conf, "hive.strict.timestamp.conversion");
    if (is_refused)
        skep_binder_fail(binder, code, pos,
                         "Casting %s types to %s is prohibited (hive.strict.timestamp.conversion)",
                         skep_type_is_numeric(from) ? "NUMERIC" : "DATE/TIMESTAMP",
                         skep_type_is_numeric(from) ? "DATE/TIMESTAMP" : "NUMERIC");
    return !is_refused;
}

const SkepExpr *skep_binder_cast(SkepBinder *binder, const SkepExpr *expr, const SkepType *type,
                                 SkepPos pos) {
    if (!skep_cast_is_allowed(expr->type, type))
        skep_binder_fail(binder, SKEP_ERROR_ARGUMENT_TYPE, pos,
                         "Argument type mismatch: cannot convert %s to %s", expr->type->name, type->name);
    skep_binder_check_time_cast(binder, expr->type, type, SKEP_ERROR_SEMANTIC, pos);
    if (binder->error)
        expr = no_expr(binder);
    /* An integer counts milliseconds, and a decimal seconds. */
    if (type->kind == SKEP_TYPE_TIMESTAMP &&
        (skep_type_is_integral(expr->type) || expr->type->kind == SKEP_TYPE_BOOLEAN) &&
        skep_conf_bool(binder->context->conf, "hive.int.timestamp.conversion.in.seconds"))
        expr = skep_binder_convert(binder, expr, skep_decimal_type_of(skep_type(SKEP_TYPE_BIGINT)));
    return skep_binder_convert(binder, expr, type);
}

const SkepExpr *skep_binder_logic(SkepBinder *binder, SkepExprKind kind, SkepExprList operands) {
    return skep_expr_new(binder->arena, kind, skep_type(SKEP_TYPE_BOOLEAN), operands.n, operands.items);
}

const SkepExpr *skep_binder_test(SkepBinder *binder, SkepExprKind kind, const SkepExpr *operand) {
    return skep_binder_logic(binder, kind, (SkepExprList){1, &operand});
}

const SkepExpr *skep_binder_condition(SkepBlock *block, const SkepAstExpr *ast) {
    return skep_binder_cast(block->binder, skep_binder_expr(block, ast), skep_type(SKEP_TYPE_BOOLEAN),
                            ast->pos);
}

static bool is_result(SkepExprKind kind, SkepExprList args, uint32_t i) {
    return kind == SKEP_EXPR_COALESCE || i % 2 == 1 || i == args.n - 1;
}

/* Beside a DECIMAL, an integer literal counts for its own digits only, unless the whole is constant. */
static void narrow_integers(SkepBinder *binder, SkepExprList args) {
    bool has_decimal = false, varies = false;
    for (uint32_t i = 0; i < args.n; i++) {
        has_decimal |= args.items[i]->type->kind == SKEP_TYPE_DECIMAL;
        varies |= args.items[i]->kind != SKEP_EXPR_CONSTANT;
    }
    for (uint32_t i = 0; i < args.n && has_decimal && varies; i++) {
        const SkepExpr *arg = args.items[i];
        if (arg->kind == SKEP_EXPR_CONSTANT && skep_type_is_integral(arg->type) && !arg->value.is_null)
            args.items[i] = skep_binder_convert(
                binder, arg, skep_type_decimal(MAX(skep_decimal_digits(arg->value.integer), 1), 0));
    }
}

const SkepExpr *skep_binder_choice(SkepBinder *binder, SkepExprKind kind, SkepExprList args, SkepPos pos) {
    narrow_integers(binder, args);
    const SkepType *boolean = skep_type(SKEP_TYPE_BOOLEAN), *type = skep_type(SKEP_TYPE_VOID);
    for (uint32_t i = 0; i < args.n; i++) {
        const SkepType *found = args.items[i]->type;
        const SkepType *expected = is_result(kind, args, i) ? type : boolean;
        const SkepType *common = skep_common_type_for_case(expected, found);
        if (!common || (!is_result(kind, args, i) && common != boolean)) {
            skep_binder_fail(binder, SKEP_ERROR_ARGUMENT_TYPE, pos,
                             "Argument type mismatch: \"%s\" is expected as a %s, but \"%s\" is found",
                             expected->name, is_result(kind, args, i) ? "result" : "condition", found->name);
            return no_expr(binder);
        }
        type = is_result(kind, args, i) ? common : type;
    }
    for (uint32_t i = 0; i < args.n; i++)
        args.items[i] = skep_binder_convert(binder, args.items[i], is_result(kind, args, i) ? type : boolean);
    if (args.n == 1)
        return args.items[0];
    return skep_binder_fold(binder, skep_expr_new(binder->arena, kind, type, args.n, args.items));
}

SkepExprList skep_binder_exprs(SkepBlock *block, SkepAstExprs asts) {
    SkepExprList exprs = {asts.n, skep_arena_new0(block->binder->arena, const SkepExpr *, asts.n)};
    for (uint32_t i = 0; i < asts.n; i++)
        exprs.items[i] = skep_binder_expr(block, asts.items[i]);
    return exprs;
}

static const SkepExpr *logic(SkepBlock *block, const SkepAstExpr *ast, SkepExprKind kind) {
    SkepExprList operands = {0};
    for (uint32_t i = 0; i < ast->args.n; i++)
        add_expr(block->binder, &operands, skep_binder_condition(block, ast->args.items[i]));
    return skep_binder_logic(block->binder, kind, operands);
}

static const SkepExpr *switch_expr(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    SkepExprList args = skep_binder_exprs(block, ast->args);
    for (uint32_t i = 1; i + 1 < args.n; i += 2)
        args.items[i] = skep_binder_compare(
            binder, SKEP_AST_EQ, i == 1 ? args.items[0] : skep_binder_repeat(binder, args.items[0]),
            args.items[i], ast->args.items[i]->pos);
    return skep_binder_choice(binder, SKEP_EXPR_CASE, (SkepExprList){args.n - 1, args.items + 1}, ast->pos);
}

static const SkepExpr *between(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    const SkepExpr *args[3];
    for (int i = 0; i < 3; i++)
        args[i] = skep_binder_expr(block, ast->args.items[i]);
    /* Where text meets a number, Hive compares all three as DOUBLE. */
    bool has_number = false;
    for (int i = 0; i < 3; i++)
        has_number |= skep_type_is_numeric(args[i]->type);
    for (int i = 0; i < 3 && has_number; i++)
        if (skep_type_is_text(args[i]->type))
            args[i] = skep_binder_convert(binder, args[i], skep_type(SKEP_TYPE_DOUBLE));
    const SkepExpr *above = skep_binder_compare(binder, SKEP_AST_GE, args[0], args[1], ast->pos);
    const SkepExpr *below =
        skep_binder_compare(binder, SKEP_AST_LE, skep_binder_repeat(binder, args[0]), args[2], ast->pos);
    return skep_binder_logic(binder, SKEP_EXPR_AND, EXPR_LIST(above, below));
}

static const SkepExpr *comparison(SkepBlock *block, const SkepAstExpr *ast) {
    SkepExprList left = skep_binder_row(block, ast->args.items[0]);
    SkepExprList right = skep_binder_row(block, ast->args.items[1]);
    return skep_binder_compare_rows(block->binder, ast->op, left, right, ast->args.items[1]->pos);
}

const SkepExpr *skep_binder_expr(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    if (!skep_binder_spend(binder, 1))
        return no_expr(binder);
    /* An alias must not capture a name inside a grouping expression. */
    const SkepExpr *key =
        block->aliased && block->groups && ast->args.n ? skep_groups_written_key(block->groups, ast) : NULL;
    if (key)
        return skep_binder_repeat(binder, key);
    switch (ast->kind) {
    case SKEP_AST_LITERAL:
        return skep_binder_literal(binder, ast);
    case SKEP_AST_NAME:
    case SKEP_AST_FIELD:
        return skep_binder_name(block, ast);
    case SKEP_AST_CALL:
        return skep_binder_call(block, ast);
    case SKEP_AST_COMPARE:
        return comparison(block, ast);
    case SKEP_AST_AND:
        return logic(block, ast, SKEP_EXPR_AND);
    case SKEP_AST_OR:
        return logic(block, ast, SKEP_EXPR_OR);
    case SKEP_AST_NOT:
        return logic(block, ast, SKEP_EXPR_NOT);
    case SKEP_AST_IN:
        return skep_binder_in_list(block, ast);
    case SKEP_AST_BETWEEN:
        return between(block, ast);
    case SKEP_AST_CASE:
        return skep_binder_choice(binder, SKEP_EXPR_CASE, skep_binder_exprs(block, ast->args), ast->pos);
    case SKEP_AST_SWITCH:
        return switch_expr(block, ast);
    case SKEP_AST_CAST:
        return skep_binder_cast(binder, skep_binder_expr(block, ast->args.items[0]), ast->type, ast->pos);
    case SKEP_AST_INTERVAL:
        return skep_binder_interval(block, ast);
    case SKEP_AST_SUBQUERY:
    case SKEP_AST_EXISTS:
    case SKEP_AST_ANY:
        return skep_binder_subquery(block, ast);
    case SKEP_AST_ROW:
        return skep_binder_apply(binder, "struct", skep_binder_exprs(block, ast->args), ast->pos);
    case SKEP_AST_STAR:
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "'*' is allowed only in a select list or a function's arguments");
        break;
    }
    return no_expr(binder);
}
