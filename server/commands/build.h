/* What the builds of indexes and of materialized views share. A build lists its sources first, and then runs
 * a query over just those files, so that its record says exactly what it read. */
#pragma once

#include "planner/optimizer/build_record.h"
#include "server/commands/command.h"
#include "storage/table/write.h"

/* skep_table_define() for the statement's storage clauses. A table of text gets escapes, so that every value
 * is read back as it was. */
SkepTable *skep_build_define(SkepCommand *command, SkepStatement create, const SkepBoundQuery *query,
                             GError **error);

/* An error has no place, since that is in text that the user cannot see. */
SkepQuery *skep_build_bind(SkepCommand *command, const char *sql, GError **error);
/* In the order of the query's text. The caller sets what each is `listed` to read. */
GPtrArray *skep_build_scans(SkepPlan *node);
SkepReading skep_build_reading(const SkepCommand *command);

/* Writes the rows of the query's root, sorted in each file by the named columns, and commits them. */
bool skep_build_run(SkepCommand *command, SkepQuery *query, SkepWriteTarget target, SkepNameList sorted_by,
                    GError **error);
/* Adds a file that it wrote to a record. */
void skep_build_add_file(SkepBuildRecord *record, SkepReading *reading, SkepTxn *txn, const SkepTable *table,
                         const SkepWrittenFile *file);
