/*
 * Writes the text that llvm-profgen and AutoFDO turn into a compiler's sample profile. Both formats
 * are lists that begin with their length: "START-END:COUNT" for each run, in which END is the last
 * instruction, and then "FROM->TO:COUNT" for each branch. They differ in how they give an address.
 */
#include "plugin/export/one_binary.h"
#include "plugin/export/writers.h"
#include "plugin/rankings/profile_view.h"

#include <inttypes.h>

enum {
	LLVM_PAGE_SIZE = 4096,
	LLVM_EXTERNAL_ADDRESS = 1, /* stands for any address in another binary */
};

struct sample_profile {
	struct exporter *exporter;
	const struct one_binary *chosen;
	uint64_t (*offset_of)(const struct sample_profile *profile, const struct bt_place *place);
	bool has_external_sources; /* branches from other binaries are listed */
	uint64_t llvm_base;

	struct text list;
	size_t list_length;
};

/* llvm-profgen counts from the page in which the first executable segment begins. */
static uint64_t llvm_offset(const struct sample_profile *profile, const struct bt_place *place)
{
	return (place->binary == profile->chosen->binary ? place->link_address
							 : LLVM_EXTERNAL_ADDRESS) -
	       profile->llvm_base;
}

/* AutoFDO takes offsets in the file, which is what it gets from a perf.data. */
static uint64_t file_offset(const struct sample_profile *profile, const struct bt_place *place)
{
	struct bt_mapping mapping;

	(void)profile;
	for (size_t i = 0; bt_space_mapping(place->space, i, &mapping); i++)
		if (place->address >= mapping.start && place->address < mapping.end)
			return place->address - mapping.start + mapping.file_offset;
	return place->link_address;
}

static void add_entry(struct sample_profile *profile, const struct bt_place *first,
		      const char *separator, const struct bt_place *second, uint64_t count)
{
	text_printf(&profile->list, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
		    profile->offset_of(profile, first), separator,
		    profile->offset_of(profile, second), count);
	profile->list_length++;
}

static void end_list(struct sample_profile *profile)
{
	text_printf(profile->exporter->out, "%zu\n", profile->list_length);
	text_add_text(profile->exporter->out, &profile->list);
	text_free(&profile->list);
	profile->list_length = 0;
}

static void write_runs(struct sample_profile *profile)
{
	const struct bt_counts *counts = profile->chosen->counts;

	for (size_t i = 0; i < counts->block_count; i++) {
		const struct bt_block *block = &counts->blocks[i];

		if (block->count && is_run_in(block, profile->chosen->binary))
			add_entry(profile, &block->start, "-", &block->end, block->count);
	}
	end_list(profile);
}

static void write_branches(struct sample_profile *profile)
{
	const struct site *sites = profile->exporter->sites.all.items;
	const char *binary = profile->chosen->binary;

	vec_each(arc, &profile->chosen->arcs.all) {
		const struct bt_place *from = &sites[arc->from].place, *to = &sites[arc->to].place;

		/* An interrupt or a system call is not an edge of the program's control flow. */
		if (arc->kind <= BT_KIND_RET && to->binary == binary &&
		    (from->binary == binary || profile->has_external_sources))
			add_entry(profile, from, "->", to, arc->count);
	}
	end_list(profile);
}

static bool find_module(const struct one_binary *chosen, struct bt_module *module)
{
	for (size_t i = 0; i < chosen->counts->block_count; i++)
		if (chosen->counts->blocks[i].start.binary == chosen->binary)
			return bt_module_at(&chosen->counts->blocks[i].start, module);
	return false;
}

/* A call from another binary, as of a callback, counts as an entry of the function. */
static bool write_llvm_lists(struct exporter *exporter, const struct one_binary *chosen)
{
	struct sample_profile profile = { exporter, chosen, llvm_offset,
					  .has_external_sources = true };
	struct bt_module module;

	if (!find_module(chosen, &module))
		return bt_fail(
			&exporter->error,
			"%s is not the ELF file of a program or a library that has runs here",
			chosen->binary);
	profile.llvm_base = (module.code - module.bias) & ~(uint64_t)(LLVM_PAGE_SIZE - 1);
	write_runs(&profile);
	write_branches(&profile);
	return true;
}

static bool write_autofdo_lists(struct exporter *exporter, const struct one_binary *chosen)
{
	struct sample_profile profile = { exporter, chosen, .offset_of = file_offset };

	write_runs(&profile);
	/* The second list has sampled addresses, which AutoFDO reads only if there are no runs. */
	end_list(&profile);
	write_branches(&profile);
	return true;
}

bool write_llvm(struct exporter *exporter)
{
	return export_needs_runs(exporter) && export_one_binary(exporter, write_llvm_lists);
}

bool write_autofdo(struct exporter *exporter)
{
	return export_needs_runs(exporter) && export_one_binary(exporter, write_autofdo_lists);
}
