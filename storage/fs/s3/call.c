/* One call of S3's REST API: Signature Version 4, retries, and errors. libcurl can sign too, but Debian 12's
 * does not put a query in canonical form. */
#include "storage/fs/s3/s3.h"

#include <libxml/parser.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#define FIRST_RETRY_MILLIS 100
#define MAX_RETRY_MILLIS 20000
#define MAX_REGION_CHANGES 2

typedef struct {
    const char *name, *value;
} Header;

static const char *to_hex(const unsigned char digest[SHA256_DIGEST_LENGTH], SkepArena *arena) {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++) {
        text[2 * i] = "0123456789abcdef"[digest[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[digest[i] & 15];
    }
    return skep_arena_strndup(arena, text, sizeof text - 1);
}

static const char *hash(const void *bytes, size_t n_bytes, SkepArena *arena) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return to_hex(SHA256(bytes ? bytes : "", n_bytes, digest), arena);
}

char *skep_s3_escape_path(const char *path) {
    return g_uri_escape_string(path, "/", FALSE);
}

static const char *query_text(const char *const *pairs, SkepArena *arena) {
    const char *text = "";
    for (; pairs && *pairs; pairs += 2) {
        g_autofree char *value = pairs[1] ? g_uri_escape_string(pairs[1], NULL, FALSE) : NULL;
        if (value)
            text = skep_arena_printf(arena, "%s%s%s=%s", text, *text ? "&" : "", pairs[0], value);
    }
    return text;
}

static void add_headers(GArray *headers, const char *const *pairs) {
    for (; pairs && *pairs; pairs += 2)
        if (pairs[1])
            g_array_append_val(headers, ((Header){pairs[0], pairs[1]}));
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Header *)a)->name, ((const Header *)b)->name);
}

/* Runs of spaces count as one. */
static void append_canonical(GString *out, const char *value) {
    for (const char *c = value; *c; c++)
        if (*c != ' ' || c[1] != ' ')
            g_string_append_c(out, *c);
}

/* `start` is the canonical request, up to its headers. */
static char *authorization(const SkepS3Bucket *bucket, const char *start, const GArray *headers,
                           const char *time, const char *body_hash, SkepArena *arena) {
    g_autoptr(GString) request = g_string_new(start);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < headers->len; i++) {
        const Header *header = &g_array_index(headers, Header, i);
        g_string_append_printf(request, "%s:", header->name);
        append_canonical(request, header->value);
        g_string_append_c(request, '\n');
        g_string_append_printf(names, "%s%s", i ? ";" : "", header->name);
    }
    g_string_append_printf(request, "\n%s\n%s", names->str, body_hash);
    const char *day = skep_arena_strndup(arena, time, strlen("YYYYMMDD"));
    const char *scope = skep_arena_printf(arena, "%s/%s/s3/aws4_request", day, bucket->region);
    const char *chain[] = {day, bucket->region, "s3", "aws4_request",
                           skep_arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
                                             hash(request->str, request->len, arena))};
    const char *secret = skep_arena_printf(arena, "AWS4%s", bucket->secret_key);
    unsigned char keys[G_N_ELEMENTS(chain)][SHA256_DIGEST_LENGTH];
    for (size_t i = 0; i < G_N_ELEMENTS(chain); i++)
        HMAC(EVP_sha256(), i ? (const void *)keys[i - 1] : secret,
             i ? SHA256_DIGEST_LENGTH : (int)strlen(secret), (const unsigned char *)chain[i],
             strlen(chain[i]), keys[i], NULL);
    return g_strdup_printf("Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                           bucket->access_key, scope, names->str,
                           to_hex(keys[G_N_ELEMENTS(chain) - 1], arena));
}

static bool attempt(const SkepS3Call *call, const SkepS3Bucket *bucket, const char *body_hash,
                    SkepArena *arena, SkepRestAnswer *answer, GError **error) {
    g_autofree char *key =
        skep_s3_escape_path(call->is_on_bucket ? "/" : call->path + skep_fs_root_length(call->path));
    const char *query = query_text(call->query, arena);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(Header));
    add_headers(headers, SKEP_S3_PAIRS("host", bucket->host, "x-amz-content-sha256", body_hash, "x-amz-date",
                                       time, "x-amz-security-token", bucket->token));
    add_headers(headers, call->headers);
    if (call->makes_object)
        add_headers(headers,
                    SKEP_S3_PAIRS("x-amz-server-side-encryption", bucket->encryption,
                                  "x-amz-server-side-encryption-aws-kms-key-id", bucket->encryption_key));
    g_array_sort(headers, compare_names);

    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < headers->len; i++)
        g_ptr_array_add(lines, g_strconcat(g_array_index(headers, Header, i).name, ": ",
                                           g_array_index(headers, Header, i).value, NULL));
    if (bucket->access_key)
        g_ptr_array_add(lines, authorization(bucket,
                                             skep_arena_printf(arena, "%s\n%s%s\n%s\n", call->method,
                                                               bucket->path_start, key, query),
                                             headers, time, body_hash, arena));
    SkepRestRequest request = {.method = call->method,
                               .url =
                                   skep_arena_printf(arena, "%s://%s%s%s%s%s", bucket->scheme, bucket->host,
                                                     bucket->path_start, key, *query ? "?" : "", query),
                               .headers = lines,
                               .body = call->body,
                               .n_body_bytes = call->n_body_bytes,
                               .out = call->out,
                               .n_out_bytes = call->n_out_bytes};
    return skep_rest_send(&request, answer, error);
}

