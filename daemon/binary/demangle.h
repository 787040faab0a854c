/* C++ and Rust symbols as people write them. A symbol is untrusted, so only workers call this. */
#ifndef PERFVET_BINARY_DEMANGLE_H
#define PERFVET_BINARY_DEMANGLE_H

/*
 * Leaves out the parameters, as perf does, and cuts a very long name short. NULL if the symbol is
 * not mangled. Free it.
 */
char *demangle(const char *symbol);

#endif
