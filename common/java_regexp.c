/* The two syntaxes differ in a few escapes and property names, and in that Java's character classes nest:
 * [a-z&&[^aeiou]] becomes (?:(?=[a-z])[^aeiou]), and [a[bc]] becomes (?:[bc]|[a]). */
#include "common/java_regexp.h"

#include <string.h>

enum { MAX_CLASS_DEPTH = 100, MAX_GROUP_DEPTH = 256 };

#define UNBOUNDED UINT32_MAX

/* In the order of SkepJavaFlags. PCRE2 knows the first four. */
static const char flag_letters[] = "ismxuU";
#define N_SHARED_FLAGS 4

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

/* One character, or one escape. */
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
    } else if (start[0] == '\\' && start[1] == 'x') {
        source->at += 2 + (start[2] == '{' ? strcspn(start + 2, "}")
                                           : MIN(strspn(start + 2, "0123456789ABCDEFabcdef"), 2));
        source->at += start[2] == '{' && *source->at == '}';
    } else {
        source->at += *start == '\\' && start + 1 < source->end ? 2 : 1;
        while ((*source->at & 0xC0) == 0x80)
            source->at++;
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

static bool may_leave_ascii(const char *pcre) {
    return !g_str_is_ascii(pcre) || strstr(pcre, "\\x") || strstr(pcre, "\\o");
}

/* PCRE2 folds the case of every letter, and Java without (?u) only of those in ASCII. */
static void translate_folding_ascii(GString *out, Source *source) {
    g_autoptr(GString) atom = g_string_new(NULL);
    translate_atom(atom, source);
    if (!may_leave_ascii(atom->str)) {
        g_string_append_len(out, atom->str, (gssize)atom->len);
    } else if (!g_str_has_prefix(atom->str, "\\Q")) {
        g_string_append_printf(out, "(?:(?-i:(?=[[:ascii:]]))%s|(?-i:(?![[:ascii:]])%s))", atom->str,
                               atom->str);
    } else {
        for (const char *at = atom->str; at < atom->str + atom->len; at++) {
            g_string_append(out, (*at & 0xC0) == 0xC0 ? "\\E(?-i:" : "");
            g_string_append(g_string_append_c(out, *at),
                            (*at & 0x80) && (at[1] & 0xC0) != 0x80 ? ")\\Q" : "");
        }
    }
}

static void write_flags(GString *out, SkepJavaFlags flags) {
    g_string_append(out, "(?^");
    for (int i = 0; i < N_SHARED_FLAGS; i++)
        g_string_append_len(out, &flag_letters[i], flags >> i & 1);
}

/* Steps over "(?i-s", up to a ':' or ')', if that is next. */
static bool read_flags(Source *source, SkepJavaFlags *flags) {
    const char *at = source->at + 2,
               *end = g_str_has_prefix(source->at, "(?") ? at + strspn(at, "idmsuxU-") : NULL;
    if (!end || (*end != ':' && *end != ')'))
        return false;
    for (bool is_set = true; at < end; at++) {
        const char *letter = strchr(flag_letters, *at);
        is_set &= *at != '-';
        if (letter)
            *flags =
                is_set ? *flags | 1 << (letter - flag_letters) : *flags & ~(1 << (letter - flag_letters));
    }
    source->at = end;
    return true;
}

static bool at_lookbehind(const Source *source) {
    return strncmp(source->at, "(?<=", 4) == 0 || strncmp(source->at, "(?<!", 4) == 0;
}

static bool at_capture(const Source *source) {
    return source->at[0] == '(' && (source->at[1] != '?' || (source->at[2] == '<' && !at_lookbehind(source)));
}

/* The most times that the quantifier at `at` repeats something; 1 if there is none. */
static uint64_t max_repeats(const char *at) {
    if (*at != '{')
        return *at == '*' || *at == '+' ? UNBOUNDED : 1;
    at += 1 + strspn(at + 1, G_CSET_DIGITS);
    if (*at == ',')
        return at[1] == '}' ? UNBOUNDED : CLAMP(g_ascii_strtoull(at + 1, NULL, 10), 1, UNBOUNDED);
    while (at[-1] != '{')
        at--;
    return CLAMP(g_ascii_strtoull(at, NULL, 10), 1, UNBOUNDED);
}

/* Steps up to the parenthesis that closes a group, counting the groups inside, and bounds its length. */
static uint64_t measure_group(Source *source, uint32_t *n_groups, int depth) {
    g_autoptr(GString) ignored = g_string_new(NULL);
    uint64_t total = 0;
    while (source->at < source->end && *source->at != ')') {
        const char *start = source->at;
        uint64_t length = 1;
        if (*start == '(' && depth < MAX_GROUP_DEPTH) {
            *n_groups += at_capture(source);
            source->at++;
            length = measure_group(source, n_groups, depth + 1);
            source->at += source->at < source->end;
        } else {
            translate_atom(ignored, source);
            length = *start == '\\' ? (uint64_t)(source->at - start) : 1;
        }
        total = MIN(total + MIN(length, UNBOUNDED) * max_repeats(source->at), UNBOUNDED);
    }
    return total;
}

/* Its groups keep their numbers, as groups that never take part. */
static void set_lookbehind_aside(GString *out, Source *source, SkepLookbehind *lookbehind, uint32_t *n_groups,
                                 guint number) {
    const char *start = source->at += 4;
    lookbehind->is_negated = start[-1] == '!';
    lookbehind->start += 4;
    lookbehind->first_group = *n_groups + 1;
    lookbehind->max_characters = measure_group(source, n_groups, 0);
    lookbehind->length = source->at - start;
    g_string_append_printf(out, "(?:(?C%u)", number);
    for (uint32_t group = lookbehind->first_group; group <= *n_groups; group++)
        g_string_append(out, "(){0}");
    g_string_append_len(out, ")", source->at < source->end);
    source->at += source->at < source->end;
}

GString *skep_regexp_from_java(const char *text, size_t length, SkepJavaFlags flags, GArray *lookbehinds,
                               const char *suffix) {
    g_autoptr(GString) terminated = g_string_new_len(text, (gssize)length);
    g_autoptr(GArray) outer_flags = g_array_new(false, false, sizeof flags);
    Source source = {terminated->str, terminated->str + length};
    GString *out = g_string_new(NULL);
    write_flags(out, flags);
    g_string_append_c(out, suffix ? ':' : ')');
    bool has_unicode_classes = false;
    for (uint32_t n_groups = 0; source.at < source.end;) {
        has_unicode_classes |= (flags & SKEP_JAVA_UNICODE_CLASSES) != 0;
        if (lookbehinds && at_lookbehind(&source)) {
            SkepLookbehind lookbehind = {.start = source.at - terminated->str, .flags = flags};
            set_lookbehind_aside(out, &source, &lookbehind, &n_groups, lookbehinds->len + 1);
            g_array_append_val(lookbehinds, lookbehind);
            continue;
        }
        if (*source.at == '(') {
            n_groups += at_capture(&source);
            g_array_append_val(outer_flags, flags);
        } else if (*source.at == ')' && outer_flags->len > 0) {
            flags = g_array_index(outer_flags, SkepJavaFlags, outer_flags->len - 1);
            g_array_set_size(outer_flags, outer_flags->len - 1);
        }
        if (read_flags(&source, &flags)) {
            write_flags(out, flags);
            g_array_set_size(outer_flags, outer_flags->len - (*source.at == ')'));
            g_string_append_c(out, *source.at++);
        } else if ((flags & SKEP_JAVA_CASELESS) &&
                   !(flags & (SKEP_JAVA_UNICODE_CASE | SKEP_JAVA_UNICODE_CLASSES))) {
            translate_folding_ascii(out, &source);
        } else {
            translate_atom(out, &source);
        }
    }
    if (suffix) /* after ending any quotation or comment */
        g_string_append_printf(out, "\\E%s)%s", flags & SKEP_JAVA_COMMENTS ? "\n" : "", suffix);
    return g_string_prepend(out, has_unicode_classes ? "(*ANYCRLF)(*UCP)" : "(*ANYCRLF)");
}
