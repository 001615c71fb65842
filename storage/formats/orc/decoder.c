/* Whole runs are decoded straight into the result, and what goes past its end is carried to the next call.
 * The kernels therefore never start or stop within a run. */
#include "storage/formats/orc/decoder.h"

SkepOrcDecoder *skep_orc_decoder_new(const SkepOrcSource *source, SkepOrcExtent extent, SkepOrcCoding coding,
                                     bool is_signed) {
    SkepOrcDecoder *decoder = g_new0(SkepOrcDecoder, 1);
    decoder->stream = (SkepOrcStream){.source = source, .extent = extent};
    decoder->coding = coding;
    decoder->is_signed = is_signed;
    decoder->phys = coding <= SKEP_ORC_CODING_BYTES ? SKEP_PHYS_I8 : SKEP_PHYS_I32;
    return decoder;
}

void skep_orc_decoder_free(SkepOrcDecoder *decoder) {
    if (decoder)
        skep_orc_stream_clear(&decoder->stream);
    g_free(decoder);
}

/* Gives the values a new buffer, with room for all that are wanted. */
static void move_values(SkepOrcRuns *runs, SkepPhys phys, SkepArena *arena) {
    void *values = skep_arena_buffer(arena, (runs->n_wanted + SKEP_ORC_SPARE_VALUES) * skep_phys_size(phys));
    skep_convert_width(values, phys, runs->values, runs->phys, runs->n_values);
    runs->values = values;
    runs->phys = phys;
}

/* Returns the next `n_values`, and moves past `n_taken` of them. */
static void *decode(SkepOrcDecoder *decoder, size_t n_values, size_t n_taken, SkepArena *arena,
                    GError **error) {
    SkepOrcStream *stream = &decoder->stream;
    SkepOrcRuns runs = {.is_signed = decoder->is_signed,
                        .phys = decoder->phys,
                        .values = decoder->carried,
                        .n_values = decoder->n_carried,
                        .n_wanted = decoder->n_to_skip + n_values};
    move_values(&runs, runs.phys, arena);
    while (runs.n_values < runs.n_wanted) {
        if (!(runs.limit = skep_orc_stream_runs(stream, error)))
            return NULL;
        runs.at = stream->at;
        runs.end = stream->end;
        SkepOrcRunsStatus status = skep_orc_runs_decode(&runs, decoder->coding);
        if (status == SKEP_ORC_RUNS_DAMAGED || runs.at > runs.end) {
            skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "a run of values is damaged");
            return NULL;
        }
        stream->at = runs.at;
        if (status == SKEP_ORC_RUNS_TOO_WIDE)
            move_values(&runs, runs.phys + 1, arena);
    }
    size_t size = skep_phys_size(runs.phys);
    char *values = (char *)runs.values + decoder->n_to_skip * size;
    decoder->phys = runs.phys;
    decoder->n_carried = runs.n_values - decoder->n_to_skip - n_taken;
    decoder->n_to_skip = 0;
    memcpy(decoder->carried, values + n_taken * size, decoder->n_carried * size);
    return values;
}

const SkepVector *skep_orc_decode_integers(SkepOrcDecoder *decoder, uint32_t n_values, SkepArena *arena,
                                           GError **error) {
    void *values = decode(decoder, n_values, n_values, arena, error);
    return values ? skep_vector_narrow(arena, skep_vector_wrap(arena, decoder->phys, n_values, values))
                  : NULL;
}

const uint64_t *skep_orc_decode_bits(SkepOrcDecoder *decoder, uint32_t n_bits, SkepArena *arena,
                                     GError **error) {
    size_t first = decoder->bit, end = first + n_bits;
    const uint8_t *bytes = decode(decoder, (end + 7) / 8, end / 8, arena, error);
    if (!bytes)
        return NULL;
    decoder->bit = end % 8;
    uint64_t *bits = skep_arena_array(arena, uint64_t, skep_bits_words(end));
    for (size_t word = 0; word < skep_bits_words(end); word++)
        bits[word] = skep_orc_mirror_bytes(skep_read_u64(bytes + 8 * word));
    return skep_bits_slice(arena, bits, first, n_bits);
}

const uint8_t *skep_orc_decode_raw(SkepOrcDecoder *decoder, size_t n_bytes, GError **error) {
    if (!skep_orc_stream_need(&decoder->stream, n_bytes, error))
        return NULL;
    decoder->stream.at += n_bytes;
    return decoder->stream.at - n_bytes;
}

size_t skep_orc_decoder_n_positions(const SkepOrcDecoder *decoder) {
    return skep_orc_stream_n_positions(&decoder->stream) + skep_orc_has_runs(decoder->coding) +
           (decoder->coding == SKEP_ORC_CODING_BITS);
}

bool skep_orc_decoder_seek(SkepOrcDecoder *decoder, const uint64_t *positions, GError **error) {
    skep_orc_stream_seek(&decoder->stream, positions);
    positions += skep_orc_stream_n_positions(&decoder->stream);
    decoder->n_carried = 0;
    decoder->n_to_skip = skep_orc_has_runs(decoder->coding) ? positions[0] : 0;
    decoder->bit = decoder->coding == SKEP_ORC_CODING_BITS ? positions[1] : 0;
    return (decoder->n_to_skip <= SKEP_BATCH_ROWS && decoder->bit <= 8) ||
           skep_orc_damaged(error, "its row index is damaged");
}
