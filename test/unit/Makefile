# Run from the top of the tree, by test/tasks/test-unit.sh.
CORE = $(wildcard src/core/*.cpp src/formats/*.cpp)
FLAGS = -std=c++20 -O1 -g1 -Wall -Wextra -Wno-missing-field-initializers -Werror -D_GLIBCXX_ASSERTIONS -DSNOWFLAKE_ASSERTIONS -Isrc -Itest -MMD
address_FLAGS = -fsanitize=address,undefined -fno-sanitize-recover=all
address_SOURCES = $(CORE) src/gateway/turns.cpp $(wildcard test/unit/*.cpp)
thread_FLAGS = -fsanitize=thread
thread_SOURCES = $(CORE) test/unit/threads_test.cpp

all: $(BUILD)/address/unit $(BUILD)/thread/unit

define sanitized
$(BUILD)/$1/%.o: %.cpp
	@mkdir -p $$(@D)
	$(CXX) $(FLAGS) $($1_FLAGS) -c -o $$@ $$<
$(BUILD)/$1/unit: $($1_SOURCES:%.cpp=$(BUILD)/$1/%.o)
	$(CXX) $($1_FLAGS) -o $$@ $$^ -lgtest_main -lgtest -lcrypto -pthread
-include $($1_SOURCES:%.cpp=$(BUILD)/$1/%.d)
endef
$(eval $(call sanitized,address))
$(eval $(call sanitized,thread))
