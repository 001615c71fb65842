/* Avro schemas, parsed from JSON. A schema lives in an arena, is immutable, and may refer to itself. */
#pragma once

#include "common/vector.h"

/* A schema may name a type many times, and so stand for a tree far larger than its text. */
#define SKEP_AVRO_MAX_NODES 1000000

typedef enum {
    SKEP_AVRO_NULL,
    SKEP_AVRO_BOOLEAN,
    SKEP_AVRO_INT,
    SKEP_AVRO_LONG,
    SKEP_AVRO_FLOAT,
    SKEP_AVRO_DOUBLE,
    SKEP_AVRO_BYTES,
    SKEP_AVRO_STRING,
    SKEP_AVRO_FIXED,
    SKEP_AVRO_ENUM,
    SKEP_AVRO_RECORD,
    SKEP_AVRO_ARRAY,
    SKEP_AVRO_MAP,
    SKEP_AVRO_UNION,
} SkepAvroKind;

typedef struct SkepAvroSchema SkepAvroSchema;

/* A record's field, an enum's symbol, a union's branch, or the one part of an array or map. */
typedef struct {
    const SkepAvroSchema *schema; /* NULL for a symbol */
    const char *name, *doc;
    const char *const *aliases; /* ends with NULL */
    const char *default_json;   /* NULL if there is none */
} SkepAvroMember;

struct SkepAvroSchema {
    SkepAvroKind kind;
    const char *name;           /* with its namespace; of a type that has no name, its kind's */
    const char *const *aliases; /* of a named type; ends with NULL */
    uint32_t n_members;
    const SkepAvroMember *members;
    int null_branch;            /* of a union; otherwise, or if it has none, -1 */
    uint32_t size;              /* of a fixed */
    bool takes_no_bytes;        /* as a null does */
    const char *default_symbol; /* of an enum; may be NULL */

    const char *logical_type;         /* empty if there is none */
    int precision, scale, max_length; /* -1 where not given */
};

/* The text may have comments, as Java's parser allows. `canonical`, if not NULL, gets it as plain JSON. */
const SkepAvroSchema *skep_avro_schema_parse(const char *text, size_t length, SkepArena *arena,
                                             const char **canonical, GError **error);

const char *skep_avro_kind_name(SkepAvroKind kind);

/* The other branch of a union of null and one other; of anything else, itself. */
static inline const SkepAvroSchema *skep_avro_without_null(const SkepAvroSchema *schema) {
    return schema->null_branch >= 0 && schema->n_members == 2 ? schema->members[!schema->null_branch].schema
                                                              : schema;
}

/* The number of a symbol or field, or -1. */
int skep_avro_find_member(const SkepAvroSchema *schema, const char *name);
