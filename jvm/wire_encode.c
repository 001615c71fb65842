#include "jvm/wire.h"

typedef struct {
    GByteArray *out;
    SkepArena *scratch;
    bool is_too_large;
} Encoder;

static void put_word(Encoder *encoder, uint32_t word) {
    g_byte_array_append(encoder->out, (const uint8_t *)&word, sizeof word);
}

/* Returns padded room for the part's bytes, or NULL if the message has grown too large. */
static uint8_t *start_part(Encoder *encoder, size_t n_bytes) {
    put_word(encoder, n_bytes);
    size_t gap = encoder->out->len, start = (gap + 15) / 16 * 16;
    if ((encoder->is_too_large |= start + n_bytes > SKEP_JAVA_MAX_MESSAGE_BYTES))
        return NULL;
    g_byte_array_set_size(encoder->out, start + n_bytes + SKEP_PADDING_BYTES);
    g_byte_array_set_size(encoder->out, start + n_bytes);
    memset(encoder->out->data + gap, 0, start - gap);
    return encoder->out->data + start;
}

static void put_part(Encoder *encoder, const void *bytes, size_t n_bytes) {
    uint8_t *room = start_part(encoder, n_bytes);
    if (room && n_bytes)
        memcpy(room, bytes, n_bytes);
}

static void put_text(Encoder *encoder, const char *text) {
    put_part(encoder, text, strlen(text));
}

static void put_type(Encoder *encoder, const SkepType *type) {
    put_word(encoder, type->kind);
    put_word(encoder, type->kind == SKEP_TYPE_DECIMAL ? type->precision : type->length);
    put_word(encoder, type->scale);
    put_word(encoder, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++) {
        put_text(encoder, type->kind == SKEP_TYPE_STRUCT ? type->child_names[i] : "");
        put_type(encoder, type->children[i]);
    }
}

static void put_strings(Encoder *encoder, const SkepVector *vector) {
    const SkepString *strings = vector->data;
    uint32_t *ends = skep_arena_array(encoder->scratch, uint32_t, vector->n_rows);
    size_t n_bytes = 0;
    for (uint32_t i = 0; i < vector->n_rows; i++)
        ends[i] = n_bytes += skep_vector_is_null(vector, i) ? 0 : strings[i].length;
    put_part(encoder, ends, vector->n_rows * sizeof *ends);
    uint8_t *room = start_part(encoder, n_bytes);
    for (uint32_t i = 0, start = 0; room && i < vector->n_rows; start = ends[i++]) {
        if (strings[i].length <= SKEP_STRING_INLINE_BYTES)
            memcpy(room + start, strings[i].inline_bytes, SKEP_STRING_INLINE_BYTES);
        else
            memcpy(room + start, strings[i].pointer, ends[i] - start);
    }
}

static void put_list_ends(Encoder *encoder, const SkepVector *packed) {
    const SkepSpan *spans = packed->data;
    uint32_t *ends = (uint32_t *)start_part(encoder, packed->n_rows * sizeof *ends);
    for (uint32_t i = 0; ends && i < packed->n_rows; i++)
        ends[i] = spans[i].start + spans[i].length;
}

static void put_column(Encoder *encoder, const SkepVector *vector) {
    vector = skep_vector_pack_list(encoder->scratch, skep_vector_flatten(encoder->scratch, vector));
    put_part(encoder, vector->valid, vector->valid ? (vector->n_rows + 7) / 8 : 0);
    if (vector->phys == SKEP_PHYS_STRING) {
        put_strings(encoder, vector);
    } else if (vector->phys == SKEP_PHYS_LIST) {
        put_list_ends(encoder, vector);
    } else if (vector->phys != SKEP_PHYS_STRUCT) {
        put_word(encoder, skep_phys_size(vector->phys));
        put_part(encoder, vector->data, vector->n_rows * skep_phys_size(vector->phys));
    }
    for (uint32_t i = 0; i < vector->n_children; i++)
        put_column(encoder, vector->children[i]);
}

bool skep_java_encode(const SkepJavaMessage *request, GByteArray *out, SkepArena *scratch, GError **error) {
    Encoder encoder = {.out = g_byte_array_set_size(out, 0), .scratch = scratch};
    SkepArenaMark mark = skep_arena_mark(scratch);
    put_word(&encoder, request->n_texts);
    put_word(&encoder, request->n_rows);
    put_word(&encoder, request->n_columns);
    for (uint32_t i = 0; i < request->n_texts; i++)
        put_text(&encoder, request->texts[i]);
    for (uint32_t i = 0; i < request->n_columns; i++) {
        put_type(&encoder, request->types[i]);
        if (request->n_rows)
            put_column(&encoder, request->columns[i]);
    }
    skep_arena_release(scratch, mark);
    return !encoder.is_too_large ||
           skep_fail(error, SKEP_ERROR_LIMIT,
                     "A batch for Java may take at most %d bytes; lower skep.exec.batch.rows",
                     SKEP_JAVA_MAX_MESSAGE_BYTES);
}
