#!/usr/bin/env bats
# Containers' names get from the runtimes' files into the verdict. The files are in a private /var.
# shellcheck disable=SC2034,SC2154 # collect.bash shares the variables

load collect

setup_file() {
	make_programs
}

setup() {
	collect_setup
	namespace_setup
	in_namespace mount -t tmpfs tmpfs /var/lib
	CGROUPS=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET || true)
	[[ -w $CGROUPS ]] || skip 'no cgroup may be made here'
	OWN=perfvet-test-$$
	AS=("${NAMESPACE[@]}")
}

teardown() {
	stop_programs
	journald_teardown
	[[ ! -d ${CGROUPS-}/${OWN-} || -z ${OWN-} ]] || wait_until find "$CGROUPS/$OWN" -depth -type d -delete
}

id_of() {
	sha256sum <<<"$1" | cut -c 1-64
}

start_in() {
	start "$MADE/cart"
	mkdir -p "$CGROUPS/$OWN/$1"
	echo "$PID" >"$CGROUPS/$OWN/$1/cgroup.procs"
}

# put FILE TEXT
put() {
	in_namespace install -D -m 644 /dev/stdin "$1" <<<"$2"
}

workloads() {
	"$PERFVET" check --config /dev/null --format json --buildid-dir cache perf.data |
		jq -r 'select(.type == "summary") | [.workloads[].name] | sort | join(" ")'
}

@test "Kubernetes, Docker and Podman name their containers, and the others go by their program" {
	long_pod=$(printf 'p%.0s' {1..220})
	start_in "kubepods/besteffort/pod1234/$(id_of cart)"
	put "/var/log/containers/web-5d9c-x2_shop_cart-api-$(id_of cart).log" ''
	start_in "kubepods.slice/cri-containerd-$(id_of cut).scope"
	put "/var/log/containers/${long_pod}_shop_cut-$(id_of cut | cut -c 1-21).log" ''
	start_in "system.slice/docker-$(id_of db).scope"
	put "/var/lib/docker/containers/$(id_of db)/config.v2.json" '{"State":{},"Name":"/db"}'
	start_in "machine.slice/libpod-$(id_of queue).scope/container"
	put /var/lib/containers/storage/overlay-containers/containers.json '[7, {"id": 7, "names": 7}]'
	put /var/lib/containers/storage/overlay-containers/volatile-containers.json \
		"[{\"id\":\"$(id_of other)\",\"names\":[\"other\"]},{\"id\":\"$(id_of queue)\",\"names\":[\"queue\"]}]"
	start_in "system.slice/docker-$(id_of damaged).scope"
	put "/var/lib/docker/containers/$(id_of damaged)/config.v2.json" '{"Name":'
	SAMPLE_SECONDS=1 sample --buildid-mmap --all-cgroups -F 8000 || skip 'perf cannot record cgroups here'
	[[ $(workloads) != *db* ]]

	collect 1
	like "$output" "not saved: the name of the container $(id_of damaged | cut -c 1-12): *4 container names"
	[[ $(workloads) == "$MADE/cart db queue shop/cart-api shop/cut" ]]
}

@test "a user's Podman names her containers, from files that she may read" {
	start_in "user.slice/user-$ALICE.slice/user@$ALICE.service/user.slice/libpod-$(id_of hers).scope"
	put /run/passwd "alice:x:$ALICE:$ALICE::/var/lib/alice:/bin/sh"
	in_namespace mount --bind /run/passwd /etc/passwd
	list=/var/lib/alice/.local/share/containers/storage/vfs-containers/containers.json
	put $list "[{\"id\":\"$(id_of hers)\",\"names\":[\"notebook\"]}]"
	in_namespace chmod 600 $list
	sample --buildid-mmap --all-cgroups || skip 'perf cannot record cgroups here'
	collect 1

	in_namespace chown "$ALICE" $list
	collect 0
	[[ $(workloads) == notebook ]]
}
