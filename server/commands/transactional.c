/* The rules are those of Hive's metastore, but that a table is transactional only if something asks for it.
 */
#include "server/commands/transactional.h"

#include "planner/parser/changes.h"
#include "storage/formats/orc/orc.h"
#include "storage/table/acid.h"
#include "storage/table/java_layout.h"
#include "storage/table/write.h"

#define FULL "default"
#define INSERT_ONLY "insert_only"

/* Hive takes these keys in any case, and stores them in lower case. Gives the value. */
static const char *settle_key(SkepTable *table, const char *key, SkepArena *arena) {
    SkepProperties given = table->parameters;
    for (const SkepProperty *item = given.items; item < given.items + given.n_items; item++) {
        if (g_ascii_strcasecmp(item->key, key) == 0 && !g_str_equal(item->key, key)) {
            skep_properties_set(&table->parameters, item->key, NULL, arena);
            skep_properties_set(&table->parameters, key, item->value, arena);
        }
    }
    return skep_properties_get(table->parameters, key);
}

static bool says(const char *value, const char *word) {
    return value && g_ascii_strcasecmp(value, word) == 0;
}

static bool is_orc(const SkepTable *table) {
    return table->storage.input_format &&
           skep_format_by_classes(table->storage.input_format, table->storage.serde, NULL) ==
               &skep_orc_format;
}

static bool make_transactional(SkepTable *table, const char *kind, SkepArena *arena, GError **error) {
    if (!says(kind, FULL) && !says(kind, INSERT_ONLY))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "'transactional_properties' must be '" FULL "' or '" INSERT_ONLY "', not '%s'",
                         kind);
    if (table->view_text && table->kind == SKEP_TABLE_VIEW)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "A view cannot be transactional");
    if (table->kind == SKEP_TABLE_EXTERNAL)
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "%s.%s cannot be declared transactional because it's an external table",
                         table->database, table->name);
    if (skep_storage_needs_java(&table->storage))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "A transactional table with a custom SerDe or InputFormat is not supported: %s.%s",
                         table->database, table->name);
    if (says(kind, FULL) && !is_orc(table))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The table must be stored using an ACID compliant format (such as ORC), or have "
                         "'transactional_properties' = '" INSERT_ONLY "': %s.%s",
                         table->database, table->name);
    if (says(kind, FULL) && table->storage.n_buckets > SKEP_MAX_ACID_BUCKETS)
        return skep_fail(error, SKEP_ERROR_LIMIT, "A transactional table has at most %d buckets",
                         SKEP_MAX_ACID_BUCKETS);
    const SkepProperty settled[] = {{SKEP_TRANSACTIONAL_KEY, "true"},
                                    {SKEP_TRANSACTIONAL_KIND_KEY, says(kind, FULL) ? FULL : INSERT_ONLY}};
    skep_properties_merge(&table->parameters, G_N_ELEMENTS(settled), settled, arena);
    return true;
}

static bool check_flag(const SkepTable *table, const char *flag, GError **error) {
    return !flag || says(flag, "true") || says(flag, "false") ||
           skep_fail(error, SKEP_ERROR_SEMANTIC,
                     "'transactional' property of TBLPROPERTIES may only have value 'true' or 'false': %s.%s",
                     table->database, table->name);
}

static bool check_no_kind(const char *kind, GError **error) {
    return !kind || skep_fail(error, SKEP_ERROR_SEMANTIC,
                              "Cannot specify transactional_properties without transactional");
}

/* The kind that a table gets if its properties do not say, or NULL for none. */
static const char *implied_kind(const SkepConf *conf, const SkepAstCreateTable *create, const SkepTable *like,
                                const SkepTable *table) {
    if (create->transactional || create->managed)
        return is_orc(table) ? FULL : INSERT_ONLY;
    if (table->kind == SKEP_TABLE_EXTERNAL || table->temporary)
        return NULL;
    if (like && skep_table_is_transactional(like))
        return skep_table_has_row_ids(like) && is_orc(table) ? FULL : INSERT_ONLY;
    if (is_orc(table) &&
        (skep_conf_bool(conf, "hive.create.as.acid") || skep_conf_bool(conf, "metastore.create.as.acid")))
        return FULL;
    return skep_conf_bool(conf, "hive.create.as.insert.only") ? INSERT_ONLY : NULL;
}

