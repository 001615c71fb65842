/* Where a bucket is and how to sign for it, from Hadoop's fs.s3a keys or else AWS's variables. */
#include "storage/fs/s3/s3.h"

#include "storage/fs/settings.h"

#define DEFAULT_REGION "us-east-1"
#define DEFAULT_RETRIES 7

static GMutex regions_lock;
static GHashTable *regions; /* by bucket; the values are interned */

static const char *option(const char *bucket, const char *key) {
    const char *own = skep_fs_setting("fs.s3a.bucket.%s.%s", bucket, key);
    return own ? own : skep_fs_setting("fs.s3a.%s", key);
}

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

bool skep_s3_learn_region(const SkepS3Bucket *bucket, const char *region) {
    if (!region || g_str_equal(region, bucket->region) ||
        !g_regex_match_simple("^[a-z0-9-]{1,40}\\z", region, 0, 0))
        return false;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&regions_lock);
    if (!regions)
        regions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert(regions, g_strdup(bucket->name), (char *)g_intern_string(region));
    return true;
}

static const char *find_region(const char *name) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&regions_lock);
    const char *region =
        either(regions ? g_hash_table_lookup(regions, name) : NULL, option(name, "endpoint.region"));
    region =
        either(region, either(skep_fs_setting("env:AWS_REGION"), skep_fs_setting("env:AWS_DEFAULT_REGION")));
    return either(region, DEFAULT_REGION);
}

static bool is_option(const char *bucket, const char *key, const char *value) {
    return g_ascii_strcasecmp(either(option(bucket, key), ""), value) == 0;
}

static bool find_endpoint(SkepS3Bucket *bucket, SkepArena *arena, GError **error) {
    const char *name = bucket->name;
    const char *variable =
        either(skep_fs_setting("env:AWS_ENDPOINT_URL_S3"), skep_fs_setting("env:AWS_ENDPOINT_URL"));
    const char *endpoint = either(option(name, "endpoint"), variable);
    if (!endpoint || g_str_equal(endpoint, "s3.amazonaws.com"))
        endpoint = skep_arena_printf(arena, "s3.%s.amazonaws.com%s", bucket->region,
                                     g_str_has_prefix(bucket->region, "cn-") ? ".cn" : "");
    if (!strstr(endpoint, "://"))
        endpoint = skep_arena_printf(arena, "%s://%s",
                                     is_option(name, "connection.ssl.enabled", "false") ? "http" : "https",
                                     endpoint);
    g_autofree char *host = NULL, *path = NULL;
    int port;
    bucket->scheme = g_uri_peek_scheme(endpoint);
    if (!g_uri_split(endpoint, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, &path, NULL, NULL, NULL) ||
        !host || !*host || strlen(path) > 1 ||
        (g_strcmp0(bucket->scheme, "http") != 0 && g_strcmp0(bucket->scheme, "https") != 0))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "The S3 endpoint '%s' is not like https://host:port",
                         endpoint);
    /* A name with a dot would not match the certificate, and an address can have no name before it. */
    bool is_in_path = is_option(name, "path.style.access", "true") || g_hostname_is_ip_address(host) ||
                      g_str_equal(host, "localhost") ||
                      name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")];
    const char *authority = strstr(endpoint, "://") + strlen("://");
    bucket->host = skep_arena_printf(arena, "%s%s%.*s", is_in_path ? "" : name, is_in_path ? "" : ".",
                                     (int)strcspn(authority, "/"), authority);
    bucket->path_start = is_in_path ? skep_arena_printf(arena, "/%s", name) : "";
    return true;
}

static bool find_credentials(SkepS3Bucket *bucket, GError **error) {
    const char *providers = either(option(bucket->name, "aws.credentials.provider"), "");
    if (strstr(providers, "AssumedRole"))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "The S3 credentials provider %s is not supported: give that role's keys", providers);
    bool may_be_anonymous = strstr(providers, "Anonymous");
    if (may_be_anonymous && !strchr(providers, ','))
        return true;
    /* A token goes only with the keys that it was issued for. */
    bool has_own_keys = skep_fs_setting("fs.s3a.bucket.%s.access.key", bucket->name);
    if ((bucket->access_key = option(bucket->name, "access.key"))) {
        bucket->secret_key = option(bucket->name, "secret.key");
        bucket->token = has_own_keys ? skep_fs_setting("fs.s3a.bucket.%s.session.token", bucket->name)
                                     : option(bucket->name, "session.token");
    } else if ((bucket->access_key = skep_fs_setting("env:AWS_ACCESS_KEY_ID"))) {
        bucket->secret_key = skep_fs_setting("env:AWS_SECRET_ACCESS_KEY");
        bucket->token = skep_fs_setting("env:AWS_SESSION_TOKEN");
    }
    return bucket->secret_key || (may_be_anonymous && !bucket->access_key) ||
           skep_fail(error, SKEP_ERROR_DENIED,
                     "There are no keys for s3a://%s: give the server fs.s3a.access.key and "
                     "fs.s3a.secret.key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
                     bucket->name);
}

static bool find_encryption(SkepS3Bucket *bucket, GError **error) {
    static const char *const algorithms[][2] = {
        {"AES256", "AES256"}, {"SSE-S3", "AES256"}, {"SSE-KMS", "aws:kms"}, {"DSSE-KMS", "aws:kms:dsse"}};
    const char *wanted = either(option(bucket->name, "encryption.algorithm"),
                                option(bucket->name, "server-side-encryption-algorithm"));
    for (size_t i = 0; wanted && i < G_N_ELEMENTS(algorithms); i++)
        if (g_ascii_strcasecmp(wanted, algorithms[i][0]) == 0)
            bucket->encryption = algorithms[i][1];
    if (bucket->encryption && strstr(bucket->encryption, "kms"))
        bucket->encryption_key = either(option(bucket->name, "encryption.key"),
                                        option(bucket->name, "server-side-encryption.key"));
    return !wanted || bucket->encryption ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                     "fs.s3a.encryption.algorithm=%s is not supported, only AES256, SSE-KMS and DSSE-KMS",
                     wanted);
}

bool skep_s3_find_bucket(const char *path, SkepArena *arena, SkepS3Bucket *out, GError **error) {
    size_t start = strlen("s3a://");
    const char *name = skep_arena_strndup(arena, path + start, skep_fs_root_length(path) - start);
    const char *retries = option(name, "retry.limit");
    *out = (SkepS3Bucket){.name = name,
                          .region = find_region(name),
                          .max_retries =
                              retries ? (uint32_t)g_ascii_strtoull(retries, NULL, 10) : DEFAULT_RETRIES};
    return find_credentials(out, error) && find_endpoint(out, arena, error) && find_encryption(out, error);
}
