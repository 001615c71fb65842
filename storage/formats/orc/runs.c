/* Values are decoded to 32 bits for as long as they fit, because a register then holds 16 of them: any short
 * run whole. Writers cut real data into runs of a few values, so what counts is the cost of starting a run,
 * and above all a mispredicted branch on its kind. */
#include "storage/formats/orc/runs.h"

#include "storage/formats/simd.h"

#define OK SKEP_ORC_RUNS_OK
#define TOO_WIDE SKEP_ORC_RUNS_TOO_WIDE
#define DAMAGED SKEP_ORC_RUNS_DAMAGED

#define MAX_PATCHES 31
#define CONTINUATION_BITS UINT64_C(0x8080808080808080)

SKEP_INLINE bool wants_more(const SkepOrcRuns *runs) {
    return runs->n_values < runs->n_wanted && runs->at < runs->limit;
}

SKEP_INLINE int64_t with_sign(uint64_t value, bool is_signed) {
    return is_signed ? skep_unzigzag(value) : (int64_t)value;
}

/* Value `i` of those packed at `in`, most significant bit first. Every width past 57 is of whole bytes. */
SKEP_INLINE uint64_t unpack_one(const uint8_t *in, size_t i, unsigned width) {
    return GUINT64_FROM_BE(skep_read_u64(in + i * width / 8)) << (i * width % 8) >> (64 - width);
}

SKEP_INLINE size_t packed_bytes(size_t n_values, unsigned width) {
    return (n_values * width + 7) / 8;
}

SKEP_INLINE size_t run_length(const uint8_t *header) {
    return ((size_t)(header[0] & 1) << 8 | header[1]) + 1;
}

/* Ends a run that was written at `phys`. `misfits` is not zero if a value needs more than 32 bits. */
SKEP_INLINE SkepOrcRunsStatus accept(SkepOrcRuns *runs, SkepPhys phys, uint64_t misfits, size_t n_values,
                                     const uint8_t *next) {
    if (phys == SKEP_PHYS_I32 && misfits)
        return TOO_WIDE;
    runs->n_values += n_values;
    runs->at = next;
    return OK;
}

SKEP_INLINE uint64_t misfit(uint64_t value) {
    return (value + 0x80000000) >> 32;
}

/* Stores value `i` of the run, and returns its misfit. */
SKEP_INLINE uint64_t put(const SkepOrcRuns *runs, SkepPhys phys, size_t i, uint64_t value) {
    skep_store(runs->values, phys, runs->n_values + i, (int64_t)value);
    return misfit(value);
}

SKEP_INLINE SkepOrcRunsStatus put_steps(SkepOrcRuns *runs, SkepPhys phys, uint64_t first, uint64_t step,
                                        size_t n_values, const uint8_t *next) {
    uint32_t narrow = (uint32_t)first;
    for (size_t i = 0; phys == SKEP_PHYS_I32 && i < n_values; i++, narrow += (uint32_t)step)
        ((uint32_t *)runs->values)[runs->n_values + i] = narrow;
    for (size_t i = 0; phys != SKEP_PHYS_I32 && i < n_values; i++)
        put(runs, phys, i, first + i * step);
    return accept(runs, phys, misfit(first) | misfit(step) | misfit(first + (n_values - 1) * step), n_values,
                  next);
}

/* Bytes, and version 1 */

static void decode_bytes(SkepOrcRuns *runs) {
    while (wants_more(runs)) {
        uint8_t *out = (uint8_t *)runs->values + runs->n_values, header = *runs->at;
        if (header < 0x80) {
            memset(out, runs->at[1], 0x80 + SKEP_ORC_MIN_REPEAT);
            accept(runs, SKEP_PHYS_I8, 0, header + SKEP_ORC_MIN_REPEAT, runs->at + 2);
        } else {
            memcpy(out, runs->at + 1, 0x80);
            accept(runs, SKEP_PHYS_I8, 0, 0x100 - header, runs->at + 0x101 - header);
        }
    }
}

SKEP_INLINE SkepOrcRunsStatus decode_v1_run(SkepOrcRuns *runs, SkepPhys phys) {
    const uint8_t *at = runs->at;
    uint8_t header = *at++;
    uint64_t value, misfits = 0;
    if (header < 0x80) {
        uint64_t step = (uint64_t)(*at ^ 0x80) - 0x80;
        at++;
        if (!skep_read_varint(&at, runs->end, &value))
            return DAMAGED;
        return put_steps(runs, phys, with_sign(value, runs->is_signed), step, header + SKEP_ORC_MIN_REPEAT,
                         at);
    }
    size_t n_values = 0x100 - header;
    for (size_t i = 0; i < n_values; i++) {
        if (!skep_read_varint(&at, runs->end, &value))
            return DAMAGED;
        misfits |= put(runs, phys, i, with_sign(value, runs->is_signed));
    }
    return accept(runs, phys, misfits, n_values, at);
}

