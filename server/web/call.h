/* One request to the console's API, from someone who has been let in, and the functions that answer them. */
#pragma once

#include "server/service/handler.h"
#include "thrift/http.h"

#include <jansson.h>

typedef struct {
    SkepHttp *http;
    SkepLink *link;
    const SkepServer *server;
    SkepVisit *visit;
    SkepLogin login;
    SkepCaller caller;
    SkepArena *arena;
    bool has_replied; /* so an error can only end the connection */
} SkepWebCall;

/* Gives the JSON of the reply. */
typedef json_t *SkepAnswer(SkepWebCall *call, GError **error);
/* Sends the reply itself. */
typedef bool SkepSender(SkepWebCall *call, GError **error);

SkepAnswer skep_api_open_session, skep_api_close_session;
SkepAnswer skep_api_run, skep_api_statement, skep_api_rows, skep_api_close_statement;
SkepAnswer skep_api_databases, skep_api_tables, skep_api_table, skep_api_partitions, skep_api_files,
    skep_api_statistics;
SkepAnswer skep_api_queries, skep_api_query, skep_api_cancel;
SkepAnswer skep_api_status;
SkepSender skep_send_csv, skep_send_metrics, skep_send_health;

/* A parameter of the URL, which must be there. */
const char *skep_web_text(const SkepWebCall *call, const char *name, GError **error);
/* One that is a count. `*count` stays if it is absent. */
bool skep_web_count(const SkepWebCall *call, const char *name, uint64_t *count, GError **error);

/* A handle is written as 64 hexadecimal digits. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsHandleId, g_object_unref)
json_t *skep_handle_to_json(const HsHandleId *id);
/* That of the parameter `name`. One that is malformed names nothing. */
HsHandleId *skep_web_handle(const SkepWebCall *call, const char *name);
/* References to what the parameters `session` and `statement` name. */
SkepSession *skep_web_session(const SkepWebCall *call, GError **error);
SkepOperation *skep_web_operation(const SkepWebCall *call, GError **error);

/* Bytes that are not UTF-8 get replacement characters, and NULL is null. */
json_t *skep_text_to_json(const char *text);
/* The same, cut to about `max_bytes` and then ending in an ellipsis. */
json_t *skep_excerpt_to_json(const char *text, size_t length, size_t max_bytes);
/* Null if it is negative. */
json_t *skep_count_to_json(int64_t count);
