/* Descriptors: the application's bindings of columns (ARD) and parameters (APD), and the driver's
 * descriptions of them (IRD and IPD). */
#pragma once

#include "client/odbc/value.h"

typedef struct OdbcConnection OdbcConnection;
typedef struct OdbcStatement OdbcStatement;

/* Named after their SQL_DESC_ fields. Strings are static, but for the name. */
typedef struct {
    SQLSMALLINT concise_type, type, interval_code, precision, scale, parameter_type;
    SQLSMALLINT nullable, is_unsigned, searchable;
    SQLINTEGER interval_precision, radix, is_case_sensitive;
    SQLULEN length;
    SQLLEN octet_length, display_size;
    void *data;
    SQLLEN *indicator, *length_pointer;
    char *name;
    const char *type_name, *literal_prefix, *literal_suffix;
    OdbcKind kind; /* of a result column's values */
} OdbcRecord;

typedef enum { ODBC_APPLICATION = 1, ODBC_COLUMNS = 2, ODBC_PARAMETERS = 4 } OdbcRole;

typedef struct {
    OdbcHandle handle;
    OdbcRole role;
    OdbcConnection *connection;
    OdbcStatement *statement; /* NULL if the application allocated it */
    SQLULEN array_size;
    SQLUSMALLINT *statuses;
    SQLLEN *bind_offset;
    SQLINTEGER bind_type;
    SQLULEN *n_processed;
    GArray *records; /* the first is number 1; there are no bookmarks */
} OdbcDescriptor;

void odbc_descriptor_init(OdbcDescriptor *descriptor, OdbcRole role, OdbcConnection *connection,
                          OdbcStatement *statement);
void odbc_descriptor_clear(OdbcDescriptor *descriptor);
void odbc_descriptor_resize(OdbcDescriptor *descriptor, unsigned n_records);
/* By its number, adding records if there are fewer. */
OdbcRecord *odbc_descriptor_reach(OdbcDescriptor *descriptor, unsigned number);
/* Sets the three fields of the type, and that type's defaults. */
void odbc_record_set_type(OdbcRecord *record, SQLSMALLINT concise_type);

static inline OdbcRecord *odbc_record(const OdbcDescriptor *descriptor, size_t index) {
    return &g_array_index(descriptor->records, OdbcRecord, index);
}

/* Where a record's buffers are for one row of the arrays. */
typedef struct {
    void *data;
    SQLLEN *indicator, *length;
} OdbcBinding;

static inline void *odbc_element(const OdbcDescriptor *descriptor, void *base, size_t row, size_t n_bytes) {
    size_t stride = descriptor->bind_type == SQL_BIND_BY_COLUMN ? n_bytes : (size_t)descriptor->bind_type;
    return base ? (char *)base + (descriptor->bind_offset ? *descriptor->bind_offset : 0) + row * stride
                : NULL;
}

static inline OdbcBinding odbc_binding(const OdbcDescriptor *descriptor, const OdbcRecord *record, size_t row,
                                       size_t n_bytes) {
    return (OdbcBinding){odbc_element(descriptor, record->data, row, n_bytes),
                         odbc_element(descriptor, record->indicator, row, sizeof(SQLLEN)),
                         odbc_element(descriptor, record->length_pointer, row, sizeof(SQLLEN))};
}

/* The bytes of one element of its array. */
static inline size_t odbc_element_bytes(const OdbcRecord *record, SQLSMALLINT c_type) {
    int n_bytes = odbc_c_type_bytes(c_type);
    return (size_t)(n_bytes > 0 ? n_bytes : MAX(record->octet_length, 0));
}

/* As SQLDescribeCol and SQLDescribeParam give it. Any pointer may be NULL. */
void odbc_give_description(const OdbcRecord *record, SQLSMALLINT *type, SQLULEN *size, SQLSMALLINT *digits,
                           SQLSMALLINT *nullable);

/* A field's value, for the caller to hand over in its own way. */
typedef struct {
    OdbcWidth width;
    SQLLEN number;
    const char *text;
} OdbcField;

/* These post on `handle`, which may be a statement's. */
bool odbc_descriptor_read(void *handle, OdbcDescriptor *descriptor, int number, SQLSMALLINT id,
                          OdbcField *field);
bool odbc_descriptor_write(void *handle, OdbcDescriptor *descriptor, int number, SQLSMALLINT id, void *value);

bool odbc_get_descriptor_field(OdbcDescriptor *descriptor, int number, SQLSMALLINT id, OdbcOut out);
bool odbc_get_descriptor_record(OdbcDescriptor *descriptor, int number, OdbcOut name, OdbcRecord *copy);
