/* Temporary tables are an SQLite metastore of the session's own, in a folder that goes when it ends. */
#include "server/commands/session_state.h"
#include "jvm/toolchain.h"
#include "planner/binder/builtins.h"
#include "storage/table/change.h"

#define MAX_MACRO_BYTES (16 << 20)
#define MAX_RESOURCES 1000

typedef struct {
    GMutex mutex;
    SkepArena *arena; /* a statement may still use a macro that was dropped, so nothing is freed early */
    SkepCatalog *catalog;
    GHashTable *macros;
    size_t macro_bytes; /* of all that it has defined */
    GPtrArray *files, *jars;
} State;

static void *state_new(void) {
    State *state = g_new0(State, 1);
    g_mutex_init(&state->mutex);
    state->arena = skep_arena_new();
    state->macros = g_hash_table_new(g_str_hash, g_str_equal);
    state->files = g_ptr_array_new_with_free_func(g_free);
    state->jars = g_ptr_array_new_with_free_func(g_free);
    return state;
}

/* One by one, because some have a LOCATION elsewhere. */
static void drop_temporary_tables(SkepCatalog *catalog, SkepArena *arena) {
    SkepTableList list = {0};
    g_autoptr(GError) error = NULL;
    skep_catalog_temporary_tables(catalog, arena, &list, &error);
    for (uint32_t i = 0; i < list.n_tables && !error; i++) {
        const SkepTable *table =
            skep_catalog_table(catalog, list.tables[i].database, list.tables[i].name, arena, &error);
        if (table && table->temporary)
            skep_drop_table(catalog, table, true, NULL, &error);
    }
    if (error)
        g_warning("Dropping a session's temporary tables: %s", error->message);
}

static void state_free(void *data) {
    State *state = data;
    if (state->catalog) {
        const char *folder = skep_arena_strdup(state->arena, skep_catalog_warehouse(state->catalog));
        drop_temporary_tables(state->catalog, state->arena);
        skep_catalog_close(state->catalog);
        skep_fs_remove(folder, NULL); /* the server empties its scratch folder too */
    }
    g_ptr_array_unref(state->files);
    g_ptr_array_unref(state->jars);
    g_hash_table_unref(state->macros);
    skep_arena_free(state->arena);
    g_mutex_clear(&state->mutex);
    g_free(state);
}

static State *lock_state(SkepSession *session) {
    State *state = skep_session_state(session, "commands", state_new, state_free);
    g_mutex_lock(&state->mutex);
    return state;
}

static void unlock_state(State *state) {
    g_mutex_unlock(&state->mutex);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(State, unlock_state)

SkepCatalog *skep_session_catalog(SkepSession *session) {
    g_autoptr(State) state = lock_state(session);
    return state->catalog ? state->catalog : skep_session_server(session)->catalog;
}

SkepCatalog *skep_session_make_catalog(SkepSession *session, GError **error) {
    g_autoptr(State) state = lock_state(session);
    if (state->catalog)
        return state->catalog;
    const SkepServer *server = skep_session_server(session);
    g_autofree char *uuid = g_uuid_string_random();
    const char *folder = skep_arena_printf(state->arena, "%s/temporary-%s", server->scratch_folder, uuid);
    if (skep_fs_make_folder(folder, error))
        state->catalog = skep_catalog_open_temporary(server->catalog, folder, error);
    return state->catalog;
}

static void copy_entry(void *key, void *value, void *table) {
    g_hash_table_insert(table, key, value);
}

GHashTable *skep_session_dup_macros(SkepSession *session) {
    g_autoptr(State) state = lock_state(session);
    GHashTable *copy = g_hash_table_size(state->macros) ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    g_hash_table_foreach(state->macros, copy_entry, copy);
    return copy;
}

bool skep_session_callables(SkepSession *session, SkepArena *arena, SkepProperties *out, GError **error) {
    if (!skep_catalog_functions(skep_session_server(session)->catalog, arena, out, error))
        return false;
    SkepProperty *others = NULL;
    uint32_t n_others = 0;
    size_t n;
    for (const SkepFunctionManual *function = skep_builtins(&n); n--; function++)
        skep_arena_append(arena, others, n_others, ((SkepProperty){function->name, ""}));
    g_autoptr(State) state = lock_state(session);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, state->macros);
    for (void *name, *macro; g_hash_table_iter_next(&iterator, &name, &macro);) {
        const char *class_name = ((const SkepMacro *)macro)->function.class_name;
        skep_arena_append(arena, others, n_others, ((SkepProperty){name, class_name ? class_name : ""}));
    }
    skep_properties_merge(out, n_others, others, arena);
    return true;
}

