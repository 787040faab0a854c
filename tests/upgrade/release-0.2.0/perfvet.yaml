plugins: ["/srv/unreleased_code.so"]
jobs: 2
time_limit: 5min
memory_limit: 1GiB
scratch_limit: 8GiB
state_dir: "/srv/state"
sink: auto
metrics_file: "/srv/metrics.prom"
settle_time: 200ms
rescan_interval: 1h
max_attempts: 2
journal_rate: 100
binaries: []
symfs: ["/srv/root"]
buildid_dirs: ["/srv/symbols"]
for: none
targets: []
labels:
  fleet: "demo"
checks:
  anonymous-hot-code:
    enabled: true
    # severity: warning
    min_percent: 20
  aux-data-loss:
    enabled: true
    # severity: warning
    warning_percent: 10
    min_count: 3
  backwards-address:
    enabled: true
    # severity: error
    warning_percent: 1
    error_percent: 5
    min_count: 10
  binary-unsuitable:
    enabled: true
    # severity: warning
    min_percent: 50
    old_autofdo: true
  branch-filter-unsuitable:
    enabled: true
    # severity: warning
  branch-flags-endian:
    enabled: true
    # severity: error
    error_percent: 90
    min_count: 32
  branch-from-zero:
    enabled: true
    # severity: warning
  branch-stack-missing:
    enabled: true
    # severity: warning
    note_percent: 2
    warning_percent: 50
  build-id-missing:
    enabled: true
    # severity: note
    note_percent: 10
  callchain-broken:
    enabled: true
    # severity: warning
    min_percent: 10
    min_count: 10
    warning_percent: 50
  callchain-missing:
    enabled: true
    # severity: warning
  consumer-cannot-read:
    enabled: true
    # severity: warning
    bolt_version: 19
    one_entry_percent: 50
    forked_percent: 5
  coresight-metadata-inconsistent:
    enabled: true
    # severity: warning
  counters-multiplexed:
    enabled: true
    # severity: note
    min_running_percent: 90
  deadbeef-address:
    enabled: true
    # severity: warning
  duplicated-top-entry:
    enabled: true
    # severity: note
  image-changed-during-recording:
    enabled: true
    # severity: warning
    warning_percent: 1
  impossible-forward-range:
    enabled: true
    # severity: warning
    warning_percent: 1
    min_count: 10
  kernel-address-in-user-profile:
    enabled: true
    # severity: note
    ip_note_percent: 1
    ip_warning_percent: 20
    warning_percent: 5
  kernel-map-hidden:
    enabled: true
    # severity: warning
    min_percent: 5
  kernel-trace-without-kcore:
    enabled: true
    # severity: warning
  lost-records:
    enabled: true
    severity: error
    warning_percent: 5
    min_count: 10
  malformed-file:
    enabled: true
    # severity: error
    spe_warning_percent: 1
    trace_warning_percent: 25
  no-samples:
    enabled: true
    # severity: warning
    bolt_foreign_percent: 50
  period-outlier:
    enabled: true
    # severity: warning
    min_percent: 50
  pid-namespace-hidden:
    enabled: true
    # severity: warning
    note_percent: 1
    warning_percent: 5
  proc-map-timeout:
    enabled: true
    # severity: warning
  same-binary-many-bases:
    enabled: true
    # severity: warning
    warning_percent: 5
  several-events:
    enabled: true
    # severity: warning
    warning_percent: 55
  stack-truncated:
    enabled: true
    # severity: warning
    min_percent: 5
    warning_percent: 50
  target-ambiguous:
    enabled: true
    # severity: warning
    warning_percent: 1
  throttled:
    enabled: false
    # severity: warning
    note_severity: warning
    min_count: 5
    warning_percent: 5
  timestamp-overflow:
    enabled: true
    # severity: warning
  too-few-samples:
    enabled: true
    # severity: note
    min_density: 50
    bolt_min_density: 60
    converter_samples: 10000
    flamegraph_samples: 1000
    min_samples: 20
  truncated-file:
    enabled: true
    # severity: error
  unmapped-samples:
    enabled: true
    # severity: warning
    note_percent: 1
    warning_percent: 5
    autofdo_mapped_percent: 95
  unnamed-samples:
    enabled: true
    # severity: warning
    min_percent: 10
  unreleased-code:
    enabled: true
    severity: note
    paths: "/opt/demo/*"
    min_percent: 2.5
  wrong-image:
    enabled: true
    # severity: error
    min_verified_percent: 50
  zero-timestamp:
    enabled: true
    # severity: error
    min_syncs: 4
require: []
suppressions:
  - reason: "The fixed kernel is due in June."
    check: "branch-from-zero"
    cause: "*"
    file: "canary/*"
    image: "*"
    host: "power9-*"
    kernel: "5.*"
    recorder: "*"
    cpu_model: "POWER*"
    arch: "ppc*"
    labels:
      service: "web"
    until: "2030-06-30"
spools:
  - path: "/srv/spool"
    sort: true
    uploads: false
    label_pattern: "{service}/{release}/*"
    binaries: []
    symfs: ["/srv/root"]
    buildid_dirs: ["/srv/symbols"]
    for: none
    targets: []
    labels:
      fleet: "demo"
    require: []
  - path: "/srv/uploads"
    sort: false
    uploads: true
    binaries: ["/srv/server"]
    symfs: ["/srv/root"]
    buildid_dirs: ["/srv/symbols"]
    vmlinux: "/srv/vmlinux"
    for: autofdo
    targets: ["server"]
    labels:
      fleet: "demo"
    require: ["wrong-image"]
