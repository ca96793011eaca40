\set SHOW_CONTEXT never
CREATE EXTENSION snowflake;

SELECT snowflake_create_segment('orders', step => 100);
SELECT name, mark, current_step, cached_first, cached_last, registry FROM snowflake_segments;
-- Only in the extension
SELECT snowflake_segment_nextval('orders') FROM generate_series(1, 3);
SELECT name, mark, current_step, cached_first, cached_last, next_first FROM snowflake_segments;

-- Tickets and reservations come from the mark, past what is cached.
SELECT snowflake_ticket('orders'), snowflake_ticket('orders');
SELECT * FROM snowflake_segment_reserve('orders', 50);
SELECT snowflake_segment_reserve('orders', 0);

-- A rollback, whole or to a savepoint, brings no value back.
BEGIN;
SELECT snowflake_ticket('orders');
SAVEPOINT s;
SELECT max(snowflake_segment_nextval('orders')) FROM generate_series(1, 120);
ROLLBACK TO s;
SELECT snowflake_segment_nextval('orders');
ROLLBACK;
SELECT snowflake_segment_nextval('orders');

-- The step doubles under load, up to a million.
SELECT count(DISTINCT snowflake_segment_nextval('orders')) FROM generate_series(1, 100000);
SELECT count(snowflake_segment_nextval('orders')) FROM (SELECT generate_series(1, 3000000)) g;
SELECT current_step FROM snowflake_segments;

SELECT snowflake_create_segment('odd', start => 10, stride => 2, remainder => 1);
SELECT snowflake_segment_nextval('odd') FROM generate_series(1, 3);
SELECT * FROM snowflake_segment_reserve('odd', 3);
SELECT name, snowflake_segment_nextval(name) < 100 AS small FROM unnest('{odd,orders,odd}'::text[]) name;

-- The end of bigint.
SELECT snowflake_create_segment('last', start => 9223372036854775804, stride => 2, remainder => 1);
SELECT snowflake_segment_reserve('last', 3);
\set VERBOSITY sqlstate
SELECT snowflake_segment_nextval('last') FROM generate_series(1, 2);
SELECT snowflake_segment_nextval('last');
SELECT snowflake_ticket('last');
SELECT snowflake_create_segment('none', start => 9223372036854775807, stride => 2);

\set VERBOSITY default
SELECT snowflake_create_segment('odd');
SELECT snowflake_create_segment('bad', stride => 2, remainder => 2);
SELECT snowflake_create_segment('');
SELECT snowflake_segment_nextval('missing');
SELECT snowflake_set_segment_registries('odd', '{NULL,NULL}');

-- A segment that is made again starts again.
CREATE FUNCTION next_odd() RETURNS bigint LANGUAGE plpgsql
  AS $$ BEGIN RETURN snowflake_segment_nextval('odd'); END $$;
BEGIN;
SELECT next_odd();
SELECT snowflake_drop_segment('odd');
SELECT snowflake_create_segment('odd');
SELECT next_odd();
COMMIT;
DROP FUNCTION next_odd;
SELECT snowflake_segment_nextval('odd');
-- In both editions

-- Rights are per segment.
\set VERBOSITY terse
CREATE ROLE regress_owner;
CREATE ROLE regress_clerks;
CREATE ROLE regress_clerk IN ROLE regress_clerks;
SET ROLE regress_owner;
SELECT snowflake_create_segment('mine');
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowflake_create_segment TO regress_owner;
SET ROLE regress_owner;
SELECT snowflake_create_segment('mine');
SELECT snowflake_grant_segment('mine', 'regress_clerks');
SELECT snowflake_grant_segment('mine', 'regress_nobody');
-- Only in the extension
SELECT snowflake_segment_nextval('mine');
SELECT snowflake_segment_nextval('orders');
SET ROLE regress_clerk;
SELECT snowflake_segment_nextval('mine');
-- In both editions
SET ROLE regress_clerk;
SELECT snowflake_drop_segment('mine');
SELECT snowflake_grant_segment('mine', 'public');

-- What a SECURITY DEFINER function creates is its definer's, and nobody can pass for another role.
RESET ROLE;
CREATE FUNCTION create_for_caller() RETURNS void LANGUAGE sql SECURITY DEFINER
  AS $$ SELECT public.snowflake_create_segment('defined') $$;
ALTER FUNCTION create_for_caller OWNER TO regress_owner;
SET ROLE regress_clerk;
SELECT create_for_caller();
SELECT owner FROM snowflake_segments WHERE name = 'defined';
SELECT snowflake_drop_segment('defined');
SELECT snowflake_internal.drop_segment('regress_owner', 'defined');
SELECT snowflake_internal.drop_segment(nullif(current_user::_snowflake_current_role, current_user), 'defined');
SET ROLE regress_owner;
DROP FUNCTION create_for_caller;
SELECT snowflake_drop_segment('defined'), snowflake_revoke_segment('mine', 'regress_clerks');
SET ROLE regress_clerk;
-- Only in the extension
SELECT snowflake_ticket('mine');
SELECT snowflake_segment_reserve('mine', 1);

-- Anyone can count.
SELECT snowflake_sequence(id, 'counter') AS count,
  snowflake_time(id, 'counter') BETWEEN now() - '1 s'::interval AND clock_timestamp() AS dated
FROM snowflake_counter_nextval('visits') id;
-- In both editions
RESET ROLE;

-- A thousand in use at once, and the limit.
SELECT count(snowflake_create_segment('s' || n, start => n)) > 4000 AS made
FROM generate_series(1, 4096 - (SELECT count(*) FROM snowflake_segments)) n;
SELECT snowflake_create_segment('one too many');
-- Only in the extension
SELECT count(*) FROM generate_series(1, 1000) n WHERE snowflake_segment_nextval('s' || n) = n;
SELECT count(*) FROM generate_series(1, 1000) n WHERE snowflake_segment_nextval('s' || n) = n + 1;
-- In both editions

DROP EXTENSION snowflake;
DROP ROLE regress_owner, regress_clerks, regress_clerk;
