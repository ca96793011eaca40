# A man page for each program, made from its --help. The gateway may have been left out.
MANUALS = $(sort $(SCRIPTS) $(SCRIPTS_built) $(if $(GATEWAY),,snowflake-gateway))

.PHONY: install-manuals uninstall-manuals
install: install-manuals
uninstall: uninstall-manuals

install-manuals: all
	install -d '$(DESTDIR)$(mandir)/man1'
	set -e; for program in $(MANUALS); do \
		[ -e $$program ] || continue; \
		page='$(DESTDIR)$(mandir)'/man1/$${program##*/}.1; \
		help=$$(./$$program --help); \
		printf '%s\n' "$$help" | awk -v version=$(SNOWFLAKE_VERSION) -f src/package/manual.awk >"$$page"; \
		chmod 644 "$$page"; \
	done

uninstall-manuals:
	rm -f $(patsubst %,'$(DESTDIR)$(mandir)'/man1/%.1,$(notdir $(MANUALS)))
