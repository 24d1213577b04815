#include "cli/man_page.h"

#include "cli/help.h"
#include "cli/help_topic.h"

#include <btplug/version.h>

static const char opening[] =
	".TH BTPLUG 1 \"\" \"btplug " BTPLUG_VERSION "\" \"User Commands\"\n"
	".nh\n.ad l\n"
	".SH NAME\n"
	"btplug \\- " BTPLUG_SUMMARY "\n"
	".SH SYNOPSIS\n"
	".nf\n"
	"\\fBbtplug\\fR [\\fB\\-\\-no\\-pager\\fR] \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
	"\\fBbtplug \\-\\-version\\fR\n"
	"\\fBperf script \\-\\-dlfilter=btplug.so\\fR [\\fB\\-\\-dlarg\\fR \\(aq\\fIVIEW\\fR [\\fIOPTIONS\\fR]\\(aq]\n"
	".fi\n"
	".SH DESCRIPTION\n"
	"btplug shows how execution got to a place, and what each step cost, from Intel PT and LBR\n"
	"branch history. On a machine with neither, a software recorder gives real control flow.\n"
	".PP\n"
	"A \\fIview\\fR reads a recording. Each is also a \\fBperf script\\fR filter and, as\n"
	"\\fBbtrace\\-\\fIVIEW\\fR, a GDB command. Results go to standard output, and all else to\n"
	"standard error. What is unknown prints as \\fB\\-\\fR, and nothing is joined across a gap.\n";

static const char closing[] =
	".SH ENVIRONMENT\n"
	".TP\n.BR BTPLUG_PAGER \", \" PERF_PAGER \", \" PAGER\n"
	"The first that is set is the pager for results on a terminal; the default is \\fBless\\fR.\n"
	"An empty value, \\fBcat\\fR and \\fB\\-\\-no\\-pager\\fR turn paging off.\n"
	".TP\n.B NO_COLOR\nIf it is not empty, nothing is coloured.\n"
	".TP\n.B BTPLUG_GDB\nThe GDB that \\fBbtplug gdb\\fR starts.\n"
	".TP\n.B PERF_BUILDID_DIR\nperf's cache of binaries, if it is not \\fI\\(ti/.debug\\fR.\n"
	".TP\n.B DEBUGINFOD_URLS\nServers to ask for missing binaries and debug files.\n"
	".SH EXIT STATUS\n"
	".TP\n.B 0\nSuccess, also if the history has gaps.\n"
	".TP\n.B 1\nThe input or the output is unusable.\n"
	".TP\n.B 2\nThe command line is wrong.\n"
	".PP\n\\fBrecord\\fR and \\fBgdb\\fR exit with the status of the program that they ran.\n"
	".SH SEE ALSO\n"
	".BR gdb (1),\n.BR perf\\-record (1),\n.BR perf\\-script (1),\n.BR perf\\-intel\\-pt (1)\n";

/*
 * Escapes text so that roff takes none of it for a request, and so that a command can be copied
 * from the page.
 */
static void add_escaped(struct text *page, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (*at == '.' && (at == text || at[-1] == '\n'))
			text_add(page, "\\&.");
		else if (*at == '\\')
			text_add(page, "\\e");
		else if (*at == '-')
			text_add(page, "\\-");
		else if (*at == '\'')
			text_add(page, "\\(aq");
		else if (*at == '~')
			text_add(page, "\\(ti");
		else
			text_add_bytes(page, at, 1);
	}
}

static void add_names(struct text *page, const struct option_spec *option, const char *separator)
{
	const char *names[2];
	const size_t count = option_documented_names(option, names);

	for (size_t i = 0; i < count; i++) {
		text_printf(page, "%s\\fB", i ? separator : "");
		add_escaped(page, names[i]);
		text_add(page, "\\fR");
	}
}

static void add_option(struct text *page, const struct option_spec *option)
{
	text_add(page, ".TP\n");
	add_names(page, option, ", ");
	if (option->value_name) {
		text_add(page, " \\fI");
		add_escaped(page, option->value_name);
		text_add(page, "\\fR");
	}
	text_add(page, "\n");
	add_escaped(page, option->help);
	text_add(page, "\n");
}

static bool has_option(const struct help_topic *topic, const struct option_spec *wanted)
{
	const struct option_spec *option;

	for (size_t i = 0; (option = help_topic_option(topic, i)); i++)
		if (option == wanted)
			return true;
	return false;
}

/* An option that most views take is explained once, and those views only name it. */
static bool is_common(const struct option_spec *option)
{
	struct help_topic topic;
	size_t views = 0, takers = 0;

	for (size_t i = 0; help_topic_at(i, &topic); i++) {
		views += topic.view != NULL;
		takers += topic.view && has_option(&topic, option);
	}
	return 2 * takers > views;
}

static void add_options(struct text *page, const struct help_topic *topic)
{
	const char *lead = ".PP\nIt also takes these common options:\n";
	const struct option_spec *option;

	for (size_t i = 0; (option = help_topic_option(topic, i)); i++)
		if (!is_common(option))
			add_option(page, option);
	for (size_t i = 0; (option = help_topic_option(topic, i)); i++) {
		if (is_common(option)) {
			text_add(page, lead);
			add_names(page, option, " ");
			text_add(page, "\n");
			lead = "";
		}
	}
}

static void add_topic(struct text *page, const struct help_topic *topic)
{
	text_printf(page, ".SS \"btplug %s ", topic->name);
	add_escaped(page, topic->usage);
	text_add(page, "\"\n");
	add_escaped(page, topic->summary);
	text_add(page, "\n");
	add_escaped(page, topic->details);
	add_options(page, topic);
	text_printf(page, ".PP\nExample: \\fBbtplug %s ", topic->name);
	add_escaped(page, topic->example);
	text_add(page, "\\fR\n");
}

static void add_topics(struct text *page, bool views)
{
	struct help_topic topic;

	text_add(page, views ? ".SH VIEWS\n" : ".SH COMMANDS\n");
	for (size_t i = 0; help_topic_at(i, &topic); i++)
		if (views == (topic.view != NULL))
			add_topic(page, &topic);
}

static void add_common_options(struct text *page)
{
	text_add(page, ".SH COMMON OPTIONS\n");
	for (const struct option_spec *option = view_options; option->name; option++)
		if (is_common(option))
			add_option(page, option);
}

void add_man_page(struct text *page)
{
	text_add(page, opening);
	add_topics(page, false);
	add_topics(page, true);
	add_common_options(page);
	text_add(page, closing);
}
