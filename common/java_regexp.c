/* The two syntaxes differ in a few escapes and property names, and in that Java's character classes nest:
 * [a-z&&[^aeiou]] becomes (?:(?=[a-z])[^aeiou]), and [a[bc]] becomes (?:[bc]|[a]). */
#include "common/java_regexp.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAX_CLASS_DEPTH = 100, MAX_LOOKBEHIND_BYTES = 1 << 15 };

/* The text ends with a NUL, and may hold others. */
typedef struct {
    const char *at, *end;
} Source;

/* What goes inside the brackets of a class; NULL if PCRE2 knows the name as it is. */
static const char *property_class(const char *name) {
    // clang-format off
    static const char *const classes[][2] = {
        {"Lower", "a-z"}, {"Upper", "A-Z"}, {"ASCII", "[:ascii:]"}, {"Alpha", "[:alpha:]"}, {"Digit", "0-9"},
        {"Alnum", "[:alnum:]"}, {"Punct", "[:punct:]"}, {"Graph", "[:graph:]"}, {"Print", "[:print:]"},
        {"Blank", "[:blank:]"}, {"Cntrl", "[:cntrl:]"}, {"XDigit", "[:xdigit:]"}, {"Space", "[:space:]"},
        {"javaLowerCase", "\\p{Ll}"}, {"javaUpperCase", "\\p{Lu}"}, {"javaLetter", "\\p{L}"},
        {"javaDigit", "\\p{Nd}"}, {"javaLetterOrDigit", "\\p{L}\\p{Nd}"}, {"javaWhitespace", "\\s\\x1C-\\x1F"},
        {"IsLetter", "\\p{L}"}, {"IsDigit", "\\p{Nd}"}, {"IsPunctuation", "\\p{P}"}, {"IsControl", "\\p{Cc}"},
        {"InBasicLatin", "[:ascii:]"}, {"InGreek", "\\x{370}-\\x{3FF}"}, {"InCyrillic", "\\x{400}-\\x{4FF}"},
        {"InCombiningDiacriticalMarks", "\\x{300}-\\x{36F}"}, {"InArabic", "\\x{600}-\\x{6FF}"},
        {"InHiragana", "\\x{3040}-\\x{309F}"}, {"InKatakana", "\\x{30A0}-\\x{30FF}"},
        {"InCJKUnifiedIdeographs", "\\x{4E00}-\\x{9FFF}"}};
    // clang-format on
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (strcmp(name, classes[i][0]) == 0)
            return classes[i][1];
    return NULL;
}

static bool at_property(const Source *source) {
    return source->at[0] == '\\' && g_ascii_tolower(source->at[1]) == 'p' && source->at[2] == '{';
}

/* Always writes something that matches one character by itself. */
static void translate_property(GString *out, Source *source) {
    bool is_negated = source->at[1] == 'P';
    g_autofree char *name = g_strndup(source->at + 3, strcspn(source->at + 3, "}"));
    source->at += 3 + strlen(name);
    source->at += *source->at == '}';
    const char *class = property_class(name), *equals = strchr(name, '=');
    if (class)
        g_string_append_printf(out, "[%s%s]", is_negated ? "^" : "", class);
    else
        g_string_append_printf(out, "\\%c{%s}", is_negated ? 'P' : 'p',
                               equals ? equals + 1 : name + (g_str_has_prefix(name, "Is") ? 2 : 0));
}

static bool read_code_unit(Source *source, gunichar *unit) {
    if (source->at[0] != '\\' || source->at[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(source->at[i]))
            return false;
        *unit = *unit << 4 | g_ascii_xdigit_value(source->at[i]);
    }
    source->at += 6;
    return true;
}

/* One byte, or one escape. */
static void translate_item(GString *out, Source *source) {
    const char *start = source->at;
    gunichar unit, low;
    if (read_code_unit(source, &unit)) {
        if (unit >> 10 == 0xD800 >> 10 && read_code_unit(source, &low))
            unit = 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF));
        g_string_append_printf(out, "\\x{%X}", unit);
        return;
    }
    if (start[0] == '\\' && start[1] == '0') {
        int n_digits = (int)MIN(strspn(start + 2, "01234567"), start[2] <= '3' ? 3U : 2U);
        g_string_append_printf(out, "\\o{%.*s}", n_digits, start + 2);
        source->at += 2 + n_digits;
        return;
    }
    if (start[0] == '\\' && start[1] == 'Q') {
        const char *close = strstr(start, "\\E");
        source->at = close ? close + 2 : source->end;
    } else {
        source->at += *start == '\\' && start + 1 < source->end ? 2 : 1;
    }
    g_string_append_len(out, start, source->at - start);
}

static void translate_class(GString *out, Source *source, int depth);

static bool at_intersection(const Source *source) {
    return source->at[0] == '&' && source->at[1] == '&';
}

/* Up to "&&" or the closing bracket. True if that was plain, and only the inside of a class was written. */
static bool translate_union(GString *out, Source *source, bool is_first, int depth) {
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    for (; source->at < source->end && (is_first || *source->at != ']') && !at_intersection(source);
         is_first = false) {
        const char *start = source->at;
        if (at_property(source)) {
            translate_property(others, source);
            g_string_append_c(others, '|');
        } else if (*start == '[' && depth < MAX_CLASS_DEPTH) {
            translate_class(others, source, depth + 1);
            g_string_append_c(others, '|');
        } else {
            g_string_append_len(plain, "\\", plain->len == 0 && *start && strchr("^:.=", *start));
            translate_item(plain, source);
        }
        bool was_set = *start == '[' || (*start == '\\' && start[1] && strchr("dDsSwWhHpP", start[1]));
        g_string_append_len(plain, "\\", was_set && *source->at == '-'); /* not a range */
    }
    if (others->len == 0) {
        g_string_append_len(out, plain->str, (gssize)plain->len);
        return true;
    }
    if (plain->len == 0)
        g_string_append_printf(out, "(?:%.*s)", (int)others->len - 1, others->str);
    else
        g_string_append_printf(out, "(?>%s[%s])", others->str, plain->str);
    return false;
}

