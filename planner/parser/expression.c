/* Expressions, from the loosest binding to the tightest:
 *   OR;  AND;  NOT;  = <> <=> IS;  < <= > >= LIKE IN BETWEEN;  |;  &;  ||;  + -;  * / % DIV;  ^;  signs;  .
 */
#include "planner/parser/grammar.h"

static SkepAstExpr *new_expr(SkepParser *parser, SkepAstExprKind kind, SkepPos pos) {
    SkepAstExpr *expr = skep_arena_new0(parser->arena, SkepAstExpr, 1);
    expr->kind = kind;
    expr->pos = pos;
    return expr;
}

static SkepAstExpr *add(SkepParser *parser, SkepAstExpr *expr, const SkepAstExpr *arg) {
    skep_arena_append(parser->arena, expr->args.items, expr->args.n, arg);
    expr->height = MAX(expr->height, arg->height + 1);
    skep_grammar_check_chain(parser, expr->height);
    return expr;
}

static SkepAstExpr *wrap(SkepParser *parser, SkepAstExprKind kind, const SkepAstExpr *arg) {
    return add(parser, new_expr(parser, kind, arg->pos), arg);
}

static SkepAstExpr *call(SkepParser *parser, const char *name, SkepPos pos) {
    SkepAstExpr *expr = new_expr(parser, SKEP_AST_CALL, pos);
    expr->name = (SkepName){name, name, pos};
    return expr;
}

static SkepAstExpr *call_on(SkepParser *parser, const char *name, const SkepAstExpr *arg) {
    return add(parser, call(parser, name, arg->pos), arg);
}

static SkepAstExpr *literal(SkepParser *parser, SkepPos pos, const SkepType *type, const char *text) {
    SkepAstExpr *expr = new_expr(parser, SKEP_AST_LITERAL, pos);
    expr->type = type;
    expr->text = text;
    expr->length = (uint32_t)strlen(text);
    return expr;
}

static const SkepAstExpr *negate_if(SkepParser *parser, bool is_negated, const SkepAstExpr *expr) {
    return is_negated ? wrap(parser, SKEP_AST_NOT, expr) : expr;
}

static SkepAstExpr *add_list(SkepParser *parser, SkepAstExpr *expr) {
    do
        add(parser, expr, skep_grammar_expr(parser));
    while (take(parser, ","));
    return expr;
}

SkepAstExprs skep_grammar_exprs(SkepParser *parser) {
    return add_list(parser, new_expr(parser, SKEP_AST_ROW, parser->token->pos))->args;
}

SkepAstExprs skep_grammar_tuple(SkepParser *parser) {
    if (take(parser, "( )"))
        return (SkepAstExprs){0};
    const SkepAstExpr *expr = skep_grammar_expr(parser);
    return expr->kind == SKEP_AST_ROW ? expr->args : wrap(parser, SKEP_AST_ROW, expr)->args;
}

const SkepAstExpr *skep_grammar_call(SkepParser *parser, const char *name, SkepAstExprs args, SkepPos pos) {
    SkepAstExpr *expr = call(parser, name, pos);
    for (uint32_t i = 0; i < args.n; i++)
        add(parser, expr, args.items[i]);
    return expr;
}

static bool at_subquery(const SkepParser *parser) {
    return looking_at(parser, "(") && skep_grammar_starts_query(parser, parser->token + 1);
}

static SkepAstExpr *add_subquery(SkepParser *parser, SkepAstExpr *expr) {
    expect(parser, "(");
    expr->query = skep_grammar_query(parser);
    expect(parser, ")");
    return expr;
}

/* Atoms */

static const SkepAstExpr *string_literal(SkepParser *parser, SkepPos pos, const SkepType *type) {
    SkepAstExpr *expr = literal(parser, pos, type, "");
    expr->text = skep_grammar_string(parser, &expr->length);
    return expr;
}

/* The bytes of a literal such as _UTF-8 0x41, if one comes next. */
static const SkepToken *charset_bytes(const SkepParser *parser) {
    const SkepToken *token = parser->token + 1;
    if (*parser->token->text != '_')
        return NULL;
    while (skep_grammar_match(token, "-") && token[1].kind != SKEP_TOKEN_END)
        token += 2;
    return token->kind == SKEP_TOKEN_WORD && g_str_has_prefix(token->text, "0x") ? token : NULL;
}

