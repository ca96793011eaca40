#include "bootstrap/options.hpp"

namespace snowflake::bootstrap {

const char* const kHelpText = R"(snowflake-bootstrap gets a node id for a database or for a program.

Usage:
  snowflake-bootstrap claim [OPTION...]    claim a node for the database, and print its id
  snowflake-bootstrap status [OPTION...]   show the lease; succeed if ids can be made
  snowflake-bootstrap release [OPTION...]  give the lease back and forget the claim
  snowflake-bootstrap run [OPTION...] -- PROGRAM [ARGUMENT...]
                                           run a program with a node id in SNOWFLAKE_NODE_ID

Options of claim and run:
      --node=ID            take this node id and no other
      --ordinal[=NAME]     take the number that ends a host's name, times the lanes
                           (default: the server's host for claim, this host for run)
      --pool=FIRST-LAST    take any free node id of these; a range like [1,100) works too
      --registry=CONNINFO  the shared registry (default: $SNOWFLAKE_REGISTRY, else the database)
      --holder=NAME        the name that the registry records
      --lease=TIME         the length of the lease, such as 30s or 5min
      --lanes=COUNT        lease 2, 4, 8 ... consecutive node ids

Options of claim:
      --layout=LAYOUT      set the layout first, or fail if it is frozen as another
      --schema=NAME        where to create the extension if it is missing
      --accept-clock       go on after a clock that ran ahead was corrected
      --standby-ok         on a standby, do nothing and succeed

Options of status:
      --json               print one JSON object, with ids as strings
      --standby-ok         count a standby as healthy

Connection options, with defaults from the PG* variables as in psql:
  -d, --dbname=DBNAME      database name or connection string
  -h, --host=HOSTNAME      server host or socket directory
  -p, --port=PORT          server port
  -U, --username=NAME      database user
  -w, --no-password        never prompt for a password
  -W, --password           prompt for a password before connecting
      --wait=TIME          how long to keep trying (default: 60s, and 0 for status);
                           a bare number is seconds

Other options:
  -V, --version            show the version
  -?, --help               show this help

The exit status is 0 for success, 1 for failure and 2 for wrong usage. That of run is the
program's, or 125 if there was no lease, 126 if it could not be started, 127 if it was not found.
)";

}  // namespace snowflake::bootstrap
