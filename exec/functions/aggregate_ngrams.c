/* ngrams and context_ngrams. A group keeps its rows, each a STRUCT of the arguments, as collect_list would.
 * The counting is done at the end and is exact, so it does not depend on how threads shared the rows. */
#include "common/list.h"
#include "exec/functions/aggregate_family.h"
#include "exec/functions/nested.h"
#include "exec/functions/value_lists.h"

static bool is_array_of_text(const SkepType *type) {
    return type->kind == SKEP_TYPE_ARRAY && skep_type_is_text(type->children[0]);
}

static bool resolve(SkepSignature *signature, GError **error) {
    const SkepType **args = signature->args, *words = skep_array_type(skep_type(SKEP_TYPE_STRING));
    bool has_sentences = args[0]->kind == SKEP_TYPE_ARRAY && is_array_of_text(args[0]->children[0]);
    bool has_context = strcmp(signature->name, "context_ngrams") == 0;
    if (!has_sentences && !is_array_of_text(args[0]))
        return skep_wrong_argument(signature, 0, "an array of words, or an array of those", error);
    if (has_context && !is_array_of_text(args[1]))
        return skep_wrong_argument(signature, 1, "an array of words and NULLs", error);
    args[0] = has_sentences ? skep_array_type(words) : words;
    if (has_context)
        args[1] = words;
    for (uint32_t i = 1 + has_context; i < signature->n_args; i++) {
        if (!skep_type_is_integral(args[i]))
            return skep_wrong_argument(signature, i, "an integer", error);
        args[i] = skep_type(SKEP_TYPE_INT);
    }
    signature->result = skep_array_type(
        skep_type_nested(SKEP_TYPE_STRUCT, 2, (const SkepType *[]){words, skep_type(SKEP_TYPE_DOUBLE)},
                         (const char *[]){"ngram", "estfrequency"}));
    return true;
}

static const SkepType *state_type(const SkepType *input_type, const SkepType *result_type G_GNUC_UNUSED) {
    return skep_array_type(input_type);
}

static SkepSpan span_of(const SkepVector *list, uint32_t row) {
    return skep_vector_is_null(list, row) ? (SkepSpan){0} : ((const SkepSpan *)list->data)[row];
}

/* What one group asks for: the `most` commonest runs of `length` words that fit the context. */
typedef struct {
    const SkepVector *words, *context; /* FLAT; without a context, every word is a blank */
    uint32_t context_start, length, most;
} Search;

typedef struct {
    uint32_t start, count; /* where in `words` one such run is, and how many there are */
} Gram;

static const SkepString *word_at(const SkepVector *words, uint32_t i) {
    return (const SkepString *)words->data + i;
}

static bool is_blank(const Search *search, uint32_t place) {
    return !search->context || skep_vector_is_null(search->context, search->context_start + place);
}

static bool fits(const Search *search, uint32_t start) {
    for (uint32_t i = 0; i < search->length; i++)
        if (skep_vector_is_null(search->words, start + i) ||
            (!is_blank(search, i) && !skep_string_equal(word_at(search->words, start + i),
                                                        word_at(search->context, search->context_start + i))))
            return false;
    return true;
}

/* The commonest first, then by their words. */
static int compare_grams(const void *left, const void *right, void *data) {
    const Gram *a = left, *b = right;
    const Search *search = data;
    int order = (a->count < b->count) - (a->count > b->count);
    for (uint32_t i = 0; order == 0 && i < search->length; i++)
        order =
            skep_string_compare(word_at(search->words, a->start + i), word_at(search->words, b->start + i));
    return order;
}

/* Takes the parameters from one row of the arguments. */
static bool read_parameters(Search *search, const SkepVector *arguments, uint32_t row, GError **error) {
    const SkepVector *shape = arguments->children[1];
    for (uint32_t i = search->context ? 2 : 1; i < arguments->n_children; i++) {
        SkepValue number = skep_vector_value(arguments->children[i], row);
        if (!number.is_null && number.integer < 1)
            return skep_fail(error, SKEP_ERROR_DATA, "Argument %u of %sngrams must be at least 1", i + 1,
                             search->context ? "context_" : "");
    }
    search->most = (uint32_t)skep_vector_value(arguments->children[2], row).integer;
    search->length =
        search->context ? span_of(shape, row).length : (uint32_t)skep_vector_value(shape, row).integer;
    search->context_start = search->context ? span_of(shape, row).start : 0;
    for (uint32_t i = 0; i < search->length; i++)
        if (is_blank(search, i))
            return true;
    return skep_fail(error, SKEP_ERROR_DATA,
                     "The context of context_ngrams needs a NULL for a word to count");
}

/* Each run in one row's text. Returns the end of what it wrote. */
static Gram *find_grams(const Search *search, const SkepVector *texts, uint32_t row, Gram *out) {
    bool has_sentences = texts->children[0]->n_children > 0;
    SkepSpan sentences = has_sentences ? span_of(texts, row) : (SkepSpan){row, 1};
    for (uint32_t s = 0; s < sentences.length; s++) {
        SkepSpan sentence = span_of(has_sentences ? texts->children[0] : texts, sentences.start + s);
        for (uint32_t i = 0; search->length <= sentence.length - i; i++)
            if (fits(search, sentence.start + i))
                *out++ = (Gram){sentence.start + i, 1};
    }
    return out;
}

