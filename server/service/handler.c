/* The calls of thrift/cli_service.thrift. A call that fails still succeeds as far as Thrift knows: the error
 * travels in the reply's status, and the connection goes on. */
#include "server/service/handler.h"

#include "server/auth/gate.h"
#include "server/auth/proxy.h"
#include "server/service/metadata.h"
#include "server/service/types.h"
#include "storage/metastore/catalog.h"

/* JDBC polls without a pause, and its cancel and its log share the connection with the poll. */
#define LONG_POLL_MILLIS 250
#define CANCEL_WAIT_MILLIS 5000
#define MAX_FETCH_ROWS 1000000
#define MAX_NAME_LENGTH 128
#define FETCH_LOG 1
#define FETCH_SIZE_KEY "hive.server2.thrift.resultset.default.fetch.size"
#define PROXY_USER_KEY "hive.server2.proxy.user"

G_DECLARE_FINAL_TYPE(SkepHandler, skep_handler, SKEP, HANDLER, HsCliHandler)

struct _SkepHandler { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    HsCliHandler parent;
    const SkepLink *link;
    const SkepLogin *login;
    SkepCaller caller;
};

G_DEFINE_TYPE(SkepHandler, skep_handler,
              HS_TYPE_CLI_HANDLER) // NOLINT(performance-no-int-to-ptr): inside GLib

static const SkepCaller *caller_of(HsCliIf *handler) {
    return &((SkepHandler *)handler)->caller;
}

/* Moves the error, if there is one, into the status. */
static gboolean conclude(HsStatus *status, GError **error) {
    if (*error) {
        g_autofree char *message = g_utf8_make_valid((*error)->message, -1);
        g_object_set(status, "sqlstate", skep_error_sqlstate(*error), "error_number",
                     skep_error_number(*error), "message", message, NULL);
        status->code = HS_STATUS_CODE_ERROR;
        g_clear_error(error);
    }
    return TRUE;
}

static void audit(SkepSession *session, const char *kind, const char *text, const GError *error) {
    g_autofree char *database = skep_session_dup_database(session);
    skep_audit_record(skep_gate_audit(skep_session_server(session)->gate),
                      &(SkepAuditEvent){kind, *skep_session_identity(session), database, NULL, text, error});
}

/* Sessions */

static bool identify(const SkepHandler *handler, const HsOpenSessionRequest *request, SkepIdentity *identity,
                     GError **error) {
    const char *claims[] = {g_hash_table_lookup(request->configuration, PROXY_USER_KEY),
                            g_hash_table_lookup(request->configuration, "set:hiveconf:" PROXY_USER_KEY),
                            handler->login->acts_for,
                            handler->login->user,
                            request->user,
                            "anonymous"};
    const char *const *user = claims;
    while (!*user || !**user)
        user++;
    *identity = (SkepIdentity){*user, handler->caller.login, handler->link->address};
    return !identity->login || g_str_equal(identity->user, identity->login) ||
           skep_proxy_check(skep_service_server(handler->caller.service)->conf, identity->login,
                            identity->address, identity->user, error);
}

static bool use_database(SkepSession *session, const char *name, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    if (!skep_catalog_database(skep_session_server(session)->catalog, name, arena, error))
        return false;
    skep_session_use(session, name);
    return true;
}

static bool configure(SkepSession *session, GHashTable *configuration, GError **error) {
    GHashTableIter entries;
    char *key = NULL, *value = NULL;
    g_hash_table_iter_init(&entries, configuration);
    while (g_hash_table_iter_next(&entries, (void **)&key, (void **)&value)) {
        if (g_str_has_prefix(key, "set:"))
            key += strlen("set:");
        if (!(strcmp(key, "use:database") == 0 ? use_database(session, value, error)
                                               : skep_session_set(session, key, value, error)))
            return false;
    }
    return true;
}

