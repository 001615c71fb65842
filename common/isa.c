/* Probes the processor once, before main. */
#include "common/isa.h"

SkepIsa skep_isa_in_use;

static SkepIsa probe(void) {
#if SKEP_X86
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return SKEP_ISA_BASE;
    /* Every processor with these two has the other AVX-512 extensions that SKEP_AVX512 names. */
    if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq"))
        return SKEP_ISA_AVX512;
    return SKEP_ISA_AVX2;
#else
    return SKEP_ISA_BASE;
#endif
}

void skep_isa_cap(SkepIsa cap) {
    SkepIsa best = probe();
    skep_isa_in_use = best < cap ? best : cap;
}

__attribute__((constructor)) static void choose_isa(void) {
    skep_isa_cap(SKEP_ISA_AVX512);
}
