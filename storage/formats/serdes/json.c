/* Reading with JsonSerDe. No tree is built: one scan checks a record and notes where its members' values lie,
 * as cells. A nested column is cut again in the same way, level by level, and the leaves are parsed as
 * columns. */
#include "storage/formats/serdes/json.h"

#include "common/json.h"
#include "common/list.h"
#include "storage/formats/bytes.h"
#include "storage/formats/serdes/serdes.h"
#include "storage/formats/serdes/split.h"
#include "storage/formats/text/framing.h"
#include "storage/formats/text/nested.h"
#include "storage/formats/text/search.h"

#define BINARY_FORMAT "json.binary.format"
#define IGNORES_EXTRA "text.ignore.extra.fields"
#define KEEPS_BLANK_LINES "text.null.empty.line"

#define NO_MEMBER UINT32_MAX
#define SPARE_GUESSES 64

static const char *const property_keys[] = {BINARY_FORMAT,     SKEP_ENCODING_KEY,          IGNORES_EXTRA,
                                            KEEPS_BLANK_LINES, SKEP_TIMESTAMP_FORMATS_KEY, NULL};

bool skep_json_has_base64(const SkepLayout *layout) {
    const char *format = skep_layout_property(layout, BINARY_FORMAT);
    return !format || g_ascii_strcasecmp(format, "rawstring") != 0;
}

static bool describe_lines(const SkepLayout *layout, SkepLineRules *rules, GError **error G_GNUC_UNUSED) {
    rules->drops_blank_lines = !skep_layout_flag(layout, KEEPS_BLANK_LINES, false);
    rules->keeps_blank_end = !rules->drops_blank_lines;
    return true;
}

/* Members by name */

/* Objects mostly have the members of the one before, in the same order. */
typedef struct {
    const char *name; /* as written, with its quotes */
    uint32_t length, member;
} Guess;

typedef struct {
    uint32_t n_members;
    GHashTable *numbers; /* by name in lower case, plus one */
    size_t n_guesses;
    Guess guesses[]; /* by place in an object; good for one window */
} Members;

typedef struct {
    SkepSplitter base;
    GHashTable *members; /* by STRUCT type, and by NULL for the row */
    GString *scratch;
    bool ignores_extra;
} Decoder;

static void members_free(void *members) {
    g_hash_table_unref(((Members *)members)->numbers);
    g_free(members);
}

static Members *members_of(Decoder *decoder, const SkepType *type) {
    const SkepLayout *layout = decoder->base.spec->layout;
    Members *members = g_hash_table_lookup(decoder->members, type);
    if (!members) {
        uint32_t n = type ? type->n_children : layout->n_fields;
        members = g_malloc(sizeof *members + (n + SPARE_GUESSES) * sizeof(Guess));
        *members =
            (Members){n, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), n + SPARE_GUESSES};
        for (uint32_t i = 0; i < n; i++)
            g_hash_table_insert(members->numbers,
                                g_utf8_strdown(type ? type->child_names[i] : layout->fields[i].name, -1),
                                GUINT_TO_POINTER(i + 1));
        g_hash_table_insert(decoder->members, (void *)type, members);
    }
    memset(members->guesses, 0, members->n_guesses * sizeof(Guess));
    return members;
}

/* In any case; and as in Hive, "_col2" is the third. */
static uint32_t look_up(Decoder *decoder, const Members *members, SkepJson name) {
    GString *text = g_string_truncate(decoder->scratch, 0);
    skep_json_append_string(text, name, false);
    g_autofree char *folded = !g_str_is_ascii(text->str) && g_utf8_validate(text->str, -1, NULL)
                                  ? g_utf8_strdown(text->str, -1)
                                  : NULL;
    uint32_t member = GPOINTER_TO_UINT(g_hash_table_lookup(
                          members->numbers, folded ? folded : g_string_ascii_down(text)->str)) -
                      1;
    guint64 number;
    if (member == NO_MEMBER && g_str_has_prefix(text->str, "_col") &&
        g_ascii_string_to_unsigned(text->str + strlen("_col"), 10, 0, members->n_members - 1, &number, NULL))
        return (uint32_t)number;
    return member;
}

SKEP_INLINE bool is_same_text(const char *a, const char *b, size_t length) {
    for (; length > sizeof(uint64_t);
         a += sizeof(uint64_t), b += sizeof(uint64_t), length -= sizeof(uint64_t)) {
        if (skep_read_u64(a) != skep_read_u64(b))
            return false;
    }
    return (skep_read_u64(a) ^ skep_read_u64(b)) << (64 - 8 * length) == 0;
}

