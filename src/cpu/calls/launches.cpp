#include "cpu/calls/calls.hpp"
#include "support/system.hpp"

namespace cukiln::cpu {
namespace {

void submit(const std::shared_ptr<Function>& function, LaunchShape shape,
            const std::shared_ptr<Stream>& stream, std::vector<std::byte> arguments) {
  Device& device = caller::device();
  shape.checks = wants_checks();
  shape.multiprocessors = device.processors;
  shape.number = ++device.launches;
  shape.stop = device.scheduler.stop_token();
  device.scheduler.submit(
      stream, WhenFull::wait, [&device, function, shape, arguments = std::move(arguments)] {
        const auto parallel = [&](unsigned helpers, const std::function<void()>& work) {
          device.helpers.run(helpers, work);
        };
        return function->kernel().run(shape, arguments, parallel);
      });
}

void queue(const std::shared_ptr<Function>& function, const LaunchShape& shape, driver::Stream on,
           std::vector<std::byte> arguments) {
  caller::queue(on, [function, shape, arguments = std::move(arguments)](const auto& stream) {
    submit(function, shape, stream, arguments);
  });
}

void launch(driver::Function handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
            driver::Stream on, void** parameters, void** extra) {
  const auto function = caller::device().functions.at(handle);
  const LaunchShape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
  function->admit(shape);
  queue(function, shape, on, function->pack(parameters, extra));
}

void launch_cooperative(driver::Function handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        driver::Stream on, void** parameters) {
  const Device& device = caller::device();
  const auto function = device.functions.at(handle);
  LaunchShape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
  shape.is_cooperative = true;
  function->admit(shape);
  const std::uint64_t each =
      function->occupancy(block_x * block_y * block_z, shared_bytes, device.processors);
  require(std::uint64_t{grid_x} * grid_y * grid_z <= each * device.processors,
          Status::cooperative_launch_too_large);
  queue(function, shape, on, function->pack(parameters, nullptr));
}

}  // namespace

void add_launch_calls(driver::Table& table) {
  table.launch = entry<launch>;
  table.launch_cooperative = entry<launch_cooperative>;
}

}  // namespace cukiln::cpu
