#include "decoder/image/symbols/symbols.h"

#include "decoder/image/symbols/plt.h"

#include <support/map.h>
#include <support/util.h>

#include <libiberty/demangle.h>

void symbols_add(struct symbols *symbols, struct symbol symbol)
{
	if (!vec_push(&symbols->all, symbol))
		symbols->out_of_memory = true;
}

static bool names_code(const GElf_Sym *symbol)
{
	const unsigned type = GELF_ST_TYPE(symbol->st_info);

	return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

static void add_symbol(struct symbols *symbols, Elf *elf, size_t strings, const GElf_Sym *entry)
{
	const char *name = elf_strptr(elf, strings, entry->st_name);
	GElf_Shdr home;

	if (!name || !*name || *name == '$' ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &home) ||
	    !(home.sh_flags & SHF_EXECINSTR) || entry->st_value - home.sh_addr >= home.sh_size)
		return;
	symbols_add(symbols, (struct symbol){
				     .start = entry->st_value,
				     .end = entry->st_size ? entry->st_value + entry->st_size
							   : home.sh_addr + home.sh_size,
				     .raw_name = name,
				     .sized = entry->st_size != 0,
				     .is_ifunc = GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
				     .binding = GELF_ST_BIND(entry->st_info),
			     });
}

static bool add_table(struct symbols *symbols, const struct elf_file *file, const char *name)
{
	const size_t before = symbols->all.count;
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	Elf_Data *data = section && header.sh_type != SHT_NOBITS
				 ? elf_section_data(section, &symbols->out_of_memory)
				 : NULL;
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
		if (names_code(&entry))
			add_symbol(symbols, file->elf, header.sh_link, &entry);
	return symbols->all.count > before;
}

/* Among the names for one address, puts first the name that a programmer would have written. */
static int by_address_then_preference(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	order = COMPARE(b->sized, a->sized);
	if (!order)
		order = COMPARE(strspn(a->raw_name, "_"), strspn(b->raw_name, "_"));
	if (!order)
		order = COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	if (!order)
		order = COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
	if (!order)
		order = COMPARE(strcspn(a->raw_name, "@"), strcspn(b->raw_name, "@"));
	return order ? order : strcmp(a->raw_name, b->raw_name);
}

void symbols_normalize(struct symbols *symbols)
{
	struct symbol *last = NULL;

	vec_sort(&symbols->all, by_address_then_preference);
	vec_each(symbol, &symbols->all) {
		if (last && symbol->start < last->end) {
			if (symbol->start == last->start && !vec_push(&symbols->aliases, *symbol))
				symbols->out_of_memory = true;
			if (symbol->start == last->start || (last->sized && !symbol->sized))
				continue;
			if (last->sized)
				symbol->end = MAX(symbol->end, last->end);
			last->end = symbol->start;
		}
		last = last ? last + 1 : symbols->all.items;
		*last = *symbol;
	}
	symbols->all.count = last ? (size_t)(last - symbols->all.items) + 1 : 0;
}

void symbols_load(struct symbols *symbols, const struct elf_file *binary,
		  const struct elf_file *debug)
{
	plt_entries entries = { 0 };

	if (!add_table(symbols, binary, ".symtab") && !add_table(symbols, debug, ".symtab")) {
		add_table(symbols, binary, ".dynsym");
		symbols->out_of_memory |= !mini_debug_open(&symbols->mini, binary);
		add_table(symbols, &symbols->mini.file, ".symtab");
	}
	symbols_normalize(symbols);

	symbols->out_of_memory |= !plt_list(binary, &entries);
	vec_each(entry, &entries) {
		const struct symbol *resolver =
			entry->name ? NULL : symbols_find(symbols, entry->resolver);

		if (resolver)
			entry->name = resolver->raw_name;
	}
	vec_each(entry, &entries)
		symbols_add(symbols, (struct symbol){
					     .start = entry->start,
					     .end = entry->section_end,
					     .raw_name = entry->name ? entry->name : ".plt",
					     .is_plt = entry->name != NULL,
				     });
	vec_free(&entries);
	symbols_normalize(symbols);
}

void symbols_free(struct symbols *symbols)
{
	vec_free(&symbols->all);
	vec_free(&symbols->aliases);
	arena_free(&symbols->names);
	mini_debug_close(&symbols->mini);
}

struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	const size_t rank = vec_rank(&symbols->all, start, address);

	return rank && address < symbols->all.items[rank - 1].end ? &symbols->all.items[rank - 1]
								  : NULL;
}

/* Returns the length of a name without the compiler's suffix for a part or clone of a function. */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { ".cold",      ".warm",   ".__part.", ".eh",
						".org.",      ".part.",  ".isra.",   ".constprop.",
						".lto_priv.", ".resume", ".destroy", ".cleanup",
						".actor" };

	/* Rust's older mangling writes "::" as "..", which begins no suffix. */
	for (const char *dot = name; (dot = strchr(dot, '.')); dot += strspn(dot, "."))
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (starts_with(dot, suffixes[i]))
				return (size_t)(dot - name);
	return strlen(name);
}

struct demangled {
	VEC(char) text; /* not terminated */
	bool out_of_memory;
};

static void append_demangled(const char *part, size_t size, void *context)
{
	struct demangled *demangled = context;

	if (!vec_reserve(&demangled->text, size)) {
		demangled->out_of_memory = true;
		return;
	}
	memcpy(demangled->text.items + demangled->text.count, part, size);
	demangled->text.count += size;
}

/*
 * Gives a name that is not mangled unchanged. cplus_demangle returns NULL both for such a name and
 * on allocation failure, so this uses the callback forms. Rust comes first because its older
 * mangling is also valid C++ mangling.
 */
static void demangle_stem(const char *stem, int options, struct demangled *demangled)
{
	if (rust_demangle_callback(stem, options, append_demangled, demangled))
		return;
	demangled->text.count = 0;
	if (cplus_demangle_v3_callback(stem, options, append_demangled, demangled))
		return;
	demangled->text.count = 0;
	append_demangled(stem, strlen(stem), demangled);
}

/* On allocation failure, sets `out_of_memory` and returns the raw name. */
static const char *demangle(struct symbols *symbols, const struct symbol *symbol, int options)
{
	const char *raw = symbol->raw_name, *name = NULL;
	char *unversioned = strndup(raw, strcspn(raw, "@"));
	char *stem = unversioned ? strndup(unversioned, stem_length(unversioned)) : NULL;
	struct demangled demangled = { 0 };

	if (stem)
		demangle_stem(stem, options, &demangled);
	if (stem && !demangled.out_of_memory)
		name = arena_printf(&symbols->names, "%.*s%s%s", (int)demangled.text.count,
				    demangled.text.items, unversioned + strlen(stem),
				    symbol->is_plt ? "@plt" : "");
	vec_free(&demangled.text);
	free(stem);
	free(unversioned);
	symbols->out_of_memory |= !name;
	return name ? name : raw;
}

const char *symbol_name(struct symbols *symbols, struct symbol *symbol)
{
	if (!symbol->name)
		symbol->name = demangle(symbols, symbol, DMGL_AUTO);
	return symbol->name;
}

const char *symbol_signature(struct symbols *symbols, struct symbol *symbol)
{
	if (!symbol->signature)
		symbol->signature = demangle(symbols, symbol,
					     DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
	return symbol->signature;
}

static struct symbol *first_with_name(struct symbols *symbols, struct map *firsts,
				      struct symbol *symbol)
{
	const char *name = symbol_name(symbols, symbol);
	const uint64_t hash = hash_text(name), known = map_get(firsts, hash, strlen(name));

	if (known)
		return (struct symbol *)known;
	symbols->out_of_memory |= !map_put(firsts, hash, strlen(name), (uintptr_t)symbol);
	return symbol;
}

void symbols_mark_overloads(struct symbols *symbols)
{
	struct map firsts = { 0 };

	vec_each(symbol, &symbols->all) {
		struct symbol *first = first_with_name(symbols, &firsts, symbol);

		if (first != symbol && !first->is_overloaded)
			first->is_overloaded = strcmp(symbol_signature(symbols, first),
						      symbol_signature(symbols, symbol)) != 0;
	}
	vec_each(symbol, &symbols->all)
		symbol->is_overloaded = first_with_name(symbols, &firsts, symbol)->is_overloaded;
	map_free(&firsts);
}
