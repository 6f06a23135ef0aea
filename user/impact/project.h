/* The sources of a project as they were at the recording, with who includes and mentions what. */
#pragma once

#include "report/model/view.h"
#include "source/changes.h"
#include "source/pieces/pieces.h"

struct project_file {
	char *path;		  /* Real. */
	uint32_t *recorded_as;	  /* Its numbers in the profile. */
	struct source_text *text; /* These two are empty until it is read. */
	struct pieces pieces;
	bool is_read;
	bool gains_cases;
	bool is_widened; /* All who could see it are suspects. */
};

struct mention {
	struct project_file *file;
	uint32_t lexeme;
};

struct project {
	const struct view *view;
	const char *top;
	struct project_entry {
		char *key;
		struct project_file *value;
	} * files;
	struct project_file *
		*recorded; /* For each of the profile's files; NULL for the system's. */
	struct mention_entry *mentions, *includers;
	bool is_indexed;
};

struct error *project_open(const struct view *view, const struct changes *changes,
			   struct project *project);
void project_release(struct project *project);

/* Finds or adds the file. It is not read. */
struct project_file *project_file_at(struct project *project, const char *path);
/* Empty if the file cannot be read. */
const struct pieces *project_pieces(struct project *project, struct project_file *file);
/* Wherever a source has the name. The project owns the array. */
const struct mention *project_mentions(struct project *project, const char *name);
/* Wherever one includes a file of the same name, or has that name in a string. */
const struct mention *project_includers(struct project *project, const struct project_file *file);
bool project_is_included(struct project *project, const struct project_file *file);
