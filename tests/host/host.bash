# shellcheck shell=bash
# What the trials have in common: a booted guest, the package, and the guest's journal.

# shellcheck source=../support/journald.bash
source "$(dirname "${BASH_SOURCE[0]}")/../support/journald.bash"
# shellcheck source=guest.bash
source "$(dirname "${BASH_SOURCE[0]}")/guest.bash"

export WAIT_SECONDS=900 POLL_SECONDS=2

host_boot() {
	guest_boot "$(mktemp -d --tmpdir="$BATS_RUN_TMPDIR")"
}

install_package() {
	guest_with "$TRIAL/perfvet.deb" cp /dev/stdin /tmp/perfvet.deb
	guest dpkg --install /tmp/perfvet.deb
}

has_entry() {
	[[ -n $(guest journalctl --quiet --output cat "$@") ]]
}

expect_entry() {
	wait_until has_entry _SYSTEMD_UNIT=perfvet.service "$@"
}
