/* The audit log: one line of JSON for each statement, metadata call, opened session and failed login. Safe
 * from any thread. */
#pragma once

#include "server/session.h"

typedef struct SkepAudit SkepAudit;

/* Fails if the file cannot be written. */
SkepAudit *skep_audit_new(const char *path, const SkepConf *conf, GError **error);
void skep_audit_free(SkepAudit *audit);

typedef struct {
    const char *kind; /* "statement", "login", or the name of a call */
    SkepIdentity who;
    const char *database, *query_id, *text; /* each may be NULL */
    const GError *error;                    /* NULL for success */
} SkepAuditEvent;

/* Does nothing if `audit` is NULL. The text's secrets are masked. */
void skep_audit_record(SkepAudit *audit, const SkepAuditEvent *event);

/* The start of a statement as valid UTF-8, without the values of settings and properties whose names suggest
 * a secret. `has_secret` may be NULL. */
char *skep_mask_secrets(const char *text, size_t max_bytes, bool *has_secret);
/* The error of a statement that has a secret may quote it, unless it is a denial. */
bool skep_may_show_error(const GError *error, bool has_secret);
