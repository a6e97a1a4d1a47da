#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "timing/page_table.hpp"

namespace warpsim::timing {

/// One GPU's requests that wait for a page, and the faults that the driver has yet to read.
class FaultBuffer {
 public:
  struct Fault {
    uint64_t page;
    bool writes;
  };

  explicit FaultBuffer(int64_t host_page_bytes) : lines_per_fault_(host_page_bytes / kLineBytes) {}

  /// An SM reports each of the host's pages once, until it is replayed.
  void hold(const Message& request) {
    const uint64_t page = PageTable::page_of(request.line);
    const bool writes = request.kind != Message::Kind::read;
    Held& held = held_[page];
    held.requests.push_back(request);
    const uint32_t part = request.line % (trace::kManagedPageBytes / kLineBytes) / lines_per_fault_;
    if (held.reporters.insert(request.from << 16U | part << 1U | (writes ? 1U : 0U)).second)
      faults_.push_back({page, writes});
  }

  std::vector<Message> release(uint64_t page) {
    const auto found = held_.find(page);
    if (found == held_.end()) return {};
    std::vector<Message> requests = std::move(found->second.requests);
    held_.erase(found);
    return requests;
  }

  /// Drops the oldest faults while their pages have come, or are on their way somewhere.
  bool has_fault(const PageTable& table) {
    while (!faults_.empty() &&
           (!held_.contains(faults_.front().page) || table.pages[faults_.front().page].is_moving))
      faults_.pop_front();
    return !faults_.empty();
  }

  Fault take() {
    const Fault fault = faults_.front();
    faults_.pop_front();
    return fault;
  }

 private:
  struct Held {
    std::vector<Message> requests;
    boost::unordered_flat_set<uint32_t> reporters;
  };

  uint64_t lines_per_fault_;
  boost::unordered_flat_map<uint64_t, Held> held_;
  std::deque<Fault> faults_;
};

}  // namespace warpsim::timing
