/* The file is opened for each line, so another program may move it away at any time. */
#include "server/auth/audit.h"

#include "planner/parser/lexer.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_TEXT_BYTES ((size_t)1 << 20)
#define MAX_FIELD_BYTES 4096
#define MASK "***"

struct SkepAudit {
    char *path;
    size_t max_bytes;
    int64_t n_old_files;
    GMutex lock;
};

/* Masking */

static bool is_symbol(const SkepToken *token, const char *text) {
    return token->kind == SKEP_TOKEN_SYMBOL && g_str_equal(token->text, text);
}

/* All that follows SET key= is the value, and it need not be SQL. */
static char *mask_setting(const char *text, const SkepToken *set) {
    const char *equals = strchr(text + set->end, '=');
    if (!equals || !skep_suggests_secret(text + set->end))
        return NULL;
    return g_strdup_printf("%.*s=" MASK, (int)(equals - text), text);
}

/* A value is one or more strings, or all the rest if its quote is not closed. */
static char *mask_properties(const char *text, const SkepToken *tokens) {
    g_autoptr(GString) masked = g_string_new(NULL);
    size_t copied = 0;
    for (const SkepToken *key = tokens; key->kind != SKEP_TOKEN_END; key++) {
        const SkepToken *value = key + 2, *after = value;
        if (key->kind != SKEP_TOKEN_STRING || key->start < copied || !is_symbol(key + 1, "=") ||
            !(skep_suggests_secret(key->text) ||
              (value->kind == SKEP_TOKEN_STRING && strcasestr(value->text, "password="))))
            continue;
        while (after->kind == SKEP_TOKEN_STRING)
            after++;
        if (after == value && after->kind != SKEP_TOKEN_END)
            continue;
        g_string_append(g_string_append_len(masked, text + copied, (gssize)(key[1].end - copied)),
                        "'" MASK "'");
        copied = after->kind == SKEP_TOKEN_END ? strlen(text) : after[-1].end;
    }
    return copied ? g_strconcat(masked->str, text + copied, NULL) : NULL;
}

char *skep_mask_secrets(const char *text, size_t max_bytes, bool *has_secret) {
    g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, max_bytes));
    char *masked = NULL;
    if (skep_suggests_secret(start)) {
        g_autoptr(SkepArena) arena = skep_arena_new();
        g_autoptr(GError) ignored = NULL;
        g_autoptr(GArray) tokens = skep_lex(arena, start, &ignored);
        const SkepToken *first = &g_array_index(tokens, SkepToken, 0);
        masked = first->kind == SKEP_TOKEN_WORD && g_str_equal(first->text, "set")
                     ? mask_setting(start, first)
                     : mask_properties(start, first);
    }
    if (has_secret)
        *has_secret = masked;
    return masked ? masked : g_steal_pointer(&start);
}

bool skep_may_show_error(const GError *error, bool has_secret) {
    return !has_secret || g_error_matches(error, SKEP_ERROR, SKEP_ERROR_DENIED);
}

/* The file */

static void rotate(const SkepAudit *audit) {
    for (int64_t i = audit->n_old_files; i > 0; i--) {
        g_autofree char *from = i > 1 ? g_strdup_printf("%s.%ld", audit->path, i - 1) : g_strdup(audit->path);
        g_autofree char *to = g_strdup_printf("%s.%ld", audit->path, i);
        rename(from, to); /* most are missing at first */
    }
}

static bool append(SkepAudit *audit, const char *line, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&audit->lock);
    int fd = open(audit->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    size_t length = strlen(line);
    struct stat info = {0};
    bool ok = (fd >= 0 && write(fd, line, length) == (ssize_t)length && fstat(fd, &info) == 0) ||
              skep_fail_errno(error, "Cannot write the audit log %s", audit->path);
    if (fd >= 0)
        close(fd);
    if (ok && audit->max_bytes && (size_t)info.st_size >= audit->max_bytes)
        rotate(audit);
    return ok;
}

SkepAudit *skep_audit_new(const char *path, const SkepConf *conf, GError **error) {
    SkepAudit *audit = g_new(SkepAudit, 1);
    *audit = (SkepAudit){.path = g_strdup(path),
                         .max_bytes = skep_conf_bytes(conf, "skep.audit.log.size"),
                         .n_old_files = skep_conf_int(conf, "skep.audit.log.files")};
    g_mutex_init(&audit->lock);
    if (!append(audit, "", error))
        g_clear_pointer(&audit, skep_audit_free);
    return audit;
}

void skep_audit_free(SkepAudit *audit) {
    g_mutex_clear(&audit->lock);
    g_free(audit->path);
    g_free(audit);
}

static void put(json_t *record, const char *key, const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, (gssize)strnlen(text, MAX_FIELD_BYTES)) : NULL;
    if (valid)
        json_object_set_new(record, key, json_string(valid));
}

static const char *outcome_of(const GError *error) {
    return !error                                                     ? "ok"
           : g_error_matches(error, SKEP_ERROR, SKEP_ERROR_DENIED)    ? "denied"
           : g_error_matches(error, SKEP_ERROR, SKEP_ERROR_CANCELLED) ? "cancelled"
                                                                      : "failed";
}

void skep_audit_record(SkepAudit *audit, const SkepAuditEvent *event) {
    if (!audit)
        return;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format_iso8601(now);
    bool has_secret = false;
    g_autofree char *text = event->text ? skep_mask_secrets(event->text, MAX_TEXT_BYTES, &has_secret) : NULL;
    json_auto_t *record = json_object();
    put(record, "time", time);
    put(record, "event", event->kind);
    put(record, "login", event->who.login);
    put(record, "user", event->who.user);
    put(record, "address", event->who.address);
    put(record, "database", event->database);
    put(record, "query_id", event->query_id);
    put(record, "outcome", outcome_of(event->error));
    if (event->error && skep_may_show_error(event->error, has_secret))
        put(record, "error", event->error->message);
    if (text)
        json_object_set_new(record, "text", json_string(text));
    if (text && strlen(event->text) > MAX_TEXT_BYTES)
        json_object_set_new(record, "text_bytes", json_integer((json_int_t)strlen(event->text)));
    g_autofree char *json = json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_autofree char *line = g_strconcat(json, "\n", NULL);
    g_autoptr(GError) error = NULL;
    if (!append(audit, line, &error))
        g_printerr("skep: %s; it lacks %s", error->message, line);
}
