
-- Every right that snowflake gives. Whatever is not named here is its owner's alone, until a user grants
-- it. restore_rights() takes all other rights back first. expected/rights.out lists the result.
--
-- A helper may be open to PUBLIC only if it runs with its caller's rights or checks them itself, and
-- runs no text that it is given.
CREATE OR REPLACE FUNCTION snowflake_internal.grant_rights() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;
  -- Whoever runs pg_dump must read each table that it keeps.
  GRANT SELECT ON @extschema@.node_registry, @extschema@.snowflake_past_leases,
    @extschema@.snowflake_registry_settings, @extschema@.snowflake_segment_definitions,
    @extschema@.snowflake_segment_marks, @extschema@.snowflake_segment_remainders,
    @extschema@.snowflake_counter_days, @extschema@.snowflake_columns, @extschema@.snowflake_history,
    @extschema@.snowflake_segments, @extschema@.snowflake_status, @extschema@._snowflake_life,
    @extschema@._snowflake_place, @extschema@._snowflake_sign_of_life
  TO PUBLIC;

  GRANT EXECUTE ON FUNCTION @extschema@.snowflake_explain(bigint, text),
    @extschema@.snowflake_audit(regclass, name, text)
  TO pg_monitor;

  -- The documented functions.
  GRANT EXECUTE ON FUNCTION @extschema@.snowflake_nextval(), @extschema@.snowflake_id(),
    @extschema@.snowflake_nextvals(integer), @extschema@.snowflake_currval(),
    @extschema@.snowflake_claim_node(integer, int4range, text, text, interval, integer, boolean),
    @extschema@.snowflake_ordinal(text), @extschema@.snowflake_decode(bigint),
    @extschema@.snowflake_decode(bigint, @extschema@.snowflake_layout), @extschema@.snowflake_time(bigint),
    @extschema@.snowflake_time(bigint, @extschema@.snowflake_layout), @extschema@.snowflake_node(bigint),
    @extschema@.snowflake_node(bigint, @extschema@.snowflake_layout), @extschema@.snowflake_sequence(bigint),
    @extschema@.snowflake_sequence(bigint, @extschema@.snowflake_layout),
    @extschema@.snowflake_datacenter(bigint),
    @extschema@.snowflake_datacenter(bigint, @extschema@.snowflake_layout), @extschema@.snowflake_worker(bigint),
    @extschema@.snowflake_worker(bigint, @extschema@.snowflake_layout),
    @extschema@.snowflake_compose(timestamptz, integer, bigint),
    @extschema@.snowflake_compose(timestamptz, integer, bigint, @extschema@.snowflake_layout),
    @extschema@.snowflake_min_id(timestamptz),
    @extschema@.snowflake_min_id(timestamptz, @extschema@.snowflake_layout),
    @extschema@.snowflake_max_id(timestamptz),
    @extschema@.snowflake_max_id(timestamptz, @extschema@.snowflake_layout),
    @extschema@.snowflake_datacenter_pool(integer),
    @extschema@.snowflake_datacenter_pool(integer, @extschema@.snowflake_layout),
    @extschema@.snowflake_between(bigint, timestamptz, timestamptz),
    @extschema@.snowflake_guess(bigint, timestamptz), @extschema@.snowflake_to_text(bigint),
    @extschema@.snowflake_from_text(text), @extschema@.snowflake_current_layout(),
    @extschema@.snowflake_layouts(), @extschema@.snowflake_layout_limits(@extschema@.snowflake_layout),
    @extschema@.snowflake_layout_eq, @extschema@.snowflake_layout_ne,
    @extschema@.snowflake_duplicates(regclass[]), @extschema@.snowflake_checkup(),
    @extschema@.snowflake_adopt(regclass, text, boolean, text[], boolean, boolean, text[]),
    @extschema@.snowflake_backfill(regclass, name, name, int4range), @extschema@.snowflake_drop_segment(text),
    @extschema@.snowflake_grant_segment(text, name), @extschema@.snowflake_revoke_segment(text, name),
    @extschema@.snowflake_segment_nextval(text), @extschema@.snowflake_ticket(text),
    @extschema@.snowflake_counter_nextval(text), @extschema@.snowflake_uuidv7(), @extschema@.snowflake_ulid(),
    @extschema@.snowflake_public_id(), @extschema@.snowflake_segment_reserve(text, bigint)
  TO PUBLIC;

  -- The protocol.
  GRANT EXECUTE ON FUNCTION @extschema@._snowflake_micros, @extschema@._snowflake_acquire_for_server,
    @extschema@._snowflake_put_on_probation, @extschema@._snowflake_heartbeat_if_current,
    @extschema@._snowflake_grant_past, @extschema@._snowflake_create_segment_here,
    @extschema@._snowflake_reserve, @extschema@._snowflake_reserve_count, @extschema@._snowflake_beat
  TO PUBLIC;

  -- The helpers that those call.
  GRANT EXECUTE ON FUNCTION snowflake_internal.audit, snowflake_internal.auto_claim, snowflake_internal.backfill,
    snowflake_internal.begin_triage, snowflake_internal.check_column, snowflake_internal.check_layout,
    snowflake_internal.check_order, snowflake_internal.check_owner, snowflake_internal.create_segment,
    snowflake_internal.drop_segment, snowflake_internal.excerpt, snowflake_internal.explain,
    snowflake_internal.first_between, snowflake_internal.grantee, snowflake_internal.has_leases_elsewhere,
    snowflake_internal.id_columns, snowflake_internal.is_free, snowflake_internal.last_between,
    snowflake_internal.last_dated_id, snowflake_internal.layout_of,
    snowflake_internal.lease_for_room, snowflake_internal.lease_past, snowflake_internal.leases_between,
    snowflake_internal.leases_elsewhere, snowflake_internal.max_clock_skew, snowflake_internal.max_lease,
    snowflake_internal.old_keys_end, snowflake_internal.own_schema, snowflake_internal.owner,
    snowflake_internal.pool, snowflake_internal.presets, snowflake_internal.previous_leases,
    snowflake_internal.safe_from, snowflake_internal.reserve_count, snowflake_internal.reserve_range,
    snowflake_internal.set_segment_access, snowflake_internal.standard_form, snowflake_internal.take_past,
    snowflake_internal.tick, snowflake_internal.verdict, snowflake_internal.was_received,
    snowflake_internal.worth_waiting_until
  TO PUBLIC;

  -- Adoption.
  GRANT EXECUTE ON FUNCTION @extschema@._snowflake_is_no_fill, snowflake_internal.acceptance_statements,
    snowflake_internal.accepts, snowflake_internal.adopt_attachments, snowflake_internal.adopt_carriers,
    snowflake_internal.adopt_check_ids, snowflake_internal.adopt_check_plan, snowflake_internal.adopt_check_table,
    snowflake_internal.adopt_code, snowflake_internal.adopt_code_findings,
    snowflake_internal.adopt_column_obstacles, snowflake_internal.adopt_column_steps,
    snowflake_internal.adopt_create_steps, snowflake_internal.adopt_dependent_obstacles,
    snowflake_internal.adopt_dependents, snowflake_internal.adopt_drop_steps,
    snowflake_internal.adopt_expressions, snowflake_internal.adopt_force_steps,
    snowflake_internal.adopt_function_steps, snowflake_internal.adopt_grant_statements,
    snowflake_internal.adopt_heirs, snowflake_internal.adopt_index_statements, snowflake_internal.adopt_key,
    snowflake_internal.adopt_key_obstacles, snowflake_internal.adopt_lock_order,
    snowflake_internal.adopt_obstacles, snowflake_internal.adopt_plan, snowflake_internal.adopt_preview,
    snowflake_internal.adopt_refresh_steps, snowflake_internal.adopt_relations, snowflake_internal.adopt_request,
    snowflake_internal.adopt_rights_obstacles, snowflake_internal.adopt_roots,
    snowflake_internal.adopt_row_type_obstacles, snowflake_internal.adopt_run, snowflake_internal.adopt_scope,
    snowflake_internal.adopt_sequences, snowflake_internal.adopt_sharers,
    snowflake_internal.adopt_stale_functions, snowflake_internal.adopt_steps, snowflake_internal.adopt_table,
    snowflake_internal.adopt_table_findings, snowflake_internal.adopt_view_obstacles,
    snowflake_internal.adopt_view_statements, snowflake_internal.adopt_views, snowflake_internal.adopt_warnings,
    snowflake_internal.after_tasks, snowflake_internal.base_type, snowflake_internal.call_doubts,
    snowflake_internal.can_become, snowflake_internal.check_unchanged, snowflake_internal.code_doubts,
    snowflake_internal.column_names, snowflake_internal.column_settings, snowflake_internal.comment_statement,
    snowflake_internal.constraint_tasks, snowflake_internal.cure, snowflake_internal.default,
    snowflake_internal.describe, snowflake_internal.enable_statement, snowflake_internal.exchange_statements,
    snowflake_internal.family_size, snowflake_internal.fill, snowflake_internal.fills_place,
    snowflake_internal.find_column, snowflake_internal.fingerprint, snowflake_internal.framework,
    snowflake_internal.generated_key, snowflake_internal.grant_list, snowflake_internal.has_fractions,
    snowflake_internal.has_pages, snowflake_internal.identity_statements, snowflake_internal.identity_steps,
    snowflake_internal.in_order, snowflake_internal.index_settings, snowflake_internal.is_adopted,
    snowflake_internal.is_narrow, snowflake_internal.is_obstacle, snowflake_internal.is_partition_key,
    snowflake_internal.is_users, snowflake_internal.journal, snowflake_internal.journal_name,
    snowflake_internal.journal_statements, snowflake_internal.journals, snowflake_internal.key_comment,
    snowflake_internal.lexicon, snowflake_internal.limit_lock_waits, snowflake_internal.lock_all,
    snowflake_internal.lock_for_task, snowflake_internal.lock_next, snowflake_internal.lock_statement,
    snowflake_internal.lock_steps, snowflake_internal.lookalike_findings, snowflake_internal.lookalikes,
    snowflake_internal.loose_columns, snowflake_internal.lost_column_findings,
    snowflake_internal.mark_ids, snowflake_internal.marker_name,
    snowflake_internal.moves, snowflake_internal.muffle_statements, snowflake_internal.name,
    snowflake_internal.narrow_fields, snowflake_internal.note, snowflake_internal.note_statement,
    snowflake_internal.offline_way, snowflake_internal.older_snapshots, snowflake_internal.online_advice,
    snowflake_internal.online_constraints, snowflake_internal.online_findings,
    snowflake_internal.online_obstacles, snowflake_internal.online_plan, snowflake_internal.online_request,
    snowflake_internal.online_rivals, snowflake_internal.online_tables, snowflake_internal.option_list,
    snowflake_internal.order_findings, snowflake_internal.owner_statement, snowflake_internal.parentheses,
    snowflake_internal.partitions, snowflake_internal.plain_code, snowflake_internal.policy_definition,
    snowflake_internal.primary_key, snowflake_internal.proofs, snowflake_internal.ranks,
    snowflake_internal.rename_index, snowflake_internal.renamed_by_position, snowflake_internal.row_uses,
    snowflake_internal.scaffold_tasks, snowflake_internal.singulars,
    snowflake_internal.snake_case, snowflake_internal.statement_doubts, snowflake_internal.statements,
    snowflake_internal.statistics_settings, snowflake_internal.swap_tasks, snowflake_internal.switch_steps,
    snowflake_internal.table_of, snowflake_internal.task_statement, snowflake_internal.twin_advice, snowflake_internal.twin_name,
    snowflake_internal.twin_tasks, snowflake_internal.twinned, snowflake_internal.twinned_indexes,
    snowflake_internal.unmuffled, snowflake_internal.view_definition, snowflake_internal.view_kind,
    snowflake_internal.wait_tasks, snowflake_internal.wider_type, snowflake_internal.word
  TO PUBLIC;

  IF snowflake_internal.is_extension() THEN
    GRANT EXECUTE ON FUNCTION @extschema@.snowflake_set_segment_registries(text, text[]),
      @extschema@.snowflake_uuid_time(uuid),
      @extschema@.snowflake_ulid_time(text), @extschema@.snowflake_ulid_to_uuid(text),
      @extschema@.snowflake_uuid_to_ulid(uuid), @extschema@.snowflake_seal(bigint, bytea),
      @extschema@.snowflake_unseal(text, bytea), @extschema@.snowflake_layout_in,
      @extschema@.snowflake_layout_out, @extschema@.snowflake_layout_recv, @extschema@.snowflake_layout_send,
      @extschema@._snowflake_layout_lt, @extschema@._snowflake_layout_le, @extschema@._snowflake_layout_gt,
      @extschema@._snowflake_layout_ge, @extschema@._snowflake_layout_cmp, @extschema@._snowflake_layout_hash
    TO PUBLIC;
    GRANT EXECUTE ON FUNCTION snowflake_internal.cached_ranges, snowflake_internal.hostname,
      snowflake_internal.nextval_for_copy, snowflake_internal.read_status
    TO PUBLIC;
  ELSE
    PERFORM snowflake_internal.open_schema(snowflake_internal.own_schema());
    -- The fast path runs with its caller's rights. USAGE can only draw: setting a sequence takes UPDATE.
    GRANT USAGE ON SEQUENCE @extschema@._snowflake_counter TO PUBLIC;
    -- The rest can be read so that any role can dump the database.
    GRANT SELECT ON @extschema@.snowflake_settings, @extschema@.snowflake_claim, @extschema@.snowflake_segment_registries,
      @extschema@._snowflake_locks, @extschema@._snowflake_configuration, @extschema@._snowflake_counter,
      @extschema@._snowflake_shift, @extschema@._snowflake_held, @extschema@._snowflake_stamp,
      @extschema@._snowflake_checkpoints, @extschema@._snowflake_rights
    TO PUBLIC;
    GRANT EXECUTE ON FUNCTION @extschema@.snowflake_configure(text, anycompatible),
      @extschema@._snowflake_current_fields, @extschema@._snowflake_plain_version
    TO PUBLIC;
    GRANT EXECUTE ON FUNCTION snowflake_internal.accept, snowflake_internal.bits, snowflake_internal.check_count,
      snowflake_internal.check_field, snowflake_internal.planned_terms, snowflake_internal.clock_tick,
      snowflake_internal.compose, snowflake_internal.draw, snowflake_internal.datacenter,
      snowflake_internal.datacenter_pool, snowflake_internal.decode, snowflake_internal.draw_slowly,
      snowflake_internal.host, snowflake_internal.id_at, snowflake_internal.id_of_tick,
      snowflake_internal.instant, snowflake_internal.last_dated_tick, snowflake_internal.place_of,
      snowflake_internal.low_bits, snowflake_internal.max_id, snowflake_internal.min_id, snowflake_internal.node,
      snowflake_internal.read, snowflake_internal.read_epoch, snowflake_internal.read_terms,
      snowflake_internal.refuse_feature, snowflake_internal.refuse_id, snowflake_internal.refuse_layout,
      snowflake_internal.sequence, snowflake_internal.setting, snowflake_internal.split_layout,
      snowflake_internal.start_of, snowflake_internal.read_status, snowflake_internal.tick_at,
      snowflake_internal.tick_from, snowflake_internal.time, snowflake_internal.try_draw,
      snowflake_internal.terms_of, snowflake_internal.is_stamped, snowflake_internal.stamp, snowflake_internal.has_sign_of_life,
      snowflake_internal.worker
    TO PUBLIC;
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.grant_rights IS 'makes snowflake''s grants';
