/*
 * Parsers for option values that have a syntax of their own. Each returns false for text that does
 * not have that syntax, and may modify the text. The take_* functions are for OPTION_CUSTOM rows.
 */
#ifndef PLUGIN_VIEW_OPTION_VALUES_H
#define PLUGIN_VIEW_OPTION_VALUES_H

#include "plugin/view/option_parser.h"
#include "plugin/view/options.h"

/* Adds the ids of a list such as "1,4-7" to an id_list. */
bool take_ids(const struct option_use *use);

/* Stores "FAMILY/MODEL[/STEPPING]" in a struct bt_cpu_model. */
bool take_cpu_model(const struct option_use *use);

/* Stores "2.5" or "2.5%", from 0 to 100, in a double. */
bool take_percentage(const struct option_use *use);

/* Parses a decimal number with up to nine places, such as seconds, and multiplies it by 10^9. */
bool parse_billionths(char *text, uint64_t *value);

/*
 * Adds spans to request->times. A span is "START,STOP" in seconds, where either end may be left
 * out, or "10%/2" or "0%-10%". As in perf, spaces separate spans, and so do commas between
 * percentages. Also returns false on allocation failure.
 */
bool parse_times(char *text, struct request *request);

/* Parses "FILE[:ADDRESS]". Only an ELF file can do without the address. */
bool parse_code_file(char *text, bool is_elf, struct bt_code_file *code);

/* Parses the size of a trace buffer, from 128K to 64G, such as "64M", "64MB" or "64MiB". */
bool parse_buffer_size(const char *text, uint64_t *bytes);

#endif
