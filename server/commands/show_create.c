/* SHOW CREATE, laid out as Hive does it, trailing spaces included. Each line is a row. */
#include "server/commands/command.h"
#include "server/commands/quoting.h"

/* Those that another clause says, or that describe the files. */
static const char *const implied_properties[] = {"COLUMN_STATS_ACCURATE",
                                                 "EXTERNAL",
                                                 "SORTBUCKETCOLSPREFIX",
                                                 "comment",
                                                 "numFiles",
                                                 "numFilesErasureCoded",
                                                 "numPartitions",
                                                 "numRows",
                                                 "rawDataSize",
                                                 "totalSize",
                                                 NULL};

static void append_columns(GString *sql, const SkepTable *table, uint32_t start, uint32_t end,
                           SkepArena *arena) {
    for (uint32_t i = start; i < end; i++) {
        g_string_append_printf(sql, "\n  %s ", skep_quote_name(table->fields[i].name, arena));
        skep_append_type(sql, table->fields[i].type, arena);
        if (table->comments[i])
            g_string_append_printf(sql, " COMMENT %s", skep_quote_text(table->comments[i], arena));
        g_string_append(sql, i + 1 < end ? ", " : ")");
    }
}

static void append_buckets(GString *sql, const SkepTable *table, SkepArena *arena) {
    SkepNameList columns = table->bucket_columns;
    for (uint32_t i = 0; i < columns.n_names; i++)
        g_string_append_printf(sql, "%s\n  %s", i ? "," : "\nCLUSTERED BY (",
                               skep_quote_name(columns.names[i], arena));
    for (uint32_t i = 0; i < table->n_sort_columns; i++)
        g_string_append_printf(sql, "%s\n  %s %s", i ? ", " : ")\nSORTED BY ( ",
                               skep_quote_name(table->sort_columns[i].name, arena),
                               table->sort_columns[i].descending ? "DESC" : "ASC");
    if (columns.n_names)
        g_string_append_printf(sql, ")%s\nINTO %d BUCKETS", table->n_sort_columns ? " " : "",
                               table->storage.n_buckets);
}

static void append_list(GString *sql, SkepNameList list, const char *separator,
                        const char *(*quote)(const char *, SkepArena *), SkepArena *arena) {
    for (uint32_t i = 0; i < list.n_names; i++)
        g_string_append_printf(sql, "%s%s", i ? separator : "(", quote(list.names[i], arena));
    g_string_append_c(sql, ')');
}

static void append_skew(GString *sql, const SkepSkew *skew, SkepArena *arena) {
    g_string_append(sql, "\nSKEWED BY ");
    append_list(sql, skew->columns, ",", skep_quote_name, arena);
    for (uint32_t i = 0; i < skew->n_values; i++) {
        g_string_append(sql, i ? "," : "\n  ON (");
        append_list(sql, (SkepNameList){skew->columns.n_names, (const char **)skew->values[i].texts}, ",",
                    skep_quote_text, arena);
    }
    g_string_append(sql, skew->as_directories ? ")\n  STORED AS DIRECTORIES" : ")");
}

/* As a statement of its own: a CREATE TABLE cannot say all that the metastore can hold. */
static void append_constraint(GString *sql, const SkepTable *table, const char *name,
                              const SkepConstraint *constraint, SkepArena *arena) {
    static const char *const words[] = {"PRIMARY KEY ", "FOREIGN KEY ", "UNIQUE ",
                                        "NOT NULL",     "DEFAULT ",     "CHECK "};
    SkepConstraintKind kind = constraint->kind;
    bool is_of_column = kind == SKEP_CONSTRAINT_NOT_NULL || kind == SKEP_CONSTRAINT_DEFAULT;
    if (!constraint->columns.n_names && kind != SKEP_CONSTRAINT_CHECK)
        return;
    int64_t field = is_of_column ? skep_table_find_field(table, constraint->columns.names[0]) : 0;
    if (field < 0 ||
        field >= table->n_fields) /* no ALTER can constrain a partition key so, nor is it enforced */
        return;
    g_string_append_printf(sql, ";\nALTER TABLE %s ", name);
    if (is_of_column) {
        const char *column = skep_quote_name(table->fields[field].name, arena);
        g_string_append_printf(sql, "CHANGE COLUMN %s %s ", column, column);
        skep_append_type(sql, table->fields[field].type, arena);
    }
    g_string_append_printf(sql, "%s CONSTRAINT %s %s", is_of_column ? "" : "ADD",
                           skep_quote_name(constraint->name, arena), words[kind]);
    if (constraint->expression)
        g_string_append_printf(sql, kind == SKEP_CONSTRAINT_CHECK ? "(%s)" : "%s", constraint->expression);
    else if (!is_of_column)
        append_list(sql, constraint->columns, kind == SKEP_CONSTRAINT_FOREIGN_KEY ? ", " : ",",
                    skep_quote_name, arena);
    if (kind == SKEP_CONSTRAINT_FOREIGN_KEY) {
        g_string_append_printf(sql, " REFERENCES %s.%s", skep_quote_name(constraint->parent_database, arena),
                               skep_quote_name(constraint->parent_table, arena));
        append_list(sql, constraint->parent_columns, ", ", skep_quote_name, arena);
    }
    g_string_append_printf(sql, " %s NOVALIDATE %s", constraint->enabled ? "ENABLE" : "DISABLE",
                           constraint->relied_on ? "RELY" : "NORELY");
}

static void append_properties(GString *sql, const char *opening, SkepProperties properties,
                              const char *closing, SkepArena *arena) {
    for (uint32_t i = 0; i < properties.n_items; i++)
        g_string_append_printf(
            sql, "%s\n  %s=%s%s", i ? ", " : opening, skep_quote_text(properties.items[i].key, arena),
            skep_quote_text(properties.items[i].value, arena), i + 1 < properties.n_items ? "" : closing);
}

