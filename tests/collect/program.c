/*
 * Spins in a function called NAME until it is killed. Given a second word, it spins in code that it
 * made itself, and writes the map for that. It first makes the file that its first word names.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME spin
#endif

#define CODE_BYTES 128

void NAME(void);

__attribute__((noinline)) void NAME(void)
{
	for (volatile int i = 0; i < 300000; i++)
		continue;
}

static void *compile(const char *name)
{
	char *code = mmap(0, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	memcpy(code, (void *)NAME, CODE_BYTES);
	__builtin___clear_cache(code, code + CODE_BYTES);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx %x %s\n", (unsigned long)code, CODE_BYTES, name);
	fclose(map);
	return code;
}

int main(int argc, char **argv)
{
	void (*run)(void) = argc > 2 ? (void (*)(void))compile(argv[2]) : NAME;

	fclose(fopen(argv[1], "w"));
	for (time_t end = time(NULL) + 120; time(NULL) < end; usleep(1000))
		run();
}
