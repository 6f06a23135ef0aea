# shellcheck shell=bash disable=SC2034
# The end-to-end tests that run in the guest, as arguments of pytest in tests/e2e.

on_old_kernel=(test_kernels.py::TestWithoutBatchedUprobes)

short=(
	test_threads.py::test_a_thread_inherits_nothing_from_the_last_user_of_its_stack
	test_processes.py::TestExec::test_the_parent_of_a_vfork_gets_its_context_back
	test_processes.py::TestFork::test_the_child_carries_on_in_the_context_of_the_fork
	test_libraries.py::TestOpened::test_a_plugin_that_is_opened_and_closed_twice_counts_twice
	'test_signals.py::TestHandlers::test_a_repaired_fault_counts_every_line_once[auto--O1-same]'
	test_once.py::test_counts_are_zero_or_one
	test_live.py::TestAttach::test_only_what_runs_afterwards_is_counted
	test_transparent.py::test_a_transparent_function_costs_its_caller
)

short_on_old_kernel=(
	'test_backends.py::TestSigtrap::test_it_stays_ignored_through_exec'
	'test_processes.py::TestFork::test_the_child_carries_on_in_the_context_of_the_fork[auto]'
	'test_libraries.py::TestOpened::test_a_plugin_that_is_opened_and_closed_twice_counts_twice[auto]'
	'test_signals.py::TestHandlers::test_a_repaired_fault_counts_every_line_once[auto--O1-same]'
	'test_live.py::TestAttach::test_only_what_runs_afterwards_is_counted'
)

# What depends on the kernel. The views and formats do not, and one build of a program is enough.
full=(
	test_{kernels,threads,live,libraries,faults,processes,signals,once,killed,mishaps,detours}.py
	test_costs.py::test_{several_events_are_kept_apart,sampling_changes_no_count}
	test_costs.py::test_{threads_forks_and_executed_programs_are_sampled,lost_samples_are_reported}
	test_costs.py::test_{an_attached_process_is_sampled,paused_samples_only_between_start_and_stop}
	test_costs.py::test_a_fault_has_the_address_of_the_original_instruction
	test_counts.py::Test{AwkwardInstructions,JumpTables,MemoryCap}
	test_promotion.py::Test{TheProgramCannotTell,Seccomp}
	test_promotion.py::test_contexts_pass_through_irregular_code
	test_promotion.py::TestWhatIsPromoted::test_without_ptrace_uprobes_do_the_work_with_a_warning
	test_contexts.py::Test{Exceptions,Coroutines}
	test_crashes.py::test_a_crash_shows_its_line_and_callers
	test_launch.py::Test{Inheritance,Doctor}
	test_privilege.py::test_cap_bpf_and_cap_perfmon_suffice
	test_binaries.py::test_on_overlayfs_only_the_traced_process_counts
	test_real_programs.py::TestAgainstCallgrind
	test_generated.py
)
left_out=(
	# Other builds of the same program.
	clang 'test_signals and O0' 'test_once and O0' 'TestCoroutines and O0' 'TestJumpTables and pie'
	'test_signals and heap' 'TestTheProgramCannotTell and (static or coverage)'
	# Too slow under emulation.
	retired_after_its_first_hit 'TestAgainstCallgrind and not stb'
)
expression=
for words in "${left_out[@]}"; do
	expression+="${expression:+ and }not ($words)"
done
full_on_old_kernel=("${full[@]}" test_backends.py -k "$expression")
full+=(-k "$expression and not TestWithoutBatchedUprobes")
