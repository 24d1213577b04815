/* Turns a collected spool into what perf record --per-thread -e intel_pt//u would have written. */
#ifndef CAPTURE_CONVERT_H
#define CAPTURE_CONVERT_H

#include "capture/spool.h"

bool convert_spool(const struct spool *spool, int fd, struct bt_error *error);

#endif
