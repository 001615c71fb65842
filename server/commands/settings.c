/* SET, RESET and SHOW CONF. */
#include "server/commands/command.h"
#include "storage/fs/relative.h"

static void show_settings(SkepCommand *command, const char *text) {
    const SkepConf *conf = command->request->conf;
    command->result = skep_result_new_text("set", NULL);
    if (!*text || g_str_equal(text, "-v")) {
        g_autoptr(GPtrArray) lines = skep_conf_list(conf, *text);
        for (guint i = 0; i < lines->len; i++)
            skep_result_add_text(command->result, lines->pdata[i]);
        return;
    }
    const char *value = skep_conf_show(conf, text);
    skep_result_add_text(command->result, value ? skep_arena_printf(command->arena, "%s=%s", text, value)
                                                : skep_arena_printf(command->arena, "%s is undefined", text));
}

/* What follows the words of SET TIME ZONE, or NULL for any other SET. */
static char *zone_to_set(SkepCommand *command) {
    g_auto(GStrv) parts =
        g_regex_split_simple("^time\\s+zone\\s+", command->statement->text, G_REGEX_CASELESS, 0);
    return g_strv_length(parts) == 2
               ? skep_arena_strdup(command->arena, g_strstrip(g_strdelimit(parts[1], "'", ' ')))
               : NULL;
}

static bool compile_set(SkepCommand *command, GError **error G_GNUC_UNUSED) {
    const char *text = command->statement->text;
    command->does_nothing = !strchr(text, '=') && !zone_to_set(command);
    if (command->does_nothing)
        show_settings(command, text);
    return true;
}

static bool execute_set(SkepCommand *command, GError **error) {
    const char *zone = zone_to_set(command);
    if (zone)
        return skep_session_set(command->request->session, "hive.local.time.zone", zone, error);
    g_auto(GStrv) sides = g_strsplit(command->statement->text, "=", 2);
    return skep_session_set(command->request->session, g_strstrip(sides[0]), g_strstrip(sides[1]), error);
}

static bool execute_reset(SkepCommand *command, GError **error) {
    g_auto(GStrv) keys = g_strsplit_set(command->statement->text, " \t\r\n", -1);
    if (!*keys) {
        const char *folder = skep_conf_text(command->request->conf, SKEP_FOLDER_KEY);
        skep_session_reset(command->request->session, NULL);
        return !*folder || skep_session_set(command->request->session, SKEP_FOLDER_KEY, folder, error);
    }
    for (char **key = keys; *key; key++)
        if (**key && !g_str_equal(*key, "-d"))
            skep_session_reset(command->request->session, *key);
    return true;
}

static bool show_conf(SkepCommand *command, GError **error) {
    static const char *const type_names[] = {[SKEP_SETTING_TEXT] = "STRING",
                                             [SKEP_SETTING_BOOL] = "BOOLEAN",
                                             [SKEP_SETTING_INT] = "INT",
                                             [SKEP_SETTING_BYTES] = "STRING(SIZE)",
                                             [SKEP_SETTING_DURATION] = "STRING(TIME)",
                                             [SKEP_SETTING_CHOICE] = "STRING",
                                             [SKEP_SETTING_TIME_ZONE] = "STRING"};
    const char *key = command->statement->text;
    const SkepSetting *setting = skep_setting_find(key);
    if (!setting && !g_str_has_prefix(key, "hive."))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "invalid configuration name %s", key);
    command->result = skep_result_new_text("default", "type", "desc", NULL);
    if (setting)
        skep_result_add_text(command->result, setting->fallback, type_names[setting->kind], setting->summary);
    else
        skep_result_add_text(command->result, "", "STRING",
                             "skep accepts this setting and does not act on it.");
    return true;
}

const SkepCommandKind skep_show_conf_command = {.compile = show_conf};
const SkepCommandKind skep_set_command = {compile_set, execute_set, .may_block = false};
const SkepCommandKind skep_reset_command = {.execute = execute_reset};
