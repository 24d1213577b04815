/*
 * Every kind of branch, fault and signal, with nothing that differs between runs
 * or processors. Build with -static -nostdlib -fno-stack-protector.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
	HAS_RESTORER = 0x04000000,
	DEEPER_THAN_THE_RETURN_STACK = 100,
	ROUNDS = 200,
};

void odd_branches(void);
void faults(void);
void restorer(void);
void _start(void);

__asm__(".text\n"
	"odd_branches:\n"
	"	mov $3, %ecx\n"
	"1:	nop\n"
	"	loop 1b\n"
	"	jrcxz 2f\n"
	"	ud2\n"
	"2:	mov $4, %ecx\n"
	"3:	cmp $2, %ecx\n"
	"	loopne 3b\n"
	"	jrcxz 2b\n"
	"	xor %eax, %eax\n" /* outcomes that are known before the code runs */
	"	jnz 2b\n"
	"	jz 4f\n"
	"	ud2\n"
	"4:	jz 5f\n" /* both ways lead to the same place */
	"5:	{disp32} jz 6f\n"
	"	ud2\n"
	"6:	call 7f\n" /* reads the IP */
	"7:	pop %rax\n"
	"	lea -64(%rsp), %rdi\n"
	"	mov $9, %ecx\n"
	"	rep stosb\n"
	"	rep stosb\n" /* no iteration at all */
	"	lea 8f(%rip), %rax\n"
	"	notrack jmp *%rax\n"
	"8:	push %rax\n"
	"	call 20f\n"
	"	bnd call 21f\n"
	"	call 22f\n"
	"	ud2\n"
	"9:	lea 21f(%rip), %r11\n"
	"	push %r11\n"
	"	call *(%rsp)\n"
	"	pop %r11\n"
	"	call *%r11\n"
	"	mov $4500, %ecx\n" /* enough trace for a second PSB */
	"10:	call *%r11\n"
	"	loop 10b\n"
	"	ret\n"
	"20:	ret $8\n"
	"21:	rep ret\n"
	"22:	lea 9b(%rip), %rax\n" /* returns to where no call came from */
	"	mov %rax, (%rsp)\n"
	"	ret\n"

	/* Each fault is inside a block, and the handler resumes at r8. */
	"faults:\n"
	"	lea 1f(%rip), %r8\n"
	"	xor %ecx, %ecx\n"
	"	mov %ecx, (%rcx)\n"
	"	nop\n"
	"1:	lea 2f(%rip), %r8\n"
	"	mov %r8, -8(%rsp)\n" /* Valgrind brings r8 up to date only at a memory access */
	"	xor %edx, %edx\n"
	"	div %rcx\n"
	"	nop\n"
	"2:	lea 3f(%rip), %r8\n"
	"	ud2\n"
	"3:	lea 4f(%rip), %r8\n"
	"	int3\n"
	"4:	lea 5f(%rip), %r8\n"
	"	call *(%rcx)\n"
	"5:	lea 6f(%rip), %r8\n"
	"	jmp *%rcx\n"
	"6:	lea 7f(%rip), %r8\n"
	"	inc %ecx\n"
	"	jmp *%rcx\n"
	"7:	ret\n"

	"restorer:\n"
	"	mov $15, %eax\n"
	"	syscall\n");

static volatile unsigned total;

static long system_call(long number, long first, long second)
{
	register long fourth __asm__("r10") = sizeof(long);

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(0L), "r"(fourth)
			 : "rcx", "r11", "memory");
	return number;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)info;
	if (signal != SIGUSR1)
		registers[REG_RIP] = registers[REG_R8];
}

static void handle(int signal)
{
	struct {
		void (*handler)(int, siginfo_t *, void *);
		unsigned long flags;
		void (*restorer)(void);
		unsigned long mask;
	} action = { on_signal, SA_SIGINFO | HAS_RESTORER, restorer, 0 };

	system_call(SYS_rt_sigaction, signal, (long)&action);
}

static void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	total++;
}

static void add(void)
{
	total += 3;
}

static void mix(void)
{
	total = total * 5 + 1;
}

void _start(void)
{
	static void (*const steps[])(void) = { add, mix };
	static const int signals[] = { SIGUSR1, SIGSEGV, SIGFPE, SIGILL, SIGTRAP };

	for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++)
		handle(signals[i]);
	odd_branches();
	faults();
	system_call(SYS_kill, system_call(SYS_getpid, 0, 0), SIGUSR1);
	descend(DEEPER_THAN_THE_RETURN_STACK);
	for (int i = 0; i < ROUNDS; i++)
		steps[total >> 4 & 1]();
	system_call(SYS_exit, 7, 0);
}
