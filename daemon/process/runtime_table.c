/* Every remedy that depends on the runtime. `make test-runtimes` tries them on the real ones. */
#include "process/runtime.h"

#define NATIVE_SYMBOLS "Link without -s, and do not strip the file."
#define NATIVE_BUILD_ID "Link with -Wl,--build-id."
#define ANONYMOUS_MEMORY "Have the runtime keep its code in anonymous memory."
#define NO_FRAME_POINTERS \
	"perfvet knows no switch that gives that code frame pointers, so read it as a flat profile."

/* A runtime that makes code as it runs, and is itself a native program. */
#define MAKES_CODE(which, title) \
	.kind = (which), .name = (title), .makes_code = true, .symbol_remedy = NATIVE_SYMBOLS
#define JIT(which, title) MAKES_CODE(which, title), .build_id_remedy = NATIVE_BUILD_ID

static const struct pv_runtime runtimes[] = {
	[PV_RUNTIME_NATIVE] = {
		.kind = PV_RUNTIME_NATIVE,
		.name = "the program",
		.frame_pointer_remedy = "Compile with -fno-omit-frame-pointer.",
		.perf_map_remedy = "Have whatever makes the code write /tmp/perf-PID.map, with a "
				   "line \"START SIZE NAME\" in hexadecimal for each function.",
		.memfd_remedy = ANONYMOUS_MEMORY,
		.symbol_remedy = NATIVE_SYMBOLS,
		.build_id_remedy = NATIVE_BUILD_ID,
	},
	[PV_RUNTIME_JVM] = {
		JIT(PV_RUNTIME_JVM, "the JVM"),
		.frame_pointer_remedy = "Run java with -XX:+PreserveFramePointer.",
		.perf_map_remedy = "Run `jcmd PID Compiler.perfmap` after recording, or run "
				   "java with -XX:+UnlockDiagnosticVMOptions "
				   "-XX:+DumpPerfMapAtExit (JDK 17 or later).",
		.memfd_remedy = ANONYMOUS_MEMORY,
	},
	[PV_RUNTIME_NODE] = {
		JIT(PV_RUNTIME_NODE, "Node"),
		.frame_pointer_remedy = "Node's compiled JavaScript always has frame pointers, so "
					"record with --call-graph fp.",
		.perf_map_remedy = "Run node with --perf-basic-prof.",
		.memfd_remedy = ANONYMOUS_MEMORY,
	},
	[PV_RUNTIME_CPYTHON] = {
		MAKES_CODE(PV_RUNTIME_CPYTHON, "Python"),
		.frame_pointer_remedy = "Use a Python that was built with "
					"CFLAGS=\"-fno-omit-frame-pointer "
					"-mno-omit-leaf-frame-pointer\".",
		.perf_map_remedy = "Run python with -X perf (3.12 or later).",
		.memfd_remedy = ANONYMOUS_MEMORY,
		.build_id_remedy = "Build Python with LDFLAGS=-Wl,--build-id.",
	},
	[PV_RUNTIME_DOTNET] = {
		JIT(PV_RUNTIME_DOTNET, ".NET"),
		.frame_pointer_remedy = "The code that .NET compiles has frame pointers, so record "
					"with --call-graph fp.",
		.perf_map_remedy = "Run it with DOTNET_PerfMapEnabled=1.",
		.memfd_remedy = "Run it with DOTNET_EnableWriteXorExecute=0.",
	},
	[PV_RUNTIME_GO] = {
		.kind = PV_RUNTIME_GO,
		.name = "Go",
		.frame_pointer_remedy = "Go keeps frame pointers, so record with --call-graph fp. "
					"Build any C code with "
					"CGO_CFLAGS=\"-O2 -fno-omit-frame-pointer\".",
		.perf_map_remedy = "Have whatever makes the code write /tmp/perf-PID.map.",
		.memfd_remedy = ANONYMOUS_MEMORY,
		.symbol_remedy = "Build without -s in -ldflags, and do not strip the file.",
		.build_id_remedy = "Build with -ldflags=\"-B gobuildid\" (Go 1.22 or later).",
	},
	[PV_RUNTIME_RUST] = {
		.kind = PV_RUNTIME_RUST,
		.name = "Rust",
		.frame_pointer_remedy = "Build with RUSTFLAGS=\"-C force-frame-pointers=yes\".",
		.perf_map_remedy = "Have whatever makes the code write /tmp/perf-PID.map.",
		.memfd_remedy = ANONYMOUS_MEMORY,
		.symbol_remedy = "Build with strip = false in the profile in Cargo.toml.",
		.build_id_remedy = "Build with RUSTFLAGS=\"-C link-arg=-Wl,--build-id\".",
	},
	[PV_RUNTIME_ERLANG] = {
		JIT(PV_RUNTIME_ERLANG, "Erlang"),
		.frame_pointer_remedy = "Run erl with +JPperf map (OTP 25 or later).",
		.perf_map_remedy = "Run erl with +JPperf map (OTP 25 or later).",
		.memfd_remedy = "Erlang uses a memfd unless it is told to support perf.",
	},
	[PV_RUNTIME_POSTGRESQL] = {
		JIT(PV_RUNTIME_POSTGRESQL, "PostgreSQL's JIT"),
		.frame_pointer_remedy = NO_FRAME_POINTERS,
		.perf_map_remedy = "Start PostgreSQL with jit_profiling_support=on, record with "
				   "`perf record -k 1`, and then run `perf inject --jit -i FILE -o NEW`.",
		.memfd_remedy = ANONYMOUS_MEMORY,
	},
	[PV_RUNTIME_PHP] = {
		JIT(PV_RUNTIME_PHP, "PHP's JIT"),
		.frame_pointer_remedy = NO_FRAME_POINTERS,
		.perf_map_remedy = "Run php with -d opcache.jit_debug=0x10.",
		.memfd_remedy = ANONYMOUS_MEMORY,
	},
	[PV_RUNTIME_LUAJIT] = {
		JIT(PV_RUNTIME_LUAJIT, "LuaJIT"),
		.frame_pointer_remedy = NO_FRAME_POINTERS,
		.perf_map_remedy = "Build LuaJIT with XCFLAGS=-DLUAJIT_USE_PERFTOOLS.",
		.memfd_remedy = ANONYMOUS_MEMORY,
	},
};

const struct pv_runtime *runtime_of_kind(enum pv_runtime_kind kind)
{
	return &runtimes[kind];
}