/* Merges equal runs, and returns how many of the commonest are wanted. Those come first. */
static uint32_t rank_grams(Search *search, Gram *grams, uint32_t n_grams) {
    g_qsort_with_data(grams, (int)n_grams, sizeof *grams, compare_grams, search);
    uint32_t n_distinct = 0;
    for (uint32_t i = 0, next; i < n_grams; i = next) {
        for (next = i + 1; next < n_grams && compare_grams(&grams[i], &grams[next], search) == 0;)
            next++;
        grams[n_distinct++] = (Gram){grams[i].start, next - i};
    }
    g_qsort_with_data(grams, (int)n_distinct, sizeof *grams, compare_grams, search);
    return MIN(n_distinct, search->most);
}

/* The structs of every group's result, by column. */
typedef struct {
    uint32_t *words, n_words, n_grams;
    SkepSpan *spans;
    double *counts;
} Found;

static bool add_found(Found *found, const Search *search, Gram gram, SkepArena *arena, GError **error) {
    uint32_t start = found->n_words;
    if (!skep_check_elements((uint64_t)start + search->length, error))
        return false;
    for (uint32_t i = 0; i < search->length; i++)
        if (is_blank(search, i))
            skep_arena_append(arena, found->words, found->n_words, gram.start + i);
    found->spans[found->n_grams] = (SkepSpan){start, found->n_words - start};
    found->counts[found->n_grams++] = gram.count;
    return true;
}

static bool count_group(Found *found, Search search, const SkepVector *arguments, SkepSpan rows, Gram *grams,
                        SkepArena *arena, GError **error) {
    Gram *end = grams;
    for (uint32_t row = rows.start; row < rows.start + rows.length; row++) {
        if (skep_vector_is_null(arguments->children[1], row) ||
            skep_vector_is_null(arguments->children[2], row))
            continue;
        if (search.length == 0 && !read_parameters(&search, arguments, row, error))
            return false;
        end = find_grams(&search, arguments->children[0], row, end);
    }
    uint32_t n_wanted = rank_grams(&search, grams, (uint32_t)(end - grams));
    for (uint32_t i = 0; i < n_wanted; i++)
        if (!add_found(found, &search, grams[i], arena, error))
            return false;
    return true;
}

static const SkepVector *finish(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, GError **error) {
    const SkepVector *lists = skep_collect_emit(accumulator, groups, arena, error),
                     *arguments = lists->children[0], *shape = arguments->children[1],
                     *words = arguments->children[0]->children[0];
    Search search = {.words = skep_vector_flatten(arena, words->n_children ? words->children[0] : words),
                     .context = shape->n_children ? skep_vector_flatten(arena, shape->children[0]) : NULL};
    /* No two rows share their words, and at most one run starts at each. */
    uint32_t most_grams = search.words->n_rows;
    if (!skep_check_elements(most_grams, error))
        return NULL;
    Gram *grams = skep_arena_array(arena, Gram, most_grams);
    Found found = {.spans = skep_arena_array(arena, SkepSpan, most_grams),
                   .counts = skep_arena_array(arena, double, most_grams)};
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, groups->n_rows);
    uint64_t *valid = skep_bits_new(arena, groups->n_rows, false);
    for (uint32_t i = 0; i < groups->n_rows; i++) {
        uint32_t start = found.n_grams;
        if (!count_group(&found, search, arguments, span_of(lists, i), grams, arena, error))
            return NULL;
        spans[i] = (SkepSpan){start, found.n_grams - start};
        valid[i / 64] |= (uint64_t)(spans[i].length > 0) << i % 64;
    }
    if (!found.words)
        return skep_vector_nulls(arena, accumulator->result_type, groups->n_rows);
    size_t n_bytes = found.n_words * sizeof *found.words;
    SkepSelection chosen = {.rows = memcpy(skep_arena_buffer(arena, n_bytes), found.words, n_bytes),
                            .n_rows = found.n_words};
    SkepVector *structs = skep_struct_new(arena, found.n_grams, 2);
    structs->children[0] = skep_list_new(arena, found.n_grams, found.spans, NULL,
                                         skep_vector_take(arena, search.words, &chosen), NULL);
    structs->children[1] = skep_vector_wrap(arena, SKEP_PHYS_F64, found.n_grams, found.counts);
    return skep_list_new(arena, groups->n_rows, spans, valid, structs, NULL);
}

// clang-format off
#define KERNELS .min_args = 3, .max_args = 4, .resolve = resolve, .state_type = state_type, \
    .state_size = skep_value_list_size, .update = skep_collect_update, .merge = skep_collect_merge, \
    .export = skep_collect_emit, .finish = finish
const SkepAggregateFunction skep_ngram_aggregates[] = {
    {.name = "ngrams", KERNELS, .usage = "ngrams(words, n, k[, precision])",
     .summary = "The k commonest runs of n words, in arrays of words or of sentences; precision is ignored.",
     .example = "ngrams(array('a', 'b', 'a', 'b'), 2, 1)", .result = "[{\"ngram\":[\"a\",\"b\"],\"estfrequency\":2.0}]"},
    {.name = "context_ngrams", KERNELS, .usage = "context_ngrams(words, context, k[, precision])",
     .summary = "The k commonest ways in which the words fill the NULLs of the context.",
     .example = "context_ngrams(array('a', 'b'), array('a', NULL), 1)",
     .result = "[{\"ngram\":[\"b\"],\"estfrequency\":1.0}]"},
    {0},
};
// clang-format on
