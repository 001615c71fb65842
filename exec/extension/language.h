/* What a kind of user code, native or Java, must do for its functions to be called from SQL.
 *
 * Invariants:
 * (1) All of this runs in workers, never in the server.
 * (2) An instance serves one call in one plan. It is used by one thread at a time, though not always the same
 * one, and several instances of a call run side by side. After an error only `close` is legal.
 * (3) Vectors passed in are FLAT, at any width, of 1 to SKEP_BATCH_ROWS rows, may hold NULLs, and are
 * borrowed for the call. Vectors passed out lie in `arena`, and keep the invariants of common/vector.h. (4)
 * The caller puts the function's name before an error's message. */
#pragma once

#include "common/memory.h"
#include "exec/functions/table_function.h"
#include "storage/formats/format.h"

/* Numbered as in the metastore. */
typedef enum { SKEP_RESOURCE_JAR = 1, SKEP_RESOURCE_FILE, SKEP_RESOURCE_ARCHIVE } SkepResourceKind;

typedef struct {
    SkepResourceKind kind;
    const char *location; /* as a language sees it, the path of a local file that exists */
    const char *version;  /* differs once the file has been changed or replaced */
} SkepResource;

/* What CREATE FUNCTION said. */
typedef struct {
    const char *name;
    const char *entry; /* a class or a symbol */
    bool is_native;    /* so `entry` is a symbol of the first resource, a shared library */
    uint32_t n_resources;
    const SkepResource *resources; /* its own, then for Java the session's jars and files */
} SkepUserCode;

/* A call as it was written. */
typedef struct {
    SkepUserCode code;
    uint32_t n_args;
    const SkepType *const *arg_types;
    const SkepValue *const *constants; /* of each argument that is a constant (see constant.h), else NULL */
    bool is_distinct, is_star, is_windowed; /* f(DISTINCT x), f(*), f(x) OVER (...) */
    uint32_t n_settings; /* for Java, those that the server or the session has set, but for secrets */
    const SkepProperty *settings;
    const SkepEnvironment *environment;
} SkepUserCall;

typedef enum { SKEP_USER_SCALAR, SKEP_USER_AGGREGATE, SKEP_USER_TABLE } SkepUserShape;

/* What holds of a function whatever its arguments. */
typedef struct {
    SkepUserShape shape;
    const char *help, *extended_help; /* each may be NULL; _FUNC_ stands for its name */
} SkepUserManual;

/* What holds of one call. */
typedef struct {
    const SkepType **arg_types; /* what each argument is cast to; comes in as a copy of the call's */
    const SkepType *result;     /* of a table function, a STRUCT of its columns under their default names */
    const SkepType *state;      /* of an aggregate: what `export` gives and `merge` takes */
    bool is_volatile;           /* not deterministic, or stateful */
} SkepUserSignature;

typedef struct {
    /* Loads the code, and checks that it is a function. The call has no arguments. */
    bool (*inspect)(const SkepUserCall *call, SkepUserManual *out, SkepArena *arena, GError **error);
    /* Refuses arguments with SKEP_ERROR_ARGUMENT_COUNT, _ARGUMENT_TYPE or _WRONG_ARGUMENTS. */
    bool (*resolve)(const SkepUserCall *call, SkepUserSignature *out, SkepArena *arena, GError **error);

    /* Takes the call that was resolved, and the answer; both outlive the instance. Arguments then come as
     * `signature->arg_types`, constants among them. `budget` is an aggregate's, and otherwise NULL. */
    void *(*open)(const SkepUserCall *call, const SkepUserSignature *signature, SkepBudget *budget,
                  GError **error);
    void (*close)(void *instance);

    /* A scalar function: a value for each row. */
    const SkepVector *(*evaluate)(void *instance, const SkepVector *const *args, uint32_t n_rows,
                                  SkepArena *arena, GError **error);

    /* A table function. While it sets `has_more`, it is called again with the same arguments, and `sources`
     * go on ascending. */
    bool (*generate)(void *instance, const SkepVector *const *args, uint32_t n_rows, SkepGenerated *out,
                     bool *has_more, SkepArena *arena, GError **error);
    /* Optional: the rows that it makes once its input has ended. `sources` is not read. */
    bool (*drain)(void *instance, SkepGenerated *out, bool *has_more, SkepArena *arena, GError **error);

    /* An aggregate. The instance holds the states of groups numbered from 0, and `resize` adds empty ones, or
     * with 0 drops them all. `groups` has a number for each row. An instance may be given both rows and
     * states, and be asked for both states and results, of any group and more than once: `export` and
     * `finish` must leave a state as it was. */
    bool (*resize)(void *instance, uint32_t n_groups, GError **error);
    bool (*update)(void *instance, const uint32_t *groups, const SkepVector *const *args, uint32_t n_rows,
                   SkepArena *arena, GError **error);
    bool (*merge)(void *instance, const uint32_t *groups, const SkepVector *states, SkepArena *arena,
                  GError **error);
    const SkepVector *(*export)(void *instance, const uint32_t *groups, uint32_t n_rows, SkepArena *arena,
                                GError **error);
    const SkepVector *(*finish)(void *instance, const uint32_t *groups, uint32_t n_rows, SkepArena *arena,
                                GError **error);
    /* Roughly the bytes that its states take, which decides when they spill. Asked after every batch. */
    size_t (*size)(const void *instance);
} SkepLanguageOps;

extern const SkepLanguageOps skep_native_language, skep_java_language;
