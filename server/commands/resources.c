/* ADD, LIST and DELETE of files and jars. Each is used where it lies, as it is when a query starts. */
#include "server/commands/command.h"
#include "server/commands/session_state.h"
#include "storage/fs/relative.h"

static SkepResourceKind kind_of(const SkepCommand *command) {
    SkepStatementKind kind = command->statement->kind;
    return kind >= SKEP_STATEMENT_ADD_JARS && kind <= SKEP_STATEMENT_LIST_JARS ? SKEP_RESOURCE_JAR
                                                                               : SKEP_RESOURCE_FILE;
}

/* Paths are separated by spaces, and may be in quotes. */
static bool read_paths(SkepCommand *command, SkepNameList *paths, GError **error) {
    const char *text = command->statement->text;
    g_auto(GStrv) words = NULL;
    if (*text && !g_shell_parse_argv(text, NULL, &words, NULL))
        return skep_fail_at(error, SKEP_ERROR_SYNTAX, command->statement->pos, "a quote is not closed in %s",
                            text);
    for (char **word = words; word && *word; word++) {
        const char *location = skep_anchor_local(command->request->conf, *word, command->arena);
        const char *path = skep_fs_path(location, command->arena, error);
        if (!path)
            return false;
        skep_arena_append(command->arena, paths->names, paths->n_names, path);
    }
    return true;
}

static bool execute_add(SkepCommand *command, GError **error) {
    SkepNameList paths = {0};
    if (!read_paths(command, &paths, error))
        return false;
    if (!paths.n_names)
        return skep_fail_at(error, SKEP_ERROR_SYNTAX, command->statement->pos, "ADD %s needs a path",
                            kind_of(command) == SKEP_RESOURCE_JAR ? "JAR" : "FILE");
    for (uint32_t i = 0; i < paths.n_names; i++) {
        SkepFileKind found;
        if (!skep_fs_stat(paths.names[i], &found, NULL, error))
            return false;
        if (found == SKEP_FS_ABSENT)
            return skep_fail(error, SKEP_ERROR_SEMANTIC, "%s does not exist", paths.names[i]);
    }
    for (uint32_t i = 0; i < paths.n_names; i++) {
        if (!skep_session_set_resource(command->request->session, kind_of(command), paths.names[i], true,
                                       error))
            return false;
        skep_request_log(command->request, SKEP_LOG_INFO, "Added resources: [%s]", paths.names[i]);
    }
    return true;
}

static bool execute_delete(SkepCommand *command, GError **error) {
    SkepNameList paths = {0};
    if (!read_paths(command, &paths, error))
        return false;
    if (!paths.n_names)
        paths = skep_session_resources(command->request->session, kind_of(command), command->arena);
    for (uint32_t i = 0; i < paths.n_names; i++)
        skep_session_set_resource(command->request->session, kind_of(command), paths.names[i], false, NULL);
    return true;
}

static bool list(SkepCommand *command, GError **error) {
    SkepNameList wanted = {0},
                 added = skep_session_resources(command->request->session, kind_of(command), command->arena),
                 shown = {0};
    if (!read_paths(command, &wanted, error))
        return false;
    for (uint32_t i = 0; i < added.n_names; i++) {
        bool is_wanted = !wanted.n_names;
        for (uint32_t j = 0; j < wanted.n_names; j++)
            is_wanted = is_wanted || g_str_equal(wanted.names[j], added.names[i]);
        if (is_wanted)
            skep_arena_append(command->arena, shown.names, shown.n_names, added.names[i]);
    }
    return skep_command_show_names(command, "resource", shown);
}

const SkepCommandKind skep_add_files_command = {.execute = execute_add};
const SkepCommandKind skep_delete_files_command = {.execute = execute_delete};
const SkepCommandKind skep_list_files_command = {.compile = list};
