/* CREATE, ALTER, DROP and SHOW INDEX, as Hive 2 had them. */
#include "server/commands/indexes.h"

#include "planner/optimizer/index_lookup.h"
#include "server/commands/build.h"
#include "server/commands/partition_spec.h"
#include "server/commands/quoting.h"
#include "storage/table/buckets.h"
#include "storage/table/change.h"
#include "storage/table/java_layout.h"
#include "storage/table/layout.h"

enum { NO_INDEX = 10003 };

#define HANDLER_PACKAGE "org.apache.hadoop.hive.ql.index."
#define PROPERTY_PREFIX "index."
/* The EWAH bitmap of row 0: its bits, its words, its buffer's length, the buffer, and its last marker. */
#define FIRST_ROW_BITMAP "array(1L, 2L, 4L, 8589934592L, 1L, 0L)"

/* Finding one */

static bool find_index(SkepCommand *command, bool may_be_missing, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepIndexList list = {0};
    if (!skep_find_table(&command->context, &statement->table,
                         may_be_missing && statement->kind == SKEP_STATEMENT_DROP_INDEX, &command->table,
                         error) ||
        (command->table &&
         !skep_catalog_indexes(command->catalog, command->table, command->arena, &list, error)))
        return false;
    for (uint32_t i = 0; i < list.n_indexes; i++)
        if (g_str_equal(list.indexes[i].name, statement->derived.index.text))
            command->details = &list.indexes[i];
    return command->details || may_be_missing ||
           skep_fail_at(error, NO_INDEX, statement->derived.index.pos, "Invalid index %s on table %s",
                        statement->derived.index.spelling, statement->table.name.spelling);
}

static SkepNameList key_names(const SkepIndex *index, SkepArena *arena) {
    SkepNameList names = {0};
    for (uint32_t k = 0; k < skep_index_n_keys(index); k++)
        skep_arena_append(arena, names.names, names.n_names, index->table->fields[k].name);
    return names;
}

/* REBUILD */

typedef struct {
    SkepBuilder builder;
    SkepCommand *command;
    const SkepListing *listing;
    SkepDigest meaning;
} IndexBuild;

/* Ties a new index to its table. */
static void record_index(SkepBuilder *builder, SkepTxn *txn, const SkepTable *table,
                         uint32_t n_files G_GNUC_UNUSED, const SkepWrittenFile *files G_GNUC_UNUSED) {
    const SkepCommand *command = ((IndexBuild *)builder)->command;
    SkepIndex index = *(SkepIndex *)command->details;
    index.table = table;
    if (skep_reread_table(txn, command->table))
        skep_insert_index(txn, command->table, &index);
}

static void record_partitions(SkepBuilder *builder, SkepTxn *txn, const SkepTable *table, uint32_t n_files,
                              const SkepWrittenFile *files) {
    const IndexBuild *build = (IndexBuild *)builder;
    const SkepListing *listing = build->listing;
    if (!((const SkepIndex *)build->command->details)->table->id)
        record_index(builder, txn, table, n_files, files);
    SkepReading reading = skep_build_reading(build->command);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    SkepBuildRecord *records = skep_arena_new0(txn->arena, SkepBuildRecord, listing->n_partitions);
    for (uint32_t p = 0; p < listing->n_partitions; p++) {
        records[p].meaning = build->meaning;
        skep_record_add_sources(&records[p], &reading, listing->table, &listing->partitions[p]);
        skep_record_sort(&records[p]);
        g_hash_table_insert(by_name, (char *)listing->partitions[p].partition->name, &records[p]);
    }
    for (const SkepWrittenFile *file = files; file < files + n_files; file++) {
        SkepBuildRecord *record = g_hash_table_lookup(by_name, file->partition);
        if (record)
            skep_build_add_file(record, &reading, txn, table, file);
    }
    if (!builder->replaced)
        skep_store_build_record(txn, table, NULL, NULL);
    /* One without rows may have had them go to a partition whose name spells its values otherwise. */
    for (uint32_t p = 0; p < listing->n_partitions; p++)
        skep_store_build_record(txn, table, listing->partitions[p].partition->name,
                                records[p].n_rows ? skep_record_to_text(&records[p], txn->arena) : NULL);
}

