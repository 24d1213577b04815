/*
 * A program to compare with itself. Its arguments are digits: the rounds of checksum(), the calls
 * of lookup() in hundreds, and the record that is damaged, or 0. THREADED checks the records on
 * four threads, and SLOWER plants a regression in checksum().
 */
#include <pthread.h>
#include <stdio.h>

#ifdef INLINED
#define LOOKUP static inline __attribute__((always_inline))
#else
#define LOOKUP static __attribute__((noinline))
#endif

enum {
	RECORDS = 8
};

static volatile int lengths[RECORDS + 2], rounds, sink, failures;

__attribute__((noinline)) static void checksum(int seed)
{
	for (int i = 0; i < rounds; i++)
		sink += seed; /* sum */
#ifdef SLOWER
	for (int i = 0; i < 50; i++)
		sink ^= i; /* regression */
#endif
	sink++; /* after */
}

LOOKUP void lookup(int key)
{
	sink += key;
	sink ^= key >> 1;
}

__attribute__((noinline)) static void complain(int record)
{
	for (int i = 0; i < record; i++)
		if (i & 1) /* downstream */
			sink++;
	fprintf(stderr, "record %d is damaged\n", record);
	failures++;
}

__attribute__((noinline)) static void validate(int record)
{
	if (lengths[record] < 0)  /* planted */
		complain(record); /* consequence */
	sink++;
}

static void *check_all(void *unused)
{
	for (int record = 1; record <= RECORDS; record++)
		validate(record);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[4];

	if (argc != 4)
		return 2;
	rounds = *argv[1] - '0';
	lengths[*argv[3] - '0'] = -1;
	for (int i = 0; i < 1000; i++)
		checksum(i);
	for (int i = 0; i < (*argv[2] - '0') * 100; i++)
		lookup(i);
#ifdef THREADED
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, check_all, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
#else
	(void)threads;
	check_all(NULL);
#endif
	if (failures) /* verdict */
		puts("failed");
	return 0;
}
