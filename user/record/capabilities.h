/* For a covtrace whose file holds its capabilities, which the program must not notice. */
#pragma once

#include "base/error.h"

/* A file that changes the user or the group would lend that to every program. */
struct error *capabilities_check_file(void);
/* In the child: leaves it as it would be had covtrace's file been an ordinary one. */
void capabilities_drop(void);
