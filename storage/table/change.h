/* Creating, altering and dropping databases, tables and partitions, together with their folders. Each is
 * atomic. One that moves files waits for the writes under way there; a `cancellable` may be NULL. A table is
 * as the catalog gave it, and it is an error if it has been dropped since. */
#pragma once

#include "storage/metastore/catalog.h"

#include <gio/gio.h>

#define SKEP_ERROR_DATABASE_EXISTS 10242

/* Where a table of that name belongs in a database. NULL, if Hive would not accept the name. */
const char *skep_table_default_location(const SkepDatabase *database, const char *name, SkepArena *arena,
                                        GError **error);

/* A NULL location is the default one. */
bool skep_create_database(SkepCatalog *catalog, const SkepDatabase *database, GError **error);
/* Its folder goes to the trash with all that is in it. */
bool skep_drop_database(SkepCatalog *catalog, const SkepDatabase *database, bool cascade,
                        GCancellable *cancellable, GError **error);

/* Or a view, which may replace `replaced`. */
bool skep_create_table(SkepCatalog *catalog, const SkepTable *table, const SkepTable *replaced,
                       GError **error);
/* `purge` leaves nothing in the trash. */
bool skep_drop_table(SkepCatalog *catalog, const SkepTable *table, bool purge, GCancellable *cancellable,
                     GError **error);
/* A table that was not declared EXTERNAL takes its folder along, if that is in the default place. */
bool skep_rename_table(SkepCatalog *catalog, const SkepTable *table, const SkepDatabase *database,
                       const char *name, GCancellable *cancellable, GError **error);
/* A NULL value removes the key. "EXTERNAL" changes the table's kind. */
bool skep_change_table_parameters(SkepCatalog *catalog, const SkepTable *table, uint32_t n_changes,
                                  const SkepProperty *changes, GError **error);

/* `locations` may be NULL, and so may each, for the default one. */
bool skep_add_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names,
                         const char *const *locations, bool if_not_exists, GError **error);
typedef enum {
    SKEP_DROP_TO_TRASH,
    SKEP_DROP_PURGE,
    SKEP_DROP_IF_MISSING, /* only those whose folders do not exist */
} SkepDropMode;

/* Names that are not partitions are passed over. */
bool skep_drop_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names, SkepDropMode mode,
                          GCancellable *cancellable, GError **error);
/* Empties the named partitions, or with NULL all of the table. */
bool skep_truncate_table(SkepCatalog *catalog, const SkepTable *table, const SkepNameList *names,
                         GCancellable *cancellable, GError **error);
