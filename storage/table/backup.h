/* A copy of the whole metastore in one file, which either kind of database can load. */
#pragma once

#include "storage/metastore/catalog.h"

/* As of one moment, while servers go on. The file must not exist. */
bool skep_backup_write(SkepCatalog *catalog, const char *path, GError **error);
/* All of it or nothing. A metastore that holds anything is refused if `keep_path` is NULL, and is otherwise
 * backed up there first. */
bool skep_backup_restore(SkepCatalog *catalog, const char *path, const char *keep_path, GError **error);
