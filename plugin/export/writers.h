/* The writer of each export format. plugin/export_formats.c lists them in its table. */
#ifndef PLUGIN_EXPORT_WRITERS_H
#define PLUGIN_EXPORT_WRITERS_H

#include "plugin/export/export.h"

export_writer write_perfetto, write_folded, write_callgrind, write_bolt, write_html;
export_writer write_llvm, write_autofdo;

/* These two formats can also compare the recording with that of --diff. */
export_writer write_folded_diff, write_html_diff;

/* Appends a name without the characters that would break a line of folded stacks. */
void text_add_folded_name(struct text *out, const char *name);

#endif
