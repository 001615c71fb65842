/* The syntax tree of one statement. It lives in the arena that the parser was given, and only authorization
 * changes it, by resolving its locations. Whatever the statement leaves out is NULL or zero. */
#pragma once

#include "common/type.h"

typedef struct SkepAstExpr SkepAstExpr;
typedef struct SkepAstQuery SkepAstQuery;
typedef struct SkepStatement SkepStatement;

typedef struct {
    const char *text;     /* in lower case, without backticks */
    const char *spelling; /* in the case that the user typed */
    SkepPos pos;
} SkepName;

typedef struct {
    uint32_t n;
    SkepName *items;
} SkepNames;

typedef struct {
    SkepName database, name;
} SkepTableName;

/* Expressions */

typedef struct {
    uint32_t n;
    const SkepAstExpr **items;
} SkepAstExprs;

typedef struct {
    const SkepAstExpr *expr;
    bool descending;
    enum { SKEP_NULLS_DEFAULT, SKEP_NULLS_FIRST, SKEP_NULLS_LAST } nulls;
} SkepAstSortKey;

/* PARTITION BY or DISTRIBUTE BY, and ORDER BY or SORT BY. CLUSTER BY is both. */
typedef struct {
    SkepAstExprs partition;
    uint32_t n_keys;
    SkepAstSortKey *keys;
} SkepAstOrder;

/* Negative is PRECEDING, and 0 is CURRENT ROW. */
typedef struct {
    bool is_unbounded;
    int64_t offset;
} SkepAstFrameBound;

typedef struct {
    SkepName base; /* a named window, which gives what this one leaves out */
    SkepAstOrder order;
    bool has_frame, is_range;
    SkepAstFrameBound start, end;
} SkepAstWindow;

typedef enum {
    SKEP_AST_LITERAL, /* `text` is a value of `type`; see below */
    SKEP_AST_NAME,    /* name */
    SKEP_AST_FIELD,   /* args[0].name, where args[0] may be a table's name */
    SKEP_AST_STAR,    /* *, or name.* */
    SKEP_AST_CALL,    /* name(args). Arithmetic, ||, LIKE and EXTRACT come as calls too */
    SKEP_AST_COMPARE, /* args[0] op args[1] */
    SKEP_AST_AND,     /* two or more args */
    SKEP_AST_OR,
    SKEP_AST_NOT,
    SKEP_AST_IN,       /* args[0] IN (args[1], ...) */
    SKEP_AST_BETWEEN,  /* args[0] BETWEEN args[1] AND args[2] */
    SKEP_AST_CASE,     /* condition, result, ..., else */
    SKEP_AST_SWITCH,   /* CASE args[0] WHEN value THEN result ... else */
    SKEP_AST_CAST,     /* args[0] as `type` */
    SKEP_AST_INTERVAL, /* args[0] in the units that `text` names: "day", "year to month" */
    SKEP_AST_ROW,      /* (args[0], args[1], ...) */
    SKEP_AST_SUBQUERY, /* the one value of `query` */
    SKEP_AST_EXISTS,
    SKEP_AST_ANY, /* args[0] op ANY (query). IN is = ANY, and ALL comes as NOT ANY of the opposite */
} SkepAstExprKind;

typedef enum {
    SKEP_AST_EQ,
    SKEP_AST_NE,
    SKEP_AST_LT,
    SKEP_AST_LE,
    SKEP_AST_GT,
    SKEP_AST_GE,
    SKEP_AST_NOT_DISTINCT,
} SkepAstComparison;

struct SkepAstExpr {
    SkepAstExprKind kind;
    SkepPos pos;
    uint32_t height; /* of the tree below it */
    SkepAstExprs args;
    SkepName name;
    /* A string literal has its escapes decoded, and may hold NUL bytes. A number has no suffix, and its type
     * is NULL when its size decides: INT, BIGINT or DECIMAL. `type` is DECIMAL(38,18) for any with BD. */
    const char *text;
    uint32_t length;
    const SkepType *type;
    SkepAstComparison op;
    bool distinct, ignores_nulls; /* in a CALL, like the next two */
    const SkepAstWindow *window;
    SkepAstOrder within_group;
    bool is_quoted; /* a NAME or FIELD in backticks */
    const SkepAstQuery *query;
};

/* Queries */

