#pragma once

// One life of a database server, from start to shutdown or crash: the real LeaseState and
// Generator, driven the way src/extension drives them.

#include <memory>

#include "core/lease_state.hpp"
#include "simulation/machine.hpp"

namespace snowflake::simulation {

// A call of snowflake_claim_node().
struct ClaimRequest {
  Terms terms;
  bool accept_clock = false;
  bool commits = true;
};

class Server {
 public:
  Server(World& world, Machine& machine);

  // A copy of a running server's memory, which goes on after a while. Its segment's ranges are left
  // out: both copies would hand out what remains of them.
  Server(Server& original, Machine& machine, Micros asleep);
  bool can_be_copied() const { return running_ && !in_transaction_ && lease_state_.lease(); }

  bool is_running() const { return running_; }
  void crash();

  // These wait until the lease lock is free.
  void shut_down();
  void claim(const ClaimRequest& request);

 private:
  using Continuation = std::function<void()>;

  struct Transaction {
    ClaimRequest request;
    Claim claim;
    int tries = 0;
  };

  // A call of Beats::renew() that has not returned.
  struct Renewal {
    Token token{};
    Now asked{};
    std::uint64_t random = 0;
    Beats before;
    std::vector<std::optional<Tick>> answers;
    std::shared_ptr<std::optional<Reply>> reply;  // to the beat that is on its way
  };
  using Then = std::function<void(bool)>;

  void start_callers();
  void wake_as_copy();
  void after(Micros delay, Continuation continuation);
  Now now() const;
  void send(const Call& call, const std::function<void(Reply)>& on_reply);

  void run_caller();
  Draw draw(DrawPermit permit, bool may_pause);
  void record_id(Id id, Clock::Reading clock);
  void take_segment_value();

  void wake_keeper(Micros delay);
  void take_turn();
  void end_turn(Micros rest = {});
  void fail_turn();
  void finish_turn(bool succeeded) { succeeded ? end_turn() : fail_turn(); }
  std::optional<Decision> decide(Now asked);
  void keep_lease();
  void refill_segment();
  void acquire(const Claim& claim, ServerOptions options, Now asked,
               const std::function<void(const Reply&)>& then);
  void record_acquisition(const Claim& claim, const Answer& answer, Now asked, bool in_doubt);
  void renew(Now asked, const Then& then);
  void go_on_renewing(const Then& then);
  void hear_heartbeat(const Reply& reply, const Then& then);
  void check_not_outbeaten(const Reply& reply, const Token& token) const;
  void release(const Then& then);

  void begin_claim(const ClaimRequest& request);
  void acquire_in_claim();
  void work_in_claim(int statements);
  void commit_claim();
  void end_claim(bool committed);

  World& world_;
  Machine& machine_;
  RegistryServer& registry_;
  LeaseState lease_state_;
  std::optional<Renewal> renewal_;
  Micros slept_{};  // which the monotonic clock has missed

  RangeBuffer ranges_;
  RangeBuffer::Generation generation_ = 0;
  std::int64_t last_value_ = -1;
  std::int64_t highest_reserved_ = -1;
  bool refill_wanted_ = false;

  bool running_ = true;
  bool has_seen_clock_ = false;
  bool lease_is_locked_ = false;
  std::optional<Micros> keeper_due_;
  bool must_shut_down_ = false;
  std::optional<ClaimRequest> waiting_claim_;
  Transaction transaction_;
  bool in_transaction_ = false;
};

}  // namespace snowflake::simulation
