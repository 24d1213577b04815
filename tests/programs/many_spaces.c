/* Runs 50,000 blocks ten times, each time in an address space that differs from the earlier ones.
 */
#include <fcntl.h>
#include <sys/mman.h>

enum {
	ROUNDS = 10,
	PAGE = 4096
};

void jumps(void);

__asm__(".text\n"
	".type jumps, @function\n"
	"jumps:\n"
	".rept 49999\n"
	"jmp 1f\n"
	"nop\n"
	"1:\n"
	".endr\n"
	"ret\n"
	".size jumps, . - jumps\n");

int main(void)
{
	const int file = open("/proc/self/exe", O_RDONLY);
	void *page = mmap(0, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (off_t round = 0; round < ROUNDS; round++) {
		if (mmap(page, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file,
			 round * PAGE) != page)
			return 1;
		jumps();
	}
	return 0;
}
