/* What the formats' AVX-512 kernels share. */
#pragma once

#include "common/isa.h"

#if SKEP_X86
#include <immintrin.h>

/* The bytes 0 to 63. */
SKEP_AVX512 SKEP_INLINE __m512i skep_byte_places(void) {
    return _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                            0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
}
#endif
