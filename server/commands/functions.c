/* CREATE and DROP of functions and macros, and the statements that list and describe functions. */
#include "planner/binder/hive_classes.h"
#include "planner/parser/lexer.h"
#include "planner/parser/parser.h"
#include "server/commands/command.h"
#include "server/commands/quoting.h"
#include "server/commands/session_state.h"
#include "server/commands/user_code.h"

enum { DROP_OF_BUILTIN = 10301, MAX_RESOURCES = 1000 };

static const SkepMacro *find_temporary(const SkepCommand *command, const char *name) {
    return command->context.macros ? g_hash_table_lookup(command->context.macros, name) : NULL;
}

/* As "database.name". */
static const char *qualified(const SkepCommand *command, const char *name) {
    return strchr(name, '.')
               ? name
               : skep_arena_printf(command->arena, "%s.%s", command->request->environment.database, name);
}

/* The permanent function of that name; it has no class if there is none. */
static bool find_permanent(const SkepCommand *command, const char *name, SkepFunctionDefinition *out,
                           GError **error) {
    g_auto(GStrv) parts = g_strsplit(qualified(command, name), ".", 2);
    return skep_catalog_function(command->catalog, parts[0], parts[1], command->arena, out, error);
}

/* Has a worker load a user's code. */
static const SkepUserManual *inspect(const SkepCommand *command, bool is_temporary,
                                     const SkepFunctionDefinition *definition, GError **error) {
    const char *name = command->statement->text;
    SkepCodeHost *host = command->context.host;
    return host->inspect(host, is_temporary ? name : qualified(command, name), definition, error);
}

/* As absolute URIs, which mean the same to every session and to Hive. */
static bool read_resources(const SkepCommand *command, SkepFunctionDefinition *definition, GError **error) {
    const SkepStatement *statement = command->statement;
    if (statement->properties.n > MAX_RESOURCES)
        return skep_fail_at(error, SKEP_ERROR_LIMIT, statement->pos,
                            "A function may have at most %d resources", MAX_RESOURCES);
    for (uint32_t i = 0; i < statement->properties.n; i++) {
        const struct SkepAstProperty *written = &statement->properties.items[i];
        const char *path = skep_resource_path(command, written->value, error);
        if (!path)
            return false;
        struct SkepFunctionResource resource = {g_str_equal(written->key, "jar")    ? SKEP_RESOURCE_JAR
                                                : g_str_equal(written->key, "file") ? SKEP_RESOURCE_FILE
                                                                                    : SKEP_RESOURCE_ARCHIVE,
                                                skep_fs_location(path, command->arena)};
        skep_arena_append(command->arena, definition->resources, definition->n_resources, resource);
    }
    return true;
}

/* It must bind, use each of its parameters, and name each once. */
static bool check_macro(SkepCommand *command, const SkepMacro *macro, GError **error) {
    g_autoptr(GHashTable) unused = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) tokens = skep_lex(command->arena, macro->body, NULL);
    for (guint i = 0; i < tokens->len; i++) {
        const SkepToken *token = &g_array_index(tokens, SkepToken, i);
        if (token->kind == SKEP_TOKEN_WORD || token->kind == SKEP_TOKEN_QUOTED) {
            g_autofree char *lower = g_ascii_strdown(token->text, -1);
            g_hash_table_add(unused, skep_arena_strdup(command->arena, lower));
        }
    }
    g_autoptr(GString) call = g_string_new(NULL);
    g_string_printf(call, "SELECT %s(", skep_quote_name("new macro", command->arena));
    for (uint32_t i = 0; i < macro->n_parameters; i++) {
        if (!g_hash_table_remove(unused, macro->parameters[i].name))
            return skep_fail_at(
                error, SKEP_ERROR_SEMANTIC, command->statement->create.columns.items[i].name.pos,
                "The macro's parameter %s is not used, or is named twice", macro->parameters[i].name);
        g_string_append(call, i ? ", NULL" : "NULL");
    }
    SkepBindContext *context = &command->context;
    if (!context->macros)
        context->macros = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(context->macros, "new macro", (void *)macro);
    g_autoptr(GError) failure = NULL;
    const SkepAstQuery *query = skep_parse_query(command->arena, g_string_append_c(call, ')')->str, &failure);
    return (query && skep_bind_query(context, query, &failure)) ||
           skep_fail_at(error, failure->code, command->statement->pos, "%s", failure->message);
}

static bool compile_create(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    const SkepAstColumns *columns = &statement->create.columns;
    if (statement->create.temporary && strchr(statement->text, '.'))
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->pos,
                            "Temporary function cannot be created with a qualified name.");
    SkepField *parameters = skep_arena_new0(command->arena, SkepField, columns->n);
    for (uint32_t i = 0; i < columns->n; i++)
        parameters[i] = (SkepField){columns->items[i].name.text, columns->items[i].type};
    SkepMacro macro = {columns->n, parameters, statement->body, {.class_name = statement->class_name}};
    if (!read_resources(command, &macro.function, error))
        return false;
    command->details = skep_arena_copy(command->arena, &macro, sizeof macro);
    return !macro.body || check_macro(command, command->details, error);
}

