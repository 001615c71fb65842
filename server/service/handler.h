/* Answers TCLIService's calls for one connection. */
#pragma once

#include "thrift/conversation.h"

/* A SkepHandlerFactory whose data is the SkepService. Dropping the handler ends the connection's sessions. */
HsCliHandler *skep_handler_new(const char *user, void *service);
