/* Gives back the memory of a file that no process has mapped. */
#pragma once

#include "job/observations.h"

/*
 * It keeps what draining needs: the description, and the graphs and counter plans of the functions
 * that have run. Its image is then empty, until files_find analyses it again.
 */
void file_release(const struct observations *observed, struct file *file);
