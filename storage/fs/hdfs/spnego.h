/* Proving who the server is to an HTTP service, by Kerberos. */
#pragma once

#include "common/error.h"

/* An Authorization header for HTTP@`host`, good for one request. It logs in from the server's keytab if there
 * is one, and otherwise takes the ticket cache. */
char *skep_spnego_header(const char *host, GError **error);
