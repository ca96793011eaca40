#include "simulation/scenario.hpp"

#include <algorithm>
#include <deque>

#include "simulation/server.hpp"

namespace snowflake::simulation {
namespace {

// Short sequences fill up, and make two servers on one node collide at once.
constexpr auto kLayouts = std::to_array<Layout>({
    kDefaultLayout,
    {.epoch = Millis{1'288'834'974'657}, .time_bits = 41, .node_bits = 5, .sequence_bits = 2},
    {.epoch = Millis{-7}, .tick = Millis{10}, .time_bits = 39, .node_bits = 5, .sequence_bits = 1},
    {.epoch = Millis{1'409'529'600'000},
     .tick = Millis{10},
     .time_bits = 39,
     .node_bits = 16,
     .sequence_bits = 3,
     .sequence_above_node = true},
    {.tick = Millis{1000}, .time_bits = 31, .node_bits = 29, .sequence_bits = 3},
});

constexpr Instant kToday{std::chrono::sys_days{std::chrono::year{2030} / 1 / 1}};
constexpr Micros kWrongDate = std::chrono::days{400};

// With a registry of its own, a server has this many nodes. The upper half is its spare pool.
constexpr NodeId kOwnNodes = 8;
constexpr int kMostRegistries = kNodes / kOwnNodes;
constexpr std::size_t kLargestFleet = 6;

// Servers compete for a small pool, and only a large one has a far end.
constexpr auto kSharedNodes = std::to_array<NodeId>({4, 4, 8, 8, 16, kNodes});

class Scenario {
 public:
  Scenario(std::uint64_t seed, bool trace) : world_{seed, trace} {}

  Totals run() {
    choose_settings();
    for (int servers = random_.between(2, kMostRegistries); servers > 0; --servers) {
      start(add_machine());
    }
    storm();
    calm();
    // What is not on disk by now does not count, and a claim that is still open is void.
    std::ranges::for_each(fleet_, [](Member& member) { member.server->crash(); });
    check_all_ids();
    return world_.totals;
  }

 private:
  struct Member {
    Machine machine;
    Server* server = nullptr;
  };

  void choose_settings() {
    world_.layout = random_.one_of(kLayouts);
    world_.began = kToday + random_.up_to(std::chrono::hours{1});
    world_.lease = std::max<Micros>(Millis{50}, 3 * world_.layout.tick) * random_.between(1, 4);
    world_.max_clock_skew = world_.lease * random_.between(1, 8) / 4;
    world_.max_clock_jump = 100 * world_.lease;
    // Each kind of fault is absent from some runs, where it would hide what the others do.
    const auto chance = [&](int most) {
      return random_.percent(60) ? random_.between(1, most) : 0;
    };
    world_.hazards = {chance(15), chance(40), chance(30), chance(30), chance(20), chance(5)};
    shares_registry_ = random_.percent(70);
    shared_nodes_ = random_.one_of(kSharedNodes);
    if (shares_registry_) {
      registries_.emplace_back(world_, registry_clock_, false, segment(0));
    }
    world_.trace("tick", Micros{world_.layout.tick}.count(), "lease", world_.lease.count(), "skew",
                 world_.max_clock_skew.count(), "shared", shares_registry_);
  }

  // Registries that know nothing of each other keep apart by their remainders.
  Segment segment(int remainder) {
    const int stride = random_.between(1, 2) * kMostRegistries;
    return {random_.between(1, 20), stride, first_mark(random_.below(10), stride, remainder)};
  }

  Terms random_terms(Terms terms, int number) {
    terms.lanes =
        std::min(random_.percent(60) ? 1 : 2 << random_.between(0, 1), world_.layout.max_lanes());
    terms.lease = std::max<Micros>(Millis{50}, world_.lease / random_.between(1, 2));
    terms.pinned = random_.percent(25);
    terms.pool = shares_registry_ ? Pool{0, shared_nodes_}
                                  : Pool{number * kOwnNodes, number * kOwnNodes + kOwnNodes / 2};
    return terms;
  }

  Member& add_machine() {
    const int number = static_cast<int>(fleet_.size());
    const Terms terms = random_terms({.holder = number, .host = number}, number);
    Machine& machine =
        fleet_.emplace_back(Member{{number, Clock{world_}, Ledger{world_}, {terms}}}).machine;
    if (!shares_registry_) {
      registries_.emplace_back(world_, machine.clock, true, segment(number));
    }
    machine.registry = &registries_.back();
    return fleet_.back();
  }

