/* The writer of each export format. plugin/export_formats.c lists them in its table. */
#ifndef PLUGIN_EXPORT_WRITERS_H
#define PLUGIN_EXPORT_WRITERS_H

#include "plugin/export/export.h"

export_writer write_perfetto, write_folded, write_callgrind, write_bolt, write_html;
export_writer write_llvm, write_autofdo;

#endif
