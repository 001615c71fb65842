/* One table of the descriptor fields, and the calls that read and write them. */
#include "client/odbc/descriptor.h"

#include "client/odbc/statement.h"

#define DEFAULT_FRACTION_DIGITS 6

typedef struct {
    SQLSMALLINT id;
    OdbcWidth width;
    enum { IN_HEADER, IN_RECORD, CONSTANT } place;
    unsigned offset;  /* or the constant, if it is a number */
    unsigned writers; /* roles */
} Field;

#define HEADER(member) IN_HEADER, offsetof(OdbcDescriptor, member)
#define RECORD(member) IN_RECORD, offsetof(OdbcRecord, member)
#define NOT_COLUMNS (ODBC_APPLICATION | ODBC_PARAMETERS)

// clang-format off
static const Field fields[] = {
    {SQL_DESC_ARRAY_SIZE, ODBC_LENGTH, HEADER(array_size), ODBC_APPLICATION},
    {SQL_DESC_ARRAY_STATUS_PTR, ODBC_POINTER, HEADER(statuses), NOT_COLUMNS | ODBC_COLUMNS},
    {SQL_DESC_BIND_OFFSET_PTR, ODBC_POINTER, HEADER(bind_offset), ODBC_APPLICATION},
    {SQL_DESC_BIND_TYPE, ODBC_INTEGER, HEADER(bind_type), ODBC_APPLICATION},
    {SQL_DESC_ROWS_PROCESSED_PTR, ODBC_POINTER, HEADER(n_processed), ODBC_COLUMNS | ODBC_PARAMETERS},
    {SQL_DESC_CONCISE_TYPE, ODBC_SHORT, RECORD(concise_type), NOT_COLUMNS},
    {SQL_DESC_TYPE, ODBC_SHORT, RECORD(type), NOT_COLUMNS},
    {SQL_DESC_DATETIME_INTERVAL_CODE, ODBC_SHORT, RECORD(interval_code), NOT_COLUMNS},
    {SQL_DESC_DATETIME_INTERVAL_PRECISION, ODBC_INTEGER, RECORD(interval_precision), NOT_COLUMNS},
    {SQL_DESC_PRECISION, ODBC_SHORT, RECORD(precision), NOT_COLUMNS},
    {SQL_DESC_SCALE, ODBC_SHORT, RECORD(scale), NOT_COLUMNS},
    {SQL_DESC_NUM_PREC_RADIX, ODBC_INTEGER, RECORD(radix), NOT_COLUMNS},
    {SQL_DESC_LENGTH, ODBC_LENGTH, RECORD(length), NOT_COLUMNS},
    {SQL_DESC_OCTET_LENGTH, ODBC_LENGTH, RECORD(octet_length), NOT_COLUMNS},
    {SQL_DESC_DATA_PTR, ODBC_POINTER, RECORD(data), NOT_COLUMNS},
    {SQL_DESC_INDICATOR_PTR, ODBC_POINTER, RECORD(indicator), ODBC_APPLICATION},
    {SQL_DESC_OCTET_LENGTH_PTR, ODBC_POINTER, RECORD(length_pointer), ODBC_APPLICATION},
    {SQL_DESC_PARAMETER_TYPE, ODBC_SHORT, RECORD(parameter_type), ODBC_PARAMETERS},
    {SQL_DESC_NAME, ODBC_STRING, RECORD(name), ODBC_PARAMETERS},
    {SQL_DESC_LABEL, ODBC_STRING, RECORD(name), 0},
    {SQL_DESC_BASE_COLUMN_NAME, ODBC_STRING, RECORD(name), 0},
    {SQL_DESC_TYPE_NAME, ODBC_STRING, RECORD(type_name), 0},
    {SQL_DESC_LOCAL_TYPE_NAME, ODBC_STRING, RECORD(type_name), 0},
    {SQL_DESC_LITERAL_PREFIX, ODBC_STRING, RECORD(literal_prefix), 0},
    {SQL_DESC_LITERAL_SUFFIX, ODBC_STRING, RECORD(literal_suffix), 0},
    {SQL_DESC_DISPLAY_SIZE, ODBC_LENGTH, RECORD(display_size), 0},
    {SQL_DESC_NULLABLE, ODBC_SHORT, RECORD(nullable), 0},
    {SQL_DESC_UNSIGNED, ODBC_SHORT, RECORD(is_unsigned), 0},
    {SQL_DESC_SEARCHABLE, ODBC_SHORT, RECORD(searchable), 0},
    {SQL_DESC_CASE_SENSITIVE, ODBC_INTEGER, RECORD(is_case_sensitive), 0},
    {SQL_DESC_AUTO_UNIQUE_VALUE, ODBC_INTEGER, CONSTANT, SQL_FALSE, 0},
    {SQL_DESC_FIXED_PREC_SCALE, ODBC_SHORT, CONSTANT, SQL_FALSE, 0},
    {SQL_DESC_ROWVER, ODBC_SHORT, CONSTANT, SQL_FALSE, 0},
    {SQL_DESC_UPDATABLE, ODBC_SHORT, CONSTANT, SQL_ATTR_READONLY, 0},
    {SQL_DESC_BASE_TABLE_NAME, ODBC_STRING, CONSTANT, 0, 0},
    {SQL_DESC_TABLE_NAME, ODBC_STRING, CONSTANT, 0, 0},
    {SQL_DESC_SCHEMA_NAME, ODBC_STRING, CONSTANT, 0, 0},
    {SQL_DESC_CATALOG_NAME, ODBC_STRING, CONSTANT, 0, 0},
    /* ODBC 2's attributes of a column. */
    {SQL_COLUMN_NAME, ODBC_STRING, RECORD(name), 0},
    {SQL_COLUMN_NULLABLE, ODBC_SHORT, RECORD(nullable), 0},
    {SQL_COLUMN_LENGTH, ODBC_LENGTH, RECORD(octet_length), 0},
    {SQL_COLUMN_PRECISION, ODBC_LENGTH, RECORD(length), 0},
    {SQL_COLUMN_SCALE, ODBC_SHORT, RECORD(scale), 0},
};
// clang-format on

