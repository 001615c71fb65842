/* Skipping nested values, and encoding defaults. */
#include "storage/formats/avro/wire.h"

#include "common/list.h"

#include <jansson.h>
#include <math.h>

/* Only a record that holds itself, in a field that the table leaves out, nests this far. */
#define MAX_VALUE_DEPTH 2000

static const uint8_t *skip_items(const SkepAvroSchema *schema, const uint8_t *at, const uint8_t *end,
                                 uint32_t depth) {
    const SkepAvroSchema *item = schema->members[0].schema;
    bool has_keys = schema->kind == SKEP_AVRO_MAP;
    for (uint64_t total = 0;;) {
        uint64_t count = skep_avro_read_run(&at);
        if (at > end || count > SKEP_MAX_ELEMENTS - total)
            return NULL;
        if (count == 0)
            return at;
        total += count;
        for (uint64_t i = 0; i < count && (has_keys || !item->takes_no_bytes); i++) {
            if ((has_keys && !(at = skep_avro_skip_bytes(at, end))) ||
                !(at = skep_avro_skip(item->kind, item, at, end, depth)))
                return NULL;
        }
    }
}

const uint8_t *skep_avro_skip_nested(const SkepAvroSchema *schema, const uint8_t *at, const uint8_t *end,
                                     uint32_t depth) {
    if (schema->takes_no_bytes)
        return at;
    if (++depth > MAX_VALUE_DEPTH)
        return NULL;
    switch (schema->kind) {
    case SKEP_AVRO_FIXED:
        return schema->size <= (size_t)(end - at) ? at + schema->size : NULL;
    case SKEP_AVRO_RECORD:
        for (uint32_t i = 0; at && i < schema->n_members; i++)
            at = skep_avro_skip(schema->members[i].schema->kind, schema->members[i].schema, at, end, depth);
        return at;
    case SKEP_AVRO_ENUM:
    case SKEP_AVRO_UNION: {
        uint64_t choice = skep_avro_read_count(&at);
        if (choice >= schema->n_members || at > end)
            return NULL;
        const SkepAvroSchema *branch = schema->members[choice].schema;
        return branch ? skep_avro_skip(branch->kind, branch, at, end, depth) : at;
    }
    default:
        return skip_items(schema, at, end, depth);
    }
}

/* Defaults */

static void append(GByteArray *out, const void *bytes, size_t n_bytes) {
    g_byte_array_append(out, bytes, (guint)n_bytes);
}

static void append_long(GByteArray *out, int64_t value) {
    uint8_t bytes[SKEP_VARINT_BYTES];
    append(out, bytes, (size_t)(skep_avro_write_long(bytes, value) - bytes));
}

static void append_string(GByteArray *out, const char *text, size_t length) {
    append_long(out, (int64_t)length);
    append(out, text, length);
}

/* JSON gives each byte as the character with its number. */
static bool append_binary(GByteArray *out, const SkepAvroSchema *schema, const json_t *value) {
    gsize length = 0;
    g_autofree char *bytes = g_convert(json_string_value(value), (gssize)json_string_length(value),
                                       "ISO-8859-1", "UTF-8", NULL, &length, NULL);
    if (!bytes || (schema->kind == SKEP_AVRO_FIXED && length != schema->size))
        return false;
    if (schema->kind == SKEP_AVRO_BYTES)
        append_long(out, (int64_t)length);
    append(out, bytes, length);
    return true;
}

static bool append_real(GByteArray *out, const SkepAvroSchema *schema, const json_t *value) {
    char *end = NULL; /* a string spells NaN or an infinity */
    double wide =
        json_is_string(value) ? g_ascii_strtod(json_string_value(value), &end) : json_number_value(value);
    float narrow = (float)wide;
    if (schema->kind == SKEP_AVRO_FLOAT)
        append(out, &narrow, sizeof narrow);
    else
        append(out, &wide, sizeof wide);
    return json_is_number(value) || (end && !*end && !isfinite(wide));
}

