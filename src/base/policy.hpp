#pragma once

#include <cstdint>
#include <forward_list>
#include <map>
#include <string>
#include <utility>

namespace warpsim {

/// The base of every policy. Each unit of the chip has an object of its own, and units run on
/// several threads, so a policy keeps its state in its members.
class Policy {
 public:
  Policy() = default;
  Policy(Policy&&) = delete;
  virtual ~Policy() = default;

  /// For the simulator: adds the counters to `totals`, and starts them again from zero.
  void collect(std::map<std::string, int64_t>& totals) {
    for (auto& [name, count] : counters_) totals[name] += std::exchange(count, 0);
  }

 protected:
  /// Adds a counter to the results, summed over all objects: `int64_t& waits_ = counter("waits");`
  int64_t& counter(std::string name) { return counters_.emplace_front(std::move(name), 0).second; }

 private:
  std::forward_list<std::pair<std::string, int64_t>> counters_;
};

}  // namespace warpsim
