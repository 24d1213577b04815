/*
 * Looks up symbols, source lines and instructions in an address space. An address space is the code
 * of one process during one period. It never changes: a mapping that replaces another begins a new
 * space. Functions that take a space may be called from several threads at once. They load data on
 * first use, and bt_recording_check reports whether memory ran out while they did.
 */
#ifndef BTPLUG_CODE_H
#define BTPLUG_CODE_H

#include <btplug/error.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_space;

/* What ended a run, or how tracing resumed after a pause. The order of the kinds is stable. */
enum bt_kind {
	BT_KIND_UNKNOWN, /* for an instruction: not a branch */
	BT_KIND_COND,
	BT_KIND_JUMP,
	BT_KIND_IND_JUMP,
	BT_KIND_CALL,
	BT_KIND_IND_CALL,
	BT_KIND_RET,
	BT_KIND_SYSCALL, /* and other far calls: int3, int 0x80 */
	BT_KIND_SYSRET,  /* and other far returns: iret */
	BT_KIND_FAR_JUMP,

	/* These are not instructions, so a run's `from` is the first address not executed. */
	BT_KIND_INTERRUPT, /* and faults, and context switches */
	BT_KIND_ABORT,     /* of a transaction */
	BT_KIND_END,       /* history ends here, or a gap follows */

	/* These say how a pause ended. */
	BT_KIND_START,     /* at the start of the thread's history, or after a gap */
	BT_KIND_RESUME,    /* where it paused */
	BT_KIND_SIGNAL,    /* in a signal handler */
	BT_KIND_SIGRETURN, /* back from a signal handler */
	BT_KIND_EXEC,      /* in a new program */
};

/* Returns "cond", "ind_call" and so on, or NULL for BT_KIND_UNKNOWN. */
const char *bt_kind_name(enum bt_kind kind);

struct bt_location {
	const char *binary;    /* the recorded path; NULL if nothing is mapped here */
	bool has_code;         /* the binary was found, and link_address is known */
	uint64_t link_address; /* the same in every process */
	const char *symbol;    /* demangled; NULL if unknown */
	uint64_t offset;       /* from the symbol */
};

struct bt_location bt_space_locate(const struct bt_space *space, uint64_t address);

struct bt_line {
	const char *file; /* NULL if unknown */
	uint32_t number;
	const char *directory; /* the compilation directory; NULL if unknown */
};

struct bt_line bt_space_line(const struct bt_space *space, uint64_t address);

/* Returns the name of the innermost function inlined at an address, or NULL if there is none. */
const char *bt_space_inlined(const struct bt_space *space, uint64_t address);

#define BT_MAX_INLINE_CALLS 32

/* The lines of the calls by which code was inlined, outermost first. Deeper calls are left out. */
struct bt_inline_calls {
	size_t count;
	uint32_t lines[BT_MAX_INLINE_CALLS];
};

struct bt_inline_calls bt_space_inline_calls(const struct bt_space *space, uint64_t address);

struct bt_insn {
	uint8_t size;
	enum bt_kind kind;
	uint64_t target; /* of a direct branch */
};

/* Decodes one instruction. Returns false if the code is missing or invalid. */
bool bt_space_insn(const struct bt_space *space, uint64_t address, bool is_32bit,
		   struct bt_insn *insn);

enum bt_syntax {
	BT_SYNTAX_ATT,
	BT_SYNTAX_INTEL,
};

/* A disassembler turns instructions into text. Each thread needs its own. */
struct bt_disassembler;

struct bt_disassembler *bt_disassembler_new(enum bt_syntax syntax, struct bt_error *error);
void bt_disassembler_free(struct bt_disassembler *disassembler);

/* Returns text that lasts until the next call, or NULL where bt_space_insn returns false. */
const char *bt_disassemble(struct bt_disassembler *disassembler, const struct bt_space *space,
			   uint64_t address, bool is_32bit);

#ifdef __cplusplus
}
#endif

#endif
