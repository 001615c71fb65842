/* One operation of WebHDFS, with its login, its redirect to a DataNode, failover and retries. Any operation
 * may be sent twice, so the caller must make sense of the second answer too. */
#pragma once

#include "storage/fs/hdfs/cluster.h"
#include "storage/fs/http.h"

typedef struct {
    const char *method, *operation;
    const char *path;
    const char *verb;       /* an error begins "Cannot VERB PATH" */
    const char *name;       /* what to ask for instead of the path, without a root; may be NULL */
    const char *parameters; /* "&key=value...", escaped; may be NULL */

    /* OPEN fills `out`. CREATE sends `body`: as the whole file, or as the start of `*stream` if that is
     * given. */
    uint64_t offset;
    void *out;
    const void *body;
    size_t n_bytes;
    SkepRestStream **stream;
    bool overwrites; /* it becomes true once an attempt may have made the file */
    char *data_node; /* where the NameNode sent it. If that is known beforehand, the NameNode is not asked */

    json_t *result;  /* NULL if the answer had none */
    char *exception; /* after a failure, the short name of Java's; may be NULL */
} SkepHdfsCall;

bool skep_hdfs_call(SkepHdfsCall *call, GError **error);
/* The same, but these exceptions are no failure. The list is separated by spaces. */
bool skep_hdfs_call_unless(SkepHdfsCall *call, const char *exceptions, GError **error);
bool skep_hdfs_threw(const SkepHdfsCall *call, const char *exception);
/* Sends the next part of a CREATE's stream. Nothing is retried. */
bool skep_hdfs_go_on(SkepHdfsCall *call, bool is_last, GError **error);
void skep_hdfs_call_clear(SkepHdfsCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepHdfsCall, skep_hdfs_call_clear)

/* "&key=value". */
char *skep_hdfs_parameter(const char *key, const char *value);
