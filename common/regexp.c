/* Regular expressions, by PCRE2. It wants each branch of a look-behind to have one length, and Java does not.
 * So in a pattern that it refuses for that, each look-behind is an expression of its own, which a callout
 * tries from ever earlier places until it ends at the right one. */
#include "common/regexp.h"

#include "common/java_regexp.h"
#include "common/value_text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MESSAGE_BYTES = 256,
    FIRST_STACK_BYTES = 32 << 10,
    MAX_STACK_BYTES = 64 << 20,
    MAX_LOOKBEHIND_STEPS = 100 * 1000 * 1000, /* for one search */
    CALLOUT_PASSES = 0,
    CALLOUT_FAILS = 1,
};

typedef struct {
    const char *text;
    size_t length;
    uint64_t n_steps;
} Search;

struct SkepRegexp {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    uint32_t n_groups;
    bool is_native;
    PCRE2_SIZE *spans;
    Search *search;         /* while one runs */
    GPtrArray *lookbehinds; /* of SkepRegexp; NULL if PCRE2 runs them itself */

    /* Of a look-behind */
    SkepLookbehind place;
    size_t wanted_end;
    size_t matched_for; /* where the outer match began that its spans are part of */
};

static int run(SkepRegexp *regexp, Search *search, size_t offset) {
    regexp->search = search;
    return (regexp->is_native ? pcre2_jit_match : pcre2_match)(
        regexp->code, (PCRE2_SPTR)search->text, search->length, offset, 0, regexp->match, regexp->context);
}

static int run_callout(pcre2_callout_block *block, void *data) {
    SkepRegexp *regexp = data;
    Search *search = regexp->search;
    size_t at = (size_t)((const char *)block->subject - search->text) + block->current_position;
    if (++search->n_steps > MAX_LOOKBEHIND_STEPS)
        return PCRE2_ERROR_MATCHLIMIT;
    if (block->callout_number == 0)
        return at == regexp->wanted_end ? CALLOUT_PASSES : CALLOUT_FAILS;
    if (block->callout_number > regexp->lookbehinds->len)
        return PCRE2_ERROR_CALLOUT;
    SkepRegexp *behind = regexp->lookbehinds->pdata[block->callout_number - 1];
    behind->wanted_end = at;
    int status = run(behind, search, at);
    for (uint64_t n = 0; status == PCRE2_ERROR_NOMATCH && at > 0 && n < behind->place.max_characters; n++) {
        while (--at > 0 && (search->text[at] & 0xC0) == 0x80)
            continue;
        search->n_steps++;
        status = run(behind, search, at);
    }
    if (status < PCRE2_ERROR_NOMATCH)
        return status;
    behind->matched_for = status > 0 && !behind->place.is_negated ? block->start_match : SKEP_REGEXP_UNSET;
    return (status > 0) != behind->place.is_negated ? CALLOUT_PASSES : CALLOUT_FAILS;
}

static SkepRegexp *wrap(pcre2_code *code) {
    SkepRegexp *regexp = g_new(SkepRegexp, 1);
    *regexp = (SkepRegexp){.code = code,
                           .match = pcre2_match_data_create_from_pattern(code, NULL),
                           .context = pcre2_match_context_create(NULL),
                           .stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, NULL),
                           .is_native = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0};
    pcre2_jit_stack_assign(regexp->context, NULL, regexp->stack);
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &regexp->n_groups);
    regexp->spans = pcre2_get_ovector_pointer(regexp->match);
    return regexp;
}

