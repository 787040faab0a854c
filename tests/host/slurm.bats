#!/usr/bin/env bats
# check-shard as a job array, under a Slurm of one node. `make slurm-trial` runs this in namespaces
# of its own, so the only network is loopback and every daemon ends with the test.

bats_require_minimum_version 1.5.0
load ../spool/daemon.bash

export POLL_SECONDS=0.5 WAIT_SECONDS=120

start_slurm() {
	ip link set lo up
	# Slurm resolves with AI_ADDRCONFIG, to which 127.0.0.1 alone is no network.
	ip address add 127.0.0.2/8 dev lo
	hostname localhost
	mount -t tmpfs -o mode=755 tmpfs /run
	mkdir /run/{munge,slurmctld,slurmd}
	mungekey --create --keyfile /run/munge/key
	munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed 3>&-

	export SLURM_CONF=$PWD/slurm.conf
	cat >slurm.conf <<-EOT
		ClusterName=trial
		SlurmctldHost=localhost(127.0.0.1)
		SlurmUser=root
		StateSaveLocation=/run/slurmctld
		SlurmdSpoolDir=/run/slurmd
		SlurmctldPidFile=/run/slurmctld/pid
		SlurmdPidFile=/run/slurmd/pid
		ProctrackType=proctrack/linuxproc
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SlurmdParameters=config_overrides
		NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
		PartitionName=all Nodes=localhost Default=YES
	EOT
	slurmctld -D >slurmctld.log 2>&1 3>&- &
	slurmd -D >slurmd.log 2>&1 3>&- &
	wait_until node_is_idle
}

node_is_idle() {
	[[ $(sinfo --noheader --format %T) == idle ]]
}

setup() {
	[[ $(ip -brief link) != *$'\n'* ]] || { echo 'run this with make slurm-trial' && false; }
	make_recordings
	make_trouble_plugin
	cd "$BATS_TEST_TMPDIR" || return
	start_slurm
}

teardown() {
	squeue --array --states all
	tail ./*.log ./*.out
}

# The line of docs/fleet.md, with a plug-in that holds up the recording stall.data.
submit() {
	sbatch --parsable --array 0-3 "$@" --wrap "$BATS_TEST_DIRNAME/../../contrib/fleet/check-shard \
		\$SLURM_ARRAY_TASK_ID 4 backlog.list results --config /dev/null --plugin $MADE/trouble.so"
}

states_are() {
	[[ $(squeue --noheader --array --states all --jobs "$1" --format '%K %T' |
		sort -n | cut -d ' ' -f 2 | xargs) == "$2" ]]
}

summaries_of() {
	jq -c 'select(.type == "summary") | [.file, .status]' "$@" | sort
}

@test "a killed task leaves no result, and the same array again checks only its share" {
	local job task number kinds=(clean suspect bad)

	mkdir archive
	for number in {10..21}; do
		cp "$MADE/${kinds[number % 3]}.data" "archive/$number.data"
	done
	# The last of task 2's three, so that the task is killed with part of its work done.
	cp "$MADE/stall.data" archive/20.data
	find "$PWD/archive" -name '*.data' -prune | sort >backlog.list

	job=$(submit)
	wait_until states_are "$job" 'COMPLETED COMPLETED RUNNING COMPLETED'
	wait_until grep -rq archive/16.data results
	# As when memory runs out. scancel would give the task time to tidy up.
	task=$(squeue --noheader --jobs "${job}_2" --format %A)
	scontrol listpids "$task" | awk 'NR > 1 { print $1 }' | sort -n | xargs kill -KILL
	wait_until states_are "$job" 'COMPLETED COMPLETED FAILED COMPLETED'
	[ "$(ls results)" = "$(printf '%s-of-4.jsonl\n' 0 1 3)" ]
	finished=$(stat -c '%i %y' results/*)

	cp "$MADE/bad.data" archive/20.data
	submit --wait
	[ "$(stat -c '%i %y' results/[013]-*)" = "$finished" ]
	"$PERFVET" check --config /dev/null --format json --fail-on never "$PWD"/archive/* >alone.jsonl
	[ "$(summaries_of results/*.jsonl | wc -l)" = 12 ]
	diff <(summaries_of alone.jsonl) <(summaries_of results/*.jsonl)
	diff <("$PERFVET" report --format json alone.jsonl | jq .totals) \
		<("$PERFVET" report --format json results/*.jsonl | jq .totals)
}
