/* CREATE, ALTER and SHOW of materialized views. */
#include "server/commands/materialized_views.h"

#include "server/access/visible.h"
#include "server/commands/build.h"
#include "server/commands/name_pattern.h"
#include "server/commands/quoting.h"
#include "server/commands/view_text.h"
#include "storage/metastore/derived.h"
#include "storage/metastore/records.h"
#include "storage/table/buckets.h"

#include <jansson.h>

SkepNameList skep_view_listed_columns(const SkepTable *view, const char *key, SkepArena *arena) {
    const char *text = skep_properties_get(view->parameters, key);
    json_auto_t *list = text ? json_loads(text, 0, NULL) : NULL;
    SkepNameList names = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            skep_arena_append(arena, names.names, names.n_names,
                              skep_arena_strdup(arena, json_string_value(json_array_get(list, i))));
    return names;
}

/* Binds its text as the statement's user, who must be able to read what it reads. */
static bool define(SkepCommand *command, const SkepTable *view, GError **error) {
    g_autoptr(GError) failure = NULL;
    command->details = (void *)skep_view_define(&command->context, view, &failure);
    return command->details ||
           skep_fail_at(error, failure->code, command->statement->table.name.pos,
                        "%s in definition of MATERIALIZED VIEW %s", failure->message, view->name);
}

/* CREATE */

static bool list_columns(SkepCommand *command, SkepTable *view, const char *key, SkepNames names,
                         GError **error) {
    json_auto_t *list = json_array();
    for (const SkepName *name = names.items; name < names.items + names.n; name++) {
        if (skep_table_field(view, name->text) == UINT32_MAX)
            return skep_fail_at(
                error, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos,
                "A materialized view is clustered, distributed and sorted on its own columns, "
                "other than its partition keys: '%s'",
                name->spelling);
        json_array_append_new(list, json_string(name->text));
    }
    g_autofree char *text = json_dumps(list, JSON_COMPACT);
    if (names.n)
        skep_properties_set(&view->parameters, key, skep_arena_strdup(command->arena, text), command->arena);
    return true;
}

/* As in Hive, the stored text gives the partition keys last. */
static const char *stored_text(SkepCommand *command, const SkepTable *view, GError **error) {
    const char *text = skep_view_text_expand(&command->context, command->statement, error);
    if (!text || !view->n_partition_keys)
        return text;
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < view->n_fields + view->n_partition_keys; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               skep_quote_name(view->fields[i].name, command->arena));
    return skep_arena_printf(command->arena, "SELECT %s FROM (%s) %s", names->str, text,
                             skep_quote_name(view->name, command->arena));
}

static bool check_sources(const SkepCommand *command, GError **error) {
    const SkepBindContext *context = &command->context;
    SkepPos pos = command->statement->table.name.pos;
    bool has_table = false;
    for (const SkepAccess *used = context->accesses; used < context->accesses + context->n_accesses; used++) {
        has_table |= used->table->kind != SKEP_TABLE_VIEW;
        if (used->table->temporary)
            return skep_fail_at(error, SKEP_ERROR_SEMANTIC, pos,
                                "View definition references temporary table %s.%s", used->table->database,
                                used->table->name);
    }
    return has_table ||
           skep_fail_at(error, SKEP_ERROR_SEMANTIC, pos, "A materialized view must read a table");
}

static SkepTable *define_table(SkepCommand *command, const SkepBoundQuery *query, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepStatement create = *statement;
    SkepAstStorage *storage = &create.create.storage;
    const char *format = skep_conf_choice(command->request->conf, "hive.materializedview.fileformat");
    if (!storage->stored_as.text && !storage->input_format && !storage->delimited && !storage->serde &&
        !g_str_equal(format, "none"))
        storage->stored_as.text = format;
    SkepTable *view = skep_build_define(command, create, query, error);
    if (!view ||
        !list_columns(command, view, SKEP_DISTRIBUTED_ON_KEY, statement->derived.distributed_on, error) ||
        !list_columns(command, view, SKEP_SORTED_ON_KEY, statement->derived.sorted_on, error))
        return NULL;
    view->kind = SKEP_TABLE_MATERIALIZED_VIEW;
    view->is_rewrite_enabled = statement->derived.enables_rewrite;
    view->view_original_text = statement->text;
    view->view_text = stored_text(command, view, error);
    return view->view_text ? view : NULL;
}

