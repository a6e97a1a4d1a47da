// NumPy's .npy format, versions 1 to 3: a magic string, a header that is a Python dict, the data.

#include <cstring>

#include "base/bits.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "config/quantity.hpp"
#include "launch/array.hpp"

namespace warpsim::launch {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// The text after `key` in the header, between the next `open` and `close`.
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  const size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  const size_t end = begin == std::string_view::npos ? begin : header.find(close, begin + 1);
  if (end == std::string_view::npos) fail("its header lacks {}", key);
  return header.substr(begin + 1, end - begin - 1);
}

ptx::Type type_of(std::string_view description) {
  const bool is_simple = description.size() == 3 && description[0] != '>' &&
                         std::string_view("fiub").contains(description[1]);
  if (!is_simple) fail("its type '{}' is not a little-endian integer or float", description);
  return parse_element_type(fmt::format("{}{}", description[1] == 'b' ? 'u' : description[1],
                                        8 * (description[2] - '0')));
}

}  // namespace

NpyFile::NpyFile(const Path& path) : contents(read_file(path)) {
  with_context(path.string(), [&] {
    if (!contents.starts_with(kMagic) || contents.size() < 12) fail("it is not a NumPy .npy file");
    const size_t length_bytes = contents[6] == 1 ? 2 : 4;
    size_t header_bytes = 0;
    std::memcpy(&header_bytes, &contents[8], length_bytes);
    const size_t start = std::min(8 + length_bytes + header_bytes, contents.size());
    const std::string_view header = std::string_view(contents).substr(0, start);
    if (trimmed(field(header, "'fortran_order'", ':', ',')) != "False") {
      fail("it is in Fortran order; save numpy.ascontiguousarray of it");
    }
    array = {type_of(field(header, "'descr'", '\'', '\'')),
             reinterpret_cast<std::byte*>(contents.data() + start), 1};
    double count = 1;
    for (const std::string& extent : split(field(header, "'shape'", '(', ')'), ","))
      count *= config::parse_number(extent);
    if (count * ptx::bytes_of(array.type) != static_cast<double>(contents.size() - start))
      fail("its size does not match its shape");
    array.count = static_cast<uint64_t>(count);
  });
}

void save_npy(const Path& path, const Array& array) {
  const char kind = array.type == ptx::Type::bf16 ? 'u'
                    : ptx::is_float(array.type)   ? 'f'
                    : ptx::is_signed(array.type)  ? 'i'
                                                  : 'u';
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},), }}",
                                   kind, ptx::bytes_of(array.type), array.count);
  header.resize(round_up(header.size() + 11, 64) - 11, ' ');
  OutputFile output(path);
  output.file().append(fmt::format("{}\x01{}{}{}{}\n", kMagic, '\0',
                                   static_cast<char>(header.size() + 1), '\0', header));
  output.file().append({reinterpret_cast<const char*>(array.data), array.bytes()});
  output.commit();
}

}  // namespace warpsim::launch
