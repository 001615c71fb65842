/* SQL types. They are interned and live as long as the process, so equal types are equal pointers.
 *
 * Most types are integers underneath, held at whatever width their values need:
 *   BOOLEAN 0 or 1; DECIMAL unscaled; DATE days since 1970-01-01 (proleptic Gregorian); TIMESTAMP nanoseconds
 * since 1970-01-01 00:00 on the wall clock; TIMESTAMP WITH LOCAL TIME ZONE the same in UTC; intervals in
 * months and in nanoseconds. CHAR values are held without their padding. */
#pragma once

#include "common/error.h"

typedef enum {
    SKEP_TYPE_VOID, /* of the literal NULL */
    SKEP_TYPE_BOOLEAN,
    SKEP_TYPE_TINYINT,
    SKEP_TYPE_SMALLINT,
    SKEP_TYPE_INT,
    SKEP_TYPE_BIGINT,
    SKEP_TYPE_DECIMAL,
    SKEP_TYPE_FLOAT,
    SKEP_TYPE_DOUBLE,
    SKEP_TYPE_STRING,
    SKEP_TYPE_VARCHAR,
    SKEP_TYPE_CHAR,
    SKEP_TYPE_BINARY,
    SKEP_TYPE_DATE,
    SKEP_TYPE_TIMESTAMP,
    SKEP_TYPE_TIMESTAMP_LOCAL,
    SKEP_TYPE_INTERVAL_YEAR_MONTH,
    SKEP_TYPE_INTERVAL_DAY_TIME,
    SKEP_TYPE_ARRAY,  /* one child */
    SKEP_TYPE_MAP,    /* key, value */
    SKEP_TYPE_STRUCT, /* named children */
    SKEP_TYPE_UNION,  /* held as a struct: the alternatives, then a TINYINT tag */
} SkepTypeKind;

/* How values lie in memory. */
typedef enum {
    SKEP_PHYS_I8,
    SKEP_PHYS_I16,
    SKEP_PHYS_I32,
    SKEP_PHYS_I64,
    SKEP_PHYS_I128,
    SKEP_PHYS_F64,    /* DOUBLE, and FLOAT already rounded to single precision */
    SKEP_PHYS_STRING, /* SkepString */
    SKEP_PHYS_LIST,   /* SkepSpan into the children */
    SKEP_PHYS_STRUCT, /* no data of its own */
} SkepPhys;

#define SKEP_MAX_PRECISION 38
#define SKEP_MAX_TYPE_DEPTH 100

typedef struct SkepType {
    SkepTypeKind kind;
    SkepPhys phys;    /* the widest that its values need */
    const char *name; /* as Hive writes it: "decimal(15,2)", "array<int>" */
    int precision, scale;
    int length; /* of CHAR and VARCHAR, in characters */
    uint32_t n_children;
    const struct SkepType *const *children;
    const char *const *child_names; /* of STRUCT */
} SkepType;

/* A kind that takes no parameters. */
const SkepType *skep_type(SkepTypeKind kind);
/* Parameters must be in range. */
const SkepType *skep_type_decimal(int precision, int scale);
const SkepType *skep_type_chars(SkepTypeKind char_or_varchar, int length);
const SkepType *skep_type_nested(SkepTypeKind kind, uint32_t n_children, const SkepType *const *children,
                                 const char *const *child_names);
/* Reads a type's name, as the metastore holds it. */
const SkepType *skep_type_parse(const char *name, GError **error);

static inline bool skep_phys_is_integer(SkepPhys phys) {
    return phys <= SKEP_PHYS_I128;
}

static inline size_t skep_phys_size(SkepPhys phys) {
    static const uint8_t sizes[] = {1, 2, 4, 8, 16, 8, 16, 8, 0};
    return sizes[phys];
}

/* TINYINT to BIGINT. */
static inline bool skep_type_is_integral(const SkepType *type) {
    return type->kind >= SKEP_TYPE_TINYINT && type->kind <= SKEP_TYPE_BIGINT;
}

static inline bool skep_type_is_numeric(const SkepType *type) {
    return type->kind >= SKEP_TYPE_TINYINT && type->kind <= SKEP_TYPE_DOUBLE;
}

/* STRING, VARCHAR or CHAR. */
static inline bool skep_type_is_text(const SkepType *type) {
    return type->kind >= SKEP_TYPE_STRING && type->kind <= SKEP_TYPE_CHAR;
}

static inline bool skep_type_is_nested(const SkepType *type) {
    return type->kind >= SKEP_TYPE_ARRAY;
}

/* The child vectors of a nested type: its children and, for a UNION, the tag. */
static inline uint32_t skep_type_n_vectors(const SkepType *type) {
    return type->n_children + (type->kind == SKEP_TYPE_UNION);
}

static inline const SkepType *skep_type_of_vector(const SkepType *type, uint32_t i) {
    return i < type->n_children ? type->children[i] : skep_type(SKEP_TYPE_TINYINT);
}
