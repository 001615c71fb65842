/* Regular expressions, in Java's syntax, by PCRE2. */
#include "exec/functions/java_regexp.h"
#include "exec/functions/scalar.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MESSAGE_BYTES = 256, FIRST_STACK_BYTES = 32 << 10, MAX_STACK_BYTES = 64 << 20 };

typedef struct {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    uint32_t n_groups;
    const PCRE2_SIZE *spans; /* of the last match: where each group starts and stops */
} Regexp;

static void free_regexp(void *data) {
    Regexp *regexp = data;
    pcre2_jit_stack_free(regexp->stack);
    pcre2_match_context_free(regexp->context);
    pcre2_match_data_free(regexp->match);
    pcre2_code_free(regexp->code);
    g_free(regexp);
}

static void *compile_regexp(const char *text, size_t length, GError **error) {
    int shown_bytes = (int)skep_utf8_prefix_bytes(text, length, 200), status;
    g_autoptr(GString) pattern = skep_regexp_from_java(text, length);
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern->str, pattern->len,
                      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C, &status, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[MESSAGE_BYTES];
        pcre2_get_error_message(status, message, sizeof message);
        skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "Invalid regular expression '%.*s': %s",
                       shown_bytes, text, message);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where it cannot, PCRE2 interprets */
    Regexp *regexp = g_new(Regexp, 1);
    *regexp = (Regexp){.code = code,
                       .match = pcre2_match_data_create_from_pattern(code, NULL),
                       .context = pcre2_match_context_create(NULL),
                       .stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, NULL)};
    pcre2_jit_stack_assign(regexp->context, NULL, regexp->stack);
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &regexp->n_groups);
    regexp->spans = pcre2_get_ovector_pointer(regexp->match);
    return regexp;
}

const SkepCompiler skep_regexp_compiler = {compile_regexp, free_regexp};

static const Regexp *regexp_of(SkepRow *row) {
    return skep_compiled(row->call, &row->args[1], &skep_regexp_compiler, &row->error);
}

/* Searches the first argument. False if nothing matches, or after setting the row's error. */
static bool search(SkepRow *row, const Regexp *regexp, size_t offset) {
    int status = pcre2_match(regexp->code, (PCRE2_SPTR)row->args[0].bytes, row->args[0].length, offset, 0,
                             regexp->match, regexp->context);
    if (status >= PCRE2_ERROR_NOMATCH)
        return status != PCRE2_ERROR_NOMATCH;
    PCRE2_UCHAR message[MESSAGE_BYTES];
    pcre2_get_error_message(status, message, sizeof message);
    return skep_fail(&row->error, SKEP_ERROR_LIMIT, "A regular expression is too costly to match: %s",
                     message);
}

bool skep_regexp_find(const void *regexp, const SkepValue *text, size_t offset, size_t span[2],
                      GError **error) {
    SkepRow row = {.args = text};
    bool is_found = search(&row, regexp, offset);
    if (is_found)
        memcpy(span, ((const Regexp *)regexp)->spans, 2 * sizeof *span);
    else if (row.error)
        g_propagate_error(error, row.error);
    return is_found;
}

static bool check_group(SkepRow *row, const Regexp *regexp, int64_t group) {
    return (group >= 0 && group <= regexp->n_groups) ||
           skep_fail(&row->error, SKEP_ERROR_WRONG_ARGUMENTS,
                     "The regular expression has no group %" G_GINT64_FORMAT, group);
}

SKEP_ROW_FUNCTION(rlike) {
    const Regexp *regexp = regexp_of(row);
    return regexp && skep_return_integer(row, row->args[1].length > 0 && search(row, regexp, 0)) &&
           !row->error;
}

SKEP_ROW_FUNCTION(regexp_extract) {
    const Regexp *regexp = regexp_of(row);
    int64_t group = row->call->n_args > 2 ? (int64_t)row->args[2].integer : 1;
    if (!regexp || !search(row, regexp, 0))
        return !row->error && skep_return_slice(row, row->args[0].bytes, 0);
    if (!check_group(row, regexp, group))
        return false;
    const PCRE2_SIZE *span = &regexp->spans[2 * group];
    return span[0] != PCRE2_UNSET && skep_return_slice(row, row->args[0].bytes + span[0], span[1] - span[0]);
}

