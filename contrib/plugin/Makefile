# Builds the example against an installed perfvet. In the source tree, add PERFVET_CFLAGS=-I../../include.
CFLAGS ?= -O2 -g -Wall -Wextra
PERFVET_CFLAGS ?= $(shell pkg-config --cflags perfvet)

unreleased_code.so: unreleased_code.c
	$(CC) -shared -fPIC $(PERFVET_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

.PHONY: clean
clean:
	$(RM) unreleased_code.so
