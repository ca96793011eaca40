# frozen_string_literal: true

class CreateOrders < ActiveRecord::Migration[6.1]
  def up
    ENV['SET_UP'] == 'plain' ? install_plain_edition : install_extension
    create_table :orders, id: :bigint, default: -> { 'snowflake.snowflake_id()' } do |t|
      t.text :item
    end
  end

  def install_extension
    execute 'CREATE SCHEMA IF NOT EXISTS snowflake'
    execute 'CREATE EXTENSION IF NOT EXISTS snowflake SCHEMA snowflake'
  end

  def install_plain_edition
    execute File.read('db/snowflake-plain.sql')
  end
end
