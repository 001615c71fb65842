/* parse_url(), which splits a URL as java.net.URL does: nothing is decoded, and little is refused. */
#include "exec/functions/scalar.h"

typedef enum { PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE_PART, REF, N_PARTS } Part;

/* `start` is NULL for a part that is absent. */
typedef struct {
    const char *start, *end;
} Slice;

/* Padded, because a protocol is returned in lower case from here. */
static const char protocols[][SKEP_STRING_INLINE_BYTES] = {"https", "http", "ftp", "file", "jar", "mailto"};

static const char *find_or_end(const char *start, const char *end, char byte) {
    const char *found = memchr(start, byte, end - start);
    return found ? found : end;
}

static bool split_authority(Slice *parts) {
    const char *start = parts[AUTHORITY].start, *end = parts[AUTHORITY].end;
    const char *at_sign = memchr(start, '@', end - start);
    if (at_sign && memchr(at_sign + 1, '@', end - at_sign - 1))
        return true;
    if (at_sign) {
        parts[USERINFO] = (Slice){start, at_sign};
        start = at_sign + 1;
    }
    const char *colon =
        find_or_end(start < end && *start == '[' ? find_or_end(start, end, ']') : start, end, ':');
    parts[HOST] = (Slice){start, colon};
    return colon == end || skep_parse_digits(colon + 1, end, &(uint64_t){0}) == end;
}

static bool split_url(const char *text, size_t length, Slice *parts) {
    skep_trim_blanks(&text, &length);
    const char *end = find_or_end(text, text + length, '#');
    if (end < text + length)
        parts[REF] = (Slice){end + 1, text + length};
    for (size_t i = 0; i < G_N_ELEMENTS(protocols) && !parts[PROTOCOL].start; i++) {
        size_t n = 0;
        while (protocols[i][n] && (text[n] | 0x20) == protocols[i][n])
            n++;
        if (!protocols[i][n] && text + n < end && text[n] == ':') {
            parts[PROTOCOL] = (Slice){protocols[i], protocols[i] + n};
            text += n + 1;
        }
    }
    if (!parts[PROTOCOL].start)
        return false;
    const char *question = find_or_end(text, end, '?');
    if (question < end)
        parts[QUERY] = (Slice){question + 1, end};
    parts[HOST] = (Slice){text, text};
    if (question - text >= 2 && text[0] == '/' && text[1] == '/') {
        parts[AUTHORITY] = (Slice){text + 2, find_or_end(text + 2, question, '/')};
        text = parts[AUTHORITY].end;
    }
    parts[PATH] = (Slice){text, question};
    parts[FILE_PART] = (Slice){text, end};
    return !parts[AUTHORITY].start || split_authority(parts);
}

static Slice find_parameter(Slice query, const SkepValue *key) {
    for (const char *at = query.start, *stop; at < query.end; at = stop + 1) {
        stop = find_or_end(at, query.end, '&');
        if (stop - at > key->length && at[key->length] == '=' && memcmp(at, key->bytes, key->length) == 0)
            return (Slice){at + key->length + 1, stop};
    }
    return (Slice){NULL, NULL};
}

SKEP_ROW_FUNCTION(parse_url) {
    static const char *const names[] = {"PROTOCOL", "AUTHORITY", "USERINFO", "HOST",
                                        "PATH",     "QUERY",     "FILE",     "REF"};
    Part part = 0;
    while (part < N_PARTS && !skep_text_is(&row->args[1], names[part]))
        part++;
    Slice parts[N_PARTS] = {0};
    if (part == N_PARTS || !split_url(row->args[0].bytes, row->args[0].length, parts) || !parts[part].start)
        return false;
    Slice found = parts[part];
    if (row->call->n_args > 2 &&
        (part != QUERY || (found = find_parameter(found, &row->args[2])).start == NULL))
        return false;
    return skep_return_slice(row, found.start, found.end - found.start);
}

// clang-format off
const SkepFunction skep_url_functions[] = {
    {.name = "parse_url", .flags = SKEP_STRICT, .run = run_parse_url,
     .usage = "parse_url(string url, string part[, string key]) -> string",
     .summary = "A URL's PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE or REF, or a query's key.",
     .example = "parse_url('https://example.com/find?q=bees&page=2', 'QUERY', 'q')", .result = "bees"},
    {0}};
// clang-format on