static const SkepAstExpr *charset_literal(SkepParser *parser, const SkepToken *hex) {
    SkepPos pos = parser->token->pos;
    const char *digits = hex->text + 2;
    g_autofree char *charset =
        g_utf8_make_valid(parser->source + parser->token->start + 1, hex[-1].end - parser->token->start - 1);
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(1);
    for (; g_ascii_isxdigit(digits[0]) && g_ascii_isxdigit(digits[1]); digits += 2) {
        uint8_t byte = (uint8_t)(g_ascii_xdigit_value(digits[0]) * 16 + g_ascii_xdigit_value(digits[1]));
        g_byte_array_append(bytes, &byte, 1);
    }
    parser->token = hex + 1;
    gsize length = 0;
    g_autofree char *text =
        g_convert((const char *)bytes->data, bytes->len, "UTF-8", charset, NULL, &length, NULL);
    SkepAstExpr *expr = literal(parser, pos, skep_type(SKEP_TYPE_STRING), "");
    if (!text || *digits) {
        skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, pos, "these bytes are not text in %s", charset);
        return expr;
    }
    expr->text = skep_arena_copy(parser->arena, text, length + 1);
    expr->length = (uint32_t)length;
    return expr;
}

/* The singular of the unit of time that comes next, or NULL. */
static const char *take_unit(SkepParser *parser) {
    static const char *const units[][2] = {
        {"year to month", "year to month"},
        {"day to second", "day to second"},
        {"year|years", "year"},
        {"month|months", "month"},
        {"week|weeks", "week"},
        {"day|days", "day"},
        {"hour|hours", "hour"},
        {"minute|minutes", "minute"},
        {"second|seconds", "second"},
    };
    for (size_t i = 0; parser->token->kind == SKEP_TOKEN_WORD && i < G_N_ELEMENTS(units); i++)
        if (take(parser, units[i][0]))
            return units[i][1];
    return NULL;
}

static const SkepAstExpr *interval(SkepParser *parser, const SkepAstExpr *amount, const char *unit) {
    SkepAstExpr *expr = wrap(parser, SKEP_AST_INTERVAL, amount);
    expr->text = unit;
    return expr;
}

static const SkepAstExpr *number_or_string(SkepParser *parser) {
    const SkepToken *token = parser->token;
    if (token->kind != SKEP_TOKEN_NUMBER)
        return string_literal(parser, token->pos, skep_type(SKEP_TYPE_STRING));
    parser->token++;
    return literal(parser, token->pos, token->type, token->text);
}

static bool is_number_or_string(const SkepToken *token) {
    return token->kind == SKEP_TOKEN_NUMBER || token->kind == SKEP_TOKEN_STRING;
}

static const SkepAstExpr *interval_expr(SkepParser *parser) {
    const SkepAstExpr *amount;
    if (take(parser, "(")) {
        amount = skep_grammar_expr(parser);
        expect(parser, ")");
    } else if (take(parser, "-")) {
        amount = call_on(parser, "negative", number_or_string(parser));
    } else {
        amount = number_or_string(parser);
    }
    const char *unit = take_unit(parser);
    if (!unit)
        skep_grammar_expected(parser, "a unit of time");
    return interval(parser, amount, unit);
}

static const SkepAstExpr *case_expr(SkepParser *parser, SkepPos pos) {
    SkepAstExpr *expr = new_expr(parser, SKEP_AST_CASE, pos);
    if (!looking_at(parser, "when")) {
        expr->kind = SKEP_AST_SWITCH;
        add(parser, expr, skep_grammar_expr(parser));
    }
    do {
        expect(parser, "when");
        add(parser, expr, skep_grammar_expr(parser));
        expect(parser, "then");
        add(parser, expr, skep_grammar_expr(parser));
    } while (looking_at(parser, "when"));
    add(parser, expr,
        take(parser, "else") ? skep_grammar_expr(parser)
                             : literal(parser, pos, skep_type(SKEP_TYPE_VOID), "null"));
    expect(parser, "end");
    return expr;
}

