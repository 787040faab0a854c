#!/usr/bin/env bats
# The manual's links lead somewhere, and every page can be reached.

setup() {
	cd "$BATS_TEST_DIRNAME/../.." || return
	PAGES=(README.md docs/*.md docs/dev/*.md)
}

prose() {
	awk '/^```/ { code = !code; next } !code' "$1"
}

# Prints the anchor of each heading, as GitHub makes it.
anchors() {
	prose "$1" | sed -En 's/^#+ //p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

# Prints "PAGE TARGET ANCHOR" for each link, with TARGET as a path from the top.
links() {
	local page target anchor

	for page in "${PAGES[@]}"; do
		prose "$page" | grep -oP '\]\(\K[^):]+(?=\))' | while IFS='#' read -r target anchor; do
			echo "$page $(realpath -m --relative-to=. "$(dirname "$page")/${target:-${page##*/}}") $anchor"
		done
	done
}

@test "every link names a file that exists, and a heading in it" {
	links >"$BATS_TEST_TMPDIR/links"
	[ -s "$BATS_TEST_TMPDIR/links" ]
	while read -r page target anchor; do
		if [[ ! -e $target ]] || { [[ $anchor ]] && ! anchors "$target" | grep -qxF "$anchor"; }; then
			echo "$page: $target#$anchor"
			broken=1
		fi
	done <"$BATS_TEST_TMPDIR/links"
	[ -z "${broken-}" ]
}

@test "the README lists every page for users, and the architecture every page for developers" {
	diff <(printf '%s\n' docs/*.md docs/dev/*.md | sort) \
		<(links | awk '$1 == "README.md" && $2 ~ /^docs\/[^\/]*$/ ||
			$1 == "docs/architecture.md" && $2 ~ /^docs\/dev\// { print $2 }' | sort -u)
}