static size_t macro_size(const char *name, const SkepMacro *macro) {
    const SkepFunctionDefinition *function = &macro->function;
    size_t n_bytes = sizeof *macro + strlen(name) + strlen(macro->body ? macro->body : "") +
                     strlen(function->class_name ? function->class_name : "");
    for (uint32_t i = 0; i < function->n_resources; i++)
        n_bytes += sizeof *function->resources + strlen(function->resources[i].location);
    for (uint32_t i = 0; i < macro->n_parameters; i++)
        n_bytes += sizeof(SkepField) + strlen(macro->parameters[i].name);
    return n_bytes;
}

bool skep_session_set_macro(SkepSession *session, const char *name, const SkepMacro *macro, GError **error) {
    g_autoptr(State) state = lock_state(session);
    SkepArena *arena = state->arena;
    size_t n_bytes = state->macro_bytes + (macro ? macro_size(name, macro) : 0);
    if (n_bytes > MAX_MACRO_BYTES)
        return skep_fail(
            error, SKEP_ERROR_LIMIT,
            "A session may define at most %d bytes of macros and temporary functions, dropped ones included",
            MAX_MACRO_BYTES);
    state->macro_bytes = n_bytes;
    g_hash_table_remove(state->macros, name);
    if (!macro)
        return true;
    SkepField *parameters = skep_arena_new0(arena, SkepField, macro->n_parameters);
    for (uint32_t i = 0; i < macro->n_parameters; i++)
        parameters[i] =
            (SkepField){skep_arena_strdup(arena, macro->parameters[i].name), macro->parameters[i].type};
    SkepMacro copy = {macro->n_parameters,
                      parameters,
                      skep_arena_strdup(arena, macro->body),
                      {.class_name = skep_arena_strdup(arena, macro->function.class_name)}};
    for (uint32_t i = 0; i < macro->function.n_resources; i++) {
        struct SkepFunctionResource resource = macro->function.resources[i];
        resource.location = skep_arena_strdup(arena, resource.location);
        skep_arena_append(arena, copy.function.resources, copy.function.n_resources, resource);
    }
    g_hash_table_insert(state->macros, skep_arena_strdup(arena, name),
                        skep_arena_copy(arena, &copy, sizeof copy));
    return true;
}

static GPtrArray *resources_of(const State *state, SkepResourceKind kind) {
    return kind == SKEP_RESOURCE_JAR ? state->jars : state->files;
}

static void list_resources(SkepSession *session, SkepResourceKind kind, SkepArena *arena,
                           SkepNameList *list) {
    g_autoptr(State) state = lock_state(session);
    const GPtrArray *resources = resources_of(state, kind);
    for (guint i = 0; i < resources->len; i++)
        skep_arena_append(arena, list->names, list->n_names, skep_arena_strdup(arena, resources->pdata[i]));
}

SkepNameList skep_session_resources(SkepSession *session, SkepResourceKind kind, SkepArena *arena) {
    SkepNameList list = {0};
    list_resources(session, kind, arena, &list);
    return list;
}

/* A local folder stands for the jars in it. A location that is wrong is kept, to fail where it is needed. */
static void list_auxiliary_jars(const char *location, SkepArena *arena, SkepNameList *list) {
    const char *path = skep_fs_path(location, arena, NULL);
    if (!path || !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        skep_arena_append(arena, list->names, list->n_names,
                          skep_arena_strdup(arena, path ? path : location));
        return;
    }
    g_autoptr(GPtrArray) jars = g_ptr_array_new_with_free_func(g_free);
    skep_java_list_jars(jars, path);
    for (guint i = 0; i < jars->len; i++)
        skep_arena_append(arena, list->names, list->n_names, skep_arena_strdup(arena, jars->pdata[i]));
}

SkepNameList skep_session_jars(SkepSession *session, SkepArena *arena) {
    SkepNameList list = {0};
    g_auto(GStrv) locations =
        g_strsplit(skep_conf_text(skep_session_server(session)->conf, "hive.aux.jars.path"), ",", -1);
    for (char **location = locations; *location; location++)
        if (*g_strstrip(*location))
            list_auxiliary_jars(*location, arena, &list);
    list_resources(session, SKEP_RESOURCE_JAR, arena, &list);
    return list;
}

bool skep_session_set_resource(SkepSession *session, SkepResourceKind kind, const char *path, bool wanted,
                               GError **error) {
    g_autoptr(State) state = lock_state(session);
    GPtrArray *resources = resources_of(state, kind);
    guint index;
    if (g_ptr_array_find_with_equal_func(resources, path, g_str_equal, &index))
        g_ptr_array_remove_index(resources, index);
    if (wanted && resources->len == MAX_RESOURCES)
        return skep_fail(error, SKEP_ERROR_LIMIT, "A session may have at most %d added %s", MAX_RESOURCES,
                         kind == SKEP_RESOURCE_JAR ? "jars" : "files");
    if (wanted)
        g_ptr_array_add(resources, g_strdup(path));
    return true;
}
