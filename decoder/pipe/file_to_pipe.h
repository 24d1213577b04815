/* Converts the header of a perf.data's file form to the header records of the pipe form. */
#ifndef DECODER_PIPE_FILE_TO_PIPE_H
#define DECODER_PIPE_FILE_TO_PIPE_H

#include "decoder/pipe/record_framer.h"

/*
 * Appends the header records to `records`, and sets `data` to the file's own records. A feature
 * that is too large for a record is left out.
 */
bool file_to_pipe(struct reader file, byte_list *records, struct reader *data,
		  struct bt_error *error);

#endif
