/* The SHOW statements that list names, and DESCRIBE FUNCTION. */
#include "exec/functions/aggregate.h"
#include "server/commands/name_pattern.h"
#include "server/commands/partition_spec.h"
#include "storage/table/listing.h"

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Those that match the statement's pattern. */
static bool show_names(SkepCommand *command, const char *heading, SkepNameList list, bool sorts) {
    if (sorts && list.n_names)
        qsort(list.names, list.n_names, sizeof(char *), compare_names);
    g_auto(GStrv) pattern = skep_name_pattern_new(command->statement->pattern);
    command->result = skep_result_new_text(heading, NULL);
    for (uint32_t i = 0; i < list.n_names; i++)
        if (skep_name_pattern_matches(pattern, list.names[i]))
            skep_result_add_text(command->result, list.names[i]);
    return true;
}

static bool show_databases(SkepCommand *command, GError **error) {
    SkepNameList list;
    return skep_catalog_databases(command->catalog, command->arena, &list, error) &&
           show_names(command, "database_name", list, false);
}

static G_GNUC_PRINTF(2, 3) void add_line(SkepCommand *command, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    skep_result_add_text(command->result, line);
}

/* As a Thrift struct. */
static const char *fields_text(const char *name, uint32_t n_fields, const SkepField *fields,
                               SkepArena *arena) {
    static const char *const thrift_names[SKEP_TYPE_UNION + 1] = {[SKEP_TYPE_BOOLEAN] = "bool",
                                                                  [SKEP_TYPE_TINYINT] = "byte",
                                                                  [SKEP_TYPE_SMALLINT] = "i16",
                                                                  [SKEP_TYPE_INT] = "i32",
                                                                  [SKEP_TYPE_BIGINT] = "i64"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < n_fields; i++) {
        const char *type = thrift_names[fields[i].type->kind];
        g_string_append_printf(text, "%s%s %s", i ? ", " : "", type ? type : fields[i].type->name,
                               fields[i].name);
    }
    return n_fields ? skep_arena_printf(arena, "struct %s { %s}", name, text->str) : "";
}

static void add_file_sizes(SkepCommand *command, const SkepListing *listing) {
    uint64_t n_files = 0, total = 0, most = 0, least = UINT64_MAX;
    for (uint32_t i = 0; i < listing->n_partitions; i++) {
        for (uint32_t j = 0; j < listing->partitions[i].n_files; j++, n_files++) {
            uint64_t size = listing->partitions[i].files[j].size;
            total += size;
            most = MAX(most, size);
            least = MIN(least, size);
        }
    }
    add_line(command, "totalNumberFiles:%lu", n_files);
    add_line(command, "totalFileSize:%lu", total);
    add_line(command, "maxFileSize:%lu", most);
    add_line(command, "minFileSize:%lu", MIN(least, most));
}

