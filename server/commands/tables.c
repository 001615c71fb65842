/* CREATE, DROP, TRUNCATE, RENAME and TBLPROPERTIES, of tables and views. */

#include "server/commands/command.h"
#include "server/commands/constraints.h"
#include "server/commands/partition_spec.h"
#include "server/commands/quoting.h"
#include "server/commands/session_state.h"
#include "server/commands/table_definition.h"
#include "server/commands/transactional.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/acid.h"
#include "storage/table/change.h"
#include "storage/table/layout.h"

enum {
    TRUNCATE_OF_EXTERNAL = 10146,
    CANNOT_TRUNCATE_COLUMN = 10230,
    NO_PROPERTY = 10215,
    REPLACED_HAS_PARTITIONS = 10217,
    REPLACED_IS_NOT_VIEW = 10218,
};

static bool is_view(const SkepTable *table) {
    return table->kind == SKEP_TABLE_VIEW;
}

static bool check_name_is_free(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepBindContext context = command->context;
    context.catalog = skep_catalog_holding(command->catalog, statement->create.temporary);
    if (!skep_find_table(&context, &statement->table, !statement->is_view, &command->table, error))
        return false;
    if (command->table && command->table->temporary != statement->create.temporary)
        command->table = NULL; /* a temporary table may hide another */
    const SkepTable *table = command->table;
    command->does_nothing = table && statement->if_not_exists;
    if (!table || command->does_nothing || command->is_explained || (statement->or_replace && is_view(table)))
        return true;
    return skep_fail_at(error, statement->or_replace ? REPLACED_IS_NOT_VIEW : SKEP_ERROR_TABLE_EXISTS,
                        statement->table.name.pos, "%s: %s.%s",
                        statement->or_replace ? "Existing table is not a view" : "Table already exists",
                        table->database, table->name);
}

/* A CREATE TABLE AS is checked here too, and then defined and run as a query. */
static bool compile_create_table(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (statement->create.temporary) {
        command->context.catalog = command->catalog =
            skep_session_make_catalog(command->request->session, error);
        if (!command->catalog)
            return false;
    }
    if (!check_name_is_free(command, error))
        return false;
    if (command->does_nothing || statement->query)
        return true;
    command->defined = skep_table_define(&command->context, statement, NULL, error);
    return command->defined;
}

static bool compile_create_view(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepBindContext *context = &command->context;
    if (skep_constraints_are_given(statement))
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->pos, "A view cannot have constraints");
    if (!check_name_is_free(command, error))
        return false;
    if (command->does_nothing)
        return true;
    const SkepBoundQuery *query = skep_bind_query(context, statement->query, error);
    const SkepTable *old = command->table;
    for (uint32_t i = 0; query && i < context->n_accesses; i++) {
        const SkepTable *used = context->accesses[i].table;
        if (used->temporary || (old && used->id == old->id))
            return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos, "%s %s.%s",
                                used->temporary ? "View definition references temporary table"
                                                : "Recursive view detected:",
                                used->database, used->name);
    }
    SkepTable *view = query ? skep_table_define(context, statement, query, error) : NULL;
    SkepPartitionList partitions = {0};
    if (view && old &&
        !skep_catalog_partitions(command->catalog, old, "", command->arena, &partitions, error))
        return false;
    /* Partitions stay if the keys do, and otherwise must have been dropped. */
    for (uint32_t i = 0; i < partitions.n_partitions; i++)
        if (!skep_partition_name_parse(view, partitions.partitions[i].name, command->arena))
            return skep_fail(error, REPLACED_HAS_PARTITIONS,
                             "Cannot replace a view with CREATE VIEW or REPLACE VIEW or "
                             "ALTER VIEW AS SELECT if the view has partitions");
    if (view && old) { /* its comment and properties stay, unless they are given anew */
        SkepProperties given = view->parameters;
        view->parameters = old->parameters;
        skep_properties_merge(&view->parameters, given.n_items, given.items, command->arena);
    }
    command->defined = view;
    return view;
}

static bool execute_create(SkepCommand *command, GError **error) {
    GError *failure = NULL;
    skep_create_table(command->catalog, command->defined, command->table, &failure);
    return skep_forgive(failure, command->statement->if_not_exists, SKEP_ERROR_TABLE_EXISTS, error);
}

typedef struct {
    SkepStatementKind statement;
    SkepTableKind kind;
    const char *words, *noun;
} Droppable;

