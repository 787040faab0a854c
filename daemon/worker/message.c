#include "worker/message.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/json_file.h"

#define LONGEST_REMARK 512
#define DEEPEST_ANSWER 8
#define MOST_ANSWER_VALUES 250000

int send_with_fd(int socket_fd, void *bytes, size_t size, int passed_fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size }, .msg_iovlen = 1 };

	if (passed_fd >= 0) {
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
		*CMSG_FIRSTHDR(&message) = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)),
							     .cmsg_level = SOL_SOCKET,
							     .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &passed_fd, sizeof(passed_fd));
	}
	return sendmsg(socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

ssize_t receive_with_fd(int socket_fd, void *bytes, size_t size, int *ret_fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	const ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, 0));

	if (received > 0 && CMSG_FIRSTHDR(&message))
		memcpy(ret_fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(*ret_fd));
	return received;
}

int message_parse(const uint8_t *bytes, size_t size, struct message *ret)
{
	if (size == 0 || size > MESSAGE_MAX_BYTES)
		return -EBADMSG;

	struct message message = { .type = bytes[0] };
	size_t header = 1;
	size_t longest_text = 0;

	switch (message.type) {
	case MESSAGE_OPEN:
		header = 3;
		if (size >= header)
			message.image_root = (size_t)bytes[1] << 8 | bytes[2];
		longest_text = PATH_MAX;
		break;
	case MESSAGE_PROGRESS:
		header = 2;
		if (size >= header)
			message.fraction = (double)bytes[1] / MESSAGE_PROGRESS_DONE;
		break;
	case MESSAGE_ANSWER:
		longest_text = MESSAGE_MAX_BYTES;
		break;
	case MESSAGE_CRASH_SITE:
	case MESSAGE_SETUP_FAILED:
		longest_text = LONGEST_REMARK;
		break;
	case MESSAGE_NO_MEMORY:
	case MESSAGE_NO_MAPPINGS:
		break;
	default:
		return -EBADMSG;
	}
	if (size < header || size - header > longest_text ||
	    memchr(bytes + header, 0, size - header))
		return -EBADMSG;

	message.text = (const char *)bytes + header;
	message.text_length = size - header;
	*ret = message;
	return 0;
}

/* Three bytes of text can cost json-c most of a kilobyte, so the size alone bounds too little. */
static bool has_few_values(const char *text, size_t length)
{
	size_t values = 0;

	for (size_t i = 0; i < length; i++)
		values += text[i] == ',' || text[i] == '{' || text[i] == '[';
	return values <= MOST_ANSWER_VALUES;
}

int message_parse_answer(const char *text, size_t length, json_object **ret)
{
	if (length > MESSAGE_MAX_ANSWER_BYTES || !has_few_values(text, length))
		return -EBADMSG;

	json_tokener *tokener = json_tokener_new_ex(DEEPEST_ANSWER);
	g_autoptr(json_object) answer = json_tokener_parse_ex(tokener, text, (int)length);
	const bool whole = answer && json_tokener_get_parse_end(tokener) == length;

	json_tokener_free(tokener);
	if (!whole || !json_object_is_type(answer, json_type_object))
		return -EBADMSG;
	*ret = g_steal_pointer(&answer);
	return 0;
}
