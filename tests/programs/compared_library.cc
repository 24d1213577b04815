// With an argument, a vector has to grow: a decision in library code that is inlined twice over.
// The decision is made during the first call of qsort, which the dynamic linker binds lazily.
#include <cstdlib>
#include <vector>

static std::vector<int> numbers;
static volatile int count, sink;

__attribute__((always_inline)) static inline void keep(int number)
{
	numbers.push_back(number); /* push */
	sink++;
}

static int compare(const void *, const void *)
{
	for (int i = 0; i < count; i++)
		keep(i); /* keep */
	return 0;
}

int main(int argc, char **)
{
	int pair[2] = { 0, 0 };

	numbers.reserve(4);
	count = 4 * argc;
	qsort(pair, 2, sizeof(*pair), compare); /* sort */
	return 0;
}
