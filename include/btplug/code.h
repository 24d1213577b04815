/*
 * An address space is one process's code at one time. It never changes: a
 * mapping that replaces another begins a new space. All functions that take
 * one may be called from several threads at once.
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

/* What ends a run, or how tracing came back on. Kinds may be compared by their order. */
enum bt_kind {
	BT_KIND_UNKNOWN, /* of an instruction: not a branch */
	BT_KIND_COND,
	BT_KIND_JUMP,
	BT_KIND_IND_JUMP,
	BT_KIND_CALL,
	BT_KIND_IND_CALL,
	BT_KIND_RET,
	BT_KIND_SYSCALL, /* and other far calls: int3, int 0x80 */
	BT_KIND_SYSRET,  /* and other far returns: iret */
	BT_KIND_FAR_JUMP,

	/* No instruction does these, so a run's `from` is the first that did not execute. */
	BT_KIND_INTERRUPT, /* and faults, and context switches */
	BT_KIND_ABORT,     /* of a transaction */
	BT_KIND_END,       /* history ends here, or a gap follows */

	/* The end of a pause. */
	BT_KIND_START,     /* of the thread's history, or after a gap */
	BT_KIND_RESUME,    /* where it paused */
	BT_KIND_SIGNAL,    /* in a signal handler */
	BT_KIND_SIGRETURN, /* back from one */
	BT_KIND_EXEC,      /* in a new program */
};

/* "cond", "ind_call" and so on; NULL for BT_KIND_UNKNOWN. */
const char *bt_kind_name(enum bt_kind kind);

struct bt_location {
	const char *binary;    /* as recorded; NULL if nothing is mapped here */
	bool has_code;         /* the binary was found, and link_address is known */
	uint64_t link_address; /* the same in every process */
	const char *symbol;    /* demangled; NULL if unknown */
	uint64_t offset;       /* from the symbol */
};

struct bt_location bt_space_locate(const struct bt_space *space, uint64_t address);

struct bt_line {
	const char *file; /* NULL if unknown */
	uint32_t number;
	const char *directory; /* the compiler's, for a relative file; NULL if unknown */
};

struct bt_line bt_space_line(const struct bt_space *space, uint64_t address);

/* The name of the innermost function that was inlined at an address; NULL if none was. */
const char *bt_space_inlined(const struct bt_space *space, uint64_t address);

struct bt_insn {
	uint8_t size;
	enum bt_kind kind;
	uint64_t target; /* of a direct branch */
};

/* False where there is no code, or no valid instruction. */
bool bt_space_insn(const struct bt_space *space, uint64_t address, bool is_32bit,
		   struct bt_insn *insn);

enum bt_syntax {
	BT_SYNTAX_ATT,
	BT_SYNTAX_INTEL,
};

/* Turns instructions into text. Each thread needs its own. */
struct bt_disassembler;

struct bt_disassembler *bt_disassembler_new(enum bt_syntax syntax, struct bt_error *error);
void bt_disassembler_free(struct bt_disassembler *disassembler);

/* The text lasts until the next call. NULL where bt_space_insn is false. */
const char *bt_disassemble(struct bt_disassembler *disassembler, const struct bt_space *space,
			   uint64_t address, bool is_32bit);

#ifdef __cplusplus
}
#endif

#endif
