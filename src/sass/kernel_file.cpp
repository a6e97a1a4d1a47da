#include "sass/kernel_file.hpp"

#include "base/text.hpp"

namespace warpsim::sass {
namespace {

using ptx::Space;

constexpr int kFirstTracer = 3, kLastTracer = 5;
/// Of shared and of local memory among generic addresses.
constexpr uint64_t kWindowBytes = 1 << 24;
/// From one instruction to the next, past the control words that chips before Volta have.
constexpr uint32_t kLongestStep = 16;

enum class AddressForm : uint8_t { all, base_and_stride, base_and_steps };

/// Reads "(1,2,3)" or "1,2,3".
Dim3 read_extent(std::string_view text) {
  const std::string spaced = join(split(text, "(,)"), " ");
  Words words(spaced);
  return {words.number<uint32_t>("x"), words.number<uint32_t>("y"), words.number<uint32_t>("z")};
}

/// What follows "name =".
Words value_of(std::optional<std::string_view> line, std::string_view name) {
  if (!line) fail("the file ends where '{} =' is expected; it is truncated", name);
  Words words(*line);
  if (!words.take(name) || !words.take("="))
    fail("expected '{} =', but found '{}'", name, line->substr(0, 64));
  return words;
}

std::optional<trace::Pattern> pattern_of(const trace::Addresses& addresses, LaneMask lanes) {
  if (lanes == 0) return trace::Pattern{};
  const int first = std::countr_zero(lanes);
  const int second = std::has_single_bit(lanes) ? first : std::countr_zero(lanes & (lanes - 1));
  const auto stride = static_cast<int32_t>(
      static_cast<int64_t>(addresses[second] - addresses[first]) / std::max(second - first, 1));
  const trace::Pattern pattern{addresses[first] - int64_t{stride} * first, stride};
  for (const int lane : SetBits(lanes)) {
    if (addresses[lane] != pattern.base + int64_t{stride} * lane) return std::nullopt;
  }
  return pattern;
}

}  // namespace

KernelFile::KernelFile(const Path& path, trace::SegmentStore& store) : lines_(path), store_(store) {
  try {
    read_header();
  } catch (const Error& error) {
    fail("{}: {}", lines_.place(), error.what());
  }
}

std::optional<std::string_view> KernelFile::next_line() {
  for (;;) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line || (!line->empty() && (line->front() != '#' || line->ends_with("_TB")))) return line;
  }
}

void KernelFile::read_header() {
  std::optional<std::string_view> line;
  launch.grid = launch.block = {0, 0, 0};
  while ((line = next_line()) && line->starts_with('-')) {
    const std::string key = lower_case(trimmed(line->substr(1, line->find('=') - 1)));
    Words value(line->substr(line->find('=') + 1));
    if (key == "kernel name") launch.kernel = value.rest();
    if (key == "grid dim") launch.grid = read_extent(value.rest());
    if (key == "block dim") launch.block = read_extent(value.rest());
    if (key == "shmem") launch.dynamic_shared_bytes = value.number<uint32_t>("a size");
    if (key == "nregs") registers = value.number<uint8_t>("up to 255 registers");
    if (key == "binary version") binary_version = value.number<int>("a version");
    if (key == "accelsim tracer version") tracer_version_ = value.number<int>("a version");
    if (key == "enable lineinfo") has_source_lines_ = value.number<int>("0 or 1") != 0;
    if (key == "shmem base_addr") shared_base_ = value.number<uint64_t>("an address", 16);
    if (key == "local mem base_addr") local_base_ = value.number<uint64_t>("an address", 16);
  }
  if (launch.kernel.empty() || binary_version == 0 || launch.grid.volume() == 0 ||
      launch.block.volume() == 0)
    fail(
        "this is not an Accel-Sim trace: its header needs a kernel name, a grid dim, a block dim "
        "and a binary version");
  if (tracer_version_ < kFirstTracer || tracer_version_ > kLastTracer)
    fail("the tracer's version is {}; warpsim reads {} to {}", tracer_version_, kFirstTracer,
         kLastTracer);
  if (launch.block.volume() > uint64_t{kWarpSize} * kWarpSize)
    fail("a block cannot have {} threads", launch.block.volume());
  if (line != "#BEGIN_TB")
    fail(
        "expected #BEGIN_TB; a raw .trace has to go through Accel-Sim's post-traces-processing "
        "first");
  writers_.resize(launch.warps_per_block());
}

std::shared_ptr<const trace::BlockTrace> KernelFile::take_block(size_t /*command*/,
                                                                uint64_t index) {
  auto block = std::make_shared<trace::BlockTrace>(writers_.size(), &store_);
  try {
    read_block(*block, index);
  } catch (const Error& error) {
    fail("{}: {}", lines_.place(), error.what());
  }
  return block;
}

void KernelFile::read_block(trace::BlockTrace& block, uint64_t index) {
  value_of(next_line(), "thread block");
  for (trace::ItemWriter& writer : writers_) writer.rewind();
  LaneMask seen = 0;
  for (std::optional<std::string_view> line; (line = next_line()) != "#END_TB";) {
    const auto warp = value_of(line, "warp").number<uint32_t>("a warp");
    if (warp >= writers_.size()) fail("a block has only {} warps", writers_.size());
    if ((std::exchange(seen, seen | 1U << warp) >> warp & 1) != 0)
      fail("warp {} is given twice", warp);
    read_warp(block, warp, value_of(next_line(), "insts").number<uint64_t>("a count"));
  }
  std::vector<std::span<const trace::Word>> tails;
  tails.reserve(writers_.size());
  for (const trace::ItemWriter& writer : writers_) tails.push_back(writer.words());
  block.complete(tails);

  const std::optional<std::string_view> after = next_line();
  const uint64_t blocks = launch.grid.volume();
  if (index + 1 == blocks && after) fail("the file goes on after the grid's {} blocks", blocks);
  if (index + 1 < blocks && after != "#BEGIN_TB")
    fail("the file has only {} of the grid's {} blocks", index + 1, blocks);
  if (index + 1 == blocks && !code_->has_code()) fail("the kernel has no instructions");
}

