/* Reading a dfs command's words, and collecting its output. */
#include "server/commands/dfs/dfs.h"

#include <stdarg.h>

/* Without its ";", a command would take the script's next statement for more paths. */
static bool check_later_lines(const SkepStatement *statement, GError **error) {
    g_autoptr(GRegex) stray = g_regex_new("\\n\\s*+(?![-.'\"]|/(?!\\*)|\\w+:/)(\\S+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(stray, statement->text, 0, &match))
        return true;
    g_autofree char *word = g_match_info_fetch(match, 1);
    return skep_fail_at(error, SKEP_ERROR_SYNTAX, statement->pos,
                        "dfs goes on into a line that starts with %s. End it with a \";\" that is not in a "
                        "\"--\" comment, or quote that word if it is a path",
                        word);
}

/* Quotes hold spaces. A backslash stays, for a pattern to read. */
static bool split_words(SkepCommand *command, SkepNameList *words, GError **error) {
    for (const char *at = command->statement->text; *(at += strspn(at, " \t\r\n"));) {
        g_autoptr(GString) word = g_string_new(NULL);
        char quote = 0;
        for (; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
            if (quote ? *at == quote : *at == '\'' || *at == '"')
                quote = (char)(quote ? '\0' : *at);
            else
                g_string_append_c(word, *at);
        }
        if (quote)
            return skep_fail_at(error, SKEP_ERROR_SYNTAX, command->statement->pos,
                                "a quote is not closed in dfs %s", command->statement->text);
        skep_arena_append(command->arena, words->names, words->n_names,
                          skep_arena_strdup(command->arena, word->str));
    }
    return true;
}

static const SkepDfsVerb *find_verb(const char *word) {
    static const SkepDfsVerb *const families[] = {skep_dfs_listing_verbs, skep_dfs_reading_verbs,
                                                  skep_dfs_changing_verbs, skep_dfs_copying_verbs};
    for (size_t i = 0; *word == '-' && i < G_N_ELEMENTS(families); i++)
        for (const SkepDfsVerb *verb = families[i]; verb->name; verb++)
            if (g_str_equal(verb->name, word + 1))
                return verb;
    return NULL;
}

/* Options end at the first other word. A mode such as -w is none. */
static bool sort_words(SkepDfs *dfs, SkepNameList words, GError **error) {
    const SkepDfsVerb *verb = dfs->verb;
    g_auto(GStrv) known = g_strsplit(verb->options, " ", -1);
    if (verb->implied)
        skep_arena_append(dfs->arena, dfs->options.names, dfs->options.n_names, verb->implied);
    uint32_t i = 1;
    for (; i < words.n_names && words.names[i][0] == '-'; i++) {
        const char *word = words.names[i];
        if (g_strv_contains((const char *const *)known, word + 1))
            skep_arena_append(dfs->arena, dfs->options.names, dfs->options.n_names, word + 1);
        else if (g_str_equal(verb->name, "chmod") && skep_fs_changed_mode(word, 0, false) != SKEP_NO_MODE)
            break;
        else
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The option %s of dfs -%s is not supported", word,
                             verb->name);
    }
    for (; i < words.n_names; i++)
        skep_arena_append(dfs->arena, dfs->arguments.names, dfs->arguments.n_names, words.names[i]);
    uint32_t n_given = dfs->arguments.n_names;
    if (n_given >= verb->min_arguments && (!verb->max_arguments || n_given <= verb->max_arguments))
        return true;
    bool is_short = n_given < verb->min_arguments;
    return skep_fail(error, SKEP_ERROR_SEMANTIC, "-%s: %s arguments: expected %u but got %u", verb->name,
                     is_short ? "Not enough" : "Too many",
                     is_short ? verb->min_arguments : verb->max_arguments, n_given);
}

static bool compile(SkepCommand *command, GError **error) {
    SkepNameList words = {0};
    if (!check_later_lines(command->statement, error) || !split_words(command, &words, error))
        return false;
    if (!words.n_names)
        return skep_fail_at(error, SKEP_ERROR_SYNTAX, command->statement->pos,
                            "dfs needs a command, such as -ls");
    SkepDfs *dfs = command->details = skep_arena_new0(command->arena, SkepDfs, 1);
    *dfs = (SkepDfs){.command = command, .arena = command->arena, .verb = find_verb(words.names[0])};
    if (!dfs->verb)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "dfs %s is not supported", words.names[0]);
    command->result = skep_result_new_text("DFS Output", NULL);
    return sort_words(dfs, words, error);
}

static bool execute(SkepCommand *command, GError **error) {
    SkepDfs *dfs = command->details;
    return dfs->verb->run(dfs, error);
}

const SkepCommandKind skep_dfs_command = {compile, execute, .may_block = true};

bool skep_dfs_has(const SkepDfs *dfs, const char *option) {
    for (uint32_t i = 0; i < dfs->options.n_names; i++)
        if (g_str_equal(dfs->options.names[i], option))
            return true;
    return false;
}

bool skep_dfs_fail(const SkepDfs *dfs, const char *shown, const char *cause, GError **error) {
    g_autofree char *valid = g_utf8_make_valid(shown, -1);
    return skep_fail(error, SKEP_ERROR_IO, "%s: `%s': %s", dfs->verb->name, valid, cause);
}

bool skep_dfs_fail_output(const SkepDfs *dfs, GError **error) {
    return skep_fail(error, SKEP_ERROR_LIMIT, "dfs -%s would give more than %zu MB", dfs->verb->name,
                     SKEP_DFS_MAX_OUTPUT_BYTES >> 20);
}

bool skep_dfs_print(SkepDfs *dfs, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    dfs->n_output_bytes += strlen(valid) + sizeof(SkepValue);
    if (dfs->n_output_bytes > SKEP_DFS_MAX_OUTPUT_BYTES)
        return skep_dfs_fail_output(dfs, error);
    skep_result_add_text(dfs->command->result, valid);
    return true;
}
