// Measures the board's power during each kernel of the program that it is linked with:
//
//   nvcc -O3 -arch=native -cudart shared power_meter.cu power.cu -o power
//   ./power | grep , > power.csv
//
// It takes the place of CUDA 13's launch function, and repeats each launch until the reading has
// settled. POWER_KERNELS is a regular expression for the kernels to repeat. Under warpsim, set
// POWER_TWICE: they are then launched twice, so that the second finds the caches as a repeat does.
// A kernel's work must not depend on what its earlier launches wrote.

#include <cxxabi.h>
#include <dlfcn.h>

#include <cerrno>
#include <chrono>
#include <regex>
#include <string>
#include <thread>

#include "suite/suite.hpp"

namespace {

using Clock = std::chrono::steady_clock;

// From Ampere on, NVML reports the mean of the last second.
constexpr std::chrono::milliseconds kSettling{1600};
// A graph of this many launches keeps the host out of the gaps between them.
constexpr int kBatch = 500;

template <class... Arguments>
void nvml(const char* name, Arguments... arguments) {
  static void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* function = library ? dlsym(library, name) : nullptr;
  if (function && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0) return;
  std::printf("FAIL: %s\n", name);
  std::exit(1);
}

void print_reading(int launch, const std::string& kernel, double microseconds) {
  static void* board = [] {
    char bus[32];
    void* handle = nullptr;
    require(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    nvml("nvmlInit_v2");
    nvml("nvmlDeviceGetHandleByPciBusId_v2", bus, &handle);
    std::puts("program,launch,kernel,microseconds,power_w,core_mhz,celsius");
    return handle;
  }();
  constexpr int kSmClock = 1, kDieSensor = 0;
  unsigned milliwatts = 0, mhz = 0, celsius = 0;
  nvml("nvmlDeviceGetPowerUsage", board, &milliwatts);
  nvml("nvmlDeviceGetClockInfo", board, kSmClock, &mhz);
  nvml("nvmlDeviceGetTemperature", board, kDieSensor, &celsius);
  std::printf("%s,%d,%s,%.3f,%.1f,%u,%u\n", program_invocation_short_name, launch, kernel.c_str(),
              microseconds, milliwatts / 1e3, mhz, celsius);
}

void print_idle() {
  require(cudaDeviceSynchronize());
  std::this_thread::sleep_for(kSettling);
  print_reading(0, "idle", 0);
}

// Without the result type, namespaces, template arguments and parameters.
std::string name_of(cudaKernel_t kernel) {
  const char* symbol = "";
  require(cudaFuncGetName(&symbol, kernel));
  char* demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  const std::string full = demangled ? demangled : symbol;
  std::free(demangled);
  std::smatch name;
  return std::regex_search(full, name, std::regex(R"((\w+)[<(])")) ? name[1] : full;
}

template <class Launch>
void measure(int number, const std::string& name, Launch launch) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t batch;
  require(cudaStreamCreate(&stream));
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < kBatch; ++i) require(launch(stream));
  require(cudaStreamEndCapture(stream, &graph));
  require(cudaGraphInstantiate(&batch, graph));

  int launches = 0;
  const Clock::time_point start = Clock::now();
  for (; Clock::now() - start < kSettling; launches += kBatch) {
    require(cudaGraphLaunch(batch, stream));
    require(cudaStreamSynchronize(stream));
  }
  const std::chrono::duration<double, std::micro> elapsed = Clock::now() - start;
  require(cudaGraphLaunch(batch, stream));
  print_reading(number, name, elapsed.count() / launches);

  require(cudaStreamSynchronize(stream));
  require(cudaGraphExecDestroy(batch));
  require(cudaGraphDestroy(graph));
  require(cudaStreamDestroy(stream));
}

}  // namespace

extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block,
                                          void** arguments, size_t shared, cudaStream_t stream) {
  static const auto original =
      reinterpret_cast<decltype(&__cudaLaunchKernel)>(dlsym(RTLD_NEXT, "__cudaLaunchKernel"));
  static const char* pattern = std::getenv("POWER_KERNELS");
  static const std::regex wanted(pattern ? pattern : "(?!setup_).*");
  static int launches = 0, measured = 0;
  const auto launch = [&](cudaStream_t on) {
    return original(kernel, grid, block, arguments, shared, on);
  };

  ++launches;
  if (const std::string name = name_of(kernel); std::regex_match(name, wanted)) {
    if (std::getenv("POWER_TWICE")) {
      require(launch(stream));
    } else {
      if (measured++ == 0) print_idle();
      measure(launches, name, launch);
    }
  }
  return launch(stream);
}
