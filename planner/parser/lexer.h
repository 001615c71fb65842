/* HiveQL text to tokens. Keywords are ordinary words here: the grammar decides what a word means. */
#pragma once

#include "common/arena.h"
#include "common/type.h"

typedef enum {
    SKEP_TOKEN_END,
    SKEP_TOKEN_WORD,
    SKEP_TOKEN_SYMBOL,
    SKEP_TOKEN_QUOTED, /* a name in backticks */
    SKEP_TOKEN_NUMBER,
    SKEP_TOKEN_STRING,
    SKEP_TOKEN_HINT,
} SkepTokenKind;

typedef struct {
    SkepTokenKind kind;
    SkepPos pos;
    uint32_t start, end; /* in the source */
    uint32_t length;
    /* A word in lower case, a symbol, a number without its suffix, or what quotes and hints hold, decoded. */
    const char *text;
    union {
        uint32_t closer;      /* of "(": the number of its ")", or 0 */
        bool is_reserved;     /* of a word */
        const SkepType *type; /* of a number; see SkepAstExpr */
    };
} SkepToken;

/* An array of SkepToken that ends in END. After an error it holds the tokens before the mistake. */
GArray *skep_lex(SkepArena *arena, const char *source, GError **error);

/* The text with its double-quoted names in backticks instead, or NULL. */
const char *skep_with_backticks(SkepArena *arena, const char *source, GError **error);
