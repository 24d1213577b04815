#include "decoder/recording/build_match.h"

#include <support/util.h>

enum {
	LABEL_DIGITS = 8
};

/* Binaries with equal identities are the same build. */
struct identity {
	uint64_t name;
	uint64_t variant;
};

static uint64_t hash_mapped(const struct binary *binary)
{
	return hash_pair(binary->mapped.offset, binary->mapped.size) << 1;
}

/*
 * Reads a missing build id from the file. perf saves a build id only for binaries that were
 * sampled, so one recording may lack an id that another has.
 */
static bool probe_id(struct matcher *matcher, struct binary *binary)
{
	const char *path = binary->status.recorded_path;
	const struct binary *earlier = (const struct binary *)map_get(
		&matcher->probed, hash_text(path), hash_mapped(binary));
	struct bt_error ignored;
	struct elf_file file;

	if (earlier) {
		binary->id = earlier->id;
		return true;
	}
	if (finder_open(&matcher->store->finder, path, &binary->id, &binary->mapped, &file,
			&ignored)) {
		binary->id = file.id;
		elf_file_close(&file);
	}
	return map_put(&matcher->probed, hash_text(path), hash_mapped(binary), (uintptr_t)binary);
}

static bool complete_id(struct matcher *matcher, struct binary *binary)
{
	if (binary->status.state == BT_BINARY_FOUND)
		binary->id = binary->file.id;
	else if (!binary->id.size && !binary->status.problem &&
		 finder_names_file(binary->status.recorded_path))
		return probe_id(matcher, binary);
	return true;
}

/*
 * Kernel code without a file is identified by its run-time address. Between boots the kernel image
 * moves as a whole, but each module moves independently, so modules match only within one boot.
 */
static struct identity identity_of(const struct binary *binary, const struct mapping *kernel)
{
	const struct build_id id = build_id_unpadded(&binary->id);
	const char *path = binary->status.recorded_path;
	struct identity identity = { hash_text(id.size ? build_id_text(&id).hex : path), 0 };

	if (binary->status.problem)
		identity.variant = (binary == kernel->binary && id.size ? 0 : kernel->offset) | 1;
	else if (!id.size && finder_names_file(path))
		identity.variant = hash_mapped(binary);
	return identity;
}

static bool label(struct binary *binary)
{
	if (!binary->label && binary->id.size)
		binary->label =
			arena_printf(&binary->store->arena, "%s#%.*s", binary->status.recorded_path,
				     LABEL_DIGITS, build_id_text(&binary->id).hex);
	return binary->label || !binary->id.size;
}

static bool add_canonical(struct matcher *matcher, struct binary *binary, struct identity identity)
{
	const uint64_t path = hash_text(binary->status.recorded_path);
	struct binary *same_path = (struct binary *)map_get(&matcher->by_path, path, 0);

	if (!map_put(&matcher->canonicals, identity.name, identity.variant, (uintptr_t)binary))
		return false;
	if (!same_path)
		return map_put(&matcher->by_path, path, 0, (uintptr_t)binary);
	return build_id_equal(&same_path->id, &binary->id) || (label(same_path) && label(binary));
}

static bool match(struct matcher *matcher, struct binary *binary, const struct mapping *kernel)
{
	struct identity identity;
	struct binary *canonical;

	if (!complete_id(matcher, binary))
		return false;
	identity = identity_of(binary, kernel);
	binary->anchor = binary == kernel->binary ? kernel->offset : 0;
	canonical = (struct binary *)map_get(&matcher->canonicals, identity.name, identity.variant);
	if (!canonical)
		return add_canonical(matcher, binary, identity);
	binary_join(binary, canonical);
	return true;
}

void matcher_pass_over(struct matcher *matcher)
{
	matcher->matched = matcher->store->all.count;
	/* The next recording's file of the same name may be another build, or on another boot. */
	map_free(&matcher->store->by_name);
}

bool matcher_take(struct matcher *matcher, const struct mapping *kernel)
{
	struct binary_store *store = matcher->store;
	bool ok = true;

	for (size_t i = matcher->matched; i < store->all.count; i++) {
		struct binary *binary = store->all.items[i];

		ok = ok && match(matcher, binary, kernel);
		if (!binary->canonical)
			store->all.items[matcher->matched++] = binary;
	}
	store->all.count = matcher->matched;
	matcher_pass_over(matcher);
	return ok;
}

void matcher_free(struct matcher *matcher)
{
	map_free(&matcher->canonicals);
	map_free(&matcher->probed);
	map_free(&matcher->by_path);
}
