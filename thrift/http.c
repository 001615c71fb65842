/* http-parser checks the syntax, bounds the head and undoes chunking. It is paused at the end of the head and
 * of the message. */
#include "thrift/http.h"

#include <string.h>

void skep_http_clear(SkepHttp *http) {
    GString *strings[] = {http->body, http->reply_headers, http->target, http->name, http->value};
    for (size_t i = 0; i < G_N_ELEMENTS(strings) && strings[i]; i++)
        g_string_free(strings[i], TRUE);
    g_clear_pointer(&http->query, g_hash_table_unref);
    g_clear_pointer(&http->headers, g_hash_table_unref);
    g_free(http->path);
    skep_hold_clear(&http->hold);
    g_clear_error(&http->body_refusal);
}

static void end_header(SkepHttp *http) {
    if (!http->is_in_value)
        return;
    char *name = g_ascii_strdown(http->name->str, -1);
    const char *earlier = g_hash_table_lookup(http->headers, name), *value = g_strchomp(http->value->str);
    g_hash_table_replace(http->headers, name,
                         earlier ? g_strjoin(", ", earlier, value, NULL) : g_strdup(value));
    g_string_truncate(http->name, 0);
    g_string_truncate(http->value, 0);
    http->is_in_value = false;
}

static int on_target(http_parser *parser, const char *bytes, size_t n_bytes) {
    g_string_append_len(((SkepHttp *)parser->data)->target, bytes, (gssize)n_bytes);
    return 0;
}

static int on_name(http_parser *parser, const char *bytes, size_t n_bytes) {
    SkepHttp *http = parser->data;
    end_header(http);
    if (!http->has_head) /* trailers mean nothing */
        g_string_append_len(http->name, bytes, (gssize)n_bytes);
    return 0;
}

static int on_value(http_parser *parser, const char *bytes, size_t n_bytes) {
    SkepHttp *http = parser->data;
    http->is_in_value = !http->has_head;
    if (http->is_in_value)
        g_string_append_len(http->value, bytes, (gssize)n_bytes);
    return 0;
}

static int on_head(http_parser *parser) {
    SkepHttp *http = parser->data;
    end_header(http);
    http->has_head = true;
    http_parser_pause(parser, 1);
    return 0;
}

static int on_body(http_parser *parser, const char *bytes, size_t n_bytes) {
    SkepHttp *http = parser->data;
    n_bytes = MIN(n_bytes, http->max_body_bytes - http->body->len);
    if (!http->body_refusal && skep_hold_add(&http->hold, n_bytes, &http->body_refusal))
        g_string_append_len(http->body, bytes, (gssize)n_bytes);
    return 0;
}

static int on_end(http_parser *parser) {
    SkepHttp *http = parser->data;
    http->is_complete = true;
    http->keeps_alive = http_should_keep_alive(parser) && !parser->upgrade;
    http_parser_pause(parser, 1);
    return 0;
}

static bool parse_until(SkepHttp *http, const bool *is_done, GError **error) {
    static const http_parser_settings callbacks = {.on_url = on_target,
                                                   .on_header_field = on_name,
                                                   .on_header_value = on_value,
                                                   .on_headers_complete = on_head,
                                                   .on_body = on_body,
                                                   .on_message_complete = on_end};
    http_parser_pause(&http->parser, 0);
    while (!*is_done) {
        size_t n_bytes = 0;
        const char *bytes = (const char *)skep_stream_peek(http->stream, &n_bytes);
        if (n_bytes == 0)
            return skep_fail(error, SKEP_ERROR_IO, "The connection ended in the middle of a message");
        skep_stream_skip(http->stream, http_parser_execute(&http->parser, &callbacks, bytes, n_bytes));
        enum http_errno fault = HTTP_PARSER_ERRNO(&http->parser);
        if (fault == HPE_HEADER_OVERFLOW)
            return skep_fail(error, SKEP_ERROR_LIMIT, "The HTTP headers are larger than %d bytes",
                             HTTP_MAX_HEADER_SIZE);
        if (fault != HPE_OK && fault != HPE_PAUSED)
            return skep_fail(error, SKEP_ERROR_CORRUPT, "Malformed HTTP %s: %s",
                             http->parser.type == HTTP_REQUEST ? "request" : "reply",
                             http_errno_description(fault));
    }
    return true;
}

