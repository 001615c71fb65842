/* What reading and writing bzip2 share. */
#pragma once

#include "storage/formats/bytes.h"

#define SKEP_BZIP2_BLOCK_MAGIC UINT64_C(0x314159265359)
#define SKEP_BZIP2_END_MAGIC UINT64_C(0x177245385090)
#define SKEP_BZIP2_MAGIC_BITS 48
#define SKEP_BZIP2_TABLES 6
#define SKEP_BZIP2_SYMBOLS 258
#define SKEP_BZIP2_GROUP 50 /* symbols that share a table */

typedef uint8_t SkepBytes16 __attribute__((vector_size(16), aligned(1), may_alias));

/* Gives the byte that it moved. */
SKEP_INLINE uint8_t skep_bzip2_move_to_front(uint8_t recent[static 256], uint32_t place) {
    uint8_t byte = recent[place];
    if (G_UNLIKELY(place >= sizeof(SkepBytes16))) {
        memmove(recent + 1, recent, place);
        return recent[0] = byte;
    }
    SkepBytes16 old = *(SkepBytes16 *)recent, places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    SkepBytes16 moved =
        __builtin_shufflevector(old, (SkepBytes16){0}, 16, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
    SkepBytes16 stays = (SkepBytes16)(places > (uint8_t)place);
    *(SkepBytes16 *)recent = (old & stays) | (moved & ~stays) | (SkepBytes16){byte};
    return byte;
}

/* Of a block's plain bytes. */
uint32_t skep_bzip2_checksum(const uint8_t *bytes, size_t n_bytes);

SKEP_INLINE uint32_t skep_bzip2_add_checksum(uint32_t of_stream, uint32_t of_block) {
    return (of_stream << 1 | of_stream >> 31) ^ of_block;
}

/* Where the first four equal bytes start, or `end`. */
const uint8_t *skep_bzip2_find_run(const uint8_t *at, const uint8_t *end);
