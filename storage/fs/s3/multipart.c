/* Objects that are made of parts, sent or copied. None is visible until its upload has ended. */
#include "storage/fs/s3/s3.h"

static char *text_of_answer(const SkepS3Call *call, const SkepRestAnswer *answer, const char *root,
                            const char *name, GError **error) {
    g_autoptr(xmlDoc) document = skep_s3_parse(answer, root);
    const char *text = document ? skep_s3_text(xmlDocGetRootElement(document), name) : NULL;
    if (!text)
        skep_s3_fail_answer(call->verb, call->path, error);
    return g_strdup(text);
}

char *skep_s3_begin_parts(const char *path, const char *const *headers, GError **error) {
    g_auto(SkepRestAnswer) answer = {0};
    SkepS3Call call = {"write",
                       "POST",
                       path,
                       .query = SKEP_S3_PAIRS("uploads", ""),
                       .headers = headers,
                       .makes_object = true};
    return skep_s3_call(&call, &answer, error)
               ? text_of_answer(&call, &answer, "InitiateMultipartUploadResult", "UploadId", error)
               : NULL;
}

char *skep_s3_send_part(SkepS3Call call, const char *id, uint32_t number, GError **error) {
    g_auto(SkepRestAnswer) answer = {0};
    g_autofree char *number_text = g_strdup_printf("%u", number);
    call.verb = "write";
    call.method = "PUT";
    call.query = SKEP_S3_PAIRS("partNumber", number_text, "uploadId", id);
    if (!skep_s3_call(&call, &answer, error))
        return NULL;
    const char *etag = call.body ? skep_rest_header(&answer, "etag") : NULL;
    return etag ? g_strdup(etag) : text_of_answer(&call, &answer, "CopyPartResult", "ETag", error);
}

bool skep_s3_end_parts(SkepS3Call call, const char *id, uint32_t n_parts, char *const *etags,
                       SkepRestAnswer *answer, GError **error) {
    g_autoptr(GString) body = g_string_new("<CompleteMultipartUpload>");
    for (uint32_t i = 0; i < n_parts; i++) {
        g_autofree char *part = g_markup_printf_escaped(
            "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>", i + 1, etags[i]);
        g_string_append(body, part);
    }
    g_string_append(body, "</CompleteMultipartUpload>");
    call.verb = "write";
    call.method = "POST";
    call.query = SKEP_S3_PAIRS("uploadId", id);
    call.body = body->str;
    call.n_body_bytes = body->len;
    if (!skep_s3_call(&call, answer, error))
        return false;
    g_autofree char *etag =
        answer->status == 200 ? text_of_answer(&call, answer, "CompleteMultipartUploadResult", "ETag", error)
                              : NULL;
    return etag || answer->status != 200;
}

void skep_s3_abort_parts(const char *path, const char *id) {
    g_auto(SkepRestAnswer) answer = {0};
    skep_s3_call(&(SkepS3Call){"abandon", "DELETE", path, .query = SKEP_S3_PAIRS("uploadId", id)}, &answer,
                 NULL);
}

/* One page of them is more than a statement leaves. */
void skep_s3_abort_all_parts(const char *folder) {
    size_t root_length = skep_fs_root_length(folder);
    g_autofree char *prefix = g_strconcat(folder + root_length, "/", NULL);
    g_auto(SkepRestAnswer) answer = {0};
    SkepS3Call call = {"list", "GET", folder, .is_on_bucket = true,
                       .query = SKEP_S3_PAIRS("prefix", prefix + 1, "uploads", "")};
    g_autoptr(xmlDoc) page =
        skep_s3_call(&call, &answer, NULL) ? skep_s3_parse(&answer, "ListMultipartUploadsResult") : NULL;
    for (const xmlNode *node = page ? xmlDocGetRootElement(page)->children : NULL; node; node = node->next) {
        const char *key = skep_s3_text(node, "Key"), *id = skep_s3_text(node, "UploadId");
        g_autofree char *path = key && id && g_str_has_prefix(key, prefix + 1)
                                    ? g_strdup_printf("%.*s/%s", (int)root_length, folder, key)
                                    : NULL;
        if (path)
            skep_s3_abort_parts(path, id);
    }
}
