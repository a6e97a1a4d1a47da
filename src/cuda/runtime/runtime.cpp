#include "cuda/runtime/runtime.hpp"

#include <unistd.h>

#include <cstdio>

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

Runtime* running = nullptr;
pid_t owner = 0;

/// cudaStreamLegacy is 1, and cudaStreamPerThread 2.
constexpr uint64_t kLastSpecialStream = 2;

// This runs after the program's own destructors, which may still call CUDA.
[[gnu::destructor]] void at_exit() { Runtime::shut_down(); }

}  // namespace

// The linker sends this library's destructors of statics here. The simulator has to outlive the
// program's, so it is never destroyed.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
extern "C" int __wrap___cxa_thread_atexit(void (*)(void*), void*, void*) { return 0; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

std::recursive_mutex& api_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

Status& last_error() {
  thread_local Status status = Status::success;
  return status;
}

Status handle_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const std::bad_alloc&) {
    Runtime::abort_run("the host is out of memory");
  } catch (const std::exception& error) {
    Runtime::abort_run(error.what());
  }
}

Runtime::Runtime(const Path& options_file)
    : session(read_options(options_file),
              [this](const stats::KernelResult& kernel) { log_.kernel(kernel); }),
      log_(options_file) {}

Runtime& Runtime::instance() {
  if (running != nullptr) return *running;
  const char* options_file = std::getenv(kOptionsVariable);
  if (options_file == nullptr)
    fail("this is warpsim's stand-in CUDA runtime; start the program with `warpsim run`");
  owner = getpid();
  return *(running = new Runtime(options_file));
}

void Runtime::shut_down() noexcept {
  if (running == nullptr || getpid() != owner) return;
  call([](Runtime& runtime) {
    if (runtime.unnoticed_error) throw Error(*runtime.unnoticed_error);
    runtime.log_.finished(runtime.session.finish());
  });
}

void Runtime::abort_run(const std::string& error) noexcept {
  std::fflush(nullptr);
  try {
    if (running == nullptr) throw Error(error);
    running->session.abandon();
    running->log_.failed(error);
  } catch (const std::exception&) {
    std::fprintf(stderr, "warpsim: error: %s\n", error.c_str());
  }
  _exit(1);
}

void Runtime::notice_error() {
  if (unnoticed_error) sim::warn(*unnoticed_error);
  unnoticed_error.reset();
}

int& Runtime::device() {
  thread_local int current = 0;
  return current;
}

void Runtime::check_device(int device) const {
  require(device >= 0 && device < session.options().gpus, Status::invalid_device);
}

Stream& Runtime::stream(const void* handle) {
  if (address_of(handle) > kLastSpecialStream) return streams[handle];
  const auto [entry, is_new] = default_streams_.try_emplace(device());
  if (is_new) entry->second = {.device = device(), .id = ++last_stream_id_};
  return entry->second;
}

Stream* Runtime::add_stream(unsigned flags) {
  return streams.add({device(), flags, ++last_stream_id_});
}

Graph::Node* Runtime::add_node(Graph& graph, Work work, Graph::Nodes after) {
  return graph.nodes.emplace_back(nodes.add({&graph, std::move(work), std::move(after)}));
}

void Runtime::submit(const void* handle, Work work) {
  Stream& target = stream(handle);
  if (!target.capture) return work.run(target.device);
  target.tails = {add_node(*target.capture->graph, std::move(work), target.tails)};
}

void Runtime::synchronize(const void* handle) {
  require(!stream(handle).capture, Status::capture_unsupported);
  session.synchronize();
}

}  // namespace warpsim::cuda
