test:
  adapter: postgresql
  database: shop_test
<% if ENV['SET_UP'] == 'template' %>
  template: snowflake_template
<% end %>
