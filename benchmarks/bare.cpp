// The limits that cukiln is measured against: the driver and NVRTC, called straight from C++.
// bare.py loads this into the benchmark's own process. Each function returns 0, or an error code.

#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>

#include "driver/nvidia.hpp"
#include "support/shared_library.hpp"
#include "toolkit/nvrtc.hpp"

namespace {

using cukiln::driver::Address;
using cukiln::driver::Executable;
using cukiln::driver::Function;
using cukiln::driver::Status;
using cukiln::driver::Stream;
using cukiln::toolkit::Nvrtc;

struct Arguments {
  Address a;
  Address b;
  Address c;
  int n;
};

Nvrtc nvrtc;
std::string last_image;

const cukiln::driver::Table& api() { return *cukiln::driver::nvidia().table; }

Status launch_with_parameters(Function kernel, unsigned grid, unsigned block,
                              std::span<Arguments> calls, Stream stream) {
  const auto launch = api().launch;
  for (Arguments& call : calls) {
    std::array<void*, 4> parameters{&call.a, &call.b, &call.c, &call.n};
    const Status status =
        launch(kernel, grid, 1, 1, block, 1, 1, 0, stream, parameters.data(), nullptr);
    if (status != Status::success) return status;
  }
  return Status::success;
}

Status launch_with_extra(Function kernel, unsigned grid, unsigned block, std::span<Arguments> calls,
                         Stream stream) {
  const auto launch = api().launch;
  std::size_t size = offsetof(Arguments, n) + sizeof(int);
  for (Arguments& call : calls) {
    std::array<void*, 5> extra{reinterpret_cast<void*>(cukiln::driver::launch_buffer_pointer),
                               &call, reinterpret_cast<void*>(cukiln::driver::launch_buffer_size),
                               &size, nullptr};
    const Status status = launch(kernel, grid, 1, 1, block, 1, 1, 0, stream, nullptr, extra.data());
    if (status != Status::success) return status;
  }
  return Status::success;
}

template <class Copy>
int time_until_done(Copy copy, double& seconds) {
  const auto start = std::chrono::steady_clock::now();
  Status status = copy();
  if (status == Status::success) status = api().stream_synchronize(nullptr);
  seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return static_cast<int>(status);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int bare_open_driver() {
  return static_cast<int>(cukiln::driver::nvidia().table ? Status::success : Status::no_device);
}

int bare_open_nvrtc(const char* path) {
  std::string why_not;
  const auto library = cukiln::SharedLibrary::open(path, why_not);
  const bool is_complete = library && library->bind("nvrtcCreateProgram", nvrtc.create_program) &&
                           library->bind("nvrtcCompileProgram", nvrtc.compile_program) &&
                           library->bind("nvrtcDestroyProgram", nvrtc.destroy_program) &&
                           library->bind("nvrtcGetPTXSize", nvrtc.get_ptx_size) &&
                           library->bind("nvrtcGetPTX", nvrtc.get_ptx) &&
                           library->bind("nvrtcGetCUBINSize", nvrtc.get_cubin_size) &&
                           library->bind("nvrtcGetCUBIN", nvrtc.get_cubin);
  return is_complete ? 0 : 1;
}

/// Gives a cubin or PTX, which lasts until the next call.
int bare_compile(const char* source, int capability, bool to_cubin, const char** image,
                 std::size_t* size) {
  const std::string target =
      (to_cubin ? "-arch=sm_" : "-arch=compute_") + std::to_string(capability);
  const std::array options{target.c_str(), "--no-cache"};
  Nvrtc::Program* program = nullptr;
  nvrtc.create_program(&program, source, "kernel.cu", 0, nullptr, nullptr);
  const Nvrtc::Result result = nvrtc.compile_program(program, options.size(), options.data());
  if (result == Nvrtc::Result::success) {
    (to_cubin ? nvrtc.get_cubin_size : nvrtc.get_ptx_size)(program, size);
    last_image.resize(*size);
    (to_cubin ? nvrtc.get_cubin : nvrtc.get_ptx)(program, last_image.data());
    *image = last_image.data();
  }
  nvrtc.destroy_program(&program);
  return static_cast<int>(result);
}

/// Loads into the current context.
int bare_load(const char* image, const char* name, Function* kernel) {
  cukiln::driver::Module module = nullptr;
  Status status = api().module_load(&module, image, 0, nullptr, nullptr);
  if (status == Status::success) status = api().module_function(kernel, module, name);
  return static_cast<int>(status);
}

/// Launches once for each of `calls`, on the legacy stream.
int bare_launch(Function kernel, unsigned grid, unsigned block, Arguments* calls, std::size_t count,
                bool as_extra) {
  const auto launch_all = as_extra ? launch_with_extra : launch_with_parameters;
  return static_cast<int>(launch_all(kernel, grid, block, {calls, count}, nullptr));
}

/// Makes a graph of those launches.
int bare_record(Function kernel, unsigned grid, unsigned block, Arguments* calls, std::size_t count,
                Executable* executable) {
  Stream stream = nullptr;
  cukiln::driver::Graph graph = nullptr;
  api().stream_create(&stream, cukiln::driver::stream_non_blocking);
  api().capture_begin(stream, cukiln::driver::CaptureMode::relaxed);
  launch_with_parameters(kernel, grid, block, {calls, count}, stream);
  Status status = api().capture_end(stream, &graph);  // It reports any failure before it.
  if (status == Status::success) status = api().graph_instantiate(executable, graph, 0);
  api().graph_destroy(graph);
  api().stream_destroy(stream);
  return static_cast<int>(status);
}

int bare_replay(Executable executable) {
  return static_cast<int>(api().graph_launch(executable, nullptr));
}

int bare_upload(const void* host, Address device, std::size_t bytes, double* seconds) {
  return time_until_done([&] { return api().upload(device, host, bytes, nullptr); }, *seconds);
}

int bare_download(void* host, Address device, std::size_t bytes, double* seconds) {
  return time_until_done([&] { return api().download(host, device, bytes, nullptr); }, *seconds);
}

}  // extern "C"
#pragma GCC visibility pop
