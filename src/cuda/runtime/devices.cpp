// Choosing GPUs, and what they say about themselves.

#include <cstring>

#include "base/text.hpp"
#include "config/occupancy.hpp"
#include "config/schema.hpp"
#include "cuda/runtime/api.hpp"
#include "cuda/runtime/hints.hpp"

namespace warpsim::cuda {
namespace {

constexpr int kVersion = 13000;
constexpr int kAbsent = -1;

/// A cudaDeviceAttr, and where the same value lies in CUDA 12's and CUDA 13's cudaDeviceProp.
struct Property {
  int attribute;
  std::array<int, 2> offsets;
  /// The value is the profile key's times `scale` over `divisor`; without a key, it is `scale`.
  std::string_view key;
  int64_t scale = 1;
  int64_t divisor = 1;
  int bytes = 4;
};

constexpr int kPciBus = 33;
constexpr int kMajor = 75;
constexpr int kMinor = 76;
constexpr int kConcurrentManaged = 89;
constexpr int kPreemption = 90;
constexpr int kClusterLaunch = 120;

// clang-format off
constexpr auto kProperties = std::to_array<Property>({
    {kAbsent, {288, 288}, "dram.size", 1, 1, 8},
    {1, {320, 320}, "", config::kMaxThreadsPerBlock},
    {2, {324, 324}, "", 1024}, {3, {328, 328}, "", 1024}, {4, {332, 332}, "", 64},            // block
    {5, {336, 336}, "", 0x7FFFFFFF}, {6, {340, 340}, "", 65535}, {7, {344, 344}, "", 65535},  // grid
    {8, {296, 296}, "", 48 << 10, 1, 8},     // shared memory per block
    {9, {352, 352}, "", 64 << 10, 1, 8},     // constant memory
    {10, {308, 308}, "", kWarpSize},
    {11, {312, 312}, "", 0x7FFFFFFF, 1, 8},  // pitch
    {12, {304, 304}, "", 65536},             // registers per block
    {13, {348, kAbsent}, "clock.core", 1, 1000},
    {14, {368, 368}, "", 512, 1, 8},         // texture alignment
    {15, {384, kAbsent}, ""},                // copies overlap kernels
    {16, {388, 384}, "sm.count"},
    {19, {400, 392}, ""},                    // can map host memory
    {21, {408, 396}, "", 131072},            // texture sizes
    {22, {420, 404}, "", 131072}, {23, {424, 408}, "", 65536},
    {24, {456, 440}, "", 16384}, {25, {460, 444}, "", 16384}, {26, {464, 448}, "", 16384},
    {27, {492, 476}, "", 32768}, {28, {496, 480}, "", 32768}, {29, {500, 484}, "", 2048},
    {42, {484, 468}, "", 32768}, {43, {488, 472}, "", 2048},
    {69, {416, kAbsent}, "", 1 << 28},
    {70, {436, 420}, "", 131072}, {71, {440, 424}, "", 65000}, {72, {444, 428}, "", 2097120},
    {51, {376, 376}, "", 32, 1, 8},          // texture pitch alignment
    {30, {568, 552}, "", 512, 1, 8},         // surface alignment
    {31, {576, 560}, ""},                    // concurrent kernels
    {32, {580, 564}, ""},                    // ECC
    {kPciBus, {584, 568}, ""},
    {36, {608, kAbsent}, "clock.dram", 1, 1000},
    {37, {612, 592}, "dram.channels"},       // bus width
    {38, {616, 596}, "l2.size"},
    {39, {624, 604}, "sm.max_warps", kWarpSize},
    {40, {600, 584}, "", 2},                 // copy engines
    {41, {604, 588}, ""},                    // unified addressing
    {kMajor, {360, 360}, "architecture", 1, 10}, {kMinor, {364, 364}, "architecture"},
    {78, {628, 608}, ""},                    // stream priorities
    {79, {632, 612}, ""}, {80, {636, 616}, ""},  // L1 for global and local memory
    {81, {640, 624}, "shared.size", 1, 1, 8},
    {82, {648, 632}, "sm.registers"},
    {83, {652, 636}, ""},                    // managed memory
    {kConcurrentManaged, {676, 656}, ""},
    {kPreemption, {680, 660}, ""},
    {95, {688, 668}, ""},                    // cooperative launch
    {97, {696, 672}, "shared.max_per_block", 1, 1, 8},
    {99, {728, 704}, ""},                    // cudaHostRegister
    {106, {712, 688}, "sm.max_blocks"},
    {111, {720, 696}, "shared.reserved_per_block", 1, 1, 8},
    {115, {744, 720}, ""},                   // cudaMallocAsync
    {kClusterLaunch, {772, 748}, ""},
});
// clang-format on

int64_t value_of(Runtime& runtime, const Property& property, int device) {
  if (property.attribute == kPciBus) return device + 1;
  if (property.attribute == kPreemption) return runtime.profile().architecture >= 60 ? 1 : 0;
  if (property.attribute == kClusterLaunch) return runtime.profile().architecture >= 90 ? 1 : 0;
  if (property.attribute == kConcurrentManaged) {
    runtime.session.observe("paging.on_demand");
    return runtime.profile().paging.on_demand ? 1 : 0;
  }
  if (property.key.empty()) return property.scale;
  runtime.session.observe(property.key);
  config::Profile profile = runtime.profile();
  const int64_t value =
      std::get<config::Key::Field<int64_t>>(config::find_key(property.key).field)(profile);
  if (property.attribute == kMinor) return value % 10;
  if (property.key == "dram.channels") return value * profile.dram.channel_bits;
  return value * property.scale / property.divisor;
}

/// `layout` is 0 for CUDA 12 and 1 for CUDA 13.
Status describe(char* out, int device, size_t layout) {
  constexpr std::array<size_t, 2> kSizes{1032, 1008};
  constexpr size_t kNameBytes = 255;
  return call([&](Runtime& runtime) {
    runtime.check_device(device);
    require(out != nullptr);
    std::memset(out, 0, kSizes[layout]);
    fmt::format_to_n(out, kNameBytes, "{} (warpsim)", runtime.profile().description);
    for (const Property& property : kProperties) {
      if (property.offsets[layout] == kAbsent) continue;
      const int64_t value = value_of(runtime, property, device);
      std::memcpy(out + property.offsets[layout], &value, property.bytes);
    }
  });
}

Status set_peer_access(int peer, bool enabled, Status if_unchanged) {
  return call([&](Runtime& runtime) {
    runtime.check_device(peer);
    require(peer != Runtime::device(), Status::invalid_device);
    require(runtime.session.network().connects(Runtime::device(), peer),
            Status::peer_access_unsupported);
    runtime.session.synchronize(sim::Commands());
    require(runtime.session.memory().set_peer_access(Runtime::device(), peer, enabled),
            if_unchanged);
  });
}

std::string pci_address(int device) { return fmt::format("0000:{:02X}:00.0", device + 1); }

std::map<int, size_t>& limits() {
  // The stack, the printf buffer and the heap. None of them runs out here.
  static std::map<int, size_t> values{{0, 1024}, {1, 1 << 20}, {2, 8 << 20}};
  return values;
}

}  // namespace

WARPSIM_API Status cudaGetDeviceProperties_v2(char* out, int device) {
  return describe(out, device, 0);
}
WARPSIM_API Status cudaGetDeviceProperties(char* out, int device) {
  return describe(out, device, 1);
}

/// Attributes that are not listed are features that this GPU lacks.
WARPSIM_API Status cudaDeviceGetAttribute(int* out, int attribute, int device) {
  return call([&](Runtime& runtime) {
    runtime.check_device(device);
    require(attribute > 0);
    const auto* property = std::ranges::find(kProperties, attribute, &Property::attribute);
    give(out, property == kProperties.end() ? 0 : value_of(runtime, *property, device));
  });
}

WARPSIM_API Status cudaGetDeviceCount(int* count) {
  return call([&](Runtime& runtime) { give(count, runtime.session.options().gpus); });
}

WARPSIM_API Status cudaGetDevice(int* device) {
  return call([&](Runtime&) { give(device, Runtime::device()); });
}

WARPSIM_API Status cudaSetDevice(int device) {
  return call([&](Runtime& runtime) {
    if (device >= runtime.session.options().gpus)
      sim::warn(fmt::format("the program asks for GPU {}; --gpus gives it more", device));
    runtime.check_device(device);
    Runtime::device() = device;
  });
}

WARPSIM_API Status cudaChooseDevice(int* device, const void* /*wishes*/) {
  return call([&](Runtime&) { give(device, 0); });
}

WARPSIM_API Status cudaDeviceGetPCIBusId(char* text, int length, int device) {
  return call([&](Runtime& runtime) {
    runtime.check_device(device);
    require(text != nullptr && length > 0);
    text[pci_address(device).copy(text, length - 1)] = 0;
  });
}

/// The address may lack its domain or its function.
WARPSIM_API Status cudaDeviceGetByPCIBusId(int* out, const char* text) {
  return call([&](Runtime& runtime) {
    require(text != nullptr);
    const std::vector<std::string> parts = split(text, ":");
    require(parts.size() == 2 || parts.size() == 3);
    const int device = static_cast<int>(std::strtol(parts.end()[-2].c_str(), nullptr, 16)) - 1;
    runtime.check_device(device);
    give(out, device);
  });
}

WARPSIM_API Status cudaDeviceReset() {
  return call([](Runtime& runtime) { runtime.session.synchronize_device(Runtime::device()); });
}

WARPSIM_API Status cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return call([&](Runtime& runtime) {
    runtime.check_device(device);
    runtime.check_device(peer);
    give(can, runtime.session.network().connects(device, peer) ? 1 : 0);
  });
}

