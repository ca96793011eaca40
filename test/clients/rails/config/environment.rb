# frozen_string_literal: true

require_relative 'application'
Rails.application.initialize!
if ENV['SET_UP'] == 'template'
  ActiveRecord::Tasks::DatabaseTasks.structure_dump_flags = ['--exclude-schema=snowflake']
end