static void clear_record(void *record) {
    g_free(((OdbcRecord *)record)->name);
}

void odbc_descriptor_init(OdbcDescriptor *descriptor, OdbcRole role, OdbcConnection *connection,
                          OdbcStatement *statement) {
    *descriptor =
        (OdbcDescriptor){.role = role, .connection = connection, .statement = statement, .array_size = 1};
    odbc_handle_init(&descriptor->handle, SQL_HANDLE_DESC, &connection->lock);
    descriptor->records = g_array_new(false, false, sizeof(OdbcRecord));
    g_array_set_clear_func(descriptor->records, clear_record);
}

void odbc_descriptor_clear(OdbcDescriptor *descriptor) {
    odbc_handle_clear(&descriptor->handle);
    g_array_unref(descriptor->records);
}

void odbc_descriptor_resize(OdbcDescriptor *descriptor, unsigned n_records) {
    SQLSMALLINT type = descriptor->role == ODBC_APPLICATION ? SQL_C_DEFAULT : SQL_VARCHAR;
    OdbcRecord unset = {
        .concise_type = type, .type = type, .nullable = SQL_NULLABLE, .parameter_type = SQL_PARAM_INPUT};
    while (descriptor->records->len < n_records)
        g_array_append_val(descriptor->records, unset);
    g_array_set_size(descriptor->records, n_records);
}

OdbcRecord *odbc_descriptor_reach(OdbcDescriptor *descriptor, unsigned number) {
    odbc_descriptor_resize(descriptor, MAX(number, descriptor->records->len));
    return odbc_record(descriptor, number - 1);
}

void odbc_record_set_type(OdbcRecord *record, SQLSMALLINT concise_type) {
    SQLSMALLINT type = odbc_modern_type(concise_type);
    bool is_datetime = type >= SQL_TYPE_DATE && type <= SQL_TYPE_TIMESTAMP,
         is_interval = odbc_is_interval(type);
    record->concise_type = type;
    record->type = (SQLSMALLINT)(is_datetime ? SQL_DATETIME : is_interval ? SQL_INTERVAL : type);
    record->interval_code = (SQLSMALLINT)(is_datetime   ? type - SQL_TYPE_DATE + SQL_CODE_DATE
                                          : is_interval ? type - SQL_INTERVAL_YEAR + SQL_CODE_YEAR
                                                        : 0);
    record->precision = (SQLSMALLINT)(type == SQL_NUMERIC || type == SQL_DECIMAL  ? SKEP_MAX_PRECISION
                                      : type == SQL_TYPE_TIMESTAMP || is_interval ? DEFAULT_FRACTION_DIGITS
                                                                                  : 0);
    record->scale = 0;
}

void odbc_give_description(const OdbcRecord *record, SQLSMALLINT *type, SQLULEN *size, SQLSMALLINT *digits,
                           SQLSMALLINT *nullable) {
    odbc_give_number((OdbcOut){.buffer = type}, ODBC_SHORT, record->concise_type);
    odbc_give_number((OdbcOut){.buffer = size}, ODBC_LENGTH, (SQLLEN)record->length);
    odbc_give_number((OdbcOut){.buffer = digits}, ODBC_SHORT, record->scale);
    odbc_give_number((OdbcOut){.buffer = nullable}, ODBC_SHORT, record->nullable);
}

