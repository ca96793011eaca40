
-- The keeper cannot see the extension until this transaction commits, so the transaction takes the
-- lease lock. An update must not: the lock's holder replaces the lease that others are drawing on.
CREATE FUNCTION snowflake_internal.lock_claim() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_lock_claim';
SELECT snowflake_internal.lock_claim();
