/* The errors of a client: the server's own, with their SQLSTATE and Hive's number, and those of the
 * connection. Some functions of this floor also fail with a plain SKEP_ERROR. */
#pragma once

#include "common/error.h"

#define SKEP_STATE_CANNOT_CONNECT "08001"
#define SKEP_STATE_LINK_BROKEN                                                                               \
    "08S01" /* Hive gives it to failed queries too; see skep_client_is_broken()                              \
             */
#define SKEP_STATE_LOGIN_REFUSED "28000"
#define SKEP_STATE_CANCELLED "HY008"
#define SKEP_STATE_TIMED_OUT "HYT00"

/* Returns false. */
bool skep_failure_set(GError **error, const char *sqlstate, int number, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Gives an error of any domain that SQLSTATE, unless it is a failure already. Returns false. */
bool skep_failure_classify(GError **error, const char *sqlstate);

/* These accept an error of any domain. The state has five characters. The number is 0 unless the server gave
 * one. */
const char *skep_failure_sqlstate(const GError *error);
int skep_failure_number(const GError *error);
