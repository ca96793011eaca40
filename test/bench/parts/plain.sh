# shellcheck shell=bash disable=SC2154
# The plain edition against what its users have otherwise.

set_up_plain() {
  createdb plain
  quietly psql -X -v ON_ERROR_STOP=1 -f "$tree/snowflake-plain.sql" -f "$tree/test/bench/plain.sql" \
    -c "$(ask "SELECT pg_get_functiondef('instagram_style'::regproc)")" plain
}

plain() {
  local count table rate
  [[ $(ask "SELECT count(*) FROM pg_database WHERE datname = 'plain'") == 1 ]] || set_up_plain
  per_row 'plain edition, in bulk' 'Instagram-style, as usually pasted' plain 1 "$(each_row 'as_pasted()')"
  per_row 'plain edition, in bulk' 'Instagram-style, in one expression' plain 1 "$(each_row 'instagram_style()')"
  per_row 'plain edition, in bulk' 'snowflake_nextval()' plain 1 "$(each_row 'snowflake.snowflake_nextval()')"
  for count in 1 8 50; do
    for table in bigserial snowflake; do
      psql -Xq -c "TRUNCATE $table" plain
      # pgbench fails, and so does this task, if an insert meets the timeout.
      rate=$(echo "INSERT INTO $table (item) VALUES (1)" | PGOPTIONS='-c synchronous_commit=off -c lock_timeout=100ms' \
        pgbench -n -M prepared -c $count -j 2 -T 3 -f - plain | awk '/^tps/ { print $3 }')
      record "plain edition, $count clients" $table 'rows/s' "$rate"
    done
  done
  for table in bigserial empty_function snowflake; do
    record 'plain edition, first insert' $table ms "$(for count in {1..21}; do
      PGOPTIONS='-c synchronous_commit=off' time_last plain 1 "INSERT INTO $table (item) VALUES (1)"
    done | sort -g | sed -n 11p)"
  done
}
