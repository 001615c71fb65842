/* HiveServer2's HTTP mode: each call is one POST. */
#pragma once

#include "thrift/door.h"
#include "thrift/stream.h"

/* As skep_conversation_serve(). */
bool skep_http_calls_serve(SkepVisit *visit, SkepStream *stream, GError **error);