static bool append_value(GByteArray *out, const SkepAvroSchema *schema, json_t *value);

static bool append_default(GByteArray *out, const SkepAvroMember *field) {
    json_t *value =
        field->default_json ? json_loads(field->default_json, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
    bool ok = value && append_value(out, field->schema, value);
    json_decref(value);
    return ok;
}

static bool append_record(GByteArray *out, const SkepAvroSchema *schema, json_t *value) {
    bool ok = json_is_object(value);
    for (uint32_t i = 0; ok && i < schema->n_members; i++) {
        json_t *given = json_object_get(value, schema->members[i].name);
        ok = given ? append_value(out, schema->members[i].schema, given)
                   : append_default(out, &schema->members[i]);
    }
    return ok;
}

static bool append_items(GByteArray *out, const SkepAvroSchema *schema, json_t *value) {
    bool ok = schema->kind == SKEP_AVRO_MAP ? json_is_object(value) : json_is_array(value);
    size_t count = json_object_size(value) + json_array_size(value);
    if (count > 0)
        append_long(out, (int64_t)count);
    for (size_t i = 0; ok && i < json_array_size(value); i++)
        ok = append_value(out, schema->members[0].schema, json_array_get(value, i));
    for (void *entry = json_object_iter(value); ok && entry; entry = json_object_iter_next(value, entry)) {
        append_string(out, json_object_iter_key(entry), json_object_iter_key_len(entry));
        ok = append_value(out, schema->members[0].schema, json_object_iter_value(entry));
    }
    append_long(out, 0);
    return ok;
}

/* The first branch that the value suits. */
static bool append_branch(GByteArray *out, const SkepAvroSchema *schema, json_t *value) {
    guint start = out->len;
    for (uint32_t i = 0; i < schema->n_members; i++) {
        append_long(g_byte_array_set_size(out, start), i);
        if (append_value(out, schema->members[i].schema, value))
            return true;
    }
    return false;
}

static bool append_value(GByteArray *out, const SkepAvroSchema *schema, json_t *value) {
    const char *text = json_string_value(value);
    switch (schema->kind) {
    case SKEP_AVRO_NULL:
        return json_is_null(value);
    case SKEP_AVRO_BOOLEAN:
        append(out, &(uint8_t){json_is_true(value)}, 1);
        return json_is_boolean(value);
    case SKEP_AVRO_INT:
    case SKEP_AVRO_LONG:
        append_long(out, json_integer_value(value));
        return json_is_integer(value) && (schema->kind == SKEP_AVRO_LONG ||
                                          json_integer_value(value) == (int32_t)json_integer_value(value));
    case SKEP_AVRO_FLOAT:
    case SKEP_AVRO_DOUBLE:
        return append_real(out, schema, value);
    case SKEP_AVRO_BYTES:
    case SKEP_AVRO_FIXED:
        return text && append_binary(out, schema, value);
    case SKEP_AVRO_STRING:
        if (text)
            append_string(out, text, json_string_length(value));
        return text != NULL;
    case SKEP_AVRO_ENUM: {
        int symbol = text ? skep_avro_find_member(schema, text) : -1;
        append_long(out, symbol);
        return symbol >= 0;
    }
    case SKEP_AVRO_RECORD:
        return append_record(out, schema, value);
    case SKEP_AVRO_UNION:
        return append_branch(out, schema, value);
    default:
        return append_items(out, schema, value);
    }
}

const uint8_t *skep_avro_encode_default(const SkepAvroMember *field, SkepArena *arena, size_t *n_bytes) {
    g_autoptr(GByteArray) out = g_byte_array_new();
    append(out, (uint8_t[SKEP_AVRO_ZEROS]){0}, SKEP_AVRO_ZEROS);
    if (!append_default(out, field))
        return NULL;
    *n_bytes = out->len;
    return memcpy(skep_arena_buffer(arena, out->len), out->data, out->len);
}
