/* The kernels that turn arrays into ORC's runs and varints. Each returns the end of what it wrote. */
#pragma once

#include "common/vector.h"

/* The most that each writes for one value; the buffer is padded too. */
#define SKEP_ORC_PACKED_BYTE_BYTES 2
#define SKEP_ORC_PACKED_INTEGER_BYTES 10
#define SKEP_ORC_PACKED_VARINT_BYTES 19

uint8_t *skep_orc_pack_bytes(uint8_t *out, const uint8_t *bytes, size_t n_bytes);
/* In version 2. */
uint8_t *skep_orc_pack_integers(uint8_t *out, const int64_t *values, size_t n_values, bool is_signed);
/* FLAT integers of any width. */
uint8_t *skep_orc_pack_varints(uint8_t *out, const SkepVector *values);
