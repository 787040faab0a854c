# Settings for perfvet. Every key is optional, and each commented value at the margin is its default.
# `perfvet config --verify` checks this file, and `systemctl reload perfvet` applies it.
# Relative paths start at this file's folder.

### Where recordings arrive

#spools:
#  - path: /var/spool/perfvet
#    sort: false
#    uploads: false

# A spool can also set any key from "Where the binaries are" and "What is checked":
#
#   spools:
#     - /var/spool/perfvet
#     - path: /srv/profiles
#       sort: true                              # move into clean/, suspect/, bad/ and so on
#       uploads: true                           # the recordings come from other hosts
#       label_pattern: "{service}/{release}/*"  # labels from a recording's path
#       for: autofdo
#       require: [wrong-image]

### Where the binaries are

# The files that the converter will get. They become the targets, and nothing is used in their place.
#binaries: []

# The roots of the binaries that you will convert with, as for perf --symfs. Another build under
# one of them is an error.
#symfs: []

# Caches laid out like ~/.debug, /usr/lib/debug or debuginfod's. They are searched by build-id.
#buildid_dirs: []

# The kernel image that you will convert with.
#vmlinux:

### What is checked

# Also judge fitness for autofdo, bolt, llvm-profgen or flamegraph.
#for: none

# Globs of the images that matter. With none, all do.
#targets: []

# Globs of the workloads to judge: services, containers or programs. With none, all are judged.
#workloads: []

# All checks are on. `perfvet list` names them, and `perfvet explain CHECK` lists their options.
#checks: {}
#
#   checks:
#     throttled: off
#     lost-records: error
#     callchain-broken:
#       note_severity: warning                  # raise its notes too
#     "kernel-*":
#       severity: note

# Checks whose skip, as for want of a binary, is an error.
#require: []

# Findings that are known and accepted. Match them with globs on check, cause, file, image, host,
# kernel, cpu_model, recorder, arch and labels.
#suppressions: []
#
#   suppressions:
#     - check: branch-from-zero
#       host: "power9-*"
#       reason: These hosts get the fixed kernel in June.
#       until: 2030-06-30

# Added to every finding and summary.
#labels: {}

# Shared objects with more checks. They apply to all spools.
#plugins: []

### Limits

# Cores to use: one for each recording, and any that are left for large ones.
# By default, the usable CPUs up to 8.
#jobs:

# For one recording: time, memory, and disk space for what it unpacks to.
#time_limit: 10min
#memory_limit: 2GiB
#scratch_limit: 64GiB

### The daemon

# Where findings go: journal, text or json, or auto for the journal if there is one.
#sink: auto

# Where the ledger of judged recordings is kept.
#state_dir: /var/lib/perfvet

# A file of metrics for the textfile collector of the Prometheus node exporter.
#metrics_file:

# How long an unfinished recording must be quiet before it is judged as it is.
#settle_time: 30s

# How often the spools are scanned for files that inotify did not announce.
#rescan_interval: 1min

# How often a recording may crash its worker before its verdict is "failed".
#max_attempts: 3

# Journal entries a second, to stay under journald's rate limit. 0 means no pacing.
#journal_rate: 300