static void translate_class(GString *out, Source *source, int depth) {
    bool is_negated = *++source->at == '^';
    source->at += is_negated;
    g_autoptr(GString) whole = g_string_new(NULL);
    for (bool is_first = true;; is_first = false, source->at += 2) {
        g_autoptr(GString) part = g_string_new(NULL);
        bool is_plain = translate_union(part, source, is_first, depth), is_last = !at_intersection(source);
        if (is_plain && is_first && is_last) {
            g_string_append_len(g_string_append(out, is_negated ? "[^" : "["), part->str, (gssize)part->len);
            g_string_append_len(out, "]", source->at < source->end);
            break;
        }
        if (part->len > 0)
            g_string_append_printf(whole, is_plain ? "(?=[%s])" : "(?=%s)", part->str);
        if (is_last) {
            g_string_append_printf(out, is_negated ? "(?:(?!%s)(?s:.)" : "(?:%s(?s:.)", whole->str);
            g_string_append_len(out, ")", source->at < source->end);
            break;
        }
    }
    source->at += source->at < source->end;
}

static void translate_atom(GString *out, Source *source) {
    if (at_property(source))
        translate_property(out, source);
    else if (*source->at == '[')
        translate_class(out, source, 0);
    else
        translate_item(out, source);
}

/* Steps over `?` or `{least,most}`, greedy or not. */
static bool read_bounds(Source *source, uint64_t *least, uint64_t *most) {
    char *at = (char *)source->at;
    *least = 0;
    *most = 1;
    if (at[0] == '{' && g_ascii_isdigit(at[1])) {
        *least = *most = g_ascii_strtoull(at + 1, &at, 10);
        if (at[0] == ',' && g_ascii_isdigit(at[1]))
            *most = g_ascii_strtoull(at + 1, &at, 10);
        if (*at != '}' || *least > *most)
            return false;
    } else if (*at != '?') {
        return false;
    }
    source->at = at + 1 + (at[1] == '?');
    return true;
}

/* Writes one branch of a look-behind, with the counts that the digits of `choice` pick for its repetitions.
 * Returns the number of choices, or 0 if it cannot be expanded: a copied group would be numbered anew. */
static uint64_t write_choice(GString *out, Source *source, uint64_t choice) {
    uint64_t n_choices = 1, least, most;
    for (int depth = 0; source->at < source->end;) {
        if (depth == 0 && (*source->at == '|' || *source->at == ')'))
            return n_choices;
        if (depth == 0 && read_bounds(source, &least, &most)) {
            if (*source->at == '+' || most > MAX_LOOKBEHIND_BYTES || n_choices > MAX_LOOKBEHIND_BYTES)
                return 0;
            g_string_append_printf(out, "{%" G_GUINT64_FORMAT "}",
                                   least + choice / n_choices % (most - least + 1));
            n_choices *= most - least + 1;
        } else if (*source->at == '(' && strncmp(source->at, "(?:", 3) != 0) {
            return 0;
        } else {
            depth += (*source->at == '(') - (*source->at == ')');
            translate_atom(out, source);
        }
    }
    return 0;
}

/* PCRE2 wants each branch of a look-behind to have one length, so (?<=ab?) becomes (?<=ab{0}|ab{1}). If it
 * cannot be done nothing is read or written. */
static bool expand_lookbehind(GString *out, Source *source) {
    if (strncmp(source->at, "(?<=", 4) != 0 && strncmp(source->at, "(?<!", 4) != 0)
        return false;
    g_autoptr(GString) expanded = g_string_new_len(source->at, 4);
    Source rest = {source->at + 3, source->end};
    do {
        const char *branch = rest.at + 1;
        for (uint64_t choice = 0, n_choices = 1; choice < n_choices; choice++) {
            rest.at = branch;
            n_choices = write_choice(expanded, &rest, choice);
            if (n_choices == 0 || expanded->len > MAX_LOOKBEHIND_BYTES)
                return false;
            g_string_append_c(expanded, '|');
        }
    } while (*rest.at == '|');
    g_string_append_c(g_string_append_len(out, expanded->str, (gssize)expanded->len - 1), ')');
    source->at = rest.at + 1;
    return true;
}

GString *skep_regexp_from_java(const char *text, size_t length) {
    g_autoptr(GString) terminated = g_string_new_len(text, (gssize)length);
    Source source = {terminated->str, terminated->str + length};
    GString *out = g_string_new("(*ANYCRLF)");
    if (g_str_has_prefix(source.at, "(?U)")) { /* which to PCRE2 means "ungreedy" */
        g_string_append(out, "(*UCP)");
        source.at += strlen("(?U)");
    }
    while (source.at < source.end) {
        if (expand_lookbehind(out, &source))
            continue;
        if (source.at[0] == '(' && source.at[1] == '?') { /* PCRE2 always folds Unicode's cases */
            const char *flags_end = source.at + 2 + strspn(source.at + 2, "idmsux-");
            for (bool are_flags = *flags_end == ')' || *flags_end == ':'; source.at < flags_end; source.at++)
                g_string_append_len(out, source.at, !are_flags || (*source.at != 'u' && *source.at != 'd'));
        } else {
            translate_atom(out, &source);
        }
    }
    return out;
}
