/* The source of `btplug record` that runs the command under the software recorder. */
#ifndef CAPTURE_SOFTWARE_SOFTWARE_H
#define CAPTURE_SOFTWARE_SOFTWARE_H

#include "capture/common/capture.h"

bool software_record(struct capture *capture, struct bt_error *error);

#endif
