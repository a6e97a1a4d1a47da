#include "launch/tensor_maps.hpp"

#include "base/text.hpp"

namespace warpsim::launch {
namespace {

using exec::TensorMap;

/// Other types are copied as unsigned numbers of their size.
TensorMap::Element element_for(ptx::Type type) {
  for (size_t i = 0; i < TensorMap::kElements; ++i) {
    const auto element = static_cast<TensorMap::Element>(i);
    if (TensorMap::type_of(element) == type) return element;
  }
  using enum TensorMap::Element;
  const int bytes = ptx::bytes_of(type);
  return bytes == 1 ? u8 : bytes == 2 ? u16 : bytes == 4 ? u32 : u64;
}

std::vector<uint64_t> read_list(const Yaml& list, size_t count, int64_t most,
                                config::Unit unit = config::Unit::count) {
  std::vector<uint64_t> numbers;
  for (const Yaml& item : list.items())
    numbers.push_back(config::read_quantity(item, 1, most, unit));
  if (numbers.size() != count)
    fail("{}: expected {} numbers, not {}", list.place(), count, numbers.size());
  return numbers;
}

void read_shape(const Fields& fields, TensorMap& map) {
  const Yaml& size = fields.require("size");
  const size_t rank = size.items().size();
  if (rank == 0 || rank > TensorMap::kMostAxes)
    fail("{}: expected one to five numbers", size.place());
  map.last_axis = rank - 1;
  uint64_t stride = map.element_bytes();
  const std::vector<uint64_t> sizes = read_list(size, rank, int64_t{1} << 32);
  const Yaml* given = fields.find("steps");
  const auto steps =
      given != nullptr ? read_list(*given, rank, UINT8_MAX) : std::vector<uint64_t>(rank, 1);
  for (size_t axis = 0; axis < rank; ++axis) {
    map.last[axis] = sizes[axis] - 1;
    map.steps[axis] = steps[axis];
    if (axis + 1 < rank) map.strides[axis] = stride *= sizes[axis];
  }
  std::ranges::copy(read_list(fields.require("box"), rank, UINT32_MAX), map.box.begin());
  if (const Yaml* strides = fields.find("strides"))
    std::ranges::copy(read_list(*strides, rank - 1, int64_t{1} << 40, config::Unit::bytes),
                      map.strides.begin());
}

}  // namespace

TensorMap read_tensor_map(const Yaml& description, const Buffers& buffers) {
  const Fields fields(description, "buffer offset type size strides box steps swizzle outside");
  const Buffer& buffer =
      *fields.require("buffer").read([&](const std::string& name) { return &buffers.get(name); });
  const auto room = static_cast<int64_t>(buffer.array.bytes());
  const int64_t offset = fields.quantity("offset", 0, 0, room, config::Unit::bytes);
  const Yaml* type = fields.find("type");
  TensorMap map{.address = buffer.address + offset};
  map.element =
      element_for(type == nullptr ? buffer.array.type : type->read([](const std::string& name) {
        return lower_case(name) == "tf32" ? ptx::Type::tf32 : parse_element_type(name);
      }));
  read_shape(fields, map);
  if (const int64_t width = fields.quantity("swizzle", 0, 0, 128, config::Unit::bytes);
      width != 0) {
    if (width != 32 && width != 64 && width != 128)
      fail("{}: a swizzle is 0, 32, 64 or 128 bytes wide", fields.require("swizzle").place());
    map.swizzle = std::countr_zero(static_cast<uint64_t>(width / 16));
  }
  if (const Yaml* outside = fields.find("outside")) {
    const std::string fill = lower_case(outside->text());
    if (fill != "zero" && fill != "nan")
      fail("{}: expected zero or nan, not '{}'", outside->place(), outside->text());
    map.fills_with_nan = fill == "nan" ? 1 : 0;
  }
  if (const std::string_view problem = map.problem(); !problem.empty())
    fail("{}: this is no valid tensor map: {}", fields.place(), problem);
  // In floating point, which cannot overflow.
  double end = (map.last[0] + 1.0) * map.element_bytes();
  for (size_t axis = 1; axis <= map.last_axis; ++axis)
    end += map.last[axis] * static_cast<double>(map.strides[axis - 1]);
  if (end > static_cast<double>(room - offset))
    fail("{}: this tensor spans {:.0f} bytes, and its buffer has {}", fields.place(), end,
         room - offset);
  return map;
}

}  // namespace warpsim::launch
