/* HTTP/1.1, one message at a time. A request's head is read before its body, so that a stranger can be
 * refused before anything large is held. */
#pragma once

#include "common/hold.h"
#include "thrift/stream.h"

#include <http_parser.h>

/* Start with all zeros but the stream, and use it for one request. */
typedef struct {
    SkepStream *stream;
    const char *method;
    char *path;          /* not decoded */
    GHashTable *query;   /* decoded */
    GHashTable *headers; /* by their names in lower case; repeated ones are joined by commas */
    GString *body;
    GString *reply_headers;

    http_parser parser;
    GString *target, *name, *value;
    size_t max_body_bytes;
    bool is_in_value, has_head, is_complete, keeps_alive;
    SkepHold hold;
    GError *body_refusal; /* why the body was passed over */
} SkepHttp;

void skep_http_clear(SkepHttp *http);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepHttp, skep_http_clear)

bool skep_http_read_head(SkepHttp *http, GError **error);
/* What lies past `max_bytes` is dropped. */
bool skep_http_read_body(SkepHttp *http, size_t max_bytes, GError **error);
/* For a client: the whole of a reply, whose status is in the parser. */
bool skep_http_read_reply(SkepHttp *http, size_t max_bytes, GError **error);
/* NULL if it is absent. */
const char *skep_http_header(const SkepHttp *http, const char *name);

/* For the reply. The caller sees to it that the value holds no line end. */
void skep_http_add_header(SkepHttp *http, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool skep_http_reply(SkepHttp *http, enum http_status status, const char *content_type, const void *body,
                     size_t n_bytes, GError **error);

/* A reply of status 200 whose length is not known. An empty part ends it. */
bool skep_http_begin_parts(SkepHttp *http, const char *content_type, GError **error);
bool skep_http_send_part(SkepHttp *http, const void *bytes, size_t n_bytes, GError **error);