static bool compile_drop(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    const char *name = statement->text;
    SkepFunctionDefinition stored = {0};
    if (!statement->create.temporary && !find_permanent(command, name, &stored, error))
        return false;
    if (statement->create.temporary ? find_temporary(command, name) != NULL : stored.class_name != NULL)
        return true;
    if (skep_builtin_find(name))
        return skep_fail_at(error, DROP_OF_BUILTIN, statement->pos, "Cannot drop native function %s", name);
    command->does_nothing = true;
    return skep_command_ignores_missing(command) ||
           skep_fail_at(error, SKEP_ERROR_NO_FUNCTION, statement->pos, "Invalid function %s", name);
}

/* `macro` is NULL to drop it. */
static bool store(const SkepCommand *command, const SkepMacro *macro, GError **error) {
    const SkepStatement *statement = command->statement;
    if (statement->create.temporary)
        return skep_session_set_macro(command->request->session, statement->text, macro, error);
    g_auto(GStrv) parts = g_strsplit(qualified(command, statement->text), ".", 2);
    return skep_catalog_store_function(command->catalog, parts[0], parts[1], macro ? &macro->function : NULL,
                                       command->request->environment.user, error);
}

/* As in Hive, so that the next function of those jars needs no USING. */
static bool add_jars(const SkepCommand *command, const SkepFunctionDefinition *definition, GError **error) {
    for (uint32_t i = 0; i < definition->n_resources; i++) {
        if (definition->resources[i].kind != SKEP_RESOURCE_JAR)
            continue;
        const char *path = skep_resource_path(command, definition->resources[i].location, error);
        if (!path ||
            !skep_session_set_resource(command->request->session, SKEP_RESOURCE_JAR, path, true, error))
            return false;
    }
    return true;
}

static bool execute_create(SkepCommand *command, GError **error) {
    const SkepMacro *macro = command->details;
    bool has_code = !macro->body && !skep_builtin_for_class(macro->function.class_name);
    bool is_temporary = command->statement->create.temporary;
    return (!has_code || inspect(command, is_temporary, &macro->function, error)) &&
           (!is_temporary || add_jars(command, &macro->function, error)) && store(command, macro, error);
}

static bool execute_drop(SkepCommand *command, GError **error) {
    return store(command, NULL, error);
}

static bool show_functions(SkepCommand *command, GError **error) {
    SkepProperties all;
    if (!skep_session_callables(command->request->session, command->arena, &all, error))
        return false;
    SkepNameList list = {0};
    for (uint32_t i = 0; i < all.n_items; i++)
        skep_arena_append(command->arena, list.names, list.n_names, all.items[i].key);
    return skep_command_show_names(command, "tab_name", list);
}

/* A row for each line. */
static void add_help(SkepCommand *command, const char *help) {
    g_autoptr(GString) text = g_string_new(help);
    g_string_replace(text, "_FUNC_", command->statement->text, 0);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++)
        skep_command_add_line(command, "%s", *line);
}

static bool add_documentation(SkepCommand *command, const SkepFunctionManual *builtin, bool is_temporary,
                              const SkepFunctionDefinition *definition, GError **error) {
    bool is_extended = command->statement->extended;
    const SkepUserManual *own = &(SkepUserManual){0};
    if (!builtin && definition->class_name && !(own = inspect(command, is_temporary, definition, error)))
        return false;
    if (builtin)
        skep_command_add_line(command, "%s - %s", builtin->usage, builtin->summary);
    else if (own->help)
        add_help(command, own->help);
    else
        skep_command_add_line(command, "There is no documentation for function '%s'",
                              command->statement->text);
    if (is_extended && own->help && own->extended_help)
        add_help(command, own->extended_help);
    if (is_extended && builtin && builtin->example && builtin->result) {
        skep_command_add_line(command, "Example:");
        skep_command_add_line(command, "  > SELECT %s;", builtin->example);
        skep_command_add_line(command, "  %s", builtin->result);
    }
    return true;
}

static bool describe_function(SkepCommand *command, GError **error) {
    const char *name = command->statement->text;
    const SkepMacro *temporary = find_temporary(command, name);
    const SkepFunctionManual *builtin = temporary ? NULL : skep_builtin_find(name);
    SkepFunctionDefinition definition = temporary ? temporary->function : (SkepFunctionDefinition){0};
    if (!temporary && !builtin && !find_permanent(command, name, &definition, error))
        return false;
    if (definition.class_name)
        builtin = skep_builtin_for_class(definition.class_name);
    command->result = skep_result_new_text("tab_name", NULL);
    if (!builtin && !temporary && !definition.class_name) {
        skep_command_add_line(command, "Function '%s' does not exist.", name);
        return true;
    }
    if (!add_documentation(command, builtin, temporary, &definition, error))
        return false;
    if (!command->statement->extended)
        return true;
    if (definition.class_name)
        skep_command_add_line(command, "Function class:%s", definition.class_name);
    skep_command_add_line(command, "Function type:%s",
                          temporary               ? "TEMPORARY"
                          : definition.class_name ? "PERSISTENT"
                                                  : "BUILTIN");
    for (uint32_t i = 0; i < definition.n_resources; i++)
        skep_command_add_line(command, "Resource:%s", definition.resources[i].location);
    return true;
}

const SkepCommandKind skep_create_function_command = {compile_create, execute_create, .may_block = true};
const SkepCommandKind skep_drop_function_command = {compile_drop, execute_drop, .may_block = false};
/* Each statement looks functions up in the metastore and checks their files, so there is nothing to reload.
 */
const SkepCommandKind skep_reload_functions_command = {0};
const SkepCommandKind skep_show_functions_command = {.compile = show_functions};
const SkepCommandKind skep_describe_function_command = {.compile = describe_function};
