perfvet(1)

# NAME

perfvet - tell which perf.data recordings can be trusted

# SYNOPSIS

*perfvet check* [_OPTIONS_] [_PATH_...]++
*perfvet stacks* [_OPTIONS_] _RECORDING_++
*perfvet inspect* [_OPTIONS_] _PATH_...++
*perfvet watch* [_OPTIONS_]++
*perfvet recheck* [_OPTIONS_] [_PATH_]...++
*perfvet collect* [_OPTIONS_] _RECORDING_ *--into* _DIR_++
*perfvet repair* [_OPTIONS_] _IN_ *-o* _OUT_++
*perfvet report* [_OPTIONS_] [_FILE_]...++
*perfvet list* [_OPTIONS_]++
*perfvet explain* [_OPTIONS_] _CHECK_++
*perfvet config* [_OPTIONS_]

# DESCRIPTION

perfvet checks the samples, call stacks, branch stacks and hardware trace
(Arm CoreSight, Arm SPE and Intel PT) that
*perf-record*(1) wrote, against each other and against the binaries that were
profiled. Each finding has a count, examples and a remedy. A recording's status
is _bad_ if it has an error, _suspect_ if it has a warning, _failed_ if it could
not be checked, _unverified_ if a check was skipped because it lacked something
(usually a binary), and otherwise _clean_.

*perfvet --version* prints the version. Every command takes:

*-h*, *--help*
	List the command's options.

# COMMANDS

## check

Judges files, directory recordings, folders of them, or *-* for standard input.

*--format* _FORMAT_
	*text* (the default), or *json* for JSON Lines.

*--fail-on* _SEVERITY_
	Exit with 1 from *error*, *warning* (the default) or *note*; or *never*.

*-v*, *--verbose*
	Also describe each recording: its events, duration, busiest processes and
	images, and the file that stood for each image.

*--print-passing*
	Print only the paths that pass.

*-0*, *--null*
	End those paths with NUL, for *xargs -0*.

## stacks

Unwinds the call stacks of a recording, and prints them folded, as flame-graph
tools read them. *[cut in* _IMAGE_*]* marks lost callers, *[missing caller]* a
gap, and *[unverified]* a stack that may not be complete. It exits with 1 if the
recording has an error, and with 2 if there is nothing to print.

*-e*, *--event* _NAME_
	The event to show. The default is the one with the most samples.

## inspect

Says whether programs, libraries or all ELF files under a folder, such as an
unpacked container image, can be profiled. Missing frame pointers
(callchain-broken), names (unnamed-samples) and build-ids (build-id-missing) are
warnings. Needed libraries, the distribution's files and the C library inside a
static program get only notes.

*--format* _FORMAT_, *--fail-on* _SEVERITY_
	As for *check*.

*-v*, *--verbose*
	Also show the notes on files that are not yours.

*--own* _GLOB_
	Files that you build, though they lie among the distribution's or are only
	needed. Repeatable.

*--root* _DIR_
	The root filesystem that the paths lie in. The default is the nearest folder
	that has an os-release file or a dynamic linker.

## watch

Gives every recording that arrives in a spool a verdict in the journal. It stays
in the foreground, and is what _perfvet.service_ runs. SIGHUP reloads the
configuration.

## recheck

Has the daemon judge recordings again, for example once their binaries have
come. Each _PATH_ is a recording or a folder in a spool; the default is all.

*--incomplete*
	Only those that failed or had a check skipped.

*--build-id* _ID_
	Only those that were incomplete and lacked this binary. Repeatable.

*--missing-images*
	Queue nothing, but list the build-ids that incomplete recordings lack, each
	with the number of recordings and a path.

## collect

Saves what a recording of this host needs, while its processes still run. Each
sampled binary is taken from its own process's root, even if it has been deleted
or replaced. JIT maps and containers' names go into _RECORDING_.maps. It lists
what it could not get, and then exits with 1.

*--into* _DIR_
	The build-id cache for the binaries, their debug files, the vDSO and
	kallsyms. *check* reads it with *--buildid-dir*.

*--max-size* _SIZE_
	What the cache may hold (4G). The files that were needed longest ago go first.
	The JIT maps may take as much again, up to 1G.

## repair

Writes a copy of _IN_ with bad branch entries and placeholder addresses repaired
and a cut header finished. With *--for* and a converter, the copy is one plain
file that the converter can read, with only the samples of the build
that *--binary* names. Lists the changes, then checks the copy.

*-o*, *--output* _OUT_
	The recording to write.

*--format* _FORMAT_, *--fail-on* _SEVERITY_
	As for *check*.

## report

Sums up the findings of a fleet, and names what the failing recordings have in
common. It reads this machine's journal unless it is given something else.

