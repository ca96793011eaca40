/* libsnowflakeid: 64-bit, time-ordered ids inside a program, from a node id that is leased from a
 * PostgreSQL registry. docs/applications.md is the manual.
 *
 * Any number of threads may share a client and its segments. Each `error` may be NULL, and is
 * written only on failure. */

#ifndef SNOWFLAKE_ID_H
#define SNOWFLAKE_ID_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snowflake_client snowflake_client;
typedef struct snowflake_segment snowflake_segment;

typedef struct {
  char sqlstate[6];
  char message[506]; /* UTF-8, with DETAIL and HINT lines as psql prints them */
} snowflake_error;

typedef struct {
  int64_t unix_ms; /* the start of the id's tick */
  int64_t sequence;
  int32_t node_id;
} snowflake_fields;

/* Times are Unix milliseconds. What is not known is -1, or the empty string. */
typedef struct {
  int32_t active; /* 1 if the lease covers the present */
  int32_t node_id;
  int32_t lanes;
  int64_t valid_until;
  int64_t last_heartbeat;
  int64_t last_id;
  int64_t tick_waits;
  int64_t clock_rollbacks;
  int64_t failed_heartbeats;
  char layout[192];
  snowflake_error last_error; /* of the thread that renews the lease, until its next success */
} snowflake_status;

/* Leases a node id, and starts the thread that renews the lease. Returns NULL on failure.
 * `conninfo` is a libpq connection string; NULL stands for $SNOWFLAKE_REGISTRY, and without that
 * for libpq's defaults. `options` is NULL or like "pool=100-119 lease=30s lanes=8 wait=1s". */
snowflake_client* snowflake_open(const char* conninfo, const char* options, snowflake_error* error);

/* Returns a new id, greater than every earlier one of this client, or -1. */
int64_t snowflake_next(snowflake_client* client, snowflake_error* error);

/* Writes `count` rising ids and returns 0. After -1, the array holds nothing of use. */
int snowflake_next_many(snowflake_client* client, int64_t* ids, size_t count,
                        snowflake_error* error);

/* Returns a segment of the registry, or NULL. It lasts until its client is closed. */
snowflake_segment* snowflake_open_segment(snowflake_client* client, const char* name,
                                          snowflake_error* error);

/* Writes the segment's next value and returns 0, or returns -1. */
int snowflake_segment_next(snowflake_segment* segment, int64_t* value, snowflake_error* error);

/* Splits an id by the registry's layout. Returns 0, or -1. */
int snowflake_decode(snowflake_client* client, int64_t id, snowflake_fields* fields,
                     snowflake_error* error);

/* Describes the lease, without asking the registry. Returns 0, or -1. */
int snowflake_get_status(snowflake_client* client, snowflake_status* status,
                         snowflake_error* error);

/* Releases the lease, and frees the client and its segments. No other call on them may be running
 * or follow. NULL is allowed. */
void snowflake_close(snowflake_client* client);

/* The library's version, such as "1.2". */
const char* snowflake_version(void);

#ifdef __cplusplus
}
#endif

#endif