/* The last is for any other kind. */
static const Droppable droppables[] = {
    {SKEP_STATEMENT_DROP_VIEW, SKEP_TABLE_VIEW, "VIEW", "a view"},
    {SKEP_STATEMENT_DROP_MATERIALIZED_VIEW, SKEP_TABLE_MATERIALIZED_VIEW, "MATERIALIZED VIEW",
     "a materialized view"},
    {SKEP_STATEMENT_DROP_TABLE, SKEP_TABLE_MANAGED, "TABLE", "a base table"},
};

static bool compile_drop(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_find_table(&command->context, &statement->table, skep_command_ignores_missing(command),
                         &command->table, error))
        return false;
    const SkepTable *table = command->table;
    const Droppable *asked = droppables, *found = droppables;
    while (asked->statement != statement->kind)
        asked++;
    while (table && found->kind != table->kind && found->statement != SKEP_STATEMENT_DROP_TABLE)
        found++;
    command->does_nothing = !table || found != asked;
    if (table && command->does_nothing && !statement->if_exists)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "Cannot drop %s with DROP %s", found->noun, asked->words);
    if (!command->does_nothing && table->is_index)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "Cannot drop the table of an index with DROP TABLE: use DROP INDEX");
    /* Hive keeps more of these than we would remove. */
    return command->does_nothing || !skep_table_owns_files(table) || skep_table_check_is_folder(table, error);
}

static bool execute_drop(SkepCommand *command, GError **error) {
    GError *failure = NULL;
    skep_drop_table(command->catalog, command->table, command->statement->purge,
                    command->request->cancellable, &failure);
    return skep_forgive(failure, skep_command_ignores_missing(command), SKEP_ERROR_NO_TABLE, error);
}

/* Marks the columns that TRUNCATE ... COLUMNS names. */
static bool find_truncated(SkepCommand *command, bool *truncated, GError **error) {
    const SkepTable *table = command->table;
    SkepNames names = command->statement->column_names;
    if (!g_str_has_suffix(table->storage.input_format, ".RCFileInputFormat"))
        return skep_fail(error, CANNOT_TRUNCATE_COLUMN, "Only RCFileFormat supports column truncation.");
    for (const SkepName *name = names.items; name < names.items + names.n; name++) {
        int64_t field = skep_table_find_field(table, name->text);
        if (field < 0 || field >= table->n_fields)
            return skep_fail_at(error, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos,
                                "Invalid column reference '%s'", name->spelling);
        const SkepSkew *skew = table->storage.skew;
        if (skep_names_contain(table->bucket_columns, name->text) ||
            (skew && skew->as_directories && skep_names_contain(skew->columns, name->text)))
            return skep_fail_at(
                error, CANNOT_TRUNCATE_COLUMN, name->pos,
                "A column on which a partition/table is bucketed or list bucketed cannot be truncated: %s",
                name->spelling);
        truncated[field] = true;
    }
    return true;
}

/* It runs as an INSERT OVERWRITE of the same rows, with NULL for those columns. */
static bool compile_truncate_columns(SkepCommand *command, GError **error) {
    const SkepTable *table = command->table;
    SkepArena *arena = command->arena;
    bool *truncated = skep_arena_new0(arena, bool, table->n_fields);
    if (!find_truncated(command, truncated, error))
        return false;
    const SkepAstPartition *spec = command->statement->partition;
    if (table->n_partition_keys && !spec)
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "TRUNCATE of columns needs the PARTITION clause of one partition");
    const char **values = spec ? skep_partition_spec_values(command, spec, error) : NULL;
    if (spec && !values)
        return false;
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(GString) where = g_string_new("TRUE");
    for (uint32_t i = 0; values && i < table->n_partition_keys; i++) {
        const char *key = skep_quote_name(table->fields[table->n_fields + i].name, arena),
                   *value = skep_quote_text(values[i], arena);
        g_string_append_printf(keys, "%s%s = %s%s", i ? ", " : "PARTITION (", key, value,
                               i + 1 < table->n_partition_keys ? "" : ")");
        if (g_str_equal(values[i], SKEP_DEFAULT_PARTITION))
            g_string_append_printf(where, " AND %s IS NULL", key);
        else
            g_string_append_printf(where, " AND %s = CAST(%s AS %s)", key, value,
                                   table->fields[table->n_fields + i].type->name);
    }
    const char *name = skep_arena_printf(arena, "%s.%s", skep_quote_name(table->database, arena),
                                         skep_quote_name(table->name, arena));
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT OVERWRITE TABLE %s %s SELECT", name, keys->str);
    for (uint32_t i = 0; i < table->n_fields; i++)
        g_string_append_printf(sql, "%s %s", i ? "," : "",
                               truncated[i] ? "NULL" : skep_quote_name(table->fields[i].name, arena));
    g_string_append_printf(sql, " FROM %s WHERE %s", name, where->str);
    return skep_command_compile_query(command, sql->str, error);
}

