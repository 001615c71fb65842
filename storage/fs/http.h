/* One HTTP request to a storage service, on connections that the process keeps. Safe from any thread. */
#pragma once

#include "common/error.h"

#include <curl/curl.h>

typedef struct {
    const char *method, *url; /* the URL is sent as it is, and no redirect is followed */
    const GPtrArray *headers; /* of "Name: value"; may be NULL */
    const void *body;
    size_t n_body_bytes;
    /* If set, the body of a 2xx answer goes here, and must fit. */
    void *out;
    size_t n_out_bytes;
    void (*prepare)(CURL *curl, void *data); /* optional: sets more options */
    void *data;
} SkepRestRequest;

typedef struct {
    long status;
    GString *body;       /* unless it went to `out` */
    size_t n_out_bytes;  /* that did */
    GHashTable *headers; /* by name in lower case; of several, the last */
    bool is_transient;   /* after a failure: the cause may pass, as a lost connection may */
    bool was_sent;       /* likewise: the server may have acted on it */
} SkepRestAnswer;

/* One attempt. It fails only if no whole answer came. `answer` starts as zeros, and may be used again. */
bool skep_rest_send(const SkepRestRequest *request, SkepRestAnswer *answer, GError **error);
const char *skep_rest_header(const SkepRestAnswer *answer, const char *name);
void skep_rest_answer_clear(SkepRestAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepRestAnswer, skep_rest_answer_clear)

/* A request whose body is sent a part at a time, by one thread at a time. */
typedef struct SkepRestStream SkepRestStream;

/* The request's own body is not sent. */
SkepRestStream *skep_rest_stream_new(const SkepRestRequest *request, GError **error);
/* The answer's status stays 0 until the server has given one, which it may do before the last part. */
bool skep_rest_stream_send(SkepRestStream *stream, const void *bytes, size_t n_bytes, bool is_last,
                           SkepRestAnswer *answer, GError **error);
/* Breaks the connection, if it is not finished. */
void skep_rest_stream_free(SkepRestStream *stream);

/* Sleeps before retry number `n_failures`, from 1: a random time around a base that doubles, up to a cap. */
void skep_rest_back_off(uint32_t n_failures, int64_t base_millis, int64_t max_millis);