static const char *build_query(const SkepIndex *index, const SkepTable *table, SkepArena *arena) {
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(GString) partition_keys = g_string_new(NULL);
    for (uint32_t k = 0; k < skep_index_n_keys(index); k++)
        g_string_append_printf(keys, "%s, ", skep_quote_name(index->table->fields[k].name, arena));
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        g_string_append_printf(partition_keys, ", %s",
                               skep_quote_name(table->fields[table->n_fields + k].name, arena));
    return skep_arena_printf(
        arena, "SELECT %sINPUT__FILE__NAME, %s%s FROM %s.%s GROUP BY %sINPUT__FILE__NAME%s%s", keys->str,
        index->is_bitmap ? "BLOCK__OFFSET__INSIDE__FILE, " FIRST_ROW_BITMAP
                         : "sort_array(collect_set(BLOCK__OFFSET__INSIDE__FILE))",
        partition_keys->str, skep_quote_name(table->database, arena), skep_quote_name(table->name, arena),
        keys->str, index->is_bitmap ? ", BLOCK__OFFSET__INSIDE__FILE" : "", partition_keys->str);
}

static bool keep_named(void *names, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                       GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < n_partitions; i++)
        keep[i] &= g_hash_table_contains(names, partitions[i].name);
    return true;
}

static bool rebuild(SkepCommand *command, GError **error) {
    const SkepIndex *index = command->details;
    const SkepNameList *chosen = command->statement->partition ? &command->partitions : NULL;
    SkepQuery *query = skep_build_bind(command, build_query(index, command->table, command->arena), error);
    if (!query)
        return false;
    g_autoptr(GPtrArray) scans = skep_build_scans(query->root);
    SkepScan *scan = scans->len == 1 ? scans->pdata[0] : NULL;
    if (!scan || scan->table->temporary || scan->table->id != command->table->id)
        return skep_fail(error, SKEP_ERROR_NO_TABLE, "Table %s was replaced while the statement ran",
                         command->table->name);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; chosen && i < chosen->n_names; i++)
        g_hash_table_add(names, (char *)chosen->names[i]);
    SkepListing listing = {.table = scan->table, .prune = chosen ? keep_named : NULL, .prune_data = names};
    const uint32_t *fields = skep_index_fields(index, scan->table, command->arena, error);
    if (!fields || !skep_list_tables(command->catalog, 1, &listing, command->arena, error))
        return false;
    scan->listed = &listing;
    IndexBuild build = {{chosen, record_partitions}, command, &listing, skep_index_meaning(index, fields)};
    return skep_build_run(
        command, query,
        (SkepWriteTarget){.table = index->table, .overwrite = index->table->id, .builder = &build.builder},
        key_names(index, command->arena), error);
}

static bool compile_rebuild(SkepCommand *command, GError **error) {
    const SkepAstPartition *spec = command->statement->partition;
    return find_index(command, false, error) &&
           skep_index_fields(command->details, command->table, command->arena, error) &&
           (!spec || skep_partition_spec_select(command, spec, true, &command->partitions, error));
}

/* CREATE */

SkepTableName skep_index_table_name(const SkepStatement *create, const SkepTable *table, SkepArena *arena) {
    SkepTableName name = create->new_name;
    if (!name.name.text) {
        const char *text =
            skep_arena_printf(arena, "%s__%s_%s__", table->database, table->name, create->derived.index.text);
        name.name = (SkepName){text, text, create->derived.index.pos};
    }
    if (!name.database.text)
        name.database = (SkepName){table->database, table->database, name.name.pos};
    return name;
}

