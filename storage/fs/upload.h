/* Writing a remote file in parts, each sent while the next is written. The calls are those of a SkepOutput.
 */
#pragma once

#include "storage/fs/fs.h"

typedef struct SkepUpload SkepUpload;

SkepUpload *skep_upload_new(const char *path);
bool skep_upload_write(void *upload, const void *bytes, size_t n_bytes, GError **error);
bool skep_upload_seal(SkepUpload *upload, GError **error);
bool skep_upload_finish(SkepUpload *upload, GError **error);
void skep_upload_free(SkepUpload *upload);
