#pragma once

#include <utility>
#include <vector>

#include "timing/component.hpp"
#include "timing/layout.hpp"

namespace warpsim::test {

/// Stands for all of one component's neighbours: feeds it messages, and catches what it sends.
class Probe {
 public:
  Probe(timing::Component& component, const timing::Layout& layout) : component_(component) {
    mail_.boxes.resize(layout.end());
    component.connect(mail_);
  }

  /// Lets the component handle `arrivals` and everything that follows from them.
  void deliver(const std::vector<timing::Message>& arrivals) {
    component_.advance(arrivals, timing::kNever - 1);
  }

  /// What it has sent to `receiver` since the last call.
  std::vector<timing::Message> sent_to(timing::ComponentId receiver) {
    return std::exchange(mail_.boxes[receiver].messages, {});
  }

 private:
  timing::Component& component_;
  timing::Mail mail_;
};

}  // namespace warpsim::test
