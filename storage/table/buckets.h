/* Seals: how a reader knows that a file's rows really lie as its table declares.
 *
 * Anyone may put any file in a bucketed or skewed table's folder, and ALTER TABLE changes the declaration and
 * no file. So a file that skep arranges has a seal in its name: a digest of all that the arrangement rests
 * on. Buckets and skewed values are used only for files that bear the seal which the table would give today.
 */
#pragma once

#include "storage/metastore/catalog.h"

/* A letter and ten hexadecimal digits, to go anywhere in a name after its bucket's number. */
#define SKEP_SEAL_LENGTH 11

/* 1 or 2. */
int skep_bucketing_version(const SkepTable *table);
/* Where a column of this name is among the table's fields, or UINT32_MAX. */
uint32_t skep_table_field(const SkepTable *table, const char *name);

/* For a file that holds one bucket's rows, in the order of SORTED BY, and whose name starts with the bucket's
 * number. `layout` is as skep_table_layout() gave it. */
const char *skep_bucket_seal(const SkepTable *table, const SkepLayout *layout, SkepArena *arena);

/* For a file whose rows all equal one of the table's skewed values, or with SKEP_SKEW_OTHERS, equal none. */
#define SKEP_SKEW_OTHERS UINT32_MAX
const char *skep_skew_seal(const SkepTable *table, const SkepLayout *layout, uint32_t value,
                           SkepArena *arena);

bool skep_file_has_seal(const char *path, const char *seal);
/* The bucket of a file that has its table's bucket seal. */
uint32_t skep_file_bucket(const char *path);