SKEP_INLINE uint32_t find_member(Decoder *decoder, Members *members, size_t place, SkepJson name) {
    g_assert(name.start); /* only objects are walked */
    Guess *guess = &members->guesses[MIN(place, members->n_guesses - 1)];
    uint32_t length = (uint32_t)(name.end - name.start);
    if (G_UNLIKELY(guess->length != length || !is_same_text(guess->name, name.start, length)))
        *guess = (Guess){name.start, length, look_up(decoder, members, name)};
    return guess->member;
}

/* Records */

static SkepJson json_of(const char *text, SkepSpan span) {
    return (SkepJson){text + span.start, text + span.start + span.length};
}

static bool split(SkepSplitter *splitter, GError **error) {
    static const char malformed[] =
        "is not a whole and valid JSON object: write one object on each line, with no array around them";
    Decoder *decoder = (Decoder *)splitter;
    Members *members = members_of(decoder, NULL);
    const char *text = splitter->records.bytes;
    for (uint32_t i = 0; i < splitter->records.n_records; i++) {
        SkepJson record = json_of(text, splitter->records.spans[i]);
        record.start = skep_json_skip_space(record.start, record.end);
        if (record.start == record.end || skep_json_skip_word(record.start, record.end, "null"))
            continue;
        if (*record.start != '{')
            return skep_splitter_fail(splitter, i, malformed, error);
        SkepJsonWalk walk = skep_json_start_walk(record, 0);
        for (size_t place = 0; skep_json_next_item(&walk); place++) {
            uint32_t member = find_member(decoder, members, place, walk.name);
            if (member != NO_MEMBER)
                splitter->cells[member][i] = skep_span_within(text, walk.value.start, walk.value.end);
            else if (!decoder->ignores_extra)
                return skep_splitter_fail(
                    splitter, i, "has a member that is not a column, and " IGNORES_EXTRA " is false", error);
        }
        if (!walk.at)
            return skep_splitter_fail(splitter, i, malformed, error);
        if (skep_find_either(walk.at, record.end, '{', '{') < record.end) /* Hive ignores whatever follows */
            return skep_splitter_fail(splitter, i, "has more than one object: write one object on each line",
                                      error);
    }
    return true;
}

/* Lines that are not objects must not pass for rows just because nothing is read of them. */
static bool decoder_load(void *state, const SkepRecords *records, GError **error) {
    bool is_plausible = true;
    for (uint32_t i = 0; i < records->n_records; i++) {
        SkepJson record = json_of(records->bytes, records->spans[i]);
        is_plausible &= record.start < record.end && *record.start == '{' && record.end[-1] == '}';
    }
    return skep_splitter_load(state, records, error) && (is_plausible || skep_splitter_split(state, error));
}

/* Columns. A field that is left NULL keeps its span only if it is of the wrong kind. */

SKEP_INLINE void set_value(const SkepTextFields *fields, uint32_t i, SkepJson value) {
    bool is_null = *value.start == 'n';
    fields->spans[i] = is_null ? (SkepSpan){0, 0} : skep_span_within(fields->text, value.start, value.end);
    (is_null ? skep_bit_clear : skep_bit_set)(fields->valid, i);
}

/* Whether field `i` is an array or object with this opening. If it is something else, it becomes NULL. */
static bool opens_with(const SkepTextFields *fields, uint32_t i, char opening) {
    if (skep_bit_get(fields->valid, i) && fields->text[fields->spans[i].start] == opening)
        return true;
    skep_bit_clear(fields->valid, i);
    return false;
}

/* As Hive shows a number in a column of text: without zeros at the end of its fraction. */
static SkepJson trim_fraction(SkepJson number) {
    if (!memchr(number.start, '.', (size_t)(number.end - number.start)) ||
        skep_find_either(number.start, number.end, 'e', 'E') < number.end)
        return number;
    while (number.end[-1] == '0')
        number.end--;
    number.end -= number.end[-1] == '.';
    return number;
}

/* The text of a value that has it ready; or else no value. */
SKEP_INLINE SkepJson ready_text(SkepJson value, bool is_text) {
    if (*value.start == '"')
        return skep_find_either(value.start, value.end, '\\', '\\') < value.end
                   ? (SkepJson){0}
                   : (SkepJson){value.start + 1, value.end - 1};
    if (!is_text)
        return value;
    return *value.start == '{' || *value.start == '[' ? (SkepJson){0} : trim_fraction(value);
}

/* Turns values into their texts. These must lie in one buffer, so if one has to be rewritten, all are copied.
 */
