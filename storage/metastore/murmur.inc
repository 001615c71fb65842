/* The parts of the hash, for one word or a vector of them. The includer defines WORD, K(name) and ATTRIBUTES.
 */
ATTRIBUTES SKEP_INLINE WORD K(skep_sketch_scramble)(WORD word) {
    word *= 0x87c37b91114253d5;
    return (word << 31 | word >> 33) * 0x4cf5ad432745937f;
}

ATTRIBUTES SKEP_INLINE WORD K(skep_sketch_step)(WORD hash, WORD word) {
    hash ^= K(skep_sketch_scramble)(word);
    return (hash << 27 | hash >> 37) * 5 + 0x52dce729;
}

ATTRIBUTES SKEP_INLINE WORD K(skep_sketch_end)(WORD hash, WORD last_bytes, WORD length) {
    hash ^= K(skep_sketch_scramble)(last_bytes) ^ length;
    hash = (hash ^ hash >> 33) * 0xff51afd7ed558ccd;
    hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
    return hash ^ hash >> 33;
}

#undef WORD
#undef K
#undef ATTRIBUTES
