/* Runs a statement, and keeps its outcome and the client's place in its rows and its log. */
#include "server/service/operation.h"

#include "server/auth/gate.h"
#include "server/commands/statement.h"

#define MAX_RUNNING_STATEMENTS 1000
#define MAX_LOGGED_STATEMENT_BYTES 4096
/* A fetch ends early past this size, which is below the 100 MB that Java clients accept. */
#define FULL_FETCH_BYTES ((size_t)32 << 20)
/* While a client decodes one fetch the next is prepared: if that is worth a thread, takes little memory, and
 * the server is not busy. */
#define MIN_PREPARED_BYTES ((size_t)128 << 10)
#define MAX_PREPARED_BYTES ((size_t)8 << 20)
#define MAX_ALL_PREPARED_BYTES ((size_t)128 << 20)
#define BUSY_THREADS 32

struct SkepOperation {
    SkepRequest *request;
    SkepCommand *statement;
    char *logged_text; /* its start, without secrets */
    bool has_secret;
    SkepResult *result; /* the statement's, or else our own */
    GSource *timer;
    int64_t timeout_millis;

    GMutex lock; /* guards the next group */
    GCond ended;
    HsOperationState state;
    GError *error;
    int64_t end_micros, n_rows;
    const char *cancel_reason;
    size_t next_log_line;

    GMutex fetch_lock;    /* guards the result's cursor, and the next group */
    uint64_t n_fetched;   /* rows that the client has had since the start */
    size_t last_max_rows; /* that it asked for */
    SkepRowSet *prepared; /* NULL, or the answer to the same request again */
};

static atomic_size_t all_prepared_bytes;

static SkepRowSet *take_prepared(SkepOperation *operation) {
    if (operation->prepared)
        all_prepared_bytes -= skep_row_set_n_bytes(operation->prepared);
    return g_steal_pointer(&operation->prepared);
}

static gboolean time_out(void *cancellable) {
    g_cancellable_cancel(cancellable);
    return G_SOURCE_REMOVE;
}

static SkepOperation *operation_new(SkepRequest *request) {
    SkepOperation *operation = g_atomic_rc_box_new0(SkepOperation);
    operation->request = request;
    operation->state = HS_OPERATION_STATE_RUNNING;
    operation->n_rows = -1;
    g_mutex_init(&operation->lock);
    g_cond_init(&operation->ended);
    g_mutex_init(&operation->fetch_lock);
    return operation;
}

SkepOperation *skep_operation_new(SkepRequest *request, int64_t timeout_seconds) {
    SkepOperation *operation = operation_new(request);
    operation->logged_text =
        skep_mask_secrets(request->text, MAX_LOGGED_STATEMENT_BYTES, &operation->has_secret);
    int64_t millis = skep_conf_millis(request->conf, "hive.query.timeout.seconds");
    if (timeout_seconds > 0 && timeout_seconds < INT32_MAX &&
        (millis <= 0 || timeout_seconds * 1000 < millis))
        millis = timeout_seconds * 1000;
    if (millis > 0 && millis < G_MAXUINT) {
        operation->timeout_millis = millis;
        operation->timer = g_timeout_source_new((guint)millis);
        g_source_set_callback(operation->timer, time_out, g_object_ref(request->cancellable), g_object_unref);
        g_source_attach(operation->timer, NULL);
    }
    return operation;
}

SkepOperation *skep_operation_new_finished(SkepRequest *request, SkepResult *result) {
    SkepOperation *operation = operation_new(request);
    operation->result = result;
    operation->state = HS_OPERATION_STATE_FINISHED;
    operation->end_micros = g_get_real_time();
    return operation;
}

SkepOperation *skep_operation_ref(SkepOperation *operation) {
    return g_atomic_rc_box_acquire(operation);
}

