/* From the arguments to a connection, then through the scripts or to the prompt. */
#include "client/shell/run.h"

#include "client/shell/editor.h"
#include "client/shell/interrupt.h"
#include "client/shell/terminal.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define EXIT_SIGNALLED 128
#define MAX_PASSWORD_BYTES 4096

static bool read_password(SkepTarget *target, const char *path, GError **error) {
    char line[MAX_PASSWORD_BYTES] = "";
    FILE *file = fopen(path, "re");
    bool is_read = (file && (fgets(line, sizeof line, file) || !ferror(file))) ||
                   skep_fail_errno(error, "Cannot read %s", path);
    if (file)
        fclose(file);
    line[strcspn(line, "\r\n")] = '\0';
    return is_read && skep_target_set(target, "password", line, error);
}

static bool set_given(SkepTarget *target, const char *name, const char *value, GError **error) {
    return !value || skep_target_set(target, name, value, error);
}

static bool make_target(const SkepShellArguments *arguments, const char *url, SkepTarget *target,
                        GError **error) {
    if (!skep_target_parse_url(target, url, error))
        return false;
    for (guint i = 0; i < arguments->settings->len; i += 2)
        skep_target_add_setting(target, arguments->settings->pdata[i], arguments->settings->pdata[i + 1]);
    for (guint i = 0; i < arguments->variables->len; i += 2)
        skep_target_add_variable(target, arguments->variables->pdata[i], arguments->variables->pdata[i + 1]);
    return set_given(target, "user", arguments->user, error) &&
           set_given(target, "database", arguments->database, error) &&
           set_given(target, "password", arguments->password, error) &&
           (!arguments->password_file || read_password(target, arguments->password_file, error)) &&
           (!arguments->asks_password || skep_ask_password(target, error));
}

static bool run_script(SkepShell *shell, const SkepScript *script) {
    if (script->is_file)
        return g_str_equal(script->text, "-") ? skep_shell_run_stream(shell, stdin, "stdin")
                                              : skep_shell_run_file(shell, script->text);
    FILE *stream = fmemopen((char *)script->text, strlen(script->text), "r");
    bool goes_on = skep_shell_run_stream(shell, stream, NULL);
    fclose(stream);
    return goes_on;
}

static bool run_scripts(SkepShell *shell, const GArray *scripts) {
    for (guint i = 0; i < scripts->len; i++)
        if (!run_script(shell, &g_array_index(scripts, SkepScript, i)))
            return false;
    return true;
}

static void run_input(SkepShell *shell, const GArray *scripts) {
    if (scripts->len) {
        run_scripts(shell, scripts);
    } else if (!isatty(STDIN_FILENO)) {
        run_script(shell, &(SkepScript){"-", true});
    } else {
        if (!shell->preferences.is_silent)
            skep_say("skep " SKEP_VERSION ", connected to %s:%d. !help lists the commands.",
                     skep_target_host(skep_client_target(shell->client)),
                     skep_target_port(skep_client_target(shell->client)));
        skep_shell_converse(shell);
        shell->has_failed = false;
    }
}

int skep_shell_run(const SkepShellArguments *arguments, const char *url) {
    g_auto(SkepShell) shell = {.preferences = arguments->preferences};
    g_auto(SkepTarget) target = {0};
    g_autoptr(GError) error = NULL;
    signal(SIGPIPE, SIG_IGN); /* so that the session is closed first */
    if (!make_target(arguments, url, &target, &error) || !skep_shell_connect(&shell, &target, &error)) {
        skep_say("skep: %s", error->message);
        return EXIT_FAILURE;
    }
    if (run_scripts(&shell, arguments->first_scripts))
        run_input(&shell, arguments->scripts);
    if (shell.has_lost_reader)
        return EXIT_SIGNALLED + SIGPIPE;
    return skep_interrupts_pending() ? EXIT_SIGNALLED + SIGINT : shell.has_failed;
}
