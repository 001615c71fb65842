/* The shell itself (client/shell/) knows only URLs. This finds it one for a home. */
#include "server/sql_command.h"

#include "client/shell/run.h"
#include "server/home_server.h"
#include "storage/fs/relative.h"

#include <stdio.h>

static bool is_for_server(const char *key) {
    const SkepSetting *setting = skep_setting_find(key);
    return setting && (setting->flags & SKEP_SETTING_SERVER_ONLY);
}

/* Pairs of --hiveconf that a session cannot take. */
static bool give_server_settings(SkepConf *conf, const GPtrArray *pairs, GError **error) {
    for (guint i = 0; i < pairs->len; i += 2)
        if (is_for_server(pairs->pdata[i]) &&
            !skep_conf_set(conf, pairs->pdata[i], pairs->pdata[i + 1], error))
            return false;
    return true;
}

/* First, so that --hiveconf can name another. */
static bool add_own_folder(GPtrArray *pairs, GError **error) {
    g_autofree char *folder = g_get_current_dir();
    if (!g_utf8_validate(folder, -1, NULL))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The name of the current folder is not UTF-8");
    g_ptr_array_insert(pairs, 0, g_strdup(SKEP_FOLDER_KEY));
    g_ptr_array_insert(pairs, 1, g_steal_pointer(&folder));
    return true;
}

static int run_in_home(const SkepShellArguments *arguments, GError **error) {
    g_autoptr(SkepConf) conf = skep_conf_new();
    g_autoptr(SkepHome) home = skep_home_open(arguments->home, error);
    if (!home || !add_own_folder(arguments->settings, error) || !skep_home_load_settings(home, conf, error) ||
        !give_server_settings(conf, arguments->settings, error))
        return EXIT_FAILURE;
    g_autoptr(SkepHomeServer) server = skep_home_server_reach(home, conf, error);
    if (!server)
        return EXIT_FAILURE;
    GPtrArray *pairs = arguments->settings;
    for (guint end = pairs->len; end && skep_home_server_is_own(server); end -= 2)
        if (is_for_server(pairs->pdata[end - 2]))
            g_ptr_array_remove_range(pairs, end - 2, 2);
    return skep_shell_run(arguments, skep_home_server_url(server));
}

int skep_sql_command(char **words, GError **error) {
    g_auto(SkepShellArguments) arguments = {0};
    if (!skep_shell_arguments_parse(&arguments, words, error))
        return EXIT_FAILURE;
    if (arguments.wants_help)
        return fputs(skep_shell_usage, stdout) < 0;
    return arguments.url ? skep_shell_run(&arguments, arguments.url) : run_in_home(&arguments, error);
}
