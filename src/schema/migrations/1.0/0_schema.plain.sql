
-- Other roles' inserts look up the generator in this schema. If it is the user's too, it is opened
-- only now, so that a later REVOKE stands.
DO $$
BEGIN
  IF NOT has_schema_privilege('public', snowflake_internal.own_schema(), 'USAGE') THEN
    GRANT USAGE ON SCHEMA @extschema@ TO PUBLIC;
  END IF;
END
$$;
