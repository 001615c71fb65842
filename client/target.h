/* Where a server is and how to log in to it: the content of a jdbc:hive2:// URL. */
#pragma once

#include "common/error.h"

#define SKEP_MAX_FETCH_ROWS 1000000

/* Start with all zeros, which is SASL PLAIN to localhost:10000. It owns its strings. */
typedef struct {
    char *host;
    int port; /* 0 is 10000, or 10001 over HTTP */
    char *database, *user, *password;
    char *proxy_user; /* the other user to act as */

    bool uses_zookeeper; /* so the host is a quorum: HOST[:PORT],... */
    char *zookeeper_namespace;

    bool uses_tls;
    bool trusts_any_server; /* so neither the certificate nor its host name is checked */
    char *ca_file;          /* PEM or PKCS #12, in place of the system's authorities */
    char *ca_password;

    bool skips_sasl;
    bool uses_http;
    char *http_path;  /* NULL is cliservice */
    char *principal;  /* the server's, for Kerberos; _HOST in it stands for the host */
    char *protection; /* the least that Kerberos must give: auth, auth-int or auth-conf */

    int connect_seconds; /* for connecting and logging in; 0 is 60 */
    int reply_seconds;   /* of silence in any later call, after which the connection is broken; 0 is never */
    int fetch_rows;      /* 0 is 10,000 */

    GPtrArray *session_pairs; /* key, value, key, value..., for OpenSession */
} SkepTarget;

void skep_target_clear(SkepTarget *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepTarget, skep_target_clear)
void skep_target_copy(const SkepTarget *from, SkepTarget *to);

/* Sets what the URL gives, and leaves the rest:
 *     [jdbc:hive2://]host[:port][/database][;option=value...][?setting=value;...][#variable=value;...] */
bool skep_target_parse_url(SkepTarget *target, const char *url, GError **error);

/* The host[:port] of such a URL. */
bool skep_target_parse_authority(SkepTarget *target, const char *authority, GError **error);

/* One option, by its name in such a URL and in any letter case: user, password, ssl, sslTrustStore,
 * trustStorePassword, sslVerify, auth, transportMode, httpPath, principal, saslQop, loginTimeout,
 * socketTimeout, fetchSize, hive.server2.proxy.user, serviceDiscoveryMode, zooKeeperNamespace; also host,
 * port and database. An unknown name is SKEP_ERROR_UNSUPPORTED, and a bad value SKEP_ERROR_SYNTAX. */
bool skep_target_set(SkepTarget *target, const char *name, const char *value, GError **error);

/* As --hiveconf and --hivevar. */
void skep_target_add_setting(SkepTarget *target, const char *key, const char *value);
void skep_target_add_variable(SkepTarget *target, const char *name, const char *value);

/* These fill in the defaults. */
const char *skep_target_host(const SkepTarget *target);
int skep_target_port(const SkepTarget *target);