void KernelFile::read_warp(trace::BlockTrace& block, size_t warp, uint64_t count) {
  instructions += count;
  writer_ = &writers_[warp];
  previous_run_.reset();
  for (uint64_t left = count; left > 0; --left) {
    const std::optional<std::string_view> line = next_line();
    if (!line) fail("the file ends {} instructions early; it is truncated", left);
    read_instruction(*line);
    if (writer_->size() < trace::kChunkWords) continue;
    block.add_items(warp, writer_->words());
    writer_->rewind();
  }
  end_run();
}

void KernelFile::read_instruction(std::string_view line) {
  Words words(line);
  if (has_source_lines_) words.number<uint32_t>("a source line");
  const auto pc = words.number<uint32_t>("an instruction's address", 16);
  const auto lanes = words.number<LaneMask>("a mask of lanes", 16);
  CodeCollector::Entry& entry = code_->take(pc, words);
  Instruction& instruction = entry.instruction;
  if (!run_.empty() && pc - run_.back()->instruction.pc - 1 >= kLongestStep) end_run();
  run_.push_back(&entry);
  run_lanes_ |= lanes;
  if (instruction.width > 0) read_addresses(words, instruction, lanes);
  const Role role = instruction.opcode.role;
  if (role == Role::awaits_copies && !words.at_end())
    instruction.immediate = words.number<int64_t>("an immediate");
  if (role == Role::synchronises) accesses_.push_back({Space::generic, lanes, true});
  if (ends_run(role)) end_run();
}

void KernelFile::read_addresses(Words& words, const Instruction& instruction, LaneMask lanes) {
  if (!has_addresses(instruction.opcode.role)) return;
  Access& access = accesses_.emplace_back(Access{instruction.opcode.space, lanes});
  if (access.space == Space::generic) access.space = Space::global;
  if (lanes == 0) return;
  const auto form = static_cast<AddressForm>(words.number<uint8_t>("a form of addresses"));
  if (form > AddressForm::base_and_steps) fail("the form of addresses is not 0, 1 or 2");
  uint64_t address = words.number<uint64_t>("an address", 16);
  const int64_t stride =
      form == AddressForm::base_and_stride ? words.number<int64_t>("a stride") : 0;
  access.addresses[std::countr_zero(lanes)] = address;
  for (const int lane : SetBits(lanes & (lanes - 1))) {
    address = form == AddressForm::all ? words.number<uint64_t>("an address", 16)
              : form == AddressForm::base_and_stride
                  ? address + stride
                  : address + words.number<int64_t>("a step between addresses");
    access.addresses[lane] = address;
  }
  place(access, instruction);
}

/// Turns the card's addresses into those of the space that the first lane's is in.
void KernelFile::place(Access& access, const Instruction& instruction) {
  const uint64_t first = access.addresses[std::countr_zero(access.lanes)];
  if (instruction.opcode.space == Space::generic) {
    if (first - shared_base_ < kWindowBytes) access.space = Space::shared;
    if (first - local_base_ < kWindowBytes) access.space = Space::local;
  }
  // A matrix of 8 by 8 takes a row from each of 8 lanes.
  if (instruction.opcode.timed_as == "LDSM")
    access.lanes &= low_bits(instruction.has("4") ? 32 : instruction.has("2") ? 16 : 8);
  for (const int lane : SetBits(access.lanes)) {
    uint64_t& address = access.addresses[lane];
    address -= address % std::bit_ceil(instruction.width);
    if (access.space == Space::global) continue;
    address %= kWindowBytes;
    if (access.space != Space::local) continue;
    // The stack grows down from the window's end.
    address = std::min(address, kWindowBytes - address - std::bit_ceil(instruction.width));
    code_->use_local_memory(round_up(address + instruction.width, 4));
  }
}

void KernelFile::end_run() {
  if (run_.empty()) return;
  previous_run_ = code_->number_of(run_, previous_run_);
  writer_->step(*previous_run_, run_lanes_, accesses_.size() * trace::kMaxItemWords);
  for (const Access& access : accesses_) write(access);
  run_.clear();
  accesses_.clear();
  run_lanes_ = 0;
}

void KernelFile::write(const Access& access) {
  if (access.is_barrier) {
    const trace::Barrier barrier{.arrives = access.lanes != 0 ? 1U : 0U};
    return writer_->value(access.lanes, std::bit_cast<trace::Word>(barrier));
  }
  if (const std::optional<trace::Pattern> pattern = pattern_of(access.addresses, access.lanes))
    return writer_->pattern(access.space, access.lanes, *pattern);
  uint64_t lowest = UINT64_MAX;
  for (const int lane : SetBits(access.lanes)) lowest = std::min(lowest, access.addresses[lane]);
  std::array<trace::Word, kWarpSize> offsets{};
  for (const int lane : SetBits(access.lanes)) {
    if (access.addresses[lane] - lowest > UINT32_MAX)
      return writer_->addresses(access.space, access.lanes, access.addresses);
    offsets[lane] = access.addresses[lane] - lowest;
  }
  writer_->offsets(access.space, access.lanes, lowest, offsets.data());
}

}  // namespace warpsim::sass