static bool choose_handler(const SkepStatement *statement, SkepIndex *index, GError **error) {
    const char *name = statement->class_name;
    index->is_bitmap = g_ascii_strcasecmp(name, "bitmap") == 0 ||
                       g_str_equal(name, HANDLER_PACKAGE "bitmap.BitmapIndexHandler");
    return index->is_bitmap || g_ascii_strcasecmp(name, "compact") == 0 ||
           g_str_equal(name, HANDLER_PACKAGE "compact.CompactIndexHandler") ||
           skep_fail_at(error, SKEP_ERROR_UNSUPPORTED, statement->pos,
                        "The index handler '%s' is not supported: use 'COMPACT' or 'BITMAP'", name);
}

static void add_column(SkepArena *arena, SkepAstColumns *columns, const char *name, const SkepType *type) {
    struct SkepAstColumn column = {.name = {name, name, SKEP_NO_POS}, .type = type};
    skep_arena_append(arena, columns->items, columns->n, column);
}

static bool define_columns(const SkepCommand *command, bool is_bitmap, SkepAstCreateTable *create,
                           GError **error) {
    const SkepTable *table = command->table;
    SkepArena *arena = command->arena;
    SkepNames names = command->statement->column_names;
    for (const SkepName *name = names.items; name < names.items + names.n; name++) {
        uint32_t field = skep_table_field(table, name->text);
        if (field == UINT32_MAX || skep_type_is_nested(table->fields[field].type))
            return skep_fail_at(
                error, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos,
                "Invalid column reference '%s': an index takes columns of %s that have primitive "
                "types and are not partition keys",
                name->spelling, table->name);
        add_column(arena, &create->columns, name->text, table->fields[field].type);
    }
    const SkepType *bigint = skep_type(SKEP_TYPE_BIGINT);
    add_column(arena, &create->columns, "_bucketname", skep_type(SKEP_TYPE_STRING));
    if (is_bitmap)
        add_column(arena, &create->columns, "_offset", bigint);
    add_column(arena, &create->columns, is_bitmap ? "_bitmaps" : "_offsets",
               skep_type_nested(SKEP_TYPE_ARRAY, 1, &bigint, NULL));
    for (uint32_t i = table->n_fields; i < table->n_fields + table->n_partition_keys; i++)
        add_column(arena, &create->partition_keys, table->fields[i].name, table->fields[i].type);
    return true;
}

/* Small groups of rows, whose bounds a lookup skips by. Parquet's are not used for some types. */
static void choose_format(SkepStatement *create, SkepArena *arena) {
    static const struct SkepAstProperty parquet[] = {{"parquet.block.row.count.limit", "16384"},
                                                     {"parquet.page.row.count.limit", "4096"}},
                                        orc[] = {{"orc.stripe.size", "1048576"},
                                                 {"orc.row.index.stride", "4096"}};
    SkepAstStorage *storage = &create->create.storage;
    const SkepType *first = create->create.columns.items[0].type;
    if (storage->stored_as.text || storage->input_format || storage->delimited || storage->serde)
        return;
    bool is_orc = first->phys == SKEP_PHYS_F64 || first->kind == SKEP_TYPE_TIMESTAMP;
    for (uint32_t i = 0; i < create->create.columns.n; i++)
        is_orc |= create->create.columns.items[i].type->kind == SKEP_TYPE_TIMESTAMP_LOCAL;
    storage->stored_as.text = is_orc ? "orc" : "parquet";
    SkepAstProperties given = create->properties, *all = &create->properties;
    *all = (SkepAstProperties){0};
    for (uint32_t i = 0; i < G_N_ELEMENTS(orc) + given.n; i++)
        skep_arena_append(arena, all->items, all->n,
                          i < G_N_ELEMENTS(orc) ? (is_orc ? orc : parquet)[i]
                                                : given.items[i - G_N_ELEMENTS(orc)]);
}

static bool add_index_properties(const SkepCommand *command, SkepProperties *properties, GError **error) {
    SkepAstProperties given = command->statement->derived.index_properties, prefixed = {0};
    for (uint32_t i = 0; i < given.n; i++) {
        struct SkepAstProperty property = {
            skep_arena_printf(command->arena, PROPERTY_PREFIX "%s", given.items[i].key),
            given.items[i].value};
        skep_arena_append(command->arena, prefixed.items, prefixed.n, property);
    }
    return skep_add_ast_properties(properties, prefixed, command->arena, error);
}