static bool compile_create(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepBindContext shared = skep_view_context(&command->context);
    const SkepTable *existing;
    if (!skep_find_table(&shared, &statement->table, true, &existing, error))
        return false;
    command->does_nothing = existing && statement->if_not_exists;
    if (existing && !command->is_explained)
        return command->does_nothing ||
               skep_fail_at(error, SKEP_ERROR_TABLE_EXISTS, statement->table.name.pos,
                            "Table already exists: %s.%s", existing->database, existing->name);
    const SkepBoundQuery *query = skep_bind_create_as(&command->context, statement, error);
    const SkepTable *view =
        query && check_sources(command, error) ? define_table(command, query, error) : NULL;
    return view && define(command, view, error);
}

static bool execute_build(SkepCommand *command, GError **error) {
    GError *failure = NULL;
    skep_view_build(command, command->details, &failure);
    return skep_forgive(failure, command->statement->if_not_exists, SKEP_ERROR_TABLE_EXISTS, error);
}

/* ALTER */

static bool find_view(SkepCommand *command, GError **error) {
    return skep_command_find_table(command, error) &&
           (command->table->kind == SKEP_TABLE_MATERIALIZED_VIEW ||
            skep_fail_at(error, SKEP_ERROR_SEMANTIC, command->statement->table.name.pos,
                         "%s.%s is not a materialized view", command->table->database, command->table->name));
}

static bool compile_rebuild(SkepCommand *command, GError **error) {
    if (!find_view(command, error))
        return false;
    /* No temporary table may stand in for a source. */
    command->context.catalog = command->catalog = skep_catalog_holding(command->catalog, false);
    return define(command, command->table, error);
}

static bool execute_set_rewrite(SkepCommand *command, GError **error) {
    SkepTxn txn =
        skep_txn_begin(skep_catalog_holding(command->catalog, false), SKEP_TXN_CHANGE, command->arena);
    if (skep_reread_table(&txn, command->table))
        skep_store_rewrite_enabled(&txn, command->table, command->statement->derived.enables_rewrite);
    return skep_txn_end(&txn, error);
}

/* SHOW and DESCRIBE */

const char *skep_view_is_outdated(const SkepBindContext *context, const SkepTable *view,
                                  SkepNameList *sources) {
    SkepBindContext own = skep_view_context(context);
    const SkepBuildRecord *record = skep_view_record(&own, view);
    const SkepViewDefinition *definition = skep_view_define(&own, view, NULL);
    for (uint32_t i = 0; definition && i < definition->n_sources; i++)
        skep_arena_append(own.arena, sources->names, sources->n_names,
                          skep_arena_printf(own.arena, "%s.%s", definition->sources[i]->database,
                                            definition->sources[i]->name));
    SkepViewState state;
    if (!record || !definition || !definition->block ||
        !skep_view_survey(&own, NULL, definition, record, &state, NULL))
        return "Unknown";
    return state.freshness == SKEP_VIEW_FRESH ? "No" : "Yes";
}

static bool show_views(SkepCommand *command, GError **error) {
    SkepBindContext context = skep_view_context(&command->context);
    SkepTableList list;
    if (!skep_find_database(&context, &command->statement->database, false, &command->database, error) ||
        !skep_catalog_tables(context.catalog, command->database->name, command->arena, &list, error) ||
        !skep_keep_visible_tables(command->request->session, &list, false, error))
        return false;
    g_auto(GStrv) pattern = skep_name_pattern_new(command->statement->pattern);
    command->result = skep_result_new_text("mv_name", "rewrite_enabled", "mode", "incremental_rebuild", NULL);
    for (const SkepTableSummary *found = list.tables; found < list.tables + list.n_tables; found++) {
        if (found->kind != SKEP_TABLE_MATERIALIZED_VIEW || !skep_name_pattern_matches(pattern, found->name))
            continue;
        const SkepTable *view =
            skep_catalog_table(context.catalog, found->database, found->name, command->arena, NULL);
        const SkepViewDefinition *definition = view ? skep_view_define(&context, view, NULL) : NULL;
        if (view)
            skep_result_add_text(command->result, view->name, view->is_rewrite_enabled ? "Yes" : "No",
                                 "Manual refresh",
                                 !definition                  ? "Unknown"
                                 : definition->is_incremental ? "Available for insert operations only"
                                                              : "Not available");
    }
    return true;
}

const SkepCommandKind skep_create_materialized_view_command = {compile_create, execute_build,
                                                               .may_block = true};
const SkepCommandKind skep_rebuild_view_command = {compile_rebuild, execute_build, .may_block = true};
const SkepCommandKind skep_set_rewrite_command = {find_view, execute_set_rewrite, .may_block = false};
const SkepCommandKind skep_show_materialized_views_command = {.compile = show_views};
