/* The catalog as a session may see it. Listings are those of SHOW, and all else about a table needs SELECT,
 * as DESCRIBE does. Each call is audited like a metadata call. */
#include "server/web/call.h"

#include "server/access/rights.h"
#include "server/access/visible.h"
#include "server/auth/gate.h"
#include "server/commands/query_analyze.h"
#include "server/commands/session_state.h"
#include "storage/table/listing.h"

#define PAGE_ITEMS 200
#define PAGE_STATISTICS 25 /* each reads every partition's */

typedef struct {
    SkepWebCall *call;
    SkepArena *arena;
    SkepSession *session;
    SkepCatalog *catalog;
    const char *database;
    const SkepTable *table;
    uint64_t offset;
} View;

typedef enum { OF_ALL, OF_DATABASE, OF_TABLE } Scope;

static bool find_subject(View *view, Scope scope, GError **error) {
    if (!skep_web_count(view->call, "offset", &view->offset, error) ||
        (scope != OF_ALL && !(view->database = skep_web_text(view->call, "database", error))))
        return false;
    if (scope != OF_TABLE)
        return true;
    const char *name = skep_web_text(view->call, "table", error);
    view->table = name ? skep_catalog_table(view->catalog, view->database, name, view->arena, error) : NULL;
    if (!view->table || !skep_server_is_guarded(view->call->server))
        return view->table;
    const SkepRights *rights = skep_rights_of_session(view->session, view->arena, error);
    return rights && skep_rights_need_table(rights, view->table, SKEP_PRIVILEGE_SELECT, false, error);
}

static json_t *look_at(SkepWebCall *call, const char *kind, Scope scope,
                       json_t *(*describe)(const View *view, GError **error), GError **error) {
    g_autoptr(SkepSession) session = skep_web_session(call, error);
    if (!session)
        return NULL;
    View view = {
        .call = call, .arena = call->arena, .session = session, .catalog = skep_session_catalog(session)};
    json_t *json = find_subject(&view, scope, error) ? describe(&view, error) : NULL;
    const char *table = scope == OF_TABLE ? skep_web_text(call, "table", NULL) : NULL;
    g_autofree char *asked = g_strjoin(".", view.database ? view.database : "%", table ? table : "%", NULL);
    skep_audit_record(
        skep_gate_audit(call->server->gate),
        &(SkepAuditEvent){
            .kind = kind, .who = *skep_session_identity(session), .text = asked, .error = *error});
    return json;
}

static json_t *new_page(uint64_t n_all, json_t *items) {
    return json_pack("{sI so}", "total", (json_int_t)n_all, "items", items);
}

/* Listings */

static json_t *list_databases(const View *view, GError **error) {
    SkepNameList list;
    if (!skep_catalog_databases(view->catalog, view->arena, &list, error) ||
        !skep_keep_visible_databases(view->session, &list, error))
        return NULL;
    json_t *names = json_array();
    for (uint32_t i = 0; i < list.n_names; i++)
        json_array_append_new(names, skep_text_to_json(list.names[i]));
    return json_pack("{so}", "databases", names);
}

static json_t *list_tables(const View *view, GError **error) {
    SkepTableList list;
    if (!skep_catalog_tables(view->catalog, view->database, view->arena, &list, error) ||
        !skep_keep_visible_tables(view->session, &list, false, error))
        return NULL;
    json_t *tables = json_array();
    for (uint32_t i = 0; i < list.n_tables; i++)
        json_array_append_new(tables, json_pack("{so ss}", "name", skep_text_to_json(list.tables[i].name),
                                                "kind", skep_table_kind_name(list.tables[i].kind)));
    return json_pack("{so}", "tables", tables);
}

/* One table */

static json_t *list_properties(SkepProperties properties) {
    json_t *pairs = json_array();
    for (uint32_t i = 0; i < properties.n_items; i++)
        json_array_append_new(pairs, json_pack("[oo]", skep_text_to_json(properties.items[i].key),
                                               skep_text_to_json(properties.items[i].value)));
    return pairs;
}

static json_t *with_counts(json_t *json, SkepProperties parameters) {
    static const SkepProperty counts[] = {{"rows", "numRows"}, {"files", "numFiles"}, {"bytes", "totalSize"}};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_object_set_new(json, counts[i].key,
                            skep_count_to_json(skep_properties_count(parameters, counts[i].value)));
    return json;
}

static const char *format_name(const SkepStorage *storage) {
    const SkepFormat *format = storage->input_format && storage->serde
                                   ? skep_format_by_classes(storage->input_format, storage->serde, NULL)
                                   : NULL;
    return format && format->serde ? format->name : storage->input_format;
}

static json_t *describe_table(const View *view, GError **error) {
    const SkepTable table = skep_table_as_declared(view->table);
    SkepProperties parameters = table.parameters;
    if (table.n_partition_keys &&
        !skep_catalog_add_partition_totals(view->catalog, view->table, view->arena, &parameters, error))
        return NULL;
    json_t *columns = json_array();
    for (uint32_t i = 0; i < table.n_fields + table.n_partition_keys; i++)
        json_array_append_new(columns,
                              json_pack("{so so so sb}", "name", skep_text_to_json(table.fields[i].name),
                                        "type", skep_text_to_json(table.fields[i].type->name), "comment",
                                        skep_text_to_json(table.comments[i]), "is_partition_key",
                                        i >= table.n_fields));
    return with_counts(json_pack("{ss so sI so so so so so so}", "kind", skep_table_kind_name(table.kind),
                                 "owner", skep_text_to_json(table.owner), "created_seconds",
                                 (json_int_t)table.create_seconds, "location",
                                 skep_text_to_json(table.storage.location), "format",
                                 skep_text_to_json(format_name(&table.storage)), "query",
                                 skep_text_to_json(table.view_original_text), "partitions",
                                 skep_count_to_json(skep_properties_count(parameters, "numPartitions")),
                                 "columns", columns, "properties", list_properties(table.parameters)),
                       parameters);
}

