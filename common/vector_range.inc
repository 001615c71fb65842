/* The least and greatest of one or more integers. The includer defines T and K(name). */
SKEP_INLINE void K(range)(const T *values, size_t n, int64_t *min, int64_t *max) {
    T low = values[0], high = values[0];
    for (size_t i = 0; i < n; i++) {
        low = MIN(low, values[i]);
        high = MAX(high, values[i]);
    }
    *min = (int64_t)low;
    *max = (int64_t)high;
}
#undef T
#undef K
