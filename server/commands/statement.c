/* Parses a statement and hands it to the command of its kind. */
#include "planner/parser/parser.h"
#include "server/access/authorize.h"
#include "server/commands/compact.h"
#include "server/commands/indexes.h"
#include "server/commands/materialized_views.h"
#include "server/commands/session_state.h"
#include "server/commands/transactional.h"
#include "server/commands/user_code.h"
#include "storage/fs/relative.h"
#include "storage/table/acid.h"

static bool compile_query(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (skep_is_truncating_delete(command)) {
        command->kind = &skep_truncate_command;
        return true;
    }
    if (statement->kind == SKEP_STATEMENT_CREATE_TABLE) {
        if (!skep_create_table_command.compile(command, error))
            return false;
        if (command->does_nothing)
            return true;
    }
    command->query = skep_query_command_compile(command->request, &command->context, statement, error);
    return command->query;
}

static bool execute_query(SkepCommand *command, GError **error) {
    GError *failure = NULL;
    skep_query_command_execute(command->query, &failure);
    return skep_forgive(failure, command->statement->if_not_exists, SKEP_ERROR_TABLE_EXISTS, error);
}

static const SkepCommandKind query_command = {compile_query, execute_query, .may_block = true};

static const SkepCommandKind explain_command;

static const SkepCommandKind *const kinds[] = {
    [SKEP_STATEMENT_EXPLAIN] = &explain_command,
    [SKEP_STATEMENT_CREATE_DATABASE] = &skep_create_database_command,
    [SKEP_STATEMENT_DROP_DATABASE] = &skep_drop_database_command,
    [SKEP_STATEMENT_USE] = &skep_use_command,
    [SKEP_STATEMENT_CREATE_TABLE] = &skep_create_table_command,
    [SKEP_STATEMENT_DROP_TABLE] = &skep_drop_table_command,
    [SKEP_STATEMENT_TRUNCATE] = &skep_truncate_command,
    [SKEP_STATEMENT_CREATE_VIEW] = &skep_create_view_command,
    [SKEP_STATEMENT_DROP_VIEW] = &skep_drop_table_command,
    [SKEP_STATEMENT_ADD_PARTITIONS] = &skep_add_partitions_command,
    [SKEP_STATEMENT_DROP_PARTITIONS] = &skep_drop_partitions_command,
    [SKEP_STATEMENT_RENAME] = &skep_rename_command,
    [SKEP_STATEMENT_SET_PROPERTIES] = &skep_change_properties_command,
    [SKEP_STATEMENT_UNSET_PROPERTIES] = &skep_change_properties_command,
    [SKEP_STATEMENT_ALTER] = &skep_alter_command,
    [SKEP_STATEMENT_MOVE_PARTITIONS] = &skep_move_partitions_command,
    [SKEP_STATEMENT_ALTER_DATABASE] = &skep_alter_database_command,
    [SKEP_STATEMENT_CREATE_FUNCTION] = &skep_create_function_command,
    [SKEP_STATEMENT_DROP_FUNCTION] = &skep_drop_function_command,
    [SKEP_STATEMENT_RELOAD_FUNCTIONS] = &skep_reload_functions_command,
    [SKEP_STATEMENT_ADD_FILES] = &skep_add_files_command,
    [SKEP_STATEMENT_DELETE_FILES] = &skep_delete_files_command,
    [SKEP_STATEMENT_LIST_FILES] = &skep_list_files_command,
    [SKEP_STATEMENT_ADD_JARS] = &skep_add_files_command,
    [SKEP_STATEMENT_DELETE_JARS] = &skep_delete_files_command,
    [SKEP_STATEMENT_LIST_JARS] = &skep_list_files_command,
    [SKEP_STATEMENT_DFS] = &skep_dfs_command,
    [SKEP_STATEMENT_SHOW_CONF] = &skep_show_conf_command,
    [SKEP_STATEMENT_SHOW_CREATE_DATABASE] = &skep_show_create_database_command,
    [SKEP_STATEMENT_SHOW_TABLE_STATUS] = &skep_show_tables_command,
    [SKEP_STATEMENT_EXPORT] = &skep_export_command,
    [SKEP_STATEMENT_IMPORT] = &skep_import_command,
    [SKEP_STATEMENT_MSCK] = &skep_msck_command,
    [SKEP_STATEMENT_LOAD] = &skep_load_command,
    [SKEP_STATEMENT_COMPACT] = &skep_compact_command,
    [SKEP_STATEMENT_TRANSACTIONS] = &skep_transactions_command,
    [SKEP_STATEMENT_CONCATENATE] = &skep_concatenate_command,
    [SKEP_STATEMENT_SHOW_DATABASES] = &skep_show_databases_command,
    [SKEP_STATEMENT_SHOW_TABLES] = &skep_show_tables_command,
    [SKEP_STATEMENT_SHOW_VIEWS] = &skep_show_tables_command,
    [SKEP_STATEMENT_SHOW_PARTITIONS] = &skep_show_partitions_command,
    [SKEP_STATEMENT_SHOW_COLUMNS] = &skep_show_columns_command,
    [SKEP_STATEMENT_SHOW_FUNCTIONS] = &skep_show_functions_command,
    [SKEP_STATEMENT_SHOW_PROPERTIES] = &skep_show_properties_command,
    [SKEP_STATEMENT_SHOW_CREATE_TABLE] = &skep_show_create_command,
    [SKEP_STATEMENT_DESCRIBE_TABLE] = &skep_describe_table_command,
    [SKEP_STATEMENT_DESCRIBE_DATABASE] = &skep_describe_database_command,
    [SKEP_STATEMENT_DESCRIBE_FUNCTION] = &skep_describe_function_command,
    [SKEP_STATEMENT_SET] = &skep_set_command,
    [SKEP_STATEMENT_ACCESS] = &skep_access_command,
    [SKEP_STATEMENT_RESET] = &skep_reset_command,
    [SKEP_STATEMENT_CREATE_MATERIALIZED_VIEW] = &skep_create_materialized_view_command,
    [SKEP_STATEMENT_REBUILD_VIEW] = &skep_rebuild_view_command,
    [SKEP_STATEMENT_SET_REWRITE] = &skep_set_rewrite_command,
    [SKEP_STATEMENT_DROP_MATERIALIZED_VIEW] = &skep_drop_table_command,
    [SKEP_STATEMENT_SHOW_MATERIALIZED_VIEWS] = &skep_show_materialized_views_command,
    [SKEP_STATEMENT_CREATE_INDEX] = &skep_create_index_command,
    [SKEP_STATEMENT_REBUILD_INDEX] = &skep_rebuild_index_command,
    [SKEP_STATEMENT_SET_INDEX_PROPERTIES] = &skep_set_index_properties_command,
    [SKEP_STATEMENT_DROP_INDEX] = &skep_drop_index_command,
    [SKEP_STATEMENT_SHOW_INDEXES] = &skep_show_indexes_command,
};

