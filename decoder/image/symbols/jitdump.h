/* Reads jit-PID.dump, the file in which a JIT compiler saves its generated code for perf. */
#ifndef DECODER_IMAGE_SYMBOLS_JITDUMP_H
#define DECODER_IMAGE_SYMBOLS_JITDUMP_H

#include "decoder/base/reader.h"

#include <support/map.h>

struct jitdump {
	const uint8_t *base;
	struct reader rest;
	/* The latest record's offset; it is cut or damaged if `rest` failed. */
	uint64_t last_record;
	bool counts_ticks;   /* times are TSC values, not CLOCK_MONOTONIC */
	struct map by_index; /* the file offset of each piece of code, for move records */
	bool out_of_memory;  /* code that was moved may be missing */
};

/* A piece of code, which lies at `address` from `time` on. */
struct jit_code {
	uint64_t time;
	uint64_t address;
	uint64_t offset; /* of its bytes in the file */
	uint64_t size;
	const char *name; /* NULL if existing code was moved */
};

/* Returns false if the file is not a jitdump. The caller closes `dump` in either case. */
bool jitdump_open(struct jitdump *dump, struct reader file);

/* Reads the next load or move of code. Returns false at the end of the file, or at damage. */
bool jitdump_next(struct jitdump *dump, struct jit_code *code);
void jitdump_close(struct jitdump *dump);

#endif
