/* An operation's handle, its state, and two row readers that take turns: the caller holds one while the reply
 * to the next fetch is bound for the other. */
#include "client/job.h"

#include "client/calls.h"
#include "client/row_reader.h"

#include <string.h>

#define FETCH_ROWS 10000 /* Hive gives no more */
#define FETCH_LOG 1
/* The states that thrift/cli_service.thrift leaves out, since skep's server never has them. */
#define STATE_INITIALIZED 0
#define STATE_PENDING 7
#define TYPE_USER_DEFINED 14

struct SkepJob {
    SkepClient *client;
    HsOperationHandle *handle;
    GError *failure; /* that ended it */
    bool is_finished, is_exhausted;
    bool was_stopped; /* by a cancel or its timeout */
    int64_t n_modified;
    GArray *headings;
    SkepRowReader *readers[2];
    unsigned turn;
    SkepPending ahead; /* has a reply while a fetch is under way */
};

static void replace_by_stop(GError **error, bool has_timed_out) {
    g_clear_error(error);
    skep_failure_set(error, has_timed_out ? SKEP_STATE_TIMED_OUT : SKEP_STATE_CANCELLED, 0,
                     "The statement %s", has_timed_out ? "timed out" : "was cancelled");
}

/* Hive may report a stop as the failure of its own attempt to mark the statement as failed. */
static bool recognize_stop(GError **error) {
    static const char lead[] = "Illegal Operation state transition from ";
    const char *state =
        error && *error && g_str_has_prefix((*error)->message, lead) ? (*error)->message + strlen(lead) : "";
    bool is_stop = g_str_has_prefix(state, "TIMEDOUT") || g_str_has_prefix(state, "CANCELED");
    if (is_stop)
        replace_by_stop(error, *state == 'T');
    return is_stop;
}

/* Consumes the request. */
static SkepJob *start(SkepClient *client, const char *method, void *request, GError **error) {
    SKEP_AUTO_STRUCT HsOperationReply *reply = g_object_new(HS_TYPE_OPERATION_REPLY, NULL);
    g_object_set(request, "session", skep_client_session(client), NULL);
    skep_client_take_interrupt(client);
    bool is_started =
        skep_client_call(client, method, request, reply, NULL, error) &&
        (reply->__isset_operation || skep_failure_set(error, NULL, 0, "The server gave no handle"));
    g_object_unref(request);
    if (!is_started) {
        recognize_stop(error);
        return NULL;
    }
    SkepJob *job = g_new(SkepJob, 1);
    *job = (SkepJob){.client = client, .handle = g_object_ref(reply->operation), .n_modified = -1};
    return job;
}

SkepJob *skep_job_execute(SkepClient *client, const char *statement, int64_t timeout_seconds,
                          GError **error) {
    HsExecuteRequest *request =
        g_object_new(HS_TYPE_EXECUTE_REQUEST, "run_async", TRUE, "timeout_seconds", timeout_seconds, NULL);
    request->statement = g_byte_array_new_take((guint8 *)g_strdup(statement), strlen(statement));
    return start(client, "ExecuteStatement", request, error);
}

/* A field that is set to NULL would be sent as empty. */
static void set_given(void *request, const char *field, const char *text) {
    if (text)
        g_object_set(request, field, text, NULL);
}

SkepJob *skep_job_inquire(SkepClient *client, const SkepInquiry *inquiry, GError **error) {
    static const struct {
        const char *method;
        GType (*request_type)(void);
    } calls[] = {
        [SKEP_INQUIRY_TYPE_INFO] = {"GetTypeInfo", hs_session_request_get_type},
        [SKEP_INQUIRY_CATALOGS] = {"GetCatalogs", hs_session_request_get_type},
        [SKEP_INQUIRY_TABLE_TYPES] = {"GetTableTypes", hs_session_request_get_type},
        [SKEP_INQUIRY_SCHEMAS] = {"GetSchemas", hs_lookup_request_get_type},
        [SKEP_INQUIRY_TABLES] = {"GetTables", hs_tables_request_get_type},
        [SKEP_INQUIRY_COLUMNS] = {"GetColumns", hs_lookup_request_get_type},
        [SKEP_INQUIRY_FUNCTIONS] = {"GetFunctions", hs_lookup_request_get_type},
        [SKEP_INQUIRY_PRIMARY_KEYS] = {"GetPrimaryKeys", hs_lookup_request_get_type},
        [SKEP_INQUIRY_CROSS_REFERENCE] = {"GetCrossReference", hs_cross_reference_request_get_type},
    };
    SkepInquiryKind kind = inquiry->kind;
    void *request = g_object_new(calls[kind].request_type(), NULL);
    if (!HS_IS_SESSION_REQUEST(request)) {
        set_given(request, "schema", inquiry->schema);
        set_given(request, "name", !inquiry->name && kind == SKEP_INQUIRY_FUNCTIONS ? "%" : inquiry->name);
    }
    if (kind == SKEP_INQUIRY_COLUMNS) {
        set_given(request, "column", inquiry->column);
    } else if (kind == SKEP_INQUIRY_CROSS_REFERENCE) {
        set_given(request, "parent_schema", inquiry->parent_schema);
        set_given(request, "parent_name", inquiry->parent_name);
    } else if (kind == SKEP_INQUIRY_TABLES && inquiry->table_types) {
        HsTablesRequest *tables = request;
        tables->__isset_table_types = TRUE;
        for (const char *const *type = inquiry->table_types; *type; type++)
            g_ptr_array_add(tables->table_types, g_strdup(*type));
    }
    SkepJob *job = start(client, calls[kind].method, request, error);
    if (job)
        job->is_finished = true;
    return job;
}

