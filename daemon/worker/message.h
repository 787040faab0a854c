/* What a worker sends to its supervisor: datagrams of one type byte and a payload. */
#ifndef PERFVET_WORKER_MESSAGE_H
#define PERFVET_WORKER_MESSAGE_H

#include <json.h>
#include <stdint.h>
#include <sys/types.h>

#define MESSAGE_MAX_BYTES 32768
#define MESSAGE_MAX_ANSWER_BYTES (12 << 20)
#define MESSAGE_PROGRESS_DONE 255
#define MESSAGE_SITE_OPENCSD "OpenCSD"

enum message_type {
	/*
	 * A root's index in two bytes, high first, then a path. The reply is a struct open_reply,
	 * with a descriptor if the file could be opened.
	 */
	MESSAGE_OPEN = 'O',
	MESSAGE_PROGRESS = 'P', /* one byte, up to MESSAGE_PROGRESS_DONE */
	MESSAGE_ANSWER = 'A', /* the next part of the JSON text; a clean exit ends it */
	MESSAGE_CRASH_SITE = 'C', /* it is crashing inside this library */
	MESSAGE_NO_MEMORY = 'M', /* it is crashing after an allocation failed */
	MESSAGE_NO_MAPPINGS = 'V', /* it is crashing, and cannot map even one more page */
	MESSAGE_SETUP_FAILED = 'F', /* text */
};

struct open_reply {
	int32_t status; /* 0 or a negative errno */
	uint32_t absent_length; /* as from image_root_open() */
};

struct message {
	enum message_type type;
	size_t image_root; /* OPEN; not yet compared with the number of roots */
	double fraction; /* PROGRESS */
	const char *text; /* points into the datagram; holds no NUL, and does not end with one */
	size_t text_length;
};

/* A negative `passed_fd` is not sent, and `ret_fd` is left alone if none came. */
int send_with_fd(int socket_fd, void *bytes, size_t size, int passed_fd);
ssize_t receive_with_fd(int socket_fd, void *bytes, size_t size, int *ret_fd);

/* These trust nothing and have no effects. They fail with -EBADMSG. */
int message_parse(const uint8_t *bytes, size_t size, struct message *ret);
int message_parse_answer(const char *text, size_t length, json_object **ret);

#endif
