/* Linked into a workload, this prints its mappings on standard error when it ends. */
#include <stdio.h>

__attribute__((destructor)) static void print_maps(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];

	while (maps && fgets(line, sizeof(line), maps))
		fputs(line, stderr);
	if (maps)
		fclose(maps);
}
