/* A BPF program runs at each overflow of a perf event, and leaves a sample in a ring buffer. */
#include "backend/bpf/internal.h"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

static int pass_on(void *argument, void *data, size_t size)
{
	const struct bpf_backend *bpf = argument;
	if (size >= sizeof(struct sample))
		bpf->on_sample(bpf->sample_argument, data);
	return 0;
}

struct error *samples_open(struct bpf_backend *bpf, int ring)
{
	bpf->samples = ring_buffer__new(ring, pass_on, bpf, NULL);
	return bpf->samples ? NULL : error_from_errno("cannot read samples");
}

struct error *samples_attach(struct backend *backend, struct perf_event *events, int tid,
			     bool from_exec)
{
	FOR_EACH(event, events) {
		int program = bpf_of(backend)->sample_programs[event - events];
		size_t first = arrlenu(event->fds);
		TRY(perf_event_open_on(event, tid, from_exec));
		for (size_t i = first; i < arrlenu(event->fds); i++)
			if (ioctl(event->fds[i], PERF_EVENT_IOC_SET_BPF, program) ||
			    (!from_exec && ioctl(event->fds[i], PERF_EVENT_IOC_ENABLE, 0)))
				return error_from_errno("cannot sample '%s'", event->name);
	}
	return NULL;
}

void samples_collect(struct backend *backend, sample_handler *handler, void *argument)
{
	struct bpf_backend *bpf = bpf_of(backend);
	bpf->on_sample = handler;
	bpf->sample_argument = argument;
	if (bpf->samples)
		ring_buffer__consume(bpf->samples);
}
