# frozen_string_literal: true

class CreateOrders < ActiveRecord::Migration[6.1]
  def up
    execute 'CREATE SCHEMA IF NOT EXISTS snowflake'
    execute 'CREATE EXTENSION IF NOT EXISTS snowflake SCHEMA snowflake'
    create_table :orders, id: :bigint, default: -> { 'snowflake.snowflake_id()' } do |t|
      t.text :item
    end
  end
end
