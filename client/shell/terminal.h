/* Text that is safe to show on a terminal, and the room that it takes there. */
#pragma once

#include "client/fetch.h"

/* Writes out, as \n or \x1B, whatever a terminal would obey and not show, and bytes that are not UTF-8. */
void skep_append_visible(GString *out, SkepText text, bool keeps_lines);
/* In cells. */
size_t skep_text_width(SkepText text);
/* 0 if the descriptor is not a terminal. */
int skep_terminal_width(int descriptor);

/* The character at `at` and its length; a byte that is not UTF-8 gives SKEP_BAD_CHARACTER. */
#define SKEP_BAD_CHARACTER ((gunichar)0x110000)
gunichar skep_read_character(const char *at, const char *end, size_t *length);
/* Control characters, and those that reorder the text around them. */
bool skep_is_control(gunichar character);

/* A line on standard error. */
void skep_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
