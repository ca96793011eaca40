#include "simulation/doubts.hpp"

#include <algorithm>
#include <set>

namespace snowflake::simulation {
namespace {

bool is_same_lease(const Row& one, const Row& other) {
  return one.grant_number == other.grant_number && one.claimed_at == other.claimed_at;
}

}  // namespace

void Doubts::memory_copied(std::int64_t token, const Grant& shared) {
  copied_.push_back({token});
  doubtful_.push_back(shared);
}

void Doubts::lease_given_up(std::int64_t token) {
  const auto found = std::ranges::find_if(
      copied_, [&](const Copied& copied) { return copied.token == token && !copied.has_given_up; });
  if (found != copied_.end()) {
    found->has_given_up = true;
  }
}

bool Doubts::was_copied(std::int64_t token) const {
  return std::ranges::count(copied_, token, &Copied::token) > 0;
}

void Doubts::rolled_back(const Registry& lost, const Registry& restored, int steps_back) {
  const Instant last_heard = std::ranges::max(restored.rows(), {}, &Row::heartbeat_at).heartbeat_at;
  for (const auto rows : {lost.past_leases().subspan(restored.past_leases().size()), lost.rows()}) {
    for (const Row& row : rows) {
      const Row& kept = restored.rows()[row.node];
      if (row.was_granted() &&
          (!is_same_lease(row, kept) || row.window.until > kept.window.until)) {
        const bool was_live =
            kept.was_granted() && world_.layout.start_of(kept.window.until) >= last_heard;
        forgotten_.push_back({row, kept, was_live, lives_, steps_back});
        ++world_.totals[kLeasesForgotten];
      }
    }
  }
  // The registry may have fallen back to a beat that both copies have seen.
  for (Copied& copied : copied_) {
    copied.lost_its_beats |=
        !copied.has_given_up && std::ranges::any_of(restored.rows(), [&](const Row& kept) {
          const Row& row = lost.rows()[kept.node];
          return kept.token == copied.token && (row.token != kept.token || row.beat != kept.beat);
        });
  }

  // The forgotten ranges hold no more than 1,000 steps and four hours at the rate on record.
  const Segment& segment = restored.segment();
  const std::int64_t margin = 1000 * segment.step + static_cast<std::int64_t>(4 * segment.hourly);
  const std::int64_t covered = segment.mark.value() + margin * segment.stride;
  if (const std::int64_t end = lost.segment().mark.value(); end > covered) {
    doubtful_values_.push_back({covered, end - covered});
  }
}

void Doubts::reserved(const Range& range) {
  for (const Range& doubtful : doubtful_values_) {
    if (range.first <= doubtful.last() && doubtful.first <= range.last()) {
      world_.totals[kOutsideMargin] = 1;
    }
  }
}

void Doubts::granted(const Registry& registry, std::int64_t token) {
  for (const Forgotten& forgotten : forgotten_) {
    const Row& row = registry.rows()[forgotten.row.node];
    if (row.token != token || row.window.from >= forgotten.row.window.until) {
      continue;
    }
    const std::optional<Count> excuse = excuse_for_grant(registry, row, forgotten);
    if (!excuse) {
      throw Violation{"granted again: node " + std::to_string(row.node) + " from tick " +
                      std::to_string(row.window.from.count) +
                      ", which a forgotten lease has until " +
                      std::to_string(forgotten.row.window.until.count)};
    }
    allow(row.node, forgotten.row.window, *excuse);
  }
}

// The conditions on a forgotten lease, under which no later grant overlaps it.
std::optional<Count> Doubts::excuse_for_grant(const Registry& registry, const Row& granted,
                                              const Forgotten& forgotten) const {
  const Row& lease = forgotten.row;
  // The registry's clock has not gone back since the state that was restored.
  if (clock_.read().steps_back > forgotten.steps_back) {
    return kOutsideClock;
  }
  // A claimant that waited: the lease is no longer than the registry has reason to expect.
  if (granted.origin.choice != Choice::kFarEnd) {
    const Micros expected = granted.origin.longest_on_record;
    return expected > Micros{0} && lease.lease > std::max(expected, granted.lease)
               ? std::optional{kOutsideLength}
               : std::nullopt;
  }
  // A claimant that did not wait: the registry has begun just one life since.
  if (forgotten.life != lives_) {
    return kOutsideSecondLoss;
  }
  // Then it is enough that the node id was in use on record.
  if (forgotten.was_live) {
    return std::nullopt;
  }
  // Otherwise the lease is a new one, which went in the usual order to a claim like this one.
  if (is_same_lease(lease, forgotten.on_record) || lease.origin.choice == Choice::kTakenBack) {
    return kOutsideReturn;
  }
  if (lease.origin.choice == Choice::kFarEnd) {
    return kOutsideSecondLoss;
  }
  if (lease.origin.pool != granted.origin.pool || lease.block_size != granted.block_size) {
    return kOutsideTerms;
  }
  return were_too_many(registry, granted) ? std::optional{kOutsideCount} : std::nullopt;
}

// The forgotten leases may have four of the idle blocks, or half of those that were never used.
bool Doubts::were_too_many(const Registry& registry, const Row& granted) const {
  const std::int32_t lanes = granted.block_size;
  std::set<NodeId> taken;
  for (const Forgotten& forgotten : forgotten_) {
    if (forgotten.life == lives_ && !forgotten.was_live) {
      taken.insert(forgotten.row.node / lanes);
    }
  }
  const auto unused = std::ranges::count_if(
      Terms{.pool = granted.origin.pool, .lanes = lanes}.blocks(), [&](NodeId block) {
        return std::ranges::none_of(registry.rows().subspan(block, lanes), &Row::was_granted);
      });
  return std::ssize(taken) > std::max<std::int64_t>(4, unused / 2);
}

void Doubts::renewed(const Registry& registry, std::int64_t token) {
  // No forgotten grant has taken over a lease whose holder comes back to renew it.
  for (const Forgotten& forgotten : forgotten_) {
    if (forgotten.on_record.token == token && !is_same_lease(forgotten.row, forgotten.on_record)) {
      allow(forgotten.row.node, forgotten.row.window, kOutsideRevival);
    }
  }
  // No beat was forgotten while two copies of a holder's memory still had the token.
  if (std::ranges::any_of(copied_, [&](const Copied& copied) {
        return copied.token == token && copied.lost_its_beats;
      })) {
    for (const Row& row : registry.rows()) {
      if (row.token == token) {
        allow(row.node, row.window, kOutsideCopy);
      }
    }
  }
}

void Doubts::allow(NodeId node, Window window, Count excuse) {
  world_.trace("node", node, "is in doubt until", window.until.count, kCountNames.at(excuse));
  doubtful_.push_back({world_.layout, node, 1, window});
  world_.totals.at(excuse) = 1;
}

bool Doubts::may_repeat(Id id) const {
  const Fields fields = world_.layout.decode(id);
  return std::ranges::any_of(doubtful_, [&](const Grant& grant) {
    return grant.node <= fields.node && fields.node < grant.node + grant.lanes &&
           grant.window.from <= fields.tick && fields.tick < grant.window.until;
  });
}

bool Doubts::may_repeat_value(std::int64_t value) const {
  return std::ranges::any_of(doubtful_values_, [&](const Range& range) {
    return range.first <= value && value <= range.last();
  });
}

std::vector<Row> Doubts::forgotten_leases() const {
  std::vector<Row> rows(forgotten_.size());
  std::ranges::transform(forgotten_, rows.begin(), &Forgotten::row);
  return rows;
}

}  // namespace snowflake::simulation
