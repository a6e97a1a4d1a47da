#include "cuda/runtime/runtime.hpp"

#include <unistd.h>

#include <cstdio>

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

Runtime* running = nullptr;
pid_t owner = 0;

/// cudaStreamPerThread; cudaStreamLegacy is 1.
constexpr uint64_t kThreadStream = 2;
constexpr unsigned kNonBlocking = 1;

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
      log_(options_file) {
  session.memory().show_to_host();
}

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
  if (address_of(handle) > kThreadStream) return streams[handle];
  if (address_of(handle) == kThreadStream) {
    Stream& own = thread_streams_[{device(), std::this_thread::get_id()}];
    return own.queue ? own : own = make_stream(0);
  }
  Stream& shared = default_streams_[device()];
  if (!shared.queue)
    shared = {{&session.default_stream(device()), [](sim::Stream*) {}}, 0, ++last_stream_id_};
  return shared;
}

Stream Runtime::make_stream(unsigned flags) {
  return {std::make_shared<sim::Stream>(
              sim::Stream{device(), ++last_queue_id_, 0, (flags & kNonBlocking) == 0}),
          flags, ++last_stream_id_};
}

Stream* Runtime::add_stream(unsigned flags) { return streams.add(make_stream(flags)); }

Graph::Node* Runtime::add_node(Graph& graph, Work work, Graph::Nodes after) {
  return graph.nodes.emplace_back(nodes.add({&graph, std::move(work), std::move(after)}));
}

void Runtime::submit(const void* handle, Work work) {
  static const std::thread::id first_thread = std::this_thread::get_id();
  if (std::this_thread::get_id() != first_thread)
    session.note(
        "the calls of several host threads were timed as one thread's, so a wait of one held up "
        "the others.");
  Stream& target = stream(handle);
  if (!target.capture) return work.run(*target.queue);
  target.tails = {add_node(*target.capture->graph, std::move(work), target.tails)};
  target.tails[0]->device = target.queue->device;
}

void Runtime::synchronize(const void* handle, bool is_call) {
  require(!stream(handle).capture, Status::capture_unsupported);
  session.synchronize(*stream(handle).queue, is_call);
}

}  // namespace warpsim::cuda
