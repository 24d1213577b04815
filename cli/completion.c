#include "cli/completion.h"

#include "cli/help_topic.h"

#include <support/util.h>

#include <stdio.h>

#define CHOICE_LETTERS "abcdefghijklmnopqrstuvwxyz_"

/* It needs nothing of the bash-completion package, but hands a recorded command to it. */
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

static bool accepts(const struct view *view, const char *option, const char *value, size_t length)
{
	const struct host silent = { .write = discard, .tell = ignore, .prefix = "" };
	char name[64], word[64], help[] = "--help";
	char *words[] = { name, word, help };
	struct request request = { 0 };
	enum status status;

	snprintf(name, sizeof(name), "%s", option);
	snprintf(word, sizeof(word), "%.*s", (int)length, value);
	view_prepare(view, &silent, OPTIONS_INPUT, words, ARRAY_SIZE(words), &request, &status);
	request_free(&request);
	return status == STATUS_OK;
}

/* The choices of an option are those words of the help that the parser takes for it. */
static void add_choices(struct text *script, const struct help_topic *topic,
			const struct topic_option *option)
{
	AUTO_FREE struct text help = { 0 }, choices = { 0 }, choice = { 0 };
	const char *name = option->names[0];
	size_t length;

	if (!topic->view || accepts(topic->view, name, "anything", strlen("anything")))
		return;
	text_printf(&help, "%s %s", option->help, topic->details);
	for (const char *at = text_string(&help); (at = strpbrk(at, CHOICE_LETTERS));
	     at += length) {
		length = strspn(at, CHOICE_LETTERS);
		text_clear(&choice);
		text_printf(&choice, " %.*s ", (int)length, at);
		if (!strstr(text_string(&choices), text_string(&choice)) &&
		    accepts(topic->view, name, at, length))
			text_add(&choices, text_string(&choice));
	}
	text_add(script, text_string(&choices));
}

static void add_value(struct text *script, const struct help_topic *topic,
		      const struct topic_option *option)
{
	for (const char *const *name = option->names; *name; name++)
		text_printf(script, "%s'%s %s'", name == option->names ? "\t" : " | ", topic->name,
			    *name);
	if (starts_with(option->value, "FILE")) {
		text_add(script, ") offer=(-f) ;;\n");
	} else if (starts_with(option->value, "DIR")) {
		text_add(script, ") offer=(-d) ;;\n");
	} else if (starts_with(option->value, "PID")) {
		text_add(script, ") offer=(-W \"$(cd /proc && echo [0-9]*)\") ;;\n");
	} else {
		text_add(script, ") offer=(-W '");
		add_choices(script, topic, option);
		text_add(script, "') ;;\n");
	}
}

static void add_values(struct text *script)
{
	struct help_topic topic = { 0 };

	text_add(script, "# COMMAND OPTION: fails if the option takes no value.\n"
			 "_btplug_value() {\n\tcase \"$1 $2\" in\n");
	for (size_t i = 0; help_topic_at(i, &topic); i++)
		vec_each(option, &topic.options)
			if (option->value)
				add_value(script, &topic, option);
	text_add(script, "\t*) return 1 ;;\n\tesac\n}\n\n");
}

static void add_options(struct text *script)
{
	struct help_topic topic = { 0 };

	text_add(script, "_btplug_options() {\n\tcase $1 in\n");
	for (size_t i = 0; help_topic_at(i, &topic); i++) {
		text_printf(script, "\t%s) offer=(-W '--help", topic.name);
		vec_each(option, &topic.options)
			for (const char *const *name = option->names; *name; name++)
				text_printf(script, " %s", *name);
		text_add(script, "') ;;\n");
	}
	text_add(script, "\t*) offer=(-W '') ;;\n\tesac\n}\n\n");
}

void add_bash_completion(struct text *script)
{
	struct help_topic topic = { 0 };

	text_add(script,
		 "# shellcheck shell=bash\n"
		 "# Made by btplug help --bash-completion. An offer is options for compgen.\n\n"
		 "_btplug_commands='");
	for (size_t i = 0; help_topic_at(i, &topic); i++)
		text_printf(script, "%s%s", i ? " " : "", topic.name);
	text_add(script, "'\n\n");
	add_options(script);
	add_values(script);
	text_add(script, driver);
}
