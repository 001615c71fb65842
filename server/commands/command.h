/* What the commands share. Each kind of statement is a SkepCommandKind: compiling finds and checks what the
 * statement names, and changes nothing; executing makes the change. SHOW and DESCRIBE only compile. */
#pragma once

#include "server/commands/query.h"
#include "server/commands/statement.h"
#include "storage/metastore/catalog.h"

typedef struct {
    bool (*compile)(SkepCommand *command, GError **error);
    bool (*execute)(SkepCommand *command, GError **error);
    bool may_block;
} SkepCommandKind;

struct SkepCommand {
    SkepRequest *request;
    SkepCatalog *catalog;
    SkepArena *arena;
    SkepBindContext context;
    const SkepStatement *statement;
    const SkepCommandKind *kind;
    SkepResult *result;
    SkepQueryCommand *query;
    bool is_explained; /* it will not be executed */

    /* Left by compiling for executing. */
    bool does_nothing; /* because of IF EXISTS or IF NOT EXISTS */
    const SkepDatabase *database;
    const SkepTable *table;   /* as the catalog has it */
    const SkepTable *defined; /* to be created */
    SkepNameList partitions;
    void *details; /* in the arena */
};

/* One for each kind of statement that is not a query's, in the file of its family. */
extern const SkepCommandKind skep_create_database_command, skep_drop_database_command, skep_use_command,
    skep_create_table_command, skep_create_view_command, skep_drop_table_command, skep_truncate_command,
    skep_rename_command, skep_change_properties_command, skep_add_partitions_command,
    skep_drop_partitions_command, skep_msck_command, skep_load_command, skep_show_databases_command,
    skep_show_tables_command, skep_show_partitions_command, skep_show_columns_command,
    skep_show_functions_command, skep_show_properties_command, skep_show_create_command,
    skep_describe_table_command, skep_describe_database_command, skep_describe_function_command,
    skep_set_command, skep_reset_command, skep_alter_command, skep_move_partitions_command,
    skep_alter_database_command, skep_create_function_command, skep_drop_function_command,
    skep_add_files_command, skep_delete_files_command, skep_list_files_command, skep_show_conf_command,
    skep_show_create_database_command, skep_export_command, skep_import_command, skep_concatenate_command,
    skep_access_command, skep_dfs_command, skep_reload_functions_command;

/* skep_fail() with a place. */
#define skep_fail_at(error, code, pos, ...) (skep_set_error(error, code, pos, __VA_ARGS__), false)

/* Takes `failure`, which may be NULL, and hands it on unless it has the `code` that the statement `forgives`.
 */
bool skep_forgive(GError *failure, bool forgives, int code, GError **error);

/* These take the current database where the name has none. With `may_be_missing`, a missing one is no error
 * and gives NULL in `*out`. */
bool skep_find_database(SkepBindContext *context, const SkepName *name, bool may_be_missing,
                        const SkepDatabase **out, GError **error);
bool skep_find_table(SkepBindContext *context, const SkepTableName *name, bool may_be_missing,
                     const SkepTable **out, GError **error);
/* Sets `command->table` to the one that the statement names. */
bool skep_command_find_table(SkepCommand *command, GError **error);

/* The same for an ALTER TABLE or ALTER VIEW, which must be the right one of the two. */
bool skep_command_find_altered(SkepCommand *command, GError **error);

/* Sets `command->query` to a statement that does the command's work. */
bool skep_command_compile_query(SkepCommand *command, const char *sql, GError **error);

/* Makes the result one column of the names that match the statement's pattern, and succeeds. */
bool skep_command_show_names(SkepCommand *command, const char *heading, SkepNameList list);
/* Adds a row to a result of one column. */
void skep_command_add_line(SkepCommand *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether a DROP of something missing succeeds. */
bool skep_command_ignores_missing(const SkepCommand *command);

/* Merged into `properties`. */
bool skep_add_ast_properties(SkepProperties *properties, SkepAstProperties added, SkepArena *arena,
                             GError **error);
/* As the metastore holds it: an absolute URI. */
const char *skep_normal_location(const char *location, SkepArena *arena, GError **error);
