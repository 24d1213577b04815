/* Calls and jumps through pointers a known number of times, for retpolines and dispatch loops. */
#define STEP __attribute__((noinline))

enum opcode {
	ADD,
	SUBTRACT,
	CHOOSE,
	CALL,
	REPEAT,
	HALT
};

static volatile int sum;

STEP void target(void)
{
	sum++;
}

void (*volatile pointer)(void) = target;

/* 100 calls of target. */
STEP void call_in_loop(int count)
{
	do
		pointer();
	while (--count);
	sum++;
}

STEP void tail_call(void)
{
	sum++;
	pointer();
}

/* Every handler has a jump of its own. One has a switch, which is no dispatch, and a loop. */
STEP int threaded(const unsigned char *start, int rounds)
{
	static const void *const handlers[] = { &&add,  &&subtract, &&choose,
						&&call, &&repeat,   &&halt };
	const unsigned char *next = start;

	goto *handlers[*next++];
add:
	sum += 3;
	goto *handlers[*next++];
subtract:
	sum -= 2;
	goto *handlers[*next++];
choose:
	switch (rounds % 6) {
	case 0:
		sum *= 3;
		break;
	case 1:
		sum ^= 5;
		break;
	case 2:
		sum |= 9;
		break;
	case 3:
		sum &= 0xfff;
		break;
	case 4:
		sum >>= 1;
		break;
	default:
		sum = 0;
	}
	goto *handlers[*next++];
call:
	pointer();
	goto *handlers[*next++];
repeat:
	if (--rounds)
		next = start;
	goto *handlers[*next++];
halt:
	return sum;
}

STEP int switched(const unsigned char *start, int rounds)
{
	for (const unsigned char *next = start;;) {
		switch (*next++) {
		case ADD:
			sum += 3;
			break;
		case SUBTRACT:
			sum -= 2;
			break;
		case CHOOSE:
			sum ^= 5;
			break;
		case CALL:
			sum *= 3;
			break;
		case REPEAT:
			if (--rounds)
				next = start;
			break;
		case HALT:
			return sum;
		default:
			__builtin_unreachable();
		}
	}
}

/* Each interpreter is called through a pointer, and executes 12 * 8 + 1 opcodes. */
unsigned char program[] = { ADD, ADD, SUBTRACT, CHOOSE, ADD, CALL, SUBTRACT, REPEAT, HALT };
int (*volatile interpreters[])(const unsigned char *, int) = { threaded, switched };
volatile int calls = 100;

int main(void)
{
	call_in_loop(calls);
	for (int i = 0; i < calls / 10; i++)
		tail_call();
	interpreters[0](program, 12);
	interpreters[1](program, 12);
	return 0;
}
