/* By hand, since beeline's forms are not GOption's: any letter case, a flag with or without =true, and a -p
 * whose value may be left out. */
#include "client/shell/arguments.h"

#include <string.h>

const char skep_shell_usage[] =
    "Usage: skep sql [-u URL | --home DIR] [-e SQL | -f FILE]... [OPTION]...\n"
    "\n"
    "Runs statements from -e, -f or standard input, or else prompts for them.\n"
    "\n"
    "  -u URL                 A HiveServer2, as jdbc:hive2://HOST:PORT/DATABASE or HOST:PORT\n"
    "  --home DIR             The server of this folder, or else a private one that ends with the shell\n"
    "                         (default: ~/.local/share/skep)\n"
    "  -n USER                The user (default: your login)\n"
    "  -p [PASSWORD]          The password; without one it is asked for\n"
    "  -w FILE                A file whose first line is the password\n"
    "  --database NAME        The database to start in\n"
    "  -e SQL, -f FILE        Run these, in order, and leave\n"
    "  -i FILE                Run this first\n"
    "  --hiveconf KEY=VALUE   A setting\n"
    "  --hivevar NAME=VALUE   The value of ${NAME}\n"
    "  --outputformat=FORMAT  table, vertical, csv2, tsv2, dsv, csv, tsv, json, jsonfile, xmlattr or "
    "xmlelements\n"
    "  --showHeader=false     Leave out the names of columns\n"
    "  --silent, --verbose    Show only results and errors; show the server's log too\n"
    "  --force                Go on after an error\n"
    "  --timeout=SECONDS      Stop a statement that takes longer\n"
    "\n"
    "In the shell, !help lists the commands and !set the other options.\n";

void skep_shell_arguments_clear(SkepShellArguments *arguments) {
    g_free(arguments->password);
    g_free(arguments->url);
    g_clear_pointer(&arguments->first_scripts, g_array_unref);
    g_clear_pointer(&arguments->scripts, g_array_unref);
    g_clear_pointer(&arguments->settings, g_ptr_array_unref);
    g_clear_pointer(&arguments->variables, g_ptr_array_unref);
}

static bool add_pair(GPtrArray *pairs, const char *option, const char *pair, GError **error) {
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair || !g_utf8_validate(pair, -1, NULL))
        return skep_fail(error, SKEP_ERROR_SYNTAX, "%s takes KEY=VALUE, not '%s'", option, pair);
    g_ptr_array_add(pairs, g_strndup(pair, equals - pair));
    g_ptr_array_add(pairs, g_strdup(equals + 1));
    return true;
}

/* Copies the word, and blanks it from `secret` on. */
static void take_secret(char **copy, const char *word, char *secret) {
    g_free(*copy);
    *copy = g_strdup(word);
    if (secret)
        memset(secret, '*', strlen(secret));
}

static bool apply(SkepShellArguments *arguments, const char *option, char *value, GError **error) {
    const struct {
        const char *option, **text;
    } texts[] = {{"--home", &arguments->home},
                 {"-n", &arguments->user},
                 {"--database", &arguments->database},
                 {"-w", &arguments->password_file},
                 {"--password-file", &arguments->password_file}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (g_str_equal(option, texts[i].option)) {
            *texts[i].text = value;
            return true;
        }
    }
    if (g_str_equal(option, "--hiveconf"))
        return add_pair(arguments->settings, option, value, error);
    if (g_str_equal(option, "--hivevar"))
        return add_pair(arguments->variables, option, value, error);
    if (option[1] == '-')
        return skep_preferences_set(&arguments->preferences, option + 2, value, error);
    if (option[1] == 'u')
        take_secret(&arguments->url, value, strcasestr(value, "password="));
    else if (option[1] == 'p')
        take_secret(&arguments->password, value, value);
    else
        g_array_append_vals(option[1] == 'i' ? arguments->first_scripts : arguments->scripts,
                            &(SkepScript){value, option[1] != 'e'}, 1);
    return true;
}

static bool takes_value(const char *option) {
    static const char *const own[] = {"--home",     "--database", "--password-file",
                                      "--hiveconf", "--hivevar",  NULL};
    return option[1] != '-' || g_strv_contains(own, option) || !skep_preference_is_flag(option + 2);
}

/* Scripts that were written for the hive program have these. */
static char *modern_spelling(char *word) {
    static char *const pairs[][2] = {{"-hiveconf", "--hiveconf"},
                                     {"-hivevar", "--hivevar"},
                                     {"--define", "--hivevar"},
                                     {"-S", "--silent"},
                                     {"-v", "--verbose"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (g_str_equal(word, pairs[i][0]))
            return pairs[i][1];
    return word;
}

/* Moves on past the option and its value. */
static bool parse_option(SkepShellArguments *arguments, char ***rest, GError **error) {
    char *word = modern_spelling(*(*rest)++), *next = **rest;
    bool is_long = g_str_has_prefix(word, "--");
    char *equals = is_long ? strchr(word, '=') : NULL;
    g_autofree char *option = g_strndup(word, equals ? (size_t)(equals - word) : strlen(word));
    if (g_str_equal(word, "--help") || g_str_equal(word, "-h"))
        return arguments->wants_help = true;
    if (g_str_equal(word, "-p") && (!next || *next == '-'))
        return arguments->asks_password = true;
    if (*word != '-')
        return skep_fail(error, SKEP_ERROR_SYNTAX, "Statements follow -e, a script -f, and a URL -u");
    if (!is_long && (strlen(word) != 2 || !strchr("unpwefi", word[1])))
        return skep_fail(error, SKEP_ERROR_SYNTAX, "Unknown option '%.2s%s'", word,
                         strlen(word) > 2 ? "..." : "");
    if (equals || !takes_value(option))
        return apply(arguments, option, equals ? equals + 1 : "true", error);
    return next ? apply(arguments, option, *(*rest)++, error)
                : skep_fail(error, SKEP_ERROR_SYNTAX, "%s needs a value", option);
}

bool skep_shell_arguments_parse(SkepShellArguments *arguments, char **words, GError **error) {
    *arguments = (SkepShellArguments){.preferences = skep_preferences_default(),
                                      .first_scripts = g_array_new(FALSE, FALSE, sizeof(SkepScript)),
                                      .scripts = g_array_new(FALSE, FALSE, sizeof(SkepScript)),
                                      .settings = g_ptr_array_new_with_free_func(g_free),
                                      .variables = g_ptr_array_new_with_free_func(g_free)};
    while (*words)
        if (!parse_option(arguments, &words, error))
            return false;
    return !arguments->url || !arguments->home ||
           skep_fail(error, SKEP_ERROR_SYNTAX, "Give -u or --home, not both");
}
