#include "decoder/callstack/frame_trie.h"

stack_id frame_trie_push(struct frame_trie *trie, stack_id caller, struct bt_frame frame)
{
	uint64_t hash = hash_pair(frame.entry, frame.call_site);

	/* Frames with the same hash take the keys that follow it. */
	for (stack_id id; (id = (stack_id)map_get(&trie->ids, caller, hash)); hash++)
		if (frames_are_alike(&frame_trie_at(trie, id)->frame, &frame))
			return id;
	frame.serial = 0;
	if (vec_push(&trie->frames, (struct trie_frame){ frame, caller }) &&
	    map_put(&trie->ids, caller, hash, trie->frames.count))
		return (stack_id)trie->frames.count;
	trie->failed = true;
	return caller;
}

void frame_trie_free(struct frame_trie *trie)
{
	vec_free(&trie->frames);
	map_free(&trie->ids);
}
