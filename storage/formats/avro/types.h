/* Between Avro's types and Hive's, as AvroSerDe maps them. */
#pragma once

#include "storage/formats/avro/avro.h"
#include "storage/formats/avro/schema.h"

/* Fails for a schema that refers to itself, or is too large or deep. */
const SkepType *skep_avro_hive_type(const SkepAvroSchema *schema, GError **error);

/* A table's record: the one given, or else one made from its columns. `canonical` may be NULL. */
const SkepAvroSchema *skep_avro_table_schema(const SkepLayout *layout, const char *given, SkepArena *arena,
                                             const char **canonical, GError **error);

/* Finds a record's fields by name, or failing that, by name in another case. */
GHashTable *skep_avro_names_new(const SkepAvroSchema *record);
int skep_avro_names_find(GHashTable *names, const char *name, bool in_any_case);
