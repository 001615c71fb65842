/* Running and past statements. A user sees and cancels their own, and whoever holds the role `admin`, all. To
 * anyone else a statement is as good as unknown. */
#include "server/web/call.h"

#include "server/access/rights.h"
#include "server/auth/gate.h"

#define LISTED_TEXT_BYTES 300

static GPtrArray *visible_records(const SkepWebCall *call, GError **error) {
    const char *user = call->caller.login;
    const SkepRights *rights =
        user ? skep_rights_of_principal(call->server, (SkepPrincipal){user, false}, call->arena, error)
             : NULL;
    if (user && !rights)
        return NULL;
    return skep_history_list(call->server->history, !rights || rights->is_admin ? NULL : user);
}

static SkepRecord *find_record(const SkepWebCall *call, GError **error) {
    const char *id = skep_web_text(call, "id", error);
    g_autoptr(GPtrArray) records = id ? visible_records(call, error) : NULL;
    for (guint i = 0; records && i < records->len; i++)
        if (g_str_equal(((const SkepRecord *)records->pdata[i])->query_id, id))
            return g_ptr_array_steal_index_fast(records, i);
    if (records)
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "The query is unknown, or is no longer kept");
    return NULL;
}

/* With its lock held. */
static json_t *summarize(const SkepRecord *record, size_t max_text_bytes) {
    int64_t micros = record->operation ? g_get_real_time() - record->start_micros : record->elapsed_micros;
    json_t *json = json_pack(
        "{ss so so so so ss sI sI so}", "id", record->query_id, "user", skep_text_to_json(record->user),
        "address", skep_text_to_json(record->address), "database", skep_text_to_json(record->database),
        "text", skep_excerpt_to_json(record->text, strlen(record->text), max_text_bytes), "state",
        skep_outcome_name(record->outcome), "start_micros", (json_int_t)record->start_micros, "micros",
        (json_int_t)micros, "rows", skep_count_to_json(record->n_rows));
    if (record->operation) {
        const SkepRequest *request = skep_operation_request(record->operation);
        json_object_set_new(json, "steps", json_integer((json_int_t)request->n_steps));
        json_object_set_new(json, "steps_done", json_integer((json_int_t)request->n_steps_done));
    }
    return json;
}

json_t *skep_api_queries(SkepWebCall *call, GError **error) {
    g_autoptr(GPtrArray) records = visible_records(call, error);
    if (!records)
        return NULL;
    json_t *queries = json_array();
    for (guint i = 0; i < records->len; i++) {
        SkepRecord *record = records->pdata[i];
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&record->lock);
        json_array_append_new(queries, summarize(record, LISTED_TEXT_BYTES));
    }
    return json_pack("{so}", "queries", queries);
}

static json_t *describe_operator(const SkepOperatorOutline *node, bool has_counts) {
    json_t *inputs = json_array();
    for (uint32_t i = 0; i < node->n_inputs; i++)
        json_array_append_new(inputs, json_integer(node->inputs[i]));
    json_t *json = json_pack("{si ss ss? so so so?}", "id", (int)node->id, "name", node->name, "edge",
                             node->edge, "details", skep_text_to_json(node->details), "inputs", inputs,
                             "estimated_rows", json_real(node->estimated_rows));
    if (has_counts)
        json_object_update_new(json, json_pack("{so sI sI sI}", "rows", skep_count_to_json(node->n_rows),
                                               "nanos", (json_int_t)node->nanos, "spilled_bytes",
                                               (json_int_t)node->spilled_bytes, "skipped_rows",
                                               (json_int_t)node->n_skipped_rows));
    return json;
}

static json_t *describe_plan(const SkepOutline *plan) {
    json_t *operators = json_array();
    for (uint32_t i = 0; i < plan->n_operators; i++)
        json_array_append_new(operators, describe_operator(&plan->operators[i], plan->has_counts));
    return json_pack("{so sb}", "operators", operators, "is_cut", plan->is_cut);
}

json_t *skep_api_query(SkepWebCall *call, GError **error) {
    g_autoptr(SkepRecord) record = find_record(call, error);
    if (!record)
        return NULL;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&record->lock);
    json_t *json = summarize(record, SIZE_MAX), *plans = json_array();
    for (uint32_t i = 0; i < record->n_plans; i++)
        json_array_append_new(plans, describe_plan(record->plans[i]));
    json_object_update_new(json, json_pack("{sb so sI so}", "is_cut", record->is_cut, "error",
                                           skep_text_to_json(record->error), "peak_memory_bytes",
                                           (json_int_t)record->peak_memory_bytes, "plans", plans));
    return json;
}

static SkepOperation *running_operation(SkepRecord *record) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&record->lock);
    return record->operation ? skep_operation_ref(record->operation) : NULL;
}

json_t *skep_api_cancel(SkepWebCall *call, GError **error) {
    g_autoptr(SkepRecord) record = find_record(call, error);
    g_autoptr(SkepOperation) operation = record ? running_operation(record) : NULL;
    const char *login = call->caller.login;
    skep_audit_record(skep_gate_audit(call->server->gate),
                      &(SkepAuditEvent){.kind = "cancel",
                                        .who = {login, login, call->link->address},
                                        .query_id = skep_web_text(call, "id", NULL),
                                        .error = *error});
    if (operation)
        skep_operation_cancel(operation, "from the console");
    return record ? json_pack("{sb}", "was_running", operation != NULL) : NULL;
}
