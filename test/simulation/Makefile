# Run from the top of the tree, with BUILD set to a directory for the results.
FLAGS = -std=c++20 -Wall -Wextra -Wno-missing-field-initializers -Werror -D_GLIBCXX_ASSERTIONS -DSNOWFLAKE_ASSERTIONS -Isrc -Itest -MMD
OPTIMIZE = -O2
REGISTRY = src/core/layout src/core/segment src/core/window test/simulation/lives test/simulation/registry
SIMULATION = $(REGISTRY) src/core/generator src/core/lease_state \
	$(addprefix test/simulation/,doubts ledger registry_server scenario server simulate)

$(BUILD)/simulate: $(SIMULATION:%=$(BUILD)/%.o)
$(BUILD)/replay: $(REGISTRY:%=$(BUILD)/%.o) $(BUILD)/test/simulation/replay.o
$(BUILD)/simulate $(BUILD)/replay:
	$(CXX) -o $@ $^

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) $(OPTIMIZE) -c -o $@ $<

-include $(SIMULATION:%=$(BUILD)/%.d) $(BUILD)/test/simulation/replay.d
