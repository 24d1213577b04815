/* Functions whose names do not tell which of them is meant, and calls inside library code. */
#include <cstring>
#include <vector>

#define KEPT __attribute__((noipa))

static volatile int sink;

KEPT int parse(int digit)
{
	return digit + 1;
}

KEPT int parse(const char *text)
{
	return memcmp(text, "alphabet", (size_t)sink + 4);
}

KEPT int scale(int value)
{
	return 2 * value;
}

/* This overload never runs, and neither does the C library's clone. */
KEPT double scale(double value)
{
	return 2 * value;
}

struct Shape {
	int sides;

	KEPT Shape clone() const
	{
		return *this;
	}
};

static inline void score(int value)
{
	sink = value;
	sink = 0;
}

int main()
{
	std::vector<int> values;

	for (int i = 0; i < 3; i++)
		values.push_back(parse(i)); /* grows */
	for (int i = 0; i < 5; i++)
		score(parse("alps")); /* scores */
	for (int i = 0; i < 7; i++)
		values[0] += scale(Shape{ i }.clone().sides);
	return 0;
}
