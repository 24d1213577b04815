/* The file in which a JIT compiler keeps the code that it makes, for perf: jit-PID.dump. */
#ifndef DECODER_IMAGE_JITDUMP_H
#define DECODER_IMAGE_JITDUMP_H

#include "decoder/base/reader.h"

#include <support/map.h>

struct jitdump {
	const uint8_t *base;
	struct reader rest;
	uint64_t last_record; /* its offset; if `rest` has failed, it is cut or damaged */
	bool counts_ticks;    /* its times are TSC values; else CLOCK_MONOTONIC */
	struct map by_index;  /* the offset of each piece of code, for when it is moved */
	bool out_of_memory;   /* code that was moved may be missing */
};

/* A piece of code, at the address that it has from a time on. */
struct jit_code {
	uint64_t time;
	uint64_t address;
	uint64_t offset; /* of its bytes in the file */
	uint64_t size;
	const char *name; /* NULL if it has only moved */
};

/* False if the file is not one. It is to be closed either way. */
bool jitdump_open(struct jitdump *dump, struct reader file);

/* False at the end, and at damage. */
bool jitdump_next(struct jitdump *dump, struct jit_code *code);
void jitdump_close(struct jitdump *dump);

#endif
