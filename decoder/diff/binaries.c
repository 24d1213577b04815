/*
 * Pairs the binaries of each old run with those of the new run. Binaries are paired by the name of
 * their file, without its folder and version. The programs that are left over are then paired in
 * the order of their instruction counts, because two builds of a program often have two names.
 */
#include "decoder/diff/diff.h"

#include <btplug/modules.h>
#include <support/util.h>

/* "/lib/libz.so.1.3" and "/opt/libz.so.1#5e0c" have the same key. */
static uint64_t key_of_name(const char *binary)
{
	const char *name = binary ? base_name(binary) : "";
	const char *version = strstr(name, ".so.");
	uint64_t key = 1;

	for (; *name && *name != '#' && (!version || name < version + strlen(".so")); name++)
		key = mix(key, (uint8_t)*name);
	return key;
}

static struct run_binary describe(const struct bt_place *place)
{
	struct run_binary binary = { place->binary, .key = key_of_name(place->binary) };
	struct bt_module module;

	if (bt_module_at(place, &module)) {
		binary.path = module.path;
		binary.is_program = module.is_program;
	}
	return binary;
}

static int busiest_first(const void *left, const void *right)
{
	const struct run_binary *a = left, *b = right;

	return a->insns != b->insns ? COMPARE(b->insns, a->insns) : COMPARE(a->key, b->key);
}

static bool list_binaries(struct diff_run *run)
{
	vec_each(block, &run->profile.blocks) {
		const struct bt_place start = start_of(block);

		if ((!run->binaries.count || vec_last(&run->binaries)->binary != start.binary) &&
		    !vec_push(&run->binaries, describe(&start)))
			return false;
		vec_last(&run->binaries)->insns += block->count * block->insns;
	}
	vec_sort(&run->binaries, busiest_first);
	return true;
}

static bool has_key(const struct diff_run *run, uint64_t key)
{
	vec_each(binary, &run->binaries)
		if (binary->key == key)
			return true;
	return false;
}

static void pair_programs(const struct diff_run *old, const struct diff_run *new)
{
	vec_each(program, &new->binaries) {
		if (!program->is_program || has_key(old, program->key))
			continue;
		vec_each(other, &old->binaries) {
			if (other->is_program && !has_key(new, other->key)) {
				other->key = program->key;
				break;
			}
		}
	}
}

static bool has_other_build(const struct bt_diff *diff, const struct run_binary *binary)
{
	vec_each(run, &diff->runs)
		vec_each(other, &run->binaries)
			if (other->key == binary->key && other->binary != binary->binary &&
			    other->path && binary->path && strcmp(other->path, binary->path) != 0 &&
			    !bt_same_build(other->path, binary->path))
				return true;
	return false;
}

bool match_binaries(struct bt_diff *diff)
{
	vec_each(run, &diff->runs)
		if (!list_binaries(run))
			return false;
	for (const struct diff_run *old = diff->runs.items; old < new_run(diff); old++)
		pair_programs(old, new_run(diff));
	vec_each(run, &diff->runs)
		vec_each(binary, &run->binaries)
			binary->is_rebuilt = has_other_build(diff, binary);
	return true;
}

static const struct run_binary *binary_of(const struct diff_run *run, const struct bt_place *place)
{
	vec_each(binary, &run->binaries)
		if (binary->binary == place->binary)
			return binary;
	return NULL;
}

uint64_t binary_key(const struct diff_run *run, const struct bt_place *place)
{
	const struct run_binary *binary = binary_of(run, place);

	return binary ? binary->key : key_of_name(place->binary);
}

bool is_rebuilt(const struct diff_run *run, const struct bt_place *place)
{
	const struct run_binary *binary = binary_of(run, place);

	return binary && binary->is_rebuilt;
}

/* The compiler links these functions of the runtime into every program and library. */
static bool is_startup_code(const char *function)
{
	static const char *const names[] = { "_start",
					     "_init",
					     "_fini",
					     "frame_dummy",
					     "register_tm_clones",
					     "deregister_tm_clones",
					     "__do_global_dtors_aux" };

	for (size_t i = 0; function && i < ARRAY_SIZE(names); i++)
		if (!strcmp(function, names[i]))
			return true;
	return false;
}

bool is_in_runtime(const struct bt_place *place)
{
	static const char *const prefixes[] = {
		"[",          "ld-",      "libc.so",   "libc-2.",  "libm.so",  "libm-2.",
		"libpthread", "libdl.so", "libdl-2.",  "librt.so", "librt-2.", "libgcc_s.",
		"libstdc++.", "libc++",   "libunwind", "libgomp.", "libnss_",  "vgpreload_",
	};

	for (size_t i = 0; place->binary && i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(base_name(place->binary), prefixes[i]))
			return true;
	return place->address >> 63 || is_startup_code(function_of(place).name);
}