static void clear_operation(void *data) {
    SkepOperation *operation = data;
    if (operation->timer) {
        g_source_destroy(operation->timer);
        g_source_unref(operation->timer);
    }
    if (operation->statement)
        skep_statement_free(operation->statement);
    else
        skep_result_free(operation->result);
    g_autoptr(SkepRowSet) unsent G_GNUC_UNUSED = take_prepared(operation);
    skep_request_free(operation->request);
    g_free(operation->logged_text);
    g_clear_error(&operation->error);
    g_mutex_clear(&operation->lock);
    g_cond_clear(&operation->ended);
    g_mutex_clear(&operation->fetch_lock);
}

void skep_operation_unref(SkepOperation *operation) {
    g_atomic_rc_box_release_full(operation, clear_operation);
}

void skep_reword_error(GError *error, const char *phase) {
    int code = error->domain == SKEP_ERROR ? error->code : SKEP_ERROR_INTERNAL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Error while %s statement: FAILED: ", phase);
    if (code == SKEP_ERROR_SYNTAX)
        g_string_append(text, "ParseException ");
    else if (code < SKEP_ERROR_SEMANTIC)
        g_string_append_printf(text, "SemanticException [Error %d]: ", code);
    else
        g_string_append(text, strcmp(phase, "compiling") == 0 ? "SemanticException " : "Execution Error: ");
    SkepPos pos = skep_error_pos(error);
    if (pos.line > 0)
        g_string_append_printf(text, "%s %u:%u ", code == SKEP_ERROR_SYNTAX ? "line" : "Line", pos.line,
                               pos.column);
    g_string_append(text, error->message);
    g_free(error->message);
    error->message = g_string_free(text, FALSE);
}

SkepOutcome skep_operation_outcome(HsOperationState state) {
    static const SkepOutcome outcomes[] = {[HS_OPERATION_STATE_RUNNING] = SKEP_OUTCOME_RUNNING,
                                           [HS_OPERATION_STATE_FINISHED] = SKEP_OUTCOME_FINISHED,
                                           [HS_OPERATION_STATE_CANCELLED] = SKEP_OUTCOME_CANCELLED,
                                           [HS_OPERATION_STATE_FAILED] = SKEP_OUTCOME_FAILED,
                                           [HS_OPERATION_STATE_TIMED_OUT] = SKEP_OUTCOME_TIMED_OUT};
    return outcomes[state];
}

/* Takes `error`, which is NULL for success. */
static void end(SkepOperation *operation, GError *error, const char *phase) {
    g_mutex_lock(&operation->lock);
    if (!error) {
        operation->state = HS_OPERATION_STATE_FINISHED;
        operation->n_rows = operation->result ? (int64_t)skep_result_n_rows(operation->result)
                                              : operation->request->n_modified_rows;
    } else if (operation->cancel_reason) {
        operation->state = HS_OPERATION_STATE_CANCELLED;
        skep_set_error(&operation->error, SKEP_ERROR_CANCELLED, SKEP_NO_POS, "The statement was cancelled %s",
                       operation->cancel_reason);
    } else if (g_cancellable_is_cancelled(operation->request->cancellable)) {
        operation->state = HS_OPERATION_STATE_TIMED_OUT;
        skep_set_error(&operation->error, SKEP_ERROR_TIMEOUT, SKEP_NO_POS, "Query timed out after %g seconds",
                       (double)operation->timeout_millis / 1000);
    } else {
        operation->state = HS_OPERATION_STATE_FAILED;
        skep_reword_error(error, phase);
        operation->error = g_steal_pointer(&error);
    }
    g_clear_error(&error);
    SkepRequest *request = operation->request;
    if (operation->error) /* it may quote the secret */
        skep_request_log(request, SKEP_LOG_ERROR, "%s",
                         operation->has_secret ? "FAILED" : operation->error->message);
    skep_audit_record(skep_gate_audit(request->server->gate),
                      &(SkepAuditEvent){"statement", *skep_session_identity(request->session),
                                        request->environment.database, request->query_id, request->text,
                                        operation->error});
    skep_history_end(request, skep_operation_outcome(operation->state), operation->error, operation->n_rows);
    operation->end_micros = g_get_real_time();
    g_cond_broadcast(&operation->ended);
    g_mutex_unlock(&operation->lock);
}

