
-- Defining segments, and reserving their ranges for a server or a program. That holder commits before
-- it uses a range.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_create_segment(
  name text, start bigint DEFAULT 1, step integer DEFAULT 1000, stride integer DEFAULT 1,
  remainder integer DEFAULT 0
) RETURNS void LANGUAGE sql RETURN snowflake_internal.create_segment(
  current_user::@extschema@._snowflake_current_role, name, start, step, stride, remainder, false);
COMMENT ON FUNCTION @extschema@.snowflake_create_segment(text, bigint, integer, integer, integer) IS
  'creates a named source of small, dense numbers';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_drop_segment(name text) RETURNS void LANGUAGE sql
  RETURN snowflake_internal.drop_segment(current_user::@extschema@._snowflake_current_role, name);
COMMENT ON FUNCTION @extschema@.snowflake_drop_segment(text) IS 'removes a segment from this database';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_grant_segment(name text, role name) RETURNS void LANGUAGE sql
  RETURN snowflake_internal.set_segment_access(current_user::@extschema@._snowflake_current_role, name, role, true);
COMMENT ON FUNCTION @extschema@.snowflake_grant_segment(text, name) IS 'lets a role, or public, draw from a segment';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revoke_segment(name text, role name) RETURNS void LANGUAGE sql
  RETURN snowflake_internal.set_segment_access(current_user::@extschema@._snowflake_current_role, name, role, false);
COMMENT ON FUNCTION @extschema@.snowflake_revoke_segment(text, name) IS 'undoes snowflake_grant_segment';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_create_segment_here(
  name text, start bigint, step integer, stride integer, remainder integer
) RETURNS void LANGUAGE sql RETURN snowflake_internal.create_segment(
  current_user::@extschema@._snowflake_current_role, name, start, step, stride, remainder, true);
COMMENT ON FUNCTION @extschema@._snowflake_create_segment_here IS 'protocol: creates a segment for a server';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_reserve(
  name text, id bigint, wanted bigint, all_or_none boolean, seen bigint DEFAULT -1,
  OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE sql RETURN snowflake_internal.reserve_range(
  current_user::@extschema@._snowflake_current_role, name, id, wanted, all_or_none, seen);
COMMENT ON FUNCTION @extschema@._snowflake_reserve IS 'protocol: moves a segment''s mark for a server';
