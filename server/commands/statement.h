/* The contract between an operation and the statement that it runs: compile, execute at most once, free.
 * The calls come one after another, perhaps on different threads, each with a 64 MB stack.
 *
 * Errors are plain, such as "Table not found 'x'" with a code and a place. The operation adds Hive's
 * "Error while compiling statement: FAILED: SemanticException [Error 10001]: Line 1:14", and writes the log
 * lines that start and end each phase. */
#pragma once

#include "server/request.h"
#include "server/result.h"

typedef struct SkepCommand SkepCommand;

/* Parses and checks `request->text`, inside the client's ExecuteStatement call. It changes nothing. */
SkepCommand *skep_statement_compile(SkepRequest *request, GError **error);

/* NULL if the statement has no result set. Otherwise a result that the statement owns, whose columns are
 * final after compiling and whose rows are all there once executing has succeeded. */
SkepResult *skep_statement_result(SkepCommand *statement);

/* Whether executing may take long, as a query, an insert or a load may. Other statements (SET, USE, SHOW,
 * most DDL) finish before ExecuteStatement answers, even for an asynchronous client. */
bool skep_statement_may_block(const SkepCommand *statement);

/* Runs it to the end, or until `request->cancellable` is cancelled. Success means that it took effect. */
bool skep_statement_execute(SkepCommand *statement, GError **error);

void skep_statement_free(SkepCommand *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepCommand, skep_statement_free)