typedef enum {
    SKEP_AST_JOIN_INNER, /* also CROSS and the comma */
    SKEP_AST_JOIN_LEFT,
    SKEP_AST_JOIN_RIGHT,
    SKEP_AST_JOIN_FULL,
    SKEP_AST_JOIN_SEMI,
    SKEP_AST_JOIN_ANTI,
} SkepAstJoinKind;

typedef struct SkepAstSource {
    /* LATERAL is `left` with the call `on`, as an INNER or a LEFT (OUTER) `join`. */
    enum {
        SKEP_SOURCE_TABLE,
        SKEP_SOURCE_QUERY,
        SKEP_SOURCE_JOIN,
        SKEP_SOURCE_LATERAL,
        SKEP_SOURCE_UNIQUE
    } kind;
    SkepPos pos;
    SkepTableName table;
    bool is_sampled; /* by TABLESAMPLE (n ROWS) */
    uint64_t n_sampled_rows;
    double sampled_percent;     /* by TABLESAMPLE (n PERCENT), or else 0 */
    uint64_t sampled_bytes;     /* by TABLESAMPLE (100M), or else 0 */
    uint32_t bucket, n_buckets; /* TABLESAMPLE (BUCKET 1 OUT OF 2 ON bucket_keys) */
    SkepAstExprs bucket_keys;
    bool has_file_name, has_block_offset, has_row_id; /* the virtual columns that the statement names */
    bool is_changed;                                  /* the target of an UPDATE, DELETE or MERGE */
    const SkepAstQuery *query;
    SkepName alias;    /* a table's is its name, if it has no other */
    SkepNames columns; /* that name a query's or a call's, or a join's USING */
    SkepAstJoinKind join;
    const struct SkepAstSource *left, *right;
    const SkepAstExpr *on;
    /* In a UNIQUEJOIN `right` is one table, with these keys, and `left` those before it or NULL. */
    SkepAstExprs keys;
    bool is_preserved;
} SkepAstSource;

typedef struct {
    const SkepAstExpr *expr;
    SkepName alias;
    SkepNames aliases; /* AS (a, b) */
} SkepAstSelectItem;

typedef struct {
    SkepNames map_joins; /* the aliases in MAPJOIN hints */
    bool distinct;
    uint32_t n_items;
    SkepAstSelectItem *items;
    const SkepAstSource *from;
    const SkepAstExpr *where;
    bool has_group_by;
    SkepAstExprs group_by;
    enum { SKEP_GROUP_PLAIN, SKEP_GROUP_ROLLUP, SKEP_GROUP_CUBE, SKEP_GROUP_SETS } grouping;
    uint32_t n_sets;
    SkepAstExprs *sets;
    const SkepAstExpr *having, *qualify;
    uint32_t n_windows;
    struct SkepAstNamedWindow {
        SkepName name;
        const SkepAstWindow *window;
    } * windows;
    const struct SkepAstTransform *transform; /* whose input the items are */
} SkepAstSelect;

typedef struct {
    SkepName name;
    SkepNames columns;
    const SkepAstQuery *query;
    uint32_t n_mentions; /* of its name as a table */
} SkepAstCte;

typedef enum {
    SKEP_QUERY_SELECT,
    SKEP_QUERY_VALUES,
    SKEP_QUERY_NESTED, /* one operand, in parentheses, with clauses of its own */
    SKEP_QUERY_UNION,  /* two or more operands */
    SKEP_QUERY_INTERSECT,
    SKEP_QUERY_EXCEPT,
} SkepAstQueryKind;

struct SkepAstQuery {
    SkepAstQueryKind kind;
    SkepPos pos;
    uint32_t n_ctes;
    const SkepAstCte *ctes;
    SkepAstSelect select;
    uint32_t n_rows; /* VALUES; the first row may name the columns */
    SkepAstExprs *rows;
    SkepNames row_names;
    uint32_t n_operands;
    const SkepAstQuery **operands;
    bool all;
    SkepAstOrder order;
    bool is_order_total; /* ORDER BY, not SORT BY */
    bool has_limit;
    uint64_t offset, limit;
};

/* Parts of other statements */

typedef struct {
    uint32_t n;
    struct SkepAstProperty {
        const char *key, *value; /* the value is NULL in UNSET, and for `key` or `key = NULL` */
    } * items;
} SkepAstProperties;

