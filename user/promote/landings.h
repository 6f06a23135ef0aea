/* Finds room in the original bodies for the jumps into the copies and the calls out. */
#pragma once

#include "promote/promotion.h"

/* Sets the landings and call_styles. False if some landing is stuck. */
bool landings_place(struct promotion *promotion);
