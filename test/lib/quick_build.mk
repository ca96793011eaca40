# Read after the Makefile, for the builds whose own speed no test needs: those of the releases, and
# those for other versions of PostgreSQL. Most of a compiler's time goes on the standard headers, so
# they are precompiled: once with the extension's flags, and once with the programs'.
STANDARD_HEADERS = algorithm array atomic charconv chrono condition_variable functional map memory \
	mutex optional set span sstream string string_view thread vector
QUICK_HEADER = ../quick-$(notdir $(CURDIR))/standard.hpp
PRECOMPILED = $(QUICK_HEADER).gch/extension $(QUICK_HEADER).gch/programs

QUICK_FLAGS = -O0 -g0 -Wp,-U_FORTIFY_SOURCE
# Taken now, or both would inherit the flags of the first object that asks for them.
PRECOMPILE := $(CXX) $(CXXFLAGS) $(QUICK_FLAGS) -x c++-header
COMPILE.cc = $(CXX) $(CXXFLAGS) $(CPPFLAGS) $(QUICK_FLAGS) -include $(QUICK_HEADER) -c
$(patsubst %.cpp,%.o,$(wildcard src/*/*.cpp src/*/*/*.cpp)): | $(PRECOMPILED)

$(QUICK_HEADER):
	mkdir -p $@.gch
	printf '#include <%s>\n' $(STANDARD_HEADERS) >$@

$(PRECOMPILED): $(QUICK_HEADER)
	$(PRECOMPILE) $(if $(filter %/extension,$@),-fno-exceptions -fno-rtti) -o $@ $<
