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
  if (!is_local_ && call.renews == 0 && world_.happens(world_.hazards.repeat, kMessagesRepeated)) {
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
  if (answer.token != 0) {
    doubts_.granted(current_, answer.token);
    world_.totals[kFarGrants] +=
        current_.rows()[answer.node].origin.choice == Choice::kFarEnd ? 1 : 0;
  } else if (call.renews != 0) {
    doubts_.renewed(current_, call.renews);
  } else if (answer.range.count > 0) {
    doubts_.reserved(answer.range);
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
  flushed_.lose_sign_of_life();
  current_ = flushed_;
  down_until_ = world_.now() + downtime;
  doubts_.life_ended();
}

void RegistryServer::roll_back_in(Micros delay, Micros downtime) {
  if (std::exchange(will_roll_back_, true)) {
    return;
  }
  world_.trace("the registry is backed up");
  world_.after(delay, [=, this, backup = flushed_, steps_back = clock_.read().steps_back] {
    world_.trace("the registry is rolled back");
    will_roll_back_ = false;
    const Registry lost = std::exchange(flushed_, backup);
    crash(downtime);
    doubts_.rolled_back(lost, backup, steps_back);
    ++world_.totals[kRegistryRollbacks];
    world_.totals[kRunsRolledBack] = 1;
  });
}

void RegistryServer::commit() {
  before_transaction_.reset();
  flush();
}

void RegistryServer::roll_back() {
  current_ = std::exchange(before_transaction_, std::nullopt).value_or(current_);
}

}  // namespace snowflake::simulation
