#include "timing/message_sorter.hpp"

#include <bit>
#include <utility>

namespace warpsim::timing {
namespace {

bool comes_before(const Message& a, const Message& b) {
  return (a.arrives << 16 | a.from) < (b.arrives << 16 | b.from);
}

}  // namespace

// A counting sort, with about one bucket per message, leaves little for an insertion sort to do.
MessageSorter::Due MessageSorter::take(std::span<Mail> shards, ComponentId receiver, Cycle first,
                                       Cycle end) {
  size_t total = 0;
  for (const Mail& mail : shards) total += mail.boxes[receiver].messages.size();
  if (total == 0) return {};
  const auto last = static_cast<uint64_t>(end - first - 1);
  const int shift =
      std::max(static_cast<int>(std::bit_width(last)) - static_cast<int>(std::bit_width(total)), 0);
  const size_t late = (last >> shift) + 1;
  const auto bucket = [&](const Message& message) {
    return message.arrives < end ? static_cast<size_t>(message.arrives - first) >> shift : late;
  };

  place_.assign(late + 1, 0);
  for (const Mail& mail : shards) {
    for (const Message& message : mail.boxes[receiver].messages) ++place_[bucket(message)];
  }
  uint32_t sum = 0;
  for (uint32_t& place : place_) sum += std::exchange(place, sum);
  const size_t count = place_[late];
  if (sorted_.size() < total) sorted_.resize(total);
  Message* const sorted = sorted_.data();

  Due due{{sorted, count}};
  for (Mail& mail : shards) {
    std::vector<Message>& messages = mail.boxes[receiver].messages;
    const Message* const left = sorted + place_[late];
    for (const Message& message : messages) sorted[place_[bucket(message)]++] = message;
    messages.assign(left, static_cast<const Message*>(sorted + place_[late]));
    for (const Message& message : messages)
      due.first_left = std::min(due.first_left, message.arrives);
  }
  for (size_t i = 1; i < count; ++i) {
    for (size_t j = i; j > 0 && comes_before(sorted[j], sorted[j - 1]); --j)
      std::swap(sorted[j], sorted[j - 1]);
  }
  return due;
}

}  // namespace warpsim::timing
