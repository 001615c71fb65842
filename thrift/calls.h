/* One call and its reply, on any transport. */
#pragma once

#include "thrift/door.h"
#include "thrift/guard.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsCliProcessor, g_object_unref)

HsCliProcessor *skep_processor_new(SkepVisit *visit, const SkepLogin *login);

/* Fails, having told the client why, if the message breaks the protocol or a limit. */
bool skep_call_answer(HsCliProcessor *processor, ThriftProtocol *protocol, GError **error);
/* Answers the next call with an exception. */
void skep_call_refuse(ThriftProtocol *protocol, const char *reason);
