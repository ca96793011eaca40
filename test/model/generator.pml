/*
 * src/core/generator.hpp: callers draw while a keeper opens, extends, closes, releases and reopens.
 * Each load and store of a shared field is a step of its own, and SPIN tries every interleaving.
 * Memory is sequentially consistent here; the threaded unit tests cover the memory orders.
 *
 * With -DFAULT=NAME one rule is broken, and SPIN must then find a failing assertion.
 */

#define NO_WINDOW_CHECK   1
#define CLOCK_BEFORE_LOAD 2
#define RELEASE_EARLY     3
#define OLD_WORD          4
#define ACK_BEFORE_FLUSH  5
#define UNCHECKED_REFUSAL 6

#define CALLERS   2
#define LEASES    2
#define LAST_TICK 2
#define LENGTH    1 /* of a window, in ticks */

/* An id is its tick, one bit of node and two of sequence. */
#define COMPOSE(tick, node) ((tick) * 8 + (node) * 4)
#define TICK(id)            ((id) / 8)
#define NODE(id)            ((id) / 4 % 2)
#define SEQUENCE(id)        ((id) % 4)
#define LAST_SEQUENCE(node) (2 - (node)) /* leases differ in shape, as with lanes */
#define CLOSED              128
#define MAX(a, b)           ((a) > (b) -> (a) : (b))

/* The generator's fields. `last_sequence` stands for those that give an id its shape. */
byte word = CLOSED;
byte valid_until;
byte last_sequence;
byte opening;
byte opened_at;

byte clock;
bool clock_went_back;

/* The registry: each node's mark, and the window that it has durably granted to this server. */
byte mark[2] = { 0, 1 }; /* the last holder of node 1 had a clock that was ahead */
bit held_node;
byte held_from;
byte held_until;

byte last_issued;

/* Only a reader can tell that time has passed, so that is when it does. It may go back once. */
inline read_clock(reading) {
  atomic {
    if
    :: skip
    :: clock < LAST_TICK -> clock++
    :: clock < LAST_TICK - 1 -> clock = clock + 2
    :: clock > 0 && !clock_went_back -> clock--; clock_went_back = true
    fi;
    reading = clock
  }
}

/* Runs in the same step as the swap. Ids that rise within disjoint windows are unique. */
inline check_issue(id, now) {
  assert(id > last_issued);
  assert(TICK(id) == now && SEQUENCE(id) <= LAST_SEQUENCE(held_node));
  assert(NODE(id) == held_node && held_from <= TICK(id) && TICK(id) < held_until);
  last_issued = id
}

/* Generator::after(). It leaves `next` equal to `last` for a refusal. */
inline work_out_next() {
  if
  :: d_step { now < TICK(last) -> rollback = last != opening };
     d_step { rollback = rollback || now < opened_at; now = 0 }
  :: d_step { now >= TICK(last) && now >= valid_until && FAULT != NO_WINDOW_CHECK -> now = 0 }
  :: now >= TICK(last) && (now < valid_until || FAULT == NO_WINDOW_CHECK) ->
    d_step {
      if
      :: now > TICK(last) -> next = COMPOSE(now, NODE(last))
      :: now == TICK(last) && SEQUENCE(last) < last_sequence -> next = last + 1
      :: else -> skip
      fi
    }
  fi
}

active [CALLERS] proctype caller() {
  byte last, now, next;
  bool rollback;
end:
  do
  ::
#if FAULT == CLOCK_BEFORE_LOAD
    read_clock(now);
end_load:
    d_step { word < CLOSED -> last = word; next = last };
#else
    d_step { word < CLOSED -> last = word; next = last };
    read_clock(now);
#endif
    work_out_next();
    d_step {
      if
      :: word == last && next != last -> word = next; check_issue(next, now)
      :: next == last && (word == last || FAULT == UNCHECKED_REFUSAL) ->
        assert(!rollback || clock_went_back)
      :: else -> skip
      fi;
      last = 0; now = 0; next = 0; rollback = false
    }
  od
}

/* A commit that was acknowledged before its flush may be forgotten. */
inline commit(new_until) {
  if
  :: mark[held_node] = new_until; held_until = new_until
  :: FAULT == ACK_BEFORE_FLUSH -> skip
  fi
}

/* Generator::open(), with or without keep_order. */
inline open() {
  atomic {
    last = word % CLOSED;
    if
    :: leases > 0 ->
      tick = MAX(held_from, TICK(last));
      tick = (COMPOSE(tick, held_node) > last -> tick : tick + 1)
    :: tick = held_from; last_issued = 0
    fi
  };
  if
  :: tick < granted ->
    last_sequence = LAST_SEQUENCE(held_node);
    opening = COMPOSE(tick, held_node);
    opened_at = asked;
    valid_until = granted;
    word = (FAULT == OLD_WORD && leases > 0 -> last : COMPOSE(tick, held_node))
  :: else -> skip
  fi
}

active proctype keeper() {
  byte leases, asked, granted, last, tick;
  do
  :: leases < LEASES ->
    atomic {
      read_clock(asked);
      if :: held_node = 0 :: held_node = 1 fi;
      held_from = MAX(mark[held_node], asked);
      granted = held_from + LENGTH;
      commit(granted)
    };
    open();

    if
    :: atomic { granted++; commit(granted) }; valid_until = granted
    :: skip
    fi;

    d_step { last = word % CLOSED; word = last + CLOSED };
    d_step {
      tick = (FAULT == RELEASE_EARLY -> TICK(last) : TICK(last) + 1);
      if
      :: tick < held_until -> mark[held_node] = MAX(tick, held_from)
      :: else -> skip
      fi;
      /* From here on, another server may have the node. */
      assert(last_issued == 0 || TICK(last_issued) < mark[NODE(last_issued)]);
      held_until = 0; asked = 0; granted = 0; last = 0; tick = 0;
      leases++
    }
  :: else -> break
  od
}
