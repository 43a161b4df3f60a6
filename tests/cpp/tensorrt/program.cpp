// With no Python: loads the plugin library into TensorRT's registry, takes CustomGeluPlugin from
// its fields to a run, and checks it against the formula.

#include <NvInferRuntime.h>

#include <cmath>
#include <cstdio>
#include <cukiln/cukiln.hpp>
#include <memory>
#include <numbers>
#include <stdexcept>
#include <vector>

namespace {

using namespace nvinfer1;
using Plugin = std::unique_ptr<IPluginV3>;

void require(bool holds, const char* step) {
  if (!holds) throw std::runtime_error(step);
}

template <class Capability>
Capability& as(const Plugin& plugin, PluginCapabilityType type) {
  require(plugin != nullptr, "making a plugin");
  return *static_cast<Capability*>(plugin->getCapabilityInterface(type));
}

IPluginV3OneRuntime& runtime(const Plugin& plugin) {
  return as<IPluginV3OneRuntime>(plugin, PluginCapabilityType::kRUNTIME);
}

double gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

PluginTensorDesc matrix(std::int64_t rows, std::int64_t columns) {
  return {Dims{2, {rows, columns}}, DataType::kFLOAT, TensorFormat::kLINEAR, 1};
}

/// Gives what an execution context would hold. The plugins before it are gone.
Plugin make(IPluginCreatorV3One& creator, const std::vector<float>& bias) {
  const std::int32_t type_id = 0;
  const PluginField fields[] = {
      {"typeId", &type_id, PluginFieldType::kINT32, 1},
      {"bias", bias.data(), PluginFieldType::kFLOAT32, static_cast<std::int32_t>(bias.size())}};
  const PluginFieldCollection collection{2, fields};
  const Plugin built(creator.createPlugin("gelu", &collection, TensorRTPhase::kBUILD));
  DynamicPluginTensorDesc tensor{};
  tensor.desc = matrix(-1, std::ssize(bias));
  auto& build = as<IPluginV3OneBuild>(built, PluginCapabilityType::kBUILD);
  require(build.configurePlugin(&tensor, 1, &tensor, 1) == 0, "configurePlugin");
  const Plugin loaded(
      creator.createPlugin("gelu", runtime(built).getFieldsToSerialize(), TensorRTPhase::kRUNTIME));
  return Plugin(runtime(loaded).attachToContext(nullptr));
}

void run(const Plugin& plugin, const std::vector<float>& bias, std::int64_t rows) {
  const cukiln::Stream stream;
  const cukiln::Use use(stream);
  std::vector<float> x(rows * bias.size());
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = 4 * std::sin(static_cast<float>(i));
  const cukiln::Array input = cukiln::asarray(x);
  const cukiln::Array output = cukiln::zeros<float>(input.shape());

  const PluginTensorDesc tensor = matrix(rows, std::ssize(bias));
  const void* from = reinterpret_cast<void*>(input.view().address);
  void* to = reinterpret_cast<void*>(output.view().address);
  auto* handle = reinterpret_cast<cudaStream_t>(stream.handle());
  require(runtime(plugin).onShapeChange(&tensor, 1, &tensor, 1) == 0, "onShapeChange");
  require(runtime(plugin).enqueue(&tensor, &tensor, &from, &to, nullptr, handle) == 0, "enqueue");

  const std::vector<float> y = output.to_vector<float>();
  for (std::size_t i = 0; i < x.size(); ++i) {
    require(std::abs(y[i] - gelu(double{x[i]} + bias[i % bias.size()])) < 1e-5, "the numbers");
  }
  std::printf("%zu numbers agree on %s\n", y.size(), stream.device().id().c_str());
}

}  // namespace

int main(int count, char** arguments) try {
  require(count == 2, "reading the library's path");
  IPluginRegistry& registry = *getPluginRegistry();
  require(registry.loadLibrary(arguments[1]) != nullptr, "loadLibrary");
  auto* creator = static_cast<IPluginCreatorV3One*>(registry.getCreator("CustomGeluPlugin", "1"));
  require(creator != nullptr, "getCreator");
  const std::vector<float> bias{0.5F, -1, 0, 2, 0.25F};
  const Plugin plugin = make(*creator, bias);
  run(plugin, bias, 3);
  run(plugin, bias, 1000);
} catch (const std::exception& error) {
  std::fprintf(stderr, "failed at %s\n", error.what());
  return 1;
}
