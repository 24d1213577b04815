/* The parts of a function's name as a user gives it, "[FILE:]NAME". */
#ifndef DECODER_RECORDING_NAME_LOOKUP_H
#define DECODER_RECORDING_NAME_LOOKUP_H

enum {
	MAX_NAME = 4096
};

struct function_name {
	char file[MAX_NAME]; /* empty if not given */
	char name[MAX_NAME];
};

void function_name_split(struct function_name *parts, const char *text);

#endif
