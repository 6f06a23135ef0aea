/* Cuts a script in CMake's language into commands. It expands no variable. */
#pragma once

/* The name and the arguments, or NULL at the end. The caller frees them with strings_free. */
char **cmake_next_command(const char **text);
