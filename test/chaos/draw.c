/* Appends ids, and values of the segment "chaos", to two files until SIGTERM. It prints each
 * refusal, and carries on. Usage: draw CONNINFO OPTIONS IDS_FILE VALUES_FILE */

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "snowflake_id.h"

enum { kIds = 200, kValues = 10, kLongestLine = 21 };

static volatile sig_atomic_t stopping;

static void stop(int number) { stopping = number; }

/* In one write, so that a stopped process has left no half of a line. */
static int append(int file, const int64_t* numbers, int count) {
  char text[kIds * kLongestLine];
  int length = 0;
  for (int index = 0; index < count; ++index) {
    length += snprintf(text + length, kLongestLine, "%" PRId64 "\n", numbers[index]);
  }
  return write(file, text, length) == length;
}

static int refused(int has_failed, const snowflake_error* error) {
  if (has_failed) {
    fprintf(stderr, "error: %s\n", error->message);
  }
  return has_failed;
}

int main(int argc, char** argv) {
  signal(SIGTERM, stop);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  snowflake_client* client = argc == 5 ? snowflake_open(argv[1], argv[2], NULL) : NULL;
  if (client == NULL) {
    return 1;
  }
  const int ids_file = open(argv[3], O_WRONLY | O_APPEND | O_CREAT, 0600);
  const int values_file = open(argv[4], O_WRONLY | O_APPEND | O_CREAT, 0600);
  snowflake_segment* segment = NULL;
  int64_t numbers[kIds];
  snowflake_error error;
  int written = 1;
  for (; written && !stopping; usleep(2000)) {
    numbers[0] = snowflake_next(client, &error);
    written &= append(ids_file, numbers, !refused(numbers[0] < 0, &error));
    const int status = snowflake_next_many(client, numbers, kIds, &error);
    written &= append(ids_file, numbers, refused(status, &error) ? 0 : kIds);
    segment = segment != NULL ? segment : snowflake_open_segment(client, "chaos", NULL);
    int count = 0;
    while (count < kValues &&
           !refused(snowflake_segment_next(segment, numbers + count, &error), &error)) {
      ++count;
    }
    written &= append(values_file, numbers, count);
  }
  snowflake_close(client);
  return !written;
}
