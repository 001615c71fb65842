/* The paths without a scheme that a user types. They are on fs.defaultFS. If that is local, a relative one
 * starts in the session's folder: a shell that shares a server must not get the folder of whoever started it.
 */
#pragma once

#include "common/arena.h"
#include "conf/conf.h"

#define SKEP_FOLDER_KEY "skep.session.folder"

/* Each returns any other location as it is, even NULL. */

/* Puts an absolute path on the default file system. */
const char *skep_qualify_location(const char *location, SkepArena *arena);
/* For LOCAL: puts a relative path below the session's folder, if it has one. */
const char *skep_anchor_local(const SkepConf *conf, const char *location, SkepArena *arena);
/* For any other path. On a remote file system a relative one starts at /user/NAME, as in Hadoop. */
const char *skep_anchor_location(const SkepConf *conf, const char *location, SkepArena *arena);