static bool compile_truncate(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_table(command, error))
        return false;
    const SkepTable *table = command->table;
    if (table->view_text || (!skep_table_owns_files(table) && !statement->force))
        return skep_fail_at(error, TRUNCATE_OF_EXTERNAL, statement->table.name.pos,
                            "Cannot truncate non-managed table %s.", table->name);
    return skep_table_check_is_folder(table, error) &&
           (!statement->partition ||
            skep_partition_spec_select(command, statement->partition,
                                       statement->partition->n_keys == table->n_partition_keys,
                                       &command->partitions, error)) &&
           (!statement->column_names.n || compile_truncate_columns(command, error));
}

static bool execute_truncate(SkepCommand *command, GError **error) {
    if (command->query)
        return skep_query_command_execute(command->query, error);
    if (skep_table_is_transactional(command->table))
        return skep_truncate_transactional(command, error);
    return skep_truncate_table(command->catalog, command->table,
                               command->statement->partition ? &command->partitions : NULL,
                               command->request->cancellable, error);
}

static bool compile_rename(SkepCommand *command, GError **error) {
    return skep_command_find_altered(command, error) &&
           (is_view(command->table) || skep_table_check_is_folder(command->table, error)) &&
           skep_find_database(&command->context, &command->statement->new_name.database, false,
                              &command->database, error);
}

static bool execute_rename(SkepCommand *command, GError **error) {
    return skep_rename_table(command->catalog, command->table, command->database,
                             command->statement->new_name.name.text, command->request->cancellable, error);
}

/* Such a property says what kind of table it is, and the files would have to change with it. */
static bool changes_table_format(SkepProperty change) {
    return g_str_equal(change.key, "storage_handler") || g_str_equal(change.key, "table_type");
}

static bool compile_properties(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    bool unsets = statement->kind == SKEP_STATEMENT_UNSET_PROPERTIES;
    if (!skep_command_find_altered(command, error) ||
        (!unsets &&
         !skep_add_ast_properties(&(SkepProperties){0}, statement->properties, command->arena, error)))
        return false;
    SkepProperty *changes = skep_arena_new0(command->arena, SkepProperty, statement->properties.n + 2);
    changes[statement->properties.n] = (SkepProperty){"last_modified_by", command->request->environment.user};
    changes[statement->properties.n + 1] = (SkepProperty){
        "last_modified_time", skep_arena_printf(command->arena, "%ld", g_get_real_time() / G_USEC_PER_SEC)};
    for (uint32_t i = 0; i < statement->properties.n; i++) {
        const char *key = statement->properties.items[i].key;
        changes[i] = (SkepProperty){key, unsets ? NULL : statement->properties.items[i].value};
        if (unsets && !statement->if_exists && !skep_properties_get(command->table->parameters, key))
            return skep_fail(error, NO_PROPERTY, "The following property %s does not exist in %s", key,
                             command->table->name);
        if (changes_table_format(changes[i]))
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Changing the property '%s' is not supported",
                             key);
    }
    SkepTable changed = *command->table;
    skep_properties_merge(&changed.parameters, statement->properties.n, changes, command->arena);
    SkepProperties *stored = command->details = skep_arena_new0(command->arena, SkepProperties, 1);
    *stored = (SkepProperties){statement->properties.n + 2, changes};
    if (!skep_alter_transactional(command->table, stored, command->arena, error))
        return false;
    for (uint32_t i = 0; i < statement->properties.n; i++)
        if (changed.kind == SKEP_TABLE_MANAGED && g_ascii_strcasecmp(changes[i].key, "EXTERNAL") == 0 &&
            skep_properties_is_true(changed.parameters, changes[i].key) &&
            !skep_constraints_check_external(changed.n_constraints, changed.constraints, error))
            return false;
    return unsets || skep_table_derive_fields(&changed, command->arena, error);
}

static bool execute_properties(SkepCommand *command, GError **error) {
    const SkepProperties *changes = command->details;
    return skep_change_table_parameters(command->catalog, command->table, changes->n_items, changes->items,
                                        error);
}

const SkepCommandKind skep_create_table_command = {compile_create_table, execute_create, .may_block = false};
const SkepCommandKind skep_create_view_command = {compile_create_view, execute_create, .may_block = false};
const SkepCommandKind skep_drop_table_command = {compile_drop, execute_drop, .may_block = true};
const SkepCommandKind skep_truncate_command = {compile_truncate, execute_truncate, .may_block = true};
const SkepCommandKind skep_rename_command = {compile_rename, execute_rename, .may_block = true};
const SkepCommandKind skep_change_properties_command = {compile_properties, execute_properties,
                                                        .may_block = true};
