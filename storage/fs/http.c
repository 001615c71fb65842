/* Each libcurl handle keeps its own connections, so idle handles are the pool. */
#include "storage/fs/http.h"

#include <string.h>

#define CONNECT_SECONDS 10L
#define STALL_SECONDS 200L /* a server may copy a large file before it says anything */
#define BUFFER_BYTES (512L << 10)
#define MAX_BODY_BYTES ((size_t)256 << 20)
#define POLL_MILLIS 1000
#define MAX_IDLE_HANDLES 64

static GMutex idle_lock;
static GQueue idle;

typedef struct {
    CURL *curl;
    const SkepRestRequest *request;
    SkepRestAnswer *answer;
    struct curl_slist *headers;
    char cause[CURL_ERROR_SIZE];
} Transfer;

struct SkepRestStream {
    Transfer transfer;
    SkepRestRequest request; /* its body is what is left of the current part */
    SkepRestAnswer answer;
    CURLM *driver;
    bool is_last, is_waiting;
};

static size_t take_header(char *bytes, size_t unit G_GNUC_UNUSED, size_t n_bytes, void *data) {
    const Transfer *transfer = data;
    const char *colon = memchr(bytes, ':', n_bytes);
    if (colon)
        g_hash_table_insert(transfer->answer->headers, g_ascii_strdown(bytes, colon - bytes),
                            g_strstrip(g_strndup(colon + 1, bytes + n_bytes - colon - 1)));
    return n_bytes;
}

static size_t take_body(char *bytes, size_t unit G_GNUC_UNUSED, size_t n_bytes, void *data) {
    const Transfer *transfer = data;
    SkepRestAnswer *answer = transfer->answer;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    if (!transfer->request->out || answer->status / 100 != 2)
        return g_string_append_len(answer->body, bytes, (gssize)n_bytes)->len > MAX_BODY_BYTES ? 0 : n_bytes;
    if (n_bytes > transfer->request->n_out_bytes - answer->n_out_bytes)
        return 0;
    memcpy((char *)transfer->request->out + answer->n_out_bytes, bytes, n_bytes);
    answer->n_out_bytes += n_bytes;
    return n_bytes;
}

static CURL *take_handle(void) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&idle_lock);
    return idle.length ? g_queue_pop_head(&idle) : curl_easy_init();
}

static void return_handle(CURL *curl) {
    curl_easy_reset(curl);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&idle_lock);
    g_queue_push_head(&idle, curl);
    if (idle.length > MAX_IDLE_HANDLES)
        curl_easy_cleanup(g_queue_pop_tail(&idle));
}

static struct curl_slist *list_headers(const SkepRestRequest *request) {
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    bool has_type = false;
    for (guint i = 0; request->headers && i < request->headers->len; i++) {
        list = curl_slist_append(list, request->headers->pdata[i]);
        has_type |=
            g_ascii_strncasecmp(request->headers->pdata[i], "content-type:", strlen("content-type:")) == 0;
    }
    return has_type ? list : curl_slist_append(list, "Content-Type: application/octet-stream");
}

static void set_options(Transfer *transfer) {
    CURL *curl = transfer->curl;
    const SkepRestRequest *request = transfer->request;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "skep/" SKEP_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL); /* or the file is parsed again for each connection */
    if (g_getenv("SSL_CERT_FILE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, g_getenv("SSL_CERT_FILE"));
    if (g_str_equal(request->method, "PUT") || g_str_equal(request->method, "POST")) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ? request->body : "");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->n_body_bytes);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (g_str_equal(request->method, "HEAD"))
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    if (request->prepare)
        request->prepare(curl, request->data);
}

static bool is_transient(CURLcode code) {
    return code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT || code == CURLE_PARTIAL_FILE ||
           code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
           code == CURLE_SSL_CONNECT_ERROR;
}

static bool begin(Transfer *transfer, GError **error) {
    SkepRestAnswer *answer = transfer->answer;
    skep_rest_answer_clear(answer);
    answer->body = g_string_new(NULL);
    answer->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!(transfer->curl = take_handle()))
        return skep_fail(error, SKEP_ERROR_IO, "libcurl cannot start");
    transfer->headers = list_headers(transfer->request);
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(transfer->curl, CURLOPT_ERRORBUFFER, transfer->cause);
    set_options(transfer);
    return true;
}

