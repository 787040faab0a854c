/* The benchmark's peer: cJSON parses each line of standard input, and nothing is done with it. */
#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	int status = EXIT_SUCCESS;
	char *line = NULL;
	size_t capacity = 0;

	for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
		cJSON *object = cJSON_ParseWithLength(line, (size_t)length);

		if (!object)
			status = EXIT_FAILURE;
		cJSON_Delete(object);
	}
	free(line);
	return status;
}
