#include "trace/trace_file.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "trace/addresses.hpp"
#include "trace/packing.hpp"

namespace warpsim {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dim3, x, y, z)
}  // namespace warpsim

namespace warpsim::trace {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, offset, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BlockGroup, blocks, index, tails)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Buffer, name, address, bytes)
// Older formats lack some of the fields of those with defaults.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Launch, module, kernel, grid, block,
                                                dynamic_shared_bytes, buffers, cluster,
                                                is_clustered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Transfer, from_device, to_device, from, to, bytes,
                                                is_staged)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Command, kind, device, after, after_earlier, launch,
                                                transfer, advice, stream, priority, is_call,
                                                bytes_in_use)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleText, file, ptx, registers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observations, values, clocks, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest, gpu, system, gpus, observed, modules,
                                                batches, groups)

namespace {

constexpr std::string_view kMagic = "warpsimtrace";
constexpr size_t kGroupWords = 64 * kChunkWords;

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
T read_value(const File& file, uint64_t offset) {
  T value;
  std::memcpy(&value, file.read(offset, sizeof value).data(), sizeof value);
  return value;
}

/// In a group's index: followed by the Extent of each segment. An offset of 0 says that the
/// segment is too short for a frame of its own, and comes next.
struct WarpEntry {
  uint32_t segments, tail_words;
};

class FileSource : public BlockSource {
 public:
  FileSource(std::shared_ptr<const FrameFile> file, const Batch& batch,
             const std::vector<std::vector<BlockGroup>>& groups)
      : file_(std::move(file)), batch_(batch), groups_(groups), launches_(batch.size()) {}

  std::shared_ptr<const BlockTrace> take_block(size_t command, uint64_t /*block*/) override {
    Progress& launch = launches_[command];
    while (launch.blocks.empty()) {
      if (launch.next_group == groups_[command].size()) fail_corrupt(*file_);
      read_group(groups_[command][launch.next_group++], batch_[command].launch, launch.blocks);
    }
    std::shared_ptr<const BlockTrace> block = std::move(launch.blocks.back());
    launch.blocks.pop_back();
    return block;
  }

 private:
  using Blocks = std::vector<std::shared_ptr<const BlockTrace>>;
  struct Progress {
    size_t next_group = 0;
    Blocks blocks;  ///< Last first.
  };

  void read_group(const BlockGroup& group, const Launch& launch, Blocks& blocks) const {
    const std::string index = file_->read_frame(group.index);
    const std::string packed_tails = file_->read_chunks(group.tails);
    std::vector<Word> words;
    if (std::string_view chunk = packed_tails; !unpack_chunk(chunk, words)) fail_corrupt(*file_);
    std::string_view entries = index;
    std::span<const Word> rest = words;
    const auto take = [&]<typename T>(T value) {
      if (entries.size() < sizeof value) fail_corrupt(*file_);
      entries.copy(reinterpret_cast<char*>(&value), sizeof value);
      entries.remove_prefix(sizeof value);
      return value;
    };
    std::vector<std::span<const Word>> tails(launch.warps_per_block());
    for (uint64_t i = 0; i < group.blocks; ++i) {
      auto block = std::make_shared<BlockTrace>(tails.size(), file_);
      for (size_t warp = 0; warp < tails.size(); ++warp) {
        const WarpEntry entry = take(WarpEntry{});
        for (uint32_t s = 0; s < entry.segments; ++s) {
          Segment segment{nullptr, take(Extent{})};
          if (const auto [offset, bytes] = segment.extent; offset == 0) {
            if (bytes == 0 || bytes > entries.size()) fail_corrupt(*file_);
            segment.packed = std::make_unique<std::string>(entries.substr(0, bytes));
            entries.remove_prefix(bytes);
          }
          block->add_segment(warp, std::move(segment));
        }
        if (entry.tail_words > rest.size()) fail_corrupt(*file_);
        tails[warp] = rest.first(entry.tail_words);
        rest = rest.subspan(entry.tail_words);
      }
      block->complete(tails);
      blocks.push_back(std::move(block));
    }
    std::ranges::reverse(blocks);
  }

