/* The error domain, and the table from codes to SQLSTATEs. */
#include "common/error.h"

#include <errno.h>

typedef struct {
    SkepPos pos;
} SkepErrorPrivate;

static void skep_error_private_init(SkepErrorPrivate *details) {
    details->pos = SKEP_NO_POS;
}

static void skep_error_private_copy(const SkepErrorPrivate *from, SkepErrorPrivate *to) {
    *to = *from;
}

static void skep_error_private_clear(SkepErrorPrivate *details G_GNUC_UNUSED) {}

G_DEFINE_EXTENDED_ERROR(SkepError, skep_error)

/* Class 08 is absent on purpose: connection pools discard a connection that reports it. */
static const struct {
    int code;
    const char *sqlstate;
} sqlstates[] = {
    {SKEP_ERROR_NO_TABLE, "42S02"},       {SKEP_ERROR_TABLE_EXISTS, "42S02"},
    {SKEP_ERROR_ARGUMENT_COUNT, "21000"}, {SKEP_ERROR_UNSUPPORTED, "0A000"},
    {SKEP_ERROR_LIMIT, "54000"},          {SKEP_ERROR_DATA, "22000"},
    {SKEP_ERROR_OVERFLOW, "22003"},       {SKEP_ERROR_CARDINALITY, "21000"},
    {SKEP_ERROR_CORRUPT, "XX001"},        {SKEP_ERROR_IO, "58030"},
    {SKEP_ERROR_MEMORY, "53200"},         {SKEP_ERROR_METASTORE, "58000"},
    {SKEP_ERROR_DENIED, "42501"},         {SKEP_ERROR_CANCELLED, "HY008"},
    {SKEP_ERROR_TIMEOUT, "HYT00"},        {SKEP_ERROR_INTERNAL, "XX000"},
};

bool skep_set_error(GError **error, int code, SkepPos pos, const char *format, ...) {
    if (!error)
        return false;
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SKEP_ERROR, code, format, args));
    va_end(args);
    skep_error_locate(error, pos);
    return false;
}

bool skep_fail_errno(GError **error, const char *format, ...) {
    const char *cause = g_strerror(errno);
    va_list args;
    va_start(args, format);
    g_autofree char *action = g_strdup_vprintf(format, args);
    va_end(args);
    return skep_fail(error, SKEP_ERROR_IO, "%s: %s", action, cause);
}

void skep_error_locate(GError **error, SkepPos pos) {
    if (error && *error && (*error)->domain == SKEP_ERROR && skep_error_pos(*error).line == 0)
        skep_error_get_private(*error)->pos = pos;
}

SkepPos skep_error_pos(const GError *error) {
    return error->domain == SKEP_ERROR ? skep_error_get_private(error)->pos : SKEP_NO_POS;
}

int skep_error_number(const GError *error) {
    return error->domain == SKEP_ERROR ? MIN(error->code, SKEP_ERROR_SEMANTIC) : SKEP_ERROR_SEMANTIC;
}

const char *skep_error_sqlstate(const GError *error) {
    if (error->domain != SKEP_ERROR)
        return "HY000";
    for (size_t i = 0; i < G_N_ELEMENTS(sqlstates); i++)
        if (sqlstates[i].code == error->code)
            return sqlstates[i].sqlstate;
    return "42000";
}
