/* Names of encodings, and the errors of conversion. */
#include "storage/formats/text/encoding.h"

bool skep_layout_encoding(const SkepLayout *layout, bool is_as_written,
                          char encoding[static SKEP_ENCODING_NAME_BYTES], GError **error) {
    const char *name = skep_layout_property(layout, SKEP_ENCODING_KEY);
    *encoding = '\0';
    if (!name || (is_as_written && layout->serde->writes_only_utf8) ||
        g_ascii_strcasecmp(name, "UTF-8") == 0 || g_ascii_strcasecmp(name, "UTF8") == 0)
        return true;
    g_strlcpy(encoding, name, SKEP_ENCODING_NAME_BYTES);
    g_strdelimit(encoding, "_", '-'); /* Java's ISO8859_1 */
    g_autofree char *line_end = g_convert("\n", 1, encoding, "UTF-8", NULL, NULL, NULL);
    return (*name && !strchr(name, '/') && line_end) ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The table property '%s'='%s' is not supported",
                     SKEP_ENCODING_KEY, name);
}

const char *skep_unmarked_encoding(const char *encoding) {
    return g_ascii_strcasecmp(encoding, "UTF-16") == 0 ? "UTF-16BE" : encoding;
}

char *skep_encode_text(const char *encoding, const char *text, size_t n_bytes, size_t *n_made,
                       GError **error) {
    gsize n_converted;
    g_autofree char *encoded =
        g_convert(text, (gssize)n_bytes, encoding, "UTF-8", &n_converted, n_made, NULL);
    if (encoded && n_converted == n_bytes)
        return g_steal_pointer(&encoded);
    skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS,
                   "A value holds the character U+%04X, which the table's encoding %s lacks",
                   g_utf8_get_char(text + n_converted), encoding);
    return NULL;
}

bool skep_fail_encoding(const char *path, const char *encoding, const GError *fault, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT,
                     "File %s is not in %s (%s): correct the table's " SKEP_ENCODING_KEY, path, encoding,
                     fault->message);
}
