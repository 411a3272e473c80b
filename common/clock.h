/* Time and deadlines. A deadline is a value of clock_ms(). */
#pragma once

#include <stdint.h>

/* Milliseconds on the monotonic clock. */
int64_t clock_ms(void);

/* The time of day in UTC, as "2030-01-31T12:00:00.000Z". */
#define CLOCK_STAMP_SIZE 32
void clock_stamp(char out[CLOCK_STAMP_SIZE]);
void clock_stamp_in(int64_t seconds, char out[CLOCK_STAMP_SIZE]); /* from now */

/* Waits until fd has one of poll()'s `events`, or has hung up. Returns 0, -ETIMEDOUT or -errno. */
int clock_wait(int fd, short events, int64_t deadline);
