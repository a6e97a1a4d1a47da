#pragma once

#include <cfenv>
#include <cstdint>
#include <mutex>

#include "cuda/runtime/runtime.hpp"

// The entry points have CUDA's binary interface, but are declared with warpsim's own types, so that
// no CUDA header is needed to build them.
#define WARPSIM_API extern "C" [[gnu::visibility("default")]]

/// Gives `function` a second name, as CUDA does for a new version or a per-thread default stream.
#define WARPSIM_ALIAS(function, suffix) \
  WARPSIM_API [[gnu::alias(#function)]] decltype(function) function##suffix

/// Makes `name` stand for one function in CUDA 12 programs, and for another in CUDA 13 programs.
#define WARPSIM_BY_TOOLKIT(name, in_12, in_13) \
  asm(".symver " #in_12 ", " #name             \
      "@libcudart.so.12\n"                     \
      ".symver " #in_13 ", " #name "@@libcudart.so.13")

namespace warpsim::cuda {

/// Makes the current call return `status` unless `condition` holds.
inline void require(bool condition, Status status = Status::invalid_value) {
  if (!condition) throw Refusal{status};
}

/// Writes a result through a pointer that the program passed.
template <typename T, typename Value>
void give(T* out, const Value& value) {
  require(out != nullptr);
  *out = static_cast<T>(value);
}

/// The same for a result that the program need not ask for.
template <typename T, typename Value>
void offer(T* out, const Value& value) {
  if (out != nullptr) give(out, value);
}

/// An argument that the program passed by pointer.
template <typename T>
const T& given(const T* argument) {
  require(argument != nullptr);
  return *argument;
}

std::recursive_mutex& api_mutex();
/// The calling thread's last error.
Status& last_error();
/// Turns the exception being handled into a status, or ends the run with it.
Status handle_exception() noexcept;

/// The program may flush subnormals, as -ffast-math makes it, or round in a mode of its own.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&programs_); }

 private:
  std::fenv_t programs_{};
};

/// Runs the body of an API call, one thread at a time.
template <typename Body>
Status call(Body&& body) noexcept {
  const std::lock_guard lock(api_mutex());
  const DefaultArithmetic arithmetic;
  try {
    body(Runtime::instance());
    return Status::success;
  } catch (...) {
    return last_error() = handle_exception();
  }
}

/// A driver call that fails leaves the runtime's last error as it was.
template <typename Function, typename... Arguments>
Status forward(Function function, Arguments... arguments) {
  const Status kept = last_error();
  const Status status = function(arguments...);
  last_error() = kept;
  return status;
}

template <typename Body>
Status driver_call(const Body& body) {
  return forward([&] { return call(body); });
}

/// For calls that only give hints, or set up things that make no difference here.
inline Status accept() noexcept {
  return call([](Runtime&) {});
}

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
inline void* pointer_to(uint64_t address) { return std::bit_cast<void*>(address); }

}  // namespace warpsim::cuda
