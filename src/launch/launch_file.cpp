#include "launch/launch_file.hpp"

#include <cstring>

#include "base/bits.hpp"
#include "base/text.hpp"
#include "launch/tensor_maps.hpp"

namespace warpsim::launch {
namespace {

constexpr int64_t kMostRepeats = 10'000'000;
constexpr int64_t kMostStreams = 1024;

Dim3 read_extent(const Yaml& value) {
  const std::vector<Yaml> items = value.items();
  if (items.empty() || items.size() > 3) fail("{}: expected one to three numbers", value.place());
  std::array<uint32_t, 3> extent{1, 1, 1};
  for (size_t i = 0; i < items.size(); ++i) extent[i] = read_quantity(items[i], 0, UINT32_MAX);
  return {extent[0], extent[1], extent[2]};
}

/// Turns the `launches` list into commands.
class Steps {
 public:
  Steps(sim::Session& session, const Buffers& buffers, uint32_t module)
      : session_(session), buffers_(buffers), module_(module) {}

  void add_tensor_map(const std::string& name, const Yaml& description) {
    tensor_maps_[name] = read_tensor_map(description, buffers_);
  }

  /// Checks one entry, and returns what queues it, which says whether it got to the end.
  std::function<bool()> read(const Yaml& entry) {
    const Fields fields(entry,
                        "kernel grid block cluster shared args repeat gpu cooperative stream "
                        "priority copy prefetch to");
    const int64_t repeats = fields.quantity("repeat", 1, 1, kMostRepeats);
    const std::string kind = fields.one_of("kernel copy prefetch");
    std::function<void()> once = kind == "copy"       ? read_copy(entry)
                                 : kind == "prefetch" ? read_prefetch(entry)
                                                      : read_launch(entry);
    return [&session = session_, repeats, once = std::move(once)] {
      int64_t done = 0;
      for (; done < repeats && !session.should_stop(); ++done) once();
      return done == repeats;
    };
  }

 private:
  const Buffer& buffer(const Yaml& name) const {
    return *name.read([&](const std::string& text) { return &buffers_.get(text); });
  }

  /// The entry's stream, on its `gpu` or else on `device`.
  sim::Stream& read_stream(const Fields& fields, int device) {
    device = static_cast<int>(
        fields.quantity("gpu", std::max(device, 0), 0, session_.options().gpus - 1));
    const auto id = static_cast<int>(fields.quantity("stream", 0, 0, kMostStreams));
    if (id == 0) return session_.default_stream(device);
    return streams_.try_emplace({device, id}, sim::Stream{device, id}).first->second;
  }

  std::function<void()> read_copy(const Yaml& entry) {
    const Fields fields(entry, "copy to repeat gpu stream");
    const Buffer& from = buffer(fields.require("copy"));
    const Buffer& to = buffer(fields.require("to"));
    const uint64_t bytes = from.array.bytes();
    if (to.array.bytes() < bytes)
      fail("{}: {} bytes do not fit in a buffer of {}", fields.place(), bytes, to.array.bytes());
    sim::Stream& stream =
        read_stream(fields, from.device != trace::kHost ? from.device : to.device);
    return [&session = session_, &stream, &from, &to, bytes] {
      session.copy(stream, {from.device, to.device, from.address, to.address, bytes},
                   [&from, &to, bytes] { std::memmove(to.array.data, from.array.data, bytes); });
    };
  }

  std::function<void()> read_prefetch(const Yaml& entry) {
    const Fields fields(entry, "prefetch to repeat gpu stream");
    const Buffer& managed = buffer(fields.require("prefetch"));
    if (!trace::is_managed_address(managed.address))
      fail("{}: only a buffer with 'memory: managed' can be prefetched", fields.place());
    if (!session_.options().profile.paging.on_demand)
      fail("{}: {} cannot page on demand, and so cannot prefetch", fields.place(),
           session_.options().profile.name);
    const int place = read_place(fields.require("to"), session_);
    return [&session = session_, &stream = read_stream(fields, place), &managed, place] {
      session.prefetch(stream, managed.address, managed.array.bytes(), place);
    };
  }

