/* Finds room in the original bodies for the jumps into the copies, and for the calls out of them.
 */
#pragma once

#include "promote/promotion.h"

/* Sets the landings and bounces. False if some landing is stuck. */
bool landings_place(struct promotion *promotion);
