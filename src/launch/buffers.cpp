#include "launch/buffers.hpp"

#include <cstring>
#include <random>

#include "base/text.hpp"

namespace warpsim::launch {
namespace {

using Kind = exec::Allocation::Kind;

constexpr int64_t kMostBytes = int64_t{1} << 40;

/// The standard fixes this generator's output but not its distributions', so those are not used.
void fill_randomly(const Array& array, const Yaml& description) {
  const bool is_float = ptx::is_float(array.type);
  double min = 0;
  double max = is_float ? 1 : 99;
  int64_t seed = 0;
  if (description.is_map()) {
    const Fields fields(description, "seed min max");
    seed = fields.quantity("seed", 0, 0, INT64_MAX);
    min = fields.number("min", min);
    max = fields.number("max", max);
    if (min > max) fail("{}: 'min' is above 'max'", description.place());
  } else {
    seed = read_quantity(description, 0, INT64_MAX);
  }
  std::mt19937_64 generator(seed);
  const double range = max - min + (is_float ? 0 : 1);
  for (uint64_t i = 0; i < array.count; ++i)
    array.set(i, min + range * static_cast<double>(generator() >> 11) * 0x1p-53);
}

void fill_with_sequence(const Array& array, const Yaml& description) {
  const Fields fields(description, "start step modulo");
  const double start = fields.number("start", 0);
  const double step = fields.number("step", 1);
  const double modulo = fields.number("modulo", 0);
  for (uint64_t i = 0; i < array.count; ++i) {
    const double value = start + step * static_cast<double>(i);
    array.set(i, modulo > 0 ? value - modulo * std::floor(value / modulo) : value);
  }
}

/// Repeats the listed values to the end of the buffer.
void fill_with_values(const Array& array, const Yaml& description) {
  const std::vector<Yaml> items = description.items();
  if (items.empty() || items.size() > array.count)
    fail("{}: 'fill' takes 1 to {} values", description.place(), array.count);
  for (size_t i = 0; i < items.size(); ++i) {
    array.set_bits(
        i, items[i].read([&](const std::string& text) { return parse_element(text, array.type); }));
  }
  for (uint64_t done = items.size() * ptx::bytes_of(array.type); done < array.bytes(); done *= 2) {
    std::memcpy(array.data + done, array.data, std::min(done, array.bytes() - done));
  }
}

uint64_t element_count(const Fields& fields, ptx::Type type) {
  if (fields.one_of("count size") != "size")
    return read_quantity(fields.require("count"), 1, kMostBytes);
  const int64_t bytes = fields.quantity("size", 0, 1, kMostBytes, config::Unit::bytes);
  if (bytes % ptx::bytes_of(type) != 0)
    fail("{}: 'size' is in bytes, and {} is not a whole number of {}", fields.place(), bytes,
         ptx::name_of(type));
  return bytes / ptx::bytes_of(type);
}

Kind read_kind(const std::string& text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "device") return Kind::device;
  if (word == "pinned") return Kind::pinned;
  if (word != "managed")
    fail("unknown kind of memory '{}'; choose from device, pinned, managed", text);
  return Kind::managed;
}

}  // namespace

int read_place(const Yaml& value, const sim::Session& session) {
  if (lower_case(trimmed(value.text())) == "host") return trace::kHost;
  return static_cast<int>(read_quantity(value, 0, session.options().gpus - 1));
}

void Buffers::advise(const Buffer& buffer, const Yaml& description) {
  using enum trace::Advice;
  if (!trace::is_managed_address(buffer.address))
    fail("{}: only managed memory takes advice", description.place());
  const Fields fields(description, "read_mostly preferred accessed_by");
  const auto give = [&](trace::Advice advice, int place) {
    if (place != trace::kHost && !session_.options().profile.paging.on_demand)
      fail("{}: {} cannot page on demand, so advice cannot name it", fields.place(),
           session_.options().profile.name);
    session_.advise(buffer.address, buffer.array.bytes(), advice, place);
  };
  if (const Yaml* flag = fields.find("read_mostly");
      flag != nullptr && flag->read(config::parse_flag))
    give(read_mostly, trace::kHost);
  if (const Yaml* place = fields.find("preferred"))
    give(preferred_location, read_place(*place, session_));
  if (const Yaml* places = fields.find("accessed_by")) {
    for (const Yaml& place : places->items()) give(accessed_by, read_place(place, session_));
  }
}

