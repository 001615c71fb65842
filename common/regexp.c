/* Regular expressions, by PCRE2. */
#include "common/regexp.h"

#include "common/java_regexp.h"
#include "common/value_text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MESSAGE_BYTES = 256, FIRST_STACK_BYTES = 32 << 10, MAX_STACK_BYTES = 64 << 20 };

struct SkepRegexp {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    uint32_t n_groups;
    bool is_native;
    const PCRE2_SIZE *spans;
};

SkepRegexp *skep_regexp_new(const char *pattern, size_t length, SkepRegexpFlags flags, GError **error) {
    int shown_bytes = (int)skep_utf8_prefix_bytes(pattern, length, 200), status;
    g_autoptr(GString) translated = skep_regexp_from_java(pattern, length);
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                       (flags & SKEP_REGEXP_WHOLE ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0) |
                       (flags & SKEP_REGEXP_CASELESS ? PCRE2_CASELESS : 0) |
                       (flags & SKEP_REGEXP_DOTALL ? PCRE2_DOTALL : 0);
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)translated->str, translated->len, options, &status, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[MESSAGE_BYTES];
        pcre2_get_error_message(status, message, sizeof message);
        skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "Invalid regular expression '%.*s': %s",
                       shown_bytes, pattern, message);
        return NULL;
    }
    SkepRegexp *regexp = g_new(SkepRegexp, 1);
    *regexp = (SkepRegexp){.code = code,
                           .match = pcre2_match_data_create_from_pattern(code, NULL),
                           .context = pcre2_match_context_create(NULL),
                           .stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, NULL),
                           .is_native = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0};
    pcre2_jit_stack_assign(regexp->context, NULL, regexp->stack);
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &regexp->n_groups);
    regexp->spans = pcre2_get_ovector_pointer(regexp->match);
    return regexp;
}

void skep_regexp_free(SkepRegexp *regexp) {
    pcre2_jit_stack_free(regexp->stack);
    pcre2_match_context_free(regexp->context);
    pcre2_match_data_free(regexp->match);
    pcre2_code_free(regexp->code);
    g_free(regexp);
}

uint32_t skep_regexp_n_groups(const SkepRegexp *regexp) {
    return regexp->n_groups;
}

int skep_regexp_group_named(const SkepRegexp *regexp, const char *name) {
    return pcre2_substring_number_from_name(regexp->code, (PCRE2_SPTR)name);
}

const size_t *skep_regexp_find(SkepRegexp *regexp, const char *text, size_t length, size_t offset,
                               GError **error) {
    int status = (regexp->is_native ? pcre2_jit_match : pcre2_match)(
        regexp->code, (PCRE2_SPTR)text, length, offset, 0, regexp->match, regexp->context);
    if (status >= PCRE2_ERROR_NOMATCH)
        return status == PCRE2_ERROR_NOMATCH ? NULL : regexp->spans;
    PCRE2_UCHAR message[MESSAGE_BYTES];
    pcre2_get_error_message(status, message, sizeof message);
    skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS, "A regular expression is too costly to match: %s",
                   message);
    return NULL;
}
