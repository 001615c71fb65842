/* The names of types, as statements write them. */
#include "planner/parser/grammar.h"

#define MAX_CHAR_LENGTH 255
#define MAX_VARCHAR_LENGTH 65535
#define REPEATED_FIELD 10423

const SkepType *skep_grammar_simple_type(const char *word) {
    static const struct {
        const char *word;
        SkepTypeKind kind;
    } types[] = {
        {"boolean", SKEP_TYPE_BOOLEAN},
        {"tinyint", SKEP_TYPE_TINYINT},
        {"smallint", SKEP_TYPE_SMALLINT},
        {"int", SKEP_TYPE_INT},
        {"integer", SKEP_TYPE_INT},
        {"bigint", SKEP_TYPE_BIGINT},
        {"float", SKEP_TYPE_FLOAT},
        {"real", SKEP_TYPE_FLOAT},
        {"double", SKEP_TYPE_DOUBLE},
        {"string", SKEP_TYPE_STRING},
        {"binary", SKEP_TYPE_BINARY},
        {"date", SKEP_TYPE_DATE},
        {"timestamp", SKEP_TYPE_TIMESTAMP},
        {"timestamplocaltz", SKEP_TYPE_TIMESTAMP_LOCAL},
        {"interval_year_month", SKEP_TYPE_INTERVAL_YEAR_MONTH},
        {"interval_day_time", SKEP_TYPE_INTERVAL_DAY_TIME},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (strcmp(word, types[i].word) == 0)
            return skep_type(types[i].kind);
    return strcmp(word, "decimal") == 0 ? skep_type_decimal(10, 0) : NULL;
}

static int parameter(SkepParser *parser, const char *what, int min, int max) {
    SkepPos pos = parser->token->pos;
    int value = (int)skep_grammar_count(parser, INT32_MAX);
    if (value < min || value > max)
        skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, pos, "%s %d out of allowed range [%d, %d]", what,
                          value, min, max);
    return CLAMP(value, min, max);
}

static const SkepType *decimal_type(SkepParser *parser) {
    int precision = 10, scale = 0;
    if (take(parser, "(")) {
        precision = parameter(parser, "Decimal precision", 1, SKEP_MAX_PRECISION);
        if (take(parser, ","))
            scale = parameter(parser, "Decimal scale", 0, precision);
        expect(parser, ")");
    }
    return skep_type_decimal(precision, scale);
}

static const SkepType *chars_type(SkepParser *parser, SkepTypeKind kind, const char *what, int max_length) {
    expect(parser, "(");
    int length = parameter(parser, what, 1, max_length);
    expect(parser, ")");
    return skep_type_chars(kind, length);
}

static const SkepType *type_at_depth(SkepParser *parser, int depth);

static const SkepType *nested_type(SkepParser *parser, SkepTypeKind kind, int depth) {
    SkepPos pos = parser->token->pos;
    if (depth >= SKEP_MAX_TYPE_DEPTH)
        skep_grammar_fail(parser, SKEP_ERROR_LIMIT, pos, "The type nests more than %d levels deep",
                          SKEP_MAX_TYPE_DEPTH);
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    expect(parser, "<");
    do {
        if (kind == SKEP_TYPE_STRUCT) {
            SkepName name = skep_grammar_any_word(parser);
            if (!parser->error && !g_hash_table_add(seen, (void *)name.text))
                skep_grammar_fail(parser, REPEATED_FIELD, name.pos,
                                  "Attribute \"%s\" specified more than once in structured type",
                                  name.spelling);
            g_ptr_array_add(names, (void *)name.text);
            expect(parser, ":");
        }
        g_ptr_array_add(children, (void *)type_at_depth(parser, depth + 1));
        if (kind == SKEP_TYPE_STRUCT && take(parser, "comment"))
            skep_grammar_string(parser, NULL);
    } while (take(parser, ","));
    expect(parser, ">");
    if (kind == SKEP_TYPE_ARRAY && children->len != 1)
        skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, pos, "ARRAY takes one type");
    if (kind == SKEP_TYPE_MAP && (children->len != 2 || skep_type_is_nested(children->pdata[0])))
        skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, pos, "MAP takes a primitive key type and a value type");
    if (parser->error)
        return skep_type(SKEP_TYPE_VOID);
    return skep_type_nested(kind, children->len, (const SkepType *const *)children->pdata,
                            (const char *const *)names->pdata);
}

static const SkepType *type_at_depth(SkepParser *parser, int depth) {
    static const struct {
        const char *word;
        SkepTypeKind kind;
    } nested[] = {{"array", SKEP_TYPE_ARRAY},
                  {"map", SKEP_TYPE_MAP},
                  {"struct", SKEP_TYPE_STRUCT},
                  {"uniontype", SKEP_TYPE_UNION}};
    for (size_t i = 0; i < G_N_ELEMENTS(nested); i++)
        if (take(parser, nested[i].word))
            return nested_type(parser, nested[i].kind, depth);
    if (take(parser, "decimal|dec|numeric"))
        return decimal_type(parser);
    if (take(parser, "varchar"))
        return chars_type(parser, SKEP_TYPE_VARCHAR, "Varchar length", MAX_VARCHAR_LENGTH);
    if (take(parser, "char"))
        return chars_type(parser, SKEP_TYPE_CHAR, "Char length", MAX_CHAR_LENGTH);
    if (take(parser, "double precision"))
        return skep_type(SKEP_TYPE_DOUBLE);
    if (take(parser, "timestamp with local time zone"))
        return skep_type(SKEP_TYPE_TIMESTAMP_LOCAL);
    const SkepType *type =
        parser->token->kind == SKEP_TOKEN_WORD ? skep_grammar_simple_type(parser->token->text) : NULL;
    if (!type) {
        skep_grammar_expected(parser, "a type");
        return skep_type(SKEP_TYPE_VOID);
    }
    parser->token++;
    return type;
}

const SkepType *skep_grammar_type(SkepParser *parser) {
    return type_at_depth(parser, 0);
}