/* PARTITION (a = 1, b). Only DROP PARTITION and MSCK have comparisons other than =. */
typedef struct {
    SkepPos pos;
    uint32_t n_keys;
    struct SkepAstPartitionKey {
        SkepName name;
        SkepAstComparison op;
        bool is_like;             /* in place of `op` */
        const SkepAstExpr *value; /* NULL for a dynamic key; see skep_bind_partition_value */
    } * keys;
    const char *location; /* in ADD PARTITION */
} SkepAstPartition;

/* Those of a column come with its name in `columns`. */
typedef struct {
    SkepPos pos;
    enum {
        SKEP_AST_PRIMARY_KEY,
        SKEP_AST_FOREIGN_KEY,
        SKEP_AST_UNIQUE,
        SKEP_AST_NOT_NULL,
        SKEP_AST_DEFAULT,
        SKEP_AST_CHECK,
    } kind;
    SkepName name;
    SkepNames columns, parent_columns;
    SkepTableName parent;
    const char *text; /* of a DEFAULT, or of a CHECK with its names in backticks */
    bool enabled, validated, relied_on;
} SkepAstConstraint;

typedef struct {
    uint32_t n;
    SkepAstConstraint *items;
} SkepAstConstraints;

typedef struct {
    uint32_t n;
    struct SkepAstColumn {
        SkepName name;
        const SkepType *type; /* NULL in a view, and in the PARTITIONED BY of CREATE TABLE AS */
        const char *comment;
        SkepAstConstraints constraints; /* the last column also has those of the whole table */
    } * items;
} SkepAstColumns;

/* ROW FORMAT and STORED AS. Strings have their escapes decoded, and a NUL delimiter comes as "0", which
 * Hive's text format reads as that byte. */
typedef struct {
    bool delimited;
    const char *field_delimiter, *escape, *collection_delimiter, *map_key_delimiter, *line_delimiter;
    const char *null_format;
    const char *serde;
    SkepAstProperties serde_properties;
    SkepName stored_as; /* "textfile", "parquet", ...: not checked */
    const char *input_format, *output_format;
} SkepAstStorage;

/* What follows the arguments of TRANSFORM, MAP or REDUCE. */
typedef struct SkepAstTransform {
    SkepPos pos;
    const char *command;
    SkepAstStorage input, output;
    SkepAstColumns columns; /* with or without types */
} SkepAstTransform;

/* SKEWED BY. In SET SKEWED LOCATION each value has a location, and there are no columns. */
typedef struct {
    SkepNames columns;
    uint32_t n_values;
    struct SkepAstSkewedValue {
        SkepPos pos;
        uint32_t n_texts;
        const char **texts;
        const char *location;
    } * values;
    bool as_directories;
} SkepAstSkew;

typedef struct {
    bool external, temporary, transactional, managed;
    SkepAstColumns columns, partition_keys;
    SkepNames bucket_columns;
    uint32_t n_buckets;
    uint32_t n_sort_columns;
    struct SkepAstSortColumn {
        SkepName name;
        bool descending;
    } * sort_columns;
    SkepAstSkew skew;
    SkepAstConstraints constraints; /* of an ADD CONSTRAINT */

    SkepAstStorage storage;
    SkepTableName like;

} SkepAstCreateTable;

/* What of SkepStatement each uses, beside `table` and `partition`. */
typedef enum {
    SKEP_ALTER_ADD_COLUMNS,     /* create.columns, cascade */
    SKEP_ALTER_REPLACE_COLUMNS, /* likewise */
    SKEP_ALTER_CHANGE_COLUMN,   /* likewise, first, and column_names: the old name, and that after AFTER */
    SKEP_ALTER_DROP_COLUMN,     /* column_names, if_exists, cascade */
    SKEP_ALTER_PARTITION_KEY,   /* create.columns */
    SKEP_ALTER_FORMAT,          /* create.storage */
    SKEP_ALTER_UNSET_SERDE_PROPERTIES, /* create.storage */
    SKEP_ALTER_LOCATION,               /* location */
    SKEP_ALTER_BUCKETS,                /* create */
    SKEP_ALTER_BUCKET_COUNT,           /* create.n_buckets */
    SKEP_ALTER_NOT_SORTED,
    SKEP_ALTER_SKEW, /* create.skew */
    SKEP_ALTER_NOT_AS_DIRECTORIES,
    SKEP_ALTER_SKEWED_LOCATIONS, /* create.skew */
    SKEP_ALTER_ADD_CONSTRAINT,   /* create.constraints */
    SKEP_ALTER_DROP_CONSTRAINT,  /* text */
    SKEP_ALTER_UPDATE_COLUMNS,   /* cascade */
    SKEP_ALTER_STATISTICS,       /* properties, column_names (one or none) */
    SKEP_ALTER_OWNER,            /* text, owner_type */
    SKEP_ALTER_TOUCH,
} SkepAstAlteration;

