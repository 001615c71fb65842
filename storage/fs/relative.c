/* What stays relative, skep_fs_path() starts at the server's own folder. */
#include "storage/fs/relative.h"

const char *skep_anchor_location(const SkepConf *conf, const char *location, SkepArena *arena) {
    if (!location || !*location || g_path_is_absolute(location) || g_uri_peek_scheme(location))
        return location;
    const char *folder = skep_conf_text(conf, SKEP_FOLDER_KEY);
    return *folder ? skep_arena_printf(arena, "%s/%s", folder, location) : location;
}
