/* CREATE and DROP of functions and macros, and the statements that list and describe functions. */
#include "planner/binder/user_function.h"
#include "planner/parser/lexer.h"
#include "planner/parser/parser.h"
#include "server/commands/command.h"
#include "server/commands/quoting.h"
#include "server/commands/session_state.h"

enum { DROP_OF_BUILTIN = 10301 };

static const SkepMacro *find_temporary(const SkepCommand *command, const char *name) {
    return command->context.macros ? g_hash_table_lookup(command->context.macros, name) : NULL;
}

/* As "database.name". */
static const char *qualified(const SkepCommand *command, const char *name) {
    return strchr(name, '.')
               ? name
               : skep_arena_printf(command->arena, "%s.%s", command->request->environment.database, name);
}

static bool check_class(const SkepStatement *statement, GError **error) {
    return skep_builtin_for_class(statement->class_name) ||
           skep_fail_at(error, SKEP_ERROR_UNSUPPORTED, statement->pos,
                        "The Java class %s is not supported: only those of Hive's built-in functions are",
                        statement->class_name);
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
    SkepMacro macro = {columns->n, parameters, statement->body, statement->class_name};
    command->details = skep_arena_copy(command->arena, &macro, sizeof macro);
    return macro.body ? check_macro(command, command->details, error) : check_class(statement, error);
}

static bool compile_drop(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    const char *name = statement->text;
    SkepProperties stored = {0};
    if (!statement->create.temporary &&
        !skep_catalog_functions(command->catalog, command->arena, &stored, error))
        return false;
    if (statement->create.temporary ? find_temporary(command, name) != NULL
                                    : skep_properties_get(stored, qualified(command, name)) != NULL)
        return true;
    if (skep_builtin_find(name))
        return skep_fail_at(error, DROP_OF_BUILTIN, statement->pos, "Cannot drop native function %s", name);
    command->does_nothing = true;
    return skep_command_ignores_missing(command) ||
           skep_fail_at(error, SKEP_ERROR_NO_FUNCTION, statement->pos, "Invalid function %s", name);
}

/* `command->details` is NULL for a DROP. */
static bool execute_change(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (statement->create.temporary)
        return skep_session_set_macro(command->request->session, statement->text, command->details, error);
    g_auto(GStrv) parts = g_strsplit(qualified(command, statement->text), ".", 2);
    return skep_catalog_store_function(command->catalog, parts[0], parts[1], statement->class_name,
                                       command->request->environment.user, error);
}

static bool show_functions(SkepCommand *command, GError **error) {
    SkepProperties all;
    if (!skep_catalog_functions(command->catalog, command->arena, &all, error))
        return false;
    SkepProperty *names = NULL;
    uint32_t n_names = 0;
    size_t n;
    for (const SkepFunctionManual *function = skep_builtins(&n); n--; function++)
        skep_arena_append(command->arena, names, n_names, ((SkepProperty){function->name, ""}));
    g_autoptr(GList) temporary =
        command->context.macros ? g_hash_table_get_keys(command->context.macros) : NULL;
    for (const GList *name = temporary; name; name = name->next)
        skep_arena_append(command->arena, names, n_names, ((SkepProperty){name->data, ""}));
    skep_properties_merge(&all, n_names, names, command->arena);
    SkepNameList list = {0};
    for (uint32_t i = 0; i < all.n_items; i++)
        skep_arena_append(command->arena, list.names, list.n_names, all.items[i].key);
    return skep_command_show_names(command, "tab_name", list);
}

static bool describe_function(SkepCommand *command, GError **error) {
    const char *name = command->statement->text;
    SkepProperties stored;
    if (!skep_catalog_functions(command->catalog, command->arena, &stored, error))
        return false;
    const SkepMacro *temporary = find_temporary(command, name);
    const SkepFunctionManual *manual = temporary ? NULL : skep_builtin_find(name);
    const char *class_name = temporary ? temporary->class_name
                             : manual  ? NULL
                                       : skep_properties_get(stored, qualified(command, name));
    if (class_name)
        manual = skep_builtin_for_class(class_name);
    command->result = skep_result_new_text("tab_name", NULL);
    if (!manual && !temporary && !class_name) {
        skep_command_add_line(command, "Function '%s' does not exist.", name);
        return true;
    }
    if (manual)
        skep_command_add_line(command, "%s - %s", manual->usage, manual->summary);
    else
        skep_command_add_line(command, "There is no documentation for function '%s'", name);
    if (!command->statement->extended)
        return true;
    if (manual && manual->example && manual->result) {
        skep_command_add_line(command, "Example:");
        skep_command_add_line(command, "  > SELECT %s;", manual->example);
        skep_command_add_line(command, "  %s", manual->result);
    }
    if (class_name)
        skep_command_add_line(command, "Function class:%s", class_name);
    skep_command_add_line(command, "Function type:%s",
                          temporary    ? "TEMPORARY"
                          : class_name ? "PERSISTENT"
                                       : "BUILTIN");
    return true;
}

const SkepCommandKind skep_create_function_command = {compile_create, execute_change, .may_block = false};
const SkepCommandKind skep_drop_function_command = {compile_drop, execute_change, .may_block = false};
/* Each statement looks functions up in the metastore, so there is nothing to reload. */
const SkepCommandKind skep_reload_functions_command = {0};
const SkepCommandKind skep_show_functions_command = {.compile = show_functions};
const SkepCommandKind skep_describe_function_command = {.compile = describe_function};
