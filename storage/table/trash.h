/* The trash: hidden folders, each on the file system of what it receives, that are emptied after a while. A
 * file's name there follows from its identity, so a running reader knows where to look for it. */
#pragma once

#include "storage/table/intent.h"

/* A digest of the file's identity. */
const char *skep_trash_name(const SkepFileStatus *file, SkepArena *arena);
/* The folder whose trash serves a partition's files: the table's, unless the partition lies elsewhere. */
const char *skep_trash_home(const char *table_folder, const char *partition_folder);
const char *skep_trash_folder(const char *home, SkepArena *arena);
/* Before any move. Where a move into the trash would leave no record of its time, a new, empty folder beside
 * the target keeps it. The entry's own time cannot be set without the right to write it. */
bool skep_trash_stamp(const char *target, GError **error);
/* Whether skep_trash_path() could have given it. */
bool skep_trash_is_file_path(const char *path);
const char *skep_trash_path(const char *home, const SkepFileStatus *file, SkepArena *arena);

/* Whether emptying `folder` would take the warehouse with it, or a database other than `database_id`. */
bool skep_trash_is_forbidden(SkepTxn *txn, const char *folder, int64_t database_id);

/* These add steps to an intent. */
void skep_trash_files(SkepIntent *intent, SkepTxn *txn, const char *home, SkepFileList files);
/* Gives its place in the trash, or NULL if it does not exist. `home` may be NULL, for its parent. */
const char *skep_trash_whole_folder(SkepIntent *intent, SkepTxn *txn, const char *home, const char *folder);
/* Has the trash in `home` emptied when its time comes. */
void skep_trash_register(SkepTxn *txn, const char *home);

/* Removes what has been in the trash for the catalog's `trash_seconds`. */
bool skep_trash_expire(SkepCatalog *catalog, int64_t now_seconds, GError **error);
