# Runs the real converters, and compares their profiles.

HERE=$(dirname "${BASH_SOURCE[0]}")
PATH=/usr/lib/llvm-19/bin:$PATH

# Logs what the program does in PROGRAM.log.
emulate() {
	qemu-x86_64 -d page,exec,nochain -D "$1.log" "$@" >/dev/null
}

# The two compilers' text formats nest inlined functions by indentation.
flatten_nested() {
	awk '{
		depth = match($0, /[^ ]/)
		split($0, fields, /: */)
		path[depth] = fields[1]
		sub(/ total$/, "", path[depth])
		if (depth == 1 || $2 !~ /^[0-9]+$/)
			next
		key = ""
		for (i = 1; i <= depth; i++)
			key = key "/" path[i]
		gsub(/ /, "", key)
		print key, $2
	}'
}

# convert TOOL RECORDING BINARY: prints "PLACE COUNT" lines, or nothing if the converter fails.
convert() {
	local profile=$BATS_TEST_TMPDIR/profile log=$BATS_TEST_TMPDIR/converter.log

	rm -f "$profile"
	case $1 in
	bolt)
		perf2bolt -p "$2" -o "$profile" "$3" &>"$log" || return 0
		awk 'NF == 8 && $1 && $4 { print $2 "+" $3 ">" $5 "+" $6, $8 }' "$profile"
		;;
	llvm-profgen)
		llvm-profgen --perfdata="$2" --binary="$3" --format=text --output="$profile" \
			--show-density &>"$log" || return 0
		flatten_nested <"$profile"
		;;
	autofdo)
		create_gcov --profile="$2" --binary="$3" --gcov="$profile" -gcov_version=1 &>"$log" ||
			return 0
		dump_gcov -gcov_version=1 "$profile" 2>/dev/null | flatten_nested
		;;
	esac
}

# overlap PROFILE SOUND: the counts that the two share, in whole percent of the larger total. A
# profile that lacks samples therefore falls short, as does one that has false ones.
overlap() {
	awk 'FILENAME == ARGV[1] { a[$1] += $2; total_a += $2; next }
		{ b[$1] += $2; total_b += $2 }
		END {
			for (key in a)
				shared += a[key] < b[key] ? a[key] : b[key]
			print total_b ? int(100 * shared / (total_a > total_b ? total_a : total_b)) : 0
		}' "$1" "$2"
}

judge() {
	"$PERFVET" check --config /dev/null --format json --for "$1" --binary "$3" "$2"
}

generate_program() {
	"$HERE/generate-program" "$@"
}
