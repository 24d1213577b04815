/*
 * values SCENE: changes registers and memory in one way, and reports its own state at each probe.
 * A recording with values must give the same reports. Needs AVX2.
 */
#define _GNU_SOURCE
#include "values_report.h"

#include <fcntl.h>
#include <fenv.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define PROBE(memory, size) probe(memory, size, __LINE__, 1)
#define PROBE_UNKNOWN(memory, size) probe(memory, size, __LINE__, 0)

/* Stores the registers as they are at `probed_here`, after putting two numbers on the x87 stack. */
void save_registers(const void *memory, size_t size, long line, struct probed *probed);
__asm__(".text\n"
	"save_registers:\n"
	"	mov %rdx, -8(%rsp); fildq -8(%rsp); fldpi\n"
	"probed_here:\n"
	"	.set offset, 0\n"
	"	.irp name, ax, cx, dx, bx, sp, bp, si, di, 8, 9, 10, 11, 12, 13, 14, 15\n"
	"	mov %r\\name, offset(%rcx); .set offset, offset + 8\n"
	"	.endr\n"
	"	.irp name, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
	"	vmovdqu %ymm\\name, offset(%rcx); .set offset, offset + 32\n"
	"	.endr\n"
	"	mov %fs:0, %rax; mov %rax, offset(%rcx)\n"
	"	stmxcsr offset + 8(%rcx); fnstcw offset + 12(%rcx)\n"
	"	fstpt offset + 14(%rcx); fstpt offset + 24(%rcx)\n"
	"	ret\n");

long watched;

static void probe(const void *memory, size_t size, long line, int is_known)
{
	struct probed probed;
	char text[REPORT_SIZE];

	save_registers(memory, size, line, &probed);
	format_report(text, &probed, is_known ? memory : NULL);
	if (write(STDOUT_FILENO, text, strlen(text)) < 0)
		_exit(1);
}

static void scribble(void *memory, size_t size)
{
	static _Thread_local unsigned state = 1;

	for (size_t i = 0; i < size; i += 1 + size / 4000)
		((volatile char *)memory)[i] = (char)((state = state * 1103515245 + 12345) >> 16);
}

static char *map(size_t size, int flags, int fd)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
		    0);
}

