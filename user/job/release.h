/* Gives back the memory of a file that no process has mapped. */
#pragma once

#include "job/observations.h"

/*
 * It takes two steps, and keeps what draining needs: the description, and the graphs and counter
 * plans of the functions that have run. Its image is then empty, until files_find analyses it
 * again. Only the second step needs the description.
 */
void file_release_plans(const struct observations *observed, struct file *file);
void file_release_code(struct file *file);
