/* Each command takes the rest of its line. */
#include "client/shell/commands.h"

#include "client/shell/printer.h"
#include "client/shell/terminal.h"

#include <unistd.h>

#define BLANKS " \t\n"

/* An array of the words, in which quotes keep blanks. */
static GStrv split_words(const char *text, int min_words, int max_words, GError **error) {
    g_auto(GStrv) words = NULL;
    int n_words = 0;
    if (*text && !g_shell_parse_argv(text, &n_words, &words, NULL))
        n_words = -1;
    if (n_words >= min_words && n_words <= max_words)
        return words ? g_steal_pointer(&words) : g_strdupv((char *[]){NULL});
    skep_set_error(error, SKEP_ERROR_SYNTAX, SKEP_NO_POS, "The command's arguments are wrong; see !help");
    return NULL;
}

static bool quit(SkepShell *shell, const char *rest G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    shell->is_leaving = true;
    return true;
}

static bool connect_to(SkepShell *shell, const char *rest, GError **error) {
    g_auto(GStrv) words = split_words(rest, 1, 4, error); /* the fourth is beeline's Java class */
    g_auto(SkepTarget) target = {0};
    return words && skep_target_parse_url(&target, words[0], error) &&
           (!words[1] || (skep_target_set(&target, "user", words[1], error) &&
                          (!words[2] || skep_target_set(&target, "password", words[2], error)))) &&
           skep_shell_connect(shell, &target, error);
}

static bool reconnect(SkepShell *shell, const char *rest G_GNUC_UNUSED, GError **error) {
    return skep_shell_connect(shell, &shell->target, error);
}

static bool show_inquiry(SkepShell *shell, SkepInquiryKind kind, const char *rest, GError **error) {
    g_auto(GStrv) words = split_words(rest, kind != SKEP_INQUIRY_TABLES, 1, error);
    if (!words)
        return false;
    g_autofree char *pattern = g_ascii_strdown(words[0] ? words[0] : "%", -1);
    g_auto(GStrv) parts = g_strsplit(*pattern ? pattern : "%", ".", 2);
    SkepInquiry inquiry = {.kind = kind,
                           .schema = parts[1] ? parts[0] : shell->database,
                           .name = parts[1] ? parts[1] : parts[0]};
    int64_t start = g_get_monotonic_time();
    g_autoptr(SkepJob) job = skep_job_inquire(shell->client, &inquiry, error);
    return job && skep_shell_show(shell, job, &shell->preferences, start, error);
}

static bool tables(SkepShell *shell, const char *rest, GError **error) {
    return show_inquiry(shell, SKEP_INQUIRY_TABLES, rest, error);
}

static bool columns(SkepShell *shell, const char *rest, GError **error) {
    return show_inquiry(shell, SKEP_INQUIRY_COLUMNS, rest, error);
}

static bool primary_keys(SkepShell *shell, const char *rest, GError **error) {
    return show_inquiry(shell, SKEP_INQUIRY_PRIMARY_KEYS, rest, error);
}

static bool describe_server(SkepShell *shell, const char *rest G_GNUC_UNUSED, GError **error) {
    g_autofree char *name = skep_client_info(shell->client, SKEP_INFO_DBMS_NAME, error);
    g_autofree char *version = name ? skep_client_info(shell->client, SKEP_INFO_DBMS_VERSION, error) : NULL;
    const SkepTarget *server = skep_client_target(shell->client);
    if (version)
        skep_say("%s %s at %s:%d, as %s", name, version, skep_target_host(server), skep_target_port(server),
                 shell->target.user);
    return version != NULL;
}

static bool set(SkepShell *shell, const char *rest, GError **error) {
    if (!*rest) {
        g_autofree char *text = skep_preferences_describe(&shell->preferences);
        return skep_print_text(text, error);
    }
    g_auto(GStrv) words = split_words(rest, 2, 2, error);
    return words && skep_preferences_set(&shell->preferences, words[0], words[1], error);
}

static bool set_format(SkepShell *shell, const char *rest, GError **error) {
    return skep_preferences_set(&shell->preferences, "outputformat", rest, error);
}

