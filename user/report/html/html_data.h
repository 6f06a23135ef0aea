/* What the HTML report's page reads: JSON, whose types page/report.js declares. */
#pragma once

#include "report/model/view.h"

void html_data_write(const struct view *view, FILE *out);
