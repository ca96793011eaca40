export function idsFrom(pool) {
  let block = [], fetchedAt = 0, fetching;
  async function fetchBlock() {
    const { rows } = await pool.query('SELECT snowflake.snowflake_nextvals(200)::text AS id');
    [block, fetchedAt] = [rows.reverse(), Date.now()];
  }
  return async function nextId() {
    while (block.length === 0 || Math.abs(Date.now() - fetchedAt) > 1000) {
      await (fetching ??= fetchBlock().finally(() => (fetching = undefined)));
    }
    return block.pop().id;
  };
}
