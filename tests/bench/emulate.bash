# shellcheck shell=bash
# Runs the workload under QEMU, with a log of every instruction. Source bench.bash first.

# emulate ARCH FOLDER FLAG...: leaves `workload` and its `log` in FOLDER.
emulate() {
	local arch=$1 folder=$2 one_instruction_per_block=-singlestep cpu=cortex-a72
	shift 2

	need "$arch-linux-gnu-gcc" "gcc-${arch/_/-}-linux-gnu"
	need "qemu-$arch" qemu-user
	if "qemu-$arch" -h | grep -e -one-insn-per-tb >/dev/null; then
		one_instruction_per_block=-one-insn-per-tb
	fi
	[[ $arch == aarch64 ]] || cpu=Nehalem

	"$arch-linux-gnu-gcc" "$@" -o "$folder/workload" "$(dirname "$0")/workload.c" -lm
	env -i "$(command -v "qemu-$arch")" -cpu "$cpu" "$one_instruction_per_block" -d exec,nochain \
		-D "$folder/log" "$folder/workload" >/dev/null 2>"$folder/maps"
}

# emulate_x86 FOLDER FLAG...: the same, and `maps` has the mappings of the process.
emulate_x86() {
	emulate x86_64 "$@" "$(dirname "$0")/print_maps.c"
}