static gboolean open_session(HsCliIf *handler, HsOpenSessionReply **out, const HsOpenSessionRequest *request,
                             GError **error) {
    HsOpenSessionReply *reply = *out;
    reply->version = MIN(request->version, HS_VERSION_V10);
    SkepIdentity identity;
    g_autoptr(SkepSession) session =
        identify((SkepHandler *)handler, request, &identity, error)
            ? skep_session_new(skep_service_server(caller_of(handler)->service), &identity)
            : NULL;
    if (session && reply->version < HS_VERSION_V6) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "Protocol versions before HIVE_CLI_SERVICE_PROTOCOL_V6 are not supported");
    } else if (session && configure(session, request->configuration, error) &&
               skep_service_add_session(caller_of(handler), session, reply->version, reply->session->id,
                                        error)) {
        g_autoptr(SkepConf) conf = skep_session_dup_conf(session);
        g_hash_table_insert(reply->configuration, g_strdup(FETCH_SIZE_KEY),
                            g_strdup_printf("%" G_GINT64_FORMAT, skep_conf_int(conf, FETCH_SIZE_KEY)));
        reply->__isset_session = reply->__isset_configuration = TRUE;
    }
    skep_audit_record(skep_gate_audit(skep_service_server(caller_of(handler)->service)->gate),
                      &(SkepAuditEvent){.kind = "open_session", .who = identity, .error = *error});
    g_prefix_error(error, "Failed to open new session: ");
    return conclude(reply->status, error);
}

static gboolean close_session(HsCliIf *handler, HsStatusReply **out, const HsSessionRequest *request,
                              GError **error) {
    skep_service_close_session(caller_of(handler), request->session->id, error);
    return conclude((*out)->status, error);
}

static bool check_session(HsCliIf *handler, const HsSessionHandle *handle, GError **error) {
    g_autoptr(SkepSession) session = skep_service_session(caller_of(handler), handle->id, error);
    return session != NULL;
}

/* It carries an application's name, for Hive to label YARN jobs with. */
static gboolean set_client_info(HsCliIf *handler, HsStatusReply **out, const HsSessionRequest *request,
                                GError **error) {
    check_session(handler, request->session, error);
    return conclude((*out)->status, error);
}

/* Drivers check the name, and choose their features by the version. */
static const char *info_text(HsInfoKey key) {
    switch (key) {
    case HS_INFO_KEY_SERVER_NAME:
        return "Hive";
    case HS_INFO_KEY_DBMS_NAME:
        return "Apache Hive";
    case HS_INFO_KEY_DBMS_VERSION:
        return "4.1.0";
    case HS_INFO_KEY_KEYWORDS: /* those that ODBC does not reserve already */
        return "ANALYZE,ARRAY,BIGINT,BINARY,BOOLEAN,BUCKETS,CLUSTER,CLUSTERED,COLUMNS,COMMENT,DATABASE,"
               "DATABASES,DELIMITED,DISTRIBUTE,EXPLAIN,EXTENDED,FIELDS,FORMAT,FORMATTED,FUNCTIONS,IF,INPATH,"
               "LATERAL,LIMIT,LOAD,LOCATION,MAP,MERGE,MINUS,OVER,OVERWRITE,PARTITION,PARTITIONED,PARTITIONS,"
               "REGEXP,RLIKE,SEMI,SERDE,SHOW,SORT,STORED,STRING,STRUCT,TABLES,TABLESAMPLE,TBLPROPERTIES,"
               "TERMINATED,TINYINT,TRUNCATE,USE,WINDOW";
    default:
        return NULL;
    }
}

static gboolean get_info(HsCliIf *handler, HsInfoReply **out, const HsInfoRequest *request, GError **error) {
    HsInfoKey key = request->key;
    const char *text = info_text(key);
    bool is_length = key == HS_INFO_KEY_MAX_COLUMN_NAME_LENGTH || key == HS_INFO_KEY_MAX_SCHEMA_NAME_LENGTH ||
                     key == HS_INFO_KEY_MAX_TABLE_NAME_LENGTH;
    if (check_session(handler, request->session, error) && !text && !is_length)
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "Unrecognized GetInfoType value: %d", key);
    /* Even a failure needs a value: clients drop the connection over an empty union. */
    if (is_length)
        g_object_set((*out)->value, "length", (gint64)MAX_NAME_LENGTH, NULL);
    else
        g_object_set((*out)->value, "text", text ? text : "", NULL);
    return conclude((*out)->status, error);
}

