#pragma once

// The second line of defence of src/schema/native/breaches.sql, for changes that fire no event
// trigger: REASSIGN OWNED, ALTER ROLE, or any command while event triggers are off.

namespace snowflake {

// Raises an error if a table has lost its guard, or using it could run another role's code. It
// looks again only after a change to the catalogs, and locks none of the tables.
void check_guards();

}  // namespace snowflake
