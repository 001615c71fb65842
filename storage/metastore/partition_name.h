/* Partition names, "k1=v1/k2=v2", which are also the paths of partitions below their table's folder. Whatever
 * the key and value, a part is one path component and is never "." or "..". */
#pragma once

#include "storage/metastore/catalog.h"

#define SKEP_DEFAULT_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Appends text with the characters that a file's name cannot safely hold as %XX. */
void skep_path_escape(GString *out, const char *text, size_t length);

/* Appends "key=value", after a slash unless `name` is empty. A NULL or empty value is the default partition.
 */
void skep_partition_name_append(GString *name, const char *key, const char *value, size_t value_length);

/* The name for the first `n_values` keys of the table. */
char *skep_partition_name(const SkepTable *table, uint32_t n_values, const char *const *values,
                          SkepArena *arena);

/* The name without its escapes, for people to read. */
const char *skep_partition_name_decode(const char *name, SkepArena *arena);

/* The values, as in SkepPartition, or NULL unless the name has exactly the table's keys. */
const char **skep_partition_name_parse(const SkepTable *table, const char *name, SkepArena *arena);

/* The folder, below a partition's, of one of the skewed values; or with `n_values`, of all other rows. */
const char *skep_skew_folder(const SkepSkew *skew, uint32_t value, SkepArena *arena);
