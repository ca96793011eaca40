
-- snowflake_adopt: what it cannot mend.

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_generator_warnings(scope snowflake_internal.scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF scope.widen_only THEN
    RETURN;
  END IF;
  RETURN QUERY
  SELECT format('%s goes on using %s. Adopt it too, or keep the sequence.', s.sharer,
    s.sequence::regclass)
  FROM snowflake_internal.adopt_sharers(scope) s WHERE NOT s.is_identity
  UNION
  SELECT format('Function %s mentions %s, which no longer gives this key''s ids. Use RETURNING.',
    p.oid::regprocedure, word)
  FROM snowflake_internal.adopt_sequences(scope) s
  JOIN pg_class c ON c.oid = s.sequence
  CROSS JOIN unnest(ARRAY[c.relname, 'lastval', 'pg_get_serial_sequence']) word
  JOIN snowflake_internal.user_functions() p ON strpos(lower(p.prosrc), lower(word)) > 0
  WHERE p.prosrc ~* format('[[:<:]]%s[[:>:]]', snowflake_internal.word(word)) AND (
    word = c.relname OR p.oid IN (
      SELECT f.function_id FROM snowflake_internal.adopt_functions(scope.keys, '{}'::oid[]) f))
  UNION
  SELECT format('%s is still tied to the key as an identity''s sequence, so a dump will not '
      'restore. As a superuser, run UPDATE pg_depend SET deptype = ''a'' WHERE classid = '
      '''pg_class''::regclass AND objid = %1$L::regclass AND deptype = ''i''.',
        s.sequence::regclass)
  FROM snowflake_internal.adopt_sequences(scope) s
  WHERE s.tie = 'i' AND NOT snowflake_internal.is_identity(s.relid, (scope.key).attname)
  UNION
  SELECT 'The key was GENERATED ALWAYS. It now accepts ids that clients supply.'
  FROM unnest(scope.keys) k JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.relid, k.attnum)
  WHERE a.attidentity = 'a'
  UNION
  SELECT format('No lease covers ids from %s. Stop all use of it for this key.', old_default)
  FROM unnest(scope.keys) k, snowflake_internal.default(k) old_default
  WHERE old_default NOT LIKE 'nextval(%' AND NOT snowflake_internal.is_adopted(k);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_generator_warnings IS
  'what may still rely on a key''s old source of values';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_table_warnings(scope snowflake_internal.scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('%s is partitioned by %s. New ids need partitions: see snowflake_min_id().',
    h.relid::regclass, pg_get_partkeydef(h.relid))
  FROM unnest(scope.carriers) h JOIN pg_partitioned_table p ON p.partrelid = h.relid
  WHERE p.partstrat <> 'h' AND snowflake_internal.is_partition_key(h)
  UNION
  SELECT format('Constraint %I of %s must accept 64-bit ids: %s.', c.conname, h.relid::regclass,
    pg_get_constraintdef(c.oid))
  FROM unnest(scope.carriers) h
  JOIN pg_constraint c ON c.conrelid = h.relid AND h.attnum = ANY (c.conkey)
  WHERE c.contype = 'c' AND c.coninhcount = 0 AND pg_get_constraintdef(c.oid) ~* format(
    '[(]"?%1$s"? (<=? [''(]*[0-9]|= ANY)|[0-9](''::[a-z]+)? >=? "?%1$s"?[)]',
    snowflake_internal.word(h.attname))
  UNION
  SELECT format('Publication %I carries %s. Widen the column on its subscribers first.', p.pubname,
    snowflake_internal.name(n.relid, n.attnum))
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t, unnest(scope.narrow) n
  WHERE t.relid = n.relid
  UNION
  SELECT format('%s is a foreign table. Widen %I on its server too.', n.relid::regclass, n.attname)
  FROM unnest(scope.narrow) n JOIN pg_foreign_table f ON f.ftrelid = n.relid
  UNION
  SELECT format('Open connections that have run %s may fail in it until they reconnect. Run this '
    'as its owner, or recycle them.', f.function_id)
  FROM snowflake_internal.adopt_stale_functions(scope) f WHERE NOT f.is_ours;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_table_warnings IS 'what may not fit 64-bit ids';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_warnings(scope snowflake_internal.scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT snowflake_internal.adopt_generator_warnings(scope)
  UNION SELECT snowflake_internal.adopt_lookalike_warnings(scope)
  UNION SELECT snowflake_internal.adopt_table_warnings(scope);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_warnings IS
  'what the catalog shows to be left to the user';
