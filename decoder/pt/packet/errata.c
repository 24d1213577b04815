#include "decoder/pt/packet/errata.h"

#include <stdbool.h>

enum core_kind {
	CORE_UNLISTED,
	CORE_SERVER,
	CORE_HYBRID,
	CORE_ATOM,
};

/* Lists only the processors that libipt 2.0.5 lacks. */
static enum core_kind core_kind_of(const struct pt_cpu *cpu)
{
	switch (cpu->family << 8 | cpu->model) {
	case 0x6ad ... 0x6ae: /* Granite Rapids */
	case 0x6cf:           /* Emerald Rapids */
	case 0x1301:          /* Diamond Rapids */
		return CORE_SERVER;
	case 0x6aa: /* Meteor Lake */
	case 0x6ac:
	case 0x6b5: /* Arrow Lake */
	case 0x6c5 ... 0x6c6:
	case 0x6b7: /* Raptor Lake */
	case 0x6ba:
	case 0x6bd:  /* Lunar Lake */
	case 0x6cc:  /* Panther Lake */
	case 0x6d5:  /* Wildcat Lake */
	case 0x1201: /* Nova Lake */
	case 0x1203:
		return CORE_HYBRID;
	case 0x6af: /* Sierra Forest */
	case 0x6b6: /* Grand Ridge */
	case 0x6dd: /* Clearwater Forest */
		return CORE_ATOM;
	default:
		return CORE_UNLISTED;
	}
}

struct pt_errata errata_of(const struct pt_cpu *cpu)
{
	const enum core_kind kind = core_kind_of(cpu);
	struct pt_errata errata = { 0 };
	const bool is_unknown = pt_cpu_errata(&errata, cpu) < 0 && kind == CORE_UNLISTED;

	/* The packet sequences of these two have no other meaning on any processor. */
	errata.bdm70 = errata.apl11 = true;
	errata.skz84 |= kind == CORE_SERVER || is_unknown;
	/* SKD022 looks like an interrupt before a VM entry, so it is assumed only of a model. */
	errata.skd022 |= kind == CORE_SERVER || kind == CORE_HYBRID ||
			 (is_unknown && cpu->vendor == pcv_intel);
	return errata;
}
