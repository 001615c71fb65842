/* Runs plans on Apache Spark, whose executors hand each task to a worker. Safe from any thread. */
#pragma once

#include "conf/conf.h"
#include "exec/dispatch/dispatcher.h"

/* Starts nothing yet. It borrows the server's settings, and makes `folder` for itself when it is first used.
 */
SkepSpark *skep_spark_new(const SkepConf *server_conf, const char *folder);
/* No query may be running. Ends the driver. */
void skep_spark_free(SkepSpark *spark);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepSpark, skep_spark_free)

/* Why the query is better run, or can only run, on this machine; NULL if it is for Spark. The text lives in
 * the query's arena. `conf` is the statement's. */
const char *skep_spark_objection(const SkepSpark *spark, const SkepQuery *query, const SkepConf *conf);

/* skep_dispatcher_run() for options that name a SkepSpark. */
SkepRunResult *skep_spark_run(const SkepQuery *query, const SkepRunOptions *options, GError **error);