static void append_clause(GString *sql, const char *clause, const char *name, SkepArena *arena) {
    if (name)
        g_string_append_printf(sql, "\n%s\n  %s", clause, skep_quote_text(name, arena));
}

static void append_storage(GString *sql, const SkepStorage *storage, SkepArena *arena) {
    SkepProperties properties = storage->serde_parameters;
    if (g_strcmp0(skep_properties_get(properties, "serialization.format"), "1") == 0)
        skep_properties_set(&properties, "serialization.format", NULL, arena);
    append_clause(sql, "ROW FORMAT SERDE ", storage->serde, arena);
    g_string_append_c(sql, ' ');
    append_properties(sql, "\nWITH SERDEPROPERTIES ( ", properties, ") ", arena);
    append_clause(sql, "STORED AS INPUTFORMAT ", storage->input_format, arena);
    g_string_append_c(sql, ' ');
    append_clause(sql, "OUTPUTFORMAT ", storage->output_format, arena);
    append_clause(sql, "LOCATION", storage->location, arena);
}

static void append_storage_and_properties(GString *sql, const SkepTable *table, SkepArena *arena) {
    append_storage(sql, &table->storage, arena);
    SkepProperties properties = table->parameters;
    for (const char *const *key = implied_properties; *key; key++)
        skep_properties_set(&properties, *key, NULL, arena);
    append_properties(sql, "\nTBLPROPERTIES (", properties, ")", arena);
}

static void append_table(GString *sql, const SkepTable *table, const char *name, SkepArena *arena) {
    g_string_printf(sql, "CREATE %s%sTABLE %s(", table->temporary ? "TEMPORARY " : "",
                    table->kind == SKEP_TABLE_EXTERNAL ? "EXTERNAL " : "", name);
    append_columns(sql, table, 0, table->n_fields, arena);
    const char *comment = skep_properties_get(table->parameters, "comment");
    if (comment)
        g_string_append_printf(sql, "\nCOMMENT %s", skep_quote_text(comment, arena));
    if (table->n_partition_keys)
        g_string_append(sql, "\nPARTITIONED BY ( ");
    append_columns(sql, table, table->n_fields, table->n_fields + table->n_partition_keys, arena);
    append_buckets(sql, table, arena);
    if (table->storage.skew && table->storage.skew->n_values)
        append_skew(sql, table->storage.skew, arena);
    append_storage_and_properties(sql, table, arena);
    /* Foreign keys come last, for they may refer to the others. */
    for (int is_foreign = false; is_foreign <= true; is_foreign++)
        for (uint32_t i = 0; i < table->n_constraints; i++)
            if ((table->constraints[i].kind == SKEP_CONSTRAINT_FOREIGN_KEY) == is_foreign)
                append_constraint(sql, table, name, &table->constraints[i], arena);
    if (table->n_constraints)
        g_string_append_c(sql, ';');
}

static bool show_lines(SkepCommand *command, const char *heading, GString *sql) {
    command->result = skep_result_new_text(heading, NULL);
    for (char *rest = sql->str; rest;)
        skep_result_add_text(command->result, strsep(&rest, "\n"));
    return true;
}

static bool show_create(SkepCommand *command, GError **error) {
    if (!skep_command_find_table(command, error))
        return false;
    const SkepTable declared = skep_table_as_declared(command->table), *table = &declared;
    SkepArena *arena = command->arena;
    const char *name = skep_quote_name(table->name, arena);
    if (command->statement->table.database.text)
        name = skep_arena_printf(arena, "%s.%s", skep_quote_name(table->database, arena), name);
    g_autoptr(GString) sql = g_string_new(NULL);
    if (!table->view_text) {
        append_table(sql, table, name, arena);
        return show_lines(command, "createtab_stmt", sql);
    }
    g_string_printf(sql, "CREATE %sVIEW %s", table->kind == SKEP_TABLE_VIEW ? "" : "MATERIALIZED ", name);
    bool is_materialized = table->kind == SKEP_TABLE_MATERIALIZED_VIEW;
    if (is_materialized && !table->is_rewrite_enabled)
        g_string_append(sql, " DISABLE REWRITE");
    for (uint32_t i = 0; i < table->n_partition_keys; i++)
        g_string_append_printf(sql, "%s%s%s", i ? ", " : " PARTITIONED ON (",
                               skep_quote_name(table->fields[table->n_fields + i].name, arena),
                               i + 1 < table->n_partition_keys ? "" : ")");
    if (is_materialized)
        append_storage_and_properties(sql, table, arena);
    g_string_append_printf(sql, " AS %s", table->view_text);
    return show_lines(command, "createtab_stmt", sql);
}

static bool show_create_database(SkepCommand *command, GError **error) {
    const SkepDatabase *database;
    if (!skep_find_database(&command->context, &command->statement->database, false, &database, error))
        return false;
    g_autoptr(GString) sql = g_string_new("CREATE DATABASE ");
    g_string_append(sql, skep_quote_name(database->name, command->arena));
    append_clause(sql, "COMMENT", database->comment, command->arena);
    append_clause(sql, "LOCATION", database->location, command->arena);
    append_clause(sql, "MANAGEDLOCATION", database->managed_location, command->arena);
    append_properties(sql, "\nWITH DBPROPERTIES (", database->parameters, ")", command->arena);
    return show_lines(command, "createdb_stmt", sql);
}

const SkepCommandKind skep_show_create_command = {.compile = show_create};
const SkepCommandKind skep_show_create_database_command = {.compile = show_create_database};
