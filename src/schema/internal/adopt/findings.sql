
-- snowflake_adopt: sorting what was found into obstacles and warnings.

-- The rank is one of ranks(). The user may accept a finding that has a name. The condition
-- numeric_value_out_of_range says that nothing fails before the first new id.
CREATE TYPE snowflake_internal.finding AS (rank text, name text, condition text, problem text, remedy text);
COMMENT ON TYPE snowflake_internal.finding IS 'something that is not shown to be safe';

CREATE TYPE snowflake_internal.code AS (
  kind text, name text, way text, function_id oid, relations oid[], source text
);
COMMENT ON TYPE snowflake_internal.code IS 'a function or expression, and how it meets ids';

CREATE OR REPLACE FUNCTION snowflake_internal.ranks() RETURNS TABLE (rank text, title text)
  LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
  VALUES ('refused', 'Cannot be converted'), ('breaks', 'Certain to break'), ('moves', 'Columns would move'),
    ('reference', 'Named like a reference'), ('unproved', 'Not shown to be harmless'), ('guess', 'May be a reference')
$$;
COMMENT ON FUNCTION snowflake_internal.ranks IS 'the kinds of finding, the gravest first';

-- Case, quotes and spaces do not count. The arguments may be left out, and so may a schema of the path.
CREATE OR REPLACE FUNCTION snowflake_internal.accepts(request snowflake_internal.request, name text)
  RETURNS boolean LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  whole text := lower(translate(name, '" ', ''));
  short text := CASE WHEN split_part(whole, '.', 1) = ANY (string_to_array(lower(translate(request.path, '" ', '')), ','))
    THEN substring(whole FROM '\.(.*)') END;
BEGIN
  RETURN ARRAY[whole, split_part(whole, '(', 1), short, split_part(short, '(', 1)] && request.accept;
END
$$;
COMMENT ON FUNCTION snowflake_internal.accepts IS 'whether the user has accepted a name';

CREATE OR REPLACE FUNCTION snowflake_internal.is_obstacle(
  request snowflake_internal.request, finding snowflake_internal.finding
) RETURNS boolean LANGUAGE sql IMMUTABLE
  RETURN (finding).name IS NULL OR NOT ((request).force OR snowflake_internal.accepts(request, (finding).name)
    OR (request).widen_only AND (finding).condition = 'numeric_value_out_of_range');
COMMENT ON FUNCTION snowflake_internal.is_obstacle IS 'whether a finding stops the run';

CREATE OR REPLACE FUNCTION snowflake_internal.in_order(findings snowflake_internal.finding[])
  RETURNS snowflake_internal.finding[] LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT ROW(f.*)::snowflake_internal.finding FROM (SELECT DISTINCT * FROM unnest(findings)) f
    JOIN snowflake_internal.ranks() WITH ORDINALITY r ON r.rank = f.rank
    ORDER BY r.ordinality, CASE WHEN f.rank <> 'refused' THEN f.remedy END COLLATE "C", f.problem COLLATE "C");
END
$$;
COMMENT ON FUNCTION snowflake_internal.in_order IS 'findings by rank, and those with one remedy together';

CREATE OR REPLACE FUNCTION snowflake_internal.cure(finding snowflake_internal.finding) RETURNS text
  LANGUAGE sql STABLE
  RETURN (finding).remedy || coalesce(' If it is harmless, accept ' || (finding).name || '.', '');
COMMENT ON FUNCTION snowflake_internal.cure IS 'a finding''s remedy, and the name that accepts it';
