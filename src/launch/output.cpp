#include <cmath>

#include "base/text.hpp"
#include "launch/buffers.hpp"

namespace warpsim::launch {

Output::Output(std::string name, const Yaml& description, const Buffer& buffer, const Path& folder)
    : name_(std::move(name)), place_(description.place()), array_(buffer.array) {
  const Fields fields(description, "save print expect tolerance");
  if (const Yaml* save = fields.find("save")) save_ = folder / save->text();
  print_ = std::min<uint64_t>(fields.quantity("print", 0, 0, INT64_MAX), array_.count);
  tolerance_ = fields.number("tolerance", 0);

  const Yaml* expect = fields.find("expect");
  if (expect == nullptr) return;
  if (!expect->is_list() && lower_case(expect->text()).ends_with(".npy")) {
    expect->read([&](const std::string& text) {
      const NpyFile file(folder / text);
      if (file.array.count != array_.count || !can_hold(array_.type, file.array.type)) {
        fail("the file holds {} values of {}, but '{}' has {} of {}", file.array.count,
             ptx::name_of(file.array.type), name_, array_.count, ptx::name_of(array_.type));
      }
      expected_.assign(reinterpret_cast<const char*>(file.array.data), file.array.bytes());
    });
    return;
  }
  expects_everywhere_ = !expect->is_list();
  for (const Yaml& item : expect->items()) {
    const uint64_t bits =
        item.read([&](const std::string& text) { return parse_element(text, array_.type); });
    expected_.append(reinterpret_cast<const char*>(&bits), ptx::bytes_of(array_.type));
  }
  if (expected_.size() > array_.bytes())
    fail("{}: '{}' has only {} elements", expect->place(), name_, array_.count);
}

void Output::check() const {
  std::string bytes = expected_;
  const Array expected{array_.type, reinterpret_cast<std::byte*>(bytes.data()),
                       bytes.size() / ptx::bytes_of(array_.type)};
  uint64_t wrong = 0;
  std::string first;
  for (uint64_t i = 0; i < (expects_everywhere_ ? array_.count : expected.count); ++i) {
    const uint64_t at = expects_everywhere_ ? 0 : i;
    if (array_.bits(i) == expected.bits(at)) continue;
    const double got = array_.value(i);
    const double wanted = expected.value(at);
    const bool is_close = std::abs(got - wanted) <= tolerance_ * std::max(1.0, std::abs(wanted)) &&
                          std::isfinite(wanted);
    if ((is_close && (tolerance_ > 0 || ptx::is_float(array_.type))) ||
        (std::isnan(got) && std::isnan(wanted)))
      continue;
    if (wrong++ == 0)
      first = fmt::format("{}[{}] is {}, not {}", name_, i, array_.text(i), expected.text(at));
  }
  if (wrong > 0)
    fail("{}: {}; {} of its {} elements are wrong", place_, first, wrong, array_.count);
}

void Output::deliver(bool saves, std::string& printed) const {
  if (saves && save_) save_npy(*save_, array_);
  std::vector<std::string> values;
  for (uint64_t i = 0; i < print_; ++i) values.push_back(array_.text(i));
  if (print_ > 0)
    printed +=
        fmt::format("{} = {}{}\n", name_, join(values), print_ < array_.count ? ", ..." : "");
  if (expected_.empty()) return;
  check();
  printed += fmt::format("{} is as expected\n", name_);
}

}  // namespace warpsim::launch
