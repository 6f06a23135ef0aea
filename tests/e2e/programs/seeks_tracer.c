/* Prints the line of its status that names its tracer, and the next, read as the argument says. */
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char text[1 << 14];

static void read_in_pieces(int fd, size_t piece)
{
	size_t length = 0;
	for (ssize_t size; (size = read(fd, text + length, piece)) > 0;)
		length += size;
	text[length] = 0;
}

static void *read_as_stream(void *path)
{
	FILE *file = fopen(path, "r");
	text[fread(text, 1, sizeof(text) - 1, file)] = 0;
	fclose(file);
	return NULL;
}

static void read_in_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, read_as_stream, "/proc/thread-self/status");
	pthread_join(thread, NULL);
}

static void read_again(int fd)
{
	read_in_pieces(fd, 4096);
	lseek(fd, 0, SEEK_SET);
	read_in_pieces(fd, 4096);
}

static void read_parents(void)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/status", getpid());
	if (fork()) {
		wait(NULL);
		_exit(0);
	}
	read_as_stream(path);
}

/* The other file gets the same descriptor. */
static void read_lookalike(void)
{
	FILE *file = fopen("status", "w");
	fputs("\nTracerPid:\t123\nUid:", file);
	fclose(file);
	read_as_stream("/proc/self/status");
	read_as_stream("status");
}

static void read_after_bad_paths(void)
{
	const char *paths[] = { NULL,
				mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };
	for (int i = 0; i < 2; i++)
		if (open(paths[i], O_RDONLY) >= 0 || errno != EFAULT)
			return;
	read_as_stream("/proc/self/status");
}

static void read_between_calls(int calls)
{
	REPEAT(calls) close(open("/dev/null", O_RDONLY));
	read_as_stream("/proc/self/status");
	REPEAT(calls) close(open("/dev/null", O_RDONLY));
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	if (!strcmp(way, "bytes"))
		read_in_pieces(openat(AT_FDCWD, "/proc/self/status", O_RDONLY), 1);
	else if (!strcmp(way, "again"))
		read_again(open("/proc/self/status", O_RDONLY));
	else if (!strcmp(way, "thread"))
		read_in_thread();
	else if (!strcmp(way, "child"))
		read_parents();
	else if (!strcmp(way, "lookalike"))
		read_lookalike();
	else if (!strcmp(way, "bad_paths"))
		read_after_bad_paths();
	else
		read_between_calls(!strcmp(way, "busy") ? 20000 : 0);
	char *line = strstr(text, "TracerPid:");
	printf("%.*s", (int)(strstr(line, "Uid:") - line), line);
}
