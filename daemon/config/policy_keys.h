/* The keys that may stand at the top of the YAML and again under each spool. */
#ifndef PERFVET_CONFIG_POLICY_KEYS_H
#define PERFVET_CONFIG_POLICY_KEYS_H

#include "config/keys.h"

/* For keys_apply() on a struct policy. */
extern const struct key policy_keys[];

#endif
