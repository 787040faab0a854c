# make install|uninstall [DESTDIR=...] [prefix=...]   see docs/install.md
# make deb [DEB_FLAGS=...]                            a Debian package, in $(BUILD)/deb

PREFIX ?= /usr/local
prefix ?= $(PREFIX)
exec_prefix ?= $(prefix)
bindir ?= $(exec_prefix)/bin
libexecdir ?= $(exec_prefix)/libexec
includedir ?= $(prefix)/include
datarootdir ?= $(prefix)/share
datadir ?= $(datarootdir)
mandir ?= $(datarootdir)/man
docdir ?= $(datarootdir)/doc/perfvet
sysconfdir ?= $(if $(filter /usr /usr/local,$(prefix:%/=%)),,$(prefix:%/=%))/etc
pkgconfigdir ?= $(datadir)/pkgconfig
completiondir ?= $(datadir)/bash-completion/completions
systemdunitdir ?= $(prefix)/lib/systemd/system
presetdir ?= $(systemdunitdir)-preset
catalogdir ?= $(prefix)/lib/systemd/catalog
sysusersdir ?= $(prefix)/lib/sysusers.d
tmpfilesdir ?= $(prefix)/lib/tmpfiles.d

INSTALL ?= install
INSTALL_PROGRAM ?= $(INSTALL)
INSTALL_DATA ?= $(INSTALL) -m 644
SCDOC ?= scdoc
# The catalog is printed by the program. After a cross build, this runs it.
EMULATOR ?=

HEADERS := $(wildcard include/perfvet/*.h)
DOCUMENTS := $(wildcard README.md docs/*.md docs/dev/*.md)
EXAMPLES = $(shell find configs $(addprefix contrib/,container debuginfod fetch-images fleet plugin \
	prometheus record) \
	-type f ! -name '*.so')

TO_PROGRAM = "$(DESTDIR)$(bindir)/perfvet"
TO_HEADERS = "$(DESTDIR)$(includedir)/perfvet"
TO_PKGCONFIG = "$(DESTDIR)$(pkgconfigdir)/perfvet.pc"
TO_COMPLETION = "$(DESTDIR)$(completiondir)/perfvet"
TO_MAN1 = "$(DESTDIR)$(mandir)/man1/perfvet.1"
TO_MAN5 = "$(DESTDIR)$(mandir)/man5/perfvet.yaml.5"
TO_DOCS = "$(DESTDIR)$(docdir)"
TO_UNIT = "$(DESTDIR)$(systemdunitdir)/perfvet.service"
TO_CATALOG = "$(DESTDIR)$(catalogdir)/perfvet.catalog"
TO_SYSUSERS = "$(DESTDIR)$(sysusersdir)/perfvet.conf"
TO_TMPFILES = "$(DESTDIR)$(tmpfilesdir)/perfvet.conf"
TO_CONFIG = "$(DESTDIR)$(CONFIG_FILE)"
TO_RECORDER = "$(DESTDIR)$(libexecdir)/perfvet/perfvet-record"
TO_RECORD_UNIT = "$(DESTDIR)$(systemdunitdir)/perfvet-record.service"
TO_RECORD_TIMER = "$(DESTDIR)$(systemdunitdir)/perfvet-record.timer"
TO_RECORD_PRESET = "$(DESTDIR)$(presetdir)/80-perfvet.preset"
TO_RECORD_CONFIG = "$(DESTDIR)$(sysconfdir:%/=%)/default/perfvet-record"

# The program looks in /etc alone, so the unit has to name a file that is anywhere else.
CONFIG_FILE = $(sysconfdir:%/=%)/perfvet/perfvet.yaml
CONFIG_FLAG = $(if $(filter /etc/perfvet/perfvet.yaml,$(CONFIG_FILE)),, --config $(CONFIG_FILE))
RELOCATE_UNIT = sed -E 's|=/usr/bin/perfvet (.*)|=$(bindir)/perfvet \1$(CONFIG_FLAG)|'

RELOCATE_RECORD_UNIT = sed -e 's|=/usr/bin/|=$(bindir)/|' -e 's|=/usr/libexec/|=$(libexecdir)/|' \
	-e 's|=-/etc/|=-$(sysconfdir:%/=%)/|'

# Straight to its place, so that `sudo make install` leaves nothing of root's in $(BUILD).
create = $(INSTALL_DATA) -D /dev/null $1 && >$1

# $(call install_settings,SOURCE,TARGET) and its opposite leave a changed file alone.
install_settings = test -e $2 || test -L $2 || $(INSTALL_DATA) -D $1 $2
remove_settings = if cmp -s $1 $2; then $(RM) $2; \
	elif test -e $2; then echo Kept $2, which was changed.; fi

.PHONY: install uninstall plain-folders deb

# These are written into the unit and perfvet.pc, which each have their own idea of quoting.
plain-folders:
	@for folder in '$(bindir)' '$(libexecdir)' '$(includedir)' '$(sysconfdir)'; do \
		case $$folder in [!/]* | *[!A-Za-z0-9/._+@~-]*) \
			echo "'$$folder' must be an absolute path of letters, digits and /._+@~-" >&2; \
			exit 1;; \
		esac; \
	done

install: plain-folders $(BUILD)/perfvet
	@command -v $(SCDOC) >/dev/null || \
		{ echo 'The man pages need scdoc. As root, run: apt-get install scdoc' >&2; exit 1; }
	$(INSTALL_PROGRAM) -D $(BUILD)/perfvet $(TO_PROGRAM)
	$(INSTALL_DATA) -D -t $(TO_HEADERS) $(HEADERS)
	$(call create,$(TO_PKGCONFIG)) sed -e 's|@includedir@|$(includedir)|' \
		-e 's|@VERSION@|$(VERSION)|' contrib/perfvet.pc.in
	$(INSTALL_DATA) -D contrib/completion/perfvet.bash $(TO_COMPLETION)
	$(call create,$(TO_MAN1)) $(SCDOC) <docs/man/perfvet.1.scd
	$(call create,$(TO_MAN5)) $(SCDOC) <docs/man/perfvet.yaml.5.scd
	$(call create,$(TO_UNIT)) $(RELOCATE_UNIT) configs/perfvet.service
	$(call create,$(TO_CATALOG)) $(EMULATOR) $(BUILD)/perfvet list --config /dev/null --format catalog
	$(INSTALL_DATA) -D configs/perfvet.sysusers $(TO_SYSUSERS)
	$(INSTALL_DATA) -D configs/perfvet.tmpfiles $(TO_TMPFILES)
	$(call install_settings,configs/perfvet.yaml,$(TO_CONFIG))
	$(INSTALL) -D contrib/record/perfvet-record $(TO_RECORDER)
	$(call create,$(TO_RECORD_UNIT)) $(RELOCATE_RECORD_UNIT) contrib/record/perfvet-record.service
	$(INSTALL_DATA) -D contrib/record/perfvet-record.timer $(TO_RECORD_TIMER)
	$(INSTALL_DATA) -D contrib/record/perfvet-record.preset $(TO_RECORD_PRESET)
	$(call install_settings,contrib/record/perfvet-record.default,$(TO_RECORD_CONFIG))
	for file in $(DOCUMENTS); do $(INSTALL_DATA) -D $$file $(TO_DOCS)/$$file || exit; done
	for file in $(EXAMPLES); do \
		$(INSTALL) -D -m $$(test -x $$file && echo 755 || echo 644) \
			$$file $(TO_DOCS)/examples/$${file#*/} || exit; \
	done
	@# The manual calls these folders by the names that they have in the source.
	$(INSTALL) -d $(TO_DOCS)/include
	ln -sfnr $(TO_HEADERS) $(TO_DOCS)/include/perfvet
	ln -sfn examples $(TO_DOCS)/configs
	ln -sfn examples $(TO_DOCS)/contrib
	@$(if $(CONFIG_FLAG),echo 'perfvet reads the installed settings only with$(CONFIG_FLAG)')

