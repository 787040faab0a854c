/*
 * Opens what `perfvet collect` may see of the running host. A worker asks for these by name, under
 * IMAGE_ROOT_LIVE:
 *
 *   PID/stat, PID/status, PID/maps    as in /proc. PID may be "self"
 *   PID/exe, PID/map_files/START-END  a mapped ELF file, even one that has been deleted
 *   PID/root/PATH                     an ELF file or /tmp/perf-N.map, as that process sees it
 *   vdso, kallsyms, notes, release    of the running kernel
 *   kubelet                           the names in /var/log/containers, one a line
 *   docker/ID                         Docker's description of that container
 *   podman/UID/N                      one of the user's lists of containers; -ERANGE past the last
 */
#ifndef PERFVET_INPUT_LIVE_HOST_H
#define PERFVET_INPUT_LIVE_HOST_H

/* Returns a descriptor of a regular file, or a negative errno. */
int live_host_open(const char *name);

#endif