*-D*, *--directory* _DIR_
	Read collected journals there. Repeatable.

*-i*, *--input* _FILE_
	Read JSON Lines, or *-* for standard input. An operand means the same.

*-S*, *--since* _TIME_, *-U*, *--until* _TIME_
	Such as 2026-03-01, yesterday or -2h.

*--where* _KEY_=_GLOB_
	Only the recordings or workloads that match. _KEY_ is *status*, or anything
	that *--by* takes. Repeatable: every key has to match, by any of its globs.

*--by* _NAME_
	Group by workload, host, kernel, recorder, cpu_model, arch, image, check or
	a label.

*--format* _FORMAT_
	*text* (the default) or *json*.

*--html* _FILE_
	Write a page there, or *-* for standard output.

*--missing-images*
	Only list the build-ids to fetch, busiest first.

*--silent-after* _SPAN_
	When a host counts as silent. The default is five of its usual gaps.

*--top* _N_
	Rows in each list (20), or *all*.

## list

Lists the checks, with their severities as configured.

*--format* _FORMAT_
	*text* (the default), *json*, *markdown*, or *catalog* for *journalctl -x*.

## explain

Says what a check finds, what to do about it, and which options it has.

## config

Prints the settings in force as YAML: the defaults, the file, then the options.

*--verify*
	Only say whether the configuration is valid.

# SHARED OPTIONS

These override *perfvet.yaml*(5), which gives their defaults.

## For check, stacks, inspect, watch, recheck, collect, repair, list, explain and config

*--config* _FILE_
	Read the settings there. _/dev/null_ gives the defaults.

*--plugin* _FILE.so_
	Load more checks. Repeatable.

## For check, stacks, watch, repair, list and config

*--binary* _FILE_
	The file that the converter will get. It becomes the target. Repeatable.

*--symfs* _DIR_
	The root of the binaries that you will convert with. Repeatable.

*--vmlinux* _FILE_
	The kernel image that you will convert with.

*--for* _TOOL_
	Also judge fitness for *autofdo*, *bolt*, *llvm-profgen* or *flamegraph*.

*--target* _GLOB_
	The images that matter. Repeatable.

*--workload* _GLOB_
	Judge only the services, containers or programs with such a name. Repeatable.

*--scratch-limit* _SIZE_
	Disk space for what one recording unpacks to.

## For check, stacks, inspect, watch, repair, list and config

*--buildid-dir* _DIR_
	A cache laid out like _~/.debug_, _/usr/lib/debug_ or debuginfod's. Repeatable.

*--enable* _GLOB_, *--disable* _GLOB_
	Turn checks on or off. Later options override earlier ones.

*--require* _CHECK_
	A skip of this check is an error. Repeatable.

*--label* _NAME_=_VALUE_
	Add a label to every finding and summary.

*-j*, *--jobs* _N_
	Cores to use: one for each recording, and any that are left for large ones.

*--time-limit* _TIME_, *--memory-limit* _SIZE_
	For one recording or ELF file.

## For watch, recheck and config

*--spool* _DIR_
	A folder where recordings arrive. Repeatable.

*--state-dir* _DIR_
	Where the ledger of judged recordings is.

## For watch and config

*--sink* _SINK_
	*journal*, *text*, *json*, or *auto* for the journal if there is one.

*--metrics-file* _FILE_
	Write Prometheus metrics there.

*--settle* _TIME_
	How long an unfinished file must be quiet before it is judged as it is.

*--rescan* _TIME_
	How often the spools are scanned.

# EXIT STATUS

*0*
	No finding is at or above *--fail-on*.

*1*
	Some finding is. A damaged recording is a finding.

*2*
	perfvet was called wrongly, or could not do its job for some input.

# ENVIRONMENT

*TMPDIR*
	Where recordings are unpacked. The default is _/var/tmp_.

*NO_COLOR*
	Turns colour off.

# FILES

_/etc/perfvet/perfvet.yaml_
	The settings, if it exists.

_/var/spool/perfvet_
	The default spool.

_/var/lib/perfvet_
	The daemon's ledger.

_/etc/default/perfvet-record_
	The settings of _perfvet-record.timer_, which records this host every hour.

_/var/cache/perfvet_
	The binaries that the timer has collected. Root's recordings are judged with
	them.

# EXAMPLES

Check that a converter will make a good profile of a recording and a binary:

	perfvet check --for bolt --binary ./myapp perf.data

Have the service judge one, and read the result with its remedies:

	cp perf.data /var/spool/perfvet/++
journalctl -x -t perfvet

# SEE ALSO

*perfvet.yaml*(5), *perf-record*(1), *journalctl*(1), and the manual in
_/usr/share/doc/perfvet_.
