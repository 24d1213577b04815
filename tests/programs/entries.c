/* Functions whose entry is reached in other ways than by a plain call, for the trigger's tests. */
#include <math.h>
#include <xmmintrin.h>

/* Each loops to its first instruction `trips` times. NAME_tail reaches NAME by a tail call. */
#define SPINNER(name, loop)                                                                        \
	void name(int trips);                                                                      \
	void name##_tail(int trips);                                                               \
	__asm__(".text\n.type " #name ", @function\n" #name ": " loop "\n1: ret\n"                 \
		".size " #name ", . - " #name "\n.type " #name "_tail, @function\n" #name          \
		"_tail: jmp " #name "\n.size " #name "_tail, . - " #name "_tail")

SPINNER(spin, "dec %edi; jnz spin");
SPINNER(spin_by_jump, "dec %edi; jz 1f; jmp spin_by_jump");
SPINNER(spin_by_register, "dec %edi; jz 1f; lea spin_by_register(%rip), %rax; jmp *%rax");
SPINNER(recurse, "dec %edi; jz 1f; call recurse");

static volatile double value = 1;

static void implementation(void)
{
	value = sin(value);
}

static void (*resolve(void))(void)
{
	return implementation;
}

void chosen(void) __attribute__((ifunc("resolve")));

static void call_three_times(void (*function)(int), void (*tail)(int))
{
	function(5);
	function(5);
	tail(5);
}

/* With an argument, the program also selects flush-to-zero. */
int main(int argc, char **argv)
{
	(void)argv;
	call_three_times(spin, spin_tail);
	call_three_times(spin_by_jump, spin_by_jump_tail);
	call_three_times(spin_by_register, spin_by_register_tail);
	recurse(5);
	for (int i = 0; i < 3; i++) {
		if (argc > 1)
			_MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
		chosen();
	}
	return 0;
}
