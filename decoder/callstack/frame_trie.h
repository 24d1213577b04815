/*
 * Stores call stacks so that equal stacks have one id, and share their outer frames. The id of a
 * stack is that of its innermost frame. Zero-initialize to get an empty trie.
 */
#ifndef DECODER_CALLSTACK_FRAME_TRIE_H
#define DECODER_CALLSTACK_FRAME_TRIE_H

#include <btplug/callstack.h>
#include <support/map.h>
#include <support/vec.h>

typedef uint32_t stack_id;

enum {
	NO_STACK = 0
};

struct trie_frame {
	struct bt_frame frame; /* without a serial */
	stack_id caller;       /* NO_STACK in the outermost frame that is known */
};

struct frame_trie {
	VEC(struct trie_frame) frames;
	struct map ids;
	bool failed; /* an allocation has failed */
};

static inline const struct trie_frame *frame_trie_at(const struct frame_trie *trie, stack_id id)
{
	return &trie->frames.items[id - 1];
}

static inline bool frames_are_alike(const struct bt_frame *a, const struct bt_frame *b)
{
	return a->entered_by == b->entered_by && a->entry == b->entry &&
	       a->call_site == b->call_site && a->return_address == b->return_address;
}

/* Returns a stack with one more frame. On allocation failure, sets `failed` and returns `caller`.
 */
stack_id frame_trie_push(struct frame_trie *trie, stack_id caller, struct bt_frame frame);

void frame_trie_free(struct frame_trie *trie);

#endif
