
-- What runs in place of PostgreSQL's sequence functions. See attachment.hpp and calls.cpp.

CREATE FUNCTION snowflake_sequences_internal.support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_sequences_support';
COMMENT ON FUNCTION snowflake_sequences_internal.support IS 'puts a stand-in in place of a sequence function';

CREATE FUNCTION snowflake_sequences_internal.nextval(regclass) RETURNS bigint
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_sequences_nextval';
COMMENT ON FUNCTION snowflake_sequences_internal.nextval IS 'nextval, for either kind';

-- See src/extension/functions/planner_support.cpp.
CREATE FUNCTION snowflake_sequences_internal.nextval_for_copy(regclass) RETURNS bigint
  LANGUAGE c STRICT STABLE COST 100 AS 'MODULE_PATHNAME', 'snowflake_sequences_nextval';
COMMENT ON FUNCTION snowflake_sequences_internal.nextval_for_copy IS 'nextval, as COPY calls it';

CREATE FUNCTION snowflake_sequences_internal.currval(regclass) RETURNS bigint
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_sequences_currval';
COMMENT ON FUNCTION snowflake_sequences_internal.currval IS 'currval, for either kind';

CREATE FUNCTION snowflake_sequences_internal.lastval() RETURNS bigint
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_sequences_lastval';
COMMENT ON FUNCTION snowflake_sequences_internal.lastval IS 'lastval, for either kind';

CREATE FUNCTION snowflake_sequences_internal.setval(regclass, bigint) RETURNS bigint
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_sequences_setval';
COMMENT ON FUNCTION snowflake_sequences_internal.setval(regclass, bigint) IS 'setval, for either kind';

CREATE FUNCTION snowflake_sequences_internal.setval(regclass, bigint, boolean) RETURNS bigint
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_sequences_setval';
COMMENT ON FUNCTION snowflake_sequences_internal.setval(regclass, bigint, boolean) IS 'setval, for either kind';

-- Its values lie where no user's sequence has any.
CREATE SEQUENCE snowflake_sequences_internal.witness
  MINVALUE -8765432100000000000 MAXVALUE -8665432100000000000 CACHE 10000 CYCLE;
COMMENT ON SEQUENCE snowflake_sequences_internal.witness IS 'tells lastval that an id was the latest value';

CREATE FUNCTION @extschema@.snowflake_attach_sequences() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_attach_sequences() IS
  'makes nextval give ids again, after pg_proc was put back by hand';