static json_t *list_partitions(const View *view, GError **error) {
    SkepPartitionList list = {0};
    if (view->table->n_partition_keys &&
        !skep_catalog_partitions(view->catalog, view->table, "", view->arena, &list, error))
        return NULL;
    json_auto_t *items = json_array();
    for (uint64_t i = view->offset; i < MIN(list.n_partitions, view->offset + PAGE_ITEMS); i++) {
        const SkepPartition *partition = &list.partitions[i];
        SkepProperties parameters;
        if (!skep_catalog_partition_parameters(view->catalog, partition, view->arena, &parameters, error))
            return NULL;
        json_array_append_new(
            items, with_counts(json_pack("{so so}", "name", skep_text_to_json(partition->name), "location",
                                         skep_text_to_json(partition->storage.location)),
                               parameters));
    }
    return new_page(list.n_partitions, json_incref(items));
}

static bool keep_named(void *name, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                       GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < n_partitions; i++)
        keep[i] = g_str_equal(partitions[i].name, name);
    return true;
}

/* Counts them all, and adds those of the page. */
static void add_files(const View *view, uint32_t n_files, const SkepFileStatus *files, uint64_t *n_counted,
                      json_t *items) {
    for (uint32_t i = 0; i < n_files; i++, ++*n_counted)
        if (*n_counted >= view->offset && json_array_size(items) < PAGE_ITEMS)
            json_array_append_new(items, json_pack("{so sI sI}", "path", skep_text_to_json(files[i].path),
                                                   "bytes", (json_int_t)files[i].size, "changed_seconds",
                                                   (json_int_t)(files[i].change_nanos / 1000000000)));
}

/* Those that a query would read now, of the table or of one partition. */
static json_t *list_files(const View *view, GError **error) {
    const char *name = skep_web_text(view->call, "partition", NULL);
    SkepListing listing = {
        .table = view->table, .prune = name ? keep_named : NULL, .prune_data = (void *)name};
    if (view->table->storage.location && !skep_list_tables(view->catalog, 1, &listing, view->arena, error))
        return NULL;
    json_t *items = json_array();
    uint64_t n_files = 0;
    for (uint32_t p = 0; p < listing.n_partitions; p++) {
        const SkepListedPartition *partition = &listing.partitions[p];
        add_files(view, partition->n_files, partition->files, &n_files, items);
        if (partition->acid)
            add_files(view, partition->acid->deletes.n_files, partition->acid->deletes.files, &n_files,
                      items);
    }
    return new_page(n_files, items);
}

/* The rows of DESCRIBE FORMATTED for the column, as one object. */
static json_t *describe_statistics(const View *view, uint32_t field, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(SkepResult) result =
        skep_describe_column_statistics(view->catalog, view->table, NULL, field, arena, error);
    const SkepBatch *batch = result ? skep_result_next(result, SKEP_BATCH_ROWS, arena, error) : NULL;
    json_t *json = batch ? json_object() : NULL;
    for (uint32_t row = 0; batch && row < batch->n_rows; row++) {
        SkepValue key = skep_vector_value(batch->columns[0], row);
        SkepValue value = skep_vector_value(batch->columns[1], row);
        if (!value.is_null && value.length)
            json_object_set_new(json, skep_arena_strndup(arena, key.bytes, key.length),
                                skep_excerpt_to_json(value.bytes, value.length, SIZE_MAX));
    }
    return json;
}

static json_t *list_statistics(const View *view, GError **error) {
    uint32_t n_fields = view->table->n_fields + view->table->n_partition_keys;
    json_auto_t *items = json_array();
    for (uint64_t i = view->offset; i < MIN(n_fields, view->offset + PAGE_STATISTICS); i++)
        if (json_array_append_new(items, describe_statistics(view, (uint32_t)i, error)) != 0)
            return NULL;
    return new_page(n_fields, json_incref(items));
}

json_t *skep_api_databases(SkepWebCall *call, GError **error) {
    return look_at(call, "get_schemas", OF_ALL, list_databases, error);
}

json_t *skep_api_tables(SkepWebCall *call, GError **error) {
    return look_at(call, "get_tables", OF_DATABASE, list_tables, error);
}

json_t *skep_api_table(SkepWebCall *call, GError **error) {
    return look_at(call, "get_table", OF_TABLE, describe_table, error);
}

json_t *skep_api_partitions(SkepWebCall *call, GError **error) {
    return look_at(call, "get_partitions", OF_TABLE, list_partitions, error);
}

json_t *skep_api_files(SkepWebCall *call, GError **error) {
    return look_at(call, "get_files", OF_TABLE, list_files, error);
}

json_t *skep_api_statistics(SkepWebCall *call, GError **error) {
    return look_at(call, "get_statistics", OF_TABLE, list_statistics, error);
}
