/* Schema resolution: how values that were written under a file's schema become the table's. */
#pragma once

#include "storage/formats/avro/types.h"

typedef enum {
    SKEP_AVRO_PLAN_NULLS,
    SKEP_AVRO_PLAN_PRIMITIVE,
    SKEP_AVRO_PLAN_SYMBOLS,
    SKEP_AVRO_PLAN_LIST,     /* an array's items or a map's values, by its one child */
    SKEP_AVRO_PLAN_RECORD,   /* a child for each of the reader's fields */
    SKEP_AVRO_PLAN_BRANCHES, /* a child for each branch of the writer's union */
    SKEP_AVRO_PLAN_TAGGED,   /* its child is one alternative of a UNIONTYPE */
    SKEP_AVRO_PLAN_DEFAULT,  /* its child reads `bytes` instead of the file */
    SKEP_AVRO_PLAN_CAST,     /* from its child's type */
    SKEP_AVRO_PLAN_MISMATCH, /* as in Avro, an error only when a value is met */
} SkepAvroPlanKind;

typedef struct SkepAvroPlan {
    SkepAvroPlanKind kind;
    const SkepAvroSchema *writer;
    const SkepType *type; /* of what it gives */
    const struct SkepAvroPlan **children;
    const int *sources;         /* for each child of a RECORD, the writer's field, or -1 */
    uint32_t tag;               /* TAGGED */
    const uint8_t *bytes, *end; /* DEFAULT */
    const SkepString *symbols;  /* for each of the writer's; empty where the reader has none */
    const char *problem;        /* MISMATCH */
} SkepAvroPlan;

/* A RECORD, with no type, that has a child for each of the layout's fields. */
const SkepAvroPlan *skep_avro_plan_new(const SkepLayout *layout, const SkepAvroSchema *writer,
                                       SkepArena *arena, GError **error);
