/* Where the relative paths that a user types start. A shell that shares a server must not get the folder of
 * whoever started it. */
#pragma once

#include "common/arena.h"
#include "conf/conf.h"

#define SKEP_FOLDER_KEY "skep.session.folder"

/* Below the session's folder, if it has one and the location is relative; otherwise as it is, even NULL. */
const char *skep_anchor_location(const SkepConf *conf, const char *location, SkepArena *arena);
