/* Any bytes as XML text. */
#pragma once

#include <stdio.h>

void xml_write_text(const char *text, FILE *out);
void xml_write_attribute(const char *name, const char *value, FILE *out); /* After a space. */
