/*
 * stack_workload ROUNDS [THREADS]: recursion, callbacks from the C library, floating point and
 * copying. With threads, a timer's signal handler does some of the work too.
 */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define ITEMS 24
#define MOST_THREADS 8
#define NOINLINE __attribute__((noinline))

static volatile double sink;
static long rounds;

NOINLINE static unsigned mix(unsigned value)
{
	for (int i = 0; i < 12; i++)
		value = value * 2654435761U + (value >> 13);
	return value;
}

NOINLINE static int compare(const void *left, const void *right)
{
	return (int)(mix(*(const unsigned *)left) >> 1) - (int)(mix(*(const unsigned *)right) >> 1);
}

NOINLINE static double sort_items(unsigned seed)
{
	unsigned items[ITEMS];

	for (unsigned i = 0; i < ITEMS; i++)
		items[i] = mix(seed + i);
	qsort(items, ITEMS, sizeof(*items), compare);
	return items[0];
}

NOINLINE static double format_number(unsigned seed)
{
	char text[128];

	snprintf(text, sizeof(text), "%u %.6f", seed, exp(sin(seed)));
	return strtod(strchr(text, ' '), NULL);
}

NOINLINE static double descend(unsigned depth, unsigned seed)
{
	double sum = 0;

	for (unsigned i = 0; i < 40; i++)
		sum += (seed ^ i) % 7;
	if (depth > 0)
		return sqrt(sum + descend(depth - 1, mix(seed)));
	return seed % 4 ? format_number(seed) : sort_items(seed);
}

/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only computes */
static void on_alarm(int number)
{
	unsigned value = (unsigned)number;

	for (int i = 0; i < 2000; i++)
		value = mix(value) + value % 1021;
	sink = value;
}

static void *work(void *unused)
{
	for (long round = 0; round < rounds; round++)
		sink = descend(mix((unsigned)round) % 24, (unsigned)round);
	return unused;
}

int main(int argc, char **argv)
{
	const long count = argc > 2 ? strtol(argv[2], NULL, 10) % MOST_THREADS : 0;
	pthread_t threads[MOST_THREADS];

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	if (count > 0) {
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	}
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	work(NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return sink == 0;
}