/* SHOW TABLE EXTENDED. */
static bool add_status(SkepCommand *command, const SkepTableSummary *summary, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepTable *table =
        skep_catalog_table(command->catalog, summary->database, summary->name, arena, error);
    if (!table)
        return false;
    const SkepProperty facts[] = {
        {"tableName", table->name},
        {"owner", table->owner},
        {"location", table->storage.location},
        {"inputformat", table->storage.input_format},
        {"outputformat", table->storage.output_format},
        {"columns", fields_text("columns", table->n_fields, table->fields, arena)},
        {"partitioned", table->n_partition_keys ? "true" : "false"},
        {"partitionColumns",
         fields_text("partition_columns", table->n_partition_keys, table->fields + table->n_fields, arena)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        add_line(command, "%s:%s", facts[i].key, facts[i].value ? facts[i].value : "null");
    SkepListing listing = {.table = table};
    if (skep_list_tables(command->catalog, 1, &listing, arena, NULL)) /* a view, say, has no sizes */
        add_file_sizes(command, &listing);
    skep_result_add_text(command->result, "");
    return true;
}

static bool show_tables(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepTableList list;
    if (!skep_find_database(&command->context, &statement->database, false, &command->database, error) ||
        !skep_catalog_tables(command->catalog, command->database->name, command->arena, &list, error))
        return false;
    g_auto(GStrv) pattern = skep_name_pattern_new(statement->pattern);
    command->result = skep_result_new_text("tab_name", NULL);
    for (const SkepTableSummary *table = list.tables; table < list.tables + list.n_tables; table++) {
        if ((statement->kind == SKEP_STATEMENT_SHOW_VIEWS && table->kind != SKEP_TABLE_VIEW) ||
            !skep_name_pattern_matches(pattern, table->name))
            continue;
        if (!statement->extended)
            skep_result_add_text(command->result, table->name);
        else if (!add_status(command, table, error))
            return false;
    }
    return true;
}

static bool show_partitions(SkepCommand *command, GError **error) {
    SkepNameList list = {0};
    return skep_command_find_table(command, error) &&
           skep_partition_spec_select(command, command->statement->partition, false, &list, error) &&
           show_names(command, "partition", list, false);
}

static bool show_columns(SkepCommand *command, GError **error) {
    if (!skep_command_find_table(command, error))
        return false;
    SkepNameList list = {0};
    for (uint32_t i = 0; i < command->table->n_fields + command->table->n_partition_keys; i++)
        skep_arena_append(command->arena, list.names, list.n_names, command->table->fields[i].name);
    return show_names(command, "field", list, command->statement->sorted);
}

static bool show_properties(SkepCommand *command, GError **error) {
    if (!skep_command_find_table(command, error))
        return false;
    const SkepTable *table = command->table;
    const char *key = command->statement->text,
               *value = key ? skep_properties_get(table->parameters, key) : NULL;
    command->result = skep_result_new_text("prpt_name", "prpt_value", NULL);
    if (key && !value)
        key = skep_arena_printf(command->arena, "Table %s.%s does not have property: %s", table->database,
                                table->name, key);
    if (key)
        skep_result_add_text(command->result, key, value);
    for (uint32_t i = 0; !key && i < table->parameters.n_items; i++)
        skep_result_add_text(command->result, table->parameters.items[i].key,
                             table->parameters.items[i].value);
    return true;
}

static bool show_functions(SkepCommand *command, GError **error G_GNUC_UNUSED) {
    size_t n_scalars, n_aggregates;
    const SkepFunction *const *scalars = skep_function_list(&n_scalars);
    const SkepAggregateFunction *const *aggregates = skep_aggregate_list(&n_aggregates);
    SkepNameList list = {0};
    for (size_t i = 0; i < n_scalars + n_aggregates; i++)
        skep_arena_append(command->arena, list.names, list.n_names,
                          i < n_scalars ? scalars[i]->name : aggregates[i - n_scalars]->name);
    return show_names(command, "tab_name", list, true);
}

static void add_manual(SkepCommand *command, const char *usage, const char *summary, const char *example,
                       const char *result) {
    add_line(command, "%s - %s", usage, summary);
    if (!command->statement->extended)
        return;
    if (example && result) {
        skep_result_add_text(command->result, "Example:");
        add_line(command, "  > SELECT %s;", example);
        add_line(command, "  %s", result);
    }
    skep_result_add_text(command->result, "Function type:BUILTIN");
}

static bool describe_function(SkepCommand *command, GError **error G_GNUC_UNUSED) {
    const char *name = command->statement->text;
    const SkepFunction *scalar = skep_function_find(name);
    const SkepAggregateFunction *aggregate = skep_aggregate_find(name);
    command->result = skep_result_new_text("tab_name", NULL);
    if (scalar)
        add_manual(command, scalar->usage, scalar->summary, scalar->example, scalar->result);
    else if (aggregate)
        add_manual(command, aggregate->usage, aggregate->summary, aggregate->example, aggregate->result);
    else
        add_line(command, "Function '%s' does not exist.", name);
    return true;
}

const SkepCommandKind skep_show_databases_command = {.compile = show_databases};
const SkepCommandKind skep_show_tables_command = {.compile = show_tables};
const SkepCommandKind skep_show_partitions_command = {.compile = show_partitions};
const SkepCommandKind skep_show_columns_command = {.compile = show_columns};
const SkepCommandKind skep_show_properties_command = {.compile = show_properties};
const SkepCommandKind skep_show_functions_command = {.compile = show_functions};
const SkepCommandKind skep_describe_function_command = {.compile = describe_function};