/* Each kind's comment lists the fields of SkepStatement that it may set. */
typedef enum {
    SKEP_STATEMENT_QUERY,  /* query */
    SKEP_STATEMENT_INSERT, /* table, overwrite, if_not_exists, partition, column_names, query (with WITH),
next_insert; for a directory, location, local and create.storage instead of a table */
    SKEP_STATEMENT_CHANGE_ROWS, /* UPDATE, DELETE and MERGE: table, changes */
    SKEP_STATEMENT_EXPLAIN,     /* explain, explained */
    SKEP_STATEMENT_ANALYZE,     /* table, partition, for_columns, column_names, noscan */

    SKEP_STATEMENT_CREATE_DATABASE, /* database, if_not_exists, comment, location, managed_location,
                                       properties */
    SKEP_STATEMENT_DROP_DATABASE,   /* database, if_exists, cascade */
    SKEP_STATEMENT_USE,             /* database */
    SKEP_STATEMENT_CREATE_TABLE, /* table, if_not_exists, create, comment, location, properties, query (AS) */
    SKEP_STATEMENT_DROP_TABLE,   /* table, if_exists, purge */
    SKEP_STATEMENT_TRUNCATE,     /* table, partition, column_names, force */
    SKEP_STATEMENT_CREATE_VIEW,  /* table, or_replace, if_not_exists, create.columns, comment, properties,
                                    query, text (the query's). ALTER VIEW AS sets is_view and or_replace */
    SKEP_STATEMENT_DROP_VIEW,    /* table, if_exists */
    SKEP_STATEMENT_ADD_PARTITIONS,  /* table, if_not_exists, partitions */
    SKEP_STATEMENT_DROP_PARTITIONS, /* table, if_exists, partitions, purge */
    SKEP_STATEMENT_RENAME,          /* table, is_view, new_name */
    SKEP_STATEMENT_CONCATENATE,     /* table, partition */

    SKEP_STATEMENT_COMPACT,      /* table, partition, properties, transactions */
    SKEP_STATEMENT_TRANSACTIONS, /* transactions, and what transactions.h says */

    SKEP_STATEMENT_SET_PROPERTIES,   /* table, is_view, properties */
    SKEP_STATEMENT_UNSET_PROPERTIES, /* table, is_view, if_exists, properties */
    SKEP_STATEMENT_ALTER,            /* table, partition, alteration */
    SKEP_STATEMENT_MOVE_PARTITIONS,  /* table, partition; then new_name (EXCHANGE) or partitions (RENAME) */
    SKEP_STATEMENT_ALTER_DATABASE,   /* database, properties, location, managed_location, text (the owner),
                                        owner_type */
    SKEP_STATEMENT_CREATE_FUNCTION,  /* text (its name), create.temporary; class_name and properties ("jar",
                                        "file" or "archive" to a location), or create.columns and body */
    SKEP_STATEMENT_DROP_FUNCTION,    /* or macro: text, create.temporary, if_exists */
    SKEP_STATEMENT_ADD_FILES,        /* text: all that follows FILE */
    SKEP_STATEMENT_DELETE_FILES,
    SKEP_STATEMENT_LIST_FILES,
    SKEP_STATEMENT_ADD_JARS, /* likewise */
    SKEP_STATEMENT_DELETE_JARS,
    SKEP_STATEMENT_LIST_JARS,
    SKEP_STATEMENT_DFS,    /* text */
    SKEP_STATEMENT_MSCK,   /* table, repair, adds, drops, partition */
    SKEP_STATEMENT_LOAD,   /* local, location (the INPATH), overwrite, table, partition, create.storage
      (its input_format and serde) */
    SKEP_STATEMENT_EXPORT, /* table, partition, location */
    SKEP_STATEMENT_IMPORT, /* table (perhaps none), create.external, partition, text (FROM), location */

    SKEP_STATEMENT_SHOW_DATABASES,       /* pattern */
    SKEP_STATEMENT_SHOW_TABLES,          /* database, pattern, text (a table type), extended */
    SKEP_STATEMENT_SHOW_TABLE_STATUS,    /* database, pattern, partition */
    SKEP_STATEMENT_SHOW_CONF,            /* text */
    SKEP_STATEMENT_SHOW_CREATE_DATABASE, /* database */
    SKEP_STATEMENT_SHOW_VIEWS,           /* database, pattern */
    SKEP_STATEMENT_SHOW_PARTITIONS,      /* table, partition, where_text, order_text, limit_text */
    SKEP_STATEMENT_SHOW_COLUMNS,         /* table, pattern, sorted */
    SKEP_STATEMENT_SHOW_FUNCTIONS,       /* pattern */
    SKEP_STATEMENT_SHOW_PROPERTIES,      /* table, text (one key) */
    SKEP_STATEMENT_SHOW_CREATE_TABLE,    /* table */
    SKEP_STATEMENT_DESCRIBE_TABLE,       /* table, partition, column_names (a path into a column), formatted,
                                            extended */
    SKEP_STATEMENT_DESCRIBE_DATABASE,    /* database, extended */
    SKEP_STATEMENT_DESCRIBE_FUNCTION,    /* text (its name, in lower case), extended */
    SKEP_STATEMENT_SET,                  /* text: all that follows the word, trimmed; perhaps "" */
    SKEP_STATEMENT_RESET,                /* text, likewise */
    SKEP_STATEMENT_RELOAD_FUNCTIONS,     /* nothing */
    SKEP_STATEMENT_ACCESS,               /* access, table, location */

    /* The first is as CREATE VIEW, with create.storage and location. All but SHOW set `table` and `derived`.
     */
    SKEP_STATEMENT_CREATE_MATERIALIZED_VIEW,
    SKEP_STATEMENT_REBUILD_VIEW,
    SKEP_STATEMENT_SET_REWRITE,
    SKEP_STATEMENT_DROP_MATERIALIZED_VIEW,  /* if_exists */
    SKEP_STATEMENT_SHOW_MATERIALIZED_VIEWS, /* database, pattern */
    SKEP_STATEMENT_CREATE_INDEX,  /* if_not_exists, column_names, class_name; and of its table, new_name,
                                     create.storage, location, properties and comment */
    SKEP_STATEMENT_REBUILD_INDEX, /* partition */
    SKEP_STATEMENT_SET_INDEX_PROPERTIES,
    SKEP_STATEMENT_DROP_INDEX,   /* if_exists */
    SKEP_STATEMENT_SHOW_INDEXES, /* table, formatted */
} SkepStatementKind;

