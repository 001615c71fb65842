/* Native functions for skep: scalar, aggregate and table functions that take a batch of rows at a time.
 * This is all that a library needs; it links with nothing of skep's. The manual is native-functions.md.
 *
 * A library built with one version of this header works with every skep that knows that version. */
#ifndef SKEP_FUNCTION_H
#define SKEP_FUNCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Version 1. The upper half tells a function's description from any other symbol. */
#define SKEP_UDF_VERSION 0x534B0001U

/* Goes before a description: SKEP_UDF_EXPORT const SkepUdf name = {.version = SKEP_UDF_VERSION, ...}; */
#ifdef __cplusplus
#define SKEP_UDF_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define SKEP_UDF_EXPORT __attribute__((visibility("default")))
#endif

typedef struct {
    const char *bytes; /* no NUL follows them */
    size_t length;
} SkepUdfText;

typedef struct {
    int64_t seconds; /* since 1970-01-01 00:00 */
    int64_t nanos;   /* 0 to 999,999,999 */
} SkepUdfTime;

typedef struct {
    uint32_t start, length; /* in the column's children */
} SkepUdfList;

/* `values` is an array of:
 *
 *   boolean                           uint8_t, 0 or 1
 *   tinyint, smallint, int, bigint    int8_t, int16_t, int32_t, int64_t
 *   float, double                     float, double
 *   decimal(p,s)                      the value times 10^s: int64_t if p <= 18, else __int128
 *   string, varchar, char, binary     SkepUdfText
 *   date                              int32_t, days since 1970-01-01
 *   timestamp                         SkepUdfTime
 *   array, map                        SkepUdfList; the children are the elements, or the keys and the values
 *   struct                            nothing; the children are the fields
 *
 * An argument's column is read-only, and lasts for the call. A result's comes filled with zeros. */
typedef struct SkepUdfColumn {
    const char *type; /* in lower case, without spaces: "decimal(9,2)", "array<int>" */
    void *values;
    uint8_t *is_null; /* 0 or 1 for each value */
    struct SkepUdfColumn *children;
    uint32_t n_children;
    bool is_constant; /* every row of every batch has the same value */
} SkepUdfColumn;

/* One running copy of a function. A query opens many, and each is used by one thread at a time. */
typedef struct SkepUdfContext SkepUdfContext;
struct SkepUdfContext {
    void *data; /* the function's own; NULL at first */
    uint32_t n_args;
    uint32_t n_files; /* those after the library in the USING clause, as local paths */
    const char *const *files;

    /* Gives the query's error. Returns false, for the function to return in turn. */
    bool (*fail)(SkepUdfContext *context, const char *format, ...) __attribute__((format(printf, 2, 3)));

    /* Each of these three gives NULL or false when memory is refused, and the function then returns false. */

    /* Memory, aligned to 16 bytes, that lasts until skep has taken the results of this call. */
    void *(*allocate)(SkepUdfContext *context, size_t n_bytes);
    /* The same for an aggregate's states, which lasts as long as they do and counts towards a spill. */
    void *(*keep)(SkepUdfContext *context, size_t n_bytes);
    /* Makes room for so many elements in all in a result's array or map. Its children's arrays may move. */
    bool (*reserve)(SkepUdfContext *context, SkepUdfColumn *list, size_t n_elements);
};

/* Where a table function stands in a batch of its arguments, and the rows that it makes. */
typedef struct {
    size_t row; /* the argument row in hand: 0 at first, and the batch is done when it reaches n_rows */
    uint64_t position; /* the function's own place within that row: 0 at first */
    size_t n_made, capacity;
    uint32_t *sources; /* for each row made, the argument row that it comes from */
    SkepUdfColumn *columns;
} SkepUdfRows;

enum {
    /* It is given rows that have a NULL argument. Otherwise those give NULL, count for nothing in an
     * aggregate, and make no rows. */
    SKEP_UDF_TAKES_NULLS = 1,
    /* The same arguments may give another result. */
    SKEP_UDF_VOLATILE = 2,
};

/* A function. It sets `evaluate`; or `update`, `merge` and `finish`; or `generate`. These return false to
 * fail the query. */
typedef struct {
    uint32_t version; /* SKEP_UDF_VERSION */
    uint32_t flags;
    const char
        *arguments;     /* "string, int". `any` takes every type, and a last "..." repeats the one before */
    const char *result; /* a type; for a table function, a struct of its columns */
    const char *help;   /* optional, for DESCRIBE FUNCTION; _FUNC_ stands for its name */

    /* Optional: runs before all else in each copy, and once when a statement is compiled. The columns have
     * one row, which is NULL unless the argument is constant. It may set `context->data`, refuse the
     * arguments, or name another result type, the same each time. */
    bool (*open)(SkepUdfContext *context, const SkepUdfColumn *args, const char **result);
    /* Optional: runs last in each copy, even one that failed. */
    void (*close)(SkepUdfContext *context);

    bool (*evaluate)(SkepUdfContext *context, const SkepUdfColumn *args, size_t n_rows, SkepUdfColumn *out);

    /* An aggregate has a state for each group, aligned to 16 bytes, which is all zeros at first and may move
     * between calls. `states` has one for each row, and may repeat. Only `update` and `merge` change them. */
    size_t state_size;
    bool (*update)(SkepUdfContext *context, void *const *states, const SkepUdfColumn *args, size_t n_rows);
    /* Adds to each state another, saved by this or another process. Its bytes are aligned as a state's. */
    bool (*merge)(SkepUdfContext *context, void *const *states, const SkepUdfText *saved, size_t n_rows);
    bool (*finish)(SkepUdfContext *context, void *const *states, size_t n_rows, SkepUdfColumn *out);
    /* Optional, for states that hold pointers: gives each as bytes. Otherwise a state is saved as it lies. */
    bool (*save)(SkepUdfContext *context, void *const *states, size_t n_rows, SkepUdfText *saved);

    /* Makes rows until the batch is done or `out` is full, and is called again until the batch is done. */
    bool (*generate)(SkepUdfContext *context, const SkepUdfColumn *args, size_t n_rows, SkepUdfRows *out);
} SkepUdf;

#endif