static const SkepAstExpr *cast_expr(SkepParser *parser, SkepPos pos) {
    SkepAstExpr *expr = add(parser, new_expr(parser, SKEP_AST_CAST, pos), skep_grammar_expr(parser));
    expect(parser, "as");
    expr->type = skep_grammar_type(parser);
    if (take(parser, "format")) {
        SkepAstExpr *formatted = add(parser, call(parser, "cast_format", pos), expr->args.items[0]);
        expr->args.items[0] = literal(parser, pos, skep_type(SKEP_TYPE_VOID), "null");
        expr = add(parser, add(parser, formatted, skep_grammar_expr(parser)), expr);
    }
    expect(parser, ")");
    return expr;
}

static const SkepAstExpr *extract_expr(SkepParser *parser, SkepPos pos) {
    const char *field = parser->token->text;
    if (take(parser, "week|weeks"))
        field = "weekofyear";
    else if (take(parser, "dow"))
        field = "dayofweek";
    else if (!take(parser, "quarter|dayofweek") && (!(field = take_unit(parser)) || strchr(field, ' ')))
        skep_grammar_expected(parser, "a field of a date or time");
    expect(parser, "from");
    SkepAstExpr *expr = add(parser, call(parser, field, pos), skep_grammar_expr(parser));
    expect(parser, ")");
    return expr;
}

/* TRIM([LEADING | TRAILING | BOTH] [characters] FROM text) */
static void trim_arguments(SkepParser *parser, SkepAstExpr *expr) {
    bool has_side = !skep_grammar_match(peek(parser, 1), ")|,|.") && take(parser, "leading|trailing|both");
    if (has_side && parser->token[-1].text[0] != 'b')
        expr->name.text = parser->token[-1].text[0] == 'l' ? "ltrim" : "rtrim";
    const SkepAstExpr *first = looking_at(parser, "from") ? NULL : skep_grammar_expr(parser);
    if (take(parser, "from"))
        add(parser, expr, skep_grammar_expr(parser));
    else if (has_side)
        skep_grammar_expected(parser, "from");
    if (first)
        add(parser, expr, first);
    if (take(parser, ","))
        add_list(parser, expr);
}

static void arguments(SkepParser *parser, SkepAstExpr *expr) {
    const char *name = expr->name.text;
    if (strcmp(name, "trim") == 0) {
        trim_arguments(parser, expr);
        return;
    }
    expr->distinct = take(parser, "distinct");
    if (!expr->distinct)
        take(parser, "all");
    add_list(parser, expr);
    if (strcmp(name, "floor") == 0 && take(parser, "to")) {
        expr->name.text = skep_arena_printf(parser->arena, "floor_%s", skep_grammar_name(parser).text);
    } else if (strcmp(name, "substring") == 0 && take(parser, "from")) {
        add(parser, expr, skep_grammar_expr(parser));
        if (take(parser, "for"))
            add(parser, expr, skep_grammar_expr(parser));
    }
}

static void null_treatment(SkepParser *parser, SkepAstExpr *expr) {
    if (!take(parser, "respect nulls"))
        expr->ignores_nulls |= take(parser, "ignore nulls");
}

static const SkepAstExpr *call_expr(SkepParser *parser) {
    SkepAstExpr *expr = new_expr(parser, SKEP_AST_CALL, parser->token->pos);
    expr->name = skep_grammar_any_word(parser);
    if (take(parser, ".")) /* a permanent function, with its database */
        expr->name.text = expr->name.spelling =
            skep_arena_printf(parser->arena, "%s.%s", expr->name.text, skep_grammar_any_word(parser).text);
    expect(parser, "(");
    if (!looking_at(parser, ")"))
        arguments(parser, expr);
    null_treatment(parser, expr);
    expect(parser, ")");
    null_treatment(parser, expr);
    if (take(parser, "within group ( order by")) {
        skep_grammar_sort_keys(parser, &expr->within_group);
        expect(parser, ")");
    }
    if (take(parser, "over"))
        expr->window = skep_grammar_window(parser);
    const SkepType *type = skep_grammar_simple_type(expr->name.text);
    if (type && expr->args.n == 1 && !expr->distinct && !expr->window) {
        expr->kind = SKEP_AST_CAST;
        expr->type = type;
    }
    return expr;
}

