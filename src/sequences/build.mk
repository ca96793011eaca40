# The second extension. Its code is in the first one's library, whose generator it draws from.
SEQUENCES_CONTROL = src/sequences/snowflake_sequences.control
SEQUENCES_SQL = src/sequences/snowflake_sequences--$(SNOWFLAKE_VERSION).sql
OBJS += $(call objects_in,src/sequences)
DATA_built += $(SEQUENCES_CONTROL) $(SEQUENCES_SQL)

$(SEQUENCES_CONTROL): src/sequences/control.in snowflake.control
	sed 's/@version@/$(SNOWFLAKE_VERSION)/' $< >$@
$(SEQUENCES_SQL): $(patsubst %,src/sequences/sql/%.sql,open calls kind new_keys checkup install)
	cat $^ >$@
