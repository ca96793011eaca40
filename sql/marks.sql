\set SHOW_CONTEXT never
-- Segments and counters as a registry's clients see them, through the protocol.
CREATE EXTENSION snowflake;

SELECT _snowflake_create_segment_here('odd', 10, 100, 2, 1);
SELECT _snowflake_create_segment_here('odd', 500, 1, 1, 0);
SELECT name, start, step, stride, remainder, mark, registry FROM snowflake_segments;
SELECT id FROM snowflake_segment_definitions \gset
SELECT * FROM _snowflake_reserve('odd', :id, 3, true);
SELECT * FROM _snowflake_reserve('odd', NULL, NULL, NULL);
SELECT * FROM _snowflake_reserve('odd', NULL, -1, false);
SELECT _snowflake_reserve('odd', :id # 1, 1, false);
SELECT _snowflake_reserve('missing', NULL, 1, false);
SELECT _snowflake_reserve(NULL, NULL, 1, false);

-- The end of bigint.
SELECT snowflake_create_segment('last', start => 9223372036854775802, stride => 2, remainder => 1);
SELECT _snowflake_reserve('last', NULL, 4, true);
SELECT * FROM _snowflake_reserve('last', NULL, 1, true);
SELECT * FROM _snowflake_reserve('last', NULL, 9223372036854775807, false);
SELECT _snowflake_reserve('last', NULL, 1, false);
SELECT snowflake_create_segment('none', start => 9223372036854775807, stride => 2);

SELECT snowflake_create_segment('odd');
SELECT snowflake_create_segment('bad', stride => 2, remainder => 2);
SELECT snowflake_create_segment('bad', step => NULL);
SELECT snowflake_create_segment(repeat('é', 32));

SELECT day, r.* FROM (VALUES (1, 5), (1, 0), (2, 9223372036854775807)) v (day, wanted),
  _snowflake_reserve_count('visits', day, wanted) r;

-- Each function asks for its caller's rights.
\set VERBOSITY terse
CREATE ROLE regress_maker;
CREATE ROLE regress_clerks;
CREATE ROLE regress_clerk IN ROLE regress_clerks;
GRANT EXECUTE ON FUNCTION snowflake_create_segment TO regress_maker;
SET ROLE regress_maker;
SELECT _snowflake_create_segment_here('mine', 1, 10, 1, 0);
SELECT first FROM _snowflake_reserve('mine', NULL, 1, true);
SELECT _snowflake_reserve('odd', NULL, 1, true);
SELECT snowflake_grant_segment('mine', 'regress_clerks'), snowflake_grant_segment('mine', 'regress_clerks');
SELECT snowflake_grant_segment('mine', 'regress_nobody');
SET ROLE regress_clerk;
SELECT owner, users FROM snowflake_segments WHERE name = 'mine';
SELECT first FROM _snowflake_reserve('mine', NULL, 1, true);
SELECT snowflake_drop_segment('mine');
SELECT snowflake_grant_segment('mine', 'public');
SELECT _snowflake_create_segment_here('theirs', 1, 10, 1, 0);
SELECT _snowflake_reserve_count('visits', 1, 1);
SELECT _snowflake_grant_past('2025-01-01Z', '2025-01-02Z', NULL, 'clerk', 'h', snowflake_current_layout());
SET ROLE regress_maker;
SELECT snowflake_revoke_segment('mine', 'regress_clerks');
SET ROLE regress_clerk;
SELECT _snowflake_reserve('mine', NULL, 1, true);
RESET ROLE;
SELECT snowflake_drop_segment('mine');
SELECT name, mark FROM snowflake_segments ORDER BY name;

DROP EXTENSION snowflake;
DROP ROLE regress_maker, regress_clerks, regress_clerk;
