#include <glib.h>

#include "process/cgroup_owner.h"
#include "support/test.h"

#define ID "4c0e1f7d92ab35c86e07d1b9a4f3c25d8e6b7a091c2d3e4f5a6b7c8d9e0f1a2b"
#define OUTER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define POD "2c48913c_b29f_11e7_9350_020968147796"

static void expect_owner(const char *path, enum cgroup_owner_kind kind, const char *name)
{
	const struct cgroup_owner owner = cgroup_owner_of(path);

	if (owner.kind != kind || g_strcmp0(owner.name, name) != 0)
		fail_msg("%s is %s, of kind %d", path, owner.name ?: "nobody's", owner.kind);
	g_free(owner.name);
}

TEST(services_and_machines_have_names_that_outlast_a_restart)
{
	static const char *const rows[][2] = {
		{ "/system.slice/search.service", "search.service" },
		{ "/system.slice/search.service/payload/system.slice/cron.service",
		  "search.service" },
		{ "/../../system.slice/search.service", "search.service" },
		{ "/system.slice/_cpu.service", "cpu.service" },
		{ "/system.slice/system-postgresql.slice/postgresql@15-main.service",
		  "postgresql@15-main.service" },
		{ "/system.slice/system-worker.slice/worker@3.service", "worker@3.service" },
		{ "/system.slice/system-sshd.slice/sshd@7-10.0.0.1:22-10.0.0.2:50514.service",
		  "sshd@.service" },
		{ "/system.slice/systemd-coredump@0-1234-0.service", "systemd-coredump@.service" },
		{ "/user.slice/user-1000.slice/user@1000.service/app.slice/sync.service",
		  "sync.service" },
		{ "/user.slice/user-1000.slice/user@1000.service/app.slice/app-kate@0123456789abcdef0123456789abcdef.service",
		  "app-kate@.service" },
		{ "/machine.slice/systemd-nspawn@cart.service/payload",
		  "systemd-nspawn@cart.service" },
		{ "/machine.slice/machine-cart\\x2d2.scope/payload/system.slice/a.service",
		  "cart-2" },
		{ "/machine.slice/cart.scope/payload", "cart" },
		{ "/machine.slice/machine-qemu\\x2d12\\x2ddb.scope/libvirt/vcpu0", "db" },
		{ "/lxc.payload.web/system.slice/nginx.service", "web" },
		{ "/lxc/web", "web" },
		{ "/system.slice/web.service/libpod-payload-" ID, "web.service" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		expect_owner(rows[i][0], CGROUP_NAMED, rows[i][1]);
}

TEST(every_runtime_and_cgroup_driver_gives_the_id_of_the_container)
{
	static const char *const paths[] = {
		"/docker/" ID,
		"/system.slice/docker-" ID ".scope",
		"/system.slice/docker-" ID ".scope/system.slice/nginx.service",
		"/machine.slice/libpod-" ID ".scope/container",
		"/libpod_parent/libpod-" ID,
		"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope",
		"/kubepods/besteffort/pod2c48913c-b29f-11e7-9350-020968147796/" ID,
		"/kubepods/burstable/pod0123456789abcdef0123456789abcdef/" ID,
		"/kubepods.slice/kubepods-pod" POD ".slice/crio-" ID ".scope",
		"/kubepods.slice/kubepods-pod" POD ".slice/cri-containerd-" ID ".scope",
		"/system.slice/containerd.service/kubepods-pod" POD ".slice:cri-containerd:" ID,
		"/docker/" OUTER "/kubepods/pod" POD "/" ID,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		expect_owner(paths[i], CGROUP_CONTAINER, ID);
}

TEST(sessions_and_passing_units_belong_to_nobody)
{
	static const char *const paths[] = {
		"",
		"/",
		"/init.scope",
		"/lxc/",
		"/machine.slice/.scope",
		"/user.slice/user-1000.slice/session-4.scope",
		"/user.slice/user-1000.slice/user@1000.service/init.scope",
		"/system.slice/run-u17.service",
		"/system.slice/run-r0123456789abcdef0123456789abcdef.service",
		"/system.slice/run-p812-i813.service",
		"/system.slice/slurmstepd.scope/job_7/step_0",
		("/machine.slice/libpod-conmon-" ID ".scope"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		expect_owner(paths[i], CGROUP_ANONYMOUS, NULL);
}
