/* SQL types as HiveServer2's clients know them: by Thrift's ids and by JDBC's. */
#pragma once

#include "server/result.h"

#include <hs_cli_service_types.h>

typedef struct {
    const char *name;
    HsTypeId id;
    int jdbc_type; /* of java.sql.Types */
    int size;      /* in digits or characters, at most; 0 if it has none or the type gives it */
    int digits;    /* after the point; -1 if it has none */
} SkepClientType;

const SkepClientType *skep_client_type(SkepTypeKind kind);

/* Describes a result's columns to a client of that protocol version. */
void skep_describe_result(const SkepResult *result, HsVersion version, HsSchema *schema);
