/* Records with the software recorder. */
#ifndef CAPTURE_SOFTWARE_H
#define CAPTURE_SOFTWARE_H

#include "capture/capture.h"

bool software_record(struct capture *capture, struct bt_error *error);

#endif
