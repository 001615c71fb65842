/* The server's Spark driver: a `spark-submit` of spark/Driver.java, started when it is needed and not
 * running. */
#pragma once

#include "exec/dispatch/spark.h"

struct SkepSpark {
    const SkepConf *conf;
    char *folder;

    GMutex lock;  /* guards the rest */
    GPid pid;     /* 0 while there is no driver */
    int lifeline; /* its standard input */
};

/* A socket for one query, or -1. It waits for a driver that is starting. */
int skep_spark_connect(SkepSpark *spark, GCancellable *cancellable, GError **error);
/* For a connection that the driver has dropped. The driver's last words may tell of other users' queries,
 * so they go to the server's log. */
GError *skep_spark_lost_error(const SkepSpark *spark);
