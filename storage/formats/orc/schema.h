/* A file's types, matched to a table's. */
#pragma once

#include "storage/formats/orc/options.h"

typedef enum {
    SKEP_ORC_COLUMN_ABSENT, /* it reads as NULL */
    SKEP_ORC_COLUMN_READABLE,
    SKEP_ORC_COLUMN_MISMATCHED,
    SKEP_ORC_COLUMN_ENCRYPTED,
} SkepOrcColumnState;

/* A field of the table, or a part of one, and where the file has it. */
typedef struct SkepOrcColumn {
    SkepOrcColumnState state;
    uint32_t id;
    Orc__Kind kind;
    const SkepType *stored; /* NULL if the file's type is nested */
    const SkepType *type;
    struct SkepOrcColumn *children; /* one for each of the type's, if it is READABLE */
    uint32_t parent;                /* of a field of the table: the struct that it is in */
} SkepOrcColumn;

typedef struct {
    uint32_t n_fields;
    SkepOrcColumn *fields;
    bool has_root;     /* the fields are the children of column 0, as they are in all but odd files */
    bool holds_events; /* see events.h, which also says why it may have more fields than the layout */
    size_t memory_bytes;
} SkepOrcSchema;

/* Leaves the schema fit to be cleared even if it fails. */
bool skep_orc_schema_init(SkepOrcSchema *schema, const SkepLayout *layout, const Orc__Footer *footer,
                          GError **error);
void skep_orc_schema_clear(SkepOrcSchema *schema);
/* The file's own columns. A type is NULL if no SQL type can hold it. */
bool skep_orc_schema_describe(const Orc__Footer *footer, SkepArena *arena, uint32_t *n_fields,
                              SkepField **fields, GError **error);

/* False for a type that ORC cannot hold. */
bool skep_orc_kind_of(const SkepType *type, Orc__Kind *kind);

/* The rows of a union that hold one of its alternatives. `tags` is FLAT. */
uint64_t *skep_orc_rows_with_tag(const SkepVector *tags, uint32_t tag, SkepArena *arena);
