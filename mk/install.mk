# Installing and uninstalling. docs/install.md describes the variables.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/samepad
BASHCOMPDIR ?= $(DATADIR)/bash-completion/completions
ZSHCOMPDIR ?= $(DATADIR)/zsh/site-functions
FISHCOMPDIR ?= $(DATADIR)/fish/vendor_completions.d

.PHONY: install uninstall

all: $(BUILD)/samepad.1 $(addprefix $(BUILD)/completion/samepad.,bash zsh fish)

$(BUILD)/samepad.1: mk/packaging/samepad.1.in core/include/samepad.h
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/' $< > $@

# Each shell's file gets its own copy of the shared script, so that it works wherever it is put.
$(BUILD)/completion/%: mk/packaging/completion/% mk/packaging/completion/candidates
	@mkdir -p $(@D)
	@sed -e '/^@CANDIDATES@$$/{r $(lastword $^)' -e 'd;}' $< > $@

HEADERS := $(patsubst core/include/%,%,$(wildcard core/include/*.h core/include/*/*.h))

# Calls the function named $1 with the mode, source and destination of each file that is copied.
define each_installed_file
$(call $1,755,$(BUILD)/samepad,$(BINDIR)/samepad)
$(foreach header,$(HEADERS),$(call $1,644,core/include/$(header),$(INCLUDEDIR)/$(header))$(newline))
$(call $1,644,$(BUILD)/libsamepad.a,$(LIBDIR)/libsamepad.a)
$(call $1,755,$(BUILD)/libsamepad.so,$(LIBDIR)/$(SONAME))
$(call $1,644,mk/samepad.pc.in,$(PKGCONFIGDIR)/samepad.pc)
$(call $1,644,$(BUILD)/samepad.1,$(MANDIR)/man1/samepad.1)
$(call $1,644,$(BUILD)/completion/samepad.bash,$(BASHCOMPDIR)/samepad)
$(call $1,644,$(BUILD)/completion/samepad.zsh,$(ZSHCOMPDIR)/_samepad)
$(call $1,644,$(BUILD)/completion/samepad.fish,$(FISHCOMPDIR)/samepad.fish)
$(foreach page,README.md $(wildcard docs/*.*),$(call $1,644,$(page),$(DOCDIR)/$(page))$(newline))
endef

define newline


endef

install_file = install -D -m $1 $2 "$(DESTDIR)$3"
remove_file = rm -f "$(DESTDIR)$3"
refresh_loader_cache = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then ldconfig; fi

# Folders under the prefix are written relative to it, so that pkg-config can relocate them.
install: all
	$(call each_installed_file,install_file)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libsamepad.so"
	@sed -i -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' \
	    -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@LIBDIR@|$(LIBDIR)|' \
	    -e 's|dir=$(PREFIX)/|dir=$${prefix}/|' "$(DESTDIR)$(PKGCONFIGDIR)/samepad.pc"
	@$(refresh_loader_cache)

# Folders that other programs share, such as bin, stay even if they are empty.
uninstall:
	$(call each_installed_file,remove_file)
	rm -f "$(DESTDIR)$(LIBDIR)/libsamepad.so"
	@for folder in "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)" \
	    "$(DESTDIR)$(INCLUDEDIR)/samepad"; do \
	    [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; done
	@$(refresh_loader_cache)