static void unquote(Decoder *decoder, SkepTextFields *fields, const SkepType *type, SkepArena *arena) {
    bool is_text = type->phys == SKEP_PHYS_STRING;
    GString *copies = g_string_truncate(decoder->scratch, 0);
    uint32_t i = 0;
    for (; i < fields->n_fields; i++) {
        SkepJson text = json_of(fields->text, fields->spans[i]);
        if (text.start < text.end && !(text = ready_text(text, is_text)).start)
            break;
        fields->spans[i] = skep_span_within(fields->text, text.start, text.end);
    }
    if (i == fields->n_fields)
        return;
    uint32_t n_done = i;
    for (i = 0; i < fields->n_fields; i++) {
        SkepJson value = json_of(fields->text, fields->spans[i]);
        SkepJson text = i < n_done || value.start == value.end ? value : ready_text(value, is_text);
        size_t start = copies->len;
        if (text.start)
            g_string_append_len(copies, text.start, text.end - text.start);
        else
            skep_json_contents(value, copies);
        fields->spans[i] = (SkepSpan){(uint32_t)start, (uint32_t)(copies->len - start)};
    }
    fields->text = memcpy(skep_arena_buffer(arena, copies->len), copies->str, copies->len);
}

/* Booleans and numbers stand for each other, and an integer may have an exponent or spaces around it. */
static SkepValue revise(SkepValue value, const char *text, size_t length, const SkepType *type) {
    bool truth;
    double real;
    if (!value.is_null || (type->kind != SKEP_TYPE_BOOLEAN && !skep_type_is_numeric(type)))
        return value;
    if (skep_parse_boolean(text, length, &truth))
        return skep_parse_value(truth ? "1" : "0", 1, type, NULL);
    if (type->kind == SKEP_TYPE_BOOLEAN)
        return skep_parse_double(text, length, &real) ? (SkepValue){.integer = real != 0} : value;
    SkepInt128 wide;
    char digits[SKEP_VALUE_TEXT_BYTES];
    enum { SCALE = 18 };
    if (skep_type_is_integral(type) &&
        skep_parse_decimal(text, length, skep_type_decimal(SKEP_MAX_PRECISION, SCALE), &wide))
        return skep_parse_value(digits, skep_format_decimal(digits, wide, SCALE), type, NULL);
    return value;
}

static const SkepVector *parse(Decoder *decoder, SkepTextFields *fields, const SkepType *type,
                               SkepArena *arena);

static const SkepVector *parse_part(Decoder *decoder, SkepTextFields *part, const SkepType *type,
                                    SkepArena *arena) {
    const SkepVector *vector = parse(decoder, part, type, arena);
    if (vector->valid && part->bad_parts)
        skep_text_count_bad(part, NULL, NULL, part->bad_parts);
    return vector;
}

static SkepVector *parse_struct(Decoder *decoder, const SkepTextFields *fields, const SkepType *type,
                                SkepArena *arena) {
    Members *members = members_of(decoder, type);
    SkepTextFields *parts = skep_arena_new0(arena, SkepTextFields, type->n_children);
    for (uint32_t member = 0; member < type->n_children; member++)
        parts[member] = skep_text_new_parts(fields, fields->n_fields, arena);
    for (uint32_t i = 0; i < fields->n_fields; i++) {
        if (!opens_with(fields, i, '{'))
            continue;
        SkepJsonWalk walk = skep_json_start_walk(json_of(fields->text, fields->spans[i]), 0);
        for (size_t place = 0; skep_json_next_item(&walk); place++) {
            uint32_t member = find_member(decoder, members, place, walk.name);
            if (member != NO_MEMBER)
                set_value(&parts[member], i, walk.value);
        }
    }
    SkepVector *result = skep_struct_new(arena, fields->n_fields, type->n_children);
    for (uint32_t member = 0; member < type->n_children; member++)
        result->children[member] = parse_part(decoder, &parts[member], type->children[member], arena);
    return result;
}

