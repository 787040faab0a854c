# shellcheck shell=bash
# A real systemd-journald in a private mount namespace, which leaves the machine's journal alone.
#
#   setup()    { journald_setup; }      skips the test where mounting is not allowed
#   teardown() { journald_teardown; }
#   in_namespace "$PERFVET" ...         runs a command that sees this journald
#   "${NAMESPACE[@]}" "$PERFVET" ... &  the same, where $! must be the command itself
#   journal PERFVET_VERDICT=bad -o json journalctl, once everything sent so far is stored

# Polls every $POLL_SECONDS until the command succeeds, for at most $WAIT_SECONDS.
wait_until() {
	local deadline=$((SECONDS + ${WAIT_SECONDS:-60}))

	until "$@"; do
		if ((SECONDS >= deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep "${POLL_SECONDS:-0.02}"
	done
}

# Makes the namespace, with an empty /run and /var/log and no journald.
namespace_setup() {
	unshare --mount mount -t tmpfs tmpfs /run 2>/dev/null || skip "mounting is not allowed here"

	NAMESPACE_DIR=$(mktemp -d)
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --propagation private bash -ec '
		mount -t tmpfs tmpfs /run
		mount -t tmpfs tmpfs /var/log
		if [[ -e /etc/machine-id ]]; then
			tr -d - </proc/sys/kernel/random/uuid >/run/machine-id
			mount --bind /run/machine-id /etc/machine-id
		fi
		touch "$1/ready"
		exec sleep 3600' - "$NAMESPACE_DIR" >/dev/null 3>&- &
	NAMESPACE_PID=$!
	wait_until test -e "$NAMESPACE_DIR/ready"
	# Without --root, entering the namespace would leave a chroot.
	# With --wd, relative paths would start outside the namespace and miss its mounts.
	# shellcheck disable=SC2016 # the inner shell expands them
	NAMESPACE=(sh -c 'exec nsenter --target "$0" --mount --root env --chdir "$PWD" "$@"' "$NAMESPACE_PID")
}

in_namespace() {
	"${NAMESPACE[@]}" "$@"
}

journald_setup() {
	[[ -x /lib/systemd/systemd-journald && -e /etc/machine-id ]] || skip "systemd is not installed"
	namespace_setup
	in_namespace mkdir -p /run/systemd/journal /run/systemd/journald.conf.d
	in_namespace tee /run/systemd/journald.conf.d/zz-test.conf >/dev/null <<-EOT
		[Journal]
		Storage=volatile
		RuntimeMaxUse=1G
		RateLimitBurst=0
		MaxLevelStore=debug
		ReadKMsg=no
		Audit=
		ForwardToSyslog=no
		ForwardToWall=no
	EOT
	journald_start
}

journald_start() {
	# Its own network namespace keeps the kernel's audit messages out.
	SYSTEMD_LOG_TARGET=console "${NAMESPACE[@]}" unshare --net /lib/systemd/systemd-journald \
		>>"$NAMESPACE_DIR/journald.log" 2>&1 3>&- &
	JOURNALD_PID=$!
	wait_until journald_sync 2>/dev/null
}

# Leaves a stale socket behind, so that sending fails until journald_start. Takes a signal.
# shellcheck disable=SC2120 # most callers leave it out
journald_stop() {
	kill -s "${1:-TERM}" "$JOURNALD_PID"
	wait "$JOURNALD_PID" 2>/dev/null || true
	JOURNALD_PID=
}

journald_sync() {
	in_namespace journalctl --sync
}

journal() {
	[[ -z $JOURNALD_PID ]] || journald_sync
	in_namespace journalctl --quiet --no-pager "$@"
}

# Installs a catalog file for `journal -x`, inside the namespace only.
journald_install_catalog() {
	in_namespace mount -t tmpfs tmpfs /usr/lib/systemd/catalog
	in_namespace mount -t tmpfs tmpfs /var/lib/systemd
	in_namespace cp "$1" /usr/lib/systemd/catalog/
	in_namespace journalctl --update-catalog
}

# Undoes journald_setup or namespace_setup, however far it got.
journald_teardown() {
	[[ -z ${JOURNALD_PID-} ]] || journald_stop
	if [[ -n ${NAMESPACE_PID-} ]]; then
		kill "$NAMESPACE_PID"
		wait "$NAMESPACE_PID" 2>/dev/null || true
		rm -r "$NAMESPACE_DIR"
		NAMESPACE_PID=
	fi
}