/* Returns the time. */
static int64_t log_start(const SkepOperation *operation, const char *phase) {
    skep_request_log(operation->request, SKEP_LOG_INFO, "%s command(queryId=%s): %s", phase,
                     operation->request->query_id, operation->logged_text);
    return g_get_monotonic_time();
}

static void log_end(SkepRequest *request, const char *phase, int64_t start) {
    skep_request_log(request, SKEP_LOG_INFO, "Completed %s command(queryId=%s); Time taken: %.3f seconds",
                     phase, request->query_id, (double)(g_get_monotonic_time() - start) / G_TIME_SPAN_SECOND);
}

static bool compile(SkepOperation *operation) {
    GError *error = NULL;
    int64_t start = log_start(operation, "Compiling");
    operation->statement = skep_statement_compile(operation->request, &error);
    log_end(operation->request, "compiling", start);
    if (operation->statement)
        operation->result = skep_statement_result(operation->statement);
    else
        end(operation, error, "compiling");
    return operation->statement != NULL;
}

static void execute(SkepOperation *operation) {
    SkepRequest *request = operation->request;
    GError *error = NULL;
    int64_t start = log_start(operation, "Executing");
    if (!g_cancellable_set_error_if_cancelled(request->cancellable, &error) &&
        !skep_statement_execute(operation->statement, &error))
        g_assert(error);
    log_end(request, "executing", start);
    end(operation, error, "processing");
}

static void execute_and_unref(void *operation) {
    execute(operation);
    skep_operation_unref(operation);
}

/* Once it has ended. */
static bool has_succeeded(const SkepOperation *operation, GError **error) {
    if (operation->error)
        g_propagate_error(error, g_error_copy(operation->error));
    return !operation->error;
}

bool skep_operation_run(SkepOperation *operation, SkepThreads *background, GError **error) {
    skep_history_begin(operation->request, operation);
    if (!compile(operation))
        return has_succeeded(operation, error);
    if (!background || !skep_statement_may_block(operation->statement)) {
        execute(operation);
        return background || has_succeeded(operation, error);
    }
    GError *refusal = NULL;
    if (!skep_threads_start(background, MAX_RUNNING_STATEMENTS, "running statements", execute_and_unref,
                            skep_operation_ref(operation), &refusal)) {
        end(operation, refusal, "processing");
        skep_operation_unref(operation);
    }
    return true;
}

void skep_operation_cancel(SkepOperation *operation, const char *reason) {
    g_mutex_lock(&operation->lock);
    bool is_first = operation->state == HS_OPERATION_STATE_RUNNING && !operation->cancel_reason;
    if (is_first)
        operation->cancel_reason = reason;
    g_mutex_unlock(&operation->lock);
    if (is_first)
        g_cancellable_cancel(operation->request->cancellable);
}

SkepOperationStatus skep_operation_status(SkepOperation *operation, int64_t wait_millis) {
    int64_t deadline = g_get_monotonic_time() + wait_millis * G_TIME_SPAN_MILLISECOND;
    g_mutex_lock(&operation->lock);
    while (operation->state == HS_OPERATION_STATE_RUNNING &&
           (g_cond_wait_until(&operation->ended, &operation->lock, deadline) ||
            wait_millis == SKEP_WAIT_FOREVER))
        continue;
    SkepOperationStatus status = {operation->state, operation->error, operation->end_micros,
                                  operation->n_rows};
    g_mutex_unlock(&operation->lock);
    return status;
}

const SkepRequest *skep_operation_request(const SkepOperation *operation) {
    return operation->request;
}

const SkepResult *skep_operation_result(const SkepOperation *operation) {
    return operation->result;
}

