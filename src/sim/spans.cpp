#include "sim/spans.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::sim {
namespace {

using Kind = trace::Command::Kind;

std::string place_name(int place) {
  return place == trace::kHost ? "host" : fmt::format("GPU {}", place);
}

/// Empty for a command that is not shown.
std::string name_of(const trace::Command& command) {
  const trace::Transfer& transfer = command.transfer;
  const std::string size = readable_bytes(transfer.bytes);
  switch (command.kind) {
    case Kind::copy:
      return fmt::format("Copy {}, {} to {}", size, place_name(transfer.from_device),
                         place_name(transfer.to_device));
    case Kind::fill: return "Fill " + size;
    case Kind::prefetch:
      return fmt::format("Prefetch {} to {}", size, place_name(transfer.to_device));
    case Kind::event: return "Event";
    case Kind::host_read:
    case Kind::host_write: return "Page faults in " + size;
    default: return "";
  }
}

}  // namespace

void add_spans(const timing::CommandTiming& timing, std::vector<stats::Span>& spans,
               const stats::KernelResult* kernel) {
  const trace::Command& command = *timing.command;
  if (command.kind == Kind::wait && timing.end > timing.issued)
    spans.push_back({trace::kHost, "Calls", "Wait", timing.issued, timing.end});
  const std::string name = kernel != nullptr ? kernel->name : name_of(command);
  if (name.empty() || timing.end == timing.start) return;
  if (command.kind >= Kind::host_read)
    return spans.push_back({trace::kHost, "Page faults", name, timing.start, timing.end});

  const std::string stream = fmt::format("Stream {}", command.stream);
  stats::Span& span =
      spans.emplace_back(stats::Span{command.device, stream, name, timing.start, timing.end});
  span.queued_cycles = timing.start - timing.issued;
  if (command.transfer.bytes > 0)
    span.figures["bytes"] = static_cast<int64_t>(command.transfer.bytes);
  if (kernel == nullptr) return;
  span.figures = {{"launch", kernel->launch},
                  {"blocks", kernel->grid.volume()},
                  {"priority", command.priority},
                  {"cycles", kernel->cycles}};
}

}  // namespace warpsim::sim
