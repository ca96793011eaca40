# GATEWAY=yes or no settles whether snowflake-gateway is built. Otherwise it is tried where Boost's
# headers are found, and a failure stops nothing else.
GATEWAY_OBJS = $(call objects_in,src/gateway) src/program/command_line.o
GATEWAY_SHARES = $(filter-out %/api.o,$(CLIENT_OBJS)) $(PROTOCOL_OBJS) $(CORE_OBJS)
ifeq ($(GATEWAY),yes)
SCRIPTS_built += snowflake-gateway
else ifndef GATEWAY
.PHONY: try-gateway install-gateway uninstall-gateway
all: try-gateway
install: install-gateway
uninstall: uninstall-gateway
# It waits for the objects that others link too, or two makes would write them at once.
try-gateway: $(CORE_OBJS) $(PROTOCOL_OBJS) src/program/command_line.o src/client/lease_calls.o \
		$(if $(filter yes,$(LIBRARY)),$(CLIENT_OBJS))
	@$(CXX) $(CPPFLAGS) -E -include boost/beast/version.hpp -x c++ /dev/null >/dev/null 2>&1 || exit 0; \
	$(MAKE) -f $(firstword $(MAKEFILE_LIST)) GATEWAY=yes snowflake-gateway || \
		{ rm -f snowflake-gateway; echo 'warning: snowflake-gateway is left out' >&2; }
install-gateway: try-gateway
	[ ! -e snowflake-gateway ] || { install -d '$(DESTDIR)$(bindir)' && install snowflake-gateway '$(DESTDIR)$(bindir)/'; }
uninstall-gateway:
	rm -f '$(DESTDIR)$(bindir)/snowflake-gateway'
endif
EXTRA_CLEAN += $(GATEWAY_OBJS) snowflake-gateway

# It uses the library's classes, which never block, in place of its C interface, which does.
snowflake-gateway: $(GATEWAY_OBJS) $(GATEWAY_SHARES)
	$(CXX) $(CXXFLAGS) -pthread -o $@ $^ $(LDFLAGS) $(LDFLAGS_EX) $(libpq) -lcrypto
src/gateway/main.o: snowflake.control

# Describing Boost's templates to a debugger takes a third of the time to compile.
src/gateway/server.o: override CXXFLAGS += -g1
