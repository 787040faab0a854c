/* The input is a datagram from a worker. An answer is read both as a result and as a plug-in's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "output/catalog.h"
#include "output/reference.h"
#include "support/configured.h"
#include "worker/message.h"
#include "worker/plugin.h"
#include "worker/result_codec.h"

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"O\1\1/usr/bin/app",
		"P\x80",
		"COpenCSD",
		"M",
		"Fcannot start",
		"A{\"error\":\"cannot load it\"}",
		("A{\"checks\":[{\"id\":\"odd\",\"message_id\":"
		 "\"0123456789abcdef0123456789abcdef\","
		 "\"severity\":2,\"summary\":\"a|b\",\"explanation\":\"`a "
		 "b`\\n\\nc\",\"remedy\":\"r\","
		 "\"consumers\":3,\"options\":[{\"name\":\"n\",\"type\":2,\"default_value\":\"1\","
		 "\"help\":\"h\"}]}]}"),
	};
	AUTO(result) result = result_new();

	for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));

	result->recording_id = g_strdup("0123456789abcdef0123456789abcdef");
	result->origin[ORIGIN_HOST] = g_strdup("web\033[2J\n\xff\u2028");
	result->recorded_at_usec = G_TIME_SPAN_DAY;
	*result_add_finding(result) = (struct finding){
		.check = g_strdup("toy-range"),
		.cause = g_strdup("odd"),
		.message = g_strdup("it is odd"),
		.remedy = g_strdup("Even\nit."),
		.image = g_strdup("/a"),
		.build_id = g_strdup("ab"),
		.severity = PV_WARNING,
		.count = 7,
		.total = 1000,
		.example_count = 1,
		.examples = { { .known = UINT8_MAX,
				.part = g_strdup("data.1"),
				.image = g_strdup("/b"),
				.symbol = g_strdup("main"),
				.detail = g_strdup("here") } },
	};
	*result_add_outcome(result) =
		(struct check_outcome){ g_strdup("toy-shape"), OUTCOME_SKIPPED, g_strdup("why"),
					g_strdup("shop.service") };
	*result_add_image(result) =
		(struct image_share){ .path = g_strdup("/a"), .percent = 12.5, .found = true };

	json_object *answer = result_encode(result);
	g_autofree char *seed = g_strconcat(
		"A", json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PLAIN), NULL);

	fuzz_seed(seed, strlen(seed));
	json_object_put(answer);
}

static void read_as_result(json_object *answer)
{
	static struct settings *settings;
	g_autofree char *error = NULL;
	AUTO(result) result = NULL;

	if (!settings)
		settings = configured("{checks: {'*': off, toy-*: on}, require: toy-shape, "
				      "suppressions: [{image: 'lib*', reason: known}]}");
	if (result_decode(answer, settings->registry, &result, &error) == 0)
		fuzz_render(result, settings->policy);
}

static void read_as_plugin(json_object *answer)
{
	AUTO(registry) registry = registry_new();
	g_autofree char *error = NULL;
	g_autofree char *text = NULL;
	size_t size;

	if (plugin_register(answer, "/a.so", registry, &error) < 0)
		return;

	AUTO(policy) policy = policy_new(registry);
	FILE *stream = open_memstream(&text, &size);

	reference_list(stream, policy);
	catalog_write(stream, registry);
	for (size_t i = 0; i < registry_count(registry); i++)
		if (registry_at(registry, i)->plugin)
			reference_explain(stream, policy, registry_at(registry, i));
	fclose(stream);
	if (strchr(text, '\033'))
		g_error("a plug-in's text reaches the terminal as it is");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct message message;
	json_object *answer;

	if (message_parse(data, size, &message) < 0 || message.type != MESSAGE_ANSWER ||
	    message_parse_answer(message.text, message.text_length, &answer) < 0)
		return 0;

	read_as_result(answer);
	read_as_plugin(answer);
	json_object_put(answer);
	return 0;
}
