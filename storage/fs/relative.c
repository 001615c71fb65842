/* What stays without a scheme, skep_fs_path() takes to be local, and starts at the server's own folder. */
#include "storage/fs/relative.h"

#include "storage/fs/driver.h"
#include "storage/fs/settings.h"

/* NULL if it is local. */
static const char *default_root(SkepArena *arena) {
    const char *given = skep_fs_setting("fs.defaultFS");
    given = given ? given : skep_fs_setting("fs.default.name");
    if (!given || skep_fs_is_local(given) || g_strcmp0(g_uri_peek_scheme(given), "file") == 0)
        return NULL;
    return skep_arena_strndup(arena, given, skep_fs_root_length(given));
}

static bool is_relative(const char *location) {
    return location && *location && *location != '/' && !g_uri_peek_scheme(location);
}

const char *skep_qualify_location(const char *location, SkepArena *arena) {
    const char *root = location && *location == '/' ? default_root(arena) : NULL;
    return root ? skep_arena_printf(arena, "%s%s", root, location) : location;
}

const char *skep_anchor_local(const SkepConf *conf, const char *location, SkepArena *arena) {
    const char *folder = skep_conf_text(conf, SKEP_FOLDER_KEY);
    return is_relative(location) && *folder ? skep_arena_printf(arena, "%s/%s", folder, location) : location;
}

const char *skep_anchor_location(const SkepConf *conf, const char *location, SkepArena *arena) {
    if (!default_root(arena))
        return skep_anchor_local(conf, location, arena);
    const char *user = skep_fs_setting("env:HADOOP_USER_NAME");
    if (is_relative(location))
        location = skep_arena_printf(arena, "/user/%s/%s", user ? user : g_get_user_name(), location);
    return skep_qualify_location(location, arena);
}
