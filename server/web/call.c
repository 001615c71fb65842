/* Parameters come in the URL and statements as the body, so the server parses no JSON. */
#include "server/web/call.h"

#define HANDLE_PART_BYTES ((size_t)16)

const char *skep_web_text(const SkepWebCall *call, const char *name, GError **error) {
    const char *text = g_hash_table_lookup(call->http->query, name);
    if (!text)
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "The parameter '%s' is missing", name);
    return text;
}

bool skep_web_count(const SkepWebCall *call, const char *name, uint64_t *count, GError **error) {
    const char *text = skep_web_text(call, name, NULL);
    return !text || g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, count, NULL) ||
           skep_fail(error, SKEP_ERROR_SEMANTIC, "The parameter '%s' is not a count", name);
}

json_t *skep_handle_to_json(const HsHandleId *id) {
    g_autoptr(GString) text = g_string_new(NULL);
    const GByteArray *parts[] = {id->guid, id->secret};
    for (size_t p = 0; p < G_N_ELEMENTS(parts); p++)
        for (guint i = 0; i < parts[p]->len; i++)
            g_string_append_printf(text, "%02x", parts[p]->data[i]);
    return json_string(text->str);
}

static GByteArray *read_part(const char *digits) {
    GByteArray *part = g_byte_array_new();
    for (; part->len < HANDLE_PART_BYTES && g_ascii_isxdigit(digits[0]) && g_ascii_isxdigit(digits[1]);
         digits += 2) {
        guint8 byte = (guint8)(g_ascii_xdigit_value(digits[0]) * 16 + g_ascii_xdigit_value(digits[1]));
        g_byte_array_append(part, &byte, 1);
    }
    return part;
}

HsHandleId *skep_web_handle(const SkepWebCall *call, const char *name) {
    HsHandleId *id = g_object_new(HS_TYPE_HANDLE_ID, NULL);
    const char *text = skep_web_text(call, name, NULL);
    if (text && strlen(text) == 4 * HANDLE_PART_BYTES) {
        id->guid = read_part(text);
        id->secret = read_part(text + 2 * HANDLE_PART_BYTES);
    }
    return id;
}

SkepSession *skep_web_session(const SkepWebCall *call, GError **error) {
    g_autoptr(HsHandleId) id = skep_web_handle(call, "session");
    return skep_service_session(&call->caller, id, error);
}

SkepOperation *skep_web_operation(const SkepWebCall *call, GError **error) {
    g_autoptr(HsHandleId) id = skep_web_handle(call, "statement");
    return skep_service_operation(&call->caller, id, NULL, error);
}

json_t *skep_excerpt_to_json(const char *text, size_t length, size_t max_bytes) {
    size_t n_kept = MIN(length, max_bytes);
    while (n_kept > 0 && n_kept < length && (text[n_kept] & 0xC0) == 0x80)
        n_kept--;
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)n_kept);
    return n_kept < length ? json_sprintf("%s…", valid) : json_string(valid);
}

json_t *skep_text_to_json(const char *text) {
    return text ? skep_excerpt_to_json(text, strlen(text), SIZE_MAX) : json_null();
}

json_t *skep_count_to_json(int64_t count) {
    return count < 0 ? json_null() : json_integer(count);
}