static bool check_can_be_indexed(const SkepCommand *command, GError **error) {
    const SkepTable *table = command->table;
    const SkepStatement *statement = command->statement;
    if (table->temporary || table->view_text || table->is_index)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "A view, a temporary table or an index cannot be indexed: %s", table->name);
    bool needs_java;
    if (!skep_table_needs_java(command->catalog, table, &needs_java, error))
        return false;
    if (needs_java)
        return skep_fail_at(error, SKEP_ERROR_UNSUPPORTED, statement->table.name.pos,
                            "Indexing a table with a custom SerDe or InputFormat is not supported: %s",
                            table->name);
    /* The name follows the rules for a table's. */
    return skep_table_default_location(&(SkepDatabase){.location = ""}, statement->derived.index.text,
                                       command->arena, error) &&
           skep_table_layout(table, &table->storage, command->arena, error);
}

static bool compile_create(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!find_index(command, true, error) || !check_can_be_indexed(command, error))
        return false;
    command->does_nothing = command->details;
    if (command->does_nothing)
        return statement->if_not_exists ||
               skep_fail_at(error, SKEP_ERROR_TABLE_EXISTS, statement->derived.index.pos,
                            "Index %s already exists on table %s", statement->derived.index.text,
                            command->table->name);
    SkepIndex *index = command->details = skep_arena_new0(command->arena, SkepIndex, 1);
    index->name = statement->derived.index.text;
    SkepStatement create = *statement;
    create.table = skep_index_table_name(statement, command->table, command->arena);
    if (!choose_handler(statement, index, error) ||
        !define_columns(command, index->is_bitmap, &create.create, error))
        return false;
    choose_format(&create, command->arena);
    /* Whatever the session's defaults for new tables are. */
    struct SkepAstProperty plain = {SKEP_TRANSACTIONAL_KEY, "false"};
    SkepAstProperties given = create.properties;
    create.properties = (SkepAstProperties){0};
    for (uint32_t i = 0; i <= given.n; i++)
        skep_arena_append(command->arena, create.properties.items, create.properties.n,
                          i < given.n ? given.items[i] : plain);
    SkepTable *table = skep_build_define(command, create, NULL, error);
    if (!table)
        return false;
    skep_properties_set(&table->parameters, SKEP_TRANSACTIONAL_KEY, NULL, command->arena);
    skep_properties_set(&table->parameters, SKEP_TRANSACTIONAL_KIND_KEY, NULL, command->arena);
    table->is_index = true;
    table->owner = command->table->owner;
    table->is_owned_by_role = command->table->is_owned_by_role;
    index->table = table;
    return add_index_properties(command, &table->parameters, error);
}

static bool create_empty(SkepCommand *command, GError **error) {
    IndexBuild build = {.builder.record = record_index, .command = command};
    SkepWriteTarget target = {.table = ((SkepIndex *)command->details)->table,
                              .builder = &build.builder,
                              .cancellable = command->request->cancellable};
    g_autoptr(SkepWrite) write = skep_write_begin(command->catalog, &target, error);
    return write && skep_write_commit(write, error);
}

static bool execute_create(SkepCommand *command, GError **error) {
    return command->statement->derived.is_deferred ? create_empty(command, error) : rebuild(command, error);
}

/* SET IDXPROPERTIES, DROP and SHOW */

static bool compile_properties(SkepCommand *command, GError **error) {
    return find_index(command, false, error) && add_index_properties(command, &(SkepProperties){0}, error);
}

static bool execute_properties(SkepCommand *command, GError **error) {
    SkepProperties changes = {0};
    return add_index_properties(command, &changes, error) &&
           skep_change_table_parameters(command->catalog, ((SkepIndex *)command->details)->table,
                                        changes.n_items, changes.items, error);
}

static bool compile_drop(SkepCommand *command, GError **error) {
    bool ok = find_index(command, skep_command_ignores_missing(command), error);
    command->does_nothing = !command->details;
    return ok;
}

