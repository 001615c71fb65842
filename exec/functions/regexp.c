/* The functions of regular expressions. */
#include "common/regexp.h"
#include "exec/functions/scalar.h"

static void *compile_regexp(const char *text, size_t length, GError **error) {
    return skep_regexp_new(text, length, 0, error);
}

static SkepRegexp *regexp_of(SkepRow *row) {
    static const SkepCompiler compiler = {compile_regexp, (GDestroyNotify)skep_regexp_free};
    return skep_compiled(row->call, &row->args[1], &compiler, &row->error);
}

/* Searches the first argument. NULL if nothing matches, or after setting the row's error. */
static const size_t *search(SkepRow *row, SkepRegexp *regexp, size_t offset) {
    return skep_regexp_find(regexp, row->args[0].bytes, row->args[0].length, offset, &row->error);
}

static bool check_group(SkepRow *row, const SkepRegexp *regexp, int64_t group) {
    return (group >= 0 && group <= skep_regexp_n_groups(regexp)) ||
           skep_fail(&row->error, SKEP_ERROR_WRONG_ARGUMENTS,
                     "The regular expression has no group %" G_GINT64_FORMAT, group);
}

SKEP_ROW_FUNCTION(rlike) {
    SkepRegexp *regexp = regexp_of(row);
    return regexp && skep_return_integer(row, row->args[1].length > 0 && search(row, regexp, 0)) &&
           !row->error;
}

SKEP_ROW_FUNCTION(regexp_extract) {
    SkepRegexp *regexp = regexp_of(row);
    int64_t group = row->call->n_args > 2 ? (int64_t)row->args[2].integer : 1;
    const size_t *spans = regexp ? search(row, regexp, 0) : NULL;
    if (!spans)
        return !row->error && skep_return_slice(row, row->args[0].bytes, 0);
    if (!check_group(row, regexp, group))
        return false;
    const size_t *span = &spans[2 * group];
    return span[0] != SKEP_REGEXP_UNSET &&
           skep_return_slice(row, row->args[0].bytes + span[0], span[1] - span[0]);
}

/* The group that "$1" or "${name}" means, starting after the '$'; negative if it is neither. */
static int64_t read_group(const SkepRegexp *regexp, const char **at, const char *end) {
    const char *close = *at < end && **at == '{' ? memchr(*at, '}', end - *at) : NULL;
    if (close) {
        g_autofree char *name = g_strndup(*at + 1, close - *at - 1);
        *at = close + 1;
        return skep_regexp_group_named(regexp, name);
    }
    if (*at == end || !g_ascii_isdigit(**at))
        return -1;
    /* As in Java, further digits count only while they name a group. */
    int64_t group = *(*at)++ - '0';
    for (; *at < end && g_ascii_isdigit(**at) && group * 10 + (**at - '0') <= skep_regexp_n_groups(regexp);
         (*at)++)
        group = group * 10 + (**at - '0');
    return group;
}

static bool append_replacement(SkepRow *row, const SkepRegexp *regexp, const size_t *spans) {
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
        const size_t *span = &spans[2 * group];
        if (span[0] != SKEP_REGEXP_UNSET)
            g_string_append_len(row->text, row->args[0].bytes + span[0], (gssize)(span[1] - span[0]));
    }
    return skep_check_length(row, row->text->len);
}

SKEP_ROW_FUNCTION(regexp_replace) {
    SkepRegexp *regexp = regexp_of(row);
    const char *text = row->args[0].bytes;
    size_t length = row->args[0].length, copied = 0;
    const size_t *spans;
    for (size_t offset = 0; regexp && offset <= length && (spans = search(row, regexp, offset));) {
        g_string_append_len(row->text, text + copied, (gssize)(spans[0] - copied));
        if (!append_replacement(row, regexp, spans))
            return false;
        offset = copied = spans[1];
        if (spans[0] == offset)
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
