/* Scalar functions and operators. Each family is a const table beside its kernels.
 *
 * The evaluator does what is common to all: it computes a pure call on constants once, and a pure call on one
 * dictionary once per dictionary; it flattens other dictionaries; and it carries NULLs. So a kernel sees FLAT
 * and CONSTANT arguments only, at any width (see common/vector.h), and should use their ranges to stay
 * narrow. */
#pragma once

#include "common/environment.h"
#include "common/vector.h"

typedef enum {
    /* The result is NULL where an argument is. The evaluator adds those NULLs, and no argument is a constant
       NULL. */
    SKEP_FN_NULL_IF_ANY_NULL = 1 << 0,
    /* May give another answer each time, like rand(): never folded, shared, moved or repeated. */
    SKEP_FN_VOLATILE = 1 << 1,
    /* Some values raise an error, like assert_true(): runs only on the rows that the query gives it. */
    SKEP_FN_MAY_FAIL = 1 << 2,
    /* Its result can dwarf its arguments, like repeat(), or it is a user's: not run in the server process. */
    SKEP_FN_UNBOUNDED = 1 << 3,
    /* With MAY_FAIL: only an argument after the first, such as a pattern, can raise the error. Where those
     * are constants no row is safer than another, and the call counts as one that cannot fail. */
    SKEP_FN_FAILS_ON_PARAMETERS = 1 << 4,
    /* Unless it is given an optional argument, it reads the clock or the machine, like unix_timestamp(): the
     * same throughout a statement, but no answer for a later one. */
    SKEP_FN_AMBIENT = 1 << 5,
} SkepFunctionFlags;

struct SkepUserFunction;

/* A call being bound. */
typedef struct {
    const char *name;
    uint32_t n_args;
    const SkepType **args;             /* in: as written; out: what the binder must cast each to */
    const SkepValue *const *constants; /* the value of each argument that is a literal, else NULL */
    const SkepType *result;            /* out */
} SkepSignature;

/* A call being run. */
typedef struct {
    uint32_t n_rows; /* may exceed SKEP_BATCH_ROWS, for a dictionary */
    uint32_t n_args;
    const SkepVector *const *args;
    const SkepType *const *arg_types;
    const SkepType *result_type;
    const uint64_t
        *valid;       /* with NULL_IF_ANY_NULL, the rows where no argument is NULL; NULL if that is all */
    SkepArena *arena; /* for the result, which may also borrow from the arguments */
    const SkepEnvironment *environment;
    uint64_t seed; /* differs for each call in the plan and each morsel, and is the same on a retry */
    void **state;  /* the kernel's own, per call and thread, initially NULL: a compiled pattern, say */
    const struct SkepUserFunction *user; /* the function's */
} SkepCall;

typedef struct SkepFunction {
    const char *name; /* lower case, or an operator's symbol */
    SkepFunctionFlags flags;
    uint32_t min_args, max_args;
    bool (*resolve)(SkepSignature *signature, GError **error);
    const SkepVector *(*run)(const SkepCall *call, GError **error);
    /* Optional: runs at once calls that share their first argument and whose others are literals, none NULL.
     * It adds the NULLs itself. */
    bool (*run_together)(const SkepCall *calls, uint32_t n_calls, const SkepVector **results, GError **error);
    GDestroyNotify free_state;
    const struct SkepUserFunction *user;            /* NULL if it is built in; see exec/extension */
    const char *usage, *summary, *example, *result; /* for DESCRIBE FUNCTION, the manual and the tests */
} SkepFunction;

/* By lower-case name; NULL if there is none. */
const SkepFunction *skep_function_find(const char *name);
/* All of them, sorted by name. */
const SkepFunction *const *skep_function_list(size_t *n_functions);
