/* Works out the definition of a table from the files that it is to read. */
#pragma once

#include "storage/metastore/catalog.h"

typedef enum { SKEP_HEADER_UNKNOWN, SKEP_HEADER_PRESENT, SKEP_HEADER_ABSENT } SkepHeaderChoice;

/* What the user knows of text files. All zeros leaves everything to be found. */
typedef struct {
    char delimiter;
    SkepHeaderChoice header;
    const char *encoding;
} SkepInferHints;

typedef struct {
    SkepArena *arena;
    const SkepFormat *format;
    const SkepSerde *serde; /* NULL for the format's own */
    uint32_t n_fields, n_keys;
    SkepField *fields, *keys; /* with names in lower case */
    SkepProperties serde_properties, properties;
    bool is_one_file;   /* and not a folder, as a location must be */
    SkepNameList notes; /* choices that the user should know of */
} SkepInferred;

/* `path` is absolute, and names a folder or a file. `table` comes in as zeros, but for its arena. */
bool skep_infer(const char *path, const SkepInferHints *hints, SkepInferred *table, GError **error);

void skep_inferred_note(SkepInferred *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For the other files of this folder. */

bool skep_inferred_is_key(const SkepInferred *table, const char *name);
/* As the parser holds a name. `name` is UTF-8. */
const char *skep_infer_fold(SkepArena *arena, const char *name);

/* `wanted`, or the like if a column cannot be named so, or a key or an earlier column is. `taken` is a table
 * by name for this function alone. `position` is the column's. */
const char *skep_inferred_choose_name(SkepInferred *table, GHashTable *taken, const char *wanted,
                                      uint32_t position);
bool skep_infer_is_column_name(const char *name);

/* Each fills in the columns and properties, once the format and the keys are known. */
bool skep_infer_from_footers(SkepFileList files, SkepInferred *table, GError **error);
bool skep_infer_from_text(SkepFileList files, const SkepInferHints *hints, SkepInferred *table,
                          GError **error);
