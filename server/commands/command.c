/* Finding what a statement names, and filling in simple results. */
#include "server/commands/command.h"
#include "planner/parser/parser.h"
#include "server/commands/name_pattern.h"

enum { ALTER_TABLE_OF_VIEW = 10131, ALTER_VIEW_OF_TABLE = 10132 };

bool skep_forgive(GError *failure, bool forgives, int code, GError **error) {
    if (forgives && g_error_matches(failure, SKEP_ERROR, code))
        g_clear_error(&failure);
    if (!failure)
        return true;
    g_propagate_error(error, failure);
    return false;
}

static const char *database_name(const SkepBindContext *context, const SkepName *name) {
    return name->text ? name->text : context->environment->database;
}

bool skep_find_database(SkepBindContext *context, const SkepName *name, bool may_be_missing,
                        const SkepDatabase **out, GError **error) {
    GError *failure = NULL;
    *out = skep_catalog_database(context->catalog, database_name(context, name), context->arena, &failure);
    skep_error_locate(&failure, name->pos);
    return skep_forgive(failure, may_be_missing, SKEP_ERROR_NO_DATABASE, error);
}

bool skep_find_table(SkepBindContext *context, const SkepTableName *name, bool may_be_missing,
                     const SkepTable **out, GError **error) {
    GError *failure = NULL;
    *out = skep_catalog_table(context->catalog, database_name(context, &name->database), name->name.text,
                              context->arena, &failure);
    if (!may_be_missing && g_error_matches(failure, SKEP_ERROR, SKEP_ERROR_NO_TABLE)) {
        SkepHint hint = {.wanted = name->name.text};
        skep_hint_tables(context, database_name(context, &name->database), &hint);
        /* PyHive's has_table() looks for these words, and the name as it sent it. */
        g_autofree char *typed = name->database.text
                                     ? g_strjoin(".", name->database.spelling, name->name.spelling, NULL)
                                     : g_strdup(name->name.spelling);
        g_clear_error(&failure);
        skep_set_error(&failure, SKEP_ERROR_NO_TABLE, SKEP_NO_POS, "Table not found %s%s", typed,
                       skep_hint_text(context->arena, &hint));
    }
    skep_error_locate(&failure, name->database.text ? name->database.pos : name->name.pos);
    return skep_forgive(failure, may_be_missing, SKEP_ERROR_NO_TABLE, error);
}

bool skep_command_find_table(SkepCommand *command, GError **error) {
    return skep_find_table(&command->context, &command->statement->table, false, &command->table, error);
}

bool skep_command_find_altered(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_table(command, error))
        return false;
    if (command->table->is_index)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "To alter the table of an index you need to use the ALTER INDEX command.");
    if (statement->is_view == (command->table->kind == SKEP_TABLE_VIEW))
        return true;
    return skep_fail_at(error, statement->is_view ? ALTER_VIEW_OF_TABLE : ALTER_TABLE_OF_VIEW,
                        statement->table.name.pos, "To alter a %s command.",
                        statement->is_view ? "base table you need to use the ALTER TABLE"
                                           : "view you need to use the ALTER VIEW");
}

bool skep_command_compile_query(SkepCommand *command, const char *sql, GError **error) {
    g_autoptr(GError) failure = NULL; /* its place is in text that the user cannot see */
    const SkepStatement *query = skep_parse(command->arena, sql, &failure);
    command->query =
        query ? skep_query_command_compile(command->request, &command->context, query, &failure) : NULL;
    return command->query ||
           skep_fail_at(error, failure->code, command->statement->pos, "%s", failure->message);
}

bool skep_command_show_names(SkepCommand *command, const char *heading, SkepNameList list) {
    g_auto(GStrv) pattern = skep_name_pattern_new(command->statement->pattern);
    command->result = skep_result_new_text(heading, NULL);
    for (uint32_t i = 0; i < list.n_names; i++)
        if (skep_name_pattern_matches(pattern, list.names[i]))
            skep_result_add_text(command->result, list.names[i]);
    return true;
}

void skep_command_add_line(SkepCommand *command, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    skep_result_add_text(command->result, line);
}

bool skep_command_ignores_missing(const SkepCommand *command) {
    return command->statement->if_exists ||
           skep_conf_bool(command->request->conf, "hive.exec.drop.ignorenonexistent");
}

bool skep_add_ast_properties(SkepProperties *properties, SkepAstProperties added, SkepArena *arena,
                             GError **error) {
    SkepProperty *changes = skep_arena_new0(arena, SkepProperty, added.n);
    for (uint32_t i = 0; i < added.n; i++) {
        if (!added.items[i].value)
            return skep_fail(error, SKEP_ERROR_SEMANTIC, "The property '%s' needs a value",
                             added.items[i].key);
        changes[i] = (SkepProperty){added.items[i].key, added.items[i].value};
    }
    skep_properties_merge(properties, added.n, changes, arena);
    return true;
}

const char *skep_normal_location(const char *location, SkepArena *arena, GError **error) {
    const char *path = skep_fs_path(location, arena, error);
    return path ? skep_fs_location(path, arena) : NULL;
}
