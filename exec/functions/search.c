/* The search of exec/functions/search.h, for callers that are not compiled for each instruction set. */
#include "exec/functions/search.h"

#if SKEP_X86
/* A false start costs up to the needle's length, which memmem() avoids by preparing tables. */
enum { MAX_BLOCKWISE_NEEDLE_BYTES = 64 };

SKEP_AVX2 __attribute__((flatten)) static const char *find_avx2(const char *text, const char *end,
                                                                const char *bytes, size_t length) {
    SkepNeedle needle = skep_needle(bytes, length);
    return skep_find_avx2(text, end, &needle);
}

SKEP_AVX512 __attribute__((flatten)) static const char *find_avx512(const char *text, const char *end,
                                                                    const char *bytes, size_t length) {
    SkepNeedle needle = skep_needle(bytes, length);
    return skep_find_avx512(text, end, &needle);
}
#endif

const char *skep_find_bytes(const char *text, const char *end, const char *bytes, size_t length) {
#if SKEP_X86
    if (length > 0 && length <= MAX_BLOCKWISE_NEEDLE_BYTES && skep_isa() != SKEP_ISA_BASE)
        return (skep_isa() == SKEP_ISA_AVX512 ? find_avx512 : find_avx2)(text, end, bytes, length);
#endif
    return memmem(text, end - text, bytes, length);
}
