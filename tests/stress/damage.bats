#!/usr/bin/env bats
# Damaged copies of sound recordings. SEED picks other damage.

load stress.bash

setup() {
	daemon_setup
}

teardown() {
	stress_teardown
}

COPIES=5000

assert_none() {
	jq -c "select($1) | {file, verdict, error}" summaries >culprits
	[ ! -s culprits ] || { head -n 20 culprits && false; }
}

@test "5,000 damaged copies: no crash, no hang, and no cut file is clean" {
	mkdir sound
	for scenario in $("$MAKE_RECORDING" --list | grep -o '^sound-[^ ]*'); do
		for form in "" --pipe --compress --big-endian; do
			"$MAKE_RECORDING" "$scenario" "sound/$scenario$form.data" --root root ${form:+"$form"}
		done
	done
	"$PERFVET" check --config perfvet.yaml --symfs root --fail-on error sound >/dev/null
	"$STRESS_TOOLS/damage" "${SEED:-1}" $COPIES spool sound/*
	daemon_start --symfs root --settle 0 --time-limit 20s
	POLL_SECONDS=0.5 wait_until has_summaries $COPIES
	daemon_stop

	jq -c 'select(.type == "summary") | .error //= ""' out >summaries
	figure "$(jq -r .verdict summaries | sort | uniq -c | xargs);" \
		"$(grep -c 'inside OpenCSD' summaries) crashed OpenCSD"
	[ "$(jq -r .file summaries | sort -u | wc -l)" = $COPIES ]
	assert_none '.error | contains("worker") and (contains("inside OpenCSD") | not)'
	assert_none '.error | contains("timed out")'
	assert_none '.verdict == "clean" and (.file | test("-cut-[^/]*$") and (endswith("--pipe.data") | not))'
}
