#include "sass/import.hpp"

#include "base/text.hpp"
#include "sass/kernel_file.hpp"
#include "trace/addresses.hpp"
#include "trace/trace_file.hpp"

namespace warpsim::sass {
namespace {

using trace::Command;

bool is_kernel_file(const Path& file) {
  const std::string name = lower_case(file.filename().string());
  return name.ends_with(".traceg") || name.ends_with(".traceg.xz");
}

/// The trace says nothing of the host's waits, so its commands run one after another.
class Importer {
 public:
  Importer(const Path& output, uint64_t memory_bytes, const LaunchListener& listener)
      : listener_(listener), writer_(output), store_(memory_bytes) {}

  uint64_t launches() const { return launches_; }

  /// Takes a line such as "MemcpyHtoD,0x7fb0fc400000,200000".
  void add_call(std::string_view line) {
    const std::string spaced = join(split(line, ","), " ");
    Words words(spaced);
    const std::string call = lower_case(words.word());
    if (call != "memcpyhtod" && call != "memcpydtoh" && call != "cudamalloc")
      fail("expected a .traceg file, MemcpyHtoD, MemcpyDtoH or cudaMalloc, but found '{}'",
           line.substr(0, 64));
    const auto address = words.number<uint64_t>("an address", 16);
    const auto bytes = words.number<uint64_t>("a size");
    if (bytes > trace::kWindowBytes) fail("{} is more than any GPU holds", readable_bytes(bytes));
    if (call == "cudamalloc") return void(bytes_in_use_ += bytes);
    add({.kind = Command::Kind::copy,
         .transfer = call == "memcpyhtod"
                         ? trace::Transfer{.to_device = 0, .to = address, .bytes = bytes}
                         : trace::Transfer{.from_device = 0, .from = address, .bytes = bytes}});
  }

  void add_launch(const Path& path) {
    KernelFile file(path, store_);
    const auto [entry, is_new] = modules_.try_emplace(
        {file.launch.kernel, file.binary_version, file.registers}, code_.size());
    if (is_new) code_.emplace_back(file.launch.kernel, file.binary_version, file.registers);
    if (is_new) writer_.manifest().modules.push_back({path.stem().stem().string() + ".sass"});
    file.launch.module = entry->second;
    file.collect_into(code_[entry->second]);
    add({.kind = Command::Kind::launch, .launch = file.launch});
    writer_.write_batch(std::exchange(batch_, {}), file);
    writer_.manifest().gpu = fmt::format("sm_{}", file.binary_version);
    ++launches_;
    listener_(file.launch, file.instructions);
  }

  /// Copies after the last launch are left out.
  void finish() {
    for (size_t module = 0; module < code_.size(); ++module)
      writer_.manifest().modules[module].ptx = code_[module].listing();
    writer_.finish();
  }

 private:
  void add(Command command) {
    if (!batch_.empty()) command.after = {static_cast<uint32_t>(batch_.size() - 1)};
    command.bytes_in_use = bytes_in_use_;
    batch_.push_back(std::move(command));
  }

  const LaunchListener& listener_;
  trace::TraceWriter writer_;
  trace::SegmentStore store_;
  trace::Batch batch_;
  std::deque<CodeCollector> code_;  ///< By module.
  std::map<std::tuple<std::string, int, int>, uint32_t> modules_;
  uint64_t launches_ = 0, bytes_in_use_ = 0;
};

}  // namespace

bool is_accel_sim_trace(const Path& file) {
  return lower_case(file.extension().string()) == ".g" || is_kernel_file(file);
}

void import_trace(const Path& input, const Path& output, uint64_t launches, uint64_t memory_bytes,
                  const LaunchListener& listener) {
  Importer importer(output, memory_bytes, listener);
  if (is_kernel_file(input)) {
    importer.add_launch(input);
    return importer.finish();
  }
  LineReader list(input);
  for (std::optional<std::string_view> line;
       importer.launches() < launches && (line = list.next());) {
    const std::string text = trimmed(*line);
    if (text.empty()) continue;
    if (!is_kernel_file(text)) {
      with_context(list.place(), [&] { importer.add_call(text); });
      continue;
    }
    // Traces are often compressed after their list was written.
    Path file = input.parent_path() / text;
    if (!std::filesystem::exists(file) && std::filesystem::exists(file.string() + ".xz"))
      file += ".xz";
    if (!std::filesystem::exists(file))
      fail("{}: there is no file {}", list.place(), file.string());
    importer.add_launch(file);
  }
  if (importer.launches() == 0) fail("{} names no .traceg file", input.string());
  importer.finish();
}

}  // namespace warpsim::sass
