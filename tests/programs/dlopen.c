/* dlopen LIBRARY...: loads each in turn, calls its entry and unloads it, so they share addresses.
 */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		int (*entry)(int) = library ? (int (*)(int))dlsym(library, "entry") : NULL;

		if (!entry) {
			fprintf(stderr, "%s\n", dlerror());
			return 1;
		}
		printf("%d\n", entry(10));
		dlclose(library);
	}
	return 0;
}
