/* A libFuzzer target for the function of exercise.h that EXERCISE names. */
#include "tests/fixture/exercise.h"

#ifndef EXERCISE
#define EXERCISE exercise_recording
#endif

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	EXERCISE(bytes, size);
	return 0;
}
