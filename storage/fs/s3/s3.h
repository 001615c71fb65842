/* The inside of the S3 driver. An object is named by its path, "s3a://bucket/key". */
#pragma once

#include "storage/fs/driver.h"
#include "storage/fs/http.h"

#include <libxml/tree.h>

#define SKEP_S3_METADATA "x-amz-meta-"
/* A random number that an upload is given, and that its moves keep. */
#define SKEP_S3_ORIGIN "x-amz-meta-skep-origin"

/* bucket.c */

typedef struct {
    const char *name, *scheme, *host, *path_start;        /* the last is "/bucket" or empty */
    const char *region, *access_key, *secret_key, *token; /* no keys if it is anonymous */
    const char *encryption, *encryption_key;
    uint32_t max_retries;
} SkepS3Bucket;

bool skep_s3_find_bucket(const char *path, SkepArena *arena, SkepS3Bucket *out, GError **error);
/* Heeds what the service says of a bucket's region. Returns whether that is news. */
bool skep_s3_learn_region(const SkepS3Bucket *bucket, const char *region);

/* call.c */

typedef struct {
    const char *verb; /* for errors, as in "Cannot read PATH" */
    const char *method, *path;
    bool is_on_bucket;
    const char *const *query;   /* names, sorted, and values by turns, up to a NULL name; one whose value is
                                   NULL is left out */
    const char *const *headers; /* likewise, with names in lower case and in any order */
    bool makes_object;
    const void *body;
    size_t n_body_bytes;
    void *out;
    size_t n_out_bytes;
    long tolerated[2]; /* statuses besides 2xx that are no error */
} SkepS3Call;

#define SKEP_S3_PAIRS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Signs it, sends it, and tries again while the failure may pass. */
bool skep_s3_call(const SkepS3Call *call, SkepRestAnswer *answer, GError **error);
/* As in a URL, with its slashes. */
char *skep_s3_escape_path(const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
/* NULL unless the body is XML whose root has that name. */
xmlDoc *skep_s3_parse(const SkepRestAnswer *answer, const char *root);
bool skep_s3_is_element(const xmlNode *node, const char *name);
/* The text of a child element; NULL if there is none. Borrowed. */
const char *skep_s3_text(const xmlNode *parent, const char *name);
bool skep_s3_fail_answer(const char *verb, const char *path, GError **error);

/* listing.c */

uint64_t skep_s3_etag_digest(const char *etag);
/* The status is 200 or 404. */
bool skep_s3_head(const char *path, SkepRestAnswer *answer, GError **error);
SkepFileStatus skep_s3_status(const char *path, const SkepRestAnswer *head);
/* The first so many objects below a folder, with the markers of folders, whose paths end in a slash. */
bool skep_s3_objects(const char *folder, uint32_t max_objects, SkepArena *arena, SkepFileList *out,
                     GError **error);
bool skep_s3_stat(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error);
bool skep_s3_list(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out, GError **error);

/* multipart.c */

/* Returns the upload's id. */
char *skep_s3_begin_parts(const char *path, const char *const *headers, GError **error);
/* `call` has the part's bytes, or the headers that name its source. Returns its ETag. */
char *skep_s3_send_part(SkepS3Call call, const char *id, uint32_t number, GError **error);
/* `call` has the path, and perhaps a condition. */
bool skep_s3_end_parts(SkepS3Call call, const char *id, uint32_t n_parts, char *const *etags,
                       SkepRestAnswer *answer, GError **error);
void skep_s3_abort_parts(const char *path, const char *id);
/* Those below a folder, which a process that died may have left. */
void skep_s3_abort_all_parts(const char *folder);

/* move.c */

bool skep_s3_delete(const char *path, GError **error);
bool skep_s3_delete_all(SkepFileList objects, GError **error);
bool skep_s3_make_folder(const char *path, GError **error);
bool skep_s3_move(const char *from, const char *to, GError **error);
bool skep_s3_move_if_free(const char *from, const char *to, bool *is_taken, GError **error);
