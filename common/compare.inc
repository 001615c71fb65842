/* Comparisons of integers at their own width, one byte of answer a row. The includer defines T, its unsigned
 * twin U, and K(name). */
SKEP_INLINE void K(between)(int8_t *restrict out, const T *values, size_t n, int64_t min, int64_t max) {
    U low = (U)min, span = (U)((U)max - (U)min);
    for (size_t i = 0; i < n; i++)
        out[i] = (int8_t)((U)((U)values[i] - low) <= span);
}

SKEP_INLINE void K(pairs)(int8_t *restrict out, const T *a, const T *b, size_t n, bool less) {
    if (less)
        for (size_t i = 0; i < n; i++)
            out[i] = (int8_t)(a[i] < b[i]);
    else
        for (size_t i = 0; i < n; i++)
            out[i] = (int8_t)(a[i] == b[i]);
}
#undef T
#undef U
#undef K
