#!/usr/bin/env bats
# Runtimes that make code as they run.

load runtimes

JVM_MAP=(-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit)

@test "Java: one flag cures the stacks, and a map the names" {
	need javac
	javac -d . "$PROGRAMS/Work.java"
	profile -- java Work
	advises callchain-broken -XX:+PreserveFramePointer
	advises unnamed-samples/no-map "${JVM_MAP[*]}"
	named_as_by_perf

	profile -- java -XX:+PreserveFramePointer "${JVM_MAP[@]}" Work
	healthy
	rooted_as_by_perf 'start_thread| main$'
}

@test "Java: jcmd writes the map too, and it counts beside the recording" {
	need javac
	javac -d . "$PROGRAMS/Work.java"
	java -XX:+PreserveFramePointer Work 60 >/dev/null 3>&- &
	java=$!
	echo $java >background
	sleep 2
	profile -p $java -- sleep 1
	advises unnamed-samples/no-map 'jcmd PID Compiler.perfmap'
	jcmd $java Compiler.perfmap
	judge perf.data
	healthy

	mv "/tmp/perf-$java.map" .
	judge perf.data
	summary '.status == "clean" and .named_percent > 95'
}

# About a tenth of Node's stacks break in a C library with no frame pointers, which may be a warning.
healthy_node() {
	jq -es 'all(.[]; .type != "finding" or .severity == "note" or .cause == "no-caller")' findings
	summary '.complete and .named_percent > 95 and .rooted_percent > 75'
	named_as_by_perf
}

@test "Node: --perf-basic-prof cures the names, and another run's map does not" {
	need node
	profile -- node "$PROGRAMS/work.js"
	advises unnamed-samples/no-map --perf-basic-prof
	named_as_by_perf
	mv perf.data first.data
	first=$PID

	profile -- node --perf-basic-prof "$PROGRAMS/work.js"
	healthy_node

	cp "/tmp/perf-$PID.map" "perf-$first.map"
	judge first.data
	advises unnamed-samples/not-in-map 'another run'
}

@test "Node: code that it moves to huge pages is not blamed on the map" {
	need node
	profile -- node --perf-basic-prof --use-largepages=on "$PROGRAMS/work.js"
	summary '.named_percent < 90' || skip 'this Node or this kernel moves no code'
	advises unnamed-samples/anonymous 'huge pages'
	run ! grep 'another run' findings
	silent wrong-image
	named_as_by_perf
}

@test "Node: a jitdump needs -k 1, and then perf inject --jit" {
	need node
	profile -- node --perf-prof "$PROGRAMS/work.js"
	advises unnamed-samples/jitdump-clock 'perf record -k 1'
	run ! perf inject --jit -i perf.data -o injected.data

	profile -k 1 -- node --perf-prof "$PROGRAMS/work.js"
	advises unnamed-samples/jitdump-not-injected 'perf inject --jit'
	perf inject --jit -i perf.data -o injected.data
	judge injected.data
	healthy_node
}

@test "Node: as many DWARF stacks reach main as when perf unwinds them" {
	need node
	profile --call-graph dwarf -F 499 -- node --perf-basic-prof "$PROGRAMS/work.js"
	rooted_as_by_perf 'node::Start|start_thread'
}

@test "Python: -X perf names its functions" {
	"$PYTHON" -c 'import sys; sys.activate_stack_trampoline("perf")' || skip "$PYTHON is older than 3.12"
	profile -- "$PYTHON" "$PROGRAMS/work.py"
	advises unnamed-samples/interpreter '-X perf'

	profile -- "$PYTHON" -X perf "$PROGRAMS/work.py"
	silent unnamed-samples/interpreter
	grep -q py::leaf "/tmp/perf-$PID.map"
	named_as_by_perf
}

@test "Python: stack dumps pass its trampolines only with -X perf_jit and an injection" {
	"$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 13))' || skip "$PYTHON is older than 3.13"
	profile -k 1 --call-graph dwarf,32768 -F 299 -- "$PYTHON" -X perf_jit "$PROGRAMS/work.py"
	advises callchain-broken 'perf inject --jit'
	advises unnamed-samples/interpreter 'perf inject --jit'

	perf inject --jit -i perf.data -o injected.data
	judge injected.data
	healthy
	silent unnamed-samples
	# In an optimised interpreter, main jumps to this and leaves no frame.
	rooted_as_by_perf ' Py_BytesMain$'
}

@test "Python: its stacks are sound only if it was built with frame pointers" {
	need "$PYTHON"
	profile -- "$PYTHON" "$PROGRAMS/work.py"
	if "$PYTHON" -m sysconfig | grep -q '\sCFLAGS = .*-fno-omit-frame-pointer'; then
		summary '.rooted_percent > 90'
	else
		advises callchain-broken 'CFLAGS="-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"'
		profile --call-graph dwarf,32768 -F 499 -- "$PYTHON" "$PROGRAMS/work.py"
		summary '.rooted_percent > 90'
	fi
}

@test ".NET: two variables cure the names" {
	need dotnet
	export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
	version=$(dotnet --version)
	cp "$PROGRAMS/Work.cs" .
	cat >Work.csproj <<-END
		<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
		<OutputType>Exe</OutputType><TargetFramework>net${version%%.*}.0</TargetFramework>
		<UseAppHost>false</UseAppHost><NuGetAudit>false</NuGetAudit>
		</PropertyGroup></Project>
	END
	dotnet build --disable-build-servers --source . -c Release -o out
	profile -- dotnet out/Work.dll
	advises unnamed-samples/memfd DOTNET_EnableWriteXorExecute=0
	advises unnamed-samples/memfd DOTNET_PerfMapEnabled=1

	DOTNET_EnableWriteXorExecute=0 DOTNET_PerfMapEnabled=1 profile -- dotnet out/Work.dll
	silent unnamed-samples/memfd
	summary '.complete and .named_percent > 80'
	named_as_by_perf
}
