/*
 * The bytes go to a file with no name, so a killed process leaves nothing behind. The commit links
 * it under a temporary name and renames that over the path. Where the file system cannot do this,
 * the bytes wait in memory and the commit copies them.
 */
#include "base/output.h"

#include "base/collector.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct output {
	char *path;
	char *name;
	int folder; /* Negative when the stream is the path itself. */
	FILE *stream;
};

/* These links lead to the process's own descriptors, and nobody can plant them. */
static bool names_own_descriptor(const char *path)
{
	return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
	       ((text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) &&
		!strstr(path, ".."));
}

static struct brief temporary_name(void)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	struct brief name;
	snprintf(name.text, sizeof(name.text), ".covtrace-%x-%x", (unsigned)getpid(),
		 (unsigned)now.tv_nsec);
	return name;
}

static int create_named(int folder, const char *name)
{
	return openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* As the other functions here that return a descriptor, this sets errno when it fails. */
static int open_in_folder(int folder)
{
	int fd = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (fd >= 0)
		return fd;

	struct brief name = temporary_name();
	AUTO(close) int trial = create_named(folder, name.text);
	if (trial < 0)
		return -1;
	unlinkat(folder, name.text, 0);
	return memfd_create("covtrace-output", MFD_CLOEXEC);
}

static int open_unnamed(struct output *output)
{
	AUTO(free) char *for_folder = xstrdup(output->path);
	AUTO(free) char *for_name = xstrdup(output->path);
	output->name = xstrdup(basename(for_name));
	output->folder = open(dirname(for_folder), O_PATH | O_DIRECTORY | O_CLOEXEC);
	return output->folder < 0 ? -1 : open_in_folder(output->folder);
}

static int open_descriptor(struct output *output)
{
	const char *path = output->path;
	int direct = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY;
	if (names_own_descriptor(path))
		return open(path, direct);
	struct stat status;
	if (lstat(path, &status) != 0) {
		bool names_a_file = *path && path[strlen(path) - 1] != '/';
		return errno == ENOENT && names_a_file ? open_unnamed(output) : -1;
	}
	if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
		return open(path, direct | O_NOFOLLOW);
	if (S_ISREG(status.st_mode) && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
		return -1;
	return open_unnamed(output);
}

static struct output *output_new(const char *path)
{
	struct output *output = xcalloc(1, sizeof(*output));
	output->path = xstrdup(path);
	output->folder = -1;
	return output;
}

/* Takes over the output, and the descriptor or its errno. */
static struct error *start_stream(struct output *output, int fd, struct output **out)
{
	if (fd >= 0)
		output->stream = fdopen(fd, "w");
	if (output->stream) {
		*out = output;
		return NULL;
	}
	int cause = errno;
	struct error *error = error_new("cannot write %s: %s; name another file with -o",
					output->path, strerror(cause));
	error->os_error = cause;
	auto_close(&fd);
	output_close(output);
	return error;
}

struct error *output_open(const char *path, struct output **out)
{
	struct output *output = output_new(path);
	return start_stream(output, open_descriptor(output), out);
}

struct error *output_open_file(const char *path, struct output **out)
{
	struct output *output = output_new(path);
	return start_stream(output, open_unnamed(output), out);
}

struct error *output_open_again(const struct output *first, struct output **out)
{
	struct output *output = output_new(first->path);
	if (first->folder < 0)
		return start_stream(output, fcntl(fileno(first->stream), F_DUPFD_CLOEXEC, 0), out);
	output->name = xstrdup(first->name);
	output->folder = fcntl(first->folder, F_DUPFD_CLOEXEC, 0);
	return start_stream(output, output->folder < 0 ? -1 : open_in_folder(output->folder), out);
}

/* Some file systems have no owners, and the file is still worth having. */
static void try_to_give(int fd, uid_t user, gid_t group)
{
	int result = fchown(fd, user, group);
	(void)result;
}

void output_give(struct output *output, uid_t user, gid_t group)
{
	if (output->folder >= 0)
		try_to_give(fileno(output->stream), user, group);
}

FILE *output_stream(struct output *output)
{
	return output->stream;
}

static bool copy_to_name(const struct output *output, const char *name)
{
	int source = fileno(output->stream);
	AUTO(close) int copy = create_named(output->folder, name);
	struct stat status;
	if (copy < 0 || fstat(source, &status) != 0)
		return false;
	if (status.st_uid != geteuid())
		try_to_give(copy, status.st_uid, status.st_gid);
	for (off_t done = 0; done < status.st_size;)
		if (sendfile(copy, source, &done, status.st_size - done) <= 0)
			return false;
	return fsync(copy) == 0;
}

static bool link_to_name(const struct output *output, const char *name)
{
	AUTO(free) char *source = xasprintf("/proc/self/fd/%d", fileno(output->stream));
	return linkat(AT_FDCWD, source, output->folder, name, AT_SYMLINK_FOLLOW) == 0;
}

static void *abandon(void *fd)
{
	collector_take((int)(intptr_t)fd);
	return NULL;
}

/* Whoever lets go of the replaced file last waits for the disk, so another thread hands it to the
 * kernel. */
static bool replace(const struct output *output, const char *name)
{
	int old = openat(output->folder, output->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	bool is_replaced = renameat(output->folder, name, output->folder, output->name) == 0;
	int cause = errno;
	pthread_t thread;
	if (old >= 0 && !pthread_create(&thread, NULL, abandon, (void *)(intptr_t)old))
		pthread_detach(thread);
	else
		auto_close(&old);
	errno = cause;
	return is_replaced;
}

struct error *output_commit(struct output *output)
{
	if (fflush(output->stream) != 0 || ferror(output->stream))
		return error_from_errno("cannot write %s", output->path);
	if (output->folder < 0)
		return NULL;
	struct brief name = temporary_name();
	if ((link_to_name(output, name.text) || copy_to_name(output, name.text)) &&
	    replace(output, name.text))
		return NULL;
	struct error *error = error_from_errno("cannot write %s", output->path);
	unlinkat(output->folder, name.text, 0);
	return error;
}

void output_close(struct output *output)
{
	if (!output)
		return;
	if (output->stream)
		fclose(output->stream);
	auto_close(&output->folder);
	free(output->path);
	free(output->name);
	free(output);
}

/* False if it is no regular file, or if somebody else has added to it since. */
static bool take_back(int fd, size_t size)
{
	struct stat status;
	return fstat(fd, &status) == 0 && lseek(fd, 0, SEEK_CUR) == status.st_size &&
	       ftruncate(fd, status.st_size - (off_t)size) == 0;
}

struct error *output_append(const char *path, const void *bytes, size_t size)
{
	AUTO(close)
	int fd =
		open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC | O_NOCTTY, 0666);
	if (fd < 0 && errno == ELOOP)
		return error_new("%s is a symbolic link; name the file itself", path);
	for (size_t done = 0; done < size;) {
		ssize_t written = fd < 0 ? -1 : write(fd, (const char *)bytes + done, size - done);
		if (written <= 0) {
			struct error *error = error_from_errno("cannot append to %s", path);
			return done && !take_back(fd, done)
				       ? error_wrap(error, "a record is cut short")
				       : error;
		}
		done += written;
	}
	return NULL;
}
