/* A layout gets its statement's jars and settings as properties, and a worker is asked for a SerDe's columns.
 */
#include "server/commands/table_code.h"

#include "server/access/settings.h"
#include "server/commands/query_run.h"
#include "server/commands/session_state.h"
#include "server/commands/user_code.h"
#include "storage/formats/java/java.h"
#include "storage/table/evolved.h"
#include "storage/table/java_layout.h"
#include "storage/table/layout.h"

#define ASKED_NAME "SerDe" /* which is no function's name, since those are in lower case */
#define ASKED_PREFIX "Function " ASKED_NAME ": "

/* A setting can name a class or a file, so the classes get none that anyone may change. */
static bool reaches_classes(const char *key) {
    return g_str_equal(key, SKEP_JAVA_SPLIT_KEY) ||
           (!skep_setting_is_open_to_all(key) && !skep_setting_find(key) && !g_str_has_prefix(key, "fs."));
}

/* A jar that cannot be found is left for the worker to report. */
static const char *describe_jar(const SkepCommand *command, const char *location) {
    const char *path = skep_resource_path(command, location, NULL);
    SkepFileKind kind = SKEP_FS_ABSENT;
    SkepFileStatus file;
    if (!path || !skep_fs_stat(path, &kind, &file, NULL) || kind != SKEP_FS_FILE)
        file = (SkepFileStatus){.path = path ? path : location, .change_nanos = g_get_real_time() * 1000};
    return skep_arena_printf(command->arena, "%s\n%s",
                             skep_resource_version(&file, &command->request->environment, command->arena),
                             file.path);
}

const SkepLayout *skep_equip_layout(const SkepCommand *command, const SkepLayout *layout) {
    if (skep_layout_stored_format(layout) != &skep_java_format)
        return layout;
    SkepArena *arena = command->arena;
    SkepProperty *added = NULL;
    uint32_t n_added = 0;
    SkepNameList jars = skep_session_jars(command->request->session, arena);
    for (uint32_t i = 0; i < jars.n_names; i++)
        skep_arena_append(arena, added, n_added,
                          ((SkepProperty){skep_arena_printf(arena, SKEP_JAVA_JAR_PREFIX "%010u", i),
                                          describe_jar(command, jars.names[i])}));
    SkepProperties settings = skep_settings_for_code(command->request->conf, arena);
    for (const SkepProperty *setting = settings.items; setting < settings.items + settings.n_items; setting++)
        if (reaches_classes(setting->key))
            skep_arena_append(
                arena, added, n_added,
                ((SkepProperty){skep_arena_printf(arena, SKEP_JAVA_SETTING_PREFIX "%s", setting->key),
                                setting->value}));
    SkepProperties properties = {layout->n_properties, layout->properties};
    skep_properties_merge(&properties, n_added, added, arena);
    SkepLayout *copy = skep_arena_copy(arena, layout, sizeof *layout);
    copy->n_properties = properties.n_items;
    copy->properties = properties.items;
    return copy;
}

/* A STRUCT; see jvm/host/SerdeColumns.java. */
static const SkepType *ask_columns(SkepBindContext *context, const SkepLayout *layout, GError **error) {
    SkepArena *arena = context->arena;
    const char **texts = NULL;
    SkepUserCall call = {.code.name = ASKED_NAME};
    skep_java_layout_to_texts(layout, &call.n_args, &texts, arena);
    const SkepType **types = skep_arena_new0(arena, const SkepType *, call.n_args);
    const SkepValue **constants = skep_arena_new0(arena, const SkepValue *, call.n_args);
    for (uint32_t i = 0; i < call.n_args; i++) {
        SkepValue value = {.bytes = texts[i], .length = (uint32_t)strlen(texts[i])};
        types[i] = skep_type(SKEP_TYPE_STRING);
        constants[i] = skep_arena_copy(arena, &value, sizeof value);
    }
    call.arg_types = types;
    call.constants = constants;
    const SkepUserFunction *function = context->host->resolve(
        context->host, &(SkepFunctionDefinition){.class_name = "skep.SerdeColumns"}, &call, error);
    if (function)
        return function->signature.result;
    char *message = error ? (*error)->message : NULL;
    if (message && g_str_has_prefix(message, ASKED_PREFIX))
        memmove(message, message + strlen(ASKED_PREFIX), strlen(message) - strlen(ASKED_PREFIX) + 1);
    return NULL;
}

static const char *decode_name(const char *coded, SkepArena *arena) {
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *at = coded + (*coded != '\0'); at[0] && at[1]; at += 2)
        g_string_append_c(name, (char)(g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1])));
    return skep_arena_strdup(arena, g_string_ascii_down(name)->str);
}

bool skep_take_serde_columns(SkepBindContext *context, SkepTable *table, GError **error) {
    if (!skep_storage_needs_java(&table->storage))
        return true;
    SkepArena *arena = context->arena;
    const SkepLayout *layout = skep_table_layout(table, &table->storage, arena, error);
    const SkepType *row =
        layout ? ask_columns(context, context->host->equip(context->host, layout), error) : NULL;
    if (!row) {
        if (layout)
            g_prefix_error(error, "Table %s.%s: ", table->database, table->name);
        return false;
    }
    SkepField *columns = skep_arena_new0(arena, SkepField, row->n_children);
    const char **comments = skep_arena_new0(arena, const char *, row->n_children);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < row->n_children; i++) {
        columns[i] = (SkepField){decode_name(row->child_names[i], arena), row->children[i]};
        const char *name = columns[i].name;
        int64_t declared = skep_table_find_field(table, name);
        if (!*name || strpbrk(name, ".:") || !g_utf8_validate(name, -1, NULL) ||
            declared >= table->n_fields || !g_hash_table_add(names, (char *)name))
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "%s gives a column an invalid or repeated name: '%s'", table->storage.serde,
                             name);
        comments[i] = declared < 0 ? NULL : table->comments[declared];
    }
    if (row->n_children != table->n_fields || !skep_fields_equal(table->n_fields, table->fields, columns))
        skep_table_set_columns(table, row->n_children, columns, comments, arena);
    return true;
}
