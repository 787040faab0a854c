#include "bench/answer.h"

#include <err.h>
#include <glib.h>
#include <json.h>

static const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

static void read_line(const char *line, struct answer *answer)
{
	json_object *object = json_tokener_parse(line);
	json_object *value;

	if (json_pointer_get(object, "/instructions", &value) == 0)
		answer->instructions = json_object_get_uint64(value);
	answer->clean |= g_strcmp0(text_of(object, "status"), "clean") == 0;
	if (!answer->noticed && g_strcmp0(text_of(object, "check"), "wrong-image") == 0 &&
	    json_pointer_get(object, "/examples/0/address", &value) == 0) {
		answer->noted = true;
		answer->noticed = g_strcmp0(text_of(object, "severity"), "error") == 0;
		answer->address = g_ascii_strtoull(json_object_get_string(value), NULL, 16);
	}
	json_object_put(object);
}

struct answer answer_of(const char *perfvet, const char *root, const char *recording)
{
	const char *arguments[] = { perfvet, "check",	"--config", "/dev/null", "--format",
				    "json",  "--symfs", root,	    recording,	 NULL };
	g_autofree char *output = NULL;
	g_auto(GStrv) lines = NULL;
	struct answer answer = { 0 };

	if (!g_spawn_sync(NULL, (char **)arguments, NULL, 0, NULL, NULL, &output, NULL, NULL, NULL))
		errx(1, "cannot run %s", perfvet);

	lines = g_strsplit(output, "\n", -1);
	for (char **line = lines; *line && **line; line++)
		read_line(*line, &answer);
	if (answer.instructions == 0)
		errx(1, "perfvet followed nothing: %s", output);
	return answer;
}
