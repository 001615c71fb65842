/* Which settings a session may change. */
#pragma once

#include "server/session.h"

/* `name` is as SET takes it. */
bool skep_authorize_setting(SkepSession *session, const char *name, GError **error);