  static bool is_running(const Member& member) { return member.server->is_running(); }

  void start(Member& member) { member.server = &lives_.emplace_back(world_, member.machine); }

  void storm() {
    using Fault = void (Scenario::*)(Member&);
    std::vector<Fault> faults;
    for (const Fault fault : {&Scenario::step_clock, &Scenario::crash, &Scenario::shut_down,
                              &Scenario::clone, &Scenario::claim, &Scenario::upset_registry}) {
      faults.insert(faults.end(), random_.between(0, 3), fault);
    }
    // These two leave some ids in doubt, so half of the runs do without each.
    for (const Fault fault : {&Scenario::copy_memory, &Scenario::roll_back_registry}) {
      faults.insert(faults.end(), random_.percent(50) ? random_.between(1, 3) : 0, fault);
    }
    const Micros length = 8 * world_.lease;
    for (int count = faults.empty() ? 0 : random_.between(5, 30); count > 0; --count) {
      // Some come in quick succession, to the same server.
      Micros delay = random_.up_to(length);
      Member& victim = random_.one_of(fleet_);
      do {
        world_.after(delay, [&, fault = random_.one_of(faults)] {
          if (!is_calm_) {
            (this->*fault)(random_.percent(80) ? victim : random_.one_of(fleet_));
          }
        });
        delay += random_.any_scale_up_to(world_.lease);
      } while (random_.percent(30));
    }
    world_.run_for(length);
  }

  void step(Clock& clock, Micros error) {
    clock.set(random_.percent(50) ? error : -error, random_.between(-20, 20));
    ++world_.totals[kClockSteps];
  }

  // A clock that is barely within the skew tests each allowance for it.
  Micros clock_error() {
    const Micros skew = world_.max_clock_skew;
    return random_.percent(20) ? skew - random_.any_scale_up_to(skew / 8)
                               : random_.any_scale_up_to(4 * skew);
  }

  void step_clock(Member& member) {
    step(member.machine.clock, random_.percent(10) ? kWrongDate : clock_error());
    world_.trace(member.machine.number, "has its clock off by",
                 member.machine.clock.error().count());
  }

  void upset_registry(Member&) {
    if (shares_registry_ && random_.percent(50)) {
      step(registry_clock_, clock_error());
      world_.trace("the registry has its clock off by", registry_clock_.error().count());
    } else if (shares_registry_) {
      world_.trace("the registry crashes");
      registries_.front().crash(random_.any_scale_up_to(3 * world_.lease));
      ++world_.totals[kRegistryCrashes];
    }
  }

  void roll_back_registry(Member&) {
    if (shares_registry_) {
      const Micros delay = random_.up_to(3 * world_.lease / random_.between(1, 6));
      registries_.front().roll_back_in(delay, random_.any_scale_up_to(world_.lease));
      world_.after(delay, [this] {
        for (Member& member : fleet_) {
          member.machine.ledger.history_spoiled();
        }
      });
    }
  }

  void restart_soon(Member& member) {
    world_.after(random_.any_scale_up_to(2 * world_.lease), [&] {
      if (!is_calm_ && !is_running(member)) {
        start(member);
      }
    });
  }

  void crash(Member& member) {
    if (is_running(member)) {
      member.server->crash();
      ++world_.totals[kCrashes];
    }
    restart_soon(member);
  }

  void shut_down(Member& member) {
    member.server->shut_down();
    restart_soon(member);
    restart_soon(member);
  }

  // A copy of the files. Copies that each carry their own registry are promised nothing.
  void clone(Member& original) {
    if (!shares_registry_ || fleet_.size() == kLargestFleet) {
      return;
    }
    Member& copy = add_machine();
    copy.machine.claim.terms = original.machine.claim.terms;
    copy.machine.saved_release = original.machine.saved_release;
    copy.machine.saved_under = copy.machine.claim.id;
    if (random_.percent(50)) {
      copy.machine.has_twin = original.machine.has_twin = true;
    } else {
      copy.machine.claim.terms.host = copy.machine.number;
    }
    ++world_.totals[kClones];
    start(copy);
  }

