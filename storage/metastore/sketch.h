/* Hive's HyperLogLog, which estimates how many distinct values a column has. The hashes and the bytes are
 * Hive's, so either can merge what the other stored. It is exact up to 153 values, and then within about 3%.
 */
#pragma once

#include "storage/formats/bytes.h"

enum { SKEP_SKETCH_REGISTERS = 1024, SKEP_SKETCH_MAX_BYTES = 1024 };

/* All zeros is empty. */
typedef struct {
    bool is_dense;
    uint32_t n_entries;
    union {
        uint32_t entries[SKEP_SKETCH_REGISTERS / 4]; /* a hash table of 25 bits of a hash, over its rank */
        uint8_t ranks[SKEP_SKETCH_REGISTERS];
    };
} SkepSketch;

/* Hive's 64-bit MurmurHash3: from the seed, a step for each whole word, and then the end. */
#define SKEP_SKETCH_SEED UINT64_C(104729)

#define WORD uint64_t
#define K(name) name
#define ATTRIBUTES
#include "storage/metastore/murmur.inc"

void skep_sketch_add(SkepSketch *sketch, const uint64_t *hashes, size_t n_hashes);
void skep_sketch_merge(SkepSketch *sketch, const SkepSketch *other);
int64_t skep_sketch_count(const SkepSketch *sketch);

/* Writes at most SKEP_SKETCH_MAX_BYTES, and returns how many. */
size_t skep_sketch_write(const SkepSketch *sketch, uint8_t *out);
/* False, leaving it empty, if the bytes are damaged or are another kind of sketch. */
bool skep_sketch_read(SkepSketch *sketch, const uint8_t *bytes, size_t n_bytes);
