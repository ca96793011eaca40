SCRIPTS += src/edition/snowflake-change-edition

# PGXS's own rule would look for it under its folder's name.
.PHONY: uninstall-edition
uninstall: uninstall-edition
uninstall-edition:
	rm -f '$(DESTDIR)$(bindir)/snowflake-change-edition'
