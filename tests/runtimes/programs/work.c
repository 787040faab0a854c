/* Spends half a second a few calls below main. */
#include <stdint.h>
#include <time.h>

__attribute__((noinline)) static uint64_t leaf(uint64_t x)
{
	volatile uint64_t state = x;

	for (int i = 0; i < 1000; i++)
		state = state * 6364136223846793005U + (state >> 29);
	return state;
}

__attribute__((noinline)) static uint64_t middle(uint64_t x)
{
	for (int i = 0; i < 1000; i++)
		x += leaf(x);
	return x;
}

int main(void)
{
	uint64_t x = 1;

	while (clock() < CLOCKS_PER_SEC / 2)
		x += middle(x);
	return x == 0;
}
