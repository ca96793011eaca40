# frozen_string_literal: true

require 'logger'
require 'rails'
require 'active_record/railtie'

module Shop
  # The least that Rails' own database tasks need.
  class Application < Rails::Application
    config.root = File.expand_path('..', __dir__)
    config.eager_load = false
    config.active_record.schema_format = ENV.fetch('SCHEMA_FORMAT').to_sym
  end
end
