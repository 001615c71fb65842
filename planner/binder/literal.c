/* The values and types of literals. */
#include "common/value_text.h"
#include "planner/binder/binding.h"
#include "planner/parser/parser.h"

#define MAX_EXPONENT 100

const SkepExpr *skep_binder_integer(SkepBinder *binder, SkepTypeKind kind, int64_t value) {
    return skep_expr_constant(binder->arena, skep_type(kind), (SkepValue){.integer = value});
}

const SkepExpr *skep_binder_string(SkepBinder *binder, const char *text) {
    return skep_expr_constant(binder->arena, skep_type(SKEP_TYPE_STRING),
                              (SkepValue){.bytes = text, .length = (uint32_t)strlen(text)});
}

/* The type for a number: zeros at either end take no digit, and a fraction that is too long is rounded. */
static const SkepType *decimal_type_for(const char *text) {
    int64_t n_digits = 0, point = -1, first = -1, last = -1;
    for (text += *text == '-' || *text == '+'; g_ascii_isdigit(*text) || (*text == '.' && point < 0);
         text++) {
        if (*text == '.') {
            point = n_digits;
            continue;
        }
        if (*text != '0') {
            first = first < 0 ? n_digits : first;
            last = n_digits;
        }
        n_digits++;
    }
    gint64 exponent = 0;
    if (*text && (g_ascii_tolower(*text) != 'e' ||
                  !g_ascii_string_to_signed(text + 1, 10, -MAX_EXPONENT, MAX_EXPONENT, &exponent, NULL)))
        return NULL;
    if (first < 0)
        return skep_type_decimal(1, 0);
    point = (point < 0 ? n_digits : point) + exponent;
    int64_t n_whole = MAX(point - first, 0);
    if (n_whole > SKEP_MAX_PRECISION)
        return NULL;
    int64_t scale = CLAMP(last + 1 - point, 0, SKEP_MAX_PRECISION - n_whole);
    return skep_type_decimal((int)(n_whole + scale), (int)scale);
}

static const SkepExpr *parsed(SkepBinder *binder, const char *text, size_t length, const SkepType *type) {
    SkepValue value = skep_parse_value(text, length, type, binder->context->environment);
    return value.is_null ? NULL : skep_expr_constant(binder->arena, type, value);
}

const SkepExpr *skep_binder_decimal(SkepBinder *binder, const char *text, size_t length) {
    const SkepType *type = decimal_type_for(text);
    return type ? parsed(binder, text, length, type) : NULL;
}

static const SkepExpr *plain_number(SkepBinder *binder, const SkepAstExpr *ast) {
    gint64 value;
    if (!strchr(ast->text, '.') && g_ascii_string_to_signed(ast->text, 10, 0, INT64_MAX, &value, NULL))
        return skep_binder_integer(binder, value <= INT32_MAX ? SKEP_TYPE_INT : SKEP_TYPE_BIGINT, value);
    const SkepExpr *decimal = skep_binder_decimal(binder, ast->text, ast->length);
    return decimal ? decimal : parsed(binder, ast->text, ast->length, skep_type(SKEP_TYPE_DOUBLE));
}

const SkepExpr *skep_binder_literal(SkepBinder *binder, const SkepAstExpr *ast) {
    const SkepType *type = ast->type;
    if (type && type->kind == SKEP_TYPE_VOID)
        return no_expr(binder);
    if (type && type->kind == SKEP_TYPE_STRING)
        return skep_expr_constant(binder->arena, type,
                                  (SkepValue){.bytes = ast->text, .length = ast->length});
    const SkepExpr *expr = !type ? plain_number(binder, ast)
                           : type->kind == SKEP_TYPE_DECIMAL
                               ? skep_binder_decimal(binder, ast->text, ast->length)
                               : parsed(binder, ast->text, ast->length, type);
    if (expr)
        return expr;
    if (type && type->kind == SKEP_TYPE_DECIMAL) /* as in Hive */
        return skep_expr_null(binder->arena, skep_type_decimal(1, 0));
    if (!type || skep_type_is_numeric(type))
        skep_binder_fail(binder, SKEP_ERROR_BAD_NUMBER, ast->pos, "Invalid numerical constant '%s'",
                         ast->text);
    else
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "Unable to convert time literal '%s' to time value.", ast->text);
    return no_expr(binder);
}