bool skep_define_transactional(const SkepBindContext *context, const SkepStatement *create,
                               const SkepTable *like, SkepTable *table, GError **error) {
    const char *flag = settle_key(table, SKEP_TRANSACTIONAL_KEY, context->arena);
    const char *kind = settle_key(table, SKEP_TRANSACTIONAL_KIND_KEY, context->arena);
    const char *implied = implied_kind(context->conf, &create->create, like, table);
    if (!check_flag(table, flag, error))
        return false;
    if (says(flag, "false") && !create->create.transactional) {
        skep_forget_transactional(table, context->arena);
        return true;
    }
    if (!flag && !implied)
        return check_no_kind(kind, error);
    bool is_bare = says(flag, "true") && !create->create.transactional;
    return make_transactional(table, kind ? kind : is_bare ? FULL : implied, context->arena, error);
}

static bool check_altered(const SkepTable *old, SkepTable *changed, SkepArena *arena, GError **error) {
    const char *flag = settle_key(changed, SKEP_TRANSACTIONAL_KEY, arena);
    const char *kind = settle_key(changed, SKEP_TRANSACTIONAL_KIND_KEY, arena);
    if (!check_flag(old, flag, error))
        return false;
    if (!says(flag, "true"))
        return skep_table_is_transactional(old)
                   ? skep_fail(error, SKEP_ERROR_SEMANTIC,
                               "TBLPROPERTIES with 'transactional'='true' cannot be unset: %s.%s",
                               old->database, old->name)
                   : check_no_kind(kind, error);
    if (skep_table_is_transactional(old) && (skep_table_has_row_ids(old) ? says(kind, INSERT_ONLY) : !kind))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "TBLPROPERTIES with 'transactional_properties' cannot be altered after the table is "
                         "created, but from '" INSERT_ONLY "' to '" FULL "'");
    if (skep_properties_get(changed->parameters, "EXTERNAL") && changed->kind <= SKEP_TABLE_EXTERNAL)
        changed->kind = skep_properties_is_true(changed->parameters, "EXTERNAL") ? SKEP_TABLE_EXTERNAL
                                                                                 : SKEP_TABLE_MANAGED;
    return make_transactional(changed, kind ? kind : FULL, arena, error);
}

bool skep_alter_transactional(const SkepTable *old, SkepProperties *changes, SkepArena *arena,
                              GError **error) {
    static const char *const keys[] = {SKEP_TRANSACTIONAL_KEY, SKEP_TRANSACTIONAL_KIND_KEY};
    SkepProperty *others = NULL;
    uint32_t n_others = 0;
    bool concerns_it = false;
    for (const SkepProperty *change = changes->items; change < changes->items + changes->n_items; change++) {
        bool is_own = says(change->key, keys[0]) || says(change->key, keys[1]);
        concerns_it |= is_own || says(change->key, "EXTERNAL");
        if (!is_own)
            skep_arena_append(arena, others, n_others, *change);
    }
    if (!concerns_it)
        return true;
    SkepTable changed = *old;
    skep_properties_merge(&changed.parameters, changes->n_items, changes->items, arena);
    if (!check_altered(old, &changed, arena, error))
        return false;
    for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
        skep_arena_append(arena, others, n_others,
                          ((SkepProperty){keys[k], skep_properties_get(changed.parameters, keys[k])}));
    *changes = (SkepProperties){n_others, others};
    return true;
}

void skep_forget_transactional(SkepTable *table, SkepArena *arena) {
    skep_properties_set(&table->parameters, SKEP_TRANSACTIONAL_KEY, NULL, arena);
    skep_properties_set(&table->parameters, SKEP_TRANSACTIONAL_KIND_KEY, NULL, arena);
}

bool skep_is_truncating_delete(SkepCommand *command) {
    const SkepAstChanges *changes = command->statement->changes;
    const SkepTable *table = NULL;
    if (!changes || changes->source || changes->where || changes->clauses->kind != SKEP_CHANGE_DELETE ||
        !skep_find_table(&command->context, &command->statement->table, true, &table, NULL) || !table ||
        table->view_text || !skep_table_is_transactional(table) || skep_table_has_row_ids(table))
        return false;
    command->table = table;
    return true;
}

bool skep_truncate_transactional(SkepCommand *command, GError **error) {
    const SkepTable *table = command->table;
    SkepWriteTarget target = {.table = table,
                              .overwrite = true,
                              .user = command->request->environment.user,
                              .cancellable = command->request->cancellable};
    g_autoptr(SkepWrite) write = skep_write_begin(command->catalog, &target, error);
    if (!write)
        return false;
    SkepNameList names =
        command->statement->partition ? command->partitions : (SkepNameList){1, (const char *[]){""}};
    for (uint32_t i = 0; table->n_partition_keys && i < names.n_names; i++) {
        SkepPartitionList found;
        if (!skep_catalog_partitions(command->catalog, table, names.names[i], command->arena, &found, error))
            return false;
        for (uint32_t p = 0; p < found.n_partitions; p++)
            skep_write_add_partition(write, found.partitions[p].name, NULL);
    }
    return skep_write_commit(write, error);
}
