// Calls a plugin through TensorRT's C++ interfaces, for tests/python/engines/tensorrt_plugins.py.
// It is not TensorRT: it shows that a plugin keeps to the interfaces, not that an engine builds.

#include <NvInferRuntime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <deque>
#include <span>
#include <vector>

namespace {

using namespace nvinfer1;
using std::int32_t;
using std::int64_t;

struct Tensor {
  int32_t type;
  int32_t format;
  int32_t rank;
  int32_t dynamic_axes;  ///< A bit for each.
  int64_t extents[Dims::MAX_DIMS];
  void* address;
};

PluginTensorDesc describe(const Tensor& tensor, bool with_wildcards = false) {
  PluginTensorDesc desc{};
  desc.type = static_cast<DataType>(tensor.type);
  desc.format = static_cast<TensorFormat>(tensor.format);
  desc.dims.nbDims = tensor.rank;
  for (int32_t axis = 0; axis < tensor.rank; ++axis) {
    const bool is_wild = with_wildcards && (tensor.dynamic_axes >> axis & 1) != 0;
    desc.dims.d[axis] = is_wild ? -1 : tensor.extents[axis];
  }
  return desc;
}

std::vector<PluginTensorDesc> fixed(const Tensor* tensors, int32_t count) {
  std::vector<PluginTensorDesc> all(count);
  for (int32_t i = 0; i < count; ++i) all[i] = describe(tensors[i]);
  return all;
}

std::vector<DynamicPluginTensorDesc> dynamic(const Tensor* tensors, int32_t count) {
  std::vector<DynamicPluginTensorDesc> all(count);
  for (int32_t i = 0; i < count; ++i) {
    all[i].desc = describe(tensors[i], true);
    all[i].min = all[i].opt = all[i].max = describe(tensors[i]).dims;
  }
  return all;
}

/// An extent that carries its value along, and shows it only if it is a constant.
struct Extent final : IDimensionExpr {
  struct State final : apiv::VDimensionExpr {
    bool isConstant() const override { return is_constant; }
    int64_t getConstantValue() const override { return is_constant ? value : -12345; }
    bool isSizeTensor() const override { return false; }

    int64_t value = 0;
    bool is_constant = false;
  } state;

  Extent(int64_t value, bool is_constant) {
    state.value = value;
    state.is_constant = is_constant;
    mImpl = &state;
  }
  ~Extent() override = default;
};

int64_t value_of(const IDimensionExpr& extent) {
  return static_cast<const Extent&>(extent).state.value;
}

int64_t apply(DimensionOperation operation, int64_t a, int64_t b) {
  const double quotient = static_cast<double>(a) / static_cast<double>(b);
  switch (operation) {
    case DimensionOperation::kSUM: return a + b;
    case DimensionOperation::kPROD: return a * b;
    case DimensionOperation::kMAX: return std::max(a, b);
    case DimensionOperation::kMIN: return std::min(a, b);
    case DimensionOperation::kSUB: return a - b;
    case DimensionOperation::kEQUAL: return a == b;
    case DimensionOperation::kLESS: return a < b;
    case DimensionOperation::kFLOOR_DIV: return std::llround(std::floor(quotient));
    case DimensionOperation::kCEIL_DIV: return std::llround(std::ceil(quotient));
  }
  return -1;
}

struct Evaluator final : IExprBuilder {
  struct State final : apiv::VExprBuilder {
    const IDimensionExpr* constant(int64_t value) override {
      return &made.emplace_back(value, true);
    }
    const IDimensionExpr* operation(DimensionOperation operation, const IDimensionExpr& a,
                                    const IDimensionExpr& b) override {
      return &made.emplace_back(apply(operation, value_of(a), value_of(b)), false);
    }
    const IDimensionExpr* declareSizeTensor(int32_t, const IDimensionExpr&,
                                            const IDimensionExpr&) override {
      return nullptr;
    }

    std::deque<Extent> made;
  } state;

  Evaluator() { mImpl = &state; }
  ~Evaluator() override = default;
};

struct PrintingLogger final : ILogger {
  void log(Severity severity, const char* message) noexcept override {
    std::printf("logged at %d: %s\n", static_cast<int>(severity), message);
  }
};

struct Finder final : ILoggerFinder {
  ILogger* findLogger() override { return &logger; }

  PrintingLogger logger;
};

IPluginV3OneCore& core(IPluginV3* plugin) {
  return *static_cast<IPluginV3OneCore*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kCORE));
}

IPluginV3OneBuild& build(IPluginV3* plugin) {
  return *static_cast<IPluginV3OneBuild*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kBUILD));
}

IPluginV3OneRuntime& runtime(IPluginV3* plugin) {
  return *static_cast<IPluginV3OneRuntime*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kRUNTIME));
}

}  // namespace

