/*
 * Classifies branch instructions by their opcodes. Valgrind's IR is not enough for this,
 * because a rep prefix looks like a loop there.
 */
#ifndef CAPTURE_RECORDER_TRACE_CLASSIFY_H
#define CAPTURE_RECORDER_TRACE_CLASSIFY_H

#include <stddef.h>
#include <stdint.h>

enum insn_class {
	INSN_OTHER,
	INSN_CONDITIONAL,
	INSN_JUMP,
	INSN_CALL,
	INSN_INDIRECT_JUMP,
	INSN_INDIRECT_CALL,
	INSN_RETURN,
	INSN_SYSCALL,
};

/* `code` holds one whole x86-64 instruction, or `size` is 0. */
enum insn_class classify(const uint8_t *code, size_t size);

#endif
