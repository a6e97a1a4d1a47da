#include "sass/line_reader.hpp"

#include <lzma.h>

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::sass {
namespace {

constexpr uint64_t kPieceBytes = 256 << 10;
constexpr size_t kLongestLine = 1 << 20;
constexpr uint64_t kMostDictionaryBytes = 1 << 30;

}  // namespace

class LineReader::Decompressor {
 public:
  Decompressor() {
    if (lzma_stream_decoder(&stream, kMostDictionaryBytes, LZMA_CONCATENATED) != LZMA_OK)
      throw std::bad_alloc();
  }
  Decompressor(Decompressor&&) = delete;
  ~Decompressor() { lzma_end(&stream); }

  lzma_stream stream = LZMA_STREAM_INIT;
  std::string input;
  bool has_ended = false;
};

LineReader::LineReader(const Path& path) : file_(File::open(path)), size_(file_.size()) {
  if (lower_case(path.extension().string()) == ".xz") xz_ = std::make_unique<Decompressor>();
}

LineReader::~LineReader() = default;

std::string LineReader::place() const { return fmt::format("{}:{}", file_.name(), line_); }

bool LineReader::read_more() {
  const auto next_piece = [&] {
    std::string piece = file_.read(offset_, std::min(size_ - offset_, kPieceBytes));
    offset_ += piece.size();
    return piece;
  };
  if (xz_ ? xz_->has_ended : offset_ == size_) return false;
  text_.erase(0, std::exchange(position_, 0));
  if (text_.size() > kLongestLine) fail("the next line is longer than 1 MiB");
  if (!xz_) {
    text_ += next_piece();
    return true;
  }
  lzma_stream& stream = xz_->stream;
  if (stream.avail_in == 0) {
    xz_->input = next_piece();
    stream.next_in = reinterpret_cast<const uint8_t*>(xz_->input.data());
    stream.avail_in = xz_->input.size();
  }
  text_.resize(text_.size() + kPieceBytes);
  stream.next_out = reinterpret_cast<uint8_t*>(&text_[text_.size() - kPieceBytes]);
  stream.avail_out = kPieceBytes;
  const lzma_ret status = lzma_code(&stream, offset_ == size_ ? LZMA_FINISH : LZMA_RUN);
  if (status != LZMA_OK && status != LZMA_STREAM_END)
    fail("the file is truncated, corrupt, or not in xz's format");
  text_.resize(text_.size() - stream.avail_out);
  xz_->has_ended = status == LZMA_STREAM_END;
  return true;
}

std::optional<std::string_view> LineReader::next() {
  size_t end = 0;
  while ((end = text_.find('\n', position_)) == std::string::npos && read_more()) {
  }
  if (position_ >= text_.size()) return std::nullopt;
  end = std::min(end, text_.size());
  std::string_view line(&text_[position_], end - position_);
  position_ = end + 1;
  if (++line_ == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  while (!line.empty() && (line.back() == ' ' || line.back() == '\r' || line.back() == '\t'))
    line.remove_suffix(1);
  return line;
}

}  // namespace warpsim::sass
