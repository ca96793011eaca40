
-- A holder's name is its own to choose, so it cannot say what kind of lease a row is.
ALTER TABLE @extschema@.snowflake_past_leases ADD is_backfill boolean NOT NULL DEFAULT false;
UPDATE @extschema@.snowflake_past_leases SET is_backfill = true
WHERE grant_number = 0 AND starts_with(holder, 'backfill by ');

-- In steps, because a column with a default cannot be added while a view uses the table's row type.
-- The plain edition's trigger would refuse the update, and is made again with the code.
DROP TRIGGER IF EXISTS guard_own_lease ON @extschema@.node_registry;
ALTER TABLE @extschema@.node_registry ADD is_backfill boolean;
UPDATE @extschema@.node_registry SET is_backfill = grant_number = 0;
ALTER TABLE @extschema@.node_registry ALTER is_backfill SET DEFAULT false, ALTER is_backfill SET NOT NULL;