/* EXPLAIN of a statement that runs no query checks it, and says so. */
static bool compile_explain(SkepCommand *command, GError **error) {
    SkepExplainFlags flags = command->statement->explain;
    command->statement = command->statement->explained;
    command->is_explained = true;
    const SkepCommandKind *kind = kinds[command->statement->kind];
    if (kind->compile && !kind->compile(command, error))
        return false;
    g_clear_pointer(&command->result, skep_result_free);
    command->result = skep_result_new_text("Explain", NULL);
    skep_add_explanation(command->result,
                         "STAGE DEPENDENCIES:\n  Stage-0\n\nSTAGE PLANS:\n  Stage-0\n    Command (run by the "
                         "server, with no query)\n",
                         flags & ~SKEP_EXPLAIN_DEPENDENCY);
    return true;
}

static const SkepCommandKind explain_command = {.compile = compile_explain};

/* Before anything reads them, so that what is authorized is what is used. ALTER TABLE refuses a relative
 * location, and a partition's starts at its table's. */
static void anchor_locations(const SkepCommand *command) {
    const SkepConf *conf = command->request->conf;
    const SkepStatement *next = command->statement;
    while (next) {
        SkepStatement *statement = (SkepStatement *)next;
        if (statement->kind == SKEP_STATEMENT_ALTER)
            statement->location = skep_qualify_location(statement->location, command->arena);
        else
            statement->location = (statement->local ? skep_anchor_local : skep_anchor_location)(
                conf, statement->location, command->arena);
        for (uint32_t i = 0; i < statement->n_partitions; i++)
            statement->partitions[i].location =
                skep_qualify_location(statement->partitions[i].location, command->arena);
        statement->managed_location = skep_anchor_location(conf, statement->managed_location, command->arena);
        if (statement->kind == SKEP_STATEMENT_IMPORT)
            statement->text = skep_anchor_location(conf, statement->text, command->arena);
        next = statement->explained ? statement->explained : statement->next_insert;
    }
}