static void copy_by_rep(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static void instructions(void)
{
	static _Alignas(64) char memory[3 * PAGE];
	const __m256i mask = _mm256_set_epi32(-1, 0, -1, 0, 0, -1, -1, 0);
	volatile long double extended = 1;

	for (int i = 0; i < 6; i++) {
		char *to = memory + 200;
		const char *from = memory + 900;
		size_t count = 9;

		scribble(memory, sizeof(memory));
		PROBE(memory, sizeof(memory));
		copy_by_rep(memory + 3, memory + PAGE, PAGE + 100);
		PROBE(memory, sizeof(memory));
		__asm__ volatile("std; rep movsq; cld"
				 : "+D"(to), "+S"(from), "+c"(count)
				 :
				 : "memory");
		_mm256_storeu_si256(
			(void *)(memory + PAGE - 7),
			_mm256_mullo_epi32(*(__m256i *)memory, _mm256_set1_epi32(i + 3)));
		_mm256_maskstore_epi32((int *)(memory + 64), mask, *(__m256i *)(memory + 128));
		PROBE(memory, sizeof(memory));
		__atomic_fetch_add((long *)memory, i, __ATOMIC_SEQ_CST);
		__sync_val_compare_and_swap((__int128 *)memory + 1, ((__int128 *)memory)[1], i);
		extended = extended * 3 + i;
		*(long double *)(memory + 48) = extended;
		_fxsave(memory + 1024);
		_xsave(memory + 2048, 7);
		fesetround(i % 2 ? FE_UPWARD : FE_TONEAREST);
		PROBE(memory, sizeof(memory));
		_fxrstor(memory + 1024);
		_mm256_zeroall();
		memset(memory + 5, i, 300);
		PROBE(memory, sizeof(memory));
	}
}

static void syscalls(void)
{
	static char memory[8 * PAGE];
	const struct iovec parts[] = { { memory + 10, 5 }, { memory + PAGE, 3 * PAGE } };
	const int file = open("/proc/self/exe", O_RDONLY);
	int ends[2];

	scribble(memory, sizeof(memory));
	PROBE(memory, sizeof(memory));
	if (read(file, memory + 100, 5 * PAGE) < 0 || pipe(ends) ||
	    write(ends[1], "abcdefgh", 8) < 0)
		exit(1);
	PROBE(memory, sizeof(memory));
	ioctl(ends[0], FIONREAD, memory + 8);
	PROBE(memory, sizeof(memory));
	if (readv(ends[0], parts, 2) != 8)
		exit(1);
	PROBE(memory, sizeof(memory));
	clock_gettime(CLOCK_MONOTONIC, (void *)memory);
	syscall(SYS_futex, memory, 1, 1, 0, 0, 0);
	PROBE(memory, sizeof(memory));
}

static void mappings(void)
{
	for (size_t size = 2 * PAGE; size <= 200 * PAGE; size *= 100) {
		char *memory = map(size, MAP_PRIVATE, -1), *moved;

		scribble(memory, size / 2);
		PROBE(memory, size);
		madvise(memory, size, MADV_DONTNEED);
		PROBE(memory, size);
		scribble(memory, size);
		PROBE(memory, size);
		mprotect(memory, size, PROT_NONE);
		memory = mmap(memory, size, PROT_WRITE | PROT_READ,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		PROBE(memory, size);
		scribble(memory, size);
		PROBE(memory, size);
		moved = mremap(memory, size, 2 * size, MREMAP_MAYMOVE | MREMAP_FIXED,
			       map(2 * size, MAP_PRIVATE, -1));
		PROBE_UNKNOWN(memory, size);
		scribble(moved + size / 2, size);
		PROBE(moved, 2 * size);
		mremap(moved, 2 * size, size, 0);
		PROBE(moved, size);
		munmap(moved, size);
		PROBE_UNKNOWN(moved, size);
	}
}

static void heap(void)
{
	char *memory = NULL, *top;

	for (size_t size = 100; size < 1 << 20; size *= 4) {
		memory = realloc(memory, size);
		scribble(memory, size);
		PROBE(memory, size);
	}
	free(memory);
	top = sbrk(3 * PAGE);
	scribble(top, 3 * PAGE);
	PROBE(top, 3 * PAGE);
	sbrk(-2 * PAGE - 100);
	sbrk(2 * PAGE + 100);
	PROBE(top, 3 * PAGE);
}

static void shared(void)
{
	const int file = open("mapped", O_RDWR | O_CREAT, 0600);

	for (size_t size = PAGE; size <= 100 * PAGE; size *= 100) {
		char *memory = map(size, MAP_PRIVATE, -1);

		scribble(memory, size);
		PROBE(memory, size);
		memory = mmap(memory, size, PROT_WRITE | PROT_READ,
			      MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		scribble(memory, size);
		PROBE_UNKNOWN(memory, 1);
		if (fork() == 0) {
			memory[0]++;
			_exit(0);
		}
		wait(NULL);
		memory[0]++;
		PROBE_UNKNOWN(memory, 1);
		if (size == PAGE)
			munmap(memory, size);
	}
	/* A private mapping shows what is later written to its file. */
	if (write(file, "before", 6) == 6 &&
	    !futimens(file, (struct timespec[2]){ { 1, 0 }, { 1, 0 } })) {
		const char *memory = map(PAGE, MAP_PRIVATE, file);

		PROBE_UNKNOWN(memory, 6);
		if (pwrite(file, "after!", 6, 0) != 6)
			exit(1);
	}
}

static char *guarded;
static sigjmp_buf recovery;

static void on_signal(int number)
{
	char local[100];

	scribble(local, sizeof(local));
	PROBE(local, 2000);
	if (number == SIGFPE || number == SIGILL)
		siglongjmp(recovery, 1);
	if (number == SIGSEGV) {
		PROBE(guarded, PAGE);
		mprotect(guarded + PAGE, PAGE, PROT_READ | PROT_WRITE);
	}
}

static void signals(void)
{
	static const int numbers[] = { SIGUSR1, SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGALRM };
	static char source[300];
	volatile int zero = 0;
	sigset_t alarm_only, none;

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
	guarded = map(2 * PAGE, MAP_PRIVATE, -1);
	scribble(source, sizeof(source));
	/* The signal's frame overwrites the stack below. */
	PROBE((char *)((uintptr_t)&none - PAGE), PAGE / 8);
	raise(SIGUSR1);
	for (int i = 0; i < 3; i++) {
		PROBE(guarded, 2 * PAGE);
		mprotect(guarded + PAGE, PAGE, i == 1 ? PROT_NONE : PROT_READ);
		if (i == 0)
			copy_by_rep(guarded + PAGE - 100, source, sizeof(source));
		else if (i == 1)
			((volatile long *)guarded)[PAGE / 8] += 5;
		else
			_mm256_storeu_si256((void *)(guarded + PAGE - 16), _mm256_set1_epi8(7));
	}
	PROBE(guarded, 2 * PAGE);
	if (!sigsetjmp(recovery, 1))
		watched = 100 / zero;
	if (!sigsetjmp(recovery, 1))
		__builtin_trap();
	__asm__ volatile("int3");
	sigemptyset(&none);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm_only, NULL);
	ualarm(10000, 0);
	sigsuspend(&none);
	PROBE(guarded, 2 * PAGE);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char common[1000];
static int channel[2];

static void *work(void *is_reader)
{
	static _Thread_local char own[300];

	for (int i = 0; i < 5; i++) {
		PROBE(own, sizeof(own));
		if (is_reader && read(channel[0], own, 10) != 10)
			exit(1);
		PROBE(own, sizeof(own));
		scribble(own, sizeof(own));
		pthread_mutex_lock(&lock);
		scribble(common + i, sizeof(common) - 5);
		sched_yield();
		PROBE(common, sizeof(common));
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void threads(void)
{
	pthread_t ids[3];

	if (pipe(channel))
		exit(1);
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 3; i++)
			pthread_create(&ids[i], NULL, work, i == 0 ? &ids : NULL);
		for (int i = 0; i < 5; i++)
			if (sched_yield() || write(channel[1], "0123456789", 10) != 10)
				exit(1);
		for (int i = 0; i < 3; i++)
			pthread_join(ids[i], NULL);
		PROBE(common, sizeof(common));
	}
}

static __attribute__((noinline)) void *write_in_thread(void *unused)
{
	*(volatile long *)&watched = 2;
	return unused;
}

static __attribute__((noinline)) void write_by_rep(void)
{
	static const long value = 0x0404040404040404;

	copy_by_rep(&watched, &value, sizeof(value));
}

static __attribute__((noinline)) void writes(void)
{
	const long three = 3;
	pthread_t id;

	*(volatile long *)&watched = 1;
	*(volatile long *)&watched = 1;
	pthread_create(&id, NULL, write_in_thread, NULL);
	pthread_join(id, NULL);
	if (pipe(channel) || write(channel[1], &three, 8) != 8 ||
	    syscall(SYS_read, channel[0], &watched, 8) != 8)
		exit(1);
	write_by_rep();
	((volatile char *)&watched)[7] = 5;
}

static void *answer(void *unused)
{
	static const long seven = 7;
	char state[64] = "", path[64];

	/* The first number in this file is that of the system call that the thread is blocked in.
	 */
	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", getpid());
	while (strncmp(state, "0 ", 2) != 0 || strtol(state + 2, NULL, 0) != channel[0]) {
		const int file = open(path, O_RDONLY);

		if (read(file, state, sizeof(state) - 1) < 0)
			exit(1);
		close(file);
	}
	PROBE_UNKNOWN(&watched, sizeof(watched));
	if (write(channel[1], &seven, 8) != 8)
		exit(1);
	return unused;
}

static __attribute__((noinline)) void blocked_read(void)
{
	pthread_t id;

	*(volatile long *)&watched = 6;
	if (pipe(channel) || pthread_create(&id, NULL, answer, NULL) ||
	    syscall(SYS_read, channel[0], &watched, 8) != 8)
		exit(1);
	pthread_join(id, NULL);
}

static void long_run(void)
{
	static char memory[PAGE];

	for (int i = 0; i < 100; i++) {
		scribble(memory, sizeof(memory));
		PROBE(memory, sizeof(memory));
	}
}

static void *sleep_forever(void *unused)
{
	if (write(channel[1], "", 1) == 1)
		pause();
	return unused;
}

/* The kernel clears the id in the descriptor of a thread that ends with its process. */
static void sleeper(void)
{
	pthread_t id;
	char byte;

	if (pipe(channel) || pthread_create(&id, NULL, sleep_forever, NULL) ||
	    read(channel[0], &byte, 1) != 1)
		exit(1);
	PROBE((const void *)id, 1000);
}

static void wild_call(void)
{
	void (*volatile nowhere)(void) = (void (*)(void))0x1234;

	PROBE(&watched, sizeof(watched));
	nowhere();
}

/* Code that no file holds leaves a gap in the history. */
static void generated_code(void)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*(uint32_t *)code = 0xc307ff48; /* incq (%rdi); ret */
	for (int i = 0; i < 3; i++) {
		PROBE(&watched, sizeof(watched));
		((void (*)(long *))code)(&watched);
	}
	PROBE(&watched, sizeof(watched));
}

/* The recorder copies the error of a failed spawn back to the parent's stack. */
static void failed_spawn(void)
{
	pid_t pid;

	watched = posix_spawn(&pid, "missing", NULL, NULL, (char *[]){ "missing", NULL }, NULL);
	PROBE(&watched, sizeof(watched));
}

static void async_io(void)
{
	unsigned long context = 0;

	PROBE_UNKNOWN(&watched, sizeof(watched));
	if (syscall(SYS_io_setup, 1, &context) || syscall(SYS_io_submit, context, 0, NULL))
		exit(2);
}

static void family(void)
{
	scribble(common, sizeof(common));
	for (int i = 0; i < 2; i++) {
		if (fork() == 0) {
			fprintf(stderr, "%d\n", getpid());
			if (i == 1)
				execl("/proc/self/exe", "values", "syscalls", NULL);
			threads();
			abort();
		}
		wait(NULL);
	}
}

static void *end_holding(void *mutex)
{
	pthread_mutex_lock(mutex);
	PROBE(mutex, sizeof(int));
	return NULL;
}

/* Writes that the kernel makes without a buffer of the system call. */
static void indirect_writes(void)
{
	static pthread_mutex_t mutex;
	const int fd = open("/proc/self/mem", O_RDWR);
	long value = 1;
	const struct iovec from = { &value, sizeof(value) }, to = { &watched, sizeof(watched) };
	pthread_mutexattr_t attributes;
	pthread_t thread;

	PROBE(&watched, sizeof(watched));
	if (pwrite(fd, &value, sizeof(value), (off_t)&watched) < 0)
		_exit(1);
	PROBE(&watched, sizeof(watched));
	value = 2;
	if (lseek(fd, (off_t)&watched, SEEK_SET) < 0 || writev(fd, &from, 1) < 0)
		_exit(1);
	PROBE(&watched, sizeof(watched));
	value = 3;
	if (process_vm_writev(getpid(), &from, 1, &to, 1, 0) < 0)
		_exit(1);
	PROBE(&watched, sizeof(watched));

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&mutex, &attributes);
	pthread_create(&thread, NULL, end_holding, &mutex);
	pthread_join(thread, NULL);
	PROBE(&mutex, sizeof(int));
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(instructions), SCENE(syscalls),       SCENE(mappings),
		       SCENE(heap),         SCENE(shared),         SCENE(signals),
		       SCENE(threads),      SCENE(writes),         SCENE(long_run),
		       SCENE(wild_call),    SCENE(generated_code), SCENE(family),
		       SCENE(sleeper),      SCENE(async_io),       SCENE(failed_spawn),
		       SCENE(blocked_read), SCENE(indirect_writes) };

	for (int word = 1; word < argc; word++)
		for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
			if (!strcmp(argv[word], scenes[i].name))
				scenes[i].play();
	return 0;
}
