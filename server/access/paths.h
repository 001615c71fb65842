/* Privileges on the server's files. A grant of a folder covers all below it, but never skep's own files. */
#pragma once

#include "server/access/rights.h"

#define SKEP_OWN_PREFIX "/.skep-" /* of trash and staging folders */

/* Whether a resolved path is, holds or lies in a place that no grant reaches. */
bool skep_path_is_servers_own(const SkepServer *server, const char *path);
/* The path that `location` really leads to, if the privileges are held there; else NULL. */
const char *skep_rights_need_path(SkepRights *rights, const char *location, SkepPrivilege wanted,
                                  bool to_pass_on, GError **error);
/* The same for each of the very files that were listed. */
bool skep_rights_need_files(SkepRights *rights, SkepFileList files, SkepPrivilege wanted, GError **error);
/* Of the default location of something new, which must not be a way to another's files. */
bool skep_rights_need_new_folder(SkepRights *rights, const char *location, GError **error);
