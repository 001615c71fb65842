/* Comparisons and IN lists. A constant is brought to the other operand's type whenever that is exact, which
 * leaves columns narrow and lets scans use the comparison. */
#include "common/cast.h"
#include "common/decimal.h"
#include "common/value_text.h"
#include "planner/binder/binding.h"

static bool is_exact_number(const SkepType *type) {
    return skep_type_is_integral(type) || type->kind == SKEP_TYPE_DECIMAL;
}

static bool are_held_alike(const SkepType *a, const SkepType *b) {
    return a == b || (skep_type_is_integral(a) && skep_type_is_integral(b)) ||
           (skep_type_is_text(a) && skep_type_is_text(b)) ||
           (a->kind == SKEP_TYPE_DECIMAL && b->kind == SKEP_TYPE_DECIMAL && a->scale == b->scale);
}

/* Hive reads a string literal as the type that it is compared with, if it can. */
static const SkepExpr *read_text_as(SkepBinder *binder, const SkepExpr *text, const SkepType *type) {
    SkepValue value = text->value;
    if (type->kind == SKEP_TYPE_CHAR) {
        while (value.length && value.bytes[value.length - 1] == ' ')
            value.length--;
        return skep_expr_constant(binder->arena, text->type, value);
    }
    const SkepExpr *number =
        is_exact_number(type) ? skep_binder_decimal(binder, value.bytes, value.length) : NULL;
    return number ? number : type->kind == SKEP_TYPE_FLOAT ? skep_binder_convert(binder, text, type) : text;
}

/* The constant in a form held like `type` if that changes no comparison, or else as it is. */
static const SkepExpr *narrow(SkepBinder *binder, const SkepExpr *constant, const SkepType *type) {
    if (constant->value.is_null)
        return constant->type->kind == SKEP_TYPE_VOID ? skep_expr_null(binder->arena, type) : constant;
    if (skep_type_is_text(constant->type))
        constant = read_text_as(binder, constant, type);
    const SkepType *from = constant->type;
    if (are_held_alike(from, type))
        return constant;
    bool is_small_integer = skep_type_is_integral(type) && type->kind != SKEP_TYPE_BIGINT;
    bool widens_exactly =
        (is_exact_number(from) && is_exact_number(type)) ||
        (from->kind == SKEP_TYPE_TIMESTAMP && type->kind == SKEP_TYPE_DATE) ||
        (from->kind == SKEP_TYPE_DOUBLE && (is_small_integer || type->kind == SKEP_TYPE_FLOAT));
    if (!widens_exactly)
        return constant;
    const SkepExpr *narrowed = skep_binder_convert(binder, constant, type);
    return skep_expr_equal(skep_binder_convert(binder, narrowed, from), constant) ? narrowed : constant;
}

static bool has_map(const SkepType *type) {
    for (uint32_t i = 0; i < type->n_children; i++)
        if (has_map(type->children[i]))
            return true;
    return type->kind == SKEP_TYPE_MAP;
}

const SkepExpr *skep_binder_as_key(SkepBinder *binder, const SkepExpr *expr) {
    return has_map(expr->type) ? skep_binder_apply(binder, "sort_maps", EXPR_LIST(expr), SKEP_NO_POS) : expr;
}

/* A number too large for the other side's scale would be NULL as a DECIMAL `type`. It becomes a value beyond
 * every decimal instead, which compares as it would. */