WARPSIM_API Status cudaDeviceGetP2PAttribute(int* value, int attribute, int device, int peer) {
  enum Attribute { rank = 1, access, atomics, array_access, only_some_atomics };
  return call([&](Runtime& runtime) {
    runtime.check_device(device);
    runtime.check_device(peer);
    require(device != peer, Status::invalid_device);
    require(attribute >= rank && attribute <= only_some_atomics);
    const config::Network& network = runtime.session.network();
    const bool is_nvlink = network.uses_nvlink(device, peer);
    const bool connects = network.connects(device, peer);
    give(value, attribute == rank      ? connects && !is_nvlink
                : attribute == atomics ? is_nvlink
                                       : connects && attribute != only_some_atomics);
  });
}

WARPSIM_API Status cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return set_peer_access(peer, true, Status::peer_access_already_enabled);
}
WARPSIM_API Status cudaDeviceDisablePeerAccess(int peer) {
  return set_peer_access(peer, false, Status::peer_access_not_enabled);
}

WARPSIM_API Status cudaDeviceSetLimit(int limit, size_t value) {
  constexpr int kL2FetchSize = 5;
  constexpr int kPersistingL2Size = 6;
  return call([&](Runtime& runtime) {
    limits()[limit] = value;
    if (limit == kL2FetchSize || limit == kPersistingL2Size) note_l2_policy(runtime);
  });
}

WARPSIM_API Status cudaDeviceGetLimit(size_t* value, int limit) {
  return call([&](Runtime&) { give(value, limits()[limit]); });
}

WARPSIM_API Status cudaRuntimeGetVersion(int* version) {
  return call([&](Runtime&) { give(version, kVersion); });
}

WARPSIM_API Status cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

WARPSIM_API Status cudaGetDeviceFlags(unsigned* flags) {
  constexpr unsigned kMapsHostMemory = 8;
  return call([&](Runtime&) { give(flags, kMapsHostMemory); });
}

WARPSIM_API Status cudaSetDeviceFlags(unsigned /*flags*/) { return accept(); }
WARPSIM_API Status cudaInitDevice(int /*device*/) { return accept(); }
WARPSIM_API Status cudaProfilerStart() { return accept(); }
WARPSIM_API Status cudaProfilerStop() { return accept(); }

}  // namespace warpsim::cuda