/* `options` are PCRE2's. */
static SkepRegexp *compile(const char *pattern, size_t length, SkepJavaFlags flags, uint32_t options,
                           const char *suffix, bool uses_callouts, int *status) {
    g_autoptr(GArray) places = uses_callouts ? g_array_new(false, false, sizeof(SkepLookbehind)) : NULL;
    g_autoptr(GString) translated = skep_regexp_from_java(pattern, length, flags, places, suffix);
    options |= PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
               (places ? PCRE2_NO_AUTO_POSSESS | PCRE2_NO_DOTSTAR_ANCHOR : 0);
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)translated->str, translated->len, options, status, &(PCRE2_SIZE){0}, NULL);
    g_autoptr(SkepRegexp) regexp = code ? wrap(code) : NULL;
    if (!regexp || !places)
        return g_steal_pointer(&regexp);
    pcre2_set_callout(regexp->context, run_callout, regexp);
    regexp->lookbehinds = g_ptr_array_new_with_free_func((GDestroyNotify)skep_regexp_free);
    for (guint i = 0; i < places->len; i++) {
        SkepLookbehind place = g_array_index(places, SkepLookbehind, i);
        SkepRegexp *behind =
            compile(pattern + place.start, place.length, place.flags, PCRE2_ANCHORED, "(?C0)", true, status);
        if (!behind)
            return NULL;
        behind->place = place;
        g_ptr_array_add(regexp->lookbehinds, behind);
    }
    return g_steal_pointer(&regexp);
}

SkepRegexp *skep_regexp_new(const char *pattern, size_t length, SkepRegexpFlags flags, GError **error) {
    SkepJavaFlags java_flags = (flags & SKEP_REGEXP_CASELESS ? SKEP_JAVA_CASELESS : 0) |
                               (flags & SKEP_REGEXP_DOTALL ? SKEP_JAVA_DOTALL : 0);
    uint32_t options = flags & SKEP_REGEXP_WHOLE ? PCRE2_ANCHORED : 0;
    const char *suffix = flags & SKEP_REGEXP_WHOLE ? "\\z" : NULL;
    int status;
    SkepRegexp *regexp = compile(pattern, length, java_flags, options, suffix, false, &status);
    if (!regexp && status == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH)
        regexp = compile(pattern, length, java_flags, options, suffix, true, &status);
    if (!regexp) {
        PCRE2_UCHAR message[MESSAGE_BYTES];
        pcre2_get_error_message(status, message, sizeof message);
        skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "Invalid regular expression '%.*s': %s",
                       (int)skep_utf8_prefix_bytes(pattern, length, 200), pattern, message);
    }
    return regexp;
}

void skep_regexp_free(SkepRegexp *regexp) {
    g_clear_pointer(&regexp->lookbehinds, g_ptr_array_unref);
    pcre2_jit_stack_free(regexp->stack);
    pcre2_match_context_free(regexp->context);
    pcre2_match_data_free(regexp->match);
    pcre2_code_free(regexp->code);
    g_free(regexp);
}

uint32_t skep_regexp_n_groups(const SkepRegexp *regexp) {
    return regexp->n_groups;
}

int skep_regexp_group_named(const SkepRegexp *regexp, const char *name) {
    return pcre2_substring_number_from_name(regexp->code, (PCRE2_SPTR)name);
}

static void forget_groups(SkepRegexp *regexp) {
    regexp->matched_for = SKEP_REGEXP_UNSET;
    for (guint i = 0; i < regexp->lookbehinds->len; i++)
        forget_groups(regexp->lookbehinds->pdata[i]);
}

static void adopt_groups(SkepRegexp *regexp) {
    for (guint i = 0; i < regexp->lookbehinds->len; i++) {
        SkepRegexp *behind = regexp->lookbehinds->pdata[i];
        if (behind->matched_for != regexp->spans[0] ||
            behind->place.first_group + behind->n_groups > regexp->n_groups + 1)
            continue;
        adopt_groups(behind);
        memcpy(regexp->spans + (size_t)2 * behind->place.first_group, behind->spans + 2,
               sizeof *regexp->spans * 2 * behind->n_groups);
    }
}

const size_t *skep_regexp_find(SkepRegexp *regexp, const char *text, size_t length, size_t offset,
                               GError **error) {
    if (regexp->lookbehinds)
        forget_groups(regexp);
    int status = run(regexp, &(Search){.text = text, .length = length}, offset);
    if (status >= 0 && regexp->lookbehinds)
        adopt_groups(regexp);
    if (status >= PCRE2_ERROR_NOMATCH)
        return status == PCRE2_ERROR_NOMATCH ? NULL : regexp->spans;
    PCRE2_UCHAR message[MESSAGE_BYTES];
    pcre2_get_error_message(status, message, sizeof message);
    skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS, "A regular expression is too costly to match: %s",
                   message);
    return NULL;
}
