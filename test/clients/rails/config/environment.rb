# frozen_string_literal: true

require_relative 'application'
Rails.application.initialize!
if ENV['SET_UP'] == 'template'
  # The template has this schema already.
  ActiveRecord::Tasks::DatabaseTasks.structure_dump_flags = ['--exclude-schema=snowflake']
end
