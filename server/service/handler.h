/* Answers TCLIService's calls for one connection. */
#pragma once

#include "server/service/service.h"
#include "thrift/door.h"

typedef struct {
    SkepService *service;
    uint64_t connection; /* a number that no other connection has had */
    const char *address;
    GCancellable *gone; /* cancelled when the client goes */
} SkepLink;

/* For SkepVisit, whose data is then a SkepLink. That and the login must outlive the handler. */
HsCliHandler *skep_handler_new(const SkepLogin *login, void *link);
