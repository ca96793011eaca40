# The scripts of both editions. docs/contributing.md says how to change them.
RELEASED_SQL = $(wildcard src/schema/released/snowflake--*.sql)
UPDATE_SQL = $(patsubst %.sql,%--$(SNOWFLAKE_VERSION).sql,$(notdir $(RELEASED_SQL)))
CREATE_SQL = snowflake--$(SNOWFLAKE_VERSION).sql
DATA = $(RELEASED_SQL)
DATA_built += $(CREATE_SQL) $(UPDATE_SQL) snowflake-plain.sql
SCHEMA = snowflake

# Made each time, because SCHEMA may have changed, or a file may have gone.
.PHONY: plain $(CREATE_SQL) $(UPDATE_SQL) snowflake-plain.sql
plain: snowflake-plain.sql
join_script = @sh src/schema/join.sh $(1) $(SNOWFLAKE_VERSION) $(2) >$@ || { rm $@; false; }

$(CREATE_SQL):
	$(call join_script,native)
$(UPDATE_SQL): snowflake--%--$(SNOWFLAKE_VERSION).sql:
	$(call join_script,native,$*)
snowflake-plain.sql: export SNOWFLAKE_SCHEMA = $(value SCHEMA)
snowflake-plain.sql:
	$(call join_script,plain,"$$SNOWFLAKE_SCHEMA")