static const SkepAstExpr *parenthesized(SkepParser *parser, SkepPos pos) {
    SkepAstExpr *row = add_list(parser, new_expr(parser, SKEP_AST_ROW, pos));
    expect(parser, ")");
    if (row->args.n > 1)
        return row;
    const SkepAstExpr *inner = row->args.items[0];
    const char *unit = inner->kind == SKEP_AST_LITERAL ? take_unit(parser) : NULL;
    return unit ? interval(parser, inner, unit) : inner;
}

/* What starts with a word other than a column's name, or NULL. */
static const SkepAstExpr *keyword_atom(SkepParser *parser) {
    const SkepToken *token = parser->token, *next = token + 1;
    if (take(parser, "null"))
        return literal(parser, token->pos, skep_type(SKEP_TYPE_VOID), token->text);
    if (take(parser, "true|false"))
        return literal(parser, token->pos, skep_type(SKEP_TYPE_BOOLEAN), token->text);
    if (take(parser, "case"))
        return case_expr(parser, token->pos);
    if (take(parser, "cast ("))
        return cast_expr(parser, token->pos);
    if (take(parser, "extract ("))
        return extract_expr(parser, token->pos);
    if (take(parser, "exists"))
        return add_subquery(parser, new_expr(parser, SKEP_AST_EXISTS, token->pos));
    if (next->kind == SKEP_TOKEN_STRING && take(parser, "date|timestamp|timestamplocaltz"))
        return string_literal(parser, token->pos, skep_grammar_simple_type(token->text));
    if ((is_number_or_string(next) || skep_grammar_match(next, "(|-")) && take(parser, "interval"))
        return interval_expr(parser);
    if (skep_grammar_match(next, "(") &&
        (is_name(token) || looking_at(parser, "left|right|like|current_date|current_timestamp")))
        return call_expr(parser);
    if (take(parser, "current_date|current_timestamp"))
        return call(parser, token->text, token->pos);
    const SkepToken *hex = charset_bytes(parser);
    return hex ? charset_literal(parser, hex) : NULL;
}

static const SkepAstExpr *atom(SkepParser *parser) {
    const SkepToken *token = parser->token;
    if (is_number_or_string(token)) {
        const SkepAstExpr *value = number_or_string(parser);
        const char *unit = take_unit(parser);
        return unit ? interval(parser, value, unit) : value;
    }
    if (at_subquery(parser))
        return add_subquery(parser, new_expr(parser, SKEP_AST_SUBQUERY, token->pos));
    if (take(parser, "("))
        return parenthesized(parser, token->pos);
    if (take(parser, "*"))
        return new_expr(parser, SKEP_AST_STAR, token->pos);
    const SkepAstExpr *special = token->kind == SKEP_TOKEN_WORD ? keyword_atom(parser) : NULL;
    if (special)
        return special;
    bool is_qualified_call = is_name(token) && skep_grammar_match(token + 1, ".") &&
                             is_name(peek(parser, 2)) && skep_grammar_match(peek(parser, 3), "(");
    if (is_qualified_call || (token->kind == SKEP_TOKEN_QUOTED && skep_grammar_match(token + 1, "(")))
        return call_expr(parser);
    if (looking_at(parser, "?"))
        skep_grammar_unsupported(parser, "A parameter marker");
    if (!is_name(token))
        skep_grammar_expected(parser, "an expression");
    SkepAstExpr *name = new_expr(parser, SKEP_AST_NAME, token->pos);
    name->is_quoted = token->kind == SKEP_TOKEN_QUOTED;
    name->name = skep_grammar_any_word(parser);
    return name;
}

/* Operators */

static const SkepAstExpr *postfix(SkepParser *parser) {
    const SkepAstExpr *expr = atom(parser);
    for (;;) {
        if (take(parser, "[")) {
            expr = add(parser, call_on(parser, "index", expr), skep_grammar_expr(parser));
            expect(parser, "]");
        } else if ((expr->kind == SKEP_AST_NAME || expr->kind == SKEP_AST_FIELD) && take(parser, ". *")) {
            SkepAstExpr *star = new_expr(parser, SKEP_AST_STAR, expr->pos);
            star->name = expr->name;
            return star;
        } else if (take(parser, ".")) {
            SkepAstExpr *field = wrap(parser, SKEP_AST_FIELD, expr);
            field->is_quoted = parser->token->kind == SKEP_TOKEN_QUOTED;
            field->name = skep_grammar_any_word(parser);
            expr = field;
        } else {
            return expr;
        }
    }
}