  std::shared_ptr<const FrameFile> file_;
  const Batch& batch_;
  const std::vector<std::vector<BlockGroup>>& groups_;
  std::vector<Progress> launches_;
};

bool is_consistent(const Manifest& manifest) {
  const auto is_gpu = [&](int device) { return device >= 0 && device < manifest.gpus; };
  if (manifest.groups.size() != manifest.batches.size()) return false;
  CommandNumber first = 0;
  for (size_t b = 0; b < manifest.batches.size(); first += manifest.batches[b++].size()) {
    const Batch& batch = manifest.batches[b];
    if (manifest.groups[b].size() != batch.size()) return false;
    for (size_t i = 0; i < batch.size(); ++i) {
      const Command& command = batch[i];
      const Transfer& transfer = command.transfer;
      if (!is_gpu(command.device) || command.kind > Command::Kind::host_write ||
          (command.kind >= Command::Kind::prefetch && !is_managed_address(transfer.to)) ||
          transfer.bytes > kWindowBytes ||
          std::ranges::any_of(command.after_earlier,
                              [&](CommandNumber earlier) { return earlier >= first; }) ||
          std::ranges::any_of(command.after, [&](uint32_t earlier) { return earlier >= i; }) ||
          (transfer.from_device != kHost && !is_gpu(transfer.from_device)) ||
          (transfer.to_device != kHost && !is_gpu(transfer.to_device)) ||
          (command.kind == Command::Kind::launch &&
           command.launch.module >= manifest.modules.size())) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

TraceWriter::TraceWriter(const Path& path) : output_(path) {
  output_.file().append(kMagic);
  output_.file().append(bytes_of(kFormatVersion));
}

void TraceWriter::write_batch(const Batch& batch, BlockSource& source) {
  std::vector<std::vector<BlockGroup>> groups(batch.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    if (batch[i].kind == Command::Kind::launch)
      groups[i] = write_launch(batch[i].launch, i, source);
  }
  manifest_.batches.push_back(batch);
  manifest_.groups.push_back(std::move(groups));
}

std::vector<BlockGroup> TraceWriter::write_launch(const Launch& launch, size_t command,
                                                  BlockSource& source) {
  File& file = output_.file();
  std::vector<BlockGroup> groups;
  std::string index;
  std::vector<Word> tails;
  uint64_t grouped = 0;
  for (uint64_t i = 0; i < launch.grid.volume(); ++i) {
    const std::shared_ptr<const BlockTrace> block = source.take_block(command, i);
    for (size_t warp = 0; warp < block->warps(); ++warp) {
      const std::span<const Word> tail = block->tail(warp);
      index += bytes_of(WarpEntry{static_cast<uint32_t>(block->segments(warp).size()),
                                  static_cast<uint32_t>(tail.size())});
      tails.append_range(tail);
      for (const Segment& segment : block->segments(warp)) {
        if (!segment.packed) {
          const auto [offset, bytes] = segment.extent;
          index += bytes_of(Extent{file.append(block->file().file.read(offset, bytes)), bytes});
        } else if (segment.is_full()) {
          index += bytes_of(write_frame(file, *segment.packed));
        } else {
          index.append(bytes_of(Extent{0, segment.packed->size()})).append(*segment.packed);
        }
      }
    }
    ++grouped;
    if (tails.size() + index.size() >= kGroupWords || i + 1 == launch.grid.volume()) {
      std::string packed_tails;
      pack_chunk(tails, packed_tails);
      groups.push_back(
          {std::exchange(grouped, 0), write_frame(file, index), write_frame(file, packed_tails)});
      index.clear();
      tails.clear();
    }
  }
  return groups;
}

void TraceWriter::finish() {
  std::string bytes;
  nlohmann::json::to_cbor(manifest_, bytes);
  const Extent extent = write_frame(output_.file(), bytes);
  output_.file().append(bytes_of(extent));
  output_.commit();
}

bool TraceReader::recognises(const Path& path) {
  const File file = File::open(path);
  return file.size() >= kMagic.size() && file.read(0, kMagic.size()) == kMagic;
}

TraceReader::TraceReader(const Path& path)
    : file_(std::make_shared<FrameFile>(FrameFile{File::open(path)})) {
  if (!recognises(path)) fail("{} is not a warpsim trace", path.string());
  file_->version = read_value<uint32_t>(file_->file, kMagic.size());
  if (file_->version < 1 || file_->version > kFormatVersion) {
    fail("{} has trace format {}; this warpsim reads formats 1 to {}", path.string(),
         file_->version, kFormatVersion);
  }
  const auto extent = read_value<Extent>(file_->file, file_->file.size() - sizeof(Extent));
  try {
    nlohmann::json::from_cbor(file_->read_frame(extent)).get_to(manifest_);
  } catch (const nlohmann::json::exception&) {
    fail_corrupt(*file_);
  }
  if (!is_consistent(manifest_)) fail_corrupt(*file_);
}

std::unique_ptr<BlockSource> TraceReader::open_batch(size_t batch) const {
  return std::make_unique<FileSource>(file_, manifest_.batches[batch], manifest_.groups[batch]);
}

}  // namespace warpsim::trace
