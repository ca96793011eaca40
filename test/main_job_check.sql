-- Fails unless main_job.sql has left one order, whose id decodes to this database's lease.
DO $$
BEGIN
  ASSERT (SELECT array_agg(item) FROM orders) = '{tea}', 'there is one order';
  ASSERT (SELECT snowflake_node(id) FROM orders) = (SELECT node_id FROM snowflake_status),
    'its id has the claimed node';
  ASSERT EXISTS (
    SELECT FROM orders, snowflake_decode(id) d JOIN node_registry r USING (node_id)
    WHERE d.created_at >= r.valid_from AND d.created_at < r.valid_until
  ), 'its time is inside the lease';
  ASSERT snowflake_nextval() > (SELECT id FROM orders), 'the next id is greater';
END
$$;
