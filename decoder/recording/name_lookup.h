/* The parts of a name as a user gives it, "[FILE:]NAME", and the symbols that fit it. */
#ifndef DECODER_RECORDING_NAME_LOOKUP_H
#define DECODER_RECORDING_NAME_LOOKUP_H

#include <btplug/place.h>

enum {
	MAX_NAME = 4096
};

struct function_name {
	char file[MAX_NAME]; /* empty if not given */
	char name[MAX_NAME];
};

void function_name_split(struct function_name *parts, const char *text);

struct symbol_match {
	struct bt_place entry;
	bool is_exact;
	bool is_alias; /* the function is shown under another name */
	bool is_ifunc;
};

typedef void match_visitor(void *context, const struct symbol_match *match);

/* Visits every symbol that fits a name, however loosely. One may be visited several times. */
void symbols_visit_matches(const struct bt_recording *recording, const char *name,
			   match_visitor *visit, void *context);

#endif
