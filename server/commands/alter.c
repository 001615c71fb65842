/* ALTER TABLE of columns and storage, and the moving of partitions. An alteration is a function that edits a
 * copy of the table or partition: compiling tries it, and executing applies it inside the transaction. */
#include "common/hint.h"
#include "server/commands/partition_spec.h"
#include "server/commands/table_definition.h"
#include "storage/table/change.h"
#include "storage/table/layout.h"

enum { PARTITION_EXISTS = 10118, EXCHANGE_MISMATCH = 10235, EXCHANGE_GAP = 10234 };

typedef struct {
    SkepField field;
    const char *comment;
} Column;

/* The columns, without the partition keys. */
static GArray *columns_of(const SkepTable *table) {
    GArray *columns = g_array_new(false, false, sizeof(Column));
    for (uint32_t i = 0; i < table->n_fields; i++)
        g_array_append_vals(columns, &(Column){table->fields[i], table->comments[i]}, 1);
    return columns;
}

static bool find_column(const GArray *columns, const SkepName *name, guint *index, GError **error) {
    SkepHint hint = {.wanted = name->text};
    for (*index = 0; *index < columns->len; ++*index) {
        const char *candidate = g_array_index(columns, Column, *index).field.name;
        if (g_str_equal(candidate, name->text))
            return true;
        skep_hint_consider(&hint, candidate);
    }
    g_autoptr(SkepArena) arena = skep_arena_new();
    return skep_fail_at(error, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos, "Invalid column reference %s%s",
                        name->spelling, skep_hint_text(arena, &hint));
}

static bool change_column(const SkepStatement *statement, GArray *columns, GError **error) {
    const struct SkepAstColumn *given = statement->create.columns.items;
    const SkepNames *names = &statement->column_names;
    guint index;
    if (!find_column(columns, &names->items[0], &index, error))
        return false;
    Column column = {{given->name.text, given->type},
                     given->comment ? given->comment : g_array_index(columns, Column, index).comment};
    g_array_remove_index(columns, index);
    if (names->n > 1 && !find_column(columns, &names->items[1], &index, error))
        return false;
    g_array_insert_val(columns, statement->first ? 0 : index + (names->n > 1), column);
    return true;
}

/* Hive's rule for what a column may become while its files stay as they are. */
static bool may_become(const SkepType *from, const SkepType *to) {
    if (from->kind == to->kind || from->kind == SKEP_TYPE_VOID)
        return true;
    if (skep_type_is_text(to))
        return skep_type_is_text(from) || skep_type_is_numeric(from) || from->kind == SKEP_TYPE_DATE ||
               from->kind == SKEP_TYPE_TIMESTAMP;
    return skep_type_is_numeric(from) && skep_type_is_numeric(to) && from->kind < to->kind;
}

static bool set_columns(SkepCommand *command, SkepTable *table, const GArray *columns, GError **error) {
    if (!columns->len)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "at least one column must be specified for the table");
    bool is_strict =
        !command->statement->partition &&
        skep_conf_bool(command->request->conf, "hive.metastore.disallow.incompatible.col.type.changes");
    uint32_t n_all = columns->len + table->n_partition_keys;
    SkepField *fields = skep_arena_new0(command->arena, SkepField, n_all);
    const char **comments = skep_arena_new0(command->arena, const char *, n_all);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < n_all; i++) {
        bool is_key = i >= columns->len;
        uint32_t key = i - columns->len + table->n_fields;
        Column column =
            is_key ? (Column){table->fields[key], table->comments[key]} : g_array_index(columns, Column, i);
        fields[i] = column.field;
        comments[i] = column.comment;
        if (!g_hash_table_add(names, (char *)fields[i].name))
            return skep_fail(error, SKEP_ERROR_DUPLICATE_COLUMN, "Duplicate column name: %s", fields[i].name);
        if (is_strict && !is_key && i < table->n_fields && !may_become(table->fields[i].type, fields[i].type))
            return skep_fail(
                error, SKEP_ERROR_SEMANTIC,
                "The following columns have types incompatible with the existing columns in their "
                "respective positions: %s, from %s to %s",
                fields[i].name, table->fields[i].type->name, fields[i].type->name);
    }
    table->n_fields = columns->len;
    table->fields = fields;
    table->comments = comments;
    return true;
}

static bool edit_columns(SkepCommand *command, SkepTable *table, GError **error) {
    const SkepStatement *statement = command->statement;
    const SkepAstColumns *given = &statement->create.columns;
    g_autoptr(GArray) columns = columns_of(table);
    guint index;
    switch (statement->alteration) {
    case SKEP_ALTER_CHANGE_COLUMN:
        if (!change_column(statement, columns, error))
            return false;
        break;
    case SKEP_ALTER_DROP_COLUMN:
        if (!find_column(columns, statement->column_names.items, &index, statement->if_exists ? NULL : error))
            return statement->if_exists;
        g_array_remove_index(columns, index);
        break;
    default:
        if (statement->alteration == SKEP_ALTER_REPLACE_COLUMNS)
            g_array_set_size(columns, 0);
        for (const struct SkepAstColumn *column = given->items; column < given->items + given->n; column++)
            g_array_append_vals(columns, &(Column){{column->name.text, column->type}, column->comment}, 1);
    }
    return set_columns(command, table, columns, error);
}

