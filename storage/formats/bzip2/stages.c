/* Runs and checksums. */
#include "storage/formats/bzip2/stages.h"

#include <libdeflate.h>

const uint8_t *skep_bzip2_find_run(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= 16 + 3; at += 16) {
        const SkepBytes16 first = *(const SkepBytes16 *)at;
        SkepBytes16 is_run = (SkepBytes16)((first == *(const SkepBytes16 *)(at + 1)) &
                                           (first == *(const SkepBytes16 *)(at + 2)) &
                                           (first == *(const SkepBytes16 *)(at + 3)));
        if (skep_read_u64(&is_run) | skep_read_u64((const uint8_t *)&is_run + 8))
            break;
    }
    for (; end - at >= 4; at++) {
        if (skep_read_u32(at) == *at * 0x01010101U)
            return at;
    }
    return end;
}

SKEP_INLINE uint8_t mirror(uint8_t byte) {
    byte = (uint8_t)(byte << 4 | byte >> 4);
    byte = (uint8_t)((byte & 0x33) << 2 | (byte >> 2 & 0x33));
    return (uint8_t)((byte & 0x55) << 1 | (byte >> 1 & 0x55));
}

/* It is gzip's, with the bits in the other order. */
uint32_t skep_bzip2_checksum(const uint8_t *bytes, size_t n_bytes) {
    uint8_t piece[4096];
    uint32_t crc = 0, checksum = 0;
    for (size_t done = 0; done < n_bytes; done += sizeof piece) {
        size_t n_piece = MIN(n_bytes - done, sizeof piece);
        for (size_t i = 0; i < n_piece; i++)
            piece[i] = mirror(bytes[done + i]);
        crc = libdeflate_crc32(crc, piece, n_piece);
    }
    for (int i = 0; i < 4; i++)
        checksum = checksum << 8 | mirror((uint8_t)(crc >> 8 * i));
    return checksum;
}
