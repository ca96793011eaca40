/* A program on libsnowflakeid that the tests steer. Usage: driver CONNINFO OPTIONS
 * It opens a client, then reads one command a line and answers each with one line. A failure is
 * "ERROR SQLSTATE message". */

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "snowflake_id.h"

enum { kThreads = 4, kBatch = 50 };

static snowflake_client* client;
static snowflake_segment* segment;
static snowflake_error error;

static void print_error(snowflake_error* failure) {
  for (char* end = failure->message; (end = strchr(end, '\n')) != NULL;) {
    *end = ' ';
  }
  printf("ERROR %s %s", failure->sqlstate, failure->message);
}

/* Prints the error if there was one. */
static int passed(int succeeded) {
  if (!succeeded) {
    print_error(&error);
  }
  return succeeded;
}

static void print_all(const int64_t* numbers, long count) {
  for (long index = 0; index < count; ++index) {
    printf("%" PRId64 " ", numbers[index]);
  }
}

static void next(void) {
  const int64_t id = snowflake_next(client, &error);
  print_all(&id, passed(id >= 0));
}

static void many(long count) {
  int64_t* ids = calloc(count + 1, sizeof *ids);
  print_all(ids, passed(snowflake_next_many(client, ids, count, &error) == 0) ? count : 0);
  free(ids);
}

static void values(long count) {
  for (int64_t value = 0; count > 0 && passed(snowflake_segment_next(segment, &value, &error) == 0);
       --count) {
    print_all(&value, 1);
  }
}

static void decode(int64_t id) {
  snowflake_fields fields;
  if (passed(snowflake_decode(client, id, &fields, &error) == 0)) {
    printf("%" PRId64 " %d %" PRId64, fields.unix_ms, fields.node_id, fields.sequence);
  }
}

static void status(void) {
  snowflake_status now;
  if (passed(snowflake_get_status(client, &now, &error) == 0)) {
    printf("active=%d;node=%d;lanes=%d;until=%" PRId64 ";last_id=%" PRId64 ";rollbacks=%" PRId64
           ";failed=%" PRId64 ";layout=%s;error=%s",
           now.active, now.node_id, now.lanes, now.valid_until, now.last_id, now.clock_rollbacks,
           now.failed_heartbeats, now.layout, now.last_error.sqlstate);
  }
}

struct Share {
  pthread_t thread;
  long count;
  int64_t* ids;
  int64_t* values;
  snowflake_error error;
};

static void* draw_share(void* argument) {
  struct Share* share = argument;
  snowflake_status now;
  for (long done = 0; done < share->count; done += kBatch) {
    snowflake_get_status(client, &now, &share->error);
    share->ids[done] = snowflake_next(client, &share->error);
    snowflake_next_many(client, share->ids + done + 1, kBatch - 1, &share->error);
    for (long index = done; index < done + kBatch; ++index) {
      snowflake_segment_next(segment, share->values + index, &share->error);
    }
  }
  return NULL;
}

/* For each thread: its ids, a comma, its values and a semicolon. */
static void threads(long batches) {
  struct Share shares[kThreads] = {0};
  for (struct Share* share = shares; share < shares + kThreads; ++share) {
    share->count = batches * kBatch;
    share->ids = calloc(share->count, sizeof(int64_t));
    share->values = calloc(share->count, sizeof(int64_t));
    pthread_create(&share->thread, NULL, draw_share, share);
  }
  for (struct Share* share = shares; share < shares + kThreads; ++share) {
    pthread_join(share->thread, NULL);
    if (share->error.sqlstate[0] != '\0') {
      print_error(&share->error);
    }
    print_all(share->ids, share->count);
    putchar(',');
    print_all(share->values, share->count);
    putchar(';');
    free(share->ids);
    free(share->values);
  }
}

/* The child draws that many ids and values, with a comma between, and closes the client. */
static void in_child(long count) {
  int ending = 0;
  if (fork() == 0) {
    many(count);
    putchar(',');
    values(count);
    snowflake_close(client);
    exit(EXIT_SUCCESS);
  }
  wait(&ending);
  printf("%s", ending == 0 ? "" : "ERROR in the child");
}

static void* draw_for_ever(void* unused) {
  while (snowflake_next(client, NULL) >= 0) {
  }
  return unused;
}

/* The process draws, and exits with its client open while another thread goes on drawing. */
static void leave(void) {
  pthread_t thread;
  next();
  pthread_create(&thread, NULL, draw_for_ever, NULL);
  pthread_detach(thread);
  exit(EXIT_SUCCESS);
}

/* The child exits with its client open, after it has drawn or at once. */
static void leave_in_child(long draws) {
  int ending = 0;
  if (fork() == 0) {
    draws ? leave() : exit(EXIT_SUCCESS);
  }
  wait(&ending);
  printf("%s", ending == 0 ? "" : "ERROR in the child");
}

static void end_line(void) { puts(""); }

/* Registered before the library's own handler, so it runs after that. */
static void draw_last(void) {
  if (getenv("DRAW_LAST") != NULL) {
    fprintf(stderr, "%" PRId64, snowflake_next(client, NULL));
  }
}

static void nulls(void) {
  int64_t value = 0;
  passed(snowflake_next(NULL, NULL) != -1 || snowflake_next(NULL, &error) != -1);
  passed(snowflake_next_many(client, NULL, 1, &error) == 0);
  passed(snowflake_open_segment(client, NULL, &error) != NULL);
  passed(snowflake_segment_next(NULL, &value, &error) == 0);
  passed(snowflake_segment_next(segment, NULL, &error) == 0);
  passed(snowflake_decode(client, 1, NULL, &error) == 0);
  passed(snowflake_get_status(client, NULL, &error) == 0);
  snowflake_close(NULL);
}

static void obey(const char* command, const char* argument) {
  const long number = atol(argument);
  if (strcmp(command, "next") == 0) {
    next();
  } else if (strcmp(command, "many") == 0) {
    many(number);
  } else if (strcmp(command, "segment") == 0) {
    snowflake_segment* opened = snowflake_open_segment(client, argument, &error);
    segment = passed(opened != NULL) ? opened : segment;
  } else if (strcmp(command, "values") == 0) {
    values(number);
  } else if (strcmp(command, "decode") == 0) {
    decode(number);
  } else if (strcmp(command, "status") == 0) {
    status();
  } else if (strcmp(command, "threads") == 0) {
    threads(number);
  } else if (strcmp(command, "fork") == 0) {
    in_child(number);
  } else if (strcmp(command, "worker") == 0) {
    leave_in_child(number);
  } else if (strcmp(command, "exit") == 0) {
    atexit(end_line);
    leave();
  } else if (strcmp(command, "nulls") == 0) {
    nulls();
  } else {
    abort();
  }
}

int main(int argc, char** argv) {
  atexit(draw_last);
  client = argc == 3 ? snowflake_open(argv[1], argv[2], &error) : NULL;
  passed(client != NULL);
  char line[512];
  while (puts("") >= 0 && fflush(stdout) == 0 && client != NULL &&
         fgets(line, sizeof line, stdin)) {
    char* argument = line;
    line[strcspn(line, "\n")] = '\0';
    const char* command = strsep(&argument, " ");
    if (strcmp(command, "close") == 0) {
      break;
    }
    obey(command, argument != NULL ? argument : "");
  }
  snowflake_close(client);
  return EXIT_SUCCESS;
}