/* Statements */

static char *statement_text(const GByteArray *bytes, GError **error) {
    const char *text = bytes && bytes->len ? (const char *)bytes->data : "", *stop = NULL;
    size_t length = bytes ? bytes->len : 0;
    if (g_utf8_validate_len(text, length, &stop))
        return g_strndup(text, length);
    skep_set_error(error, SKEP_ERROR_SYNTAX, SKEP_NO_POS, "the statement %s at byte %td",
                   *stop ? "is not UTF-8" : "holds a NUL", stop - text);
    return NULL;
}

static void give_handle(HsOperationReply *reply, const SkepOperation *operation, HsOperationType type) {
    reply->operation->operation_type = type;
    reply->operation->has_result_set = skep_operation_result(operation) != NULL;
    reply->__isset_operation = TRUE;
}

/* PyHive's executemany() fetches after each statement, and fails if the handle has no result set. So a
 * finished write claims one, of no columns, before clients of its kind: those that block, in version 6. */
static bool feigns_result(const SkepCaller *caller, const HsExecuteRequest *call, const HsHandleId *id) {
    HsVersion version = HS_VERSION_V10;
    g_autoptr(SkepOperation) operation =
        call->run_async ? NULL : skep_service_operation(caller, id, &version, NULL);
    return operation && version == HS_VERSION_V6 && skep_operation_request(operation)->n_modified_rows >= 0;
}

static void abandon(GCancellable *gone G_GNUC_UNUSED, void *operation) {
    skep_operation_cancel(operation, "because its connection ended");
}

/* Until this returns the client has no handle, so a statement whose client goes is of no use to anyone. */
static bool run_for_client(const SkepHandler *handler, SkepOperation *operation, bool is_async,
                           GError **error) {
    gulong watch = g_cancellable_connect(handler->link->gone, G_CALLBACK(abandon), operation, NULL);
    bool ok = skep_operation_run(operation,
                                 is_async ? skep_service_background(handler->caller.service) : NULL, error);
    g_cancellable_disconnect(handler->link->gone, watch);
    return ok;
}

static gboolean execute_statement(HsCliIf *handler, HsOperationReply **out, const HsExecuteRequest *call,
                                  GError **error) {
    HsOperationReply *reply = *out;
    const SkepCaller *caller = caller_of(handler);
    g_autoptr(SkepSession) session = skep_service_session(caller, call->session->id, error);
    if (!session)
        return conclude(reply->status, error);
    g_autofree char *text = statement_text(call->statement, error);
    SkepRequest *request = text ? skep_request_new(session, text, call->overlay, error) : NULL;
    if (!request) {
        skep_reword_error(*error, "compiling");
        audit(session, "statement", text, *error);
        return conclude(reply->status, error);
    }
    /* It is added before it runs, so that closing the session or stopping the server cancels it. */
    g_autoptr(SkepOperation) operation = skep_operation_new(request, call->timeout_seconds);
    if (skep_service_add_operation(caller, call->session->id, operation, reply->operation->id, error)) {
        if (run_for_client((SkepHandler *)handler, operation, call->run_async, error)) {
            give_handle(reply, operation, HS_OPERATION_TYPE_STATEMENT);
            reply->operation->has_result_set |= feigns_result(caller, call, reply->operation->id);
        } else {
            skep_service_close_operation(caller, reply->operation->id, NULL);
        }
    } else {
        audit(session, "statement", text, *error);
    }
    return conclude(reply->status, error);
}

