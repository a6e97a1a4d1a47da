#include "timing/message_sorter.hpp"

#include <bit>
#include <utility>

namespace warpsim::timing {
namespace {

bool comes_before(const Message& a, const Message& b) {
  const int64_t lead = (a.arrives - b.arrives) * 65536 + (a.from - b.from);
  return lead * 65536 + static_cast<int16_t>(a.serial - b.serial) < 0;
}

}  // namespace

// A counting sort, with about one bucket per message, leaves little for an insertion sort to do.
MessageSorter::Due MessageSorter::take(std::span<Mail> mails, ComponentId receiver, Cycle first,
                                       Cycle end) {
  size_t total = 0;
  for (const Mail& mail : mails) total += mail.boxes[receiver].messages.size();
  if (total == 0) return {};
  const auto last = static_cast<uint64_t>(end - first - 1);
  const int shift =
      std::max(static_cast<int>(std::bit_width(last)) - static_cast<int>(std::bit_width(total)), 0);
  const size_t late = (last >> shift) + 1;
  const auto bucket = [&](const Message& message) {
    return message.arrives < end ? static_cast<size_t>(message.arrives - first) >> shift : late;
  };

  place_.assign(late + 1, 0);
  for (const Mail& mail : mails) {
    for (const Message& message : mail.boxes[receiver].messages) ++place_[bucket(message)];
  }
  uint32_t sum = 0;
  for (uint32_t& place : place_) sum += std::exchange(place, sum);
  const size_t count = place_[late];
  if (sorted_.size() < total) sorted_.resize(total);
  Message* const sorted = sorted_.data();

  Due due{{sorted, count}};
  for (Mail& mail : mails) {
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
