#pragma once

#include <span>
#include <vector>

#include "timing/component.hpp"

namespace warpsim::timing {

/// Puts one component's messages of one window in order of arrival, then of sender, then of
/// sending.
class alignas(64) MessageSorter {
 public:
  struct Due {
    std::span<const Message> messages;  ///< Valid until the next call.
    Cycle first_left = kNever;          ///< When the first of those left in the mail arrives.
  };

  /// Takes the messages for `receiver` that arrive from `first` to before `end` out of the mail.
  Due take(std::span<Mail> mails, ComponentId receiver, Cycle first, Cycle end);

 private:
  std::vector<Message> sorted_;
  std::vector<uint32_t> place_;
};

}  // namespace warpsim::timing
