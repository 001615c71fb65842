/* Names are compared by their edit distance. */
#include "common/hint.h"

#include <string.h>

#define MAX_NAME_BYTES 128

/* The insertions, deletions, replacements and swaps of neighbours that make one from the other. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][MAX_NAME_BYTES + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t k = 0; k <= b_length; k++) {
            if (i == 0 || k == 0) {
                row[k] = i + k;
                continue;
            }
            row[k] = MIN(MIN(above[k], row[k - 1]) + 1, above[k - 1] + (a[i - 1] != b[k - 1]));
            if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
                row[k] = MIN(row[k], two_above[k - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void skep_hint_consider(SkepHint *hint, const char *candidate) {
    size_t length = strlen(hint->wanted), other = strlen(candidate);
    size_t allowed = hint->best ? hint->distance - 1 : MIN(length / 3, 3);
    if (MAX(length, other) > MAX_NAME_BYTES || MAX(length, other) - MIN(length, other) > allowed)
        return;
    size_t found = distance(hint->wanted, length, candidate, other);
    if (found > 0 && found <= allowed) {
        hint->best = candidate;
        hint->distance = found;
    }
}

const char *skep_hint_text(SkepArena *arena, const SkepHint *hint) {
    return hint->best ? skep_arena_printf(arena, "; did you mean '%s'?", hint->best) : "";
}
