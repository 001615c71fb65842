/* Decodes LazyBinary values: the fields of LazyBinarySerDe's records, and the cells of an RCFile that
 * LazyBinaryColumnarSerDe wrote. Each function fails if the bytes are not values of the type. */
#pragma once

#include "common/vector.h"

/* The span of a NULL. */
#define SKEP_BINARY_NULL ((SkepSpan){0, UINT32_MAX})

/* In an RCFile no bytes are a NULL, so an empty STRING is this byte, which UTF-8 does not start with. */
#define SKEP_BINARY_EMPTY_STRING 0xBF

typedef struct {
    const uint8_t *bytes; /* padded */
    SkepSpan *spans;      /* without the length that a value has inside another */
    uint32_t n_values;
} SkepBinaryValues;

/* Finds the first fields of structs or records, and sets the spans of each field that has room for them. A
 * struct that ends early is NULL in the rest. */
bool skep_binary_split(SkepBinaryValues structs, const SkepType *const *types, uint32_t n_fields,
                       SkepSpan *const *fields);

/* Overwrites the spans. The result may point into the bytes. */
const SkepVector *skep_binary_decode(SkepBinaryValues values, const SkepType *type, SkepArena *arena);

/* What to say when it fails. Returns NULL. */
const SkepVector *skep_binary_fail(const char *path, const char *column, const SkepType *type,
                                   GError **error);