/* Version 2 */

SKEP_INLINE SkepOrcRunsStatus decode_repeat(SkepOrcRuns *runs, SkepPhys phys) {
    size_t n_bytes = (*runs->at >> 3) + 1;
    uint64_t value = with_sign(unpack_one(runs->at + 1, 0, 8 * n_bytes), runs->is_signed);
    for (size_t i = 0; i < 16; i++)
        put(runs, phys, i, value);
    return accept(runs, phys, misfit(value), (*runs->at & 7) + SKEP_ORC_MIN_REPEAT, runs->at + 1 + n_bytes);
}

/* With a constant width, the places of a group's eight values are constants. */
SKEP_INLINE uint64_t unpack_groups(const SkepOrcRuns *runs, SkepPhys phys, unsigned width, size_t n_values) {
    const uint8_t *in = runs->at + 2;
    uint64_t misfits = 0, sign = runs->is_signed;
    for (size_t first = 0; first < n_values; first += 8, in += width) {
        for (size_t i = 0; i < 8; i++) {
            uint64_t value = unpack_one(in, i, width);
            uint64_t is_misfit = put(runs, phys, first + i, (value >> sign) ^ (0 - (value & sign)));
            misfits |= width >= 32 && first + i < n_values ? is_misfit : 0;
        }
    }
    return misfits;
}

SKEP_INLINE SkepOrcRunsStatus decode_direct(SkepOrcRuns *runs, SkepPhys phys) {
    unsigned width = skep_orc_width(*runs->at >> 1 & 31);
    size_t n_values = run_length(runs->at);
    uint64_t misfits = width == 4    ? unpack_groups(runs, phys, 4, n_values)
                       : width == 8  ? unpack_groups(runs, phys, 8, n_values)
                       : width == 16 ? unpack_groups(runs, phys, 16, n_values)
                       : width == 24 ? unpack_groups(runs, phys, 24, n_values)
                                     : unpack_groups(runs, phys, width, n_values);
    return accept(runs, phys, misfits, n_values, runs->at + 2 + packed_bytes(n_values, width));
}

/* Small offsets from a base, and a list of the high bits of the few that are not small. */
SKEP_INLINE SkepOrcRunsStatus decode_patched(SkepOrcRuns *runs, SkepPhys phys) {
    const uint8_t *at = runs->at;
    unsigned width = skep_orc_width(*at >> 1 & 31), base_bits = 8 * ((at[2] >> 5) + 1);
    unsigned patch_bits = skep_orc_width(at[2] & 31), entry_bits = patch_bits + (at[3] >> 5) + 1;
    size_t n_values = run_length(at), n_patches = at[3] & MAX_PATCHES;
    if (entry_bits > 64)
        return DAMAGED;
    entry_bits = skep_orc_width(skep_orc_width_code(entry_bits));
    uint64_t base = unpack_one(at + 4, 0, base_bits), sign = (uint64_t)1 << (base_bits - 1), misfits = 0;
    base = base & sign ? sign - base : base;
    const uint8_t *offsets = at + 4 + base_bits / 8, *patches = offsets + packed_bytes(n_values, width);
    for (size_t i = 0; i < n_values; i++)
        misfits |= put(runs, phys, i, base + unpack_one(offsets, i, width));
    for (size_t i = 0, place = 0; i < n_patches; i++) {
        uint64_t entry = unpack_one(patches, i, entry_bits), gap = entry >> patch_bits;
        uint64_t high = (entry ^ gap << patch_bits) << (width - 1) << 1;
        if (gap >= n_values - place)
            return DAMAGED;
        place += gap;
        if (high)
            misfits |= put(runs, phys, place, base + (high | unpack_one(offsets, place, width)));
    }
    return accept(runs, phys, misfits, n_values, patches + packed_bytes(n_patches, entry_bits));
}

