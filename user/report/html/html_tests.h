/* The tests of the HTML report, each with its own coverage; page/tests.js has the type. */
#pragma once

#include "base/json.h"
#include "report/html/share_lists.h"
#include "report/model/view.h"

/* It adds the tests' shares to the lists, which must be written later. */
void html_tests_write(struct json *json, const struct view *view, struct share_lists *lists);