/* Beeline's table is laid out for Tez's nine columns. */
static void describe_progress(const SkepRequest *request, HsOperationState state, HsProgress *progress) {
    static const char *const headers[] = {"VERTICES", "MODE",    "STATUS", "TOTAL", "COMPLETED",
                                          "RUNNING",  "PENDING", "FAILED", "KILLED"};
    static const char *const states[] = {[HS_OPERATION_STATE_RUNNING] = "RUNNING",
                                         [HS_OPERATION_STATE_FINISHED] = "SUCCEEDED",
                                         [HS_OPERATION_STATE_FAILED] = "FAILED",
                                         [HS_OPERATION_STATE_CANCELLED] = "KILLED",
                                         [HS_OPERATION_STATE_TIMED_OUT] = "KILLED"};
    uint64_t n_steps = request->n_steps, n_done = request->n_steps_done;
    if (state == HS_OPERATION_STATE_FINISHED || n_done > n_steps)
        n_done = n_steps;
    const char *words[] = {"Scan", "skep", states[state]};
    const uint64_t counts[] = {n_steps, n_done, 0, n_steps - n_done, 0, 0};
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0, n_words = G_N_ELEMENTS(words); i < G_N_ELEMENTS(headers); i++) {
        g_ptr_array_add(progress->headers, g_strdup(headers[i]));
        g_ptr_array_add(cells, i < n_words ? g_strdup(words[i])
                                           : g_strdup_printf("%" G_GUINT64_FORMAT, counts[i - n_words]));
    }
    g_ptr_array_add(progress->rows, cells);
    progress->fraction_done =
        n_steps ? (double)n_done / (double)n_steps : state == HS_OPERATION_STATE_FINISHED;
    progress->status =
        state == HS_OPERATION_STATE_RUNNING ? HS_JOB_STATUS_IN_PROGRESS : HS_JOB_STATUS_COMPLETE;
    progress->footer = g_strdup_printf("VERTICES: %02d/01", state == HS_OPERATION_STATE_FINISHED);
    progress->start_millis = request->environment.start_micros / 1000;
}

static gboolean get_operation_status(HsCliIf *handler, HsOperationStatusReply **out,
                                     const HsOperationStatusRequest *call, GError **error) {
    HsOperationStatusReply *reply = *out;
    g_autoptr(SkepOperation) operation =
        skep_service_operation(caller_of(handler), call->operation->id, NULL, error);
    if (!operation)
        return conclude(reply->status, error);
    SkepOperationStatus status = skep_operation_status(operation, LONG_POLL_MILLIS);
    const SkepRequest *request = skep_operation_request(operation);
    g_object_set(reply, "state", status.state, "start_millis", request->environment.start_micros / 1000,
                 "end_millis", status.end_micros / 1000, "has_result_set",
                 skep_operation_result(operation) != NULL, NULL);
    if (status.state == HS_OPERATION_STATE_FINISHED)
        g_object_set(reply, "modified_rows", (gint64)request->n_modified_rows, NULL);
    if (status.error) {
        g_autofree char *message = g_utf8_make_valid(status.error->message, -1);
        g_object_set(reply, "sqlstate", skep_error_sqlstate(status.error), "error_number",
                     skep_error_number(status.error), "message", message, NULL);
    }
    if (call->wants_progress) {
        reply->__isset_progress = TRUE;
        describe_progress(request, status.state, reply->progress);
        /* A statement that is over within one poll needs no picture. */
        if (status.end_micros &&
            status.end_micros - request->environment.start_micros < LONG_POLL_MILLIS * 1000L)
            reply->progress->status = HS_JOB_STATUS_NOT_AVAILABLE;
    }
    return TRUE;
}

static gboolean get_result_set_metadata(HsCliIf *handler, HsSchemaReply **out, const HsOperationRequest *call,
                                        GError **error) {
    HsVersion version = HS_VERSION_V10;
    g_autoptr(SkepOperation) operation =
        skep_service_operation(caller_of(handler), call->operation->id, &version, error);
    (*out)->__isset_schema = operation != NULL;
    if (operation && skep_operation_result(operation))
        skep_describe_result(skep_operation_result(operation), version, (*out)->schema);
    return conclude((*out)->status, error);
}