void skep_job_free(SkepJob *job) {
    skep_client_tell(job->client, "CloseOperation", job->handle, job->was_stopped && !job->is_finished);
    g_clear_object(&job->ahead.reply);
    g_clear_error(&job->ahead.error);
    g_clear_object(&job->readers[0]);
    g_clear_object(&job->readers[1]);
    g_clear_pointer(&job->headings, g_array_unref);
    g_clear_error(&job->failure);
    g_object_unref(job->handle);
    g_free(job);
}

bool skep_job_has_rows(const SkepJob *job) {
    return job->handle->has_result_set;
}

int64_t skep_job_n_modified(const SkepJob *job) {
    return job->n_modified;
}

static void note_stop(SkepJob *job, bool has_timed_out) {
    job->was_stopped = true;
    replace_by_stop(&job->failure, has_timed_out);
}

static void note_status(SkepJob *job, const HsOperationStatusReply *reply) {
    int state = reply->__isset_state ? (int)reply->state : -1;
    if (state == HS_OPERATION_STATE_FINISHED) {
        job->is_finished = true;
        job->n_modified = reply->__isset_modified_rows ? reply->modified_rows : -1;
    } else if (state == HS_OPERATION_STATE_CANCELLED || state == HS_OPERATION_STATE_TIMED_OUT) {
        note_stop(job, state == HS_OPERATION_STATE_TIMED_OUT);
    } else if (state != HS_OPERATION_STATE_RUNNING && state != STATE_INITIALIZED && state != STATE_PENDING) {
        skep_failure_set(&job->failure, reply->sqlstate, reply->error_number, "%s",
                         reply->message ? reply->message
                                        : "The statement failed, and the server gave no reason");
    }
}

static double ask_status(SkepJob *job, bool wants_progress) {
    SKEP_AUTO_STRUCT HsOperationStatusRequest *request = g_object_new(
        HS_TYPE_OPERATION_STATUS_REQUEST, "operation", job->handle, "wants_progress", wants_progress, NULL);
    SKEP_AUTO_STRUCT HsOperationStatusReply *reply = g_object_new(HS_TYPE_OPERATION_STATUS_REPLY, NULL);
    if (skep_client_call(job->client, "GetOperationStatus", request, reply, job->handle, &job->failure))
        note_status(job, reply);
    job->was_stopped |= recognize_stop(&job->failure);
    const HsProgress *progress = reply->progress;
    return reply->__isset_progress && progress->status != HS_JOB_STATUS_NOT_AVAILABLE &&
                   progress->fraction_done >= 0
               ? MIN(progress->fraction_done, 1)
               : -1;
}

/* A write that the cancel came too late for has happened, and the caller must be told so. */
static void obey_interrupt(SkepJob *job) {
    if (!skep_client_take_interrupt(job->client) || skep_client_is_broken(job->client))
        return;
    if (!job->is_finished && !job->failure)
        skep_client_tell(job->client, "CancelOperation", job->handle, true);
    if (skep_job_has_rows(job))
        note_stop(job, false);
}

static bool is_alive(SkepJob *job, GError **error) {
    obey_interrupt(job);
    if (job->failure)
        g_propagate_error(error, g_error_copy(job->failure));
    return !job->failure;
}

bool skep_job_poll(SkepJob *job, SkepJobProgress *progress, GError **error) {
    if (!is_alive(job, error))
        return false;
    double fraction_done = job->is_finished ? 1 : ask_status(job, progress != NULL);
    if (progress)
        *progress = (SkepJobProgress){job->is_finished, fraction_done};
    return is_alive(job, error);
}

bool skep_job_wait(SkepJob *job, GError **error) {
    do {
        if (!skep_job_poll(job, NULL, error))
            return false;
    } while (!job->is_finished);
    return true;
}

static int qualifier(const HsPrimitiveType *type, const char *name) {
    const HsQualifier *found = g_hash_table_lookup(type->qualifiers->by_name, name);
    return found ? MAX(found->number, 0) : 0;
}

static SkepHeading make_heading(const HsColumnDescription *column) {
    SkepHeading heading = {.name = g_strdup(column->name), .type = SKEP_HIVE_STRING};
    const GPtrArray *entries = column->description->entries;
    const HsTypeEntry *entry = entries->len ? entries->pdata[0] : NULL;
    if (!entry || !entry->__isset_primitive)
        return heading;
    const HsPrimitiveType *type = entry->primitive;
    if ((unsigned)type->id <= SKEP_HIVE_TIMESTAMP_LOCAL && type->id != TYPE_USER_DEFINED)
        heading.type = (SkepHiveType)type->id;
    heading.precision =
        qualifier(type, heading.type == SKEP_HIVE_DECIMAL ? "precision" : "characterMaximumLength");
    heading.scale = qualifier(type, "scale");
    return heading;
}