  std::function<void()> read_launch(const Yaml& entry) {
    const Fields fields(
        entry, "kernel grid block cluster shared args repeat gpu cooperative stream priority");
    const ptx::Function& function = *fields.require("kernel").read([&](const std::string& name) {
      return &session_.catalog().module(module_).find_kernel(name);
    });
    trace::Launch launch{
        module_, std::string(function.name), read_extent(fields.require("grid")),
        read_extent(fields.require("block")),
        static_cast<uint64_t>(fields.quantity("shared", 0, 0, INT32_MAX, config::Unit::bytes))};
    if (const Yaml* cluster = fields.find("cluster")) {
      launch.cluster = read_extent(*cluster);
      launch.is_clustered = true;
    }
    const auto priority =
        static_cast<int>(fields.quantity("priority", 0, sim::kHighestPriority, 0));
    const Yaml* cooperative = fields.find("cooperative");
    const bool is_cooperative = cooperative != nullptr && cooperative->read(config::parse_flag);

    sim::CatalogEntry& kernel = session_.catalog().kernel(module_, launch.kernel);
    with_context(fields.place(), [&] { kernel.check(launch, is_cooperative); });
    return [&session = session_, &stream = read_stream(fields, 0), priority, launch, is_cooperative,
            parameters = read_arguments(fields, function)] {
      stream.priority = priority;
      session.launch(stream, launch, parameters, is_cooperative);
    };
  }

  std::string read_arguments(const Fields& fields, const ptx::Function& function) const {
    const Yaml* list = fields.find("args");
    const std::vector<Yaml> arguments = list != nullptr ? list->items() : std::vector<Yaml>();
    if (arguments.size() != function.parameters.size()) {
      fail("{}: {} takes {} arguments, not {}", list != nullptr ? list->place() : fields.place(),
           demangled_name(std::string(function.name)), function.parameters.size(),
           arguments.size());
    }
    const std::vector<uint64_t> offsets = ptx::lay_out(function.parameters);
    std::string bytes(offsets.back(), '\0');
    for (size_t i = 0; i < arguments.size(); ++i) {
      const ptx::Variable& parameter = function.parameters[i];
      const bool is_struct = parameter.size != static_cast<uint64_t>(ptx::bytes_of(parameter.type));
      const std::string value =
          is_struct ? read_struct(arguments[i]) : read_scalar(arguments[i], parameter.type);
      if (round_up(value.size(), parameter.alignment) !=
          round_up(parameter.size, parameter.alignment)) {
        fail("{}: argument {} has {} bytes, not {}", arguments[i].place(), i + 1, parameter.size,
             value.size());
      }
      bytes.replace(offsets[i], value.size(), value);
    }
    return bytes;
  }

  /// A number, a buffer's name, or "name+bytes".
  std::string read_scalar(const Yaml& value, ptx::Type type) const {
    const uint64_t bits = value.read([&](const std::string& text) {
      const std::string name = trimmed(text.substr(0, text.find('+')));
      const bool is_name = buffers_.find(name) != nullptr ||
                           (!ptx::is_float(type) && !name.empty() &&
                            std::isalpha(static_cast<unsigned char>(name[0])) != 0);
      if (!is_name) return parse_element(text, type);
      const uint64_t address = buffers_.get(name).address;
      if (ptx::bits_of(type) != 64 || ptx::is_float(type))
        fail("'{}' is a buffer, but this argument is a {}", name, ptx::name_of(type));
      const size_t plus = text.find('+');
      return address + (plus == std::string::npos
                            ? 0
                            : config::parse_quantity(text.substr(plus + 1), config::Unit::bytes));
    });
    return {reinterpret_cast<const char*>(&bits),
            std::min<size_t>(ptx::bytes_of(type), sizeof bits)};
  }