static SkepRowSet *fetch(SkepService *service, SkepOperation *operation, const HsFetchRequest *call,
                         GError **error) {
    bool rewind = call->orientation == HS_ORIENTATION_FIRST;
    if (!rewind && call->orientation != HS_ORIENTATION_NEXT) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "Fetch orientations other than FETCH_NEXT and FETCH_FIRST are not supported");
        return NULL;
    }
    size_t max_rows = call->max_rows > 0 ? (size_t)MIN(call->max_rows, MAX_FETCH_ROWS) : MAX_FETCH_ROWS;
    return call->fetch_type == FETCH_LOG
               ? skep_operation_fetch_log(operation, rewind, max_rows)
               : skep_operation_fetch(operation, rewind, max_rows, skep_service_background(service), error);
}

static gboolean fetch_results(HsCliIf *handler, HsFetchReply **out, const HsFetchRequest *call,
                              GError **error) {
    g_autoptr(SkepOperation) operation =
        skep_service_operation(caller_of(handler), call->operation->id, NULL, error);
    g_autoptr(SkepRowSet) rows =
        operation ? fetch(caller_of(handler)->service, operation, call, error) : NULL;
    /* Like Hive we never claim more rows: every client fetches until it gets none. */
    if (rows)
        g_object_set(*out, "row_set", rows, "has_more_rows", FALSE, NULL);
    return conclude((*out)->status, error);
}

/* Its reply has no status, so a bad handle gets an empty id. */
static gboolean get_query_id(HsCliIf *handler, HsQueryIdReply **out, const HsOperationRequest *call,
                             GError **error G_GNUC_UNUSED) {
    g_autoptr(SkepOperation) operation =
        skep_service_operation(caller_of(handler), call->operation->id, NULL, NULL);
    (*out)->query_id = g_strdup(operation ? skep_operation_request(operation)->query_id : "");
    return TRUE;
}

static gboolean cancel_operation(HsCliIf *handler, HsStatusReply **out, const HsOperationRequest *call,
                                 GError **error) {
    g_autoptr(SkepOperation) operation =
        skep_service_operation(caller_of(handler), call->operation->id, NULL, error);
    if (operation) {
        skep_operation_cancel(operation, "by the client");
        /* Clients expect the next status that they ask for to be final. */
        skep_operation_status(operation, CANCEL_WAIT_MILLIS);
    }
    return conclude((*out)->status, error);
}

static gboolean close_operation(HsCliIf *handler, HsStatusReply **out, const HsOperationRequest *call,
                                GError **error) {
    skep_service_close_operation(caller_of(handler), call->operation->id, error);
    return conclude((*out)->status, error);
}

/* Metadata */

static gboolean look_up(HsCliIf *handler, const HsSessionHandle *handle, const char *name,
                        SkepMetadataCall *call, HsOperationType type, SkepLookup lookup,
                        HsOperationReply *reply, GError **error) {
    g_autoptr(SkepSession) session = skep_service_session(caller_of(handler), handle->id, error);
    g_autoptr(SkepRequest) request = session ? skep_request_new(session, "", NULL, error) : NULL;
    SkepResult *result = request ? call(request, &lookup, error) : NULL;
    if (result) {
        g_autoptr(SkepOperation) operation = skep_operation_new_finished(g_steal_pointer(&request), result);
        if (skep_service_add_operation(caller_of(handler), handle->id, operation, reply->operation->id,
                                       error))
            give_handle(reply, operation, type);
    }
    g_autofree char *asked =
        g_strjoin(".", lookup.schema ? lookup.schema : "%", lookup.name ? lookup.name : "%", NULL);
    if (session)
        audit(session, name, asked, *error);
    return conclude(reply->status, error);
}

