/* The commands that need the kernel. Each takes its whole argument vector and gives the exit
 * status. */
#pragma once

int record_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
