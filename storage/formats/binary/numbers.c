/* Decimals that need more than 64 bits, or rounding. */
#include "storage/formats/binary/numbers.h"

bool skep_read_big_decimal_general(const uint8_t *at, size_t n_bytes, int scale, const SkepType *type,
                                   SkepInt128 *out) {
    SkepInt128 value = n_bytes > 0 && (int8_t)*at < 0 ? -1 : 0;
    for (size_t i = 0; i < n_bytes; i++) {
        int top_bits = (int)(value >> 119);
        if (top_bits != 0 && top_bits != -1)
            return false;
        value = (SkepInt128)((SkepUInt128)value << 8 | at[i]);
    }
    return skep_decimal_fits(value, SKEP_MAX_PRECISION) &&
           skep_decimal_rescale((SkepDecimal){value, scale}, type, out);
}
