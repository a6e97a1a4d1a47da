// The functions that the driver supplies to kernels, and `trap`.

#include <fmt/printf.h>

#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "exec/ops/access.hpp"

namespace warpsim::exec {
namespace {

/// One lane's view of memory during a call.
class Caller {
 public:
  Caller(Warp& warp, int lane, const AccessSite& site, uint64_t frame)
      : warp_(warp), lane_(lane), site_(site), frame_(generic_base(Space::local) + frame) {}

  template <typename T>
  T read(uint64_t address) const {
    T value;
    std::memcpy(&value, locate_lane(warp_, lane_, site_, address, sizeof value), sizeof value);
    return value;
  }

  std::string read_text(uint64_t address) const {
    if (address == 0) return "(null)";
    std::string text;
    while (const char c = read<char>(address++)) text += c;
    return text;
  }

  /// The argument `offset` bytes into the frame, where the result comes first.
  template <typename T>
  T argument(uint64_t offset) const {
    return read<T>(frame_ + offset);
  }

  template <typename T>
  void give(T result) const {
    std::memcpy(locate_lane(warp_, lane_, site_, frame_, sizeof result), &result, sizeof result);
  }

  std::string place() const { return place_of(warp_, lane_, *site_.instruction); }
  const LaunchState& launch() const { return *warp_.launch; }

 private:
  Warp& warp_;
  int lane_;
  const AccessSite& site_;
  uint64_t frame_;
};

/// Formats printf's packed arguments, each aligned to its size.
class Formatter {
 public:
  Formatter(const Caller& caller, uint64_t arguments) : caller_(caller), next_(arguments) {}

  std::string format(std::string_view text) {
    std::string out;
    while (!text.empty()) {
      const size_t end = text[0] == '%' ? text.find_first_not_of("-+ #0123456789.*hlzjt", 1) : 0;
      const bool converts = end != 0 && end != std::string_view::npos;
      out += converts ? convert(text.substr(0, end), text[end]) : std::string(1, text[0]);
      text.remove_prefix(converts ? end + 1 : 1);
    }
    return out;
  }

  int arguments_used() const { return used_; }

 private:
  template <typename T>
  T take() {
    ++used_;
    next_ = round_up(next_, sizeof(T)) + sizeof(T);
    return caller_.read<T>(next_ - sizeof(T));
  }

  std::string convert(std::string_view flags, char kind) {
    std::string spec;
    for (const char c : flags)
      spec += c == '*' ? std::to_string(take<int32_t>()) : std::string(1, c);
    const bool wide = spec.find_first_of("lzjt") != std::string::npos;
    spec += kind;
    const auto is = [&](std::string_view kinds) { return kinds.contains(kind); };
    if (is("di"))
      return wide ? fmt::sprintf(spec, take<int64_t>()) : fmt::sprintf(spec, take<int32_t>());
    if (is("uoxXc"))
      return wide ? fmt::sprintf(spec, take<uint64_t>()) : fmt::sprintf(spec, take<uint32_t>());
    if (is("fFeEgGaA")) return fmt::sprintf(spec, take<double>());
    if (is("s")) return fmt::sprintf(spec, caller_.read_text(take<uint64_t>()));
    if (is("p")) return fmt::sprintf(spec, std::bit_cast<void*>(take<uint64_t>()));
    return kind == '%' ? "%" : spec;
  }

  const Caller& caller_;
  uint64_t next_;
  int used_ = 0;
};

void print(const Caller& caller) {
  Formatter formatter(caller, caller.argument<uint64_t>(16));
  const std::string format = caller.read_text(caller.argument<uint64_t>(8));
  try {
    const std::string text = formatter.format(format);
    std::fwrite(text.data(), 1, text.size(), stdout);
  } catch (const fmt::format_error& error) {
    fail("{}: printf cannot use the format \"{}\": {}", caller.place(), format, error.what());
  }
  caller.give<int32_t>(formatter.arguments_used());
}

[[noreturn]] void fail_assertion(const Caller& caller) {
  fail("{}: the assertion `{}` failed at {}:{}", caller.place(),
       caller.read_text(caller.argument<uint64_t>(0)),
       caller.read_text(caller.argument<uint64_t>(8)), caller.argument<uint32_t>(16));
}

void allocate(const Caller& caller) {
  const Allocation* allocation = caller.launch().memory->allocate(
      caller.launch().device, caller.argument<uint64_t>(8), "memory from malloc");
  caller.give(allocation == nullptr ? 0 : allocation->address);
}

void release(const Caller& caller, std::vector<SiteHistory>& history) {
  const auto address = caller.argument<uint64_t>(0);
  if (address != 0 && !caller.launch().memory->release(address)) {
    fail("{}: free of {:#x}, which is not an allocation", caller.place(), address);
  }
  for (SiteHistory& site : history) site.window = {};
}

void call_builtin(const Op& op, Warp& warp) {
  const AccessSite& site = warp.launch->program->sites[op.argument];
  for (const int lane : SetBits(warp.active)) {
    const Caller caller(warp, lane, site, Lanes<uint64_t>(warp, op.sources[0])[lane] + site.offset);
    ++warp.side_effects;
    switch (site.instruction->builtin) {
      case ptx::Builtin::vprintf: print(caller); break;
      case ptx::Builtin::assert_fail: fail_assertion(caller);
      case ptx::Builtin::malloc: allocate(caller); break;
      case ptx::Builtin::free: release(caller, warp.launch->history); break;
      case ptx::Builtin::none: fail("{}: the kernel executed 'trap'", caller.place());
    }
  }
}

}  // namespace

void decode_builtin(Decoder& d) {
  AddressOperand frame{d.constant(0, Width::wide), 0, true};
  if (!d.instruction().src.empty()) {
    const AddressOperand given = decode_address(d, 0);
    frame = given.is_wide ? given : AddressOperand{frame.slot, given.offset, true};
  }
  d.emit(call_builtin, 0, {frame.slot}, d.program().sites.size());
  d.program().sites.push_back({&d.instruction(), Space::generic, frame.offset, 1, false});
}

}  // namespace warpsim::exec
