# Builds the library, the programs and the plain script on a machine that has libpq but no server.
# From the top of the tree: make -f src/client/Makefile [install] [prefix=/usr/local]
prefix = /usr/local
bindir = $(prefix)/bin
libdir = $(prefix)/lib
includedir = $(prefix)/include
datadir = $(prefix)/share
mandir = $(datadir)/man

SNOWFLAKE_VERSION := $(shell grep ^default_version snowflake.control | cut -d "'" -f 2)
objects_in = $(patsubst %.cpp,%.o,$(wildcard $(addsuffix /*.cpp,$(1))))
CORE_OBJS = $(call objects_in,src/core)
PROTOCOL_OBJS = $(call objects_in,src/protocol)
libpq := $(shell pkg-config --libs libpq)

CXXFLAGS ?= -O2
override CXXFLAGS += -std=c++20 -fPIC -fvisibility-inlines-hidden -fno-semantic-interposition
override CPPFLAGS += -Isrc -DSNOWFLAKE_VERSION='"$(SNOWFLAKE_VERSION)"' $(shell pkg-config --cflags libpq)

.PHONY: all install uninstall clean
all:
include $(patsubst %,src/%/build.mk,adopt bootstrap client edition gateway package schema)

$(CORE_OBJS) $(PROTOCOL_OBJS) $(CLIENT_OBJS) $(GATEWAY_OBJS) $(ADOPT_OBJS) $(BOOTSTRAP_OBJS): \
	$(wildcard src/*/*.h* src/core/*.inc)

all: $(SCRIPTS_built) snowflake-plain.sql
install: all
	install -D -t '$(DESTDIR)$(bindir)' $(SCRIPTS_built) $(SCRIPTS)
	install -D -m 644 -t '$(DESTDIR)$(datadir)/snowflake' snowflake-plain.sql
uninstall:
	rm -f $(addprefix '$(DESTDIR)$(bindir)'/,$(notdir $(SCRIPTS_built) $(SCRIPTS))) \
		'$(DESTDIR)$(datadir)/snowflake/snowflake-plain.sql'
clean:
	rm -f $(SCRIPTS_built) snowflake-plain.sql $(EXTRA_CLEAN) $(CORE_OBJS) $(PROTOCOL_OBJS)
