#include "worker/opener.h"

#include <glib.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "input/image_root.h"
#include "worker/message.h"

struct opener_pool {
	GQueue idle; /* struct opener */
	GArray *dying; /* pid_t; one that is stuck in the kernel may take long to end */
};

struct opener {
	struct opener_pool *pool;
	pid_t pid;
	int socket_fd;
	bool busy;
	struct reader_rights rights;
	char *wanted; /* the last request's whole path */
	bool refusal_logged;
};

/* It comes with the worker's socket. The helper's answer is a bool: whether `rights` refused. */
struct open_request {
	struct reader_rights rights;
	enum image_root_kind kind;
	char paths[2 * (PATH_MAX + 1)]; /* the root's and the file's, each ending with a NUL */
};

static int reply(int worker_fd, int opened_fd, size_t absent_length)
{
	struct open_reply answer = { MIN(opened_fd, 0), (uint32_t)absent_length };
	const int r = send_with_fd(worker_fd, &answer, sizeof(answer), opened_fd);

	/* A worker that is gone will be explained by its exit status. */
	return r == -EPIPE ? 0 : r;
}

int open_for_worker(const struct image_root *image_root, const char *path, int worker_fd)
{
	size_t absent_length;
	AUTO_FD fd = image_root_open(image_root, &READER_RIGHTS_UNLIMITED, path, &absent_length);

	return reply(worker_fd, fd, absent_length);
}

static bool serve_one(int socket_fd)
{
	struct open_request request;
	AUTO_FD worker_fd = -1;

	if (receive_with_fd(socket_fd, &request, sizeof(request), &worker_fd) <= 0 || worker_fd < 0)
		return false;

	const struct image_root image_root = { request.kind, request.paths };
	size_t absent_length;
	AUTO_FD fd = image_root_open(&image_root, &request.rights,
				     request.paths + strlen(request.paths) + 1, &absent_length);
	const bool refused = fd == -EACCES && !reader_rights_are_unlimited(&request.rights);

	/* A root meant for other users must not keep this one's images from being sought. */
	if (refused && image_root_is_closed(&image_root, &request.rights))
		fd = -ENOENT;

	/* The supervisor hears first, since the worker may ask again once it has the file. */
	if (write(socket_fd, &refused, sizeof(refused)) < 0)
		return false;
	(void)reply(worker_fd, fd, absent_length);
	return true;
}

static _Noreturn void helper_main(pid_t parent, int socket_fd)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
	    dup2(socket_fd, STDIN_FILENO) < 0)
		_exit(EXIT_FAILURE);
	prctl(PR_SET_NAME, "perfvet-opener");
	closefrom(STDIN_FILENO + 1);
	while (serve_one(STDIN_FILENO))
		continue;
	_exit(EXIT_SUCCESS);
}

static void reap(struct opener_pool *pool)
{
	for (unsigned i = pool->dying->len; i-- > 0;)
		if (waitpid(g_array_index(pool->dying, pid_t, i), NULL, WNOHANG) != 0)
			g_array_remove_index_fast(pool->dying, i);
}

static void discard(void *data)
{
	struct opener *opener = data;

	kill(opener->pid, SIGKILL);
	g_array_append_val(opener->pool->dying, opener->pid);
	close(opener->socket_fd);
	g_free(opener->wanted);
	g_free(opener);
}

struct opener_pool *opener_pool_new(void)
{
	struct opener_pool *pool = g_new0(struct opener_pool, 1);

	pool->dying = g_array_new(false, false, sizeof(pid_t));
	return pool;
}

void opener_pool_free(struct opener_pool *pool)
{
	if (!pool)
		return;
	g_queue_clear_full(&pool->idle, discard);
	reap(pool);
	g_array_unref(pool->dying);
	g_free(pool);
}

static int start_helper(struct opener_pool *pool, struct opener **ret)
{
	const pid_t parent = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO_FD ours = ends[0];
	AUTO_FD theirs = ends[1];
	const pid_t pid = fork();

	if (pid == 0)
		helper_main(parent, theirs);
	if (pid < 0)
		return -errno;

	*ret = g_new(struct opener, 1);
	**ret = (struct opener){ .pool = pool, .pid = pid, .socket_fd = fd_move(&ours) };
	return 0;
}

int opener_acquire(struct opener_pool *pool, const struct reader_rights *rights,
		   struct opener **ret)
{
	struct opener *idle;

	reap(pool);
	/* An idle helper's socket has an event only if the helper has died. */
	while ((idle = g_queue_pop_head(&pool->idle)) &&
	       poll(&(struct pollfd){ .fd = idle->socket_fd, .events = POLLIN }, 1, 0) != 0)
		discard(idle);

	const int r = idle ? 0 : start_helper(pool, &idle);

	if (!idle)
		return r;
	idle->rights = *rights;
	idle->refusal_logged = false;
	*ret = idle;
	return 0;
}

bool opener_is_busy(struct opener *opener)
{
	bool refused = false;

	if (opener->busy && recv(opener->socket_fd, &refused, sizeof(refused), MSG_DONTWAIT) > 0)
		opener->busy = false;
	if (refused && !opener->refusal_logged)
		log_news("%s: not used for a recording of user %u, who may not read it",
			 opener->wanted, opener->rights.uid);
	opener->refusal_logged |= refused;
	return opener->busy;
}

void opener_release(struct opener *opener)
{
	if (!opener)
		return;
	if (opener_is_busy(opener))
		discard(opener);
	else
		g_queue_push_head(&opener->pool->idle, opener);
}

int opener_request(struct opener *opener, const struct image_root *image_root, const char *path,
		   int worker_fd)
{
	const size_t root_size = strlen(image_root->path) + 1;
	const size_t path_size = strlen(path) + 1;
	struct open_request request;

	if (opener_is_busy(opener))
		return -EBUSY;
	if (root_size + path_size > sizeof(request.paths))
		return reply(worker_fd, -ENAMETOOLONG, 0);

	g_free(opener->wanted);
	opener->wanted = g_build_filename(image_root->path, path, NULL);
	request.rights = opener->rights;
	request.kind = image_root->kind;
	memcpy(request.paths, image_root->path, root_size);
	memcpy(request.paths + root_size, path, path_size);
	opener->busy = true;
	return send_with_fd(opener->socket_fd, &request,
			    offsetof(struct open_request, paths) + root_size + path_size,
			    worker_fd);
}
