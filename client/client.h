/* A connection to a HiveServer2, and its one session. A client and its jobs (client/job.h) take one
 * thread at a time, but for skep_client_interrupt(). It leaves no thread running and raises no SIGPIPE.
 * Errors are read with client/failure.h. */
#pragma once

#include "client/failure.h"
#include "client/target.h"

typedef struct SkepClient SkepClient;

/* Connects, logs in and opens the session. The target is copied. */
SkepClient *skep_client_open(const SkepTarget *target, GError **error);
/* Closes the session too. Free its jobs first. */
void skep_client_free(SkepClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepClient, skep_client_free)

/* That of the server it reached, which ZooKeeper may have chosen. */
const SkepTarget *skep_client_target(const SkepClient *client);

/* Whether the connection was lost, so that every call will fail. It asks the server nothing. */
bool skep_client_is_broken(const SkepClient *client);

typedef enum {
    SKEP_INFO_SERVER_NAME = 13,
    SKEP_INFO_DBMS_NAME = 17,
    SKEP_INFO_DBMS_VERSION = 18,
    SKEP_INFO_MAX_COLUMN_NAME_LENGTH = 30,
    SKEP_INFO_MAX_SCHEMA_NAME_LENGTH = 32,
    SKEP_INFO_MAX_TABLE_NAME_LENGTH = 35,
    SKEP_INFO_KEYWORDS = 10006,
} SkepInfo;

/* A number comes as its digits. */
char *skep_client_info(SkepClient *client, SkepInfo info, GError **error);

/* Safe from any thread, and from a signal handler. The job that is being started, awaited or fetched from
 * is cancelled at the server, and that call fails with SKEP_STATE_CANCELLED. If there is no such call, the
 * next wait or fetch is hit; starting a job forgets earlier interrupts. */
void skep_client_interrupt(SkepClient *client);
