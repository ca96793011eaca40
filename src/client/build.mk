# libsnowflakeid. It is installed beside libpq, and needs a linker that takes GNU's options.
CLIENT_OBJS = $(call objects_in,src/client)
CLIENT_SONAME = libsnowflakeid.so.1
CLIENT_HEADERS = src/client/snowflake_id.h src/client/snowflake_id.hpp
EXTRA_CLEAN += $(CLIENT_OBJS) $(CLIENT_SONAME)

# LIBRARY=no leaves it out.
LIBRARY ?= $(if $(filter Linux,$(shell uname -s)),yes,no)
ifeq ($(LIBRARY),yes)
all: $(CLIENT_SONAME)
install: install-library
uninstall: uninstall-library
endif

# nodelete: a host that unloads it must not pull the code from under its threads.
$(CLIENT_SONAME): $(CLIENT_OBJS) $(PROTOCOL_OBJS) $(CORE_OBJS) src/client/exports.map
	$(CXX) $(CXXFLAGS) -shared -pthread -o $@ $(filter %.o,$^) $(LDFLAGS) $(libpq) \
		-Wl,-soname,$@,--version-script=src/client/exports.map,-z,nodelete,-z,defs
src/client/api.o: snowflake.control

# From PostgreSQL 16 on, PGXS hides every symbol, and the library would export none.
src/client/api.o: override CXXFLAGS += -fvisibility=default

# -O2 leaves the loop that writes a batch of ids unvectorised, and calls the clock through the PLT.
src/client/api.o src/client/ids.o: override CXXFLAGS += -O3 -fno-plt

.PHONY: install-library uninstall-library
install-library: $(CLIENT_SONAME)
	install -d '$(DESTDIR)$(libdir)/pkgconfig' '$(DESTDIR)$(includedir)'
	install -m 644 $< '$(DESTDIR)$(libdir)/'
	ln -sf $< '$(DESTDIR)$(libdir)/libsnowflakeid.so'
	install -m 644 $(CLIENT_HEADERS) '$(DESTDIR)$(includedir)/'
	sed 's|@libdir@|$(libdir)|; s|@includedir@|$(includedir)|; s|@version@|$(SNOWFLAKE_VERSION)|' \
		src/client/snowflakeid.pc.in >'$(DESTDIR)$(libdir)/pkgconfig/snowflakeid.pc'
	chmod 644 '$(DESTDIR)$(libdir)/pkgconfig/snowflakeid.pc'
	ln -sf snowflakeid.pc '$(DESTDIR)$(libdir)/pkgconfig/libsnowflakeid.pc'

uninstall-library:
	rm -f $(addprefix '$(DESTDIR)$(includedir)'/,$(notdir $(CLIENT_HEADERS))) \
		$(addprefix '$(DESTDIR)$(libdir)'/,$(CLIENT_SONAME) libsnowflakeid.so \
			pkgconfig/snowflakeid.pc pkgconfig/libsnowflakeid.pc)
