/*
 * Short packet sequences, each decoded with and without the fast path. Code
 * lies at 0x1000. tests/fixture/items.h says how to read an expected history.
 */
#ifndef TESTS_UNIT_SEQUENCE_H
#define TESTS_UNIT_SEQUENCE_H

#include "tests/fixture/pt_builder.h"
#include "tests/fixture/raw_trace.h"
#include "tests/unit/unit.h"

#define CODE(text) ((struct raw_code){ 0x1000, text, sizeof(text) - 1 })

#define NOP "\x90"
#define RET "\xc3"
#define SYSCALL "\x0f\x05"
#define JMP_RAX "\xff\xe0"
#define CALL_RAX "\xff\xd0"
#define PTWRITE "\xf3\x0f\xae\xe0"
#define XBEGIN "\xc7\xf8\0\0\0\0"
#define XEND "\x0f\x01\xd5"
/* These take the distance from the next instruction, as one byte. */
#define JE(distance) "\x74" distance
#define JMP(distance) "\xeb" distance
#define CALL(distance) "\xe8" distance "\0\0\0"

/* 1000 nop; 1001 je 1000; 1003 syscall; 1005 nop; 1006 jmp *%rax */
#define LOOP CODE(NOP JE("\xfd") SYSCALL NOP JMP_RAX)

struct sequence {
	struct raw_code code;
	struct bt_cpu_model cpu;
	enum bt_detail detail;
	bool ptwrites;
	bool fast_only; /* libipt cannot do this */
};

void expect_history(struct pt_builder *pt, struct sequence sequence, const char *expected,
		    const char *file, unsigned line);

/* Frees the packets. What follows `expected` are the members of a struct sequence. */
#define EXPECT_HISTORY(pt, expected, ...)                                                          \
	expect_history(pt, (struct sequence){ .code = __VA_ARGS__ }, expected, __FILE__, __LINE__)

struct pt_builder psb_at(uint64_t ip);

/* From the top of LOOP: round once, then out through the system call. */
void leave_loop(struct pt_builder *pt);

#define LEFT_LOOP "1000+2 cond 1001>1000; 1000+3 syscall 1003"

#endif
