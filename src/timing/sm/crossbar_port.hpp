#pragma once

#include <utility>
#include <vector>

#include "base/prefetch.hpp"
#include "timing/component.hpp"
#include "timing/layout.hpp"
#include "timing/page_table.hpp"
#include "timing/sm/tlb.hpp"

namespace warpsim::timing {

/// One SM's end of the crossbar. Each direction has a finite bandwidth, and every packet holds a
/// credit of its slice until it is answered, so a slow slice holds the SM back.
class CrossbarPort {
 public:
  /// The token of requests for instructions and constants, which need no credit.
  static constexpr uint32_t kReadOnly = 0;

  /// That of a ContextSwitch's.
  static constexpr uint32_t kContext = 1U << 30;
  /// The highest bit in those of the BulkCopier's, which has its own way in for their data.
  static constexpr uint32_t kBulk = 1U << 29;

  CrossbarPort(Component& owner, const Layout& layout, const PageTable& pages, uint32_t partition)
      : owner_(owner),
        layout_(layout),
        pages_(pages),
        partition_(partition),
        credits_(layout.profile.l2.slices, static_cast<int16_t>(layout.profile.crossbar.credits)),
        tlb_(layout.profile.tlb),
        writes_(layout.profile.l1.combined_writes),
        request_sector_time_(kTicksPerCycle * kSectorBytes /
                             layout.profile.crossbar.request_bytes_per_cycle),
        reply_sector_time_(kTicksPerCycle * kSectorBytes /
                           layout.profile.crossbar.reply_bytes_per_cycle) {
    // The hub is far from its answers, and takes all that the SM can have outstanding.
    credits_.push_back(static_cast<int16_t>(layout.profile.l1.pending_requests));
  }

  static bool is_bulk(const Message& message) { return message.token / kBulk == 1; }

  void prepare() const { preload(credits_.data(), credits_.size() * sizeof(int16_t)); }
  bool is_remote(Line line, bool writes) const {
    return pages_.locate(line, layout_.device, writes) != layout_.device;
  }
  uint32_t slice_for(Line line, bool writes) const {
    if (is_remote(line, writes)) [[unlikely]]
      return layout_.profile.l2.slices;
    return layout_.slice_for(line, partition_);
  }
  bool can_request(uint32_t slice) const {
    return credits_[slice] > 0 && outstanding_ < layout_.profile.l1.pending_requests;
  }
  bool is_idle() const { return outstanding_ == 0; }
  uint64_t stores_sent() const { return stores_sent_; }
  uint64_t stores_answered() const { return stores_answered_; }
  Cycle free_at() const { return to_cycle(requests_.free_at()); }
  int64_t take_tlb_misses() { return std::exchange(tlb_.misses, 0); }

  void request(uint32_t slice, Message message, Cycle now) {
    credits_[slice] -= message.kind < Message::Kind::atomic ? 1 : packets_of(message);
    ++outstanding_;
    stores_sent_ +=
        message.kind == Message::Kind::write || message.kind == Message::Kind::reduction ? 1 : 0;
    if (message.kind != Message::Kind::write || writes_.empty())
      return void(transmit(slice, message, now));
    Write& waiting = writes_[scramble(message.line) * writes_.size() >> 32];
    const bool is_backed_up =
        layout_.profile.crossbar.credits - credits_[slice] > kInFlightPerSlice;
    message.is_combined = waiting.line == message.line && (waiting.leaves >= now || is_backed_up) &&
                          (message.sectors & ~waiting.sectors) == 0;
    if (message.is_combined) return send(slice, message, std::max(waiting.leaves, now));
    waiting = {message.line, transmit(slice, message, now), message.sectors};
  }

  void request_read_only(Line line, Cycle now) {
    transmit(layout_.slice_for(line, partition_),
             {.line = line, .token = kReadOnly, .sectors = kAllSectors}, now);
  }

  /// Returns the cycle in which the last of the answer has come in.
  Cycle receive(const Message& answer) {
    if (answer.token != kReadOnly) {
      credits_[answer.from - layout_.slice(0)] += packets_of(answer);
      --outstanding_;
      stores_answered_ += answer.kind == Message::Kind::done ? 1 : 0;
    }
    if (answer.kind != Message::Kind::data || is_bulk(answer)) return answer.arrives;
    const Tick duration = std::popcount(answer.sectors) * reply_sector_time_;
    return to_cycle(replies_.reserve(to_ticks(answer.arrives), duration) + duration - 1);
  }

 private:
  /// Further requests to a slice still wait in the SM, as stores to one line show on an H100.
  static constexpr int kInFlightPerSlice = 8;

  /// A write that later ones to the same sectors can join, until it leaves.
  struct Write {
    Line line = 0;
    Cycle leaves = -1;
    SectorMask sectors = 0;
  };

  /// Of an atomic, or of any answer.
  static int16_t packets_of(const Message& message) {
    return std::max<int16_t>(std::bit_cast<AtomicWork>(message.value).chain, 1);
  }

  void send(uint32_t slice, const Message& message, Cycle leaves) {
    owner_.send(layout_.slice(slice), leaves + layout_.crossbar.out, message);
  }

  /// Returns when it leaves.
  Cycle transmit(uint32_t slice, const Message& message, Cycle now) {
    // The headers of a bulk store take no time here.
    const int flits =
        flits_of(message) - (is_bulk(message) && message.kind == Message::Kind::write ? 1 : 0);
    const Tick start =
        requests_.reserve(to_ticks(now), std::max(kTicksPerCycle, flits * request_sector_time_));
    const Cycle leaves =
        message.is_data ? tlb_.translate(message.line, to_cycle(start)) : to_cycle(start);
    send(slice, message, leaves);
    return leaves;
  }

  Component& owner_;
  const Layout& layout_;
  const PageTable& pages_;
  uint32_t partition_;
  std::vector<int16_t> credits_;  ///< By slice.
  Tlb tlb_;
  std::vector<Write> writes_;
  int64_t outstanding_ = 0;
  uint64_t stores_sent_ = 0, stores_answered_ = 0;
  Tick request_sector_time_, reply_sector_time_;
  Port requests_, replies_;
};

}  // namespace warpsim::timing
