/* Keeps GIO's header out of the many files that include the environment's. */
#include "common/environment.h"

#include "common/error.h"

#include <gio/gio.h>

bool skep_environment_check_cancelled(const SkepEnvironment *environment, GError **error) {
    return !g_cancellable_is_cancelled(environment->cancellable) ||
           skep_fail(error, SKEP_ERROR_CANCELLED, "The query was cancelled");
}