/* An ARRAY or a MAP. Of a MAP's entries with one key, the last counts. */
static SkepVector *parse_list(Decoder *decoder, const SkepTextFields *fields, const SkepType *type,
                              SkepArena *arena) {
    bool is_map = type->kind == SKEP_TYPE_MAP;
    size_t most = 0; /* each item but a list's last has a comma */
    for (uint32_t i = 0; i < fields->n_fields; i++) {
        const char *text = fields->text + fields->spans[i].start;
        for (uint32_t at = 0; at < fields->spans[i].length; at++)
            most += text[at] == ',';
    }
    most += fields->n_fields;
    SkepTextFields keys = skep_text_new_parts(fields, is_map ? (uint32_t)most : 0, arena),
                   values = skep_text_new_parts(fields, (uint32_t)most, arena);
    SkepSpan *lists = skep_arena_array(arena, SkepSpan, fields->n_fields);
    uint32_t n = 0;
    for (uint32_t i = 0; i < fields->n_fields; i++) {
        lists[i] = (SkepSpan){n, 0};
        if (!opens_with(fields, i, is_map ? '{' : '['))
            continue;
        for (SkepJsonWalk walk = skep_json_start_walk(json_of(fields->text, fields->spans[i]), 0);
             skep_json_next_item(&walk); n++) {
            if (is_map)
                set_value(&keys, n, walk.name);
            set_value(&values, n, walk.value);
        }
        lists[i].length = n - lists[i].start;
    }
    keys.n_fields = values.n_fields = n;
    const SkepVector *last = parse_part(decoder, &values, type->children[is_map], arena);
    if (!is_map)
        return skep_list_new(arena, fields->n_fields, lists, NULL, last, NULL);
    const SkepVector *map = skep_list_new(arena, fields->n_fields, lists, NULL,
                                          parse_part(decoder, &keys, type->children[0], arena), last);
    return skep_vector_alias(arena, skep_list_distinct(arena, skep_list_keep(arena, map, keys.valid), true));
}

static const SkepVector *parse(Decoder *decoder, SkepTextFields *fields, const SkepType *type,
                               SkepArena *arena) {
    if (!skep_type_is_nested(type)) {
        unquote(decoder, fields, type, arena);
        return skep_text_parse_fields(fields, type, arena);
    }
    SkepVector *vector =
        (type->kind == SKEP_TYPE_STRUCT ? parse_struct : parse_list)(decoder, fields, type, arena);
    if (skep_bits_count(fields->valid, fields->n_fields) < fields->n_fields)
        vector->valid = fields->valid;
    return vector;
}

static const SkepVector *decoder_read(void *state, uint32_t field, const SkepSelection *selection,
                                      SkepArena *arena, GError **error) {
    SkepSplitter *splitter = state;
    if (!skep_splitter_split(splitter, error))
        return NULL;
    const uint32_t *rows = selection ? selection->rows : NULL;
    SkepTextFields fields =
        skep_cell_reader_begin(splitter->reader, field, splitter->records.bytes,
                               selection ? selection->n_rows : splitter->records.n_records, arena);
    for (uint32_t i = 0; i < fields.n_fields; i++) {
        SkepSpan cell = splitter->cells[field][rows ? rows[i] : i];
        if (cell.start == SKEP_NO_CELL || fields.text[cell.start] == 'n') {
            cell = (SkepSpan){0, 0};
            skep_bit_clear(fields.valid, i);
        }
        fields.spans[i] = cell;
    }
    const SkepVector *vector = parse(state, &fields, splitter->spec->layout->fields[field].type, arena);
    if (vector->valid)
        skep_cell_reader_count_bad(splitter->reader, field, &fields, rows);
    return vector;
}

static bool has_union(const SkepType *type) {
    for (uint32_t i = 0; i < type->n_children; i++) {
        if (has_union(type->children[i]))
            return true;
    }
    return type->kind == SKEP_TYPE_UNION;
}

static void *decoder_open(const SkepReadSpec *spec, GError **error) {
    for (uint32_t i = 0; i < spec->n_wanted; i++) {
        const SkepField *field = &spec->layout->fields[spec->wanted[i]];
        if (has_union(field->type)) {
            skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                           "JsonSerDe cannot read the UNIONTYPE in column %s", field->name);
            return NULL;
        }
    }
    Decoder *decoder = skep_splitter_new(sizeof(Decoder), spec, split, false, error);
    if (!decoder)
        return NULL;
    decoder->members = g_hash_table_new_full(NULL, NULL, NULL, members_free);
    decoder->scratch = g_string_new(NULL);
    decoder->ignores_extra = skep_layout_flag(spec->layout, IGNORES_EXTRA, true);
    decoder->base.reader->dialect.has_base64 = skep_json_has_base64(spec->layout);
    decoder->base.reader->dialect.revise = revise;
    return decoder;
}

static void decoder_close(void *state) {
    Decoder *decoder = state;
    if (!decoder)
        return;
    g_hash_table_unref(decoder->members);
    g_string_free(decoder->scratch, true);
    skep_splitter_free(decoder);
}

const SkepSerde skep_json_serde = {
    .class_name = "org.apache.hadoop.hive.serde2.JsonSerDe",
    .property_keys = property_keys,
    .writes_only_utf8 = true,
    .describe_lines = describe_lines,
    .decoder_open = decoder_open,
    .decoder_load = decoder_load,
    .decoder_read = decoder_read,
    .decoder_close = decoder_close,
    .encoder_open = skep_json_encoder_open,
    .encode = skep_json_encode,
    .encoder_close = g_free,
};
