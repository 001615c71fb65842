/* A statement as the application wrote it, turned into HiveQL with places for its parameters. The driver
 * reads only tokens and brackets; the grammar is the server's. */
#pragma once

#include "client/odbc/handle.h"

typedef enum {
    ODBC_SQL_QUERY,
    ODBC_SQL_INQUIRY, /* SHOW and its like: rows, and no effect */
    ODBC_SQL_SETTING, /* changes only the session */
    ODBC_SQL_CHANGE,
} OdbcSqlKind;

/* A `?` in the text. A scalar function may repeat or reorder its arguments' markers. */
typedef struct {
    size_t offset;
    unsigned parameter; /* from 0 */
    char like_escape;   /* of the LIKE whose pattern it is, or 0 */
    int column;         /* of the table that VALUES puts it in as it is, or -1 */
    bool is_count;      /* it follows LIMIT or OFFSET */
} OdbcMarker;

typedef struct {
    GString *text;
    GArray *markers;
    unsigned n_parameters;
    OdbcSqlKind kind;
    bool is_searched;    /* UPDATE or DELETE */
    size_t limit_offset; /* of a query's own LIMIT clause, or the end */
    size_t rows_offset;  /* of the rows of INSERT INTO ... VALUES, if every marker is in them; or 0 */
    char *target_query;  /* has the columns of that INSERT and no rows; may be NULL */
} OdbcSql;

/* `has_escapes` is false for SQL_NOSCAN_ON. */
OdbcSql *odbc_sql_new(void *handle, const char *source, bool has_escapes);
void odbc_sql_free(OdbcSql *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OdbcSql, odbc_sql_free)

/* Rewrites the string literal that ends `text`, from `start`, as a pattern whose escape is the backslash.
 * Fails if Hive cannot express it. */
bool odbc_rewrite_like_pattern(GString *text, size_t start, char escape);

/* What CAST calls a SQL type, or NULL. */
const char *odbc_hive_type(SQLSMALLINT sql_type);

/* Shared by the files that build it. */

typedef enum {
    ODBC_TOKEN_END,
    ODBC_TOKEN_BLANK, /* or a comment */
    ODBC_TOKEN_WORD,
    ODBC_TOKEN_STRING,
    ODBC_TOKEN_OPAQUE, /* a quoted name or a ${variable} */
    ODBC_TOKEN_SYMBOL,
} OdbcTokenKind;

typedef struct {
    OdbcTokenKind kind;
    const char *start, *end;
} OdbcToken;

OdbcToken odbc_token_at(const char *at);
/* The first that is not blank. */
OdbcToken odbc_token_after_blanks(const char *at);
/* In any letter case. */
bool odbc_token_is(OdbcToken token, const char *word);

/* Appends the source with its escapes translated, and each marker as ?PARAMETER:LIKE_ESCAPE; in decimal. */
bool odbc_translate(void *handle, const char *source, bool has_escapes, GString *out, unsigned *n_parameters);
/* Appends the HiveQL for {fn name(arguments)}, whose arguments are translated already. */
bool odbc_translate_function(void *handle, const char *name, const GPtrArray *arguments, GString *out);