  std::string read_map_argument(const std::string& name) const {
    const auto map = tensor_maps_.find(name);
    if (map == tensor_maps_.end())
      fail(
          "this argument is a struct; name one of the tensor_maps, or list its members, as in "
          "[u64: buffer, f32: 0.5]");
    std::string bytes(exec::TensorMap::kBytes, '\0');
    std::memcpy(bytes.data(), &map->second, sizeof map->second);
    return bytes;
  }

  /// A tensor map's name, or a list of `type: value` members, each aligned to its size.
  std::string read_struct(const Yaml& value) const {
    const auto read_map = [&](const std::string& name) { return read_map_argument(name); };
    if (!value.is_list() && !value.is_map()) return value.read(read_map);
    std::string bytes;
    for (const Yaml& member : value.items()) {
      if (!member.is_map())
        fail("{}: this argument is a struct; list its members, as in [u64: buffer, f32: 0.5]",
             member.place());
      for (const Yaml::Entry& entry : member.entries()) {
        if (lower_case(entry.first) == "map") {
          bytes.resize(round_up(bytes.size(), exec::TensorMap::kAlignment));
          bytes += entry.second.read(read_map);
          continue;
        }
        const ptx::Type type =
            with_context(member.place(), [&] { return parse_element_type(entry.first); });
        bytes.resize(round_up(bytes.size(), ptx::bytes_of(type)));
        bytes += read_scalar(entry.second, type);
      }
    }
    return bytes;
  }

  sim::Session& session_;
  const Buffers& buffers_;
  uint32_t module_;
  std::map<std::string, exec::TensorMap> tensor_maps_;
  std::map<std::pair<int, int>, sim::Stream> streams_;  ///< By GPU and number.
};

}  // namespace

Outcome run_launch_file(const Path& path, sim::Options options, bool saves) {
  const Fields file(Yaml::parse(read_file(path), path),
                    "ptx gpus buffers tensor_maps launches outputs");
  const Path folder = path.parent_path();
  options.gpus =
      std::max<int>(options.gpus, static_cast<int>(file.quantity("gpus", 1, 1, config::kMaxGpus)));
  sim::Session session(std::move(options));
  for (int device = 0; device < session.options().gpus; ++device) {
    for (int peer = 0; peer < session.options().gpus; ++peer)
      session.memory().set_peer_access(device, peer, session.network().connects(device, peer));
  }

  const Path ptx = (folder / file.require("ptx").text()).lexically_normal();
  const uint32_t module = session.catalog().add(
      {ptx, with_context(file.require("ptx").place(), [&] { return read_file(ptx); })});
  const auto section = [&](const std::string& key) {
    return file.find(key) != nullptr ? file.require(key).entries() : std::vector<Yaml::Entry>();
  };
  Buffers buffers(session, module, folder);
  for (const auto& [name, description] : section("buffers")) buffers.add(name, description);
  std::vector<std::function<bool()>> steps;
  Steps reader(session, buffers, module);
  for (const auto& [name, description] : section("tensor_maps"))
    reader.add_tensor_map(name, description);
  for (const Yaml& entry : file.require("launches").items()) steps.push_back(reader.read(entry));
  std::vector<Output> outputs;
  for (const Yaml::Entry& entry : section("outputs")) {
    const Buffer* buffer =
        with_context(entry.second.place(), [&] { return &buffers.get(entry.first); });
    outputs.emplace_back(entry.first, entry.second, *buffer, folder);
  }

  const bool complete = std::ranges::all_of(steps, [](const auto& step) { return step(); });
  session.synchronize();
  Outcome outcome;
  if (complete) {
    for (const Output& output : outputs) output.deliver(saves, outcome.printed);
    for (const Yaml::Entry& entry : section("outputs")) {
      const Buffer& read = buffers.get(entry.first);
      if (trace::is_managed_address(read.address))
        session.touch(read.address, read.array.bytes(), false);
    }
  } else if (!outputs.empty()) {
    session.note(
        "The outputs were neither checked nor saved, since --stop-after cut the run short.");
  }
  outcome.results = session.finish();
  return outcome;
}

}  // namespace warpsim::launch
