/* The DELTA encodings, BYTE_STREAM_SPLIT and RLE booleans. */
#include "storage/formats/parquet/transcode.h"

#include "storage/formats/parquet/runs.h"

typedef struct {
    const uint8_t *at, *end;
    uint32_t n_values;
    SkepBudget *budget;
} Input;

static bool fail_damaged(GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "the values of a page are damaged");
}

static size_t bytes_left(const Input *input) {
    return (size_t)(input->end - input->at);
}

/* Adds up one miniblock, and returns the last value. */
SKEP_INLINE uint64_t add_deltas(const uint8_t *packed, unsigned bit_width, uint64_t min_delta, uint64_t value,
                                void *out, SkepPhys phys, size_t start, size_t n_values) {
    uint64_t mask = bit_width == 64 ? UINT64_MAX : ((uint64_t)1 << bit_width) - 1;
    for (size_t i = 0, bit = 0; i < n_values; i++, bit += bit_width) {
        uint64_t bits = skep_read_u64(packed + bit / 8) >> bit % 8;
        if (bit_width > 56)
            bits |= (uint64_t)packed[bit / 8 + 8] << 1 << (63 - bit % 8);
        value += min_delta + (bits & mask);
        skep_store(out, phys, start + i, (int64_t)value);
    }
    return value;
}

/* DELTA_BINARY_PACKED. */
static bool read_deltas(Input *input, SkepPhys phys, SkepBytes *out, GError **error) {
    uint64_t block_size, n_miniblocks, n_values, first;
    if (!skep_read_varint(&input->at, input->end, &block_size) ||
        !skep_read_varint(&input->at, input->end, &n_miniblocks) ||
        !skep_read_varint(&input->at, input->end, &n_values) ||
        !skep_read_varint(&input->at, input->end, &first) || n_values != input->n_values ||
        block_size > INT32_MAX || n_miniblocks == 0 || n_miniblocks > block_size ||
        block_size % (n_miniblocks * 8) != 0 || n_values / block_size > bytes_left(input) + 1)
        return fail_damaged(error);
    void *values = skep_bytes_room(out, input->budget, n_values * skep_phys_size(phys), error);
    if (!values)
        return false;
    out->size = n_values * skep_phys_size(phys);

    uint64_t value = (uint64_t)skep_unzigzag(first), miniblock_size = block_size / n_miniblocks;
    skep_store(values, phys, 0, (int64_t)value);
    for (size_t done = 1; done < n_values;) {
        uint64_t min_delta;
        if (!skep_read_varint(&input->at, input->end, &min_delta) || n_miniblocks > bytes_left(input))
            return fail_damaged(error);
        min_delta = (uint64_t)skep_unzigzag(min_delta);
        const uint8_t *bit_widths = input->at;
        input->at += n_miniblocks;
        for (size_t i = 0; i < n_miniblocks && done < n_values; i++) {
            size_t n = MIN(miniblock_size, n_values - done);
            unsigned bits = bit_widths[i];
            if (bits > 64 || (n * bits + 7) / 8 > bytes_left(input))
                return fail_damaged(error);
            value = phys == SKEP_PHYS_I32
                        ? add_deltas(input->at, bits, min_delta, value, values, SKEP_PHYS_I32, done, n)
                        : add_deltas(input->at, bits, min_delta, value, values, SKEP_PHYS_I64, done, n);
            input->at += MIN(miniblock_size / 8 * bits, bytes_left(input));
            done += n;
        }
    }
    return true;
}

/* Each value is a prefix of the one before, if there are `prefixes`, and then a suffix from the input. */
static bool join_byte_arrays(Input *input, const uint32_t *prefixes, const uint32_t *suffixes,
                             uint32_t fixed_length, SkepBytes *out, GError **error) {
    size_t header_bytes = fixed_length ? 0 : sizeof(uint32_t), n_in = 0, n_out = 0, length = 0;
    for (uint32_t i = 0; i < input->n_values; i++) {
        size_t prefix = prefixes ? prefixes[i] : 0;
        n_in += suffixes[i];
        if (prefix > length || n_in > bytes_left(input) ||
            (fixed_length && prefix + suffixes[i] != fixed_length))
            return fail_damaged(error);
        length = prefix + suffixes[i];
        n_out += header_bytes + length;
    }
    uint8_t *at = skep_bytes_room(out, input->budget, n_out, error);
    if (!at)
        return false;
    out->size = n_out;
    const uint8_t *previous = at;
    for (uint32_t i = 0; i < input->n_values; i++) {
        uint32_t prefix = prefixes ? prefixes[i] : 0, total = prefix + suffixes[i];
        memcpy(at, &total, sizeof total);
        at += header_bytes;
        memcpy(at, previous, prefix);
        memcpy(at + prefix, input->at, suffixes[i]);
        input->at += suffixes[i];
        previous = at;
        at += total;
    }
    return true;
}

