#include "simulation/registry_server.hpp"

#include <utility>

namespace snowflake::simulation {

Micros RegistryServer::travel_time() {
  const bool late = world_.happens(world_.hazards.delay, kMessagesLate);
  return world_.random.any_scale_up_to(late ? 4 * world_.lease : Millis{2});
}

bool RegistryServer::is_lost() {
  return !is_local_ && world_.happens(world_.hazards.loss, kMessagesLost);
}

void RegistryServer::send(const Call& call, const bool& is_wanted,
                          const std::function<void(Reply)>& on_reply) {
  if (!is_local_ && world_.happens(world_.hazards.repeat, kMessagesRepeated)) {
    world_.after(world_.random.any_scale_up_to(2 * world_.lease), [this, call] { execute(call); });
  }
  const Micros there = travel_time();
  const Micros back = travel_time();
  const Micros timeout = world_.random.up_to(world_.lease);
  const bool arrives = !is_lost();
  // A late reply is either given up on, or heard by a keeper that was paused.
  const bool is_heard =
      arrives && !is_lost() && (is_local_ || there + back < Millis{5} || world_.random.percent(50));
  if (!is_heard) {
    world_.after(timeout, [on_reply] { on_reply({}); });
  }
  if (arrives) {
    world_.after(there, [=, this, &is_wanted] {
      const Reply reply = is_local_ && !is_wanted ? Reply{} : execute(call);
      if (is_heard) {
        world_.after(back, [on_reply, reply] { on_reply(reply); });
      }
    });
  }
}

Reply RegistryServer::execute(const Call& call) {
  if (world_.now() < down_until_) {
    return {};
  }
  const Answer answer = call.body(current_.at(clock_.now()));
  if (answer.verdict != Verdict::kDone || before_transaction_) {
    return {answer};
  }
  if (world_.happens(world_.hazards.doubt, kCommitsInDoubt)) {
    return {answer, true};
  }
  if (call.commits_durably || world_.random.percent(50)) {
    flush();
  }
  return {answer};
}

void RegistryServer::crash(Micros downtime) {
  before_transaction_.reset();
  current_ = flushed_;
  down_until_ = world_.now() + downtime;
}

void RegistryServer::commit() {
  before_transaction_.reset();
  flush();
}

void RegistryServer::roll_back() {
  current_ = std::exchange(before_transaction_, std::nullopt).value_or(current_);
}

}  // namespace snowflake::simulation
