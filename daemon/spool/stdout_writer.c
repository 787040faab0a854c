#include "spool/stdout_writer.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/nonblocking.h"
#include "input/reopen.h"

void stdout_writer_done(struct stdout_writer *writer)
{
	g_clear_pointer(&writer->text, free);
}

/* -1 if standard output is not a regular file. */
static off_t current_file_size(void)
{
	struct stat status;

	return fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static bool ends_inside_a_line(off_t file_size)
{
	AUTO_FD fd = reopen_regular(STDOUT_FILENO, AT_FDCWD, "");
	char last;

	return fd >= 0 && pread(fd, &last, 1, file_size - 1) == 1 && last != '\n';
}

/*
 * A full disk leaves half a line in the file. That line is finished if it is still the file's last.
 * If the file has been truncated or added to since, or the daemon has restarted, the verdict starts
 * again on a line of its own.
 */
static int find_where_to_go_on(struct stdout_writer *writer)
{
	const off_t file_size = current_file_size();

	if (file_size < 0 || (writer->written > 0 && file_size == writer->file_size))
		return 0;

	writer->written = 0;
	if (!ends_inside_a_line(file_size))
		return 0;

	const ssize_t r = write_nonblocking(STDOUT_FILENO, "\n", 1);

	return r < 0 ? (int)r : 0;
}

int stdout_writer_flush(struct stdout_writer *writer)
{
	ssize_t r = writer->undisturbed ? 0 : find_where_to_go_on(writer);

	while (r >= 0 && writer->written < writer->size) {
		r = write_nonblocking(STDOUT_FILENO, writer->text + writer->written,
				      writer->size - writer->written);
		writer->written += (size_t)MAX(r, 0);
	}
	writer->undisturbed = r >= 0;
	if (r < 0) {
		writer->file_size = current_file_size();
		return (int)r;
	}
	stdout_writer_done(writer);
	return 0;
}
