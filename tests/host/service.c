/*
 * A service that is busy for about a tenth of the time. Its true stack is main, serve, handle
 * and then WORK, which each build names differently, so that a name from the wrong file shows.
 */
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#ifndef WORK
#define WORK work
#endif

enum {
	BUSY_NSEC = 30 * 1000 * 1000,
	REST_USEC = 300 * 1000
};

static volatile uint64_t state = 1;

static uint64_t now_nsec(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

__attribute__((noinline)) static void WORK(void)
{
	/* A compiler gives no frame to a leaf that has nothing on the stack. */
	volatile uint64_t mixed = state;

	for (int i = 0; i < 500000; i++)
		mixed = mixed * 6364136223846793005U + 1;
	state = mixed;
}

__attribute__((noinline)) static void handle(void)
{
	WORK();
	state++;
}

__attribute__((noinline)) static void serve(void)
{
	uint64_t end = now_nsec() + BUSY_NSEC;

	while (now_nsec() < end)
		handle();
}

int main(void)
{
	for (;;) {
		serve();
		usleep(REST_USEC);
	}
}