static SkepRowSet *read_rows(SkepResult *result, int64_t start_row, size_t max_rows,
                             const SkepEnvironment *environment, GError **error) {
    g_autoptr(SkepRowSet) rows = skep_row_set_new(start_row);
    uint32_t n_columns = 0;
    const SkepResultColumn *columns = skep_result_columns(result, &n_columns);
    for (uint32_t i = 0; i < n_columns; i++)
        skep_row_set_add_column(rows, columns[i].type);
    g_autoptr(SkepArena) arena = skep_arena_new();
    while (skep_row_set_n_rows(rows) < max_rows && skep_row_set_n_bytes(rows) < FULL_FETCH_BYTES) {
        const SkepBatch *batch = skep_result_next(result, max_rows - skep_row_set_n_rows(rows), arena, error);
        if (!batch)
            return NULL;
        if (batch->n_rows == 0)
            break;
        skep_row_set_append(rows, batch, environment);
        skep_arena_reset(arena);
    }
    return g_steal_pointer(&rows);
}

static SkepRowSet *read_next(SkepOperation *operation, GError **error) {
    skep_result_seek(operation->result, operation->n_fetched);
    return read_rows(operation->result, (int64_t)operation->n_fetched, operation->last_max_rows,
                     &operation->request->environment, error);
}

/* After a failure, the fetch itself tries again and reports it. */
static void prepare_and_unref(void *data) {
    SkepOperation *operation = data;
    g_mutex_lock(&operation->fetch_lock);
    if (!operation->prepared && all_prepared_bytes < MAX_ALL_PREPARED_BYTES) {
        operation->prepared = read_next(operation, NULL);
        all_prepared_bytes += operation->prepared ? skep_row_set_n_bytes(operation->prepared) : 0;
    }
    g_mutex_unlock(&operation->fetch_lock);
    skep_operation_unref(operation);
}

static SkepRowSet *take_rows(SkepOperation *operation, bool rewind, size_t max_rows, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&operation->fetch_lock);
    SkepRowSet *rows = take_prepared(operation);
    if (rewind || max_rows != operation->last_max_rows)
        g_clear_object(&rows);
    if (rewind)
        operation->n_fetched = 0;
    operation->last_max_rows = max_rows;
    if (!rows)
        rows = read_next(operation, error);
    if (rows)
        operation->n_fetched += skep_row_set_n_rows(rows);
    return rows;
}

SkepRowSet *skep_operation_fetch(SkepOperation *operation, bool rewind, size_t max_rows,
                                 SkepThreads *background, GError **error) {
    skep_operation_status(operation, SKEP_WAIT_FOREVER);
    if (!has_succeeded(operation, error))
        return NULL;
    if (!operation->result)
        return skep_row_set_new(0);
    SkepRowSet *rows = take_rows(operation, rewind, max_rows, error);
    size_t n_bytes = rows && skep_row_set_n_rows(rows) == max_rows ? skep_row_set_n_bytes(rows) : 0;
    if (n_bytes >= MIN_PREPARED_BYTES && n_bytes <= MAX_PREPARED_BYTES &&
        !skep_threads_start(background, BUSY_THREADS, "threads", prepare_and_unref,
                            skep_operation_ref(operation), NULL))
        skep_operation_unref(operation);
    return rows;
}

SkepBatch *skep_operation_read(SkepOperation *operation, uint64_t start_row, uint64_t max_rows,
                               SkepArena *arena, GError **error) {
    if (skep_operation_status(operation, 0).state != HS_OPERATION_STATE_FINISHED || !operation->result) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "The statement has not finished with rows to read");
        return NULL;
    }
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&operation->fetch_lock);
    skep_result_seek(operation->result, start_row);
    return skep_result_next(operation->result, max_rows, arena, error);
}

SkepRowSet *skep_operation_fetch_log(SkepOperation *operation, bool rewind, size_t max_rows) {
    g_autoptr(SkepResult) lines = skep_result_new_text("operation_log", NULL);
    g_mutex_lock(&operation->lock);
    size_t first = rewind ? 0 : operation->next_log_line, next = first;
    for (const char *line;
         next - first < max_rows && (line = skep_request_log_line(operation->request, next)); next++)
        skep_result_add_text(lines, line);
    operation->next_log_line = next;
    g_mutex_unlock(&operation->lock);
    return read_rows(lines, (int64_t)first, max_rows, NULL, NULL);
}
