/* The forms that options' values take. Each returns false for text that is not of its form. */
#ifndef PLUGIN_VIEW_OPTION_VALUES_H
#define PLUGIN_VIEW_OPTION_VALUES_H

#include "plugin/view/option_parser.h"
#include "plugin/view/options.h"

/* "1,4-7" */
bool parse_ids(char *text, id_list *ids);

/* "START,STOP" in seconds, either left out; "10%/2"; or "0%-10%". Several go apart by spaces or
 * commas, as in perf. */
bool parse_times(char *text, struct request *request);

/* "FAMILY/MODEL[/STEPPING]" */
bool parse_cpu_model(char *text, struct bt_cpu_model *cpu);

/* "FILE[:ADDRESS]" */
bool parse_code_file(char *text, bool is_elf, struct bt_code_file *code);

/* "2.5" or "2.5%", from 0 to 100. */
bool parse_percentage(char *text, double *percent);

#endif
