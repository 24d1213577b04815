/* Spells the header of a perf.data's file form as the records that its pipe form has. */
#ifndef DECODER_PIPE_FILE_TO_PIPE_H
#define DECODER_PIPE_FILE_TO_PIPE_H

#include "decoder/pipe/record_framer.h"

/* Adds those to `records`, and finds the file's own. A feature too large for a record is left out.
 */
bool file_to_pipe(struct reader file, byte_list *records, struct reader *data,
		  struct bt_error *error);

#endif
