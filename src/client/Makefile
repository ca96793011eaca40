# Builds the library and the gateway on a machine that has libpq but not the server's headers.
# From the top of the tree: make -f src/client/Makefile [install] [prefix=/usr/local]
prefix = /usr/local
bindir = $(prefix)/bin
libdir = $(prefix)/lib
includedir = $(prefix)/include

SNOWFLAKE_VERSION := $(shell grep ^default_version snowflake.control | cut -d "'" -f 2)
objects_in = $(patsubst %.cpp,%.o,$(wildcard $(1)/*.cpp))
CORE_OBJS = $(call objects_in,src/core)
PROTOCOL_OBJS = $(call objects_in,src/protocol)
libpq := $(shell pkg-config --libs libpq)

CXXFLAGS ?= -O2
override CXXFLAGS += -std=c++20 -fPIC -fvisibility-inlines-hidden -fno-semantic-interposition
override CPPFLAGS += -Isrc -DSNOWFLAKE_VERSION='"$(SNOWFLAKE_VERSION)"' $(shell pkg-config --cflags libpq)

.PHONY: all install uninstall clean
all:
include src/client/build.mk src/gateway/build.mk

$(CORE_OBJS) $(PROTOCOL_OBJS) $(CLIENT_OBJS) $(GATEWAY_OBJS): \
	$(wildcard $(addprefix src/,core/*.hpp core/*.inc protocol/*.hpp client/*.h* program/*.hpp gateway/*.hpp))

all: $(SCRIPTS_built)
install: all
	$(if $(SCRIPTS_built),install -D -t '$(DESTDIR)$(bindir)' $(SCRIPTS_built))
uninstall:
	rm -f '$(DESTDIR)$(bindir)/snowflake-gateway'
clean:
	rm -f $(EXTRA_CLEAN) $(CORE_OBJS) $(PROTOCOL_OBJS)
