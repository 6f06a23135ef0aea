/*
 * BPF stops a thread that blocks TRAP_SIGNAL with SIGSTOP. If covtrace is killed before it has
 * taken that away, the process would stay stopped. The rescuer is a child that sleeps until
 * covtrace has gone, and then continues such processes.
 */
#pragma once

/* Call it while covtrace is small and has one thread. Returns its id, or -1. */
int rescuer_start(int task_map);
void rescuer_dismiss(int rescuer); /* Anything below 1 is fine. */