typedef enum {
    SKEP_EXPLAIN_ANALYZE = 1 << 0,
    SKEP_EXPLAIN_DEPENDENCY = 1 << 1,
    SKEP_EXPLAIN_FORMATTED = 1 << 2,
    SKEP_EXPLAIN_EXTENDED = 1 << 3,
    SKEP_EXPLAIN_LOGICAL = 1 << 4, /* also CBO */
} SkepExplainFlags;

/* Of a statement about an index or a materialized view. */
typedef struct {
    SkepName index;
    SkepAstProperties index_properties;
    SkepNames distributed_on, sorted_on;
    bool is_deferred, enables_rewrite;
} SkepAstDerived;

struct SkepStatement {
    SkepStatementKind kind;
    SkepPos pos;
    SkepName database;
    SkepTableName table, new_name;
    const SkepAstQuery *query;
    const SkepAstPartition *partition;
    uint32_t n_partitions;
    SkepAstPartition *partitions;
    SkepNames column_names;
    SkepAstCreateTable create;
    SkepAstDerived derived;
    SkepAstProperties properties;
    const char *comment, *location, *managed_location, *pattern, *text;
    bool if_exists, if_not_exists, or_replace, overwrite, cascade, purge, force, local, is_view;
    bool formatted, extended, sorted, repair, adds, drops, for_columns, noscan;
    bool first;
    const char *owner_type, *class_name, *body, *where_text, *order_text, *limit_text;
    SkepAstAlteration alteration;
    SkepExplainFlags explain;
    const SkepStatement *explained;
    const struct SkepAstAccess *access;
    const struct SkepAstChanges *changes;
    const struct SkepAstTransactions *transactions;
    /* A multi-insert's next INSERT. The first has the WITH, and the FROM that is in all their queries. */
    const SkepStatement *next_insert;
    const SkepAstSource *common_source;
};
