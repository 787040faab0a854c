# From preprocessed headers, writes a program that prints their layout and constants.

function show(expression) {
	printf "\tprintf(\"%s %%llu\\n\", (unsigned long long)(%s));\n", expression, expression
}

function show_member(declaration, words, name) {
	sub(/\)\(.*|\[.*/, "", declaration)
	name = words[split(declaration, words, /[^a-z0-9_]+/)]
	show("offsetof(" structure ", " name ")")
	show("sizeof(((" structure " *)0)->" name ")")
}

BEGIN {
	print "#include \"headers.h\"\n#include <stdio.h>\nint main(void)\n{"
	# These are the elements of arrays.
	show("sizeof(struct pv_branch)")
	show("sizeof(struct pv_join)")
	show("sizeof(struct pv_option)")
	show("sizeof(struct pv_tally)")
}

/^#define PV_[A-Z_]+ / && $2 != "PV_EXPORT" { show($2) }
/^[ \t]+PV_[A-Z0-9_]+( =.*)?,$/ { sub(/,/, "", $1); show($1) }
/^}/ { structure = "" }

structure {
	pending = pending $0
	if (sub(/;$/, "", pending)) {
		show_member(pending)
		pending = ""
	}
}

/^struct pv_[a-z_]+ [{]/ { structure = $1 " " $2 }

END { print "\treturn 0;\n}" }
