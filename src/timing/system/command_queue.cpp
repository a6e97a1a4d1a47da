#include "timing/system/command_queue.hpp"

namespace warpsim::timing {
namespace {

using CommandKind = trace::Command::Kind;

bool blocks_host(CommandKind kind) {
  return kind == CommandKind::wait || kind == CommandKind::host_read ||
         kind == CommandKind::host_write;
}

}  // namespace

void CommandQueue::add(const std::shared_ptr<const Work>& work) {
  const trace::CommandNumber base = end();
  ++batches_;
  for (size_t index = 0; index < work->batch.size(); ++index) {
    Entry& entry = entries_.emplace_back(Entry{work, index, base + index, kNever, batches_ << 32});
    const auto follow = [&](trace::CommandNumber earlier) {
      if (earlier < first_ || at(earlier).is_finished) return;
      at(earlier).followers.push_back(entry.number);
      ++entry.awaited;
    };
    for (const uint32_t earlier : entry.command().after) follow(base + earlier);
    for (const trace::CommandNumber earlier : entry.command().after_earlier) follow(earlier);
  }
  awaits_all_ = work->batch.empty() || work->batch.back().kind != CommandKind::wait;
  engine_.after(0, [this] { go_on(); });
}

Cycle CommandQueue::cost_on_host(const trace::Command& command) const {
  if (!command.is_call || command.kind == CommandKind::wait) return 0;
  // The driver copies within a GPU by launching a kernel of its own.
  const bool launches = command.kind == CommandKind::launch ||
                        command.kind == CommandKind::marker ||
                        (command.kind == CommandKind::copy &&
                         command.transfer.from_device == command.transfer.to_device);
  return layout_.cycles_in(launches ? layout_.profile.host.launch_time
                                    : layout_.profile.host.copy_time);
}

void CommandQueue::issue_next() {
  Entry& entry = at(next_to_issue_++);
  entry.issued = engine_.now();
  host_is_busy_ = blocks_host(entry.command().kind);
  release(entry);
}

void CommandQueue::release(Entry& entry) {
  if (--entry.awaited == 0) ready_.insert(entry.number);
}

void CommandQueue::finish(const Entry& finished) {
  Entry& entry = at(finished.number);
  entry.is_finished = true;
  if (blocks_host(entry.command().kind)) host_is_busy_ = false;
  for (const trace::CommandNumber follower : entry.followers) release(at(follower));
  go_on();
}

/// A command may finish as it starts, so this is a loop that does not nest.
void CommandQueue::go_on() {
  if (std::exchange(is_going_, true)) return;
  while (!ready_.empty() || (!host_is_busy_ && next_to_issue_ < end())) {
    if (!ready_.empty()) {
      start_(at(ready_.extract(ready_.begin()).value()));
    } else if (const Cycle cost = cost_on_host(at(next_to_issue_).command()); cost == 0) {
      issue_next();
    } else {
      host_is_busy_ = true;
      engine_.after(cost, [this] {
        issue_next();
        go_on();
      });
    }
  }
  is_going_ = false;
  for (; !entries_.empty() && entries_.front().is_finished; ++first_) entries_.pop_front();
  if (!host_is_busy_ && (!awaits_all_ || entries_.empty())) engine_.stop();
}

}  // namespace warpsim::timing