static const SkepExpr *saturated(SkepBinder *binder, const SkepExpr *number, const SkepType *type) {
    SkepArena *arena = binder->arena;
    const SkepExpr *zero = skep_expr_constant(arena, number->type, (SkepValue){.integer = 0});
    SkepInt128 beyond = skep_pow10(SKEP_MAX_PRECISION);
    const SkepExpr *by_sign[] = {skep_expr_compare(arena, SKEP_COMPARE_GT, number, zero),
                                 skep_expr_constant(arena, type, (SkepValue){.integer = beyond}),
                                 skep_expr_compare(arena, SKEP_COMPARE_LT, number, zero),
                                 skep_expr_constant(arena, type, (SkepValue){.integer = -beyond}),
                                 skep_expr_null(arena, type)};
    const SkepExpr *choices[] = {skep_binder_convert(binder, number, type),
                                 skep_expr_new(arena, SKEP_EXPR_CASE, type, G_N_ELEMENTS(by_sign), by_sign)};
    return skep_expr_new(arena, SKEP_EXPR_COALESCE, type, G_N_ELEMENTS(choices), choices);
}

static bool may_overflow(const SkepType *from, const SkepType *to) {
    if (!is_exact_number(from) || to->kind != SKEP_TYPE_DECIMAL)
        return false;
    from = skep_decimal_type_of(from);
    return from->precision - from->scale > to->precision - to->scale;
}

static const SkepExpr *comparable_form(SkepBinder *binder, const SkepExpr *expr, const SkepType *type) {
    if (are_held_alike(expr->type, type))
        return expr;
    return may_overflow(expr->type, type) ? saturated(binder, expr, type)
                                          : skep_binder_convert(binder, expr, type);
}

static void make_comparable(SkepBinder *binder, bool is_equality, const SkepExpr **left,
                            const SkepExpr **right, SkepPos pos) {
    skep_binder_check_comparison(binder, (*left)->type, (*right)->type, pos);
    if ((*right)->kind == SKEP_EXPR_CONSTANT && (*left)->type->kind != SKEP_TYPE_VOID)
        *right = narrow(binder, *right, (*left)->type);
    if ((*left)->kind == SKEP_EXPR_CONSTANT && (*right)->type->kind != SKEP_TYPE_VOID)
        *left = narrow(binder, *left, (*right)->type);
    const SkepType *a = (*left)->type, *b = (*right)->type;
    const SkepType *common = a->kind == SKEP_TYPE_VOID && a == b ? skep_type(SKEP_TYPE_BOOLEAN)
                                                                 : skep_common_type_for_comparison(a, b);
    if (!common)
        skep_binder_fail(binder, SKEP_ERROR_WRONG_ARGUMENTS, pos,
                         "Wrong arguments: cannot compare %s with %s", a->name, b->name);
    else if (skep_type_is_nested(common) && !is_equality)
        skep_binder_fail(binder, SKEP_ERROR_WRONG_ARGUMENTS, pos,
                         "Wrong arguments: values of type %s are equal or not, but have no order",
                         common->name);
    if (!common || binder->error ||
        !skep_binder_check_time_cast(binder, a, b, SKEP_ERROR_WRONG_ARGUMENTS, pos))
        return;
    *left = skep_binder_as_key(binder, comparable_form(binder, *left, common));
    *right = skep_binder_as_key(binder, comparable_form(binder, *right, common));
}

const SkepExpr *skep_binder_compare(SkepBinder *binder, SkepAstComparison op, const SkepExpr *left,
                                    const SkepExpr *right, SkepPos pos) {
    static const SkepComparison comparisons[] = {[SKEP_AST_EQ] = SKEP_COMPARE_EQ,
                                                 [SKEP_AST_NE] = SKEP_COMPARE_NE,
                                                 [SKEP_AST_LT] = SKEP_COMPARE_LT,
                                                 [SKEP_AST_LE] = SKEP_COMPARE_LE,
                                                 [SKEP_AST_GT] = SKEP_COMPARE_GT,
                                                 [SKEP_AST_GE] = SKEP_COMPARE_GE,
                                                 [SKEP_AST_NOT_DISTINCT] = SKEP_COMPARE_NOT_DISTINCT};
    make_comparable(binder, op == SKEP_AST_EQ || op == SKEP_AST_NE || op == SKEP_AST_NOT_DISTINCT, &left,
                    &right, pos);
    return skep_expr_compare(binder->arena, comparisons[op], left, right);
}

