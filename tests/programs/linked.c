/* Calls the entry of loadable.c, against which it is linked. */
int entry(int count);

int main(void)
{
	return entry(3) != 6;
}
