/* Bringing a removal back from the trash, in one commit. Servers may be running. */
#pragma once

#include "storage/metastore/catalog.h"

/* What becomes of the files that a truncated or overwritten place holds now. */
typedef enum {
    SKEP_NEWER_REFUSE,
    SKEP_NEWER_REPLACE, /* they go to the trash, as a removal of their own */
    SKEP_NEWER_KEEP,
} SkepNewerFiles;

/* What was dropped comes back only where nothing has taken its name or its folder. */
bool skep_restore_removal(SkepCatalog *catalog, const char *id, SkepNewerFiles newer, GError **error);
