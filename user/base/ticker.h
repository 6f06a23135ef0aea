/* Progress for work of unknown length: once it has taken a second, a line counts the seconds. */
#pragma once

struct ticker;

/* NULL unless standard error is a terminal. The text must outlive the ticker. */
struct ticker *ticker_start(const char *activity);
void ticker_stop(struct ticker *ticker); /* Erases the line. NULL is fine. */
