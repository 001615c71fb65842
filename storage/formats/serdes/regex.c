/* RegexSerDe: a record's fields are the groups of a pattern that matches all of it. */
#include "storage/formats/serdes/serdes.h"

#include "common/regexp.h"
#include "storage/formats/serdes/split.h"
#include "storage/formats/text/framing.h"

#define PATTERN "input.regex"
#define IS_CASELESS "input.regex.case.insensitive"

static const char *const property_keys[] = {PATTERN, IS_CASELESS, SKEP_ENCODING_KEY, NULL};

typedef struct {
    SkepSplitter base;
    SkepRegexp *regexp;
} Decoder;

static SkepRegexp *compile(const SkepLayout *layout, GError **error) {
    const char *pattern = skep_layout_property(layout, PATTERN);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        if (skep_type_is_nested(layout->fields[i].type)) {
            skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                           "RegexSerDe cannot read column %s, of type %s", layout->fields[i].name,
                           layout->fields[i].type->name);
            return NULL;
        }
    }
    if (!pattern) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "RegexSerDe needs the serde property '" PATTERN "'");
        return NULL;
    }
    SkepRegexpFlags flags = SKEP_REGEXP_WHOLE | SKEP_REGEXP_DOTALL |
                            (skep_layout_flag(layout, IS_CASELESS, false) ? SKEP_REGEXP_CASELESS : 0);
    return skep_regexp_new(pattern, strlen(pattern), flags, error);
}

static bool check_layout(const SkepLayout *layout, GError **error) {
    g_autoptr(SkepRegexp) regexp = compile(layout, error);
    return regexp != NULL;
}

static bool split(SkepSplitter *splitter, GError **error) {
    const SkepRecords *records = &splitter->records;
    for (uint32_t i = 0; i < records->n_records; i++) {
        SkepSpan record = records->spans[i];
        GError *fault = NULL;
        const size_t *groups = skep_regexp_find(((Decoder *)splitter)->regexp, records->bytes + record.start,
                                                record.length, 0, &fault);
        if (fault) {
            g_propagate_prefixed_error(error, fault, "In %s: ", splitter->spec->file->path);
            return false;
        }
        if (!groups)
            splitter->spec->bad_values[splitter->n_cut - 1].remark =
                "some lines do not match " PATTERN ", and are NULL in every column";
        for (size_t field = 0; groups && field < splitter->n_cut; field++) {
            size_t start = groups[2 * field + 2], stop = groups[2 * field + 3];
            if (start != SKEP_REGEXP_UNSET)
                splitter->cells[field][i] =
                    (SkepSpan){record.start + (uint32_t)start, (uint32_t)(stop - start)};
        }
    }
    return true;
}

/* As Java's valueOf(): whatever is not "true" is false, and an integer has no fraction. */
static SkepValue revise(SkepValue value, const char *text, size_t length, const SkepType *type) {
    if (type->kind == SKEP_TYPE_BOOLEAN)
        return (SkepValue){.integer =
                               length == strlen("true") && g_ascii_strncasecmp(text, "true", length) == 0};
    value.is_null |= skep_type_is_integral(type) && memchr(text, '.', length);
    return value;
}

static void *decoder_open(const SkepReadSpec *spec, GError **error) {
    g_autoptr(SkepRegexp) regexp = compile(spec->layout, error);
    if (!regexp)
        return NULL;
    if (skep_regexp_n_groups(regexp) != spec->layout->n_fields) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "The table has %u columns, but its " PATTERN " has %u groups", spec->layout->n_fields,
                       skep_regexp_n_groups(regexp));
        return NULL;
    }
    Decoder *decoder = skep_splitter_new(sizeof(Decoder), spec, split, false, error);
    if (!decoder)
        return NULL;
    decoder->regexp = g_steal_pointer(&regexp);
    decoder->base.reader->dialect.has_base64 = false;
    decoder->base.reader->dialect.revise = revise;
    return decoder;
}

static void decoder_close(void *state) {
    if (state)
        skep_regexp_free(((Decoder *)state)->regexp);
    skep_splitter_free(state);
}

const SkepSerde skep_regex_serde = {
    .class_name = "org.apache.hadoop.hive.serde2.RegexSerDe",
    .property_keys = property_keys,
    .check_layout = check_layout,
    .decoder_open = decoder_open,
    .decoder_load = skep_splitter_load,
    .decoder_read = skep_splitter_read,
    .decoder_close = decoder_close,
};
