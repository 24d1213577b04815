/* btplug(1), made from the tables of commands and options. */
#ifndef PLUGIN_SHELL_MAN_PAGE_H
#define PLUGIN_SHELL_MAN_PAGE_H

#include "plugin/text/text.h"

void add_man_page(struct text *page);

#endif