const SkepExpr *skep_binder_compare_rows(SkepBinder *binder, SkepAstComparison op, SkepExprList left,
                                         SkepExprList right, SkepPos pos) {
    /* A row that meets a single value is a STRUCT. */
    if (left.n > 1 && right.n == 1 && skep_type_is_nested(right.items[0]->type))
        return skep_binder_compare(binder, op, skep_binder_apply(binder, "struct", left, pos), right.items[0],
                                   pos);
    if (right.n > 1 && left.n == 1 && skep_type_is_nested(left.items[0]->type))
        return skep_binder_compare(binder, op, left.items[0], skep_binder_apply(binder, "struct", right, pos),
                                   pos);
    if (left.n != right.n)
        skep_binder_fail(binder, SKEP_ERROR_WRONG_ARGUMENTS, pos,
                         "Wrong arguments: cannot compare %u values with %u", left.n, right.n);
    else if (left.n > 1 && op != SKEP_AST_EQ && op != SKEP_AST_NE && op != SKEP_AST_NOT_DISTINCT)
        skep_binder_fail(binder, SKEP_ERROR_WRONG_ARGUMENTS, pos,
                         "Wrong arguments: rows are equal or not, but have no order");
    SkepExprList tests = {0};
    for (uint32_t i = 0; i < left.n && !binder->error; i++)
        add_expr(binder, &tests, skep_binder_compare(binder, op, left.items[i], right.items[i], pos));
    return skep_binder_logic(binder, op == SKEP_AST_NE ? SKEP_EXPR_OR : SKEP_EXPR_AND, tests);
}

SkepExprList skep_binder_row(SkepBlock *block, const SkepAstExpr *ast) {
    bool is_row = ast->kind == SKEP_AST_ROW ||
                  (ast->kind == SKEP_AST_CALL && ast->args.n > 1 && strcmp(ast->name.text, "struct") == 0);
    return skep_binder_exprs(block, is_row ? ast->args : (SkepAstExprs){1, &ast});
}

/* Constants that need the subject in one form share an IN; anything else is compared on its own. */
typedef struct {
    SkepExprList alternatives;
    uint32_t n_lists;
    SkepExprList *lists;
} Membership;

static void add_candidate(SkepBinder *binder, Membership *membership, const SkepExpr *test) {
    if (test->kind != SKEP_EXPR_COMPARE || test->args[1]->kind != SKEP_EXPR_CONSTANT ||
        skep_type_is_nested(test->args[1]->type)) {
        add_expr(binder, &membership->alternatives, skep_binder_repeat(binder, test));
        return;
    }
    uint32_t i = 0;
    while (i < membership->n_lists && !skep_expr_equal(membership->lists[i].items[0], test->args[0]))
        i++;
    if (i == membership->n_lists) {
        skep_arena_append(binder->arena, membership->lists, membership->n_lists, (SkepExprList){0});
        add_expr(binder, &membership->lists[i],
                 i ? skep_binder_repeat(binder, test->args[0]) : test->args[0]);
    }
    add_expr(binder, &membership->lists[i], test->args[1]);
}

const SkepExpr *skep_binder_in_list(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    SkepExprList subject = skep_binder_row(block, ast->args.items[0]);
    Membership membership = {0};
    for (uint32_t i = 1; i < ast->args.n && !binder->error; i++) {
        const SkepAstExpr *item = ast->args.items[i];
        add_candidate(
            binder, &membership,
            skep_binder_compare_rows(binder, SKEP_AST_EQ, subject, skep_binder_row(block, item), item->pos));
    }
    for (uint32_t i = 0; i < membership.n_lists; i++)
        add_expr(binder, &membership.alternatives,
                 skep_binder_logic(binder, SKEP_EXPR_IN, membership.lists[i]));
    return skep_binder_logic(binder, SKEP_EXPR_OR, membership.alternatives);
}
