test:
  adapter: postgresql
  database: shop_test
<% if ENV['SCHEMA_FORMAT'] == 'ruby' %>
  template: snowflake_template
<% end %>
