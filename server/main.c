/* The `skep` program: its commands and their options. Any failure is one line on standard error. */
#include "conf/template.h"
#include "exec/worker/worker.h"
#include "server/auth/user_command.h"
#include "server/infer_command.h"
#include "server/maintenance.h"
#include "server/serve.h"
#include "server/sql_command.h"
#include "storage/fs/settings.h"

#include <stdio.h>
#include <string.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: skep COMMAND [--home DIR] [--port N] [--hiveconf KEY=VALUE]...\n"
    "\n"
    "Commands:\n"
    "  serve            Answer HiveServer2 clients until SIGTERM or SIGINT\n"
    "  sql              Run statements, or prompt for them; see skep sql --help\n"
    "  infer FOLDER     Print the CREATE TABLE statement for files; see skep infer --help\n"
    "  metastore init   Create the metastore's database and schema\n"
    "  metastore backup FILE\n"
    "                   Copy the metastore to a new file; servers may be running\n"
    "  metastore restore FILE [--replace]\n"
    "                   Load such a file into an empty metastore, or in place of what it holds\n"
    "  trash list       List what DROP, TRUNCATE and overwrites have removed\n"
    "  trash restore ID [--replace | --append]\n"
    "                   Bring one of those back; newer files go to the trash, or stay\n"
    "  user add NAME [--admin] | passwd NAME | remove NAME | list\n"
    "                   Manage the password file; a password is asked for, or read from standard input\n"
    "  settings [xml]   List the settings and their defaults, or print a hive-site.xml to fill in\n"
    "\n"
    "Options:\n"
    "  --home DIR             The folder of hive-site.xml, the metastore and the warehouse\n"
    "                         (default: ~/.local/share/skep)\n"
    "  --port N               The port to listen on (default: 10000; 0 takes a free one)\n"
    "  --hiveconf KEY=VALUE   A setting, which overrides hive-site.xml\n"
    "  --help, --version\n";

typedef struct {
    char *home, *port;
    GStrv settings;
    gboolean admin, replace, append, help, version;
} Options;

static void clear_options(Options *options) {
    g_free(options->home);
    g_free(options->port);
    g_strfreev(options->settings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, clear_options)

/* Leaves the command's words in `argv`. Values are taken as file names are, so that no locale recodes them.
 */
static bool parse_options(Options *options, int *argc, char ***argv, GError **error) {
    const GOptionEntry entries[] = {
        {.long_name = "home", .arg = G_OPTION_ARG_FILENAME, .arg_data = &options->home},
        {.long_name = "port", .arg = G_OPTION_ARG_FILENAME, .arg_data = &options->port},
        {.long_name = "hiveconf", .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &options->settings},
        {.long_name = "admin", .arg_data = &options->admin},
        {.long_name = "replace", .arg_data = &options->replace},
        {.long_name = "append", .arg_data = &options->append},
        {.long_name = "help", .short_name = 'h', .arg_data = &options->help},
        {.long_name = "version", .arg_data = &options->version},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    return g_option_context_parse(context, argc, argv, error);
}

static bool apply_options(const Options *options, SkepConf *conf, GError **error) {
    for (GStrv setting = options->settings; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        if (g_strv_length(parts) != 2 || !g_utf8_validate(*setting, -1, NULL))
            return skep_fail(error, SKEP_ERROR_SYNTAX, "--hiveconf takes KEY=VALUE, not '%s'", *setting);
        if (!skep_conf_set(conf, parts[0], parts[1], error))
            return false;
    }
    bool is_http = g_str_equal(skep_conf_choice(conf, "hive.server2.transport.mode"), "http");
    return !options->port ||
           skep_conf_set(conf, is_http ? "hive.server2.thrift.http.port" : "hive.server2.thrift.port",
                         options->port, error);
}

/* Without a command, it serves. */
static bool run_in_home(const SkepMaintenanceCommand *command, const char *argument, const Options *options,
                        GError **error) {
    g_autoptr(SkepConf) conf = skep_conf_new();
    g_autoptr(SkepHome) home = skep_home_open(options->home, error);
    if (!home || !skep_home_load_settings(home, conf, error) || !apply_options(options, conf, error))
        return false;
    skep_fs_configure(conf);
    if (!command)
        return skep_serve(home, conf, error);
    SkepCatalogOptions catalog;
    return skep_home_catalog_options(home, conf, &catalog, error) &&
           command->run(home, &catalog,
                        &(SkepMaintenanceOptions){conf, argument, options->replace, options->append}, error);
}

static int complain(int status, const char *message) {
    g_autofree char *line = g_strdelimit(g_strdup(message), "\r\n", ' ');
    fprintf(stderr, "skep: %s%s\n", line, status == EXIT_USAGE ? "; see skep --help" : "");
    return status;
}

int main(int argc, char **argv) {
    if (g_strcmp0(argv[1], "worker") == 0 && (argc == 2 || strcmp(argv[2], "--pipes") == 0))
        return skep_worker_main(argc > 2);

    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    if (g_strcmp0(argv[1], "sql") == 0) {
        int status = skep_sql_command(argv + 2, &error);
        return error ? complain(error->code == SKEP_ERROR_SYNTAX ? EXIT_USAGE : status, error->message)
                     : status;
    }
    if (g_strcmp0(argv[1], "infer") == 0) {
        if (skep_infer_command(argc - 1, argv + 1, &error))
            return 0;
        bool is_misused = error->domain == G_OPTION_ERROR || error->code == SKEP_ERROR_SYNTAX;
        return complain(is_misused ? EXIT_USAGE : EXIT_FAILED, error->message);
    }
    if (!parse_options(&options, &argc, &argv, &error))
        return complain(EXIT_USAGE, error->message);
    g_autofree char *command = g_strjoinv(" ", argv + 1);
    const SkepMaintenanceCommand *maintenance = skep_maintenance_find(argv + 1);
    if (options.help || strcmp(command, "help") == 0) {
        fputs(usage, stdout);
    } else if (options.version) {
        puts("skep " SKEP_VERSION);
    } else if (strcmp(command, "settings") == 0 || strcmp(command, "settings xml") == 0) {
        g_autofree char *text = argc > 2 ? skep_settings_template() : skep_settings_table();
        fputs(text, stdout);
    } else if (strcmp(command, "serve") == 0) {
        run_in_home(NULL, NULL, &options, &error);
    } else if (g_strcmp0(argv[1], "user") == 0) {
        g_autoptr(SkepHome) home = skep_home_open(options.home, &error);
        if (home && !skep_user_command(skep_home_password_path(home), argv + 2, options.admin, &error) &&
            g_error_matches(error, SKEP_ERROR, SKEP_ERROR_SYNTAX))
            return complain(EXIT_USAGE, error->message);
    } else if (maintenance) {
        run_in_home(maintenance, argv[3], &options, &error);
    } else {
        g_autofree char *message = *command ? g_strdup_printf("Unknown command '%s'", command) : NULL;
        return complain(EXIT_USAGE, message ? message : "A command is needed");
    }
    return error ? complain(EXIT_FAILED, error->message) : 0;
}
