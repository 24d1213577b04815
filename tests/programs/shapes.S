/*
 * Code in the shapes that clang, BOLT, OCaml and Go give it, with their names, so that the tests need
 * none of those compilers. `leaf` shows each stack.
 */
#define FUNCTION(name) .type name, @function; name:
#define END(name) .size name, . - name

	.text
	.globl main
FUNCTION(main)
	push %rbx
	push %r14
	call split
	call copied_switch
	lea ocaml_state(%rip), %r14
	call camlP__catch_in_loop
	call camlP__check_in_loop
	mov $6, %eax
	call camlP__descend
	call main.grow
	call main.first
	pop %r14
	pop %rbx
	xor %eax, %eax
	ret
END(main)

FUNCTION(leaf)
	ret
END(leaf)

/* A loop of 10 trips whose head is in one part. Odd trips call leaf from another. */
FUNCTION(split.cold.0)
	call leaf
	jmp split.__part.2
END(split.cold.0)
FUNCTION(split)
	mov $10, %ebx
	jmp split.__part.1
END(split)
FUNCTION(split.__part.2)
	dec %ebx
	jne split.__part.1
	jmp split.warm
END(split.__part.2)
FUNCTION(split.__part.1)
	test $1, %bl
	jne split.cold.0
	jmp split.__part.2
END(split.__part.1)
FUNCTION(split.warm)
	ret
END(split.warm)

/* clang copies the jump of a switch into each case. This one makes 7 of them. */
#define NEXT_CASE lodsb; movzbl %al, %edx; movslq (%rcx,%rdx,4), %rdx; add %rcx, %rdx; jmp *%rdx
FUNCTION(copied_switch)
	lea opcodes(%rip), %rsi
	lea cases(%rip), %rcx
	NEXT_CASE
.Lcase0:
	NEXT_CASE
.Lcase1:
	NEXT_CASE
.Lcase2:
	NEXT_CASE
.Lcase3:
	ret
END(copied_switch)

#define TRY(handler) lea handler(%rip), %r11; push %r11; push 16(%r14); mov %rsp, 16(%r14)
#define END_TRY pop 16(%r14); add $8, %rsp
#define CUT_STACK mov 16(%r14), %rsp; pop 16(%r14)

FUNCTION(caml_raise_exn)
	CUT_STACK
	ret
END(caml_raise_exn)

FUNCTION(camlP__throw)
	call caml_raise_exn
	nop
END(camlP__throw)

FUNCTION(camlP__catch_in_loop)
	mov $10, %ebx
1:	TRY(2f)
	call camlP__throw
	END_TRY
	jmp 3f
2:	call leaf
3:	dec %ebx
	jne 1b
	ret
END(camlP__catch_in_loop)

/* A failed check of bounds raises from the end of the function. */
FUNCTION(camlP__check_in_loop)
	mov $10, %ebx
1:	TRY(2f)
	test $1, %bl
	jne 4f
	END_TRY
	jmp 3f
2:	call leaf
3:	dec %ebx
	jne 1b
	ret
4:	call camlP__throw
	nop
END(camlP__check_in_loop)

/* The third of seven activations has the `try`, and the last raises without leaving the function. */
FUNCTION(camlP__descend)
	dec %eax
	jns 1f
	CUT_STACK
	pop %r11
	jmp *%r11
1:	cmp $3, %eax
	jne 3f
	TRY(2f)
	call camlP__descend
	END_TRY
	ret
2:	call leaf
	ret
3:	call camlP__descend
	ret
END(camlP__descend)

/* Goes on at the stack pointer and PC that %rbx points to. */
FUNCTION(gogo)
	mov (%rbx), %rsp
	movq $0, 16(%rbx)
	mov 8(%rbx), %rbx
	jmp *%rbx
END(gogo)

#define SAVE_CALLER pop 8(%rbx); mov %rsp, (%rbx)

FUNCTION(runtime.morestack)
	lea first_goroutine(%rip), %rbx
	SAVE_CALLER
	call runtime.newstack
END(runtime.morestack)

FUNCTION(runtime.newstack)
	incb has_grown(%rip)
	call gogo
END(runtime.newstack)

FUNCTION(main.grow)
	cmpb $0, has_grown(%rip)
	je 1f
	call leaf
	ret
1:	call runtime.morestack
	jmp main.grow
END(main.grow)

/* Saves a goroutine at %rbx, and runs the one at %rsi. */
FUNCTION(runtime.mcall)
	SAVE_CALLER
	call runtime.schedule
END(runtime.mcall)

FUNCTION(runtime.schedule)
	call leaf
	mov %rsi, %rbx
	call gogo
END(runtime.schedule)

FUNCTION(runtime.gopark)
	call runtime.mcall
	ret
END(runtime.gopark)

/* Two goroutines wait at the same place, and the one that goes on is the older. */
FUNCTION(main.first)
	lea first_goroutine(%rip), %rbx
	lea second_goroutine(%rip), %rsi
	call runtime.gopark
	call leaf
	ret
END(main.first)

FUNCTION(main.second)
	call leaf
	lea second_goroutine(%rip), %rbx
	lea first_goroutine(%rip), %rsi
	call runtime.gopark
	ud2
END(main.second)

	.section .rodata
cases:	.long .Lcase0 - cases, .Lcase1 - cases, .Lcase2 - cases, .Lcase3 - cases
opcodes:
	.byte 0, 1, 2, 1, 2, 1, 3

	.data
ocaml_state:
	.zero 24
has_grown:
	.quad 0
first_goroutine:
	.zero 24
	.zero 4096
second_goroutine:
	.quad second_goroutine - 64, main.second, 0

	.section .note.GNU-stack, "", @progbits
