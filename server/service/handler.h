/* Answers TCLIService's calls for one connection. */
#pragma once

#include "server/service/service.h"
#include "thrift/conversation.h"

typedef struct {
    SkepService *service;
    uint64_t connection; /* a number that no other connection has had */
} SkepLink;

/* A SkepHandlerFactory whose data is a SkepLink. */
HsCliHandler *skep_handler_new(const char *user, void *link);
