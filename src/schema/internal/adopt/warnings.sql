
-- snowflake_adopt: what it cannot mend.

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_warnings(scope snowflake_internal.scope, code snowflake_internal.code[])
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('Open connections that have run %s may fail in it until they reconnect. Run this '
    'as its owner, or recycle them.', f.function_id)
  FROM snowflake_internal.adopt_stale_functions(scope, code) f WHERE NOT f.is_ours;
  IF scope.widen_only THEN
    RETURN QUERY
    SELECT DISTINCT format('%s still ends at its MAXVALUE, %s.', s.sequence::regclass, q.seqmax)
    FROM snowflake_internal.adopt_sequences(scope) s JOIN pg_sequence q ON q.seqrelid = s.sequence
    WHERE q.seqmax > 0 AND q.seqmax NOT IN (32767, 2147483647, 9223372036854775807);
    RETURN;
  END IF;
  RETURN QUERY
  SELECT format('%s goes on using %s, which is therefore not fenced. Adopt it too.', s.sharer, s.sequence::regclass)
  FROM snowflake_internal.adopt_sharers(scope) s WHERE NOT s.is_identity AND scope.set_kind IS NULL
  UNION
  SELECT format('%s is still tied to the key as an identity''s sequence, so a dump will not '
      'restore. As a superuser, run UPDATE pg_depend SET deptype = ''a'' WHERE classid = '
      '''pg_class''::regclass AND objid = %1$L::regclass AND deptype = ''i''.',
        s.sequence::regclass)
  FROM snowflake_internal.adopt_sequences(scope) s
  WHERE s.tie = 'i' AND NOT s.is_identity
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
COMMENT ON FUNCTION snowflake_internal.adopt_warnings IS 'what the user should know, and that breaks nothing';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_table_findings(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.finding LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  latent CONSTANT text := 'numeric_value_out_of_range';
  -- A copy on another server may still be narrow when an earlier run has widened the column here.
  copied CONSTANT snowflake_internal.column[] := CASE WHEN scope.switching = '{}' THEN scope.narrow ELSE scope.carriers END;
BEGIN
  RETURN QUERY
  SELECT 'unproved', h.relid::regclass::text, latent,
    format('%s is partitioned by %s, and has no default partition.', h.relid::regclass, pg_get_partkeydef(h.relid)),
    'New ids need partitions: see snowflake_min_id().'
  FROM unnest(scope.carriers) h JOIN pg_partitioned_table p ON p.partrelid = h.relid
  WHERE p.partstrat <> 'h' AND p.partdefid = 0 AND snowflake_internal.is_partition_key(h)
  UNION
  SELECT 'unproved', format('%s.%I', h.relid::regclass, c.conname) COLLATE "default", latent,
    format('Constraint %I of %s may refuse 64-bit ids: %s.', c.conname, h.relid::regclass,
      pg_get_constraintdef(c.oid)) COLLATE "default", 'Lift its bound.'
  FROM unnest(scope.carriers) h JOIN pg_constraint c ON c.conrelid = h.relid AND h.attnum = ANY (c.conkey)
  WHERE c.contype = 'c' AND c.coninhcount = 0 AND to_jsonb(c) -> 'conenforced' IS DISTINCT FROM 'false' AND EXISTS (
    SELECT FROM regexp_matches(snowflake_internal.plain_code(pg_get_constraintdef(c.oid)),
      '[(](\w+) (?:<=? (?:''|[(]*[0-9])|= any)|(?:[0-9][)]?|'''')(?:::[a-z]+)? >=? (\w+)[)]', 'g') m
    WHERE snowflake_internal.word(h.attname) = ANY (m))
  UNION
  SELECT 'unproved', quote_ident(p.pubname) COLLATE "default", latent,
    format('Publication %I carries %s.', p.pubname,
      string_agg(snowflake_internal.name(n.relid, n.attnum), ', ' ORDER BY n.relid, n.attnum)) COLLATE "default",
    'Widen the columns on its subscribers first.'
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t, unnest(copied) n
  WHERE t.relid = n.relid GROUP BY p.pubname
  UNION
  SELECT 'unproved', n.relid::regclass::text, latent, format('%s is a foreign table.', n.relid::regclass),
    format('Widen %I on its server first.', n.attname) COLLATE "default"
  FROM unnest(copied) n JOIN pg_foreign_table f ON f.ftrelid = n.relid
  UNION
  SELECT 'breaks', k.relid::regclass::text, latent, format('%s belongs to %s, which fixes the type of its key.',
    k.relid::regclass, name), 'Leave it as it is.'
  FROM unnest(scope.switching) k, snowflake_internal.framework(k.relid) name WHERE name IS NOT NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_table_findings IS 'tables and their copies that may not fit 64-bit ids';
