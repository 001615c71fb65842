/* What a worker tells the server about a user's function: a line of JSON, as the value of a call. */
#pragma once

#include "exec/extension/user_function.h"

/* The kernel of a function whose purpose is to inspect or to resolve. */
const SkepVector *skep_user_answer(const SkepCall *call, GError **error);

bool skep_user_read_manual(const char *answer, SkepUserManual *out, SkepArena *arena, GError **error);
bool skep_user_read_signature(const char *answer, const SkepUserCall *call, SkepUserShape shape,
                              SkepUserSignature *out, SkepArena *arena, GError **error);
