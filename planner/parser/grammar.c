/* Matching tokens, reporting mistakes, and the smallest rules: names, strings and counts. */
#include "planner/parser/grammar.h"

#define MAX_QUOTED_BYTES 60

void skep_grammar_fail(SkepParser *parser, int code, SkepPos pos, const char *format, ...) {
    parser->token = parser->end;
    if (parser->error)
        return;
    va_list args;
    va_start(args, format);
    parser->error = g_error_new_valist(SKEP_ERROR, code, format, args);
    va_end(args);
    skep_error_locate(&parser->error, pos);
}

static char *capitals(const char *phrases) {
    g_autofree char *upper = g_ascii_strup(phrases, -1);
    g_auto(GStrv) alternatives = g_strsplit(upper, "|", -1);
    return g_strjoinv(" or ", alternatives);
}

void skep_grammar_expected(SkepParser *parser, const char *wanted) {
    const SkepToken *token = parser->token;
    if (parser->error)
        return;
    g_autofree char *found = token->kind == SKEP_TOKEN_END
                                 ? g_strdup("<EOF>")
                                 : g_utf8_make_valid(parser->source + token->start,
                                                     MIN(token->end - token->start, MAX_QUOTED_BYTES));
    bool is_prose =
        g_str_has_prefix(wanted, "a ") || g_str_has_prefix(wanted, "an ") || g_str_has_prefix(wanted, "the ");
    g_autofree char *expected = is_prose ? g_strdup(wanted) : capitals(wanted);
    skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, token->pos, "cannot recognize input near '%s': expected %s",
                      found, expected);
}

void skep_grammar_unsupported(SkepParser *parser, const char *feature) {
    skep_grammar_fail(parser, SKEP_ERROR_UNSUPPORTED, parser->token->pos, "%s is not supported", feature);
}

void skep_grammar_refuse(SkepParser *parser, const char *prefix, const char *phrases) {
    uint32_t n_tokens = skep_grammar_match(parser->token, phrases);
    if (!n_tokens)
        return;
    g_autoptr(GString) feature = g_string_new(prefix);
    for (uint32_t i = 0; i < n_tokens; i++)
        if (parser->token[i].kind == SKEP_TOKEN_WORD)
            g_string_append_printf(feature, "%s%s", feature->len ? " " : "", parser->token[i].text);
    skep_grammar_unsupported(parser, g_string_ascii_up(feature)->str);
}

void skep_grammar_check_chain(SkepParser *parser, uint32_t length) {
    if (length > SKEP_MAX_CHAIN)
        skep_grammar_fail(parser, SKEP_ERROR_LIMIT, parser->token->pos,
                          "The statement chains more than %d operators, joins or subqueries", SKEP_MAX_CHAIN);
}

uint32_t skep_grammar_match(const SkepToken *token, const char *phrases) {
    for (uint32_t n_matched = 0;;) {
        const SkepToken *next = &token[n_matched];
        bool is_plain = next->kind == SKEP_TOKEN_WORD || next->kind == SKEP_TOKEN_SYMBOL;
        if (is_plain && *phrases == *next->text && strncmp(phrases, next->text, next->length) == 0 &&
            strchr(" |", phrases[next->length])) {
            n_matched++;
            phrases += next->length;
            if (*phrases++ != ' ')
                return n_matched;
        } else if ((phrases = strchr(phrases, '|'))) {
            phrases++;
            n_matched = 0;
        } else {
            return 0;
        }
    }
}

SkepName skep_grammar_any_word(SkepParser *parser) {
    const SkepToken *token = parser->token;
    if (token->kind == SKEP_TOKEN_WORD) {
        parser->token++;
        return (SkepName){token->text,
                          skep_arena_strndup(parser->arena, parser->source + token->start, token->length),
                          token->pos};
    }
    if (token->kind != SKEP_TOKEN_QUOTED || !g_utf8_validate(token->text, -1, NULL)) {
        skep_grammar_expected(parser, "a name");
        return (SkepName){"", "", token->pos};
    }
    parser->token++;
    g_autofree char *lower = g_utf8_strdown(token->text, -1);
    return (SkepName){skep_arena_strdup(parser->arena, lower), token->text, token->pos};
}

SkepName skep_grammar_name(SkepParser *parser) {
    if (!is_name(parser->token))
        skep_grammar_expected(parser, "a name");
    return skep_grammar_any_word(parser);
}

SkepNames skep_grammar_name_list(SkepParser *parser) {
    SkepNames names = {0};
    do
        skep_arena_append(parser->arena, names.items, names.n, skep_grammar_name(parser));
    while (take(parser, ","));
    return names;
}

SkepNames skep_grammar_names(SkepParser *parser) {
    expect(parser, "(");
    SkepNames names = skep_grammar_name_list(parser);
    expect(parser, ")");
    return names;
}

SkepTableName skep_grammar_table_name(SkepParser *parser) {
    SkepName first = skep_grammar_name(parser);
    if (take(parser, "."))
        return (SkepTableName){first, skep_grammar_any_word(parser)};
    if (strchr(first.text, '.'))
        skep_grammar_fail(
            parser, SKEP_ERROR_SEMANTIC, first.pos,
            "Table or database name may not contain dot(.) character '%s'; quote each name on its own",
            first.spelling);
    return (SkepTableName){.name = first};
}

const char *skep_grammar_string(SkepParser *parser, uint32_t *length) {
    const SkepToken *first = parser->token;
    uint32_t n_bytes = 0;
    for (; parser->token->kind == SKEP_TOKEN_STRING; parser->token++)
        n_bytes += parser->token->length;
    const char *text = first->text;
    if (parser->token == first) {
        skep_grammar_expected(parser, "a string");
        text = "";
    } else if (parser->token > first + 1) {
        char *out = skep_arena_alloc(parser->arena, n_bytes + 1);
        text = out;
        for (const SkepToken *part = first; part < parser->token; part++)
            out = mempcpy(out, part->text, part->length);
    }
    if (length)
        *length = n_bytes;
    else if (strlen(text) != n_bytes)
        skep_grammar_fail(parser, SKEP_ERROR_SYNTAX, first->pos, "this string cannot hold a NUL character");
    return text;
}

uint64_t skep_grammar_count(SkepParser *parser, uint64_t max) {
    guint64 count = 0;
    if (parser->token->kind == SKEP_TOKEN_NUMBER &&
        g_ascii_string_to_unsigned(parser->token->text, 10, 0, max, &count, NULL))
        parser->token++;
    else
        skep_grammar_expected(
            parser, skep_arena_printf(parser->arena, "a whole number up to %" G_GUINT64_FORMAT, max));
    return count;
}
