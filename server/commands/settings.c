/* SET and RESET. */
#include "server/commands/command.h"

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

static bool compile_set(SkepCommand *command, GError **error G_GNUC_UNUSED) {
    const char *text = command->statement->text;
    command->does_nothing = !strchr(text, '=');
    if (command->does_nothing)
        show_settings(command, text);
    return true;
}

static bool execute_set(SkepCommand *command, GError **error) {
    g_auto(GStrv) sides = g_strsplit(command->statement->text, "=", 2);
    return skep_session_set(command->request->session, g_strstrip(sides[0]), g_strstrip(sides[1]), error);
}

static bool execute_reset(SkepCommand *command, GError **error G_GNUC_UNUSED) {
    g_auto(GStrv) keys = g_strsplit_set(command->statement->text, " \t\r\n", -1);
    if (!*keys)
        skep_session_reset(command->request->session, NULL);
    for (char **key = keys; *key; key++)
        if (**key && !g_str_equal(*key, "-d"))
            skep_session_reset(command->request->session, *key);
    return true;
}

const SkepCommandKind skep_set_command = {compile_set, execute_set, .may_block = false};
const SkepCommandKind skep_reset_command = {.execute = execute_reset};
