/* Syntax tree to logical plan: finds what names mean, makes conversions explicit and turns subqueries into
 * joins. All results live in the context's arena. */
#pragma once

#include "common/hint.h"
#include "exec/extension/user_function.h"
#include "exec/plan/plan.h"
#include "planner/parser/ast.h"
#include "storage/metastore/catalog.h"
#include "storage/table/write.h"

struct SkepConf;

/* A table or view that a statement uses, also through a view. Its path is the table's location. */
typedef struct {
    const struct SkepTable *table;
    bool read, written;
    bool *columns; /* which are read: the fields, then the partition keys */
} SkepAccess;

/* A place whose meaning depends on the catalog or the session: a table named without its database, or else a
 * star and the columns that it stands for. */
typedef struct {
    SkepPos pos;
    uint32_t n_columns;
    struct SkepStarColumn {
        const char *table, *name; /* `table` may be NULL */
    } * columns;
} SkepShorthand;

/* CREATE TEMPORARY MACRO, or with no body CREATE TEMPORARY FUNCTION. */
typedef struct {
    uint32_t n_parameters;
    const SkepField *parameters;
    const char *body; /* the text of an expression */
    SkepFunctionDefinition function;
} SkepMacro;

/* The top of a query that has DISTRIBUTE BY or SORT BY. A write directly above it makes a file for each
 * reducer. */
typedef struct {
    const SkepPlan *plan; /* a SORT, if there is anything to sort by */
    bool is_distributed;
} SkepReducedQuery;

/* Asked before anything is read or revealed. `view` is the innermost one whose text is being bound, or NULL.
 */
typedef struct SkepBindGuard SkepBindGuard;
struct SkepBindGuard {
    bool (*may_read_table)(SkepBindGuard *guard, const SkepTable *view, const SkepTable *table,
                           GError **error);
    /* Gives the path to read, or NULL. */
    const char *(*may_read_file)(SkepBindGuard *guard, const SkepTable *view, const char *path,
                                 GError **error);
    bool (*may_run_script)(SkepBindGuard *guard, GError **error);
    bool (*keep_visible)(SkepBindGuard *guard, SkepTableList *tables);
};

/* Answers for users' code, which the binder's own process must not load. Equal questions get the same
 * answer, at the same address, throughout a statement. */
typedef struct SkepCodeHost SkepCodeHost;
struct SkepCodeHost {
    const SkepUserManual *(*inspect)(SkepCodeHost *host, const char *name,
                                     const SkepFunctionDefinition *definition, GError **error);
    /* Of the call it reads the function's name, the arguments and the three flags. */
    SkepUserFunction *(*resolve)(SkepCodeHost *host, const SkepFunctionDefinition *definition,
                                 const SkepUserCall *call, GError **error);
    /* Whether the statement may call a method that it names itself. */
    bool (*may_reflect)(SkepCodeHost *host, const char *name, GError **error);
    /* Adds the session's jars and settings to a layout that Java reads or writes. Any other is left alone. */
    const SkepLayout *(*equip)(SkepCodeHost *host, const SkepLayout *layout);
};

/* One statement's surroundings. Fill in the first four, and leave the rest zero. */
typedef struct SkepBindContext {
    SkepArena *arena;
    struct SkepCatalog *catalog;
    const struct SkepConf *conf;
    const SkepEnvironment *environment; /* has the current database */
    uint32_t n_accesses;                /* each table once; grows with each call below */
    SkepAccess *accesses;
    bool finds_shorthands; /* set it to collect those of the statement's own text; a place may repeat */
    uint32_t n_shorthands;
    SkepShorthand *shorthands;
    SkepBindGuard *guard; /* may be set */
    GHashTable *macros;   /* may be set: from a name in lower case to its SkepMacro */
    SkepCodeHost *host;   /* may be set */
    uint32_t n_files;
    const char **files;   /* that in_file() has read on the server */
    bool is_unrepeatable; /* it calls a function that is random or a user's, or reads the clock or a file */
    /* Constants that surrogate_key() reads, if it is called. The first is for the caller to set before it
     * optimizes, and the plan must run in one worker. */
    SkepExpr *write_id;
    const SkepExpr *statement_mark;
    uint32_t n_reduced;
    SkepReducedQuery *reduced;
} SkepBindContext;

/* The root's outputs are the result's columns, in order, and no id repeats. */
typedef struct {
    SkepQuery *query;
    uint32_t n_columns;
    const char **names;  /* for a table or view made from it: "a", "_c1". They may repeat */
    const char **labels; /* for a client: "t.a", following hive.resultset.use.unique.column.names */
    const SkepType **types;
} SkepBoundQuery;

/* One INSERT clause. */
typedef struct SkepBoundInsert {
    SkepQuery *query; /* the same for all of a statement's clauses; its root is the caller's to make */
    SkepPlan *rows;   /* gives the table's fields and then its dynamic keys, in the table's types */
    const struct SkepTable *table;      /* NULL for a directory, whose columns are those of `rows` */
    uint32_t n_static_keys;             /* the first so many partition keys; the others are dynamic */
    const char **static_values;         /* as skep_bind_partition_value gives them */
    const struct SkepBoundInsert *next; /* follows the statement's next_insert */
    SkepRowChange change;               /* if it removes rows, `rows` is as SKEP_EVENTS_DELETES takes them */
    bool refuses_repeats;               /* of such a row */
} SkepBoundInsert;

/* A SELECT, or the query of a view. */
const SkepBoundQuery *skep_bind_query(SkepBindContext *context, const SkepAstQuery *query, GError **error);

/* The query of a CREATE TABLE AS. The columns that its PARTITIONED BY names come last, in that order. Names
 * do not repeat, and no type is VOID. */
const SkepBoundQuery *skep_bind_create_as(SkepBindContext *context, const SkepStatement *create,
                                          GError **error);

/* Checks the target too: not a view, its PARTITION clause, and hive.exec.dynamic.partition(.mode). */
const SkepBoundInsert *skep_bind_insert(SkepBindContext *context, const SkepStatement *insert,
                                        GError **error);

/* UPDATE, DELETE or MERGE, as up to three writes to its table. */
#define SKEP_MAX_CHANGE_WRITES 3
const SkepBoundInsert *skep_bind_changes(SkepBindContext *context, const SkepStatement *statement,
                                         GError **error);

/* A FILE_SINK over `insert->rows`, which says what file each row goes to, in what order, and what it must
 * satisfy. The table need not be stored yet. The caller gives it its outputs, name, limits and folder. */
SkepPlan *skep_bind_sink(SkepBindContext *context, const SkepBoundInsert *insert, GError **error);

/* Evaluates an expression that reads no column, and converts it to `type`. The result is a CONSTANT. */
const SkepExpr *skep_bind_constant(SkepBindContext *context, const SkepAstExpr *expr, const SkepType *type,
                                   GError **error);

/* The value in a PARTITION clause as canonical text of the key's type, not yet escaped for a path. NULL
 * becomes the default partition's name, and a value that the type cannot hold is an error. */
const char *skep_bind_partition_value(SkepBindContext *context, const struct SkepAstPartitionKey *key,
                                      const SkepType *type, GError **error);

/* mapreduce.job.reduces, or its old name; 1 if it is left to the engine. */
uint32_t skep_n_reducers(const struct SkepConf *conf);

/* Offers the hint each table of the database. */
void skep_hint_tables(const SkepBindContext *context, const char *database, SkepHint *hint);