/* The group that "$1" or "${name}" means, starting after the '$'; negative if it is neither. */
static int64_t read_group(const Regexp *regexp, const char **at, const char *end) {
    const char *close = *at < end && **at == '{' ? memchr(*at, '}', end - *at) : NULL;
    if (close) {
        g_autofree char *name = g_strndup(*at + 1, close - *at - 1);
        *at = close + 1;
        return pcre2_substring_number_from_name(regexp->code, (PCRE2_SPTR)name);
    }
    if (*at == end || !g_ascii_isdigit(**at))
        return -1;
    /* As in Java, further digits count only while they name a group. */
    int64_t group = *(*at)++ - '0';
    for (; *at < end && g_ascii_isdigit(**at) && group * 10 + (**at - '0') <= regexp->n_groups; (*at)++)
        group = group * 10 + (**at - '0');
    return group;
}

static bool append_replacement(SkepRow *row, const Regexp *regexp) {
    const char *at = row->args[2].bytes, *end = at + row->args[2].length;
    while (at < end) {
        char byte = *at++;
        if (byte == '\\' && at == end)
            return skep_fail(&row->error, SKEP_ERROR_WRONG_ARGUMENTS, "A replacement ends with a backslash");
        if (byte != '$') {
            g_string_append_c(row->text, byte == '\\' ? *at++ : byte);
            continue;
        }
        int64_t group = read_group(regexp, &at, end);
        if (group < 0)
            return skep_fail(&row->error, SKEP_ERROR_WRONG_ARGUMENTS,
                             "A '$' in a replacement must name a group, or follow a backslash");
        if (!check_group(row, regexp, group) || !skep_check_length(row, row->text->len))
            return false;
        const PCRE2_SIZE *span = &regexp->spans[2 * group];
        if (span[0] != PCRE2_UNSET)
            g_string_append_len(row->text, row->args[0].bytes + span[0], (gssize)(span[1] - span[0]));
    }
    return skep_check_length(row, row->text->len);
}

SKEP_ROW_FUNCTION(regexp_replace) {
    const Regexp *regexp = regexp_of(row);
    const char *text = row->args[0].bytes;
    size_t length = row->args[0].length, copied = 0;
    for (size_t offset = 0; regexp && offset <= length && search(row, regexp, offset);) {
        g_string_append_len(row->text, text + copied, (gssize)(regexp->spans[0] - copied));
        if (!append_replacement(row, regexp))
            return false;
        offset = copied = regexp->spans[1];
        if (regexp->spans[0] == offset)
            offset += offset < length ? skep_character_bytes(text + offset, text + length) : 1;
    }
    if (row->error)
        return false;
    if (row->text->len == 0)
        return skep_return_slice(row, text + copied, length - copied);
    g_string_append_len(row->text, text + copied, (gssize)(length - copied));
    return skep_return_text(row);
}

// clang-format off
const SkepFunction skep_regexp_functions[] = {
    {.name = "rlike", .flags = SKEP_CHECKS_PARAMETERS, .run = run_rlike,
     .usage = "rlike(string text, string pattern) -> boolean",
     .summary = "Whether a regular expression matches any part of the text.",
     .example = "'order 66' RLIKE '[0-9]+$'", .result = "true"},
    {.name = "regexp_extract", .flags = SKEP_CHECKS_PARAMETERS, .run = run_regexp_extract,
     .usage = "regexp_extract(string text, string pattern[, int group]) -> string",
     .summary = "A group of the first match, by default group 1. Empty if nothing matches.",
     .example = "regexp_extract('10-25', '([0-9]+)-([0-9]+)', 2)", .result = "25"},
    {.name = "regexp_replace", .flags = SKEP_CHECKS_PARAMETERS, .run = run_regexp_replace,
     .usage = "regexp_replace(string text, string pattern, string replacement) -> string",
     .summary = "Replaces every match. In the replacement, $1 is the first group.",
     .example = "regexp_replace('10-25', '([0-9]+)', '<$1>')", .result = "<10>-<25>"},
    {0}};
// clang-format on
