/* Generates the man page btplug(1) from the tables of commands and options. */
#ifndef CLI_MAN_PAGE_H
#define CLI_MAN_PAGE_H

#include "plugin/text/text.h"

void add_man_page(struct text *page);

#endif