const exec::Allocation& Buffers::allocate(const std::string& name, const Fields& fields, int device,
                                          Kind kind, uint64_t bytes) {
  if (const Yaml* symbol = fields.find("symbol")) {
    const exec::Allocation* variable = session_.loader().variable(module_, device, symbol->text());
    if (variable == nullptr)
      fail("{}: the PTX has no variable '{}'", symbol->place(), symbol->text());
    if (variable->size < bytes)
      fail("{}: {} has only {} bytes", symbol->place(), variable->name, variable->size);
    return *variable;
  }
  const exec::Allocation* allocation =
      session_.memory().allocate(device, bytes, fmt::format("the buffer '{}'", name), kind);
  if (allocation == nullptr) {
    fail("{}: '{}' needs {}, more than is left of {}'s {}", fields.place(), name,
         readable_bytes(bytes), session_.options().profile.name,
         readable_bytes(session_.options().profile.dram.size));
  }
  return *allocation;
}

void Buffers::add(const std::string& name, const Yaml& description) {
  const Fields fields(description,
                      "type count size fill random sequence file symbol gpu memory advise");
  const std::string source = fields.one_of("fill random sequence file");
  std::optional<NpyFile> file;
  if (source == "file")
    fields.require("file").read([&](const std::string& text) { file.emplace(folder_ / text); });

  Array array = file ? file->array : Array{};
  if (!file || fields.find("type") != nullptr)
    array.type = fields.require("type").read(parse_element_type);
  if (!file || !fields.one_of("count size").empty())
    array.count = element_count(fields, array.type);
  if (file && (array.count != file->array.count || !can_hold(array.type, file->array.type))) {
    fail("{}: the file holds {} values of {}", fields.place(), file->array.count,
         ptx::name_of(file->array.type));
  }
  const auto device = static_cast<int>(fields.quantity("gpu", 0, 0, config::kMaxGpus - 1));
  if (device >= session_.options().gpus)
    fail("{}: there is no GPU {}; add 'gpus: {}'", fields.place(), device, device + 1);
  const Kind kind = fields.one_of("symbol memory") == "memory"
                        ? fields.require("memory").read(read_kind)
                        : Kind::device;
  const exec::Allocation& allocation = allocate(name, fields, device, kind, array.bytes());
  array.data = allocation.data;
  const Buffer& buffer =
      buffers_[name] = {array, allocation.address, kind == Kind::pinned ? trace::kHost : device};
  if (const Yaml* advice = fields.find("advise")) advise(buffer, *advice);

  if (source.empty()) return;
  if (file) std::memcpy(array.data, file->array.data, array.bytes());
  if (source == "fill") fill_with_values(array, fields.require(source));
  if (source == "random") fill_randomly(array, fields.require(source));
  if (source == "sequence") fill_with_sequence(array, fields.require(source));
  if (allocation.kind == Kind::managed) session_.touch(allocation.address, array.bytes(), true);
  if (allocation.kind != Kind::device) return;
  // A program would copy these values from the host, which leaves them in the L2.
  session_.copy(session_.default_stream(device),
                {.to_device = device, .to = allocation.address, .bytes = array.bytes()}, [] {});
}

const Buffer* Buffers::find(const std::string& name) const {
  const auto found = buffers_.find(name);
  return found == buffers_.end() ? nullptr : &found->second;
}

const Buffer& Buffers::get(const std::string& name) const {
  if (const Buffer* buffer = find(name)) return *buffer;
  std::vector<std::string> names;
  for (const auto& entry : buffers_) names.push_back(entry.first);
  fail("there is no buffer '{}'{}", name, suggestion(name, names));
}

}  // namespace warpsim::launch
