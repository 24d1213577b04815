/*
 * The options of the views. A request holds what the user asked for, and its strings point into the
 * words that were parsed. To add an option, add a member to struct request and a row to
 * view_options in options.c.
 */
#ifndef PLUGIN_VIEW_OPTIONS_H
#define PLUGIN_VIEW_OPTIONS_H

#include "plugin/text/table.h"
#include "plugin/view/option_parser.h"

#include <btplug/history.h>

/* Options come in groups, and a command takes whole groups. */
enum option_group {
	OPTIONS_FILE = 1 << 0, /* -i; in GDB and perf, the host chooses the recording */
	OPTIONS_CODE = 1 << 1,
	OPTIONS_SELECT = 1 << 2,
	OPTIONS_OUTPUT = 1 << 3,
	OPTIONS_LIMIT = 1 << 4,
	OPTIONS_HISTORY = 1 << 5,
	OPTIONS_RANK = 1 << 6,
	OPTIONS_FUNCTIONS = 1 << 7,
	OPTIONS_ANNOTATE = 1 << 8,
	OPTIONS_PATHS = 1 << 9,
	OPTIONS_EXPORT = 1 << 10,
	/*
	 * Not a group of options: the command takes no FUNC, so every operand after -i is a
	 * recording.
	 */
	OPTIONS_NO_ARGUMENT = 1 << 11,
	OPTIONS_THREAD = 1 << 20, /* the part of OPTIONS_SELECT that names threads and calls */
	OPTIONS_ROW_FILTER = 1 << 22,
	OPTIONS_SOURCE = 1 << 21, /* for a command that shows the text of source lines */
	OPTIONS_RELATIVES = 1 << 16,
	OPTIONS_DIFF = 1 << 24, /* the operands are the recordings to compare, and FUNC */
	OPTIONS_CALLS = 1 << 26,
	OPTIONS_INPUT = OPTIONS_FILE | OPTIONS_CODE,
};

enum history_mode {
	HISTORY_BRANCHES,
	HISTORY_INSNS,
	HISTORY_LINES,
	HISTORY_CALLS,
	HISTORY_PACKETS,
	HISTORY_PSB,
};

/* The quantity that the length of a Perfetto slice or the width of a folded stack represents. */
enum weight {
	WEIGHT_DEFAULT,
	WEIGHT_INSNS,
	WEIGHT_CYCLES,
	WEIGHT_NS,
};

/* The quantity whose change orders the rows of diff. */
enum measure {
	MEASURE_DEFAULT,
	MEASURE_INSNS,
	MEASURE_CYCLES,
	MEASURE_COUNT,
	MEASURE_MISPREDICTS,
};

/* A span of --time: in nanoseconds, or if `relative`, in billionths of the recording's duration. */
struct time_span {
	struct bt_time_range range;
	bool relative;
};

typedef VEC(int32_t) id_list;
typedef VEC(const char *) name_list;

struct request {
	const char *argument; /* the operand, such as FUNC, or NULL */

	const char *input;
	VEC(const char *) more_inputs; /* to be merged with `input` */
	struct bt_open_options open;   /* open_options_of adds `code` to these */
	VEC(struct bt_code_file) code;

	id_list pids;
	id_list tids;
	id_list cpus;
	VEC(const char *) comms;
	const char *core;
	VEC(struct time_span) times;
	const char *under;
	uint64_t call;
	unsigned jobs;

	enum format format;
	const char *fields;
	uint64_t limit; /* UINT64_MAX for --all */
	bool has_limit;
	bool help;

	enum history_mode mode;
	uint64_t period;
	uint32_t depth;
	bool perfscript;

	const char *sort;
	double min_percent;
	name_list dsos;
	name_list symbols;
	name_list source_paths;
	bool inlined;
	bool children;
	enum bt_syntax syntax;
	const char *to;
	const char *output;

	const char *export_format; /* as typed; plugin/export_formats.c checks it */
	enum weight weight;
	uint64_t min_duration; /* in nanoseconds, or in the units that stand in for them */
	const char *binary;

	VEC(const char *) old_inputs; /* to be compared with `input` */
	bool flow;
	bool unfold;
	enum measure measure;
	bool has_growth_limit;
	uint64_t growth_limit; /* in billionths of a percent */
	uint64_t explain;      /* the number of a call, or 0 */
	uint64_t against;      /* likewise */
};

/* Every option of the views. Each row fills in a member of struct request. */
extern const struct option_spec view_options[];

/*
 * Parses the options of these groups into a request, which must be zero-initialized before the
 * first call. The words may be reordered and modified. Returns false at the first wrong word.
 */
bool request_parse(struct request *request, unsigned groups, char **words, size_t count,
		   struct bt_error *error);

/* Like request_parse, for a command that also has a table of options of its own. */
bool request_parse_with(struct request *request, unsigned groups, struct option_table own,
			char **words, size_t count, struct bt_error *error);
void request_free(struct request *request);

/* Appends a line of help for each option in the groups. */
void options_describe(unsigned groups, struct text *help);

#endif