/* The lexer limits parentheses, and this limits the nesting that needs none: signs, NOT, CASE and indexes. */
static const SkepAstExpr *nested(SkepParser *parser, const SkepAstExpr *(*rule)(SkepParser *parser)) {
    if (++parser->depth > SKEP_MAX_NESTING)
        skep_grammar_fail(parser, SKEP_ERROR_LIMIT, parser->token->pos,
                          "The statement nests more than %d levels deep", SKEP_MAX_NESTING);
    const SkepAstExpr *expr = rule(parser);
    parser->depth--;
    return expr;
}

static const SkepAstExpr *signed_expr(SkepParser *parser) {
    const SkepToken *sign = parser->token;
    if (!take(parser, "-|+|~"))
        return postfix(parser);
    const char *name = *sign->text == '-' ? "negative" : *sign->text == '+' ? "positive" : "~";
    return add(parser, call(parser, name, sign->pos), nested(parser, signed_expr));
}

/* How tightly the arithmetic operator at `token` binds; 0 if it is none. */
static int precedence(const SkepToken *token) {
    if (token->kind != SKEP_TOKEN_SYMBOL)
        return skep_grammar_match(token, "div") ? 5 : 0;
    switch (*token->text) {
    case '|':
        return token->length == 1 ? 1 : 3;
    case '&':
        return 2;
    case '+':
    case '-':
        return 4;
    case '*':
    case '/':
    case '%':
        return 5;
    case '^':
        return 6;
    default:
        return 0;
    }
}

static const SkepAstExpr *arithmetic(SkepParser *parser, int above) {
    const SkepAstExpr *left = signed_expr(parser);
    SkepAstExpr *concat = NULL; /* being extended */
    for (int level; (level = precedence(parser->token)) > above;) {
        const char *symbol = parser->token++->text;
        const SkepAstExpr *right = arithmetic(parser, level);
        if (strcmp(symbol, "||") != 0) {
            left = add(parser, call_on(parser, symbol, left), right);
            continue;
        }
        if (!concat || left != concat)
            concat = call_on(parser, "concat", left);
        left = add(parser, concat, right);
    }
    return left;
}

const SkepAstExpr *skep_grammar_operand(SkepParser *parser) {
    return arithmetic(parser, 0);
}

bool skep_grammar_comparison(SkepParser *parser, SkepAstComparison *op) {
    static const char *const symbols[] = {
        [SKEP_AST_EQ] = "=|==",         [SKEP_AST_NE] = "<>|!=", [SKEP_AST_LT] = "<",
        [SKEP_AST_LE] = "<=",           [SKEP_AST_GT] = ">",     [SKEP_AST_GE] = ">=",
        [SKEP_AST_NOT_DISTINCT] = "<=>"};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        if (take(parser, symbols[i])) {
            *op = (SkepAstComparison)i;
            return true;
        }
    }
    return false;
}

static const SkepAstExpr *compare(SkepParser *parser, const SkepAstExpr *left, SkepAstComparison op,
                                  const SkepAstExpr *(*rule)(SkepParser *parser)) {
    static const SkepAstComparison opposites[] = {
        [SKEP_AST_EQ] = SKEP_AST_NE, [SKEP_AST_NE] = SKEP_AST_EQ, [SKEP_AST_LT] = SKEP_AST_GE,
        [SKEP_AST_LE] = SKEP_AST_GT, [SKEP_AST_GT] = SKEP_AST_LE, [SKEP_AST_GE] = SKEP_AST_LT};
    SkepAstExpr *expr = wrap(parser, SKEP_AST_COMPARE, left);
    expr->op = op;
    if (op == SKEP_AST_NOT_DISTINCT || !looking_at(parser, "any (|some (|all ("))
        return add(parser, expr, rule(parser));
    bool is_all = looking_at(parser, "all");
    parser->token++;
    expr->kind = SKEP_AST_ANY;
    expr->op = is_all ? opposites[op] : op;
    return negate_if(parser, is_all, add_subquery(parser, expr));
}

static const SkepAstExpr *in_expr(SkepParser *parser, const SkepAstExpr *left) {
    if (at_subquery(parser))
        return add_subquery(parser, wrap(parser, SKEP_AST_ANY, left));
    expect(parser, "(");
    SkepAstExpr *expr = add_list(parser, wrap(parser, SKEP_AST_IN, left));
    expect(parser, ")");
    return expr;
}

