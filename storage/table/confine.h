/* While authorization is on, users may be able to make links in a table's folder, if that is outside the
 * warehouse. These checks keep the server from following them out of it. Otherwise they pass at once. */
#pragma once

#include "storage/table/intent.h"

/* No link may be on the way to `folder`, which need not exist. */
bool skep_confine_folder(const SkepCatalog *catalog, const char *folder, GError **error);
/* Each listed file must really lie below `folder`. */
bool skep_confine_files(const SkepCatalog *catalog, const char *folder, SkepFileList files, GError **error);
/* It may move or remove a link, but nothing through one, and may bring no folder into the warehouse. */
bool skep_confine_step(const SkepCatalog *catalog, SkepStep step, GError **error);
