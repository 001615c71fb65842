/* One table serves the command line, !set and its listing. */
#include "client/shell/preferences.h"

#include "client/shell/printer.h"
#include "common/value_text.h"

typedef struct {
    const char *name;
    enum { IGNORED_FLAG, IGNORED_VALUE, FLAG, NUMBER, CHARACTER, FORMAT } kind;
    size_t offset;
} Preference;

#define AT(field) .offset = offsetof(SkepPreferences, field)

// clang-format off
static const Preference table[] = {
    {.name = "outputformat", .kind = FORMAT},
    {.name = "showHeader", .kind = FLAG, AT(shows_header)},
    {.name = "headerInterval", .kind = NUMBER, AT(header_interval)},
    {.name = "maxColumnWidth", .kind = NUMBER, AT(max_column_width)},
    {.name = "nullemptystring", .kind = FLAG, AT(hides_nulls)},
    {.name = "escapeCRLF", .kind = FLAG, AT(escapes_line_ends)},
    {.name = "delimiterForDSV", .kind = CHARACTER},
    {.name = "disableQuotingForSV", .kind = FLAG, AT(never_quotes)},
    {.name = "silent", .kind = FLAG, AT(is_silent)},
    {.name = "verbose", .kind = FLAG, AT(is_verbose)},
    {.name = "showElapsedTime", .kind = FLAG, AT(shows_time)},
    {.name = "force", .kind = FLAG, AT(goes_on_after_errors)},
    {.name = "timeout", .kind = NUMBER, AT(timeout_seconds)},
    /* Scripts written for beeline have these, which change nothing here. */
    {.name = "color"}, {.name = "fastConnect"}, {.name = "incremental"}, {.name = "showDbInPrompt"},
    {.name = "showNestedErrs"}, {.name = "showWarnings"},
    {.name = "incrementalBufferRows", .kind = IGNORED_VALUE}, {.name = "maxWidth", .kind = IGNORED_VALUE},
};
// clang-format on

SkepPreferences skep_preferences_default(void) {
    return (SkepPreferences){.format = skep_output_format_find("table", NULL),
                             .shows_header = true,
                             .shows_time = true,
                             .never_quotes = true,
                             .header_interval = 100,
                             .delimiter = "|"};
}

static const Preference *find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (g_ascii_strcasecmp(table[i].name, name) == 0)
            return &table[i];
    return NULL;
}

bool skep_preference_is_flag(const char *name) {
    const Preference *preference = find(name);
    return !preference || preference->kind == FLAG || preference->kind == IGNORED_FLAG;
}

static bool refuse(const Preference *preference, const char *wanted, const char *value, GError **error) {
    return skep_fail(error, SKEP_ERROR_SYNTAX, "%s takes %s, not '%s'", preference->name, wanted, value);
}

bool skep_preferences_set(SkepPreferences *preferences, const char *name, const char *value, GError **error) {
    const Preference *preference = find(name);
    if (!preference)
        return skep_fail(error, SKEP_ERROR_SYNTAX, "Unknown option '%s'", name);
    void *field = (char *)preferences + preference->offset;
    guint64 number = 0;
    switch (preference->kind) {
    case FLAG:
        return skep_parse_boolean(value, strlen(value), field) ||
               refuse(preference, "true or false", value, error);
    case NUMBER:
        if (!g_ascii_string_to_unsigned(value, 10, 0, INT_MAX, &number, NULL))
            return refuse(preference, "a number", value, error);
        *(int *)field = (int)number;
        return true;
    case CHARACTER:
        if (!g_utf8_validate(value, -1, NULL) || g_utf8_strlen(value, -1) != 1)
            return refuse(preference, "one character", value, error);
        g_strlcpy(preferences->delimiter, value, sizeof preferences->delimiter);
        return true;
    case FORMAT: {
        const SkepOutputFormat *format = skep_output_format_find(value, error);
        preferences->format = format ? format : preferences->format;
        return format != NULL;
    }
    default:
        return true;
    }
}

char *skep_preferences_describe(const SkepPreferences *preferences) {
    GString *text = g_string_new(NULL);
    for (const Preference *row = table; row->kind >= FLAG; row++) {
        const void *field = (const char *)preferences + row->offset;
        g_string_append_printf(text, "%-20s", row->name);
        if (row->kind == NUMBER)
            g_string_append_printf(text, "%d", *(const int *)field);
        else if (row->kind == FLAG)
            g_string_append(text, *(const bool *)field ? "true" : "false");
        else
            g_string_append(text, row->kind == FORMAT ? preferences->format->name : preferences->delimiter);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}
