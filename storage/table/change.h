/* Creating, altering and dropping databases, tables and partitions, together with their folders. Each is
 * atomic. One that moves files waits for the writes under way there; a `cancellable` may be NULL. A table is
 * as the catalog gave it, and it is an error if it has been dropped since. */
#pragma once

#include "storage/metastore/records.h"

#include <gio/gio.h>

#define SKEP_ERROR_DATABASE_EXISTS 10242

/* Where a table of that name belongs in a database. NULL, if Hive would not accept the name. */
const char *skep_table_default_location(const SkepDatabase *database, const char *name, SkepArena *arena,
                                        GError **error);

/* With authorization on, it is refused in its default folder if something else is located there. */
void skep_insert_new_table(SkepTxn *txn, SkepTable *table);
/* Gives a partition the columns, format and buckets of `stored_as`. With NULL it keeps those that it has. */
void skep_store_partition_as(SkepTxn *txn, const SkepTable *table, const char *name,
                             const SkepTable *stored_as);

/* A NULL location is the default one. */
bool skep_create_database(SkepCatalog *catalog, const SkepDatabase *database, GError **error);
/* Its folder goes to the trash with all that is in it. */
bool skep_drop_database(SkepCatalog *catalog, const SkepDatabase *database, bool cascade,
                        GCancellable *cancellable, GError **error);

/* Or a view, which may replace `replaced`. */
bool skep_create_table(SkepCatalog *catalog, const SkepTable *table, const SkepTable *replaced,
                       GError **error);
/* Adds partitions whose files are already at their `locations`, and the table too if its id is 0. Each of
 * `stored_as` is for skep_store_partition_as(). */
bool skep_attach_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names,
                            const char *const *locations, const SkepTable *const *stored_as, GError **error);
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

/* Merges the parameters of `changes` into those of the database of its name, and takes its locations and its
 * owner unless they are NULL. */
bool skep_alter_database(SkepCatalog *catalog, const SkepDatabase *changes, GError **error);

typedef struct {
    /* Changes the columns, keys' types, storage or owner of a copy of the table as it is now, or of a
     * partition as a table. It must not use the catalog. */
    bool (*edit)(SkepTable *subject, void *data, GError **error);
    void *data;
    const char *user;                      /* who is recorded as having made it; may be NULL */
    const SkepNameList *partitions;        /* to edit instead of the table; may be NULL */
    bool cascades;                         /* every partition then gets the table's columns */
    const char *renamed_from, *renamed_to; /* a column, for the partitions to follow; may be NULL */
    bool rewrites_columns; /* even if they look the same, for derived ones are not those stored */
    uint32_t n_added_constraints;
    const SkepConstraint *added_constraints;
    const char *dropped_constraint;
    /* Figures that the user states, of a column or with NULL of all the rows. */
    SkepProperties statistics;
    const char *statistics_column;
} SkepAlteration;

/* No file changes or moves. */
bool skep_alter_table(SkepCatalog *catalog, const SkepTable *table, const SkepAlteration *alteration,
                      GCancellable *cancellable, GError **error);
/* Gives partitions new names in `target`, which may be their own table. Their folders move too, except within
 * a table that was declared EXTERNAL. */
bool skep_move_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names,
                          const SkepTable *target, SkepNameList new_names, GCancellable *cancellable,
                          GError **error);
