/* The statements that run a plan: a query, INSERT, CREATE TABLE AS, EXPLAIN and ANALYZE TABLE. They follow
 * the contract of statement.h. */
#pragma once

#include "planner/binder/binder.h"
#include "server/request.h"
#include "server/result.h"

typedef struct SkepQueryCommand SkepQueryCommand;

/* Whether a statement is of one of those kinds; for EXPLAIN, the statement that it explains. */
bool skep_query_command_accepts(const SkepStatement *statement);

/* Binds it. The request, the context (with its arena and catalog) and the tree must outlive the command. */
SkepQueryCommand *skep_query_command_compile(SkepRequest *request, SkepBindContext *context,
                                             const SkepStatement *statement, GError **error);
/* NULL if it has no result set. The command owns it. */
SkepResult *skep_query_command_result(SkepQueryCommand *command);
/* Optimizes, runs and commits. */
bool skep_query_command_execute(SkepQueryCommand *command, GError **error);
void skep_query_command_free(SkepQueryCommand *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepQueryCommand, skep_query_command_free)

/* Adds a plan's text as a row for each line, or for EXPLAIN FORMATTED as one row of JSON. */
void skep_add_explanation(SkepResult *result, const char *text, SkepExplainFlags flags);