static bool read_head(SkepHttp *http, enum http_parser_type type, GError **error) {
    GString **strings[] = {&http->body, &http->reply_headers, &http->target, &http->name, &http->value};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = g_string_new(NULL);
    http->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    http_parser_init(&http->parser, type);
    http->parser.data = http;
    return parse_until(http, &http->has_head, error);
}

bool skep_http_read_reply(SkepHttp *http, size_t max_bytes, GError **error) {
    http->max_body_bytes = max_bytes;
    return read_head(http, HTTP_RESPONSE, error) && parse_until(http, &http->is_complete, error);
}

bool skep_http_read_head(SkepHttp *http, GError **error) {
    if (!read_head(http, HTTP_REQUEST, error))
        return false;
    http->method = http_method_str(http->parser.method);
    const char *query = strchrnul(http->target->str, '?');
    http->path = g_strndup(http->target->str, query - http->target->str);
    http->query = g_uri_parse_params(*query ? query + 1 : query, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
    return http->query ||
           skep_fail(error, SKEP_ERROR_CORRUPT, "Malformed HTTP request: its query does not decode");
}

bool skep_http_read_body(SkepHttp *http, size_t max_bytes, GError **error) {
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    http->max_body_bytes = max_bytes;
    return (!skep_http_header(http, "expect") ||
            skep_stream_write(http->stream, go_on, strlen(go_on), "", 0, error)) &&
           parse_until(http, &http->is_complete, error);
}

const char *skep_http_header(const SkepHttp *http, const char *name) {
    return g_hash_table_lookup(http->headers, name);
}

void skep_http_add_header(SkepHttp *http, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(http->reply_headers, "%s: %s\r\n", name, value);
}

static bool wants_body(const SkepHttp *http) {
    return g_strcmp0(http->method, "HEAD") != 0;
}

static bool send_head(SkepHttp *http, enum http_status status, const char *content_type, const void *body,
                      size_t n_bytes, GError **error) {
    g_autofree char *head =
        g_strdup_printf("HTTP/1.1 %d %s\r\nContent-Type: %s\r\n"
                        "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n%s%s\r\n",
                        status, http_status_str(status), content_type,
                        http->keeps_alive ? "" : "Connection: close\r\n", http->reply_headers->str);
    return skep_stream_write(http->stream, head, strlen(head), body, wants_body(http) ? n_bytes : 0, error);
}

bool skep_http_reply(SkepHttp *http, enum http_status status, const char *content_type, const void *body,
                     size_t n_bytes, GError **error) {
    skep_http_add_header(http, "Content-Length", "%zu", n_bytes);
    return send_head(http, status, content_type, body, n_bytes, error);
}

/* Before HTTP/1.1, only closing the connection can end such a reply. */
static bool takes_chunks(const SkepHttp *http) {
    return http->parser.http_major == 1 && http->parser.http_minor >= 1;
}

bool skep_http_begin_parts(SkepHttp *http, const char *content_type, GError **error) {
    if (takes_chunks(http))
        skep_http_add_header(http, "Transfer-Encoding", "chunked");
    else
        http->keeps_alive = false;
    return send_head(http, HTTP_STATUS_OK, content_type, "", 0, error);
}

bool skep_http_send_part(SkepHttp *http, const void *bytes, size_t n_bytes, GError **error) {
    if (!wants_body(http))
        return true;
    if (!takes_chunks(http))
        return skep_stream_write(http->stream, "", 0, bytes, n_bytes, error);
    g_autofree char *size = g_strdup_printf("%zx\r\n", n_bytes);
    return skep_stream_write(http->stream, size, strlen(size), bytes, n_bytes, error) &&
           skep_stream_write(http->stream, "\r\n", 2, "", 0, error);
}