static void clear_heading(void *heading) {
    g_free(((SkepHeading *)heading)->name);
}

static bool load_headings(SkepJob *job, GError **error) {
    if (job->headings)
        return true;
    SKEP_AUTO_STRUCT HsOperationRequest *request =
        g_object_new(HS_TYPE_OPERATION_REQUEST, "operation", job->handle, NULL);
    SKEP_AUTO_STRUCT HsSchemaReply *reply = g_object_new(HS_TYPE_SCHEMA_REPLY, NULL);
    if (!skep_job_wait(job, error) ||
        (skep_job_has_rows(job) &&
         !skep_client_call(job->client, "GetResultSetMetadata", request, reply, NULL, error)))
        return false;
    job->headings = g_array_new(FALSE, FALSE, sizeof(SkepHeading));
    g_array_set_clear_func(job->headings, clear_heading);
    for (guint i = 0; i < reply->schema->columns->len; i++) {
        SkepHeading heading = make_heading(reply->schema->columns->pdata[i]);
        g_array_append_val(job->headings, heading);
    }
    return true;
}

bool skep_job_headings(SkepJob *job, const SkepHeading **headings, size_t *n_headings, GError **error) {
    if (!load_headings(job, error))
        return false;
    *headings = (const SkepHeading *)job->headings->data;
    *n_headings = job->headings->len;
    return true;
}

static void send_fetch(SkepJob *job, int fetch_type, SkepRowReader *reader, SkepPending *pending) {
    int n_rows = fetch_type == FETCH_LOG ? 0 : skep_client_target(job->client)->fetch_rows;
    SKEP_AUTO_STRUCT HsFetchRequest *request =
        g_object_new(HS_TYPE_FETCH_REQUEST, "operation", job->handle, "fetch_type", fetch_type, NULL);
    request->max_rows = n_rows > 0 ? MIN(n_rows, SKEP_MAX_FETCH_ROWS) : FETCH_ROWS;
    HsFetchReply *reply = pending->reply = g_object_new(HS_TYPE_FETCH_REPLY, "row_set", reader, NULL);
    reply->__isset_row_set = FALSE;
    skep_client_send(job->client, "FetchResults", request, pending);
}

static const SkepFetch no_rows;

static const SkepFetch *collect_fetch(SkepJob *job, SkepPending *pending, HsOperationHandle *to_cancel,
                                      GError **error) {
    bool has_succeeded = skep_client_collect(job->client, pending, to_cancel, error);
    SKEP_AUTO_STRUCT HsFetchReply *reply = g_steal_pointer(&pending->reply);
    if (!has_succeeded)
        return NULL;
    return reply->__isset_row_set ? skep_row_reader_rows(SKEP_ROW_READER(reply->row_set)) : &no_rows;
}

static void fetch_ahead(SkepJob *job) {
    job->turn ^= 1;
    if (!job->readers[job->turn])
        job->readers[job->turn] = skep_row_reader_new();
    send_fetch(job, 0, job->readers[job->turn], &job->ahead);
}

const SkepFetch *skep_job_fetch(SkepJob *job, GError **error) {
    if (!load_headings(job, error) || !is_alive(job, error))
        return NULL;
    if (job->is_exhausted || !skep_job_has_rows(job))
        return &no_rows;
    if (!job->ahead.reply)
        fetch_ahead(job);
    const SkepFetch *rows = collect_fetch(job, &job->ahead, job->handle, &job->failure);
    if (rows && rows->n_rows && rows->n_columns != job->headings->len)
        skep_failure_set(&job->failure, NULL, 0, "The server sent %zu columns of a result that has %u",
                         rows->n_columns, job->headings->len);
    if (!is_alive(job, error) || !rows)
        return NULL;
    job->is_exhausted = rows->n_rows == 0;
    /* An HTTP server gives up on a reply that is long left unread, and its rows would be lost. */
    if (!job->is_exhausted && !skep_client_target(job->client)->uses_http)
        fetch_ahead(job);
    return rows;
}

bool skep_job_read_log(SkepJob *job, GPtrArray *lines, GError **error) {
    g_autoptr(SkepRowReader) reader = skep_row_reader_new();
    for (;;) {
        SkepPending pending = {0};
        send_fetch(job, FETCH_LOG, reader, &pending);
        const SkepFetch *rows = collect_fetch(job, &pending, NULL, error);
        if (!rows)
            return false;
        for (size_t row = 0; row < rows->n_rows; row++) {
            char scratch[SKEP_SERIES_TEXT_BYTES];
            SkepText line = skep_series_text(rows->columns, row, scratch);
            g_ptr_array_add(lines, g_strndup(line.bytes, line.length));
        }
        if (rows->n_rows < FETCH_ROWS)
            return true;
    }
}
