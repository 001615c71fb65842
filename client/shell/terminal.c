/* Widths come from GLib's tables, so they do not depend on the locale. */
#include "client/shell/terminal.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_WIDTH 80

gunichar skep_read_character(const char *at, const char *end, size_t *length) {
    *length = 1;
    if (!(*at & 0x80))
        return (gunichar)*at;
    gunichar character = g_utf8_get_char_validated(at, end - at);
    if (character >= SKEP_BAD_CHARACTER)
        return SKEP_BAD_CHARACTER;
    *length = (size_t)(g_utf8_next_char(at) - at);
    return character;
}

bool skep_is_control(gunichar character) {
    return character < ' ' || (character >= 0x7F && character < 0xA0) ||
           (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
}

void skep_append_visible(GString *out, SkepText text, bool keeps_lines) {
    size_t length = 0;
    for (const char *at = text.bytes, *end = at + text.length; at < end; at += length) {
        gunichar c = skep_read_character(at, end, &length);
        if ((c != SKEP_BAD_CHARACTER && !skep_is_control(c)) || (keeps_lines && (c == '\n' || c == '\t')))
            g_string_append_len(out, at, (gssize)length);
        else if (c == '\n' || c == '\r' || c == '\t')
            g_string_append(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else if (length == 1)
            g_string_append_printf(out, "\\x%02X", (uint8_t)*at);
        else
            g_string_append_printf(out, "\\u%04X", c);
    }
}

size_t skep_text_width(SkepText text) {
    char bits = 0;
    for (size_t i = 0; i < text.length; i++)
        bits = (char)(bits | text.bytes[i]);
    if (!(bits & 0x80))
        return text.length;
    size_t width = 0, length = 0;
    for (const char *at = text.bytes, *end = at + text.length; at < end; at += length) {
        gunichar c = skep_read_character(at, end, &length);
        width += length == 1 ? 1 : g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

int skep_terminal_width(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

void skep_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new(NULL);
    skep_append_visible(line, (SkepText){text, strlen(text)}, true);
    fputs(g_string_append_c(line, '\n')->str, stderr);
}