uninstall: plain-folders
	$(RM) $(TO_PROGRAM) $(TO_PKGCONFIG) $(TO_COMPLETION) $(TO_MAN1) $(TO_MAN5) $(TO_UNIT) \
		$(TO_CATALOG) $(TO_SYSUSERS) $(TO_TMPFILES) $(TO_RECORDER) $(TO_RECORD_UNIT) \
		$(TO_RECORD_TIMER) $(TO_RECORD_PRESET)
	for file in $(notdir $(HEADERS)); do $(RM) $(TO_HEADERS)/$$file || exit; done
	for file in $(DOCUMENTS) configs contrib include/perfvet; do \
		$(RM) $(TO_DOCS)/$$file || exit; \
	done
	for file in $(EXAMPLES); do $(RM) $(TO_DOCS)/examples/$${file#*/} || exit; done
	@$(call remove_settings,configs/perfvet.yaml,$(TO_CONFIG))
	@$(call remove_settings,contrib/record/perfvet-record.default,$(TO_RECORD_CONFIG))
	@for folder in $(TO_HEADERS) $(TO_DOCS) "$(DESTDIR)$(dir $(CONFIG_FILE))" \
		"$(DESTDIR)$(libexecdir)/perfvet"; do \
		test ! -d "$$folder" || find "$$folder" -type d -empty -delete || exit; \
	done

# dpkg wants debian/ at the top and writes beside the tree, so it gets a copy.
deb:
	@command -v dpkg-buildpackage >/dev/null || \
		{ echo 'dpkg-dev is missing. As root, run: apt-get build-dep ./contrib' >&2; exit 1; }
	$(RM) -r $(BUILD)/deb
	mkdir -p $(BUILD)/deb/perfvet
	cp -R Makefile $(wildcard README.md) checks configs contrib daemon docs include tests \
		contrib/debian $(BUILD)/deb/perfvet
	cd $(BUILD)/deb/perfvet && env -u MAKEFLAGS -u MAKELEVEL -u BUILD \
		dpkg-buildpackage --no-sign $(DEB_FLAGS)
