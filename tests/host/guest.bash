# shellcheck shell=bash
# Boots the guest of make-image, with no network, and runs commands in it. The guest's shell blocks
# on a serial port between commands, so that it stays out of the recordings.
#
# ARCH is Debian's name for the processor, and TRIAL the folder with image/ and files/.

GUEST_TIMEOUT=${GUEST_TIMEOUT:-1200}

# Runs in the guest. A request is one line, followed by SIZE bytes of standard input.
serve() {
	head -c "$1" >/run/trial.in
	timeout "$2" "${@:3}" </run/trial.in >/run/trial.out 2>/run/trial.err
	# shellcheck disable=SC2046
	echo $? $(stat -c %s /run/trial.{out,err})
	cat /run/trial.{out,err}
}

# guest_boot FOLDER [KERNEL_ARGUMENT]...: what the guest writes to its disk is thrown away.
guest_boot() {
	local machine console reply

	export GUEST=$1 GUEST_PID
	case $ARCH in
	amd64)
		machine=(qemu-system-x86_64 -machine q35 -cpu qemu64)
		console=ttyS0
		;;
	arm64)
		# With SVE on, perf 6.12 refuses --call-graph dwarf.
		machine=(qemu-system-aarch64 -machine virt -cpu 'max,pauth-impdef=on,sve=off')
		console=ttyAMA0
		;;
	esac
	mkfifo "$GUEST"/port.{in,out}
	# The guest's clock counts instructions, 4 ns each, so that it does not see this machine's load.
	# QEMU 7.2 cannot boot two processors that way. The time limit ends a guest whose tests were killed.
	TMPDIR=$GUEST timeout 2h "${machine[@]}" -accel tcg -icount shift=2 -m 2G -nodefaults -display none \
		-nic none -no-reboot -kernel "$TRIAL/image/kernel" -initrd "$TRIAL/image/initrd" \
		-append "root=/dev/vda rw console=$console panic=-1 apparmor=0 quiet ${*:2}" \
		-drive "file=$TRIAL/image/root.img,format=raw,if=virtio,snapshot=on" \
		-serial "file:$GUEST/console" -device virtio-rng-pci -device virtio-serial-pci \
		-chardev "pipe,id=port,path=$GUEST/port" -device virtserialport,chardev=port,name=trial \
		</dev/null >"$GUEST/qemu.log" 2>&1 3>&- &
	GUEST_PID=$!

	# What is sent before the guest opens the port may be lost.
	until read -r -t 2 reply <>"$GUEST/port.out" && [[ $reply == ready ]]; do
		if ! kill -0 "$GUEST_PID" || ((SECONDS > ${boot_deadline:=$((SECONDS + GUEST_TIMEOUT))})); then
			cat "$GUEST"/{qemu.log,console} >&2
			return 1
		fi
		# shellcheck disable=SC2016
		echo '[ "$greeted" ] || echo ${greeted:=ready}' 1<>"$GUEST/port.in"
	done
	declare -f serve 1<>"$GUEST/port.in"
	guest systemctl is-system-running --wait >/dev/null || guest systemctl --failed
}

guest_halt() {
	[[ -z ${GUEST_PID-} ]] || kill "$GUEST_PID"
}

# guest_with FILE COMMAND...: runs the command with FILE, of this machine, as its standard input.
guest_with() {
	local input=$GUEST/input status out_bytes err_bytes

	cat "$1" >"$input"
	kill -0 "$GUEST_PID" || return
	{
		printf '%q ' serve "$(stat -c %s "$input")" "$GUEST_TIMEOUT" "${@:2}"
		echo
		cat "$input"
	} >"$GUEST/port.in"
	{
		read -r -t $((GUEST_TIMEOUT + 30)) status out_bytes err_bytes || return
		head -c "$out_bytes" >"$GUEST/stdout"
		head -c "$err_bytes" >&2
	} <>"$GUEST/port.out"
	cat "$GUEST/stdout"
	return "$status"
}

guest() {
	guest_with /dev/null "$@"
}

# guest_write PATH LINE...
guest_write() {
	guest_with <(printf '%s\n' "${@:2}") install -Dm644 /dev/stdin "$1"
}

# guest_copy FOLDER DESTINATION
guest_copy() {
	guest mkdir -p "$2"
	guest_with <(tar -c -C "$1" .) tar -x --no-same-owner --no-overwrite-dir -C "$2"
}
