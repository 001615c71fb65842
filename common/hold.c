/* One budget, shared by all holds. */
#include "common/hold.h"
#include "common/memory.h"

#define UNCOUNTED_BYTES ((size_t)256 << 10)
#define COPIES_OF_TEXT 4
#define MAX_TOKENS 10000000 /* the parser stops there */
#define TOKEN_BYTES 320     /* as measured on long IN lists and VALUES */

static SkepBudget budget = {.limit_bytes = SIZE_MAX / 2};

void skep_holds_set_limit(size_t limit_bytes) {
    budget.limit_bytes = limit_bytes;
}

static size_t counted(size_t n_bytes) {
    return MAX(n_bytes, UNCOUNTED_BYTES) - UNCOUNTED_BYTES;
}

bool skep_hold_add(SkepHold *hold, size_t n_bytes, GError **error) {
    size_t more_bytes = counted(hold->n_bytes + n_bytes) - counted(hold->n_bytes);
    if (more_bytes && !skep_budget_charge(&budget, more_bytes, NULL))
        return skep_fail(error, SKEP_ERROR_LIMIT,
                         "Large messages and open statements would together hold more than %zu bytes "
                         "(skep.server.request.memory)",
                         budget.limit_bytes);
    hold->n_bytes += n_bytes;
    return true;
}

void skep_hold_clear(SkepHold *hold) {
    if (counted(hold->n_bytes))
        skep_budget_refund(&budget, counted(hold->n_bytes));
    hold->n_bytes = 0;
}

static bool is_in_word(char c) {
    return g_ascii_isalnum(c) || c == '_' || c == '.' || (c & 0x80);
}

/* The words inside strings and comments count too, which errs on the safe side. */
size_t skep_statement_footprint(const char *text) {
    size_t n_tokens = 0, length = 0;
    for (bool was_in_word = false; text[length]; was_in_word = is_in_word(text[length++])) {
        char c = text[length];
        n_tokens += is_in_word(c) ? !was_in_word : !g_ascii_isspace(c) && c != '\'';
    }
    return length * COPIES_OF_TEXT + MIN(n_tokens, MAX_TOKENS) * TOKEN_BYTES;
}
