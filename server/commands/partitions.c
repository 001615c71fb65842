/* ADD PARTITION, DROP PARTITION and MSCK. */
#include "common/value_text.h"
#include "server/commands/partition_spec.h"
#include "server/commands/quoting.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/change.h"
#include "storage/table/confine.h"
#include "storage/table/layout.h"

enum { RESERVED_PARTITION_VALUE = 10111 };

static bool find_folder_table(SkepCommand *command, GError **error) {
    return skep_command_find_altered(command, error) &&
           (command->statement->is_view || skep_table_check_is_folder(command->table, error));
}

/* As in Hive, a relative one is below the table's. */
static const char *partition_location(SkepCommand *command, const char *given, GError **error) {
    if (*given && *given != '/' && !g_uri_peek_scheme(given))
        given = skep_arena_printf(command->arena, "%s/%s", command->table->storage.location, given);
    return skep_normal_location(given, command->arena, error);
}

/* As in Hive, the query for a view's partition must be one that strict mode would let run. */
static bool check_view_partition(SkepCommand *command, const SkepAstPartition *spec, GError **error) {
    if (!skep_conf_is_strict(command->request->conf, "hive.strict.checks.no.partition.filter"))
        return true;
    const SkepTable *view = command->table;
    SkepArena *arena = command->arena;
    const char **values = skep_partition_spec_values(command, spec, error);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "EXPLAIN SELECT * FROM %s.%s", skep_quote_name(view->database, arena),
                    skep_quote_name(view->name, arena));
    for (uint32_t i = 0; values && i < view->n_partition_keys; i++)
        g_string_append_printf(sql, " %s %s = %s", i ? "AND" : "WHERE",
                               skep_quote_name(view->fields[view->n_fields + i].name, arena),
                               skep_quote_text(values[i], arena));
    bool ok = values && skep_command_compile_query(command, sql->str, error) &&
              skep_query_command_execute(command->query, error);
    g_clear_pointer(&command->query, skep_query_command_free);
    return ok;
}

static bool compile_add(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!find_folder_table(command, error))
        return false;
    const char *reserved = skep_conf_text(command->request->conf, "hive.exec.default.partition.name");
    const char **names = skep_arena_new0(command->arena, const char *, statement->n_partitions);
    const char **locations = skep_arena_new0(command->arena, const char *, statement->n_partitions);
    for (uint32_t i = 0; i < statement->n_partitions; i++) {
        const SkepAstPartition *spec = &statement->partitions[i];
        if (spec->location && statement->is_view)
            return skep_fail_at(error, SKEP_ERROR_SEMANTIC, spec->pos,
                                "LOCATION clause illegal for view partition");
        for (uint32_t k = 0; k < spec->n_keys; k++)
            if (spec->keys[k].value && g_strcmp0(spec->keys[k].value->text, reserved) == 0)
                return skep_fail_at(error, RESERVED_PARTITION_VALUE, spec->keys[k].name.pos,
                                    "Partition value contains a reserved substring: %s", reserved);
        names[i] = skep_partition_spec_name(command, spec, error);
        locations[i] = names[i] && spec->location ? partition_location(command, spec->location, error) : NULL;
        if (!names[i] || (spec->location && !locations[i]) ||
            (statement->is_view && !check_view_partition(command, spec, error)))
            return false;
    }
    command->partitions = (SkepNameList){statement->n_partitions, names};
    command->details = locations;
    return true;
}

static bool execute_add(SkepCommand *command, GError **error) {
    return skep_add_partitions(command->catalog, command->table, command->partitions, command->details,
                               command->statement->if_not_exists, error);
}

static bool compile_drop(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!find_folder_table(command, error))
        return false;
    for (const SkepAstPartition *spec = statement->partitions;
         spec < statement->partitions + statement->n_partitions; spec++) {
        for (uint32_t i = 0; i < spec->n_keys; i++)
            if (!spec->keys[i].value)
                return skep_fail_at(error, SKEP_ERROR_SEMANTIC, spec->keys[i].name.pos,
                                    "DROP PARTITION needs a value for '%s'", spec->keys[i].name.spelling);
        if (!skep_partition_spec_select(command, spec, !skep_command_ignores_missing(command),
                                        &command->partitions, error))
            return false;
    }
    command->does_nothing = !command->partitions.n_names;
    return true;
}

static bool execute_drop(SkepCommand *command, GError **error) {
    if (!skep_drop_partitions(command->catalog, command->table, command->partitions,
                              command->statement->purge ? SKEP_DROP_PURGE : SKEP_DROP_TO_TRASH,
                              command->request->cancellable, error))
        return false;
    for (uint32_t i = 0; i < command->partitions.n_names; i++)
        skep_request_log(command->request, SKEP_LOG_INFO, "Dropped the partition %s",
                         command->partitions.names[i]);
    return true;
}

/* MSCK */

typedef struct {
    SkepCommand *command;
    const char *root;
    GHashTable *known; /* the names and the folders of the partitions that there are */
    SkepNameList names, locations;
} Survey;