SkepCommand *skep_statement_compile(SkepRequest *request, GError **error) {
    SkepArena *arena = skep_arena_new();
    g_autoptr(SkepCommand) command = skep_arena_new0(arena, SkepCommand, 1);
    command->request = request;
    command->catalog = skep_session_catalog(request->session);
    command->arena = arena;
    command->context = (SkepBindContext){.arena = command->arena,
                                         .catalog = command->catalog,
                                         .conf = request->conf,
                                         .macros = skep_session_dup_macros(request->session),
                                         .host = skep_code_host_new(command),
                                         .environment = &request->environment};
    const char *quoting = skep_conf_text(request->conf, "hive.support.quoted.identifiers");
    bool is_standard = quoting && g_ascii_strcasecmp(quoting, "standard") == 0;
    const SkepStatement *statement = command->statement =
        (is_standard ? skep_parse_standard : skep_parse)(command->arena, request->text, error);
    if (!statement)
        return NULL;
    anchor_locations(command);
    command->kind = skep_query_command_accepts(statement) ? &query_command : kinds[statement->kind];
    bool ok = skep_authorize_statement(command, error) &&
              (!command->kind->compile || command->kind->compile(command, error)) &&
              skep_authorize_compiled(command, error);
    return ok ? g_steal_pointer(&command) : NULL;
}

SkepResult *skep_statement_result(SkepCommand *command) {
    return command->query ? skep_query_command_result(command->query) : command->result;
}

bool skep_statement_may_block(const SkepCommand *command) {
    return command->kind->may_block && !command->does_nothing;
}

static SkepAcidTxn *begin_reading(const SkepCommand *command, GError **error) {
    const SkepTable **tables = NULL;
    uint32_t n_tables = 0;
    for (uint32_t i = 0; i < command->context.n_accesses; i++) {
        const SkepAccess *access = &command->context.accesses[i];
        if (access->read && !access->table->temporary && skep_table_is_transactional(access->table))
            skep_arena_append(command->arena, tables, n_tables, access->table);
    }
    return skep_acid_begin_reading(skep_catalog_holding(command->catalog, false),
                                   command->request->environment.user, n_tables, tables, error);
}

bool skep_statement_execute(SkepCommand *command, GError **error) {
    if (command->does_nothing || !command->kind->execute)
        return true;
    g_autoptr(SkepAcidTxn) reading = begin_reading(command, error);
    return reading && command->kind->execute(command, error);
}

void skep_statement_free(SkepCommand *command) {
    if (!command)
        return;
    g_clear_pointer(&command->query, skep_query_command_free);
    g_clear_pointer(&command->result, skep_result_free);
    g_clear_pointer(&command->context.macros, g_hash_table_unref);
    skep_arena_free(command->arena);
}
