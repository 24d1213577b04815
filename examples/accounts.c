/* Two memory bugs that show long after they happen. An argument chooses the second. */
#include <stdio.h>
#include <stdlib.h>

struct account {
	const char *owner;
	long balance;
};

static struct account *open_account(const char *owner)
{
	struct account *account = malloc(sizeof(*account));

	*account = (struct account){ owner, 100 };
	return account;
}

static void record_fees(long *fees, int months)
{
	for (int month = 0; month < months; month++)
		fees[month] = 5;
}

static void close_if_below(struct account *account, long minimum)
{
	if (account->balance < minimum)
		free(account);
}

static void report(const struct account *account)
{
	printf("%c: %ld\n", account->owner[0], account->balance);
}

int main(int argc, char **argv)
{
	long *fees = calloc(3, sizeof(*fees));
	struct account *account = open_account("Ada");

	record_fees(fees, argc > 1 ? 3 : 5);
	close_if_below(account, argc > 1 ? atol(argv[1]) : 0);
	for (int day = 0; day < 100000; day++)
		account->balance += day % 3; /* NOLINT: the bug to be found */
	report(account);
	free(fees);
	return 0;
}