SKEP_INLINE SkepOrcRunsStatus decode_delta(SkepOrcRuns *runs, SkepPhys phys) {
    unsigned code = *runs->at >> 1 & 31, width = skep_orc_width(code);
    size_t n_values = run_length(runs->at);
    const uint8_t *at = runs->at + 2;
    uint64_t value, step;
    if (!skep_read_varint(&at, runs->end, &value) || !skep_read_varint(&at, runs->end, &step))
        return DAMAGED;
    value = with_sign(value, runs->is_signed);
    uint64_t falls = 0 - (step & 1);
    step = skep_unzigzag(step);
    if (code == 0)
        return put_steps(runs, phys, value, step, n_values, at);
    if (n_values < 2)
        return DAMAGED;
    uint64_t misfits = put(runs, phys, 0, value);
    misfits |= put(runs, phys, 1, value += step);
    for (size_t i = 2; i < n_values; i++)
        misfits |= put(runs, phys, i, value += (unpack_one(at, i - 2, width) ^ falls) - falls);
    return accept(runs, phys, misfits, n_values, at + packed_bytes(n_values - 2, width));
}

SKEP_INLINE SkepOrcRunsStatus decode_v2_run(SkepOrcRuns *runs, SkepPhys phys) {
    switch (*runs->at >> 6) {
    case SKEP_ORC_RUN_REPEAT:
        return decode_repeat(runs, phys);
    case SKEP_ORC_RUN_DIRECT:
        return decode_direct(runs, phys);
    case SKEP_ORC_RUN_PATCHED:
        return decode_patched(runs, phys);
    default:
        return decode_delta(runs, phys);
    }
}

/* Varints */

