# frozen_string_literal: true

require_relative 'config/environment'
require 'active_record/fixtures'

items = Array.new(1000) { |n| "bulk #{n}" }
fixture = Order.find(ActiveRecord::FixtureSet.identify(:coffee))

one = Order.create!(item: 'tea')
many = Order.insert_all!(items.map { |item| { item: item } }, returning: %w[id item])

[fixture, one, *many].each { |order| puts "#{order['item']}|#{order['id']}" }
