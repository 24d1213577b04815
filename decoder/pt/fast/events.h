/* The events between branches: tracing going on and off, interrupts, transactions and PTWRITE. */
#ifndef DECODER_PT_FAST_EVENTS_H
#define DECODER_PT_FAST_EVENTS_H

#include "decoder/pt/fast/state.h"

/* The size of the output at some point, so that what came later can be dropped. */
struct output_size {
	size_t items;
	size_t slices;
	size_t stamps;
};

struct segment_decoder {
	struct fast_task *task;
	struct packet packet; /* the last that was read */
	bool lost;            /* tracing is on, but we cannot follow it */
	bool ends_enabled;
	bool aborting; /* the next FUP is where a transaction was aborted */
	bool has_lost_returns;
	/* While lost, resume at a TIP; not after a mismatch, as the code may be wrong. */
	bool trusts_tips;
	bool overflowed; /* the next FUP says where tracing went on */
	uint64_t missing_code;
	/* Set if the last item is a system call that turned tracing off. */
	struct block_node *system_call;
	/*
	 * Decoding resumed at a TIP, which the CPU may have deferred. The output since then is
	 * provisional until the next event.
	 */
	bool guessing;
	struct output_size before_guess;
	struct fast_decoder fast;
};

enum outcome fast_add_item(struct fast_decoder *fast, struct bt_item item);

struct bt_item fast_whole_run(const struct fast_decoder *fast);

/* Returns the current run as far as a part of its last block. */
struct bt_item fast_part_of_run(const struct fast_decoder *fast, struct block part,
				enum bt_kind kind);

/* Follows direct branches to an address, and fills in the run that stops before it. */
enum outcome fast_walk_to(struct fast_decoder *fast, uint64_t address, enum bt_kind kind,
			  struct bt_item *run);

enum outcome fast_resume(struct segment_decoder *decoder, uint64_t address);

bool fast_has_code_at(const struct segment_decoder *decoder, const struct packet *packet);

/* A bound FUP says where execution stands, so it is also a way back from missing code. */
enum outcome fast_reach_bound_fup(struct segment_decoder *decoder, const struct packet *fup);

/* Transactions are left to libipt, unless it has already failed on this segment or would fail. */
enum outcome fast_note_transaction(struct segment_decoder *decoder, uint64_t mode);

/* Packets that leave control flow as it is. */
enum outcome fast_note_status(struct segment_decoder *decoder, const struct packet *packet);

/* A FUP says where an interrupt struck, and the packet after it where that led. */
enum outcome fast_interrupt(struct segment_decoder *decoder, uint64_t address);

enum outcome fast_event_while_on(struct segment_decoder *decoder, const struct packet *packet);

#endif