static bool end(Transfer *transfer, CURLcode code, GError **error) {
    SkepRestAnswer *answer = transfer->answer;
    long n_sent_bytes = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_easy_getinfo(transfer->curl, CURLINFO_REQUEST_SIZE, &n_sent_bytes);
    return_handle(g_steal_pointer(&transfer->curl));
    curl_slist_free_all(transfer->headers);
    answer->is_transient = is_transient(code);
    answer->was_sent = n_sent_bytes > 0;
    return code == CURLE_OK || skep_fail(error, SKEP_ERROR_IO, "%s",
                                         code == CURLE_WRITE_ERROR ? "The server sent more than was asked for"
                                         : *transfer->cause        ? transfer->cause
                                                                   : curl_easy_strerror(code));
}

bool skep_rest_send(const SkepRestRequest *request, SkepRestAnswer *answer, GError **error) {
    Transfer transfer = {.request = request, .answer = answer};
    return begin(&transfer, error) && end(&transfer, curl_easy_perform(transfer.curl), error);
}

static size_t give_body(char *out, size_t unit G_GNUC_UNUSED, size_t capacity, void *data) {
    SkepRestStream *stream = data;
    size_t n_bytes = MIN(capacity, stream->request.n_body_bytes);
    if (!n_bytes) {
        stream->is_waiting = !stream->is_last;
        return stream->is_last ? 0 : CURL_READFUNC_PAUSE;
    }
    memcpy(out, stream->request.body, n_bytes);
    stream->request.body = (const char *)stream->request.body + n_bytes;
    stream->request.n_body_bytes -= n_bytes;
    return n_bytes;
}

SkepRestStream *skep_rest_stream_new(const SkepRestRequest *request, GError **error) {
    SkepRestStream *stream = g_new(SkepRestStream, 1);
    *stream = (SkepRestStream){
        {.request = &stream->request, .answer = &stream->answer}, *request, .driver = curl_multi_init()};
    if (!begin(&stream->transfer, error)) {
        skep_rest_stream_free(stream);
        return NULL;
    }
    CURL *curl = stream->transfer.curl;
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, NULL);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, stream);
    curl_multi_add_handle(stream->driver, curl);
    return stream;
}

static bool end_stream(SkepRestStream *stream, CURLcode code, GError **error) {
    curl_multi_remove_handle(stream->driver, stream->transfer.curl);
    return end(&stream->transfer, code, error);
}

bool skep_rest_stream_send(SkepRestStream *stream, const void *bytes, size_t n_bytes, bool is_last,
                           SkepRestAnswer *answer, GError **error) {
    skep_rest_answer_clear(answer);
    if (!stream->transfer.curl)
        return skep_fail(error, SKEP_ERROR_IO, "The request has ended");
    stream->request.body = bytes;
    stream->request.n_body_bytes = n_bytes;
    stream->is_last = is_last;
    if (stream->is_waiting) {
        stream->is_waiting = false;
        curl_easy_pause(stream->transfer.curl, CURLPAUSE_CONT);
    }
    for (int n_left; curl_multi_perform(stream->driver, &n_left) == CURLM_OK && n_left;) {
        if (stream->is_waiting)
            return true;
        curl_multi_poll(stream->driver, NULL, 0, POLL_MILLIS, NULL);
    }
    const CURLMsg *message = curl_multi_info_read(stream->driver, &(int){0});
    bool ok = end_stream(stream, message ? message->data.result : CURLE_FAILED_INIT, error);
    *answer = stream->answer;
    stream->answer = (SkepRestAnswer){0};
    return ok;
}

void skep_rest_stream_free(SkepRestStream *stream) {
    if (stream->transfer.curl)
        end_stream(stream, CURLE_OK, NULL);
    curl_multi_cleanup(stream->driver);
    skep_rest_answer_clear(&stream->answer);
    g_free(stream);
}

const char *skep_rest_header(const SkepRestAnswer *answer, const char *name) {
    return answer->headers ? g_hash_table_lookup(answer->headers, name) : NULL;
}

void skep_rest_answer_clear(SkepRestAnswer *answer) {
    if (answer->body)
        g_string_free(answer->body, TRUE);
    g_clear_pointer(&answer->headers, g_hash_table_unref);
    *answer = (SkepRestAnswer){0};
}

void skep_rest_back_off(uint32_t n_failures, int64_t base_millis, int64_t max_millis) {
    double millis = (double)MIN(base_millis << MIN(n_failures - 1, 20), max_millis);
    g_usleep((gulong)(millis * g_random_double_range(0.5, 1.5) * G_TIME_SPAN_MILLISECOND));
}
