/* Where processes died. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

/* For each crash: the signal, the faulting line and the chain of callers, inlined ones too. */
void crashes_write(const struct profile *profile, FILE *out);