/* The arguments after `type` initialise a SkepLookup from `call`. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define DEFINE_LOOKUP(name, Request, type, ...)                                                              \
    static gboolean get_##name(HsCliIf *handler, HsOperationReply **out, const Request *call,                \
                               GError **error) {                                                             \
        return look_up(handler, call->session, "get_" #name, skep_metadata_##name, HS_OPERATION_TYPE_##type, \
                       (SkepLookup){__VA_ARGS__}, *out, error);                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOOKUP(type_info, HsSessionRequest, TYPE_INFO, NULL)
DEFINE_LOOKUP(catalogs, HsSessionRequest, CATALOGS, NULL)
DEFINE_LOOKUP(table_types, HsSessionRequest, TABLE_TYPES, NULL)
DEFINE_LOOKUP(schemas, HsLookupRequest, SCHEMAS, .schema = call->schema)
DEFINE_LOOKUP(tables, HsTablesRequest, TABLES, .schema = call->schema, .name = call->name,
              .table_types = call->table_types)
DEFINE_LOOKUP(columns, HsLookupRequest, COLUMNS, .schema = call->schema, .name = call->name,
              .column = call->column)
DEFINE_LOOKUP(functions, HsLookupRequest, FUNCTIONS, .name = call->name)
DEFINE_LOOKUP(primary_keys, HsLookupRequest, FUNCTIONS, .schema = call->schema, .name = call->name)
DEFINE_LOOKUP(cross_reference, HsCrossReferenceRequest, FUNCTIONS, .schema = call->schema, .name = call->name,
              .parent_schema = call->parent_schema, .parent_name = call->parent_name)

/* Calls that are refused */

static gboolean refuse(HsStatus *status, const char *feature, GError **error) {
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "%s are not supported", feature);
    return conclude(status, error);
}

static gboolean refuse_token(HsCliIf *handler G_GNUC_UNUSED, HsStatusReply **out,
                             const HsSessionRequest *call G_GNUC_UNUSED, GError **error) {
    return refuse((*out)->status, "Delegation tokens", error);
}

static gboolean refuse_transfer(HsCliIf *handler G_GNUC_UNUSED, HsOperationReply **out,
                                const HsSessionRequest *call G_GNUC_UNUSED, GError **error) {
    return refuse((*out)->status, "UploadData and DownloadData", error);
}

HsCliHandler *skep_handler_new(const SkepLogin *login, void *data) {
    const SkepLink *link = data;
    SkepHandler *handler = g_object_new(skep_handler_get_type(), NULL);
    bool is_proved = skep_gate_door(skep_service_server(link->service)->gate)->needs_login;
    handler->link = link;
    handler->login = login;
    handler->caller =
        (SkepCaller){link->service, login->is_http ? 0 : link->connection, is_proved ? login->user : NULL};
    return &handler->parent;
}

static void skep_handler_init(SkepHandler *handler G_GNUC_UNUSED) {}

static void skep_handler_class_init(SkepHandlerClass *class) {

    HsCliHandlerClass *calls = HS_CLI_HANDLER_CLASS(class);
    calls->open_session = open_session;
    calls->close_session = close_session;
    calls->set_client_info = set_client_info;
    calls->get_info = get_info;
    calls->execute_statement = execute_statement;
    calls->get_operation_status = get_operation_status;
    calls->get_result_set_metadata = get_result_set_metadata;
    calls->fetch_results = fetch_results;
    calls->get_query_id = get_query_id;
    calls->cancel_operation = cancel_operation;
    calls->close_operation = close_operation;
    calls->get_type_info = get_type_info;
    calls->get_catalogs = get_catalogs;
    calls->get_table_types = get_table_types;
    calls->get_schemas = get_schemas;
    calls->get_tables = get_tables;
    calls->get_columns = get_columns;
    calls->get_functions = get_functions;
    calls->get_primary_keys = get_primary_keys;
    calls->get_cross_reference = get_cross_reference;
    calls->get_delegation_token = calls->cancel_delegation_token = calls->renew_delegation_token =
        refuse_token;
    calls->upload_data = calls->download_data = refuse_transfer;
}
