/* The part of the page's data that is about contexts. page/tree.js declares its types. */
#pragma once

#include "base/json.h"
#include "report/html/slots.h"
#include "report/model/names.h"

/* This may add inlined nodes to the tree, so it goes before they are counted. */
void html_crashes_write(struct json *json, struct call_tree *tree);
void html_tree_write(struct json *json, const struct call_tree *tree, struct names *names,
		     const struct slots *slots);
