
-- Sorting and hashing layouts, which DISTINCT, GROUP BY, UNION and indexes need.

CREATE FUNCTION @extschema@._snowflake_layout_lt(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_lt';
COMMENT ON FUNCTION @extschema@._snowflake_layout_lt IS 'open: implements <';

CREATE FUNCTION @extschema@._snowflake_layout_le(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_le';
COMMENT ON FUNCTION @extschema@._snowflake_layout_le IS 'open: implements <=';

CREATE FUNCTION @extschema@._snowflake_layout_gt(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_gt';
COMMENT ON FUNCTION @extschema@._snowflake_layout_gt IS 'open: implements >';

CREATE FUNCTION @extschema@._snowflake_layout_ge(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_ge';
COMMENT ON FUNCTION @extschema@._snowflake_layout_ge IS 'open: implements >=';

CREATE FUNCTION @extschema@._snowflake_layout_cmp(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_cmp';
COMMENT ON FUNCTION @extschema@._snowflake_layout_cmp IS 'open: orders layouts by epoch, tick and widths';

CREATE FUNCTION @extschema@._snowflake_layout_hash(@extschema@.snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_hash';
COMMENT ON FUNCTION @extschema@._snowflake_layout_hash IS 'open: hashes a layout';

CREATE OPERATOR @extschema@.< (
  LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
  FUNCTION = @extschema@._snowflake_layout_lt,
  COMMUTATOR = OPERATOR(@extschema@.>), NEGATOR = OPERATOR(@extschema@.>=),
  RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR @extschema@.< (@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'less than';

CREATE OPERATOR @extschema@.<= (
  LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
  FUNCTION = @extschema@._snowflake_layout_le,
  COMMUTATOR = OPERATOR(@extschema@.>=), NEGATOR = OPERATOR(@extschema@.>),
  RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR @extschema@.<= (@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'less than or equal';

CREATE OPERATOR @extschema@.> (
  LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
  FUNCTION = @extschema@._snowflake_layout_gt,
  COMMUTATOR = OPERATOR(@extschema@.<), NEGATOR = OPERATOR(@extschema@.<=),
  RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR @extschema@.> (@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'greater than';

CREATE OPERATOR @extschema@.>= (
  LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
  FUNCTION = @extschema@._snowflake_layout_ge,
  COMMUTATOR = OPERATOR(@extschema@.<=), NEGATOR = OPERATOR(@extschema@.<),
  RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR @extschema@.>= (@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'greater than or equal';

CREATE OPERATOR CLASS @extschema@.snowflake_layout_ops
  DEFAULT FOR TYPE @extschema@.snowflake_layout USING btree AS
  OPERATOR 1 @extschema@.<, OPERATOR 2 @extschema@.<=, OPERATOR 3 @extschema@.=,
  OPERATOR 4 @extschema@.>=, OPERATOR 5 @extschema@.>,
  FUNCTION 1 @extschema@._snowflake_layout_cmp;
COMMENT ON OPERATOR CLASS @extschema@.snowflake_layout_ops USING btree IS 'sorts layouts';
COMMENT ON OPERATOR FAMILY @extschema@.snowflake_layout_ops USING btree IS 'sorts layouts';

CREATE OPERATOR CLASS @extschema@.snowflake_layout_ops
  DEFAULT FOR TYPE @extschema@.snowflake_layout USING hash AS
  OPERATOR 1 @extschema@.=, FUNCTION 1 @extschema@._snowflake_layout_hash;
COMMENT ON OPERATOR CLASS @extschema@.snowflake_layout_ops USING hash IS 'hashes layouts';
COMMENT ON OPERATOR FAMILY @extschema@.snowflake_layout_ops USING hash IS 'hashes layouts';

-- Users' views may use = and <>, so they cannot be made anew, and before PostgreSQL 17 ALTER OPERATOR
-- cannot give them these properties.
UPDATE pg_operator o SET oprcom = o.oid, oprnegate = v.negator, oprrest = v.restriction,
  oprjoin = v.joining, oprcanhash = v.is_equality, oprcanmerge = v.is_equality
FROM to_regoperator('@extschema@.=(@extschema@.snowflake_layout, @extschema@.snowflake_layout)') equal,
  to_regoperator('@extschema@.<>(@extschema@.snowflake_layout, @extschema@.snowflake_layout)') unequal,
  LATERAL (VALUES (equal, unequal, 'eqsel'::regproc, 'eqjoinsel'::regproc, true),
    (unequal, equal, 'neqsel', 'neqjoinsel', false)
  ) v (operator, negator, restriction, joining, is_equality)
WHERE o.oid = v.operator::oid;