// Where there are `tensors`, the inputs come first and then the outputs.
extern "C" {

void log_to_stdout(void (*set_logger_finder)(ILoggerFinder*)) {
  static Finder finder;
  set_logger_finder(&finder);
}

IPluginV3* create(const char* name, const char* plugin_namespace,
                  const PluginFieldCollection* fields, TensorRTPhase phase) {
  auto* creator = getPluginRegistry()->getCreator(name, "1", plugin_namespace);
  return static_cast<IPluginCreatorV3One*>(creator)->createPlugin("layer", fields, phase);
}

IPluginV3* clone_plugin(IPluginV3* plugin) { return plugin->clone(); }
IPluginV3* attach(IPluginV3* plugin) { return runtime(plugin).attachToContext(nullptr); }
void destroy(IPluginV3* plugin) { delete plugin; }

const char* name_of(IPluginV3* plugin) { return core(plugin).getPluginName(); }
const char* version_of(IPluginV3* plugin) { return core(plugin).getPluginVersion(); }
const char* namespace_of(IPluginV3* plugin) { return core(plugin).getPluginNamespace(); }
int32_t output_count(IPluginV3* plugin) { return build(plugin).getNbOutputs(); }

const PluginFieldCollection* serialise(IPluginV3* plugin) {
  return runtime(plugin).getFieldsToSerialize();
}

int32_t output_types(IPluginV3* plugin, Tensor* tensors, int32_t inputs, int32_t outputs) {
  std::vector<DataType> types(inputs + outputs);
  for (int32_t i = 0; i < inputs; ++i) types[i] = static_cast<DataType>(tensors[i].type);
  const int32_t status =
      build(plugin).getOutputDataTypes(&types[inputs], outputs, types.data(), inputs);
  for (int32_t i = inputs; i < inputs + outputs; ++i)
    tensors[i].type = static_cast<int32_t>(types[i]);
  return status;
}

int32_t output_shapes(IPluginV3* plugin, Tensor* tensors, int32_t inputs, int32_t outputs) {
  Evaluator evaluator;
  std::vector<DimsExprs> shapes(inputs + outputs);
  for (int32_t i = 0; i < inputs; ++i) {
    shapes[i].nbDims = tensors[i].rank;
    for (int32_t axis = 0; axis < tensors[i].rank; ++axis) {
      const bool is_constant = (tensors[i].dynamic_axes >> axis & 1) == 0;
      shapes[i].d[axis] = &evaluator.state.made.emplace_back(tensors[i].extents[axis], is_constant);
    }
  }
  const int32_t status = build(plugin).getOutputShapes(shapes.data(), inputs, nullptr, 0,
                                                       &shapes[inputs], outputs, evaluator);
  for (int32_t i = inputs; status == 0 && i < inputs + outputs; ++i) {
    tensors[i].rank = shapes[i].nbDims;
    for (int32_t axis = 0; axis < shapes[i].nbDims; ++axis) {
      tensors[i].extents[axis] = value_of(*shapes[i].d[axis]);
      if (!shapes[i].d[axis]->isConstant()) tensors[i].dynamic_axes |= 1 << axis;
    }
  }
  return status;
}

int32_t supports(IPluginV3* plugin, const Tensor* tensors, int32_t inputs, int32_t outputs,
                 int32_t position) {
  return build(plugin).supportsFormatCombination(
      position, dynamic(tensors, inputs + outputs).data(), inputs, outputs);
}

int32_t configure(IPluginV3* plugin, const Tensor* tensors, int32_t inputs, int32_t outputs) {
  const auto all = dynamic(tensors, inputs + outputs);
  const int32_t status = build(plugin).configurePlugin(all.data(), inputs, &all[inputs], outputs);
  return status != 0 ? status : build(plugin).getNbTactics();
}

int32_t change_shape(IPluginV3* plugin, const Tensor* tensors, int32_t inputs, int32_t outputs) {
  const auto all = fixed(tensors, inputs + outputs);
  const int32_t status = runtime(plugin).setTactic(0);
  return status != 0 ? status
                     : runtime(plugin).onShapeChange(all.data(), inputs, &all[inputs], outputs);
}

int32_t enqueue(IPluginV3* plugin, const Tensor* tensors, int32_t inputs, int32_t outputs,
                cudaStream_t stream) {
  const auto all = fixed(tensors, inputs + outputs);
  std::vector<void*> addresses;
  for (const Tensor& tensor : std::span(tensors, all.size())) addresses.push_back(tensor.address);
  return runtime(plugin).enqueue(all.data(), &all[inputs], addresses.data(), &addresses[inputs],
                                 nullptr, stream);
}

}  // extern "C"