static void *start_parser(void *unused G_GNUC_UNUSED) {
    xmlInitParser();
    return NULL;
}

xmlDoc *skep_s3_parse(const SkepRestAnswer *answer, const char *root) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_parser, NULL);
    const char *start =
        answer->body->str + strspn(answer->body->str, " \r\n"); /* sent to keep a long call alive */
    g_autoptr(xmlDoc) document =
        *start ? xmlReadMemory(start, (int)strlen(start), NULL, NULL,
                               XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_NOCDATA)
               : NULL;
    return document && skep_s3_is_element(xmlDocGetRootElement(document), root) ? g_steal_pointer(&document)
                                                                                : NULL;
}

bool skep_s3_is_element(const xmlNode *node, const char *name) {
    return node && node->type == XML_ELEMENT_NODE && g_str_equal((const char *)node->name, name);
}

const char *skep_s3_text(const xmlNode *parent, const char *name) {
    for (const xmlNode *node = parent ? parent->children : NULL; node; node = node->next)
        if (skep_s3_is_element(node, name))
            return node->children && node->children->type == XML_TEXT_NODE
                       ? (const char *)node->children->content
                       : "";
    return NULL;
}

bool skep_s3_fail_answer(const char *verb, const char *path, GError **error) {
    return skep_fail(error, SKEP_ERROR_IO, "Cannot %s %s: the answer is not that of an S3 server", verb,
                     path);
}

typedef enum { VERDICT_DONE, VERDICT_FAILED, VERDICT_RETRY, VERDICT_OTHER_REGION } Verdict;

static Verdict judge(const SkepS3Call *call, const SkepS3Bucket *bucket, const SkepRestAnswer *answer,
                     GError **error) {
    long status = answer->status;
    /* A copy, or the end of an upload, may fail after it has answered 200. */
    bool may_fail_late = !g_str_equal(call->method, "GET") && answer->body->len;
    if (status / 100 == 2 && !may_fail_late)
        return VERDICT_DONE;
    g_autoptr(xmlDoc) document = skep_s3_parse(answer, "Error");
    const xmlNode *root = document ? xmlDocGetRootElement(document) : NULL;
    const char *code = skep_s3_text(root, "Code"), *message = skep_s3_text(root, "Message");
    if (status / 100 == 2 ? !root
                          : (status == call->tolerated[0] || status == call->tolerated[1]) &&
                                g_strcmp0(code, "NoSuchBucket") != 0)
        return VERDICT_DONE;
    if (!message)
        message =
            status == 403 ? "access is denied; check the keys, and the bucket's policy" : "no cause is given";
    skep_set_error(error, status == 403 ? SKEP_ERROR_DENIED : SKEP_ERROR_IO, SKEP_NO_POS,
                   "%.300s (%s%sHTTP %ld)", message, code ? code : "", code ? ", " : "", status);
    const char *region = skep_rest_header(answer, "x-amz-bucket-region");
    if ((status == 301 || status == 307 || status == 400) &&
        skep_s3_learn_region(bucket, region ? region : skep_s3_text(root, "Region")))
        return VERDICT_OTHER_REGION;
    static const char *const passing[] = {"RequestTimeout",   "ConditionalRequestConflict",
                                          "OperationAborted", "InternalError",
                                          "SlowDown",         NULL};
    bool may_pass = status == 408 || status == 429 || (status >= 500 && status != 501 && status != 507) ||
                    (code && g_strv_contains(passing, code));
    return may_pass ? VERDICT_RETRY : VERDICT_FAILED;
}

bool skep_s3_call(const SkepS3Call *call, SkepRestAnswer *answer, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char *body_hash = hash(call->body, call->n_body_bytes, arena); /* which the server checks */
    for (uint32_t n_failures = 0, n_moves = 0;;) {
        SkepS3Bucket bucket;
        if (!skep_s3_find_bucket(call->path, arena, &bucket, error))
            return false;
        g_autoptr(GError) failure = NULL;
        Verdict verdict = attempt(call, &bucket, body_hash, arena, answer, &failure)
                              ? judge(call, &bucket, answer, &failure)
                          : answer->is_transient ? VERDICT_RETRY
                                                 : VERDICT_FAILED;
        if (verdict == VERDICT_DONE)
            return true;
        if (verdict == VERDICT_RETRY && n_failures < bucket.max_retries)
            skep_rest_back_off(++n_failures, FIRST_RETRY_MILLIS, MAX_RETRY_MILLIS);
        else if (verdict != VERDICT_OTHER_REGION || ++n_moves > MAX_REGION_CHANGES)
            return skep_fail(error, failure->code, "Cannot %s %s%s: %s", call->verb, call->path,
                             n_failures ? skep_arena_printf(arena, " in %u attempts", n_failures + 1) : "",
                             failure->message);
    }
}