static bool read_byte_arrays(Input *input, bool has_prefixes, uint32_t fixed_length, SkepBytes *out,
                             GError **error) {
    SkepBytes prefixes = {0}, suffixes = {0};
    bool ok = (!has_prefixes || read_deltas(input, SKEP_PHYS_I32, &prefixes, error)) &&
              read_deltas(input, SKEP_PHYS_I32, &suffixes, error) &&
              join_byte_arrays(input, prefixes.buffer.data, suffixes.buffer.data, fixed_length, out, error);
    skep_bytes_clear(&prefixes);
    skep_bytes_clear(&suffixes);
    return ok;
}

SKEP_INLINE void interleave(uint8_t *restrict out, const uint8_t *restrict in, size_t n_values,
                            size_t width) {
    for (size_t i = 0; i < n_values; i++) {
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = in[byte * n_values + i];
    }
}

/* BYTE_STREAM_SPLIT. */
static bool join_streams(const Input *input, size_t width, SkepBytes *out, GError **error) {
    if (bytes_left(input) != input->n_values * width)
        return fail_damaged(error);
    uint8_t *values = skep_bytes_room(out, input->budget, bytes_left(input), error);
    if (!values)
        return false;
    out->size = bytes_left(input);
    if (width == 4)
        interleave(values, input->at, input->n_values, 4);
    else if (width == 8)
        interleave(values, input->at, input->n_values, 8);
    else
        interleave(values, input->at, input->n_values, width);
    return true;
}

bool skep_parquet_runs_to_bits(const uint8_t *in, size_t n_in, uint32_t n_values, SkepBytes *out,
                               SkepBudget *budget, GError **error) {
    SkepUnpacker unpacker;
    skep_unpacker_init(&unpacker, 1, SKEP_PHYS_I8);
    SkepRuns runs = {.at = in, .end = in + n_in};
    int8_t bytes[SKEP_BATCH_ROWS + SKEP_PADDING_BYTES];
    for (uint32_t done = 0; done < n_values; done += SKEP_BATCH_ROWS) {
        uint32_t n = MIN(n_values - done, SKEP_BATCH_ROWS);
        size_t n_words = skep_bits_words(n);
        if (!skep_runs_read(&runs, &unpacker, bytes, n))
            return fail_damaged(error);
        uint64_t *bits = (uint64_t *)skep_bytes_room(out, budget, n_words * sizeof *bits, error);
        if (!bits)
            return false;
        memset(bytes + n, 0, SKEP_PADDING_BYTES);
        skep_bits_from_bytes(bits, bytes, n_words * 64);
        out->size += n_words * sizeof *bits;
    }
    return true;
}

bool skep_parquet_transcode(const SkepParquetColumn *column, int encoding, const uint8_t *in, size_t n_in,
                            uint32_t n_values, SkepBytes *out, SkepBudget *budget, GError **error) {
    Input input = {in, in + n_in, n_values, budget};
    SkepParquetPhysical physical = column->physical;
    if (encoding == SKEP_PARQUET_RLE && physical == SKEP_PARQUET_BOOLEAN) {
        if (n_in < 4 || skep_read_u32(in) > n_in - 4)
            return fail_damaged(error);
        return skep_parquet_runs_to_bits(in + 4, skep_read_u32(in), n_values, out, budget, error);
    }
    if (encoding == SKEP_PARQUET_DELTA_BINARY_PACKED &&
        (physical == SKEP_PARQUET_INT32 || physical == SKEP_PARQUET_INT64))
        return read_deltas(&input, physical == SKEP_PARQUET_INT32 ? SKEP_PHYS_I32 : SKEP_PHYS_I64, out,
                           error);
    if ((encoding == SKEP_PARQUET_DELTA_LENGTH_BYTE_ARRAY || encoding == SKEP_PARQUET_DELTA_BYTE_ARRAY) &&
        physical >= SKEP_PARQUET_BYTE_ARRAY)
        return read_byte_arrays(&input, encoding == SKEP_PARQUET_DELTA_BYTE_ARRAY, column->value_bytes, out,
                                error);
    if (encoding == SKEP_PARQUET_BYTE_STREAM_SPLIT && column->value_bytes > 0)
        return join_streams(&input, column->value_bytes, out, error);
    if (encoding > SKEP_PARQUET_BYTE_STREAM_SPLIT)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "encoding number %d is not supported", encoding);
    return skep_fail(error, SKEP_ERROR_CORRUPT, "encoding number %d does not suit the column's type",
                     encoding);
}