static const SkepAstExpr *like_expr(SkepParser *parser, const SkepAstExpr *left) {
    const char *name = looking_at(parser, "all") ? "likeall" : "likeany";
    if (take(parser, "any (|all (")) {
        const SkepAstExpr *like = add_list(parser, call_on(parser, name, left));
        expect(parser, ")");
        return like;
    }
    const SkepAstExpr *like = add(parser, call_on(parser, "like", left), skep_grammar_operand(parser));
    skep_grammar_refuse(parser, "LIKE with", "escape");
    return like;
}

static const SkepAstExpr *relation(SkepParser *parser) {
    const SkepAstExpr *left = skep_grammar_operand(parser);
    for (;;) {
        SkepAstComparison op;
        if (looking_at(parser, "<|<=|>|>=") && skep_grammar_comparison(parser, &op)) {
            left = compare(parser, left, op, skep_grammar_operand);
            continue;
        }
        bool is_negated =
            skep_grammar_match(peek(parser, 1), "in|between|like|rlike|regexp") && take(parser, "not|!");
        if (take(parser, "in")) {
            left = in_expr(parser, left);
            if (left->kind == SKEP_AST_ANY && looking_at(parser, "in"))
                skep_grammar_expected(parser, "parentheses around the first IN");
        } else if (take(parser, "between")) {
            SkepAstExpr *range =
                add(parser, wrap(parser, SKEP_AST_BETWEEN, left), skep_grammar_operand(parser));
            expect(parser, "and");
            left = add(parser, range, skep_grammar_operand(parser));
        } else if (take(parser, "like")) {
            left = like_expr(parser, left);
        } else if (take(parser, "rlike|regexp")) {
            left = add(parser, call_on(parser, "rlike", left), skep_grammar_operand(parser));
        } else {
            return left;
        }
        left = negate_if(parser, is_negated, left);
    }
}

static const SkepAstExpr *is_expr(SkepParser *parser, const SkepAstExpr *left) {
    bool is_negated = take(parser, "not");
    if (take(parser, "distinct from"))
        return negate_if(parser, !is_negated, compare(parser, left, SKEP_AST_NOT_DISTINCT, relation));
    const char *name = looking_at(parser, "true")    ? "istrue"
                       : looking_at(parser, "false") ? "isfalse"
                                                     : "isnull";
    expect(parser, "null|true|false|unknown");
    return negate_if(parser, is_negated, call_on(parser, name, left));
}

static const SkepAstExpr *negation(SkepParser *parser);

static const SkepAstExpr *equality_operand(SkepParser *parser) {
    return looking_at(parser, "not|!") ? negation(parser) : relation(parser);
}

static const SkepAstExpr *equality(SkepParser *parser) {
    const SkepAstExpr *left = relation(parser);
    for (SkepAstComparison op;;) {
        if (skep_grammar_comparison(parser, &op))
            left = compare(parser, left, op, equality_operand);
        else if (take(parser, "is"))
            left = is_expr(parser, left);
        else
            return left;
    }
}

static const SkepAstExpr *negation(SkepParser *parser) {
    SkepPos pos = parser->token->pos;
    if (!take(parser, "not|!"))
        return equality(parser);
    return add(parser, new_expr(parser, SKEP_AST_NOT, pos), nested(parser, negation));
}

static const SkepAstExpr *connective(SkepParser *parser, const char *word, SkepAstExprKind kind,
                                     const SkepAstExpr *(*rule)(SkepParser *parser)) {
    const SkepAstExpr *first = rule(parser);
    if (!looking_at(parser, word))
        return first;
    SkepAstExpr *expr = wrap(parser, kind, first);
    while (take(parser, word))
        add(parser, expr, rule(parser));
    return expr;
}

static const SkepAstExpr *conjunction(SkepParser *parser) {
    return connective(parser, "and", SKEP_AST_AND, negation);
}

static const SkepAstExpr *disjunction(SkepParser *parser) {
    return connective(parser, "or", SKEP_AST_OR, conjunction);
}

const SkepAstExpr *skep_grammar_expr(SkepParser *parser) {
    return nested(parser, disjunction);
}
