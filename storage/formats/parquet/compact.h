/* Thrift's compact protocol, in which Parquet stores its footer and page headers.
 *
 * A reader's failure is sticky: after it, every call returns nothing and every loop ends, so a parser checks
 * `failed` once, when it is done. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SKEP_COMPACT_STOP,
    SKEP_COMPACT_TRUE,
    SKEP_COMPACT_FALSE,
    SKEP_COMPACT_I8,
    SKEP_COMPACT_I16,
    SKEP_COMPACT_I32,
    SKEP_COMPACT_I64,
    SKEP_COMPACT_DOUBLE,
    SKEP_COMPACT_BINARY,
    SKEP_COMPACT_LIST,
    SKEP_COMPACT_SET,
    SKEP_COMPACT_MAP,
    SKEP_COMPACT_STRUCT,
    SKEP_COMPACT_UUID,
} SkepCompactType;

typedef struct {
    const uint8_t *at, *end;
    bool failed;
    SkepCompactType type; /* of the field that is to be read next */
} SkepCompactReader;

typedef struct {
    const uint8_t *bytes; /* NULL if absent */
    uint32_t length;
} SkepCompactBinary;

/* Moves to a struct's next field, which the caller must then read or skip:
 *   for (int id = 0; skep_compact_next(reader, &id);) */
bool skep_compact_next(SkepCompactReader *reader, int *id);
/* Fails the reader unless a condition holds of what was read. */
void skep_compact_require(SkepCompactReader *reader, bool condition);
/* Starts a field that must be a struct. Returns the id to give skep_compact_next(). */
int skep_compact_struct(SkepCompactReader *reader);
/* Starts a field that must be a list of structs, and returns its length, which the input can hold. */
uint32_t skep_compact_structs(SkepCompactReader *reader);
/* The same for a list of anything, whose elements are then read as fields are. */
uint32_t skep_compact_list(SkepCompactReader *reader);
/* A list of booleans: a byte for each, which is SKEP_COMPACT_TRUE if it is true. */
SkepCompactBinary skep_compact_bools(SkepCompactReader *reader);
int64_t skep_compact_i64(SkepCompactReader *reader);
int32_t skep_compact_i32(SkepCompactReader *reader);
bool skep_compact_bool(SkepCompactReader *reader);
SkepCompactBinary skep_compact_binary(SkepCompactReader *reader);
/* The id of the member of a union whose members are empty. */
int skep_compact_choice(SkepCompactReader *reader);
void skep_compact_skip(SkepCompactReader *reader);

#define SKEP_COMPACT_WRITER_DEPTH 8

/* Writes the fields of a struct; skep_compact_end() ends that too. Initialise it as {.out = bytes}. */
typedef struct {
    GString *out;
    int depth;
    int last_ids[SKEP_COMPACT_WRITER_DEPTH];
} SkepCompactWriter;

/* In place of a field's id, for an element of a list. */
#define SKEP_COMPACT_ELEMENT 0

void skep_compact_put_i8(SkepCompactWriter *writer, int id, int8_t value);
void skep_compact_put_i32(SkepCompactWriter *writer, int id, int64_t value);
void skep_compact_put_i64(SkepCompactWriter *writer, int id, int64_t value);
void skep_compact_put_bool(SkepCompactWriter *writer, int id, bool value);
void skep_compact_put_binary(SkepCompactWriter *writer, int id, const void *bytes, size_t length);
void skep_compact_put_string(SkepCompactWriter *writer, int id, const char *text);
void skep_compact_put_list(SkepCompactWriter *writer, int id, SkepCompactType element, size_t n_elements);
/* A struct that is written already. */
void skep_compact_put_struct(SkepCompactWriter *writer, int id, const char *bytes, size_t length);
void skep_compact_begin(SkepCompactWriter *writer, int id);
void skep_compact_end(SkepCompactWriter *writer);
