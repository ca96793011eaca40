-- Every member of the extension has a comment, for \df+ and its like to show.
CREATE EXTENSION snowflake;

-- Array types and the row types of tables are left out: the server makes them.
CREATE TEMP VIEW uncommented AS
  SELECT pg_describe_object(d.classid, d.objid, 0) AS member
  FROM snowflake_internal.members() d
  WHERE NOT EXISTS (SELECT FROM pg_description c
                    WHERE (c.classoid, c.objoid, c.objsubid) = (d.classid, d.objid, 0))
    AND NOT EXISTS (SELECT FROM pg_depend i
                    WHERE (i.classid, i.objid, i.deptype) = (d.classid, d.objid, 'i')
                      AND i.classid = 'pg_type'::regclass);
SELECT member FROM uncommented ORDER BY member;

-- The view does notice a missing comment.
COMMENT ON FUNCTION snowflake_nextval IS NULL;
COMMENT ON TABLE node_registry IS NULL;
COMMENT ON TYPE snowflake_layout IS NULL;
SELECT member FROM uncommented ORDER BY member;

DROP VIEW uncommented;
DROP EXTENSION snowflake;
