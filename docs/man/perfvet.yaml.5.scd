perfvet.yaml(5)

# NAME

perfvet.yaml - settings for perfvet

# SYNOPSIS

_/etc/perfvet/perfvet.yaml_

# DESCRIPTION

Every key is optional, and the options of *perfvet*(1) override the file. An
unknown key is an error. *perfvet config --verify* checks the file, and
*systemctl reload perfvet* applies it.

Durations are written as 200ms, 30s, 5min or 1h 30min, and sizes as 512M or 2GiB.
Relative paths start at the file's folder. A single value stands for a list of
one. Defaults are in parentheses.

# WHAT IS CHECKED

These keys can stand at the top level and in a spool.

*binaries*
	The files that the converter will get. They become the targets, and nothing
	is used in their place.

*symfs*
	The roots of the binaries that you will convert with. Another build under
	one of them is an error.

*buildid_dirs*
	Caches laid out like _~/.debug_, _/usr/lib/debug_ or debuginfod's, which are
	searched by build-id.

*vmlinux*
	The kernel image that you will convert with.

*for* (none)
	Also judge fitness for autofdo, bolt, llvm-profgen or flamegraph.

*targets*
	Globs of the images that matter. With none, all do.

*workloads*
	Globs of the services, containers or programs to judge. With none, all are.

*checks*
	Maps an id or a glob to on, off, a severity, or the keys under CHECKS. Later
	entries override earlier ones. All checks start on.

*require*
	Checks whose skip, as for want of a binary, is an error.

*suppressions*
	Findings that are known and accepted. See SUPPRESSIONS.

*labels*
	Names and values that are added to every finding and summary.

# LIMITS AND PLUG-INS

*plugins*
	Shared objects with more checks.

*jobs*
	Cores to use: one for each recording, and any that are left for large ones.
	By default, the usable CPUs up to 8.

*time_limit* (10min)
	The time for one recording.

*memory_limit* (2GiB)
	The memory for one recording.

*scratch_limit* (64GiB)
	The disk space for what one recording unpacks to.

# THE DAEMON

*spools*
	The folders to watch: paths, or maps with the keys under SPOOLS. By default,
	_/var/spool/perfvet_.

*sink* (auto)
	Where findings go: journal, text, json, or auto for the journal if there is
	one.

*state_dir* (/var/lib/perfvet)
	Where the ledger of judged recordings is kept.

*metrics_file*
	A file for the textfile collector of the Prometheus node exporter.

*settle_time* (30s)
	How long an unfinished recording must be quiet before it is judged as it is.

*rescan_interval* (1min)
	How often the spools are scanned for files that inotify did not announce.

*max_attempts* (3)
	How often a recording may crash its worker before its verdict is failed.

*journal_rate* (300)
	Journal entries a second. 0 means no pacing.

# SPOOLS

A spool starts from the top-level settings. Its checks, require, labels and
suppressions add to them, and its other keys replace them.

*path*
	The folder. Required.

*sort* (false)
	Move each recording into _clean_, _unverified_, _suspect_, _bad_ or _failed_.

*uploads* (false)
	The recordings come from other hosts. One that names no host is then not taken
	to be from this one.

*label_pattern*
	Takes labels from a recording's path, as in "{service}/{release}/\*".

# CHECKS

Besides the options that *perfvet explain* lists for it, every check has:

*enabled*
	Whether it runs.

*severity*
	error, warning or note. It applies to the check's errors and warnings, and to
	its notes only if the check's own severity is note.

*note_severity*
	error, warning or note. It applies to the check's notes.

Turning off or suppressing a check that this version lacks is only a warning.

# SUPPRESSIONS

A suppression hides the findings that match all of its globs. They change neither
the verdict nor the exit status.

*check*, *cause*, *host*, *kernel*, *cpu_model*, *recorder*, *arch*
	Globs on the finding's fields of those names.

*file*, *image*
	Globs on the absolute path, or on its last components.

*workload*
	A glob on the name of the workload, or on its last components.

*labels*
	A glob for each label named.

*reason*
	Why the finding is accepted. Required.

*until*
	The last day on which it applies, as YYYY-MM-DD in UTC.

# EXAMPLE

```
buildid_dirs: [/srv/symbols]
checks:
  throttled: off
  wrong-image:
    min_verified_percent: 90
spools:
  - /var/spool/perfvet
  - path: /srv/profiles
    sort: true
    for: autofdo
    require: [wrong-image]
suppressions:
  - check: branch-from-zero
    host: "power9-*"
    reason: These hosts await a fixed kernel.
```

# SEE ALSO

*perfvet*(1), and _/usr/share/doc/perfvet/docs/configuration.md_.
