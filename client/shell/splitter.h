/* Cuts lines of input into statements and ! commands. A statement ends at a semicolon, or at \G, that is not
 * in quotes or a comment. Comments before a statement are dropped, and those inside it are kept. */
#pragma once

#include "common/error.h"

typedef struct {
    char *text;  /* without its terminator */
    size_t line; /* where it starts */
    bool is_command, is_vertical;
} SkepPiece;

void skep_piece_clear(SkepPiece *piece);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepPiece, skep_piece_clear)

/* Start with all zeros. */
typedef struct {
    GString *statement; /* so far; NULL between statements */
    size_t n_lines, first_line;
    char quote; /* that is open, or '*' in a comment */
    const char *rest;
} SkepSplitter;

void skep_splitter_clear(SkepSplitter *splitter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepSplitter, skep_splitter_clear)

/* A line without its end, borrowed until skep_splitter_next() returns false. */
void skep_splitter_feed(SkepSplitter *splitter, const char *line);
bool skep_splitter_next(SkepSplitter *splitter, SkepPiece *piece);
/* At the end of the input: the last statement, if it lacked its semicolon. */
bool skep_splitter_finish(SkepSplitter *splitter, SkepPiece *piece);

/* What follows the first word of a statement, if that is `word` in any letter case; otherwise NULL. */
const char *skep_after_word(const char *statement, const char *word);
