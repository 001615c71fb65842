/* Instruction sets. A kernel is one always-inline body, compiled once for each set and chosen at run time. */
#pragma once

#define SKEP_INLINE static inline __attribute__((always_inline))

typedef enum { SKEP_ISA_BASE, SKEP_ISA_AVX2, SKEP_ISA_AVX512 } SkepIsa;

#if defined(__x86_64__)
#define SKEP_X86 1
#define SKEP_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt")))
#define SKEP_AVX512                                                                                          \
    __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512cd,"          \
                          "avx512vbmi,avx512vbmi2,avx512vpopcntdq")))
#else
#define SKEP_X86 0
#define SKEP_AVX2
#define SKEP_AVX512
#endif

extern SkepIsa skep_isa_in_use;

/* The widest set that the processor has and the cap allows. */
SKEP_INLINE SkepIsa skep_isa(void) {
    return skep_isa_in_use;
}

/* Process-wide, so that tests reach each variant. Call it while no kernel runs. */
void skep_isa_cap(SkepIsa cap);

/* Given `SKEP_INLINE void name_body params`, defines `static void name params`, which runs the best variant:
 *   SKEP_DEFINE_KERNEL(add_i32, (int32_t *out, const int32_t *a, size_t n), (out, a, n)) */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
#define SKEP_DEFINE_KERNEL(name, params, args)                                                               \
    SKEP_AVX2 static void name##_avx2 params {                                                               \
        name##_body args;                                                                                    \
    }                                                                                                        \
    SKEP_AVX512 static void name##_avx512 params {                                                           \
        name##_body args;                                                                                    \
    }                                                                                                        \
    static void name params {                                                                                \
        if (skep_isa() == SKEP_ISA_AVX512)                                                                   \
            name##_avx512 args;                                                                              \
        else if (skep_isa() == SKEP_ISA_AVX2)                                                                \
            name##_avx2 args;                                                                                \
        else                                                                                                 \
            name##_body args;                                                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)
