/* The SHOW statements that list names. */

#include "server/access/visible.h"
#include "server/commands/name_pattern.h"
#include "server/commands/partition_spec.h"
#include "server/commands/quoting.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/listing.h"

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool show_databases(SkepCommand *command, GError **error) {
    SkepNameList list;
    return skep_catalog_databases(command->catalog, command->arena, &list, error) &&
           skep_keep_visible_databases(command->request->session, &list, error) &&
           skep_command_show_names(command, "database_name", list);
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
    skep_command_add_line(command, "totalNumberFiles:%lu", n_files);
    skep_command_add_line(command, "totalFileSize:%lu", total);
    skep_command_add_line(command, "maxFileSize:%lu", most);
    skep_command_add_line(command, "minFileSize:%lu", MIN(least, most));
}

static bool keep_named(void *command, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                       GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < n_partitions; i++)
        keep[i] = g_str_equal(partitions[i].name, ((SkepCommand *)command)->partitions.names[0]);
    return true;
}

/* SHOW TABLE EXTENDED. */
static bool add_status(SkepCommand *command, const SkepTableSummary *summary, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepTable *table =
        skep_catalog_table(command->catalog, summary->database, summary->name, arena, error);
    if (!table)
        return false;
    SkepListing listing = {
        .table = table, .prune = command->table ? keep_named : NULL, .prune_data = command};
    bool has_files = skep_list_tables(command->catalog, 1, &listing, arena, NULL); /* a view, say, has none */
    const SkepStorage *storage = has_files && command->table && listing.n_partitions
                                     ? &listing.partitions->partition->storage
                                     : &table->storage;
    const SkepProperty facts[] = {
        {"tableName", table->name},
        {"owner", table->owner},
        {"location", storage->location},
        {"inputformat", storage->input_format},
        {"outputformat", storage->output_format},
        {"columns", fields_text("columns", table->n_fields, table->fields, arena)},
        {"partitioned", table->n_partition_keys ? "true" : "false"},
        {"partitionColumns",
         fields_text("partition_columns", table->n_partition_keys, table->fields + table->n_fields, arena)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        skep_command_add_line(command, "%s:%s", facts[i].key, facts[i].value ? facts[i].value : "null");
    if (has_files)
        add_file_sizes(command, &listing);
    skep_result_add_text(command->result, "");
    return true;
}

static bool show_tables(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepTableList list;
    if (!skep_find_database(&command->context, &statement->database, false, &command->database, error) ||
        !skep_catalog_tables(command->catalog, command->database->name, command->arena, &list, error) ||
        !skep_keep_visible_tables(command->request->session, &list,
                                  statement->kind == SKEP_STATEMENT_SHOW_TABLE_STATUS, error))
        return false;
    g_auto(GStrv) pattern = skep_name_pattern_new(statement->pattern);
    bool is_known_type = !statement->text;
    for (SkepTableKind kind = 0; kind <= SKEP_TABLE_MATERIALIZED_VIEW; kind++)
        is_known_type = is_known_type || g_str_equal(statement->text, skep_table_kind_name(kind));
    if (!is_known_type)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "%s is not a type of table", statement->text);
    if (statement->partition) { /* then the pattern is a name */
        SkepTableName name = {statement->database, {statement->pattern, statement->pattern, statement->pos}};
        if (!statement->pattern ||
            !skep_find_table(&command->context, &name, false, &command->table, error) ||
            !skep_partition_spec_values(command, statement->partition, error) ||
            !skep_partition_spec_select(command, statement->partition, true, &command->partitions, error))
            return !statement->pattern &&
                   skep_fail(error, SKEP_ERROR_SYNTAX, "SHOW TABLE EXTENDED needs LIKE");
    }
    command->result = skep_result_new_text("tab_name", statement->extended ? "table_type" : NULL, NULL);
    for (const SkepTableSummary *table = list.tables; table < list.tables + list.n_tables; table++) {
        if ((statement->kind == SKEP_STATEMENT_SHOW_VIEWS && table->kind != SKEP_TABLE_VIEW) ||
            (statement->text && !g_str_equal(statement->text, skep_table_kind_name(table->kind))) ||
            (command->table && !g_str_equal(table->name, command->table->name)) ||
            !skep_name_pattern_matches(pattern, table->name))
            continue;
        if (statement->kind != SKEP_STATEMENT_SHOW_TABLE_STATUS)
            skep_result_add_text(command->result, table->name, skep_table_kind_name(table->kind));
        else if (!add_status(command, table, error))
            return false;
    }
    return true;
}

static const char *shown_partition(SkepCommand *command, const char *name) {
    return skep_conf_bool(command->request->conf, "hive.decode.partition.name")
               ? skep_partition_name_decode(name, command->arena)
               : name;
}

/* A query over a VALUES list of the partitions' names and keys. Its first row only gives the types. */
static const char *partition_query(SkepCommand *command, SkepNameList names) {
    const SkepStatement *statement = command->statement;
    const SkepTable *table = command->table;
    const SkepField *keys = table->fields + table->n_fields;
    SkepArena *arena = command->arena;
    g_autoptr(GString) sql = g_string_new("SELECT `/` AS `partition` FROM (SELECT `/`");
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        g_string_append_printf(sql, ", CAST(`/%u` AS %s) AS %s", k, keys[k].type->name,
                               skep_quote_name(keys[k].name, arena));
    g_string_append(sql, " FROM (VALUES ('' AS `/`");
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        g_string_append_printf(sql, ", '' AS `/%u`", k);
    for (uint32_t i = 0; i < names.n_names; i++) {
        const char **values = skep_partition_name_parse(table, names.names[i], arena);
        g_string_append_printf(sql, "), (%s",
                               skep_quote_text(shown_partition(command, names.names[i]), arena));
        for (uint32_t k = 0; k < table->n_partition_keys; k++)
            g_string_append_printf(sql, ", %s",
                                   skep_quote_text(values[k] ? values[k] : SKEP_DEFAULT_PARTITION, arena));
    }
    return skep_arena_printf(arena, "%s)) v WHERE `/` <> '') %s %s %s %s", sql->str,
                             skep_quote_name(table->name, arena),
                             statement->where_text ? statement->where_text : "",
                             statement->order_text ? statement->order_text : "ORDER BY `/`",
                             statement->limit_text ? statement->limit_text : "");
}

static bool show_partitions(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepNameList list = {0};
    if (!skep_command_find_table(command, error) ||
        !skep_partition_spec_select(command, statement->partition, false, &list, error))
        return false;
    command->does_nothing = !statement->where_text && !statement->order_text && !statement->limit_text;
    if (!command->does_nothing)
        return skep_command_compile_query(command, partition_query(command, list), error);
    for (uint32_t i = 0; i < list.n_names; i++)
        list.names[i] = shown_partition(command, list.names[i]);
    return skep_command_show_names(command, "partition", list);
}

static bool filter_partitions(SkepCommand *command, GError **error) {
    return skep_query_command_execute(command->query, error);
}

static bool show_columns(SkepCommand *command, GError **error) {
    if (!skep_command_find_table(command, error))
        return false;
    SkepNameList list = {0};
    for (uint32_t i = 0; i < command->table->n_fields + command->table->n_partition_keys; i++)
        skep_arena_append(command->arena, list.names, list.n_names, command->table->fields[i].name);
    if (command->statement->sorted && list.n_names)
        qsort(list.names, list.n_names, sizeof(char *), compare_names);
    return skep_command_show_names(command, "field", list);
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

const SkepCommandKind skep_show_databases_command = {.compile = show_databases};
const SkepCommandKind skep_show_tables_command = {.compile = show_tables};
const SkepCommandKind skep_show_partitions_command = {show_partitions, filter_partitions, .may_block = true};
const SkepCommandKind skep_show_columns_command = {.compile = show_columns};
const SkepCommandKind skep_show_properties_command = {.compile = show_properties};
