/* Spells the header of a perf.data's file form as the records that its pipe form has. */
#ifndef DECODER_PERFDATA_RESTREAM_H
#define DECODER_PERFDATA_RESTREAM_H

#include "decoder/perfdata/splitter.h"

/* Adds those to `records`, and finds the file's own. A feature too large for a record is left out.
 */
bool restream(struct reader file, byte_list *records, struct reader *data, struct bt_error *error);

#endif
