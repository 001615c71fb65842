/* The web console, /metrics and /health. */
#pragma once

#include "thrift/door.h"
#include "thrift/http.h"

/* For SkepVisit, whose data is then a SkepLink. */
bool skep_console_answer(SkepVisit *visit, SkepHttp *http, GError **error);
