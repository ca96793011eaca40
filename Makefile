# `make`, `make install` and `make installcheck` are PGXS's. The tasks below are test/run's: they
# install what they need and work on a private copy of PostgreSQL. PG=18 picks its major version.
TASKS = $(notdir $(basename $(wildcard test/tasks/*.sh src/package/tasks/*.sh)))
SNOWFLAKE_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" snowflake.control)

ifneq ($(filter $(TASKS),$(MAKECMDGOALS)),)

.PHONY: $(TASKS)
.NOTPARALLEL:
$(TASKS):
	@test/run $@

# The plain edition needs no compiler and no server.
else ifeq ($(MAKECMDGOALS),plain)

include src/schema/build.mk

else

all:

objects_in = $(patsubst %.cpp,%.o,$(wildcard $(addsuffix /*.cpp,$(1))))

# The second library is all that links libpq. src/extension/registry/libpq_module.hpp says why.
EXTENSION = snowflake
MODULE_big = snowflake
MODULES = snowflake_libpq
CORE_OBJS = $(call objects_in,src/core)
PROTOCOL_OBJS = $(call objects_in,src/protocol)
LIBPQ_MODULE_OBJ = src/extension/registry/libpq_module.o
OBJS = $(CORE_OBJS) \
	$(filter-out $(LIBPQ_MODULE_OBJ),$(call objects_in,src/formats src/extension src/extension/*))
EXTRA_CLEAN = $(PROTOCOL_OBJS) $(LIBPQ_MODULE_OBJ) .deps
REGRESS = $(notdir $(basename $(sort $(wildcard sql/*.sql))))
REGRESS_OPTS = --encoding=UTF8 --no-locale

# Naming /usr/include again would put it ahead of the C++ library's own headers.
PG_CPPFLAGS = -Isrc -DSNOWFLAKE_VERSION='"$(SNOWFLAKE_VERSION)"' \
	$(addprefix -isystem ,$(filter-out /usr/include,$(includedir_server) $(includedir)))
PG_CXXFLAGS = -std=c++20 -fvisibility-inlines-hidden -fno-semantic-interposition \
	-Wextra -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR) \
	$(if $(ASSERTIONS),-DSNOWFLAKE_ASSERTIONS)
SHLIB_LINK = -lstdc++ -lcrypto
override with_llvm = no
override autodepend = yes

# The scripts and the programs.
include $(wildcard src/*/build.mk)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PostgreSQL's server headers were not found: install them, set PG_CONFIG, or run `make demo`)
endif
include $(PGXS)

# The server's errors jump through these, so they hold nothing that needs unwinding.
$(OBJS): override CXXFLAGS += -fno-exceptions -fno-rtti -fvisibility=hidden

# The core cannot include a server header by accident: it is compiled without their path.
src/core/%.o: override CPPFLAGS = -Isrc

snowflake_libpq$(DLSUFFIX): $(LIBPQ_MODULE_OBJ) $(PROTOCOL_OBJS)
	$(LINK.shared) -o $@ $^ $(LDFLAGS) $(LDFLAGS_SL) -lstdc++ $(libpq)

src/extension/pg/catalog.o src/extension/pg/shared_memory.o src/extension/registry/registry.o $(LIBPQ_MODULE_OBJ): snowflake.control

# PGXS would keep all the dependency files in one directory, where equal names collide.
src/%.o: DEPDIR = .deps/$(@D)
-include $(wildcard .deps/src/*/*.Po .deps/src/*/*/*.Po)

endif