static bool edit_partition_key(SkepCommand *command, SkepTable *table, GError **error) {
    const SkepAstColumns *given = &command->statement->create.columns;
    int64_t field = given->n == 1 ? skep_table_find_field(table, given->items->name.text) : -1;
    if (field < table->n_fields || skep_type_is_nested(given->items->type))
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, command->statement->pos,
                            "PARTITION COLUMN takes one of the table's partition keys, and a primitive type");
    uint32_t n_all = table->n_fields + table->n_partition_keys;
    SkepField *fields = skep_arena_copy(command->arena, table->fields, n_all * sizeof *fields);
    const char **comments = skep_arena_copy(command->arena, table->comments, n_all * sizeof *comments);
    fields[field].type = given->items->type;
    comments[field] = given->items->comment;
    table->fields = fields;
    table->comments = comments;
    return true;
}

static bool edit(SkepTable *table, void *data, GError **error) {
    SkepCommand *command = data;
    const SkepStatement *statement = command->statement;
    SkepAstProperties unset = statement->create.storage.serde_properties;
    switch (statement->alteration) {
    case SKEP_ALTER_PARTITION_KEY:
        return edit_partition_key(command, table, error);
    case SKEP_ALTER_FORMAT:
        return skep_table_set_format(&command->context, statement, table, error) &&
               skep_table_layout(table, &table->storage, command->arena, error);
    case SKEP_ALTER_UNSET_SERDE_PROPERTIES:
        for (uint32_t i = 0; i < unset.n; i++)
            skep_properties_set(&table->storage.serde_parameters, unset.items[i].key, NULL, command->arena);
        return true;
    case SKEP_ALTER_LOCATION:
        table->storage.location = skep_normal_location(statement->location, command->arena, error);
        return table->storage.location;
    case SKEP_ALTER_BUCKETS:
        return skep_table_set_buckets(&command->context, statement, table, error);
    case SKEP_ALTER_NOT_SORTED:
        table->n_sort_columns = 0;
        return true;
    case SKEP_ALTER_OWNER:
        table->owner = statement->text;
        return true;
    case SKEP_ALTER_TOUCH:
        return true;
    default:
        return edit_columns(command, table, error);
    }
}

static bool compile_alter(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_altered(command, error) || !skep_table_check_is_folder(command->table, error))
        return false;
    if (!statement->partition) {
        SkepTable trial = *command->table;
        return edit(&trial, command, error);
    }
    /* One location cannot serve several partitions. */
    return (statement->alteration != SKEP_ALTER_LOCATION ||
            skep_partition_spec_values(command, statement->partition, error)) &&
           skep_partition_spec_select(command, statement->partition, true, &command->partitions, error);
}

static bool execute_alter(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepAlteration alteration = {.edit = edit,
                                 .data = command,
                                 .partitions = statement->partition ? &command->partitions : NULL,
                                 .cascades = statement->cascade && !statement->partition};
    return skep_alter_table(command->catalog, command->table, &alteration, command->request->cancellable,
                            error);
}

/* RENAME TO PARTITION and EXCHANGE PARTITION. `command->defined` is the table that gets them. */

static bool check_exchange(SkepCommand *command, GError **error) {
    const SkepTable *source = command->table, *target = command->defined;
    const SkepAstPartition *spec = command->statement->partition;
    if (!skep_table_check_is_folder(target, error))
        return false;
    if (source->n_fields != target->n_fields || source->n_partition_keys != target->n_partition_keys ||
        !skep_fields_equal(source->n_fields + source->n_partition_keys, source->fields, target->fields))
        return skep_fail(error, EXCHANGE_MISMATCH,
                         "Tables have incompatible schemas and their partitions cannot be exchanged.");
    for (uint32_t i = 0; i < spec->n_keys; i++)
        if (skep_table_find_field(source, spec->keys[i].name.text) >= source->n_fields + spec->n_keys ||
            !spec->keys[i].value)
            return skep_fail_at(
                error, EXCHANGE_GAP, spec->pos,
                "Partition values specified are not continuous: give values for the leading keys");
    SkepCommand of_target = *command;
    SkepNameList taken = {0};
    of_target.table = target;
    return skep_partition_spec_select(&of_target, spec, false, &taken, error) &&
           (!taken.n_names ||
            skep_fail_at(error, PARTITION_EXISTS, spec->pos, "Partition already exists: %s.%s/%s",
                         target->database, target->name, taken.names[0]));
}

static bool compile_move(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_altered(command, error) || !skep_table_check_is_folder(command->table, error) ||
        !skep_partition_spec_select(command, statement->partition, true, &command->partitions, error))
        return false;
    if (statement->new_name.name.text) {
        command->details = command->partitions.names;
        return skep_find_table(&command->context, &statement->new_name, false, &command->defined, error) &&
               check_exchange(command, error);
    }
    const char **name = command->details = skep_arena_new0(command->arena, const char *, 1);
    command->defined = command->table;
    command->partitions.n_names = 1;
    if (skep_partition_spec_values(command, statement->partition, error))
        *name = skep_partition_spec_name(command, statement->partitions, error);
    return *name;
}

static bool execute_move(SkepCommand *command, GError **error) {
    return skep_move_partitions(command->catalog, command->table, command->partitions, command->defined,
                                (SkepNameList){command->partitions.n_names, command->details},
                                command->request->cancellable, error);
}

const SkepCommandKind skep_alter_command = {compile_alter, execute_alter, .may_block = true};
const SkepCommandKind skep_move_partitions_command = {compile_move, execute_move, .may_block = true};