static const Field *find_field(void *handle, SQLSMALLINT id) {
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].id == id)
            return &fields[i];
    odbc_post(handle, "HY091", "There is no descriptor field %d", id);
    return NULL;
}

/* A prepared statement's columns are found when they are first asked for. */
static bool make_current(void *handle, OdbcDescriptor *descriptor) {
    return descriptor->role != ODBC_COLUMNS || odbc_describe_columns(handle, descriptor->statement);
}

static const OdbcRecord *find_record(void *handle, OdbcDescriptor *descriptor, int number) {
    if (!make_current(handle, descriptor))
        return NULL;
    if (number >= 1 && (unsigned)number <= descriptor->records->len)
        return odbc_record(descriptor, (size_t)number - 1);
    if (number >= 1 && handle == descriptor)
        descriptor->handle.outcome = SQL_NO_DATA;
    else
        odbc_post(handle, number < 1 || descriptor->records->len ? "07009" : "07005", "There is no column %d",
                  number);
    return NULL;
}

bool odbc_descriptor_read(void *handle, OdbcDescriptor *descriptor, int number, SQLSMALLINT id,
                          OdbcField *out) {
    *out = (OdbcField){.width = ODBC_SHORT, .text = ""};
    if (id == SQL_DESC_ALLOC_TYPE) {
        out->number = descriptor->statement ? SQL_DESC_ALLOC_AUTO : SQL_DESC_ALLOC_USER;
        return true;
    }
    if (id == SQL_DESC_COUNT || id == SQL_COLUMN_COUNT) {
        bool is_ok = make_current(handle, descriptor);
        out->number = descriptor->records->len;
        return is_ok;
    }
    const Field *field = find_field(handle, (SQLSMALLINT)(id == SQL_DESC_UNNAMED ? SQL_DESC_NAME : id));
    const void *owner = !field                      ? NULL
                        : field->place == IN_HEADER ? (const void *)descriptor
                                                    : find_record(handle, descriptor, number);
    if (!owner)
        return false;
    const void *at = (const char *)owner + field->offset;
    out->width = field->width;
    if (field->place == CONSTANT)
        out->number = (SQLLEN)field->offset;
    else if (field->width == ODBC_SHORT)
        out->number = *(const SQLSMALLINT *)at;
    else if (field->width == ODBC_INTEGER)
        out->number = *(const SQLINTEGER *)at;
    else if (field->width != ODBC_STRING)
        out->number = *(const SQLLEN *)at;
    else if (*(char *const *)at)
        out->text = *(char *const *)at;
    if (id == SQL_DESC_UNNAMED)
        *out = (OdbcField){.width = ODBC_SHORT, .number = *out->text ? SQL_NAMED : SQL_UNNAMED};
    return true;
}

static void write_type(OdbcRecord *record, SQLSMALLINT id) {
    if (id == SQL_DESC_CONCISE_TYPE)
        odbc_record_set_type(record, record->concise_type);
    else if (record->type != SQL_DATETIME && record->type != SQL_INTERVAL && id == SQL_DESC_TYPE)
        odbc_record_set_type(record, record->type);
    else if (record->type == SQL_DATETIME && record->interval_code)
        odbc_record_set_type(record, (SQLSMALLINT)(SQL_TYPE_DATE - SQL_CODE_DATE + record->interval_code));
    else if (record->type == SQL_INTERVAL && record->interval_code)
        odbc_record_set_type(record,
                             (SQLSMALLINT)(SQL_INTERVAL_YEAR - SQL_CODE_YEAR + record->interval_code));
}

static bool check_consistency(void *handle, const OdbcDescriptor *descriptor, OdbcRecord *record) {
    SQLSMALLINT type = record->concise_type;
    bool is_known = descriptor->role == ODBC_APPLICATION
                        ? type == SQL_C_DEFAULT || odbc_c_type_bytes(type) >= 0
                        : odbc_default_c_type(type) != 0;
    if (is_known && record->octet_length >= 0 &&
        (type != SQL_C_NUMERIC ||
         (record->precision <= SKEP_MAX_PRECISION && record->scale <= record->precision)))
        return true;
    record->data = NULL;
    return odbc_post(handle, "HY021", "The record's type, precision, scale or length is not valid");
}

