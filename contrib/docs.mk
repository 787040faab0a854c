# make docs/checks.md   rewrites the page from the descriptors; tests/cli/usage.bats compares them

docs/checks.md: $(BUILD)/perfvet FORCE
	$< list --config /dev/null --format markdown >$@