static bool execute_drop(SkepCommand *command, GError **error) {
    GError *failure = NULL;
    skep_drop_table(command->catalog, ((SkepIndex *)command->details)->table, true,
                    command->request->cancellable, &failure);
    return skep_forgive(failure, skep_command_ignores_missing(command), SKEP_ERROR_NO_TABLE, error);
}

static bool show_indexes(SkepCommand *command, GError **error) {
#define HEADINGS "idx_name", "tab_name", "col_names", "idx_tab_name", "idx_type", "comment"
    SkepIndexList list;
    if (!skep_command_find_table(command, error) ||
        !skep_catalog_indexes(command->catalog, command->table, command->arena, &list, error))
        return false;
    command->result = skep_result_new_text(HEADINGS, NULL);
    if (command->statement->formatted) {
        skep_result_add_text(command->result, HEADINGS);
        skep_result_add_text(command->result, "", NULL, NULL, NULL, NULL, NULL);
    }
    for (const SkepIndex *index = list.indexes; index < list.indexes + list.n_indexes; index++) {
        g_autoptr(GString) columns = g_string_new(NULL);
        for (uint32_t k = 0; k < skep_index_n_keys(index); k++)
            g_string_append_printf(columns, "%s%s", k ? ", " : "", index->table->fields[k].name);
        const char *comment = skep_properties_get(index->table->parameters, "comment");
        skep_result_add_text(command->result, index->name, command->table->name, columns->str,
                             index->table->name, index->is_bitmap ? "bitmap" : "compact",
                             comment ? comment : "");
    }
    return true;
}

/* Following ALTER TABLE */

typedef struct {
    SkepArena *arena;
    const SkepTable *table;
    uint32_t n_keys;
    const char *renamed_from, *renamed_to;
} Follower;

static bool follow(SkepTable *own, void *data, GError **error G_GNUC_UNUSED) {
    const Follower *follower = data;
    uint32_t n_all = own->n_fields + own->n_partition_keys;
    SkepField *fields = skep_arena_copy(follower->arena, own->fields, n_all * sizeof *fields);
    for (uint32_t i = 0; i < n_all; i++) {
        if (i >= follower->n_keys && i < own->n_fields)
            continue;
        if (g_strcmp0(fields[i].name, follower->renamed_from) == 0)
            fields[i].name = follower->renamed_to;
        int64_t field = skep_table_find_field(follower->table, fields[i].name);
        if (field >= 0 && !skep_type_is_nested(follower->table->fields[field].type))
            fields[i].type = follower->table->fields[field].type;
    }
    own->fields = fields;
    own->owner = follower->table->owner;
    own->is_owned_by_role = follower->table->is_owned_by_role;
    return true;
}

bool skep_indexes_follow(SkepCommand *command, const char *renamed_from, const char *renamed_to,
                         GError **error) {
    if (!command->table->has_indexes)
        return true;
    const SkepTable *table = skep_catalog_table(command->catalog, command->table->database,
                                                command->table->name, command->arena, error);
    SkepIndexList list;
    if (!table || !skep_catalog_indexes(command->catalog, table, command->arena, &list, error))
        return false;
    for (const SkepIndex *index = list.indexes; index < list.indexes + list.n_indexes; index++) {
        Follower follower = {command->arena, table, skep_index_n_keys(index), renamed_from, renamed_to};
        SkepAlteration alteration = {
            .edit = follow, .data = &follower, .user = command->request->environment.user, .cascades = true};
        if (!skep_alter_table(command->catalog, index->table, &alteration, command->request->cancellable,
                              error))
            return false;
    }
    return true;
}

const SkepCommandKind skep_create_index_command = {compile_create, execute_create, .may_block = true};
const SkepCommandKind skep_rebuild_index_command = {compile_rebuild, rebuild, .may_block = true};
const SkepCommandKind skep_set_index_properties_command = {compile_properties, execute_properties,
                                                           .may_block = false};
const SkepCommandKind skep_drop_index_command = {compile_drop, execute_drop, .may_block = true};
const SkepCommandKind skep_show_indexes_command = {.compile = show_indexes};