bool odbc_descriptor_write(void *handle, OdbcDescriptor *descriptor, int number, SQLSMALLINT id,
                           void *value) {
    SQLLEN as_number = (SQLLEN)value;
    if (id == SQL_DESC_COUNT && descriptor->role != ODBC_COLUMNS) {
        if ((SQLSMALLINT)as_number < 0)
            return odbc_post(handle, "07009", "A descriptor cannot have %d records", (SQLSMALLINT)as_number);
        odbc_descriptor_resize(descriptor, (unsigned)(SQLSMALLINT)as_number);
        return true;
    }
    const Field *field = find_field(handle, id);
    if (!field)
        return false;
    if (!(field->writers & descriptor->role))
        return odbc_post(handle, descriptor->role == ODBC_COLUMNS ? "HY016" : "HY091",
                         "Field %d is read-only", id);
    if (field->place == IN_RECORD && number < 1)
        return odbc_post(handle, "07009", "There is no record %d", number);
    if ((id == SQL_DESC_ARRAY_SIZE && as_number < 1) ||
        (id == SQL_DESC_BIND_TYPE && (SQLINTEGER)as_number < 0))
        return odbc_post(handle, "HY024", "An array's size or stride cannot be %ld", (long)as_number);
    OdbcRecord *record =
        field->place == IN_RECORD ? odbc_descriptor_reach(descriptor, (unsigned)number) : NULL;
    void *at = (record ? (char *)record : (char *)descriptor) + field->offset;
    if (field->width == ODBC_STRING) {
        g_free(*(char **)at);
        *(char **)at = g_strdup(value);
    } else {
        odbc_give_number((OdbcOut){.buffer = at}, field->width, as_number);
    }
    if (!record || id == SQL_DESC_INDICATOR_PTR || id == SQL_DESC_OCTET_LENGTH_PTR)
        return true;
    if (id == SQL_DESC_DATA_PTR)
        return !value || check_consistency(handle, descriptor, record);
    if (id == SQL_DESC_CONCISE_TYPE || id == SQL_DESC_TYPE || id == SQL_DESC_DATETIME_INTERVAL_CODE)
        write_type(record, id);
    record->data = NULL; /* any other change unbinds it, until it is checked again */
    return true;
}

bool odbc_get_descriptor_field(OdbcDescriptor *descriptor, int number, SQLSMALLINT id, OdbcOut out) {
    OdbcField field;
    if (!odbc_descriptor_read(descriptor, descriptor, number, id, &field))
        return odbc_is_sound(descriptor);
    return field.width == ODBC_STRING ? odbc_give_text(descriptor, out, field.text)
                                      : odbc_give_number(out, field.width, field.number);
}

bool odbc_get_descriptor_record(OdbcDescriptor *descriptor, int number, OdbcOut name, OdbcRecord *copy) {
    const OdbcRecord *record = find_record(descriptor, descriptor, number);
    if (!record)
        return odbc_is_sound(descriptor);
    *copy = *record;
    return odbc_give_text(descriptor, name, record->name ? record->name : "");
}

SQLRETURN SQLSetDescRec(SQLHDESC handle, SQLSMALLINT number, SQLSMALLINT type, SQLSMALLINT subtype,
                        SQLLEN length, SQLSMALLINT precision, SQLSMALLINT scale, SQLPOINTER data,
                        SQLLEN *length_pointer, SQLLEN *indicator) {
    OdbcDescriptor *descriptor = odbc_enter(handle);
    if (!odbc_descriptor_write(handle, descriptor, number, SQL_DESC_DATA_PTR, NULL))
        return odbc_leave(handle, false);
    OdbcRecord *record = odbc_descriptor_reach(descriptor, (unsigned)number);
    record->type = type;
    record->interval_code = subtype;
    write_type(record, SQL_DESC_TYPE);
    record->octet_length = length;
    record->precision = precision;
    record->scale = scale;
    record->data = data;
    record->length_pointer = length_pointer;
    record->indicator = indicator;
    return odbc_leave(handle, check_consistency(handle, descriptor, record));
}

static bool copy_descriptor(OdbcDescriptor *from, OdbcDescriptor *to) {
    if (to->role == ODBC_COLUMNS)
        return odbc_post(to, "HY016", "The description of a result cannot be changed");
    if (from->connection != to->connection)
        return odbc_post(to, "HYC00", "Descriptors are copied only within a connection");
    if (from == to || !make_current(to, from))
        return from == to;
    to->array_size = from->array_size;
    to->statuses = from->statuses;
    to->bind_offset = from->bind_offset;
    to->bind_type = from->bind_type;
    to->n_processed = from->n_processed;
    odbc_descriptor_resize(to, 0);
    g_array_append_vals(to->records, from->records->data, from->records->len);
    for (guint i = 0; i < to->records->len; i++)
        odbc_record(to, i)->name = g_strdup(odbc_record(from, i)->name);
    return true;
}

SQLRETURN SQLCopyDesc(SQLHDESC from, SQLHDESC to) {
    return odbc_leave(to, copy_descriptor(from, odbc_enter(to)));
}
