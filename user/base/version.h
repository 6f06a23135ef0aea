#pragma once

#define COVTRACE_VERSION "0.1.0"
