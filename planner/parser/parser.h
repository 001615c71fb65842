/* HiveQL text to a syntax tree. Thread-safe. A mistake is SKEP_ERROR_SYNTAX, HiveQL that skep does not run is
 * SKEP_ERROR_UNSUPPORTED, and text past a limit is SKEP_ERROR_LIMIT; each has its place. */
#pragma once

#include "common/arena.h"
#include "planner/parser/ast.h"

/* Parentheses, subqueries, calls and types inside one another. */
#define SKEP_MAX_NESTING 400
/* Operators, joins or set operations in one chain. AND, OR, UNION ALL and IN lists are flat, and have none.
 */
#define SKEP_MAX_CHAIN 2500
#define SKEP_MAX_TOKENS 10000000

enum { SKEP_ERROR_BAD_NUMBER = 10029 };

/* One statement, with or without a closing semicolon. Variables must have been substituted. */
const SkepStatement *skep_parse(SkepArena *arena, const char *text, GError **error);
/* The same, where double quotes hold a name. Text that the statement keeps, such as a view's, has backticks
 * instead, so that it means the same to every session. */
const SkepStatement *skep_parse_standard(SkepArena *arena, const char *text, GError **error);
/* A view's text. */
const SkepAstQuery *skep_parse_query(SkepArena *arena, const char *text, GError **error);

/* A macro's body. */
const SkepAstExpr *skep_parse_expr(SkepArena *arena, const char *text, GError **error);

/* The words that need backticks to be names, in capitals and in order. */
const char *const *skep_reserved_words(size_t *n_words);
