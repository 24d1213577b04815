/* Reads an image of a recorded process, in the format of value_log.h. */
#ifndef SUPPORT_VALUE_IMAGE_H
#define SUPPORT_VALUE_IMAGE_H

#include <btplug/values.h>
#include <support/value_log.h>

/* Makes a source of an image, which must outlive it. This does not verify the checksums. */
bool value_image_open(const void *image, size_t size, struct bt_value_source *source,
		      struct bt_error *error);

/* Fills in the checksums of a header. */
void value_image_seal(struct value_image *header, const void *extents);

#endif
