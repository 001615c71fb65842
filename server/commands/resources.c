/* ADD FILE, LIST FILES and DELETE FILE. A file is used where it lies, as it is when a script starts. */
#include "server/commands/resources.h"
#include "server/commands/command.h"

typedef struct {
    GMutex mutex;
    GPtrArray *paths;
} Resources;

static void *resources_new(void) {
    Resources *resources = g_new(Resources, 1);
    g_mutex_init(&resources->mutex);
    resources->paths = g_ptr_array_new_with_free_func(g_free);
    return resources;
}

static void resources_free(void *state) {
    Resources *resources = state;
    g_ptr_array_unref(resources->paths);
    g_mutex_clear(&resources->mutex);
    g_free(resources);
}

static Resources *resources_of(SkepSession *session) {
    return skep_session_state(session, "resources", resources_new, resources_free);
}

SkepNameList skep_session_resources(SkepSession *session, SkepArena *arena) {
    Resources *resources = resources_of(session);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&resources->mutex);
    SkepNameList list = {0};
    for (guint i = 0; i < resources->paths->len; i++)
        skep_arena_append(arena, list.names, list.n_names,
                          skep_arena_strdup(arena, resources->paths->pdata[i]));
    return list;
}