static bool run(SkepShell *shell, const char *rest, GError **error) {
    g_auto(GStrv) words = split_words(rest, 1, 1, error);
    return words && skep_shell_run_file(shell, words[0]);
}

static bool run_program(SkepShell *shell G_GNUC_UNUSED, const char *rest, GError **error) {
    char *command[] = {"/bin/sh", "-c", (char *)rest, NULL};
    int status = 0;
    g_autoptr(GError) cause = NULL;
    return (g_spawn_sync(NULL, command, NULL,
                         isatty(STDIN_FILENO) ? G_SPAWN_CHILD_INHERITS_STDIN : G_SPAWN_DEFAULT, NULL, NULL,
                         NULL, NULL, &status, &cause) &&
            g_spawn_check_wait_status(status, &cause)) ||
           skep_fail(error, SKEP_ERROR_IO, "%s", cause->message);
}

static bool help(SkepShell *shell, const char *rest, GError **error);

typedef struct {
    const char *name;
    bool (*run)(SkepShell *shell, const char *rest, GError **error);
    const char *arguments, *summary; /* a synonym has none */
} Command;

// clang-format off
static const Command commands[] = {
    {"tables", tables, "[PATTERN]", "List tables; % matches anything, and DB.% those of another database"},
    {"columns", columns, "TABLE", "List a table's columns"},
    {.name = "describe", .run = columns},
    {"primarykeys", primary_keys, "TABLE", "List a table's primary key"},
    {"outputformat", set_format, "FORMAT", "Choose table, vertical, csv2, tsv2, dsv, json..."},
    {"set", set, "[NAME VALUE]", "List the shell's options, or change one"},
    {"run", run, "FILE", "Run a script"},
    {.name = "source", .run = run},
    {"sh", run_program, "COMMAND", "Run a command of the operating system"},
    {"connect", connect_to, "URL [USER [PASSWORD]]", "Go to another server"},
    {"reconnect", reconnect, "", "Start a new session"},
    {"dbinfo", describe_server, "", "Show the server's name and version"},
    {"help", help, "", "Show this list"},
    {"quit", quit, "", "Leave; so does Ctrl-D"},
    {.name = "exit", .run = quit},
};
// clang-format on

static bool help(SkepShell *shell G_GNUC_UNUSED, const char *rest G_GNUC_UNUSED, GError **error) {
    g_autoptr(GString) text =
        g_string_new("End a statement with ; or, to see a column on each line, with \\G.\n"
                     "Tab completes a name, Ctrl-R searches the history, and Ctrl-C cancels.\n\n");
    for (const Command *command = commands; command < commands + G_N_ELEMENTS(commands); command++)
        if (command->summary)
            g_string_append_printf(text, "!%s %-*s %s\n", command->name, 29 - (int)strlen(command->name),
                                   command->arguments, command->summary);
    return skep_print_text(text->str, error);
}

const char *skep_command_name(size_t index) {
    return index < G_N_ELEMENTS(commands) ? commands[index].name : NULL;
}

/* Moves `*text` on to the arguments. */
static const Command *find(const char **text) {
    const char *name = *text;
    size_t length = strcspn(name, BLANKS), n_found = 0;
    const Command *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_ascii_strncasecmp(commands[i].name, name, length) == 0) {
            found = &commands[i];
            n_found++;
        }
    }
    *text += length + strspn(name + length, BLANKS);
    return n_found == 1 ? found : NULL;
}

bool skep_shell_command(SkepShell *shell, const char *text, GError **error) {
    const char *rest = text;
    const Command *command = find(&rest);
    return command ? command->run(shell, rest, error)
                   : skep_fail(error, SKEP_ERROR_SYNTAX, "There is no command !%.*s; see !help",
                               (int)strcspn(text, BLANKS), text);
}

bool skep_is_shell_statement(const char *text) {
    return skep_after_word(text, "source") || g_ascii_strcasecmp(text, "quit") == 0 ||
           g_ascii_strcasecmp(text, "exit") == 0;
}
