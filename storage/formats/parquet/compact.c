/* Thrift's compact protocol, read in place. */
#include "storage/formats/parquet/compact.h"

#include "storage/formats/bytes.h"

#define MAX_DEPTH 32
#define LONG_LIST 15

static uint8_t fail(SkepCompactReader *reader) {
    reader->failed = true;
    reader->at = reader->end;
    return 0;
}

static uint8_t read_byte(SkepCompactReader *reader) {
    return reader->at < reader->end ? *reader->at++ : fail(reader);
}

static uint64_t read_varint(SkepCompactReader *reader) {
    uint64_t value;
    return skep_read_varint(&reader->at, reader->end, &value) ? value : fail(reader);
}

/* A number of things that each take at least a byte. */
static uint32_t check_count(SkepCompactReader *reader, uint64_t count) {
    return count <= (uint64_t)(reader->end - reader->at) && count <= INT32_MAX ? (uint32_t)count
                                                                               : fail(reader);
}

void skep_compact_require(SkepCompactReader *reader, bool condition) {
    if (!condition)
        fail(reader);
}

static void expect(SkepCompactReader *reader, SkepCompactType first, SkepCompactType last) {
    if (reader->type < first || reader->type > last)
        fail(reader);
}

bool skep_compact_next(SkepCompactReader *reader, int *id) {
    uint8_t header = read_byte(reader);
    reader->type = header & 15;
    if (reader->type == SKEP_COMPACT_STOP)
        return false;
    *id = (int16_t)(header >> 4 ? *id + (header >> 4) : skep_unzigzag(read_varint(reader)));
    return !reader->failed;
}

int skep_compact_struct(SkepCompactReader *reader) {
    expect(reader, SKEP_COMPACT_STRUCT, SKEP_COMPACT_STRUCT);
    return 0;
}

uint32_t skep_compact_list(SkepCompactReader *reader) {
    expect(reader, SKEP_COMPACT_LIST, SKEP_COMPACT_SET);
    uint8_t header = read_byte(reader);
    reader->type = header & 15;
    return check_count(reader, header >> 4 == LONG_LIST ? read_varint(reader) : (uint64_t)(header >> 4));
}

uint32_t skep_compact_structs(SkepCompactReader *reader) {
    uint32_t n_elements = skep_compact_list(reader);
    return n_elements == 0 || reader->type == SKEP_COMPACT_STRUCT ? n_elements : fail(reader);
}

int64_t skep_compact_i64(SkepCompactReader *reader) {
    expect(reader, SKEP_COMPACT_I8, SKEP_COMPACT_I64);
    return reader->type == SKEP_COMPACT_I8 ? (int8_t)read_byte(reader) : skep_unzigzag(read_varint(reader));
}

int32_t skep_compact_i32(SkepCompactReader *reader) {
    int64_t value = skep_compact_i64(reader);
    return value == (int32_t)value ? (int32_t)value : fail(reader);
}

bool skep_compact_bool(SkepCompactReader *reader) {
    expect(reader, SKEP_COMPACT_TRUE, SKEP_COMPACT_FALSE);
    return reader->type == SKEP_COMPACT_TRUE;
}

SkepCompactBinary skep_compact_binary(SkepCompactReader *reader) {
    expect(reader, SKEP_COMPACT_BINARY, SKEP_COMPACT_BINARY);
    uint32_t length = check_count(reader, read_varint(reader));
    reader->at += length;
    return (SkepCompactBinary){reader->at - length, length};
}

SkepCompactBinary skep_compact_bools(SkepCompactReader *reader) {
    uint32_t length = skep_compact_list(reader);
    reader->at += length;
    return (SkepCompactBinary){reader->at - length, length};
}

static void skip_value(SkepCompactReader *reader, int depth);

/* In a container, a boolean takes a byte of its own. */
static void skip_element(SkepCompactReader *reader, SkepCompactType type, int depth) {
    reader->type = type == SKEP_COMPACT_TRUE || type == SKEP_COMPACT_FALSE ? SKEP_COMPACT_I8 : type;
    skip_value(reader, depth);
}

