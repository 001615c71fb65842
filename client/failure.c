/* A GError domain whose code is Hive's number, and whose private part is the SQLSTATE. */
#include "client/failure.h"

#include <string.h>

#define SQLSTATE_LENGTH 5

typedef struct {
    char sqlstate[SQLSTATE_LENGTH + 1];
} SkepFailurePrivate;

static void skep_failure_private_init(SkepFailurePrivate *details) {
    *details = (SkepFailurePrivate){"HY000"};
}

static void skep_failure_private_copy(const SkepFailurePrivate *from, SkepFailurePrivate *to) {
    *to = *from;
}

static void skep_failure_private_clear(SkepFailurePrivate *details G_GNUC_UNUSED) {}

GQuark skep_failure_quark(void);
G_DEFINE_EXTENDED_ERROR(SkepFailure, skep_failure)

bool skep_failure_set(GError **error, const char *sqlstate, int number, const char *format, ...) {
    va_list args;
    va_start(args, format);
    GError *failure = g_error_new_valist(skep_failure_quark(), number, format, args);
    va_end(args);
    if (sqlstate && strlen(sqlstate) == SQLSTATE_LENGTH &&
        strspn(sqlstate, G_CSET_A_2_Z G_CSET_DIGITS) == SQLSTATE_LENGTH)
        memcpy(skep_failure_get_private(failure)->sqlstate, sqlstate, SQLSTATE_LENGTH);
    g_propagate_error(error, failure);
    return false;
}

bool skep_failure_classify(GError **error, const char *sqlstate) {
    if (!error || !*error || (*error)->domain == skep_failure_quark())
        return false;
    g_autoptr(GError) cause = g_steal_pointer(error);
    g_autofree char *message = g_utf8_make_valid(cause->message, -1);
    return skep_failure_set(error, sqlstate, 0, "%s", message);
}

const char *skep_failure_sqlstate(const GError *error) {
    return error->domain == skep_failure_quark() ? skep_failure_get_private(error)->sqlstate
                                                 : skep_error_sqlstate(error);
}

int skep_failure_number(const GError *error) {
    return error->domain == skep_failure_quark() ? error->code : 0;
}