SKEP_INLINE SkepOrcRunsStatus decode_varint(SkepOrcRuns *runs, SkepPhys phys) {
    uint64_t word = skep_read_u64(runs->at), ends = ~word & CONTINUATION_BITS;
    if (!ends)
        return TOO_WIDE;
    word &= (ends ^ (ends - 1)) & ~CONTINUATION_BITS;
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    word = (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
    return accept(runs, phys, put(runs, phys, 0, skep_unzigzag(word)), 1,
                  runs->at + __builtin_ctzll(ends) / 8 + 1);
}

static SkepOrcRunsStatus decode_long_varints(SkepOrcRuns *runs) {
    while (wants_more(runs)) {
        SkepUInt128 value = 0;
        for (unsigned shift = 0;; shift += 7) {
            uint8_t byte = *runs->at++;
            if (shift == 126 && byte > 3)
                return DAMAGED;
            value |= (SkepUInt128)(byte & 0x7f) << shift;
            if (byte < 0x80)
                break;
        }
        ((SkepUInt128 *)runs->values)[runs->n_values++] = (value >> 1) ^ (0 - (value & 1));
    }
    return OK;
}

/* The loop over runs */

/* Takes as many of the next runs as it has a quick way for. */
typedef void (*Shortcut)(SkepOrcRuns *runs);

/* It works on a copy, which the compiler keeps in registers. */
SKEP_INLINE SkepOrcRunsStatus decode_at(SkepOrcRuns *state, SkepOrcCoding coding, SkepPhys phys,
                                        Shortcut shortcut) {
    SkepOrcRuns runs = *state;
    SkepOrcRunsStatus status = OK;
    while (status == OK) {
        if (shortcut)
            shortcut(&runs);
        if (!wants_more(&runs))
            break;
        status = coding == SKEP_ORC_CODING_V2   ? decode_v2_run(&runs, phys)
                 : coding == SKEP_ORC_CODING_V1 ? decode_v1_run(&runs, phys)
                                                : decode_varint(&runs, phys);
    }
    *state = runs;
    return status;
}

SKEP_INLINE SkepOrcRunsStatus decode_as(SkepOrcRuns *runs, SkepOrcCoding coding, Shortcut narrow,
                                        Shortcut wide) {
    return runs->phys == SKEP_PHYS_I32 ? decode_at(runs, coding, SKEP_PHYS_I32, narrow)
                                       : decode_at(runs, coding, SKEP_PHYS_I64, wide);
}

#if SKEP_X86

/* How to unpack a register of a REPEAT or DIRECT run, by its first byte less the last bit. A REPEAT is a
 * DIRECT run whose values all start at the same bit, so one path with no branch serves both. */
typedef struct {
    _Alignas(64) uint8_t bytes[64]; /* from which each lane's come */
    uint8_t before[64], after[64];  /* in each lane, the bits around its value */
} Shuffle;

/* By a run's first byte. With `more` its second byte, it has `n_values + (more & mask)` values and
 * `(n_bits + more * width) / 8` bytes. */
typedef struct {
    uint16_t n_values, n_bits;
    uint8_t mask, width, header_bytes;
    bool is_narrow; /* it can be unpacked in 32-bit lanes */
} Outline;

static Shuffle narrow_shuffles[64], wide_shuffles[64];
static Outline outlines[256];

static void plan_shuffle(Shuffle *shuffle, size_t lane_bytes, unsigned width, unsigned stride) {
    for (size_t lane = 0; lane < 64 / lane_bytes; lane++) {
        for (size_t i = 0; i < lane_bytes; i++)
            shuffle->bytes[lane * lane_bytes + i] = (uint8_t)(lane * stride / 8 + lane_bytes - 1 - i);
        shuffle->before[lane * lane_bytes] = lane * stride % 8;
        shuffle->after[lane * lane_bytes] = (uint8_t)(8 * lane_bytes - width);
    }
}

__attribute__((constructor)) static void plan_runs(void) {
    for (unsigned first = 0; first < 0x80; first++) {
        bool is_direct = first >> 6 == SKEP_ORC_RUN_DIRECT;
        unsigned width = is_direct ? skep_orc_width(first >> 1 & 31) : 8 * ((first >> 3) + 1);
        unsigned n_values = is_direct ? (first & 1) * 256 + 1 : (first & 7) + SKEP_ORC_MIN_REPEAT;
        outlines[first] = (Outline){.n_values = n_values,
                                    .n_bits = is_direct ? 16 + n_values * width + 7 : 8 + width,
                                    .mask = is_direct ? 0xff : 0,
                                    .width = is_direct ? width : 0,
                                    .header_bytes = 1 + is_direct,
                                    .is_narrow = width <= 32 && width != 30}; /* 30 bits can span 5 bytes */
        plan_shuffle(&narrow_shuffles[first >> 1], 4, width, outlines[first].width);
        plan_shuffle(&wide_shuffles[first >> 1], 8, width, outlines[first].width);
    }
}

SKEP_AVX512 SKEP_INLINE __m512i unzigzag_32(__m512i values, __m512i sign) {
    return _mm512_xor_si512(_mm512_srlv_epi32(values, sign),
                            _mm512_sub_epi32(_mm512_setzero_si512(), _mm512_and_si512(values, sign)));
}

SKEP_AVX512 SKEP_INLINE __m512i unpack_register(const uint8_t *in, const Shuffle *shuffle, bool is_signed,
                                                bool is_narrow) {
    __m512i lanes = _mm512_permutexvar_epi8(_mm512_load_si512(shuffle->bytes), _mm512_loadu_si512(in));
    __m512i before = _mm512_load_si512(shuffle->before), after = _mm512_load_si512(shuffle->after);
    if (is_narrow)
        return unzigzag_32(_mm512_srlv_epi32(_mm512_sllv_epi32(lanes, before), after),
                           _mm512_set1_epi32(is_signed));
    __m512i values = _mm512_srlv_epi64(_mm512_sllv_epi64(lanes, before), after);
    __m512i sign = _mm512_set1_epi64(is_signed);
    return _mm512_xor_si512(_mm512_srlv_epi64(values, sign),
                            _mm512_sub_epi64(_mm512_setzero_si512(), _mm512_and_si512(values, sign)));
}

SKEP_AVX512 SKEP_INLINE void unpack_runs(SkepOrcRuns *runs, bool is_narrow) {
    const size_t n_lanes = is_narrow ? 16 : 8, lane_bytes = 64 / n_lanes;
    while (wants_more(runs)) {
        size_t first = runs->at[0], more = runs->at[1];
        const Outline *outline = &outlines[first];
        if (is_narrow ? !outline->is_narrow : first >= 0x80)
            return;
        const Shuffle *shuffle = &(is_narrow ? narrow_shuffles : wide_shuffles)[first >> 1];
        if (is_narrow && !runs->is_signed && shuffle->after[0] == 0)
            return;
        size_t n_values = outline->n_values + (more & outline->mask), stride = n_lanes / 8 * outline->width;
        const uint8_t *in = runs->at + outline->header_bytes;
        char *out = (char *)runs->values + runs->n_values * lane_bytes;
        runs->at += (outline->n_bits + more * outline->width) / 8;
        runs->n_values += n_values;
        for (size_t i = 0; i == 0 || i < n_values; i += n_lanes, in += stride)
            _mm512_storeu_si512(out + i * lane_bytes,
                                unpack_register(in, shuffle, runs->is_signed, is_narrow));
    }
}

SKEP_AVX512 SKEP_INLINE void unpack_narrow_runs(SkepOrcRuns *runs) {
    unpack_runs(runs, true);
}

SKEP_AVX512 SKEP_INLINE void unpack_wide_runs(SkepOrcRuns *runs) {
    unpack_runs(runs, false);
}

/* Takes all the varints that end in the next 64 bytes, if each fits a lane. */
SKEP_AVX512 SKEP_INLINE void gather_varints(SkepOrcRuns *runs, bool is_narrow) {
    const size_t n_lanes = is_narrow ? 16 : 8, lane_bytes = 64 / n_lanes;
    const __m512i places = skep_byte_places(), low_bits = _mm512_set1_epi8(0x7f);
    const __m512i within = _mm512_and_si512(places, _mm512_set1_epi8((char)(lane_bytes - 1)));
    const __m512i lanes = _mm512_srli_epi16(_mm512_xor_si512(places, within), is_narrow ? 2 : 3);
    while (wants_more(runs) && runs->end - runs->at >= 64) {
        __m512i bytes = _mm512_loadu_si512(runs->at);
        uint64_t goes_on = _mm512_movepi8_mask(bytes), too_long = goes_on & goes_on >> 1;
        too_long &= too_long >> 2;
        if (is_narrow ? too_long : too_long & too_long >> 4)
            return;
        __m512i lasts = _mm512_maskz_compress_epi8(~goes_on, places);
        __m512i firsts = _mm512_maskz_compress_epi8(~(goes_on << 1), places);
        size_t n_values = (size_t)__builtin_popcountll(~goes_on);
        char *out = (char *)runs->values + runs->n_values * lane_bytes;
        runs->at += 64 - __builtin_clzll(~goes_on);
        runs->n_values += n_values;
        bytes = _mm512_and_si512(bytes, low_bits);
        for (size_t i = 0; i < n_values; i += n_lanes) {
            __m512i which = _mm512_add_epi8(lanes, _mm512_set1_epi8((char)i));
            __m512i from = _mm512_add_epi8(_mm512_permutexvar_epi8(which, firsts), within);
            __mmask64 is_own = _mm512_cmple_epu8_mask(from, _mm512_permutexvar_epi8(which, lasts));
            __m512i pairs = _mm512_maddubs_epi16(_mm512_set1_epi16((short)0x8001),
                                                 _mm512_maskz_permutexvar_epi8(is_own, from, bytes));
            __m512i values = _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x40000001));
            if (is_narrow) {
                values = unzigzag_32(values, _mm512_set1_epi32(1));
            } else {
                __m512i high = _mm512_slli_epi64(_mm512_srli_epi64(values, 32), 27);
                __m512i low = _mm512_srli_epi64(_mm512_slli_epi64(values, 32), 33);
                values = _mm512_xor_si512(_mm512_or_si512(high, low),
                                          _mm512_srai_epi64(_mm512_slli_epi64(values, 63), 63));
            }
            _mm512_storeu_si512(out + i * lane_bytes, values);
        }
    }
}