static void skip_value(SkepCompactReader *reader, int depth) {
    switch (depth < MAX_DEPTH ? reader->type : SKEP_COMPACT_STOP) {
    case SKEP_COMPACT_TRUE:
    case SKEP_COMPACT_FALSE:
        break;
    case SKEP_COMPACT_I8:
    case SKEP_COMPACT_I16:
    case SKEP_COMPACT_I32:
    case SKEP_COMPACT_I64:
        skep_compact_i64(reader);
        break;
    case SKEP_COMPACT_DOUBLE:
    case SKEP_COMPACT_UUID: {
        uint32_t n_bytes = check_count(reader, reader->type == SKEP_COMPACT_DOUBLE ? 8 : 16);
        reader->at += n_bytes;
        break;
    }
    case SKEP_COMPACT_BINARY:
        skep_compact_binary(reader);
        break;
    case SKEP_COMPACT_LIST:
    case SKEP_COMPACT_SET: {
        uint32_t n_elements = skep_compact_list(reader);
        for (SkepCompactType type = reader->type; n_elements > 0 && !reader->failed; n_elements--)
            skip_element(reader, type, depth + 1);
        break;
    }
    case SKEP_COMPACT_MAP: {
        uint32_t n_entries = check_count(reader, read_varint(reader));
        for (uint8_t types = n_entries ? read_byte(reader) : 0; n_entries > 0 && !reader->failed;
             n_entries--) {
            skip_element(reader, types >> 4, depth + 1);
            skip_element(reader, types & 15, depth + 1);
        }
        break;
    }
    case SKEP_COMPACT_STRUCT:
        for (int id = 0; skep_compact_next(reader, &id);)
            skip_value(reader, depth + 1);
        break;
    default:
        fail(reader);
    }
}

void skep_compact_skip(SkepCompactReader *reader) {
    skip_value(reader, 0);
}

int skep_compact_choice(SkepCompactReader *reader) {
    int id = skep_compact_struct(reader);
    while (skep_compact_next(reader, &id))
        skep_compact_skip(reader);
    return id;
}

static void put_varint(SkepCompactWriter *writer, uint64_t value) {
    uint8_t bytes[SKEP_VARINT_BYTES];
    g_string_append_len(writer->out, (const char *)bytes, skep_write_varint(bytes, value) - bytes);
}

static void put_zigzag(SkepCompactWriter *writer, int64_t value) {
    put_varint(writer, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static void put_byte(SkepCompactWriter *writer, unsigned byte) {
    g_string_append_c(writer->out, (char)byte);
}

static void put_field(SkepCompactWriter *writer, int id, SkepCompactType type) {
    if (id == SKEP_COMPACT_ELEMENT)
        return;
    int step = id - writer->last_ids[writer->depth];
    g_assert(step > 0 && step <= 15);
    put_byte(writer, (unsigned)step << 4 | type);
    writer->last_ids[writer->depth] = id;
}

void skep_compact_put_i8(SkepCompactWriter *writer, int id, int8_t value) {
    put_field(writer, id, SKEP_COMPACT_I8);
    put_byte(writer, (uint8_t)value);
}

void skep_compact_put_i32(SkepCompactWriter *writer, int id, int64_t value) {
    g_assert(value == (int32_t)value);
    put_field(writer, id, SKEP_COMPACT_I32);
    put_zigzag(writer, value);
}

void skep_compact_put_i64(SkepCompactWriter *writer, int id, int64_t value) {
    put_field(writer, id, SKEP_COMPACT_I64);
    put_zigzag(writer, value);
}

void skep_compact_put_bool(SkepCompactWriter *writer, int id, bool value) {
    SkepCompactType type = value ? SKEP_COMPACT_TRUE : SKEP_COMPACT_FALSE;
    if (id == SKEP_COMPACT_ELEMENT)
        put_byte(writer, type);
    else
        put_field(writer, id, type);
}

void skep_compact_put_binary(SkepCompactWriter *writer, int id, const void *bytes, size_t length) {
    put_field(writer, id, SKEP_COMPACT_BINARY);
    put_varint(writer, length);
    g_string_append_len(writer->out, bytes, (gssize)length);
}

void skep_compact_put_string(SkepCompactWriter *writer, int id, const char *text) {
    skep_compact_put_binary(writer, id, text, strlen(text));
}

void skep_compact_put_list(SkepCompactWriter *writer, int id, SkepCompactType element, size_t n_elements) {
    put_field(writer, id, SKEP_COMPACT_LIST);
    put_byte(writer, (unsigned)MIN(n_elements, LONG_LIST) << 4 | element);
    if (n_elements >= LONG_LIST)
        put_varint(writer, n_elements);
}

void skep_compact_put_struct(SkepCompactWriter *writer, int id, const char *bytes, size_t length) {
    put_field(writer, id, SKEP_COMPACT_STRUCT);
    g_string_append_len(writer->out, bytes, (gssize)length);
}

void skep_compact_begin(SkepCompactWriter *writer, int id) {
    put_field(writer, id, SKEP_COMPACT_STRUCT);
    g_assert(writer->depth + 1 < SKEP_COMPACT_WRITER_DEPTH);
    writer->last_ids[++writer->depth] = 0;
}

void skep_compact_end(SkepCompactWriter *writer) {
    put_byte(writer, SKEP_COMPACT_STOP);
    writer->depth--;
}
