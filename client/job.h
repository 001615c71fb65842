/* One statement or metadata call at the server, and its result. A client may have several open.
 *
 *     execute or inquire -> [poll ...] -> wait -> headings, fetch ... -> free
 *
 * Each step makes those before it that were left out. */
#pragma once

#include "client/client.h"
#include "client/fetch.h"

typedef struct SkepJob SkepJob;

/* Returns once the statement is compiled, while it runs. After `timeout_seconds`, unless that is 0, it is
 * stopped with SKEP_STATE_TIMED_OUT. */
SkepJob *skep_job_execute(SkepClient *client, const char *statement, int64_t timeout_seconds, GError **error);

typedef enum {
    SKEP_INQUIRY_TYPE_INFO,
    SKEP_INQUIRY_CATALOGS,
    SKEP_INQUIRY_TABLE_TYPES,
    SKEP_INQUIRY_SCHEMAS,
    SKEP_INQUIRY_TABLES,
    SKEP_INQUIRY_COLUMNS,
    SKEP_INQUIRY_FUNCTIONS,
    SKEP_INQUIRY_PRIMARY_KEYS,
    SKEP_INQUIRY_CROSS_REFERENCE,
} SkepInquiryKind;

/* The arguments of JDBC's DatabaseMetaData calls, whose columns the results have. NULL matches all. Names are
 * LIKE patterns, except for keys. */
typedef struct {
    SkepInquiryKind kind;
    const char *schema;
    const char *name; /* of a table or function; in a cross reference, of the table with the foreign key */
    const char *column;
    const char *const *table_types; /* ends with NULL */
    const char *parent_schema, *parent_name;
} SkepInquiry;

SkepJob *skep_job_inquire(SkepClient *client, const SkepInquiry *inquiry, GError **error);

/* Closes it at the server, which stops it if it still runs. */
void skep_job_free(SkepJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepJob, skep_job_free)

typedef struct {
    bool is_finished;
    double fraction_done; /* from 0 to 1, or negative if the server does not say */
} SkepJobProgress;

/* A poll waits as long as the server holds it, which is up to five seconds. Both fail if the statement did. A
 * write that ends before an interrupt reaches it succeeds. */
bool skep_job_poll(SkepJob *job, SkepJobProgress *progress, GError **error);
bool skep_job_wait(SkepJob *job, GError **error);

/* Adds the lines of its log that are new to an array of owned strings. It works in any state. */
bool skep_job_read_log(SkepJob *job, GPtrArray *lines, GError **error);

/* Known from the start. */
bool skep_job_has_rows(const SkepJob *job);
/* The rows that it wrote, once it has finished; -1 if the server does not say. */
int64_t skep_job_n_modified(const SkepJob *job);

/* They last as long as the job. A statement without a result has none. */
bool skep_job_headings(SkepJob *job, const SkepHeading **headings, size_t *n_headings, GError **error);

/* The next rows, with a column for each heading, borrowed until the next fetch from this job. No rows, and
 * then no columns either, means the end. Meanwhile the server prepares the following ones. */
const SkepFetch *skep_job_fetch(SkepJob *job, GError **error);