SKEP_AVX512 SKEP_INLINE void gather_narrow_varints(SkepOrcRuns *runs) {
    gather_varints(runs, true);
}

SKEP_AVX512 SKEP_INLINE void gather_wide_varints(SkepOrcRuns *runs) {
    gather_varints(runs, false);
}

SKEP_AVX512 static SkepOrcRunsStatus decode_v2_avx512(SkepOrcRuns *runs) {
    return decode_as(runs, SKEP_ORC_CODING_V2, unpack_narrow_runs, unpack_wide_runs);
}

SKEP_AVX512 static SkepOrcRunsStatus decode_varints_avx512(SkepOrcRuns *runs) {
    return decode_as(runs, SKEP_ORC_CODING_VARINTS, gather_narrow_varints, gather_wide_varints);
}

SKEP_AVX2 static SkepOrcRunsStatus decode_v2_avx2(SkepOrcRuns *runs) {
    return decode_as(runs, SKEP_ORC_CODING_V2, NULL, NULL);
}

#endif

SkepOrcRunsStatus skep_orc_runs_decode(SkepOrcRuns *runs, SkepOrcCoding coding) {
    if (runs->phys == SKEP_PHYS_I8) {
        decode_bytes(runs);
        return OK;
    }
    if (runs->phys == SKEP_PHYS_I128)
        return decode_long_varints(runs);
    if (coding == SKEP_ORC_CODING_V1)
        return decode_as(runs, SKEP_ORC_CODING_V1, NULL, NULL);
#if SKEP_X86
    if (skep_isa() == SKEP_ISA_AVX512)
        return coding == SKEP_ORC_CODING_V2 ? decode_v2_avx512(runs) : decode_varints_avx512(runs);
    if (skep_isa() == SKEP_ISA_AVX2 && coding == SKEP_ORC_CODING_V2)
        return decode_v2_avx2(runs);
#endif
    return coding == SKEP_ORC_CODING_V2 ? decode_as(runs, SKEP_ORC_CODING_V2, NULL, NULL)
                                        : decode_as(runs, SKEP_ORC_CODING_VARINTS, NULL, NULL);
}
