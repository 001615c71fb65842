/* The one GError domain. A code is Hive's error number where Hive has one; an error may also carry the place
 * in the statement that caused it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A place in SQL text: lines count from 1 and columns from 0, as in Hive. Line 0 means nowhere. */
typedef struct {
    uint32_t line, column;
} SkepPos;

#define SKEP_NO_POS ((SkepPos){0, 0})

typedef enum {
    SKEP_ERROR_NO_TABLE = 10001,
    SKEP_ERROR_NO_QUALIFIED_COLUMN = 10002,
    SKEP_ERROR_NO_COLUMN = 10004,
    SKEP_ERROR_NO_PARTITION = 10006,
    SKEP_ERROR_AMBIGUOUS_COLUMN = 10007,
    SKEP_ERROR_AMBIGUOUS_TABLE = 10008,
    SKEP_ERROR_NO_FUNCTION = 10011,
    SKEP_ERROR_WRONG_ARGUMENTS = 10014,
    SKEP_ERROR_ARGUMENT_COUNT = 10015,
    SKEP_ERROR_ARGUMENT_TYPE = 10016,
    SKEP_ERROR_NOT_IN_GROUP_BY = 10025,
    SKEP_ERROR_DUPLICATE_COLUMN = 10036,
    SKEP_ERROR_INSERT_MISMATCH = 10044,
    SKEP_ERROR_NO_DATABASE = 10072,
    SKEP_ERROR_TABLE_EXISTS = 10073,
    SKEP_ERROR_STRICT_DYNAMIC_PARTITION = 10096,
    SKEP_ERROR_NOT_PARTITIONED = 10241,
    SKEP_ERROR_NOT_TRANSACTIONAL = 10297,
    SKEP_ERROR_TOO_MANY_PARTITIONS = 20004,
    SKEP_ERROR_SEMANTIC = 40000, /* any other mistake in a statement */

    /* Hive reports all of these as 40000; we tell them apart for their SQLSTATE. */
    SKEP_ERROR_SYNTAX,
    SKEP_ERROR_UNSUPPORTED, /* valid in Hive, and not built */
    SKEP_ERROR_LIMIT,       /* past a limit of docs/limits.md */
    SKEP_ERROR_DATA,        /* a value that a running query cannot accept */
    SKEP_ERROR_OVERFLOW,
    SKEP_ERROR_CARDINALITY,
    SKEP_ERROR_CORRUPT, /* a damaged file or message */
    SKEP_ERROR_IO,
    SKEP_ERROR_MEMORY,
    SKEP_ERROR_METASTORE,
    SKEP_ERROR_DENIED,
    SKEP_ERROR_CANCELLED,
    SKEP_ERROR_TIMEOUT,
    SKEP_ERROR_INTERNAL,
} SkepErrorCode;

#define SKEP_ERROR (skep_error_quark())
GQuark skep_error_quark(void);

/* Both return false, so that a function can end with `return skep_fail(...)`. `code` is a SkepErrorCode, or
 * another of Hive's numbers. */
bool skep_set_error(GError **error, int code, SkepPos pos, const char *format, ...) G_GNUC_PRINTF(4, 5);
#define skep_fail(error, code, ...) (skep_set_error(error, code, SKEP_NO_POS, __VA_ARGS__), false)

/* An I/O error whose message ends with what errno says. */
bool skep_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Gives an error the place `pos`, unless it has one. */
void skep_error_locate(GError **error, SkepPos pos);

/* These accept an error of any domain. */
SkepPos skep_error_pos(const GError *error);
int skep_error_number(const GError *error);
const char *skep_error_sqlstate(const GError *error);
