/* Changes to files by their paths, whatever tables they may belong to, as the dfs commands make them. They
 * wait for the statements that are writing there. */
#pragma once

#include "storage/table/intent.h"

/* Locks the nearest folder or file that holds all the paths, which are on one file system. */
SkepIntent *skep_loose_begin(SkepCatalog *catalog, SkepNameList paths, const char *staging_parent,
                             GCancellable *cancellable, GError **error);
/* In one commit, takes files and folders to the trash, as a removal with the intent's id, and then makes the
 * moves. Neither may take away the warehouse or a database's folder, and a move replaces nothing. */
bool skep_loose_commit(SkepIntent *intent, SkepNameList removed, SkepSteps moves, GError **error);
/* Removes them for good instead. */
bool skep_loose_purge(SkepIntent *intent, SkepNameList removed, GError **error);
/* Removes a folder that looks empty. If it has hidden files, such as a trash, it goes to the trash itself. */
bool skep_loose_remove_folder(SkepIntent *intent, const char *folder, GError **error);
