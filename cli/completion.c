#include "cli/completion.h"

#include "cli/help_topic.h"

#include <support/util.h>

#include <stdio.h>

/*
 * The fixed part of the script. It works without the bash-completion package, but uses that
 * package, if present, to complete the command after `btplug record`.
 */
static const char driver[] =
	"_btplug() {\n"
	"\tlocal word=${COMP_WORDS[COMP_CWORD]} at=1 command option='' latest='' offer i\n"
	"\t[[ ${COMP_WORDS[1]} != --no-pager ]] || ((COMP_CWORD == 1)) || at=2\n"
	"\tcommand=${COMP_WORDS[at]}\n"
	"\tfor ((i = at + 1; i < COMP_CWORD; i++)); do\n"
	"\t\tif [[ $option ]]; then\n"
	"\t\t\t[[ ${COMP_WORDS[i]} == = ]] || option=''\n"
	"\t\telif _btplug_value \"$command\" \"${COMP_WORDS[i]}\"; then\n"
	"\t\t\toption=${COMP_WORDS[i]} latest=${COMP_WORDS[i]}\n"
	"\t\telif [[ $command == record && ${COMP_WORDS[i]} != -?* || ${COMP_WORDS[i]} == -- ]]; then\n"
	"\t\t\t[[ ${COMP_WORDS[i]} != -- ]] || ((++i))\n"
	"\t\t\tif declare -F _command_offset >/dev/null; then\n"
	"\t\t\t\t_command_offset \"$i\"\n"
	"\t\t\t\treturn\n"
	"\t\t\tfi\n"
	"\t\t\t((i == COMP_CWORD)) && command=program || command=argument\n"
	"\t\t\tbreak\n"
	"\t\tfi\n"
	"\tdone\n"
	"\tif [[ $option ]]; then\n"
	"\t\t[[ $word != = ]] || word=''\n"
	"\t\t_btplug_value \"$command\" \"$option\"\n"
	"\telif ((COMP_CWORD == at)); then\n"
	"\t\t[[ $word == -* ]] && offer=(-W '--help --version --no-pager') || offer=(-W \"$_btplug_commands\")\n"
	"\telif [[ $word == -* ]]; then\n"
	"\t\t_btplug_options \"$command\"\n"
	"\telif [[ $latest == -i || $latest == --input ]]; then\n"
	"\t\toffer=(-f)\n"
	"\telse\n"
	"\t\tcase $command in\n"
	"\t\thelp) offer=(-W \"$_btplug_commands\") ;;\n"
	"\t\trecord | program) offer=(-c) ;;\n"
	"\t\tgdb | argument) offer=(-f) ;;\n"
	"\t\t*) offer=(-W '') ;;\n"
	"\t\tesac\n"
	"\tfi\n"
	"\t[[ ${offer[0]} == -W ]] || compopt -o filenames 2>/dev/null\n"
	"\tmapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\")\n"
	"}\n\n"
	"complete -F _btplug btplug\n";

static bool discard(void *context, const char *bytes, size_t size)
{
	(void)context, (void)bytes, (void)size;
	return true;
}

static void ignore(void *context, const char *line)
{
	(void)context, (void)line;
}

/* A view may refuse some choices of a shared option, as info refuses --format brstack. */
static bool accepts(const struct view *view, const char *option, const char *value)
{
	const struct host silent = { .write = discard, .tell = ignore, .prefix = "" };
	char name[64], word[64], help[] = "--help";
	char *words[] = { name, word, help };
	struct request request = { 0 };
	enum status status;

	snprintf(name, sizeof(name), "%s", option);
	snprintf(word, sizeof(word), "%s", value);
	view_prepare(view, &silent, OPTIONS_INPUT, words, ARRAY_SIZE(words), &request, &status);
	request_free(&request);
	return status != STATUS_USAGE;
}

/*
 * The choices are those of the option's row. A view that checks a value itself, as export does for
 * its formats, instead has a line in its details that begins with the option and each choice.
 */
static void add_choices(struct text *script, const struct help_topic *topic,
			const struct option_spec *option)
{
	const size_t name_length = strlen(option->name);

	for (size_t i = 0; option->choices && i <= option->max; i++) {
		const char *choice = option->choices[i];

		if (choice && (!topic->view || accepts(topic->view, option->name, choice)))
			text_printf(script, " %s", choice);
	}
	if (option->kind != OPTION_KIND_STRING)
		return;
	for (const char *at = topic->details; (at = strstr(at, option->name)); at += name_length)
		if ((at == topic->details || at[-1] == '\n') && at[name_length] == ' ')
			text_printf(script, " %.*s", (int)strcspn(at + name_length + 1, " \n"),
				    at + name_length + 1);
}

static void add_value(struct text *script, const struct help_topic *topic,
		      const struct option_spec *option)
{
	text_printf(script, "\t'%s %s'", topic->name, option->name);
	if (option->alias)
		text_printf(script, " | '%s %s'", topic->name, option->alias);
	if (starts_with(option->value_name, "FILE")) {
		text_add(script, ") offer=(-f) ;;\n");
	} else if (starts_with(option->value_name, "DIR")) {
		text_add(script, ") offer=(-d) ;;\n");
	} else if (starts_with(option->value_name, "PID")) {
		text_add(script, ") offer=(-W \"$(cd /proc && echo [0-9]*)\") ;;\n");
	} else {
		text_add(script, ") offer=(-W '");
		add_choices(script, topic, option);
		text_add(script, "') ;;\n");
	}
}

static void add_values(struct text *script)
{
	const struct option_spec *option;
	struct help_topic topic;

	text_add(script, "# COMMAND OPTION: fails if the option takes no value.\n"
			 "_btplug_value() {\n\tcase \"$1 $2\" in\n");
	for (size_t i = 0; help_topic_at(i, &topic); i++)
		for (size_t j = 0; (option = help_topic_option(&topic, j)); j++)
			if (option->value_name)
				add_value(script, &topic, option);
	text_add(script, "\t*) return 1 ;;\n\tesac\n}\n\n");
}

static void add_names(struct text *script, const struct option_spec *option)
{
	const char *names[2];
	const size_t count = option_documented_names(option, names);

	for (size_t i = 0; i < count; i++)
		text_printf(script, " %s", names[i]);
}

static void add_options(struct text *script)
{
	const struct option_spec *option;
	struct help_topic topic;

	text_add(script, "_btplug_options() {\n\tcase $1 in\n");
	for (size_t i = 0; help_topic_at(i, &topic); i++) {
		text_printf(script, "\t%s) offer=(-W '--help", topic.name);
		for (size_t j = 0; (option = help_topic_option(&topic, j)); j++)
			add_names(script, option);
		text_add(script, "') ;;\n");
	}
	text_add(script, "\t*) offer=(-W '') ;;\n\tesac\n}\n\n");
}

void add_bash_completion(struct text *script)
{
	struct help_topic topic;

	text_add(
		script,
		"# shellcheck shell=bash\n"
		"# Made by btplug help --bash-completion. The array `offer` holds options for compgen.\n\n"
		"_btplug_commands='");
	for (size_t i = 0; help_topic_at(i, &topic); i++)
		text_printf(script, "%s%s", i ? " " : "", topic.name);
	text_add(script, "'\n\n");
	add_options(script);
	add_values(script);
	text_add(script, driver);
}
