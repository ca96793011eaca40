# frozen_string_literal: true

require_relative '../config/environment'
ActiveRecord::Base.connection.execute('SELECT snowflake.snowflake_claim_node()')
