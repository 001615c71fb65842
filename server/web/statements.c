/* Sessions and statements. They are opened and run by the handler that answers every other client, so the
 * limits, privileges and audit lines are the same. */
#include "server/web/cells.h"

#include "server/web/call.h"

#define POLL_MILLIS 1000
#define DEFAULT_ROWS 200
#define MAX_ROWS 10000
#define FULL_PAGE_BYTES ((size_t)8 << 20)
#define MAX_CELL_BYTES 10000

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsOpenSessionRequest, g_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsOpenSessionReply, g_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsExecuteRequest, g_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsOperationReply, g_object_unref)

static bool check_status(const HsStatus *status, GError **error) {
    return status->code == HS_STATUS_CODE_SUCCESS ||
           skep_fail(error, SKEP_ERROR_SEMANTIC, "%s", status->message);
}

json_t *skep_api_open_session(SkepWebCall *call, GError **error) {
    g_autoptr(HsCliHandler) handler = skep_handler_new(&call->login, call->link);
    g_autoptr(HsOpenSessionRequest) request = g_object_new(HS_TYPE_OPEN_SESSION_REQUEST, NULL);
    g_autoptr(HsOpenSessionReply) reply = g_object_new(HS_TYPE_OPEN_SESSION_REPLY, NULL);
    request->version = HS_VERSION_V10;
    if (!hs_cli_if_open_session(HS_CLI_IF(handler), &reply, request, error) ||
        !check_status(reply->status, error))
        return NULL;
    return json_pack("{so}", "session", skep_handle_to_json(reply->session->id));
}

json_t *skep_api_close_session(SkepWebCall *call, GError **error) {
    g_autoptr(HsHandleId) id = skep_web_handle(call, "session");
    return skep_service_close_session(&call->caller, id, error) ? json_object() : NULL;
}

static bool check_body(const SkepWebCall *call, GError **error) {
    size_t limit = call->visit->door->max_message_bytes;
    if (call->http->body_refusal)
        return skep_fail(error, SKEP_ERROR_LIMIT, "%s", call->http->body_refusal->message);
    return call->http->body->len <= limit ||
           skep_fail(error, SKEP_ERROR_LIMIT,
                     "The statement is larger than %zu bytes (hive.server2.thrift.max.message.size)", limit);
}

json_t *skep_api_run(SkepWebCall *call, GError **error) {
    if (!check_body(call, error))
        return NULL;
    g_autoptr(HsCliHandler) handler = skep_handler_new(&call->login, call->link);
    g_autoptr(HsExecuteRequest) request = g_object_new(HS_TYPE_EXECUTE_REQUEST, NULL);
    g_autoptr(HsOperationReply) reply = g_object_new(HS_TYPE_OPERATION_REPLY, NULL);
    const GString *body = call->http->body;
    g_object_unref(request->session->id);
    request->session->id = skep_web_handle(call, "session");
    request->statement = g_byte_array_append(g_byte_array_new(), (const guint8 *)body->str, (guint)body->len);
    request->run_async = TRUE;
    skep_visit_allow(call->visit, 0);
    if (!hs_cli_if_execute_statement(HS_CLI_IF(handler), &reply, request, error) ||
        !check_status(reply->status, error))
        return NULL;
    g_autoptr(SkepOperation) operation =
        skep_service_operation(&call->caller, reply->operation->id, NULL, error);
    return operation ? json_pack("{so ss}", "statement", skep_handle_to_json(reply->operation->id), "id",
                                 skep_operation_request(operation)->query_id)
                     : NULL;
}

json_t *skep_api_close_statement(SkepWebCall *call, GError **error) {
    g_autoptr(HsHandleId) id = skep_web_handle(call, "statement");
    return skep_service_close_operation(&call->caller, id, error) ? json_object() : NULL;
}

static json_t *describe_columns(const SkepResult *result) {
    uint32_t n_columns = 0;
    const SkepResultColumn *columns = skep_result_columns(result, &n_columns);
    json_t *list = json_array();
    for (uint32_t i = 0; i < n_columns; i++)
        json_array_append_new(list, json_pack("{so so sb}", "name", skep_text_to_json(columns[i].name),
                                              "type", skep_text_to_json(columns[i].type->name), "is_number",
                                              skep_type_is_numeric(columns[i].type)));
    return list;
}

static json_t *list_log(const SkepRequest *request) {
    json_t *lines = json_array();
    for (const char *line; (line = skep_request_log_line((SkepRequest *)request, json_array_size(lines)));)
        json_array_append_new(lines, skep_text_to_json(line));
    return lines;
}

/* It answers as soon as the statement ends, or else after a while. */
json_t *skep_api_statement(SkepWebCall *call, GError **error) {
    g_autoptr(SkepOperation) operation = skep_web_operation(call, error);
    if (!operation)
        return NULL;
    SkepOperationStatus status = skep_operation_status(operation, POLL_MILLIS);
    const SkepRequest *request = skep_operation_request(operation);
    json_t *json =
        json_pack("{ss sI sI}", "state", skep_outcome_name(skep_operation_outcome(status.state)), "steps",
                  (json_int_t)request->n_steps, "steps_done", (json_int_t)request->n_steps_done);
    if (status.state == HS_OPERATION_STATE_RUNNING)
        return json;
    g_autofree char *database = skep_session_dup_database(request->session);
    json_object_update_new(json,
                           json_pack("{sI so so so so}", "micros",
                                     (json_int_t)(status.end_micros - request->environment.start_micros),
                                     "database", skep_text_to_json(database), "error",
                                     skep_text_to_json(status.error ? status.error->message : NULL), "rows",
                                     skep_count_to_json(status.n_rows), "log", list_log(request)));
    if (!status.error && skep_operation_result(operation))
        json_object_set_new(json, "columns", describe_columns(skep_operation_result(operation)));
    return json;
}

/* Returns about the size of what it added. */
static size_t add_row(json_t *rows, const SkepCells *cells, uint32_t row) {
    json_t *values = json_array();
    size_t n_bytes = 0;
    for (uint32_t column = 0; column < cells->n_columns; column++) {
        size_t length = 0;
        const char *text = skep_cell(cells, row, column, &length);
        json_array_append_new(values,
                              text ? skep_excerpt_to_json(text, length, MAX_CELL_BYTES) : json_null());
        n_bytes += sizeof(json_t) + MIN(length, MAX_CELL_BYTES);
    }
    json_array_append_new(rows, values);
    return n_bytes;
}

/* Every value is text, since a browser's numbers cannot hold a BIGINT or a DECIMAL. */
json_t *skep_api_rows(SkepWebCall *call, GError **error) {
    uint64_t offset = 0, limit = DEFAULT_ROWS;
    g_autoptr(SkepOperation) operation = skep_web_operation(call, error);
    if (!operation || !skep_web_count(call, "offset", &offset, error) ||
        !skep_web_count(call, "limit", &limit, error))
        return NULL;
    limit = MIN(limit, MAX_ROWS);
    json_auto_t *rows = json_array();
    for (size_t n_bytes = 0, n_rows = 0; n_rows < limit && n_bytes < FULL_PAGE_BYTES;) {
        g_autoptr(SkepArena) arena = skep_arena_new();
        SkepCells cells;
        if (!skep_cells_read(operation, offset + n_rows, limit - n_rows, arena, &cells, error))
            return NULL;
        if (cells.n_rows == 0)
            break;
        for (uint32_t row = 0; row < cells.n_rows && n_bytes < FULL_PAGE_BYTES; row++, n_rows++)
            n_bytes += add_row(rows, &cells, row);
    }
    return json_pack("{sO}", "rows", rows);
}
