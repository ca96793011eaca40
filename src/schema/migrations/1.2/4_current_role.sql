
-- Inside a SECURITY DEFINER function, current_user is the function's owner. An argument of this type
-- is checked before the call, so it names the caller and cannot name anyone else.
CREATE DOMAIN @extschema@._snowflake_current_role AS name
  CONSTRAINT is_current CHECK (VALUE IS NOT DISTINCT FROM current_user);
COMMENT ON DOMAIN @extschema@._snowflake_current_role IS 'internal: the role that makes a call';