  // A VM is forked, or its snapshot is resumed later.
  void copy_memory(Member& original) {
    if (!shares_registry_ || fleet_.size() == kLargestFleet || !original.server->can_be_copied()) {
      return;
    }
    Machine& from = original.machine;
    from.has_twin = true;
    from.ledger.history_spoiled();
    Member& copy = fleet_.emplace_back(Member{from});
    copy.machine.number = static_cast<int>(fleet_.size()) - 1;
    copy.machine.ledger = from.ledger.copy();
    copy.machine.segment_values.clear();
    const Micros asleep = random_.percent(30) ? random_.up_to(4 * world_.lease)
                                              : random_.any_scale_up_to(world_.lease);
    copy.server = &lives_.emplace_back(*original.server, copy.machine, asleep);
  }

  void claim(Member& member) {
    member.server->claim({random_terms(member.machine.claim.terms, member.machine.number),
                          random_.percent(20), random_.percent(70)});
  }

  // The servers may outnumber the nodes, so each makes room once it has had ids for two leases.
  void calm() {
    world_.trace("the faults stop");
    is_calm_ = true;
    world_.hazards = {};
    registry_clock_.set(Micros{0}, 0);
    for (Member& member : fleet_) {
      member.machine.clock.set(Micros{0}, 0);
      member.machine.first_id_at.reset();
    }
    std::vector<Member*> waiting;
    waiting.reserve(fleet_.size());
    for (Member& member : fleet_) {
      waiting.push_back(&member);
    }
    constexpr int kMostLeases = 100;
    for (int leases = 0; !waiting.empty(); ++leases) {
      if (leases == kMostLeases) {
        throw Violation{"no recovery: server " + std::to_string(waiting.front()->machine.number) +
                        " makes no ids although the faults have stopped"};
      }
      std::erase_if(waiting, [&](Member* member) { return attend_to(*member); });
      world_.run_for(world_.lease);
    }
  }

  // What an operator does. Returns whether the server has recovered.
  bool attend_to(Member& member) {
    Machine& machine = member.machine;
    if (machine.first_id_at && machine.last_id_at - *machine.first_id_at > 2 * world_.lease &&
        machine.last_segment_value_at > *machine.first_id_at + world_.lease) {
      member.server->shut_down();
      return true;
    }
    if (!is_running(member)) {
      start(member);
    }
    // Only a server that started on the wrong date, or was told to accept it, may need help.
    if (machine.trusted_wrong_date && !machine.first_id_at) {
      Terms terms = machine.claim.terms;
      if (!shares_registry_) {
        terms.pool = {machine.number * kOwnNodes + kOwnNodes / 2, (machine.number + 1) * kOwnNodes};
      }
      member.server->claim({terms, true, true});
    }
    return false;
  }

  void check_all_ids() {
    std::vector<Id> ids;
    std::vector<std::int64_t> values;
    for (const Member& member : fleet_) {
      std::ranges::copy(member.machine.ledger.ids(), std::back_inserter(ids));
      std::ranges::copy(member.machine.segment_values, std::back_inserter(values));
    }
    const Doubts& doubts = registries_.front().doubts();
    const std::int64_t duplicates =
        check_unique(std::move(ids), "id", [&](Id id) { return doubts.may_repeat(id); }) +
        check_unique(std::move(values), "segment value",
                     [&](std::int64_t value) { return doubts.may_repeat_value(value); });
    Totals& totals = world_.totals;
    totals[kRunsOutside] = *std::max_element(&totals[kOutsideClock], &totals[kOutsideMargin] + 1);
    totals[totals[kRunsOutside] != 0 ? kDuplicatesOutside : kDuplicatesOfCopies] = duplicates;
    for (const Member& member : fleet_) {
      const Machine& machine = member.machine;
      machine.ledger.check_traceable(machine.registry->registry(), doubts, machine.claim.terms);
    }
  }

  World world_;
  Random& random_ = world_.random;
  Clock registry_clock_{world_};
  bool shares_registry_ = false;
  NodeId shared_nodes_ = 0;
  bool is_calm_ = false;

  // Events refer to these, so none is moved or dropped before the run ends.
  std::deque<RegistryServer> registries_;
  std::deque<Member> fleet_;
  std::deque<Server> lives_;
};

}  // namespace

Totals run_scenario(std::uint64_t seed, bool trace) { return Scenario{seed, trace}.run(); }

}  // namespace snowflake::simulation
