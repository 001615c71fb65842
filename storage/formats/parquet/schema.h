/* A Parquet file's schema, matched to a table's fields. */
#pragma once

#include "storage/formats/format.h"
#include "storage/formats/parquet/compact.h"
#include "storage/formats/parquet/spec.h"

/* The file's column for one field of the table, or for one child of a nested field. */
typedef struct SkepParquetColumn {
    const SkepType *field_type;
    bool is_present;
    bool is_misshapen;      /* it is nested otherwise than the field; then nothing below is known */
    uint8_t max_definition; /* the least level at which it is not NULL */
    uint8_t max_repetition; /* the lists that it is in */

    /* Of a nested column */
    struct SkepParquetColumn *children;    /* one for each of the type's */
    const struct SkepParquetColumn *guide; /* a leaf below it, whose levels give its shape */

    /* Of a leaf */
    bool is_child;
    uint32_t slot; /* among a row group's chunks in the index */
    SkepParquetPhysical physical;
    uint32_t value_bytes; /* 0 for BOOLEAN and BYTE_ARRAY */
    const SkepType *type; /* what the stored values mean; NULL if no SQL type can hold them */
    bool is_unsigned;
    bool is_ordered; /* its bounds follow its type's order */
    bool is_hybrid;  /* its days before 15 October 1582 are in the Julian calendar */
    bool is_instant; /* its timestamps are in UTC, not on the wall clock */
    int64_t nanos_per_unit;
} SkepParquetColumn;

typedef struct {
    SkepParquetColumn *columns; /* by field */
    GPtrArray *leaves;          /* for each of the file's, the column that reads it or NULL */
    uint32_t n_slots;           /* the leaves that are read */
    GPtrArray *allocations;
    size_t memory_bytes;
} SkepParquetSchema;

/* Starts with every field missing. */
void skep_parquet_schema_init(SkepParquetSchema *schema, const SkepLayout *layout);
/* Reads the footer's list of SchemaElement. Damage fails the reader. */
void skep_parquet_schema_read(SkepParquetSchema *schema, const SkepLayout *layout, SkepCompactReader *reader);
void skep_parquet_schema_clear(SkepParquetSchema *schema);

/* Reads the same list, and gives the file's own columns. A type is NULL if no SQL type can hold it. */
SkepField *skep_parquet_schema_describe(SkepCompactReader *reader, SkepArena *arena, uint32_t *n_fields);
