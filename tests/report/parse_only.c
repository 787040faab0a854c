/* The benchmark's peer: json-c parses each line of standard input, and nothing is done with it. */
#include <json.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	json_tokener *tokener = json_tokener_new();
	int status = EXIT_SUCCESS;
	char *line = NULL;
	size_t capacity = 0;

	for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
		json_object *object = json_tokener_parse_ex(tokener, line, (int)length);

		if (!object)
			status = EXIT_FAILURE;
		json_object_put(object);
	}
	free(line);
	json_tokener_free(tokener);
	return status;
}