/* Intervals are built from casts and operators, so that the amount may be any expression. */

static const SkepExpr *operate(SkepBinder *binder, const SkepExpr *left, const char *name, int64_t right) {
    return skep_binder_apply(binder, name, EXPR_LIST(left, skep_binder_integer(binder, SKEP_TYPE_INT, right)),
                             SKEP_NO_POS);
}

static const SkepExpr *interval_of_months(SkepBinder *binder, const SkepExpr *months) {
    const SkepType *type = skep_type(SKEP_TYPE_INTERVAL_YEAR_MONTH);
    if (months->kind == SKEP_EXPR_CONSTANT)
        return skep_expr_constant(binder->arena, type, months->value);
    const SkepExpr *size =
        skep_binder_apply(binder, "abs", EXPR_LIST(skep_binder_repeat(binder, months)), SKEP_NO_POS);
    const SkepExpr *minus = skep_binder_string(binder, "-"),
                   *zero = skep_binder_integer(binder, SKEP_TYPE_INT, 0);
    const SkepExpr *is_negative = skep_binder_compare(binder, SKEP_AST_LT, months, zero, SKEP_NO_POS);
    const SkepExpr *sign = skep_binder_choice(
        binder, SKEP_EXPR_CASE, EXPR_LIST(is_negative, minus, skep_binder_string(binder, "")), SKEP_NO_POS);
    const SkepExpr *whole_years = operate(binder, skep_binder_repeat(binder, size), "div", 12);
    const SkepExpr *rest = operate(binder, size, "%", 12);
    return skep_binder_convert(
        binder, skep_binder_apply(binder, "concat", EXPR_LIST(sign, whole_years, minus, rest), SKEP_NO_POS),
        type);
}

static const SkepExpr *interval_of_seconds(SkepBinder *binder, const SkepExpr *seconds) {
    const SkepExpr *epoch = skep_binder_integer(binder, SKEP_TYPE_TIMESTAMP, 0);
    const SkepExpr *moment = skep_binder_convert(binder, seconds, epoch->type);
    return skep_binder_apply(binder, "-", EXPR_LIST(moment, epoch), SKEP_NO_POS);
}

static const SkepExpr *interval_in(SkepBinder *binder, const SkepExpr *amount, const char *unit) {
    static const struct {
        const char *name;
        int32_t months, seconds;
    } units[] = {{"year", 12, 0},   {"month", 1, 0},   {"week", 0, 7 * 86400}, {"day", 0, 86400},
                 {"hour", 0, 3600}, {"minute", 0, 60}, {"second", 0, 1}};
    const SkepExpr *exact = skep_binder_convert(binder, amount, skep_type_decimal(20, SKEP_NANO_DIGITS));
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (strcmp(unit, units[i].name) != 0)
            continue;
        if (units[i].seconds)
            return interval_of_seconds(binder, operate(binder, exact, "*", units[i].seconds));
        const SkepExpr *months = operate(binder, exact, "*", units[i].months);
        if (months->kind == SKEP_EXPR_CONSTANT &&
            months->value.integer % skep_pow10(months->type->scale) != 0)
            return no_expr(binder);
        return interval_of_months(binder, skep_binder_convert(binder, months, skep_type(SKEP_TYPE_INT)));
    }
    SkepTypeKind kind = *unit == 'y' ? SKEP_TYPE_INTERVAL_YEAR_MONTH : SKEP_TYPE_INTERVAL_DAY_TIME;
    return skep_binder_convert(binder, skep_binder_convert(binder, amount, skep_type(SKEP_TYPE_STRING)),
                               skep_type(kind));
}

const SkepExpr *skep_binder_interval(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    const SkepExpr *amount = skep_binder_expr(block, ast->args.items[0]);
    bool is_amount = amount->type->kind == SKEP_TYPE_VOID || skep_type_is_numeric(amount->type) ||
                     skep_type_is_text(amount->type);
    const SkepExpr *interval = is_amount ? interval_in(binder, amount, ast->text) : no_expr(binder);
    if (!is_amount ||
        (interval->kind == SKEP_EXPR_CONSTANT && interval->value.is_null && !amount->value.is_null))
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos, "Invalid amount for an interval in %s",
                         ast->text);
    return interval;
}
