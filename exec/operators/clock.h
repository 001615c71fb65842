/* The clock by which operators are timed. It is read several times for every batch of every query. */
#pragma once

#include <stdint.h>

/* Before the first reading, on one thread. Only the first call does anything. */
void skep_clock_prepare(void);
/* From no moment in particular. */
int64_t skep_clock_nanos(void);