/* The name that an INSERT would give the partition in that folder, or NULL if it holds none. */
static const char *canonical_name(const Survey *survey, const char *folder, uint32_t n_keys) {
    SkepArena *arena = survey->command->arena;
    SkepTable leading = *survey->command->table;
    leading.n_partition_keys = n_keys;
    const char **values = skep_partition_name_parse(&leading, folder + strlen(survey->root) + 1, arena);
    for (uint32_t i = 0; values && i < n_keys; i++) {
        const SkepType *type = leading.fields[leading.n_fields + i].type;
        for (const char *c = values[i]; c && *c; c++)
            if (g_ascii_iscntrl(*c) && !strstr(folder, "%"))
                return NULL; /* as in Hive, which escapes them */
        if (!values[i] || !(skep_type_is_integral(type) || type->kind == SKEP_TYPE_DATE))
            continue;
        SkepValue value = skep_parse_value(values[i], strlen(values[i]), type, NULL);
        if (value.is_null)
            return NULL;
        values[i] = skep_format_value(arena, &value, type, NULL);
    }
    return values ? skep_partition_name(&leading, n_keys, values, arena) : NULL;
}

static bool survey_folder(Survey *survey, const char *parent, uint32_t n_keys, GError **error) {
    SkepCommand *command = survey->command;
    SkepFileList folders;
    if (g_cancellable_set_error_if_cancelled(command->request->cancellable, error) ||
        !skep_confine_folder(command->catalog, parent, error) ||
        !skep_fs_list(parent, SKEP_LIST_FOLDERS, command->arena, &folders, error))
        return false;
    for (uint32_t i = 0; i < folders.n_files; i++) {
        const char *folder = folders.files[i].path, *name = canonical_name(survey, folder, n_keys);
        if (g_hash_table_contains(survey->known, folder))
            continue;
        if (!name ||
            (n_keys == command->table->n_partition_keys && !g_hash_table_add(survey->known, (char *)name))) {
            const char *validation = skep_conf_choice(command->request->conf, "hive.msck.path.validation");
            const char *fault = name ? "A second folder for a partition:" : "Invalid partition name";
            if (g_str_equal(validation, "throw"))
                return skep_fail(error, SKEP_ERROR_SEMANTIC,
                                 "%s %s. SET hive.msck.path.validation=skip passes over such folders", fault,
                                 folder);
            skep_request_log(command->request, SKEP_LOG_WARN, "%s %s", fault, folder);
        } else if (n_keys < command->table->n_partition_keys) {
            if (!survey_folder(survey, folder, n_keys + 1, error))
                return false;
        } else {

            skep_arena_append(command->arena, survey->names.names, survey->names.n_names, name);
            skep_arena_append(command->arena, survey->locations.names, survey->locations.n_names,
                              skep_fs_location(folder, command->arena));
        }
    }
    return true;
}

static bool execute_msck(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    const SkepTable *table = command->table;
    if (!table->n_partition_keys)
        return true;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    Survey survey = {command, skep_fs_path(table->storage.location, command->arena, error), known, {0}, {0}};
    SkepPartitionList list;
    if (!survey.root || !skep_catalog_partitions(command->catalog, table, "", command->arena, &list, error))
        return false;
    SkepNameList missing = {0};
    for (uint32_t i = 0; i < list.n_partitions; i++) {
        const char *name = list.partitions[i].name;
        const char *folder = skep_fs_path(list.partitions[i].storage.location, command->arena, error);
        SkepFileKind kind;
        if (!folder || !skep_fs_stat(folder, &kind, NULL, error))
            return false;
        g_hash_table_add(known, (char *)folder);
        g_hash_table_add(known, skep_arena_printf(command->arena, "%s/%s", survey.root, name));
        g_hash_table_add(known, (char *)name);
        if (kind == SKEP_FS_ABSENT)
            skep_arena_append(command->arena, missing.names, missing.n_names, name);
    }
    if (!survey_folder(&survey, survey.root, 1, error))
        return false;
    if (statement->partition &&
        (!skep_partition_spec_filter(command, statement->partition, &survey.names, survey.locations.names,
                                     error) ||
         !skep_partition_spec_filter(command, statement->partition, &missing, NULL, error)))
        return false;
    for (uint32_t i = 0; i < missing.n_names; i++)
        skep_request_log(command->request, SKEP_LOG_INFO, "Partition missing from filesystem: %s",
                         missing.names[i]);
    for (uint32_t i = 0; i < survey.names.n_names; i++)
        skep_request_log(command->request, SKEP_LOG_INFO, "Partition not in metastore: %s",
                         survey.names.names[i]);
    if (statement->repair && statement->adds && survey.names.n_names &&
        !skep_add_partitions(command->catalog, table, survey.names, survey.locations.names, true, error))
        return false;
    return !statement->repair || !statement->drops || !missing.n_names ||
           skep_drop_partitions(command->catalog, table, missing, SKEP_DROP_IF_MISSING,
                                command->request->cancellable, error);
}

const SkepCommandKind skep_add_partitions_command = {compile_add, execute_add, .may_block = false};
const SkepCommandKind skep_drop_partitions_command = {compile_drop, execute_drop, .may_block = true};
const SkepCommandKind skep_msck_command = {find_folder_table, execute_msck, .may_block = true};
