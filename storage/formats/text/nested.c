/* A column's fields are cut into the fields of its children, which are then parsed as columns in their turn.
 */
#include "storage/formats/text/nested.h"

#include "common/compare.h"
#include "common/list.h"

/* Where the next separator that is not escaped is, or else `end`. */
SKEP_INLINE uint32_t find_separator(const SkepTextFields *fields, uint32_t at, uint32_t end, char separator) {
    const SkepTextDialect *dialect = fields->dialect;
    for (; at < end && fields->text[at] != separator; at++)
        at += dialect->has_escape && fields->text[at] == dialect->escape && at + 1 < end;
    return at;
}

SkepTextFields skep_text_new_parts(const SkepTextFields *parent, uint32_t n_fields, SkepArena *arena) {
    SkepTextFields fields = *parent;
    fields.n_fields = n_fields;
    fields.spans = skep_arena_new0(arena, SkepSpan, n_fields);
    fields.valid = skep_bits_new(arena, n_fields, false);
    return fields;
}

SKEP_INLINE void set_field(const SkepTextFields *fields, uint32_t i, uint32_t start, uint32_t end) {
    if (skep_text_is_null(&fields->dialect->null, fields->text + start, end - start))
        return;
    fields->spans[i] = (SkepSpan){start, end - start};
    skep_bit_set(fields->valid, i);
}

/* Cuts each field into any number of elements; an empty field has none. Returns the spans of a packed list.
 */
static const SkepSpan *cut_elements(const SkepTextFields *fields, char separator, SkepTextFields *elements,
                                    SkepArena *arena) {
    SkepSpan *lists = skep_arena_array(arena, SkepSpan, fields->n_fields);
    for (int is_counting = 1; is_counting >= 0; is_counting--) {
        uint32_t n = 0;
        for (uint32_t i = 0; i < fields->n_fields; i++) {
            uint32_t first = n, end = fields->spans[i].start + fields->spans[i].length;
            for (uint32_t at = fields->spans[i].start, stop; fields->spans[i].length > 0 && at <= end;
                 at = stop + 1, n++) {
                stop = find_separator(fields, at, end, separator);
                if (!is_counting)
                    set_field(elements, n, at, stop);
            }
            lists[i] = (SkepSpan){first, n - first};
        }
        if (is_counting)
            *elements = skep_text_new_parts(fields, n, arena);
    }
    return lists;
}

/* Cuts each field into `n_parts`, which are NULL where it has too few. */
static SkepTextFields *cut_parts(const SkepTextFields *fields, char separator, uint32_t n_parts,
                                 bool last_takes_rest, SkepArena *arena) {
    SkepTextFields *parts = skep_arena_new0(arena, SkepTextFields, n_parts);
    for (uint32_t part = 0; part < n_parts; part++)
        parts[part] = skep_text_new_parts(fields, fields->n_fields, arena);
    for (uint32_t i = 0; i < fields->n_fields; i++) {
        uint32_t at = fields->spans[i].start, end = at + fields->spans[i].length;
        for (uint32_t part = 0; skep_bit_get(fields->valid, i) && part < n_parts && at <= end; part++) {
            uint32_t stop =
                last_takes_rest && part + 1 == n_parts ? end : find_separator(fields, at, end, separator);
            set_field(&parts[part], i, at, stop);
            at = stop + 1;
        }
    }
    return parts;
}

static SkepVector *parse_array(const SkepTextFields *fields, const SkepType *type, uint32_t level,
                               SkepArena *arena) {
    SkepTextFields elements;
    const SkepSpan *lists = cut_elements(fields, fields->dialect->separators[level], &elements, arena);
    return skep_list_new(arena, fields->n_fields, lists, NULL,
                         skep_text_parse_any(&elements, type->children[0], level + 1, arena), NULL);
}

/* Entries with a NULL key, or with the key of an earlier one, are dropped. */
static SkepVector *parse_map(const SkepTextFields *fields, const SkepType *type, uint32_t level,
                             SkepArena *arena) {
    SkepTextFields entries;
    const SkepSpan *lists = cut_elements(fields, fields->dialect->separators[level], &entries, arena);
    const SkepTextFields *sides = cut_parts(&entries, fields->dialect->separators[level + 1], 2, true, arena);
    const SkepVector *keys = skep_text_parse_any(&sides[0], type->children[0], level + 2, arena);
    const SkepVector *map =
        skep_list_new(arena, fields->n_fields, lists, NULL, keys,
                      skep_text_parse_any(&sides[1], type->children[1], level + 2, arena));
    return skep_vector_alias(arena,
                             skep_list_distinct(arena, skep_list_keep(arena, map, sides[0].valid), false));
}

static SkepVector *parse_struct(const SkepTextFields *fields, const SkepType *type, uint32_t level,
                                SkepArena *arena) {
    const SkepTextDialect *dialect = fields->dialect;
    const SkepTextFields *parts =
        cut_parts(fields, dialect->separators[level], type->n_children, dialect->last_takes_rest, arena);
    SkepVector *result = skep_struct_new(arena, fields->n_fields, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++)
        result->children[i] = skep_text_parse_any(&parts[i], type->children[i], level + 1, arena);
    return result;
}

/* A tag, and then that alternative. */
static SkepVector *parse_union(const SkepTextFields *fields, const SkepType *type, uint32_t level,
                               SkepArena *arena) {
    const SkepTextFields *parts = cut_parts(fields, fields->dialect->separators[level], 2, true, arena);
    const SkepVector *tags = skep_text_parse_fields(&parts[0], skep_type(SKEP_TYPE_TINYINT), arena);
    const uint64_t *known = skep_bits_and(
        arena, parts[0].valid, skep_between(arena, tags, 0, type->n_children - 1), fields->n_fields);
    memcpy(fields->valid, known, skep_bits_words(fields->n_fields) * sizeof *known);
    SkepVector *result = skep_struct_new(arena, fields->n_fields, type->n_children + 1);
    for (uint32_t tag = 0; tag < type->n_children; tag++) {
        SkepTextFields chosen = skep_text_new_parts(fields, fields->n_fields, arena);
        for (uint32_t i = 0; i < fields->n_fields; i++) {
            SkepSpan span = parts[1].spans[i];
            if (skep_bit_get(known, i) && skep_bit_get(parts[1].valid, i) &&
                skep_load(tags->data, tags->phys, i) == tag)
                set_field(&chosen, i, span.start, span.start + span.length);
        }
        result->children[tag] = skep_text_parse_any(&chosen, type->children[tag], level + 1, arena);
    }
    result->children[type->n_children] = tags;
    return result;
}

const SkepVector *skep_text_parse_any(const SkepTextFields *fields, const SkepType *type, uint32_t level,
                                      SkepArena *arena) {
    if (!skep_type_is_nested(type)) {
        const SkepVector *values = skep_text_parse_fields(fields, type, arena);
        if (values->valid && fields->bad_parts)
            skep_text_count_bad(fields, NULL, NULL, fields->bad_parts);
        return values;
    }
    SkepVector *vector = type->kind == SKEP_TYPE_ARRAY    ? parse_array(fields, type, level, arena)
                         : type->kind == SKEP_TYPE_MAP    ? parse_map(fields, type, level, arena)
                         : type->kind == SKEP_TYPE_STRUCT ? parse_struct(fields, type, level, arena)
                                                          : parse_union(fields, type, level, arena);
    if (skep_bits_count(fields->valid, fields->n_fields) < fields->n_fields)
        vector->valid = fields->valid;
    return vector;
}
