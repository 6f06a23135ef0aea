#include "backend/bpf/bpf.h"

#include "backend/bpf/internal.h"
#include "backend/bpf/rescuer.h"
#include "backend/bpf/uprobes.h"
#include "base/collector.h"

#include <unistd.h>

static struct backend *create(void)
{
	struct bpf_backend *bpf = xcalloc(1, sizeof(*bpf));
	*bpf = (struct bpf_backend){ .base.ops = &backend_bpf, .runtime_attachment = -1 };
	programs_open(bpf);
	AUTO(close) int task_map = programs_make_task_map(bpf);
	bpf->rescuer = rescuer_start(task_map);
	bpf->collector_marker = collector_send_marker();
	return &bpf->base;
}

static void destroy(struct backend *backend)
{
	rescuer_dismiss(bpf_of(backend)->rescuer);
	auto_close(&bpf_of(backend)->collector_marker);
	programs_close(bpf_of(backend));
	free(backend);
}

static struct error *self_test(void)
{
	struct backend *backend = create();
	AUTO(error_free)
	struct error *error = programs_load(
		backend, &(struct backend_options){ .has_contexts = true, .finds_contexts = true });
	destroy(backend);
	return error ? error_new("%s; COVTRACE_DEBUG_BPF=1 shows the verifier's log",
				 error->message)
		     : NULL;
}

const struct backend_ops backend_bpf = {
	.name = "bpf",
	.probes_name = "uprobes",
	.seconds_for_trap = 1.3e-6,
	.samples_kernel = true,
	.features = needed_features,
	.self_test_name = "covtrace's BPF programs",
	.self_test = self_test,
	.create = create,
	.load = programs_load,
	.destroy = destroy,
	.settle = uprobes_wait_until_detached,
	.serve_runtime = attachments_serve_runtime,
	.stop_serving_runtime = attachments_stop_serving_runtime,
	.add_plan = maps_add_plan,
	.prepare_file = attachments_prepare_file,
	.probe_file = attachments_probe_file,
	.unprobe_other_plans = attachments_unprobe_other_plans,
	.probe_linker = attachments_probe_linker,
	.check_probes = lost_uprobes_check,
	.bind_task = maps_bind_task,
	.unbind_task = maps_unbind_task,
	.note_exec = attachments_note_exec,
	.note_exit = lost_uprobes_note_exit,
	.release_process = attachments_release_process,
	.take_trap = trap_signal_take,
	.has_pending_trap = trap_signal_is_pending,
	.reserve_contexts = context_arrays_reserve,
	.fetch_context = context_arrays_fetch,
	.find_context = maps_find_context,
	.get_frame = maps_get_frame,
	.set_frame = maps_set_frame,
	.copy_frames = maps_copy_frames,
	.free_frames = maps_free_frames,
	.lose_function = maps_lose_function,
	.read_counts = maps_read_counts,
	.sample_task = samples_attach,
	.collect_samples = samples_collect,
};
