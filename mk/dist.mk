# The .deb and the tarball. Both are made from one staged installation, on Debian or Ubuntu.

DIST := $(BUILD)/dist
STAGE := $(BUILD)/stage
# The project has no address of its own.
MAINTAINER ?= The samepad authors <>

.PHONY: dist run-dist stage packaging-test-tools

dist:
	@mk/need build dist
	@$(MAKE) run-dist

run-dist: stage
	@mkdir -p $(DIST) && rm -f $(DIST)/samepad_*.deb $(DIST)/samepad-*.tar.gz
	@mk/packaging/tarball $(STAGE) $(VERSION) $(DIST)
	@mk/packaging/deb $(STAGE) $(VERSION) $(DIST) "$(MAINTAINER)"
	@ls $(DIST)/*

# Every folder is named, so that none is taken from the caller's variables.
stage: multiarch = /usr/lib/$(shell dpkg-architecture -q DEB_HOST_MULTIARCH)
stage: all
	@rm -rf $(STAGE)
	@$(MAKE) -s install DESTDIR=$(STAGE) PREFIX=/usr BINDIR=/usr/bin INCLUDEDIR=/usr/include \
	    LIBDIR=$(multiarch) PKGCONFIGDIR=$(multiarch)/pkgconfig MANDIR=/usr/share/man \
	    DOCDIR=/usr/share/doc/samepad BASHCOMPDIR=/usr/share/bash-completion/completions \
	    ZSHCOMPDIR=/usr/share/zsh/site-functions FISHCOMPDIR=/usr/share/fish/vendor_completions.d
	@strip --remove-section=.comment --strip-unneeded $(STAGE)/usr/bin/samepad \
	    $(STAGE)$(multiarch)/$(SONAME)
	@strip --remove-section=.comment --strip-debug $(STAGE)$(multiarch)/libsamepad.a

test-deploy: packaging-test-tools

packaging-test-tools:
	@mk/need build dist shells
