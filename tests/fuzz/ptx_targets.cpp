// The PTX parser, the linker, the decoder and the executor.

#include <condition_variable>
#include <cstring>
#include <thread>

#include "compiler/ptx_symbols.hpp"
#include "cpu/executor/executor.hpp"
#include "cpu/memory.hpp"
#include "ptx/linker.hpp"
#include "ptx/whole_program.hpp"
#include "targets.hpp"

namespace cukiln::cpu {
namespace {

/// Eight-byte parameters point to `buffer`, and the others are small numbers.
std::vector<std::byte> arguments_for(const Kernel& kernel, const Region& buffer) {
  std::vector<std::byte> bytes;
  for (const auto [offset, size] : kernel.parameters()) {
    const std::uint64_t value = size == sizeof buffer.address ? buffer.address : 40;
    bytes.resize(offset + size);
    if (size != 0) std::memcpy(&bytes[offset], &value, std::min(size, sizeof value));
  }
  return bytes;
}

void run_briefly(const Kernel& kernel, LaunchShape shape, const Region& buffer) {
  std::stop_source stop;
  const std::jthread timer([&](const std::stop_token& finished) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, finished, std::chrono::milliseconds(20),
                                           [] { return false; });
    stop.request_stop();
  });
  shape.stop = stop.get_token();
  kernel.run(shape, arguments_for(kernel, buffer), [](unsigned, const auto& work) { work(); });
}

void load_and_run(std::string_view text) {
  static Memory memory(std::uint64_t{16} << 20);
  static const Region buffer = memory.allocate(1 << 16, MemoryKind::device);
  std::memset(reinterpret_cast<void*>(buffer.address), 0, buffer.size);

  // The length chooses between the two shapes that the optimiser knows, and whether to check.
  const std::uint32_t width = text.size() % 2 == 0 ? 32 : 12;
  const LaunchShape shape{.grid = {2, 1, 1},
                          .block = {width, 2, 1},
                          .dynamic_shared_bytes = 256,
                          .checks = text.size() % 3 == 0};
  const std::shared_ptr<Module> module = Module::load(text, memory);
  for (const std::string& name : module->kernel_names()) {
    run_briefly(*module->decode(name), shape, buffer);
  }
}

}  // namespace
}  // namespace cukiln::cpu

namespace cukiln::fuzz {

/// Whatever the text, the outcome must be a CompileError with a line, a Fault or a clean run.
void ptx_run(std::string_view bytes) {
  try {
    cpu::load_and_run(bytes);
  } catch (const CompileError& error) {
    require(contains(error.what(), "line "));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its variables do not fit.
  }
}

/// The pieces are the inputs.
void ptx_link(std::string_view bytes) {
  compiler::entry_symbols(bytes);
  attempt([&] { compiler::variables_used(bytes, "k"); });
  const std::vector<std::string> texts = pieces_of(bytes);
  std::vector<ptx::LinkInput> inputs;
  inputs.reserve(texts.size());
  for (const std::string& text : texts) inputs.push_back({"input", text});
  attempt([&] { ptx::find_mismatches(inputs); });
  ptx::as_whole_program(ptx::link(inputs).text);
}

}  // namespace cukiln::fuzz
