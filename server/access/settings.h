/* Which settings a session may change. */
#pragma once

#include "server/session.h"

/* `name` is as SET takes it. */
bool skep_authorize_setting(SkepSession *session, const char *name, GError **error);
/* Whether a user without the admin role may change it. */
bool skep_setting_is_open_to_all(const char *key);
